import pickle

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy.special import logit
from scipy.stats import CensoredData, ecdf
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from benchmarks.censored import on_generated
from benchmarks.cohorts import cohort
from bnlearn_clr import BNCClassifier, CLRClassifier, DataWarning, FitWarning, load
from bnlearn_clr._data import summary
from tests.problems import worst_fall_under_blanks

X, EVENT, YEARS, *_ = cohort(600)
NEW = cohort(1500, seed=1)
NOTHING = pd.DataFrame(np.nan, [0], X.columns)


def fitted(horizon=5, X=X, event=EVENT, years=YEARS, weights=None, **arguments):
    return BNCClassifier(horizon=horizon, **arguments).fit(X, event, weights, follow_up=years)


def risks(model, X=NEW.X):
    return model.predict_proba(X)[:, 1]


def kaplan_meier(years, event, horizon):
    return ecdf(CensoredData.right_censored(years, event == 0)).cdf.evaluate(horizon)


@pytest.fixture(scope="module")
def model():
    return fitted(monotone={"age": "+", "fitness": "-"})


def test_risks_are_unbiased_and_intervals_cover_where_censoring_follows_a_column():
    found = on_generated(n_rows=1500, n_sets=12)
    assert found[["bias", "in smokers"]].abs().max(axis=None) < 0.015
    assert found["coverage"].between(0.85, 0.96).all()
    rows = cohort(20_000)
    assert rows.risk(8).mean() - kaplan_meier(rows.years, rows.event, 8) > 0.015  # it is biased


@pytest.mark.parametrize("grain", [1e-9, 1], ids=["exact times", "yearly visits"])
def test_with_nothing_to_go_on_the_risk_is_kaplan_meiers_at_every_horizon(grain):
    years, same = np.ceil(NEW.years / grain) * grain, pd.DataFrame({"a": np.ones(len(NEW.X))})
    model = fitted(4, same, NEW.event, years)
    for horizon in (1, 2.5, 3.99, 4, 6.3, 10):
        found = risks(model.with_horizon(horizon), same[:1])[0]
        assert found == pytest.approx(kaplan_meier(years, NEW.event, horizon), abs=0.006)


def test_with_nothing_to_go_on_the_intervals_are_greenwoods():
    same = pd.DataFrame({"a": np.ones(len(NEW.X))})
    model = fitted(5, same, NEW.event, NEW.years)
    curve = ecdf(CensoredData.right_censored(NEW.years, NEW.event == 0)).cdf
    band = curve.confidence_interval(0.9)
    for horizon in (0.5, 5, 9):
        lower, upper = model.with_horizon(horizon).predict_interval(same[:1])
        width = band.high.evaluate(horizon) - band.low.evaluate(horizon)
        assert (upper - lower)[0, 1] == pytest.approx(width, rel=0.15)


def test_events_after_the_horizon_hardly_move_its_risks():
    late = YEARS > 5
    other = fitted(event=EVENT.mask(late, 1 * (X["smoker"] == "no")))
    assert np.abs(risks(other) - risks(fitted())).mean() < 0.004


def test_another_horizon_moves_only_the_intercept(model):
    early = model.with_horizon(2)
    assert np.ptp(logit(risks(early)) - logit(risks(model))) < 1e-9
    assert (early.horizon, model.horizon) == (2, 5) == (clone(early).horizon, clone(model).horizon)
    assert list(early.history_["revision"]) == ["with_horizon"]
    back = early.with_horizon(5)
    np.testing.assert_allclose(risks(back), risks(model), atol=1e-12)
    np.testing.assert_allclose(*(m.predict_interval(X) for m in (back, model)), atol=1e-3)
    by_time = [risks(model.with_horizon(h), X[:1])[0] for h in np.linspace(0.3, 10, 25)]
    assert (np.diff(by_time) >= 0).all()


@pytest.mark.parametrize("horizon", [1, 5, 9])
def test_under_blanks_the_signs_hold_and_the_base_rate_is_the_mean_risk(model, horizon):
    moved = model if horizon == 5 else model.with_horizon(horizon)
    assert worst_fall_under_blanks(moved, X, model.monotone) < 1e-12
    assert risks(moved, NOTHING)[0] == pytest.approx(risks(moved, X).mean(), abs=0.02)


def test_a_saved_or_pickled_model_keeps_its_horizons(tmp_path):
    days = pd.to_timedelta((365 * YEARS).round(), unit="D")
    model = fitted(pd.Timedelta(days=1825), years=days)
    np.testing.assert_array_equal(risks(model), risks(fitted(1825, years=days.dt.days)))
    model.save(tmp_path / "model.bnc")
    for twin in (load(tmp_path / "model.bnc"), pickle.loads(pickle.dumps(model))):
        ends = (m.with_horizon("700 days").predict_interval(X) for m in (twin, model))
        np.testing.assert_array_equal(*ends)
        np.testing.assert_array_equal(risks(clone(twin).fit(X, EVENT, None, days)), risks(model))
    with pytest.raises(ValueError, match="must be a duration"):
        model.with_horizon(2)


