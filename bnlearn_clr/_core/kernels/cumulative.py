"""The likelihood of a cumulative logistic model."""

import math

import numpy as np

from bnlearn_clr._core.kernels.compile import helper, kernel


@helper
def _add_outer(
    gradient: np.ndarray,
    hessian: np.ndarray,
    variables: np.ndarray,
    values: np.ndarray,
    slope: float,
    curvature: float,
) -> None:
    for a in range(len(values)):
        gradient[variables[a]] += slope * values[a]
        line, scaled = hessian[variables[a]], curvature * values[a]
        line[variables[a]] += 0.5 * scaled * values[a]
        for b in range(a):
            line[variables[b]] += scaled * values[b]


@helper
def _loss(
    starts: np.ndarray,
    variables: np.ndarray,
    entries: np.ndarray,
    weights: np.ndarray,
    point: np.ndarray,
    gradient: np.ndarray,
    hessian: np.ndarray,
) -> float:
    n_curves = variables.shape[0]
    loss = 0.0
    for row in range(weights.shape[0]):
        first, last = starts[row], starts[row + 1]
        values, previous = entries[first:last], 0.0
        for j in range(n_curves):
            below, above = weights[row, j], weights[row, j + 1]
            if below + above == 0:
                continue
            upper, lower = variables[j, first:last], variables[j - 1, first:last]
            logit = 0.0
            for a in range(len(values)):
                logit += values[a] * point[upper[a]]
            # log(s(a) - s(b)) = log s(a) + log s(-b) + log(1 - exp(b - a))
            small = math.exp(-abs(logit))
            loss += (below + above) * math.log1p(small)
            loss += below * logit if logit > 0 else -above * logit
            pull = second = 0.0
            if j > 0 and below > 0:
                if previous <= logit:
                    return math.inf
                rest = -math.expm1(logit - previous)
                loss -= below * math.log(rest)
                pull = below * (1 - rest) / rest
                second = pull / rest
            previous = logit
            high = 1 / (1 + small) if logit > 0 else small / (1 + small)
            low = small / (1 + small) if logit > 0 else 1 / (1 + small)
            slope = below * high - above * low + pull
            curvature = (below + above) * high * low + second
            _add_outer(gradient, hessian, upper, values, slope, curvature)
            if pull > 0:
                _add_outer(gradient, hessian, lower, values, -pull, second)
                for a in range(len(values)):
                    line, scaled = hessian[lower[a]], second * values[a]
                    for b in range(len(values)):
                        line[upper[b]] -= scaled * values[b]
    return loss


@kernel
def cumulative_loss(
    starts: np.ndarray,
    variables: np.ndarray,
    entries: np.ndarray,
    weights: np.ndarray,
    point: np.ndarray,
    gradient: np.ndarray,
    hessian: np.ndarray,
) -> float:
    """Return minus the log-likelihood, or infinity where curves cross.

    The design is sparse by rows (`starts`, `entries`), and `weights` is (rows, levels). Curve j
    multiplies entry e by `point[variables[j, e]]`. The derivatives are added to `gradient` and
    `hessian`. Only `hessian + hessian.T` is meaningful.
    """
    # In a helper, slices cost no reference counting.
    return _loss(starts, variables, entries, weights, point, gradient, hessian)
