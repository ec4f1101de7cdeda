"""A logistic node's mean probabilities over the completions of independent blanks.

They are the completions that `complete` makes, but no row is filled in, and each costs only a few
products of exponentials that were taken beforehand. That is dozens of times as fast.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from bnlearn_clr._cpd_factory.logistic_cpd import LogitTerm
from bnlearn_clr._data.data import cell_index
from bnlearn_clr._network.inference.completions import (
    FULL_BUDGET,
    STRATUM_MIDDLE,
    sobol_strata,
    state_at,
)
from bnlearn_clr._network.inference.mixtures import RandomLogits

_LARGEST_LOGIT = 600.0  # a product of exponentials overflows at 709
_KEPT_DRAWS = 2**23
_CACHED_CELLS = 2**16


@dataclass(frozen=True)
class OddsSum:
    """`priors` are the parents' tables, and `n_nodes` counts the whole network's nodes."""

    cumulative: bool
    tilt: np.ndarray
    priors: Mapping[int, np.ndarray]
    n_nodes: int

    @staticmethod
    def can_hold(groups: Sequence[LogitTerm], cumulative: bool) -> bool:
        """Whether every product of the groups' odds is within a float's range."""
        logits = [_centred(group.values.T, cumulative) for group in groups]
        return bool(sum(np.abs(part).max() for part in logits) < _LARGEST_LOGIT)

    def probabilities(self, logits: RandomLogits) -> tuple[np.ndarray, np.ndarray]:
        """Return (rows, states), and a mask of the rows that were sampled."""
        known, mixtures = np.exp(_centred(logits.known.T, self.cumulative)).T, logits.mixtures
        odds = [np.exp(_centred(mixture.logits, self.cumulative)) for mixture in mixtures]
        n_logits, n_draws = known.shape[1], FULL_BUDGET.n_draws

        def listed(picks: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
            products, weights = np.ones((n_logits, 1)), np.ones(1)
            for pick in picks:
                products = (odds[pick][:, :, None] * products[:, None]).reshape(n_logits, -1)
                weights = (mixtures[pick].probabilities[:, None] * weights).ravel()
            return products, weights

        @lru_cache(maxsize=_KEPT_DRAWS // (n_logits * n_draws))
        def draws(pick: int, places: tuple[int, ...]) -> np.ndarray:
            return odds[pick].take(self._drawn_cells(mixtures[pick].blanks, places), axis=1)

        def drawn(picks: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
            blanks = sorted(node for pick in picks for node in mixtures[pick].blanks)
            products = np.ones((n_logits, n_draws))
            for pick in picks:
                products *= draws(pick, tuple(map(blanks.index, mixtures[pick].blanks)))
            return products, np.full(n_draws, 1 / n_draws)

        found, sampled = np.empty((len(known), len(self.tilt))), np.zeros(len(known), bool)
        for picks, rows in logits.patterns():
            many = math.prod(odds[pick].shape[1] for pick in picks) > FULL_BUDGET.most_listed
            products, weights = drawn(picks) if many else listed(picks)
            sampled[rows], size = many, 1 + _CACHED_CELLS // products.size
            for some in (rows[first : first + size] for first in range(0, len(rows), size)):
                found[some] = self._means(known[some], products, weights)
        return found, sampled

    def _drawn_cells(self, nodes: Sequence[int], places: Sequence[int]) -> np.ndarray:
        """The drawn configurations of some nodes, which have these places among a row's blanks."""
        n_draws, priors = FULL_BUDGET.n_draws, [self.priors[node] for node in nodes]
        quantiles = (sobol_strata(self.n_nodes, n_draws)[list(places)] + STRATUM_MIDDLE) / n_draws
        return cell_index(np.array(list(map(state_at, priors, quantiles))), list(map(len, priors)))

    def _means(self, known: np.ndarray, products: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """`known` is (rows, logits), and `products` (logits, completions)."""
        if not self.cumulative:
            scales = known * self.tilt
            return scales * ((weights / (scales @ products)) @ products.T)
        # From the odds of Y > j to P(Y = k), with no subtraction of probabilities.
        odds = known[:, :, None] * products
        below, between = 1 / (1 + odds), np.ones((len(known), len(self.tilt), len(weights)))
        between[:, 1:] = odds
        between[:, 1:-1] = np.maximum(odds[:, :-1] - odds[:, 1:], 0)
        between[:, 1:] *= below
        between[:, :-1] *= below
        return self.tilt * (between @ (weights / (self.tilt @ between))[..., None])[..., 0]


def _centred(logits: np.ndarray, cumulative: bool) -> np.ndarray:
    """A softmax's logits, which lie along the first axis, may all be shifted."""
    return logits if cumulative else logits - logits.max(axis=0)
