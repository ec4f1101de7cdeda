"""A normal approximation to exp(-loss) around a constrained optimum."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.linalg import cho_solve, cholesky, solve_triangular
from scipy.special import erfcx

from bnlearn_clr._core.solvers.interior_point import Objective, Region
from bnlearn_clr._core.solvers.report import Solution

_MOST_ROUNDS = 60
_DAMPING = 0.5  # every constraint is updated at once, which overshoots where they are alike
_SETTLED = 0.01  # in standard deviations; far below the noise of a thousand draws
_FARTHEST = 100.0  # beyond this many standard deviations, a truncated variance is all rounding


@dataclass(frozen=True)
class LocalExpansion:
    """The loss at a step d from the optimum is `gradient @ d + d @ hessian @ d / 2`.

    Steps are allowed where `constraints @ d + slack > 0`. At the optimum, the gradient is the push
    of those walls: `duals @ constraints`.
    """

    hessian: np.ndarray
    duals: np.ndarray
    constraints: np.ndarray
    slack: np.ndarray

    @classmethod
    def free(cls, hessian: np.ndarray) -> "LocalExpansion":
        return cls(hessian, np.zeros(0), np.zeros((0, len(hessian))), np.zeros(0))

    @classmethod
    def at(cls, found: Solution, loss: Objective, region: Region, size: int) -> "LocalExpansion":
        """Keep the first `size` variables, and the constraints that involve no others.

        Later variables only bound sums of these. They have no prior, and so no posterior.
        """
        jacobian = sparse.csr_array(region.expand(found.point, found.duals)[0])
        kept = np.flatnonzero(abs(jacobian[:, size:]).sum(axis=1) == 0)
        constraints = jacobian[kept][:, :size].toarray()
        hessian = loss.expand(found.point)[2][:size, :size]
        return cls(hessian, found.duals[kept], constraints, region.slack(found.point)[kept])

    def times(self, weight: float) -> "LocalExpansion":
        return replace(self, hessian=weight * self.hessian, duals=weight * self.duals)

    def steps(self, n_draws: int, rng: np.random.Generator) -> np.ndarray:
        """Draw (draws, variables) from a normal with the truncated density's first two moments."""
        mean, root = self._moments()
        noise = rng.standard_normal((len(mean), (n_draws + 1) // 2))
        half = solve_triangular(root, noise, lower=True, trans="T").T
        return mean + np.vstack([half, -half])[:n_draws]

    def axes(self, most: int) -> np.ndarray:
        """Steps (axes, variables) whose outer products sum to the inverse of the Hessian.

        With more than `most` variables there are only so many, and that holds on average.
        """
        root = _root(self.hessian)
        if len(root) <= most:
            units = np.eye(len(root))
        else:
            units = np.random.default_rng(0).choice([-1, 1], (len(root), most)) / np.sqrt(most)
        return solve_triangular(root, units, lower=True, trans="T").T

    def _moments(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the precision's Cholesky factor, by expectation propagation.

        Each constraint's wall is replaced by a factor exp(pull f - stiffness f^2 / 2) in its
        f = constraint @ d. Given the others, that factor gives f the moments that the wall would.
        """
        if not len(self.constraints):
            return np.zeros(len(self.hessian)), _root(self.hessian)
        rows, duals = self.constraints, self._bounded_duals()
        # Start from the exponential tail at each wall that holds the optimum. From the optimum of
        # the loss alone, walls that are only in the way would stiffen too, and then fight.
        stiffness, pull, before = duals**2, 2 * duals, np.array(np.inf)
        for _ in range(_MOST_ROUNDS):
            total = self.hessian + (rows.T * np.maximum(stiffness, 0)) @ rows
            root = _root(total)
            mean = cho_solve((root, True), (pull - duals) @ rows)
            variance = (solve_triangular(root, rows.T, lower=True) ** 2).sum(axis=0)
            spread, centre = np.sqrt(variance), rows @ mean
            if (np.abs([centre, spread] - before) <= _SETTLED * spread).all():
                break
            before = np.array([centre, spread])
            precision = np.maximum(1 / variance - stiffness, 1e-9 / variance)
            shift = centre / variance - pull
            inside, narrowed = _truncated(shift / precision, precision**-0.5, -self.slack)
            stiffness += _DAMPING * (1 / narrowed - precision - stiffness)
            pull += _DAMPING * (inside / narrowed - shift - pull)
        return mean, root

    def _bounded_duals(self) -> np.ndarray:
        """A harder push would press the draws no closer to a wall, and only cost precision."""
        spread = solve_triangular(_root(self.hessian), self.constraints.T, lower=True)
        return self.duals / np.maximum(1, self.duals * np.linalg.norm(spread, axis=0) / _FARTHEST)


def _root(precision: np.ndarray) -> np.ndarray:
    # Rounding could otherwise make a direction that no row informs curve the wrong way.
    firmer = precision.T.copy(order="F")
    np.fill_diagonal(firmer, (1 + 1e-12) * precision.diagonal())
    return cholesky(firmer, lower=True, overwrite_a=True)


def _truncated(mean: np.ndarray, sd: np.ndarray, bound: np.ndarray) -> tuple[np.ndarray, ...]:
    """The mean and variance of a normal, given that it exceeds the bound."""
    z = (bound - mean) / sd
    hazard = np.sqrt(2 / np.pi) / erfcx(z / np.sqrt(2))
    far, rate = z > _FARTHEST, np.maximum(z, _FARTHEST)  # there the tail is exponential
    excess = np.where(far, 1 / rate, hazard - z)
    return bound + sd * excess, sd**2 * np.where(far, rate**-2, 1 - hazard * excess)
