"""Scoring moves by conditional log-likelihood when the tables are smoothed frequencies.

A move multiplies each row's class probabilities p by a ratio r that depends on a few columns, the
move's *members*. Its gain is the sum over rows of log r[true class] - log(p . r). The first part,
the *numerator*, holds until the move's families change. Only the second needs a pass each sweep.

`codes` is (nodes, rows). `parents` has a row per node, ended by -1. A move is (u, v, reverses): it
adds or deletes the arc u -> v, and if `reverses`, adds v -> u. The single-precision copies of p and
r have one of two layouts. With `class_vectors` 0 a vector spans 16 rows: p is (rows / 16, classes,
16) and r is (classes, cells). Otherwise it spans 16 classes: p is (rows / 16, class_vectors, 16,
16) and r is (cells, class_vectors, 16).
"""

import math

import numpy as np

from bnlearn_clr._kernels import lanes
from bnlearn_clr._kernels.compile import helper, kernel, summing_helper

MOST_MEMBERS = 64
LARGEST_LOG_RATIO = 20.0
"""Beyond this, a product of four could leave the range of single precision."""
MOST_CLASSES_ALONG_ROWS = 4
"""With more classes than this, a vector must span the classes."""
_NEGLIGIBLE = 1e-25  # times the largest ratio, it is still lost beside the smallest
BLOCK = 2048


@helper
def _members(
    parents: np.ndarray, sizes: np.ndarray, target: int, move: np.ndarray, members: np.ndarray
) -> int:
    """List the members, ended by -1. Return their settings, or 0 if the class is not affected."""
    count, cells, affected = 0, 1, False
    for side in range(1 + move[2]):
        child = move[1 - side]
        for a in range(-2, parents.shape[1]):
            node = move[a + 2] if a < 0 else parents[child, a]
            if node < 0:
                break
            affected |= node == target
            new = node != target and sizes[node] > 1
            for b in range(count):
                new &= members[b] != node
            if new and cells < 2**40:
                members[count] = node
                count += 1
                cells *= sizes[node]
    members[count] = -1
    return cells if affected else 0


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
    done, last = 0, first + len(cells)
    if members[0] >= 0 and members[1] >= 0:  # the usual case gets a single pass
        low, high = codes[members[0], first:last], codes[members[1], first:last]
        step, leap = np.int32(stride), np.int32(stride * sizes[members[0]])
        for i in range(len(low)):
            cells[i] = step * low[i] + leap * high[i]
        done, stride = 2, leap * sizes[members[1]]
    else:
        for i in range(len(cells)):
            cells[i] = 0
    while members[done] >= 0:
        column, step = codes[members[done], first:last], np.int32(stride)
        for i in range(len(column)):
            cells[i] += step * column[i]
        done, stride = done + 1, stride * sizes[members[done]]


@helper
def _spread(table: np.ndarray, stride: int, size: int) -> None:
    """Replace each entry by the sum along one axis."""
    for start in range(0, len(table), stride * size):
        sums = table[start : start + stride]
        for k in range(1, size):
            part = table[start + k * stride : start + (k + 1) * stride]
            for i in range(stride):
                sums[i] += part[i]
        for k in range(1, size):
            part = table[start + k * stride : start + (k + 1) * stride]
            for i in range(stride):
                part[i] = sums[i]


@helper
def _multiply(
    parents: np.ndarray,
    sizes: np.ndarray,
    target: int,
    members: np.ndarray,
    child: int,
    toggled: int,
    prior: float,
    work: np.ndarray,
    size: int,
) -> None:
    """Multiply the ratio by the child's table with a parent toggled, or with -1, divide by its own.

    The rows of `work` are the counts, the ratio and two scratch tables.
    """
    counts, ratio, joint, totals = work[0, :size], work[1, :size], work[2, :size], work[3, :size]
    for i in range(size):
        joint[i] = counts[i]
    stride, own = 1, 0
    for a in range(-1, MOST_MEMBERS):
        node = target if a < 0 else members[a]
        if node < 0:
            break
        inside = node == toggled
        for parent in parents[child]:
            inside ^= parent == node
        if node == child:
            own = stride
        elif not inside:
            if a < 0:
                return  # a table without the class multiplies every class alike
            _spread(joint, stride, sizes[node])
        stride *= sizes[node]
    if own == 0:
        return
    for i in range(size):
        totals[i] = joint[i]
    _spread(totals, own, sizes[child])
    for i in range(size):
        share, whole = joint[i] + prior, totals[i] + prior * sizes[child]
        ratio[i] *= share / whole if toggled >= 0 else whole / share


