"""A primal-dual interior-point method for smooth convex problems.

Every iterate lies strictly inside the constraints, so they hold even if the solver stops early.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from scipy import sparse
from scipy.linalg.lapack import dpotrf, dpotrs
from scipy.sparse.linalg import splu

from bnlearn_clr._core.solvers.report import OPTIMAL, Solution

TOLERANCE = 1e-9
"""The residual at which the solver stops."""
_MAX_ITERATIONS = 300
_PATIENCE = 10
_TO_BOUNDARY = 0.995

Matrix = Any  # dense or sparse


class Objective(Protocol):
    def expand(self, point: np.ndarray) -> tuple[float, np.ndarray, Matrix]:
        """Return the value, the gradient and the Hessian."""


class Region(Protocol):
    """The points where each of some concave functions, the slacks, is positive."""

    @property
    def curved(self) -> bool: ...

    def slack(self, point: np.ndarray) -> np.ndarray: ...

    def expand(self, point: np.ndarray, duals: np.ndarray) -> tuple[Matrix, Matrix]:
        """Return the slacks' Jacobian, and minus their Hessians weighted by the duals."""


@dataclass(frozen=True)
class Polytope:
    """The region `matrix @ point > bound`."""

    matrix: Matrix
    bound: np.ndarray
    curved: bool = False

    def slack(self, point: np.ndarray) -> np.ndarray:
        return self.matrix @ point - self.bound

    def expand(self, point: np.ndarray, duals: np.ndarray) -> tuple[Matrix, Matrix]:
        return self.matrix, None


@dataclass(frozen=True)
class Quadratic:
    """The objective `point @ matrix @ point / 2 + linear @ point`."""

    matrix: np.ndarray
    linear: np.ndarray

    def value(self, point: np.ndarray) -> float:
        return float(point @ (self.matrix @ point / 2 + self.linear))

    def expand(self, point: np.ndarray) -> tuple[float, np.ndarray, Matrix]:
        return self.value(point), self.matrix @ point + self.linear, self.matrix


def minimize(
    objective: Objective,
    region: Region,
    start: np.ndarray,
    enough: Callable[[np.ndarray], bool] | None = None,
) -> Solution:
    """Minimise from a start strictly inside the region, or stop at a point that is `enough`."""
    point, slack = start, region.slack(start)
    duals, residuals = 0.1 / slack, []
    value, gradient, hessian = objective.expand(point)
    for iteration in range(_MAX_ITERATIONS):  # noqa: B007
        jacobian, curvature = region.expand(point, duals)
        if curvature is not None:
            hessian = hessian + curvature
        solve = _factorize(hessian, jacobian, duals / slack)
        imbalance = gradient - jacobian.T @ duals
        decrement = abs(imbalance @ solve(imbalance))
        residual = (slack @ duals + decrement) / max(1.0, abs(value))
        residuals.append(residual)
        if _settled(residuals) or (enough is not None and enough(point)):
            break
        floor = 0.1 * TOLERANCE * max(1.0, abs(value)) + 0.1 * min(decrement, slack @ duals)
        if region.curved:  # a point that hugs a curved boundary can only creep along it
            floor = max(floor, (0.2 if decrement < 0.1 * slack @ duals else 1.0) * (slack @ duals))
        step, dual_step, barrier = _direction(solve, gradient, jacobian, slack, duals, floor)
        change = jacobian @ step
        slope = gradient @ step - barrier * (change / slack).sum()
        merit = value - barrier * np.log(slack).sum()
        length = _longest(slack, change)
        moved = _backtrack(objective, region, point, step, length, barrier, merit, slope)
        if moved is None:
            break
        point, slack, (value, gradient, hessian) = moved
        duals = duals + _longest(duals, dual_step) * dual_step
    return Solution(point, float(residual), iteration, duals=duals)


def _settled(residuals: list[float]) -> bool:
    """Near a boundary, rounding can leave steps too short to ever reach the tolerance."""
    stalled = len(residuals) > _PATIENCE and residuals[-1] > residuals[-1 - _PATIENCE] / 2
    return residuals[-1] <= (OPTIMAL if stalled else TOLERANCE)


