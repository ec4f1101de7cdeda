"""The counts of many families, in few passes over the rows."""

import math
from collections.abc import Sequence

from bnlearn_clr._core.graph import Parents
from bnlearn_clr._core.messages import warn
from bnlearn_clr._core.running import current_runner
from bnlearn_clr._core.shards import DaskShards
from bnlearn_clr._data import sharded
from bnlearn_clr._data.data import Counts, Dataset

_BATCH_CELLS = 2**20  # what one block returns in a pass
_MOST_AXES = 32
_MOST_FETCHED_BLOCKS = 8


def count_families(data: Dataset, families: Sequence[tuple[int, Parents]]) -> list[Counts]:
    """Each `data.counts(child, parents)`. Small tables share their passes over many blocks."""
    if len(data.blocks) == 1 and (runner := current_runner()):
        return runner.map(lambda family: data.counts(*family), families)
    batches: list[list[tuple[int, ...]]] = []
    room = 0
    for child, parents in families if len(data.blocks) > 1 else ():
        n_cells = math.prod(data.shape(nodes := (*parents, child)))
        if n_cells <= _BATCH_CELLS and len(nodes) <= _MOST_AXES:
            if n_cells > room:
                batches.append([])
                room = _BATCH_CELLS
            batches[-1].append(nodes)
            room -= n_cells
    small = {
        nodes: Counts.from_table(table)
        for batch in batches
        for nodes, table in zip(batch, data.count_tables(batch), strict=True)
    }
    return [
        small.get((*parents, child)) or _large(data, child, parents) for child, parents in families
    ]


def _large(data: Dataset, child: int, parents: Parents) -> Counts:
    most = min(math.prod(data.shape(parents)), data.n_rows)
    if isinstance(data.blocks, DaskShards) and most > _MOST_FETCHED_BLOCKS * sharded.BLOCK_ROWS:
        warn(
            f"The counts of {data.variables[child].name!r} are fetched from the workers, and may "
            f"have a parent configuration for each of {data.n_rows:,} rows."
        )
    return data.counts(child, parents)
