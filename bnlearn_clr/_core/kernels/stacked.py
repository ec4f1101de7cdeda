"""Sums of one table for each term, straight from the rows' codes.

Term t has the nodes `axes[starts[t]:starts[t + 1]]`, each (node, states), and its table begins at
the row `firsts[t]` of `tables`. Four columns are taken at a time, and kept in registers.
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
    """Sum each row's cell of each table. `cells` is scratch, as (terms, `CHUNK`)."""
    n_fours = tables.shape[1] // 4
    for chunk in range((len(sums) + CHUNK - 1) // CHUNK):
        out = sums[chunk * CHUNK : (chunk + 1) * CHUNK]
        _locate(codes, axes, starts, firsts, chunk * CHUNK, len(out), cells)
        for i in range(len(out) if n_fours else 0):
            for four in range(n_fours):
                k, a, b, c, d = 4 * four, 0.0, 0.0, 0.0, 0.0
                for term in range(len(cells)):
                    cell = cells[term, i]
                    a += tables[cell, k]
                    b += tables[cell, k + 1]
                    c += tables[cell, k + 2]
                    d += tables[cell, k + 3]
                out[i, k], out[i, k + 1], out[i, k + 2], out[i, k + 3] = a, b, c, d
        for k in range(4 * n_fours, tables.shape[1]):
            for i in range(len(out)):
                total = 0.0
                for term in range(len(cells)):
                    total += tables[cells[term, i], k]
                out[i, k] = total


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

    A row visits all the tables in turn, or it would wait for the row before to leave their cell.
    """
    n_fours = tables.shape[1] // 4
    for chunk in range((len(values) + CHUNK - 1) // CHUNK):
        rows = values[chunk * CHUNK : (chunk + 1) * CHUNK]
        _locate(codes, axes, starts, firsts, chunk * CHUNK, len(rows), cells)
        for i in range(len(rows) if n_fours else 0):
            for four in range(n_fours):
                k = 4 * four
                a, b, c, d = rows[i, k], rows[i, k + 1], rows[i, k + 2], rows[i, k + 3]
                for term in range(len(cells)):
                    cell = cells[term, i]
                    tables[cell, k] += a
                    tables[cell, k + 1] += b
                    tables[cell, k + 2] += c
                    tables[cell, k + 3] += d
        for k in range(4 * n_fours, tables.shape[1]):
            for i in range(len(rows)):
                value = rows[i, k]
                for term in range(len(cells)):
                    tables[cells[term, i], k] += value
