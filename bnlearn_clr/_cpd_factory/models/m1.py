"""`m1`: a softmax that is linear in the level numbers of its signed parents."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import optimize, sparse

from bnlearn_clr._core.solvers.interior_point import Polytope, minimize
from bnlearn_clr._core.solvers.laplace import LocalExpansion
from bnlearn_clr._core.solvers.report import Solution
from bnlearn_clr._cpd_factory.family import Family
from bnlearn_clr._cpd_factory.models.base import LogisticModel, Optimum, TableModel
from bnlearn_clr._cpd_factory.models.design import (
    Design,
    Loss,
    count_coefficients,
    count_columns,
    refuse_many_coefficients,
)
from bnlearn_clr._cpd_factory.models.lattice import Edges, Lattice
from bnlearn_clr._cpd_factory.models.softmax import Softmax, SoftmaxLoss, softmax_loss
from bnlearn_clr._data.data import Counts

_MOST_LATTICE_CONSTRAINTS = 3_000
_MOST_LATTICE_COEFFICIENTS = 200
_VIOLATION = 1e-10  # in logits, so at most a quarter of this in probability


class M1(LogisticModel):
    """`m1-ordered` keeps the slopes in order, which is convex. `m1` is refined from there."""

    takes_likelihood_ratio = True

    def resolve(self, family: Family, n_rows: float) -> tuple[TableModel, Family]:
        return self if any(family.signs) else Softmax("softmax"), family

    def n_parameters(self, family: Family) -> int:
        saved = sum(max(n_steps - 1, 0) for n_steps in family.n_steps)
        return count_coefficients(family, count_columns(family) - saved)

    def optimum(self, family: Family, counts: Counts) -> Optimum:
        refuse_many_coefficients(family, family.n_levels - 1)
        design, n_levels = Design(family), counts.weights.shape[1]
        spread, slopes = _slope_columns(design)
        loss = _restricted(softmax_loss(design, counts), spread)
        rising = np.kron(np.diff(np.eye(n_levels), axis=0), np.eye(len(slopes))[slopes])
        start = 0.1 * np.outer(np.linspace(-1, 1, n_levels), slopes).ravel()
        region = Polytope(rising, np.zeros(len(rising)))
        solution = ordered = minimize(loss, region, start)
        form, n_constraints, constraints = "m1-ordered", len(rising), [rising]
        if (
            self.name == "m1"
            and not family.spec.monotone_likelihood_ratio
            and n_levels > 2
            and slopes.any()
        ):
            dominance = _dominance(design, spread, n_levels)
            if dominance is not None:
                solution = _refined(loss, dominance, solution)
                form, n_constraints, constraints = "m1", len(dominance.slack(start)), []
        elif self.name == "m1" and n_levels == 2:
            form = "m1"  # with two levels the forms are the same
        separable = family.spec.prior is None and loss.separable(solution.point, constraints)
        report = solution.report(form, n_constraints, separable=separable)

        def by_state(point: np.ndarray) -> np.ndarray:
            return point.reshape(*point.shape[:-1], n_levels, -1) @ spread.T

        def expansions() -> list[LocalExpansion]:
            """The paper's constraints are not convex, so the ordered form lends `m1` its spread."""
            return [LocalExpansion.at(ordered, loss, region, len(start))]

        return Optimum(design, False, report, solution.point, by_state, expansions)


def _slope_columns(design: Design) -> tuple[np.ndarray, np.ndarray]:
    """Return the map from `m1`'s columns to the design's, and which of the first are slopes."""
    identity = np.eye(design.n_columns)
    columns, slopes = [identity[0]], [False]
    for block in design.blocks:
        ranks = block.group.lattice.ranks[0][block.group.codes]
        if (ranks > 0).any():
            columns.append(np.maximum(ranks, 0) @ identity[block.columns])
            slopes.append(True)
        columns.extend(identity[block.columns][ranks < 0])
        slopes += [False] * int((ranks < 0).sum())
    return np.array(columns).T, np.array(slopes)


