"""The log-linear posterior: class scores are an intercept plus a table for each term."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bnlearn_clr._cpd_factory.models.prior import PSEUDO_ROWS
from bnlearn_clr._data.data import Data
from bnlearn_clr._kernels.sums import gather_rows, scatter_rows, softmax_loss
from bnlearn_clr._signed_elr.layout import Layout, Term
from bnlearn_clr._solvers import lbfgs
from bnlearn_clr._solvers.report import Solution

_ADAPTING_WEIGHT = 0.5
"""The degrees of freedom with which a term holds on to its prior variance."""


@dataclass(frozen=True)
class Scales:
    """Logarithms of prior standard deviations: of main effects, of their departures from a
    straight line relative to that, and of interactions."""

    main: float = 0.0
    nonlinear: float = 0.0
    interaction: float = 0.0


@dataclass(frozen=True)
class Model:
    """A fit to `data`. `relevance` multiplies each term's prior variance."""

    data: Data
    layout: Layout
    cells: np.ndarray
    scales: Scales
    relevance: np.ndarray
    solution: Solution

    @classmethod
    def additive(cls, data: Data, layout: Layout, scales: Scales) -> "Model":
        point = np.zeros(layout.n_contrasts * (1 + len(layout.variances)) + layout.signed.size)
        point[: layout.n_contrasts] = (
            np.log(data.count_table([layout.target]) + 0.5) @ layout.contrast_projection
        )
        relevance, start = np.ones(len(layout.terms)), Solution(point, np.inf, 0)
        return cls(data, layout, layout.cells(data), scales, relevance, start)

    @property
    def point(self) -> np.ndarray:
        return self.solution.point

    @property
    def classes(self) -> np.ndarray:
        return self.data.codes[self.layout.target]

    def with_terms(self, terms: Sequence[Term]) -> "Model":
        old = self.layout
        layout = Layout(self.data, old.target, old.bases, old.signed, [*old.terms, *terms])
        n_new = (len(layout.variances) - len(old.variances)) * old.n_contrasts
        return replace(
            self,
            layout=layout,
            cells=layout.cells(self.data),
            relevance=np.append(self.relevance, np.ones(len(terms))),
            solution=Solution(np.pad(self.point, (0, n_new)), np.inf, 0),
        )

    def deviation(self, order: np.ndarray | int) -> np.ndarray:
        """The prior standard deviation of a term of so many columns."""
        return np.exp(np.where(order == 1, self.scales.main, self.scales.interaction))

    @cached_property
    def prior_variances(self) -> np.ndarray:
        layout = self.layout
        deviations = self.deviation(layout.orders) * np.exp(
            self.scales.nonlinear * layout.nonlinear
        )
        return np.repeat(
            layout.variances * deviations**2 * self.relevance[layout.owners], layout.n_contrasts
        )

    @cached_property
    def log_shares(self) -> np.ndarray:
        counts = self.data.count_table([self.layout.target]) + 0.5
        return np.log(counts / counts.sum())

    def scores(self, point: np.ndarray, cells: np.ndarray) -> np.ndarray:
        sums = np.tile(point[: self.layout.n_contrasts], (len(cells), 1))
        gather_rows(cells, self.layout.tables(point), sums)
        return sums @ self.layout.contrasts.T

    def held_out_scores(self, data: Data) -> np.ndarray:
        return self.scores(self.point, self.layout.cells(data))

    def residuals(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row's gradient and curvature of the loss, as (rows, contrasts)."""
        data, contrasts = self.data, self.layout.contrasts
        excess = self.scores(self.point, self.cells)
        softmax_loss(excess, self.classes, data.weights)
        shares = excess / data.weights[:, None]
        shares[np.arange(data.n_rows), self.classes] += 1
        spread = np.maximum(shares @ contrasts**2 - (shares @ contrasts) ** 2, 0)
        return excess @ contrasts, spread * data.weights[:, None]

    def curvatures(self) -> tuple[np.ndarray, np.ndarray]:
        """The loss's second derivative in each intercept and in each coefficient."""
        by_row, layout = self.residuals()[1], self.layout
        by_cell = np.zeros((layout.first_cells[-1], layout.n_contrasts))
        scatter_rows(self.cells, by_row, by_cell)
        return by_row.sum(axis=0), layout.by_coefficient(by_cell, squared=True)

    def objective(self, point: np.ndarray) -> tuple[float, np.ndarray]:
        layout, data = self.layout, self.data
        intercept, signed, coefficients = layout.split(point)
        excess = self.scores(point, self.cells)
        loss = softmax_loss(excess, self.classes, data.weights)
        excess = excess @ layout.contrasts
        by_cell = np.zeros((layout.first_cells[-1], layout.n_contrasts))
        scatter_rows(self.cells, excess, by_cell)
        pull = coefficients / self.prior_variances
        penalty, by_intercept = self._intercept_penalty(intercept)
        loss += penalty + (pull @ coefficients + signed @ signed) / 2
        if signed.size:
            by_table = (
                by_cell[layout.first_cells[len(layout.terms)] :] @ layout.contrast_projection.T
            )
            signed = signed + layout.signed.gradient(signed, by_table)
        parts = [excess.sum(axis=0) + by_intercept, signed, layout.by_coefficient(by_cell) + pull]
        return loss, np.concatenate(parts)

    def _intercept_penalty(self, intercept: np.ndarray) -> tuple[float, np.ndarray]:
        """Pseudo-rows of every class, at the average setting, keep the intercept finite."""
        layout = self.layout
        logs = layout.contrasts @ intercept
        logs -= np.logaddexp.reduce(logs)
        penalty, by_score = -PSEUDO_ROWS * logs.mean(), PSEUDO_ROWS * (np.exp(logs) - 1 / len(logs))
        if layout.signed.size and len(logs) > 2:
            of_shape, by_shape = layout.signed.shape_penalty(logs)
            penalty, by_score = penalty + of_shape, by_score + by_shape
        return penalty, by_score @ layout.contrasts

    def fitted(self, tolerance: float) -> "Model":
        of_intercept, of_terms = self.curvatures()
        of_signed = self.layout.signed.curvature(self.data.weights.sum())
        curvature = [of_intercept + 0.1, of_signed + 1, of_terms + 1 / self.prior_variances]
        scaling = 1 / np.concatenate(curvature)
        return replace(
            self, solution=lbfgs.minimize(self.objective, self.point, scaling, tolerance)
        )

    def adapted(self) -> "Model":
        """Give more prior variance to the terms that have used theirs, and less to the rest."""
        layout, variances = self.layout, self.prior_variances
        owners, coefficients = (
            np.repeat(layout.owners, layout.n_contrasts),
            layout.split(self.point)[2],
        )
        # The rows' information about each coefficient, times its prior variance.
        information_ratio = self.curvatures()[1] * variances
        freedom = np.bincount(
            owners, information_ratio / (1 + information_ratio), len(layout.terms)
        )
        used = np.bincount(owners, coefficients**2 / variances, len(layout.terms))
        relevance, is_main = self.relevance.copy(), np.diff(layout.starts) == 1
        for kind in (is_main, ~is_main):
            if used[kind].sum() > 0:
                share = used[kind] * freedom[kind].sum() / used[kind].sum()
                relevance[kind] *= (share + _ADAPTING_WEIGHT) / (freedom[kind] + _ADAPTING_WEIGHT)
        return replace(self, relevance=relevance)
