"""A directed acyclic graph over node numbers, and the moves that change it."""

import heapq
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

ADD, DELETE, REVERSE = range(3)
KINDS = ("add", "delete", "reverse")

Arc = tuple[int, int]
Nodes = tuple[int, ...]
"""Some node numbers. A term's are sorted."""
Parents = tuple[int, ...]
Move = tuple[int, int, int]
"""(kind, u, v), about the arc u -> v. Sorting moves gives the order in which ties are broken."""


@dataclass(frozen=True)
class Graph:
    """`parents[v]` is sorted."""

    parents: tuple[Parents, ...]

    @classmethod
    def from_arcs(cls, n_nodes: int, arcs: Iterable[Arc]) -> "Graph":
        parents: list[set[int]] = [set() for _ in range(n_nodes)]
        for u, v in arcs:
            parents[v].add(int(u))
        return cls(tuple(tuple(sorted(nodes)) for nodes in parents))

    @cached_property
    def arcs(self) -> list[Arc]:
        return [(u, v) for v, parents in enumerate(self.parents) for u in parents]

    @cached_property
    def matrix(self) -> np.ndarray:
        """`matrix[u, v]` says whether u -> v is an arc."""
        n_nodes = len(self.parents)
        matrix = np.zeros((n_nodes + 1, n_nodes), bool)  # the padding lands in the last row
        matrix[self.padded.T, np.arange(n_nodes)] = True
        return matrix[:-1]

    @cached_property
    def joined(self) -> np.ndarray:
        """`[u, v]` says whether u and v are the same node, or have an arc either way."""
        return self.matrix | self.matrix.T | np.eye(len(self.parents), dtype=bool)

    @cached_property
    def padded(self) -> np.ndarray:
        """The parents as a row per node, ended by -1."""
        width = 1 + max(map(len, self.parents))
        return np.array(
            [parents + (-1,) * (width - len(parents)) for parents in self.parents], np.int64
        )

    def toggled(self, u: int, v: int) -> Parents:
        """The parents of v, with u added if it is absent and removed if it is present."""
        return toggled(self.parents[v], u)

    def changes(self, move: Move) -> dict[int, Parents]:
        """The nodes that a move touches, with their new parents."""
        kind, u, v = move
        changes = {v: self.toggled(u, v)}
        if kind == REVERSE:
            changes[u] = self.toggled(v, u)
        return changes

    def after(self, move: Move) -> "Graph":
        changes, parents = self.changes(move), list(self.parents)
        for node, new in changes.items():
            parents[node] = new
        graph, padded = Graph(tuple(parents)), vars(self).get("padded")
        if padded is not None and max(map(len, parents)) == padded.shape[1] - 1:
            vars(graph)["padded"] = padded = padded.copy()  # a search needs it after every move
            for node, new in changes.items():
                padded[node] = new + (-1,) * (padded.shape[1] - len(new))
        return graph

    def holding(self, node: int) -> list[int]:
        """The nodes whose family holds this one."""
        return [v for v, parents in enumerate(self.parents) if v == node or node in parents]

    def is_perfect(self) -> bool:
        """Whether any two parents of a node are joined."""
        return all(
            self.joined[np.ix_(parents, parents)].all()
            for parents in self.parents
            if len(parents) > 1
        )


def toggled(nodes: Parents, node: int) -> Parents:
    """These sorted nodes, with one added if it is absent and removed if it is present."""
    at = bisect_left(nodes, node)
    return nodes[:at] + (nodes[at + 1 :] if node in nodes else (node, *nodes[at:]))


def topological_order(parents: Sequence[Parents]) -> list[int]:
    """Parents first, and else the lowest number. Nodes in or below a cycle are left out."""
    children: list[list[int]] = [[] for _ in parents]
    for child, nodes in enumerate(parents):
        for parent in nodes:
            children[parent].append(child)
    n_waiting = list(map(len, parents))
    order, ready = [], [node for node, n in enumerate(n_waiting) if not n]
    while ready:
        order.append(heapq.heappop(ready))
        for child in children[order[-1]]:
            n_waiting[child] -= 1
            if not n_waiting[child]:
                heapq.heappush(ready, child)
    return order
