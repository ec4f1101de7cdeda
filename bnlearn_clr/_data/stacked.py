"""Tables on some sets of nodes, one below another, as a design matrix that is never built."""

import math
from collections.abc import Sequence

import numpy as np

from bnlearn_clr._core.kernels import stacked as kernels
from bnlearn_clr._data.data import Data


class Stack:
    """The tables are one array, (all their cells, width). A row falls in one cell of each.

    With Z the 0/1 matrix of rows by cells, `gather` multiplies by Z and `scatter` by its transpose.
    The rows must show every node of the `scopes`.
    """

    def __init__(self, scopes: Sequence[Sequence[int]], sizes: Sequence[int]) -> None:
        self.shapes = [tuple(sizes[v] for v in nodes) for nodes in scopes]
        self.firsts = np.cumsum([0, *map(math.prod, self.shapes)])
        axes = [(v, sizes[v]) for nodes in scopes for v in nodes]
        starts = np.cumsum([0, *map(len, scopes)])
        self._arrays = np.array(axes, np.int64).reshape(-1, 2), starts, self.firsts

    @property
    def n_cells(self) -> int:
        return int(self.firsts[-1])

    def cells(self, place: int) -> np.ndarray:
        """The cells of one table, with an axis for each of its nodes."""
        return np.arange(*self.firsts[place : place + 2]).reshape(self.shapes[place])

    def gather(self, block: Data, tables: np.ndarray) -> np.ndarray:
        """Each row's sum over its cells, as (rows, width)."""
        sums = np.zeros((block.n_rows, tables.shape[1]))
        kernels.gather(*self._given(block, tables), sums)
        return sums

    def scatter(self, block: Data, by_row: np.ndarray) -> np.ndarray:
        """Each cell's sum over its rows, as (cells, width)."""
        totals = np.zeros((self.n_cells, by_row.shape[1]))
        kernels.scatter(*self._given(block, by_row), totals)
        return totals

    def _given(self, block: Data, values: np.ndarray) -> tuple[np.ndarray, ...]:
        scratch = np.empty((len(self.shapes), kernels.CHUNK), np.uint32)
        codes, values = np.ascontiguousarray(block.codes), np.ascontiguousarray(values)
        return codes, *self._arrays, values, scratch
