"""X' diag(w) X for one sparse design X and many weights w, which is most of a Newton step."""

import numpy as np
from scipy import sparse

from bnlearn_clr._core.kernels.gram import add_gram

_DENSE = 0.25  # with this share of a row filled, BLAS beats a loop that skips the zeros
_BLOCK_ROWS = 2**12


class Gram:
    """Rows of a few ones are summed by a kernel, and the others as dense blocks."""

    def __init__(self, matrix: sparse.csr_array) -> None:
        is_dense = np.diff(matrix.indptr) > _DENSE * matrix.shape[1]
        is_dense[matrix.indptr.searchsorted(np.flatnonzero(matrix.data != 1), "right") - 1] = True
        self._dense_rows, self._sparse_rows = np.flatnonzero(is_dense), np.flatnonzero(~is_dense)
        self._dense = matrix[self._dense_rows].toarray()
        by_row = matrix[self._sparse_rows].sorted_indices()
        by_column = by_row.tocsc()
        self._ones = (  # unsigned, to spare numba's test for negative places
            by_row.indptr.astype(np.int64),
            by_row.indices.astype(np.uint16),
            by_column.indptr.astype(np.int64),
            by_column.indices.astype(np.uint32),
        )

    def __call__(self, weights: np.ndarray) -> np.ndarray:
        """No weight may be negative."""
        roots = np.sqrt(weights[self._dense_rows])
        used, gram = np.flatnonzero(roots), np.zeros((self._dense.shape[1],) * 2)
        for first in range(0, len(used), _BLOCK_ROWS):
            rows = self._dense[block := used[first : first + _BLOCK_ROWS]]
            rows *= roots[block, None]
            gram += rows.T @ rows
        if len(self._sparse_rows):
            add_gram(*self._ones, weights[self._sparse_rows], gram)
        return gram
