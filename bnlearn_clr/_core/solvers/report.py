"""What a solver found, and how well."""

from dataclasses import dataclass, field

import numpy as np

OPTIMAL = 1e-7
"""The largest residual that counts as optimal."""
APPROXIMATE = 1e-2
"""The largest residual at which a method may choose to stop, as its last digits are only noise."""


@dataclass(frozen=True)
class Report:
    """`status` is "optimal", "approximate", "separable" or "not converged"."""

    model: str
    status: str = "optimal"
    residual: float = 0.0
    iterations: int = 0
    n_constraints: int = 0


@dataclass(frozen=True)
class Solution:
    """`residual` estimates how far the value is from the optimum, relative to max(1, |value|).

    `early` says that the solver was asked for less than the optimum. `duals` are the constraints'
    Lagrange multipliers.
    """

    point: np.ndarray
    residual: float
    iterations: int
    early: bool = False
    duals: np.ndarray = field(default_factory=lambda: np.zeros(0))

    def report(self, model: str, n_constraints: int = 0, *, separable: bool = False) -> Report:
        if self.residual <= OPTIMAL:
            status = "separable" if separable else "optimal"
        elif self.early and self.residual <= APPROXIMATE:
            status = "approximate"
        else:
            status = "not converged"
        return Report(model, status, float(self.residual), self.iterations, n_constraints)


def gain_left(earlier: float, later: float, slowest: float) -> float:
    """The rest of the geometric series that two successive gains begin (Aitken's estimate)."""
    rate = min(later / max(earlier, 1e-300), slowest)
    return float(later * rate / (1 - rate))
