"""Which row holds the column names, and what they are."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from bnlearn_clr._core.messages import listing, warn
from bnlearn_clr._io.tables.numerals import BLANK_MARKS, read_numeral
from bnlearn_clr._io.tables.spellings import tidy

HEAD_ROWS = 200
"""The rows at the top of a file from which its delimiter and header are found."""

_FEWEST_ROWS_BELOW_UNITS = 3

Row = tuple[int, list[str]]
"""A row's number in the file, and its cells."""


def find_header(head: Sequence[Row], header_row: int | None) -> Row:
    """Return the row that the user named, or else the first that is not a title or a note."""
    rows = [row for row in head if _filled(row)]
    if not rows:
        raise ValueError("It is empty.")
    if header_row is not None:
        named = [row for row in rows if row[0] == header_row]
        if not named:
            raise ValueError(f"header_row is {header_row}, but there are no names in that row.")
        return named[0]
    start = _title_rows(rows)
    number, cells = rows[start]
    if _looks_like_data(cells, below_title=start > 0):
        raise ValueError(
            f"Row {number} looks like data, not column names: {listing(cells, 4)}. Add a row of "
            f"names above it, or pass header_row={number} if these are the names. If the file "
            "has one column with decimal commas, pass delimiter=';'."
        )
    if start:
        warn(
            f"Skipped the text above row {number}, and took the column names from that row. "
            "Pass header_row to choose another."
        )
    return rows[start]


def _filled(row: Row) -> int:
    return sum(1 for cell in row[1] if cell.strip())


def _title_rows(rows: Sequence[Row]) -> int:
    """Count the rows above the header: mostly empty, or narrower and set off by an empty row."""
    lengths = Counter(len(cells) for _, cells in rows)
    usual = max(lengths, key=lambda length: (length > 1, lengths[length], length))
    filled = [_filled(row) for row in rows]
    width = max(count for count, row in zip(filled, rows, strict=True) if len(row[1]) == usual)
    # pandas and R leave the name of the row labels empty.
    counts = [
        count + (not cells[0].strip() and count == len(cells) - 1 and count == width - 1)
        for count, (_, cells) in zip(filled, rows, strict=True)
    ]
    start = next(index for index, count in enumerate(counts) if count > width / 2)
    full = next(index for index, count in enumerate(counts) if count >= width)
    set_off = full > 0 and rows[full][0] - rows[full - 1][0] > 1
    return full if set_off and not any(map(read_numeral, rows[full][1])) else start


def _looks_like_data(cells: Sequence[str], below_title: bool) -> bool:
    names = [cell.strip() for cell in cells if cell.strip()]
    numerals = [numeral for numeral in map(read_numeral, names) if numeral]
    if len(numerals) <= len(names) / 2:
        return False
    # Numbers that rise, such as positions, years or wavelengths, are plausible names.
    values = [float(next(iter(numeral.readings.values()))) for numeral in numerals]
    rising = all(left < right for left, right in pairwise(values))
    return not rising or (below_title and len(numerals) == len(names))


def header_end(head: Sequence[Row], header_row: int) -> int:
    """Return the last row before the data: the header, or a row of units below it."""
    body = [row for row in head if row[0] > header_row and _filled(row)]
    if len(body) <= _FEWEST_ROWS_BELOW_UNITS:
        return header_row
    units = 0
    for first, *rest in zip(*(cells for _, cells in body), strict=False):
        label = first.strip()
        if _holds_numbers(rest) and _could_be_unit(label):
            units += 1
        elif label not in ("", "-"):
            return header_row
    if units < 2:  # one word among numbers is more likely a slip in a real row
        return header_row
    warn(f"Skipped row {body[0][0]}, which seems to hold the columns' units and no data.")
    return body[0][0]


def _holds_numbers(cells: Sequence[str]) -> bool:
    texts = [text for text in map(str.strip, cells) if text and text.lower() not in BLANK_MARKS]
    return bool(texts) and all(map(read_numeral, texts))


def _could_be_unit(label: str) -> bool:
    if label.lower() in BLANK_MARKS:
        return label == "-"
    return bool(label) and not read_numeral(label.lstrip("<>=~ "))


def column_names(cells: Sequence[str]) -> list[str]:
    """Tidy the names, call a column without one as pandas does, and refuse repeats."""
    names = [" ".join(tidy(cell).split()) or unnamed(index) for index, cell in enumerate(cells)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(
            f"More than one column is named {listing(repeated)}. Rename them in the file, "
            "or pass header_row if the names are in another row."
        )
    return names


def unnamed(position: int) -> str:
    """Return the name of a column whose header is empty."""
    return f"Unnamed: {position}"
