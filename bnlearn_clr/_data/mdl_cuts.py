"""Fayyad and Irani's cuts: split where that tells most of another variable, while it pays.

*Information* is the weight of some rows times the entropy of their classes, in nats.
"""

import math

import numpy as np
from scipy.special import xlogy

from bnlearn_clr._data.binning import TIE

_RUN = 8
_FEW_VALUES = 1000  # it is quicker to try them all than to bound them


def mdl_cuts(counts: np.ndarray) -> list[int]:
    """`counts` is (distinct values, states of the other variable), and no row of it is empty."""
    by_class, cuts, pending = np.ascontiguousarray(counts.T, float), [], [(0, len(counts))]
    while pending:
        start, stop = pending.pop()
        if (cut := accepted_cut(by_class[:, start:stop])) >= 0:
            cuts.append(start + cut)
            pending += [(start, start + cut + 1), (start + cut + 1, stop)]
    return sorted(cuts)


def accepted_cut(counts: np.ndarray) -> int:
    """The last value before the first best cut, or -1 if its gain is less than its description.

    `counts` is (classes, values).
    """
    starts = np.arange(counts.shape[1])
    if len(starts) > _FEW_VALUES:
        starts = _worth_trying(counts)
        counts = np.add.reduceat(counts, starts, axis=1)
    if len(starts) < 2 or (n := counts.sum()) <= 1:
        return -1
    sides = _sides(counts)
    information = _information(sides)
    remaining = (information[0] + information[1])[1:-1]
    best = 1 + (remaining <= remaining.min() + TIE * n).argmax()

    def description(side: int, cut: int) -> float:
        rows = sides[side, :, cut]
        return np.count_nonzero(rows) * information[side, cut] / rows.sum()

    cost = math.log(n - 1) + math.log(3 ** int(np.count_nonzero(sides[1, :, 0])) - 2)
    cost += description(0, best) + description(1, best) - description(1, 0)
    gain = information[1, 0] - remaining[best - 1]
    return int(starts[best]) - 1 if gain > max(cost, TIE * n) else -1


def _worth_trying(counts: np.ndarray) -> np.ndarray:
    """The first value, and each that could follow the best cut.

    Information never falls as rows are added. So no cut within a run of values leaves less than
    that of all before the run plus that of all after it, and most runs need no closer look.
    """
    n_classes, n_values = counts.shape
    runs = np.add.reduceat(counts, np.arange(0, n_values, _RUN), axis=1)
    (before, after), n = _information(_sides(runs)), runs.sum()
    # No cut that leaves more than this can pay for its description.
    most = after[0] * (1 + n_classes / n) - math.log(n - 1) if n > 1 else -np.inf
    promising = before[:-1] + after[1:] <= min((before + after).min(), most) + 2 * TIE * n
    return np.flatnonzero(np.append(True, promising.repeat(_RUN))[:n_values])


def _sides(counts: np.ndarray) -> np.ndarray:
    """The counts before each value and from it on, as (2, classes, values + 1).

    Each side has its own sums: by subtraction, a heavy weight would swallow the light ones.
    """
    sides = np.zeros((2, len(counts), counts.shape[1] + 1))
    counts.cumsum(axis=1, out=sides[0, :, 1:])
    counts[:, ::-1].cumsum(axis=1, out=sides[1, :, -2::-1])
    return sides


def _information(sides: np.ndarray) -> np.ndarray:
    weights = sides.sum(axis=1)
    return xlogy(weights, weights) - xlogy(sides, sides).sum(axis=1)
