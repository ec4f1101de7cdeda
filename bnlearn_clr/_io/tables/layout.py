"""Where a text file's cells are. Records are checked here, and pandas' C parser reads them."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import pandas as pd

from bnlearn_clr._io.tables import pieces
from bnlearn_clr._io.tables.decoding import detect_encoding, line_starts, read_lines
from bnlearn_clr._io.tables.header import HEAD_ROWS, column_names, find_header, header_end
from bnlearn_clr._io.tables.numerals import PLAIN, read_numeral
from bnlearn_clr._io.tables.options import Options
from bnlearn_clr._io.tables.pieces import reading
from bnlearn_clr._io.tables.records import (
    FIELD,
    RECORD,
    detect_delimiter,
    hinted_delimiter,
    split_records,
)

_BATCH_CELLS = 2**20
_FEWEST_BATCH_ROWS = 2_000  # in a wide file, so that the work for each column is shared
_SWAP_MARKS = str.maketrans(".,", ",.")
_USUAL_BLANKS = ["", "?", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "None", "#N/A"]
_PANDAS = tuple(map(int, pd.__version__.split(".")[:2]))
_AS_ZEROS = bytes.maketrans(b"123456789.,", b"0" * 11)
_TINY_EXPONENT = re.compile(rb"e-0*(?:[89]|[1-9][0-9])")


@dataclass(frozen=True)
class Layout:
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


def find_layout(path: Path, options: Options) -> Layout:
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
    return Layout(path, encoding, delimiter, header_line, end, names, named, mark, plain)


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


def cut_layouts(options: Options, path: Path) -> list[Layout]:
    """Cut a file between records. A line break may lie within quotes, so it is read through."""
    with reading(path):
        whole = find_layout(path, options)
        if path.stat().st_size <= pieces.PIECE_CELLS:  # a cell takes a byte at least
            return [whole]
        size = max(pieces.PIECE_CELLS // len(whole.names), 1)
        lines = [number for number, _ in islice(_records(whole), 0, None, size)]
    return [
        replace(whole, start=start, first_line=line, n_records=size)
        for line, start in zip(lines, line_starts(path, whole.encoding, lines), strict=True)
    ]


def raw_batches(layout: Layout, rows: int | None = None) -> Iterator[pd.DataFrame]:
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


def _records(layout: Layout) -> Iterator[tuple[int, str]]:
    lines = read_lines(layout.path, layout.encoding, layout.start)
    return islice(split_records(lines, layout.delimiter, layout.first_line), layout.n_records)


def _data_records(layout: Layout) -> Iterator[str]:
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
