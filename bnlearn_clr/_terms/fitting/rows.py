"""What the posterior needs of one block of rows. All that it learns from are sums of these."""

import math
from collections.abc import Sequence

import numpy as np

from bnlearn_clr._core.kernels import terms as kernels
from bnlearn_clr._data.data import Data

Term = tuple[int, ...]
"""Some columns, sorted: none for the intercept, one for a main effect, more for an interaction."""


def padded(width: int) -> int:
    """The kernels take one number to a row, or a multiple of four."""
    return 1 if width == 1 else -(-width // 4) * 4


class Cells:
    """The cells of some terms' tables, which are stacked as (cells, a `padded` width)."""

    def __init__(self, terms: Sequence[Term], sizes: Sequence[int]) -> None:
        self.shapes = [tuple(sizes[v] for v in term) for term in terms]
        self.firsts = np.cumsum([0, *map(math.prod, self.shapes)])
        axes = np.array([(v, sizes[v]) for term in terms for v in term], np.int64).reshape(-1, 2)
        self._arrays = axes, np.cumsum([0, *map(len, terms)]), self.firsts

    def numbers(self, place: int) -> np.ndarray:
        """The cells of one term, with an axis for each of its columns."""
        return np.arange(*self.firsts[place : place + 2]).reshape(self.shapes[place])

    def sums(self, block: Data, tables: np.ndarray) -> np.ndarray:
        """Each row's sum over its cells."""
        sums = np.zeros((block.n_rows, tables.shape[1]))
        if sums.size:
            kernels.gather(*self._given(block, tables), sums.ravel())
        return sums

    def totals(self, block: Data, by_row: np.ndarray) -> np.ndarray:
        """Each cell's sum over its rows."""
        totals = np.zeros((self.firsts[-1], by_row.shape[1]))
        if by_row.size:
            kernels.scatter(*self._given(block, by_row), totals.ravel())
        return totals

    def _given(self, block: Data, values: np.ndarray) -> tuple:
        assert values.shape[1] == padded(values.shape[1])
        codes = np.ascontiguousarray(block.codes)
        return (
            codes,
            *self._arrays,
            values.shape[1],
            values.ravel(),
            kernels.scratch(len(self.shapes)),
        )


def loss_and_slopes(
    block: Data, target: int, cells: Cells, tables: np.ndarray
) -> tuple[float, np.ndarray]:
    """The log loss under these tables of logits, and its gradient in them."""
    logits, n_logits = cells.sums(block, tables), block.variables[target].size - 1
    loss = kernels.log_loss(logits, n_logits, block.codes[target], block.weights) if n_logits else 0
    return loss, cells.totals(block, logits)


def curvatures(block: Data, cells: Cells, tables: np.ndarray, contrasts: np.ndarray) -> np.ndarray:
    """The log loss's second derivative in each contrast of each cell."""
    shares = class_shares(cells.sums(block, tables), len(contrasts))
    wide = np.zeros((len(contrasts), tables.shape[1]))
    wide[:, : contrasts.shape[1]] = contrasts
    return cells.totals(block, spread(shares, wide) * block.weights[:, None])


def class_shares(logits: np.ndarray, n_classes: int) -> np.ndarray:
    """As (rows, classes). The gradient of the loss of the first class is the others' shares."""
    others, shares = logits.copy(), np.ones((len(logits), n_classes))
    if n_classes > 1:
        kernels.log_loss(
            others, n_classes - 1, np.zeros(len(logits), np.int16), np.ones(len(logits))
        )
        shares[:, 1:] = others[:, : n_classes - 1]
        shares[:, 0] = np.maximum(1 - others @ np.ones(others.shape[1]), 0)
    return shares


def spread(shares: np.ndarray, contrasts: np.ndarray) -> np.ndarray:
    """The variance of each contrast under each row's shares."""
    return np.maximum(shares @ contrasts**2 - (shares @ contrasts) ** 2, 0)
