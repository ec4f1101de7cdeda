"""Rules for cutting a number into bins.

A rule sees `counts`, the weight of each distinct value (rising) in each class, and whether the
column is signed. It returns the positions of the values that end a bin.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
from scipy.special import xlogy

BinRule = Callable[[np.ndarray, bool], list[int]]

# Rounding must not choose between equal cuts, or weights would differ from repeated rows.
_TIE = 1e-10


def mdl_bins(counts: np.ndarray, signed: bool) -> list[int]:
    """Fayyad and Irani's rule. A signed number that it would not cut gets its quartiles."""
    cuts = _mdl_cuts(counts)
    return quantile_cuts(counts, 4) if signed and not cuts else cuts


def logistic_bins(counts: np.ndarray, signed: bool) -> list[int]:
    """The MDL cuts, or the quartiles where those are finer: a logistic node can afford them."""
    cuts = _mdl_cuts(counts)
    return cuts if len(cuts) >= 3 else quantile_cuts(counts, 4)


def quartile_bins(counts: np.ndarray, signed: bool) -> list[int]:
    """The rule where there is no class."""
    return quantile_cuts(counts, 4)


def fine_bins(counts: np.ndarray, signed: bool) -> list[int]:
    """Many bins, for a model in which neighbours share strength."""
    n_bins = int(np.clip(2.5 * np.sqrt(counts.sum()), 4, 32))
    if len(counts) <= n_bins:
        return list(range(len(counts) - 1))
    # A value that many rows share, such as zero, fills one bin and leaves the rest to the others.
    weights = counts.sum(axis=1, keepdims=True)
    for _ in range(5):
        weights = np.minimum(weights, weights.sum() / n_bins)
    return sorted({*quantile_cuts(weights, n_bins), *_mdl_cuts(counts)})


def quantile_cuts(counts: np.ndarray, n_bins: int) -> list[int]:
    """Cut at the gaps between values that come nearest to equal shares of the weight."""
    weights = counts.sum(axis=1)
    below = np.cumsum(weights)[:-1] / weights.sum()
    if not below.size:
        return []
    shares = np.arange(1, n_bins) / n_bins
    right = np.minimum(below.searchsorted(shares), len(below) - 1)
    left = np.maximum(right - 1, 0)
    nearest = np.where(shares - below[left] <= below[right] - shares + _TIE, left, right)
    return sorted(set(nearest.tolist()))


def _mdl_cuts(counts: np.ndarray) -> list[int]:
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
    cut = int(np.argmax(remaining <= remaining.min() + _TIE * n))
    parts = np.array([left[-1], left[cut], right[cut + 1]])
    entropies = np.array([on_left[-1], on_left[cut], on_right[cut + 1]]) / parts.sum(axis=1)
    present = np.count_nonzero(parts, axis=1)
    # The last two terms are log(3^k - 2), in a form that does not overflow.
    cost = np.log(n - 1) - (present * entropies) @ (1, -1, -1)
    cost += present[0] * np.log(3) + np.log1p(-2 * 3.0 ** -present[0])
    return cut if on_left[-1] - remaining[cut] > max(cost, _TIE * n) else None


def _information(counts: np.ndarray) -> np.ndarray:
    """Weight times class entropy, in nats, for each row of counts."""
    totals = counts.sum(axis=1)
    return xlogy(totals, totals) - xlogy(counts, counts).sum(axis=1)


def edges_at(values: np.ndarray, cuts: Sequence[int]) -> tuple[float, ...]:
    """Put each edge midway between the value that ends a bin and the next."""
    low, high = values[list(cuts)], values[[cut + 1 for cut in cuts]]
    middle = low / 2 + high / 2
    return tuple(np.where(middle < high, middle, low).tolist())


def bin_names(edges: Sequence[float]) -> tuple[str, ...]:
    for digits in (7, 12, 17):
        texts = [f"{edge:.{digits}g}" for edge in edges]
        if len(set(texts)) == len(texts):
            break
    return tuple(
        f"({low}, {high}{')' if high == 'inf' else ']'}"
        for low, high in pairwise(["-inf", *texts, "inf"])
    )
