"""Signs that a follow-up, though it can be read, is not what was meant."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from bnlearn_clr._core.messages import listing, warn
from bnlearn_clr._data import cells
from bnlearn_clr._data.horizon import Horizon
from bnlearn_clr._data.times import is_duration_text

_FEWEST_TIMES = 10  # with fewer distinct ones, a column may go with the follow-up by chance
_SAME_RANKS = 0.95  # whole years reach it against days
_MOST_RANKED = 2000
_DAYS_IN_YEAR = 365
_FEW_ENDED = 0.1


def like_follow_up(frame: pd.DataFrame, times: np.ndarray, event: np.ndarray) -> list[str]:
    """The columns that rank the rows as their follow-up does, as days do with years.

    Only the events are ranked, if there are enough: the day of entry rightly tells the follow-up
    of the others.
    """
    enough = len(np.unique(times[event])) >= _FEWEST_TIMES
    rows = np.flatnonzero(event | (not enough))
    rows = rows[:: len(rows) // _MOST_RANKED + 1]
    return [str(name) for name in frame if _ranks_alike(frame[name].iloc[rows], times[rows])]


def _ranks_alike(column: pd.Series, times: np.ndarray) -> bool:
    if any(map(is_duration_text, column.dropna().head(1))):
        column = pd.to_timedelta(column.astype(object), errors="coerce")
    if not cells.has_number_type(column):
        return False
    pairs = pd.DataFrame({"number": cells.unpacked(column), "time": times}).dropna()
    alike = abs(pairs.corr("spearman").iat[0, 1]) > _SAME_RANKS
    return bool(alike and pairs["time"].nunique() >= _FEWEST_TIMES)


def warn_of_leaks(names: Iterable[str]) -> None:
    if leaks := list(names):
        warn(
            f"The column(s) {listing(leaks)} seem to be the follow-up in another form. If so, "
            "drop them: they give the outcome away, and are not known when a risk is wanted."
        )


def warn_of_units(horizon: Horizon, times: np.ndarray, rows: np.ndarray | None = None) -> None:
    """A horizon in years, against times in days. Each time stands for so many `rows`."""
    if horizon.duration or horizon.time * _DAYS_IN_YEAR > times.max():
        return
    if np.average(times <= horizon.time, weights=rows) < _FEW_ENDED:
        warn(
            f"The horizon is {horizon.spelled(horizon.time)}, but the follow-up runs to "
            f"{horizon.spelled(times.max())}. Check that both have the same unit."
        )


def warn_of_other_order(follow_up: Any, y: Any) -> None:
    if not (isinstance(follow_up, pd.Series) and isinstance(y, pd.Series)):
        return
    if not follow_up.index.equals(y.index) and follow_up.index.isin(y.index).all():
        warn(
            "follow_up has the index of y in another order, but rows are paired by position. "
            "To pair them by label, pass follow_up.loc[y.index]."
        )


def warn_of_no_class(n_rows: int, horizon: Horizon | None) -> None:
    way = " If they were censored, that overstates the risk: give them the class of no event."
    warn(f"{n_rows:,} row(s) have no class, and were dropped.{way * bool(horizon)}")
