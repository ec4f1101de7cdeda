"""Tables that are sums of products of one function per axis."""

import numpy as np

from bnlearn_clr._core.kernels.compile import kernel, summing_helper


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
    """Multiply the middle axis of `source` (outer, from, inner) by a matrix.

    Four sums are made at a time, and kept in registers. Unsigned places spare numba's test for
    negative indices.
    """
    one, step, along = np.uint64(1), np.uint64(n_inner), np.uint64(from_stride)
    for outer in range(n_outer):
        for to in range(n_to):
            read, written = outer * n_from * n_inner, (outer * n_to + to) * n_inner
            for four in range(n_inner // 4):
                at, entry = np.uint64(read + 4 * four), np.uint64(to * to_stride)
                a = b = c = d = 0.0
                for _ in range(n_from):
                    a += basis[entry] * source[at]
                    b += basis[entry] * source[at + one]
                    c += basis[entry] * source[at + one + one]
                    d += basis[entry] * source[at + one + one + one]
                    at, entry = at + step, entry + along
                i = written + 4 * four
                result[i], result[i + 1], result[i + 2], result[i + 3] = a, b, c, d
            for i in range(n_inner // 4 * 4, n_inner):
                at, entry, total = np.uint64(read + i), np.uint64(to * to_stride), 0.0
                for _ in range(n_from):
                    total += basis[entry] * source[at]
                    at, entry = at + step, entry + along
                result[written + i] = total


@kernel
def transform(
    axes: np.ndarray,
    starts: np.ndarray,
    bases: np.ndarray,
    width: int,
    source: np.ndarray,
    result: np.ndarray,
    backward: bool,
    work: np.ndarray,
) -> None:
    """Turn each term's coefficients into its table, or `backward`, apply the transpose.

    Term t has the axes `axes[starts[t]:starts[t + 1]]`, each (states, functions used, offset,
    functions stored) of a matrix (states, functions) in `bases`. The terms follow one another in
    `source` and `result`, each with a last axis of this `width`. `work` is two scratch tables.
    """
    read = written = 0
    for term in range(len(starts) - 1):
        first, n_axes = starts[term], starts[term + 1] - starts[term]
        current = source[read:]
        for turn in range(n_axes):
            # The first axis has the longest runs, so it is done while the table is at full size.
            axis = first + (turn if backward else n_axes - 1 - turn)
            n_outer, n_inner = np.int64(1), width
            for other in range(first, axis):
                n_outer *= axes[other, 1]
            for other in range(axis + 1, first + n_axes):
                n_inner *= axes[other, 0]
            # Backward, from states to functions; forward, from functions to states.
            n_from, n_to = axes[axis, 1 - backward], axes[axis, 0 + backward]
            from_stride, to_stride = (axes[axis, 3], 1) if backward else (1, axes[axis, 3])
            out = result[written:] if turn == n_axes - 1 else work[turn % 2]
            basis = bases[axes[axis, 2] :]
            _along_axis(current, out, basis, n_outer, n_from, n_to, n_inner, from_stride, to_stride)
            current = out
            if turn == 0:
                read += n_outer * n_from * n_inner
            if turn == n_axes - 1:
                written += n_outer * n_to * n_inner
