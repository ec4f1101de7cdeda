"""Which rows tend to be lost early: Cox's model of censoring, on the columns that foretell it."""

from collections.abc import Sequence

import numpy as np
from scipy.special import chdtrc, xlogy

from bnlearn_clr._data.pooling import FEWEST_ROWS
from bnlearn_clr._validation.columns import DeclaredColumn, quantile_bins, quantiles

_FALSE_ALARMS = 0.01  # the most chance of taking any column, if censoring depends on none
_MOST_BINS, _LOST_PER_BIN = 20, 20
_N_LEVELS, _N_SWEEPS = 40, 3


def censoring_levels(
    time: np.ndarray, lost: np.ndarray, weights: np.ndarray, columns: Sequence[DeclaredColumn]
) -> tuple[np.ndarray, list[str]]:
    """Each row's quantile of the rate of loss, and the columns that it rests on.

    Columns enter one by one, while a test finds any. The `weights` count independent rows.
    """
    observed, rate = weights * lost, np.ones(len(time))
    n_bins = int(np.clip(observed.sum() // _LOST_PER_BIN, 2, _MOST_BINS))
    waiting = {
        column.name: column.states(FEWEST_ROWS).codes.astype(np.intp)
        if column.numbers is None
        else quantile_bins(column.numbers, weights, n_bins)
        for column in columns
    }
    taken: dict[str, tuple[np.ndarray, np.ndarray]] = {}
    # The last time of a loss at which each row is at risk, from 1. A tied event comes first.
    last = np.unique(time[lost]).searchsorted(time) + lost

    def expected() -> np.ndarray:
        """By Breslow's baseline."""
        at_risk = np.bincount(last, weights * rate)[::-1].cumsum()[::-1]
        return weights * rate * _ratio(np.bincount(last, observed), at_risk).cumsum()[last]

    while waiting:
        due = expected()
        p_values = {name: _p_value(bins, observed, due) for name, bins in waiting.items()}
        name = min(p_values, key=p_values.__getitem__)
        if p_values[name] * len(columns) > _FALSE_ALARMS:
            break
        taken[name] = waiting.pop(name), np.ones(len(time))
        for bins, factor in [*taken.values()] * _N_SWEEPS:  # one row's prior keeps each above 0
            others = np.bincount(bins, expected() / factor)
            new = ((np.bincount(bins, observed) + 1) / (others + 1))[bins]
            rate *= new / factor
            factor[:] = new
    return quantiles(rate, weights, _N_LEVELS).searchsorted(rate), [*taken]


def _p_value(bins: np.ndarray, observed: np.ndarray, expected: np.ndarray) -> float:
    """The better of two log-rank tests: for any difference between the bins, and for a trend."""
    seen, due = np.bincount(bins, observed), np.bincount(bins, expected)
    if (n_bins := np.count_nonzero(due)) < 2:
        return 1.0
    due *= seen.sum() / due.sum()
    places = np.arange(len(due)) - np.average(np.arange(len(due)), weights=due)
    trend = (places @ seen) ** 2 / (places**2 @ due)
    deviance = max(2 * xlogy(seen, _ratio(seen, due)).sum(), 0)
    return 2 * min(chdtrc(n_bins - 1, deviance), chdtrc(1, trend))


def _ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return np.divide(above, below, np.zeros(len(above)), where=below > 0)
