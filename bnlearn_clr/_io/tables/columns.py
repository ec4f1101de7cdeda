"""The one step that types a column, for every format: from its survey to its converter."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bnlearn_clr._core.messages import DataWarning, advice, listing, warn
from bnlearn_clr._data.blank_marks import BLANK_MARKS
from bnlearn_clr._data.numerals import are_strays
from bnlearn_clr._io.tables.dates import read_date
from bnlearn_clr._io.tables.header import unnamed
from bnlearn_clr._io.tables.numerals import EXACT_IN_FLOAT, read_numeral
from bnlearn_clr._io.tables.options import ReadOptions
from bnlearn_clr._io.tables.spellings import tidy
from bnlearn_clr._io.tables.survey import BOOLEANS, Survey, TableSurvey, survey_table

Converter = Callable[[pd.Series], pd.Series]

TEXT = pd.Series(["a"]).dtype
"""The type that this version of pandas gives to text."""

DATE = "datetime64[us]"
GUESSED_DATES = "guessed dates"

_MOST_SLIPS = 0.2  # words in at most this fraction of a column of numbers are probably slips
_FEWEST_NUMBERS = 3


def typed(cells: pd.DataFrame, options: ReadOptions) -> pd.DataFrame:
    """Survey and convert raw cells that are all in memory."""
    return convert(cells, settle_columns(survey_table([cells], options), options))


def settle_columns(
    table: TableSurvey, options: ReadOptions, point_is_usual: bool = True
) -> dict[str, Converter]:
    """Decide how to read each column, and leave out those with neither a name nor a value."""
    numeric = {name: s for name, s in table.columns.items() if s.is_numeric(options.decimal)}
    mixed = {name: s for name, s in table.columns.items() if _has_stray_words(s, options)}
    marks = _decimal_marks(numeric | mixed, options.decimal, point_is_usual)
    converters: dict[str, Converter] = {}
    for position, (name, survey) in enumerate(table.columns.items()):
        if options.is_text(name):
            converters[name] = verbatim
        elif survey.dtypes:
            converters[name] = _stored_converter(name, survey)
        elif name in numeric:
            converters[name] = _number_converter(name, survey, marks[name])
        elif name in mixed:
            plain = partial(_plain_text, mark=marks[name])
            converters[name] = partial(map_cells, function=plain, dtype=TEXT)
        elif survey.numbers or survey.words or survey.has_state_word:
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
    converted = pd.array([np.nan if result is None else result for result in results], dtype)
    return pd.Series(converted.take(codes, allow_fill=True), index=cells.index, dtype=dtype)


def verbatim(cells: pd.Series) -> pd.Series:
    """Keep the file's text, without the spaces around it."""
    return map_cells(cells, lambda value: str(value).strip() or None, TEXT)


def _stored_converter(name: str, survey: Survey) -> Converter:
    """Keep the type that the cells came with, as far as blanks and the other batches allow."""
    dtype = next(iter(survey.dtypes))
    if isinstance(dtype, pd.StringDtype):
        return partial(map_cells, function=survey.spellings.settle(name), dtype=TEXT)
    if isinstance(dtype, pd.CategoricalDtype):
        states = _common_states(name, [list(d.categories) for d in survey.dtypes], dtype.ordered)
        return lambda cells: cells.cat.set_categories(states)
    if len(survey.dtypes) > 1:  # pandas parsed some batches as integers, and some as floats
        dtype = "float64"
    elif dtype.kind in "iub" and not survey.blanks:
        dtype = dtype.type
    elif dtype.kind in "iu" and survey.largest <= EXACT_IN_FLOAT:
        dtype = "float64"
    return lambda cells: cells.astype(dtype)


def _common_states(name: str, listed: Sequence[list[Any]], ordered: bool) -> list[Any]:
    if not ordered:
        return list(dict.fromkeys(state for states in listed for state in states))
    fullest = max(listed, key=len)
    if any(list(filter(set(states).__contains__, fullest)) != states for states in listed):
        raise ValueError(
            f"The parts order the states of {name!r} differently. Save them with one order, or "
            + advice("list the column in {text_columns} and declare its levels.")
        )
    return fullest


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
                "thousands separator. "
                + advice("Name the decimal mark: {decimal:.} or {decimal:,}.")
            )
    if len(shown) > 1:
        warn(
            f"Read column {shown['.']!r} with a decimal point, but {shown[',']!r} with a decimal "
            "comma. " + advice("If one of them holds codes, list it in {text_columns}.")
        )
    return marks


