"""The loops over long columns, against numpy and pandas."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from bnlearn_clr._core.kernels.columns import bins_of, grouped


@given(
    st.lists(st.floats(), max_size=40),
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=9),
)
@example([0.0, -0.0, 5e-324, -5e-324], [-5e-324, -0.0, 5e-324])
@example([1.5], [-1e308, 1.0, 1.001, 1.002, 1.003, 2.0, 1e308])
def test_numbers_go_where_a_binary_search_puts_them(numbers, cuts):
    with np.errstate(over="ignore"):
        near = [*np.nextafter(cuts, np.inf), *np.nextafter(cuts, -np.inf)]
    numbers, cuts = np.tile([*numbers, *cuts, *near], 400), np.sort(cuts)
    expected = np.where(np.isnan(numbers), -1, cuts.searchsorted(numbers))
    assert np.array_equal(bins_of(numbers, cuts, -1), expected)


@pytest.mark.parametrize("shift", [0, 49])
def test_groups_are_those_of_pandas(shift):
    rng = np.random.default_rng(0)
    x, classes = rng.normal(size=3000).round(1), rng.integers(0, 3, 3000).astype(np.int16)
    weights, rows = rng.random((2, 3000))
    keys, *arrays = x.view(np.int64) >> shift, classes, weights, rows, x, x
    frame = pd.DataFrame({"place": range(3000), "weight": weights, "rows": rows, "x": x})
    groups = frame.groupby([keys, classes], sort=False)
    expected = groups.agg({"place": "min", "weight": "sum", "rows": "sum", "x": ["min", "max"]})
    assert np.column_stack(grouped(keys, *arrays, 9)) == pytest.approx(expected.to_numpy())
    assert not len(grouped(keys, *arrays, 7)[0])
