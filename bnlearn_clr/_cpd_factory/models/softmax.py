"""A softmax: the table of an unordered child, and the first stage of `m1`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import sparse
from scipy.linalg.lapack import dtrtri
from scipy.special import log_softmax

from bnlearn_clr._core.limits import MAX_COEFFICIENTS
from bnlearn_clr._core.solvers import lbfgs
from bnlearn_clr._core.solvers.gram import Gram
from bnlearn_clr._core.solvers.interior_point import Polytope, minimize
from bnlearn_clr._core.solvers.laplace import LocalExpansion
from bnlearn_clr._core.solvers.report import Solution
from bnlearn_clr._cpd_factory.family import Family
from bnlearn_clr._cpd_factory.models import prior
from bnlearn_clr._cpd_factory.models.base import LogisticModel, Optimum
from bnlearn_clr._cpd_factory.models.curvature import EarlierLoss, earlier_loss
from bnlearn_clr._cpd_factory.models.design import (
    Design,
    Loss,
    count_coefficients,
    count_columns,
    refuse_many_coefficients,
)
from bnlearn_clr._cpd_factory.models.separation import is_separable
from bnlearn_clr._data.data import Counts

_MOST_NEWTON_COEFFICIENTS = 800


@dataclass(frozen=True)
class SoftmaxLoss:
    """Minus the log posterior of coefficients (states, columns), flattened.

    Each state's coefficients have a Gaussian prior with this `precision` about its row of `mean`.
    """

    matrix: sparse.csr_array
    weights: np.ndarray
    precision: np.ndarray
    mean: np.ndarray
    remainder: Loss | None = None
    earlier: EarlierLoss | None = None

    def value(self, point: np.ndarray) -> float:
        return self.value_and_gradient(point)[0]

    def log_probabilities(self, point: np.ndarray) -> np.ndarray:
        return log_softmax(self.matrix @ point.reshape(self.mean.shape).T, axis=1)

    def value_and_gradient(self, point: np.ndarray) -> tuple[float, np.ndarray]:
        log_probabilities = self.log_probabilities(point)
        offset = point.reshape(self.mean.shape) - self.mean
        excess = np.exp(log_probabilities) * self.weights.sum(axis=1, keepdims=True) - self.weights
        pull = offset @ self.precision
        value = (pull * offset).sum() / 2 - (self.weights * log_probabilities).sum()
        gradient = (self.matrix.T @ excess).T + pull
        if rest := self.remainder or self.earlier:  # a sample is never added to earlier rows
            more, slopes = rest(point.reshape(self.mean.shape))
            value, gradient = value + more, gradient + slopes
        return value, gradient.ravel()

    def expand(self, point: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        n_states, n_columns = self.mean.shape
        probabilities, totals = np.exp(self.log_probabilities(point)), self.weights.sum(axis=1)
        hessian = np.kron(np.eye(n_states), self.precision)
        diagonal = np.einsum("kikj->kij", hessian.reshape(n_states, n_columns, n_states, n_columns))
        for first in range(0, len(probabilities), 4096):
            at = slice(first, first + 4096)
            rows = self.matrix[at].toarray() * np.sqrt(totals[at, None])
            spread = (probabilities[at, :, None] * rows[:, None]).reshape(len(rows), -1)
            hessian -= spread.T @ spread
            diagonal += (spread.T @ rows).reshape(n_states, n_columns, n_columns)
        if self.earlier:
            hessian += self.earlier.hessian()
        return *self.value_and_gradient(point), hessian

    def expansions(self, point: np.ndarray) -> Iterator[LocalExpansion]:
        """The whole Hessian, or where that is too large, a block for each state."""
        if len(point) <= MAX_COEFFICIENTS:
            yield LocalExpansion.free(self.expand(point)[2])
            return
        gram = Gram(self.matrix)
        for state, probabilities in enumerate(np.exp(self.log_probabilities(point)).T):
            curvature = self.weights.sum(axis=1) * probabilities * (1 - probabilities)
            earlier = self.earlier.by_logit()[state] if self.earlier else 0
            yield LocalExpansion.free(gram(curvature) + self.precision + earlier)

    def separable(self, point: np.ndarray, constraints: Sequence[np.ndarray] = ()) -> bool:
        """A configuration wants its commonest state to beat those unseen, and to tie the rest."""
        if self.earlier:
            return False
        logs, best = self.log_probabilities(point), self.weights.argmax(axis=1)
        others = np.arange(len(self.mean)) != best[:, None]
        row, state = np.nonzero(others & self.weights.any(axis=1, keepdims=True))
        logits = np.where(self.weights[row, state], 0, logs[row, best[row]] - logs[row, state])

        def design() -> sparse.csr_array:
            entries, shape = self.matrix[row].tocoo(), (len(row), len(point))
            at, n_columns = entries.row, entries.shape[1]
            winners, losers = (
                sparse.csr_array((entries.data, (at, k[at] * n_columns + entries.col)), shape)
                for k in (best[row], state)
            )
            return winners - losers

        return is_separable(logits, design, len(point), constraints)


def softmax_loss(design: Design, counts: Counts) -> SoftmaxLoss:
    strength, n_states = design.family.spec.prior, counts.weights.shape[1]
    precision = prior.RIDGE * np.eye(design.n_columns)
    mean = np.zeros((n_states, design.n_columns))
    if strength is not None:
        gaussian = prior.coefficient_prior(design)
        # A logit is a difference of two states' coefficients, so each has half its variance.
        precision[1:, 1:] += 2 * strength * np.linalg.inv(gaussian.common + gaussian.separate)
        mean[:, 1:] = np.outer(np.linspace(-0.5, 0.5, n_states), gaussian.mean)
    pseudo_rows = np.full(n_states, (strength or 0) * prior.PSEUDO_ROWS / n_states)
    matrix, weights = design.matrix(counts.configurations), np.vstack([counts.weights, pseudo_rows])
    rest = (
        design.remainder(counts, cumulative=False),
        earlier_loss(design, counts, cumulative=False),
    )
    return SoftmaxLoss(matrix, weights, precision, mean, *rest)


class Softmax(LogisticModel):
    """What the other logistic models resolve to when the child has no order."""

    def n_parameters(self, family: Family) -> int:
        return count_coefficients(family, count_columns(family))

    def optimum(self, family: Family, counts: Counts) -> Optimum:
        if any(term.sign for term in family.spec.interactions):
            name = family.child.name
            raise ValueError(f"A synergy needs an ordered child, and {name!r} has no order.")
        refuse_many_coefficients(family, 1)
        design = Design(family)
        loss = softmax_loss(design, counts)
        start = np.zeros(loss.mean.size)
        if len(start) <= _MOST_NEWTON_COEFFICIENTS:
            solution = minimize(loss, Polytope(np.zeros((0, len(start))), np.zeros(0)), start)
        else:
            solution = _quasi_newton(loss)
        separable = family.spec.prior is None and loss.separable(solution.point)
        report = solution.report(self.name, separable=separable)

        def by_state(point: np.ndarray) -> np.ndarray:
            return point.reshape(*point.shape[:-1], *loss.mean.shape)

        expansions = partial(loss.expansions, solution.point)
        return Optimum(design, False, report, solution.point, by_state, expansions)


def _quasi_newton(loss: SoftmaxLoss) -> Solution:
    """L-BFGS, in coordinates where the Hessian at equal probabilities is nearly the identity."""
    gram = Gram(loss.matrix)(loss.weights.sum(axis=1)) / len(loss.mean) + loss.precision
    if loss.earlier:
        gram += loss.earlier.by_logit().mean(axis=0)
    whiten = dtrtri(np.linalg.cholesky(gram), lower=True)[0]

    def restore(point: np.ndarray) -> np.ndarray:
        return (point.reshape(loss.mean.shape) @ whiten).ravel()

    def whitened(point: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = loss.value_and_gradient(restore(point))
        return value, (gradient.reshape(loss.mean.shape) @ whiten.T).ravel()

    start = np.zeros(loss.mean.size)
    found = lbfgs.minimize(whitened, start, np.ones(len(start)), 1e-13, 5000)
    return replace(found, point=restore(found.point))
