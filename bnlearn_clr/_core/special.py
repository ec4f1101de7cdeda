"""The few functions of `scipy.special` that predicting needs, since scipy is slow to import."""

import numpy as np


def expit(logits: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-logits))


def softmax(scores: np.ndarray, axis: int | None = None) -> np.ndarray:
    shares = np.exp(scores - scores.max(axis=axis, keepdims=True))
    return shares / shares.sum(axis=axis, keepdims=True)


def logsumexp(scores: np.ndarray, axis: int | None = None) -> np.ndarray:
    top = scores.max(axis=axis, keepdims=True)
    top = np.where(np.isfinite(top), top, 0.0)
    with np.errstate(divide="ignore"):
        return np.log(np.exp(scores - top).sum(axis=axis)) + top.squeeze(axis)
