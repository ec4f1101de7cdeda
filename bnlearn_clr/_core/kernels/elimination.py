"""Exact inference on plain tables, one row at a time, in logarithms.

A network is `sizes` (states per node), `starts` and `members` (each node's parents, then itself),
and `offsets` into the flat `log_tables`. A node whose offset is negative has no table here.
"""

import math
from typing import NamedTuple

import numpy as np

from bnlearn_clr._core.kernels.compile import inlined, kernel

_WIDEST = 32  # a bucket of more hidden nodes than this would not fit in `work`


@kernel
def add_families(
    sizes: np.ndarray,
    starts: np.ndarray,
    members: np.ndarray,
    offsets: np.ndarray,
    log_tables: np.ndarray,
    families: np.ndarray,
    codes: np.ndarray,
    target: int,
    scores: np.ndarray,
    partial: np.ndarray,
) -> None:
    """Add these families, which hold the target, to `scores` (rows, states).

    `codes` is (nodes, rows). Rows that lack one of the other members are marked in `partial`.
    """
    cells = np.empty(512, np.int64)
    for first in range(0, codes.shape[1], 512):
        n_rows = min(512, codes.shape[1] - first)
        for family in families:
            for i in range(n_rows):
                cells[i] = offsets[family]
            stride = target_stride = 1
            for m in range(starts[family + 1] - 1, starts[family] - 1, -1):
                node = members[m]
                if node == target:
                    target_stride = stride
                else:
                    for i in range(n_rows):
                        cells[i] += stride * max(codes[node, first + i], 0)
                        partial[first + i] |= codes[node, first + i] < 0
                stride *= sizes[node]
            for i in range(n_rows):
                for k in range(scores.shape[1]):
                    scores[first + i, k] += log_tables[cells[i] + k * target_stride]


class _Buckets(NamedTuple):
    """The network, and the state of one row's elimination.

    With n nodes, factor f < n is a table, and factor n + v the message that eliminating v leaves.
    A node's bucket is a linked list of factors, from `head` through `link`. A factor begins at
    `cell`, in `log_tables` or in `work`; a bucket's product begins at `joints`, in `work`.
    """

    sizes: np.ndarray
    starts: np.ndarray
    members: np.ndarray
    rank: np.ndarray
    head: np.ndarray
    link: np.ndarray
    cell: np.ndarray
    joints: np.ndarray
    scopes: np.ndarray
    widths: np.ndarray
    strides: np.ndarray
    digits: np.ndarray
    hidden: np.ndarray
    marked: np.ndarray


@inlined
def _fill_buckets(
    b: _Buckets,
    offsets: np.ndarray,
    log_tables: np.ndarray,
    upward: np.ndarray,
    row: np.ndarray,
    target: int,
    weight: float,
    counts: np.ndarray,
) -> float:
    """Put each table in the bucket of its first hidden member; return the sum of the others."""
    needed, constant = b.marked, 0.0
    for v in range(len(row)):
        b.hidden[v] = v == target or (row[v] < 0 and b.sizes[v] > 1)
        needed[v] = target < 0 or v == target or row[v] >= 0
        b.head[v] = -1
    for f in upward:
        if not needed[f]:  # nothing below it is known, so its table sums to 1
            continue
        bucket, at, stride = -1, offsets[f], 1
        for m in range(b.starts[f + 1] - 1, b.starts[f] - 1, -1):
            v = b.members[m]
            needed[v] = True
            if not b.hidden[v]:
                at += stride * max(row[v], 0)
            elif bucket < 0 or b.rank[v] < b.rank[bucket]:
                bucket = v
            stride *= b.sizes[v]
        needed[f] = False  # its children are all done, and `_find_scope` wants no marks
        if offsets[f] < 0:
            continue
        if bucket >= 0:
            b.cell[f], b.link[f], b.head[bucket] = at, b.head[bucket], f
        else:
            constant += log_tables[at]
            if target < 0:
                counts[at] += weight
    return constant


