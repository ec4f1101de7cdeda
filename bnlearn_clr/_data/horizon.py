"""The time by which an event is predicted."""

import math
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bnlearn_clr._core.messages import InputError
from bnlearn_clr._data import times

_UNITS = frozenset({"seconds", "minutes", "hours", "days", "weeks", "months", "years"})
_OTHER_CLOCKS = frozenset({"age", "old", "log"})  # by the age of 70 years is not within 70 years


@dataclass(frozen=True)
class Horizon:
    """A `time` in days if it is a `duration`, and else in the unit of the follow-up `column`."""

    time: float
    duration: bool = False
    column: str | None = None

    @classmethod
    def read(cls, given: Any, column: Any = None) -> "Horizon":
        """From a number, a duration, or a duration as text, such as "90 days"."""
        if isinstance(given, str):
            with suppress(ValueError):
                given = pd.Timedelta(given) if any(map(str.isalpha, given)) else float(given)
        duration = isinstance(given, times.DURATIONS)
        is_number = isinstance(given, int | float | np.integer | np.floating)
        time = times.in_days(given) if duration else float(given) if is_number else math.nan
        if isinstance(given, bool) or not 0 < time < math.inf:
            raise InputError(
                "The horizon must be a positive number, or a duration such as '90 days' (months "
                f"and years have no fixed length), not {given}.",
                "horizon",
            )
        return cls(time, duration, column if isinstance(column, str) else None)

    def __str__(self) -> str:
        """Words that follow the event's name: "within 5 years", "by cycles = 5" or "by time 5"."""
        time, words = self.spelled(self.time), re.findall("[a-z]+", (self.column or "").lower())
        if self.duration:
            return f"within {time}"
        if len(units := _UNITS.intersection(words)) == 1 and not _OTHER_CLOCKS.intersection(words):
            return f"within {time} {min(units).removesuffix('s' * (self.time == 1))}"
        return f"by {f'{self.column} =' if self.column else 'time'} {time}"

    @property
    def argument(self) -> float | str:
        """What `read` takes, in a type that any file can hold."""
        return str(pd.Timedelta(days=self.time)) if self.duration else self.time

    def spelled(self, time: float) -> str:
        return f"{time:,.7g}" + f" day{'s' * bool(time != 1)}" * self.duration
