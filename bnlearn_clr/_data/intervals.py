"""Follow-up cut into intervals of time, each of which holds about as many events."""

from dataclasses import dataclass

import numpy as np

from bnlearn_clr._data.binning import quantile_cuts
from bnlearn_clr._data.table import FOLLOW_UP
from bnlearn_clr._data.variable import Variable

_EVENTS_PER_INTERVAL, _MOST_INTERVALS = 5, 32


@dataclass(frozen=True)
class Intervals:
    """The risk rises from each of the `starts` to its end, and is flat until the next.

    `middles` are the mean times of their events, `first` is the first of all, and `last` is the
    longest follow-up.
    """

    starts: np.ndarray
    middles: np.ndarray
    ends: np.ndarray
    first: float
    last: float

    @classmethod
    def of(
        cls, events: np.ndarray, weights: np.ndarray, horizon: float, last: float
    ) -> "Intervals":
        """From the times of the `events`. Those until the horizon are cut apart from the rest."""
        times, index = np.unique(events, return_inverse=True)
        counts = np.bincount(index, weights)
        n = times.searchsorted(horizon, "right")
        lasts = np.array([*_lasts(counts[:n]), *(n + last for last in _lasts(counts[n:]))])
        firsts, ends = np.append(0, lasts[:-1] + 1), times[lasts]
        spacings = (ends - times[firsts]) / np.maximum(lasts - firsts, 1)
        earliest = np.append(0, ends[:-1]).clip(np.where(ends > horizon, horizon, 0))
        means = np.add.reduceat(counts * times, firsts) / np.add.reduceat(counts, firsts)
        starts = np.maximum(times[firsts] - spacings, earliest)
        return cls(starts, means.clip(times[firsts], ends), ends, float(times[0]), last)

    @property
    def variable(self) -> Variable:
        """Of the `codes`. No learner takes it for a column."""
        return Variable(FOLLOW_UP, tuple(range(2 * len(self.ends) + 1)), hidden=True)

    def codes(self, follow_up: np.ndarray, event: np.ndarray) -> np.ndarray:
        """Twice the number of intervals that a row came through, plus 1 if the event ended it.

        A censored row counts to the nearer end of its interval. To round it down would keep the
        interval's events and drop its time at risk, and so raise every risk.
        """
        ended = 2 * self.ends.searchsorted(follow_up).clip(max=len(self.ends) - 1) + 1
        censored = 2 * self.middles.searchsorted(follow_up, "right")
        return np.where(event, ended, censored).astype(np.int16)

    def n_until(self, time: float) -> int:
        """How many have ended by then."""
        return int(self.ends.searchsorted(time, "right"))


def _lasts(counts: np.ndarray) -> list[int]:
    """The place of each interval's last time. One that many events share stands alone."""
    n = int(np.clip(counts.sum() / _EVENTS_PER_INTERVAL, 1, _MOST_INTERVALS))
    shared = np.flatnonzero(counts >= counts.sum() / n)
    return sorted({*quantile_cuts(counts, n), *shared, *(shared - 1), len(counts) - 1} - {-1})
