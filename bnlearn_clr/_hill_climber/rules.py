"""Which moves a search may take."""

import math
from dataclasses import dataclass

import numpy as np

from bnlearn_clr._core.graph import Graph, Parents
from bnlearn_clr._core.kernels.paths import legal_moves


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
        limits = self.allowed, self.required, self.most_parents, self.most_cells, self.perfect
        signed = np.array(self.signed, np.int64)
        return legal_moves(graph.padded, self.sizes, *limits, self.target, signed)

    def candidates(self, child: int, parents: Parents) -> np.ndarray:
        """Mark the nodes that could join one family, whatever the rest of the graph is."""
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
