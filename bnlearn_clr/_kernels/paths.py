"""Paths in a directed acyclic graph."""

import numpy as np

from bnlearn_clr._kernels.compile import kernel


@kernel
def distant_ancestors(parents: np.ndarray) -> np.ndarray:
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