def _direction(
    solve: Callable[[np.ndarray], np.ndarray],
    gradient: np.ndarray,
    jacobian: Matrix,
    slack: np.ndarray,
    duals: np.ndarray,
    least_gap: float,
) -> tuple[np.ndarray, np.ndarray, float]:
    """Mehrotra's predictor and corrector: the primal step, the dual step and the barrier."""
    step = solve(-gradient)
    if not slack.size:
        return step, duals, 0.0
    change = jacobian @ step
    dual_step = -duals * (1 + change / slack)
    gap = slack @ duals
    reached = (slack + _longest(slack, change) * change) @ (
        duals + _longest(duals, dual_step) * dual_step
    )
    barrier = max(gap * min(1.0, reached / gap) ** 3, least_gap) / slack.size
    for aim in (barrier - change * dual_step, barrier):
        step = solve(jacobian.T @ (aim / slack) - gradient)
        change = jacobian @ step
        # The correction is dropped if it turns the step uphill, or into a constraint.
        if gradient @ step < barrier * (change / slack).sum() and _longest(slack, change) > 0.1:
            break
    return step, (aim - duals * change) / slack - duals, barrier


def _backtrack(
    objective: Objective,
    region: Region,
    point: np.ndarray,
    step: np.ndarray,
    length: float,
    barrier: float,
    merit: float,
    slope: float,
) -> tuple[np.ndarray, np.ndarray, tuple] | None:
    """The first trial nearly always holds, so each is expanded in full for the next iteration."""
    rounding = 1e-14 * max(1.0, abs(merit))
    least = 0.2 * region.slack(point) if region.curved else 0.0
    for _ in range(60):
        trial = point + length * step
        slack = region.slack(trial)
        if (slack > least).all():
            expansion = objective.expand(trial)
            reached = expansion[0] - barrier * np.log(slack).sum()
            if reached <= merit + 1e-4 * length * slope + rounding:
                return trial, slack, expansion
        length /= 2
    return None


def _longest(values: np.ndarray, change: np.ndarray) -> float:
    """The step length, at most 1, that keeps positive values positive."""
    fastest = -(change / values).min(initial=0.0)
    return 1.0 if fastest <= _TO_BOUNDARY else _TO_BOUNDARY / fastest


def _factorize(
    hessian: Matrix, jacobian: Matrix, scaling: np.ndarray
) -> Callable[[np.ndarray], np.ndarray]:
    if isinstance(jacobian, np.ndarray):
        system = hessian + (jacobian.T * scaling) @ jacobian
    else:
        barrier = jacobian.T @ sparse.diags_array(scaling) @ jacobian
        if sparse.issparse(hessian):
            system = sparse.csc_array(hessian + barrier)
            system.setdiag(system.diagonal() * (1 + 1e-14))
            symmetric = {"SymmetricMode": True}
            return splu(system, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options=symmetric).solve
        system = barrier.toarray(order="C")
        system += hessian
    factor, failed = dpotrf(system.T, clean=False)  # the same matrix, in LAPACK's order
    jitter = 1e-15
    while failed:  # rounding has made a nearly singular system indefinite
        if jitter > 1:
            raise ValueError("The fit broke down in rounding errors. Rescale the sample weights.")
        factor, failed = dpotrf(system + np.diag(jitter * (1 + system.diagonal())), clean=False)
        jitter *= 10
    return lambda vector: dpotrs(factor, vector)[0]


def widen(matrix: Matrix, column: np.ndarray) -> Matrix:
    """Append the column of one more variable."""
    if isinstance(matrix, np.ndarray):
        return np.column_stack([matrix, column])
    return sparse.hstack([matrix, column[:, None]], format="csr")


def feasible_point(polytope: Polytope, guess: np.ndarray) -> np.ndarray | None:
    """Return a point strictly inside, near the guess, or None if there is none."""
    worst = polytope.slack(guess).min(initial=1.0)
    if worst > 1e-9:
        return guess
    # One more variable lifts every slack. It is pushed down until it is negative.
    lifted = Polytope(widen(polytope.matrix, np.ones(len(polytope.bound))), polytope.bound)
    point = np.append(guess, 1 - worst)
    for stiffness in (1e-2, 1e-5, 1e-8):
        near = Quadratic(stiffness * np.eye(len(point)), np.append(-stiffness * guess, 1.0))
        found = minimize(near, lifted, point, enough=lambda at: at[-1] < -1e-3).point
        if found[-1] < -1e-10:
            return found[:-1]
    return None
