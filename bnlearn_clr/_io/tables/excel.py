"""Excel workbooks. Cells that hold numbers keep their values; the rest are read as text is."""

import re
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import date, timedelta
from pathlib import Path
from typing import Any

import pandas as pd

from bnlearn_clr._core.messages import listing, unknown
from bnlearn_clr._data import times
from bnlearn_clr._io.tables.columns import convert, report_totals, settle_columns
from bnlearn_clr._io.tables.header import HEAD_ROWS, column_names, find_header, header_end
from bnlearn_clr._io.tables.options import Options, import_extra, is_count
from bnlearn_clr._io.tables.survey import Survey

MAX_SHEET_CELLS = 2**26

_ESCAPED_CONTROL = re.compile(r"_x(00[01][0-9A-Fa-f])_")

_Rows = list[tuple[int, list[Any]]]


def read(path: Path, options: Options) -> pd.DataFrame:
    """Read the chosen sheet, or the only one with anything on it."""
    rows = _load(path, options.sheet)
    width = max((len(cells) for _, cells in rows), default=0)
    _check_size(width * len(rows))
    for _, cells in rows:
        cells.extend([""] * (width - len(cells)))
    top = rows[: (options.header_row or 0) + HEAD_ROWS]
    head = [(number, list(map(str, cells))) for number, cells in top]
    header_row, header = find_header(head, options.header_row)
    names = options.checked_names(column_names(header))
    end = header_end(head, header_row)
    body = [cells for number, cells in rows if number > end]
    raw = pd.DataFrame(body, columns=names, dtype=object)
    surveys = {name: Survey() for name in names}
    for name, survey in surveys.items():
        survey.add(raw[name])
    if body:
        report_totals(body[-1], surveys)
    return convert(raw, settle_columns(surveys, options))


def _load(path: Path, sheet: str | int | None) -> _Rows:
    # Not python-calamine, which gives #DIV/0! and its kind as empty cells, so none is reported.
    openpyxl = import_extra("openpyxl", "excel")
    with path.open("rb") as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles, which are not read
        with _explaining_damage():
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        with closing(book):
            rows, size = [], 0
            for number, cells in _filled_rows(_choose(book.worksheets, sheet)):
                rows.append((number, cells))
                _check_size(size := size + len(cells))
            return rows


def _choose(sheets: list[Any], wanted: str | int | None) -> Any:
    by_title = {sheet.title: sheet for sheet in sheets}
    if wanted is None:
        used = [s for s in sheets if s.sheet_state == "visible" and any(_filled_rows(s))]
        if not used:
            raise ValueError("It is empty.")
        if len(used) > 1:
            raise ValueError(
                f"It has several sheets: {listing(sheet.title for sheet in used)}. "
                f"Choose one, such as sheet={used[0].title!r}."
            )
        return used[0]
    if str(wanted) in by_title:
        return by_title[str(wanted)]
    if is_count(wanted) and int(wanted) <= len(sheets):
        return sheets[int(wanted) - 1]
    raise unknown("sheet", wanted, by_title)


def _filled_rows(sheet: Any) -> Iterator[tuple[int, list[Any]]]:
    with _explaining_damage():
        sheet.reset_dimensions()  # some programs record a wrong size
        for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
            cells = [_raw(value) for value in values]
            while cells and not str(cells[-1]).strip():
                cells.pop()
            if cells:
                yield number, cells


def _raw(value: Any) -> Any:
    if value is None:
        return ""
    if isinstance(value, date):
        return value.isoformat().removesuffix("T00:00:00")
    if isinstance(value, timedelta):
        return times.in_days(value)
    if isinstance(value, str) and "_x00" in value:
        text = _ESCAPED_CONTROL.sub(lambda escape: chr(int(escape[1], 16)), value)
        return text.replace("\r\n", "\n").replace("\0", "")
    return value if type(value) in (int, float) else str(value)


def _check_size(cells: int) -> None:
    if cells > MAX_SHEET_CELLS:
        raise ValueError(f"The sheet has over {MAX_SHEET_CELLS:,} cells. Save it as CSV.")


@contextmanager
def _explaining_damage() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # openpyxl lets every kind of zip and XML error through
        raise ValueError(
            f"It is damaged, has a password, or is not an .xlsx workbook ({error})."
        ) from error
