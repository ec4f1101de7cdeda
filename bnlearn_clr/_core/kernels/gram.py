"""The weighted Gram matrix of a design of zeros and ones."""

import numpy as np

from bnlearn_clr._core.kernels.compile import kernel


@kernel
def add_gram(
    row_starts: np.ndarray,
    columns: np.ndarray,
    column_starts: np.ndarray,
    rows: np.ndarray,
    weights: np.ndarray,
    gram: np.ndarray,
) -> None:
    """Add X' diag(weights) X to a symmetric `gram`. X's ones are listed by row, and by column.

    One line is finished at a time, so that it stays in the cache. The lists must be sorted.
    """
    ends = row_starts[:-1].copy()  # of each row's ones in the columns so far
    for a in range(len(gram)):
        line = gram[a]
        for row in rows[column_starts[a] : column_starts[a + 1]]:
            ends[row] += 1
            weight = weights[row]
            if weight != 0:
                for b in columns[row_starts[row] : ends[row]]:
                    line[b] += weight
        for b in range(a):
            gram[b, a] = line[b]
