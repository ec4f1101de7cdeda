"""Excel workbooks. Cells that hold numbers keep their values; the rest are read as text is."""

import io
import re
import zipfile
from collections.abc import Iterable, Sequence
from datetime import date, datetime, time, timedelta
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from bnlearn_clr._core.messages import advice, listing, unknown
from bnlearn_clr._data.knowledge.classes import is_total
from bnlearn_clr._io.tables.columns import typed
from bnlearn_clr._io.tables.header import HEAD_ROWS, Row, find_header
from bnlearn_clr._io.tables.options import ReadOptions, import_extra, is_count
from bnlearn_clr._io.tables.totals import FOOTER_ROWS, footer_rows

MAX_SHEET_CELLS = 2**26

_DAY = timedelta(days=1)


def read(path: Path, options: ReadOptions) -> pd.DataFrame:
    """Read the chosen sheet, or the only one with anything on it."""
    sheet = _open_sheet(path, options.sheet)
    if sheet.end and (n_cells := (sheet.end[0] + 1) * (sheet.end[1] + 1)) > MAX_SHEET_CELLS:
        raise _too_large(n_cells)
    rows = {
        number: values
        for number, values in enumerate(sheet.to_python(skip_empty_area=False), 1)
        if any(str(value).strip() for value in values)
    }
    top = list(rows)[: (options.header_row or 0) + HEAD_ROWS]
    header = find_header([Row(k, [str(_raw(value)) for value in rows[k]]) for k in top], options)
    body = {number: values for number, values in rows.items() if number > header.end}
    tail = list(body.values())[-FOOTER_ROWS:]
    if not options.keeps_totals and any(is_total(value) for values in tail for value in values):
        texts = [Row(number, list(map(str, values))) for number, values in body.items()]
        for number in footer_rows(lambda: texts):
            del body[number]
    cells = _frame(body, header.names, merged := sheet.merged_cell_ranges or ())
    if timed := [name for name in cells if _holds_times(cells[name])]:
        stored = _open_sheet(_without_formats(path), sheet.name).to_python(skip_empty_area=False)
        cells[timed] = _frame({k: stored[k - 1] for k in body}, header.names, merged)[timed]
    raw = {name: pd.Series([*map(_raw, cells[name])], dtype=object) for name in cells}
    return typed(pd.DataFrame(raw), options)


def _open_sheet(file: Path | io.BytesIO, wanted: str | int | None) -> Any:
    calamine = import_extra("python_calamine", "excel")
    try:
        with calamine.CalamineWorkbook.from_object(file) as book:
            sheets = [s for s in book.sheets_metadata if s.typ == calamine.SheetTypeEnum.WorkSheet]
            load = partial(book.get_sheet_by_name, load_merged_cells=True)
            if wanted is not None:
                return load(_title([sheet.name for sheet in sheets], wanted))
            visible = [s.name for s in sheets if s.visible == calamine.SheetVisibleEnum.Visible]
            used = [sheet for sheet in map(load, visible) if sheet.height]
    except (calamine.CalamineError, OSError) as error:
        if asked := re.search(r"(\d+) cells requested", str(error)):  # past calamine's own limit
            raise _too_large(int(asked[1])) from None
        raise ValueError(
            f"It is damaged or too large, has a password, or is not an .xlsx workbook ({error})."
        ) from error
    if not used:
        raise ValueError("It is empty.")
    if len(used) > 1:
        raise ValueError(
            f"It has several sheets: {listing(sheet.name for sheet in used)}. "
            + advice("Choose one, such as {sheet}.", sheet=used[0].name)
        )
    return used[0]


def _too_large(n_cells: int) -> ValueError:
    return ValueError(
        f"The sheet has {n_cells:,} cells, and the limit is {MAX_SHEET_CELLS:,}. "
        "Delete any stray cells beyond the table, or save it as CSV."
    )


def _title(titles: Sequence[str], wanted: str | int) -> str:
    if str(wanted) in titles:
        return str(wanted)
    if is_count(wanted) and int(wanted) <= len(titles):
        return titles[int(wanted) - 1]
    raise unknown("sheet", wanted, titles)


def _frame(body: dict[int, list[Any]], names: Sequence[str], ranges: Iterable[Any]) -> pd.DataFrame:
    """Repeat a merged cell's value down its rows, and across those of its columns that have names.

    A note alone in its row stays one cell.
    """
    named = [column for column, name in enumerate(names) if not name.startswith("Unnamed: ")]
    for (top, left), (bottom, right) in ranges:
        if (first := body.get(top + 1)) is None or left >= len(first):
            continue
        is_alone = sum(value != "" for value in first) == 1
        columns = [left, *(column for column in named if left < column <= right and not is_alone)]
        for values in filter(None, map(body.get, range(top + 1, bottom + 2))):
            for column in columns:
                values[column] = first[left]
    return pd.DataFrame(list(body.values()), columns=names, dtype=object)


def _holds_times(values: pd.Series) -> bool:
    """Under a format such as h:mm:ss, a duration of a day or more comes as a date soon after 1900.

    Shorter ones come as times of day, beside which even a date some years on is no real one.
    """
    times = {value for value in values if isinstance(value, time)}
    years = {value.year for value in values if isinstance(value, date)}
    return bool(times or years) and max(years, default=0) <= (1907 if times - {time.min} else 1900)


def _without_formats(path: Path) -> io.BytesIO:
    """A copy whose times come as the days that are stored. A time of day has lost its sign."""
    copy = io.BytesIO()
    with zipfile.ZipFile(path) as book, zipfile.ZipFile(copy, "w") as plain:
        for name in book.namelist():
            if not name.lower().endswith("styles.xml"):
                plain.writestr(name, book.read(name), zipfile.ZIP_DEFLATED, compresslevel=1)
    copy.seek(0)
    return copy


def _raw(value: Any) -> Any:
    """Return a cell as a number or as text. A duration is a number of days."""
    if isinstance(value, float):
        return int(value) if value.is_integer() and abs(value) < 2**63 else value
    if isinstance(value, time):
        value = datetime.combine(date.min, value) - datetime.min
    if isinstance(value, timedelta):
        return value / _DAY
    if isinstance(value, date):
        return value.isoformat().removesuffix("T00:00:00")
    return value if type(value) is int else str(value).replace("\r\n", "\n").replace("\0", "")