def _restricted(loss: SoftmaxLoss, spread: np.ndarray) -> SoftmaxLoss:
    precision = spread.T @ loss.precision @ spread
    mean = np.linalg.solve(precision, spread.T @ loss.precision @ loss.mean.T).T
    remainder = loss.remainder and partial(_restricted_remainder, loss.remainder, spread)
    matrix = loss.matrix @ sparse.csr_array(spread)
    earlier = loss.earlier.restricted(spread) if loss.earlier else None
    return SoftmaxLoss(matrix, loss.weights, precision, mean, remainder, earlier)


def _restricted_remainder(
    remainder: Loss, spread: np.ndarray, coefficients: np.ndarray
) -> tuple[float, np.ndarray]:
    value, gradient = remainder(coefficients @ spread.T)
    return value, gradient @ spread


@dataclass(frozen=True)
class _Dominance:
    """The rise of logit P(Y > j) along each edge. `rows` holds each cell's columns."""

    rows: np.ndarray
    edges: Edges

    def slack(self, point: np.ndarray) -> np.ndarray:
        _, below, above = self._sums(point)
        logits = above - below
        return (logits[self.edges.high] - logits[self.edges.low]).ravel()

    def jacobian(self, point: np.ndarray) -> np.ndarray:
        scores, below, above = self._sums(point)
        higher = np.arange(scores.shape[1]) > np.arange(below.shape[1])[:, None]
        total = np.where(higher, above[:, :, None], below[:, :, None])
        slopes = np.where(higher, 1, -1) * np.exp(scores[:, None] - total)
        by_cell = slopes[..., None] * self.rows[:, None, None]
        return (by_cell[self.edges.high] - by_cell[self.edges.low]).reshape(-1, len(point))

    def _sums(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        scores = self.rows @ point.reshape(-1, self.rows.shape[1]).T
        below = np.logaddexp.accumulate(scores, axis=1)[:, :-1]
        return scores, below, np.logaddexp.accumulate(scores[:, ::-1], axis=1)[:, -2::-1]


def _dominance(design: Design, spread: np.ndarray, n_levels: int) -> _Dominance | None:
    """The paper's constraints, or None where the lattice is too large for them."""
    family = design.family
    too_wide = spread.shape[1] * n_levels > _MOST_LATTICE_COEFFICIENTS
    if too_wide or family.n_cells > 4 * _MOST_LATTICE_CONSTRAINTS:
        return None
    lattice = Lattice([family.ranks(position) for position in range(len(family.parents))])
    if len(lattice.edges.low) * (n_levels - 1) > _MOST_LATTICE_CONSTRAINTS:
        return None
    return _Dominance(design.matrix(lattice.codes.T)[:-1] @ spread, lattice.edges)


def _refined(loss: SoftmaxLoss, dominance: _Dominance, ordered: Solution) -> Solution:
    """The constraints are not convex, which rules out our own solver.

    So SLSQP runs from several starts, and the best feasible end is kept.
    """
    best, lowest = ordered, loss.value(ordered.point)
    scale = max(1.0, lowest)

    def scaled(point: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = loss.value_and_gradient(point)
        return value / scale, gradient / scale

    constraint = {"type": "ineq", "fun": dominance.slack, "jac": dominance.jacobian}
    for start in (ordered.point, ordered.point / 2, 0 * ordered.point):
        found = optimize.minimize(
            scaled,
            start,
            jac=True,
            method="SLSQP",
            constraints=[constraint],
            options={"maxiter": 400, "ftol": 1e-13},
        )
        if found.fun * scale < lowest and dominance.slack(found.x).min() >= -_VIOLATION:
            residual = _residual(loss, dominance, found.x) / scale
            best = replace(ordered, point=found.x, residual=residual, iterations=found.nit)
            lowest = found.fun * scale
    return best


def _residual(loss: SoftmaxLoss, dominance: _Dominance, point: np.ndarray) -> float:
    """The Newton decrement that the active constraints leave unexplained."""
    _, gradient, hessian = loss.expand(point)
    whiten = np.linalg.inv(np.linalg.cholesky(hessian + 1e-6 * np.eye(len(point))))
    active = dominance.jacobian(point)[dominance.slack(point) < 1e-6]
    if not len(active):
        return float(np.sum((whiten @ gradient) ** 2))
    return optimize.nnls(whiten @ active.T, whiten @ gradient, maxiter=10**5)[1] ** 2
