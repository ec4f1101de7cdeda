"""Tables that are sums of products of one function per axis."""

import numpy as np

from bnlearn_clr._core.kernels.compile import helper, kernel


@helper
def _along_axis(
    matrix: np.ndarray, source: np.ndarray, result: np.ndarray, n_outer: int, n_inner: int
) -> None:
    """Multiply the middle axis of the flat `source` (outer, from, inner) by a matrix (to, from)."""
    n_to, n_from = matrix.shape
    before = source[: n_outer * n_from * n_inner].reshape(n_outer, n_from, n_inner)
    after = result[: n_outer * n_to * n_inner].reshape(n_outer, n_to, n_inner)
    if n_inner == 1:
        np.dot(before.reshape(n_outer, n_from), matrix.T, after.reshape(n_outer, n_to))
    else:
        for outer in range(n_outer):
            np.dot(matrix, before[outer], after[outer])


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
            basis, matrix = bases[axes[axis, 2] :], np.empty((n_to, n_from))
            for i in range(n_to):
                for j in range(n_from):
                    matrix[i, j] = basis[np.uint64(i * to_stride + j * from_stride)]
            _along_axis(matrix, current, out, n_outer, n_inner)
            current = out
            if turn == 0:
                read += n_outer * n_from * n_inner
            if turn == n_axes - 1:
                written += n_outer * n_to * n_inner
