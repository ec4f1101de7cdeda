"""Rare states, and more states than the limit."""

import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest

from bnlearn_clr import BNCClassifier, CLRClassifier, DataWarning, load

pytestmark = pytest.mark.filterwarnings("error::bnlearn_clr.DataWarning")
nb = partial(BNCClassifier.from_preset, "nb")


def postcodes(n_rare=20_000):
    """The risk is 0.9 in one common postcode and 0.1 in another, and 0.4 in the rare ones."""
    codes = ["N1"] * 300 + ["other"] * 300 + [f"R{i}" for i in range(n_rare)] + [None] * 50
    risk = np.repeat([0.9, 0.1, 0.4, 0.7], [300, 300, n_rare, 50])
    return pd.DataFrame({"postcode": codes}), np.random.default_rng(0).random(len(risk)) < risk


@pytest.mark.parametrize("make", [BNCClassifier, CLRClassifier, nb])
def test_rare_and_new_values_share_a_pool(make, tmp_path):
    X, y = postcodes()
    make(missing="state").fit(X, y).save(tmp_path / "model")
    model = load(tmp_path / "model")
    assert model.network_.states("postcode") == ("N1", "other", "(other)", "missing")
    risks = model.predict_proba(pd.DataFrame({"postcode": ["N1", "other", "R7", "new"]}))[:, 1]
    observed = [part.mean() for part in np.split(y, [300, 600])]
    np.testing.assert_allclose(risks[:3], observed, atol=0.025)
    assert risks[2] == risks[3]


def test_categories_in_no_row_are_pooled_and_the_others_keep_their_order():
    declared = [f"c{i}" for i in range(1203)]
    X = pd.DataFrame({"x": pd.Categorical(["c5", "c40", "c1200"], declared, ordered=True)})
    model = CLRClassifier(monotone={"x": "+"}).fit(X, [0, 0, 1])
    assert model.network_.states("x") == ("c5", "c40", "c1200", "other")
    assert model.discretize(pd.DataFrame({"x": ["c6", "new"]}))["x"].tolist() == ["other"] * 2


def test_the_commonest_are_kept_whatever_the_order_of_the_rows():
    codes, found = np.repeat(np.arange(1500), 5 + (np.arange(1500) % 10 == 0)), []
    for column in (codes, codes[::-1]):
        with pytest.warns(DataWarning, match="All but the 999 commonest"):
            found.append(nb(categorical=[0]).fit(column[:, None], column % 2).network_.states("x0"))
    assert found[0] == found[1]
    assert {*range(0, 1500, 10), "other"} < set(found[0])


def test_one_state_past_the_limit_is_no_cliff():
    rng, stores = np.random.default_rng(0), np.arange(1001).repeat(20)
    X = pd.DataFrame({"store": [f"s{store}" for store in stores]})
    y, new = ((stores % 2 == 0) ^ (rng.random(len(X)) < 0.1) for _ in range(2))
    with pytest.warns(DataWarning, match="commonest"):
        assert BNCClassifier().fit(X, y).score(X, new) > 0.88


def test_rare_states_are_pooled_from_21_states_unless_they_are_declared():
    wards = [f"w{i:02}" for i in range(21)]
    X = pd.DataFrame({"ward": [*wards[:19] * 5, *wards[19:] * 4]})
    y = np.arange(len(X)) % 2
    for rows in (X, X.astype("category")):
        assert nb().fit(rows, y).network_.states("ward") == (*wards[:19], "other")
    for told in ({"levels": {"ward": wards}}, {"categorical": ["ward"]}):
        assert nb(**told).fit(X, y).network_.states("ward") == tuple(wards)
    assert len(nb().fit(X.replace("w00", "w01"), y).network_.states("ward")) == 20
    counted = nb().fit(X, y, np.full(len(X), 2))
    assert counted.network_.states("ward") == tuple(wards)


@pytest.mark.parametrize("kind", [str, "category"])
@pytest.mark.parametrize("weight", [1, 6])
def test_no_address_reaches_any_file(kind, weight, tmp_path):
    emails = [f"person{i}@example.org" for i in [0, *range(499)]]
    X = pd.DataFrame({"email": pd.Series(emails, dtype=kind), "x": np.arange(500) % 3})
    model = BNCClassifier(weighting="counts")
    with pytest.warns(DataWarning, match="'email' is ignored: it holds only rare values"):
        model.fit(X, X["x"].to_numpy() > 0, np.full(500, weight))
    for ending in ("html", "sql", "bif"):
        model.export(tmp_path / f"model.{ending}")
    assert b"@example" not in pickle.dumps(model)
    assert not any("example" in path.read_text() for path in tmp_path.iterdir())


@pytest.mark.parametrize("make", [BNCClassifier, CLRClassifier, nb])
def test_a_column_of_only_rare_values_tells_nothing(make):
    X = pd.DataFrame({"x": [f"c{i}" for i in range(1001)] * 2})
    with pytest.warns(DataWarning, match="ignored"):
        model = make().fit(X, [0, 1] * 1001)
    np.testing.assert_allclose(model.predict_proba(X[:2]), 0.5)


def test_the_limit_itself_is_not_pooled_and_a_sign_is_never_dropped():
    X, y = pd.DataFrame({"x": [f"c{i}" for i in range(1001)] * 6}), [0, 1] * 3003
    assert len(nb().fit(X.replace("c0", "c1"), y).network_.states("x")) == 1000
    with pytest.raises(ValueError, match="'x' has 1,001 states"):
        CLRClassifier(levels={"x": X["x"][:1001]}, monotone={"x": "+"}).fit(X, y)


@pytest.mark.parametrize(
    "texts",
    [
        [f"person{i}@example.org" for i in range(100)] * 5,
        [f"Person {i}" for i in range(15)] + [None] * 485,
    ],
    ids=["repeated addresses", "a few names"],
)
def test_people_are_not_named_however_often_they_come(texts):
    with pytest.warns(DataWarning, match="'who' is ignored"):
        model = nb().fit(pd.DataFrame({"who": texts}), np.arange(500) % 2)
    assert b"erson" not in pickle.dumps(model)
