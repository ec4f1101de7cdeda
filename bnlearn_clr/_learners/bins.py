"""The classifiers' rules for cutting a number into bins.

A rule sees the distinct `values` (rising), `counts`, the weight of each in each class, and whether
the column is signed. It returns the edges between bins.
"""

from collections.abc import Callable

import numpy as np

from bnlearn_clr._data.binning import Binning, Edges, edges_at, quantile_cuts, tally
from bnlearn_clr._data.mdl_cuts import mdl_cuts

_TAIL_CUTS, _TAIL_RATIO = 6, 1.7

BinRule = Callable[[np.ndarray, np.ndarray, bool], Edges]


def supervised(rule: BinRule, classes: np.ndarray) -> Binning:
    def edges(numbers: np.ndarray, weights: np.ndarray, signed: bool) -> Edges:
        values, counts = tally(numbers, weights, classes)
        return rule(values, counts, signed)

    return edges


def mdl_bins(values: np.ndarray, counts: np.ndarray, signed: bool) -> Edges:
    """Fayyad and Irani's rule. A signed number that it would not cut gets its quartiles."""
    cuts = mdl_cuts(counts)
    return edges_at(values, quantile_cuts(counts.sum(axis=1), 4) if signed and not cuts else cuts)


def fine_bins(values: np.ndarray, counts: np.ndarray, signed: bool) -> Edges:
    """Many bins, for a model in which neighbours share strength."""
    n_bins = int(np.clip(2.5 * np.sqrt(counts.sum()), 4, 32))
    if len(counts) <= n_bins:
        return edges_at(values, range(len(counts) - 1))
    # A value that many rows share, such as zero, fills one bin and leaves the rest to the others.
    weights = counts.sum(axis=1)
    for _ in range(5):
        weights = np.minimum(weights, weights.sum() / n_bins)
    even = edges_at(values, quantile_cuts(weights, n_bins))
    return tuple(sorted({*even, *_tail_edges(values, even), *edges_at(values, mdl_cuts(counts))}))


def _tail_edges(values: np.ndarray, edges: Edges) -> list[float]:
    """Cut each outer bin again wherever the distance from the middle edge has grown by a ratio.

    A normal column gets hardly any such cuts. A tail that is heavy enough for three also gets one
    beyond its last row, since new rows will lie there.
    """
    middle, powers = edges[len(edges) // 2], np.arange(1, _TAIL_CUTS + 1)
    with np.errstate(over="ignore"):
        spots = middle + np.outer([edges[0] - middle, edges[-1] - middle], _TAIL_RATIO**powers)
    kept = (values[0] < spots) & (spots < values[-1])
    kept[:, 3:] = kept[:, 2:-1] & np.isfinite(spots[:, 3:])
    return spots[kept].tolist()
