"""The two-loop recursion of L-BFGS."""

import numpy as np

from bnlearn_clr._core.kernels.compile import kernel, summing_helper


@summing_helper
def _dot(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@kernel
def precondition(
    step: np.ndarray, pairs: np.ndarray, n_pairs: int, scaling: np.ndarray, scratch: np.ndarray
) -> None:
    """Multiply `step` by the inverse Hessian that the last moves imply.

    `pairs` is a ring of (move, change in the gradient), and `n_pairs` were ever put in it.
    `scratch` is (2, places in the ring).
    """
    size, oldest, unit = len(pairs), max(n_pairs - len(pairs), 0), 1.0
    for number in range(n_pairs - 1, oldest - 1, -1):
        moved, change = pairs[number % size, 0], pairs[number % size, 1]
        curvature = scratch[0, number % size] = _dot(moved, change)
        share = scratch[1, number % size] = _dot(moved, step) / curvature
        for i in range(len(step)):
            step[i] -= share * change[i]
        if number == n_pairs - 1:
            total = 0.0
            for i in range(len(step)):
                total += change[i] * scaling[i] * change[i]
            unit = curvature / total
    for i in range(len(step)):
        step[i] *= scaling[i] * unit
    for number in range(oldest, n_pairs):
        moved, change = pairs[number % size, 0], pairs[number % size, 1]
        share = scratch[1, number % size] - _dot(change, step) / scratch[0, number % size]
        for i in range(len(step)):
            step[i] += share * moved[i]
