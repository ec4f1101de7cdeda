"""The main effects of signed columns, which rise by construction.

Each step of a column raises the log-odds of each class against the one below by a positive amount.
That is a monotone likelihood ratio, which no other term can undo.
"""

from collections.abc import Mapping

import numpy as np
from scipy.linalg import block_diag
from scipy.special import expit

from bnlearn_clr._cpd.prior import expected_effect
from bnlearn_clr._encoding.data import Data

SCALE = 1.0
KPOW = 0.5
SPREADS = (0.4, 0.7, 0.7, 0.3, 0.3, 0.5)
STEP_POW = 0.25


class SignedEffects:
    """The amounts are softplus functions of a sum of standard normal parameters: one for all, and
    one for each column, step, class boundary, column and boundary, and step and boundary."""

    def __init__(self, data: Data, signs: Mapping[int, int]) -> None:
        self.nodes = [node for node in sorted(signs) if data.variables[node].n_levels > 1]
        self.n_classes = int(data.sizes[data.target])
        blocks = [_step_functions(data, node, signs[node]) for node in self.nodes]
        self.functions = block_diag(*blocks) if blocks else np.zeros((0, 0))
        n_steps, n_bounds = np.array([b.shape[1] for b in blocks], int), self.n_classes - 1
        column = np.repeat(np.arange(len(blocks)), n_steps)[:, None]
        step, bound = np.arange(len(column))[:, None], np.arange(n_bounds)
        keys = (0 * step, column, step, bound, column * n_bounds + bound, step * n_bounds + bound)
        self.slots = np.array(np.broadcast_arrays(*keys))
        counts = self.slots.max(axis=(1, 2), initial=-1) + 1
        self.slots += (np.cumsum(counts) - counts)[:, None, None]
        self.size = int(counts.sum())
        many_steps, many_bounds = (n_steps[column] > 1) * n_steps[column] ** STEP_POW, n_bounds > 1
        factors = (1, 1, many_steps, many_bounds, many_bounds, many_bounds * many_steps)
        self.spreads = np.array(
            [np.broadcast_to(s * f, self.slots.shape[1:]) for s, f in zip(SPREADS, factors, strict=True)]
        )
        effect = SCALE * expected_effect(len(blocks), self.n_classes) / max(n_bounds, 1) ** KPOW
        self.unit = effect / n_steps[column] / np.log(2)
        self.above = np.triu(np.ones((n_bounds, self.n_classes)), 1)

    def tables(self, parameters: np.ndarray) -> np.ndarray:
        """The columns' tables, one below another, as (states, classes)."""
        return self.functions @ (self.unit * np.logaddexp(0, self._sums(parameters))) @ self.above

    def gradient(self, parameters: np.ndarray, by_table: np.ndarray) -> np.ndarray:
        by_sum = self.functions.T @ by_table @ self.above.T
        by_sum *= self.unit * expit(self._sums(parameters))
        return np.bincount(self.slots.ravel(), (self.spreads * by_sum).ravel(), self.size)

    def curvature(self, n_rows: float) -> np.ndarray:
        each = (self.spreads * self.unit) ** 2 * n_rows / 100
        return np.bincount(self.slots.ravel(), each.ravel(), self.size)

    def _sums(self, parameters: np.ndarray) -> np.ndarray:
        return (self.spreads * parameters[self.slots]).sum(axis=0)


def _step_functions(data: Data, node: int, sign: int) -> np.ndarray:
    """Which states lie beyond each step, centred over the levels. A blank sits at the centre."""
    variable = data.variables[node]
    beyond = np.tril(np.ones((variable.n_levels, variable.n_levels - 1)), -1)[::sign]
    functions = np.zeros((variable.size, variable.n_levels - 1))
    functions[: variable.n_levels] = beyond - beyond.mean(axis=0)
    return functions
