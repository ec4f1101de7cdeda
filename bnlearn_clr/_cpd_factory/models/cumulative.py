"""`m2`, `m2a`, `m2b` and `m3`: each logit P(Y > j) is an intercept plus a term per parent."""

from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
from scipy import sparse
from scipy.special import expit, logit

from bnlearn_clr._core.solvers.gram import Gram
from bnlearn_clr._core.solvers.interior_point import (
    Matrix,
    Polytope,
    Quadratic,
    feasible_point,
    minimize,
)
from bnlearn_clr._core.solvers.laplace import LocalExpansion
from bnlearn_clr._cpd_factory.family import Family
from bnlearn_clr._cpd_factory.models import prior
from bnlearn_clr._cpd_factory.models.base import LogisticModel, Optimum, TableModel
from bnlearn_clr._cpd_factory.models.constraints import CumulativeProblem
from bnlearn_clr._cpd_factory.models.curvature import EarlierLoss, earlier_loss
from bnlearn_clr._cpd_factory.models.design import (
    Design,
    Loss,
    count_coefficients,
    count_columns,
    refuse_many_coefficients,
)
from bnlearn_clr._cpd_factory.models.margins import MarginRegion, margin_region, reach_margins
from bnlearn_clr._cpd_factory.models.separation import is_separable
from bnlearn_clr._cpd_factory.models.softmax import Softmax
from bnlearn_clr._data.data import Counts
from bnlearn_clr._data.knowledge.interactions import Interaction
from bnlearn_clr._data.knowledge.margins import MARGINS

# "auto" frees every interaction once a small table has this many rows to a cell.
_SATURATED_ROWS_PER_CELL = 25
_MOST_SATURATED_CELLS = 128


class Cumulative(LogisticModel):
    """The four models differ only in their constraints, which `constraints.py` picks by name."""

    takes_interactions = takes_likelihood_ratio = True
    takes_margins = MARGINS

    def resolve(self, family: Family, n_rows: float) -> tuple[TableModel, Family]:
        child = family.child
        ordered = any(family.signs) or child.size <= 2 or (child.ordered and not child.n_outside)
        return self if ordered else Softmax("softmax"), family

    def n_parameters(self, family: Family) -> int:
        n_shared = sum(family.n_steps) if family.spec.monotone_likelihood_ratio else 0
        return count_coefficients(family, count_columns(family) - n_shared, n_shared)

    def optimum(self, family: Family, counts: Counts) -> Optimum:
        if self.name == "m2a" and family.n_levels != 2:
            raise ValueError(
                f"'m2a' is for two levels, but {family.child.name!r} has {family.n_levels}. "
                "Use 'm2' or 'm3'."
            )
        refuse_many_coefficients(family, family.n_levels - 1)
        return _fit(family, self.name, counts)


class Automatic(Cumulative):
    """Picks a cumulative model by the number of rows."""

    def resolve(self, family: Family, n_rows: float) -> tuple[TableModel, Family]:
        spec, model = family.spec, super().resolve(family, n_rows)[0]
        if model is not self:
            return model, family
        plain = not (spec.interactions or spec.margins) and spec.prior is not None
        most_cells = int(min(_MOST_SATURATED_CELLS, n_rows / _SATURATED_ROWS_PER_CELL))
        if plain and family.n_cells <= most_cells:
            family = replace(family, spec=replace(spec, interactions=(Interaction((), None, 0),)))
        if family.n_levels == 2:
            return Cumulative("m2a"), family
        # The prior holds the curves together while rows are few. Without it, constraints must.
        few = spec.prior is None and n_rows < 5 * (family.child.size - 1) * count_columns(family)
        return Cumulative("m2b" if few else "m2"), family


