"""Weka's ARFF files, dense or sparse. The header declares the types, so nothing is guessed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from bnlearn_clr._base.messages import listing, warn
from bnlearn_clr._io.tables.columns import DATE, TEXT, map_cells
from bnlearn_clr._io.tables.dates import read_date
from bnlearn_clr._io.tables.decoding import detect_encoding, read_lines
from bnlearn_clr._io.tables.header import column_names
from bnlearn_clr._io.tables.numerals import PLAIN
from bnlearn_clr._io.tables.options import Options
from bnlearn_clr._io.tables.spellings import Spellings
from bnlearn_clr._io.tables.survey import distinct

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_BEFORE_COMMENT = re.compile(rf"(?:{_QUOTED}|[^%]|(?<=\S)%)*+")
_VALUE = re.compile(rf"""\s*+((?:\d+\s+)?(?:{_QUOTED})|(?!['"])[^,]*+)\s*+(,|$)""")
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]++)\s*(\{{.*\}}|\w.*)", re.IGNORECASE)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_NUMERIC = ("numeric", "real", "integer")

_Lines = Iterator[tuple[int, str]]


@dataclass(frozen=True)
class _Attribute:
    name: str
    kind: str
    states: tuple[str, ...] = ()


def read(path: Path, options: Options) -> pd.DataFrame:
    """Read the file; nominal attributes become categoricals with their declared states."""
    lines = _content(read_lines(path, options.encoding or detect_encoding(path)))
    attributes = _read_header(lines)
    names = column_names([attribute.name for attribute in attributes])
    options.check_text_columns(names)
    rows = {number: _read_row(number, line, attributes) for number, line in lines}
    raw = pd.DataFrame(list(rows.values()), index=list(rows), columns=names, dtype=object)
    columns = {
        name: map_cells(raw[name], str, TEXT)
        if options.is_text(name)
        else _convert(raw[name], attribute)
        for name, attribute in zip(names, attributes, strict=True)
    }
    return pd.DataFrame(columns).reset_index(drop=True)


def _content(lines: Iterator[str]) -> _Lines:
    for number, line in enumerate(lines, 1):
        if "%" in line and (before := _BEFORE_COMMENT.match(line)):
            line = before[0]
        if line := line.strip():
            yield number, line


def _read_header(lines: _Lines) -> list[_Attribute]:
    attributes: list[_Attribute] = []
    for number, line in lines:
        if line.lower() == "@data" and attributes:
            return attributes
        if line.lower().startswith("@relation"):
            continue
        declared = _ATTRIBUTE.fullmatch(line)
        if not declared:
            raise ValueError(f"Line {number} should declare an attribute: {line[:60]!r}.")
        name, kind = _unquote(declared[1]), declared[2].split()[0].lower()
        if kind.startswith("{"):
            states = dict.fromkeys(map(_unquote, _split(number, declared[2][1:-1])))
            attributes.append(_Attribute(name, "nominal", tuple(states)))
        elif kind in (*_NUMERIC, "string", "date"):
            attributes.append(_Attribute(name, kind))
        else:
            raise ValueError(
                f"Attribute {name!r} on line {number} has the type {kind!r}. "
                "Only numeric, nominal, string and date attributes can be read."
            )
    raise ValueError("It has no @data line, so it is cut short or is not an ARFF file.")


def _split(number: int, text: str) -> list[str]:
    """Cut at the commas outside quotes, and leave the quotes on."""
    if "'" not in text and '"' not in text:
        return [value.strip() for value in text.split(",")]
    values, position = [], 0
    while value := _VALUE.match(text, position):
        values.append(value[1].strip())
        if not value[2]:
            return values
        position = value.end()
    raise ValueError(f"A quote on line {number} is not closed properly.")


def _unquote(value: str) -> str:
    if not value.startswith(("'", '"')):
        return value
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), value[1:-1])


def _read_row(number: int, line: str, attributes: list[_Attribute]) -> list[str | None]:
    if line.startswith("{") and line.endswith("}"):
        return _read_sparse_row(number, line[1:-1], attributes)
    values = _split(number, line)
    if len(values) != len(attributes):
        raise ValueError(
            f"Line {number} has {len(values)} values for {len(attributes)} attributes. "
            "Correct that line; a row's weight belongs in a column of its own."
        )
    return [_cell(value) for value in values]


def _read_sparse_row(number: int, text: str, attributes: list[_Attribute]) -> list[str | None]:
    # What a sparse row leaves out is zero, which for a nominal attribute is its first state.
    row: list[str | None] = [next(iter(attribute.states), "0") for attribute in attributes]
    for pair in _split(number, text) if text.strip() else ():
        parts = re.fullmatch(r"([0-9]{1,9})\s+([^{}]+|['\"].*)", pair)
        if not parts or int(parts[1]) >= len(row):
            raise ValueError(f"{pair!r} on line {number} is not an attribute's index and value.")
        row[int(parts[1])] = _cell(parts[2])
    return row


def _cell(value: str) -> str | None:
    return None if value in ("?", "") else _unquote(value)


def _convert(cells: pd.Series, attribute: _Attribute) -> pd.Series:
    """Convert one column, whose index holds the line numbers."""
    counts = dict(distinct(cells))
    if attribute.kind == "nominal":
        expected = f"one of its declared states, {listing(attribute.states)}"
        _refuse(cells, [text for text in counts if text not in attribute.states], expected)
        return cells.astype(pd.CategoricalDtype(list(attribute.states)))
    if attribute.kind in _NUMERIC:
        _refuse(cells, [text for text in counts if not PLAIN.fullmatch(text)], "a number")
        is_integer = all(re.fullmatch(r"[-+]?[0-9]{1,18}", text) for text in counts)
        return cells.astype("int64" if is_integer and cells.notna().all() else "float64")
    if attribute.kind == "date":
        moments = {text: read_date(text, day_first=True) for text in counts}
        if all(moment and moment == read_date(text, False) for text, moment in moments.items()):
            return map_cells(cells, moments.get, DATE)
        warn(f"Column {cells.name!r} stays text, as its dates are not written like 2024-01-31.")
    spellings = Spellings()
    for text, count in counts.items():
        spellings.add(text, count)
    return map_cells(cells, spellings.settle(str(cells.name)), TEXT)


def _refuse(cells: pd.Series, misfits: list[str], expected: str) -> None:
    if misfits:
        line = cells.index[cells.isin(misfits[:1])][0]
        raise ValueError(
            f"{misfits[0]!r} in column {cells.name!r}, line {line}, is not {expected}."
        )
