"""The log-linear posterior: class scores are an intercept plus a table for each term."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bnlearn_clr._cpd_factory.descent import converge
from bnlearn_clr._cpd_factory.prior import PSEUDO_ROWS
from bnlearn_clr._data.data import Data
from bnlearn_clr._kernels.sums import gather_rows, scatter_rows, softmax_loss
from bnlearn_clr._loglinear.layout import Layout, Term

_ADAPTING_WEIGHT = 0.5
"""The degrees of freedom with which a term holds on to its prior variance."""


@dataclass(frozen=True)
class Scales:
    """Logarithms of prior standard deviations: of main effects, of their departures from a
    straight line relative to that, and of interactions."""

    main: float = 0.0
    bends: float = 0.0
    interaction: float = 0.0


@dataclass(frozen=True)
class Model:
    """A fit to `data`. `relevance` multiplies each term's prior variance."""

    data: Data
    layout: Layout
    cells: np.ndarray
    scales: Scales
    relevance: np.ndarray
    point: np.ndarray

    @classmethod
    def additive(cls, data: Data, layout: Layout, scales: Scales) -> "Model":
        point = np.zeros(layout.depth * (1 + len(layout.variances)) + layout.signed.size)
        point[: layout.depth] = np.log(data.count_table([data.target]) + 0.5) @ layout.onto
        return cls(data, layout, layout.cells(data), scales, np.ones(len(layout.terms)), point)

    def with_terms(self, terms: Sequence[Term]) -> "Model":
        old = self.layout
        layout = Layout(self.data, old.bases, old.signed, [*old.terms, *terms])
        return replace(
            self,
            layout=layout,
            cells=layout.cells(self.data),
            relevance=np.append(self.relevance, np.ones(len(terms))),
            point=np.pad(self.point, (0, (len(layout.variances) - len(old.variances)) * old.depth)),
        )

    def deviation(self, order: np.ndarray | int) -> np.ndarray:
        """The prior standard deviation of a term of so many columns."""
        return np.exp(np.where(order == 1, self.scales.main, self.scales.interaction))

    @cached_property
    def prior_variances(self) -> np.ndarray:
        layout = self.layout
        deviations = self.deviation(layout.orders) * np.exp(self.scales.bends * layout.bends)
        return np.repeat(
            layout.variances * deviations**2 * self.relevance[layout.owners], layout.depth
        )

    @cached_property
    def log_shares(self) -> np.ndarray:
        counts = self.data.count_table([self.data.target]) + 0.5
        return np.log(counts / counts.sum())

    def scores(self, point: np.ndarray, cells: np.ndarray) -> np.ndarray:
        sums = np.tile(point[: self.layout.depth], (len(cells), 1))
        gather_rows(cells, self.layout.tables(point), sums)
        return sums @ self.layout.contrasts.T

    def held_out_scores(self, data: Data) -> np.ndarray:
        return self.scores(self.point, self.layout.cells(data))

    def residuals(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row's gradient and curvature of the loss, as (rows, contrasts)."""
        data, contrasts = self.data, self.layout.contrasts
        excess = self.scores(self.point, self.cells)
        softmax_loss(excess, data.classes, data.weights)
        shares = excess / data.weights[:, None]
        shares[np.arange(data.n_rows), data.classes] += 1
        spread = np.maximum(shares @ contrasts**2 - (shares @ contrasts) ** 2, 0)
        return excess @ contrasts, spread * data.weights[:, None]

    def curvatures(self) -> tuple[np.ndarray, np.ndarray]:
        """The loss's second derivative in each intercept and in each coefficient."""
        by_row, layout = self.residuals()[1], self.layout
        by_cell = np.zeros((layout.first_cells[-1], layout.depth))
        scatter_rows(self.cells, by_row, by_cell)
        return by_row.sum(axis=0), layout.by_coefficient(by_cell, squared=True)

    def objective(self, point: np.ndarray) -> tuple[float, np.ndarray]:
        layout, data = self.layout, self.data
        intercept, signed, coefficients = layout.split(point)
        excess = self.scores(point, self.cells)
        loss = softmax_loss(excess, data.classes, data.weights)
        excess = excess @ layout.contrasts
        by_cell = np.zeros((layout.first_cells[-1], layout.depth))
        scatter_rows(self.cells, excess, by_cell)
        pull = coefficients / self.prior_variances
        penalty, by_intercept = self._intercept_penalty(intercept)
        loss += penalty + (pull @ coefficients + signed @ signed) / 2
        if signed.size:
            by_table = by_cell[layout.first_cells[len(layout.terms)] :] @ layout.onto.T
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
        point = converge(self.objective, self.point, 1 / np.concatenate(curvature), tolerance)
        return replace(self, point=point)

    def adapted(self) -> "Model":
        """Give more prior variance to the terms that have used theirs, and less to the rest."""
        layout, variances = self.layout, self.prior_variances
        owners, coefficients = np.repeat(layout.owners, layout.depth), layout.split(self.point)[2]
        seen = self.curvatures()[1] * variances
        freedom = np.bincount(owners, seen / (1 + seen), len(layout.terms))
        used = np.bincount(owners, coefficients**2 / variances, len(layout.terms))
        relevance, is_main = self.relevance.copy(), np.diff(layout.starts) == 1
        for kind in (is_main, ~is_main):
            if used[kind].sum() > 0:
                share = used[kind] * freedom[kind].sum() / used[kind].sum()
                relevance[kind] *= (share + _ADAPTING_WEIGHT) / (freedom[kind] + _ADAPTING_WEIGHT)
        return replace(self, relevance=relevance)
