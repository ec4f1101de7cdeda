"""From lines to records: finding the delimiter, and undoing quotes.

A record is its fields joined by `FIELD`, which no line contains. In that form it is cheap to
check, and pandas parses it without any rule of its own about quotes or line ends.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from bnlearn_clr._core.messages import listing

FIELD = "\x1f"
RECORD = "\x1e"

_DELIMITERS = ",;\t|"
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\W*')


def split_records(
    lines: Iterable[str], delimiter: str, first: int = 1
) -> Iterator[tuple[int, str]]:
    """Yield each record with the number of the line on which it starts."""
    mark = re.escape(delimiter)
    field = rf'(?:"[^"{mark}]*+"|[^"{mark}]*+)'
    # Most quotes protect nothing, and dropping them is much faster than parsing the line.
    has_idle_quotes = re.compile(rf"{field}(?:{mark}{field})*+").fullmatch
    numbered = enumerate(lines, first)
    for number, line in numbered:
        if delimiter == " ":
            line = line.strip()
        elif '"' not in line:
            yield number, line.replace(delimiter, FIELD)
            continue
        elif has_idle_quotes(line):
            yield number, line.replace('"', "").replace(delimiter, FIELD)
            continue
        try:
            yield number, _unquoted(line, numbered, delimiter)
        except csv.Error:
            raise ValueError(
                f"A quote on line {number} is not closed properly. Close it, or write a quote "
                'that is part of the text as "" inside a quoted field.'
            ) from None


def _unquoted(line: str, following: Iterator[tuple[int, str]], delimiter: str) -> str:
    taken = [f"{line}\n"]

    def feed() -> Iterator[str]:
        yield taken[0]
        for _, more in following:
            taken.append(f"{more}\n")
            yield taken[-1]

    padded = delimiter != "\t"
    record = FIELD.join(next(csv.reader(feed(), delimiter=delimiter, skipinitialspace=padded)))
    if "\n" in record:
        # A stray quote swallows the rows up to the next one. Only strict parsing tells that
        # from a real line break inside a field.
        next(csv.reader(taken, delimiter=delimiter, skipinitialspace=padded, strict=True))
    return record


def hinted_delimiter(line: str) -> str | None:
    """Return the delimiter that a first line such as `sep=;` gives to Excel."""
    hint = _EXCEL_HINT.fullmatch(line)
    return hint[1] if hint else None


def detect_delimiter(head: Sequence[str], expected: str | None) -> str:
    """Return the delimiter that cuts the most lines into equally many fields."""
    # csv.Sniffer finds no delimiter in a semicolon file that has a title.
    if head and (hinted := hinted_delimiter(head[0])):
        return hinted
    scores = {delimiter: _regularity(head, delimiter) for delimiter in _DELIMITERS}
    best = [delimiter for delimiter, score in scores.items() if score == max(scores.values())]
    if not any(scores.values()):
        return expected or ","
    if expected in best:
        return expected
    if len(best) > 1:
        raise ValueError(
            f"Its fields could be separated by any of {listing(best)}. "
            f"Say which, such as delimiter={best[-1]!r}."
        )
    return best[0]


def _regularity(head: Sequence[str], delimiter: str) -> float:
    widths = []
    with suppress(ValueError):  # the head may end inside a quoted field
        for _, record in split_records(head, delimiter):
            if record.strip(" "):
                widths.append(record.count(FIELD) + 1)
    tally = Counter(width for width in widths if width > 1)
    if not tally:
        return 0
    width, count = tally.most_common(1)[0]
    # A delimiter in a few values of a single column does not make a table.
    is_table = widths[0] > 1 or (
        count > 1 and (widths[-2:] == [width] * 2 or count > len(widths) / 2)
    )
    return count / len(widths) if is_table else 0
