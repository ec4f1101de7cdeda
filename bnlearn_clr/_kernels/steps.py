"""The least rise of a table along runs of edges."""

import math

import numpy as np

from bnlearn_clr._kernels.compile import kernel


@kernel
def least_edges(
    table: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    firsts: np.ndarray,
    groups: np.ndarray,
    sums: np.ndarray,
) -> np.ndarray:
    """Return the edge that rises least in each run and column, and add that rise to its group."""
    edges = np.empty((len(groups), table.shape[1]), np.int64)
    for run in range(len(groups)):
        for k in range(table.shape[1]):
            least, edges[run, k] = math.inf, firsts[run]
            for edge in range(firsts[run], firsts[run + 1]):
                rise = table[high[edge], k] - table[low[edge], k]
                if rise < least:
                    least, edges[run, k] = rise, edge
            sums[groups[run], k] += least
    return edges
