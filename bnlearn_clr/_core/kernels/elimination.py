"""Bucket elimination (Dechter 1999) on plain tables, one row at a time, in logarithms.

With n nodes, factor f < n is a table, sliced at the row's known codes, and factor n + v is the
message that eliminating v leaves. The state is kept in three arrays of records, since numba takes
far longer to compile functions that pass many arrays.
"""

import math

import numpy as np

from bnlearn_clr._core.kernels.compile import inlined, kernel


def _record(*fields: str) -> np.dtype:
    return np.dtype([(field, np.int64) for field in fields])


NODE = _record(
    "n_states",
    "first",  # its parents and then itself are `members[first:last]`
    "last",
    "offset",  # of its table in `log_tables`, or -1 if it has none
    "rank",  # its place in the order of elimination
    "needed",  # whether its table bears on the row
    "head",  # the first factor in its bucket, or -1
    "start",  # of its bucket's product in `work`
    "seen_by",  # the last bucket that made it an axis
    "stride",  # in the factor that is being located
)
FACTOR = _record(
    "next",  # in the same bucket, or -1
    "start",  # in `log_tables` for a table, and in `work` for a message
    "n_axes",
    "n_cells",  # of a message
)
AXIS = _record("node", "stride")
MOST_AXES = 32  # a factor over more hidden nodes than this would not fit in `work`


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
    while f >= 0:
        for a in range(factors[f].n_axes):
            u = axes[f, a].node
            if u != v and nodes[u].seen_by != v and n_cells <= room:
                nodes[u].seen_by = v
                axes[message, n_axes].node = u
                axes[message, n_axes].stride = n_cells
                n_axes += 1
                n_cells *= nodes[u].n_states
        f = factors[f].next
    factors[message].n_axes = n_axes
    factors[message].n_cells = n_cells
    return n_cells


@inlined
def _locate(
    nodes: np.ndarray, factors: np.ndarray, axes: np.ndarray, v: int, f: int, places: np.ndarray
) -> None:
    """For each cell of a bucket's product, in which `v` varies fastest, the cell of a factor."""
    message = len(nodes) + v
    for a in range(factors[f].n_axes):
        nodes[axes[f, a].node].stride = axes[f, a].stride
    places[0], count = factors[f].start, 1
    for a in range(-1, factors[message].n_axes):
        u = v if a < 0 else axes[message, a].node
        stride, end = nodes[u].stride, count * nodes[u].n_states
        for c in range(count, end):
            places[c] = places[c - count] + stride
        nodes[u].stride, count = 0, end


@inlined
def _sum_out(work: np.ndarray, start: int, end: int) -> float:
    """Turn these logarithms into probabilities, and return the logarithm of their total."""
    top, total = -1e300, 0.0
    for c in range(start, end):
        if work[c] > top:
            top = work[c]
    for c in range(start, end):
        work[c] = math.exp(work[c] - top)
        total += work[c]
    scale = 1 / total if total > 0 else 0.0
    for c in range(start, end):
        work[c] *= scale
    return top + math.log(total)


@kernel
def eliminate(
    nodes: np.ndarray,
    factors: np.ndarray,
    axes: np.ndarray,
    members: np.ndarray,
    log_tables: np.ndarray,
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
) -> int:
    """Sum out each row's unknown nodes in `order`, which ends on the `target`, if that is not -1.

    `rows` is (rows, nodes), and `upward` lists children before parents. Afterwards, log P(row,
    target = k) is `scores[row, k] + rest[row]`. If `counts` is not empty, a backward pass adds the
    rows' expected counts to it, laid out like the tables; there is then no target.

    Returns the first row that needs more room than `work` has, or -1.
    """
    n, counting = len(nodes), len(counts) > 0
    for r in range(len(rows)):
        row, constant, used = rows[r], 0.0, 0
        for v in range(n):
            # A table with nothing known at or below it sums to 1.
            nodes[v].needed = counting or v == target or row[v] >= 0
            nodes[v].head = nodes[v].seen_by = -1
        for turn in range(n):
            f = upward[turn]
            if nodes[f].needed:
                _slice_table(nodes, factors, axes, f, members, row, target)
                if factors[f].n_axes:
                    _put_in_bucket(nodes, factors, axes, f)
                elif nodes[f].offset >= 0:
                    constant += log_tables[factors[f].start]
                    if counting:
                        counts[factors[f].start] += weights[r]

        for turn in range(n):
            v = order[turn]
            size, f = nodes[v].n_states, nodes[v].head
            if f < 0:
                continue
            n_cells = _shape_message(nodes, factors, axes, v, len(work))
            start = nodes[v].start = used
            end = factors[n + v].start = start + size * n_cells
            used = end + n_cells
            if used > len(work):
                return r
            for c in range(start, end):
                work[c] = 0.0
            while f >= 0:
                _locate(nodes, factors, axes, v, f, places)
                for c in range(end - start):
                    work[start + c] += log_tables[places[c]] if f < n else work[places[c]]
                f = factors[f].next
            if v == target:
                for k in range(size):
                    scores[r, k] = work[start + k]
                continue
            for c in range(n_cells):
                work[end + c] = _sum_out(work, start + c * size, start + (c + 1) * size)
            if factors[n + v].n_axes:
                _put_in_bucket(nodes, factors, axes, n + v)
            else:
                constant += work[end]
                work[end] = weights[r]
        rest[r] = constant

        # Each bucket now holds P(v | its other nodes). The bucket that took its message puts the
        # counts of those nodes in the message's place.
        for turn in range(n - 1 if counting else -1, -1, -1):
            v = order[turn]
            size, f = nodes[v].n_states, nodes[v].head
            if f < 0:
                continue
            start, end = nodes[v].start, factors[n + v].start
            for c in range(factors[n + v].n_cells):
                for k in range(size):
                    work[start + c * size + k] *= work[end + c]
            while f >= 0:
                _locate(nodes, factors, axes, v, f, places)
                for c in range(factors[f].n_cells):
                    work[factors[f].start + c] = 0.0
                for c in range(end - start):
                    if f < n:
                        counts[places[c]] += work[start + c]
                    else:
                        work[places[c]] += work[start + c]
                f = factors[f].next
    return -1
