"""The cells of one column: their distinct values, and when two values mean the same."""

import re
from collections.abc import Sequence
from decimal import Decimal
from functools import lru_cache
from numbers import Real
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd

from bnlearn_clr._core.messages import InputTypeError
from bnlearn_clr._data import rounding, times

INTERVAL = re.compile(r"[(\[]-?[\d.inf]+, -?[\d.inf]+[)\]]")
_TRUTH = {"true": 1.0, "false": 0.0}


def plain(value: Any, column: str) -> Any:
    """Return a cell as a Python string, boolean, number or date.

    Whole floats become integers, and a duration becomes its days.
    """
    if type(value) is str or isinstance(value, times.DATES):
        return value
    if isinstance(value, times.DURATIONS):
        value = times.in_days(value)
    if isinstance(value, np.generic):
        value = float(str(value)) if isinstance(value, np.floating) else value.item()
    if isinstance(value, str):
        return str(value)
    if isinstance(value, int):
        return value
    if isinstance(value, Real | Decimal):
        value = float(value)
        return int(value) if value.is_integer() and abs(value) < 2**53 else value
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, pd.Interval | UUID):
        return str(value)
    if isinstance(value, complex):
        raise ValueError(f"Complex data not supported: column {column!r} holds {value!r}.")
    raise InputTypeError(
        f"Column {column!r} holds a {type(value).__name__}, but each cell of the argument "
        "must be a string, a boolean or a number. Leave the column out, or convert it.",
        column=column,
    )


def as_state(value: Any) -> Any:
    """A `plain` value as any file can hold it: a date or an infinity becomes text."""
    if isinstance(value, times.DATES):
        return times.date_text(value)
    return str(value) if value in (np.inf, -np.inf) else value


def meaning(value: Any) -> Any:
    """Return a key that is equal for 1, 1.0, True and "1", and for "Yes" and " yes"."""
    if isinstance(value, times.DATES):
        value = times.date_text(value)
    elif isinstance(value, pd.Interval | bytes):
        value = plain(value, "")
    return _text_meaning(value) if isinstance(value, str) else value


@lru_cache(maxsize=4096)  # many columns, and each step of a fit, ask about the same few states
def _text_meaning(value: str) -> Any:
    text = " ".join(value.split()).casefold()
    try:
        number = float(text)
    except ValueError:
        if INTERVAL.fullmatch(text):  # pandas gives (0, 5] the ends 0.0 and 5.0 beside a blank
            return re.sub(r"\.0(?!\d)", "", text)
        return _TRUTH[text] if text in _TRUTH else times.time_meaning(text)
    if number != number or "_" in text:
        return text
    is_long_integer = 2**53 <= abs(number) < np.inf and text.lstrip("+-").isdecimal()
    return int(text) if is_long_integer else number


def meanings(values: Sequence[Any]) -> list[Any]:
    """Each value's `meaning`, which is also equal for numbers that differ only by rounding."""
    keys = list(map(meaning, values))
    if places := [place for place, key in enumerate(keys) if isinstance(key, float)]:
        numbers = rounding.canonical(np.array([keys[place] for place in places]))
        for place, number in zip(places, numbers.tolist(), strict=True):
            keys[place] = number
    return keys


def is_number(value: Any) -> bool:
    return isinstance(value, int | float)


def has_number_type(column: pd.Series) -> bool:
    return column.dtype.kind in "iufm"


def as_numbers(column: pd.Series, name: str, missing_values: Sequence[Any] = ()) -> np.ndarray:
    """Return a column as doubles, with NaN for a blank and for text that is no number."""
    if not has_number_type(column):
        index, values = distinct(column, name, missing_values)
        return doubles(values)[index]
    numbers = unpacked(column)
    codes = [key for key in map(meaning, missing_values) if is_number(key)]
    for low, high in zip(*rounding.spans(codes), strict=True) if codes else ():
        numbers = np.where((low <= numbers) & (numbers <= high), np.nan, numbers)
    return numbers


