"""A CPD that is a logistic model, and so need never be written out."""

import math
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from bnlearn_clr._core.solvers.report import Report
from bnlearn_clr._cpd_factory.cpd import (
    ROUNDING,
    configurations_of,
    normalized,
    steps,
    with_outside_states,
)
from bnlearn_clr._data.data import cell_index

_SMALLEST = 1e-300
_BLOCK = 2**16


@dataclass(frozen=True)
class LogitTerm:
    """What some parents (by position) add to the logits: an axis per parent, then the logits."""

    parents: tuple[int, ...]
    values: np.ndarray


@dataclass(frozen=True)
class LogisticCPD:
    """Logits are the intercept plus the terms.

    If `cumulative`, logit j is that of P(child > j); if not, there is one per level, for a softmax.
    `outside_probabilities` are those of the last states, which lie outside the child's order.
    A `tilt` multiplies each state's probability.
    """

    shape: tuple[int, ...]
    cumulative: bool
    intercept: np.ndarray
    terms: tuple[LogitTerm, ...]
    report: Report
    outside_probabilities: tuple[float, ...] = ()
    tilt: np.ndarray | None = None
    is_tabular: ClassVar[bool] = False

    @property
    def nbytes(self) -> int:
        return sum(term.values.nbytes + 300 for term in self.terms)

    def logits(self, configurations: np.ndarray) -> np.ndarray:
        """A blank parent gives a number that means nothing, for the caller to leave out."""
        logits = np.tile(self.intercept, (configurations.shape[1], 1))
        for term in self.terms:
            cells = cell_index(configurations[list(term.parents)], term.values.shape[:-1])
            logits += term.values.reshape(-1, term.values.shape[-1]).take(cells, 0, mode="clip")
        return logits

    def probabilities(self, configurations: np.ndarray) -> np.ndarray:
        logits = self.logits(configurations)
        if self.cumulative:
            probabilities = between_curves(logits)
        else:
            probabilities = normalized(np.exp(logits - logits.max(axis=1, keepdims=True)))
        probabilities = np.maximum(probabilities, _SMALLEST)
        if self.outside_probabilities:
            probabilities = with_outside_states(probabilities, self.outside_probabilities)
        return probabilities if self.tilt is None else normalized(probabilities * self.tilt)

    def table(self) -> np.ndarray:
        n_configurations = math.prod(self.shape[:-1])
        table = np.empty((n_configurations, self.shape[-1]))
        for start in range(0, n_configurations, _BLOCK):
            cells = np.arange(start, min(start + _BLOCK, n_configurations))
            table[cells] = self.probabilities(configurations_of(self.shape[:-1], cells))
        return table.reshape(self.shape)

    def proves_rise(self, position: int, rising: list[int], levels: list[int], mlr: bool) -> bool:
        if levels != list(range(len(self.intercept) + self.cumulative)):
            return False
        for term in (term for term in self.terms if position in term.parents):
            rises = steps(term.values, term.parents.index(position), rising)
            if not self.cumulative:
                rises = np.diff(rises, axis=-1)
            elif (mlr or self.tilt is not None) and np.ptp(rises, -1).max(initial=0) > ROUNDING:
                return False  # only curves that move together have a monotone likelihood ratio
            if rises.min(initial=0) < -ROUNDING:
                return False
        return True

    def tilted(self, factors: np.ndarray) -> Self:
        return replace(self, tilt=factors if self.tilt is None else factors * self.tilt)

    def with_outside(self, probabilities: tuple[float, ...]) -> Self:
        shape = (*self.shape[:-1], self.shape[-1] + len(probabilities))
        return replace(self, shape=shape, outside_probabilities=probabilities)

    def with_report(self, report: Report) -> Self:
        return replace(self, report=report)

    def record(self) -> dict[str, Any]:
        logistic = {
            "link": "cumulative" if self.cumulative else "softmax",
            "intercept": self.intercept,
            "terms": [{"parents": list(t.parents), "values": t.values} for t in self.terms],
            "outside_shares": list(self.outside_probabilities),
            "tilt": self.tilt,
        }
        return {"logistic": logistic}


def between_curves(logits: np.ndarray) -> np.ndarray:
    """Turn the logits of P(Y > j) into P(Y = k), without subtracting probabilities."""
    probabilities = np.ones((len(logits), logits.shape[1] + 1, *logits.shape[2:]))
    with np.errstate(over="ignore"):  # SciPy's expit is slow to import, for `predict`
        probabilities[:, 1:] /= 1 + np.exp(-logits)
        probabilities[:, :-1] /= 1 + np.exp(logits)
    probabilities[:, 1:-1] *= -np.expm1(np.minimum(np.diff(logits, axis=1), 0))
    return probabilities
