"""Paths in a directed acyclic graph, and the moves that keep it one."""

import numpy as np

from bnlearn_clr._core.kernels.compile import helper, kernel


@kernel
def _distant_ancestors(parents: np.ndarray) -> np.ndarray:
    """`[v, u]` says whether a path of two arcs or more leads from u to v.

    `parents` has a row per node, ended by -1.
    """
    n = len(parents)
    distant, stack = np.empty((n, n), np.bool_), np.empty(n * parents.shape[1] + 1, np.int64)
    for v in range(n):
        for u in range(n):
            distant[v, u] = False
        stack[0], height = v, 1
        while height:
            height -= 1
            node = stack[height]
            for a in range(parents.shape[1]):
                u = parents[node, a]
                if u >= 0 and not distant[v, u]:
                    distant[v, u] = node != v
                    stack[height] = u
                    height += 1
    return distant


@helper
def _joins_all(arcs: np.ndarray, node: int, others: np.ndarray) -> bool:
    """Whether a node is, or has an arc with, each of the others."""
    joins = True
    for other in others:
        joins &= other < 0 or other == node or arcs[node, other] or arcs[other, node]
    return joins


@helper
def _share_a_child(arcs: np.ndarray, u: int, v: int) -> bool:
    shared = False
    for child in range(len(arcs)):
        shared |= arcs[u, child] and arcs[v, child]
    return shared


@kernel
def legal_moves(
    parents: np.ndarray,
    sizes: np.ndarray,
    allowed: np.ndarray,
    required: np.ndarray,
    most_parents: np.ndarray,
    most_cells: np.ndarray,
    perfect: bool,
    target: int,
    signed: np.ndarray,
) -> np.ndarray:
    """The sorted rows of (kind, u, v) that `Rules` permit."""
    n, distant = len(parents), _distant_ancestors(parents)
    arcs, fits, room = np.empty((n, n), np.bool_), np.empty((n, n), np.bool_), np.empty(n)
    for at in range(n * n):
        arcs.flat[at] = False
    for v in range(n):
        room[v] = most_cells[v] / sizes[v] if most_parents[v] else 0.0
        for a, u in enumerate(parents[v]):
            if u >= 0:
                arcs[u, v], room[v] = True, room[v] / sizes[u] if a + 1 < most_parents[v] else 0.0
    for u in range(n):  # the arcs that the child's family could take, cycles aside
        for v in range(n):
            fits[u, v] = allowed[u, v] and sizes[u] <= room[v]
            if perfect and fits[u, v]:
                fits[u, v] = _joins_all(arcs, u, parents[v])
    for u in signed:
        for v in range(n):
            fits[u, v] &= not arcs[target, v]
            fits[target, v] &= not arcs[u, v]
    moves, count = np.empty((n * (n + 2 * parents.shape[1]), 3), np.int64), 0
    for kind in range(3):
        for u in range(n):
            for v in range(n):
                if kind == 0:
                    legal = fits[u, v] and not (arcs[u, v] or arcs[v, u] or distant[u, v])
                else:
                    legal = arcs[u, v] and not required[u, v]
                    if legal and kind == 1:
                        legal = not (perfect and _share_a_child(arcs, u, v))
                    elif legal:
                        legal = fits[v, u] and not distant[v, u]
                if legal:
                    moves[count, 0], moves[count, 1], moves[count, 2] = kind, u, v
                    count += 1
    return moves[:count]
