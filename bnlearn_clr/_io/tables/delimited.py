"""CSV and TSV files. Records are checked here, and pandas' C parser makes them into columns."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from bnlearn_clr._io.tables import pieces
from bnlearn_clr._io.tables.columns import Converter, convert, report_totals, settle_columns
from bnlearn_clr._io.tables.decoding import detect_encoding, line_starts, read_lines
from bnlearn_clr._io.tables.header import HEAD_ROWS, column_names, find_header, header_end
from bnlearn_clr._io.tables.numerals import EXACT_IN_FLOAT, PLAIN, read_numeral, would_round
from bnlearn_clr._io.tables.options import Options
from bnlearn_clr._io.tables.pieces import Each, Piece, reading, require_same_columns
from bnlearn_clr._io.tables.records import (
    FIELD,
    RECORD,
    detect_delimiter,
    hinted_delimiter,
    split_records,
)
from bnlearn_clr._io.tables.survey import Survey

_BATCH_CELLS = 2**20
_FEWEST_BATCH_ROWS = 2_000  # in a wide file, so that the work for each column is shared
_SWAP_MARKS = str.maketrans(".,", ",.")
_USUAL_BLANKS = ["", "?", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "None", "#N/A"]
_PANDAS = tuple(map(int, pd.__version__.split(".")[:2]))
_AS_ZEROS = bytes.maketrans(b"123456789.,", b"0" * 11)
_TINY_EXPONENT = re.compile(rb"e-0*(?:[89]|[1-9][0-9])")


@dataclass(frozen=True)
class _Layout:
    """Where a file's cells are. The parser converts the `plain` columns to numbers itself.

    A piece of the file has `n_records`, from the `start` of its `first_line`.
    """

    path: Path
    encoding: str
    delimiter: str
    header_line: int
    header_end: int
    names: list[str]
    fewest_fields: int
    decimal: str
    plain: frozenset[str]
    start: int = 0
    first_line: int = 1
    n_records: int | None = None


@dataclass
class _Evidence:
    """What a pass over a file or a piece found. The `misjudged` columns are not plain after all."""

    surveys: dict[str, Survey]
    misjudged: set[str] = field(default_factory=set)
    n_rows: int = 0
    last_row: dict[str, Any] = field(default_factory=dict)
    batches: list[pd.DataFrame] = field(default_factory=list)


def read(path: Path, options: Options, rows: int | None) -> Iterator[pd.DataFrame]:
    """Yield the table in chunks of `rows`, at the price of a second pass, or else whole."""
    survey = partial(_survey, options, keep=rows is None)
    (layout,), converters, (found,) = _settle(
        [_find_layout(path, options)], options, partial(map, survey)
    )
    if rows is None:
        yield convert(pd.concat(found.batches, ignore_index=True), converters)
    else:
        for cells in _batches(layout, rows):
            yield convert(cells, converters)


def read_pieces(
    paths: Sequence[Path], options: Options, each: Each
) -> tuple[list[str], list[Piece]]:
    """Return the columns of these files, and their rows in pieces."""
    layouts = [layout for own in each(partial(_cut, options), paths) for layout in own]
    require_same_columns((own.path, own.names) for own in layouts)
    if len(examples := {own.delimiter: own.path for own in layouts}) > 1:
        shown = " and ".join(f"{mark!r} in {path}" for mark, path in examples.items())
        raise ValueError(
            f"The parts' fields are separated by {shown}, so their numbers may be written "
            "differently too. Save them all in one way."
        )
    # A column must be parsed alike in all the parts, and one where it is blank gives no sign.
    mark = next((own for own in layouts if own.plain), layouts[0]).decimal
    plain = frozenset(name for own in layouts if own.decimal == mark for name in own.plain)
    layouts = [replace(own, decimal=mark, plain=plain) for own in layouts]
    survey = partial(each, partial(_survey_part, options))
    layouts, converters, found = _settle(layouts, options, survey)
    return list(converters), [
        Piece(layout.path, own.n_rows, partial(_read_piece, layout, converters))
        for layout, own in zip(layouts, found, strict=True)
    ]


def _cut(options: Options, path: Path) -> list[_Layout]:
    """Cut a file between records. A line break may lie within quotes, so it is read through."""
    with reading(path):
        whole = _find_layout(path, options)
        if path.stat().st_size <= pieces.PIECE_CELLS:  # a cell takes a byte at least
            return [whole]
        size = max(pieces.PIECE_CELLS // len(whole.names), 1)
        lines = [number for number, _ in islice(_records(whole), 0, None, size)]
    return [
        replace(whole, start=start, first_line=line, n_records=size)
        for line, start in zip(lines, line_starts(path, whole.encoding, lines), strict=True)
    ]


def _read_piece(
    layout: _Layout, converters: Mapping[str, Converter], columns: Sequence[str]
) -> pd.DataFrame:
    own = {name: converters[name] for name in columns}
    return pd.concat([convert(cells, own) for cells in _batches(layout)], ignore_index=True)


def _find_layout(path: Path, options: Options) -> _Layout:
    encoding = options.encoding or detect_encoding(path)
    skipped = (options.header_row or 1) - 1
    lines = list(islice(read_lines(path, encoding), skipped, skipped + HEAD_ROWS))
    expected = "\t" if path.suffix.lower() in (".tsv", ".tab") else None
    delimiter = options.delimiter or detect_delimiter(lines, expected)
    records = islice(split_records(read_lines(path, encoding), delimiter), skipped + HEAD_ROWS)
    head = [(number, record.split(FIELD)) for number, record in records]
    if not options.header_row and lines and hinted_delimiter(lines[0]):
        del head[0]
    header_line, header = find_header(head, options.header_row)
    names = options.checked_names(column_names(header))
    named = max(position for position, cell in enumerate(header) if cell.strip()) + 1
    end = header_end(head, header_line)
    body = [cells for number, cells in head if number > end and len(cells) >= named]
    samples = {
        name: {cell.strip() for cell in cells}.difference(_USUAL_BLANKS)
        for name, cells in zip(names, zip(*body, strict=False), strict=False)
        if not options.is_text(name)
    }
    mark, plain = _plain_columns(samples, options.decimal, delimiter)
    return _Layout(path, encoding, delimiter, header_line, end, names, named, mark, plain)


def _plain_columns(
    samples: dict[str, set[str]], decimal: str | None, delimiter: str
) -> tuple[str, frozenset[str]]:
    """Return a decimal mark that is safe to give the parser, and the columns that it suits."""
    suited = {
        mark: frozenset(name for name, texts in samples.items() if _are_plain(texts, mark))
        for mark in ".,"
    }
    if decimal:
        return decimal, suited[decimal]
    for mark, names in suited.items():
        numerals = (read_numeral(text) for name in names for text in samples[name])
        if any(numeral and len(numeral.readings) == 1 for numeral in numerals):
            return mark, names
    # Semicolons suggest decimal commas, under which the parser would misread 1.234.
    return ".", frozenset() if delimiter == ";" else suited["."]


def _are_plain(texts: set[str], mark: str) -> bool:
    if mark == ",":
        texts = {text.translate(_SWAP_MARKS) for text in texts}
    return bool(texts) and all(map(PLAIN.fullmatch, texts))


def _settle(
    layouts: list[_Layout],
    options: Options,
    survey_all: Callable[[list[_Layout]], Iterable[_Evidence]],
) -> tuple[list[_Layout], dict[str, Converter], list[_Evidence]]:
    """Survey all the rows; again, as text, for any column that was not plain after all."""
    first, found = layouts[0], []
    surveys = {name: Survey() for name in first.names}
    for own in survey_all(layouts):
        for name, survey in surveys.items():
            survey.merge(own.surveys.pop(name))
        found.append(own)
    misjudged = {name for own in found for name in own.misjudged}
    misjudged.update(name for name in first.plain if _mixes_long_and_float(surveys[name]))
    if not options.decimal and any(_casts_doubt(s, first.decimal) for s in surveys.values()):
        misjudged.update(first.plain)
    if misjudged:
        del found, own  # with any rows that they keep
        layouts = [replace(layout, plain=first.plain - misjudged) for layout in layouts]
        return _settle(layouts, options, survey_all)
    converters = settle_columns(surveys, options, point_is_usual=first.delimiter != ";")
    if last_row := found[-1].last_row:
        report_totals([last_row[name] for name in surveys], surveys)
    return layouts, converters, found


def _survey(options: Options, layout: _Layout, keep: bool = False) -> _Evidence:
    found = _Evidence({name: Survey() for name in layout.names})
    for cells in _batches(layout):
        if keep:
            found.batches.append(cells)
        if cells.empty:
            continue
        for name, survey in found.surveys.items():
            if name in layout.plain and not _is_exact(cells[name]):
                found.misjudged.add(name)
            elif not options.is_text(name):
                survey.add(cells[name])
        found.n_rows += len(cells)
        found.last_row = cells.iloc[-1].to_dict()
    return found


def _survey_part(options: Options, layout: _Layout) -> _Evidence:
    with reading(layout.path):
        return _survey(options, layout)


def _is_exact(cells: pd.Series) -> bool:
    """Say whether the parser found numbers, and none so long that a blank could round it."""
    return cells.dtype.kind == "i" or (
        cells.dtype.kind == "f" and not would_round(cells.to_numpy())
    )


def _mixes_long_and_float(survey: Survey) -> bool:
    """A blank in one batch would round the long integers of another."""
    return survey.largest >= EXACT_IN_FLOAT and bool(survey.fractional)


def _casts_doubt(survey: Survey, mark: str) -> bool:
    """Say whether a column makes the text of all the numbers evidence about the decimal mark."""
    return survey.is_numeric(None) and bool(survey.two_way or survey.needs.keys() - {mark})


def _batches(layout: _Layout, rows: int | None = None) -> Iterator[pd.DataFrame]:
    """Yield raw cells, and an empty frame if there are no rows."""
    records = _data_records(layout)
    rows = rows or max(_BATCH_CELLS // len(layout.names), _FEWEST_BATCH_ROWS)
    batch = list(islice(records, rows))
    if not batch:
        yield pd.DataFrame(columns=layout.names, dtype=object)
    while batch:
        content = RECORD.join(["", *batch, ""]).encode()
        yield pd.read_csv(
            io.BytesIO(content),
            sep=FIELD,
            lineterminator=RECORD,
            quoting=csv.QUOTE_NONE,
            decimal=layout.decimal,
            float_precision=_float_precision(content),
            header=None,
            names=layout.names,
            dtype={name: object for name in layout.names if name not in layout.plain},
            keep_default_na=False,
            na_values=dict.fromkeys(layout.plain, _USUAL_BLANKS),
            low_memory=False,
        )
        batch = list(islice(records, rows))


def _float_precision(content: bytes) -> str | None:
    """Before 3.1, pandas needs its slow parser for over 15 digits, and from 1e-8 down."""
    if _PANDAS >= (3, 1):
        return None
    is_hard = b"0" * 16 in content.translate(_AS_ZEROS) or _TINY_EXPONENT.search(content.lower())
    return "round_trip" if is_hard else None


def _records(layout: _Layout) -> Iterator[tuple[int, str]]:
    lines = read_lines(layout.path, layout.encoding, layout.start)
    return islice(split_records(lines, layout.delimiter, layout.first_line), layout.n_records)


def _data_records(layout: _Layout) -> Iterator[str]:
    """Yield the rows that are not empty, each with exactly one field for each column."""
    # Left to itself, pandas pads a short row, and makes an index of a field too many, in silence.
    width = len(layout.names)
    for number, record in _records(layout):
        # To Python, FIELD is white space, so a row of bare delimiters is empty too.
        if number <= layout.header_end or not record or record.isspace():
            continue
        if record.count(FIELD) + 1 != width:
            fields = record.split(FIELD)
            if len(fields) < layout.fewest_fields or "".join(fields[width:]).strip():
                raise ValueError(
                    f"Line {number} has {len(fields)} field{'s' * (len(fields) > 1)}, but the "
                    f"header on line {layout.header_line} has {width}, when split at "
                    f"{layout.delimiter!r}. Correct that line, with quotes around any value that "
                    "holds the delimiter, or pass delimiter or header_row if either is wrong."
                )
            record = FIELD.join((fields + [""] * width)[:width])
        yield record
