"""The classifiers' rules for cutting a number into bins.

A rule sees the distinct `values` (rising), `counts`, the weight of each in each class, and whether
the column is signed. It returns the positions of the values that end a bin.
"""

from collections.abc import Callable

import numpy as np

from bnlearn_clr._data.binning import Binning, Edges, edges_at, quantile_cuts, tally
from bnlearn_clr._data.mdl_cuts import mdl_cuts

_TAIL_CUTS, _TAIL_RATIO = 5, 1.8

BinRule = Callable[[np.ndarray, np.ndarray, bool], list[int]]


def supervised(rule: BinRule, classes: np.ndarray) -> Binning:
    def edges(numbers: np.ndarray, weights: np.ndarray, signed: bool) -> Edges:
        values, counts = tally(numbers, weights, classes)
        return edges_at(values, rule(values, counts, signed))

    return edges


def mdl_bins(values: np.ndarray, counts: np.ndarray, signed: bool) -> list[int]:
    """Fayyad and Irani's rule. A signed number that it would not cut gets its quartiles."""
    cuts = mdl_cuts(counts)
    return quantile_cuts(counts.sum(axis=1), 4) if signed and not cuts else cuts


def fine_bins(values: np.ndarray, counts: np.ndarray, signed: bool) -> list[int]:
    """Many bins, for a model in which neighbours share strength."""
    n_bins = int(np.clip(2.5 * np.sqrt(counts.sum()), 4, 32))
    if len(counts) <= n_bins:
        return list(range(len(counts) - 1))
    # A value that many rows share, such as zero, fills one bin and leaves the rest to the others.
    weights = counts.sum(axis=1)
    for _ in range(5):
        weights = np.minimum(weights, weights.sum() / n_bins)
    cuts = quantile_cuts(weights, n_bins)
    return sorted({*cuts, *_tail_cuts(values, cuts), *mdl_cuts(counts)})


def _tail_cuts(values: np.ndarray, cuts: list[int]) -> list[int]:
    """Cut each outer bin again wherever the distance from the middle cut has grown by a ratio.

    A normal column gets hardly any such cuts, and a heavy tail gets them all.
    """
    if not cuts:
        return []
    values = values / np.abs(values).max()
    middle, ends = values[cuts[len(cuts) // 2]], values[[cuts[0], cuts[-1] + 1]]
    spots = middle + np.outer(ends - middle, _TAIL_RATIO ** np.arange(1, _TAIL_CUTS + 1))
    found = values.searchsorted(spots.ravel(), "right") - 1
    return found[(found >= 0) & (found < len(values) - 1)].tolist()