class _RowLoss:
    """Minus the log-likelihood of these `weights` (rows, levels), or infinity where curves cross.

    Curve j has the variables `index[j]`. With s for the logistic function, a level between the
    logits a and b has log(s(a) - s(b)) = log s(a) + log s(-b) + log(1 - exp(b - a)).
    """

    def __init__(self, matrix: sparse.csr_array, weights: np.ndarray, index: np.ndarray) -> None:
        self.matrix, self.transposed, self.gram, self.index = matrix, matrix.T, Gram(matrix), index
        self.below, self.above = weights.T[:-1].copy(), weights.T[1:].copy()
        self.inner = np.nonzero(self.below[1:])
        self.block = cache(lambda j, k: _block(index[j], index[k]))

    def add(self, point: np.ndarray, gradient: np.ndarray, hessian: np.ndarray) -> float:
        """Return the loss, and add its derivatives to these."""
        logits, (curve, row) = (self.matrix @ point[self.index].T).T.copy(), self.inner
        gaps, between = logits[curve, row] - logits[curve + 1, row], self.below[curve + 1, row]
        if (gaps <= 0).any():
            return np.inf
        high, low, both = expit(logits), expit(-logits), self.below + self.above
        slopes, curvatures = self.below * high - self.above * low, both * high * low
        rest, ties = -np.expm1(-gaps), np.zeros(logits.shape)  # of each curve to the next, if any
        pull = between * (1 - rest) / rest
        slopes[curve, row] -= pull
        slopes[curve + 1, row] += pull
        ties[curve, row] = pull / rest
        np.add.at(gradient, self.index, (self.transposed @ slopes.T).T)
        for j, curvature in enumerate(curvatures):
            hessian[self.block(j, j)] += self.gram(curvature + ties[j] + ties[j - 1])
            if j:
                tied = self.gram(ties[j - 1])
                hessian[self.block(j, j - 1)] -= tied
                hessian[self.block(j - 1, j)] -= tied
        wrong_side = np.where(logits > 0, self.below, -self.above) * logits
        value = wrong_side.sum() - np.vdot(both, np.log1p(-np.minimum(high, low)))
        return float(value - between @ np.log(rest))


def _block(rows: np.ndarray, columns: np.ndarray) -> tuple:
    """An index into a matrix. Slices are much the faster, where they will do."""
    if (np.diff([rows, columns]) == 1).all():
        return slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)
    return np.ix_(rows, columns)


