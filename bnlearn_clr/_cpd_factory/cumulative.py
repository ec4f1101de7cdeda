"""Fitting `m2`, `m2a`, `m2b` and `m3`."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import logit

from bnlearn_clr._cpd_factory import prior
from bnlearn_clr._cpd_factory.constraints import Problem
from bnlearn_clr._cpd_factory.design import Design
from bnlearn_clr._cpd_factory.family import Family
from bnlearn_clr._cpd_factory.margins import MarginRegion, margin_region, reach_margins
from bnlearn_clr._cpd_factory.solver import Matrix, Polytope, Quadratic, interior_point, minimize
from bnlearn_clr._cpd_factory.status import is_separable, report
from bnlearn_clr._cpd_factory.tables import LogisticCPD
from bnlearn_clr._kernels.cumulative import cumulative_loss


@dataclass(frozen=True)
class _Loss:
    """Minus the log posterior. `walls` are forms that the prior keeps away from zero."""

    rows: tuple[np.ndarray, ...]
    penalty: Quadratic
    walls: Matrix
    wall_weights: np.ndarray

    def expand(self, point: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        value, gradient, hessian = self.penalty.expand(point)
        half = np.zeros_like(hessian)
        value += cumulative_loss(*self.rows, point, gradient, half)
        hessian = hessian + half + half.T
        if self.wall_weights.size:
            rest = -np.expm1(-(self.walls @ point))
            pull = self.wall_weights * (1 - rest) / rest
            value -= self.wall_weights @ np.log(rest)
            gradient -= self.walls.T @ pull
            hessian += self.walls.T @ (self.walls * (pull / rest)[:, None])
        return value, gradient, hessian


def fit_cumulative(
    family: Family, model: str, settings: np.ndarray, weights: np.ndarray
) -> LogisticCPD:
    """`weights` is (settings, levels of the child)."""
    design, strength = Design(family), family.recipe.prior
    n_levels = weights.shape[1]
    totals = weights.sum(axis=0) + max(1.0, 1e-3 * weights.sum())
    intercepts = -logit(np.cumsum(totals)[:-1] / totals.sum())
    problem = Problem(design, model, family.recipe.keeps_ratios, intercepts)
    region, start = _feasible(problem)
    matrix = design.matrix(settings)
    pseudo_rows = np.full(n_levels, (strength or 0) * prior.PSEUDO_ROWS / n_levels)
    variables = problem.slots.astype(np.uint32).take(matrix.indices, axis=1)
    rows = (
        matrix.indptr.astype(np.int64),
        variables,
        matrix.data,
        np.vstack([weights, pseudo_rows]),
    )
    loss = _Loss(rows, _penalty(problem, strength), *_walls(problem, strength))
    solution = minimize(loss, region, start)
    coefficients = solution.point[problem.slots]
    separable = strength is None and _separable(problem, region, matrix, weights, coefficients)
    ended = report(model, solution, len(region.slack(start)), separable)
    shape = (*family.shape[:-1], n_levels)
    return LogisticCPD(shape, True, coefficients[:, 0].copy(), design.terms(coefficients), ended)


def _separable(
    problem: Problem,
    region: Polytope | MarginRegion,
    matrix: sparse.csr_array,
    weights: np.ndarray,
    coefficients: np.ndarray,
) -> bool:
    """A row wants the curve below its level higher, and the curve above it lower."""
    side, row, curve = np.nonzero([weights[:, 1:], weights[:, :-1]])
    signs, size = 1 - 2 * side, len(problem.start)

    def forms() -> Matrix:
        own = matrix[row].tocoo()
        cells = (own.row, problem.slots[curve[own.row], own.col])
        return sparse.csr_array((own.data * signs[own.row], cells), (len(row), size))

    if isinstance(region, Polytope):
        walls = [region.matrix]
    else:
        walls = [region.polytope.matrix, region.high, -region.low]
    return is_separable(signs * (matrix @ coefficients.T)[row, curve], forms, size, walls)


def _feasible(problem: Problem) -> tuple[Polytope | MarginRegion, np.ndarray]:
    family = problem.design.family
    margins = margin_region(problem)
    polytope = margins.polytope if margins else problem.forms.polytope(len(problem.start))
    start = interior_point(polytope, problem.start)
    if start is None:
        raise ValueError(f"No table of {family.child.name!r} meets its margins and interactions.")
    return (margins, reach_margins(margins, start, family)) if margins else (polytope, start)


def _penalty(problem: Problem, strength: float | None) -> Quadratic:
    size = len(problem.start)
    matrix, linear = prior.RIDGE * np.eye(size), np.zeros(size)
    if strength is not None and problem.design.n_columns > 1:
        gaussian = prior.coefficient_prior(problem.design)
        precision = strength * gaussian.precision(len(problem.slots))
        slots = problem.slots[:, 1:].ravel()
        cells = (slots[:, None] * size + slots).ravel()
        matrix += np.bincount(cells, precision.ravel(), size * size).reshape(size, size)
        linear -= np.bincount(slots, precision @ np.tile(gaussian.mean, len(problem.slots)), size)
    if strength is not None and len(problem.slots) > 2:
        centre = np.zeros((len(problem.slots), size))
        np.put_along_axis(centre, problem.slots, problem.design.average[None], axis=1)
        uneven = np.diff(centre, 2, axis=0)
        matrix += strength * prior.EVEN_GAPS * uneven.T @ uneven
    return Quadratic(matrix, linear)


def _walls(problem: Problem, strength: float | None) -> tuple[Matrix, np.ndarray]:
    size = len(problem.start)
    if strength is None:
        return np.zeros((0, size)), np.zeros(0)
    gaps = problem.gaps.matrix(size)
    return gaps, np.full(gaps.shape[0], strength * prior.GAP_BARRIER)
