"""Which row holds the column names, and what they are."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise, zip_longest
from typing import NamedTuple

from bnlearn_clr._core.messages import advice, listing, warn
from bnlearn_clr._data.blank_marks import BLANK_MARKS
from bnlearn_clr._io.tables.dates import read_date
from bnlearn_clr._io.tables.numerals import read_numeral
from bnlearn_clr._io.tables.options import ReadOptions
from bnlearn_clr._io.tables.spellings import tidy

HEAD_ROWS = 200
"""The rows at the top of a file from which its delimiter and header are found."""

_MOST_WIDE_TITLES = 5
_FEWEST_ROWS_BELOW_UNITS = 3
_FEWEST_ROWS_OF_STATES = 10


class Row(NamedTuple):
    """A row's number in the file, counting from 1, and its cells."""

    number: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        return [text for text in map(str.strip, self.cells) if text]

    @property
    def width(self) -> int:
        """The number of cells up to the last that is filled."""
        return max(k for k, cell in enumerate(self.cells, 1) if cell.strip())


class Header(NamedTuple):
    """The data follow the row `end`. Only columns without a name lie beyond the `width`."""

    number: int
    end: int
    names: list[str]
    width: int


def find_header(
    head: Sequence[Row], options: ReadOptions, is_named: Callable[[Row], bool] | None = None
) -> Header:
    """Take the names from the row that the user gave, or else from the first below any title.

    `is_named` says whether a row with a field too many can only have begun with its name.
    """
    if not (rows := [row for row in head if row.filled]):
        raise ValueError("It is empty.")
    if options.header_row is None:
        header, *body = rows[_titles_to_skip(rows) :]
    elif options.header_row in (numbers := [row.number for row in rows]):
        header, *body = rows[numbers.index(options.header_row) :]
    else:
        raise ValueError(
            advice("{header_row} ")
            + f"is {options.header_row}, but there are no names in that row."
        )
    if is_named and _lacks_first_name(header, body) and any(map(is_named, body)):
        header = Row(header.number, ["", *header.cells])
    end = header.number
    if body and _holds_units(body[0], body[1:]):
        end = body[0].number
        warn(
            f"Skipped row {end}, which seems to hold the columns' units and no data. "
            + advice("If it holds their names, pass {header_row}.", header_row=end)
        )
    return Header(header.number, end, column_names(header.cells, options), header.width)


