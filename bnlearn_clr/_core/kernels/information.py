"""Mutual information between columns."""

import math

import numpy as np

from bnlearn_clr._core.kernels.compile import kernel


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
        u, v, start = pairs[p, 0], pairs[p, 1], starts[p]
        n_first, n_second = sizes[u], sizes[v]
        for i in range(len(weights)):
            first, second = codes[u, i], codes[v, i]
            if first | second >= 0:
                cell = (classes[i] * n_first + first) * n_second + second
                counts[np.uint64(start + cell)] += weights[i]


@kernel
def table_information(
    counts: np.ndarray, shapes: np.ndarray, starts: np.ndarray, room: np.ndarray, sums: np.ndarray
) -> None:
    """Write each pair's mutual information given the class, summed over its `pair_counts`.

    `room` holds one table's column totals.
    """
    for p in range(len(shapes)):
        n_first, n_second, information = shapes[p, 0], shapes[p, 1], 0.0
        for table in range(starts[p], starts[p + 1], n_first * n_second):
            total = 0.0
            for k in range(n_second):
                room[k] = 0.0
            for line in range(table, table + n_first * n_second, n_second):
                for k in range(n_second):
                    room[k] += counts[np.uint64(line + k)]
            for line in range(table, table + n_first * n_second, n_second):
                row = 0.0
                for k in range(n_second):
                    n = counts[np.uint64(line + k)]
                    if n > 0:
                        row, information = row + n, information + n * math.log(n / room[k])
                if row > 0:
                    total, information = total + row, information - row * math.log(row)
            if total > 0:
                information += total * math.log(total)
        sums[p] = information
