"""CSV and TSV files. pandas reads the plain numbers, and `columns` types every other cell."""

import csv
import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice, pairwise
from pathlib import Path

import pandas as pd

from bnlearn_clr._core.messages import advice
from bnlearn_clr._io.decoding import detect_encoding, line_starts, read_lines
from bnlearn_clr._io.tables import pieces
from bnlearn_clr._io.tables.columns import Converter, convert, settle_columns
from bnlearn_clr._io.tables.header import HEAD_ROWS, Header, Row, find_header
from bnlearn_clr._io.tables.numerals import EXACT_IN_FLOAT, PLAIN, read_numeral
from bnlearn_clr._io.tables.options import ReadOptions
from bnlearn_clr._io.tables.pieces import Each, Piece, reading, require_same_columns
from bnlearn_clr._io.tables.records import FIELD, detect_delimiter, split_records
from bnlearn_clr._io.tables.survey import Survey, TableSurvey, merged, survey_table
from bnlearn_clr._io.tables.totals import footer_rows, may_end_in_totals

_RECORD = "\x1e"
_BATCH_CELLS = 2**20
_FEWEST_BATCH_ROWS = 2_000  # in a wide file, so that the work for each column is shared
_SWAP_MARKS = str.maketrans(".,", ",.")
_USUAL_BLANKS = ["", "?", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "None", "#N/A"]
# Before 3.1, pandas' quick parser rounds long numbers wrongly.
_PRECISION = "round_trip" if tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1) else None


@dataclass(frozen=True)
class TextSpan:
    """A text file's rows, or just `n_records` from the `start` of its `first_line`.

    The top of the file shows only plain numbers in the `plain` columns, with this `decimal` mark.
    """

    path: Path
    encoding: str
    delimiter: str
    header: Header
    decimal: str
    plain: frozenset[str]
    start: int = 0
    first_line: int = 1
    n_records: int | None = None
    footer: frozenset[int] = frozenset()


def read(path: Path, options: ReadOptions, rows: int | None) -> Iterator[pd.DataFrame]:
    """Yield the table in chunks of `rows`, at the price of a second pass, or else whole."""
    kept: list[pd.DataFrame] = []

    def survey(spans: list[TextSpan]) -> TableSurvey:
        if rows is None:
            kept.clear()
            kept.extend(_batches(spans[0]))
        return survey_table(kept or _batches(spans[0]), options)

    (span,), converters, _ = _settle([_whole_span(path, options)], options, survey)
    for cells in _batches(span, rows) if rows else [pd.concat(kept, ignore_index=True)]:
        yield convert(cells, converters)


def read_pieces(
    paths: Sequence[Path], options: ReadOptions, each: Each
) -> tuple[list[str], list[Piece]]:
    """Return the columns of these files, and their rows in pieces."""
    spans = [span for cut in each(partial(_cut, options), paths) for span in cut]
    require_same_columns((span.path, span.header.names) for span in spans)
    if len(examples := {span.delimiter: span.path for span in spans}) > 1:
        shown = " and ".join(f"{mark!r} in {path}" for mark, path in examples.items())
        raise ValueError(
            f"The parts' fields are separated by {shown}, so their numbers may be written "
            "differently too. Save them all in one way."
        )
    # A column must be parsed alike in all the parts, and one where it is blank gives no sign.
    mark = next((span for span in spans if span.plain), spans[0]).decimal
    plain = frozenset(name for span in spans if span.decimal == mark for name in span.plain)
    spans, converters, n_rows = _settle(
        [replace(span, decimal=mark, plain=plain) for span in spans],
        options,
        lambda spans: merged(each(partial(_survey_span, options), spans)),
    )
    return list(converters), [
        Piece(span.path, count, partial(_read_span, span, converters))
        for span, count in zip(spans, n_rows, strict=True)
    ]


def _whole_span(path: Path, options: ReadOptions) -> TextSpan:
    encoding = options.encoding or detect_encoding(path)
    skipped = (options.header_row or 1) - 1
    lines = list(islice(read_lines(path, encoding), skipped, skipped + HEAD_ROWS))
    is_tsv = path.suffix.lower() in (".tsv", ".tab") and any("\t" in line for line in lines)
    delimiter = options.delimiter or ("\t" if is_tsv else detect_delimiter(lines))
    records = islice(split_records(read_lines(path, encoding), delimiter), skipped + HEAD_ROWS)
    head = [Row(number, record.split(FIELD)) for number, record in records]
    header = find_header(head, options, partial(_starts_with_row_name, lines, delimiter))
    body = [row.cells for row in head if row.number > header.end and len(row.cells) >= header.width]
    samples = {
        name: {cell.strip() for cell in cells}.difference(_USUAL_BLANKS)
        for name, cells in zip(header.names, zip(*body, strict=False), strict=False)
        if not options.is_text(name)
    }
    mark = options.decimal or _evident_mark(samples)
    # Semicolons suggest decimal commas, under which the parser would misread 1.234.
    is_safe = mark or delimiter != ";"
    plain = [name for name, texts in samples.items() if is_safe and _are_plain(texts, mark)]
    span = TextSpan(path, encoding, delimiter, header, mark or ".", frozenset(plain))
    if not options.keeps_totals and may_end_in_totals(path):
        return replace(span, footer=footer_rows(partial(_rows, span)))
    return span


def _rows(span: TextSpan) -> Iterator[Row]:
    rows = (Row(number, record.split(FIELD)) for number, record in _records(span))
    return (row for row in rows if row.number > span.header.end and row.filled)


