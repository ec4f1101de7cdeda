"""Encoded rows, and their counts."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from bnlearn_clr._core.kernels.cell_sums import cell_counts
from bnlearn_clr._core.limits import refuse_large_table
from bnlearn_clr._core.shards import LocalShards, Shards
from bnlearn_clr._data.variable import UNKNOWN, Variable

_COARSE_BINS = 4
_MANY_ROWS = 10_000  # fewer do not repay compiling a kernel


@dataclass(frozen=True)
class Counts:
    """A family's rows: `weights[i, k]` rows show state k under `configurations[i]`."""

    configurations: np.ndarray
    weights: np.ndarray

    @classmethod
    def from_table(cls, table: np.ndarray) -> "Counts":
        used = table.any(axis=-1)
        if table.ndim == 1:
            return cls(np.zeros((int(used), 0), np.int16), table[used])
        return cls(np.array(np.nonzero(used), np.int16).T, table[used])

    @property
    def totals(self) -> np.ndarray:
        """The rows in each state."""
        return self.weights.sum(axis=0)

    def table(self, shape: Sequence[int]) -> np.ndarray:
        table = np.zeros((math.prod(shape[:-1]), shape[-1]))
        table[cell_index(self.configurations.T, shape[:-1])] = self.weights
        return table.reshape(shape)


@dataclass(frozen=True)
class Dataset(ABC):
    """Training rows, wherever they lie. Nodes are numbered in the order of their names.

    That numbering makes every tie-break independent of the order of the columns. Code that reads
    the rows only as sums over `blocks` serves memory and Dask alike.
    """

    variables: tuple[Variable, ...]

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.array([variable.size for variable in self.variables], np.int64)

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {variable.name: node for node, variable in enumerate(self.variables)}

    @cached_property
    def total(self) -> float:
        """The weight of all the rows."""
        return self.blocks.sum(lambda block: float(block.weights.sum()))

    @cached_property
    def n_blanks(self) -> np.ndarray:
        """How many rows leave each node unknown."""
        return self.blocks.sum(lambda block: np.array([*map(np.count_nonzero, block.codes < 0)]))

    @cached_property
    def complete(self) -> bool:
        return not self.n_blanks.any()

    @property
    def visible(self) -> Self:
        """Without any follow-up, which is a last, hidden node. The rows may then repeat."""
        return self.recoded(self.variables[:-1], {}) if self.variables[-1].hidden else self

    @property
    @abstractmethod
    def blocks(self) -> "Shards[Data]": ...

    @property
    @abstractmethod
    def n_rows(self) -> int: ...

    @abstractmethod
    def counts(self, child: int, parents: Sequence[int]) -> Counts:
        """Count a family without ever building a table much larger than the data."""

    @abstractmethod
    def count_tables(self, families: Sequence[Sequence[int]]) -> list[np.ndarray]:
        """Each `count_table`, in one pass over the rows."""

    @abstractmethod
    def merged(self) -> Self:
        """Return the distinct rows, each with the weight of all its copies."""

    @abstractmethod
    def recoded(self, variables: Sequence[Variable], maps: Mapping[int, np.ndarray]) -> Self:
        """Give these nodes the codes `maps[node][code]`. The last entry is for unknown cells.

        Any nodes beyond the `variables` are dropped.
        """

    @abstractmethod
    def mapped(self, function: "Callable[..., Data]", *arguments: Any) -> Self:
        """Replace each block by `function(block, *arguments)`, which keeps its variables."""

    @abstractmethod
    def gathered(self) -> "Data":
        """All the rows, in this process."""

    def shape(self, nodes: Sequence[int]) -> tuple[int, ...]:
        return tuple(self.variables[node].size for node in nodes)

    def count_table(self, nodes: Sequence[int]) -> np.ndarray:
        """Count the rows that show all these nodes, with an axis per node."""
        return self.count_tables([nodes])[0]

    def with_blank_states(self) -> Self:
        """Give the unknown cells of each column a last state of their own."""
        variables, maps = list(self.variables), {}
        for node in np.flatnonzero(self.n_blanks).tolist():
            old = variables[node]
            maps[node] = np.arange(old.size + 1)
            variables[node] = replace(old, states=(*old.states, None), has_blank=True)
        return self.recoded(variables, maps) if maps else self

    def coarsened(self) -> Self:
        """Join runs of fine bins, because counts in so many cells say little about arcs."""
        variables, maps = list(self.variables), {}
        for node, variable in enumerate(self.variables):
            if variable.edges is not None and variable.n_levels > 2 * _COARSE_BINS:
                runs = np.arange(variable.n_levels) * _COARSE_BINS // variable.n_levels
                joined = np.append(runs, _COARSE_BINS + np.arange(variable.n_outside))
                maps[node] = np.append(joined, UNKNOWN)
                variables[node] = Variable(variable.name, tuple(range(joined[-1] + 1)))
        return self.recoded(variables, maps) if maps else self

    def refuse_large_tables(self, families: Iterable[tuple[int, Sequence[int]]]) -> None:
        """Check these (child, parents) before any of their full tables is built."""
        for child, parents in families:
            refuse_large_table(self.variables[child].name, self.shape((*parents, child)))

    def sample(self, n_rows: int, strata: int | None = None) -> "Data":
        """About so many rows, evenly spaced by weight, and reweighted to stand for all.

        Each state of the node `strata` gets an equal part of them, so a rare class keeps its rows.
        """
        if self.n_rows <= n_rows:
            return self.gathered()
        totals = np.array([self.total]) if strata is None else self.count_table([strata])
        spacings = totals * np.count_nonzero(totals) / n_rows
        return Data.joined(*self.blocks.gather(_spaced, spacings, strata))


