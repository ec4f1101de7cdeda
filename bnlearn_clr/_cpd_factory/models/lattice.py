"""The configurations of some parents, ordered by their signs."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Edges:
    """Edge i leads from cell `low[i]` to `high[i]`, by step `step[i]` of the parent `axis[i]`."""

    low: np.ndarray
    high: np.ndarray
    axis: np.ndarray
    step: np.ndarray


class Lattice:
    """Cells are numbered as in a flat table. `ranks` holds each parent's `Family.ranks`."""

    def __init__(self, ranks: Sequence[np.ndarray]) -> None:
        self.ranks = ranks
        self.shape = tuple(len(rank) for rank in ranks)
        self.n_cells = math.prod(self.shape)
        self.codes = np.indices(self.shape).reshape(len(ranks), self.n_cells)

    @cached_property
    def edges(self) -> Edges:
        parts = [np.zeros((4, 0), np.intp)]
        for axis, rank in enumerate(self.ranks):
            height = rank[self.codes[axis]]
            low = np.flatnonzero((height >= 0) & (height < rank.max()))
            stride = math.prod(self.shape[axis + 1 :]) * (1 if rank[0] == 0 else -1)
            parts.append(np.array([low, low + stride, np.full(len(low), axis), height[low]]))
        return Edges(*np.concatenate(parts, axis=1))

    @cached_property
    def floors(self) -> np.ndarray:
        """For each cell, the one reached by lowering every signed parent all the way."""
        return self._extreme(lambda rank: np.argmax(rank == 0))

    @cached_property
    def ceilings(self) -> np.ndarray:
        return self._extreme(np.argmax)

    def _extreme(self, end: Callable[[np.ndarray], Any]) -> np.ndarray:
        cells = np.zeros(self.n_cells, np.intp)
        for rank, codes in zip(self.ranks, self.codes, strict=True):
            cells = cells * len(rank) + np.where(rank[codes] >= 0, end(rank), codes)
        return cells
