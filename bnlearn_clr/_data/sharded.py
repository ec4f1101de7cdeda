"""Many rows, in blocks that depend on nothing but the rows' codes.

A hash of its codes gives each row its block and its place there. So however the rows were ordered
or partitioned, and wherever the blocks lie, every sum over them is rounded in the same way.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from operator import attrgetter
from typing import Any

import numpy as np

from bnlearn_clr._core.messages import warn
from bnlearn_clr._core.shards import DaskShards, LocalShards, Shards
from bnlearn_clr._data.data import Counts, Data, Dataset
from bnlearn_clr._data.hashing import row_hashes
from bnlearn_clr._data.variable import Variable

BLOCK_ROWS = 2**17
"""No more rows than this are one block, which is fitted in the calling process."""

_MOST_BLOCKS = 512  # beyond it they grow instead, as every part sends a piece to every block
_MOST_DENSE_CELLS = 2**20


@dataclass(frozen=True)
class ShardedData(Dataset):
    """Distinct rows, unless they have been `recoded` since."""

    shards: Shards[Data]

    @property
    def blocks(self) -> Shards[Data]:
        return self.shards

    @cached_property
    def n_rows(self) -> int:
        return self.shards.sum(lambda block: block.n_rows)

    def counts(self, child: int, parents: Sequence[int]) -> Counts:
        """A wide family's may be as many as its rows, so prefer a sum over the blocks."""
        family, shape = (*parents, child), self.shape((*parents, child))
        if len(shape) <= 32 and math.prod(shape) <= _MOST_DENSE_CELLS:
            return Counts.from_table(self.count_table(family))
        rows = self.shards.reduce(lambda *both: Data.joined(*both).merged(), _shown, family)
        return rows.counts(len(parents), range(len(parents)))

    def count_tables(self, families: Sequence[Sequence[int]]) -> list[np.ndarray]:
        return list(self.shards.sum(lambda block: tuple(block.count_tables(families))))

    def merged(self) -> "ShardedData":
        return self

    def recoded(
        self, variables: Sequence[Variable], maps: Mapping[int, np.ndarray]
    ) -> "ShardedData":
        return ShardedData(tuple(variables), self.shards.map(Data.recoded, variables, maps))

    def mapped(self, function: Callable[..., Data], *arguments: Any) -> "ShardedData":
        return ShardedData(self.variables, self.shards.map(function, *arguments))

    def gathered(self) -> Data:
        return Data.joined(*self.shards.gather(Data.gathered))


def from_parts(parts: Shards[Data], n_rows: int) -> Dataset:
    """Few rows come to this process, in their order. The parts are read only once."""
    if n_rows <= BLOCK_ROWS:
        return Data.joined(*parts.gather(Data.gathered))
    n_blocks = min(2 * math.ceil(n_rows / BLOCK_ROWS / 2), _MOST_BLOCKS)  # two threads get as many
    blocks = parts.regroup(n_blocks, _joined, _pieces, n_blocks)
    data = ShardedData(type(blocks)(blocks.parts[:1]).gather(attrgetter("variables"))[0], blocks)
    return data.gathered() if data.n_rows <= BLOCK_ROWS else data


def in_blocks(data: Dataset) -> Dataset:
    """What `from_parts` would have made of these rows."""
    if not isinstance(data, Data) or data.n_rows <= BLOCK_ROWS:
        return data
    parts = [_slice(data, i, i + BLOCK_ROWS) for i in range(0, data.n_rows, BLOCK_ROWS)]
    return from_parts(LocalShards(parts), data.n_rows)


def gathered_for(data: Dataset, what: str) -> Data:
    """For a method that is no sum over blocks."""
    if isinstance(data.blocks, DaskShards):
        warn_of_fetching(what, data.n_rows)
    return data.gathered()


def warn_of_fetching(what: str, n_rows: int) -> None:
    warn(
        f"{what} needs all the rows in one process, so {n_rows:,} rows are fetched from the "
        "workers. The default classifier and the presets with frequency tables leave them there."
    )


def _pieces(part: Data, n_blocks: int) -> list[Data]:
    """They are copies, so that each is freed as soon as its block is made."""
    part, keys = _by_hash(part)
    cuts = ((keys >> 32) * n_blocks >> 32).searchsorted(np.arange(n_blocks + 1, dtype=np.uint64))
    return [Data.joined(_slice(part, *ends)) for ends in pairwise(cuts)]


def _joined(*pieces: Data) -> Data:
    return _by_hash(Data.joined(*pieces))[0]


def _by_hash(rows: Data) -> tuple[Data, np.ndarray]:
    """The distinct rows in the order of their hashes, and those."""
    keys = row_hashes(rows.codes, rows.n_rows)
    order = keys.argsort()
    rows, keys = rows.take(order), keys[order]
    twins = np.flatnonzero(keys[1:] == keys[:-1])
    twins = twins[(rows.codes[:, twins] == rows.codes[:, twins + 1]).all(axis=0)]
    if not twins.size:
        return rows, keys
    firsts = np.delete(np.arange(rows.n_rows), twins + 1)
    return replace(rows.take(firsts), weights=np.add.reduceat(rows.weights, firsts)), keys[firsts]


def _slice(rows: Data, start: int, stop: int) -> Data:
    return Data(rows.variables, rows.codes[:, start:stop], rows.weights[start:stop])


def _shown(block: Data, nodes: Sequence[int]) -> Data:
    variables = tuple(block.variables[node] for node in nodes)
    return Data(variables, block.codes[list(nodes)], block.weights).merged()
