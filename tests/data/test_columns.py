import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bnlearn_clr import BNCClassifier, DataWarning
from bnlearn_clr._data.data import group_rows


def nb(X, y, weights=None, **options):
    return BNCClassifier.from_preset("nb", **options).fit(pd.DataFrame(X), y, weights)


def fayyad_irani(x, y):
    def bits(labels):
        proportions = np.unique(labels, return_counts=True)[1] / len(labels)
        return -proportions @ np.log2(proportions)

    values = np.unique(x)
    if len(values) < 2:
        return []
    cuts = (values[:-1] + values[1:]) / 2
    left = [np.mean(x <= c) * bits(y[x <= c]) + np.mean(x > c) * bits(y[x > c]) for c in cuts]
    cut = cuts[np.argmax(left <= min(left) + 1e-10)]
    low, high = y[x <= cut], y[x > cut]
    k, k_low, k_high = (len(set(part)) for part in (y, low, high))
    delta = np.log2(3**k - 2) - k * bits(y) + k_low * bits(low) + k_high * bits(high)
    if bits(y) - min(left) <= (np.log2(len(x) - 1) + delta) / len(x):
        return []
    return [*fayyad_irani(x[x <= cut], low), cut, *fayyad_irani(x[x > cut], high)]


@given(st.integers(0, 10**6), st.integers(2, 4))
def test_mdl_bins_match_the_textbook_rule_with_weights_as_repeats(seed, n_classes):
    rng = np.random.default_rng(seed)
    y, weights = rng.integers(n_classes, size=60), rng.integers(4, size=60)
    x = np.round(y + rng.normal(0, 0.5, 60), 1)
    expected = fayyad_irani(x.repeat(weights), y.repeat(weights))
    np.testing.assert_allclose(nb({"x": x}, y, weights).bin_edges_["x"], expected, atol=1e-12)


def test_declared_bins_are_closed_on_the_right_and_unbounded():
    model = nb({"age": [30, 50, 70]}, [0, 1, 1], bins={"age": [40, 65]})
    states = model.discretize(pd.DataFrame({"age": [-1e9, 40, 40.01, 65, 1e9]}))["age"]
    assert states.tolist() == ["(-inf, 40]"] * 2 + ["(40, 65]"] * 2 + ["(65, inf)"]


def test_five_numbers_are_states_and_six_are_binned():
    model = nb(
        {"five": [1, 2, 3, 4, 5, 5], "six": range(6), "code": range(6)},
        [0, 1] * 3,
        categorical=["code"],
    )
    assert list(model.bin_edges_) == ["six"]
    assert model.network_.states("code") == tuple(range(6))


@pytest.mark.parametrize(
    ("column", "code"),
    [
        ([0, 1, 2, 0], 0),
        (["?", "1", "2", "?"], "?"),
        (np.array([99.9, 1, 2, 99.9], np.float32), 99.9),
        (pd.Categorical([-1, 1, 2, -1]), -1),
    ],
)
def test_missing_value_codes(column, code):
    model = nb({"x": column}, [0, 1, 1, 0], missing_values={"x": [code]})
    assert model.discretize(pd.DataFrame({"x": column}))["x"].tolist() == [
        "missing",
        1,
        2,
        "missing",
    ]
    model = nb({"x": column}, [0, 1, 1, 0], missing_values={"x": [code]}, missing="marginalize")
    assert model.network_.states("x") == (1, 2)


def test_a_state_named_missing_is_not_the_blank():
    model = nb({"x": ["missing", None, "found"]}, [0, 1, 1])
    assert model.network_.states("x") == ("found", "missing", "(missing)")


def test_spellings_are_reported_or_merged_by_levels():
    X, y = {"ward": ["North", "north ", "South", "South"]}, [0, 0, 1, 1]
    with pytest.warns(DataWarning, match="'North', 'north '"):
        nb(X, y)
    model = nb(X, y, levels={"ward": ["North", "South"]})
    assert model.discretize(pd.DataFrame({"ward": [" NORTH"]})).iloc[0, 0] == "North"


@given(st.integers(0, 10**6), st.integers(1, 90))
def test_grouping_rows_is_exact_at_any_width(seed, width):
    rng = np.random.default_rng(seed)
    codes = rng.integers(-1, 3, (width, 5), dtype=np.int16)[:, rng.integers(5, size=30)]
    codes[rng.integers(width), :9] = 0
    group, member = group_rows(codes, [3] * width)
    np.testing.assert_array_equal(codes[:, member][:, group], codes)
    assert len(member) == np.unique(codes, axis=1).shape[1]
