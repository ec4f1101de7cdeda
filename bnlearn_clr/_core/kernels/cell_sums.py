"""Counts of a set of nodes, alone or joined in turn by each other node, and sums over their cells.

`cells` is room for each row's cell, and `counts` start as zeros.
"""

import math
from collections.abc import Sequence

import numpy as np

from bnlearn_clr._core.kernels.compile import helper, kernel


@helper
def _locate(codes: np.ndarray, sizes: np.ndarray, members: np.ndarray, cells: np.ndarray) -> None:
    """Write each row's cell in the table of the members. The last of them changes fastest."""
    for i in range(len(cells)):
        cells[i] = 0
    for node in members:
        size = sizes[node]
        for i in range(len(cells)):
            cells[i] = cells[i] * size + codes[node, i]


def cell_counts(
    codes: np.ndarray, sizes: np.ndarray, weights: np.ndarray, members: Sequence[int], n_cells: int
) -> np.ndarray:
    """The flat table of the members, on complete rows."""
    cells, counts = np.empty(len(weights), np.uint32), np.zeros(n_cells)
    _count(codes, sizes, weights, np.array(members, np.int64), cells, counts)
    return counts


@kernel
def _count(
    codes: np.ndarray,
    sizes: np.ndarray,
    weights: np.ndarray,
    members: np.ndarray,
    cells: np.ndarray,
    counts: np.ndarray,
) -> None:
    _locate(codes, sizes, members, cells)
    for i in range(len(cells)):
        counts[cells[i]] += weights[i]


@kernel
def counts_with_each(
    codes: np.ndarray,
    sizes: np.ndarray,
    weights: np.ndarray,
    starts: np.ndarray,
    places: np.ndarray,
    members: np.ndarray,
    cells: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Count the members with each node in turn, as (cells, places).

    Each node has a place for every state but its commonest, whose count follows from the others.
    Row i shows the states `places[starts[i]:starts[i + 1]]`, and place 0 holds the totals.
    """
    _locate(codes, sizes, members, cells)
    for i in range(len(cells)):
        cell, weight = cells[i], weights[i]
        counts[cell, 0] += weight
        for entry in range(starts[i], starts[i + 1]):
            counts[cell, places[entry]] += weight


@helper
def _term(count: float, prior: float, empty: float) -> float:
    if count <= 0:
        return 0.0
    return math.lgamma(count + prior) - empty if prior else count * math.log(count)


@kernel
def cell_sums(counts: np.ndarray, n_places: np.ndarray, prior: float, sums: np.ndarray) -> None:
    """From `counts_with_each`, sum g(n) over the counts n of the members and each other node.

    g(n) is log Gamma(n + a) - log Gamma(a), where a is `prior` over the number of cells, or n log n
    if `prior` is 0. A node with no places gives the sum for the members alone.
    """
    first = 1
    for node in range(len(sums)):
        per_cell, total = prior / len(counts) / (n_places[node] + 1), 0.0
        empty = math.lgamma(per_cell) if prior else 0.0
        for cell in range(len(counts)):
            rest = counts[cell, 0]
            if rest > 0:
                for place in range(first, first + n_places[node]):
                    total += _term(counts[cell, place], per_cell, empty)
                    rest -= counts[cell, place]
                total += _term(rest, per_cell, empty)
        sums[node], first = total, first + n_places[node]