@dataclass(frozen=True)
class Data(Dataset):
    """Rows in this process, as one block. `codes` is (nodes, rows)."""

    codes: np.ndarray
    weights: np.ndarray

    @classmethod
    def without_rows(cls, variables: Sequence[Variable]) -> "Data":
        return cls(tuple(variables), np.zeros((len(variables), 0), np.int16), np.zeros(0))

    @classmethod
    def joined(cls, *blocks: "Data") -> "Data":
        codes = np.hstack([block.codes for block in blocks])
        return cls(blocks[0].variables, codes, np.concatenate([block.weights for block in blocks]))

    @property
    def blocks(self) -> "Shards[Data]":
        return LocalShards([self])

    @property
    def n_rows(self) -> int:
        return len(self.weights)

    def mapped(self, function: "Callable[..., Data]", *arguments: Any) -> "Data":
        return self.blocks.gather(function, *arguments)[0]

    def gathered(self) -> "Data":
        return self

    def take(self, rows: np.ndarray) -> "Data":
        return replace(self, codes=self.codes.take(rows, axis=1), weights=self.weights[rows])

    def merged(self) -> "Data":
        group, first = group_rows(self.codes, self.sizes)
        if len(first) == self.n_rows:
            return self
        weights = np.bincount(group, self.weights)
        order = np.argsort(weights, kind="stable")  # runs of equal weights are scored faster
        return replace(self.take(first[order]), weights=weights[order])

    def sorted(self) -> "Data":
        """Return the distinct rows, in an order that depends on their codes alone."""
        merged = self.merged()
        return merged.take(np.lexsort(merged.codes))

    def recoded(self, variables: Sequence[Variable], maps: Mapping[int, np.ndarray]) -> "Data":
        codes = self.codes[: len(variables)].copy()
        for node, new_codes in maps.items():
            codes[node] = new_codes[codes[node]]
        return Data(tuple(variables), codes, self.weights)

    def count_tables(self, families: Sequence[Sequence[int]]) -> list[np.ndarray]:
        return [self._flat_counts(nodes).reshape(self.shape(nodes)) for nodes in families]

    def _flat_counts(self, nodes: Sequence[int]) -> np.ndarray:
        n_cells = math.prod(shape := self.shape(nodes))
        if self.n_rows >= _MANY_ROWS and self.complete and n_cells < 2**31:
            return cell_counts(self.codes, self.sizes, self.weights, nodes, n_cells)
        codes, weights = self._observed(nodes)
        return np.bincount(cell_index(codes, shape), weights, n_cells).astype(float, copy=False)

    def counts(self, child: int, parents: Sequence[int]) -> Counts:
        shape = self.shape((*parents, child))
        if len(shape) <= 32 and math.prod(shape) <= 4 * self.n_rows + 1024:
            return Counts.from_table(self.count_table((*parents, child)))
        codes, weights = self._observed((*parents, child))
        group, first = group_rows(codes[:-1], shape[:-1])
        counts = np.bincount(group * shape[-1] + codes[-1], weights, len(first) * shape[-1])
        return Counts(codes[:-1, first].T.copy(), counts.astype(float).reshape(-1, shape[-1]))

    def _observed(self, nodes: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
        codes = self.codes.take(nodes, axis=0)
        if self.complete:
            return codes, self.weights
        known = (codes >= 0).all(axis=0)
        return codes[:, known], self.weights[known]


def systematic_sample(chances: np.ndarray) -> np.ndarray:
    """The places where the running sum of these chances, each at most 1, passes a half-integer."""
    return np.flatnonzero(np.diff(np.floor(np.append(0, chances.cumsum()) + 0.5)))


def _spaced(block: Data, spacings: np.ndarray, strata: int | None) -> Data:
    """Systematic sampling. A row that is heavier than its spacing stays as it is."""
    groups = np.zeros(block.n_rows, int) if strata is None else block.codes[strata]
    chances, order = np.minimum(block.weights / spacings[groups], 1), groups.argsort(kind="stable")
    rows = np.sort(order[systematic_sample(chances[order])])
    return replace(block.take(rows), weights=block.weights[rows] / chances[rows])


def cell_index(codes: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    """Return each row's place in a flat table of this shape; `codes` is (axes, rows)."""
    kind = np.int16 if math.prod(shape) < 2**15 else np.intp  # the codes' type needs no casts
    index = codes[0].astype(kind) if len(codes) else np.zeros(codes.shape[1], kind)
    for axis in range(1, len(shape)):
        index *= shape[axis]
        index += codes[axis]
    return index.astype(np.intp, copy=False)


def group_rows(codes: np.ndarray, sizes: Sequence[int] | np.ndarray) -> tuple[np.ndarray, ...]:
    """Number the distinct rows of `codes` (columns, rows); also return a row of each group."""
    key, span = np.zeros(codes.shape[1], np.int64), 1
    for column, size in zip(codes, map(int, sizes), strict=True):
        if span * (size + 1) >= 2**62:
            key, found = pd.factorize(key)
            span = len(found)
            if span == len(key):
                break
        key *= size + 1  # one more than the states, to make room for unknown cells
        key += column
        span *= size + 1
    group, found = pd.factorize(key)
    member = np.empty(len(found), np.intp)
    member[group] = np.arange(len(group))
    return group, member
