"""Fayyad and Irani's cuts: split where that tells most of another variable, while it pays."""

import numpy as np

from bnlearn_clr._core.kernels.cuts import accepted_cut
from bnlearn_clr._data.binning import TIE


def mdl_cuts(counts: np.ndarray) -> list[int]:
    """`counts` is (distinct values, states of the other variable), and no row of it is empty."""
    counts, cuts, pending = np.ascontiguousarray(counts, float), [], [(0, len(counts))]
    while pending:
        start, stop = pending.pop()
        if stop - start > 1 and (cut := accepted_cut(counts[start:stop], TIE)) >= 0:
            cuts.append(start + cut)
            pending += [(start, start + cut + 1), (start + cut + 1, stop)]
    return sorted(cuts)
