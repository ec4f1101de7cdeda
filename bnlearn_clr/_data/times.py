"""Durations and dates, whichever type and unit they come in. A duration is a number of days."""

import datetime
import re
from typing import Any

import numpy as np
import pandas as pd

DURATIONS = (datetime.timedelta, np.timedelta64)
DATES = (datetime.date, datetime.time, np.datetime64, pd.Period)

_DURATION_TEXT = re.compile(r"-?\d+ days?,? \+?\d\d?:\d\d:\d\d(\.\d+)?")
_DATE_TEXT = re.compile(r"\d{4}-\d\d-\d\d([ t]\d\d:\d\d(:\d\d(\.\d+)?)?(z|[+-]\d\d:\d\d)?)?")


def days(durations: Any) -> np.ndarray:
    """Whole days are counted apart from the rest, so that every unit rounds alike."""
    deltas = pd.to_timedelta(durations).to_numpy()
    per_day = np.timedelta64(1, "D").astype(deltas.dtype).astype(np.int64)
    whole, rest = np.divmod(deltas.view(np.int64), per_day)
    return np.where(np.isnat(deltas), np.nan, whole + rest / per_day)


def in_days(duration: Any) -> float:
    if isinstance(duration, np.timedelta64 | str):
        return float(days([duration])[0])
    rest = duration.seconds * 10**9 + duration.microseconds * 1000
    return duration.days + (rest + getattr(duration, "nanoseconds", 0)) / (86_400 * 10**9)


def whole_days(value: Any) -> Any:
    """pandas writes "3 days" where no duration in a column has hours. Others stay as they are."""
    found = isinstance(value, str) and re.fullmatch(r"\s*(-?\d+) days?\s*", value)
    return int(found[1]) if found else value


def is_duration_text(value: Any) -> bool:
    """As pandas writes one."""
    text = value.strip() if isinstance(value, str) else ""
    return bool(_DURATION_TEXT.fullmatch(text)) or whole_days(text) != text


def holds_durations(column: pd.Series) -> bool:
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.dtype.categories
    if column.dtype == object:
        return pd.api.types.infer_dtype(column, skipna=True) in ("timedelta", "timedelta64")
    return column.dtype.kind == "m"


def parsed(column: pd.Series) -> pd.Series:
    """Durations that pandas wrote as text, as in a CSV file, are durations again."""
    if column.dtype.kind not in "OU" or isinstance(column.dtype, pd.CategoricalDtype):
        return column
    if len(column) and isinstance(first := column.iat[0], str) and " day" not in first:
        return column
    texts = column.dropna()
    if texts.empty or not all(isinstance(t, str) and _DURATION_TEXT.fullmatch(t) for t in texts):
        return column
    try:
        return pd.to_timedelta(column.astype(object))
    except (ValueError, OverflowError):
        return column


def date_text(date: Any) -> str:
    """The name of a date's state."""
    return str(pd.Timestamp(date) if isinstance(date, np.datetime64) else date)


def time_meaning(text: str) -> float | str:
    """Days for a duration as Python and pandas print it, and one spelling for an ISO date.

    Any other text comes back as it is. `text` is in lower case.
    """
    try:
        if _DURATION_TEXT.fullmatch(text):
            return in_days(text)
        if _DATE_TEXT.fullmatch(text):
            moment = pd.Timestamp(text.upper())
            moment = moment if moment.tz is None else moment.tz_convert("UTC")
            return str(moment).removesuffix(" 00:00:00")
    except (ValueError, OverflowError):
        pass  # such as the 31st of February
    return text
