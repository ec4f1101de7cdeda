"""Whether the test rows differ from the training rows: in a column, the class or the risk."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import hypergeom

from bnlearn_clr._core.wording import exact_percent
from bnlearn_clr._data.pooling import FEWEST_ROWS
from bnlearn_clr._validation.columns import (
    BLANK,
    OTHER,
    DeclaredColumn,
    number_text,
    quantiles,
)
from bnlearn_clr._validation.metrics import Linear
from bnlearn_clr._validation.sampling import Sampling
from bnlearn_clr._validation.tested import Event

NOTABLE_PSI = 0.1
"""The usual line in credit scoring. A small sample passes it by luck, so a test must agree."""

FALSE_ALARMS = 0.01
"""The most chance that a data set with no drift has any flag."""

N_BINS = 10
MOST_ROWS = 1e6  # the exact test slows beyond this, and has long since found what matters
UNSEEN = "(an unseen value)"

_NOTABLE_OUTSIDE = 0.01


@dataclass(frozen=True)
class Comparison:
    """Training rows and test rows, end to end: `is_test` tells them apart.

    On each side the `weights` sum to its effective number of rows.
    """

    rows: np.ndarray
    is_test: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(
        cls, train: np.ndarray, test: np.ndarray, weights: np.ndarray, sampling: Sampling
    ) -> "Comparison":
        rows = np.r_[train, test]
        is_test = np.arange(len(rows)) >= len(train)
        sides = [effective_weights(side, weights, sampling) for side in (train, test)]
        return cls(rows, is_test, np.concatenate(sides))

    def of_states(self, values: pd.Categorical) -> dict[str, Any]:
        return state_drift(self._counts(values.codes, len(values.categories)), values.categories)

    def of_numbers(
        self,
        numbers: np.ndarray,
        form: Callable[[float], str],
        others: pd.Categorical | None = None,
    ) -> dict[str, Any]:
        """The `others` say what the rows without a number hold."""
        known = ~np.isnan(numbers) & ~self.is_test
        seen = numbers[known] if known.any() else np.zeros(1)
        deciles = quantiles(numbers[known], self.weights[known], N_BINS)
        cuts = np.r_[np.nextafter(seen.min(), -np.inf), deciles, seen.max()]
        bins, top = cuts.searchsorted(numbers), len(cuts)
        states = []
        if others is not None:
            bins = np.where(np.isnan(numbers), top + 1 + others.codes.astype(int), bins)
            states = [*others.categories]
        ends = [*map(form, (seen.min(), *cuts[1:]))]
        return number_drift(self._counts(bins, top + 1 + len(states)), ends, states)

    def _counts(self, bins: np.ndarray, n_bins: int) -> np.ndarray:
        return np.bincount(bins + n_bins * self.is_test, self.weights, 2 * n_bins).reshape(2, -1)


def effective_weights(rows: np.ndarray, weights: np.ndarray, sampling: Sampling) -> np.ndarray:
    """These rows' weights, scaled to sum to their effective number."""
    mass = weights[rows] / weights[rows].sum()
    return mass * min(sampling.estimate(rows, Linear(0.0, mass, mass)).effective_size, MOST_ROWS)


def state_drift(counts: np.ndarray, states: Sequence[str]) -> dict[str, Any]:
    """`counts` is (training and test, states)."""
    return {
        "psi": _stability_index(counts),
        **_sharpest_change(counts, counts, [*map(_are, states)]),
    }


def number_drift(counts: np.ndarray, ends: Sequence[str], states: Sequence[str]) -> dict[str, Any]:
    """The `ends` are the lowest training value, the cuts and the highest.

    `counts` is (training and test, bins): below, between and above the ends, and then the `states`.
    """
    top = len(ends)
    names = [f"are below {ends[0]}", *(f"are above {end}" for end in ends[1:]), *map(_are, states)]
    # A shift piles up in the counts beyond a cut, where no single bin might show it.
    above = counts[:, top:1:-1].cumsum(axis=1)[:, ::-1]
    sets = np.c_[counts[:, 0], above, counts[:, top + 1 :]]
    return {
        "psi": _stability_index(counts),
        **_sharpest_change(counts, sets, names),
        "outside": counts[1, [0, top]].sum() / counts[1].sum(),
    }


def _are(state: str) -> str:
    """In quotes, a state such as "none" is not read as part of the sentence."""
    return f"are {state}" if state in (BLANK, OTHER, UNSEEN) else f"are '{state}'"


def _stability_index(counts: np.ndarray) -> float:
    """PSI = sum (q - p) ln(q / p). A bin that is empty on one side gets half a row there."""
    counts = counts[:, counts.any(axis=0)]
    filled = np.where(counts > 0, counts, 0.5)
    p, q = filled / filled.sum(axis=1, keepdims=True)
    return float((q - p) @ np.log(q / p))


def _sharpest_change(counts: np.ndarray, sets: np.ndarray, names: Sequence[str]) -> dict[str, Any]:
    """Fisher's exact test of each set, with Bonferroni's correction for the best of them.

    A chi-squared test of all the bins at once would raise false alarms on a few rows.
    """
    totals = counts.sum(axis=1)
    proportions, (n_train, n_test) = sets / totals[:, None], totals.round()
    before, after = (proportions * [[n_train], [n_test]]).round()
    draw = (n_train + n_test, before + after, n_test)
    tails = np.minimum(hypergeom.cdf(after, *draw), hypergeom.sf(after - 1, *draw))
    best = np.lexsort((-np.abs(proportions[1] - proportions[0]), tails))[0]
    return {
        "p_value": min(2 * tails[best] * np.count_nonzero(sets.any(axis=0)), 1.0),
        "change": names[best],
        "train_share": proportions[0, best],
        "test_share": proportions[1, best],
    }


def column_drift(
    column: DeclaredColumn, comparisons: Sequence[Comparison]
) -> Iterator[dict[str, Any]]:
    """A row for each comparison. Rare values are found on both sides, so ids show no change."""
    if column.numbers is None:
        states = column.states(FEWEST_ROWS)
        return (sides.of_states(states[sides.rows]) for sides in comparisons)
    numbers, others = column.numbers, column.unmeasured()
    return (
        sides.of_numbers(numbers[sides.rows], number_text, others[sides.rows])
        for sides in comparisons
    )


def risk_drift(event: Event, comparison: Comparison, proba: np.ndarray) -> dict[str, Any]:
    """`proba` has one fit's probabilities for the comparison's rows."""
    return comparison.of_numbers(event.risk(proba), exact_percent)


def flag_drift(table: pd.DataFrame) -> pd.DataFrame:
    """Mark the changes that are both large and beyond luck, given how many were looked at."""
    outside = table.get("outside", 0.0)
    large = (table["psi"] >= NOTABLE_PSI) | (outside >= _NOTABLE_OUTSIDE)
    large |= table.get("unseen", 0.0) >= _NOTABLE_OUTSIDE
    n_tests = table.groupby("dataset")["p_value"].transform("count")
    return table.assign(
        outside=outside, drifted=large & (table["p_value"] * n_tests < FALSE_ALARMS)
    )
