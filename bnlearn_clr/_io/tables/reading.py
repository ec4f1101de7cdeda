"""The two ways in: a whole table, or a stream of chunks."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from bnlearn_clr._core.files import FilePath, check_readable
from bnlearn_clr._io.tables import arff, delimited, excel, parquet
from bnlearn_clr._io.tables.options import ReadOptions
from bnlearn_clr._io.tables.pieces import reading

_WHOLE_READERS = {".arff": arff.read, ".xlsx": excel.read, ".xlsm": excel.read}
_STREAMING_READERS = dict.fromkeys(parquet.SUFFIXES, parquet.read)
_OTHER_FORMATS = frozenset(
    [".xls", ".xlsb", ".ods", ".numbers", ".json", ".jsonl", ".feather", ".sav", ".dta", ".pkl"]
)


def read_table(
    path: FilePath,
    *,
    delimiter: str | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    header_row: int | None = None,
    sheet: str | int | None = None,
    text_columns: Iterable[str] = (),
) -> pd.DataFrame:
    """Read a CSV, TSV, ARFF, Parquet or Excel file into a data frame.

    The ending names the format; any other is read as delimited text. Options left at None are
    found from the file. Where it could be read in two ways, a `ValueError` names the option that
    settles it, and whatever is merged or skipped draws a `DataWarning`.

    Parameters
    ----------
    path
        The file.
    delimiter
        The character between the fields of a text file.
    decimal
        The decimal mark, `"."` or `","`. The other may group thousands.
    encoding
        The encoding of a text file, such as `"cp1251"`.
    header_row
        The line or spreadsheet row that holds the column names, counting from 1.
    sheet
        A workbook's sheet, by name or by position from 1.
    text_columns
        Columns to keep as the file's text, such as ids with leading zeros.
    """
    options = ReadOptions(delimiter, decimal, encoding, header_row, sheet, _names(text_columns))
    return read_whole(Path(path), options)


def read_whole(path: Path, options: ReadOptions) -> pd.DataFrame:
    (frame,) = _read(path, options, None)
    return frame


def read_chunks(
    path: FilePath, *, rows: int = 50_000, text_columns: Iterable[str] = (), **options: Any
) -> Iterator[pd.DataFrame]:
    """Yield the frame of `read_table` in one or more chunks of at most `rows` rows.

    CSV, TSV and Parquet take bounded memory. A text file is checked to its end before the first
    chunk comes, so a faulty line never leaves half an output.
    The options are those of `read_table`, and `needed`: a set, outside which columns stay text.
    A needed column may be spelled in another case, or with other separators.
    """
    return _read(Path(path), ReadOptions(text_columns=_names(text_columns), **options), rows)


def _names(columns: Iterable[str]) -> tuple[str, ...]:
    return (columns,) if isinstance(columns, str) else tuple(columns)


def _read(path: Path, options: ReadOptions, rows: int | None) -> Iterator[pd.DataFrame]:
    check_readable(path)
    start = 0
    with reading(path):
        for frame in _frames(path, options, rows):
            frame.index = pd.RangeIndex(start, start := start + len(frame))
            yield frame


def _frames(path: Path, options: ReadOptions, rows: int | None) -> Iterator[pd.DataFrame]:
    suffix = path.suffix.lower()
    if suffix in _OTHER_FORMATS:
        raise ValueError("Save it as CSV, TSV, ARFF, Parquet or .xlsx, which can be read.")
    if options.sheet is not None and _WHOLE_READERS.get(suffix) is not excel.read:
        raise ValueError(f"It is not an Excel workbook, so it has no sheet {options.sheet!r}.")
    if suffix in _WHOLE_READERS:
        frame = _WHOLE_READERS[suffix](path, options)
        length = max(len(frame), 1)
        step = rows or length
        yield from (frame.iloc[start : start + step].copy() for start in range(0, length, step))
    else:
        yield from _STREAMING_READERS.get(suffix, delimited.read)(path, options, rows)