@dataclass(frozen=True)
class _CumulativeLoss:
    """Minus the log posterior. A barrier keeps the `gaps` between curves away from zero."""

    rows: _RowLoss
    penalty: Quadratic
    gaps: Matrix
    barrier_weights: np.ndarray
    remainder: Loss | None = None

    def expand(self, point: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        value, gradient, hessian = self.penalty.expand(point)
        value += self.rows.add(point, gradient, hessian := hessian.copy())
        if self.remainder and value < np.inf:
            more, slopes = self.remainder(point)
            value += more
            gradient += slopes
        if self.barrier_weights.size:
            rest = -np.expm1(-(self.gaps @ point))
            pull = self.barrier_weights * (1 - rest) / rest
            value -= self.barrier_weights @ np.log(rest)
            gradient -= self.gaps.T @ pull
            hessian += self.gaps.T @ (self.gaps * (pull / rest)[:, None])
        return value, gradient, hessian


def _fit(family: Family, model: str, counts: Counts) -> Optimum:
    design, strength, weights = Design(family), family.spec.prior, counts.weights
    n_levels = weights.shape[1]
    totals = counts.totals + max(1.0, 1e-3 * counts.totals.sum())
    intercepts = -logit(np.cumsum(totals)[:-1] / totals.sum())
    problem = CumulativeProblem(design, model, family.spec.monotone_likelihood_ratio, intercepts)
    region, start = _feasible(problem)
    matrix = design.matrix(counts.configurations)
    pseudo_rows = np.full(n_levels, (strength or 0) * prior.PSEUDO_ROWS / n_levels)
    rows = _RowLoss(matrix, np.vstack([weights, pseudo_rows]), problem.parameter_index)
    remainder = design.remainder(counts, cumulative=True)
    remainder = remainder and partial(_by_variable, remainder, problem.parameter_index)
    penalty = _penalty(problem, strength)
    if earlier := earlier_loss(design, counts, cumulative=True):
        penalty = _with_earlier(penalty, earlier, problem.parameter_index.ravel())
    loss = _CumulativeLoss(rows, penalty, *_gap_barrier(problem, strength), remainder)
    solution = minimize(loss, region, start)
    coefficients = solution.point[problem.parameter_index]
    separable = not (strength or earlier) and _separable(
        problem, region, matrix, weights, coefficients
    )
    report = solution.report(model, len(region.slack(start)), separable=separable)
    size = problem.parameter_index.max() + 1

    def by_curve(point: np.ndarray) -> np.ndarray:
        found = point[..., problem.parameter_index]
        return _exactly_summable(found) if problem.shared else found

    def expansions() -> list[LocalExpansion]:
        return [LocalExpansion.at(solution, loss, region, size)]

    return Optimum(design, True, report, solution.point[:size], by_curve, expansions)


def _by_variable(loss: Loss, index: np.ndarray, point: np.ndarray) -> tuple[float, np.ndarray]:
    value, gradient = loss(point[index])
    return value, np.bincount(index.ravel(), gradient.ravel(), len(point))


def _with_earlier(penalty: Quadratic, earlier: EarlierLoss, index: np.ndarray) -> Quadratic:
    """`index` gives each coefficient's variable."""
    choice = sparse.eye(len(penalty.linear), format="csr")[index]
    matrix, linear = choice.T @ earlier.hessian() @ choice, choice.T @ earlier.linear.ravel()
    return Quadratic(penalty.matrix + matrix, penalty.linear + linear)


def _exactly_summable(coefficients: np.ndarray) -> np.ndarray:
    """Round off the last bits, so that no sum of a curve's coefficients is rounded again.

    Curves that share their steps then keep exactly the same gap along a signed parent. The gap of
    a class with no rows can be near rounding itself, and `class_prior` magnifies it greatly.
    """
    unit = np.spacing(2 * np.abs(coefficients).sum(axis=-1).max(axis=-1))[..., None, None]
    return np.round(coefficients / unit) * unit


def _separable(
    problem: CumulativeProblem,
    region: Polytope | MarginRegion,
    matrix: sparse.csr_array,
    weights: np.ndarray,
    coefficients: np.ndarray,
) -> bool:
    """A row wants the curve below its level higher, and the curve above it lower."""
    side, row, curve = np.nonzero([weights[:, 1:], weights[:, :-1]])
    signs, size = 1 - 2 * side, len(problem.start)

    def design() -> Matrix:
        entries = matrix[row].tocoo()
        cells = (entries.row, problem.parameter_index[curve[entries.row], entries.col])
        return sparse.csr_array((entries.data * signs[entries.row], cells), (len(row), size))

    if isinstance(region, Polytope):
        constraints = [region.matrix]
    else:
        constraints = [region.polytope.matrix, region.high, -region.low]
    return is_separable(signs * (matrix @ coefficients.T)[row, curve], design, size, constraints)


def _feasible(problem: CumulativeProblem) -> tuple[Polytope | MarginRegion, np.ndarray]:
    family = problem.design.family
    margins = margin_region(problem)
    polytope = margins.polytope if margins else problem.constraints.polytope(len(problem.start))
    start = feasible_point(polytope, problem.start)
    if start is None:
        raise ValueError(f"No table of {family.child.name!r} meets its margins and interactions.")
    return (margins, reach_margins(margins, start, family)) if margins else (polytope, start)


def _penalty(problem: CumulativeProblem, strength: float | None) -> Quadratic:
    size = len(problem.start)
    matrix, linear = prior.RIDGE * np.eye(size), np.zeros(size)
    if strength is not None and problem.design.n_columns > 1:
        gaussian = prior.coefficient_prior(problem.design)
        precision = strength * gaussian.precision(len(problem.parameter_index))
        index = problem.parameter_index[:, 1:].ravel()
        cells = (index[:, None] * size + index).ravel()
        matrix += np.bincount(cells, precision.ravel(), size * size).reshape(size, size)
        linear -= np.bincount(
            index, precision @ np.tile(gaussian.mean, len(problem.parameter_index)), size
        )
    if strength is not None and len(problem.parameter_index) > 2:
        centre = np.zeros((len(problem.parameter_index), size))
        np.put_along_axis(centre, problem.parameter_index, problem.design.average[None], axis=1)
        uneven = np.diff(centre, 2, axis=0)
        matrix += strength * prior.EVEN_GAPS * uneven.T @ uneven
    return Quadratic(matrix, linear)


def _gap_barrier(problem: CumulativeProblem, strength: float | None) -> tuple[Matrix, np.ndarray]:
    size = len(problem.start)
    if strength is None:
        return np.zeros((0, size)), np.zeros(0)
    gaps = problem.gaps.matrix(size)
    return gaps, np.full(gaps.shape[0], strength * prior.GAP_BARRIER)
