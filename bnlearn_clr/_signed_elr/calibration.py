"""Sharpening or softening class scores, as held-out rows ask.

The penalty that ranks classes best is seldom the one that gives the right confidence. With this
step after it, it does not have to be.
"""

from dataclasses import dataclass

import numpy as np

from bnlearn_clr._kernels.sums import softmax_loss

_PRECISION = 10.0  # with which both factors are drawn towards 1
_INVERSE_TEMPERATURES = (0.2, 5.0)  # it stays positive, so signs still hold


@dataclass(frozen=True)
class Calibration:
    """Scores become `inverse_temperature` times their distance from the log class shares, plus
    `share_weight` times those logarithms. `loss` is the held-out loss that this reaches."""

    inverse_temperature: float = 1.0
    share_weight: float = 1.0
    loss: float = np.inf

    @classmethod
    def of(
        cls, scores: np.ndarray, log_shares: np.ndarray, classes: np.ndarray, weights: np.ndarray
    ) -> "Calibration":
        parts, stiffness = np.array([scores - log_shares, log_shares]), np.full(2, _PRECISION)
        best, point = cls(), np.ones(2)
        for _ in range(8):
            excess = np.tensordot(point, parts, 1)
            loss = softmax_loss(excess, classes, weights) + stiffness @ (point - 1) ** 2 / 2
            if loss > best.loss:
                point = (point + np.array([best.inverse_temperature, best.share_weight])) / 2
                continue
            best = cls(point[0], point[1], loss)
            gradient = parts.reshape(2, -1) @ excess.ravel() + stiffness * (point - 1)
            excess[np.arange(len(classes)), classes] += weights
            weighted = parts * excess
            means = weighted.sum(axis=2)
            hessian = weighted.reshape(2, -1) @ parts.reshape(2, -1).T - means @ (means / weights).T
            step = np.linalg.solve(hessian + np.diag(stiffness), gradient)
            if step @ gradient < 1e-2:
                break
            point = np.clip(
                point - step,
                (_INVERSE_TEMPERATURES[0], -np.inf),
                (_INVERSE_TEMPERATURES[1], np.inf),
            )
        return best
