"""Sums over the cells of count tables: one set of nodes, joined in turn by each other node."""

import math

import numpy as np

from bnlearn_clr._core.kernels.compile import helper, kernel


@helper
def _term(count: float, prior: float, empty: float) -> float:
    if count <= 0:
        return 0.0
    return math.lgamma(count + prior) - empty if prior else count * math.log(count)


@kernel
def _cells(codes: np.ndarray, sizes: np.ndarray, members: np.ndarray) -> tuple[np.ndarray, int]:
    """Each row's cell in the table of the members, and the number of cells."""
    cells, n_cells = np.zeros(codes.shape[1], np.uint32), 1
    for node in members:
        size, column = np.uint32(sizes[node]), codes[node]
        for i in range(len(cells)):
            cells[i] = cells[i] * size + np.uint32(column[i])
        n_cells *= sizes[node]
    return cells, n_cells


@kernel
def cell_counts(
    codes: np.ndarray, sizes: np.ndarray, weights: np.ndarray, members: np.ndarray
) -> np.ndarray:
    cells, n_cells = _cells(codes, sizes, members)
    counts = np.zeros(n_cells)
    for i in range(len(cells)):
        counts[cells[i]] += weights[i]
    return counts


@kernel
def cell_sum(counts: np.ndarray, prior: float) -> float:
    """Sum g(n) over the counts n of a table.

    g(n) is log Gamma(n + a) - log Gamma(a), where a is `prior` over the number of cells, or n log n
    if `prior` is 0.
    """
    n_cells = len(counts)
    total, empty = 0.0, math.lgamma(prior / n_cells) if prior else 0.0
    for count in counts:
        total += _term(count, prior / n_cells, empty)
    return total


@kernel
def counts_with_each(
    codes: np.ndarray,
    sizes: np.ndarray,
    weights: np.ndarray,
    starts: np.ndarray,
    places: np.ndarray,
    members: np.ndarray,
) -> np.ndarray:
    """Count the members with each node in turn, as a flat (cells, places).

    Each node has a place for every state but its commonest, whose count follows from the others.
    Row i shows the states `places[starts[i]:starts[i + 1]]`, and place 0 holds the totals.
    """
    cells, n_cells = _cells(codes, sizes, members)
    width = 1 + (sizes - 1).sum()
    counts = np.zeros(n_cells * width)
    for i in range(len(cells)):
        line, weight = cells[i] * np.uint64(width), weights[i]  # unsigned indices need no checks
        counts[line] += weight
        for entry in range(starts[i], starts[i + 1]):
            counts[line + places[entry]] += weight
    return counts


@kernel
def cell_sums(
    counts: np.ndarray, sizes: np.ndarray, members: np.ndarray, prior: float
) -> np.ndarray:
    """From `counts_with_each`, the `cell_sum` of the members and each node that may join them."""
    width, inside = 1 + (sizes - 1).sum(), np.zeros(len(sizes), np.bool_)
    n_cells = len(counts) // width
    for node in members:
        inside[node] = True
    sums, place = np.zeros(len(sizes)), 1
    for node in range(len(sizes)):
        n_others, total = 0 if inside[node] else sizes[node] - 1, 0.0
        own = prior / n_cells / (n_others + 1)
        empty = math.lgamma(own) if prior else 0.0
        for first in range(0, len(counts), width):
            rest = counts[first]
            if rest > 0:
                for at in range(first + place, first + place + n_others):
                    total += _term(counts[at], own, empty)
                    rest -= counts[at]
                total += _term(rest, own, empty)
        sums[node], place = total, place + sizes[node] - 1
    return sums
