"""Mutual information between columns."""

import math

import numpy as np

from bnlearn_clr._core.kernels.compile import kernel


@kernel
def pair_entropies(
    codes: np.ndarray,
    sizes: np.ndarray,
    classes: np.ndarray,
    weights: np.ndarray,
    pairs: np.ndarray,
    counts: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Write the sum of n log n over the cells of each pair of nodes and the class.

    `counts` is scratch space for the largest such table. It starts as zeros, and ends so.
    """
    cells = np.empty(len(weights), np.uint32)
    for p in range(len(pairs)):
        first, second = codes[pairs[p, 0]], codes[pairs[p, 1]]
        n_first, n_second = sizes[pairs[p, 0]], sizes[pairs[p, 1]]
        last = np.uint32(0)
        for i in range(len(weights)):
            cells[i] = (classes[i] * n_first + first[i]) * n_second + second[i]
            last = max(last, cells[i])
        for i in range(len(weights)):
            counts[cells[i]] += weights[i]
        total = 0.0
        # Visit the rows or the cells, whichever are fewer.
        for i in range(min(len(weights), int(last) + 1)):
            cell = np.int64(cells[i]) if len(weights) <= last else i
            if counts[cell] > 0:
                total += counts[cell] * math.log(counts[cell])
                counts[cell] = 0.0
        sums[p] = total


@kernel
def pair_counts(
    codes: np.ndarray,
    sizes: np.ndarray,
    classes: np.ndarray,
    weights: np.ndarray,
    pairs: np.ndarray,
    starts: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Count the rows that show each pair, as (class, first, second) from `counts[starts[p]]` on."""
    for p in range(len(pairs)):
        first, second, table = codes[pairs[p, 0]], codes[pairs[p, 1]], counts[starts[p] :]
        n_first, n_second = sizes[pairs[p, 0]], sizes[pairs[p, 1]]
        for i in range(len(weights)):
            if first[i] >= 0 and second[i] >= 0:
                cell = (classes[i] * n_first + first[i]) * n_second + second[i]
                table[np.uint32(cell)] += weights[i]


@kernel
def table_information(counts: np.ndarray, shapes: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Each pair's mutual information given the class, summed over the rows of its `pair_counts`."""
    information = np.zeros(len(shapes))
    for p in range(len(shapes)):
        for table in counts[starts[p] : starts[p + 1]].reshape(-1, shapes[p, 0], shapes[p, 1]):
            rows, columns, total = table.sum(axis=1), table.sum(axis=0), table.sum()
            for j in range(len(rows)):
                for k in range(len(columns)):
                    if table[j, k] > 0:
                        ratio = table[j, k] / rows[j] * (total / columns[k])
                        information[p] += table[j, k] * math.log(ratio)
    return information
