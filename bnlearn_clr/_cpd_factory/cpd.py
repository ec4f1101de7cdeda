"""What a fitted conditional probability distribution (CPD) offers, and the plainest one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Protocol, Self

import numpy as np

from bnlearn_clr._core.solvers.report import Report
from bnlearn_clr._data.data import cell_index

ROUNDING = 1e-10
"""A fall smaller than this does not break a sign."""


class CPD(Protocol):
    """P(child | parents). Searching, inference, checking, saving and export need no more."""

    is_tabular: ClassVar[bool]
    """Whether it holds every cell, so that `table` costs nothing."""

    @property
    def shape(self) -> tuple[int, ...]:
        """An axis per parent, then one for the child."""

    @property
    def report(self) -> Report: ...

    @property
    def nbytes(self) -> int: ...

    def probabilities(self, configurations: np.ndarray) -> np.ndarray:
        """Map parent codes (parents, rows) to probabilities (rows, states)."""

    def table(self) -> np.ndarray: ...

    def proves_rise(self, position: int, rising: list[int], levels: list[int], mlr: bool) -> bool:
        """Whether the parameters show that the child's `levels` rise along a parent's `rising`.

        That means stochastic dominance, or with `mlr` a monotone likelihood ratio.
        """

    def tilted(self, factors: np.ndarray) -> Self:
        """Multiply each state's probability by its factor, and normalise again."""

    def with_outside(self, probabilities: tuple[float, ...]) -> Self:
        """Add last states, outside the order, whose probabilities ignore the parents."""

    def with_report(self, report: Report) -> Self: ...

    def record(self) -> dict[str, Any]:
        """Its fields in a saved model."""


@dataclass(frozen=True)
class TableCPD:
    values: np.ndarray
    report: Report = field(default=Report("table"))
    is_tabular: ClassVar[bool] = True

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape

    @property
    def nbytes(self) -> int:
        return self.values.nbytes

    def probabilities(self, configurations: np.ndarray) -> np.ndarray:
        return self.values.reshape(-1, self.shape[-1])[cell_index(configurations, self.shape[:-1])]

    def table(self) -> np.ndarray:
        return self.values

    def proves_rise(self, position: int, rising: list[int], levels: list[int], mlr: bool) -> bool:
        with np.errstate(divide="ignore", invalid="ignore"):  # a zero proves no ratio
            if mlr:
                heights = steps(np.log(self.values), -1, levels)
            else:
                heights = np.cumsum(self.values[..., levels[:0:-1]], axis=-1)
            return bool(steps(heights, position, rising).min(initial=0) >= -ROUNDING)

    def tilted(self, factors: np.ndarray) -> Self:
        return replace(self, values=normalized(self.values * factors))

    def with_outside(self, probabilities: tuple[float, ...]) -> Self:
        return replace(self, values=with_outside_states(self.values, probabilities))

    def with_report(self, report: Report) -> Self:
        return replace(self, report=report)

    def record(self) -> dict[str, Any]:
        return {"table": self.values}


def uniform(size: int) -> TableCPD:
    return TableCPD(np.full(size, 1 / size))


def with_outside_states(levels: np.ndarray, probabilities: tuple[float, ...]) -> np.ndarray:
    """Make room on the last axis for states that have these probabilities."""
    outside = np.broadcast_to(probabilities, (*levels.shape[:-1], len(probabilities)))
    return np.concatenate([levels * max(1 - sum(probabilities), 0), outside], axis=-1)


def steps(values: np.ndarray, axis: int, order: list[int]) -> np.ndarray:
    """The change from each of these codes to the next."""
    return np.diff(values.take(order, axis=axis), axis=axis)


def configurations_of(shape: Sequence[int], cells: np.ndarray | None = None) -> np.ndarray:
    """The codes (axes, cells) of these cells of a flat table, or of all of them.

    NumPy's own functions for this stop at 64 axes, which constant columns can exceed.
    """
    rest = np.arange(math.prod(shape)) if cells is None else cells
    codes = np.empty((len(shape), len(rest)), np.int16)
    for axis in reversed(range(len(shape))):
        rest, codes[axis] = np.divmod(rest, shape[axis])
    return codes


def normalized(weights: np.ndarray) -> np.ndarray:
    """Scale the last axis to sum to 1. Where it is all zero, it becomes uniform."""
    totals = np.einsum("...k->...", weights)[..., None]  # on a short axis, far quicker than `sum`
    if not totals.all():
        return normalized(np.where(totals == 0, 1.0, weights))
    return np.divide(weights, totals, order="C")
