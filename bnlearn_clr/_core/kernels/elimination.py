"""Bucket elimination (Dechter 1999) on plain tables, one row at a time.

With n nodes, factor f < n is a table, sliced at the row's known codes, and factor n + v is the
message that eliminating v leaves. The state is kept in three arrays of records, since numba takes
far longer to compile functions that pass many arrays.

Buckets multiply probabilities. No factor is above 1, so underflow drops only terms below 1e-307,
which cannot move a sum above `_LEAST_SUM`. A bucket with a smaller sum is redone in logarithms, and
those that its message leads to, like the target's, work in logarithms from the start.
"""

import math

import numpy as np
from numpy import uintp  # such an index cannot wrap around, so its loop can be vectorised

from bnlearn_clr._core.kernels.compile import inlined, kernel


def _record(*fields: str) -> np.dtype:
    return np.dtype([(field, np.int64) for field in fields])


NODE = _record(
    "n_states",
    "first",  # the axes of its table are `members[first:last]`
    "last",
    "offset",  # of its table in `tables`, or -1 if it has none
    "rank",  # its place in the order of elimination
    "needed",  # whether its table bears on the row
    "head",  # the first factor in its bucket, or -1
    "column",  # of its first state in `marginals`
    "seen_by",  # the last bucket that made it an axis
    "stride",  # in the factor that is being located
)
FACTOR = _record(
    "next",  # in the same bucket, or -1
    "start",  # in `tables` for a table, and in `work` for a message
    "n_axes",
    "n_cells",  # of a message; in `work` follow as many sums, and then its bucket's product
    "in_logs",  # whether a message and its bucket are in logarithms
)
AXIS = _record("node", "stride")
MOST_AXES = 32  # a factor over more hidden nodes than this would not fit in `work`
_LEAST_SUM = 1e-200


@inlined
def _slice_table(
    nodes: np.ndarray,
    factors: np.ndarray,
    axes: np.ndarray,
    f: int,
    members: np.ndarray,
    row: np.ndarray,
    target: int,
) -> None:
    """Make a table a factor over its hidden members, and mark its parents as needed."""
    start, n_axes, stride = nodes[f].offset, 0, 1
    for m in range(nodes[f].last - 1, nodes[f].first - 1, -1):
        v = members[m]
        nodes[v].needed = 1
        if nodes[f].offset >= 0 and (v == target or (row[v] < 0 and nodes[v].n_states > 1)):
            axes[f, n_axes].node = v
            axes[f, n_axes].stride = stride
            n_axes += 1
        elif row[v] > 0:
            start += stride * row[v]
        stride *= nodes[v].n_states
    factors[f].start = start
    factors[f].n_axes = n_axes


@inlined
def _put_in_bucket(nodes: np.ndarray, factors: np.ndarray, axes: np.ndarray, f: int) -> None:
    """A factor belongs to the first of its nodes to be eliminated."""
    first = axes[f, 0].node
    for a in range(1, factors[f].n_axes):
        if nodes[axes[f, a].node].rank < nodes[first].rank:
            first = axes[f, a].node
    factors[f].next = nodes[first].head
    nodes[first].head = f


@inlined
def _shape_message(
    nodes: np.ndarray, factors: np.ndarray, axes: np.ndarray, v: int, room: int
) -> int:
    """Give a message the other nodes of its bucket. Return its cells, or more than `room`."""
    message, n_axes, n_cells, f = len(nodes) + v, 0, 1, nodes[v].head
    factors[message].in_logs = 0
    while f >= 0:
        factors[message].in_logs |= factors[f].in_logs
        for a in range(factors[f].n_axes):
            u = axes[f, a].node
            if u != v and nodes[u].seen_by != v and n_cells <= room:
                nodes[u].seen_by = v
                axes[message, n_axes].node = u
                axes[message, n_axes].stride = n_cells
                n_axes += 1
                n_cells *= nodes[u].n_states
        f = factors[f].next
    axes[message, n_axes].node = v  # the product's last and slowest axis
    factors[message].n_axes = n_axes
    factors[message].n_cells = n_cells
    return n_cells


@inlined
def _locate(
    nodes: np.ndarray, factors: np.ndarray, axes: np.ndarray, v: int, f: int, places: np.ndarray
) -> tuple[int, int, int]:
    """Cut a bucket's product into runs, whose cells lie in a factor at `places[run] + c * step`.

    Returns the number of runs, their length and the step.
    """
    message = len(nodes) + v
    for a in range(factors[f].n_axes):
        nodes[axes[f, a].node].stride = axes[f, a].stride
    places[0], n_runs, length, step = factors[f].start, 1, 1, nodes[axes[message, 0].node].stride
    for a in range(factors[message].n_axes + 1):
        u = axes[message, a].node
        stride, nodes[u].stride = nodes[u].stride, 0
        if n_runs == 1 and stride == step * length:
            length *= nodes[u].n_states
            continue
        for run in range(n_runs, n_runs * nodes[u].n_states):
            places[run] = places[run - n_runs] + stride
        n_runs *= nodes[u].n_states
    return n_runs, length, step


