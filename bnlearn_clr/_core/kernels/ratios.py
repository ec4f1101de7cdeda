"""What a move does to the class's posterior, when the tables are smoothed frequencies.

It multiplies each row's class probabilities p by a ratio r that depends on a few columns, the
move's *members*. Its gain is the sum over rows of log r[true class] - log(p . r). The first part,
the *numerator*, follows from the counts, and holds until the move's families change.

`parents` and `members` have rows of nodes, each ended by -1. A move is (kind, u, v), as in
`_core/graph.py`. A table has a row for each cell, which is a configuration of the members, the
first of them changing fastest.
"""

import math

import numpy as np

from bnlearn_clr._core.graph import ADD, REVERSE
from bnlearn_clr._core.kernels.compile import helper, kernel

_LARGEST_SPAN = 20.0  # beyond this, a product of 32 rows could underflow


@kernel
def plan(
    parents: np.ndarray,
    sizes: np.ndarray,
    target: int,
    moves: np.ndarray,
    wanted: np.ndarray,
    plain: np.ndarray,
    most_cells: int,
    groups: np.ndarray,
    members: np.ndarray,
    found: np.ndarray,
) -> int:
    """List the `wanted` moves that have few cells, and change only `plain` nodes. Return how many.

    Each gets a row of `members` and a column of `found`: its place, its number of cells, its flat
    index in (reverses, u, v), and a key that sorts moves with common members together. `groups` is
    a -1 for each node.
    """
    n_nodes, n_paired, n_found = len(sizes), 0, 0
    for m in range(len(moves)):
        if not wanted[m]:
            continue
        kind, u, v, count, n_cells = moves[m, 0], moves[m, 1], moves[m, 2], 0, 1
        for side in range(1 + (kind == REVERSE)):
            for a in range(-2, parents.shape[1]):
                node = moves[m, a + 3] if a < 0 else parents[moves[m, 2 - side], a]
                if node < 0:
                    break
                is_new = (node != target) & (sizes[node] > 1) & (n_cells < 2**40)
                for b in range(count):
                    is_new &= members[n_found, b] != node
                if is_new:
                    members[n_found, count] = node
                    count, n_cells = count + 1, n_cells * sizes[node]
        members[n_found, count] = -1
        # Two children take their new parents side by side, so a pass over n other columns serves
        # 2n moves. A move on a single column rides along with the first two.
        if count < 2:
            key = members[n_found, 0]
        elif (kind == ADD) & (u != target) & (count == 2):
            if groups[v] < 0:
                groups[v], n_paired = n_paired >> 1, n_paired + 1
            key = groups[v] * n_nodes + u
        else:
            key = (n_nodes + v) * n_nodes + u
        index = ((kind == REVERSE) * n_nodes + u) * n_nodes + v
        found[0, n_found], found[1, n_found] = m, n_cells
        found[2, n_found], found[3, n_found] = index, key
        n_found += plain[v] & (plain[u] | (kind != REVERSE)) & (n_cells <= most_cells)
    return n_found


@helper
def _spread(table: np.ndarray, length: int, stride: int, size: int) -> None:
    """Replace each of the first `length` entries by the sum along one axis."""
    for start in range(0, length, stride * size):
        for first in range(start, start + stride):
            total = 0.0
            for k in range(size):
                total += table[np.uint64(first + k * stride)]
            for k in range(size):
                table[np.uint64(first + k * stride)] = total


@kernel
def multiply(
    parents: np.ndarray,
    sizes: np.ndarray,
    target: int,
    prior: float,
    moves: np.ndarray,
    members: np.ndarray,
    ends: np.ndarray,
    counts: np.ndarray,
    ratios: np.ndarray,
    joint: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Divide each move's ratio by its old tables, and multiply it by its new ones.

    `counts` and `ratios` are flat, and move m has `ends[m]:ends[m + 1]` of them. `joint` and
    `totals` are room for the largest.
    """
    for m in range(len(moves)):
        first, length = np.uint64(ends[m]), ends[m + 1] - ends[m]
        for turn in range(4 if moves[m, 0] == REVERSE else 2):
            child, is_new = moves[m, 2 - (turn >> 1)], turn & 1
            toggled = moves[m, 1 + (turn >> 1)] if is_new else -1
            for i in range(length):
                joint[i] = counts[first + np.uint64(i)]
            stride, child_stride = 1, 0
            for a in range(-1, members.shape[1]):  # sum out the members outside the family
                node = target if a < 0 else members[m, a]
                inside = node == toggled
                for b in range(parents.shape[1]):
                    inside ^= parents[child, b] == node
                if node == child:
                    child_stride = stride
                elif node < 0 or (a < 0 and not inside):
                    break  # a table without the class multiplies every class alike
                elif not inside:
                    _spread(joint, length, stride, sizes[node])
                stride *= sizes[node]
            if child_stride:
                for i in range(length):
                    totals[i] = joint[i]
                _spread(totals, length, child_stride, sizes[child])
                priors = prior * sizes[child]
                for i in range(length):
                    part, whole = joint[i] + prior, totals[i] + priors
                    ratios[first + np.uint64(i)] *= part / whole if is_new else whole / part


@kernel
def normalize(
    ends: np.ndarray, counts: np.ndarray, ratios: np.ndarray, results: np.ndarray
) -> None:
    """Divide each cell's ratios by their largest. Write each move's numerator and span.

    The span is -log(least ratio). Both are NaN if that is too large to work with. Move m has the
    rows `ends[m]:ends[m + 1]` of `counts` and `ratios`.
    """
    for m in range(len(results)):
        numerator, least = 0.0, 1.0
        for row in range(ends[m], ends[m + 1]):
            cell, largest = np.uint64(row), 0.0
            for k in range(ratios.shape[1]):
                largest = ratios[cell, k] if ratios[cell, k] > largest else largest
            for k in range(ratios.shape[1]):
                ratio = ratios[cell, k] = ratios[cell, k] / largest
                least = ratio if ratio < least else least
                if counts[cell, k] > 0:
                    numerator += counts[cell, k] * math.log(ratio)
        span = -math.log(least)
        results[m, 0], results[m, 1] = (
            (numerator, span) if span <= _LARGEST_SPAN else (np.nan, np.nan)
        )


@kernel
def quadratic_bounds(
    residuals: np.ndarray,
    ends: np.ndarray,
    ratios: np.ndarray,
    offsets: np.ndarray,
    bounds: np.ndarray,
) -> None:
    """With x = log r, a row gains at most (one-hot - p) . x - Var_p(x) / (2 + max x - min x).

    `residuals[:, ends[m]:ends[m + 1]]` are the sums of `pack_residuals` in the cells of move m.
    """
    n_classes = ratios.shape[1]
    for m in range(len(bounds)):
        bound = 0.0
        for cell in range(ends[m], ends[m + 1]):
            row, low, high, total, squares = offsets[m] + cell - ends[m], 0.0, 0.0, 0.0, 0.0
            for k in range(1, n_classes):
                x = math.log(ratios[row, k] / ratios[row, 0])
                bound += residuals[k, cell] * x
                low, high = x if x < low else low, x if x > high else high
                total, squares = total + x, squares + x * x
            bound -= residuals[0, cell] * (squares - total * total / n_classes) / (2 + high - low)
        bounds[m] = bound
