"""The log loss of a softmax. A logit is against the first class, so there is one fewer of them."""

import math

import numpy as np

from bnlearn_clr._core.kernels.compile import kernel, summing_helper

_FLOOR = -50.0  # of a logit below the largest; denormal numbers are slow
_EXP_SERIES = tuple(1 / math.factorial(n) for n in range(11, -1, -1))
_ARTANH_SERIES = tuple(1 / n for n in range(27, 0, -2))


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
def _summed_binary_loss(logits: np.ndarray, classes: np.ndarray, weights: np.ndarray) -> float:
    loss = 0.0
    for i in range(len(logits)):
        sign = 1.0 - 2.0 * classes[i]
        against = sign * logits[i]
        smaller = _exp(-abs(against))
        loss += weights[i] * (max(against, 0.0) + _log1p(smaller))
        logits[i] = weights[i] * sign * (1.0 if against > 0 else smaller) / (1 + smaller)
    return loss


def log_loss(logits: np.ndarray, classes: np.ndarray, weights: np.ndarray) -> float:
    """Return the weighted log loss, and replace the logits (rows, classes - 1) by its gradient."""
    if logits.shape[1] == 1:
        return _binary_loss(logits.reshape(-1), classes, weights)
    return _multiclass_loss(logits, logits.reshape(-1), classes, weights, np.empty(len(logits)))


def probabilities(logits: np.ndarray) -> np.ndarray:
    """Those of all the classes. The gradient at a row of the first class has the others'."""
    others = logits.copy()
    log_loss(others, np.zeros(len(logits), np.int16), np.ones(len(logits)))
    return np.column_stack([np.maximum(1 - others @ np.ones(others.shape[1]), 0), others])


@kernel
def _binary_loss(logits: np.ndarray, classes: np.ndarray, weights: np.ndarray) -> float:
    return _summed_binary_loss(logits, classes, weights)


@kernel
def _multiclass_loss(
    logits: np.ndarray,
    flat: np.ndarray,
    classes: np.ndarray,
    weights: np.ndarray,
    firsts: np.ndarray,
) -> float:
    """`flat` is a view of the logits, and `firsts` is room for the first class's scores."""
    loss = 0.0
    for i in range(len(logits)):
        top = 0.0
        for k in range(logits.shape[1]):
            top = max(top, logits[i, k])
        loss += weights[i] * (top - (logits[i, classes[i] - 1] if classes[i] else 0.0))
        firsts[i] = -top
        for k in range(logits.shape[1]):
            logits[i, k] -= top
    for scores in (flat, firsts):
        for i in range(len(scores)):
            scores[i] = _exp(scores[i])
    for i in range(len(logits)):
        total = firsts[i]
        for k in range(logits.shape[1]):
            total += logits[i, k]
        loss += weights[i] * math.log(total)
        scale = weights[i] / total
        for k in range(logits.shape[1]):
            logits[i, k] *= scale
        if classes[i]:
            logits[i, classes[i] - 1] -= weights[i]
    return loss


@kernel
def multiply_by_hessian(probabilities: np.ndarray, weights: np.ndarray, logits: np.ndarray) -> None:
    """Multiply the logits (rows, vectors, classes - 1) by w (diag(p) - p p')."""
    for i in range(len(logits)):
        for vector in range(logits.shape[1]):
            mean = 0.0
            for k in range(logits.shape[2]):
                mean += probabilities[i, k + 1] * logits[i, vector, k]
            for k in range(logits.shape[2]):
                scale = weights[i] * probabilities[i, k + 1]
                logits[i, vector, k] = scale * (logits[i, vector, k] - mean)
