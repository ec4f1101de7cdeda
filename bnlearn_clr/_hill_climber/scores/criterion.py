"""What a criterion is, and the score of one that is a sum over families."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from bnlearn_clr._core.graph import REVERSE, Graph, Move, Parents
from bnlearn_clr._core.running import Runner
from bnlearn_clr._cpd_factory.factory import Factory
from bnlearn_clr._data.data import Dataset
from bnlearn_clr._data.sharded import in_blocks
from bnlearn_clr._hill_climber.blocks import FamilyKey, counted_ahead
from bnlearn_clr._hill_climber.climb import Score


@dataclass(frozen=True)
class Criterion(ABC):
    """A kind of score. Its fields are options, named like the classifier's arguments."""

    conditional: ClassVar[bool] = True
    """Whether it judges the class's posterior, and so sees the tables' prior and smoothing."""
    least_gain: ClassVar[float] = 0.0

    @abstractmethod
    def score(self, factory: Factory, target: int, graph: Graph, runner: Runner) -> Score:
        """Start to follow a search from this graph."""

    def rows(self, data: Dataset) -> Dataset:
        """The rows as it wants them. It is faster if equal rows become one weighted row."""
        return in_blocks(data).merged()


class Decomposable(Criterion):
    conditional = False

    @abstractmethod
    def local(self, factory: Factory, child: int, parents: Parents) -> float: ...

    def each_local(self, factory: Factory, families: Sequence[FamilyKey]) -> Iterator[float]:
        for family, counted in zip(families, counted_ahead(factory, families), strict=True):
            yield self.local(counted, *family)

    def score(self, factory: Factory, target: int, graph: Graph, runner: Runner) -> Score:
        return FamilySum(partial(self.each_local, factory), graph, runner)


class FamilySum:
    def __init__(
        self, each_local: Callable[[list[FamilyKey]], Iterable[float]], graph: Graph, runner: Runner
    ) -> None:
        self._each_local, self._runner = each_local, runner
        families = list(enumerate(graph.parents))
        self._local = dict(zip(families, each_local(families), strict=True))
        self.value = sum(self._local.values())
        self._toggles = np.full((len(graph.parents),) * 2, np.nan)

    def gains(self, graph: Graph, moves: np.ndarray) -> np.ndarray:
        kind, u, v = moves.T
        back = kind == REVERSE
        gains = self._toggle_gains(graph, u, v)
        gains[back] += self._toggle_gains(graph, v[back], u[back])
        return gains

    def apply(self, graph: Graph, move: Move) -> None:
        for child, parents in graph.changes(move).items():
            self.value += self._local[child, parents] - self._local[child, graph.parents[child]]
            self._toggles[:, child] = np.nan

    def _toggle_gains(self, graph: Graph, us: np.ndarray, vs: np.ndarray) -> np.ndarray:
        stale = np.isnan(self._toggles[us, vs])
        arcs = list(zip(us[stale].tolist(), vs[stale].tolist(), strict=True))
        families = [(v, graph.toggled(u, v)) for u, v in arcs]
        new = [family for family in families if family not in self._local]
        for family, score in zip(new, self._each_local(new), strict=True):
            self._runner.check()
            self._local[family] = score
        for (u, v), family in zip(arcs, families, strict=True):
            self._toggles[u, v] = self._local[family] - self._local[v, graph.parents[v]]
        return self._toggles[us, vs]
