"""The passes over rows that score a move by conditional log-likelihood. See `ratios.py`.

`codes` is (nodes, rows), and `members` has a row per move, ended by -1. The posterior p is (rows,
classes), and the ratio r of move m is `ratios[offsets[m]:]`, as (cells, classes).
"""

import math

import numpy as np

from bnlearn_clr._core.kernels.compile import helper, kernel, summing_helper

TILE = 256
"""The rows that stay in cache together. Each tile has a sum of its own, whichever thread has it."""
_RUN = 32  # rows that share a logarithm
_LEAST_PROBABILITY = 1e-290
_NEGLIGIBLE = 1e-25  # in p . r; smaller products would be subnormal in single precision, and slow


@helper
def _locate(
    codes: np.ndarray, sizes: np.ndarray, members: np.ndarray, first: int, cells: np.ndarray
) -> None:
    """Write the cells of the rows from `first` on. The first member changes fastest."""
    for i in range(len(cells)):
        cells[i] = 0
    stride = 1
    for node in members:
        if node < 0:
            break
        column = codes[node, first:]
        for i in range(len(cells)):
            cells[i] += stride * column[i]
        stride *= sizes[node]


@kernel
def unite(
    sizes: np.ndarray, members: np.ndarray, most_cells: int, unions: np.ndarray, cuts: np.ndarray
) -> int:
    """Join runs of moves whose members together have few cells, and return how many runs there are.

    Run g is the moves `cuts[g]:cuts[g + 1]`, and `unions[g]` their members, ended by -1.
    """
    g, count, n_cells, m = 0, 0, 1, 0
    cuts[0] = 0
    while m < len(members):
        before = count
        for a in range(members.shape[1]):
            node, is_new = members[m, a], True
            if node < 0:
                break
            for b in range(count):
                is_new &= unions[g, b] != node
            if is_new:
                unions[g, count] = node
                count, n_cells = count + 1, n_cells * sizes[node]
        if n_cells <= most_cells or m == cuts[g]:
            m += 1
        else:  # this move starts the next run
            unions[g, before], cuts[g + 1] = -1, m
            g, count, n_cells = g + 1, 0, 1
    unions[g, count], cuts[g + 1] = -1, m
    return g + 1


@helper
def _project(sizes: np.ndarray, union: np.ndarray, members: np.ndarray, cells: np.ndarray) -> int:
    """Write the members' cell for each cell of the union, and return how many those are."""
    cells[0], n_cells = 0, 1
    for node in union:
        if node < 0:
            break
        stride, a = 1, 0
        while members[a] >= 0 and members[a] != node:
            stride, a = stride * sizes[members[a]], a + 1
        step = stride if members[a] >= 0 else 0
        for i in range(n_cells * (sizes[node] - 1)):
            cells[np.uint64(n_cells + i)] = cells[i] + step
        n_cells *= sizes[node]
    return n_cells


@helper
def _scatter(
    tables: np.ndarray, offset: int, cells: np.ndarray, values: np.ndarray, first: int
) -> None:
    """`tables[:, offset + cells[i]] += values[:, first + i]`."""
    for k in range(len(values)):
        table, row = tables[k, offset:], values[k, first:]
        for i in range(len(cells)):
            table[cells[i]] += row[i]


@kernel
def sum_by_cell(
    codes: np.ndarray,
    sizes: np.ndarray,
    values: np.ndarray,
    members: np.ndarray,
    ends: np.ndarray,
    unions: np.ndarray,
    cuts: np.ndarray,
    joint: np.ndarray,
    cells: np.ndarray,
    tables: np.ndarray,
) -> None:
    """Add `values`, as (kinds, rows), by cell: for move m, into `tables[:, ends[m]:ends[m + 1]]`.

    One pass serves all the moves of a union. Its table is `joint`, which starts and ends as zeros.
    `cells` is room for the cells of a run of rows, and for those of `joint`.
    """
    n_rows = values.shape[1]
    for g in range(len(unions)):
        alone = cuts[g + 1] == cuts[g] + 1
        into, offset = (tables, ends[cuts[g]]) if alone else (joint, 0)
        for first in range(0, n_rows, len(cells)):
            run = cells[: n_rows - first]
            _locate(codes, sizes, unions[g], first, run)
            _scatter(into, offset, run, values, first)
        n_cells = 0
        for m in range(cuts[g] + alone, cuts[g + 1]):
            n_cells = _project(sizes, unions[g], members[m], cells)
            _scatter(tables, ends[m], cells[:n_cells], joint, 0)
        for k in range(len(joint)):
            for cell in range(n_cells):
                joint[k, cell] = 0


@kernel
def pack_residuals(
    posterior: np.ndarray,
    classes: np.ndarray,
    weights: np.ndarray,
    scale: float,
    first: int,
    last: int,
    pairs: np.ndarray,
) -> None:
    """Write each row's one-hot class less p, times its weight and `scale`, as whole numbers.

    In place of class 0 stands a curvature c, rounded down: Var_p(x) >= c |x - mean(x)|^2 for any x.
    One addition serves two classes: `pairs[j]` is that of class 2j, plus 2^32 times that of 2j + 1.
    """
    n_classes = posterior.shape[1]
    for row in range(first, last):
        i = np.uint64(row)
        weight, least, second = weights[i] * scale, posterior[i, 0], 1.0
        for k in range(1, n_classes):
            p = posterior[i, k]
            larger, least = (p, least) if p > least else (least, p)
            second = larger if larger < second else second
        factor = n_classes * second
        pair = np.int64(weight * least * (factor if factor > 1 else 1.0))
        for k in range(1, n_classes):
            residual = np.int64(np.rint(weight * ((classes[i] == k) - posterior[i, k])))
            pair = pair + (residual << 32) if k & 1 else residual
            pairs[k >> 1, i] = pair