@kernel
def measure(
    parents: np.ndarray, sizes: np.ndarray, target: int, moves: np.ndarray, members: np.ndarray
) -> np.ndarray:
    """Return each move's number of cells, and leave the last move's members in `members`."""
    cells = np.empty(len(moves), np.int64)
    for m in range(len(moves)):
        cells[m] = _members(parents, sizes, target, moves[m], members)
    return cells


@kernel
def prepare(
    codes: np.ndarray,
    weights: np.ndarray,
    parents: np.ndarray,
    sizes: np.ndarray,
    target: int,
    prior: float,
    moves: np.ndarray,
    work: np.ndarray,
    class_vectors: int,
    pool: np.ndarray,
    offsets: np.ndarray,
    results: np.ndarray,
) -> None:
    """Count each move's ratio. `results` gets its numerator and its largest absolute logarithm.

    The ratio goes into the pool unless its offset is negative. The last one stays in `work[1]`, as
    (cells, classes).
    """
    n_classes = sizes[target]
    members, cells = np.empty(MOST_MEMBERS, np.int64), np.empty(BLOCK, np.int32)
    counts, ratio = work[0], work[1]
    for m in range(len(moves)):
        n_cells = _members(parents, sizes, target, moves[m], members)
        size = n_cells * n_classes
        # With few cells, each addition would wait for the last, so rows take turns at four tallies.
        turns = np.uint32(3 if size <= 256 else 0)
        for tally in range(turns + 1):
            for i in range(size):
                work[tally, i] = 0.0
        for first in range(0, len(weights), BLOCK):
            _locate(codes, sizes, members, first, n_classes, cells[: len(weights) - first])
            classes, block = codes[target, first : first + BLOCK], weights[first : first + BLOCK]
            for i in range(len(block)):
                work[np.uint32(i) & turns, np.uint32(cells[i] + classes[i])] += block[i]
        for i in range(size):
            if turns:
                counts[i] += work[1, i] + work[2, i] + work[3, i]
            ratio[i] = 1.0
        for turn in range(2 + 2 * moves[m, 2]):
            child, other = moves[m, 1 - turn // 2], moves[m, turn // 2]
            toggled = other if turn % 2 else -1
            _multiply(parents, sizes, target, members, child, toggled, prior, work, size)
        numerator, least, most = 0.0, 1.0, 1.0
        for cell in range(n_cells):
            scale = 1 / ratio[cell * n_classes]  # so class 0 needs no lookup
            for i in range(cell * n_classes, (cell + 1) * n_classes):
                ratio[i] *= scale
                least, most = min(least, ratio[i]), max(most, ratio[i])
                if counts[i] > 0:
                    numerator += counts[i] * math.log(ratio[i])
        results[m, 0], results[m, 1] = numerator, math.log(max(most, 1 / least))
        if offsets[m] < 0:
            continue
        table = pool[offsets[m] :]
        by_cell, by_class = (16 * class_vectors, 1) if class_vectors else (1, max(n_cells, 16))
        for cell in range(n_cells):
            for k in range(max(n_classes, 16 * class_vectors)):
                value = ratio[cell * n_classes + k] if k < n_classes else 0.0
                table[cell * by_cell + k * by_class] = value


@helper
def _block_sum(
    shares: np.ndarray,
    weights: np.ndarray,
    n_alike: int,
    table: np.ndarray,
    cells: np.ndarray,
    n_classes: int,
    class_vectors: int,
    span: int,
) -> float:
    """The weighted sum of log(p . r) over a block. Its first `n_alike` rows have equal weights."""
    logs, product = lanes.zeros(), lanes.ones()
    for i in range(0, len(weights), 16):
        at = i * n_classes
        if class_vectors:
            dot = lanes.dots(shares, i * 16 * class_vectors, class_vectors, table, 0, cells, i)
        elif span == 16:
            dot = lanes.load(shares, at)
            for k in range(1, 4):  # a fixed count, so that the loop is unrolled
                if k < n_classes:
                    ratio = lanes.pick(table, 16 * k, cells, i)
                    dot = lanes.multiply_add(lanes.load(shares, at + 16 * k), ratio, dot)
        else:
            dot = lanes.load(shares, at)
            for k in range(1, n_classes):
                ratio = lanes.gather(table, span * k, cells, i)
                dot = lanes.multiply_add(lanes.load(shares, at + 16 * k), ratio, dot)
        product = lanes.multiply(product, dot)
        if i & 48 == 48 or i | 63 >= n_alike:  # four rows of equal weight share a logarithm
            logs = lanes.multiply_add(lanes.log(product), lanes.load(weights, i), logs)
            product = lanes.ones()
    return lanes.total(logs)


@kernel
def screen(
    codes: np.ndarray,
    weights: np.ndarray,
    parents: np.ndarray,
    sizes: np.ndarray,
    target: int,
    shares: np.ndarray,
    class_vectors: int,
    pool: np.ndarray,
    moves: np.ndarray,
    offsets: np.ndarray,
    first_block: int,
    stop_block: int,
    sums: np.ndarray,
) -> None:
    """Add each move's weighted sum of log(p . r) over these blocks of rows to `sums`.

    A block of rows stays in cache while all the moves pass over it.
    """
    n_classes = sizes[target]
    members, cells = np.empty(MOST_MEMBERS, np.int64), np.empty(BLOCK, np.int32)
    for first in range(first_block * BLOCK, stop_block * BLOCK, BLOCK):
        block, own = (
            weights[first : first + BLOCK],
            shares[first * (16 * class_vectors or n_classes) :],
        )
        n_alike = 1
        while n_alike < len(block) and block[n_alike] == block[0]:
            n_alike += 1
        for m in range(len(moves)):
            span = max(_members(parents, sizes, target, moves[m], members), 16)
            for i in range(len(block) - 16, len(block)):  # these may be padding, with no codes
                cells[i] = 0
            _locate(
                codes,
                sizes,
                members,
                first,
                max(16 * class_vectors, 1),
                cells[: codes.shape[1] - first],
            )
            table = pool[offsets[m] :]
            sums[m] += _block_sum(own, block, n_alike, table, cells, n_classes, class_vectors, span)


@summing_helper
def _dot(shares: np.ndarray, factors: np.ndarray) -> float:
    if len(shares) == 2:
        return shares[0] * factors[0] + shares[1] * factors[1]
    total = 0.0
    for k in range(len(shares)):
        total += shares[k] * factors[k]
    return total


@kernel
def weigh(
    codes: np.ndarray,
    sizes: np.ndarray,
    members: np.ndarray,
    ratio: np.ndarray,
    first: int,
    posterior: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Write p . r for the rows from `first` on, in double precision."""
    n_rows, n_classes = posterior.shape
    cells = np.empty(BLOCK, np.int32)
    for start in range(0, n_rows, BLOCK):
        _locate(codes, sizes, members, first + start, n_classes, cells[: n_rows - start])
        for i in range(min(BLOCK, n_rows - start)):
            totals[start + i] = _dot(posterior[start + i], ratio[cells[i] :])


@kernel
def advance(
    codes: np.ndarray,
    sizes: np.ndarray,
    members: np.ndarray,
    ratio: np.ndarray,
    first: int,
    posterior: np.ndarray,
    class_vectors: int,
    shares: np.ndarray,
) -> None:
    """Replace p by p r / (p . r) in the rows from `first` on, and in the single-precision copy."""
    n_rows, n_classes = posterior.shape
    cells = np.empty(BLOCK, np.int32)
    for start in range(0, n_rows, BLOCK):
        _locate(codes, sizes, members, first + start, n_classes, cells[: n_rows - start])
        for i in range(min(BLOCK, n_rows - start)):
            own, factors = posterior[start + i], ratio[cells[i] :]
            scale = 1 / _dot(own, factors)
            for k in range(n_classes):
                own[k] = max(own[k] * factors[k] * scale, 1e-290)
            group, lane = (first + start + i) >> 4, (first + start + i) & 15
            for slab in range(class_vectors):
                part, copy = (
                    own[16 * slab : 16 * slab + 16],
                    shares[(group * class_vectors + slab) * 256 + 16 * lane :],
                )
                for k in range(len(part)):
                    copy[k] = max(part[k], _NEGLIGIBLE)
            if not class_vectors:
                copy = shares[group * 16 * n_classes + lane :]
                for k in range(n_classes):
                    copy[16 * k] = max(own[k], _NEGLIGIBLE)
