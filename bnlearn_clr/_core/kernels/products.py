"""Tables that are sums of products of one function per axis."""

import numpy as np

from bnlearn_clr._core.kernels import quads
from bnlearn_clr._core.kernels.compile import inlined, kernel, summing_helper


@inlined
def _combine(
    out: np.ndarray,
    at: int,
    n: int,
    rows: np.ndarray,
    first: int,
    step: int,
    factors: np.ndarray,
    start: int,
    stride: int,
    count: int,
) -> None:
    """`quads.combine`, for n numbers."""
    if n >= 4:
        for i in range(0, n, 4):
            own = min(i, n - 4)  # the last four may overlap those before
            quads.combine(out, at + own, rows, first + own, step, factors, start, stride, count)
        return
    for i in range(n):
        total = 0.0
        for j in range(count):
            total += factors[start + j * stride] * rows[first + j * step + i]
        out[at + i] = total


@summing_helper
def _along_axis(
    source: np.ndarray,
    result: np.ndarray,
    basis: np.ndarray,
    n_outer: int,
    n_from: int,
    n_to: int,
    n_inner: int,
    from_stride: int,
    to_stride: int,
) -> None:
    """Multiply the middle axis of `source` (outer, from, inner) by a matrix."""
    for outer in range(n_outer):
        read, written = outer * n_from * n_inner, outer * n_to * n_inner
        if n_inner > 1:
            for to in range(n_to):
                _combine(
                    result, written + to * n_inner, n_inner, source, read, n_inner,
                    basis, to * to_stride, from_stride, n_from,
                )  # fmt: skip
        elif to_stride == 1:
            _combine(result, written, n_to, basis, 0, from_stride, source, read, 1, n_from)
        else:
            for to in range(n_to):
                total, row, own = 0.0, basis[to * to_stride :], source[read:]
                for old in range(n_from):
                    total += row[old] * own[old]
                result[written + to] = total


@kernel
def transform(
    axes: np.ndarray,
    starts: np.ndarray,
    bases: np.ndarray,
    n_contrasts: int,
    source: np.ndarray,
    result: np.ndarray,
    backward: bool,
    work: np.ndarray,
) -> None:
    """Turn each term's coefficients into its table, or `backward`, apply the transpose.

    Term t has the axes `axes[starts[t]:starts[t + 1]]`, each (states, functions used, offset,
    functions stored) of a matrix (states, functions) in `bases`. The terms follow one another in
    `source` and `result`, each with a last axis of length `n_contrasts`.
    `work` is two scratch tables.
    """
    read = written = 0
    for term in range(len(starts) - 1):
        first, n_axes = starts[term], starts[term + 1] - starts[term]
        current = source[read:]
        for turn in range(n_axes):
            # The first axis has the longest runs, so it is done while the table is at full size.
            axis = turn if backward else n_axes - 1 - turn
            n_outer, n_inner = 1, n_contrasts
            for other in range(axis):
                n_outer *= axes[first + other, 1]
            for other in range(axis + 1, n_axes):
                n_inner *= axes[first + other, 0]
            n_states, n_used, offset, n_stored = axes[first + axis]
            n_from, n_to = (n_states, n_used) if backward else (n_used, n_states)
            from_stride, to_stride = (n_stored, 1) if backward else (1, n_stored)
            out = result[written:] if turn == n_axes - 1 else work[turn % 2]
            _along_axis(
                current, out, bases[offset:], n_outer, n_from, n_to, n_inner, from_stride, to_stride
            )
            current = out
            if turn == 0:
                read += n_outer * n_from * n_inner
            if turn == n_axes - 1:
                written += n_outer * n_to * n_inner
