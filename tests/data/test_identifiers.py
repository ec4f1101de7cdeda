"""Columns that only name their rows."""

import numpy as np
import pandas as pd
import pytest

from bnlearn_clr import BNCClassifier, CLRClassifier, DataWarning
from bnlearn_clr._data.identifiers import is_counter

pytestmark = pytest.mark.filterwarnings("error::bnlearn_clr.DataWarning")
rng = np.random.default_rng(0)
y = np.repeat([0, 1], 150)
COUNTERS = {
    "Unnamed: 0": np.arange(300),
    "customer": np.r_[1000:1150, 5000:5150],
    "with gaps": rng.integers(1, 4, 300).cumsum().astype(float),
    "one twice": np.r_[0, :299],
    "with blanks": np.r_[np.nan, 1:300],
    "as text": np.arange(300).astype(str),
    "by tens": np.arange(300) * 10,
    "SK_ID_CURR": rng.integers(1, 1000, 300).cumsum(),
    "patient_id": np.arange(300) // 3,
    "Loan No.": rng.integers(1, 1000, 300).cumsum(),
    "patientID": rng.integers(1, 1000, 300).cumsum(),
}


@pytest.mark.parametrize("make", [BNCClassifier, CLRClassifier])
@pytest.mark.parametrize("name", COUNTERS)
def test_a_counter_of_sorted_rows_is_ignored_even_in_a_shuffled_fold(name, make):
    X = pd.DataFrame({name: COUNTERS[name], "noise": rng.integers(2, size=300)})
    fold = rng.permutation(300)[:200]
    with pytest.warns(DataWarning, match=f"'{name}' is ignored"):
        model = make().fit(X.iloc[fold], y[fold])
    assert np.abs(model.predict_proba(X) - 0.5).max() < 0.15


@pytest.mark.parametrize("told", [{"monotone": {"year": "+"}}, {"bins": {"year": [1849]}}])
def test_a_sign_or_bins_make_it_a_measurement(told):
    X = pd.DataFrame({"year": np.arange(1700, 2000)})
    assert BNCClassifier(**told).fit(X, y).score(X, y) > 0.95


def test_measurements_are_no_counters():
    for n_rows in (20, 50, 300, 3000):
        for spread in np.geomspace(3, 1e6, 200):
            assert not is_counter("x", rng.normal(0, spread, n_rows).round())
    for name in ("price_index", "platelet number", "white_cell_no"):
        assert not is_counter(name, rng.lognormal(12, 1, 300).round())
    assert not is_counter("room_number", rng.integers(100, size=300).astype(float))


def test_a_counter_of_very_many_rows_is_told_from_a_measurement():
    n_rows = 150_000
    X = pd.DataFrame({"n": rng.permutation(n_rows), "cents": rng.integers(10**6, size=n_rows)})
    with pytest.warns(DataWarning, match="'n' is ignored") as caught:
        model = BNCClassifier.from_preset("nb").fit(X, (X["n"] > 75_000) & (X["cents"] > 1e5))
    assert len(caught) == 1
    assert list(model.bin_edges_) == ["cents"]
