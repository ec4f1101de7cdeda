"""Which interactions a graph can hold. A term needs its columns together in one family."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

import numpy as np

from bnlearn_clr._core.graph import Arc, Graph
from bnlearn_clr._core.kernels.triangulation import triangulate
from bnlearn_clr._terms.fitting.rows import Term


@dataclass(frozen=True)
class GrowingTriangulation:
    """Pairs of columns that must be joined, and whose chordal closure keeps within the limits."""

    sizes: np.ndarray
    most_cells: float
    most_columns: int
    target: int
    forbidden: frozenset[Arc]
    pairs: frozenset[Arc] = frozenset()

    def including(self, term: Term) -> "GrowingTriangulation | None":
        if any((self.target, node) in self.forbidden for node in term):
            return None
        pairs = self.pairs.union(combinations(term, 2))
        wider = replace(self, pairs=pairs)
        return wider if len(pairs) == len(self.pairs) or wider._closure is not None else None

    def arcs(self) -> list[Arc]:
        """Arcs among the columns that form a perfect graph."""
        return self._closure or []

    @cached_property
    def _closure(self) -> list[Arc] | None:
        nodes = sorted(set().union(*self.pairs))
        places = {node: place for place, node in enumerate(nodes)}
        joined, order = np.zeros((len(nodes),) * 2, bool), np.empty(len(nodes), np.int64)
        for u, v in self.pairs:
            joined[places[u], places[v]] = joined[places[v], places[u]] = True
        sizes = self.sizes[nodes]
        if not triangulate(joined, sizes, self.most_cells, self.most_columns, order):
            return None
        parents, children = joined[order][:, order].nonzero()
        ranked = [nodes[place] for place in order.tolist()]
        ends = zip(parents.tolist(), children.tolist(), strict=True)
        arcs = [(ranked[later], ranked[earlier]) for later, earlier in ends if later > earlier]
        return arcs if self.forbidden.isdisjoint(arcs) else None


@dataclass(frozen=True)
class FixedTriangulation:
    """The families of a given graph that hold the class."""

    graph: Graph
    families: tuple[frozenset[int], ...]

    @classmethod
    def of(cls, graph: Graph, target: int) -> "FixedTriangulation":
        return cls(graph, tuple(frozenset((v, *graph.parents[v])) for v in graph.holding(target)))

    def including(self, term: Term) -> "FixedTriangulation | None":
        return self if any(family.issuperset(term) for family in self.families) else None

    def arcs(self) -> list[Arc]:
        return self.graph.arcs


Triangulation = GrowingTriangulation | FixedTriangulation
