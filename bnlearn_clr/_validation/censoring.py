"""Inverse probability of censoring weights, by Efron's redistribution to the right.

A row that is lost before the horizon hands its weight to those of its stratum that are still
followed. With one stratum these are Kaplan-Meier's weights. Strata are drawn anew for each period,
and one that runs out of rows joins the next. So no weight grows without bound, even if some kinds
of row are never followed to the horizon, and none is lost unless no row is.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bnlearn_clr._validation.censoring_model import censoring_levels
from bnlearn_clr._validation.columns import DeclaredColumn, quantiles

_N_PERIODS = 10
_FEWEST_HEIRS = 10  # rows of a stratum that outlast the period
_MOST_GROWTH = 10  # of their weight, against that of all rows which outlast it
_LOST_PER_FOLLOWED = 20  # above this, a kind of row is hardly ever followed to the horizon
_MOST_LOST = 0.2  # of rows none of which reaches the horizon, if they are still to be judged


@dataclass(frozen=True)
class Censoring:
    """Each row's `time`, and whether it was `lost` before the horizon or `occurred` by it.

    `given` are the rows' weights, and `counts` says how many rows each stands for. Weight stays
    within a row's block. `levels` rise with the rate of loss, which the `columns` foretell.
    """

    time: np.ndarray
    lost: np.ndarray
    occurred: np.ndarray
    given: np.ndarray
    counts: np.ndarray
    blocks: np.ndarray
    levels: np.ndarray
    columns: tuple[str, ...]
    horizon: float

    @classmethod
    def of(
        cls,
        time: np.ndarray,
        event: np.ndarray,
        horizon: float,
        given: np.ndarray,
        counts: np.ndarray,
        columns: Sequence[DeclaredColumn],
        blocks: np.ndarray | None = None,
    ) -> "Censoring":
        """A row with a weight of 0 takes no part."""
        lost, occurred = ~event & (time < horizon) & (given > 0), event & (time <= horizon)
        blocks = np.zeros(len(time), int) if blocks is None else blocks
        levels, names = np.zeros(len(time), int), list[str]()
        for block in np.unique(blocks[lost]):
            weights = given * (inside := blocks == block)
            weights = weights * weights.sum() / (weights**2 / counts).sum()  # Kish's rows in all
            found, telling = censoring_levels(np.nan_to_num(time), lost & inside, weights, columns)
            levels[inside], names = found[inside], names + telling
        return cls(
            time, lost, occurred, given, counts, blocks, levels, (*dict.fromkeys(names),), horizon
        )

    def among(self, rows: np.ndarray) -> "Censoring":
        """That of these rows alone, which then hand their weight only to each other."""
        arrays = ("time", "lost", "occurred", "given", "counts", "blocks", "levels")
        return replace(self, **{name: getattr(self, name)[rows] for name in arrays})

    @property
    def weights(self) -> np.ndarray:
        """They are 0 for a lost row, and throughout a block that ends before the horizon."""
        return self._redistribution[0]

    def share_unfollowed(self) -> float:
        """Of the highest levels, so far as hardly any of their rows reach the horizon."""
        parts = (self.given * self.lost, self.given * (self.time >= self.horizon), self.given)
        lost, followed, rows = (np.bincount(self.levels, part)[::-1].cumsum() for part in parts)
        unfollowed = rows[:-1][(lost > _LOST_PER_FOLLOWED * followed)[:-1]]
        return float(unfollowed.max(initial=0) / rows[-1])

    def total_influence(self, influence: np.ndarray) -> np.ndarray:
        """From a derivative by the log of each of the `weights`, that by the log of each given one.

        For the proportion with the event, the variance that follows is Greenwood's.
        """
        influence = influence.copy()
        for step in reversed(self._redistribution[1]):
            influence[step.rows] += step.indirect(influence[step.rows])
        return influence

    @cached_property
    def _redistribution(self) -> tuple[np.ndarray, list["_Step"]]:
        weights, steps = self.given.astype(float), []
        for block in np.unique(self.blocks[self.lost]):
            rows = np.flatnonzero((self.blocks == block) & (self.given > 0))
            share_lost = np.average(self.lost[rows], weights=weights[rows])
            if self.time[rows].max() < self.horizon and share_lost > _MOST_LOST:
                weights[rows] = 0
                continue
            for step in self._steps(rows, weights):
                weights[step.rows] *= step.factors()
                steps.append(step)
        return weights, steps

    def _steps(self, rows: np.ndarray, weights: np.ndarray) -> Iterator["_Step"]:
        """One for each period. The caller updates the `weights` in between."""
        gone = rows[self.lost[rows]]
        n_periods = _N_PERIODS if np.ptp(self.levels[rows]) else 1
        for end in (*quantiles(self.time[gone], self.given[gone], n_periods), max(self.time[gone])):
            lasts = self.time[rows] > end
            strata = self._strata(rows, lasts, weights[rows])
            yield _Step(rows, strata, self.time[rows], self.lost[rows] & ~lasts, weights[rows])
            rows = rows[lasts]

    def _strata(self, rows: np.ndarray, lasts: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Runs of levels, from the highest down, each with enough rows that outlast the period."""
        levels = self.levels[rows]
        at_stake = weights * (lasts | self.lost[rows])
        parts = (self.counts[rows] * lasts, self.given[rows] * lasts, at_stake)
        by_level = np.column_stack([np.bincount(levels, part) for part in parts])
        _, all_given, all_at_stake = by_level.sum(axis=0)
        strata, n_strata, sums = np.zeros(len(by_level), int), 0, np.zeros(3)
        for level in reversed(range(len(by_level))):
            strata[level], sums = n_strata, sums + by_level[level]
            heirs, given, stake = sums
            if heirs >= _FEWEST_HEIRS and stake * all_given <= _MOST_GROWTH * given * all_at_stake:
                n_strata, sums = n_strata + 1, np.zeros(3)
        return np.minimum(strata, max(n_strata - 1, 0))[levels]


