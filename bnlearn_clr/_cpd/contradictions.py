"""Finding signs that the data clearly contradict."""

import numpy as np

from bnlearn_clr._cpd.family import Family
from bnlearn_clr._encoding.data import Counts

_FALSE_ALARM_RATE = 1e-3
_MOST_STRATA = 400


def contradicted(family: Family, counts: Counts, fitted: np.ndarray) -> list[str]:
    """Name the signed parents along which the child clearly falls.

    Low and high levels of each are compared, overall and within each state of each other parent.
    The fall must show both in the child and in what the monotone model (`fitted`, per setting)
    leaves unexplained: the first alone may be confounding, the second only a poor fit.
    """
    levels = np.arange(family.child.n_levels, dtype=float)
    weights, fitted = counts.weights[:, : len(levels)], fitted[:, : len(levels)]
    sizes = family.shape[:-1]
    offsets = np.cumsum((1, *sizes))
    if len(levels) < 2 or len(weights) < 2:
        return []
    rows, raw = weights.sum(axis=1), weights @ levels
    moments = np.array([rows, raw, weights @ levels**2, raw - rows * (fitted @ levels)])
    sums = _sums(counts.settings + offsets[:-1], moments, offsets[-1])
    scores, n_tests = {}, 0
    for position in np.flatnonzero(family.signs):
        ranks = family.ranks(position)
        by_rank = sums[:, offsets[position] + np.argsort(ranks)[(ranks < 0).sum() :]]
        if by_rank.shape[1] > 1:
            falls = _falls(by_rank)
            scores[family.parents[position].name] = falls.max()
            n_tests += np.count_nonzero(falls)
    threshold = np.sqrt(2 * np.log(max(n_tests, 1) / _FALSE_ALARM_RATE))
    return [name for name, score in scores.items() if score > threshold]


def _sums(states: np.ndarray, moments: np.ndarray, n_states: int) -> np.ndarray:
    """Sum the moments by state and stratum. Stratum 0 holds every row."""
    n_strata = n_states if n_states <= _MOST_STRATA else 1
    sums = np.zeros((len(moments), n_states, n_strata))
    for first in range(0, len(states), 2048):
        block = states[first : first + 2048]
        shows = np.zeros((len(block), n_states))
        shows[:, 0] = shows[np.arange(len(block))[:, None], block] = 1
        sums += shows.T @ (moments[:, first : first + 2048, None] * shows[:, :n_strata])
    return sums


def _falls(sums: np.ndarray) -> np.ndarray:
    """z-scores for neighbouring levels, and for all levels below a step against all above it."""
    below = np.cumsum(sums, axis=1)
    low = np.concatenate([sums[:, :-1], below[:, :-1]], axis=1)
    high = np.concatenate([sums[:, 1:], below[:, -1:] - below[:, :-1]], axis=1)
    enough = (low[0] >= 5) & (high[0] >= 5)
    if not enough.any():
        return np.zeros(1)
    low, high = low[:, enough], high[:, enough]
    pooled = (low + high) / (low[0] + high[0])
    variance = np.maximum(pooled[2] - pooled[1] ** 2, 1e-3) * (1 / low[0] + 1 / high[0])
    fall = low / low[0] - high / high[0]
    return np.minimum(fall[1], fall[3]) / np.sqrt(variance)