def test_weights_count_as_rows_and_their_order_is_no_matter():
    counts = np.random.default_rng(0).integers(0, 3, len(X))
    rows = np.repeat(np.arange(len(X)), counts)[::-1]
    weighted = fitted(years=YEARS.where(counts > 0), weights=counts, weighting="counts")
    repeated = fitted(5, X.iloc[rows], EVENT.iloc[rows], YEARS.iloc[rows], weighting="counts")
    np.testing.assert_allclose(risks(weighted), risks(repeated), atol=1e-6)


def test_a_row_without_an_outcome_needs_no_follow_up():
    with pytest.warns(DataWarning, match="1 row"):
        model = fitted(event=EVENT.mask(X.index == 0), years=YEARS.mask(X.index == 0))
    np.testing.assert_allclose(risks(model), risks(fitted(5, X[1:], EVENT[1:], YEARS[1:])))


def test_a_blank_that_tells_the_risk_gets_a_state_and_one_that_tells_the_follow_up_no_effect():
    rows, rng = cohort(3000, dependent=False), np.random.default_rng(0)
    recent, noise = rng.random(3000) < 0.4, rng.normal(size=3000)
    table = rows.X.assign(old_test=np.where(recent, np.nan, noise))
    table["scan"] = np.where(smokes := table.pop("smoker") == "yes", np.nan, noise[::-1])
    event = rows.event.mask(recent & (rows.years > 2), 0)
    model = fitted(5, table, event, rows.years.mask(recent, rows.years.clip(upper=2)))
    errors = risks(model, table) - rows.risk(5)
    assert abs(errors[recent].mean()) < 0.04 and abs(errors[smokes].mean()) < 0.04


@pytest.mark.parametrize("label", [1, True, 1.0])
def test_a_cohort_with_no_censoring_needs_no_other_class(label):
    model = fitted(5, NEW.X, np.full(len(NEW.X), label), NEW.onset)
    assert model.classes_.tolist() == [0, 1] and model.classes_.dtype == type(label)
    assert np.abs(risks(model) - NEW.risk(5)).mean() < 0.04


def test_a_handful_of_rows_gives_modest_risks():
    rows = pd.DataFrame({"age": [50, 61, 72, 45, 80, 66]})
    with pytest.warns(FitWarning, match="Only 2 row"):
        model = fitted(5, rows, [0, 1, 1, 0, 1, 1], [6, 3, 2, 1, 0, 7])
    for moved in (model, model.with_horizon(7)):
        assert 0.05 < risks(moved, rows).min() < risks(moved, rows).max() < 0.99


@pytest.mark.parametrize(
    "other",
    [
        BNCClassifier.from_preset("scorecard", horizon=5, max_columns=3),
        BNCClassifier(horizon=5, structure="tan"),
        BNCClassifier(horizon=5, interactions={}, missing="marginalize"),
    ],
)
def test_the_defaults_options_take_a_follow_up(other):
    model = clone(other).fit(NEW.X, NEW.event, follow_up=NEW.years)
    assert np.abs(risks(model) - NEW.risk(5)).mean() < 0.05


def test_a_class_prior_is_the_risk_by_the_horizon():
    assert risks(fitted(class_prior=[0.9, 0.1]), NOTHING)[0] == pytest.approx(0.1, abs=0.02)


def test_the_bootstrap_takes_a_follow_up():
    arcs = BNCClassifier(horizon=5).arc_stability(X, EVENT, follow_up=YEARS, n_resamples=2)
    assert set(arcs.query("parent == 'event'")["child"]) == set(X)


def test_a_sign_that_the_follow_up_contradicts_draws_a_warning():
    with pytest.warns(FitWarning, match="contradict the sign of 'age'"):
        fitted(monotone={"age": "-"})


def test_metadata_routing_needs_no_request():
    with sklearn.config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(FunctionTransformer(), BNCClassifier(horizon=5))
        pipeline.fit(X, EVENT, follow_up=YEARS)
    np.testing.assert_array_equal(risks(pipeline), risks(fitted()))


