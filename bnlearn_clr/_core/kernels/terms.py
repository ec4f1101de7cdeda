"""Logits that are sums of one table for each term, straight from the rows' codes.

Term t has the nodes `axes[starts[t]:starts[t + 1]]`, each (node, states), and its table begins at
the row `firsts[t]` of `tables`. A logit is against the first class, so there is one fewer of them
than classes. Any further columns are padding.
"""

import math

import numpy as np

from bnlearn_clr._core.kernels import quads
from bnlearn_clr._core.kernels.compile import helper, kernel, summing_helper

_CHUNK = 272  # rows; at a power of two, all the terms' cells would share a few cache sets
_FLOOR = -50.0  # of a logit below the largest; denormal numbers are slow
_EXP_SERIES = tuple(1 / math.factorial(n) for n in range(11, -1, -1))
_ARTANH_SERIES = tuple(1 / n for n in range(27, 0, -2))


@helper
def _locate(
    codes: np.ndarray,
    axes: np.ndarray,
    starts: np.ndarray,
    firsts: np.ndarray,
    row: int,
    count: int,
    cells: np.ndarray,
) -> None:
    """Fill `cells[t, :count]` with the cells of the rows from `row` on."""
    for term in range(len(cells)):
        own, size, first = cells[term], firsts[term + 1] - firsts[term], np.uint32(firsts[term])
        if starts[term] == starts[term + 1]:
            for i in range(count):
                own[i] = first
        for axis in range(starts[term], starts[term + 1]):
            size //= axes[axis, 1]
            column, stride = codes[axes[axis, 0]][row:], np.uint32(size)
            if axis == starts[term]:
                for i in range(count):
                    own[i] = first + stride * np.uint32(column[i])
            else:
                for i in range(count):
                    own[i] += stride * np.uint32(column[i])


@kernel
def gather(
    codes: np.ndarray,
    axes: np.ndarray,
    starts: np.ndarray,
    firsts: np.ndarray,
    width: int,
    tables: np.ndarray,
    cells: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add each row's cell of each table to its `sums`. Both are flat, and `cells` is scratch."""
    for row in range(0, codes.shape[1], _CHUNK):
        count, out = min(_CHUNK, codes.shape[1] - row), sums[row * width :]
        _locate(codes, axes, starts, firsts, row, count, cells)
        n_grouped = len(cells) // 4 * 4 if width == 1 else 0
        for term in range(0, n_grouped, 4):
            a, b, c, d = cells[term], cells[term + 1], cells[term + 2], cells[term + 3]
            for i in range(count):
                out[i] += (tables[a[i]] + tables[b[i]]) + (tables[c[i]] + tables[d[i]])
        for term in range(n_grouped, len(cells)):
            own = cells[term]
            if width == 1:
                for i in range(count):
                    out[i] += tables[own[i]]
            elif width == 4:
                for i in range(count):
                    quads.add(out, i * 4, tables, own[i] * 4)
            else:
                for i in range(count):
                    for k in range(width // 4):
                        quads.add(out, i * width + 4 * k, tables, own[i] * width + 4 * k)


@kernel
def scatter(
    codes: np.ndarray,
    axes: np.ndarray,
    starts: np.ndarray,
    firsts: np.ndarray,
    width: int,
    values: np.ndarray,
    cells: np.ndarray,
    tables: np.ndarray,
) -> None:
    """Add each row's `values` to its cell of each table: the transpose of `gather`.

    A row visits all the tables in turn, or it would wait for the row before to leave their cell.
    """
    for row in range(0, codes.shape[1], _CHUNK):
        count, own = min(_CHUNK, codes.shape[1] - row), values[row * width :]
        _locate(codes, axes, starts, firsts, row, count, cells)
        for i in range(count):
            if width == 1:
                value = own[i]
                for term in range(len(cells)):
                    tables[cells[term, i]] += value
                continue
            for k in range(width // 4):
                for term in range(len(cells)):
                    quads.add(tables, cells[term, i] * width + 4 * k, own, i * width + 4 * k)


@summing_helper
def _exp(x: float) -> float:
    """For x <= 0, as Taylor's series at x / 128, squared seven times. Unlike the library's, it runs
    on the vector units. Its relative error is 3e-14 above -25, and below 1e-11 down to `_FLOOR`."""
    x, value = max(x, _FLOOR) / 128, 0.0
    for coefficient in _EXP_SERIES:
        value = value * x + coefficient
    for _ in range(7):
        value *= value
    return value


@summing_helper
def _log1p(x: float) -> float:
    """For x in [0, 1], as 2 artanh(x / (2 + x))."""
    ratio, value = x / (2 + x), 0.0
    for coefficient in _ARTANH_SERIES:
        value = value * (ratio * ratio) + coefficient
    return 2 * ratio * value


@summing_helper
def _binary_loss(logits: np.ndarray, classes: np.ndarray, weights: np.ndarray) -> float:
    loss = 0.0
    for i in range(len(logits)):
        sign = 1.0 - 2.0 * classes[i]
        against = sign * logits[i]
        smaller = _exp(-abs(against))
        loss += weights[i] * (max(against, 0.0) + _log1p(smaller))
        logits[i] = weights[i] * sign * (1.0 if against > 0 else smaller) / (1 + smaller)
    return loss


@kernel
def log_loss(logits: np.ndarray, n_logits: int, classes: np.ndarray, weights: np.ndarray) -> float:
    """Return the weighted log loss, and replace the logits by its gradient."""
    flat, loss = logits.reshape(-1), 0.0
    if logits.shape[1] == 1:
        return _binary_loss(flat, classes, weights)
    firsts = np.empty(len(logits))
    for i in range(len(logits)):
        top = 0.0
        for k in range(n_logits):
            top = max(top, logits[i, k])
        loss += weights[i] * (top - (logits[i, classes[i] - 1] if classes[i] else 0.0))
        firsts[i] = -top
        for k in range(logits.shape[1]):
            logits[i, k] -= top
    for own in (flat, firsts):
        for i in range(len(own)):
            own[i] = _exp(own[i])
    for i in range(len(logits)):
        total = firsts[i]
        for k in range(n_logits):
            total += logits[i, k]
        loss += weights[i] * np.log(total)
        scale = weights[i] / total
        for k in range(logits.shape[1]):
            logits[i, k] *= scale if k < n_logits else 0.0
        if classes[i]:
            logits[i, classes[i] - 1] -= weights[i]
    return loss


@kernel
def curve(shares: np.ndarray, weights: np.ndarray, logits: np.ndarray) -> None:
    """Multiply the logits (rows, systems, width) by the loss's Hessian, w (diag(p) - p p')."""
    for i in range(len(logits)):
        for system in range(logits.shape[1]):
            mean = 0.0
            for k in range(shares.shape[1] - 1):
                mean += shares[i, k + 1] * logits[i, system, k]
            for k in range(shares.shape[1] - 1):
                logits[i, system, k] = weights[i] * shares[i, k + 1] * (logits[i, system, k] - mean)


def scratch(n_terms: int) -> np.ndarray:
    return np.empty((n_terms, _CHUNK), np.uint32)
