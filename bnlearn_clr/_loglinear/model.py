"""The log-linear posterior: class scores are a sum of tables, one for each term."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import softmax

from bnlearn_clr._cpd_factory.models.prior import PSEUDO_ROWS
from bnlearn_clr._data.data import Data
from bnlearn_clr._kernels.sums import softmax_loss
from bnlearn_clr._loglinear.bases import column_bases
from bnlearn_clr._loglinear.layout import Layout, Term
from bnlearn_clr._loglinear.monotone import Lift
from bnlearn_clr._loglinear.prior import Prior
from bnlearn_clr._solvers import lbfgs
from bnlearn_clr._solvers.report import Solution

# The second differences of the class scores at the average setting: their expected size, and the
# precisions with which they have that size and equal one another.
_PEAK, _PEAK_PRECISION, _EVEN_PRECISION = 2.2, 0.2, 1.6


@dataclass(frozen=True)
class Model:
    """A fit to `data`. `cells` is each row's cell in each term's table."""

    data: Data
    target: int
    prior: Prior
    cells: np.ndarray
    solution: Solution
    lift: Lift | None

    @classmethod
    def additive(
        cls, data: Data, target: int, columns: Sequence[int], signs: Mapping[int, int]
    ) -> "Model":
        signs = {v: s for v, s in signs.items() if v in columns and data.variables[v].n_levels > 1}
        bases = column_bases(data, target, signs)
        layout = Layout(bases, [(), *((v,) for v in columns)])
        # Class scores as contrasts, less what all classes share.
        contrasts = bases[target].functions
        projection = np.linalg.inv(np.column_stack([contrasts, np.ones(len(contrasts))]))[:-1]
        prior = Prior.additive(layout, signs, projection @ np.arange(len(contrasts)))
        start = np.zeros(prior.mean.shape)
        start[0] = projection @ np.log(data.count_table([target]) + 0.5)
        return cls(
            data,
            target,
            prior,
            layout.cells(data.codes),
            Solution(start, np.inf, 0),
            _lift(data, target, prior),
        )

    def with_terms(self, terms: Sequence[Term], scales: Sequence[float]) -> "Model":
        layout = Layout(self.layout.bases, [*self.layout.terms, *terms])
        start = np.pad(self.point, [(0, len(layout.variances) - len(self.point)), (0, 0)])
        prior = self.prior.extended(layout, scales)
        return replace(
            self,
            prior=prior,
            lift=_lift(self.data, self.target, prior),
            cells=layout.cells(self.data.codes),
            solution=Solution(start, np.inf, 0),
        )

    def on(self, weights: np.ndarray) -> "Model":
        """The same model, not yet fitted, with other weights on its rows."""
        rows = np.flatnonzero(weights)
        data = replace(self.data.take(rows), weights=weights[rows])
        start = Solution(np.zeros(self.point.shape), np.inf, 0)
        return replace(self, data=data, cells=self.cells[rows], solution=start)

    @property
    def layout(self) -> Layout:
        return self.prior.layout

    @property
    def point(self) -> np.ndarray:
        """The coefficients, as (functions, contrasts)."""
        return self.solution.point

    @property
    def classes(self) -> np.ndarray:
        return self.data.codes[self.target]

    @property
    def contrasts(self) -> np.ndarray:
        """As (classes, contrasts)."""
        return self.layout.bases[self.target].functions

    @cached_property
    def tables(self) -> np.ndarray:
        """As (cells, classes)."""
        tables = self.layout.tables(self.point)
        if self.lift:
            self.lift.apply(tables)
        return tables @ self.contrasts.T

    @cached_property
    def scores(self) -> np.ndarray:
        """As (rows, classes)."""
        return self.layout.sum_tables(self.tables, self.cells)

    @cached_property
    def shares(self) -> np.ndarray:
        return softmax(self.scores, axis=1)

    @cached_property
    def information(self) -> np.ndarray:
        """The loss's second derivative in each coefficient."""
        by_row = derivatives(self.shares, self.classes, self.data.weights, self.contrasts)[1]
        return self.layout.by_function(self.layout.by_cell(by_row, self.cells), squared=True)

    def objective(self, point: np.ndarray) -> tuple[float, np.ndarray]:
        """Minus the log posterior, and its gradient."""
        layout, tables = self.layout, self.layout.tables(point)
        back = self.lift.apply(tables) if self.lift else None
        excess = layout.sum_tables(tables, self.cells) @ self.contrasts.T
        loss = softmax_loss(excess, self.classes, self.data.weights)
        by_cell = layout.by_cell(excess @ self.contrasts, self.cells)
        if back:
            back(by_cell)
        offsets, stretching = self.prior.offsets(point)
        gradient = offsets / self.prior.variances
        loss += stretching + np.vdot(gradient, offsets) / 2
        penalty, by_intercept = self._intercept_penalty(point[0])
        gradient[0] += by_intercept
        return loss + penalty, gradient + layout.by_function(by_cell)

    def fitted(self, tolerance: float) -> "Model":
        """Go on to the posterior's mode."""
        scaling = 1 / (self.information + 1 / self.prior.variances)
        return replace(
            self, solution=lbfgs.minimize(self.objective, self.point, scaling, tolerance)
        )

    def _intercept_penalty(self, intercept: np.ndarray) -> tuple[float, np.ndarray]:
        """Pseudo-rows of every class, at the average setting, keep the intercept finite.

        There, classes whose order signs vouch for are expected to have a smooth, single peak.
        """
        logs = self.contrasts @ intercept
        logs -= np.logaddexp.reduce(logs)
        penalty, by_score = -PSEUDO_ROWS * logs.mean(), PSEUDO_ROWS * (np.exp(logs) - 1 / len(logs))
        if self.prior.signs and len(logs) > 2:
            differences = np.diff(logs, 2) + _PEAK
            pull = _PEAK_PRECISION * differences + _EVEN_PRECISION * (
                differences - differences.mean()
            )
            penalty, by_score = (
                penalty + pull @ differences / 2,
                by_score + np.convolve(pull, (1, -2, 1)),
            )
        return penalty, by_score @ self.contrasts


def _lift(data: Data, target: int, prior: Prior) -> Lift | None:
    levels = {v: np.arange(data.variables[v].n_levels)[::sign] for v, sign in prior.signs.items()}
    return Lift(prior.layout, levels, target) if levels else None


def derivatives(
    shares: np.ndarray, classes: np.ndarray, weights: np.ndarray, contrasts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's slope and curvature of the log loss, as (rows, contrasts)."""
    mean = shares @ contrasts
    spread = np.maximum(shares @ contrasts**2 - mean**2, 0)
    return (mean - contrasts[classes]) * weights[:, None], spread * weights[:, None]
