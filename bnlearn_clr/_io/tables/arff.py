"""Weka's ARFF files, dense or sparse. The header declares the types, so nothing is guessed."""

# Not scipy's `loadarff`, which refuses string attributes, sparse rows and states such as `é`.

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import zip_longest
from pathlib import Path

import pandas as pd

from bnlearn_clr._core.messages import listing, warn
from bnlearn_clr._io.decoding import detect_encoding, read_lines
from bnlearn_clr._io.tables.columns import DATE, map_cells, typed
from bnlearn_clr._io.tables.dates import in_utc, read_date
from bnlearn_clr._io.tables.header import column_names
from bnlearn_clr._io.tables.numerals import INTEGER, PLAIN
from bnlearn_clr._io.tables.options import ReadOptions

_QUOTED = r"""'(?>(?:[^'\\]|\\.)*)'|"(?>(?:[^"\\]|\\.)*)\""""
_BEFORE_COMMENT = re.compile(rf"(?:{_QUOTED}|[^%]|(?<=\S)%)*")
_TOKEN = re.compile(rf"""({_QUOTED}|[^\s,'"][^\s,]*)|['"]""")
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]++)\s*(\{{.*\}}|\w.*)", re.IGNORECASE)
_WEIGHT = re.compile(r"\}\s*\{[\d.]+\}$")  # of an attribute, which only Weka's own methods use
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_NUMERIC = ("numeric", "real", "integer")
_JAVA_DATE_FIELDS = {
    **{"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "M": "%m", "d": "%d", "D": "%j"},
    **{"H": "%H", "h": "%I", "m": "%M", "s": "%S", "SSS": "%f", "a": "%p", "Z": "%z", "X": "%z"},
    **{"y": "%Y", "EEEE": "%A", "E": "%a", "z": "%Z"},
}

_Lines = Iterator[tuple[int, str]]


@dataclass(frozen=True)
class _Attribute:
    name: str
    kind: str
    states: tuple[str, ...] = ()
    date_format: str = ""


def read(path: Path, options: ReadOptions) -> pd.DataFrame:
    """Read the file; nominal attributes become categoricals with their declared states."""
    lines = _content(read_lines(path, options.encoding or detect_encoding(path)))
    attributes = _read_header(lines)
    names = column_names([attribute.name for attribute in attributes], options)
    rows = {number: _read_row(number, line, attributes) for number, line in lines}
    raw = pd.DataFrame(list(rows.values()), index=list(rows), columns=names, dtype=object)
    columns = {
        name: raw[name] if options.is_text(name) else _as_declared(raw[name], attribute)
        for name, attribute in zip(names, attributes, strict=True)
    }
    return typed(pd.DataFrame(columns), options)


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
        name, kind = _unquote(declared[1]), re.split(r"[\s\[(%]", declared[2])[0].lower()
        if kind.startswith("{"):
            states = map(_unquote, _tokens(number, _WEIGHT.sub("}", declared[2])[1:-1]))
            attributes.append(_Attribute(name, "nominal", tuple(dict.fromkeys(states))))
        elif kind in (*_NUMERIC, "string", "date"):
            date_format = _unquote(declared[2][len(kind) :].strip())
            attributes.append(_Attribute(name, kind, (), date_format))
        else:
            raise ValueError(
                f"Attribute {name!r} on line {number} has the type {kind!r}. "
                "Only numeric, nominal, string and date attributes can be read."
            )
    raise ValueError("It has no @data line, so it is cut short or is not an ARFF file.")


def _tokens(number: int, text: str) -> list[str]:
    """Cut as Weka does, at any run of commas, spaces and tabs. The quotes stay on."""
    if "" in (tokens := _TOKEN.findall(text)):
        raise ValueError(f"A quote on line {number} is not closed properly.")
    return tokens


def _unquote(value: str) -> str:
    if not value.startswith(("'", '"')):
        return value
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), value[1:-1])


def _read_row(number: int, line: str, attributes: list[_Attribute]) -> list[str | None]:
    if line.startswith("{") and line.endswith("}"):
        return _read_sparse_row(number, line[1:-1], attributes)
    if len(values := _tokens(number, line)) != len(attributes):
        raise ValueError(
            f"Line {number} has {len(values)} values for {len(attributes)} attributes. Write ? "
            "for a blank, and put quotes around a value with spaces. A row's weight belongs in a "
            "column of its own."
        )
    return [_cell(value) for value in values]


def _read_sparse_row(number: int, text: str, attributes: list[_Attribute]) -> list[str | None]:
    # What a sparse row leaves out is zero, which for a nominal attribute is its first state.
    row: list[str | None] = [next(iter(attribute.states), "0") for attribute in attributes]
    tokens = iter(_tokens(number, text))
    for index, value in zip_longest(tokens, tokens, fillvalue=""):
        if not (value and index.isdecimal() and int(index) < len(row)) or value[0] == "{":
            pair = f"{index} {value}".strip()
            raise ValueError(f"{pair!r} on line {number} is not an attribute's index and value.")
        row[int(index)] = _cell(value)
    return row


def _cell(value: str) -> str | None:
    return None if value == "?" else _unquote(value)


def _as_declared(cells: pd.Series, attribute: _Attribute) -> pd.Series:
    """Give a column its declared type. Its index holds the line numbers."""
    texts = cells.dropna().unique().tolist()
    if attribute.kind == "nominal":
        expected = f"one of its declared states, {listing(attribute.states)}"
        _refuse(cells, [text for text in texts if text not in attribute.states], expected)
        return cells.astype(pd.CategoricalDtype(list(attribute.states)))
    if attribute.kind in _NUMERIC:
        cells = cells.mask(cells == "NaN")  # which Java reads as a number, and Weka as a blank
        texts = [text for text in texts if text != "NaN"]
        _refuse(cells, [text for text in texts if not PLAIN.fullmatch(text)], "a number")
        return cells if all(map(INTEGER.fullmatch, texts)) else cells.astype("float64")
    if attribute.kind == "date":
        moments = {text: _read_date(text, attribute.date_format) for text in texts}
        if not (misfits := [text for text in texts if moments[text] is None]):
            return map_cells(cells, moments.get, DATE)
        expected = attribute.date_format or "yyyy-MM-dd"
        warn(f"Column {cells.name!r} stays text, as {misfits[0]!r} is not a date like {expected}.")
    return cells.astype("string")


def _read_date(text: str, java_format: str) -> datetime | None:
    # Files often declare no format, or a day for values that have a time too.
    if not java_format or java_format.startswith("yyyy-MM-dd"):
        moment = read_date(text, day_first=True)
        if moment and moment == read_date(text, day_first=False):
            return moment
    try:
        return in_utc(datetime.strptime(text, _strptime_format(java_format)))
    except (ValueError, OverflowError, re.error):
        return None


def _strptime_format(java_format: str) -> str:
    """Translate a format of Java's `SimpleDateFormat`, in which quoted text is literal."""

    def translate(part: re.Match[str]) -> str:
        if part[1] is not None:
            return part[1]
        return _JAVA_DATE_FIELDS.get(part[0]) or _JAVA_DATE_FIELDS.get(part[2], part[0])

    return re.sub(r"'([^']*)'|([A-Za-z])\2*", translate, java_format)


def _refuse(cells: pd.Series, misfits: list[str], expected: str) -> None:
    if misfits:
        line = cells.index[cells.isin(misfits[:1])][0]
        raise ValueError(
            f"{misfits[0]!r} in column {cells.name!r}, line {line}, is not {expected}."
        )
