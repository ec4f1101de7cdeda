import numpy as np
import pandas as pd
import pytest

from bnlearn_clr._data.data import factorize_keys


@pytest.mark.parametrize(("n_distinct", "step"), [(1, 1), (50, -3), (8000, 2**32), (2**62, 1)])
def test_many_keys_are_numbered_as_pandas_numbers_them(n_distinct, step):
    keys = np.random.default_rng(0).integers(n_distinct, size=8191) * step
    for found, expected in zip(factorize_keys(keys), pd.factorize(keys), strict=True):
        np.testing.assert_array_equal(found, expected)
