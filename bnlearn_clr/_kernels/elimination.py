"""Exact inference on plain tables, one row at a time, in logarithms.

A network is `sizes` (states per node), `starts` and `members` (each node's parents, then itself),
and `offsets` into the flat `log_tables`. A node whose offset is negative has no table here.
"""

import math

import numpy as np

from bnlearn_clr._kernels.compile import helper, kernel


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


@helper
def _sweep(
    joint: np.ndarray,
    start: int,
    scope: np.ndarray,
    width: int,
    sizes: np.ndarray,
    strides: np.ndarray,
    digits: np.ndarray,
    factor: np.ndarray,
    cell: int,
    scatter: bool,
) -> None:
    """Add a factor to a joint table over `scope`, or the table to the factor.

    `strides` gives the factor's stride by node. The first node of the scope varies fastest.
    """
    for a in range(width):
        digits[a] = 0
    size, stride, axis = sizes[scope[0]], strides[scope[0]], 0
    while axis < width:
        for k in range(size):
            if scatter:
                factor[cell + k * stride] += joint[start + k]
            else:
                joint[start + k] += factor[cell + k * stride]
        start += size
        axis = 1
        while axis < width:
            node = scope[axis]
            digits[axis] += 1
            cell += strides[node]
            if digits[axis] < sizes[node]:
                break
            cell -= strides[node] * sizes[node]
            digits[axis] = 0
            axis += 1


@helper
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
    rank = np.empty(n, np.int64)
    for place in range(n):
        rank[order[place]] = place
    # Factor f < n is a table, and factor n + v the message that eliminating node v leaves.
    head, link, cell = np.empty(n, np.int64), np.empty(2 * n, np.int64), np.empty(2 * n, np.int64)
    scopes, widths = np.empty((n, 32), np.int64), np.empty(n, np.int64)
    joints, strides, digits = np.empty(n, np.int64), np.zeros(n, np.int64), np.empty(32, np.int64)
    needed, hidden, seen = np.empty(n, np.bool_), np.empty(n, np.bool_), np.zeros(n, np.bool_)
    learning = target < 0
    for r in range(rows.shape[0]):
        for v in range(n):
            hidden[v] = v == target or (rows[r, v] < 0 and sizes[v] > 1)
            needed[v] = learning or v == target or rows[r, v] >= 0
            head[v] = -1
        constant = 0.0
        for f in upward:
            if not needed[f]:  # nothing below it is known, so its table sums to 1
                continue
            bucket, at, stride = -1, offsets[f], 1
            for m in range(starts[f + 1] - 1, starts[f] - 1, -1):
                v = members[m]
                needed[v] = True
                if not hidden[v]:
                    at += stride * max(rows[r, v], 0)
                elif bucket < 0 or rank[v] < rank[bucket]:
                    bucket = v
                stride *= sizes[v]
            if offsets[f] < 0:
                continue
            if bucket >= 0:
                cell[f], link[f], head[bucket] = at, head[bucket], f
            else:
                constant += log_tables[at]
                if learning:
                    counts[at] += weights[r]
        used = 0
        for turn in range(2 * n if learning else n):
            backward = turn >= n
            v = order[2 * n - 1 - turn if backward else turn]
            if head[v] < 0 and v != target:
                continue
            scope = scopes[v]
            if backward:
                for c in range((cell[n + v] - joints[v]) // sizes[v]):
                    belief = work[cell[n + v] + c] if widths[v] > 1 else weights[r]
                    for k in range(sizes[v]):
                        work[joints[v] + c * sizes[v] + k] *= belief
            else:
                width, span, f = 1, sizes[v], head[v]
                scope[0], seen[v] = v, True
                while f >= 0:
                    for m in range(starts[f + 1] - starts[f] if f < n else widths[f - n] - 1):
                        u = members[starts[f] + m] if f < n else scopes[f - n, m + 1]
                        if hidden[u] and not seen[u]:
                            span *= sizes[u]
                            if span > len(work):
                                return r
                            scope[width], seen[u] = u, True
                            width += 1
                    f = link[f]
                for a in range(width):
                    seen[scope[a]] = False
                widths[v], joints[v], cell[n + v] = width, used, used + span
                used += span + span // sizes[v]
                if used > len(work):
                    return r
                for c in range(span):
                    work[joints[v] + c] = 0.0
            f = head[v]
            while f >= 0:
                for a in range(widths[v]):
                    strides[scope[a]] = 0
                stride = 1
                for m in range(starts[f + 1] - starts[f] if f < n else widths[f - n] - 1):
                    u = members[starts[f + 1] - 1 - m] if f < n else scopes[f - n, m + 1]
                    strides[u] = stride
                    stride *= sizes[u]
                if backward and f >= n:
                    for c in range(stride):
                        work[cell[f] + c] = 0.0
                factor = work if f >= n else counts if backward else log_tables
                _sweep(
                    work, joints[v], scope, widths[v], sizes, strides, digits, factor, cell[f],
                    backward,
                )  # fmt: skip
                f = link[f]
            if v == target:
                for k in range(sizes[v]):
                    scores[r, k] = work[joints[v] + k]
            elif not backward:
                _sum_out(work, joints[v], cell[n + v], sizes[v], learning)
                bucket = -1
                for a in range(1, widths[v]):
                    if bucket < 0 or rank[scope[a]] < rank[bucket]:
                        bucket = scope[a]
                if bucket < 0:
                    constant += work[cell[n + v]]
                else:
                    link[n + v], head[bucket] = head[bucket], n + v
        rest[r] = constant
    return -1
