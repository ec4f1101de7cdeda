"""What a move does to the class's posterior, when the tables are smoothed frequencies.

It multiplies each row's class probabilities p by a ratio r that depends on a few columns, the
move's *members*. Its gain is the sum over rows of log r[true class] - log(p . r). The first part,
the *numerator*, follows from the counts, and holds until the move's families change.

`parents` has a row per node, ended by -1. A move is (kind, u, v), as in `_graph.py`. A table has a
row for each cell, which is a setting of the members, the first of them changing fastest.
"""

import math

import numpy as np

from bnlearn_clr._kernels.compile import helper, kernel

_REVERSE = 2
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
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Pick the `wanted` moves that change only `plain` tables, and have few enough cells.

    Return their places, members, numbers of cells, and flat indices in (reverses, u, v). Moves with
    one child share members, so they are put together. The class's new children come first.
    """
    n_nodes, n_wanted, n_picked = len(sizes), 0, 0
    latest, earlier = np.empty(n_nodes + 1, np.int64), np.empty(len(moves), np.int64)
    for group in range(n_nodes + 1):
        latest[group] = -1
    for m in range(len(moves)):  # a linked list for each child
        if wanted[m] and plain[moves[m, 2]] and (plain[moves[m, 1]] or moves[m, 0] != _REVERSE):
            group = 0 if moves[m, 1] == target else moves[m, 2] + 1
            earlier[m], latest[group], n_wanted = latest[group], m, n_wanted + 1
    members = np.empty((n_wanted, 2 * parents.shape[1] + 1), np.int64)
    found = np.empty((3, n_wanted), np.int64)
    for group in range(n_nodes + 1):
        m = latest[group]
        while m >= 0:
            key = ((moves[m, 0] == _REVERSE) * n_nodes + moves[m, 1]) * n_nodes + moves[m, 2]
            n_cells = _members(parents, sizes, target, moves[m], members[n_picked])
            found[0, n_picked], found[1, n_picked], found[2, n_picked] = m, n_cells, key
            n_picked, m = n_picked + (n_cells <= most_cells), earlier[m]
    return found[0, :n_picked], members[:n_picked], found[1, :n_picked], found[2, :n_picked]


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
    stride, own = 1, 0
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
def _slopes(logs: np.ndarray, slopes: np.ndarray) -> None:
    """What a cell's `residuals` are multiplied by, to bound its gain. The largest log is 0."""
    least, mean, squares = 0.0, 0.0, 0.0
    for own in logs:
        least, mean = min(least, own), mean + own / len(logs)
    for own in logs:
        squares += (own - mean) ** 2
    for k in range(len(slopes)):
        slopes[k] = logs[k] - logs[0] if k < len(logs) else 0.0
    slopes[0] = -squares / (2 - least)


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
    rough: np.ndarray,
    results: np.ndarray,
) -> None:
    """Write each move's ratio, at most 1, and in `results` its numerator and its span.

    The span is -log(least ratio), or NaN if that is too large to work with. Move m has the rows
    `ends[m]:ends[m + 1]` of `counts`, `ratios` and `rough`. The last gets the
    slopes if it has four columns, and else the ratio rounded down to 16 bits.
    """
    n_classes, most_cells = sizes[target], 0
    for m in range(len(moves)):
        most_cells = max(most_cells, ends[m + 1] - ends[m])
    work, logs = np.empty((3, most_cells * n_classes)), np.empty(n_classes)
    for m in range(len(moves)):
        own, ratio = counts[ends[m] * n_classes : ends[m + 1] * n_classes], work[0]
        for i in range(len(own)):
            ratio[i] = 1.0
        for turn in range(4 if moves[m, 0] == _REVERSE else 2):
            child, other = moves[m, 2 - turn // 2], moves[m, 1 + turn // 2]
            toggled = other if turn % 2 else -1
            _multiply(parents, sizes, target, members[m], child, toggled, prior, own, work)
        numerator, least = 0.0, 1.0
        for cell in range(ends[m], ends[m + 1]):
            first, most = (cell - ends[m]) * n_classes, 0.0
            for k in range(n_classes):
                most = max(most, ratio[first + k])
            scale = 1 / most
            for k in range(n_classes):
                ratios[cell, k] = value = ratio[first + k] * scale
                least = min(least, value)
                if ratio[first + k] < most and (own[first + k] or rough.shape[1] == 4):
                    logs[k] = math.log(value)
                    numerator += own[first + k] * logs[k]
                else:
                    logs[k] = 0.0
            for k in range(n_classes, ratios.shape[1]):
                ratios[cell, k] = 0.0
            if rough.shape[1] == 4:
                _slopes(logs, rough[cell])
            else:
                for k in range(rough.shape[1]):
                    rough[cell, k] = int(ratios[cell, k] * _ONE) if k < n_classes else 0
        results[m, 0] = numerator
        results[m, 1] = -math.log(least) if least >= math.exp(-_LARGEST_SPAN) else np.nan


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
