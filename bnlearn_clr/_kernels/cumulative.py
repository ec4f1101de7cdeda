"""The likelihood of a cumulative logistic model."""

import math

import numpy as np

from bnlearn_clr._kernels.compile import kernel


@kernel
def cumulative_loss(
    starts: np.ndarray,
    columns: np.ndarray,
    entries: np.ndarray,
    weights: np.ndarray,
    slots: np.ndarray,
    point: np.ndarray,
    gradient: np.ndarray,
    hessian: np.ndarray,
) -> float:
    """Return minus the log-likelihood, or infinity where curves cross.

    The design is sparse by rows (`starts`, `columns`, `entries`), `weights` is (rows, levels), and
    curve j gives column c the coefficient `point[slots[j, c]]`. Unless `gradient` is empty, the
    derivatives are added to it and to `hessian`. Only `hessian + hessian.T` is meaningful.
    """
    n_curves = slots.shape[0]
    loss = 0.0
    for row in range(weights.shape[0]):
        first, last = starts[row], starts[row + 1]
        previous = 0.0
        for j in range(n_curves):
            below, above = weights[row, j], weights[row, j + 1]
            if below + above == 0:
                continue
            logit = 0.0
            for a in range(first, last):
                logit += entries[a] * point[slots[j, columns[a]]]
            # log(s(a) - s(b)) = log s(a) + log s(-b) + log(1 - exp(b - a))
            small = math.exp(-abs(logit))
            loss += (below + above) * math.log1p(small)
            loss += below * logit if logit > 0 else -above * logit
            pull = bend = 0.0
            if j > 0 and below > 0:
                if previous <= logit:
                    return math.inf
                rest = -math.expm1(logit - previous)
                loss -= below * math.log(rest)
                pull = below * (1 - rest) / rest
                bend = pull / rest
            previous = logit
            if gradient.size == 0:
                continue
            high = 1 / (1 + small) if logit > 0 else small / (1 + small)
            low = small / (1 + small) if logit > 0 else 1 / (1 + small)
            slope = below * high - above * low + pull
            curvature = (below + above) * high * low + bend
            for a in range(first, last):
                own = slots[j, columns[a]]
                gradient[own] += slope * entries[a]
                scaled = curvature * entries[a]
                hessian[own, own] += 0.5 * scaled * entries[a]
                for b in range(first, a):
                    hessian[own, slots[j, columns[b]]] += scaled * entries[b]
                if pull > 0:
                    other = slots[j - 1, columns[a]]
                    gradient[other] -= pull * entries[a]
                    scaled = bend * entries[a]
                    for b in range(first, last):
                        hessian[other, slots[j - 1, columns[b]]] += 0.5 * scaled * entries[b]
                        hessian[other, slots[j, columns[b]]] -= scaled * entries[b]
    return loss
