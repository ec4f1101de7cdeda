"""Which moves a search may take."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import count

import numpy as np

from bnlearn_clr._core.graph import DELETE, Graph, Parents
from bnlearn_clr._core.kernels.paths import acyclic_moves


@dataclass(frozen=True)
class Rules:
    """Masks are (from, to), and limits are by node.

    The `signed` columns are parents of the `target`, and may be in no other family that holds it.
    """

    sizes: np.ndarray
    allowed: np.ndarray
    required: np.ndarray
    most_parents: np.ndarray
    most_cells: np.ndarray
    perfect: bool = False
    target: int = -1
    signed: tuple[int, ...] = ()

    def moves(self, graph: Graph) -> np.ndarray:
        """Return the legal moves as rows of (kind, u, v), in the order that breaks ties."""
        parents, n_nodes = graph.padded, len(self.sizes)
        moves = np.empty((n_nodes**2 + 2 * parents.size, 3), np.int64)
        room = np.zeros((n_nodes, n_nodes), np.uint8), np.empty(parents.size, np.int64)
        moves = moves[: acyclic_moves(parents, self._fits(graph), self.required, *room, moves)]
        if self.perfect:  # two parents of one child must stay joined
            deletions = np.flatnonzero(moves[:, 0] == DELETE)
            _, u, v = moves[deletions].T
            have_a_child = (graph.matrix[u] & graph.matrix[v]).any(axis=1)
            moves = np.delete(moves, deletions[have_a_child], axis=0)
        return moves

    def _fits(self, graph: Graph) -> np.ndarray:
        """`[v, u]` says whether the family of v could take u, cycles aside."""
        fits = np.concatenate(list(map(self.candidates, count(), graph.parents)))
        fits = fits.reshape(self.allowed.shape)
        if self.perfect:
            for u, v in graph.arcs:
                fits[v] &= graph.joined[u]
        for u in self.signed:
            fits[:, u] &= ~graph.matrix[self.target]
            fits[:, self.target] &= ~graph.matrix[u]
        return fits

    @cached_property
    def candidates(self) -> Callable[[int, Parents], np.ndarray]:
        """Mark the nodes that could join one family, whatever the rest of the graph is."""
        return cache(self._candidates)

    def _candidates(self, child: int, parents: Parents) -> np.ndarray:
        if len(parents) >= self.most_parents[child]:
            return np.zeros(len(self.sizes), bool)
        cells = math.prod([float(self.sizes[node]) for node in (*parents, child)])
        fits = self.allowed[:, child] & (self.sizes * cells <= self.most_cells[child])
        fits[list(parents)] = False
        return fits

    def has_room(self, child: int, parents: Parents) -> bool:
        """Whether a family is within the limits on parents and on cells."""
        n_cells = math.prod([float(self.sizes[node]) for node in (*parents, child)])
        return len(parents) <= self.most_parents[child] and n_cells <= self.most_cells[child]