@pytest.mark.usefixtures("small_blocks")
@pytest.mark.parametrize(
    ("most_entries", "lazy"), [(2**16, False), (64, True)], ids=["exact", "in cells"]
)
def test_a_dask_frame_gives_the_model_of_the_same_rows_in_memory(monkeypatch, most_entries, lazy):
    monkeypatch.setattr(summary, "MOST_ENTRIES", most_entries)
    monkeypatch.setattr(summary, "MOST_CELLS", most_entries // 2)
    frame = dd.from_pandas(X.assign(event=EVENT, years=YEARS), 3)
    here = fitted()
    with dask.config.set(scheduler="synchronous"):
        there = fitted(5, frame[list(X)], frame["event"], frame["years"] if lazy else YEARS)
        np.testing.assert_allclose(*(risks(m.with_horizon(8)) for m in (here, there)))
        with pytest.raises(ValueError, match="negative"):
            fitted(5, frame[list(X)], frame["event"], frame["years"] - 1)
    assert np.abs(risks(here) - NEW.risk(5)).mean() < 0.07


def test_recalibration_follows_another_cohorts_baseline(model):
    rows = cohort(4000, seed=2)
    local = model.recalibrate(rows.X, rows.event, follow_up=rows.years * 2)  # half as fast
    for horizon in (2, 5, 16):
        found = risks(local.with_horizon(horizon))
        assert found.mean() == pytest.approx(NEW.risk(horizon / 2).mean(), abs=0.02)
    held = model.recalibrate(rows.X, rows.event, slope=False, follow_up=rows.years)
    assert np.ptp(logit(risks(held)) - logit(risks(model))) < 1e-9


def test_recalibration_on_heavier_censoring_is_less_sure(model):
    rows = cohort(300, seed=3)
    cut = np.where(np.arange(300) < 30, 10, 1)

    def width(event, years):
        lower, upper = model.recalibrate(rows.X, event, False, None, years).predict_interval(X)
        return (upper - lower).mean()

    short = width(rows.event * (rows.years <= cut), np.minimum(rows.years, cut))
    assert short > 1.2 * width(rows.event, rows.years)


TEXTS = EVENT.map({0: "censored", 1: "died"})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"years": None}, "A horizon needs a follow-up"),
        ({"horizon": None}, "A follow-up needs a horizon"),
        ({"years": "years"}, "one time for each row"),
        ({"years": YEARS[1:]}, "follow_up 599"),
        ({"years": YEARS - 0.1}, "negative in"),
        ({"years": YEARS.mask(X.index < 2)}, "blank in 2 row"),
        ({"event": 0 * EVENT}, "No row has the event within 5 years"),
        ({"event": ["alive"] * 600}, "no events"),
        ({"event": EVENT * (YEARS > 6)}, "No row has the event .* The first is at 6"),
        ({"event": EVENT + (X["age"] > 80)}, "Choose one event"),
        ({"event": TEXTS}, "Which of .* is the event"),
        ({"horizon": 10.5}, "10.5, lies past the longest follow-up, 10"),
        ({"X": X.assign(years=0)}, "X holds the follow-up"),
        ({"X": X.assign(time=YEARS)}, "as its column 'time'"),
        ({"tables": "local"}, "cannot take censored follow-up"),
        ({"tables": "tuned", "monotone": {"age": "+"}}, "cannot take censored follow-up"),
        ({"prior": None}, "cannot honour prior=None"),
    ],
)
def test_what_cannot_be_fitted_is_refused_with_its_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        fitted(**arguments)


def test_a_declared_event_may_have_any_label():
    model = fitted(event=TEXTS.replace("censored", "well"), class_order=["well", "died"])
    np.testing.assert_allclose(model.predict_proba(NEW.X)[:, 0], risks(fitted()))


def test_other_refusals_name_their_cause(model):
    plain = BNCClassifier().fit(X, EVENT)
    for call, message in [
        (lambda: CLRClassifier().fit(X, EVENT, follow_up=YEARS), "Only BNCClassifier"),
        (lambda: plain.with_horizon(2), "no horizon"),
        (lambda: plain.recalibrate(X, EVENT, follow_up=YEARS), "takes no follow-up"),
        (lambda: model.with_horizon(11), "past the longest follow-up"),
        (lambda: model.with_horizon(1e-4), "No row has the event"),
        (lambda: model.recalibrate(X, EVENT), "needs a follow-up"),
        (lambda: model.recalibrate(X, EVENT, follow_up=YEARS / 3), "past the longest"),
        (lambda: model.recalibrate(X, 0 * EVENT, follow_up=YEARS), "No row has the event"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


def test_under_proportional_hazards_the_risks_at_the_horizon_are_not_too_flat():
    rows = cohort(30_000, odds=False)
    errors = risks(fitted(5, *rows[:3], interactions={}), rows.X) - rows.risk(5)
    assert pd.Series(errors).groupby(rows.X["smoker"]).mean().abs().max() < 0.01


def test_recalibration_finds_the_baseline_where_a_column_all_but_gives_the_time():
    rows = cohort(400)
    X = rows.X.assign(marker=np.log(rows.onset))
    local = fitted(5, X, rows.event, rows.years).recalibrate(X, rows.event, follow_up=rows.years)
    assert risks(local, X).mean() == pytest.approx(np.mean(rows.onset <= 5), abs=0.01)


def test_a_baseline_whose_odds_overflow_is_saved_and_read(model, tmp_path):
    """Large counts can separate the intervals, and put their offsets hundreds apart."""
    steep = pickle.loads(pickle.dumps(model))
    baseline = steep._effects.model.baseline
    baseline.shifts[baseline.intervals.ends > 8] += 1000
    steep.save(tmp_path / "model.bnc")
    found = load(tmp_path / "model.bnc").with_horizon(2)
    np.testing.assert_allclose(risks(found), risks(model.with_horizon(2)))
