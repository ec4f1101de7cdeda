"""The probability margin, imposed only where the other parents contribute least and most."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.special import expit, log_expit

from bnlearn_clr._core.solvers.interior_point import Matrix, Polytope, Quadratic, minimize, widen
from bnlearn_clr._cpd_factory.family import Family
from bnlearn_clr._cpd_factory.models.constraints import ConstraintMatrix, CumulativeProblem, Part

_ROOM = 1e-5
"""The fraction by which a start must exceed the margins."""


@dataclass(frozen=True)
class MarginRegion:
    """A polytope, and log(s(high @ z) - s(low @ z)) > log_margins + lift @ z.

    The left side is concave, so the region is convex.
    """

    polytope: Polytope
    low: Matrix
    high: Matrix
    log_margins: np.ndarray
    lift: np.ndarray
    curved: bool = True

    def slack(self, point: np.ndarray) -> np.ndarray:
        low, high = self.low @ point, self.high @ point
        rest = np.maximum(-np.expm1(np.minimum(low - high, 0)), 1e-300)
        rise = log_expit(high) + log_expit(-low) + np.log(rest)
        excess = rise - self.log_margins - self.lift @ point
        return np.concatenate([self.polytope.slack(point), excess])

    def expand(self, point: np.ndarray, duals: np.ndarray) -> tuple[Matrix, Matrix]:
        low, high = self.low @ point, self.high @ point
        pull = np.exp(low - high) / -np.expm1(low - high)
        rows = self.high * (expit(-high) + pull)[:, None] - self.low * (expit(low) + pull)[:, None]
        duals = duals[len(self.polytope.bound) :]
        curvature = sum(
            _dense(form.T @ (form * (duals * second)[:, None]))
            for form, second in (
                (self.high, expit(high) * expit(-high)),
                (self.low, expit(low) * expit(-low)),
                (self.high - self.low, pull * (1 + pull)),
            )
        )
        rows = _dense(rows) - self.lift
        if sparse.issparse(self.polytope.matrix):
            return sparse.vstack([self.polytope.matrix, sparse.csr_array(rows)], "csr"), curvature
        return np.vstack([self.polytope.matrix, rows]), curvature


def margin_region(problem: CumulativeProblem) -> MarginRegion | None:
    """Add the two ends to the problem and return its region; None if there is no such margin."""
    blocks = problem.design.blocks
    margins = [problem.edge_margins(block, "probability") for block in blocks]
    bound = [i for i, margin in enumerate(margins) if margin is not None]
    if not bound:
        return None
    ends = {i: _ends(problem, i) for i in range(len(blocks)) if bound != [i]}
    low, high, log_margins = ConstraintMatrix(), ConstraintMatrix(), []
    for i, (block, margin) in enumerate(zip(blocks, margins, strict=True)):
        if margin is None:
            continue
        edges, others = block.group.lattice.edges, [ends[h] for h in ends if h != i]
        for end in (0, 1) if others else (0,):
            row = np.concatenate([[1.0], *(other[end][0][0] for other in others)])
            rest = np.hstack([problem.parameter_index[:, :1], *(other[end][1] for other in others)])
            for side, cells in ((low, edges.low), (high, edges.high)):
                part = (block.group.basis[cells], problem.variables(block))
                side.add([part, (np.tile(row, (len(cells), 1)), rest)])
            log_margins.append(margin.ravel())
    flat, size = np.concatenate(log_margins), len(problem.start)
    used = np.flatnonzero(flat)
    lows, highs = (_dense(side.matrix(size)[used]) for side in (low, high))
    return MarginRegion(
        problem.constraints.polytope(size), lows, highs, np.log(flat[used]), np.zeros(size)
    )


def _ends(problem: CumulativeProblem, index: int) -> tuple[Part, Part]:
    """Single rows that bound what a block contributes, from below and from above."""
    block = problem.design.blocks[index]
    floors, ceilings, variables = block.group.floors, block.group.ceilings, problem.variables(block)
    if len(floors) == 1:
        return (floors, variables), (ceilings, variables)
    one = np.ones((1, 1))
    least = problem.least_of([(floors, variables)])
    return (one, least), (-one, problem.least_of([(-ceilings, variables)]))


def reach_margins(region: MarginRegion, start: np.ndarray, family: Family) -> np.ndarray:
    """Move from inside the polytope to inside the margins, by scaling them up from near zero."""
    n_linear = len(region.polytope.bound)
    shortfall = region.slack(start)[n_linear:].min()
    if shortfall > 0.01:
        return start
    low, high, constraints = (
        widen(matrix, np.zeros(matrix.shape[0]))
        for matrix in (region.low, region.high, region.polytope.matrix)
    )
    last = np.append(np.zeros(len(start)), 1.0)
    scaled = MarginRegion(
        replace(region.polytope, matrix=constraints), low, high, region.log_margins, last
    )
    first, best = np.append(start, shortfall - 1), -np.inf
    # The barrier would push the logits far out, where no curvature is left to bring them back.
    # So they are held near zero, and let go only as far as the margins need.
    for stiffness in (1e-3, 1e-5, 1e-8):
        largest = Quadratic(np.diag(stiffness * (1 - last)), -last)
        # The largest scale lies on the boundary, which is a poor start: stop once there is room.
        point = minimize(largest, scaled, first, lambda at: at[-1] > _ROOM).point
        if point[-1] > _ROOM:
            return point[:-1]
        best = max(best, point[-1])
    raise infeasible(family, np.exp(region.log_margins), float(np.exp(best - _ROOM)))


def infeasible(family: Family, margins: np.ndarray, scale: float) -> ValueError:
    if np.ptp(margins) < 1e-12:
        bound = f"it must be below {margins[0] * scale:.4g}"
    else:
        bound = f"scale the margins by a factor below {scale:.4g}"
    return ValueError(
        f"The probability margin of {family.child.name!r} is infeasible: no table of this model "
        f"can rise so much at every step. With these parents {bound}."
    )


def _dense(matrix: Matrix) -> np.ndarray:
    return matrix.toarray() if sparse.issparse(matrix) else matrix
