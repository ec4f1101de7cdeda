"""Which labels are classes, and which class is the event."""

import warnings

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import BaggingClassifier, StackingClassifier, VotingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_predict

from bnlearn_clr import BNCClassifier, CLRClassifier, DataWarning, load

pytestmark = pytest.mark.filterwarnings("error")
preset = BNCClassifier.from_preset

RNG = np.random.default_rng(0)
X = pd.DataFrame({"arrears": RNG.integers(2, size=300), "noise": RNG.integers(3, size=300)})
RARE = RNG.random(300) < 0.1 + 0.4 * X["arrears"].to_numpy()
LOANS = pd.Series(np.where(RARE, "bad", "good"), name="status")
SIGN = {"monotone": {"arrears": "+"}}


@pytest.mark.parametrize("model", [BNCClassifier(), CLRClassifier(), preset("bnc-2p")])
def test_everything_speaks_of_the_rarer_of_two_texts(model, tmp_path):
    model.fit(X, LOANS).save(tmp_path / "model")
    model, row = load(tmp_path / "model"), pd.DataFrame({"arrears": [1], "noise": [0]})
    assert model.class_order_.tolist() == ["good", "bad"]
    assert model.classes_.tolist() == ["bad", "good"]
    assert model.predict_proba(X)[:, 0].mean() == pytest.approx(RARE.mean(), abs=0.02)
    reasons, effects, points = model.reasons(row), model.effects(), model.scorecard()
    assert reasons["reason_1"][0] == "arrears"
    assert effects.query("term == 'arrears' and state == 1")["effect"].item() > 0
    assert points.query("term == 'arrears' and state == 1")["points"].item() < 0
    for frame in (reasons, effects, points):
        assert frame.attrs["event"] == "bad" and "bad" in str(frame)
    model.export(tmp_path / "page.html")
    assert "<option selected>bad<" in (tmp_path / "page.html").read_text()


@pytest.mark.parametrize(
    ("low", "high"),
    [(0, 1), (False, True), ("2", "10"), ("no", "Yes"), ("NEG", "pos"), ("-", "+"), ("F", "T")],
)
def test_a_usual_pair_has_its_own_order_and_takes_a_sign_in_silence(low, high):
    for y in (np.where(RARE, high, low), np.where(RARE, low, high)):
        model = CLRClassifier(monotone={"noise": "+"}).fit(X, y)
        assert model.class_order_.tolist() == [low, high]


def test_weights_tell_the_rarer_class_unless_they_balance_the_classes():
    table = X.join(LOANS).value_counts().reset_index()
    assert (
        preset("nb").fit(table[X.columns], table["status"], table["count"]).class_order_[1] == "bad"
    )
    balanced = 0.5 / np.where(RARE, RARE.mean(), 1 - RARE.mean())
    assert preset("nb").fit(X, LOANS, balanced).class_order_[1] == "bad"
    model = preset("nb", weighting="relative")
    assert model.fit(X, LOANS, balanced * (1 + RARE)).class_order_[1] == "bad"
    assert model.fit(X, LOANS, 1 + 99 * RARE).class_order_[1] == "good"


@pytest.mark.parametrize("sign", [{"arrears": "+"}, {("arrears", "status"): "+"}])
def test_a_sign_on_other_texts_waits_for_an_order(sign):
    model = BNCClassifier(monotone=sign)
    with pytest.raises(ValueError, match=r"chance of 'bad', pass class_order=\['good', 'bad'\]"):
        model.fit(X, LOANS)
    ordinal = LOANS.astype(pd.CategoricalDtype(["good", "bad"], ordered=True))
    assert model.fit(X, ordinal).class_order_[1] == "bad"
    with joblib.parallel_config("threading"), pytest.raises(ValueError, match="need an order"):
        cross_val_predict(model, X, ordinal, cv=2, method="predict_proba", n_jobs=2)


@pytest.mark.parametrize(
    "arguments",
    [
        {"class_order": ["good", "bad"]},
        {"class_order": ["low", "high", "extreme"]},
        {"class_order": ["10", "2"]},
        {"class_prior": {"good": 0.9, "bad": 0.1}},
        {"costs": {"good": {"bad": 1}, "bad": {"good": 5}}},
    ],
)
def test_labels_are_not_guessed_from_numbers(arguments):
    for y in (RARE.astype(int), pd.Series(RARE, name="bad", dtype=float)):
        with pytest.raises(ValueError, match="nothing says which number is which class"):
            preset("nb", **arguments).fit(X, y)


