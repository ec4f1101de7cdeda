"""How long each row was followed, until its event or its last contact."""

import math
from typing import Any

import numpy as np

from bnlearn_clr._core.messages import InputError, advice, listing
from bnlearn_clr._data import cells, times
from bnlearn_clr._data.follow_up_slips import warn_of_units
from bnlearn_clr._data.frames import as_labels, refuse_other_length
from bnlearn_clr._data.horizon import Horizon


def refuse_no_follow_up(given: Any, horizon: Horizon) -> None:
    if given is None:
        way = advice("Give each row's time to its event or its last contact as {follow_up}.")
        text = f"A horizon needs a follow-up, to tell the event {horizon}. "
        raise InputError(text + way, "follow_up")
    shape = given.shape if hasattr(given, "shape") else np.shape(given)
    if not shape or shape[1:] not in ((), (1,)):
        raise InputError(
            "follow_up takes one time for each row, such as a column's values.", "follow_up"
        )


def read_follow_up(given: Any, horizon: Horizon, needed: np.ndarray | None = None) -> np.ndarray:
    """Each row's time in the horizon's unit. Those `needed`, or else all, must be sound."""
    refuse_no_follow_up(given, horizon)
    column, duration = as_labels(given), False
    if cells.has_number_type(column):
        found, duration = cells.unpacked(column), column.dtype.kind == "m"
    else:
        index, values = cells.distinct(column, "follow_up")
        duration = times.holds_durations(column) or any(map(times.is_duration_text, values))
        numbers = cells.doubles([*map(times.whole_days, values)])
        if others := [v for v, n in zip(values, numbers, strict=False) if np.isnan(n)]:
            raise InputError(
                f"The follow-up holds {listing(map(str, others), 3)}, but must be a number or "
                "a duration. From dates, subtract each row's first day.",
                "follow_up",
            )
        found = numbers[index]
    if duration != horizon.duration and not np.isnan(found).all():
        raise _unlike(horizon)
    if needed is not None:
        refuse_other_length(len(needed), len(found), name="follow_up")
    _refuse_unsound_times(found if needed is None else found[needed])
    return found


def follow_up_of(given: Any, horizon: Horizon | None, needed: np.ndarray) -> np.ndarray | None:
    """That of new rows, if a fitted model has a horizon and any row's is `needed`."""
    if horizon is None and given is not None:
        raise InputError("This model has no horizon, so it takes no follow-up.", "follow_up")
    if horizon is None or not needed.any():
        return None
    follow_up = read_follow_up(given, horizon, needed)
    refuse_unreached(horizon, follow_up[needed].max())
    warn_of_units(horizon, follow_up[needed])
    return follow_up


def _unlike(horizon: Horizon) -> InputError:
    if horizon.duration:
        text = "The horizon is a duration, but the follow-up holds plain numbers."
        return InputError(f"{text} Give both in the same way.", "follow_up", "horizon")
    text = f"The follow-up holds durations, so a horizon of {horizon.time:g} has no unit. "
    way = advice("Give one, as in {horizon}, or give numbers for both.", horizon="365 days")
    return InputError(text + way, "horizon", "follow_up")


def _refuse_unsound_times(follow_up: np.ndarray) -> None:
    if n_blank := np.isnan(follow_up).sum():
        raise InputError(
            f"The follow-up is blank in {n_blank:,} row(s). Give the time of the event, or of the "
            "last contact without it, or drop those rows.",
            "follow_up",
        )
    for what, wrong in (("negative", follow_up < 0), ("infinite", np.isinf(follow_up))):
        if wrong.any():
            raise InputError(
                f"The follow-up is {what} in {wrong.sum():,} row(s), such as "
                f"{follow_up[wrong][0]:g}. It is the time from a row's start to its event or its "
                "last contact.",
                "follow_up",
            )


def refuse_unreached(horizon: Horizon, last: float, events: np.ndarray | None = None) -> None:
    """`last` is the longest follow-up. For a fit, one of the `events` must come by the horizon."""
    if horizon.time > last:
        raise InputError(
            f"The horizon, {horizon.spelled(horizon.time)}, lies past the longest follow-up, "
            f"{horizon.spelled(last)}. Choose an earlier one, and check the units.",
            "horizon",
        )
    if events is not None and horizon.time < (first_event := events.min(initial=math.inf)):
        first = f" The first is at {horizon.spelled(first_event)}, so check the units."
        first *= math.isfinite(first_event)
        raise InputError(f"No row has the event {horizon}, so nothing shows its risk.{first}")
