"""Filling in blanks that no table can sum out: in every way if the ways are few, else by draws.

A sum over a row's blanks becomes a weighted sum over its completions. The draws depend on nothing
but the row itself, so it gets the same answer in any batch.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from bnlearn_clr._core.limits import MAX_EXACT_CONFIGURATIONS
from bnlearn_clr._cpd_factory.cpd import CPD
from bnlearn_clr._network.inference.exact import PackedNetwork

STRATUM_MIDDLE = 0.499_999
"""Not one half, which a ratio of counts could equal: rounding would then decide a draw."""


class Budget(NamedTuple):
    """Up to `most_listed` configurations are listed. Else `n_draws`, a power of 2, are drawn."""

    most_listed: int
    n_draws: int


FULL_BUDGET = Budget(MAX_EXACT_CONFIGURATIONS, 2**13)


@dataclass(frozen=True)
class Completions:
    """`codes` is (nodes, completions). Each row's completions run from its entry in `starts`."""

    codes: np.ndarray
    log_weights: np.ndarray
    starts: np.ndarray

    def spread(self, by_row: np.ndarray) -> np.ndarray:
        """Repeat each row's entry for each of its completions."""
        return by_row.repeat(np.diff(self.starts, append=len(self.log_weights)), axis=0)

    def log_sums(self, logs: np.ndarray) -> np.ndarray:
        """Each row's log-sum-exp over the first axis."""
        top = np.maximum(np.maximum.reduceat(logs, self.starts), -1e300)
        with np.errstate(divide="ignore"):
            return top + np.log(np.add.reduceat(np.exp(logs - self.spread(top)), self.starts))

    def posteriors(self, logs: np.ndarray) -> np.ndarray:
        """Turn logarithms into weights that sum to 1 within each row, or to 0 if all are -inf."""
        return np.exp(logs - self.spread(np.maximum(self.log_sums(logs), -1e300)))


def count_completions(
    sizes: np.ndarray, wanted: np.ndarray, budget: Budget
) -> tuple[np.ndarray, np.ndarray]:
    """For each row of a mask (nodes, rows): its completions, and whether those are draws."""
    with np.errstate(over="ignore"):
        n_configurations = np.where(wanted, sizes[:, None], 1).prod(axis=0, dtype=float)
    sampled = n_configurations > budget.most_listed
    return np.where(sampled, budget.n_draws, n_configurations).astype(int), sampled


def complete(
    network: PackedNetwork,
    cpds: Sequence[CPD],
    codes: np.ndarray,
    wanted: np.ndarray,
    budget: Budget,
) -> Completions:
    """Fill in the `wanted` cells of `codes` (nodes, rows).

    A listed completion has the weight 1. Draws are by likelihood weighting: the wanted nodes and
    their blank ancestors are drawn, each given its parents, and weighted by one over their chance.
    """
    counts, sampled = count_completions(np.array(network.sizes), wanted, budget)
    filled, starts = codes.repeat(counts, axis=1), counts.cumsum() - counts
    turns = np.arange(counts.sum()) - starts.repeat(counts)
    log_weights = np.where(sampled, -np.log(budget.n_draws), 0).repeat(counts)

    listed = wanted & ~sampled
    for node in np.flatnonzero(listed.any(axis=1)).tolist():
        at = np.flatnonzero(listed[node].repeat(counts))
        turns[at], filled[node, at] = np.divmod(turns[at], network.sizes[node])

    if sampled.any():
        drawn = network.ancestry(wanted & sampled) & (codes < 0)
        strata, n_drawn = sobol_strata(len(codes), budget.n_draws), np.zeros(len(turns), int)
        for node in (node for node in network.order if drawn[node].any()):
            at = np.flatnonzero(drawn[node].repeat(counts))
            probabilities = cpds[node].probabilities(filled[list(network.parents[node])][:, at])
            quantiles = (strata[n_drawn[at], turns[at]] + STRATUM_MIDDLE) / budget.n_draws
            filled[node, at] = states = state_at(probabilities, quantiles)
            log_weights[at] -= np.log(probabilities[np.arange(len(at)), states])
            n_drawn[at] += 1
    return Completions(filled, log_weights, starts)


@lru_cache(maxsize=8)
def sobol_strata(n_nodes: int, n_draws: int) -> np.ndarray:
    """Row i says in which of `n_draws` equal strata each draw of a row's i-th blank falls.

    They are scrambled Sobol points, so each blank visits every stratum once, and the blanks are
    spread evenly against each other too.
    """
    from scipy.stats import qmc

    points = qmc.Sobol(min(n_nodes, qmc.Sobol.MAXDIM), seed=0).random(n_draws)
    return np.array(points.T * n_draws, np.int16, order="C")


def state_at(probabilities: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
    """The state at each quantile of one distribution, or of a distribution for each."""
    return (quantiles[:, None] >= np.cumsum(probabilities, axis=-1)[..., :-1]).sum(axis=1)
