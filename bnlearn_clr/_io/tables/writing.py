"""CSV that a spreadsheet shows, and does not run."""

import re
from os import PathLike
from typing import Any, TextIO

import numpy as np
import pandas as pd

from bnlearn_clr._core.files import FilePath, replacing
from bnlearn_clr._io.tables.numerals import PLAIN

_BATCH_ROWS = 20_000
_FORMULA = re.compile(r"[\t\r]|\s*[-+=@\uff0b\uff0d\uff1d\uff20]")
# Not `to_csv`, which leaves `a;=1` unquoted: spreadsheets in other locales split it at the
# semicolon, and run the rest.
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')


def write_csv(frame: pd.DataFrame, file_or_path: FilePath | TextIO, *, header: bool = True) -> None:
    """Write UTF-8 CSV without the index; to a path, atomically.

    Text that would run as a formula gets a leading apostrophe. Numbers keep every digit.
    """
    if not isinstance(file_or_path, str | PathLike):
        _write(frame, file_or_path, header)
        return
    with (
        replacing(file_or_path) as scratch,
        scratch.open("w", encoding="utf-8", newline="") as file,
    ):
        _write(frame, file, header)


def _write(frame: pd.DataFrame, file: TextIO, header: bool) -> None:
    if header:
        file.write(",".join(map(_field, frame.columns)) + "\n")
    for start in range(0, len(frame), _BATCH_ROWS):
        columns = [_fields(cells) for _, cells in frame.iloc[start : start + _BATCH_ROWS].items()]
        # A lone blank is quoted, or readers would take it for an empty line.
        file.write("".join((",".join(row) or '""') + "\n" for row in zip(*columns, strict=True)))


def _fields(cells: pd.Series) -> list[str]:
    fields = list(map(str if cells.dtype.kind in "iufb" else _field, cells.tolist()))
    for position in np.flatnonzero(cells.isna()):
        fields[position] = ""
    return fields


def _field(value: Any) -> str:
    text = str(value)
    if _FORMULA.match(text) and not _is_inert(value, text):
        text = f"'{text}"
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _is_inert(value: Any, text: str) -> bool:
    """Numbers do not run, and nor does a lone sign, which is a common class label."""
    is_numeral = PLAIN.fullmatch(text) is not None and not text[-1].isalpha()
    return is_numeral or text in ("+", "-") or isinstance(value, float)