def test_numbers_stand_for_labels_where_both_readings_agree():
    model = preset("nb", class_order=["no", "yes"], class_prior={"yes": 0.1, "no": 0.9})
    assert model.fit(X, RARE.astype(int)).network_.query("class")[1] == pytest.approx(0.1)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: VotingClassifier([("only", model)], voting="soft", n_jobs=2),
        lambda model: StackingClassifier([("only", model)], LogisticRegression(), cv=2),
        lambda model: BaggingClassifier(model, 2, random_state=0),
    ],
)
def test_wrappers_that_number_the_classes_keep_the_order(wrap):
    model = wrap(CLRClassifier(monotone={0: "+"}, class_order=["good", "bad"]))
    with joblib.parallel_config("threading"):
        risks = cross_val_predict(model, X, LOANS, cv=KFold(2), method="predict_proba")[:, 0]
    assert risks[X["arrears"] == 1].mean() > risks[X["arrears"] == 0].mean() + 0.15


def test_folds_that_are_sent_to_other_workers_keep_the_order():
    model, folds = preset("nb", class_order=["good", "bad"]), {"cv": 8, "method": "predict_proba"}
    with joblib.parallel_config("threading"):
        found = cross_val_predict(model, X, LOANS, n_jobs=2, pre_dispatch=2, **folds)
    assert (found == cross_val_predict(model, X, LOANS, **folds)).all()


def test_a_fold_may_lack_a_class():
    y = np.where(X.index == 0, "extreme", np.where(RARE, "high", "low"))
    model = CLRClassifier(class_order=["low", "high", "extreme"], **SIGN)
    found = cross_val_predict(model, X, y, cv=KFold(2), method="predict_proba")
    np.testing.assert_allclose(found[:150], model.fit(X[150:], y[150:]).predict_proba(X[:150]))


@pytest.mark.parametrize(
    ("odd", "meant"),
    [
        *((mark, None) for mark in ("NA", " n/a", "?", "#VALUE!", "--")),
        ("Yes ", "yes"),
        ("NO", "no"),
    ],
)
@pytest.mark.parametrize("order", [None, ["no", "yes"]])
def test_blanks_and_respellings_are_no_third_class(odd, meant, order):
    y = pd.Series(np.where(RARE, "yes", "no"))
    messy, clean = y.mask(y.index < 9, odd), y.mask(y.index < 9, meant)
    with warnings.catch_warnings(action="ignore", category=DataWarning):
        model, expected = (preset("nb", class_order=order).fit(X, y) for y in (messy, clean))
    assert model.classes_.tolist() == ["no", "yes"]
    assert (model.predict_proba(X) == expected.predict_proba(X)).all()
    assert model.score(X, messy) == model.score(X, clean)


@pytest.mark.parametrize(
    "labels",
    [
        ["APAC", "EU", "NA"],
        ["AS", "EU", "NA"],
        ["AA", "Aa", "aa"],
        ["mild", "none", "severe"],
        ["Ca", "K", "Na"],
        ["alt", "null"],
    ],
)
def test_real_classes_that_look_odd_are_kept(labels):
    assert preset("nb").fit(X, np.resize(labels, 300)).classes_.tolist() == labels


def test_one_row_of_totals_is_no_class_but_total_losses_are():
    y = np.resize(["partial", "slight"], 300).astype(object)
    y[-1] = "Total"
    with pytest.warns(DataWarning, match="1 row.s. have no class"):
        assert len(preset("nb").fit(X, y).classes_) == 2
    y[0] = "Total"
    assert len(preset("nb").fit(X, y).classes_) == 3


def test_class_order_keeps_what_would_be_dropped():
    y = np.tile(["NA", "no", "yes"], 100)
    with pytest.warns(DataWarning, match="100 row.s. have no class"):
        assert len(preset("nb").fit(X, y).classes_) == 2
    assert len(preset("nb", class_order=["no", "NA", "yes"]).fit(X, y).classes_) == 3
