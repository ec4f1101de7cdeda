"""Confidence intervals from the rows' influences, summed within whatever was drawn independently.

This is the sandwich estimator. A row that is tested in several repeats still counts once.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from bnlearn_clr._core.messages import with_warnings
from bnlearn_clr._core.wilson import Z, wilson_interval
from bnlearn_clr._data.weighting import weigh
from bnlearn_clr._validation.censoring import Censoring
from bnlearn_clr._validation.metrics import Linear, Metric

LUCK = 0.05
"""A p-value below this is beyond luck, and an interval misses with this chance."""

_UPPER = 1 - LUCK / 2
_ROUNDING = 1e-12

Interval = tuple[float, float, float]
"""A value, and the lower and upper ends of its confidence interval."""


@dataclass(frozen=True)
class Estimate:
    """`parts` has each independent unit's pull on `value`, so that estimates can be subtracted.

    `n_units` took part. `effective_size` is Kish's effective number of them.
    """

    value: float
    parts: np.ndarray
    n_units: float
    effective_size: float
    grouped: bool

    def __sub__(self, other: "Estimate") -> "Estimate":
        return replace(self, value=self.value - other.value, parts=self.parts - other.parts)

    @property
    def standard_error(self) -> float:
        if self.n_units < 2:
            return np.nan
        return float(np.sqrt(self.parts @ self.parts * self.n_units / (self.n_units - 1)))

    @property
    def half_width(self) -> float:
        return stdtrit(self.n_units - 1, _UPPER) * self.standard_error

    def p_value(self, least_error: float = 0.0) -> float:
        """Student's two-sided test that the value is 0."""
        error = np.maximum(self.standard_error, max(least_error, _ROUNDING))
        return float(2 * stdtr(self.n_units - 1, -abs(self.value) / error))

    def interval(self, least: float = -np.inf, most: float = np.inf) -> Interval:
        """Student's interval, cut at the value's limits."""
        lower, upper = np.clip(
            [self.value - self.half_width, self.value + self.half_width], least, most
        )
        return self.value, float(lower), float(upper)

    def proportion_interval(self, scarcity: float = 0.0) -> Interval:
        """Wilson's interval, on as many independent rows as would give the same variance.

        Unlike Student's, it keeps a width when the proportion is 0 or 1.

        With m = 1 / `scarcity` events, the variance is multiplied by m / (m - 1), as DeLong's is.
        It also gains p(1 - p) / m², because a few events seldom include one of the badly ranked,
        which make most of the variance.
        """
        value, variance = self.value, self.parts @ self.parts
        if np.isnan(value) or (self.grouped and self.n_units < 2):
            return value, np.nan, np.nan
        n = self.effective_size
        if variance > _ROUNDING**2:
            spread = value * (1 - value)
            n = spread / (variance / (1 - scarcity) + spread * scarcity**2)
        if self.grouped:  # Korn and Graubard's allowance for a variance from few groups
            n *= (Z / stdtrit(self.n_units - 1, _UPPER)) ** 2 * (1 - 1 / self.n_units)
        lower, upper = wilson_interval(value, n)
        return value, float(np.clip(lower, 0, value)), float(np.clip(upper, value, 1))

    def score_interval(self, metric: Metric) -> Interval:
        if not metric.is_proportion:
            return self.interval(*metric.limits)
        return self.proportion_interval(self._scarcity(metric))

    def lead(self, other: "Estimate", metric: Metric) -> "Estimate":
        """The difference in a score. In AUC, the rarer class sets its degrees of freedom."""
        gap, scarcity = self - other, self._scarcity(metric)
        return replace(gap, n_units=min(gap.n_units, 1 / scarcity)) if scarcity else gap

    def _scarcity(self, metric: Metric) -> float:
        """1 / events + 1 / others, for a score that pairs them."""
        if not (metric.pairs_classes and self.effective_size):
            return 0.0
        # Groups that all hold both classes give 4 / n_units, and have an allowance of their own.
        return float(np.clip(1 / self.effective_size - 4 * self.grouped / self.n_units, 0, 0.5))


def interval_columns(name: str, interval: Interval) -> dict[str, float]:
    return dict(zip((name, f"{name}_lower", f"{name}_upper"), interval, strict=True))


