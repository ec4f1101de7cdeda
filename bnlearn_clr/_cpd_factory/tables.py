"""The two forms that a fitted conditional distribution takes: a table, and a logistic model."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import expit, softmax

from bnlearn_clr._data.data import cell_index

_SMALLEST = 1e-300
_BLOCK = 2**16


@dataclass(frozen=True)
class Report:
    """How a fit ended. `status` is "optimal", "separable" or "not converged"."""

    model: str
    status: str = "optimal"
    residual: float = 0.0
    iterations: int = 0
    n_constraints: int = 0


@dataclass(frozen=True)
class TableCPD:
    """`values` has an axis per parent, then one for the child."""

    values: np.ndarray
    report: Report = field(default=Report("table"))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    def probabilities(self, settings: np.ndarray) -> np.ndarray:
        """Map parent codes (parents, rows) to probabilities (rows, states)."""
        return self.values.reshape(-1, self.shape[-1])[cell_index(settings, self.shape[:-1])]

    def table(self) -> np.ndarray:
        return self.values

    def tilted(self, factors: np.ndarray) -> "TableCPD":
        """Multiply each state's probability by its factor, and normalise again."""
        return replace(self, values=normalized(self.values * factors))


@dataclass(frozen=True)
class Term:
    """What some parents (by position) add to the logits: an axis per parent, then the logits."""

    parents: tuple[int, ...]
    values: np.ndarray


@dataclass(frozen=True)
class LogisticCPD:
    """Logits are the intercept plus the terms.

    If `cumulative`, logit j is that of P(child > j); if not, there is one per level, for a softmax.
    A `blank_share` is the probability of a last state that lies outside the child's order.
    """

    shape: tuple[int, ...]
    cumulative: bool
    intercept: np.ndarray
    terms: tuple[Term, ...]
    report: Report
    blank_share: float | None = None
    tilt: np.ndarray | None = None

    def logits(self, settings: np.ndarray) -> np.ndarray:
        logits = np.tile(self.intercept, (settings.shape[1], 1))
        for term in self.terms:
            logits += term.values[tuple(settings[position] for position in term.parents)]
        return logits

    def probabilities(self, settings: np.ndarray) -> np.ndarray:
        """Map parent codes (parents, rows) to probabilities (rows, states)."""
        logits = self.logits(settings)
        shares = between_curves(logits) if self.cumulative else softmax(logits, axis=1)
        shares = np.maximum(shares, _SMALLEST)
        if self.blank_share is not None:
            blank = np.full(len(shares), self.blank_share)
            shares = np.column_stack([shares * (1 - self.blank_share), blank])
        return shares if self.tilt is None else normalized(shares * self.tilt)

    def table(self) -> np.ndarray:
        n_settings = math.prod(self.shape[:-1])
        table = np.empty((n_settings, self.shape[-1]))
        for start in range(0, n_settings, _BLOCK):
            cells = np.arange(start, min(start + _BLOCK, n_settings))
            table[cells] = self.probabilities(settings_of(self.shape[:-1], cells))
        return table.reshape(self.shape)

    def tilted(self, factors: np.ndarray) -> "LogisticCPD":
        """Multiply each state's probability by its factor, and normalise again."""
        return replace(self, tilt=factors if self.tilt is None else factors * self.tilt)


CPD = TableCPD | LogisticCPD


def settings_of(shape: Sequence[int], cells: np.ndarray | None = None) -> np.ndarray:
    """The codes (axes, cells) of these cells of a flat table, or of all of them.

    NumPy's own functions for this stop at 64 axes, which constant columns can exceed.
    """
    rest = np.arange(math.prod(shape)) if cells is None else cells
    codes = np.empty((len(shape), len(rest)), np.int16)
    for axis in reversed(range(len(shape))):
        rest, codes[axis] = np.divmod(rest, shape[axis])
    return codes


def between_curves(logits: np.ndarray) -> np.ndarray:
    """Turn the logits of P(Y > j) into P(Y = k), without subtracting probabilities."""
    shares = np.ones((len(logits), logits.shape[1] + 1))
    shares[:, 1:] = expit(logits)
    shares[:, :-1] *= expit(-logits)
    shares[:, 1:-1] *= -np.expm1(np.minimum(np.diff(logits, axis=1), 0))
    return shares


def normalized(weights: np.ndarray) -> np.ndarray:
    """Scale the last axis to sum to 1. Where it is all zero, it becomes uniform."""
    totals = weights.sum(axis=-1, keepdims=True)
    uniform = np.full(weights.shape, 1 / weights.shape[-1])
    return np.divide(weights, totals, out=uniform, where=totals > 0)
