"""Mistakes with a follow-up that would give a wrong risk, and no error."""

import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import GridSearchCV, cross_val_predict, cross_val_score

from benchmarks.cohorts import cohort
from bnlearn_clr import BNCClassifier, DataWarning
from bnlearn_clr._data.follow_up_slips import like_follow_up
from bnlearn_clr._runs.identifiers import repeated_ids

X, EVENT, YEARS, *_ = cohort(300)
X, EVENT, YEARS = X[["age"]], pd.Series(EVENT), pd.Series(YEARS)


def fitted(X=X, event=EVENT, years=YEARS):
    return BNCClassifier(horizon=5).fit(X, event, follow_up=years)


@pytest.fixture(scope="module")
def model():
    with warnings.catch_warnings():
        warnings.simplefilter("error", DataWarning)
        return fitted()


@pytest.mark.parametrize(
    "column",
    [
        (YEARS * 12).round(),
        pd.to_timedelta(YEARS * 365, "D"),
        (YEARS * 365).map("{:.0f} days".format),
        10 - YEARS,
        YEARS.where(EVENT == 1),
    ],
)
def test_the_follow_up_in_another_form_is_named(column):
    with pytest.warns(DataWarning, match="'again' seem to be the follow-up"):
        fitted(X.assign(again=column))


def test_the_day_of_entry_is_no_leak_though_it_gives_nearly_every_follow_up():
    rng = np.random.default_rng(0)
    on_book, lasts = rng.uniform(0, 3, 20_000), rng.exponential(1000, 20_000)
    times = np.minimum(on_book, lasts)
    frame = pd.DataFrame({"entry": 2025 - on_book, "days": times * 365})
    assert like_follow_up(frame, times, lasts < on_book) == ["days"]


@pytest.mark.parametrize(
    ("years", "message"),
    [
        (YEARS.mask(YEARS[EVENT == 1].min() == YEARS, 0.001) * 365, "the same unit"),
        (YEARS.sort_values(), "paired by position"),
    ],
)
def test_days_and_another_order_are_noticed_wherever_a_follow_up_is_taken(model, years, message):
    for method in (BNCClassifier(horizon=5).fit, model.score, model.recalibrate):
        with pytest.warns(DataWarning, match=message):
            method(X, EVENT, follow_up=years)


def test_censored_rows_left_blank_are_said_to_bias_the_risk():
    with pytest.warns(DataWarning, match="If they were censored"):
        fitted(event=EVENT.where(EVENT == 1))


def test_what_reads_y_without_the_follow_up_is_named():
    model, given = BNCClassifier(horizon=5), {"follow_up": YEARS}
    with pytest.warns(DataWarning, match="CalibratedClassifierCV reads y"):
        CalibratedClassifierCV(model, cv=2).fit(X, EVENT, **given)
    with pytest.warns(DataWarning, match="scoring='roc_auc' reads y"):
        cross_val_score(model, X, EVENT, cv=2, scoring="roc_auc", params=given)
    with pytest.warns(DataWarning, match="scoring='roc_auc' reads y"):
        GridSearchCV(model, {}, cv=2, scoring="roc_auc", refit=False).fit(X, EVENT, **given)


def test_errors_under_scikit_learn_say_what_to_pass():
    model, given = BNCClassifier(horizon=5), {"follow_up": YEARS}
    with pytest.raises(ValueError, match="enable_metadata_routing"):
        cross_val_score(model, X, EVENT, cv=2, params=given, error_score="raise")
    texts = EVENT.map({0: "current", 1: "default"})
    with pytest.raises(ValueError, match=r"class_order=\['current', 'default'\]"):
        cross_val_predict(model, X, texts, cv=2, params=given, method="predict_proba")


def test_the_day_on_which_follow_up_ended_is_no_id_even_as_text():
    days = np.r_[np.arange(200), np.full(400, 200)]
    frame = pd.DataFrame({"end": np.datetime64("2020-01-01") + days}).astype(str)
    assert not repeated_ids(frame, (days < 200).astype(int))
    assert repeated_ids("P" + frame, (days < 200).astype(int)) == ["end"]
