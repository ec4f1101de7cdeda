"""Finding signs that the data clearly contradict."""

import numpy as np
from scipy.special import ndtri, rel_entr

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
    levels = np.linspace(0, 1, family.child.n_levels)
    weights, fitted = counts.weights[:, : len(levels)], fitted[:, : len(levels)]
    sizes = family.shape[:-1]
    offsets = np.cumsum((1, *sizes))
    if len(levels) < 2 or len(weights) < 2:
        return []
    rows, raw = weights.sum(axis=1), weights @ levels
    moments = np.array([rows, raw, weights @ levels**2, raw - rows * (fitted @ levels)])
    sums = _sums(counts.settings + offsets[:-1], moments, offsets[-1])
    scores, n_tests = {}, 0
    for position in np.flatnonzero(family.signs).tolist():
        ranks = family.ranks(position)
        by_rank = sums[:, offsets[position] + np.argsort(ranks)[(ranks < 0).sum() :]]
        if by_rank.shape[1] > 1:
            falls = _falls(by_rank)
            scores[family.parents[position].name] = falls.max(initial=0)
            n_tests += len(falls)
    threshold = -ndtri(_FALSE_ALARM_RATE / max(n_tests, 1))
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
    """z-scores for neighbouring levels, the two ends, and all below a step against all above."""
    below = np.cumsum(sums, axis=1)
    low = np.concatenate([sums[:, :-1], sums[:, :1], below[:, :-1]], axis=1)
    high = np.concatenate([sums[:, 1:], sums[:, -1:], below[:, -1:] - below[:, :-1]], axis=1)
    enough = (low[0] >= 5) & (high[0] >= 5)
    low, high = low[:, enough], high[:, enough]
    pooled = (low + high) / (low[0] + high[0])
    mean, fall = pooled[1].clip(1e-9, 1 - 1e-9), low / low[0] - high / high[0]
    # A normal approximation would take two rows of a rare class in a small group for proof.
    deviance = 2 * (_surprise(low, mean) + _surprise(high, mean))
    dispersion = np.maximum((pooled[2] - mean**2) / (mean * (1 - mean)), 1e-2)
    unexplained = (fall[3] / np.maximum(fall[1], 1e-12)).clip(0, 1) * (fall[1] > 0)
    return unexplained * np.sqrt(np.maximum(deviance, 0) / dispersion)


def _surprise(sums: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """The binomial log-likelihood that a group gains from a mean of its own."""
    own = (sums[1] / sums[0]).clip(0, 1)
    return sums[0] * (rel_entr(own, mean) + rel_entr(1 - own, 1 - mean))
