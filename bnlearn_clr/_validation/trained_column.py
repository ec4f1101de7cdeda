"""Drift without the training rows: a new column against the counts that a model keeps of it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bnlearn_clr._data import cells, rounding
from bnlearn_clr._data.columns import with_blank_state
from bnlearn_clr._data.variable import Variable
from bnlearn_clr._validation.columns import BLANK, MOST_NAMED, OTHER, number_text, quantiles
from bnlearn_clr._validation.drift import MOST_ROWS, N_BINS, UNSEEN, number_drift, state_drift

_FIGURES = (
    *("psi", "train_blank", "blank", "unseen", "outside"),
    *("change", "train_share", "test_share", "p_value"),
)


@dataclass(frozen=True)
class TrainedColumn:
    """`counts` has the training rows in each state, and then 0 for unseen values.

    Its blanks are a state, even if the model sums them out.
    """

    variable: Variable
    counts: np.ndarray

    @classmethod
    def of(cls, variable: Variable, counts: np.ndarray, n_rows: float) -> "TrainedColumn":
        """Of `n_rows` in all, those that the model's `counts` leave out were blank."""
        if not variable.has_blank:
            n_blank = 0 if np.isclose(counts.sum(), n_rows, 1e-9) else max(n_rows - counts.sum(), 0)
            variable, counts = with_blank_state(variable, np.zeros(0))[0], np.r_[counts, n_blank]
        return cls(variable, np.r_[counts, 0] * MOST_ROWS / max(n_rows, MOST_ROWS))

    @property
    def lacks_range(self) -> bool:
        return self.variable.edges is not None and self.variable.training_range is None

    def drift(self, column: pd.Series, weights: np.ndarray) -> dict[str, Any]:
        """The `weights` sum to the effective number of new rows."""
        variable, found = self.variable, dict[str, Any].fromkeys(_FIGURES, np.nan)
        if variable.ignored:  # it has one state, whatever its cells hold
            return found | {"psi": 0.0, "change": "are ignored by the model"}
        if not self.counts.any():
            return found | {"change": "have no training rows to compare with"}
        codes = variable.encode(column, quietly=True) % len(self.counts)  # unseen values go last
        counts = np.array([self.counts, np.bincount(codes, weights, len(self.counts))])
        shares = counts / counts.sum(axis=1, keepdims=True)
        # A declared state that no training row showed is as new as any other.
        is_unseen = self.counts == 0
        is_unseen[: variable.n_levels] &= not variable.is_number
        is_unseen[-2] = False
        found |= {"train_blank": shares[0, -2], "blank": shares[1, -2]}
        found["unseen"] = shares[1, is_unseen].sum()
        if not (variable.is_number and self.counts[: variable.n_levels].any()):
            return found | {"outside": 0.0} | self._of_states(counts)
        found |= self._of_numbers(column, codes, weights)
        return found | ({"outside": np.nan} if self.lacks_range else {})

    def _of_states(self, counts: np.ndarray) -> dict[str, Any]:
        """The commonest levels stand alone. The others join the pool, lest luck swell the index."""
        n_levels, n_named = self.variable.n_levels, self.variable.n_levels + self.variable.has_pool
        shares = (counts / counts.sum(axis=1, keepdims=True)).sum(axis=0)
        common = np.sort(np.argsort(-shares[:n_levels], kind="stable")[:MOST_NAMED])
        rare = np.delete(counts[:, :n_named], common, axis=1).sum(axis=1)
        names = [*(str(self.variable.states[k]) for k in common), OTHER, *self._others()]
        return state_drift(np.c_[counts[:, common], rare, counts[:, n_named:]], names)

    def _of_numbers(
        self, column: pd.Series, codes: np.ndarray, weights: np.ndarray
    ) -> dict[str, Any]:
        """The model's bins are merged to about deciles. Numbers beyond the range are set apart."""
        variable, n_levels = self.variable, self.variable.n_levels
        seen = np.flatnonzero(self.counts[:n_levels])
        cuts = quantiles(seen, self.counts[seen], N_BINS)
        tops = variable.states if variable.edges is None else variable.edges
        low, high = variable.training_range or (
            (-np.inf, np.inf) if self.lacks_range else (tops[seen[0]], tops[seen[-1]])
        )
        ends = [low, *(tops[k] for k in cuts), high]
        states = [*[OTHER] * variable.has_pool, *self._others()]
        by_code = np.r_[cuts.searchsorted(range(n_levels)), len(ends) + np.arange(len(states))] + 1
        numbers, bins = cells.as_numbers(column, variable.name), by_code[codes]
        (lowest, _), (_, highest) = rounding.spans([low, high])
        bins[(codes < n_levels) & (numbers < lowest)] = 0
        bins[(codes < n_levels) & (numbers > highest)] = len(ends)
        counts = np.array(
            [np.bincount(by_code, self.counts), np.bincount(bins, weights, by_code[-1] + 1)]
        )
        return number_drift(counts, [*map(number_text, ends)], states)

    def _others(self) -> list[str]:
        return [*map(str, self.variable.special_values), BLANK, UNSEEN]
