"""What a node holds in place of counts that would give its training rows away."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from bnlearn_clr._core.limits import MAX_COEFFICIENTS
from bnlearn_clr._cpd_factory.sampled import SampledCounts
from bnlearn_clr._data.data import Counts

MOST_COUNTED_CONFIGURATIONS = 1_024
"""The counts of a logistic node or an interaction with more are nearly the rows themselves."""

_MOST_PAIRED_STATES = 30


@dataclass(frozen=True)
class Curvature:
    """A logistic node's loss around its `mode`, which like the `gradient` is (logits, columns).

    The Hessian is a sum of Gram matrices of the columns, one for each of some directions among the
    logits. Each has its first row in `margins`, and its upper triangle in `departures`: how far it
    is from that of independent parents, in whole `units`. See `models/curvature.py`.
    """

    mode: np.ndarray
    gradient: np.ndarray
    margins: np.ndarray
    departures: np.ndarray
    units: np.ndarray


@dataclass(frozen=True)
class WithheldCounts(Counts):
    """Rows of which only the number in each state is left, and for a logistic node a `curvature`.

    `scale` multiplies both. During an update, the inherited fields count the new rows.
    """

    by_state: np.ndarray
    curvature: Curvature | None = None
    scale: float = 1.0

    @classmethod
    def of(
        cls, by_state: np.ndarray, n_parents: int, curvature: Curvature | None = None
    ) -> "WithheldCounts":
        no_rows = np.zeros((0, n_parents), np.int16), np.zeros((0, len(by_state)))
        return cls(*no_rows, by_state, curvature)

    @property
    def totals(self) -> np.ndarray:
        return super().totals + self.scale * self.by_state[: self.weights.shape[1]]


def directions(n_logits: int, n_columns: int, cumulative: bool) -> list[tuple[int, ...]]:
    """Each is one logit, or the difference of two. A very large softmax makes do with the first."""
    singles: list[tuple[int, ...]] = [(logit,) for logit in range(n_logits)]
    if cumulative:
        return singles + [(logit, logit + 1) for logit in range(n_logits - 1)]
    if n_logits > _MOST_PAIRED_STATES or n_logits * n_columns > MAX_COEFFICIENTS:
        return singles
    return list(combinations(range(n_logits), 2))


def is_whole(counts: Counts) -> bool:
    """Whether they list all their rows."""
    return not isinstance(counts, SampledCounts | WithheldCounts)
