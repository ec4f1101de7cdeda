"""What a criterion is, and the score of one that is a sum over families."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import ClassVar

import numpy as np

from bnlearn_clr._base.running import Runner
from bnlearn_clr._cpd_factory.factory import Factory
from bnlearn_clr._data.data import Data
from bnlearn_clr._graph import REVERSE, Graph, Move, Parents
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

    def may_merge(self, data: Data) -> bool:
        """Whether equal rows may become one weighted row, which is faster."""
        return True


class Decomposable(Criterion):
    conditional = False

    @abstractmethod
    def local(self, factory: Factory, child: int, parents: Parents) -> float: ...

    def score(self, factory: Factory, target: int, graph: Graph, runner: Runner) -> Score:
        return FamilySum(partial(self.local, factory), graph, runner)


class FamilySum:
    def __init__(
        self, local: Callable[[int, Parents], float], graph: Graph, runner: Runner
    ) -> None:
        self._local, self._runner = cache(local), runner
        self.value = sum(self._local(v, own) for v, own in enumerate(graph.parents))
        self._toggles = np.full((len(graph.parents),) * 2, np.nan)

    def gains(self, graph: Graph, moves: np.ndarray) -> np.ndarray:
        kind, u, v = moves.T
        back = kind == REVERSE
        gains = self._toggle_gains(graph, u, v)
        gains[back] += self._toggle_gains(graph, v[back], u[back])
        return gains

    def apply(self, graph: Graph, move: Move) -> None:
        for child, parents in graph.changes(move).items():
            self.value += self._local(child, parents) - self._local(child, graph.parents[child])
            self._toggles[:, child] = np.nan

    def _toggle_gains(self, graph: Graph, us: np.ndarray, vs: np.ndarray) -> np.ndarray:
        stale = np.isnan(self._toggles[us, vs])
        for u, v in zip(us[stale].tolist(), vs[stale].tolist(), strict=True):
            self._runner.check()
            before = self._local(v, graph.parents[v])
            self._toggles[u, v] = self._local(v, graph.toggled(u, v)) - before
        return self._toggles[us, vs]
