"""The functions of one column from which every term is built, and their prior variances."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from bnlearn_clr._encoding.data import Data
from bnlearn_clr._encoding.variable import Variable

POWER = 1.0
CPOWER = 1.0
INDEX = 1.0
SHAPE = 1.0
LINE = 0.5
CURVE = 1.0
NOISE = 0.02
REACH = 1.0
RAW = 0.5
SMOOTH_SMALL = 1
SMALL_NOISE = 0.3
RANKS = (64, 6, 4, 3)
FREE_RANKS = (1000, 24, 8, 4)
CLASS_NOISE = 0.1


@dataclass(frozen=True)
class Basis:
    """`functions` is (states, functions). They are centred and orthonormal over the training rows,
    and sorted by their prior `variances`. In a `smooth` basis, later ones wiggle more."""

    functions: np.ndarray
    variances: np.ndarray
    smooth: bool

    def rank(self, order: int) -> int:
        """How many functions a term of this many columns uses."""
        ranks = RANKS if self.smooth else FREE_RANKS
        return min(len(self.variances), ranks[min(order, len(ranks)) - 1])


def column_bases(data: Data, signed: Collection[int]) -> list[Basis]:
    """A signed column keeps only the function that marks its blanks: its levels are set apart."""
    bases = []
    for node, variable in enumerate(data.variables):
        shares = data.count_table([node]) + 0.5
        shares /= shares.sum()
        smooth = variable.ordered and variable.n_levels > 2 and node not in signed
        if not SMOOTH_SMALL and variable.edges is None:
            smooth = False
        covariance = np.eye(variable.size)
        levels = slice(variable.n_levels)
        if node in signed:
            covariance[levels, levels] = 1.0
        elif smooth:
            covariance[levels, levels] = _ordered_covariance(variable, shares[levels])
        if node == data.target:
            bases.append(_class_basis(variable, shares, ordinal=bool(signed)))
        else:
            f, v = _principal(covariance, shares)
            if not smooth: v = 0.4 * (v / 0.4) ** POWER
            bases.append(Basis(f, v, smooth))
    return bases


def _ordered_covariance(variable: Variable, shares: np.ndarray) -> np.ndarray:
    """A straight line, plus a rough curve, plus a little for each level on its own."""
    shares = shares / shares.sum()
    place = _standard(ndtri(np.cumsum(shares) - shares / 2), shares)
    if variable.edges is not None:
        edges = np.array(variable.edges) / np.abs(variable.edges).max()
        ends = [2 * edges[0] - edges[1]], [2 * edges[-1] - edges[-2]]
        values = np.convolve(np.concatenate([ends[0], edges, ends[1]]), [0.5, 0.5], "valid")
    else:
        values = np.arange(len(shares), dtype=float)
    place = _standard(RAW * _standard(values, shares) + (1 - RAW) * place, shares)
    along = INDEX * np.linspace(-2, 2, len(place)) + (1 - INDEX) * place
    curve = np.exp(-(np.abs(along[:, None] - along) / REACH) ** SHAPE)
    noise = NOISE if variable.edges is not None else SMALL_NOISE
    return LINE * np.outer(place, place) + CURVE * curve + noise * np.eye(len(place))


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
    """Contrasts between classes, scaled so that each has prior variance 1."""
    covariance = np.eye(variable.size)
    if ordinal and variable.size > 2:
        rank = np.arange(variable.size)
        covariance = (np.outer(rank, rank) + np.minimum.outer(rank, rank)) + CLASS_NOISE * covariance
    functions, variances = _principal(covariance, shares)
    variances = (variances * len(shares)) ** CPOWER / len(shares)
    return Basis(functions * np.sqrt(variances), np.ones(len(variances)), False)
