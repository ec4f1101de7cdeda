"""What a move does to the class's posterior, when the tables are smoothed frequencies.

It multiplies each row's class probabilities p by a ratio r that depends on a few columns, the
move's *members*. Its gain is the sum over rows of log r[true class] - log(p . r). The first part,
the *numerator*, follows from the counts, and holds until the move's families change.

`parents` has a row per node, ended by -1. A move is (kind, u, v), as in `_graph.py`. A table has a
row for each cell, which is a setting of the members, the first of them changing fastest.
"""

import math

import numpy as np

from bnlearn_clr._core.kernels import lanes
from bnlearn_clr._core.kernels.compile import helper, kernel

_ADD, _REVERSE = 0, 2
# Beyond this, a product of 4 rows could underflow in single precision, or one of 32 in double.
_LARGEST_SPAN = 20.0
_ONE = 2**15 - 1  # as a 16-bit whole number


@helper
def _members(
    parents: np.ndarray, sizes: np.ndarray, target: int, move: np.ndarray, members: np.ndarray
) -> int:
    """List the members, ended by -1, and return the number of cells."""
    count, cells = 0, 1
    for side in range(1 + (move[0] == _REVERSE)):
        for a in range(-2, parents.shape[1]):
            node = move[a + 3] if a < 0 else parents[move[2 - side], a]
            if node < 0:
                break
            new = node != target and sizes[node] > 1
            for b in range(count):
                new &= members[b] != node
            if new and cells < 2**40:
                members[count] = node
                count += 1
                cells *= sizes[node]
    members[count] = -1
    return cells


@kernel
def affects_class(parents: np.ndarray, target: int, moves: np.ndarray) -> np.ndarray:
    """On complete rows, only a family that holds the class changes the posterior."""
    holds, affects = np.empty(len(parents), np.bool_), np.empty(len(moves), np.bool_)
    for node in range(len(parents)):
        holds[node] = node == target
        for parent in parents[node]:
            holds[node] |= parent == target
    for m in range(len(moves)):
        kind, u, v = moves[m, 0], moves[m, 1], moves[m, 2]
        affects[m] = holds[v] or u == target or (kind == _REVERSE and holds[u])
    return affects


