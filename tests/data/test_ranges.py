"""What a model remembers of each number's range."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold

from bnlearn_clr import BNCClassifier, CLRClassifier, DataWarning, load
from bnlearn_clr._data.ranges import beyond, learn
from bnlearn_clr._data.special import nines_beyond
from bnlearn_clr.datasets import list_datasets, load_dataset
from tests.network.models import mixed_rows

pytestmark = pytest.mark.filterwarnings("error::bnlearn_clr.DataWarning", "error::RuntimeWarning")

SAVED = Path(__file__).parents[1] / "network" / "saved"
NAIVE_BAYES = partial(BNCClassifier.from_preset, "nb")


def ranges(model):
    return {node.variable.name: node.variable.training_range for node in model.network_._net.nodes}


def test_the_range_is_that_of_the_rows_that_count_and_is_saved(tmp_path):
    X = pd.DataFrame({"x": [*np.linspace(44, 199, 38), -9, 1e6], "few": [1, 4] * 20, "t": "a"})
    model = BNCClassifier.from_preset("nb", missing_values={"x": [-9]})
    model.fit(X, [0, 1] * 20, sample_weight=[1] * 39 + [0]).save(tmp_path / "model")
    expected = {"x": (44, 199), "few": (1, 4), "t": None, "class": None}
    assert ranges(model) == ranges(load(tmp_path / "model")) == expected


def test_a_file_of_format_1_has_no_ranges():
    assert set(ranges(load(SAVED / "v1-default.model")).values()) == {None}


def patients(n_rows=200):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            "glucose": [44, 199, *rng.normal(120, 30, n_rows - 2).clip(44, 199).round()],
            "rate": rng.beta(2, 18, n_rows),
            "income": rng.lognormal(10, 1, n_rows),
        }
    )
    return X, X["glucose"].to_numpy() + rng.normal(0, 20, n_rows) > 120


@pytest.mark.parametrize("make", [BNCClassifier, CLRClassifier, NAIVE_BAYES])
def test_a_far_value_gets_the_outer_bin_and_one_warning(make, tmp_path):
    X, y = patients()
    make().fit(X, y).save(tmp_path / "model")
    model, rows = load(tmp_path / "model"), X[:4]
    with pytest.warns(DataWarning, match="'glucose' holds 3 value.* of 44 to 199.*unit") as caught:
        found = model.predict_proba(rows.assign(glucose=[-3, 13_000, np.inf, 100]))
    assert len(caught) == 1
    assert (found == model.predict_proba(rows.assign(glucose=[20, 400, 400, 100]))).all()


@pytest.mark.parametrize(
    ("name", "value"),
    [("glucose", 5.5), ("glucose", "1000"), ("rate", 10), ("income", -1), ("income", 10**9)],
)
def test_wrong_units_and_undeclared_codes_are_noticed(name, value):
    model = NAIVE_BAYES().fit(*patients())
    with pytest.warns(DataWarning, match=f"'{name}' holds 1 value"):
        model.network_.query("glucose" if name == "rate" else "rate", {name: value})


def test_declared_codes_and_cuts_are_expected():
    X, y = patients()
    codes = {"missing_values": {"glucose": [-3]}, "special_values": {"glucose": [9999, np.inf]}}
    model = NAIVE_BAYES(bins={"rate": [0.1, 50]}, missing="marginalize", **codes).fit(X, y)
    states = model.discretize(X[:3].assign(glucose=[-3, 9999, np.inf], rate=10))
    assert states["glucose"].tolist() == [pd.NA, 9999, "inf"]


def test_cross_validation_on_clean_data_is_quiet():
    rng = np.random.default_rng(0)
    tails = {
        "lognormal": rng.lognormal(0, 2, 300),
        "student": 100 + rng.standard_t(2, 300),
        "pareto": rng.pareto(1.2, 300),
        "mostly zero": rng.lognormal(0, 1.5, 300) * (rng.random(300) < 0.1),
    }
    n_checked = 0
    for X in (pd.DataFrame(tails), *(load_dataset(name)[0] for name in list_datasets())):
        for name, column in X.select_dtypes("number").items():
            numbers = column.dropna().to_numpy(float)
            for train, test in KFold(5, shuffle=True, random_state=0).split(numbers):
                if len(np.unique(numbers[train])) > 5:
                    assert not beyond(numbers[test], *learn(name, numbers[train]).values()).any()
                    n_checked += 1
    assert n_checked > 100


def test_a_skewed_column_may_dip_below_zero_but_not_to_a_code():
    rng, n_alarms = np.random.default_rng(0), 0
    for _ in range(200):
        numbers = 1000 * (rng.exponential(1, 200) + rng.normal(0, 0.02, 200))
        known = learn("x", numbers[40:]).values()
        n_alarms += beyond(numbers[:40], *known).any()
        if numbers[40:].min() > 0:
            assert beyond(np.array([-1.0, -8.0]), *known).all()
            assert {-9, -999} < set(nines_beyond(numbers[40:].min(), numbers[40:].max()))
    assert n_alarms <= 8  # a floor at zero gives about twice as many


@pytest.mark.parametrize("make", [BNCClassifier, CLRClassifier, NAIVE_BAYES])
def test_an_infinity_in_training_goes_to_the_outer_bin(make):
    X, y = patients()
    X["few"] = np.where(X["glucose"] > 150, 2.0, 1.0)
    infinite = X.replace({"glucose": {199: np.inf, 44: -np.inf}})
    infinite.loc[1, "few"] = np.inf
    with pytest.warns(DataWarning, match="infinite value.*outer bin") as caught:
        model = make().fit(infinite, y)
    assert sorted(str(warning.message).split("'")[1] for warning in caught) == ["few", "glucose"]
    with pytest.warns(DataWarning, match="such as -inf and inf|such as inf"):
        states = model.discretize(infinite[:2])
    assert states["glucose"].tolist() == list(np.take(model.network_.states("glucose"), [0, -1]))
    assert states["few"].tolist() == [1, 2]


def test_an_infinite_category_keeps_its_place_among_numbers():
    X = pd.DataFrame({"x": pd.Categorical([2, 10, np.inf] * 4)})
    model = CLRClassifier(monotone={"x": "+"}).fit(X, [0, 0, 1] * 4)
    assert model.network_.states("x") == (2, 10, "inf") == tuple(model.discretize(X[:3])["x"])


def test_a_file_of_format_1_takes_an_infinity():
    model, rows = load(SAVED / "v1-clr.model"), mixed_rows()[0][:1]
    with pytest.warns(DataWarning, match="'age' holds 1 value"):
        assert model.predict_proba(rows.assign(age=np.inf)) == pytest.approx(
            model.predict_proba(rows.assign(age=1e9))
        )
