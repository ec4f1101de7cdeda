"""Reasons, importances and points; odd names, old files and bad arguments."""

import itertools
import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import RFE, SelectFromModel

from bnlearn_clr import BNCClassifier, CLRClassifier, FitWarning, load
from tests.network.models import mixed_rows
from tests.network.test_damaged_files import DAMAGED, SAVED, places, write
from tests.problems import random_problem

preset = BNCClassifier.from_preset


@pytest.fixture(scope="module")
def tan():
    X, y = random_problem(3, n_rows=300)
    return preset("tan").fit(X, y), X


def by_column(model, entries):
    """Give each column its own entry and an equal share of its interactions'."""
    shares = pd.DataFrame(0.0, entries.index, model.feature_names_in_)
    for name, columns in model.effects().attrs["columns"].items():
        for column in columns:
            shares[column] += entries[name] / len(columns)
    return shares


def assert_reasons(found, pushes):
    found = found.filter(regex="reason_|size_")
    for (_, row), (_, own) in zip(found.iterrows(), pushes.iterrows(), strict=True):
        top = own[own > 1e-9].nlargest(len(row) // 2)
        assert row.iloc[: 2 * len(top) : 2].tolist() == top.index.tolist()
        assert row.iloc[1 : 2 * len(top) : 2].tolist() == pytest.approx(top.tolist())
        assert row.iloc[2 * len(top) :].isna().all()


def test_reasons_rank_the_columns_that_push_towards_the_label(tan):
    model, X = tan
    X = X[:60].set_axis(range(100, 160)).assign(b=X["b"][:60].to_numpy() + np.tile([0, np.nan], 30))
    pushes = by_column(model, model.explain(X, by="term"))
    found = model.reasons(X, n=6)
    assert list(found)[:4] == ["reason_1", "size_1", "reason_2", "size_2"]
    assert found.index.equals(X.index) and not (found[1::2] == "b").any(axis=None)
    assert_reasons(found, pushes)
    assert_reasons(model.reasons(X, 2, label=0), -pushes)


def test_reasons_tell_a_blank_from_a_low_value():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"income": rng.normal(size=600), "loans": rng.integers(0, 4, 600)})
    X.loc[:99, "income"] = np.nan
    y = X["loans"] - 2 * X["income"].fillna(-1.5) + rng.logistic(size=600) > 3
    model = BNCClassifier(interactions={}).fit(X, y)
    rows = pd.DataFrame({"income": [np.nan, -9, 2, 2], "loans": [0, 3, 3, 0]}, [7, 7, 5, 6])
    found, lowest = model.reasons(rows, n=3), model.network_.states("income")[0]
    assert list(found)[6:] == ["state_1", "state_2", "state_3"] and found.index.equals(rows.index)
    assert found["reason_1"].tolist()[:3] == ["income", "income", "loans"]
    assert found["state_1"].tolist() == ["missing", lowest, 3, None]
    assert list(map(repr, found["state_2"])) == ["None", "3", "None", "None"]


def test_with_three_classes_each_rival_counts_as_much_as_it_is_likely():
    X, y = random_problem(3, n_rows=300, n_classes=3)
    model, X = preset("tan").fit(X, y), X[:40]
    rivals = model.predict_proba(X)[:, [0, 2]]
    rivals /= rivals.sum(axis=1, keepdims=True)
    low, high = (model.explain(X, "term", label=1, against=k).droplevel([1, 2]) for k in (0, 2))
    pushes = by_column(model, low * rivals[:, :1] + high * rivals[:, 1:])
    assert_reasons(model.reasons(X, label=1), pushes)


def test_the_top_reason_is_the_column_whose_change_would_help_most():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(300, 4)) + rng.normal(size=(300, 1)), columns=[*"abcd"])
    model = BNCClassifier().fit(X, X @ [1, -1, 0.5, 0.5] + rng.logistic(size=300) > 0)
    risky = X[model.predict(X)][:25]
    for (_, row), found in zip(risky.iterrows(), model.reasons(risky)["reason_1"], strict=True):
        others = {name: X.assign(**row.drop(name)) for name in X}
        after = {name: logit(model.predict_proba(own)[:, 1]).mean() for name, own in others.items()}
        assert found == min(after, key=after.get)


def test_importances_are_shares_of_the_mean_absolute_entries(tan):
    model, X = tan
    sizes = by_column(model, model.explain(X, by="term").abs()).mean()
    np.testing.assert_allclose(model.feature_importances_, sizes / sizes.sum())
    y = model.predict(X)
    forward, backward = (preset("tan").fit(own, y) for own in (X, X.iloc[:, ::-1]))
    np.testing.assert_allclose(forward.feature_importances_, backward.feature_importances_[::-1])


@pytest.mark.parametrize("best", [0, 2])
def test_scikit_learn_selects_the_columns_that_matter(best):
    rng = np.random.default_rng(best)
    X = rng.normal(size=(300, 4))
    y = 2 * X[:, best] + rng.logistic(size=300) > 0
    for selector in (
        RFE(CLRClassifier(), n_features_to_select=1, importance_getter="feature_importances_"),
        SelectFromModel(BNCClassifier()),
    ):
        assert selector.fit(X, y).get_support(indices=True).tolist() == [best]