def doubles(values: Sequence[Any]) -> np.ndarray:
    """The numbers that these values mean, or NaN; and a last NaN for the position -1."""
    keys = (key if is_number(key) else np.nan for key in map(meaning, values))
    return np.array([*keys, np.nan], float)


def unpacked(column: pd.Series | pd.Index, marks: np.ndarray | None = None) -> np.ndarray:
    """A column of a number type as doubles. `marks` are as in `rounding.widened`."""
    kind = getattr(column.dtype, "numpy_dtype", getattr(column.dtype, "subtype", column.dtype))
    if kind.kind == "m":
        return times.days(column.to_numpy(kind, na_value=kind.type("NaT")))
    if kind.kind == "f" and kind.itemsize < 8:
        return rounding.widened(column.to_numpy(kind, na_value=np.nan), marks)
    if isinstance(column.dtype, np.dtype):
        return column.to_numpy().astype(float, copy=False)
    return column.to_numpy(dtype=float, na_value=np.nan)


def distinct(
    column: pd.Series, name: str, missing_values: Sequence[Any] = ()
) -> tuple[np.ndarray, list[Any]]:
    """Return each row's position among the distinct values (-1 for a blank), and those values.

    A categorical gives all its categories, in their order. Empty text is a blank.
    """
    index, found = factorize(column, name)
    values = [plain(value, name) for value in found.tolist()]
    keep = [not (isinstance(value, str) and not value.strip()) for value in values]
    if missing_values:
        blanks = set(meanings(missing_values))
        keep = [
            kept and key not in blanks for kept, key in zip(keep, meanings(values), strict=True)
        ]
    if not all(keep):
        index = np.append(np.where(keep, np.cumsum(keep) - 1, -1), -1)[index]
    return index, [value for value, kept in zip(values, keep, strict=True) if kept]


def tally(index: np.ndarray, n_values: int, weights: np.ndarray | None = None) -> np.ndarray:
    """The rows, or their weight, at each position of an `index`. Blanks are left out."""
    return np.bincount(index + 1, weights, n_values + 1)[1:]


def fingerprints(column: pd.Series) -> np.ndarray:
    """Doubles that are equal for equal cells, whatever type a partition gives the column."""
    if has_number_type(column):
        return np.ascontiguousarray(unpacked(column, np.zeros(0)))
    index, values = distinct(column, str(column.name))
    hashes = pd.util.hash_array(np.array(list(map(str, values)), object), categorize=False)
    found = np.append(hashes >> 11, np.nan)
    for place in (place for place, value in enumerate(values) if is_number(value)):
        found[place] = values[place]
    return found[index]


def factorize(column: pd.Series, name: str) -> tuple[np.ndarray, Any]:
    """Each row's position among the distinct cells (-1 for a null), and an array of those."""
    if isinstance(dtype := column.dtype, pd.CategoricalDtype):
        found = dtype.categories
        return column.array.codes, unpacked(found) if found.dtype.kind in "fm" else found
    if dtype.kind in "fm":
        cells = unpacked(column)
    else:
        is_plain = isinstance(dtype, np.dtype) and dtype.kind != "M"
        cells = column.to_numpy() if is_plain else column.array
    try:
        return pd.factorize(cells)
    except (TypeError, NotImplementedError):
        for cell in column.dropna():
            plain(cell, name)
        raise


def positions(values: Sequence[Any], states: Sequence[Any]) -> list[int]:
    """Find each value among the states: exactly, else by its meaning if that is unique, else -1."""
    exact = {state: code for code, state in enumerate(states)}
    found = [exact.get(value, -1) for value in values]
    if -1 not in found:
        return found
    loose = by_meaning(states)
    return [
        code if code >= 0 else loose.get(key, -1)
        for key, code in zip(meanings(values), found, strict=True)
    ]


def by_meaning(states: Sequence[Any]) -> dict[Any, int]:
    """The code of each meaning that only one of the states has."""
    codes: dict[Any, int] = {}
    for code, key in enumerate(meanings(states)):
        codes[key] = -1 if key in codes else code
    return {key: code for key, code in codes.items() if code >= 0}
