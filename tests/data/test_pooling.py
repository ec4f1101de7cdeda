"""A column with more states than the limit."""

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
    with pytest.warns(DataWarning, match="'postcode' has 20,002.*20,000 rarest") as caught:
        make(missing="state").fit(X, y).save(tmp_path / "model")
    model = load(tmp_path / "model")
    assert len(caught) == 1
    assert model.network_.states("postcode") == ("N1", "other", "(other)", "missing")
    risks = model.predict_proba(pd.DataFrame({"postcode": ["N1", "other", "R7", "new"]}))[:, 1]
    observed = [part.mean() for part in np.split(y, [300, 600])]
    np.testing.assert_allclose(risks[:3], observed, atol=0.025)
    assert risks[2] == risks[3]


def test_categories_in_no_row_are_pooled_and_the_others_keep_their_order():
    declared = [f"c{i}" for i in range(1203)]
    X = pd.DataFrame({"x": pd.Categorical(["c5", "c40", "c1200"], declared, ordered=True)})
    with pytest.warns(DataWarning, match="1,200 rarest, in 0 rows"):
        model = CLRClassifier(monotone={"x": "+"}).fit(X, [0, 0, 1])
    assert model.network_.states("x") == ("c5", "c40", "c1200", "other")
    assert model.discretize(pd.DataFrame({"x": ["c6", "new"]}))["x"].tolist() == ["other"] * 2


def test_the_commonest_are_kept_whatever_the_order_of_the_rows():
    codes = np.repeat(np.arange(1500), 5 + (np.arange(1500) % 10 == 0))
    for column in (codes, codes[::-1]):
        with pytest.warns(DataWarning, match="1,350 rarest"):
            model = nb(categorical=[0]).fit(column[:, None], column % 2)
        assert model.network_.states("x0") == (*range(0, 1500, 10), "other")


@pytest.mark.parametrize("make", [BNCClassifier, CLRClassifier, nb])
def test_a_column_of_only_rare_values_tells_nothing(make):
    X = pd.DataFrame({"x": [f"c{i}" for i in range(1001)] * 2})
    with pytest.warns(DataWarning, match="1,001 rarest"):
        model = make().fit(X, [0, 1] * 1001)
    np.testing.assert_allclose(model.predict_proba(X[:2]), 0.5)


def test_the_limit_itself_is_not_pooled_and_a_sign_is_never_dropped():
    X, y = pd.DataFrame({"x": [f"c{i}" for i in range(1001)] * 2}), [0, 1] * 1001
    assert len(nb().fit(X.replace("c0", "c1"), y).network_.states("x")) == 1000
    with pytest.raises(ValueError, match="'x' has 1,001 states"):
        CLRClassifier(levels={"x": X["x"][:1001]}, monotone={"x": "+"}).fit(X, y)
