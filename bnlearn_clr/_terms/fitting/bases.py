"""The functions of one column from which every term is built, and their prior variances."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from bnlearn_clr._data.data import Dataset
from bnlearn_clr._data.mdl_cuts import mdl_cuts
from bnlearn_clr._data.variable import Variable

PARTS = LINE, BENDS, WIGGLES, STATES = range(4)
"""Of a main effect. Each has a scale of its own, so the evidence sets how smooth a curve is."""

_N_BENDS = 2  # a curve's leading functions, which are about a parabola and a cubic

# The most functions of a column in a main effect, a pair, a triple and a larger term.
_SMOOTH_RANKS = (1001, 6, 4, 3)
_FREE_RANKS = (1001, 24, 8, 4)
# A plain ridge gives a state's function a variance in proportion to its share of the rows. This
# power trusts rare states, and rare classes, somewhat more.
_RARITY_POWER = 0.7
# An ordered column's prior, beside a curve of variance 1. Each was chosen from a few values on the
# benchmark sets, where none mattered much.
_LINE_VARIANCE, _TAIL_VARIANCE = 0.2, 0.2
_NUGGET = {"level": 0.3, "bin": 0.01}  # a declared level may stand apart; a bin hardly
_LENGTH = 4.0  # of the column, in correlation lengths of its curve
_CUT_SHARE = 0.3  # of that length lies at the MDL cuts, where the risk may jump
# Correlated columns all repeat one contrast between classes, and each gets cuts where its noise
# best fits the labels. So only this many of a model's cuts are expected to be jumps.
_MOST_JUMPS = 15
_WINSOR = 0.02  # of the rows at each end lie beyond the line
_LEAST_SHARE = 1e-9  # beside a huge weight, a state's function would be lost in rounding


@dataclass(frozen=True)
class Basis:
    """`functions` is (states, functions). They are centred and orthonormal over the training rows.

    They are sorted by their prior `variances`, except that an ordered column's line comes first.
    """

    functions: np.ndarray
    variances: np.ndarray
    parts: np.ndarray

    @cached_property
    def smooth(self) -> bool:
        return BENDS in self.parts

    def rank(self, order: int) -> int:
        """How many functions a term of this many columns uses."""
        ranks = _SMOOTH_RANKS if self.smooth else _FREE_RANKS
        return min(len(self.variances), ranks[min(order, len(ranks)) - 1])


def column_bases(data: Dataset, target: int, signed: Collection[int]) -> list[Basis]:
    """The rows must be complete."""
    families = [(v,) if v == target else (v, target) for v in range(len(data.sizes))]
    tables = data.count_tables(families)
    cuts = {
        node: _cuts(tables[node][: variable.n_levels])
        for node, variable in enumerate(data.variables)
        if node != target and variable.ordered and variable.n_levels > (1 if node in signed else 2)
    }
    cut_share = _CUT_SHARE * _MOST_JUMPS / max(sum(map(len, cuts.values())), _MOST_JUMPS)
    bases = []
    for node, table in enumerate(tables):
        variable, marginal = data.variables[node], table.reshape(len(table), -1).sum(axis=1) + 0.5
        marginal = np.maximum(marginal, _LEAST_SHARE * marginal.sum())
        marginal /= marginal.sum()
        if node == target:
            bases.append(_class_basis(variable, marginal, ordinal=bool(signed)))
        elif node in cuts:
            bases.append(_ordered_basis(variable, marginal, cuts[node], cut_share))
        else:
            bases.append(_free_basis(np.eye(variable.size), marginal))
    return bases


def _cuts(counts: np.ndarray) -> np.ndarray:
    used = np.flatnonzero(counts.any(axis=1))
    return used[mdl_cuts(counts[used])]


def _free_basis(covariance: np.ndarray, marginal: np.ndarray) -> Basis:
    functions, variances = _principal(covariance, marginal)
    variances = 0.4 * (variances / 0.4) ** _RARITY_POWER
    return Basis(functions, variances, np.full(len(variances), STATES))


def _ordered_basis(
    variable: Variable, marginal: np.ndarray, cuts: np.ndarray, cut_share: float
) -> Basis:
    """A straight line, a rough curve about it, and where the states outside the order lie."""
    is_level = np.arange(variable.size) < variable.n_levels
    weights = marginal[is_level] / marginal[is_level].sum()
    values, middles = _standard(_values(variable), weights), weights.cumsum() - weights / 2
    # The line is a mean of the values and their normal scores. Outliers must not drag it along.
    inner = np.clip(middles, _WINSOR, 1 - _WINSOR)
    line = _standard(np.interp(inner, middles, values), weights) + _standard(ndtri(inner), weights)
    line = _standard(line, weights)
    covariance = _curve_covariance(middles, cuts, cut_share)
    covariance += _TAIL_VARIANCE * np.outer(values, values)
    covariance += _NUGGET["level" if variable.edges is None else "bin"] * np.eye(len(weights))
    off_line = np.eye(len(weights)) - np.outer(line, line * weights)
    curves, variances = _principal(off_line @ covariance @ off_line.T, weights)
    functions = np.zeros((variable.size, 1 + len(variances)))
    functions[is_level] = np.column_stack([line, curves]) / np.sqrt(marginal[is_level].sum())
    variances = np.append(_LINE_VARIANCE, variances) * marginal[is_level].sum()
    parts = np.append(LINE, np.where(np.arange(curves.shape[1]) < _N_BENDS, BENDS, WIGGLES))
    if not variable.n_outside:
        return Basis(functions, variances, parts)
    outside = _free_basis(np.diag(2.0 * ~is_level), marginal)
    places = 1 + np.count_nonzero(variances[1:, None] > outside.variances, axis=0)
    return Basis(
        np.insert(functions, places, outside.functions, axis=1),
        np.insert(variances, places, outside.variances),
        np.insert(parts, places, STATES),
    )


def _curve_covariance(middles: np.ndarray, cuts: np.ndarray, cut_share: float) -> np.ndarray:
    """exp(-distance), where distance goes half by bins and half by rows."""
    gaps = (1 / (len(middles) - 1) + np.diff(middles)) / 2
    if len(cuts):
        gaps *= 1 - cut_share
        gaps[cuts] += cut_share / len(cuts)
    along = _LENGTH * np.append(0, gaps.cumsum())
    return np.exp(-np.abs(along[:, None] - along))


def _values(variable: Variable) -> np.ndarray:
    """Where each level lies: a bin at its middle, and an outer bin as if as wide as the next."""
    if variable.edges is None or len(variable.edges) < 2:
        return np.arange(variable.n_levels, dtype=float)
    edges = np.array(variable.edges) / np.abs(variable.edges).max()
    outer = np.pad(edges, 1, mode="reflect", reflect_type="odd")
    return (outer[:-1] + outer[1:]) / 2


def _standard(values: np.ndarray, marginal: np.ndarray) -> np.ndarray:
    centred = values - marginal @ values
    spread = np.sqrt(marginal @ centred**2)
    return centred / spread if spread > 1e-12 else _standard(np.arange(len(marginal)), marginal)


def _principal(covariance: np.ndarray, marginal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    root = np.sqrt(marginal)
    centring = (np.eye(len(root)) - np.outer(root, root)) * root
    variances, vectors = np.linalg.eigh(centring @ covariance @ centring.T)
    kept = np.flatnonzero(variances > 1e-12)[::-1]
    return np.ascontiguousarray(vectors[:, kept] / root[:, None]), variances[kept]


def _class_basis(variable: Variable, marginal: np.ndarray, *, ordinal: bool) -> Basis:
    """Contrasts between classes, scaled so that each has prior variance 1.

    Signs vouch for the classes' order, so then other columns are expected to follow it too.
    """
    covariance = np.eye(variable.size)
    if ordinal and variable.size > 2:
        rank = np.arange(variable.size)
        along = np.outer(rank, rank) + np.minimum.outer(rank, rank) / 2
        covariance = along / (variable.size - 1) + 0.06 * covariance
    functions, variances = _principal(covariance, marginal)
    variances = (variances * variable.size) ** _RARITY_POWER / variable.size
    return Basis(
        functions * np.sqrt(variances), np.ones(len(variances)), np.full(len(variances), STATES)
    )