@summing_helper
def _log_sum(weights: np.ndarray, dots: np.ndarray) -> float:
    """The weighted sum of the logarithms. In a run, the rows that weigh as the first share one."""
    total = 0.0
    for run in range((len(weights) + _RUN - 1) // _RUN):
        first, length = np.uint64(run * _RUN), np.uint64(min(_RUN, len(weights) - run * _RUN))
        product, n_others = 1.0, 0
        for i in range(first, first + length):
            product *= dots[i] if weights[i] == weights[first] else 1.0
            n_others += weights[i] != weights[first]
        total += weights[first] * math.log(product)
        for i in range(first, first + length if n_others else first):
            if weights[i] != weights[first]:
                total += weights[i] * math.log(dots[i])
    return total


@summing_helper
def _dots(rows: np.ndarray, ratio: np.ndarray, cells: np.ndarray, dots: np.ndarray) -> None:
    """Each row's p . r. A loop over the classes is short, so four rows share one."""
    for quartet in range(len(cells) >> 2):
        i = 4 * quartet
        a = b = c = d = rows.dtype.type(0)
        for k in range(rows.shape[1]):
            a += rows[i, k] * ratio[cells[i], k]
            b += rows[i + 1, k] * ratio[cells[i + 1], k]
            c += rows[i + 2, k] * ratio[cells[i + 2], k]
            d += rows[i + 3, k] * ratio[cells[i + 3], k]
        dots[i], dots[i + 1], dots[i + 2], dots[i + 3] = a, b, c, d
    for i in range(len(cells) & ~3, len(cells)):
        dots[i] = 0.0
        for k in range(rows.shape[1]):
            dots[i] += rows[i, k] * ratio[cells[i], k]


@kernel
def sum_logs(
    codes: np.ndarray,
    sizes: np.ndarray,
    weights: np.ndarray,
    posterior: np.ndarray,
    members: np.ndarray,
    offsets: np.ndarray,
    ratios: np.ndarray,
    first: int,
    cells: np.ndarray,
    dots: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Write the weighted sum of log(p . r) by tile and move, for the rows from `first` on.

    `cells` and `dots` are room for a tile.
    """
    n_classes = posterior.shape[1]
    for tile in range(len(sums)):
        start = first + tile * TILE
        weight, p = weights[start : start + TILE], posterior[start:]
        for m in range(len(members)):
            _locate(codes, sizes, members[m], start, cells[: len(weight)])
            ratio = ratios[offsets[m] :]
            if 2 <= n_classes <= 3:  # written out, since a loop would take twice as long
                for i in range(len(weight)):
                    dot = p[i, 0] * ratio[cells[i], 0] + p[i, 1] * ratio[cells[i], 1]
                    dots[i] = dot + p[i, 2] * ratio[cells[i], 2] if n_classes == 3 else dot
            else:
                _dots(p, ratio, cells[: len(weight)], dots)
            sums[tile, m] = _log_sum(weight, dots)


@kernel
def sum_rough_logs(
    codes: np.ndarray,
    sizes: np.ndarray,
    weights: np.ndarray,
    posterior: np.ndarray,
    members: np.ndarray,
    offsets: np.ndarray,
    ratios: np.ndarray,
    first: int,
    cells: np.ndarray,
    dots: np.ndarray,
    sums: np.ndarray,
    rows: np.ndarray,
) -> None:
    """`sum_logs` for many classes, in single precision, with the vector units along the classes.

    The ratios are padded with zeros. `rows` is room for a tile's p in that width, and is zeros.
    """
    for tile in range(len(sums)):
        start = first + tile * TILE
        weight, p = weights[start : start + TILE], posterior[start:]
        for i in range(len(weight)):
            for k in range(p.shape[1]):
                rows[i, k] = p[i, k] if p[i, k] > _NEGLIGIBLE else 0.0
        for m in range(len(members)):
            _locate(codes, sizes, members[m], start, cells[: len(weight)])
            _dots(rows, ratios[offsets[m] :], cells[: len(weight)], dots)
            sums[tile, m] = _log_sum(weight, dots)


@summing_helper
def _rescale(posterior: np.ndarray, ratio: np.ndarray, cells: np.ndarray) -> None:
    for i in range(len(cells)):
        cell, dot = cells[i], 0.0
        for k in range(posterior.shape[1]):
            dot += posterior[i, k] * ratio[cell, k]
        scale = 1 / dot
        for k in range(posterior.shape[1]):
            posterior[i, k] = posterior[i, k] * ratio[cell, k] * scale + _LEAST_PROBABILITY


@kernel
def advance(
    codes: np.ndarray,
    sizes: np.ndarray,
    members: np.ndarray,
    ratio: np.ndarray,
    first: int,
    cells: np.ndarray,
    posterior: np.ndarray,
) -> None:
    """Replace p by p r / (p . r).

    `posterior` holds the rows from `first` on, and `cells` is room for theirs.
    """
    _locate(codes, sizes, members, first, cells)
    _rescale(posterior, ratio, cells)
