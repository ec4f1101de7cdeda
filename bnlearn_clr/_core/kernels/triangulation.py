"""Making an undirected graph chordal."""

import numpy as np

from bnlearn_clr._core.kernels.compile import kernel


@kernel
def triangulate(
    joined: np.ndarray, sizes: np.ndarray, most_cells: float, most_nodes: int, order: np.ndarray
) -> bool:
    """Eliminate the node with the smallest clique, again and again, joining its neighbours.

    The new edges go into `joined`, and the nodes into `order`. Returns False as soon as a clique
    would pass a limit; a node on its own never does.
    """
    n = len(sizes)
    cells, left, around = np.empty(n), np.ones(n, np.bool_), np.empty(n, np.int64)
    for v in range(n):
        cells[v] = sizes[v]
        for u in range(n):
            if joined[v, u]:
                cells[v] *= sizes[u]
    for turn in range(n):
        node = -1
        for v in range(n):
            if left[v] and (node < 0 or cells[v] <= cells[node]):
                node = v
        order[turn], left[node], count = node, False, 0
        for u in range(n):
            if left[u] and joined[node, u]:
                around[count] = u
                count += 1
        if count and (cells[node] > most_cells or count >= most_nodes):
            return False
        for v in around[:count]:
            for u in around[:count]:
                joined[v, u] = u != v
            cells[v] = sizes[v]
            for u in range(n):
                if left[u] and joined[v, u]:
                    cells[v] *= sizes[u]
    return True
