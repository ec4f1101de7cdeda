"""Which interactions a graph can hold. A term needs its columns together in one family."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import combinations

import numpy as np

from bnlearn_clr._core.elimination_order import elimination_order
from bnlearn_clr._core.graph import Arc, Graph, Nodes


@dataclass(frozen=True)
class GrowingTriangulation:
    """Pairs of columns that must be joined, and whose chordal closure keeps within the limits."""

    sizes: np.ndarray
    most_cells: float
    most_columns: int
    target: int
    forbidden: frozenset[Arc]
    pairs: frozenset[Arc] = frozenset()

    def including(self, term: Nodes) -> "GrowingTriangulation | None":
        if any((self.target, node) in self.forbidden for node in term):
            return None
        pairs = self.pairs.union(combinations(term, 2))
        wider = replace(self, pairs=pairs)
        return wider if len(pairs) == len(self.pairs) or wider.is_allowed else None

    def joins(self, nodes: Iterable[int]) -> bool:
        return self.pairs.issuperset(combinations(sorted(nodes), 2))

    @property
    def is_allowed(self) -> bool:
        return self._closure is not None

    @property
    def n_cells(self) -> int:
        """Of every node's family together, for one class."""
        cells = self.sizes.copy()
        for parent, child in self.arcs():
            cells[child] *= self.sizes[parent]
        return int(cells.sum())

    def arcs(self) -> list[Arc]:
        """Arcs among the columns that form a perfect graph."""
        return self._closure or []

    @cached_property
    def _closure(self) -> list[Arc] | None:
        sizes = tuple(self.sizes.tolist())
        arcs = _chordal_arcs(self.pairs, sizes, self.most_cells, self.most_columns)
        return list(arcs) if arcs is not None and self.forbidden.isdisjoint(arcs) else None


@lru_cache(maxsize=1024)  # one fit tries the same pairs several times
def _chordal_arcs(
    pairs: frozenset[Arc], sizes: tuple[int, ...], most_cells: float, most_columns: int
) -> tuple[Arc, ...] | None:
    """None if a family would pass a limit."""
    arcs = []
    for node, parents, n_cells in elimination_order(pairs, sizes):
        if parents and (n_cells > most_cells or len(parents) >= most_columns):
            return None
        arcs += [(parent, node) for parent in sorted(parents)]
    return tuple(arcs)


@dataclass(frozen=True)
class FixedTriangulation:
    """The families of a given graph that hold the class."""

    graph: Graph
    families: tuple[frozenset[int], ...]

    @classmethod
    def of(cls, graph: Graph, target: int) -> "FixedTriangulation":
        return cls(graph, tuple(frozenset((v, *graph.parents[v])) for v in graph.holding(target)))

    def including(self, term: Nodes) -> "FixedTriangulation | None":
        return self if any(family.issuperset(term) for family in self.families) else None

    def arcs(self) -> list[Arc]:
        return self.graph.arcs


Triangulation = GrowingTriangulation | FixedTriangulation
