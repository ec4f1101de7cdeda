"""Cutting a number into bins. A *cut* is the position of the distinct value that ends a bin."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

Edges = tuple[float, ...]
Binning = Callable[[np.ndarray, np.ndarray, bool], Edges]
"""Maps a column (NaN for a blank), the rows' weights and whether it is signed, to its edges."""

TIE = 1e-10
"""Rounding must not choose between equal cuts, or weights would differ from repeated rows."""


def quartiles(numbers: np.ndarray, weights: np.ndarray, signed: bool) -> Edges:
    index, values = pd.factorize(numbers, sort=True)
    known = index >= 0
    return edges_at(values, quantile_cuts(np.bincount(index[known], weights[known]), 4))


def quantile_cuts(weights: np.ndarray, n_bins: int) -> list[int]:
    """Cut at the gaps between values that come nearest to equal shares of the weight."""
    below = np.cumsum(weights)[:-1] / weights.sum()
    if not below.size:
        return []
    shares = np.arange(1, n_bins) / n_bins
    right = np.minimum(below.searchsorted(shares), len(below) - 1)
    left = np.maximum(right - 1, 0)
    nearest = np.where(shares - below[left] <= below[right] - shares + TIE, left, right)
    return sorted(set(nearest.tolist()))


def edges_at(values: np.ndarray, cuts: Sequence[int]) -> Edges:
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