class _Step:
    """The product-limit weights of one period. Its tables are (strata, times of a loss, and one).

    A row's cell is the first such time that it does not outlast, so a tied event comes first.
    """

    def __init__(
        self,
        rows: np.ndarray,
        strata: np.ndarray,
        time: np.ndarray,
        lost: np.ndarray,
        weights: np.ndarray,
    ) -> None:
        times = np.unique(time[lost])
        self.rows, self._lost, self._weights = rows, lost, weights
        self._shape = (strata.max() + 1, len(times) + 1)
        self._cells = strata * self._shape[1] + times.searchsorted(time)
        heirs = self._beyond(weights)
        heirs[heirs == 0] = 1  # no row reads such a cell
        self._heirs, self._at_risk = heirs, heirs + self._table(weights * lost)

    def factors(self) -> np.ndarray:
        return np.exp(self._before(np.log(self._at_risk / self._heirs))) * ~self._lost

    def indirect(self, influence: np.ndarray) -> np.ndarray:
        """Each row's influence by way of the other rows' factors."""
        later = self._beyond(influence)
        as_heir = self._before(later / self._at_risk - later / self._heirs)
        return self._weights * (as_heir + self._lost * (later / self._at_risk).ravel()[self._cells])

    def _table(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self._cells, values, np.prod(self._shape)).reshape(self._shape)

    def _beyond(self, values: np.ndarray) -> np.ndarray:
        """For each cell, the sum over the rows that outlast its time."""
        sums = np.zeros(self._shape)
        sums[:, :-1] = self._table(values)[:, :0:-1].cumsum(axis=1)[:, ::-1]
        return sums

    def _before(self, table: np.ndarray) -> np.ndarray:
        """For each row, the sum over the times that it outlasts."""
        return (table.cumsum(axis=1) - table).ravel()[self._cells]