@pytest.mark.parametrize("scale", [{}, {"points": 0, "odds": 1, "doubling": 10, "label": 1}])
def test_a_rows_points_add_up_to_its_scaled_log_odds(tan, scale):
    model, X = tan
    card = model.scorecard(**scale)
    assert list(card) == ["term", "state", "points", "rows"]
    points = {(term, state): own for term, state, own, _ in card.to_numpy()}
    totals = []
    for row in model.discretize(X).to_dict("records"):
        cells = {name: tuple(map(row.get, term)) for name, term in card.attrs["columns"].items()}
        totals.append(sum(points[k, v if len(v) > 1 else (*v, "")[0]] for k, v in cells.items()))
    scale = {"points": 600, "odds": 50, "doubling": 20, "label": 0} | scale
    shares = model.predict_proba(X)[:, scale["label"]]
    expected = scale["points"] + scale["doubling"] * np.log2(shares / (1 - shares) / scale["odds"])
    np.testing.assert_allclose(totals, expected, rtol=0, atol=1e-9)


def test_a_column_keeps_a_name_that_an_entry_would_have():
    X, y = random_problem(0, n_rows=200, n_columns=5)
    X.columns = ["a", "b", "a * b", "intercept", "summed out"]
    model = CLRClassifier(monotone={"a": "+", "b": "+"}, interactions={("a", "b"): "+"}).fit(X, y)
    X = X.assign(intercept=np.nan)
    parts = model.explain(X, by="term")
    assert list(parts) == ["(intercept)", *X, "(a * b)", "(summed out)"]
    np.testing.assert_allclose(parts.sum(axis=1), logit(model.predict_proba(X)[:, 1]), atol=1e-9)


def test_classes_that_are_intervals_keep_their_labels():
    X = random_problem(0)[0]
    y = pd.cut(X["a"] + X["b"] + X["c"], [-1, 1, 2, 9])
    model = preset("nb").fit(X, y)
    low, middle, _ = y.cat.categories
    assert list(model.effects()["class"][:3]) == list(y.cat.categories)
    assert model.explain(X, by="term", label=middle).index[0] == (0, middle, low)


def test_infinite_effects_are_refused_and_finite_ones_need_no_prior():
    X = pd.DataFrame({"a": [0, 0, 1, 1, 1]})
    model = preset("nb", prior=None).fit(X, [0, 0, 0, 1, 1])
    for call in (model.effects, model.scorecard, lambda: model.reasons(X)):
        with pytest.raises(ValueError, match=r"'a' rules a class out.*Fit with a prior"):
            call()
    assert not hasattr(model, "feature_importances_")
    assert np.isinf(model.explain(X)["a"].iloc[0])
    effects = model.fit(X, [0, 1, 0, 1, 1]).effects()
    assert np.diff(effects["effect"])[1] == pytest.approx(np.log(2))
    assert np.isfinite(effects[["lower", "upper"]]).all(axis=None)


@pytest.mark.parametrize("model", [BNCClassifier(), CLRClassifier(), preset("tan")], ids=repr)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_one_class_has_no_effects(model):
    X = random_problem(0)[0]
    assert not model.fit(X, np.zeros(len(X), int)).feature_importances_.any()
    assert model.reasons(X).isna().all(axis=None)
    assert not model.effects()[["effect", "lower", "upper"]].any(axis=None)
    assert not model.explain(X, by="term").any(axis=None)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model, X: model.explain(X, by="terms"), "Did you mean 'term'"),
        (lambda model, X: model.reasons(X, n=0), "n must be a whole number"),
        (lambda model, X: model.reasons(X, n=10**9), "at most 100 reasons"),
        (lambda model, X: model.reasons(X, label="bad"), "Unknown class 'bad'"),
        (lambda model, X: model.effects(level=90), "level must be"),
        (lambda model, X: model.scorecard(odds=0), "odds must be a positive"),
        (lambda model, X: preset("nb").fit(X, X.index % 3).scorecard(), "this model has 3"),
    ],
)
def test_bad_arguments(tan, call, message):
    with pytest.raises(ValueError, match=message):
        call(*tan)


def test_an_unfitted_model_says_so():
    assert not hasattr(BNCClassifier(), "feature_importances_")
    with pytest.raises(NotFittedError):
        BNCClassifier().effects()


@pytest.mark.parametrize("kind", ["bnc", "clr"])
def test_a_file_of_version_1_has_effects_with_intervals(kind):
    effects = load(SAVED / f"v1-{kind}.model").effects()
    assert (effects["lower"] <= effects["effect"]).all()
    assert (effects["upper"] - effects["lower"]).mean() > 0.1


def test_a_default_model_of_version_1_lacks_only_the_intervals():
    model, X = load(SAVED / "v1-default.model"), mixed_rows()[0][["grade", "smoker"]]
    parts, shares = model.explain(X, by="term"), model.predict_proba(X)[:, model._order()]
    np.testing.assert_allclose(parts.sum(axis=1), np.log(shares[:, -1] / shares[:, 0]), atol=1e-9)
    np.testing.assert_allclose(parts[list(X)].mean(), 0, atol=1e-9)
    with pytest.warns(FitWarning, match="Refit"):
        effects = model.effects()
    assert effects["lower"].isna().all() and effects["effect"].notna().all()


def test_any_edit_to_the_counts_is_refused_or_gives_effects(tmp_path):
    X, y = random_problem(0, n_columns=2)
    path, n_refused = tmp_path / "model", 0
    preset("tan", missing="marginalize").fit(X.mask(X.index.to_series() % 7 == 0), y).save(path)
    with zipfile.ZipFile(path) as archive:
        text, arrays = archive.read("model.json"), archive.read("arrays.bin")
    n_places = len(list(places(json.loads(text)["counts"])))
    for place, value in itertools.product(range(n_places), [None, -1, 0, 2, 9, []]):
        document = json.loads(text)
        container, key = list(places(document["counts"]))[place]
        container[key] = value
        try:
            model = load(write(path, document, arrays))
        except ValueError as error:
            assert DAMAGED in str(error)
            n_refused += 1
        else:
            assert np.isfinite(model.feature_importances_).all()
    assert n_refused > 3 * n_places
