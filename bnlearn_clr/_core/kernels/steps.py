"""The least rise of a table along runs of edges, each from a `low` cell to a `high` one."""

import math

import numpy as np

from bnlearn_clr._core.kernels.compile import kernel


@kernel
def least_rises(
    table: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    firsts: np.ndarray,
    softness: np.ndarray,
    least: np.ndarray,
    by_edge: np.ndarray,
) -> None:
    """Find each run's -t log sum exp(-rise / t), which is smooth and at most its least rise, and
    the derivative of that in each edge's rise. Both have the table's columns."""
    for run in range(len(softness)):
        for k in range(table.shape[1]):
            lowest, total = math.inf, 0.0
            for edge in range(firsts[run], firsts[run + 1]):
                by_edge[edge, k] = table[high[edge], k] - table[low[edge], k]
                lowest = min(lowest, by_edge[edge, k])
            for edge in range(firsts[run], firsts[run + 1]):
                excess = (by_edge[edge, k] - lowest) / softness[run]
                by_edge[edge, k] = math.exp(-excess) if excess < 30 else 0.0
                total += by_edge[edge, k]
            for edge in range(firsts[run], firsts[run + 1]):
                by_edge[edge, k] /= total
            least[run, k] = lowest - softness[run] * math.log(total)


@kernel
def add_rise_gradient(
    by_run: np.ndarray,
    by_edge: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    firsts: np.ndarray,
    by_cell: np.ndarray,
) -> None:
    """Take a gradient in the runs' least rises back to the table."""
    for run in range(len(by_run)):
        for edge in range(firsts[run], firsts[run + 1]):
            for k in range(by_run.shape[1]):
                by_cell[high[edge], k] += by_run[run, k] * by_edge[edge, k]
                by_cell[low[edge], k] -= by_run[run, k] * by_edge[edge, k]
