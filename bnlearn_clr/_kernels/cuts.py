"""The best place to cut a number in two. `counts` is (its distinct values, rising; classes)."""

import math

import numpy as np

from bnlearn_clr._kernels.compile import inlined, kernel

_RUN = 8


@kernel
def accepted_cut(counts: np.ndarray, tie: float) -> int:
    """The last value before the first best cut, or -1 if its gain is less than its description.

    Cuts within `tie` nats a row of each other are equally good.
    """
    n = counts.sum()
    if n <= 1:
        return -1
    remaining = _remaining(counts, tie * n)
    best, least = 0, remaining.min()
    while remaining[best] > least + tie * n:
        best += 1
    parts = np.zeros((3, counts.shape[1]))  # all the rows, those on the left, those on the right
    for value in range(len(counts)):
        for part in (0, 1 + (value > best)):
            _add(parts, part, counts, value)
    cost, gain = math.log(n - 1), -remaining[best]
    for part in range(3):
        n_classes, weight, information = 0, 0.0, _information(parts, part)
        for count in parts[part]:
            n_classes, weight = n_classes + (count > 0), weight + count
        cost += (1 if part else -1) * n_classes * information / weight
        if not part:
            gain += information
            cost += n_classes * math.log(3) + math.log1p(-2 * 3.0**-n_classes)  # log(3^k - 2)
    return best if gain > max(cost, tie * n) else -1


@kernel
def _remaining(counts: np.ndarray, tie: float) -> np.ndarray:
    """The information that a cut after each value leaves, or infinity where it cannot be least.

    Information never falls as rows are added. So no cut within a run of values leaves less than
    that of all before the run plus that of all after it, and most runs need no closer look.
    """
    n_values, n_runs = len(counts), -(-len(counts) // _RUN)
    # Each side has its own sums: by subtraction, a heavy weight would swallow the light ones.
    before, after = np.zeros((n_runs + 1, counts.shape[1])), np.zeros((n_runs + 1, counts.shape[1]))
    for value in range(n_values):
        _add(before, value // _RUN + 1, counts, value)
        _add(after, value // _RUN, counts, value)
    for run in range(n_runs):
        _add(before, run + 1, before, run)
        _add(after, n_runs - run - 1, after, n_runs - run)
    on_before, on_after, least = np.empty(n_runs + 1), np.empty(n_runs + 1), np.inf
    for run in range(n_runs + 1):
        on_before[run], on_after[run] = _information(before, run), _information(after, run)
        if 0 < run < n_runs:
            least = min(least, on_before[run] + on_after[run])
    remaining = np.full(n_values, np.inf)
    for run in range(n_runs):
        if on_before[run] + on_after[run + 1] <= least + 2 * tie:
            start, stop = run * _RUN, min(run * _RUN + _RUN, n_values)
            for value in range(start, stop):
                _add(before, run, counts, value)
                remaining[value] = _information(before, run)
            for value in range(stop - 1, start - 1, -1):
                remaining[value] += _information(after, run + 1)
                _add(after, run + 1, counts, value)
    return remaining[:-1]


@inlined
def _add(sums: np.ndarray, row: int, counts: np.ndarray, value: int) -> None:
    for k in range(counts.shape[1]):
        sums[row, k] += counts[value, k]


@inlined
def _information(counts: np.ndarray, row: int) -> float:
    """Weight times class entropy, in nats."""
    weight = terms = 0.0
    for k in range(counts.shape[1]):
        count = counts[row, k]
        if count > 0:
            weight, terms = weight + count, terms + count * math.log(count)
    return weight * math.log(weight) - terms if weight > 0 else 0.0
