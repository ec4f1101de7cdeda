"""The least rise of a table along runs of edges, each from a `low` cell to a `high` one."""

import math

import numpy as np

from bnlearn_clr._core.kernels.compile import kernel


@kernel
def least_rises(
    table: np.ndarray, low: np.ndarray, high: np.ndarray, firsts: np.ndarray, softness: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each run's -t log sum exp(-rise / t), which is smooth and at most its least rise, and
    the derivative of that in each edge's rise. Both have the table's columns."""
    least, shares = np.empty((len(softness), table.shape[1])), np.empty((len(low), table.shape[1]))
    for run in range(len(softness)):
        for k in range(table.shape[1]):
            lowest, total = math.inf, 0.0
            for edge in range(firsts[run], firsts[run + 1]):
                shares[edge, k] = table[high[edge], k] - table[low[edge], k]
                lowest = min(lowest, shares[edge, k])
            for edge in range(firsts[run], firsts[run + 1]):
                excess = (shares[edge, k] - lowest) / softness[run]
                shares[edge, k] = math.exp(-excess) if excess < 30 else 0.0
                total += shares[edge, k]
            for edge in range(firsts[run], firsts[run + 1]):
                shares[edge, k] /= total
            least[run, k] = lowest - softness[run] * math.log(total)
    return least, shares


@kernel
def add_rise_gradient(
    by_run: np.ndarray,
    shares: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    firsts: np.ndarray,
    by_cell: np.ndarray,
) -> None:
    """Take a gradient in the runs' least rises back to the table."""
    for run in range(len(by_run)):
        for edge in range(firsts[run], firsts[run + 1]):
            for k in range(by_run.shape[1]):
                by_cell[high[edge], k] += by_run[run, k] * shares[edge, k]
                by_cell[low[edge], k] -= by_run[run, k] * shares[edge, k]
