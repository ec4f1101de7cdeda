"""A regression on terms: some rows, a loss, a Gaussian prior, and the mode found so far."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bnlearn_clr._core.graph import Nodes
from bnlearn_clr._core.solvers import lbfgs
from bnlearn_clr._core.solvers.report import Solution
from bnlearn_clr._cpd_factory.losses import Hessian, SmoothLoss, logits_of, loss_and_gradient
from bnlearn_clr._cpd_factory.models.prior import PSEUDO_ROWS
from bnlearn_clr._data.data import Data, Dataset
from bnlearn_clr._data.stacked import Stack
from bnlearn_clr._terms.fitting.bases import column_bases
from bnlearn_clr._terms.fitting.expansion import Expansion
from bnlearn_clr._terms.fitting.monotone import SignCorrection
from bnlearn_clr._terms.fitting.prior import Prior

ROUGH = 1e-3
"""The relative tolerance of a fit that only serves the next step."""

_SAMPLE_ROWS = 2**16
_MOST_TURNS = 4
# The second differences of the class scores at the average row: their expected size, and the
# precisions with which they have that size and equal one another.
_PEAK, _PEAK_PRECISION, _EVEN_PRECISION = 2.2, 0.2, 1.6


@dataclass(frozen=True)
class Regression:
    """A `sample` of the rows serves where an estimate will do.

    The coefficients are of contrasts between classes, and the loss takes logits against the first.
    Signs hold `across` rows, or else only within each; see `monotone.py`.
    """

    data: Dataset
    sample: Data
    target: int
    loss: SmoothLoss
    prior: Prior
    solution: Solution
    correction: SignCorrection | None
    across: bool

    @classmethod
    def additive(
        cls,
        data: Dataset,
        target: int,
        loss: SmoothLoss,
        columns: Sequence[int],
        signs: Mapping[int, int],
        across: bool = True,
    ) -> "Regression":
        """An intercept and these columns' main effects, not yet fitted. No cell may be blank."""
        signs = {v: s for v, s in signs.items() if v in columns and data.variables[v].n_levels > 1}
        bases = column_bases(data, target, signs)
        expansion = Expansion(bases, [(), *((v,) for v in columns)])
        # Class scores as contrasts, less what all classes share.
        contrasts = bases[target].functions
        projection = np.linalg.inv(np.column_stack([contrasts, np.ones(len(contrasts))]))[:-1]
        prior = Prior.additive(expansion, signs, projection @ np.arange(len(contrasts)))
        start = np.zeros(prior.mean.shape)
        start[0] = projection @ np.log(data.count_table([target]) + 0.5)
        sample = data.sample(_SAMPLE_ROWS, strata=target)
        correction, unfitted = _correction(data, target, prior, across), Solution(start, np.inf, 0)
        return cls(data, sample, target, loss, prior, unfitted, correction, across)

    def with_terms(self, terms: Sequence[Nodes], scales: Sequence[float]) -> "Regression":
        expansion = Expansion(self.expansion.bases, [*self.expansion.terms, *terms])
        start = np.pad(self.point, [(0, len(expansion.variances) - len(self.point)), (0, 0)])
        prior = self.prior.extended(expansion, scales)
        correction = _correction(self.data, self.target, prior, self.across)
        return replace(
            self, prior=prior, correction=correction, solution=Solution(start, np.inf, 0)
        )

    def within(self, columns: Set[int], near: "Regression") -> "Regression":
        """Only the terms of these columns, not yet fitted. They start as they are in `near`."""
        prior = self.prior.within(columns)
        start = np.zeros(prior.mean.shape)
        for term in set(near.expansion.terms).intersection(prior.expansion.terms):
            start[prior.expansion.span(term)] = near.point[near.expansion.span(term)]
        signs = {v: sign for v, sign in self.prior.signs.items() if v in columns}
        correction = _correction(self.data, self.target, replace(prior, signs=signs), self.across)
        return replace(
            self, prior=prior, correction=correction, solution=Solution(start, np.inf, 0)
        )

    def on(self, data: Dataset) -> "Regression":
        """The same regression, not yet fitted, on some of its rows."""
        return replace(self, data=data, solution=Solution(np.zeros(self.point.shape), np.inf, 0))

    @property
    def expansion(self) -> Expansion:
        return self.prior.expansion

    @property
    def point(self) -> np.ndarray:
        """The coefficients, as (functions, contrasts)."""
        return self.solution.point

    @cached_property
    def contrasts(self) -> np.ndarray:
        """As (classes, contrasts)."""
        return self.expansion.bases[self.target].functions

    @cached_property
    def to_logits(self) -> np.ndarray:
        """As (contrasts, logits)."""
        return logits_of(self.contrasts.T)

    @cached_property
    def tables(self) -> np.ndarray:
        """As (cells, logits)."""
        tables = self.expansion.tables(self.point @ self.to_logits)
        if self.correction:
            self.correction.apply(tables)
        return tables

    def logits(self, block: Data) -> np.ndarray:
        return self.expansion.stack.gather(block, self.tables)

    @cached_property
    def hessian(self) -> Hessian:
        """Of the loss in each row of the sample."""
        return self.loss.hessian(self.sample, self.logits(self.sample))

    @cached_property
    def slopes(self) -> np.ndarray:
        """The loss's gradient in each row of the sample, as (rows, contrasts)."""
        self.loss(self.sample, gradient := self.logits(self.sample))
        return gradient @ self.to_logits.T

    @cached_property
    def information(self) -> np.ndarray:
        """The loss's second derivative in each coefficient."""
        given = self.loss, self.expansion.stack, self.tables, self.contrasts
        return self.expansion.by_function(self.data.blocks.sum(_curvatures, *given), squared=True)

    def objective(self, point: np.ndarray) -> tuple[float, np.ndarray]:
        """Minus the log posterior, and its gradient."""
        expansion, tables = self.expansion, self.expansion.tables(point @ self.to_logits)
        backward = self.correction.apply(tables) if self.correction else None
        value, by_cell = self.data.blocks.sum(loss_and_gradient, self.loss, expansion.stack, tables)
        if backward:
            backward(by_cell)
        offsets, stretching = self.prior.offsets(point)
        gradient = offsets / self.prior.variances
        value += stretching + np.vdot(gradient, offsets) / 2
        penalty, by_intercept = self._intercept_penalty(point[0])
        gradient[0] += by_intercept
        return value + penalty, gradient + expansion.by_function(by_cell) @ self.to_logits.T

    def fitted(self, tolerance: float, prior: Prior | None = None) -> "Regression":
        """Go on to the posterior's mode, perhaps under another prior."""
        start = self if prior is None else replace(self, prior=prior)
        scaling = 1 / (self.information + 1 / start.prior.variances)
        solution = lbfgs.minimize(start.objective, self.point, scaling, tolerance)
        return replace(start, solution=solution)

    def with_best_loss(self) -> "Regression":
        """Fit the loss's own parameters and the coefficients in turn."""
        model = self
        for _ in range(_MOST_TURNS):
            loss = model.loss.refitted(model.data, model.expansion.stack, model.tables)
            if loss is model.loss:
                break
            model = replace(model, loss=loss).fitted(ROUGH)
        return model

    def _intercept_penalty(self, intercept: np.ndarray) -> tuple[float, np.ndarray]:
        """Pseudo-rows of every class, at the average row, keep the intercept finite.

        There, classes whose order signs vouch for are expected to have a smooth, single peak.
        """
        logs = self.contrasts @ intercept
        logs -= np.logaddexp.reduce(logs)
        penalty = -PSEUDO_ROWS * logs.sum() / len(logs)
        by_score = PSEUDO_ROWS * (np.exp(logs) - 1 / len(logs))
        if self.prior.signs and len(logs) > 2:
            bends = np.diff(logs, 2) + _PEAK
            pull = _PEAK_PRECISION * bends + _EVEN_PRECISION * (bends - bends.mean())
            penalty += pull @ bends / 2
            by_score += np.convolve(pull, (1, -2, 1))
        return penalty, by_score @ self.contrasts


def _curvatures(
    block: Data, loss: SmoothLoss, stack: Stack, tables: np.ndarray, contrasts: np.ndarray
) -> np.ndarray:
    """The loss's second derivative in each contrast of each cell."""
    return stack.scatter(block, loss.hessian(block, stack.gather(block, tables)).along(contrasts))


def _correction(data: Dataset, target: int, prior: Prior, across: bool) -> SignCorrection | None:
    levels = {v: np.array(data.variables[v].rising(sign)) for v, sign in prior.signs.items()}
    return (
        SignCorrection(prior.expansion, levels, data.variables[target].size, across)
        if levels
        else None
    )
