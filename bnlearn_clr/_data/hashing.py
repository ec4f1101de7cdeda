"""Hashes of rows, which are the same in every process."""

from collections.abc import Iterable

import numpy as np

_GOLDEN = 0x9E3779B97F4A7C15  # 2^64 over the golden ratio, for Fibonacci hashing


def row_hashes(columns: Iterable[np.ndarray], n_rows: int) -> np.ndarray:
    """Each column holds whole numbers or doubles. All NaNs are alike, and so are 0 and -0."""
    hashes, rng = np.zeros(n_rows, np.uint64), np.random.default_rng(0)
    for column in columns:
        if column.dtype.kind == "f":
            bits = _mixed(np.where(np.isnan(column), np.nan, column + 0.0).view(np.uint64))
        else:
            bits = column.astype(np.uint64)
        bits *= rng.integers(2**64, dtype=np.uint64) | 1
        hashes += bits
    return _mixed(hashes)  # a linear hash would order the rows in a lattice


def _mixed(bits: np.ndarray) -> np.ndarray:
    """Short decimals differ only in their high bits, and codes only in their low ones."""
    for _ in range(2):
        bits = (bits ^ (bits >> 32)) * _GOLDEN
    return bits ^ (bits >> 32)
