"""Class scores that are sums of table rows, and the gradient of their log loss."""

import numpy as np

from bnlearn_clr._core.kernels.compile import kernel


@kernel
def gather_rows(cells: np.ndarray, table: np.ndarray, scores: np.ndarray) -> None:
    """Add `table[cells[i, f]]` to `scores[i]`, for every row i and factor f."""
    n_classes = table.shape[1]
    for i in range(cells.shape[0]):
        if n_classes == 1:
            total = 0.0
            for f in range(cells.shape[1]):
                total += table[cells[i, f], 0]
            scores[i, 0] += total
            continue
        for f in range(cells.shape[1]):
            cell = cells[i, f]
            for k in range(n_classes):
                scores[i, k] += table[cell, k]


@kernel
def scatter_rows(cells: np.ndarray, values: np.ndarray, table: np.ndarray) -> None:
    """Add `values[i]` to `table[cells[i, f]]`, for every row i and factor f."""
    n_classes = table.shape[1]
    for i in range(cells.shape[0]):
        if n_classes == 1:
            value = values[i, 0]
            for f in range(cells.shape[1]):
                table[cells[i, f], 0] += value
            continue
        for f in range(cells.shape[1]):
            cell = cells[i, f]
            for k in range(n_classes):
                table[cell, k] += values[i, k]


def softmax_loss(scores: np.ndarray, classes: np.ndarray, weights: np.ndarray) -> float:
    """Return the weighted log loss, and replace `scores` (rows, classes) by its gradient."""
    loss = _shift(scores, classes, weights)
    np.exp(scores, out=scores)  # NumPy's exp is vectorised, and numba's is not
    totals = np.empty(len(scores))
    _excess(scores, classes, weights, totals)
    return loss + float(weights @ np.log(totals))


@kernel
def _shift(scores: np.ndarray, classes: np.ndarray, weights: np.ndarray) -> float:
    loss = 0.0
    for i in range(scores.shape[0]):
        top = scores[i, 0]
        for k in range(scores.shape[1]):
            top = max(top, scores[i, k])
        loss += weights[i] * (top - scores[i, classes[i]])
        for k in range(scores.shape[1]):
            scores[i, k] = max(scores[i, k] - top, -50.0)  # denormal numbers are slow
    return loss


@kernel
def _excess(
    shares: np.ndarray, classes: np.ndarray, weights: np.ndarray, totals: np.ndarray
) -> None:
    for i in range(shares.shape[0]):
        total = 0.0
        for k in range(shares.shape[1]):
            total += shares[i, k]
        totals[i], scale = total, weights[i] / total
        for k in range(shares.shape[1]):
            shares[i, k] *= scale
        shares[i, classes[i]] -= weights[i]
