"""Losses on logits. Any of them can be given to a fitter whose logits are a sum of tables."""

import math
from dataclasses import dataclass
from typing import Protocol, Self

import numpy as np
from scipy.special import expit

from bnlearn_clr._core.kernels import softmax as kernels
from bnlearn_clr._data.data import Data, Dataset
from bnlearn_clr._data.stacked import Stack


class Loss(Protocol):
    def __call__(self, block: Data, logits: np.ndarray) -> float:
        """Return minus the weighted log-likelihood, and replace the logits by its gradient.

        `logits` is (rows, logits).
        """


@dataclass(frozen=True)
class Hessian:
    """Each row's second derivatives in the class scores: its weight times diag(p) - p p'.

    Any curvature h of a single logit has this form, with p = (1/2, 1/2) and the weight 4 h.
    """

    probabilities: np.ndarray
    weights: np.ndarray

    def along(self, directions: np.ndarray) -> np.ndarray:
        """The curvature along each of these (classes, directions), as (rows, directions)."""
        variances = self.probabilities @ directions**2 - (self.probabilities @ directions) ** 2
        return self.weights[:, None] * np.maximum(variances, 0)

    def multiply(self, logits: np.ndarray) -> None:
        """Multiply (rows, vectors, logits) in place."""
        kernels.multiply_by_hessian(self.probabilities, self.weights, logits)


class SmoothLoss(Loss, Protocol):
    """A loss on logits against the first class, with what Laplace's approximation needs too."""

    def hessian(self, block: Data, logits: np.ndarray) -> Hessian: ...

    def refitted(self, data: Dataset, stack: Stack, tables: np.ndarray) -> Self:
        """With the best values of any parameters of its own. It is itself if it has them."""


@dataclass(frozen=True)
class Multinomial:
    """The log loss of a softmax. A logit is against the first state of the `target`."""

    target: int

    def __call__(self, block: Data, logits: np.ndarray) -> float:
        return kernels.log_loss(logits, block.codes[self.target], block.weights)

    def hessian(self, block: Data, logits: np.ndarray) -> Hessian:
        return Hessian(kernels.probabilities(logits), block.weights)

    def refitted(self, data: Dataset, stack: Stack, tables: np.ndarray) -> Self:
        return self


@dataclass(frozen=True)
class Ordinal:
    """Logit j is that of P(target > j). The loss is infinite where a row's two curves cross."""

    target: int

    def __call__(self, block: Data, logits: np.ndarray) -> float:
        """log(s(a) - s(b)) = log s(a) + log s(-b) + log(1 - exp(b - a)), for the logistic s."""
        rows, levels = np.arange(len(logits)), block.codes[self.target]
        curves = np.pad(logits, [(0, 0), (1, 1)], constant_values=(np.inf, -np.inf))
        below, above = curves[rows, levels], curves[rows, levels + 1]
        if (below <= above).any():
            return math.inf
        gap = -np.expm1(above - below)
        pull, gradient = (1 - gap) / gap, np.zeros(curves.shape)
        gradient[rows, levels] = -expit(-below) - pull
        gradient[rows, levels + 1] = expit(above) + pull
        np.multiply(gradient[:, 1:-1], block.weights[:, None], out=logits)
        losses = np.logaddexp(0, -below) + np.logaddexp(0, above) - np.log(gap)
        return float(block.weights @ losses)


def loss_and_gradient(
    block: Data, loss: Loss, stack: Stack, tables: np.ndarray
) -> tuple[float, np.ndarray]:
    """The loss when the logits are the sum of these tables, and its gradient in them."""
    logits = stack.gather(block, tables)
    return loss(block, logits), stack.scatter(block, logits)


def softmax_loss_and_gradient(
    block: Data, target: int, stack: Stack, scores: np.ndarray
) -> tuple[float, np.ndarray]:
    """The same for tables that have a score for every class, the first included."""
    loss, gradient = loss_and_gradient(block, Multinomial(target), stack, logits_of(scores))
    return loss, np.column_stack([-gradient.sum(axis=1), gradient])


def logits_of(scores: np.ndarray) -> np.ndarray:
    """From a score for each class, on the last axis, to logits against the first class."""
    return scores[..., 1:] - scores[..., :1]
