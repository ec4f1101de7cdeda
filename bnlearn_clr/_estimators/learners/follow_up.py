"""Training rows whose outcome is a follow-up, and whether the event ended it.

The follow-up travels as a last column, negative where the row was censored. Until the terms are
fitted, a row's class says whether its event was seen by the horizon. That serves to cut numbers
into bins, and to tell which blanks matter.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bnlearn_clr._core.messages import FitWarning, InputError, advice, listing, warn
from bnlearn_clr._data import cells
from bnlearn_clr._data.follow_up import read_follow_up, refuse_unreached
from bnlearn_clr._data.follow_up_slips import (
    like_follow_up,
    warn_of_leaks,
    warn_of_units,
)
from bnlearn_clr._data.horizon import Horizon
from bnlearn_clr._data.intervals import Intervals
from bnlearn_clr._data.rows import Rows
from bnlearn_clr._data.table import FOLLOW_UP, Part, Table
from bnlearn_clr._data.variable import Variable

_FEWEST_FOLLOWED = 5


def event_order(labels: pd.Series) -> tuple[int, int] | None:
    """Where every row is a 0, or every row a 1, the other class goes without saying."""
    shown = {*labels.dropna()} if labels.dtype.kind in "biuf" else ()
    if shown not in ({0}, {1}):
        return None
    return (False, True) if labels.dtype.kind == "b" else (0, 1)


def refuse_unclear_event(target: Variable, labels: tuple[Any, ...]) -> None:
    """A guess could turn every risk round. A wrapper may have numbered the user's `labels`."""
    states = list(labels or target.states)
    shown = f"{target.name!r} holds {listing(states)}"
    if target.size > 2:
        raise InputError(
            f"With a horizon, y says whether the event ended the follow-up, but {shown}. Choose "
            "one event, and count every other ending as none."
        )
    if target.size < 2:
        way = advice("If every row had it, name both classes in {class_order}, the event last.")
        raise InputError(f"There seem to be no events: {shown} alone. " + way, "class_order")
    if not target.ordered:
        way = advice("pass {class_order}, and otherwise the reverse.", class_order=states)
        text = f"Which of {listing(states)} is the event? If it is {states[1]!r}, "
        raise InputError(text + way, "class_order")


def warn_of_blind_wrapper(name: str | None) -> None:
    if name:
        warn(
            f"{name} reads y without the follow-up, so it takes a censored row for one without "
            "the event, and a late event for one in time. Judge and adjust a model with a horizon "
            "by its own score, validate and recalibrate."
        )


def refuse_follow_up_as_column(table: Table, horizon: Horizon) -> None:
    """It would give the outcome away, and a new row has none. The follow-up is signed."""
    leaks, alike = [name for name in table.columns if name == horizon.column], []
    if table.in_memory:
        part = table.gathered()
        frame, (times, event) = part.frame.iloc[:, :-1], _times_and_events(part)
        alike = like_follow_up(frame, times, event)
        numbers = (name for name in alike if cells.has_number_type(frame[name]))
        leaks += [n for n in numbers if np.array_equal(cells.unpacked(frame[n]), times, True)]
    if leaks:
        raise InputError(
            f"X holds the follow-up, as its column {leaks[0]!r}. Drop it: it gives the outcome "
            "away, and is not known when a risk is wanted.",
            "follow_up",
            column=leaks[0],
        )
    warn_of_leaks(alike)


def signed_follow_up(part: Part, horizon: Horizon) -> Part:
    times = read_follow_up(part.frame[FOLLOW_UP], horizon, part.weights > 0)
    event = part.classes == 1
    frame = part.frame.assign(**{FOLLOW_UP: np.where(event, times, -times)})
    return replace(part, frame=frame, classes=(event & (times <= horizon.time)).astype(np.int16))


def in_intervals(rows: Rows, horizon: Horizon) -> tuple[Rows, Intervals]:
    """The same rows, whose follow-up is now in `Intervals.codes`."""
    summaries = dict(rows.summaries)
    summary = summaries.pop(FOLLOW_UP)
    lows = summary.column.to_numpy()
    highs, by_horizon = lows if summary.highs is None else summary.highs, summary.classes == 1
    times = np.maximum(np.abs(lows), np.abs(highs))
    last, event = float(times.max()), by_horizon | (lows > 0)
    times = np.where(by_horizon, np.minimum(times, horizon.time), times)
    refuse_unreached(horizon, last, times[event])
    warn_of_units(horizon, times, summary.rows)
    if (n_followed := summary.rows[times >= horizon.time].sum()) < _FEWEST_FOLLOWED:
        warn(
            f"Only {n_followed:.0f} row(s) were followed as far as the horizon, so the risk "
            f"{horizon} is little more than that by an earlier time.",
            FitWarning,
        )
    intervals = Intervals.of(times[event], summary.weights[event], horizon.time, last)
    return replace(rows, table=rows.table.then(_coded, intervals), summaries=summaries), intervals


def _coded(part: Part, intervals: Intervals) -> Part:
    codes = intervals.codes(*_times_and_events(part))
    return replace(part, frame=part.frame.assign(**{FOLLOW_UP: codes}))


def _times_and_events(part: Part) -> tuple[np.ndarray, np.ndarray]:
    signed = part.frame[FOLLOW_UP].to_numpy()
    return np.abs(signed), (signed > 0) | (part.classes == 1)
