"""The main effects of signed columns, which rise by construction.

Each step of a column raises the log-odds of each class against the one below by a positive amount.
That is a monotone likelihood ratio, which no other term can undo.
"""

from collections.abc import Mapping

import numpy as np
from scipy.linalg import block_diag
from scipy.special import expit

from bnlearn_clr._cpd_factory.models.prior import expected_effect
from bnlearn_clr._data.data import Data

# How far the amounts may stray: all together, by column, by step, by class boundary, by column and
# boundary, and by step and boundary.
_SPREADS = (0.7, 0.9, 1.2, 0.4, 0.3, 1.1)
# The second differences of the class scores at the average setting: their expected size, and the
# precisions with which they have that size and equal one another.
_PEAK, _PEAK_PRECISION, _EVEN_PRECISION = 2.2, 0.2, 1.6


class SignedEffects:
    """Each amount is the softplus of a weighted sum of standard normal parameters."""

    def __init__(self, data: Data, target: int, signs: Mapping[int, int]) -> None:
        self.nodes = [node for node in sorted(signs) if data.variables[node].n_levels > 1]
        self.n_classes = int(data.sizes[target])
        blocks = [_step_functions(data, node, signs[node]) for node in self.nodes]
        self.functions = block_diag(*blocks) if blocks else np.zeros((0, 0))
        n_steps, n_bounds = np.array([b.shape[1] for b in blocks], int), self.n_classes - 1
        column = np.repeat(np.arange(len(blocks)), n_steps)[:, None]
        step, bound = np.arange(len(column))[:, None], np.arange(n_bounds)
        keys = (0 * step, column, step, bound, column * n_bounds + bound, step * n_bounds + bound)
        self.parameter_index = np.array(np.broadcast_arrays(*keys))
        counts = self.parameter_index.max(axis=(1, 2), initial=-1) + 1
        self.parameter_index += (np.cumsum(counts) - counts)[:, None, None]
        self.size = int(counts.sum())
        many_steps, many_bounds = n_steps[column] > 1, n_bounds > 1
        apply = (1, 1, many_steps, many_bounds, many_bounds, many_bounds * many_steps)
        used = np.array([np.broadcast_to(own, self.parameter_index.shape[1:]) for own in apply])
        self.spreads = np.array(_SPREADS)[:, None, None] * used
        # Several boundaries share the effect, since evidence adds up across them.
        effect = expected_effect(len(blocks)) / max(n_bounds, 1) ** 0.3
        self.unit = effect / n_steps[column] / np.log(2)
        self._second_differences = np.diff(np.eye(self.n_classes), 2, axis=0)
        self.above = np.triu(np.ones((n_bounds, self.n_classes)), 1)

    def tables(self, parameters: np.ndarray) -> np.ndarray:
        """The columns' tables, one below another, as (states, classes)."""
        return self.functions @ (self.unit * np.logaddexp(0, self._sums(parameters))) @ self.above

    def gradient(self, parameters: np.ndarray, by_table: np.ndarray) -> np.ndarray:
        by_sum = self.functions.T @ by_table @ self.above.T
        by_sum *= self.unit * expit(self._sums(parameters))
        return np.bincount(self.parameter_index.ravel(), (self.spreads * by_sum).ravel(), self.size)

    def shape_penalty(self, scores: np.ndarray) -> tuple[float, np.ndarray]:
        """At the average setting, ordered classes are expected to have a smooth, single peak."""
        differences = self._second_differences @ scores + _PEAK
        pull = _PEAK_PRECISION * differences + _EVEN_PRECISION * (differences - differences.mean())
        return float(pull @ differences / 2), pull @ self._second_differences

    def curvature(self, n_rows: float) -> np.ndarray:
        each = (self.spreads * self.unit) ** 2 * n_rows / 100
        return np.bincount(self.parameter_index.ravel(), each.ravel(), self.size)

    def _sums(self, parameters: np.ndarray) -> np.ndarray:
        return (self.spreads * parameters[self.parameter_index]).sum(axis=0)


def _step_functions(data: Data, node: int, sign: int) -> np.ndarray:
    """Which states lie beyond each step, centred over the levels. A blank sits at the centre."""
    variable = data.variables[node]
    beyond = np.tril(np.ones((variable.n_levels, variable.n_levels - 1)), -1)[::sign]
    functions = np.zeros((variable.size, variable.n_levels - 1))
    functions[: variable.n_levels] = beyond - beyond.mean(axis=0)
    return functions
