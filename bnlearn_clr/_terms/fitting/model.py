"""The log-linear posterior: class scores are a sum of tables, one for each term."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bnlearn_clr._core.solvers import lbfgs
from bnlearn_clr._core.solvers.report import Solution
from bnlearn_clr._cpd_factory.models.prior import PSEUDO_ROWS
from bnlearn_clr._data.data import Data, Dataset
from bnlearn_clr._terms.fitting import rows
from bnlearn_clr._terms.fitting.bases import column_bases
from bnlearn_clr._terms.fitting.layout import Layout
from bnlearn_clr._terms.fitting.monotone import Lift
from bnlearn_clr._terms.fitting.prior import Prior
from bnlearn_clr._terms.fitting.rows import Term

_SAMPLE_ROWS = 2**16
# The second differences of the class scores at the average setting: their expected size, and the
# precisions with which they have that size and equal one another.
_PEAK, _PEAK_PRECISION, _EVEN_PRECISION = 2.2, 0.2, 1.6


@dataclass(frozen=True)
class Model:
    """A fit to `data`. A `sample` of the rows serves where an estimate will do.

    `to_logits` maps the contrasts between classes to the logits of `rows.py`.
    """

    data: Dataset
    sample: Data
    target: int
    to_logits: np.ndarray
    prior: Prior
    solution: Solution
    lift: Lift | None

    @classmethod
    def additive(
        cls, data: Dataset, target: int, columns: Sequence[int], signs: Mapping[int, int]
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
        to_logits = np.zeros((len(projection), rows.padded(len(projection))))
        to_logits[:, : len(projection)] = (contrasts[1:] - contrasts[0]).T
        sample, lift = data.sample(_SAMPLE_ROWS, strata=target), _lift(data, target, prior)
        return cls(data, sample, target, to_logits, prior, Solution(start, np.inf, 0), lift)

    def with_terms(self, terms: Sequence[Term], scales: Sequence[float]) -> "Model":
        layout = Layout(self.layout.bases, [*self.layout.terms, *terms])
        start = np.pad(self.point, [(0, len(layout.variances) - len(self.point)), (0, 0)])
        prior = self.prior.extended(layout, scales)
        lift = _lift(self.data, self.target, prior)
        return replace(self, prior=prior, lift=lift, solution=Solution(start, np.inf, 0))

    def on(self, data: Dataset) -> "Model":
        """The same model, not yet fitted, on some of its rows."""
        return replace(self, data=data, solution=Solution(np.zeros(self.point.shape), np.inf, 0))

    @property
    def layout(self) -> Layout:
        return self.prior.layout

    @property
    def point(self) -> np.ndarray:
        """The coefficients, as (functions, contrasts)."""
        return self.solution.point

    @property
    def contrasts(self) -> np.ndarray:
        """As (classes, contrasts)."""
        return self.layout.bases[self.target].functions

    @cached_property
    def logit_tables(self) -> np.ndarray:
        tables = self.layout.tables(self.point @ self.to_logits)
        if self.lift:
            self.lift.apply(tables)
        return tables

    @property
    def tables(self) -> np.ndarray:
        """The class scores, as (cells, classes)."""
        return self.logit_tables @ self.to_scores

    @property
    def to_scores(self) -> np.ndarray:
        return np.linalg.pinv(self.to_logits) @ self.contrasts.T

    @cached_property
    def shares(self) -> np.ndarray:
        """Of the classes in each row of the sample."""
        return self.shares_of(self.sample)

    def shares_of(self, block: Data) -> np.ndarray:
        logits = self.layout.cells.sums(block, self.logit_tables)
        return rows.class_shares(logits, len(self.contrasts))

    @cached_property
    def information(self) -> np.ndarray:
        """The loss's second derivative in each coefficient."""
        given = self.layout.cells, self.logit_tables, self.contrasts
        by_cell = self.data.blocks.sum(rows.curvatures, *given)
        return self.layout.by_function(by_cell, squared=True)[:, : self.point.shape[1]]

    def objective(self, point: np.ndarray) -> tuple[float, np.ndarray]:
        """Minus the log posterior, and its gradient."""
        layout, tables = self.layout, self.layout.tables(point @ self.to_logits)
        back = self.lift.apply(tables) if self.lift else None
        loss, by_cell = self.data.blocks.sum(
            rows.loss_and_slopes, self.target, layout.cells, tables
        )
        if back:
            back(by_cell)
        offsets, stretching = self.prior.offsets(point)
        gradient = offsets / self.prior.variances
        loss += stretching + np.vdot(gradient, offsets) / 2
        penalty, by_intercept = self._intercept_penalty(point[0])
        gradient[0] += by_intercept
        return loss + penalty, gradient + layout.by_function(by_cell) @ self.to_logits.T

    def fitted(self, tolerance: float, prior: Prior | None = None) -> "Model":
        """Go on to the posterior's mode, perhaps under another prior."""
        model = self if prior is None else replace(self, prior=prior)
        scaling = 1 / (self.information + 1 / model.prior.variances)
        solution = lbfgs.minimize(model.objective, self.point, scaling, tolerance)
        return replace(model, solution=solution)

    def _intercept_penalty(self, intercept: np.ndarray) -> tuple[float, np.ndarray]:
        """Pseudo-rows of every class, at the average setting, keep the intercept finite.

        There, classes whose order signs vouch for are expected to have a smooth, single peak.
        """
        logs = self.contrasts @ intercept
        logs -= np.logaddexp.reduce(logs)
        penalty, by_score = (
            -PSEUDO_ROWS * logs.sum() / len(logs),
            PSEUDO_ROWS * (np.exp(logs) - 1 / len(logs)),
        )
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


def _lift(data: Dataset, target: int, prior: Prior) -> Lift | None:
    levels = {v: np.arange(data.variables[v].n_levels)[::sign] for v, sign in prior.signs.items()}
    return Lift(prior.layout, levels, data.variables[target].size) if levels else None
