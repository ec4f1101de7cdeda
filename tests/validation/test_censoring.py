"""Validation by a horizon, against lifelines, scikit-survival, dcurves and the uncensored truth."""

from copy import copy
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy.special import expit
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import GridSearchCV, KFold, cross_validate

from benchmarks.cohorts import cohort
from bnlearn_clr import BNCClassifier
from bnlearn_clr._validation.censoring import Censoring
from bnlearn_clr._validation.columns import DeclaredColumn
from bnlearn_clr._validation.metrics import METRICS, Answers, mean
from bnlearn_clr._validation.sampling import Sampling

FIGURES = ["log_loss", "auc", "brier", "error", "observed"]
FIGURES += ["calibration_intercept", "calibration_slope"]
CUTS = [0.2, 0.5]


def oracle(name):
    return pytest.importorskip(name, reason="`make test` installs it")


def kaplan_meier(time, event):
    fit = oracle("lifelines").KaplanMeierFitter().fit(time, event)
    return 1 - fit.survival_function_at_times(5).item()


def censoring_of(X, event, time, weights=None):
    ones, columns = np.ones(len(X)), [DeclaredColumn(name, X[name]) for name in X]
    weights = ones if weights is None else weights
    return Censoring.of(np.asarray(time), np.asarray(event) == 1, 5, weights, ones, columns)


@pytest.fixture(scope="module")
def model():
    X, event, years, _ = cohort(1_500, seed=1)
    return BNCClassifier(horizon=5, interactions={}).fit(X, event, follow_up=years)


def judge(model, rows, **options):
    options = {"subgroups": ["smoker"], "thresholds": CUTS, "follow_up": rows.years} | options
    return model.validate(rows.X, rows.event, **options)


def uncensored(rows):
    return rows._replace(event=np.ones(len(rows.X), int), years=rows.onset)


def test_with_no_censoring_the_figures_are_the_ordinary_ones(model):
    rows = uncensored(cohort(500))
    found, y, risk = judge(model, rows).scores, rows.onset <= 5, model.predict_proba(rows.X)[:, 1]
    expected = [log_loss(y, risk), roc_auc_score(y, risk), np.mean((y - risk) ** 2)]
    expected += [np.mean((risk > 0.5) != y), y.mean()]
    assert found[FIGURES[:5]].tolist() == pytest.approx(expected)
    # One who leaves at the horizon itself is known to be free of the event.
    ended = rows._replace(event=y * 1, years=np.minimum(rows.onset, 5))
    pd.testing.assert_series_equal(judge(model, ended).scores, found)


def test_independent_censoring_gives_the_oracles_figures(model):
    rows, metrics = cohort(2_000, dependent=False), oracle("sksurv.metrics")
    found, risk = judge(model, rows), model.predict_proba(rows.X)[:, 1]
    y = oracle("sksurv.util").Surv.from_arrays(rows.event == 1, rows.years)
    assert found.scores["brier"] == pytest.approx(metrics.brier_score(y, y, 1 - risk, 5)[1][0])
    assert found.scores["auc"] == pytest.approx(metrics.cumulative_dynamic_auc(y, y, risk, 5)[1])
    assert found.scores["observed"] == pytest.approx(kaplan_meier(rows.years, rows.event))
    lowest = risk <= np.sort(risk)[int(found.calibration["rows"][0]) - 1]
    assert found.calibration["observed"][0] == pytest.approx(
        kaplan_meier(rows.years[lowest], rows.event[lowest])
    )
    for row in found.subgroups.itertuples():
        inside = rows.X["smoker"] == row.subgroup
        assert row.observed == pytest.approx(kaplan_meier(rows.years[inside], rows.event[inside]))
    frame = pd.DataFrame({"y": rows.event, "p": risk, "t": rows.years})
    curve = oracle("dcurves").dca(frame, "y", ["p"], CUTS, time=5, time_to_outcome_col="t")
    expected = curve.query("model == 'p'")["net_benefit"].to_numpy(float)
    np.testing.assert_allclose(found.thresholds["net_benefit"], expected, atol=0.01)


