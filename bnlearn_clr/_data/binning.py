"""Cutting a number into bins. A *cut* is the position of the distinct value that ends a bin."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from bnlearn_clr._data import rounding
from bnlearn_clr._data.summary import ColumnSummary
from bnlearn_clr._data.variable import Variable

Edges = tuple[float, ...]
BinRule = Callable[[np.ndarray, np.ndarray, bool], Edges]
"""Maps a `Histogram`'s values and counts, and whether the column is signed, to its edges."""

_STEP = 2**15

TIE = 1e-10
"""Rounding must not choose between equal cuts, or weights would differ from repeated rows."""


@dataclass(frozen=True)
class Histogram:
    """The distinct `values`, rising, and their `counts` as (values, classes).

    Where there are too many, each stands for a cell of numbers. `ends` is then (2, cells).
    """

    values: np.ndarray
    counts: np.ndarray
    ends: np.ndarray | None = None

    @classmethod
    def of(cls, entries: ColumnSummary, numbers: np.ndarray) -> "Histogram":
        """`numbers` are the entries' own, with NaN for those outside the bins."""
        values, counts = counts_by_value(numbers, entries.weights, entries.classes)
        if entries.highs is None:
            return cls(values, counts)
        finite = np.isfinite(numbers)
        return cls(
            values, counts, np.array([np.unique(ends[finite]) for ends in (numbers, entries.highs)])
        )

    def placed(self, edges: Edges) -> Edges:
        """Move each edge that lies within a cell to the gap above it, where the counts put it."""
        if self.ends is None or not edges:
            return edges
        (lows, highs), given = self.ends, np.array(edges)
        cell = np.clip(lows.searchsorted(given, "right") - 1, 0, len(lows) - 2)
        gaps = _middles(highs[cell], lows[cell + 1])
        inside = (lows[cell] <= given) & (given < highs[cell])
        return tuple(np.unique(np.where(inside, gaps, given)).tolist())

    def cut(self, rule: BinRule, signed: bool) -> Edges:
        return self.placed(rule(self.values, self.counts, signed))


def quartiles(values: np.ndarray, counts: np.ndarray, signed: bool) -> Edges:
    return edges_at(values, quantile_cuts(counts.sum(axis=1), 4))


def quantile_cuts(weights: np.ndarray, n_bins: int) -> list[int]:
    """Cut at the gaps between values that come nearest to equal parts of the weight."""
    below = np.cumsum(weights)[:-1] / weights.sum()
    if not below.size:
        return []
    levels = np.arange(1, n_bins) / n_bins
    right = np.minimum(below.searchsorted(levels), len(below) - 1)
    left = np.maximum(right - 1, 0)
    nearest = np.where(levels - below[left] <= below[right] - levels + TIE, left, right)
    return sorted(set(nearest.tolist()))


def tail_cuts(values: np.ndarray, weights: np.ndarray, n_bins: int) -> list[int]:
    """Cut half by rank, and half where bins would lose least of the number itself.

    The second is at equal parts of density^(1/3), which reaches far into a heavy tail. A value
    that many rows share, or a lone outlier, fills one bin and leaves the rest to the others.
    """
    if len(values) <= n_bins:
        return list(range(len(values) - 1))
    widths = np.gradient(values / np.abs(values).max())
    by_rank, by_size = (
        _capped(measure, n_bins // 2) for measure in (weights, np.cbrt(weights * widths**2))
    )
    return quantile_cuts(_capped(by_rank + by_size, n_bins), n_bins)


def _capped(weights: np.ndarray, n_bins: int) -> np.ndarray:
    """Proportions, with the largest cut down to 1 / n_bins."""
    falling = np.sort(weights)[::-1]
    rest = np.cumsum(falling[::-1])[::-1][:n_bins]
    capped = np.minimum(weights, (rest / np.arange(n_bins, 0, -1))[rest > 0].min())
    return capped / capped.sum()


def counts_by_value(
    numbers: np.ndarray, weights: np.ndarray, classes: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Return the distinct values, rising, and their weights as (values, classes).

    Values that differ only by rounding are one, and an infinity counts as the nearest finite value.
    """
    width, n_known = int(classes.max(initial=0)) + 1, np.count_nonzero(~np.isnan(numbers))
    if np.isinf(numbers).any() and (finite := np.isfinite(numbers)).any():
        numbers = numbers.clip(numbers[finite].min(), numbers[finite].max())
    order = numbers.argsort()[:n_known]
    numbers, weights, classes = numbers[order], weights[order], classes[order]
    del order  # a column may have tens of millions of rows, so no array outlives its use
    is_new = np.append(True, numbers[1:] != numbers[:-1])[:n_known]
    numbers = numbers[is_new]
    index = np.cumsum(is_new)
    index -= 1
    for start in range(0, len(numbers), _STEP):  # rounding takes many times their memory
        numbers[start : start + _STEP] = rounding.canonical(numbers[start : start + _STEP])
    if not (numbers[1:] > numbers[:-1]).all():
        rounded, numbers = numbers, np.unique(numbers)
        index = numbers.searchsorted(rounded)[index]
        del rounded
    index *= width
    index += classes
    return numbers, np.bincount(index, weights, len(numbers) * width).reshape(-1, width)


def edges_at(values: np.ndarray, cuts: Sequence[int]) -> Edges:
    """Put each edge midway between the value that ends a bin and the next."""
    return tuple(_middles(values[list(cuts)], values[[cut + 1 for cut in cuts]]).tolist())


def _middles(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    middle = low / 2 + high / 2
    return np.where(middle < high, middle, low)


def with_edges(variable: Variable, edges: Edges) -> Variable:
    """The same number in other bins. Its states for blanks and special values stay."""
    states = (*bin_names(edges), *variable.states[variable.n_levels :])
    return replace(variable, states=states, edges=edges)


def bin_names(edges: Sequence[float]) -> tuple[str, ...]:
    for digits in (7, 12, 17):
        texts = [f"{edge:.{digits}g}" for edge in edges]
        if len(set(texts)) == len(texts):
            break
    return tuple(
        f"({low}, {high}{')' if high == 'inf' else ']'}"
        for low, high in pairwise(["-inf", *texts, "inf"])
    )