@kernel
def plan(
    parents: np.ndarray,
    sizes: np.ndarray,
    target: int,
    plain: np.ndarray,
    most_cells: int,
    moves: np.ndarray,
    wanted: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Pick the `wanted` moves that change only `plain` tables, and have few enough cells.

    Return their members, and a row each of: their places, numbers of cells, flat indices in
    (reverses, u, v), and keys that sort moves with common members together.
    """
    n_nodes, n_picked, n_paired = len(sizes), 0, 0
    members = np.empty((len(moves), 2 * parents.shape[1] + 1), np.int64)
    found, groups = np.empty((4, len(moves)), np.int64), np.empty(n_nodes, np.int64)
    for node in range(n_nodes):
        groups[node] = -1
    for m in range(len(moves)):
        kind, u, v = moves[m, 0], moves[m, 1], moves[m, 2]
        if not (wanted[m] and plain[v] and (plain[u] or kind != _REVERSE)):
            continue
        own = members[n_picked]
        n_cells = _members(parents, sizes, target, moves[m], own)
        # Two children take their new parents side by side, so a pass over n other columns serves
        # 2n moves. A move on a single column rides along with the first two.
        if own[0] < 0 or own[1] < 0:
            key = own[0]
        elif kind == _ADD and u != target and own[2] < 0:
            if groups[v] < 0:
                groups[v], n_paired = n_paired // 2, n_paired + 1
            key = groups[v] * n_nodes + u
        else:
            key = (n_nodes + v) * n_nodes + u
        found[0, n_picked], found[1, n_picked], found[3, n_picked] = m, n_cells, key
        found[2, n_picked] = ((kind == _REVERSE) * n_nodes + u) * n_nodes + v
        n_picked += n_cells <= most_cells
    return members[:n_picked], found[:, :n_picked]


@helper
def _spread(table: np.ndarray, stride: int, size: int) -> None:
    """Replace each entry by the sum along one axis."""
    for start in range(0, len(table), stride * size):
        whole = start + stride - stride % 8
        for first in range(start, whole, 8):
            totals = lanes.load(table, first)
            for k in range(1, size):
                totals = lanes.add(totals, lanes.load(table, first + k * stride))
            for k in range(size):
                lanes.store(table, first + k * stride, totals)
        for first in range(whole, start + stride):
            total = 0.0
            for k in range(size):
                total += table[np.uint64(first + k * stride)]
            for k in range(size):
                table[np.uint64(first + k * stride)] = total


@helper
def _multiply(
    parents: np.ndarray,
    sizes: np.ndarray,
    target: int,
    members: np.ndarray,
    child: int,
    toggled: int,
    prior: float,
    counts: np.ndarray,
    work: np.ndarray,
) -> None:
    """Multiply the ratio by the child's table with a parent toggled, or with -1, divide by its own.

    The rows of `work` are the ratio and two scratch tables.
    """
    size = len(counts)
    ratio, joint, totals = work[0, :size], work[1, :size], work[2, :size]
    for i in range(size):
        joint[i] = counts[i]
    stride, own = np.int64(1), np.int64(0)  # as literals, each would compile `_spread` again
    for a in range(-1, len(members)):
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


@helper
def _scale(ratio: np.ndarray, n_classes: int, out: np.ndarray) -> float:
    """Divide each cell's ratios by their largest, here and into `out`. Return the least."""
    least = 1.0
    for cell in range(len(out)):
        own, low, high = ratio[cell * n_classes : (cell + 1) * n_classes], np.inf, 0.0
        for value in own:
            low, high = value if value < low else low, value if value > high else high
        scale = 1 / high
        for k in range(n_classes):
            out[cell, k] = own[k] = own[k] * scale
        for k in range(n_classes, out.shape[1]):
            out[cell, k] = 0.0
        least = min(least, low * scale)
    return least


@helper
def _numerator(counts: np.ndarray, ratio: np.ndarray, room: np.ndarray) -> float:
    """Most counts are 0. The others are first moved to the front, which needs no branch."""
    n_shown, total = 0, 0.0
    for i, count in enumerate(counts):
        room[np.uint64(n_shown)], ratio[np.uint64(n_shown)] = count, ratio[i]
        n_shown += count > 0
    for i in range(n_shown):
        total += room[i] * math.log(ratio[i])
    return total


@kernel
def fill(
    parents: np.ndarray,
    sizes: np.ndarray,
    target: int,
    prior: float,
    moves: np.ndarray,
    members: np.ndarray,
    ends: np.ndarray,
    counts: np.ndarray,
    ratios: np.ndarray,
    results: np.ndarray,
) -> None:
    """Write each move's ratio, at most 1, and in `results` its numerator and its span.

    The span is -log(least ratio), or NaN if that is too large to work with. Move m has the rows
    `ends[m]:ends[m + 1]` of `counts` and `ratios`.
    """
    n_classes, most_cells = sizes[target], 0
    for m in range(len(moves)):
        most_cells = max(most_cells, ends[m + 1] - ends[m])
    work = np.empty((3, most_cells * n_classes))
    for m in range(len(moves)):
        own, ratio = counts[ends[m] * n_classes : ends[m + 1] * n_classes], work[0]
        for i in range(len(own)):
            ratio[i] = 1.0
        for turn in range(4 if moves[m, 0] == _REVERSE else 2):
            child, other = moves[m, 2 - turn // 2], moves[m, 1 + turn // 2]
            toggled = other if turn % 2 else -1
            _multiply(parents, sizes, target, members[m], child, toggled, prior, own, work)
        least = _scale(ratio, n_classes, ratios[ends[m] : ends[m + 1]])
        results[m, 0] = _numerator(own, ratio, work[1])
        results[m, 1] = -math.log(least) if least >= math.exp(-_LARGEST_SPAN) else np.nan


@kernel
def round_down(ratios: np.ndarray, rough: np.ndarray) -> None:
    """Write the ratios as 16-bit whole numbers."""
    one, width = lanes.filled(np.float64(_ONE)), ratios.shape[1]
    for cell in range(len(ratios)):
        for k in range(0, rough.shape[1], 8):
            exact = lanes.load(ratios, cell * width + k) if k < width else lanes.filled(0.0)
            lanes.store(rough, cell * rough.shape[1] + k, lanes.multiply(exact, one))


@kernel
def find_slopes(ratios: np.ndarray, slopes: np.ndarray) -> None:
    """Write what each cell's `residuals` are multiplied by, to bound its gain."""
    n_classes = ratios.shape[1]
    for cell in range(len(ratios)):
        first, least, total, squares = math.log(ratios[cell, 0]), 1.0, 0.0, 0.0
        for k in range(4):
            own = math.log(ratios[cell, k]) - first if 0 < k < n_classes else 0.0
            slopes[cell, k] = own
            least, total, squares = min(least, own), total + own, squares + own * own
        slopes[cell, 0] = (total * total / n_classes - squares) / (2 - least - first)


@kernel
def slope_sums(
    residuals: np.ndarray, slopes: np.ndarray, n_cells: np.ndarray, offsets: np.ndarray
) -> np.ndarray:
    """Each move's residuals times its slopes. Its residuals follow those of the move before."""
    sums, first = np.empty(len(offsets)), 0
    for m in range(len(offsets)):
        total = 0.0
        for cell in range(n_cells[m]):
            for k in range(4):
                total += residuals[first + cell, k] * np.float64(slopes[offsets[m] + cell, k])
        sums[m], first = total, first + n_cells[m]
    return sums
