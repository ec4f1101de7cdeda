"""The functions of one column from which every term is built, and their prior variances."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from bnlearn_clr._data.data import Data
from bnlearn_clr._data.variable import Variable

# The most functions of a column in a main effect, a pair, a triple and a larger term.
_SMOOTH_RANKS = (1001, 6, 4, 3)
_FREE_RANKS = (1001, 24, 8, 4)
# A plain ridge gives a state's function a variance in proportion to its share of the rows. This
# power trusts rare states, and rare classes, somewhat more.
_RARITY_POWER = 0.7


@dataclass(frozen=True)
class Basis:
    """`functions` is (states, functions). They are centred and orthonormal over the training rows,
    and sorted by their prior `variances`. In a `smooth` basis, later ones wiggle more."""

    functions: np.ndarray
    variances: np.ndarray
    smooth: bool

    def rank(self, order: int) -> int:
        """How many functions a term of this many columns uses."""
        ranks = _SMOOTH_RANKS if self.smooth else _FREE_RANKS
        return min(len(self.variances), ranks[min(order, len(ranks)) - 1])


def column_bases(data: Data, target: int, signed: Collection[int]) -> list[Basis]:
    """A signed column keeps only the function that marks its blanks: its levels are set apart."""
    bases = []
    for node, variable in enumerate(data.variables):
        shares = data.count_table([node]) + 0.5
        shares /= shares.sum()
        if node == target:
            bases.append(_class_basis(variable, shares, ordinal=bool(signed)))
        else:
            bases.append(_column_basis(variable, shares, signed=node in signed))
    return bases


def _column_basis(variable: Variable, shares: np.ndarray, *, signed: bool) -> Basis:
    covariance, levels = np.eye(variable.size), slice(variable.n_levels)
    if signed:
        covariance[levels, levels] = 1.0
    elif variable.ordered and variable.n_levels > 2:
        covariance[levels, levels] = _ordered_covariance(variable, shares[levels])
        return Basis(*_principal(covariance, shares), smooth=True)
    functions, variances = _principal(covariance, shares)
    return Basis(functions, 0.4 * (variances / 0.4) ** _RARITY_POWER, smooth=False)


def _ordered_covariance(variable: Variable, shares: np.ndarray) -> np.ndarray:
    """A straight line, plus a rough curve, plus a little for each level on its own.

    The line runs through a mean of the values and their normal scores, which tames outliers.
    """
    shares, values = shares / shares.sum(), np.arange(len(shares), dtype=float)
    if variable.edges is not None:
        edges = np.array(variable.edges) / np.abs(variable.edges).max()
        outer = np.pad(edges, 1, mode="reflect", reflect_type="odd")
        values = (outer[:-1] + outer[1:]) / 2
    scores = ndtri(np.cumsum(shares) - shares / 2)
    line = _standard(_standard(values, shares) + _standard(scores, shares), shares)
    along = np.linspace(0, 4, len(line))
    alone = 0.3 if variable.edges is None else 0.02
    curve = np.exp(-np.abs(along[:, None] - along))
    return np.outer(line, line) / 2 + curve + alone * np.eye(len(line))


def _standard(values: np.ndarray, shares: np.ndarray) -> np.ndarray:
    centred = values - shares @ values
    return centred / np.sqrt(shares @ centred**2)


def _principal(covariance: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    root = np.sqrt(shares)
    centring = (np.eye(len(root)) - np.outer(root, root)) * root
    variances, vectors = np.linalg.eigh(centring @ covariance @ centring.T)
    kept = np.flatnonzero(variances > 1e-12)[::-1]
    return np.ascontiguousarray(vectors[:, kept] / root[:, None]), variances[kept]


def _class_basis(variable: Variable, shares: np.ndarray, *, ordinal: bool) -> Basis:
    """Contrasts between classes, scaled so that each has prior variance 1.

    Signs vouch for the classes' order, so then other columns are expected to follow it too.
    """
    covariance = np.eye(variable.size)
    if ordinal and variable.size > 2:
        rank = np.arange(variable.size)
        along = np.outer(rank, rank) + np.minimum.outer(rank, rank) / 2
        covariance = along / (variable.size - 1) + 0.06 * covariance
    functions, variances = _principal(covariance, shares)
    variances = (variances * variable.size) ** _RARITY_POWER / variable.size
    return Basis(functions * np.sqrt(variances), np.ones(len(variances)), smooth=False)
