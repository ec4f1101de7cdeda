"""A row that sums up the table, and the notes below it. None of them is a case."""

import re
from collections import Counter, deque
from collections.abc import Callable, Iterable
from itertools import takewhile
from pathlib import Path

import numpy as np

from bnlearn_clr._core.messages import listing, warn
from bnlearn_clr._data.blank_marks import BLANK_MARKS
from bnlearn_clr._data.knowledge.classes import TOTAL, is_total
from bnlearn_clr._io.tables.header import Row
from bnlearn_clr._io.tables.numerals import read_numeral

FOOTER_ROWS = 10
"""The rows at the end of a file in which its totals are sought."""

_FEWEST_ROWS = 3
_TAIL_BYTES = 2**16


def may_end_in_totals(path: Path) -> bool:
    """A look at a text file's last lines, which spares most files another pass."""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - _TAIL_BYTES, 0))
        tail = file.read().replace(b"\0", b"").decode("latin-1")
    lines = [line for line in re.split(r"[\r\n]", tail) if line.strip(' \t,;|"')]
    return any(map(TOTAL.search, lines[-FOOTER_ROWS:]))


def footer_rows(rows: Callable[[], Iterable[Row]]) -> frozenset[int]:
    """The numbers of the row of totals near the end, and of the rows below it that are no data.

    It alone has its mark, and either a cell on the scale of its column's sum, or nothing else.
    """
    tail = deque(rows(), maxlen=FOOTER_ROWS)
    if not (marked := [row for row in tail if any(map(is_total, row.cells))]):
        return frozenset()
    totals = marked[0]
    place = list(map(is_total, totals.cells)).index(True)
    above = _Body(max(len(row.cells) for row in tail))
    for row in takewhile(lambda row: row.number < totals.number, rows()):
        if "".join(row.cells[place : place + 1]).strip() == totals.cells[place].strip():
            return frozenset()
        above.add(row)
    if above.counts.total() < _FEWEST_ROWS:
        return frozenset()
    below = [row for row in tail if row.number > totals.number]
    notes = [row for row in below if row in marked or above.is_unlike(row)]
    if not (above.has_sum(totals) or (len(totals.filled) == 1 and notes == below)):
        return frozenset()
    more = f" So too the notes below it: {listing((row.filled[0] for row in notes), 3)}."
    warn(
        f"Skipped row {totals.number}, which is marked {totals.cells[place]!r} and holds no case."
        + more * bool(notes)
    )
    return frozenset(row.number for row in (totals, *notes))


class _Body:
    """What the rows above the totals are like."""

    def __init__(self, width: int) -> None:
        self.sums, self.largest = np.zeros(width), np.zeros(width)
        self.has_words = np.zeros(width, bool)
        self.counts: Counter[int] = Counter()  # the rows, by how many of their cells are filled

    def add(self, row: Row) -> None:
        sizes = self._sizes(row)
        self.has_words |= np.isnan(sizes)
        self.sums += np.fmax(sizes, 0)
        self.largest = np.fmax(self.largest, sizes)
        self.counts[len(row.filled)] += 1

    def has_sum(self, row: Row) -> bool:
        sizes = self._sizes(row)
        return bool(((sizes > self.largest) & (sizes >= self.sums / 2) & (self.sums > 0)).any())

    def is_unlike(self, row: Row) -> bool:
        """It is emptier than any of them or half of most, or has a word under their numbers."""
        usual = self.counts.most_common(1)[0][0]
        is_sparse = len(row.filled) < min(self.counts) or len(row.filled) <= usual / 2
        return is_sparse or bool((np.isnan(self._sizes(row)) & ~self.has_words).any())

    def _sizes(self, row: Row) -> np.ndarray:
        width = len(self.sums)
        return np.array([*map(_size, row.cells), *[0.0] * width][:width])


def _size(cell: str) -> float:
    """A blank is 0, and a word is NaN."""
    if numeral := read_numeral(text := cell.strip()):
        return abs(float(next(iter(numeral.readings.values()))))
    return np.nan if text and text.lower() not in BLANK_MARKS else 0.0
