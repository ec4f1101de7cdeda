"""A fitted classifier on new rows, against scikit-learn, statsmodels and a run."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import logit
from scipy.stats import entropy
from sklearn import metrics
from sklearn.exceptions import NotFittedError
from statsmodels.stats.proportion import proportion_confint

from bnlearn_clr import BNCClassifier, CLRClassifier, DataWarning, load
from tests.runs.support import (
    patients,
    read,
    run_study,
    without_rendering,
    without_report,
    write_study,
)

SAVED = Path(__file__).parents[1] / "network/saved"
MODELS = {
    "default": BNCClassifier,
    "clr": CLRClassifier,
    "nb": lambda **more: BNCClassifier.from_preset("nb", **more),
    "tan-elr": lambda **more: BNCClassifier.from_preset("tan-elr", **more),
}


def site(n_rows=400, seed=1):
    X = patients(n_rows, seed)
    X["creatinine"] = np.random.default_rng(seed).lognormal(size=n_rows).round(2)
    return X.drop(columns="ill"), X["ill"]


def drifted(found):
    return found.drift.query("drifted")["column"].tolist()


def page(found, folder):
    with without_rendering():
        found.export(folder / "page.html")
    return (folder / "page.html").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def model():
    return BNCClassifier().fit(*site(600, 0))


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("event", ["yes", "no"])
def test_the_scores_equal_statsmodels_and_scikit_learns(event, is_weighted):
    order = sorted(["no", "yes"], key=event.__eq__)
    model, (X, y) = MODELS["nb"](class_order=order, weighting="counts").fit(*site(300, 0)), site()
    weights = np.random.default_rng(0).integers(0, 4, len(X)) if is_weighted else np.ones(len(X))
    risk, occurred = model.predict_proba(X)[:, int(event == "yes")], (y == event).to_numpy()
    z, binomial = logit(risk), {"family": sm.families.Binomial(), "freq_weights": weights}
    expected = {
        "rows": weights.sum(),
        "log_loss": metrics.log_loss(occurred, risk, sample_weight=weights),
        "auc": metrics.roc_auc_score(occurred, risk, sample_weight=weights),
        "error": 1 - model.score(X, y, weights),
        "mean_risk": np.average(risk, weights=weights),
        "observed": np.average(occurred, weights=weights),
        "calibration_intercept": sm.GLM(occurred, z**0, offset=z, **binomial).fit().params[0],
        "calibration_slope": sm.GLM(occurred, sm.add_constant(z), **binomial).fit().params[1],
    }
    found = model.validate(X, y, weights)
    assert found.scores[[*expected]].to_dict() == pytest.approx(expected, abs=1e-7)
    assert {*found.thresholds["event"]} == {event}


def test_a_run_gives_the_same_tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    train, test = patients(300), patients(200, 1)
    test.to_csv("test.csv", index=False)
    costs = {"no": {"yes": 1}, "yes": {"no": 6}}
    evaluation = {"method": "holdout", "metrics": ["log_loss", "cost"]}
    known = {"costs": costs, "bins": {"age": [40, 60]}}
    write_study(train, {"test": "test.csv", **known}, evaluation=evaluation)
    with without_report():
        run_study()
    model = MODELS["nb"](**known).fit(train.drop(columns="ill"), train["ill"])
    found = model.validate(test, test["ill"])
    for name, table in {
        "thresholds": found.thresholds,
        "calibration-curve": found.calibration,
        "subgroup-thresholds": found.subgroups,
        "summary": found.scores.to_frame().T.filter(regex="log_loss|cost"),
    }.items():
        shared = read(name).select_dtypes("number").columns.intersection(table.columns)
        assert len(shared) > 4
        np.testing.assert_allclose(read(name)[shared], table[shared], atol=1e-9)


def test_subgroups_have_the_share_flagged_and_both_error_rates(model):
    X, y = site()
    X["ward"], risk = np.arange(len(X)) % 3, model.predict_proba(site()[0])[:, 1]
    found = model.validate(X, y, subgroups="ward", thresholds=[0.6, risk[0]]).subgroups
    assert len(found) == 6
    for row in found.itertuples():
        inside = X["ward"] == int(row.subgroup)
        table = metrics.confusion_matrix(y[inside] == "yes", risk[inside] >= row.threshold)
        assert (row.rows, row.flagged) == pytest.approx(
            (inside.sum(), table[:, 1].sum() / row.rows)
        )
        assert row.false_positive_rate == pytest.approx(table[0, 1] / table[0].sum())
        assert row.false_negative_rate == pytest.approx(table[1, 0] / table[1].sum())
        ends = proportion_confint(table[1, 0], table[1].sum(), method="wilson")
        assert (row.false_negative_rate_lower, row.false_negative_rate_upper) == pytest.approx(ends)
    ward = X.pop("ward")
    for asked in (ward, ward.tolist(), ward.to_numpy(), {"ward": ward}, ward.to_frame()):
        again = model.validate(X, y, subgroups=asked, thresholds=[0.6, risk[0]]).subgroups
        assert again.drop(columns="column").equals(found.drop(columns="column"))


def test_without_outcomes_there_is_only_what_needs_none(model, tmp_path):
    X, y = site()
    found, whole = (model.validate(X, own, thresholds=0.3) for own in (None, y))
    assert found.scores.to_dict() == pytest.approx(whole.scores[["rows", "mean_risk"]].to_dict())
    assert found.calibration.empty and [*found.thresholds] == ["event", "threshold", "flagged"]
    for name in ("thresholds", "subgroups", "drift"):
        table = getattr(found, name)
        pd.testing.assert_frame_equal(table, getattr(whole, name)[table.columns])
    assert "observed" not in found.subgroups
    assert "AUC" not in page(found, tmp_path) and "false negative rate" in page(whole, tmp_path)


@pytest.mark.parametrize("name", MODELS)
def test_a_column_that_is_never_measured_is_noticed_after_loading(name, tmp_path):
    (train, classes), (X, y) = site(600, 0), site()
    train.loc[::10, "creatinine"] = X.loc[::10, "creatinine"] = np.nan
    MODELS[name]().fit(train, classes).save(tmp_path / "model")
    model = load(tmp_path / "model")
    assert not drifted(model.validate(X, y))
    assert model.validate(train).drift["psi"].tolist() == pytest.approx([0] * 4)
    blank = model.validate(X.assign(creatinine=np.nan), y)
    with pytest.warns(DataWarning, match="lack the model's column.*'creatinine'"):
        absent = model.validate(X.drop(columns="creatinine").iloc[:, ::-1], y)
    assert absent.drift.equals(blank.drift) and absent.scores.equals(blank.scores)
    assert drifted(absent) == ["creatinine"] and absent.drift["column"].tolist() == [*X]
    assert absent.drift.loc[3, ["train_blank", "blank"]].tolist() == pytest.approx([0.1, 1])
    assert "100% of test rows are (blank), against 10%" in page(absent, tmp_path)


def test_the_index_of_states_equals_scipys(model):
    (train, _), (X, _) = site(600, 0), site()
    X.loc[:99, "dose"] = "high"
    p, q = (own["dose"].value_counts().sort_index() for own in (train, X))
    assert model.validate(X).drift["psi"][1] == pytest.approx(entropy(p, q) + entropy(q, p))


def test_unseen_states_and_numbers_beyond_the_range_are_counted(model):
    X, _ = site()
    X.loc[:39, "dose"], X.loc[:19, "age"], X.loc[20:29, "age"] = "huge", 85, 19
    with pytest.warns(DataWarning, match="'huge'"):
        drift = model.validate(X).drift.set_index("column")
    assert drift.loc["dose", ["unseen", "blank", "drifted"]].tolist() == [pytest.approx(0.1), 0, 1]
    assert drift.loc["age", ["outside", "drifted"]].tolist() == [pytest.approx(0.075), 1]


@pytest.mark.filterwarnings("ignore::bnlearn_clr.DataWarning")
def test_codes_pools_and_ids_drift_only_when_they_change():
    def rows(seed):
        (X, y), rng = site(500, seed), np.random.default_rng(seed)
        X["town"] = [f"town {k}" for k in rng.zipf(1.4, len(X))]
        X["key"], X["visits"] = [f"{seed}-{k}x" for k in range(len(X))], rng.poisson(1, len(X))
        X.loc[::7, "age"], X.loc[::9, "creatinine"] = -1, -9
        return X, y

    codes = {"special_values": {"age": [-1]}, "missing_values": {"creatinine": [-9]}}
    model, (X, y) = BNCClassifier(**codes).fit(*rows(0)), rows(1)
    found = model.validate(X, y)
    assert not drifted(found) and found.drift["outside"].max() < 0.02
    assert "-1" in {*found.subgroups.query("column == 'age'")["subgroup"]}
    X.loc[::2, ["age", "creatinine", "town"]], X["visits"] = [-1, -9, "new"], X["visits"] + 1
    changes = model.validate(X).drift.query("drifted")["change"].tolist()
    assert changes == ["are '-1'", "are (blank)", "are (a rare value)", "are above 0"]


@pytest.mark.parametrize("order", [None, ["low", "mid", "high"]])
def test_three_classes_have_figures_for_each_event(order, tmp_path):
    train, X = patients(300), patients(200, 1)
    model = MODELS["nb"](class_order=order, weighting="counts").fit(
        train.drop(columns="dose"), train["dose"]
    )
    found, proba = model.validate(X, X["dose"]), model.predict_proba(X.drop(columns="dose"))
    assert found.scores["log_loss"] == pytest.approx(metrics.log_loss(X["dose"], proba))
    auc = metrics.roc_auc_score(X["dose"], proba, multi_class="ovr")
    assert found.scores["auc"] == pytest.approx(auc)
    assert found.scores["mean_risk(high)"] == pytest.approx(proba[:, 0].mean())
    assert found.scores["observed(high)"] == pytest.approx((X["dose"] == "high").mean())
    assert found.subgroups["event"].nunique() == (2 if order else 3)
    assert "dose = high" in page(found, tmp_path) and "high" in page(model.validate(X), tmp_path)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("n_rows", [1, 50])
def test_rows_of_one_class_have_no_auc(model, n_rows, tmp_path):
    found = model.validate(site(n_rows)[0], ["no"] * n_rows)
    assert found.scores[["auc", "calibration_slope"]].isna().all() and found.scores["log_loss"] > 0
    assert found.subgroups["false_negative_rate"].isna().all()
    assert "all of one class" in page(found, tmp_path)


def test_a_blank_outcome_counts_only_for_drift(model):
    X, y = site()
    given = [None, np.nan, "", "NA", *y[4:].str.upper()]
    with pytest.warns(DataWarning, match="blank in 4 rows"):
        found = model.validate(X, given)
    pd.testing.assert_series_equal(found.scores, model.validate(X[4:], y[4:]).scores)
    assert found.drift.equals(model.validate(X).drift)
    with pytest.warns(DataWarning, match="No row has an outcome"):
        assert "auc" not in model.validate(X, [None] * len(X)).scores


@pytest.mark.parametrize("kind", ["default", "clr"])
def test_the_page_lists_the_revisions(tmp_path, kind):
    model, (X, y) = MODELS[kind]().fit(*site(300, 0)), site()
    assert "Revisions" not in page(model.validate(X), tmp_path)
    model.recalibrate(X, y).with_effect("smoker", {"yes": 0.25}).save(tmp_path / "revised.bnc")
    revised = load(tmp_path / "revised.bnc")
    first, second = revised.history_["detail"]
    assert first.startswith("On 400 rows: intercept") and second.endswith("to +0.250.")
    for outcomes in (y, None):
        text = page(revised.validate(X, outcomes), tmp_path)
        assert text.index("Revisions") < text.index(first) < text.index(second)


def test_other_drift_does_not_hide_a_column_that_is_never_measured():
    X, y = site(1000, 0)
    X["creatinine"] = X["creatinine"].mask((y == "yes") & (X.index % 2 == 0))
    model, new = BNCClassifier().fit(X, y), site()[0].assign(age=200.0)
    said = [repr(model.validate(new.assign(**{c: np.nan}))) for c in ("dose", "creatinine")]
    assert "are blank in dose" in said[0] and "moves the risk" not in said[0]
    assert "are blank in creatinine" in said[1] and "A blank in creatinine moves" in said[1]
    assert "blank in" not in repr(model.validate(X))


def test_the_verdict_tells_swapped_classes_and_judges_no_thresholds_on_one_class(model):
    X, y = site()
    assert "wrong way round" in repr(model.validate(X, y.map({"no": "yes", "yes": "no"})))
    assert "wrong way round" not in repr(model.validate(X, y))
    assert "threshold" not in repr(model.validate(X[y == "no"], y[y == "no"]))


def test_new_rows_may_have_another_weighting():
    model, (X, y) = MODELS["nb"](weighting="counts").fit(*site(300, 0)), site()
    assert model.validate(X, y, np.full(400, 50)).scores["rows"] == 20_000
    scores = model.set_params(weighting="relative").validate(X, y, np.full(400, 50)).scores
    pd.testing.assert_series_equal(scores, model.validate(X, y).scores)


def test_misshapen_subgroups_are_explained(model):
    X, y = site()
    with pytest.raises(ValueError, match="300 rows of 'smoker', and X 400"):
        model.validate(X, y, subgroups=X["smoker"][:300])
    with pytest.raises(TypeError, match="a dict or a frame"):
        model.validate(X, y, subgroups=[X["smoker"], X["dose"]])


def test_arrays_go_by_position():
    X, y = site()
    X, y = X[["age", "creatinine"]].to_numpy(), (y == "yes").to_numpy()
    found = MODELS["nb"]().fit(X, y).validate(X, y.astype(float), subgroups=[1])
    assert {*found.subgroups["column"]} == {"x1"} and found.scores["observed"] == y.mean()


@pytest.mark.parametrize("name", ["v1-bnc", "v1-clr", "v1-default", "v2-clr"])
@pytest.mark.filterwarnings("ignore::bnlearn_clr.DataWarning")
def test_old_files_say_what_they_lack(name, tmp_path):
    model = load(SAVED / f"{name}.model")
    X = model.network_.sample(150, random_state=0)
    found = model.validate(X, X[model.class_name_])
    assert found.scores.notna().all() and not drifted(found)
    lacks = bool(model.bin_edges_)
    assert ("no training range" in page(found, tmp_path)) == lacks
    assert found.drift["outside"].isna().any() == lacks


@pytest.mark.parametrize("name", ["v2-signed-elr", "v2-blanks"])
def test_a_file_of_format_2_has_every_part(name):
    rows = pd.DataFrame(json.loads((SAVED / "v2-answers.json").read_bytes())["rows"])
    drift = load(SAVED / f"{name}.model").validate(rows).drift
    assert drift.notna().all(axis=None)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        ({"y": ["maybe", *["no"] * 399]}, "holds 'maybe', but the model's classes are 'no', 'yes'"),
        ({"y": [0, 1] * 200}, "holds 0, 1, but"),
        ({"y": ["no"]}, "inconsistent numbers"),
        ({"X": site(0)[0]}, "empty"),
        ({"X": pd.DataFrame({"other": [1]})}, "none of the model's columns"),
        ({"sample_weight": np.zeros(400)}, "Every weight is 0"),
        ({"thresholds": [20]}, "between 0 and 1"),
        ({"subgroups": ["smokes"]}, "Did you mean 'smoker'"),
        ({"subgroups": {"ward": [1, 2]}}, "2 rows of 'ward'"),
    ],
)
def test_mistakes_are_named(model, mistake, message):
    with pytest.raises(ValueError, match=message):
        model.validate(**{"X": site()[0]} | mistake)


def test_the_result_holds_no_rows_and_its_page_keeps_text_as_text(model, tmp_path):
    X, y = site(20_000)
    found = model.validate(X, y, subgroups={"<b>ward": np.where(X["age"] > 50, "<script>", "b")})
    assert len(pickle.dumps(found)) < 60_000
    text = page(found, tmp_path)
    assert "&lt;script&gt;" in text and "<script>" not in text and "<b>ward" not in text
    with pytest.raises(ValueError, match=r"\.html"):
        found.export(tmp_path / "page.pdf")
    with pytest.raises(NotFittedError):
        BNCClassifier().validate(X)
