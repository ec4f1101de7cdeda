"""The passes over rows that score a move by conditional log-likelihood. See `ratios.py`.

`codes` is (nodes, rows), and `members` has a row per move, ended by -1. The posterior p is (rows,
classes), and the ratio r of move m is `ratios[offsets[m]:]`, as (cells, classes). With more than
four classes, both are padded with zeros to whole vectors.

Constants are passed as `np.int64`, since numba would compile a helper again for each literal.
"""

import math

import numpy as np

from bnlearn_clr._core.kernels import lanes
from bnlearn_clr._core.kernels.compile import helper, inlined, kernel

TILE = 512
"""The rows that stay in cache together. Each tile has a sum of its own, whichever thread has it."""
_LEAST_SHARE = 1e-290
_ONE = 2**15 - 1  # as a 16-bit whole number


@helper
def _locate(
    codes: np.ndarray,
    sizes: np.ndarray,
    members: np.ndarray,
    first: int,
    stride: int,
    cells: np.ndarray,
) -> None:
    """Write the cell, times `stride`, of the rows from `first` on. The first member is fastest."""
    for i in range(len(cells) if members[0] < 0 else 0):
        cells[i] = 0
    for a in range(0, len(members), 2):  # two columns at a time
        if members[a] < 0:
            break
        one, other = members[a], members[a + (members[a + 1] >= 0)]
        left, right = codes[one, first:], codes[other, first:]
        step = stride * sizes[one] * (other != one)
        if a:
            for i in range(len(cells)):
                cells[i] += stride * left[i] + step * right[i]
        else:
            for i in range(len(cells)):
                cells[i] = stride * left[i] + step * right[i]
        if other == one:
            break
        stride = step * sizes[other]


@helper
def _join(
    sizes: np.ndarray, union: np.ndarray, count: int, cells: int, members: np.ndarray
) -> tuple[int, int]:
    """Add the members to the `count` nodes of a union. Return its new count and cells."""
    for node in members:
        if node < 0:
            break
        new = True
        for b in range(count):
            new &= union[b] != node
        if new:
            union[count] = node
            count, cells = count + 1, cells * sizes[node]
    union[count] = -1
    return count, cells


@kernel
def unite(sizes: np.ndarray, members: np.ndarray, most_cells: int) -> tuple[np.ndarray, np.ndarray]:
    """Join runs of moves whose members together have few cells. Return the unions and the cuts."""
    unions = np.empty(
        (len(members), 2 * members.shape[1] + int(math.log2(most_cells + 1))), np.int64
    )
    cuts, n_unions, count, cells = np.empty(len(members) + 1, np.int64), 0, np.int64(0), np.int64(1)
    for m in range(len(members)):
        if m > 0:
            grown, cells = _join(sizes, unions[n_unions - 1], count, cells, members[m])
            if cells <= most_cells:
                count = grown
                continue
            unions[n_unions - 1, count] = -1
        cuts[n_unions] = m
        count, cells = _join(sizes, unions[n_unions], np.int64(0), np.int64(1), members[m])
        n_unions += 1
    cuts[n_unions] = len(members)
    return unions[:n_unions], cuts[: n_unions + 1]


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
        for state in range(1, sizes[node]):
            part, step = cells[state * n_cells :], state * stride * (members[a] >= 0)
            for i in range(n_cells):
                part[i] = cells[i] + step
        n_cells *= sizes[node]
    return n_cells


@helper
def _scatter(table: np.ndarray, cells: np.ndarray, values: np.ndarray) -> None:
    for first in range(len(values) >> 2):
        for i in range(4):  # a fixed count, so that the loop is unrolled
            lanes.add_item(table, cells[np.uint64(4 * first + i)], values, 4 * first + i)
    for i in range(len(values) & -4, len(values)):
        lanes.add_item(table, cells[i], values, i)


