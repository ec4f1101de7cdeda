"""The posterior of the same rows under many sets of tables."""

from collections.abc import Sequence

import numpy as np

from bnlearn_clr._cpd_factory.cpd import CPD, normalized
from bnlearn_clr._network.bayes_net import BayesNet
from bnlearn_clr._network.inference.completions import Budget
from bnlearn_clr._network.inference.engine import Engine

WIDEST_DRAWN_TABLE = 2**11  # a logistic node of this many cells is cheap to write out for each draw
RESCORING_BUDGET = Budget(most_listed=32, n_draws=32)
_SMALLEST = 1e-300


class Rescorer:
    """Blanks are summed out exactly under each set of tables, except in a wide logistic family.

    Those are filled in a few ways, once, and the completions keep the weights that the fitted
    network gives them. What that misses of the `fitted` posterior is put back as a factor on every
    answer.
    """

    def __init__(
        self, network: BayesNet, target: int, codes: np.ndarray, fitted: np.ndarray
    ) -> None:
        parents, cpds = network.engine.parents, network.engine.cpds
        self._engine, self._target = (
            Engine(parents, cpds, WIDEST_DRAWN_TABLE, RESCORING_BUDGET),
            target,
        )
        self._codes, self._starts, self._weights = codes, np.arange(len(fitted)), np.ones(1)
        if self._engine.wide and _has_blanks(codes, target):
            completions, terms = self._engine.completed(codes, target)
            self._codes, self._starts = completions.codes, completions.starts
            self._weights = completions.posteriors(np.logaddexp.reduce(terms, axis=1))
        holders = {v for v, above in enumerate(parents) if target in (*above, v)}
        self.needed = set(range(len(cpds))) if _has_blanks(self._codes, target) else holders
        """The nodes whose tables bear on some answer."""
        self._correction = np.maximum(fitted, _SMALLEST) / self._mixed(cpds)

    def probabilities(self, cpds: Sequence[CPD]) -> np.ndarray:
        """Return P(target | row) under these tables, as (rows, states)."""
        return normalized(self._mixed(cpds) * self._correction)

    def _mixed(self, cpds: Sequence[CPD]) -> np.ndarray:
        scores = self._engine.refilled(cpds).completed_scores(self._codes, self._target)
        # With no prior, one completion of a possible row may be impossible.
        scores = np.maximum(scores.T, -1e300, order="C")
        odds = np.exp(scores - scores.max(axis=0))
        odds *= self._weights / odds.sum(axis=0)
        return np.maximum(np.add.reduceat(odds, self._starts, axis=1).T, _SMALLEST)


def _has_blanks(codes: np.ndarray, target: int) -> bool:
    return bool((np.delete(codes, target, axis=0) < 0).any())
