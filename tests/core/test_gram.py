"""Weighted Gram matrices, against the plain product."""

import numpy as np
import pytest
from scipy import sparse

from bnlearn_clr._core.solvers.gram import Gram


@pytest.mark.parametrize("n_rows", [0, 1, 60])
def test_it_is_the_product_whether_rows_are_sparse_dense_or_no_indicators(n_rows, monkeypatch):
    monkeypatch.setattr("bnlearn_clr._core.solvers.gram._BLOCK_ROWS", 7)
    rng = np.random.default_rng(0)
    rows = 1.0 * (rng.random((n_rows, 70)) < rng.choice([0, 0.1, 0.6], (n_rows, 1)))
    rows[1::5] *= rng.normal(size=70)
    weights = rng.integers(3, size=n_rows) / 3
    np.testing.assert_allclose(Gram(sparse.csr_array(rows))(weights), rows.T * weights @ rows)