def test_tied_times_give_kaplan_meier_with_greenwoods_variance():
    X, event, years, _ = cohort(400, dependent=False)
    found = censoring_of(X, event, years := years.round())
    observed = mean(found.occurred, found.weights)
    assert observed.value == pytest.approx(kaplan_meier(years, event))
    died = np.array([((years == t) & (event == 1)).sum() for t in range(6)])
    at_risk = np.array([(years >= t).sum() for t in range(6)])
    greenwood = (1 - observed.value) ** 2 * (died / at_risk / (at_risk - died)).sum()
    assert (found.total_influence(observed.influence) ** 2).sum() == pytest.approx(greenwood)


def test_influences_equal_finite_differences_under_strata():
    rows = cohort(600)
    found = censoring_of(*rows[:3], np.random.default_rng(0).uniform(0.5, 2, 600))
    assert found.columns == ("smoker",)
    influence = found.total_influence(mean(found.occurred, found.weights).influence)
    for row in range(12):
        moved = replace(found, given=found.given * np.exp(1e-6 * (np.arange(600) == row)))
        after, before = (mean(one.occurred, one.weights).value for one in (moved, found))
        assert (after - before) / 1e-6 == pytest.approx(influence[row], abs=1e-8)


def test_dependent_censoring_gives_the_uncensored_figures(model):
    rows = cohort(20_000)
    found, truth = judge(model, rows), judge(model, uncensored(rows))
    np.testing.assert_allclose(found.scores[FIGURES[:5]], truth.scores[FIGURES[:5]], atol=0.01)
    np.testing.assert_allclose(found.scores[FIGURES[5:]], truth.scores[FIGURES[5:]], atol=0.05)
    assert kaplan_meier(rows.years, rows.event) < truth.scores["observed"] - 0.02
    for name, close, equal in (
        ("calibration", ["observed"], ["rows", "predicted"]),
        ("thresholds", ["sensitivity", "specificity", "ppv", "npv", "net_benefit"], ["flagged"]),
        ("subgroups", ["observed", "auc", "false_negative_rate"], ["rows", "predicted", "flagged"]),
    ):
        ours, theirs = getattr(found, name), getattr(truth, name)
        np.testing.assert_allclose(ours[close], theirs[close], atol=0.03)
        np.testing.assert_allclose(ours[equal], theirs[equal])
    assert found.scores["mean_risk"] == truth.scores["mean_risk"]
    pd.testing.assert_frame_equal(found.drift, truth.drift)


def test_the_weights_depend_on_a_column_that_the_model_did_not_choose():
    rows = cohort(1_000)
    small = BNCClassifier(horizon=5, max_columns=1).fit(rows.X, rows.event, follow_up=rows.years)
    assert small.network_.states("smoker")[0] == "not chosen"
    assert "alike in smoker" in judge(small, rows)._notes[0].text


def test_intervals_cover_where_two_numbers_move_both_censoring_and_risk():
    def drawn(n, seed):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame(rng.normal(size=(n, 3)), columns=[*"abc"])
        odds = (X["a"] + 0.7 * X["b"] - 0.7).to_numpy()
        contact = rng.exponential(8 * np.exp(0.6 * X["a"] + 0.5 * X["b"]))
        return X, np.c_[expit(-odds), expit(odds)], 5 * np.exp(rng.logistic(-odds)), contact

    def answers(proba, occurred, weights):
        return Answers(occurred * 1, proba.argmax(axis=1), proba, weights)

    _, proba, onset, _ = drawn(100_000, 999)
    whole, covered = answers(proba, onset <= 5, np.ones(len(onset))), []
    truths = {METRICS[name]: METRICS[name].score(whole) for name in FIGURES[:4]}
    for seed in range(60):
        X, proba, onset, contact = drawn(1_000, seed)
        found = censoring_of(X, onset <= contact, np.minimum(onset, contact))
        sampling = Sampling(np.arange(len(X)), found.counts, censoring=found)
        given = answers(proba, found.occurred, found.weights)
        for metric, truth in truths.items():
            estimate = sampling.estimate(sampling.units, metric.linearize(given))
            _, lower, upper = estimate.score_interval(metric)
            covered.append(lower < truth < upper)
    assert np.mean(covered) > 0.88


