"""Excel workbooks. Cells that hold numbers keep their values; the rest are read as text is."""

import re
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
_DAY_ZERO = pd.Timestamp("1899-12-31")
_AFTER_LEAP_DAY = pd.Timestamp("1900-03-01")  # Excel counts a 29 February before it
_MAC_DAY_ZERO = pd.Timestamp("1904-01-01")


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
    _fill_merged(body, header.names, sheet.merged_cell_ranges or ())
    cells = pd.DataFrame(list(body.values()), columns=header.names, dtype=object)
    return typed(pd.DataFrame({name: _raw_column(cells[name]) for name in cells}), options)


def _open_sheet(path: Path, wanted: str | int | None) -> Any:
    calamine = import_extra("python_calamine", "excel")
    try:
        with calamine.CalamineWorkbook.from_path(path) as book:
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


def _fill_merged(body: dict[int, list[Any]], names: Sequence[str], ranges: Iterable[Any]) -> None:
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


def _raw_column(values: pd.Series) -> pd.Series:
    """Under a format such as h:mm:ss, a duration of a day or more comes as a date soon after 1900.

    Shorter ones come as times of day, beside which even a date some years on is no real one.
    """
    has_times = any(isinstance(value, time) and value != time.min for value in values)
    last_year = 1907 if has_times else 1900
    if all(value.year <= last_year for value in values if isinstance(value, date)):
        values = [_since_day_zero(v) if isinstance(v, date) else v for v in values]
    return pd.Series(list(map(_raw, values)), dtype=object)


def _since_day_zero(value: date) -> timedelta:
    if (moment := pd.Timestamp(value)) >= _MAC_DAY_ZERO:
        return moment - _MAC_DAY_ZERO
    return moment - _DAY_ZERO + _DAY * (moment >= _AFTER_LEAP_DAY)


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
