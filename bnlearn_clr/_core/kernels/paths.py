"""The moves that keep a directed graph acyclic."""

import numpy as np

from bnlearn_clr._core.graph import ADD, DELETE
from bnlearn_clr._core.kernels.compile import kernel

_PARENT, _DISTANT = 1, 2  # a path of one arc, and one of two or more


@kernel
def acyclic_moves(
    parents: np.ndarray,
    fits: np.ndarray,
    required: np.ndarray,
    ancestors: np.ndarray,
    stack: np.ndarray,
    moves: np.ndarray,
) -> int:
    """Write the sorted rows of (kind, u, v), and return how many there are.

    `parents` has a row per node, ended by -1, and `fits[v, u]` says whether u may join those of v.
    `ancestors` is (nodes, nodes) zeros, and `stack` is room for a node more than there are arcs.
    """
    n_nodes = len(parents)
    for v in range(n_nodes):
        stack[0], height = v, 1
        while height:
            height -= 1
            node = stack[height]
            for a in range(parents.shape[1]):
                u = parents[node, a]
                if u < 0:
                    break
                stack[height] = u
                height += ancestors[v, u] == 0
                ancestors[v, u] |= _PARENT if node == v else _DISTANT
    count = 0
    for kind in range(3):
        for u in range(n_nodes):
            for v in range(n_nodes):
                if kind == ADD:
                    legal = fits[v, u] and ancestors[u, v] == 0
                elif required[u, v]:
                    legal = False
                elif kind == DELETE:
                    legal = ancestors[v, u] & _PARENT != 0
                else:
                    legal = ancestors[v, u] == _PARENT and fits[u, v]
                if legal:
                    moves[count, 0], moves[count, 1], moves[count, 2] = kind, u, v
                    count += 1
    return count