def test_rows_that_are_never_followed_to_the_horizon_keep_their_weight(model):
    rows = cohort(3_000, dependent=False)
    late = rows.X["site"] == "west"
    years = rows.years.mask(late, rows.years.clip(upper=2))
    rows = rows._replace(event=rows.event * (years == rows.years), years=years)
    found = judge(model, rows, subgroups=["site"])
    assert found.scores["observed"] == pytest.approx(np.mean(rows.onset <= 5), abs=0.03)
    assert "hardly ever followed" in repr(found) and "misjudges" not in repr(found)
    west = found.subgroups.query("subgroup == 'west'")
    assert west[["observed", "auc", "false_negative_rate"]].isna().all(axis=None)
    assert west[["predicted", "flagged"]].notna().all(axis=None)


def test_counts_equal_repeated_rows_and_blank_outcomes_take_no_part(model):
    X, event, years, _ = rows = cohort(600)
    counts = np.random.default_rng(0).integers(0, 4, len(X))
    repeated = rows._replace(
        **{k: getattr(rows, k).loc[X.index.repeat(counts)] for k in rows._fields[:3]}
    )
    expected = judge(model, repeated).scores
    counting = copy(model).set_params(weighting="counts")
    pd.testing.assert_series_equal(judge(counting, rows, sample_weight=counts).scores, expected)
    with pytest.warns(UserWarning, match="outcome is blank in 100 rows"):
        blank = judge(
            model, rows._replace(event=event.mask(X.index < 100), years=years.mask(X.index < 100))
        )
    others = rows._replace(X=X[100:], event=event[100:], years=years[100:])
    pd.testing.assert_series_equal(blank.scores, judge(model, others).scores)


def test_the_page_names_the_horizon_and_the_censoring(model, tmp_path):
    rows = cohort(600)
    judge(model, rows).export(page := tmp_path / "page.html")
    n_lost = ((rows.event == 0) & (rows.years < 5)).sum()
    for words in ("event is 1 within 5 years", f"Of 600 test rows, {n_lost} (", "alike in smoker"):
        assert words in page.read_text("utf-8")
    assert "event = 1 within 5 years" in repr(model.validate(rows.X))


@pytest.mark.parametrize("method", ["validate", "score"])
def test_bad_follow_up_is_refused(model, method):
    X, event, years, _ = cohort(100)
    for given, message in (
        (None, "needs a follow-up, to tell the event within 5 years"),
        (years.mask(X.index == 3), "blank in 1 row"),
        (years - 1, "negative"),
        (years / 3, "past the longest follow-up"),
        (years[:50], "X has 100 rows, follow_up 50"),
        (pd.to_timedelta(years, "D"), "holds durations"),
    ):
        with pytest.raises(ValueError, match=message):
            getattr(model, method)(X, event, follow_up=given)
    plain = BNCClassifier.from_preset("nb").fit(X, event)
    with pytest.raises(ValueError, match="has no horizon"):
        getattr(plain, method)(X, event, follow_up=years)


def test_score_is_the_accuracy_by_the_horizon_and_is_routed():
    X, event, years, _ = cohort(400)
    model, folds = BNCClassifier(horizon=5, interactions={}), KFold(2)
    with sklearn.config_context(enable_metadata_routing=True):
        found = cross_validate(
            model, X, event, cv=folds, params={"follow_up": years}, return_estimator=True
        )
        search = GridSearchCV(model, {"horizon": [5]}, cv=folds, refit=False)
        search.fit(X, event, follow_up=years)
    scores = found["estimator"][0].validate(X[:200], event[:200], follow_up=years[:200]).scores
    assert found["test_score"][0] == pytest.approx(1 - scores["error"])
    assert search.best_score_ == pytest.approx(found["test_score"].mean())
