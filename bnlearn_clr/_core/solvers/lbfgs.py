"""Preconditioned L-BFGS, for smooth problems that are too large for Newton's method.

SciPy's version takes no preconditioner, and does not hand out its iterates.
"""

from collections import deque
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from scipy.linalg.blas import daxpy, ddot

from bnlearn_clr._core.solvers.report import OPTIMAL, Solution, gain_left

Function = Callable[[np.ndarray], tuple[float, np.ndarray]]
"""Returns a value and its gradient."""

Pair = tuple[np.ndarray, np.ndarray, float]
"""A move, the change that it made in the gradient, and their inner product."""

_MEMORY = 8


def two_loops(vector: np.ndarray, pairs: Sequence[Pair], scaling: np.ndarray) -> np.ndarray:
    """Multiply the vector, in place, by the inverse Hessian that the last moves imply."""
    amounts = []
    for moved, change, curvature in reversed(pairs):
        amounts.append(ddot(moved, vector) / curvature)
        daxpy(change, vector, a=-amounts[-1])
    vector *= scaling
    if pairs:
        _, change, curvature = pairs[-1]
        vector *= curvature / ddot(change, scaling * change)
    for (moved, change, curvature), amount in zip(pairs, reversed(amounts), strict=True):
        daxpy(moved, vector, a=amount - ddot(change, vector) / curvature)
    return vector


def iterates(
    function: Function, point: np.ndarray, scaling: np.ndarray
) -> Iterator[tuple[np.ndarray, float, float]]:
    """Yield the start and each better point, with its value and the gain that seems to be left.

    `scaling` is about 1 / curvature. The gain left is the quasi-Newton decrement g' H^-1 g / 2.
    """
    value, gradient = function(point)
    pairs = deque[Pair](maxlen=_MEMORY)
    scaling = np.broadcast_to(scaling, point.shape).astype(float).ravel()
    length = 0.25
    while True:
        step = two_loops(-gradient.ravel(), pairs, scaling).reshape(point.shape)
        slope = float(np.vdot(gradient, step))
        yield point, value, -slope / 2
        if not slope < -1e-14 * max(1.0, abs(value)):
            return
        for _ in range(30):
            trial = point + length * step
            reached, new_gradient = function(trial)
            if reached <= value + 1e-4 * length * slope:
                break
            shrink = -slope * length / (2 * (reached - value - slope * length))
            length *= min(shrink, 0.5) if shrink > 0.1 else 0.1
        else:
            return
        moved, change = (trial - point).ravel(), (new_gradient - gradient).ravel()
        if (curvature := float(moved @ change)) > 0:
            pairs.append((moved, change, curvature))
        point, value, gradient, length = trial, reached, new_gradient, 1.0


def minimize(
    function: Function, start: np.ndarray, scaling: np.ndarray, tolerance: float, most: int = 500
) -> Solution:
    """Descend until three steps together gain less than `tolerance` times max(1, |value|)."""
    values: list[float] = []
    for point, value, left in iterates(function, start, scaling):  # noqa: B007
        values.append(value)
        scale = max(1.0, abs(value))
        flat = len(values) > 3 and values[-4] - value < tolerance * scale
        if flat or len(values) > most:
            break
    # Where progress is slow, the memory has missed the flattest directions, but the trend has not.
    if (span := min(_MEMORY, (len(values) - 1) // 3)) > 0:
        earlier, later = -np.diff(values[-1 - 2 * span :: span])
        left = max(left, gain_left(earlier, later, slowest=0.9))
    return Solution(point, abs(left) / scale, len(values) - 1, early=tolerance > OPTIMAL)
