"""Finding signs that the data clearly contradict."""

import numpy as np
from scipy.special import ndtri, rel_entr

from bnlearn_clr._cpd_factory.family import Family
from bnlearn_clr._data.data import Counts

_FALSE_ALARM_RATE = 1e-3
_MOST_STRATA = 400


def contradicted(family: Family, counts: Counts, fitted: np.ndarray) -> list[str]:
    """Name the signed parents along which the child clearly falls.

    Low and high levels of each are compared, overall and within each state of each other parent.
    The fall must show both in the child and in what the monotone model (`fitted`, like the counts)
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
    sums = _sums(counts.configurations + offsets[:-1], moments, offsets[-1])
    tests = [
        (parent.name, *pair)
        for position, parent in enumerate(family.parents)
        for pair in _comparisons(family.ranks(position), int(offsets[position]))
    ]
    ends = np.array([ends for _, *ends in tests], int).reshape(-1, 4).T - 1
    upto = np.cumsum(sums, axis=1)
    low, high = (upto[:, stop] - upto[:, start] for start, stop in (ends[:2], ends[2:]))
    enough = np.minimum(low[0], high[0]) > 4.999
    falls = _falls(low[:, enough], high[:, enough])
    clear = falls > -ndtri(_FALSE_ALARM_RATE / max(len(falls), 1))
    return list(dict.fromkeys(tests[number][0] for number in enough.nonzero()[0][clear]))


def _comparisons(ranks: np.ndarray, first: int) -> list[tuple[int, int, int, int]]:
    """Neighbouring levels, the two ends, and all below a step against all above.

    Each is the start and stop of the low states, then of the high ones.
    """
    stop = first + int(ranks.max()) + 1
    steps = range(first + 1, stop)
    pairs = [(step - 1, step, step, step + 1) for step in steps]
    pairs += [(first, step, step, stop) for step in steps]
    pairs += [(first, first + 1, stop - 1, stop)] * bool(steps)
    return pairs if ranks[0] == 0 else [(c, d, a, b) for a, b, c, d in pairs]


def _sums(states: np.ndarray, moments: np.ndarray, n_states: int) -> np.ndarray:
    """Sum the moments by state and stratum. Stratum 0 holds every row."""
    n_strata = n_states if n_states <= _MOST_STRATA else 1
    sums = np.zeros((len(moments), n_states, n_strata))
    for first in range(0, len(states), 2048):
        block = states[first : first + 2048]
        if n_strata == 1:
            for totals, moment in zip(sums, moments[:, first : first + 2048], strict=True):
                totals[:, 0] += np.bincount(block.ravel(), moment.repeat(block.shape[1]), n_states)
            continue
        shows = np.zeros((len(block), n_states))
        shows[:, 0] = shows[np.arange(len(block))[:, None], block] = 1
        sums += shows.T @ (moments[:, first : first + 2048, None] * shows)
    return sums


def _falls(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """z-scores for the fall from each low group to its high group."""
    pooled = (low + high) / (low[0] + high[0])
    mean, fall = pooled[1].clip(1e-9, 1 - 1e-9), low / low[0] - high / high[0]
    # A normal approximation would take two rows of a rare class in a small group for proof.
    deviance = 2 * (_surprise(low, mean) + _surprise(high, mean))
    dispersion = np.maximum((pooled[2] - mean**2) / (mean * (1 - mean)), 1e-2)
    unexplained = (fall[3] / np.maximum(fall[1], 1e-12)).clip(0, 1) * (fall[1] > 0)
    return unexplained * np.sqrt(np.maximum(deviance, 0) / dispersion)


def _surprise(sums: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """The binomial log-likelihood that a group gains from a mean of its own."""
    group_mean = (sums[1] / sums[0]).clip(0, 1)
    return sums[0] * (rel_entr(group_mean, mean) + rel_entr(1 - group_mean, 1 - mean))
