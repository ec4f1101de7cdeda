"""How a search shares its work over blocks of rows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bnlearn_clr._core.graph import Parents
from bnlearn_clr._core.running import Runner
from bnlearn_clr._cpd_factory.counting import count_families
from bnlearn_clr._cpd_factory.factory import Factory
from bnlearn_clr._data.data import Counts, Data, Dataset
from bnlearn_clr._data.sharded import ShardedData

FamilyKey = tuple[int, Parents]
"""A child and its parents."""

_FAMILIES_AT_ONCE = 256


def within_block(data: Dataset, runner: Runner) -> Runner:
    """Threads share the work in a single block. Of several blocks, each takes whole ones."""
    return runner if isinstance(data, Data) else Runner(1, None, np.random.default_rng(0))


def counted_ahead(factory: Factory, families: Sequence[FamilyKey]) -> Iterator[Factory]:
    """For each family, a factory that needs no pass over many blocks to count it."""
    data = factory.data
    for first in range(0, len(families), _FAMILIES_AT_ONCE):
        some = families[first : first + _FAMILIES_AT_ONCE]
        if isinstance(data, ShardedData):
            known = dict(zip(some, count_families(data, some), strict=True))
            factory = replace(factory, data=_Counted(data.variables, data.shards, known))
        yield from [factory] * len(some)


@dataclass(frozen=True)
class _Counted(ShardedData):
    known: Mapping[FamilyKey, Counts]

    def counts(self, child: int, parents: Sequence[int]) -> Counts:
        return self.known.get((child, tuple(parents))) or super().counts(child, parents)
