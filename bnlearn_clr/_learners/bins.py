"""The classifiers' rules for cutting a number into bins.

A rule sees `counts`, the weight of each distinct value (rising) in each class, and whether the
column is signed. It returns the positions of the values that end a bin.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.special import xlogy

from bnlearn_clr._data.binning import TIE, Binning, Edges, edges_at, quantile_cuts

BinRule = Callable[[np.ndarray, bool], list[int]]


def supervised(rule: BinRule, classes: np.ndarray) -> Binning:
    width = int(classes.max(initial=0)) + 1

    def edges(numbers: np.ndarray, weights: np.ndarray, signed: bool) -> Edges:
        known = ~np.isnan(numbers)
        index, values = pd.factorize(numbers[known], sort=True)
        counts = np.bincount(index * width + classes[known], weights[known], len(values) * width)
        return edges_at(values, rule(counts.reshape(-1, width), signed))

    return edges


def mdl_bins(counts: np.ndarray, signed: bool) -> list[int]:
    """Fayyad and Irani's rule. A signed number that it would not cut gets its quartiles."""
    cuts = _mdl_cuts(counts)
    return quantile_cuts(counts.sum(axis=1), 4) if signed and not cuts else cuts


def fine_bins(counts: np.ndarray, signed: bool) -> list[int]:
    """Many bins, for a model in which neighbours share strength."""
    n_bins = int(np.clip(2.5 * np.sqrt(counts.sum()), 4, 32))
    if len(counts) <= n_bins:
        return list(range(len(counts) - 1))
    # A value that many rows share, such as zero, fills one bin and leaves the rest to the others.
    weights = counts.sum(axis=1)
    for _ in range(5):
        weights = np.minimum(weights, weights.sum() / n_bins)
    return sorted({*quantile_cuts(weights, n_bins), *_mdl_cuts(counts)})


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
