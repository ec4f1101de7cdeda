"""How the intercept moves with the horizon."""

from dataclasses import dataclass, replace

import numpy as np

from bnlearn_clr._data.intervals import Intervals


@dataclass(frozen=True)
class Baseline:
    """What the log-odds gain if the horizon moves to the end of each of the `intervals`.

    `departures` are draws of those `shifts`, less the fitted ones, as (intervals, draws). They pair
    with the draws of the terms.
    """

    intervals: Intervals
    shifts: np.ndarray
    departures: np.ndarray

    def at(self, time: float) -> tuple[float, np.ndarray]:
        """The shift, and its departures. Within an interval, the odds rise in a straight line."""
        intervals, n = self.intervals, self.intervals.n_until(time)
        parts = np.zeros(len(self.shifts) + 1)  # the first is that of time 0
        parts[n] = 1
        if n < len(self.shifts) and time > (start := intervals.starts[n]):
            part = (time - start) / (intervals.ends[n] - start)
            parts[n : n + 2] = 1 - part, part
        used = np.flatnonzero(parts[1:])
        logs = np.log(parts[1:][used]) + self.shifts[used]
        shift = float(np.logaddexp.reduce(logs))
        return shift, np.exp(logs - shift) @ self.departures[used]

    def from_time(self, time: float) -> "Baseline":
        """The same curve, once this time is the horizon."""
        shift, departures = self.at(time)
        return replace(self, shifts=self.shifts - shift, departures=self.departures - departures)
