"""What one family adds to each training row's class scores, and the passes that need no more."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Protocol

import numpy as np

from bnlearn_clr._core.cache import Cache
from bnlearn_clr._core.graph import Parents
from bnlearn_clr._core.running import Runner
from bnlearn_clr._cpd_factory.cpd import CPD
from bnlearn_clr._cpd_factory.factory import Factory
from bnlearn_clr._data.data import Data
from bnlearn_clr._hill_climber.blocks import FamilyKey
from bnlearn_clr._network.inference.engine import log_factor

# Stands for log 0, so that a later move can take the factor out again.
_LOG_ZERO = -200.0
_LOWEST_SCORE = -660.0  # its exponential is still a normal number

Change = tuple[list[FamilyKey], list[FamilyKey]]
"""The families with the class that a move brings in, and those that it takes out."""


class RowFactor(Protocol):
    """A family that holds the class. It is small enough to send to every block."""

    @property
    def nbytes(self) -> int: ...

    def logs(self, block: Data) -> np.ndarray:
        """Log-probabilities as (rows, classes), or one row that stands for all."""


@dataclass(frozen=True)
class Fitted:
    cpd: CPD
    family: Parents
    target: int

    @property
    def nbytes(self) -> int:
        return self.cpd.nbytes

    def logs(self, block: Data) -> np.ndarray:
        codes = block.codes if len(self.family) > 1 else np.zeros((len(block.codes), 1), np.int16)
        return np.maximum(log_factor(self.cpd, self.family, codes, self.target), _LOG_ZERO)


@dataclass(frozen=True)
class LeftOut:
    """Each row sees frequencies counted without it. A weight above 1 is that many rows.

    `smoothing` rows pull them towards the `smaller` family's, or else each cell has the `prior`.
    """

    table: np.ndarray
    family: Parents
    target: int
    prior: float
    smoothing: float = 0.0
    smaller: "LeftOut | None" = None

    @property
    def nbytes(self) -> int:
        return self.table.nbytes

    def logs(self, block: Data) -> np.ndarray:
        return np.log(np.maximum(self._probabilities(block), np.exp(_LOG_ZERO)))

    def _probabilities(self, block: Data) -> np.ndarray:
        size, target, unit = self.table.shape[-1], self.target, np.minimum(block.weights, 1)
        left_out_row = unit[:, None] * (
            block.codes[target, :, None] == np.arange(block.sizes[target])
        )

        def by_class(table: np.ndarray, family: Parents) -> np.ndarray:
            others = tuple(block.codes[node] for node in family if node != target)
            return np.moveaxis(table, family.index(target), -1)[others] - left_out_row

        counts = np.maximum(by_class(self.table, self.family), 0)
        if self.family[-1] == target:
            totals = counts.sum(axis=1, keepdims=True)
        else:
            totals = by_class(self.table.sum(axis=-1), self.family[:-1])
        if self.smaller is None:
            counts, totals = counts + self.prior, totals + self.prior * size
        else:
            counts = counts + self.smoothing * self.smaller._probabilities(block)
            totals = totals + self.smoothing
        return np.divide(counts, totals, out=np.full(counts.shape, 1 / size), where=totals > 1e-9)


def fitted(factory: Factory, target: int, child: int, parents: Parents) -> RowFactor:
    return Fitted(factory.fit(child, parents), (*parents, child), target)


def left_out(factory: Factory, target: int, child: int, parents: Parents) -> RowFactor:
    if not factory.is_frequency(child):
        return fitted(factory, target, child, parents)
    family, kept = (*parents, child), factory.smaller(parents)
    table = factory.data.counts(child, parents).table(factory.data.shape(family))
    prior, smaller = factory.specs[child].prior or 0.0, None
    if factory.smoothing and kept != parents:
        dropped = tuple(axis for axis, parent in enumerate(parents) if parent not in kept)
        smaller = LeftOut(table.sum(axis=dropped), (*kept, child), target, prior)
    return LeftOut(table, family, target, prior, factory.smoothing, smaller)


def new_cache() -> Cache:
    return Cache(lambda factor: factor.nbytes)


def posterior_of(
    block: Data, target: int, factors: Mapping[FamilyKey, RowFactor], kept: Cache | None
) -> tuple[np.ndarray, float]:
    """The class's posterior as (rows, classes), and the block's CLL."""
    logs = (
        factor.logs(block) if kept is None else kept.get(key, partial(factor.logs, block))
        for key, factor in factors.items()
    )
    scores = sum(logs, np.zeros((1, block.sizes[target])))
    scores -= scores.max(axis=1, keepdims=True)
    odds = np.exp(np.maximum(scores, _LOWEST_SCORE))
    totals = np.einsum("ik->i", odds)[:, None]
    truth = np.take_along_axis(scores, block.codes[target, :, None], axis=1) - np.log(totals)
    posterior = np.empty((block.n_rows, odds.shape[1]))
    posterior[:] = odds / totals
    return posterior, float(block.weights @ truth[:, 0])


def gains_of(
    block: Data,
    posterior: np.ndarray,
    target: int,
    changes: Sequence[Change],
    factors: Mapping[FamilyKey, RowFactor],
    kept: Cache | None,
    runner: Runner,
) -> np.ndarray:
    """What each change adds to the block's CLL. `kept` holds this block's `logs` between calls."""
    cache, n_classes = kept or new_cache(), block.sizes[target]
    truth = np.arange(block.n_rows) * n_classes + block.codes[target]
    gains = np.empty(len(changes))

    def logs(key: FamilyKey) -> np.ndarray:
        return cache.get(key, partial(factors[key].logs, block))

    for index, (new, old) in enumerate(changes):
        runner.check()
        change = np.broadcast_to(sum(map(logs, new)) - sum(map(logs, old)), posterior.shape)
        totals = np.einsum("ik,ik->i", posterior, np.exp(change))
        gains[index] = block.weights @ (np.take(change, truth) - np.log(totals))
    return gains
