"""The likelihood of a logistic model, from tables of its terms and with no design matrix."""

import math

import numpy as np

from bnlearn_clr._core.kernels.compile import helper, kernel

_CHUNK = 1024  # rows whose logits stay in the processor's cache


@helper
def _softplus(logit: float) -> tuple[float, float]:
    """log(1 + exp(logit)), and its slope."""
    small = math.exp(-abs(logit))
    return max(logit, 0.0) + math.log1p(small), (1.0 if logit > 0 else small) / (1 + small)


@helper
def _cumulative(logits: np.ndarray, levels: np.ndarray, weights: np.ndarray) -> float:
    """log(s(a) - s(b)) = log s(a) + log s(-b) + log(1 - exp(b - a))"""
    n_curves, loss = logits.shape[0], 0.0
    for row in range(len(levels)):
        level, weight = levels[row], weights[row]
        a = logits[level - 1, row] if 0 < level <= n_curves else math.inf
        b = logits[level, row] if level < n_curves else -math.inf
        if a <= b:
            return math.inf
        for j in range(n_curves):
            logits[j, row] = 0.0
        if a < math.inf:
            own, slope = _softplus(-a)
            loss += weight * own
            logits[level - 1, row] = -weight * slope
        if b > -math.inf:
            own, slope = _softplus(b)
            loss += weight * own
            logits[level, row] = weight * slope
        if 0 < level < n_curves:
            rest = -math.expm1(b - a)
            loss -= weight * math.log(rest)
            logits[level - 1, row] -= weight * (1 - rest) / rest
            logits[level, row] += weight * (1 - rest) / rest
    return loss


@helper
def _softmax(logits: np.ndarray, levels: np.ndarray, weights: np.ndarray) -> float:
    n_levels, loss = logits.shape[0], 0.0
    for row in range(len(levels)):
        level = min(levels[row], n_levels - 1)
        weight = weights[row] if levels[row] < n_levels else 0.0
        own, largest, total = logits[level, row], -math.inf, 0.0
        for k in range(n_levels):
            largest = max(largest, logits[k, row])
        for k in range(n_levels):
            logits[k, row] = math.exp(logits[k, row] - largest)
            total += logits[k, row]
        for k in range(n_levels):
            logits[k, row] *= weight / total
        logits[level, row] -= weight
        loss += weight * (largest + math.log(total) - own)
    return loss


@kernel
def additive_loss(
    cells: np.ndarray,
    firsts: np.ndarray,
    levels: np.ndarray,
    weights: np.ndarray,
    values: np.ndarray,
    cumulative: bool,
) -> tuple[float, np.ndarray]:
    """Return minus the log-likelihood, infinite where curves cross, and its gradient by `values`.

    Logit j of row i is the sum over terms t of `values[j, firsts[t] + cells[t, i]]`. A row whose
    level lies beyond the model's counts for nothing.
    """
    loss, gradient, logits = 0.0, np.zeros_like(values), np.empty((len(values), _CHUNK))
    for start in range(0, len(levels), _CHUNK):
        stop = min(start + _CHUNK, len(levels))
        logits[:] = 0.0
        for j in range(len(values)):
            for t in range(len(firsts)):
                own, table, at = logits[j], values[j, firsts[t] :], cells[t, start:stop]
                for i in range(len(at)):
                    own[i] += table[at[i]]
        # Either link replaces the logits by the slopes of the loss along them.
        if cumulative:
            loss += _cumulative(logits, levels[start:stop], weights[start:stop])
        else:
            loss += _softmax(logits, levels[start:stop], weights[start:stop])
        for j in range(len(values)):
            for t in range(len(firsts)):
                own, table, at = logits[j], gradient[j, firsts[t] :], cells[t, start:stop]
                for i in range(len(at)):
                    table[at[i]] += own[i]
    return loss, gradient