def _starts_with_row_name(lines: Sequence[str], delimiter: str, row: Row) -> bool:
    """Tell R's name for a row from a value cut in two, such as `Ann Lee`, `Lee, Ann` or `71,5`."""
    label, *cells = row.cells
    if delimiter not in ", " or any(line.startswith(f'"{label}"{delimiter}') for line in lines):
        return True
    if delimiter == " ":
        return bool(label.isdigit() or read_numeral(cells[0]))
    pairs = pairwise(cells if label == "1" else row.cells)
    return not any(right[:1] == " " or read_numeral(f"{left},{right}") for left, right in pairs)


def _evident_mark(samples: Mapping[str, set[str]]) -> str | None:
    """Return a decimal mark without which some column of plain numbers cannot be read."""
    for mark in ".,":
        texts = (text for texts in samples.values() if _are_plain(texts, mark) for text in texts)
        if any(numeral and len(numeral.readings) == 1 for numeral in map(read_numeral, texts)):
            return mark
    return None


def _are_plain(texts: set[str], mark: str | None) -> bool:
    if mark == ",":
        texts = {text.translate(_SWAP_MARKS) for text in texts}
    return bool(texts) and all(map(PLAIN.fullmatch, texts))


def _cut(options: ReadOptions, path: Path) -> list[TextSpan]:
    """Cut a file between records. A line break may lie within quotes, so it is read through."""
    with reading(path):
        whole = _whole_span(path, options)
        if path.stat().st_size <= pieces.PIECE_CELLS:  # a cell takes a byte at least
            return [whole]
        size = max(pieces.PIECE_CELLS // len(whole.header.names), 1)
        lines = [number for number, _ in islice(_records(whole), 0, None, size)]
    return [
        replace(whole, start=start, first_line=line, n_records=size)
        for line, start in zip(lines, line_starts(path, whole.encoding, lines), strict=True)
    ]


def _settle(
    spans: list[TextSpan], options: ReadOptions, survey: Callable[[list[TextSpan]], TableSurvey]
) -> tuple[list[TextSpan], dict[str, Converter], list[int]]:
    """Survey all the rows; again, as text, for any column that was not plain after all."""
    first, found = spans[0], survey(spans)
    misjudged = {name for name in first.plain if not _was_parsed_exactly(found.columns[name])}
    if not options.decimal and any(_casts_doubt(s, first.decimal) for s in found.columns.values()):
        misjudged.update(first.plain)
    if misjudged:
        spans = [replace(span, plain=first.plain - misjudged) for span in spans]
        return _settle(spans, options, survey)
    return spans, settle_columns(found, options, first.delimiter != ";"), found.n_rows


def _was_parsed_exactly(survey: Survey) -> bool:
    """A blank turns whole numbers into floats, which would round the long ones."""
    kinds = {dtype.kind for dtype in survey.dtypes}
    is_exact = kinds <= {"i"} or (kinds <= {"i", "f"} and survey.largest < EXACT_IN_FLOAT)
    return is_exact and not survey.has_text


def _casts_doubt(survey: Survey, mark: str) -> bool:
    """Say whether a column makes the text of all the numbers evidence about the decimal mark."""
    return survey.is_numeric(None) and bool(survey.two_way or survey.needs.keys() - {mark})


def _survey_span(options: ReadOptions, span: TextSpan) -> TableSurvey:
    with reading(span.path):
        return survey_table(_batches(span), options)


def _read_span(
    span: TextSpan, converters: Mapping[str, Converter], columns: Sequence[str]
) -> pd.DataFrame:
    wanted = {name: converters[name] for name in columns}
    return pd.concat([convert(cells, wanted) for cells in _batches(span)], ignore_index=True)


def _batches(span: TextSpan, rows: int | None = None) -> Iterator[pd.DataFrame]:
    """Yield raw cells, and an empty frame if there are no rows."""
    names, records = span.header.names, _data_records(span)
    rows = rows or max(_BATCH_CELLS // len(names), _FEWEST_BATCH_ROWS)
    if not (batch := list(islice(records, rows))):
        yield pd.DataFrame(columns=names, dtype=object)
    while batch:
        yield pd.read_csv(
            io.BytesIO(_RECORD.join(["", *batch, ""]).encode()),
            sep=FIELD,
            lineterminator=_RECORD,
            quoting=csv.QUOTE_NONE,
            decimal=span.decimal,
            float_precision=_PRECISION,
            header=None,
            names=names,
            dtype={name: object for name in names if name not in span.plain},
            keep_default_na=False,
            na_values=dict.fromkeys(span.plain, _USUAL_BLANKS),
            low_memory=False,
        )
        batch = list(islice(records, rows))


def _records(span: TextSpan) -> Iterator[tuple[int, str]]:
    lines = read_lines(span.path, span.encoding, span.start)
    return islice(split_records(lines, span.delimiter, span.first_line), span.n_records)


def _data_records(span: TextSpan) -> Iterator[str]:
    """Yield the rows that are not empty, each with exactly one field for each column."""
    # Left to itself, pandas pads a short row, and makes an index of a field too many, in silence.
    header, n_columns = span.header, len(span.header.names)
    for number, record in _records(span):
        # To Python, FIELD is white space, so a row of bare delimiters is empty too.
        if number <= header.end or number in span.footer or not record or record.isspace():
            continue
        if record.count(FIELD) + 1 != n_columns:
            fields = record.split(FIELD)
            if len(fields) < header.width or "".join(fields[n_columns:]).strip():
                raise ValueError(
                    f"Line {number} has {len(fields)} field{'s' * (len(fields) > 1)}, but the "
                    f"header on line {header.number} has {n_columns}, when split at "
                    f"{span.delimiter!r}. Give every column a name, even one of R's row names, put "
                    "quotes around any value that holds the delimiter, "
                    + advice("or pass {delimiter} or {header_row} if either is wrong.")
                )
            record = FIELD.join((fields + [""] * n_columns)[:n_columns])
        yield record
