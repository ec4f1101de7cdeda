import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chisquare

from bnlearn_clr._data.hashing import row_hashes


def test_equal_numbers_and_only_those_are_hashed_alike():
    numbers = np.array([0.0, -0.0, np.nan, -np.nan, np.inf, -np.inf, 1.0, -1.0])
    assert pd.factorize(row_hashes([numbers], 8))[0].tolist() == [0, 0, 1, 1, 2, 3, 4, 5]


@pytest.mark.parametrize("kind", [np.int16, float])
def test_a_grid_of_rows_gets_distinct_and_even_hashes(kind):
    columns = np.array(list(itertools.product(range(-1, 4), repeat=6)), kind).T
    hashes = row_hashes(columns, 5**6)
    assert len(set(hashes.tolist())) == 5**6
    for bits in (hashes >> 58, hashes % 64):
        assert chisquare(np.bincount(bits.astype(int))).pvalue > 0.001
    assert np.array_equal(row_hashes(columns[:, 100:200], 100), hashes[100:200])