@inlined
def _find_scope(b: _Buckets, v: int, room: int) -> int:
    """List the hidden nodes of a bucket, `v` first. Return their settings, or more than `room`."""
    n, width, span, f = len(b.sizes), 1, b.sizes[v], b.head[v]
    b.scopes[v, 0], b.marked[v] = v, True
    while f >= 0:
        for m in range(b.starts[f + 1] - b.starts[f] if f < n else b.widths[f - n] - 1):
            u = b.members[b.starts[f] + m] if f < n else b.scopes[f - n, m + 1]
            if b.hidden[u] and not b.marked[u]:
                span *= b.sizes[u]
                if span > room:
                    return span
                b.scopes[v, width], b.marked[u] = u, True
                width += 1
        f = b.link[f]
    for a in range(width):
        b.marked[b.scopes[v, a]] = False
    b.widths[v] = width
    return span


@inlined
def _set_strides(b: _Buckets, v: int, f: int) -> int:
    """Set the factor's stride for each node of the bucket; return its number of cells."""
    n, stride = len(b.sizes), 1
    for a in range(b.widths[v]):
        b.strides[b.scopes[v, a]] = 0
    for m in range(b.starts[f + 1] - b.starts[f] if f < n else b.widths[f - n] - 1):
        u = b.members[b.starts[f + 1] - 1 - m] if f < n else b.scopes[f - n, m + 1]
        b.strides[u] = stride
        stride *= b.sizes[u]
    return stride


@inlined
def _sweep(
    b: _Buckets, v: int, work: np.ndarray, factor: np.ndarray, cell: int, scatter: bool
) -> None:
    """Add a factor to a bucket's product, or the product to the factor. `v` varies fastest."""
    start, width, axis = b.joints[v], b.widths[v], 0
    for a in range(width):
        b.digits[a] = 0
    size, stride = b.sizes[v], b.strides[v]
    while axis < width:
        for k in range(size):
            if scatter:
                factor[cell + k * stride] += work[start + k]
            else:
                work[start + k] += factor[cell + k * stride]
        start += size
        axis = 1
        while axis < width:
            node = b.scopes[v, axis]
            b.digits[axis] += 1
            cell += b.strides[node]
            if b.digits[axis] < b.sizes[node]:
                break
            cell -= b.strides[node] * b.sizes[node]
            b.digits[axis] = 0
            axis += 1


@inlined
def _multiply(b: _Buckets, v: int, work: np.ndarray, log_tables: np.ndarray) -> None:
    n, f = len(b.sizes), b.head[v]
    for c in range(b.joints[v], b.cell[n + v]):
        work[c] = 0.0
    while f >= 0:
        _set_strides(b, v, f)
        _sweep(b, v, work, log_tables if f < n else work, b.cell[f], False)
        f = b.link[f]


