"""Fayyad and Irani's cuts: split where that tells most of another variable, while it pays."""

import numpy as np
from scipy.special import xlogy

from bnlearn_clr._data.binning import TIE


def mdl_cuts(counts: np.ndarray) -> list[int]:
    """`counts` is (distinct values, states of the other variable), and no row of it is empty."""
    cuts, pending = [], [(0, len(counts))]
    while pending:
        start, stop = pending.pop()
        if stop - start > 1 and (cut := _accepted_cut(counts[start:stop])) is not None:
            cuts.append(start + cut)
            pending += [(start, start + cut + 1), (start + cut + 1, stop)]
    return sorted(cuts)


def _accepted_cut(counts: np.ndarray) -> int | None:
    left, right = np.cumsum(counts, axis=0), np.cumsum(counts[::-1], axis=0)[::-1]
    n = left[-1].sum()
    if n <= 1:
        return None
    on_left, on_right = _information(left), _information(right)
    remaining = on_left[:-1] + on_right[1:]
    cut = int(np.argmax(remaining <= remaining.min() + TIE * n))
    parts = np.array([left[-1], left[cut], right[cut + 1]])
    entropies = np.array([on_left[-1], on_left[cut], on_right[cut + 1]]) / parts.sum(axis=1)
    present = np.count_nonzero(parts, axis=1)
    # The last two terms are log(3^k - 2), in a form that does not overflow.
    cost = np.log(n - 1) - (present * entropies) @ (1, -1, -1)
    cost += present[0] * np.log(3) + np.log1p(-2 * 3.0 ** -present[0])
    return cut if on_left[-1] - remaining[cut] > max(cost, TIE * n) else None


def _information(counts: np.ndarray) -> np.ndarray:
    """Weight times class entropy, in nats, for each row of counts."""
    totals = counts.sum(axis=1)
    return xlogy(totals, totals) - xlogy(counts, counts).sum(axis=1)
