"""Tables that are sums of products of one function per axis."""

import numpy as np

from bnlearn_clr._kernels.compile import helper, kernel


@helper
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
        for to in range(n_to):
            start = (outer * n_to + to) * n_inner
            if n_inner == 1:
                total = 0.0
                for old in range(n_from):
                    total += (
                        basis[old * from_stride + to * to_stride] * source[outer * n_from + old]
                    )
                result[start] = total
                continue
            out = result[start : start + n_inner]
            for i in range(n_inner):
                out[i] = 0.0
            for old in range(n_from):
                factor = basis[old * from_stride + to * to_stride]
                part = source[(outer * n_from + old) * n_inner :]
                for i in range(n_inner):
                    out[i] += factor * part[i]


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
