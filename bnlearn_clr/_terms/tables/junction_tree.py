"""A junction tree with a clique per family, which can be scaled towards wanted marginals."""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import groupby

import numpy as np

from bnlearn_clr._core.graph import Graph, Nodes, topological_order
from bnlearn_clr._core.kernels import proportional
from bnlearn_clr._core.kernels.proportional import MATCH, NUDGE, SEND, SMALLEST
from bnlearn_clr._cpd_factory.cpd import normalized

Factors = dict[Nodes, np.ndarray]
"""Logarithms, with an axis for each of their nodes, which are sorted."""


class JunctionTree:
    """In a perfect graph a node's parents all lie in the family of the last of them, so the parents
    are the separator. In each clique the class's axis comes first, and the rest are sorted.

    `wanted` are the marginals that a sweep may be asked to match.
    """

    def __init__(
        self,
        sizes: Sequence[int],
        target: int,
        graph: Graph,
        factors: Factors,
        wanted: Mapping[Nodes, np.ndarray],
    ) -> None:
        self.sizes, self.target, self.parents = sizes, target, graph.parents
        self.families = [self._ordered((v, *parents)) for v, parents in enumerate(graph.parents)]
        order = topological_order(graph.parents)
        place = np.argsort(order).tolist().__getitem__
        self.above = {
            v: max(parents, key=place) for v, parents in enumerate(self.parents) if parents
        }
        self.tour = _tour(order, self.above)
        logs = [np.zeros([sizes[v] for v in family]) for family in self.families]
        for nodes, factor in factors.items():
            home = max(nodes, key=place)
            moved = np.moveaxis(factor, nodes.index(target), 0) if target in nodes else factor
            logs[home] += self._spread(moved, nodes, home)
        for v in reversed(order):
            total = np.logaddexp.reduce(logs[v], axis=self.families[v].index(v))
            logs[v] -= self._spread(total, self.parents[v], v)
            if v in self.above:
                logs[self.above[v]] += self._spread(total, self.parents[v], self.above[v])
        self._starts = np.cumsum([0, *(table.size for table in logs)]).tolist()
        self._cliques = np.maximum(np.exp(np.concatenate(logs, axis=None)), SMALLEST)
        separators = {v: np.ones(math.prod(sizes[u] for u in self.parents[v])) for v in self.above}
        marginals: dict[int | Nodes, np.ndarray] = dict([*separators.items(), *wanted.items()])
        ends = np.cumsum([table.size for table in marginals.values()]).tolist()
        self._spans = dict(zip(marginals, zip([0, *ends], ends, strict=False), strict=True))
        self._marginals = np.concatenate([*marginals.values()], axis=None)
        self._work = np.empty((3, max(table.size for table in logs)))
        self._axes: list[tuple[int, int]] = []
        self._views: dict[tuple[int, Nodes], tuple[int, int, int]] = {}
        self.fit()

    def fit(
        self, visit: Callable[[int], list[Nodes]] | None = None, sweeps: int = 1, gap: float = 0.0
    ) -> None:
        """Bring each clique up to date in turn, and match the marginals that `visit` lists for it,
        until none is out by this `gap`. That of the class is only nudged."""
        steps = []
        for v, down in self.tour:
            if v in self.above and (down or visit):
                ends = (self.above[v], v) if down else (v, self.above[v])
                source, sink = (self._view(end, self.parents[v]) for end in ends)
                steps.append((SEND, *self._spans[v], *source, *sink))
            for nodes in visit(v) if down and visit else ():
                kind = NUDGE if nodes == (self.target,) else MATCH
                steps.append((kind, *self._spans[nodes], *self._view(v, nodes) * 2))
        arrays = np.array(steps, np.int64).reshape(-1, 9), np.array(self._axes, np.int64)
        counters = np.empty(max(map(len, self.families)), np.int64)
        for _ in range(sweeps if steps else 0):
            worst = proportional.sweep(
                *arrays, self._cliques, self._marginals, self._work, counters
            )
            if worst < gap:
                break

    def clique(self, v: int) -> np.ndarray:
        shape = [self.sizes[u] for u in self.families[v]]
        return self._cliques[self._starts[v] : self._starts[v + 1]].reshape(shape)

    def table(self, v: int) -> np.ndarray:
        axes = [self.families[v].index(u) for u in (*self.parents[v], v)]
        return normalized(np.ascontiguousarray(self.clique(v).transpose(axes)))

    def _ordered(self, nodes: Nodes) -> Nodes:
        return tuple(sorted(nodes, key=lambda v: (v != self.target, v)))

    def _spread(self, values: np.ndarray, nodes: Nodes, v: int) -> np.ndarray:
        return values.reshape([self.sizes[u] if u in nodes else 1 for u in self.families[v]])

    def _view(self, v: int, nodes: Nodes) -> tuple[int, int, int]:
        """Neighbouring axes are joined where both are kept, or both summed out."""
        if (v, nodes) not in self._views:
            first, stride = len(self._axes), math.prod(self.sizes[u] for u in nodes)
            for kept, run in groupby(self.families[v], nodes.__contains__):
                length = math.prod(self.sizes[u] for u in run)
                stride //= length if kept else 1
                self._axes.append((length, stride * kept))
            self._views[v, nodes] = self._starts[v], first, len(self._axes)
        return self._views[v, nodes]


def _tour(order: Sequence[int], above: Mapping[int, int]) -> list[tuple[int, bool]]:
    """Each node on the way down to it, and again on the way back up."""
    below: dict[int, list[int]] = {v: [] for v in order}
    for v, parent in above.items():
        below[parent].append(v)
    tour, pending = [], [(v, True) for v in order if v not in above]
    while pending:
        v, down = pending.pop()
        tour.append((v, down))
        if down:
            pending += [(v, False), *((child, True) for child in below[v])]
    return tour
