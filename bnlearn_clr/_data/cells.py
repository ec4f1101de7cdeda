"""The cells of one column: their distinct values, and when two values mean the same."""

import datetime
import math
from collections.abc import Sequence
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from bnlearn_clr._base.messages import InputError, InputTypeError

DATES = (datetime.date, datetime.time, datetime.timedelta, np.datetime64, pd.Period)
_TRUTH = {"true": 1.0, "false": 0.0}


def plain(value: Any, column: str) -> Any:
    """Return a cell as a Python string, boolean, number or date. Whole floats become integers."""
    if isinstance(value, DATES):
        return value
    if isinstance(value, np.generic):
        value = float(str(value)) if isinstance(value, np.floating) else value.item()
    if isinstance(value, str):
        return str(value)
    if isinstance(value, int):
        return value
    if isinstance(value, Real | Decimal):
        if math.isinf(value := float(value)):
            raise infinite(column)
        return int(value) if value.is_integer() and abs(value) < 2**53 else value
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, pd.Interval):
        return str(value)
    if isinstance(value, complex):
        raise ValueError(f"Complex data not supported: column {column!r} holds {value!r}.")
    raise InputTypeError(
        f"Column {column!r} holds a {type(value).__name__}, but each cell of the argument "
        "must be a string, a boolean or a number.",
        column=column,
    )


def infinite(column: str) -> ValueError:
    return InputError(
        f"Column {column!r} holds an infinite number (inf). Replace it by a number or a blank.",
        column=column,
    )


def meaning(value: Any) -> Any:
    """Return a key that is equal for 1, 1.0, True and "1", and for "Yes" and " yes"."""
    if not isinstance(value, str):
        return value
    text = " ".join(value.split()).casefold()
    try:
        number = float(text)
    except ValueError:
        return _TRUTH.get(text, text)
    return number if math.isfinite(number) and "_" not in text else text


def is_number(value: Any) -> bool:
    return isinstance(value, int | float)


def has_number_type(column: pd.Series) -> bool:
    return column.dtype.kind in "iuf"


def as_numbers(column: pd.Series, name: str, missing_values: Sequence[Any]) -> np.ndarray:
    """Return a column of a number type as floats, with NaN for a blank."""
    if isinstance(column.dtype, np.dtype):
        numbers = column.to_numpy().astype(float, copy=False)
    else:
        numbers = column.to_numpy(dtype=float, na_value=np.nan)
    if codes := [key for key in map(_missing_key, missing_values) if is_number(key)]:
        # A code such as 99.9 has to be rounded as a single-precision column was.
        if getattr(column.dtype, "itemsize", 8) == 4 and column.dtype.kind == "f":
            codes = [float(np.float32(code)) for code in codes]
        numbers = np.where(np.isin(numbers, codes), np.nan, numbers)
    if np.isinf(numbers).any():
        raise infinite(name)
    return numbers


def distinct(
    column: pd.Series, name: str, missing_values: Sequence[Any] = ()
) -> tuple[np.ndarray, list[Any]]:
    """Return each row's position among the distinct values (-1 for a blank), and those values.

    A categorical gives all its categories, in their order. Empty text is a blank.
    """
    if isinstance(column.dtype, pd.CategoricalDtype):
        index, found = column.array.codes, column.dtype.categories
    else:
        try:
            is_plain = isinstance(column.dtype, np.dtype) and column.dtype.kind not in "mM"
            index, found = pd.factorize(column.to_numpy() if is_plain else column.array)
        except (TypeError, NotImplementedError):
            for cell in column.dropna():
                plain(cell, name)
            raise
    blanks = {"", *map(_missing_key, missing_values)}
    values = list(found) if found.dtype.kind == "f" else found.tolist()
    keep = [
        not (isinstance(value, str) and not value.strip())
        and not (missing_values and _missing_key(value) in blanks)
        for value in values
    ]
    if not all(keep):
        index = np.append(np.where(keep, np.cumsum(keep) - 1, -1), -1)[index]
    return index, [plain(value, name) for value, kept in zip(values, keep, strict=True) if kept]


def _missing_key(value: Any) -> Any:
    return float(str(value)) if isinstance(value, np.floating) else meaning(value)


def positions(values: Sequence[Any], states: Sequence[Any]) -> list[int]:
    """Find each value among the states: exactly, else by its meaning if that is unique, else -1."""
    exact = {state: code for code, state in enumerate(states)}
    found = [exact.get(value, -1) for value in values]
    if -1 not in found:
        return found
    loose: dict[Any, int] = {}
    for code, key in enumerate(map(meaning, states)):
        loose[key] = -1 if key in loose else code
    return [
        code if code >= 0 else loose.get(meaning(value), -1)
        for value, code in zip(values, found, strict=True)
    ]