def _number_converter(name: str, survey: Survey, mark: str) -> Converter:
    if survey.errors:
        errors = listing(sorted(survey.errors))
        warn(f"Column {name!r} holds spreadsheet errors, which are read as blanks: {errors}.")
    if survey.like_grade:
        warn(
            f"Column {name!r} holds {survey.like_grade!r}, which is read as a negative number. "
            + advice("If it is a grade or a band, list the column in {text_columns}.")
        )
    if mark in survey.fractional or survey.largest >= 2**63:
        dtype = "float64"
    elif survey.blanks:  # which make whole numbers floats, unless that would round one
        dtype = "float64" if survey.largest <= EXACT_IN_FLOAT else "Int64"
    else:
        dtype = "int64"
    return partial(_numbers, mark=mark, dtype=dtype)


def _numbers(cells: pd.Series, mark: str, dtype: str) -> pd.Series:
    def plain(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        numeral = read_numeral(value.strip())
        if numeral is None:
            return None
        return int(numeral.readings[mark]) if dtype == "Int64" else numeral.readings[mark]

    return map_cells(cells, plain, object).astype(dtype)


def _has_stray_words(survey: Survey, options: ReadOptions) -> bool:
    """Whether a model will take the column for numbers, with its words as special values."""
    if survey.dtypes or not (survey.words and survey.has_one_format(options.decimal)):
        return False
    if options.needed is not None:  # a model has said so
        return True
    if not (texts := [text.strip() for text in survey.spellings.counts]):  # too many to count
        return are_strays(survey.words, survey.numbers)
    numerals = [read_numeral(text) for text in texts if text.lower() not in BLANK_MARKS]
    return are_strays(numerals.count(None), len(numerals) - numerals.count(None))


def _plain_text(value: Any, mark: str) -> str | None:
    if (text := tidy(str(value))).lower() in BLANK_MARKS:
        return None
    numeral = read_numeral(text) if isinstance(value, str) else None
    return numeral.readings[mark] if numeral else text or None


def _word_converter(name: str, survey: Survey, decimal: str | None) -> Converter:
    if survey.words and not survey.numbers:
        if survey.all_boolean:
            dtype = "boolean" if survey.blanks else "bool"
            return lambda cells: map_cells(cells, _boolean, "boolean").astype(dtype)
        if survey.day_first:
            return _date_converter(name, survey)
    if reason := _why_not_numbers(survey, decimal):
        warn(
            f"Column {name!r} looks like numbers but is read as text, because "
            + reason
            + advice(". Correct the file, or list the column in {text_columns} if it is text.")
        )
    respell = survey.spellings.settle(name)
    return lambda cells: map_cells(cells, lambda value: respell(str(value)), TEXT)


def _boolean(text: str) -> bool | None:
    return BOOLEANS.get(text.strip().lower())


def _date_converter(name: str, survey: Survey) -> Converter:
    day_first = survey.day_first[0]
    if len(survey.day_first) == 2 and survey.two_way_date:
        day_first = "/" not in survey.two_way_date  # only slashes are common with the month first
        message = (
            f"Column {name!r} does not show whether the day or the month comes first, as in "
            f"{survey.two_way_date!r}. Took the {'day' if day_first else 'month'} first. "
            + advice("Write dates as 2024-01-31, or list the column in {text_columns}.")
        )
        warn(DataWarning(message, topic=(GUESSED_DATES, name)))
    return lambda cells: map_cells(cells, lambda text: read_date(text.strip(), day_first), DATE)


def _why_not_numbers(survey: Survey, decimal: str | None) -> str | None:
    if survey.words:
        few = survey.words <= max(1, _MOST_SLIPS * (survey.numbers + survey.words))
        slip = few and survey.numbers >= _FEWEST_NUMBERS
        return f"it holds {survey.first_word!r}" if slip else None
    if len(survey.units) > 1:
        return f"it mixes the units {listing(sorted(survey.units))}"
    if decimal and (misfits := [text for mark, text in survey.needs.items() if mark != decimal]):
        return f"{misfits[0]!r} " + advice("does not fit {decimal}", decimal=decimal)
    if len(survey.needs) > 1:
        return f"it mixes decimal marks, as in {listing(survey.needs.values())}"
    return None