@inlined
def _sum_out(work: np.ndarray, joint: int, message: int, size: int, keep: bool) -> None:
    """Write the log-sums over the fastest axis. With `keep`, the joint becomes a conditional."""
    for cell in range((message - joint) // size):
        at, top, total = joint + cell * size, -math.inf, 0.0
        for k in range(size):
            top = max(top, work[at + k])
        for k in range(size):
            share = math.exp(work[at + k] - top) if top > -math.inf else 0.0
            total += share
            work[at + k] = share
        work[message + cell] = top + math.log(total) if total > 0 else -math.inf
        if keep and total > 0:
            for k in range(size):
                work[at + k] /= total


@inlined
def _pass_on(b: _Buckets, v: int) -> None:
    """Put a bucket's message in the bucket of its first node."""
    bucket, message = b.scopes[v, 1], len(b.sizes) + v
    for a in range(2, b.widths[v]):
        if b.rank[b.scopes[v, a]] < b.rank[bucket]:
            bucket = b.scopes[v, a]
    b.link[message], b.head[bucket] = b.head[bucket], message


@inlined
def _share_out(b: _Buckets, v: int, work: np.ndarray, weight: float, counts: np.ndarray) -> None:
    """Turn a bucket's conditional into expected counts, and hand them to each of its factors.

    The bucket that took its message has already put the counts of the other nodes in its place.
    """
    n, size, f = len(b.sizes), b.sizes[v], b.head[v]
    for c in range((b.cell[n + v] - b.joints[v]) // size):
        belief = work[b.cell[n + v] + c] if b.widths[v] > 1 else weight
        for k in range(size):
            work[b.joints[v] + c * size + k] *= belief
    while f >= 0:
        n_cells = _set_strides(b, v, f)
        if f >= n:
            for c in range(n_cells):
                work[b.cell[f] + c] = 0.0
        _sweep(b, v, work, counts if f < n else work, b.cell[f], True)
        f = b.link[f]


@inlined
def _run(
    b: _Buckets,
    offsets: np.ndarray,
    log_tables: np.ndarray,
    upward: np.ndarray,
    order: np.ndarray,
    rows: np.ndarray,
    target: int,
    weights: np.ndarray,
    work: np.ndarray,
    scores: np.ndarray,
    rest: np.ndarray,
    counts: np.ndarray,
) -> int:
    """The loop of `eliminate`, kept where no references to arrays are counted."""
    n, sizes = len(b.sizes), b.sizes
    for r in range(rows.shape[0]):
        rest[r] = _fill_buckets(b, offsets, log_tables, upward, rows[r], target, weights[r], counts)
        used = 0
        for v in order:
            if b.head[v] < 0 and v != target:
                continue
            span = _find_scope(b, v, len(work))
            b.joints[v], b.cell[n + v] = used, used + span
            used += span + span // sizes[v]
            if used > len(work):
                return r
            _multiply(b, v, work, log_tables)
            if v == target:
                for k in range(sizes[v]):
                    scores[r, k] = work[b.joints[v] + k]
                continue
            _sum_out(work, b.joints[v], b.cell[n + v], sizes[v], target < 0)
            if b.widths[v] > 1:
                _pass_on(b, v)
            else:
                rest[r] += work[b.cell[n + v]]
        for place in range(n - 1 if target < 0 else -1, -1, -1):
            if b.head[order[place]] >= 0:
                _share_out(b, order[place], work, weights[r], counts)
    return -1


@kernel
def eliminate(
    sizes: np.ndarray,
    starts: np.ndarray,
    members: np.ndarray,
    offsets: np.ndarray,
    log_tables: np.ndarray,
    upward: np.ndarray,
    order: np.ndarray,
    rows: np.ndarray,
    target: int,
    weights: np.ndarray,
    work: np.ndarray,
    scores: np.ndarray,
    rest: np.ndarray,
    counts: np.ndarray,
) -> int:
    """Bucket elimination of each row's unknown nodes, in `order`; `rows` is (rows, nodes).

    log P(row, target = k) is `scores[row, k] + rest[row]`. `upward` lists children before parents,
    and the target is last in `order`. With no target (-1), each row's expected counts are added to
    `counts`, which is laid out like the tables. Returns the first row that needs more room than
    `work` has, or -1.
    """
    n = len(sizes)
    ints, flags = np.zeros((5, n), np.int64), np.zeros((2, n), np.bool_)
    links, scopes = np.empty((2, 2 * n), np.int64), np.empty((n + 1, _WIDEST), np.int64)
    b = _Buckets(
        sizes, starts, members, ints[0], ints[1], links[0], links[1], ints[2], scopes, ints[3],
        ints[4], scopes[n], flags[0], flags[1],
    )  # fmt: skip
    for place in range(n):
        b.rank[order[place]] = place
    return _run(
        b, offsets, log_tables, upward, order, rows, target, weights, work, scores, rest, counts
    )
