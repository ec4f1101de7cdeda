"""From a logistic node's rows to a quadratic that stands for them, and that does not show them.

The exact Hessian would: its row for a state that one person showed is that person's columns, and
with few rows it spans them all. So the expected Hessian is taken, in which no row's outcome has a
part, and what it says of two parents together is rounded to the worth of a few rows.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from scipy import sparse
from scipy.linalg.lapack import dpotrf
from scipy.special import expit, softmax

from bnlearn_clr._core.solvers.gram import Gram
from bnlearn_clr._cpd_factory.family import Family
from bnlearn_clr._cpd_factory.logistic_cpd import LogisticCPD, between_curves
from bnlearn_clr._cpd_factory.models.design import Design
from bnlearn_clr._cpd_factory.withheld import Curvature, WithheldCounts, directions
from bnlearn_clr._data.data import Counts

_ROWS_PER_UNIT = 2  # of those that curve the loss most, so that any one row rounds to nothing
_MARGIN_STEPS = 64  # in a unit; a margin is of one parent, and the effects' intervals need it
_FALSE_SHARE = 0.25
_NEGLIGIBLE = 1e-3  # of the mean row's curvature


@dataclass(frozen=True)
class EarlierLoss:
    """A quadratic in coefficients (logits, columns), which are flattened.

    Its Hessian has these `blocks` on the diagonal: one in all, or one for each logit.
    """

    blocks: np.ndarray
    linear: np.ndarray
    constant: float = 0.0

    def __call__(self, coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        pull = (self.blocks @ coefficients.reshape(len(self.blocks), -1, 1)).reshape(
            self.linear.shape
        )
        value = self.constant + np.vdot(coefficients, pull / 2 + self.linear)
        return float(value), pull + self.linear

    def hessian(self) -> np.ndarray:
        if len(self.blocks) == 1:
            return self.blocks[0]
        return sparse.block_diag(self.blocks).toarray()

    def by_logit(self) -> np.ndarray:
        """The Hessian's diagonal, as (logits, columns, columns)."""
        n_columns = self.linear.shape[1]
        return np.einsum("bkikj->bkij", self._split()).reshape(-1, n_columns, n_columns)

    def restricted(self, spread: np.ndarray) -> "EarlierLoss":
        """In fewer columns, which `spread` takes to these."""
        blocks = np.einsum("bkilj,ip,jq->bkplq", self._split(), spread, spread, optimize=True)
        size = blocks.shape[1] * spread.shape[1]
        return EarlierLoss(blocks.reshape(-1, size, size), self.linear @ spread, self.constant)

    def _split(self) -> np.ndarray:
        n_logits, n_columns = self.linear.shape
        return self.blocks.reshape(-1, *(n_logits // len(self.blocks), n_columns) * 2)


def earlier_loss(design: Design, counts: Counts, *, cumulative: bool) -> EarlierLoss | None:
    """The loss of the rows that these counts withhold, if any."""
    if not isinstance(counts, WithheldCounts) or (curvature := counts.curvature) is None:
        return None
    (n_logits, n_columns), rounding = curvature.mode.shape, _Rounding(design)
    along = directions(n_logits, n_columns, cumulative)
    side = n_logits if any(len(logits) > 1 for logits in along) else 1
    blocks = np.zeros((n_logits // side, side, n_columns, side, n_columns))
    for logits, gram in zip(along, rounding.grams(curvature), strict=True):
        gram = counts.scale * rounding.semidefinite(gram)
        for first in logits:
            for second in logits:
                at = first // side, first % side, slice(None), second % side
                blocks[at] += gram if first == second else -gram
    blocks = blocks.reshape(-1, side * n_columns, side * n_columns)
    pull = EarlierLoss(blocks, np.zeros(curvature.mode.shape))(curvature.mode)[1]
    loss = EarlierLoss(blocks, counts.scale * curvature.gradient - pull)
    # Solvers measure their progress against the loss, so it is given about a nat for each row.
    return replace(loss, constant=counts.scale * counts.by_state.sum() - loss(curvature.mode)[0])


def curvature_of(family: Family, counts: Counts, cpd: LogisticCPD) -> Curvature:
    """Of all the rows behind a fit: those that are counted, sampled or already withheld."""
    design = Design(family)
    mode, rounding = _coefficients(design, cpd), _Rounding(design)
    matrix = design.matrix(counts.configurations)[:-1]
    weights = counts.weights[:, : family.n_levels]
    link = (_Curves if cpd.cumulative else _Scores)(matrix @ mode.T)
    gradient = (matrix.T @ link.gradient(weights)).T
    for rest in (design.remainder, partial(earlier_loss, design)):
        if loss := rest(counts, cumulative=cpd.cumulative):
            gradient = gradient + loss(mode)[1]
    before = counts.curvature if isinstance(counts, WithheldCounts) else None
    earlier, rows, parts = rounding.grams(before) if before else None, weights.sum(axis=1), []
    gram_of = Gram(matrix)
    for number, logits in enumerate(directions(len(mode), design.n_columns, cpd.cumulative)):
        each = link.curvature(*logits)
        gram, unit = gram_of(_telling(rows * each)), _ROWS_PER_UNIT * each.max(initial=1e-12)
        if before and earlier:
            gram, unit = gram + next(earlier), max(unit, before.units[number])
        parts.append(rounding.rounded(gram, unit))
    return Curvature(mode, gradient, *map(np.array, zip(*parts, strict=True)))


def first_pairs(design: Design) -> np.ndarray:
    """For each line of a Gram matrix, the column from which a curvature's `departures` list it."""
    firsts = np.arange(1, design.n_columns + 1)
    firsts[0] = design.n_columns
    for columns in _Rounding(design).parents:
        firsts[columns] = columns.stop
    return firsts


class _Scores:
    """A softmax at each configuration. `curvature` is one row's, along a direction."""

    def __init__(self, logits: np.ndarray) -> None:
        self.probabilities = softmax(logits, axis=1) if len(logits) else logits

    def gradient(self, weights: np.ndarray) -> np.ndarray:
        return weights.sum(axis=1, keepdims=True) * self.probabilities - weights

    def curvature(self, first: int, second: int | None = None) -> np.ndarray:
        p = self.probabilities
        return p[:, first] * (1 - p[:, first] if second is None else p[:, second])


class _Curves:
    """The same for cumulative logits. Curve j lies between the levels j and j + 1."""

    def __init__(self, logits: np.ndarray) -> None:
        self.probabilities = np.maximum(between_curves(logits), 1e-300)
        self.slopes = expit(logits) * expit(-logits)

    def gradient(self, weights: np.ndarray) -> np.ndarray:
        return -self.slopes * np.diff(weights / self.probabilities, axis=1)

    def curvature(self, first: int, second: int | None = None) -> np.ndarray:
        p, slopes = self.probabilities, self.slopes
        if second is None:
            return slopes[:, first] * (p[:, first] + p[:, first + 1])
        return slopes[:, first] * slopes[:, second] / np.maximum(p[:, second], 1e-9)


@dataclass(frozen=True)
class _Rounding:
    """Between a Gram matrix of the design's columns and what is kept of it.

    An ordered parent is rounded as "this level or above". Level by level, fine bins would hold so
    few rows each that the dependence between two numbers would be rounded away.
    """

    design: Design

    def rounded(self, gram: np.ndarray, least_unit: float) -> tuple[np.ndarray, np.ndarray, float]:
        step, margins = _power_of_two(least_unit) / _MARGIN_STEPS, gram[0].copy()
        for columns in self.parents:  # as running sums, so that the rest is never negative
            margins[columns] = np.diff(step * np.round(margins[columns].cumsum() / step), prepend=0)
        margins = step * np.round(margins / step)
        departures = self._summed(gram - self._independent(margins))[self._pairs]
        unit = _power_of_two(max(least_unit, np.abs(departures).max(initial=0) / (2**15 - 1)))
        return margins, np.round(departures / unit).astype(np.int16), unit

    def grams(self, curvature: Curvature) -> Iterator[np.ndarray]:
        kept = curvature.margins, curvature.departures, curvature.units
        for margins, departures, unit in zip(*kept, strict=True):
            upper = np.zeros(self._pairs.shape)
            upper[self._pairs] = unit * departures
            yield self._independent(margins) + self._differenced(upper + upper.T)

    def semidefinite(self, gram: np.ndarray) -> np.ndarray:
        """Where the rows say little, rounding bends it both ways. The worst bend the wrong way
        tells how much of the rest is false too, and would narrow the intervals."""
        mean = np.outer(gram[0], gram[0]) / (gram[0, 0] or 1.0)
        centred = gram - mean
        if len(gram) == 1 or not dpotrf(centred[1:, 1:])[1]:  # it bends the right way throughout
            return gram
        values, vectors = np.linalg.eigh(self._summed(centred))
        values = np.maximum(values + _FALSE_SHARE * values.min(), 0)
        return mean + self._differenced((vectors * values) @ vectors.T)

    def _independent(self, margins: np.ndarray) -> np.ndarray:
        gram = np.outer(margins, margins) / (margins[0] or 1.0)
        for columns in self.parents:
            gram[columns, columns] = 0
        np.fill_diagonal(gram, margins)
        return gram

    def _summed(self, matrix: np.ndarray) -> np.ndarray:
        for _ in range(2):
            matrix = matrix.T.copy()
            for below in self._below_top:
                matrix[below] += matrix[below + 1]
        return matrix

    def _differenced(self, matrix: np.ndarray) -> np.ndarray:
        for _ in range(2):
            matrix = matrix.T.copy()
            for below in reversed(self._below_top):
                matrix[below] -= matrix[below + 1]
        return matrix

    @cached_property
    def _spans(self) -> list[tuple[int, int, int]]:
        """For each parent: its first column, its number of columns, and how many are in order."""
        spans = []
        for block in self.design.blocks:
            for axis, position in enumerate(block.positions):
                own, parent = block.group.axes == axis, self.design.family.parents[position]
                in_order = (block.group.codes[own] < parent.n_levels) & parent.ordered
                if own.any():
                    spans.append((block.columns.start + own.argmax(), own.sum(), in_order.sum()))
        return spans

    @cached_property
    def parents(self) -> list[slice]:
        return [slice(first, first + size) for first, size, _ in self._spans]

    @cached_property
    def _below_top(self) -> list[np.ndarray]:
        """The ordered parents' columns that lie one below their highest level, then two, and on."""
        firsts, _, sizes = np.array(self._spans, int).reshape(-1, 3).T
        return [(firsts + sizes - 1 - k)[sizes > k] for k in range(1, sizes.max(initial=0))]

    @cached_property
    def _pairs(self) -> np.ndarray:
        """The entries that the margins leave open."""
        return np.arange(self.design.n_columns) >= first_pairs(self.design)[:, None]


def _coefficients(design: Design, cpd: LogisticCPD) -> np.ndarray:
    """The inverse of `Design.terms`."""
    parts = [
        np.linalg.lstsq(block.group.basis, term.values.reshape(-1, len(cpd.intercept)), None)[0]
        for block, term in zip(design.blocks, cpd.terms, strict=True)
    ]
    return np.vstack([cpd.intercept, *parts]).T.copy()


def _telling(weights: np.ndarray) -> np.ndarray:
    """Among many states, most rows say nothing about most pairs, and are passed over."""
    return weights * (weights * len(weights) > _NEGLIGIBLE * weights.sum())


def _power_of_two(number: float) -> float:
    return 2.0 ** math.ceil(math.log2(number) - 1e-9)
