"""Keeping a column's sign under any blanks, while the class-free factors change.

The terms alone leave each step of a signed column some `slack`. A class-free factor whose rise at
that step depends on other nodes uses it up. So each change to one is cut down until it fits.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from bnlearn_clr._core.graph import Nodes
from bnlearn_clr._network.factors import Factors, rises, slack

_ROUNDING = 1e-12
_HALVINGS = 4


@dataclass(frozen=True)
class SignGuard:
    """`rising` lists each signed column's codes, in the order in which the class must rise."""

    target: int
    rising: Mapping[int, list[int]]

    def allowed(
        self, factors: Factors, nodes: Nodes, change: np.ndarray, mass: np.ndarray
    ) -> np.ndarray:
        """As much of this change to a factor as every sign allows. `mass` weighs its cells."""
        signed = [v for v in nodes if v in self.rising] if len(nodes) > 1 else []
        for v in signed:
            change = self._clipped(factors, nodes, v, change, mass)
        # Clipping along one column may undo the work along an earlier one.
        for _ in range(_HALVINGS):
            changed = factors | {nodes: factors[nodes] + change} if signed[1:] else factors
            if self.holds(changed, signed[:-1]):
                return change
            change = change / 2
        return np.zeros(change.shape)

    def holds(self, factors: Factors, columns: Iterable[int] | None = None) -> bool:
        columns = self.rising if columns is None else columns
        return all(slack(self._rises(factors, v)).min() > -_ROUNDING for v in columns)

    def _rises(self, factors: Factors, column: int) -> Factors:
        return rises(factors, self.target, column, self.rising[column])

    def _clipped(
        self, factors: Factors, nodes: Nodes, column: int, change: np.ndarray, mass: np.ndarray
    ) -> np.ndarray:
        """A step may move freely in all configurations at once, and within a window in each one."""
        parts, axis, rising = self._rises(factors, column), nodes.index(column), self.rising[column]
        spare = np.maximum(slack(parts), 0)[..., None] / 2
        higher, lower = parts[nodes][:, 1:], parts[nodes][:, :-1]
        least = (higher.min(axis=2, keepdims=True) - spare - higher).max(axis=1)
        most = (lower.max(axis=2, keepdims=True) + spare - lower).min(axis=1)
        change = np.moveaxis(change, axis, 0).copy()
        flat = change.reshape(len(change), -1)
        mass = np.moveaxis(mass, axis, 0).reshape(flat.shape)[rising]
        steps = np.diff(flat[rising], axis=0)
        steps -= np.average(steps, axis=1, weights=mass[1:] + mass[:-1], keepdims=True)
        cut = np.zeros(mass.shape)
        cut[1:] = np.cumsum(np.clip(steps, least, most) - steps, axis=0)
        flat[rising] += cut - np.average(cut, axis=0, weights=mass)
        return np.moveaxis(change, 0, axis)
