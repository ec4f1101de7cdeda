"""Fayyad and Irani's cuts: split where that tells most of another variable, while it pays."""

import numpy as np

from bnlearn_clr._data.binning import TIE

_RUN, _FEWEST_FOR_RUNS = 8, 2_000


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
    whole = np.ones(len(counts)) @ counts
    if (n := whole.sum()) <= 1:
        return None
    cuts, left, right = _candidates(counts, TIE * n)
    on_whole, on_left, on_right = map(_information, (whole[None], left, right))
    remaining = on_left + on_right
    best = int(np.argmax(remaining <= remaining.min() + TIE * n))
    parts = np.array([whole, left[best], right[best]])
    entropies = np.array([on_whole[0], on_left[best], on_right[best]]) / parts.sum(axis=1)
    present = np.count_nonzero(parts, axis=1)
    # The last two terms are log(3^k - 2), in a form that does not overflow.
    cost = np.log(n - 1) - (present * entropies) @ (1, -1, -1)
    cost += present[0] * np.log(3) + np.log1p(-2 * 3.0 ** -present[0])
    return int(cuts[best]) if on_whole[0] - remaining[best] > max(cost, TIE * n) else None


def _candidates(counts: np.ndarray, tie: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The cuts that could be best, and the class counts on the left and the right of each.

    Information never falls as rows are added. So no cut within a run of values leaves less than
    that of all before the run plus that of all after it, and most runs need no closer look.
    """
    if len(counts) < _FEWEST_FOR_RUNS:
        left, right = _sides(counts)
        return np.arange(len(counts) - 1), left[1:-1], right[1:-1]
    starts = np.arange(0, len(counts), _RUN)
    before, after = _sides(np.add.reduceat(counts, starts))
    on_before, on_after = _information(before), _information(after)
    runs = np.flatnonzero(
        on_before[:-1] + on_after[1:] <= (on_before + on_after)[1:-1].min() + 2 * tie
    )
    cuts = starts[runs] + np.arange(_RUN)[:, None]
    left, right = _sides(counts.take(cuts, axis=0, mode="clip") * (cuts < len(counts))[..., None])
    left, right = left[1:] + before[runs], right[1:] + after[runs + 1]
    kept = len(counts) - 1 > cuts.T
    return cuts.T[kept], left.swapaxes(0, 1)[kept], right.swapaxes(0, 1)[kept]


def _sides(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sums of the first i rows and of the others, for i from none to all."""
    left, right = np.zeros((2, len(counts) + 1, *counts.shape[1:]))
    np.cumsum(counts, axis=0, out=left[1:])
    np.cumsum(counts[::-1], axis=0, out=right[-2::-1])
    return left, right


def _information(counts: np.ndarray) -> np.ndarray:
    """Weight times class entropy, in nats, for each row of counts."""
    ones = np.ones(counts.shape[1])  # a product is faster than a sum over so short an axis
    return _x_log_x(counts @ ones) - _x_log_x(counts) @ ones


def _x_log_x(x: np.ndarray) -> np.ndarray:
    return x * np.log(np.where(x > 0, x, 1))
