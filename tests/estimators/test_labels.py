"""Columns and classes keep the labels that they were given."""

import warnings

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.ensemble import BaggingClassifier, VotingClassifier
from sklearn.feature_selection import (
    RFE,
    RFECV,
    SelectFromModel,
    SelectKBest,
    SequentialFeatureSelector,
)
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from bnlearn_clr import BNCClassifier, CLRClassifier, CPDFactory, DataWarning, check_monotone, load

pytestmark = pytest.mark.filterwarnings("error::bnlearn_clr.DataWarning")
preset = BNCClassifier.from_preset


def rows(columns=("a", "b", "c"), n_rows=200):
    """The first column tells the class."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(n_rows, 3)), columns=list(columns))
    return X, pd.Series(X.to_numpy()[:, 0] + rng.normal(0, 0.5, n_rows))


def reloaded(model, folder):
    model.save(folder / "model")
    return load(folder / "model")


@pytest.mark.parametrize("labels", [[1, 2, 3], [2, 0, 1], [30, 10, 20]])
def test_an_integer_key_is_a_label_where_there_are_any(labels):
    (X, y), first = rows(labels), labels[0]
    by_position = CLRClassifier(monotone={0: "+"}, bins={0: [0]}).fit(X.to_numpy(), y > 0)
    model = CLRClassifier(monotone={first: "+"}, bins={first: [0]}).fit(X, y > 0)
    assert (model.predict_proba(X) == by_position.predict_proba(X)).all()
    assert set(check_monotone(model, {first: "-"})["parent"]) == {"x0"}
    assert CPDFactory().fit_network([labels[:2]], X).arcs[0] == ("x0", "x1")
    with pytest.raises(ValueError, match="one column with the label 4"):
        CLRClassifier(monotone={4: "+"}).fit(X, y > 0)


SELECTORS = {
    "RFE": lambda model: RFE(model, n_features_to_select=1),
    "RFECV": lambda model: RFECV(make_pipeline(model), cv=2, importance_getter=last_step),
    "SequentialFeatureSelector": lambda model: SequentialFeatureSelector(model, cv=2, n_jobs=2),
    "BaggingClassifier": lambda model: BaggingClassifier(model, 2, max_features=2),
    "SelectKBest": lambda model: make_pipeline(SelectKBest(k=2), model),
    "nested": lambda model: make_pipeline(
        make_pipeline(SelectKBest(k=2)), GridSearchCV(model, {}, cv=2)
    ),
}


def last_step(pipeline):
    return pipeline[-1].feature_importances_


@pytest.mark.parametrize("name", SELECTORS)
def test_knowledge_never_moves_to_another_column(name):
    X, y = rows()
    with joblib.parallel_config("threading"):
        SELECTORS[name](preset("nb", weighting="counts")).fit(X, y > 0)
        for knowledge, given in (
            ({"bins": {0: [0]}}, X),
            # From scikit-learn 1.10, RFE hands on a frame with its names.
            ({"categorical": ["x0"]}, X.to_numpy()),
            ({"monotone": {"a": "+"}}, X.to_numpy()),
        ):
            with pytest.raises(ValueError, match="drops columns and moves"):
                SELECTORS[name](preset("bnc-2p", **knowledge)).fit(given, y > 0)


def test_wrappers_that_keep_the_columns_take_positions():
    X, y = rows()
    model = preset("nb", bins={0: [0]}, weighting="counts")
    BaggingClassifier(model, 2).fit(X, y > 0)
    make_pipeline(SelectKBest(k="all"), model).fit(X, y > 0)
    selected = make_pipeline(SelectFromModel(model), preset("nb")).fit(X, y > 0)
    assert selected[0].get_support().tolist() == [True, False, False]
    clone(RFE(model)).estimator.fit(X, y > 0)


@pytest.mark.parametrize("labels", [[1, 2, 3], [0, 1, 2], [30, 10, 20]])
def test_swapped_integer_labels_are_matched(labels, tmp_path):
    X, y = rows(labels)
    fitted = preset("nb").fit(X, y > 0)
    expected = fitted.predict_proba(X.to_numpy())
    for model in (fitted, reloaded(fitted, tmp_path)):
        assert (model.predict_proba(X[labels[::-1]]) == expected).all()
        assert (model.predict_proba(X.set_axis([5, 6, 7], axis=1)) == expected).all()
        with pytest.raises(ValueError, match="was fitted on"):
            model.predict(X.set_axis([99, labels[0], labels[2]], axis=1))


@pytest.mark.parametrize("spelling", ["blood pressure", "BLOOD_PRESSURE", "Blood.Pressure "])
def test_a_respelled_column_is_matched_where_only_one_fits(spelling):
    X, y = rows(["Blood Pressure", "t-1", "dose 1.5"])
    model, renamed = preset("nb").fit(X, y > 0), X.rename(columns={"Blood Pressure": spelling})
    with pytest.warns(DataWarning, match=f"{spelling!r} as 'Blood Pressure'"):
        assert (model.predict_proba(renamed) == model.predict_proba(X)).all()
    for wrong in (
        renamed.assign(BloodPressure=0),
        X.rename(columns={"t-1": "t1"}),
        X.rename(columns={"dose 1.5": "dose 15"}),
    ):
        with pytest.raises(ValueError, match="feature names should match"):
            model.predict(wrong)


DAY, START = pd.Timedelta(days=1), pd.Timestamp("2024-01-01", tz="Europe/Paris")
CUTS = np.array([-np.inf, 9, 10, np.inf])  # as text, (10, inf] sorts before (9, 10]
CLASSES = {
    "cut": lambda y: pd.cut(y + 9.5, CUTS),
    "objects": lambda y: pd.cut(y + 9.5, CUTS).astype(object),
    "list": lambda y: list(pd.cut(y + 9.5, [0, 9, 10, 20], right=False)),
    "qcut": lambda y: pd.qcut(y, 3),
    "durations": lambda y: pd.qcut((y + 9.5) * DAY, 3),
    "dates": lambda y: pd.qcut(START + (y * DAY).dt.round("s"), 3),  # pandas 2 loses nanoseconds
    "bytes": lambda y: np.where(y > 0, b"yes", b"no"),
}


@pytest.mark.parametrize("kind", CLASSES)
def test_predict_gives_the_labels_that_were_given(kind, tmp_path):
    X, y = rows()
    y = CLASSES[kind](y)
    fitted = preset("nb").fit(X, y)
    for model in (fitted, reloaded(fitted, tmp_path)):
        assert model.classes_.tolist() == sorted(set(y))
        assert model.score(X, y) == np.mean(model.predict(X) == np.asarray(y, object)) > 0.65
        assert (model.classes_[model.predict_proba(X).argmax(axis=1)] == model.predict(X)).all()
        assert len(model.explain(X[:2], label=model.classes_[0], against=model.classes_[1])) == 2


def test_arguments_may_name_classes_that_are_bytes(tmp_path):
    X, y = rows()
    y, prior = CLASSES["bytes"](y), {b"no": 0.3, b"yes": 0.7}
    model = preset("nb", class_order=[b"no", b"yes"], class_prior=prior).fit(X, y)
    refitted = clone(reloaded(model, tmp_path)).fit(X, y)
    np.testing.assert_allclose(refitted.predict_proba(X), model.predict_proba(X))


def test_arguments_by_class_follow_the_order_of_intervals():
    X, y = rows()
    y = CLASSES["cut"](y)
    expected = preset("nb", class_prior=[0.1, 0.2, 0.7]).fit(X, y.cat.codes).predict_proba(X)
    by_label = dict(zip(y.cat.categories, [0.1, 0.2, 0.7], strict=True))
    for prior, labels in [([0.1, 0.2, 0.7], y), (by_label, y), (by_label, y.cat.codes)]:
        model = preset("nb", class_prior=prior, class_order=y.cat.categories).fit(X, labels)
        np.testing.assert_allclose(model.predict_proba(X), expected)


@pytest.mark.parametrize(
    ("low", "high"), [(1, 2), (-1, 1), ("no", "yes"), ("good", "bad"), ("2", "10")]
)
def test_cross_val_predict_equals_fitting_each_fold(low, high):
    X, y = rows()
    y = pd.Series(np.where(y > 0, high, low), name="ill")
    order = {"class_order": [low, high]}
    for arguments in (
        {"costs": {low: {high: 1}, high: {low: 5}}},
        {"costs": pd.DataFrame([[0, 5], [1, 0]], [high, low], [high, low])},
        {"class_prior": {high: 0.1, low: 0.9}},
        {"required_arcs": [("b", "ill")]},
        {"forbidden_arcs": ["ill -> a"], "cpd": {"ill": "m3"}},
        {"monotone": {("a", "ill"): "+"}, **order},
        {"monotone": {"a": "+", "b": "+"}, "interactions": {"ill": {"a * b": "+"}}, **order},
        {"levels": {"ill": [low, high]}, "monotone": {"a": "+"}},
    ):
        model, folds = preset("bnc-2p", **arguments), KFold(2)
        fits = [(clone(model).fit(X.iloc[a], y.iloc[a]), X.iloc[b]) for a, b in folds.split(X)]
        by_hand = np.vstack([fit.predict_proba(new) for fit, new in fits])
        found = cross_val_predict(model, X, y, cv=folds, method="predict_proba")
        np.testing.assert_allclose(found, by_hand, atol=1e-9)
        if "costs" in arguments:  # ensembles predict ranks, and translate them back
            voted = VotingClassifier([("only", model)]).fit(X, y).predict(X)
            assert (model.fit(X, y).predict(X) == voted).all()


@pytest.mark.parametrize(("order", "code"), [([2, 1], -9), (["no", "yes"], "unknown")])
def test_cross_val_predict_drops_a_code_for_no_class(order, code):
    X, y = rows()
    clean = pd.Series(np.where(y > 0, order[1], order[0]), name="ill")
    model = preset("nb", missing_values={"ill": [code]}, class_order=order)
    for y in (clean, clean.where(X.index % 10 > 0, code)):
        with warnings.catch_warnings(action="ignore"):  # of the rows that are dropped
            found = cross_val_predict(model, X, y, cv=KFold(2), method="predict_proba")
            by_hand = clone(model).fit(X[:100], y[:100]).predict_proba(X[100:])
        np.testing.assert_allclose(found[100:, np.unique(y) != code], by_hand)
    with pytest.raises(ValueError, match="may have numbered such a code as a class"):
        model.set_params(class_order=None, class_name="ill").fit(X, pd.factorize(y)[0])


@pytest.mark.parametrize("blank", [-9, np.nan])
def test_a_row_without_a_class_is_not_scored(blank):
    X, y = rows()
    y, known, weights = (y > 0).astype(int), X.index % 4 > 0, 1 + X.index % 3
    model = preset("nb", missing_values={"class": [-9]}).fit(X, y)
    expected = np.average((model.predict(X) == y)[known], weights=weights[known])
    assert model.score(X, y.where(known, blank), weights) == pytest.approx(expected)


def test_a_misspelt_column_is_not_taken_for_the_class():
    X, y = rows(["age", "weight", "height"])
    with pytest.raises(ValueError, match="Unknown column 'bmi'"):
        preset("nb", missing_values={"bmi": [0]}).fit(X, (y > 0).to_numpy(int))
    for arcs in (["age -> wieght"], ["ill -> sick"], ["ill -> class"]):
        with pytest.raises(ValueError, match="Unknown column"):
            VotingClassifier([("only", preset("bnc-2p", required_arcs=arcs))]).fit(X, y > 0)


def test_a_sparse_matrix_gives_the_model_of_the_dense_one():
    X, y = rows()
    X = X.clip(-1, 1).round().astype(str)
    found, expected = (
        make_pipeline(OneHotEncoder(sparse_output=own), preset("tan")).fit(X, y > 0)
        for own in (True, False)
    )
    assert (found.predict_proba(X) == expected.predict_proba(X)).all()
    with pytest.raises(ValueError, match="would take 745 GiB"):
        preset("nb").fit(sparse.coo_array((10**6, 10**5)), np.zeros(10**6))