@kernel
def tally(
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
    """Add the rows' `values` by cell, those of move m into `tables[ends[m]:ends[m + 1]]`.

    One pass serves all the moves of a union. Its table is `joint`, which starts and ends as zeros.
    `cells` is room for the cells of a run of rows, and for those of `joint`.
    """
    for g in range(len(unions)):
        alone = cuts[g + 1] == cuts[g] + 1
        table = tables[ends[cuts[g]] :] if alone else joint
        for first in range(0, len(values), len(cells)):
            own = values[first : first + len(cells)]
            _locate(codes, sizes, unions[g], first, np.int64(1), cells[: len(own)])
            _scatter(table, cells, own)
        if not alone:
            n_cells = 0
            for m in range(cuts[g], cuts[g + 1]):
                n_cells, table = _project(sizes, unions[g], members[m], cells), tables[ends[m] :]
                _scatter(table, cells, joint[:n_cells])
            flat = joint[:n_cells].reshape(-1)
            for i in range(len(flat)):
                flat[i] = 0


@kernel
def residuals(
    posterior: np.ndarray, classes: np.ndarray, weights: np.ndarray, scale: float, out: np.ndarray
) -> None:
    """Write each row's one-hot class less p, times its weight and `scale`, as whole numbers.

    In place of class 0 stands a curvature c, rounded down: Var_p(x) >= c |x - mean(x)|^2 for any x.
    """
    n_classes = posterior.shape[1]
    for i in range(len(weights)):
        weight, least, second = weights[i] * scale, posterior[i, 0], 1.0
        for k in range(1, 4):
            out[i, k] = 0
            if k < n_classes:
                share = posterior[i, k]
                out[i, k] = np.int32(np.rint(weight * (np.float64(classes[i] == k) - share)))
                least, second = min(least, share), min(second, max(least, share))
        out[i, 0] = np.int32(weight * least * max(1.0, n_classes * second))


@inlined
def _rough_sum(
    shares: np.ndarray,
    width: int,
    weights: np.ndarray,
    n_alike: int,
    table: np.ndarray,
    cells: np.ndarray,
) -> float:
    """The weighted sum of log(p . r) over a tile. Its first `n_alike` rows have equal weights."""
    logs, i = lanes.filled(np.float32(0)), 0
    while i < len(weights):
        alike = i + 32 <= n_alike  # four rows of equal weight share a logarithm
        product = lanes.filled(np.float32(1 / _ONE**8.0 if alike else 1 / _ONE**2))
        for _ in range(4 if alike else 1):
            if width % 32:
                dots = lanes.dots_by_16(shares, width, table, cells, i)
            else:
                dots = lanes.dots_by_32(shares, width, table, cells, i)
            product, i = lanes.multiply(product, dots), i + 8
        logs = lanes.multiply_add(lanes.log(product), lanes.load(weights, i - 8), logs)
    return lanes.total(logs)


@kernel
def screen(
    codes: np.ndarray,
    sizes: np.ndarray,
    weights: np.ndarray,
    posterior: np.ndarray,
    members: np.ndarray,
    offsets: np.ndarray,
    ratios: np.ndarray,
    first: int,
    shares: np.ndarray,
    sums: np.ndarray,
) -> None:
    """`weigh` from below: p and r are rounded down to 16 bits. `shares` is a tile of zeros."""
    width, one = shares.shape[1], lanes.filled(np.float64(_ONE))
    cells, scaled = np.empty(TILE, np.int32), np.empty(TILE, np.float32)
    for tile in range(len(sums)):
        start = first + tile * TILE
        own, rows, unit = weights[start : start + TILE], posterior[start : start + TILE], 1e-300
        for weight in own:
            unit = max(unit, weight)
        for i in range(len(own)):
            for k in range(0, rows.shape[1], 8):
                lanes.fetch_ahead(rows, i * rows.shape[1] + k)
                exact = lanes.load(rows, i * rows.shape[1] + k)
                lanes.store(shares, i * width + k, lanes.multiply(exact, one))
        n_rows, n_padded, n_alike = len(own), len(own) + -len(own) % 8, np.int64(0)
        for i in range(n_rows):
            scaled[i] = own[i] / unit
            n_alike += n_alike == i and own[i] == own[0]
        for i in range(n_rows, n_padded):
            scaled[i], cells[i] = 0, 0
        for m in range(len(members)):
            _locate(codes, sizes, members[m], start, width, cells[:n_rows])
            table, padded = ratios[offsets[m] :], scaled[:n_padded]
            if width == 16:  # a constant width saves a third of the instructions
                total = _rough_sum(shares, np.int64(16), padded, n_alike, table, cells)
            elif width == 32:
                total = _rough_sum(shares, np.int64(32), padded, n_alike, table, cells)
            else:
                total = _rough_sum(shares, width, padded, n_alike, table, cells)
            sums[tile, m] = unit * total


@inlined
def _dot(posterior: np.ndarray, row: int, table: np.ndarray, at: int, width: int) -> float:
    """Both arrays are flat."""
    if width <= 4:
        total = posterior[np.uint64(row * width)] * table[np.uint64(at)]
        for k in range(1, 4):
            if k < width:
                total += posterior[np.uint64(row * width + k)] * table[np.uint64(at + k)]
        return total
    sums = lanes.filled(0.0)
    for k in range(0, width, 8):
        lanes.fetch_ahead(posterior, row * width + k)
        shares = lanes.load(posterior, row * width + k)
        sums = lanes.multiply_add(shares, lanes.load(table, at + k), sums)
    return lanes.total(sums)


@inlined
def _product(
    rows: np.ndarray, first: int, last: int, table: np.ndarray, cells: np.ndarray, width: int
) -> float:
    product = 1.0
    for i in range(first, last):
        product *= _dot(rows, i, table, cells[np.uint64(i)], width)
    return product


@kernel
def weigh(
    codes: np.ndarray,
    sizes: np.ndarray,
    weights: np.ndarray,
    posterior: np.ndarray,
    members: np.ndarray,
    offsets: np.ndarray,
    ratios: np.ndarray,
    first: int,
    sums: np.ndarray,
) -> None:
    """Write the weighted sum of log(p . r) by tile and move, for the rows from `first` on."""
    width, cells, runs = posterior.shape[1], np.empty(TILE, np.int32), np.empty(TILE + 1, np.int64)
    for tile in range(len(sums)):
        start, n_runs = first + tile * TILE, 0
        own, rows = weights[start : start + TILE], posterior[start : start + TILE].reshape(-1)
        for i in range(len(own)):
            if i & 31 == 0 or own[i] != own[i - 1]:  # rows of equal weight share a logarithm
                runs[n_runs] = i
                n_runs += 1
        runs[n_runs] = len(own)
        for m in range(len(members)):
            _locate(codes, sizes, members[m], start, width, cells[: len(own)])
            table, total = ratios[offsets[m] :].reshape(-1), 0.0
            for run in range(n_runs):
                if width == 2:  # constant widths halve the time
                    product = _product(rows, runs[run], runs[run + 1], table, cells, np.int64(2))
                elif width == 3:
                    product = _product(rows, runs[run], runs[run + 1], table, cells, np.int64(3))
                elif width == 32:
                    product = _product(rows, runs[run], runs[run + 1], table, cells, np.int64(32))
                else:
                    product = _product(rows, runs[run], runs[run + 1], table, cells, width)
                total += own[runs[run]] * math.log(product)
            sums[tile, m] = total


@inlined
def _rescale(
    rows: np.ndarray, table: np.ndarray, cells: np.ndarray, width: int, out: np.ndarray
) -> None:
    floor = lanes.filled(_LEAST_SHARE)
    for i, at in enumerate(cells):
        scale, first = 1 / _dot(rows, i, table, at, width), i * width
        if width <= 4:
            for k in range(width):
                share = rows[np.uint64(first + k)] * table[np.uint64(at + k)] * scale
                out[np.uint64(first + k)] = max(share, _LEAST_SHARE)
            continue
        for k in range(0, width, 8):
            shares = lanes.multiply(lanes.load(rows, first + k), lanes.load(table, at + k))
            shares = lanes.multiply(shares, lanes.filled(scale))
            lanes.store(out, first + k, lanes.maximum(shares, floor))


@kernel
def advance(
    codes: np.ndarray,
    sizes: np.ndarray,
    posterior: np.ndarray,
    members: np.ndarray,
    ratio: np.ndarray,
    first: int,
    out: np.ndarray,
) -> None:
    """Write p r / (p . r) for the rows from `first` on."""
    width, table, room = posterior.shape[1], ratio.reshape(-1), np.empty(TILE, np.int32)
    old, new = posterior.reshape(-1), out.reshape(-1)
    for start in range(0, len(out), TILE):
        cells, rows = room[: len(out) - start], old[(first + start) * width :]
        _locate(codes, sizes, members, first + start, width, cells)
        if width == 2:
            _rescale(rows, table, cells, np.int64(2), new[start * width :])
        elif width == 32:
            _rescale(rows, table, cells, np.int64(32), new[start * width :])
        else:
            _rescale(rows, table, cells, width, new[start * width :])
