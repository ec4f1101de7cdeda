"""A last row that sums up the others, and is no case of its own."""

import re
from collections import deque
from collections.abc import Callable, Iterable
from itertools import zip_longest
from pathlib import Path

import numpy as np

from bnlearn_clr._core.messages import warn
from bnlearn_clr._data.knowledge.classes import TOTAL, is_total
from bnlearn_clr._io.tables.header import Row
from bnlearn_clr._io.tables.numerals import read_numeral

_FEWEST_ROWS = 3
_TAIL_BYTES = 2**16


def may_end_in_totals(path: Path) -> bool:
    """A look at a text file's last line, which spares most files another pass."""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - _TAIL_BYTES, 0))
        tail = file.read().replace(b"\0", b"").rstrip(b' \t\r\n,;|"')
    return bool(TOTAL.search(re.split(rb"[\r\n]", tail)[-1].decode("latin-1")))


def totals_row(rows: Callable[[], Iterable[Row]]) -> int | None:
    """The number of the last row, if it alone is marked as totals, and is unlike the data.

    It is unlike them if its other cells are empty, or if one is on the scale of its column's sum.
    """
    if not (found := deque(rows(), maxlen=1)) or not any(map(is_total, (last := found[0]).cells)):
        return None
    place = list(map(is_total, last.cells)).index(True)
    given = np.array(list(map(_size, last.cells)))
    sums, largest, n_rows = np.zeros(len(given)), np.zeros(len(given)), 0
    for row in rows():
        if row.number == last.number:
            break
        cells = [cell for cell, _ in zip_longest(row.cells[: len(given)], given, fillvalue="")]
        if cells[place].strip() == last.cells[place].strip():
            return None
        sizes = list(map(_size, cells))
        sums, largest, n_rows = sums + sizes, np.maximum(largest, sizes), n_rows + 1
    has_sum = ((given > largest) & (given >= sums / 2) & (sums > 0)).any()
    if n_rows < _FEWEST_ROWS or not (has_sum or len(last.filled) == 1):
        return None
    warn(f"Skipped row {last.number}, which is marked {last.cells[place]!r} and holds no case.")
    return last.number


def _size(cell: str) -> float:
    numeral = read_numeral(cell.strip())
    return abs(float(next(iter(numeral.readings.values())))) if numeral else 0.0