@inlined
def _sum_out(work: np.ndarray, message: int, n_cells: int, size: int, in_logs: int) -> bool:
    """Fill a message and its sums, and leave the product out of logarithms. False on underflow."""
    sums, product, safe = message + n_cells, message + 2 * n_cells, True
    for c in range(n_cells if in_logs else 0):
        top = -1e300
        for k in range(size):
            top = max(top, work[product + k * n_cells + c])
        for k in range(size):
            work[product + k * n_cells + c] = math.exp(work[product + k * n_cells + c] - top)
        work[message + c] = top
    for c in range(n_cells):
        work[uintp(sums + c)] = 0.0
    for k in range(size):
        for c in range(n_cells):
            work[uintp(sums + c)] += work[uintp(product + k * n_cells + c)]
    for c in range(n_cells):
        total, at = work[uintp(sums + c)], uintp(message + c)
        work[at] = work[at] + math.log(total) if in_logs else total
        safe &= total > _LEAST_SUM
    return safe or in_logs > 0


@kernel
def eliminate(
    nodes: np.ndarray,
    factors: np.ndarray,
    axes: np.ndarray,
    members: np.ndarray,
    tables: np.ndarray,
    upward: np.ndarray,
    order: np.ndarray,
    places: np.ndarray,
    work: np.ndarray,
    rows: np.ndarray,
    target: int,
    weights: np.ndarray,
    scores: np.ndarray,
    rest: np.ndarray,
    counts: np.ndarray,
    marginals: np.ndarray,
) -> int:
    """Sum out each row's unknown nodes in `order`, which ends on the `target`, if that is not -1.

    `rows` is (rows, nodes), `tables` is (2, cells) with the logarithms second, and `upward` lists
    children before parents. Afterwards, log P(row, target = k) is `scores[row, k] + rest[row]`.
    With no target, a backward pass fills whichever is not empty: `counts`, laid out like the
    tables, gains the expected counts, and `marginals` each row's weighted P(unknown node | row).

    Returns the first row that needs more room than `work` has, or -1.
    """
    n, backward = len(nodes), len(counts) + marginals.shape[1] > 0
    for r in range(len(rows)):
        row, constant, used = rows[r], 0.0, 0
        for v in range(n):
            # A table with nothing known at or below it sums to 1.
            nodes[v].needed = backward or v == target or row[v] >= 0
            nodes[v].head = nodes[v].seen_by = -1
        for turn in range(n):
            f = upward[turn]
            if nodes[f].needed:
                _slice_table(nodes, factors, axes, f, members, row, target)
                if factors[f].n_axes:
                    _put_in_bucket(nodes, factors, axes, f)
                elif nodes[f].offset >= 0:
                    constant += tables[1, factors[f].start]
                    if len(counts):
                        counts[factors[f].start] += weights[r]

        for turn in range(n):
            v = order[turn]
            if nodes[v].head < 0:
                continue
            size, n_cells = nodes[v].n_states, _shape_message(nodes, factors, axes, v, len(work))
            message = factors[n + v].start = used
            product, end = message + 2 * n_cells, message + (2 + size) * n_cells
            if end > len(work):
                return r
            used = end if backward else message + n_cells
            for in_logs in range(factors[n + v].in_logs | (v == target), 2):
                factors[n + v].in_logs, f = in_logs, nodes[v].head
                for c in range(product, end):
                    work[uintp(c)] = 1.0 - in_logs
                while f >= 0:
                    for c in range(factors[f].n_cells if in_logs > factors[f].in_logs else 0):
                        work[factors[f].start + c] = math.log(work[factors[f].start + c])
                    n_runs, length, step = _locate(nodes, factors, axes, v, f, places)
                    for run in range(n_runs):
                        first, place = product + run * length, places[run]
                        for c in range(length):
                            at, cell = uintp(first + c), uintp(place + c * step)
                            value = tables[in_logs, cell] if f < n else work[cell]
                            work[at] = work[at] + value if in_logs else work[at] * value
                    f = factors[f].next
                if v == target or _sum_out(work, message, n_cells, size, in_logs):
                    break
            if v == target:
                for k in range(size):
                    scores[r, k] = work[product + k]
            elif factors[n + v].n_axes:
                _put_in_bucket(nodes, factors, axes, n + v)
            else:
                constant += work[message] if factors[n + v].in_logs else math.log(work[message])
                work[message] = weights[r]
        rest[r] = constant

        # A product over its sums is P(v | its bucket's other nodes). The bucket that took its
        # message puts the counts of those nodes in the message's place.
        for turn in range(n - 1 if backward else -1, -1, -1):
            v = order[turn]
            f, message, n_cells = nodes[v].head, factors[n + v].start, factors[n + v].n_cells
            if f < 0:
                continue
            product = message + 2 * n_cells
            for c in range(message, message + n_cells):
                work[c] /= max(work[c + n_cells], _LEAST_SUM)
            for k in range(nodes[v].n_states):
                total = 0.0
                for c in range(n_cells):
                    work[uintp(product + k * n_cells + c)] *= work[uintp(message + c)]
                    total += work[uintp(product + k * n_cells + c)]
                if marginals.shape[1]:
                    marginals[r, nodes[v].column + k] = total
            while f >= 0:
                if f >= n or len(counts):
                    for c in range(factors[f].n_cells):
                        work[uintp(factors[f].start + c)] = 0.0
                    n_runs, length, step = _locate(nodes, factors, axes, v, f, places)
                    for run in range(n_runs):
                        first, place = product + run * length, places[run]
                        for c in range(length):
                            if f < n:
                                counts[uintp(place + c * step)] += work[uintp(first + c)]
                            else:
                                work[uintp(place + c * step)] += work[uintp(first + c)]
                f = factors[f].next
    return -1