@dataclass(frozen=True)
class Sampling:
    """How a data set's rows were drawn.

    `units` numbers each row's group, or else the row itself. `counts` says how many independent
    rows each row stands for: its weight if the weights are counts, and otherwise 1. With
    `censoring`, a statistic of the outcomes must use its weights.
    """

    units: np.ndarray
    counts: np.ndarray
    grouped: bool = False
    censoring: Censoring | None = None

    @classmethod
    def of(
        cls,
        X: pd.DataFrame,
        classes: np.ndarray,
        weights: np.ndarray,
        weighting: str,
        groups: np.ndarray | None,
    ) -> "Sampling":
        counts = weights if _are_counts(X, classes, weights, weighting) else np.ones(len(X))
        if groups is None:
            return cls(np.arange(len(X)), counts)
        return cls(pd.factorize(groups)[0], counts, grouped=True)

    def among(self, rows: np.ndarray) -> tuple["Sampling", np.ndarray]:
        """That of these rows alone, and their places in it. Its estimates cost that much less."""
        places, kept = pd.factorize(rows)
        units = pd.factorize(self.units[kept])[0] if self.grouped else np.arange(len(kept))
        censoring = self.censoring and self.censoring.among(kept)
        return Sampling(units, self.counts[kept], self.grouped, censoring), places

    def outcome_weights(self, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """What the outcomes of these rows weigh: their `weights`, unless there is censoring."""
        return weights if self.censoring is None else self.censoring.weights[rows]

    def row_weights(self, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The reverse: from the `weights` of their outcomes, those that the rows were given."""
        return weights if self.censoring is None else self.censoring.given[rows]

    def estimate(self, rows: np.ndarray, linear: Linear) -> Estimate:
        """`rows` are the places in the data set of the statistic's rows, and may repeat."""
        n_all = self.units.max() + 1
        draws = np.ones(n_all) if self.grouped else self.counts
        influence: np.ndarray = np.bincount(rows, linear.influence, len(self.units))
        mass: np.ndarray = np.bincount(rows, linear.mass, len(self.units))
        if self.censoring is not None:
            influence = self.censoring.total_influence(influence)
        parts, mass = (
            np.bincount(self.units, by_row, n_all) / np.sqrt(draws) for by_row in (influence, mass)
        )
        effective_size = 1 / float(mass @ mass) if mass.any() else 0.0
        return Estimate(linear.value, parts, draws[mass > 0].sum(), effective_size, self.grouped)

    def average(self, rows: Sequence[np.ndarray], folds: Sequence[Linear]) -> Estimate:
        """The mean of a statistic over those folds in which it is defined."""
        values = np.array([fold.value for fold in folds])
        if not (gains := np.array([*map(self.gain, rows)]) * ~np.isnan(values)).any():
            return self.estimate(rows[0], folds[0])
        value = float(np.nansum(values * gains) / gains.sum())
        shares = np.repeat(gains / gains.sum(), [*map(len, rows)])
        # Measured from its fold's mean, the one row of a tiny fold would show no spread.
        influence = [
            fold.influence + fold.mass * np.nan_to_num(fold.value - value) for fold in folds
        ]
        mass = np.concatenate([fold.mass for fold in folds]) * shares
        whole = Linear(value, np.concatenate(influence) * shares, mass)
        return self.estimate(np.concatenate(rows), whole)

    def gain(self, rows: np.ndarray) -> float:
        """By what factor censoring changes these rows' weight. A fold counts for that much."""
        if self.censoring is None:
            return 1.0
        return float(self.censoring.weights[rows].sum() / self.censoring.given[rows].sum())

    def count(self, rows: np.ndarray) -> float:
        """How many rows these stand for, each counted once."""
        return float(self.counts[pd.unique(rows)].sum())


def _are_counts(X: pd.DataFrame, classes: np.ndarray, weights: np.ndarray, weighting: str) -> bool:
    """Under "auto", only whole numbers can be, and only if a fit would take them so."""
    if weighting != "auto" or (weights == 1).all():
        return weighting != "relative"
    if (weights % 1).any():
        return False
    taken, _ = with_warnings(weigh, X, classes, weights, "auto")  # a fit gives the warning
    return np.array_equal(taken, weights)
