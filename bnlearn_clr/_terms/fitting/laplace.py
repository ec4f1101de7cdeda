"""Laplace's Gaussian approximation about the mode: how much of the prior the rows have pinned down.

In units of the prior's standard deviations the posterior precision is I + A, where A is the rows'
information. A product with A is one pass over the sample, so systems are solved by conjugate
gradients, many at once. Arrays are (functions, systems, contrasts). Every random number has a fixed
seed, and belongs to a coefficient.
"""

from functools import cache

import numpy as np
from scipy.linalg import hadamard

from bnlearn_clr._cpd_factory.losses import Hessian
from bnlearn_clr._cpd_factory.models.prior import PSEUDO_ROWS
from bnlearn_clr._data.data import systematic_sample
from bnlearn_clr._terms.fitting.regression import Regression

_MOST_ROWS = 2**14
# A model's systems are as many as its budget of table look-ups in a pass allows.
_PROBE_WORK, _PROBES = 2**19, (1, 4, 8, 16)
_TOLERANCE, _MOST_ITERATIONS = 3e-3, 40


def deviations(model: Regression) -> np.ndarray:
    """Each function's standard deviation before any row is seen, but after the pseudo-rows."""
    precisions = 1 / model.prior.variances
    precisions[0] += PSEUDO_ROWS / len(model.contrasts)
    return precisions**-0.5


def thinned(sizes: np.ndarray, most: int, least: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
    """Sample systematically, in proportion to size. Return the places, and their chances.

    Sizes below `least` are thinned even if there is room.
    """
    spacing = least
    if len(sizes) > most:
        falling = np.sort(sizes)[::-1]
        rest = np.cumsum(falling[::-1])[::-1][:most]
        spacing = max(least, (rest / np.arange(most, 0, -1)).min())
    chances = np.minimum(sizes / spacing, 1) if spacing else np.ones(len(sizes))
    places = systematic_sample(chances)
    return places, chances[places]


class Laplace:
    def __init__(self, model: Regression) -> None:
        self.model, self.deviations = model, deviations(model)[:, :, None]
        self.rows, self.hessian = model.sample, model.hessian
        if self.rows.n_rows > _MOST_ROWS:
            probabilities, weights = self.hessian.probabilities, self.hessian.weights
            kept, chances = thinned(weights * (1 - probabilities.max(axis=1)), _MOST_ROWS)
            self.rows = self.rows.take(kept)
            self.hessian = Hessian(probabilities[kept], weights[kept] / chances)
        self.diagonal = 1 + model.information[:, None] * self.deviations**2

    def effective_df(self) -> np.ndarray:
        """How many of each function's coefficients the rows pin down: the diagonal of A / (I + A).

        It is Hutchinson's estimate. The coefficients with most information get orthogonal probes.
        """
        expansion, n_contrasts = self.model.expansion, self.diagonal.shape[2]
        work = (self.rows.n_rows * len(expansion.terms) + 4 * expansion.stack.n_cells) * n_contrasts
        n_probes = max(n for n in _PROBES if n == 1 or n * work <= _PROBE_WORK)
        ranks = np.argsort(np.argsort(-self.diagonal.ravel().round(6), kind="stable"))
        probes = _probes(n_probes, 1 << len(ranks).bit_length())[ranks]
        probes = probes.reshape(len(self.diagonal), -1, n_probes).transpose(0, 2, 1).copy()
        return (1 - probes * self.solve(probes)).sum(axis=(1, 2)) / n_probes

    def _times(self, vectors: np.ndarray) -> np.ndarray:
        """(I + A) times the vectors."""
        expansion, to_logits = self.model.expansion, self.model.to_logits
        scaled = (self.deviations * vectors).reshape(-1, len(to_logits)) @ to_logits
        logits = expansion.stack.gather(
            self.rows, expansion.tables(scaled.reshape(len(vectors), -1))
        )
        self.hessian.multiply(logits.reshape(-1, vectors.shape[1], scaled.shape[1]))
        back = expansion.by_function(expansion.stack.scatter(self.rows, logits)).reshape(
            scaled.shape
        )
        return vectors + self.deviations * (back @ to_logits.T).reshape(vectors.shape)

    def solve(self, right: np.ndarray) -> np.ndarray:
        """(I + A)^-1 times these vectors."""

        def dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
            return np.einsum("fsc,fsc->s", a, b)[:, None] + 1e-300

        found, residual = np.zeros(right.shape), right.copy()
        direction = residual / self.diagonal
        size = first = dot(residual, direction)
        for _ in range(_MOST_ITERATIONS):
            change = self._times(direction)
            length = size / dot(direction, change)
            found += length * direction
            residual -= length * change
            scaled = residual / self.diagonal
            previous, size = size, dot(residual, scaled)
            if size.sum() < _TOLERANCE * first.sum():
                break
            direction = scaled + size / previous * direction
        return found


@cache
def _probes(n_probes: int, length: int) -> np.ndarray:
    """Signs as (length, probes), whose rows are orthogonal within each run of `n_probes`."""
    runs, places = np.divmod(np.arange(length), n_probes)
    flips = np.random.default_rng(0).choice([-1, 1], (runs[-1] + 1, n_probes))
    return hadamard(n_probes, float)[places] * flips[runs]
