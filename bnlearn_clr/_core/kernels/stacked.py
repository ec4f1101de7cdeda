"""Sums of one table for each term, straight from the rows' codes.

Term t has the nodes `axes[starts[t]:starts[t + 1]]`, each (node, states), and its table begins at
the row `firsts[t]` of `tables`. The vector units run along a row of `tables`, which is so short
that four terms share each such loop.
"""

import numpy as np

from bnlearn_clr._core.kernels.compile import helper, kernel

CHUNK = 272  # rows; at a power of two, all the terms' cells would share a few cache sets


@helper
def _locate(
    codes: np.ndarray,
    axes: np.ndarray,
    starts: np.ndarray,
    firsts: np.ndarray,
    row: int,
    count: int,
    cells: np.ndarray,
) -> None:
    """Fill `cells[t, :count]` with the cells of the rows from `row` on."""
    for term in range(len(cells)):
        found, size = cells[term], firsts[term + 1] - firsts[term]
        first = np.uint32(firsts[term])
        for i in range(count):
            found[i] = first
        for axis in range(starts[term], starts[term + 1]):
            size //= axes[axis, 1]
            column, stride = codes[axes[axis, 0], row:], np.uint32(size)
            for i in range(count):
                found[i] += stride * np.uint32(column[i])


@kernel
def gather(
    codes: np.ndarray,
    axes: np.ndarray,
    starts: np.ndarray,
    firsts: np.ndarray,
    tables: np.ndarray,
    cells: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add each row's cell of each table to its `sums`. `cells` is scratch, as (terms, `CHUNK`)."""
    for chunk in range((len(sums) + CHUNK - 1) // CHUNK):
        out = sums[chunk * CHUNK : (chunk + 1) * CHUNK]
        _locate(codes, axes, starts, firsts, chunk * CHUNK, len(out), cells)
        if tables.shape[1] == 1:
            for i in range(len(out)):
                total = 0.0
                for term in range(len(cells)):
                    total += tables[cells[term, i], 0]
                out[i, 0] += total
            continue
        for four in range(len(cells) // 4):
            t = 4 * four
            for i in range(len(out)):
                a, b, c, d = cells[t, i], cells[t + 1, i], cells[t + 2, i], cells[t + 3, i]
                for k in range(tables.shape[1]):
                    out[i, k] += (tables[a, k] + tables[b, k]) + (tables[c, k] + tables[d, k])
        for term in range(len(cells) // 4 * 4, len(cells)):
            for i in range(len(out)):
                cell = cells[term, i]
                for k in range(tables.shape[1]):
                    out[i, k] += tables[cell, k]


@kernel
def scatter(
    codes: np.ndarray,
    axes: np.ndarray,
    starts: np.ndarray,
    firsts: np.ndarray,
    values: np.ndarray,
    cells: np.ndarray,
    tables: np.ndarray,
) -> None:
    """Add each row's `values` to its cell of each table: the transpose of `gather`.

    A row visits several tables in turn, or it would wait for the row before to leave their cell.
    """
    for chunk in range((len(values) + CHUNK - 1) // CHUNK):
        rows = values[chunk * CHUNK : (chunk + 1) * CHUNK]
        _locate(codes, axes, starts, firsts, chunk * CHUNK, len(rows), cells)
        if tables.shape[1] == 1:
            for i in range(len(rows)):
                value = rows[i, 0]
                for term in range(len(cells)):
                    tables[cells[term, i], 0] += value
            continue
        for four in range(len(cells) // 4):
            t = 4 * four
            for i in range(len(rows)):
                a, b, c, d = cells[t, i], cells[t + 1, i], cells[t + 2, i], cells[t + 3, i]
                for k in range(tables.shape[1]):
                    value = rows[i, k]
                    tables[a, k] += value
                    tables[b, k] += value
                    tables[c, k] += value
                    tables[d, k] += value
        for term in range(len(cells) // 4 * 4, len(cells)):
            for i in range(len(rows)):
                cell = cells[term, i]
                for k in range(tables.shape[1]):
                    tables[cell, k] += rows[i, k]