def column_names(cells: Sequence[str], options: ReadOptions) -> list[str]:
    """Tidy the names, call a column without one as pandas does, and refuse repeats."""
    names = [" ".join(tidy(cell).split()) or unnamed(index) for index, cell in enumerate(cells)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(
            f"More than one column is named {listing(repeated)}. Rename them in the file, "
            + advice("or pass {header_row} if the names are in another row.")
        )
    return options.checked_names(names)


def unnamed(position: int) -> str:
    """Return the name of a column whose header is empty."""
    return f"Unnamed: {position}"


def _titles_to_skip(rows: Sequence[Row]) -> int:
    start = _narrow_titles(rows)
    start += _wide_titles(rows[start:])
    number, cells = rows[start]
    if _looks_like_data(rows[start].filled, below_title=start > 0):
        raise ValueError(
            f"Row {number} looks like data, not column names: {listing(cells, 4)}. "
            + advice(
                "Add a row of names above it, or pass {header_row} if these are the names. If the "
                "file has one column with decimal commas, pass {delimiter:;}.",
                header_row=number,
            )
        )
    if start:
        warn(
            f"Skipped the text above row {number}, and took the column names from that row. "
            + advice("Pass {header_row} to choose another.")
        )
    return start


def _narrow_titles(rows: Sequence[Row]) -> int:
    """Count the first rows that are mostly empty, or narrower and set off by an empty row."""
    lengths = Counter(len(row.cells) for row in rows)
    usual = max(lengths, key=lambda length: (length > 1, lengths[length], length))
    width = max(len(row.filled) for row in rows if len(row.cells) == usual)
    # pandas and R leave the name of the row labels empty.
    counts = [
        len(row.filled) + (not row.cells[0].strip() and len(row.filled) + 1 == row.width == width)
        for row in rows
    ]
    start = next(index for index, count in enumerate(counts) if count > width / 2)
    full = next(index for index, count in enumerate(counts) if count >= width)
    set_off = full > 0 and rows[full].number - rows[full - 1].number > 1
    return full if set_off and not any(map(read_numeral, rows[full].filled)) else start


def _wide_titles(rows: Sequence[Row]) -> int:
    """Count the rows that have enough cells for a header, but lie above a better one."""
    for index, row in enumerate(rows[1 : 1 + _MOST_WIDE_TITLES], 1):
        below = rows[index + 1 :]
        if not below or any(_belongs(cell, column) for cell, column in _columns(row, below)):
            break
        if _is_better_header(row, rows[:index], below):
            return index
    return 0


def _belongs(cell: str, column: Sequence[str]) -> bool:
    return cell in column or (_kind(cell) != "word" and _kind(cell) in map(_kind, column))


def _is_better_header(row: Row, above: Sequence[Row], below: Sequence[Row]) -> bool:
    """Names are distinct words, above numbers or repeated states. So are units, above numbers."""
    columns = [column for _, column in _columns(row, below)]
    names = set(filter(_is_label, row.filled))
    if len(names) < len(row.filled) or any(_has_gaps(row, lower) for lower in below):
        return False
    n_typed = sum(map(_holds_values, columns))
    if all(_is_title(title, row) for title in above):
        if above[-1].number < row.number - 1 and row.number + 1 == below[0].number:
            return True  # an empty row sets the title off
        return n_typed > 0 or all(0 < len(set(column)) <= len(column) / 2 for column in columns)
    # A word above numbers is twice as telling as a new one above states.
    n_states = sum(_holds_states(column) and not _holds_values(column) for column in columns)
    is_new = len(above) == 1 and n_typed + n_states == len(columns)
    return n_typed < len(columns) and 2 * n_typed + n_states * is_new >= 3


def _is_title(row: Row, header: Row) -> bool:
    """A title has another shape, a date or number, or the spaces after a sentence's commas."""
    is_spaced = [any(cell.startswith(" ") for cell in each.cells) for each in (row, header)]
    is_odd = row.width > header.width or _has_gaps(row, header)
    kinds = set(map(_kind, row.filled))
    return is_odd or is_spaced == [True, False] or "date" in kinds or len(kinds) > 1


def _has_gaps(row: Row, lower: Row) -> bool:
    """Say whether a row leaves a column unnamed, other than the first."""
    pairs = zip_longest(row.cells[1:], lower.cells[1:], fillvalue="")
    return any(cell.strip() and not name.strip() for name, cell in pairs)


def _looks_like_data(names: Sequence[str], below_title: bool) -> bool:
    numerals = [numeral for numeral in map(read_numeral, names) if numeral]
    if len(numerals) <= len(names) / 2:
        return False
    # Numbers that rise, such as positions, years or wavelengths, are plausible names.
    values = [float(next(iter(numeral.readings.values()))) for numeral in numerals]
    rising = all(left < right for left, right in pairwise(values))
    return not rising or (below_title and len(numerals) == len(names))


def _lacks_first_name(header: Row, body: Sequence[Row]) -> bool:
    """R's write.table starts each row with a distinct name, which has no field in the header."""
    is_longer = {len(row.cells) for row in body} == {len(header.cells) + 1}
    is_distinct = len({row.cells[0] for row in body}) == len(body)
    return is_longer and is_distinct and any(row.cells[-1].strip() for row in body)


def _holds_units(row: Row, below: Sequence[Row]) -> bool:
    if len(below) < _FEWEST_ROWS_BELOW_UNITS:
        return False
    n_units = 0
    for label, column in _columns(row, below):
        if (label == "-" or _is_label(label)) and _holds_values(column):
            n_units += 1
        elif label not in ("", "-"):
            return False
    return n_units >= 2  # one word among numbers is more likely a slip in a real row


def _columns(row: Row, below: Sequence[Row]) -> Iterator[tuple[str, list[str]]]:
    """Pair each cell with the cells under it that are not blank."""
    width = row.width
    rows = [other.cells for other in below if len(other.cells) >= width]
    for label, *cells in zip(row.cells[:width], *rows, strict=False):
        yield label.strip(), [text for text in map(str.strip, cells) if not _is_blank(text)]


def _holds_values(column: Sequence[str]) -> bool:
    return bool(column) and "word" not in map(_kind, column)


def _holds_states(column: Sequence[str]) -> bool:
    """Where every text recurs, a row of data would hardly bring a new one."""
    return len(column) >= _FEWEST_ROWS_OF_STATES and min(Counter(column).values()) > 1


def _kind(text: str) -> str:
    if read_numeral(text):
        return "number"
    return "date" if read_date(text, True) or read_date(text, False) else "word"


def _is_label(text: str) -> bool:
    """Say whether the text could be a name or a unit, as `>200` and `NA` could not."""
    return not _is_blank(text) and _kind(text.lstrip("<>=~ ")) == "word"


def _is_blank(text: str) -> bool:
    return not text or text.lower() in BLANK_MARKS
