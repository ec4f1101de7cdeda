"""From the surveys of a file's columns to one converter for each."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bnlearn_clr._core.messages import listing, warn
from bnlearn_clr._io.tables.dates import read_date
from bnlearn_clr._io.tables.header import unnamed
from bnlearn_clr._io.tables.numerals import read_numeral, whole_dtype
from bnlearn_clr._io.tables.options import Options
from bnlearn_clr._io.tables.spellings import Spellings
from bnlearn_clr._io.tables.survey import BOOLEANS, Survey, distinct

Converter = Callable[[pd.Series], pd.Series]

TEXT = pd.Series(["a"]).dtype
"""The type that this version of pandas gives to text."""

DATE = "datetime64[us]"

_STRAY_SHARE = 0.2  # words in at most this share of a column of numbers are probably slips
_FEWEST_NUMBERS = 3
_TOTAL_WORDS = frozenset(["total", "totals", "grand total", "sum", "summe", "gesamt"])


def settle_columns(
    surveys: Mapping[str, Survey], options: Options, point_is_usual: bool = True
) -> dict[str, Converter]:
    """Decide how to read each column, and leave out those with neither a name nor a value."""
    numeric = {
        name: survey
        for name, survey in surveys.items()
        if not options.is_text(name) and survey.is_numeric(options.decimal)
    }
    marks = _decimal_marks(numeric, options.decimal, point_is_usual)
    converters: dict[str, Converter] = {}
    for position, (name, survey) in enumerate(surveys.items()):
        if options.is_text(name):
            converters[name] = verbatim
        elif name in numeric:
            converters[name] = _number_converter(name, survey, marks[name])
        elif survey.numbers or survey.others or survey.has_state_word:
            converters[name] = _word_converter(name, survey, options.decimal)
        elif name != unnamed(position):
            converters[name] = partial(_numbers, mark=".", dtype="float64")
    return converters


def convert(cells: pd.DataFrame, converters: Mapping[str, Converter]) -> pd.DataFrame:
    """Convert a batch of raw cells."""
    return pd.DataFrame({name: to(cells[name]) for name, to in converters.items()}, copy=False)


def map_cells(cells: pd.Series, function: Callable[[Any], Any], dtype: Any) -> pd.Series:
    """Apply a function once to each distinct value. NA stays NA, and None becomes it."""
    codes, values = pd.factorize(cells)
    results = [function(value) for value in values.tolist()]
    converted = pd.Series(
        [np.nan if result is None else result for result in results], dtype=object
    )
    return pd.Series(converted.astype(dtype).array.take(codes, allow_fill=True), index=cells.index)


def verbatim(cells: pd.Series) -> pd.Series:
    """Keep the file's text, without the spaces around it."""
    return map_cells(cells, lambda value: str(value).strip() or None, TEXT)


def text_converter(name: str, batches: Iterable[pd.Series]) -> Converter:
    """Merge the spellings in a column that the file itself declares to be text."""
    spellings = Spellings()
    for cells in batches:
        for text, count in distinct(cells):
            if text.strip():
                spellings.add(text, count)
    return partial(map_cells, function=spellings.settle(name), dtype=TEXT)


def _decimal_marks(
    numeric: Mapping[str, Survey], decimal: str | None, point_is_usual: bool
) -> dict[str, str]:
    """Give each column the mark that it shows itself, or else the one that the file shows."""
    if decimal:
        return dict.fromkeys(numeric, decimal)
    shown = {mark: name for name, survey in numeric.items() for mark in survey.needs}
    marks = {}
    for name, survey in numeric.items():
        candidates = survey.needs or shown
        marks[name] = next(iter(candidates), ".")
        if survey.two_way is None or len(candidates) == 1:
            continue
        if shown or "," in survey.two_way or not point_is_usual:
            raise ValueError(
                f"{survey.two_way!r} in column {name!r} could have a decimal mark or a "
                "thousands separator. Name the decimal mark: decimal='.' or decimal=','."
            )
    if len(shown) > 1:
        warn(
            f"Read column {shown['.']!r} with a decimal point, but {shown[',']!r} with a decimal "
            "comma. If one of them holds codes, list it in text_columns."
        )
    return marks


def _number_converter(name: str, survey: Survey, mark: str) -> Converter:
    if survey.errors:
        errors = listing(sorted(survey.errors))
        warn(f"Column {name!r} holds spreadsheet errors, which are read as blanks: {errors}.")
    dtype = "float64" if mark in survey.fractional else whole_dtype(survey.largest, survey.blanks)
    return partial(_numbers, mark=mark, dtype=dtype)


def _numbers(cells: pd.Series, mark: str, dtype: str) -> pd.Series:
    if cells.dtype.kind in "if":
        return cells.astype(dtype)

    def plain(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        numeral = read_numeral(value.strip())
        if numeral is None:
            return None
        return int(numeral.readings[mark]) if dtype == "Int64" else numeral.readings[mark]

    return map_cells(cells, plain, object).astype(dtype)


def _word_converter(name: str, survey: Survey, decimal: str | None) -> Converter:
    if survey.others and not survey.numbers:
        if survey.all_boolean:
            dtype = "boolean" if survey.blanks else "bool"
            return lambda cells: map_cells(cells, _boolean, "boolean").astype(dtype)
        if survey.day_first:
            return _date_converter(name, survey)
    if reason := _why_not_numbers(survey, decimal):
        warn(
            f"Column {name!r} looks like numbers but is read as text, because {reason}. "
            "Correct the file, or list the column in text_columns if it is text."
        )
    respell = survey.spellings.settle(name)
    return lambda cells: map_cells(cells, lambda value: respell(str(value)), TEXT)


def _boolean(text: str) -> bool | None:
    return BOOLEANS.get(text.strip().lower())


def _date_converter(name: str, survey: Survey) -> Converter:
    day_first = survey.day_first[0]
    if len(survey.day_first) == 2 and survey.two_way_date:
        day_first = "/" not in survey.two_way_date  # only slashes are common with the month first
        warn(
            f"Column {name!r} does not show whether the day or the month comes first, as in "
            f"{survey.two_way_date!r}. Took the {'day' if day_first else 'month'} first. "
            "Write dates as 2024-01-31, or list the column in text_columns."
        )
    return lambda cells: map_cells(cells, lambda text: read_date(text.strip(), day_first), DATE)


def _why_not_numbers(survey: Survey, decimal: str | None) -> str | None:
    if survey.others:
        few = survey.others <= max(1, _STRAY_SHARE * (survey.numbers + survey.others))
        slip = few and survey.numbers >= _FEWEST_NUMBERS
        return f"it holds {survey.first_other!r}" if slip else None
    if len(survey.units) > 1:
        return f"it mixes the units {listing(sorted(survey.units))}"
    if decimal and (misfits := [text for mark, text in survey.needs.items() if mark != decimal]):
        return f"{misfits[0]!r} does not fit decimal={decimal!r}"
    if len(survey.needs) > 1:
        return f"it mixes decimal marks, as in {listing(survey.needs.values())}"
    return None


def report_totals(last_row: Sequence[Any], surveys: Mapping[str, Survey]) -> None:
    """Warn of a last row labelled as totals. It is kept, because the label may be a state."""
    for cell, survey in zip(last_row, surveys.values(), strict=True):
        is_label = isinstance(cell, str) and cell.strip(" :").lower() in _TOTAL_WORDS
        if is_label and survey.spellings.counts[cell] <= 1:
            warn(f"The last row, marked {cell!r}, is read as data. Delete it if it holds totals.")
            return
