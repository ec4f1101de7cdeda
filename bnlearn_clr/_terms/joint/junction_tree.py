"""A junction tree with a clique for each family, whose marginals can be read and rescaled."""

from collections.abc import Iterator, Sequence

import numpy as np

from bnlearn_clr._core.graph import Graph, Nodes, topological_order
from bnlearn_clr._network.factors import Factors, aligned, conditionals, summed_to

SMALLEST = 1e-200


class JunctionTree:
    """The graph is perfect, so a clique's separator is its node's parents.

    A clique is up to date while a `tour` is at it, and only then may it be read or scaled.
    """

    def __init__(self, graph: Graph, sizes: Sequence[int], factors: Factors) -> None:
        order = topological_order(graph.parents)
        place = np.argsort(order).tolist().__getitem__
        # In this order the separator is a clique's leading axes, which NumPy sums to quickly.
        self.families = [(*sorted(above, key=place), v) for v, above in enumerate(graph.parents)]
        self._cliques = conditionals(factors, self.families, graph.parents, sizes)
        self._sent = [np.ones(())] * len(order)
        self._below: dict[int, list[int]] = {v: [] for v in (-1, *order)}
        for v in order:
            self._below[self._above(v)].append(v)

    def tour(self) -> Iterator[int]:
        """Each node on the way down to it."""
        pending = [(v, True) for v in self._below[-1]]
        while pending:
            v, down = pending.pop()
            if (above := self._above(v)) >= 0:
                source, sink = (above, v) if down else (v, above)
                separator = self.families[v][:-1]
                found = self.marginal(source, separator)
                self._cliques[sink] *= aligned(
                    found / self._sent[v], separator, self.families[sink]
                )
                self._sent[v] = found
            if down:
                yield v
                pending += [(v, False), *((child, True) for child in self._below[v])]

    def marginal(self, v: int, nodes: Nodes) -> np.ndarray:
        return np.maximum(summed_to(self._cliques[v], self.families[v], nodes), SMALLEST)

    def scale(self, v: int, nodes: Nodes, ratios: np.ndarray) -> None:
        self._cliques[v] *= aligned(ratios, nodes, self.families[v])

    def _above(self, v: int) -> int:
        return (-1, *self.families[v])[-2]
