"""The best place to cut a number in two. `counts` is (its distinct values, rising; classes)."""

import math

import numpy as np

from bnlearn_clr._core.kernels.compile import inlined, kernel

_RUN = 8


def accepted_cut(counts: np.ndarray, tie: float) -> int:
    """The last value before the first best cut, or -1 if its gain is less than its description.

    Cuts within `tie` nats a row of each other are equally good.
    """
    (n_values, n_classes), n_ends = counts.shape, -(-len(counts) // _RUN) + 1
    remaining, sides = np.full(n_values, np.inf), np.zeros((3, n_ends, n_classes))
    _scan(counts, tie, *sides, np.empty((2, n_ends)), remaining)
    return _accepted(counts, tie, sides[0], remaining[:-1], np.zeros((3, n_classes)))


@kernel
def _scan(
    counts: np.ndarray,
    tie: float,
    runs: np.ndarray,
    before: np.ndarray,
    after: np.ndarray,
    ends: np.ndarray,
    remaining: np.ndarray,
) -> None:
    """Find the information that a cut after each value leaves, except where it cannot be chosen.

    Information never falls as rows are added. So no cut within a run of values leaves less than
    that of all before the run plus that of all after it, and most runs need no closer look.
    """
    n_runs, least, n = len(before) - 1, np.inf, 0.0
    for value in range(len(counts)):
        n += _add(runs, value // _RUN, counts, value)
    # Each side has its own sums: by subtraction, a heavy weight would swallow the light ones.
    for run in range(n_runs):
        back = n_runs - run - 1
        _add(before, run + 1, before, run)
        _add(before, run + 1, runs, run)
        _add(after, back, after, back + 1)
        _add(after, back, runs, back)
    for run in range(n_runs + 1):
        ends[0, run], ends[1, run] = _information(before, run), _information(after, run)
        if 0 < run < n_runs and ends[0, run] + ends[1, run] < least:
            least = ends[0, run] + ends[1, run]
    # No cut that leaves more than this can pay for its description.
    most = ends[1, 0] * (1 + counts.shape[1] / n) - math.log(n - 1) if n > 1 else -np.inf
    least = most if most < least else least
    for run in range(n_runs):
        if ends[0, run] + ends[1, run + 1] <= least + 2 * tie * n:
            start, stop = run * _RUN, (run + 1) * _RUN if run + 1 < n_runs else len(counts)
            for value in range(start, stop):
                _add(before, run, counts, value)
                remaining[value] = _information(before, run)
            for value in range(stop - 1, start - 1, -1):
                remaining[value] += _information(after, run + 1)
                _add(after, run + 1, counts, value)


@kernel
def _accepted(
    counts: np.ndarray, tie: float, runs: np.ndarray, remaining: np.ndarray, parts: np.ndarray
) -> int:
    """`parts` will count all the rows, those on the left, and those on the right."""
    best, least, n = 0, np.inf, 0.0
    for own in remaining:
        least = own if own < least else least
    if least == np.inf:
        return -1
    for run in range(len(runs)):
        n += _add(parts, 0, runs, run)
    while remaining[best] > least + tie * n:
        best += 1
    for run in range(len(runs)):
        if run != best // _RUN:
            _add(parts, 1 + (run > best // _RUN), runs, run)
    for value in range(best - best % _RUN, best - best % _RUN + _RUN):
        if value < len(counts):
            _add(parts, 1 + (value > best), counts, value)
    cost, gain = math.log(n - 1), -remaining[best]
    for part in range(3):
        n_classes, weight, information = 0, 0.0, _information(parts, part)
        for count in parts[part]:
            n_classes, weight = n_classes + (count > 0), weight + count
        cost += (1 if part else -1) * n_classes * information / weight
        if not part:
            gain, log_power = gain + information, n_classes * math.log(3)
            cost += log_power + math.log1p(-2 * math.exp(-log_power))  # log(3^k - 2)
    return best if gain > cost and gain > tie * n else -1


@inlined
def _add(sums: np.ndarray, row: int, counts: np.ndarray, value: int) -> float:
    """Also return the weight that was added."""
    weight = 0.0
    for k in range(counts.shape[1]):
        sums[row, k] += counts[value, k]
        weight += counts[value, k]
    return weight


@inlined
def _information(counts: np.ndarray, row: int) -> float:
    """Weight times class entropy, in nats."""
    weight = terms = 0.0
    for k in range(counts.shape[1]):
        count = counts[row, k]
        if count > 0:
            weight, terms = weight + count, terms + count * math.log(count)
    return weight * math.log(weight) - terms if weight > 0 else 0.0
