"""Each validation figure in a run folder, against scikit-learn, statsmodels and dcurves."""

from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit
from scipy.stats import norm, ttest_rel
from sklearn import metrics
from statsmodels.stats.proportion import proportion_confint

from bnlearn_clr._validation.calibration import calibration
from bnlearn_clr._validation.columns import quantiles
from bnlearn_clr._validation.metrics import METRICS, Answers, area_under_roc, mean
from bnlearn_clr._validation.sampling import Sampling
from bnlearn_clr._validation.tested import Risks
from bnlearn_clr._validation.thresholds import decision_curve, roc, threshold_table
from tests.runs.support import patients, read, run_study, without_report, write_study

MODELS = {"tree": {"type": "decision-tree", "max_depth": 1}, "lr": {"type": "logistic-regression"}}
SCORES = ["log_loss", "error", "auc", "brier"]

pytestmark = pytest.mark.usefixtures("no_report")


def predictions(model="lr"):
    found = read(f"predictions/d/{model}").sort_values(["repeat", "row"], ignore_index=True)
    y, p = found["actual"] == "yes", found["P(yes)"]
    return found.assign(y=y, p=p, loss=-np.log(np.where(y, p, 1 - p).clip(1e-6)))


def of_lr(name):
    return read(name).query("model == 'lr'")


def interval(row, name):
    return row[[name, f"{name}_lower", f"{name}_upper"]].to_numpy(float).ravel()


def ends(fit, k=0):
    return pytest.approx([np.asarray(fit.params)[k], *np.asarray(fit.conf_int())[k]])


def regress(values, weights=1.0, **options):
    return sm.WLS(np.asarray(values), np.ones(len(values)), weights).fit(use_t=True, **options)


def wilson(right):
    return pytest.approx(
        [right.mean(), *proportion_confint(right.sum(), len(right), 0.05, "wilson")]
    )


def risks_of(occurred, risk):
    rows, ones = np.arange(len(risk)), np.ones(len(risk))
    return Risks(rows, np.array(risk), ones, Sampling(rows, ones), np.array(occurred, bool))


def hold_out(train, test, **dataset):
    test.to_csv("test.csv", index=False)
    evaluation = {"method": "holdout", "metrics": SCORES}
    write_study(train, {"test": "test.csv", **dataset}, models=MODELS, evaluation=evaluation)
    run_study()


@pytest.fixture(scope="module")
def folder_of_folds(tmp_path_factory):
    costs = {"no": {"yes": 1}, "yes": {"no": 3}}
    evaluation = {"method": "kfold", "folds": 3, "metrics": SCORES}
    with chdir(tmp_path_factory.mktemp("folds")), without_report():
        write_study(patients(240), {"costs": costs}, models=MODELS, evaluation=evaluation)
        run_study()
        return Path.cwd()


@pytest.fixture
def folds(folder_of_folds, monkeypatch):
    monkeypatch.chdir(folder_of_folds)
    return predictions()


def test_scores_and_differences(folds):
    summary, rival = of_lr("summary"), predictions("tree")
    assert interval(summary, "log_loss") == ends(regress(folds["loss"]))
    assert interval(summary, "error") == wilson(folds["prediction"] != folds["actual"])
    gap = of_lr("differences").query("metric == 'log_loss'")
    assert interval(gap, "difference") == ends(regress(folds["loss"] - rival["loss"]))
    assert gap["p_value"].item() == pytest.approx(ttest_rel(folds["loss"], rival["loss"]).pvalue)
    assert gap["reference"].item() == "tree"
    assert interval(of_lr("discrimination"), "auc") == pytest.approx(interval(summary, "auc"))


def test_thresholds_and_roc(folds):
    table, y = of_lr("thresholds"), folds["y"]
    assert {0.1, 0.25, 0.5} < {*table["threshold"]}  # 0.25 is where the costs balance
    for _, row in table.iterrows():
        flagged = folds["p"] >= row["threshold"]
        report = metrics.classification_report(y, flagged, output_dict=True)
        expected = [
            report[side][key] for key in ("recall", "precision") for side in ("True", "False")
        ]
        assert row[["sensitivity", "specificity", "ppv", "npv"]].tolist() == pytest.approx(expected)
        assert interval(row, "sensitivity") == wilson(flagged[y])
        assert interval(row, "npv") == wilson(~y[~flagged])
        assert interval(row, "cost") == ends(regress(3.0 * (y & ~flagged) + (flagged & ~y)))
    alarms, hits, _ = metrics.roc_curve(y, folds["p"])
    np.testing.assert_allclose(
        of_lr("roc")[["sensitivity", "specificity"]], np.c_[hits, 1 - alarms]
    )


def test_net_benefit_equals_dcurves(folds):
    dcurves = pytest.importorskip("dcurves", reason="`make test` installs it")
    rng = np.random.default_rng(0)
    rare = rng.integers(1, 40, 500) / 1000  # many lie exactly on a threshold
    rare = pd.DataFrame({"p": rare, "y": rng.random(500) < rare})
    for rows, table in (
        (folds, of_lr("decision-curve")),
        (folds, of_lr("thresholds")),
        (rare, decision_curve(risks_of(rare["y"], rare["p"])).head(15)),
    ):
        found = dcurves.dca(rows[["y", "p"]].copy(), "y", ["p"], table["threshold"].tolist())
        for ours, theirs in (("net_benefit", "p"), ("net_benefit_all", "all")):
            if ours in table:
                expected = found["net_benefit"][found["model"] == theirs]
                np.testing.assert_allclose(table[ours], expected, atol=1e-12)


def test_subgroups(folds):
    frame, table = patients(240), of_lr("subgroups").set_index(["column", "subgroup"])
    assert table.groupby("column")["rows"].sum().to_dict() == dict.fromkeys(frame.columns[:3], 240)
    youngest = table.loc["age"].index[0]
    cut = float(youngest.removeprefix("up to "))
    for key, inside in {
        ("dose", "mid"): frame["dose"] == "mid",
        ("age", youngest): frame["age"] <= cut,
    }.items():
        row, own = table.loc[key], folds[inside]
        assert interval(row, "log_loss") == ends(regress(own["loss"]))
        assert interval(row, "observed") == wilson(own["y"])
        expected = [metrics.roc_auc_score(own["y"], own["p"]), own["p"].mean()]
        assert row[["auc", "predicted"]].tolist() == pytest.approx(expected)


def test_quantiles_of_numbers_with_ties():
    months = np.repeat([12.0, 24, 30, 36, 42, 48, 54, 60], [10, 10, 1, 22, 1, 22, 10, 24])
    expected = np.quantile(months, [0.25, 0.5, 0.75], method="inverted_cdf")
    assert quantiles(months, np.ones(100), 4).tolist() == expected.tolist()


def test_calibration_in_bins(folds):
    table = of_lr("calibration-curve")
    cuts = np.quantile(folds["p"], np.arange(1, 9) / 9, method="inverted_cdf")
    bins = folds.groupby(cuts.searchsorted(folds["p"]))
    np.testing.assert_allclose(table[["predicted", "observed"]], bins[["p", "y"]].mean())


def test_groups_widen_the_intervals_as_in_statsmodels():
    rng = np.random.default_rng(0)
    frame = patients(240).assign(ward=np.arange(240) % 12)
    frame.loc[(frame["ward"] < 4) & (rng.random(240) < 0.9), "ill"] = "yes"
    write_study(
        frame, {"group": "ward"}, models=MODELS, evaluation={"method": "grouped", "folds": 3}
    )
    run_study()
    own, options = predictions(), {"cov_type": "cluster", "cov_kwds": {"groups": frame["ward"]}}
    assert interval(of_lr("summary"), "log_loss") == ends(regress(own["loss"], **options))
    z, found = logit(own["p"]), of_lr("calibration")
    large = sm.GLM(own["y"], np.ones(240), sm.families.Binomial(), z).fit(use_t=True, **options)
    assert interval(found, "intercept") == ends(large)
    lower, upper = proportion_confint(own["y"].sum(), 240, method="wilson")
    assert np.ptp(interval(found, "observed")) > 1.5 * (upper - lower)


def test_calibration_slope_and_intercept(folds):
    z, found, rows = logit(folds["p"]), of_lr("calibration"), np.arange(240)
    options = {"cov_type": "cluster", "cov_kwds": {"groups": rows}, "use_t": True, "tol": 1e-12}
    large = sm.GLM(folds["y"], np.ones(240), sm.families.Binomial(), z).fit(**options)
    assert interval(found, "intercept") == ends(large)
    line = sm.GLM(folds["y"], sm.add_constant(z), sm.families.Binomial()).fit(**options)
    # statsmodels also scales the variance by (rows - 1) / (rows - coefficients).
    slope, reach = line.params.iloc[1], np.ptp(line.conf_int().iloc[1]) / 2 * np.sqrt(238 / 239)
    assert interval(found, "slope") == pytest.approx([slope, slope - reach, slope + reach])


def test_calibration_of_risks_that_are_far_off_or_nearly_all_alike():
    far = calibration(risks_of([1] * 99 + [0], [1e-4] * 100))
    assert far["intercept"] == pytest.approx(logit(0.99) - logit(1e-4))
    alike = calibration(risks_of([1, 0, 0, 0, 1, 1, 1, 0], expit([0] * 4 + [1e-6] * 4)))
    assert alike["slope"] == pytest.approx(2 * logit(0.75) / 1e-6)


def test_counts_are_that_many_rows():
    train, test = patients().assign(w=1), patients(60, 1).assign(w=np.arange(60) % 4 + 1)
    names = [
        "summary",
        "differences",
        "calibration",
        "thresholds",
        "decision-curve",
        "discrimination",
    ]
    hold_out(train, test.loc[test.index.repeat(test["w"])], ignore=["w"])
    expected = [read(name) for name in names]
    Path("out").rename("written-out")
    hold_out(train, test, weight="w", weighting="counts")
    for name, table in zip(names, expected, strict=True):
        pd.testing.assert_frame_equal(read(name), table, check_dtype=False)


@pytest.mark.parametrize("weighting", ["relative", "auto"])
def test_relative_weights_add_no_rows(weighting):
    weights = np.random.default_rng(0).uniform(100, 900, 90)
    train, test = patients().assign(w=weights), patients(seed=1).assign(w=weights)
    hold_out(train, test, weight="w", weighting=weighting)
    fit = regress(predictions()["loss"], weights, cov_type="HC1")
    assert interval(of_lr("summary"), "log_loss") == ends(fit)
    assert of_lr("discrimination")["rows"].item() == 90


def test_a_row_counts_once_however_often_it_is_repeated():
    write_study(models=MODELS, evaluation={"method": "kfold", "folds": 3, "repeats": 4})
    run_study()
    by_row = predictions().groupby("row")["loss"].mean()
    assert interval(of_lr("summary"), "log_loss") == ends(regress(by_row))


def test_a_learning_curve_allows_for_the_luck_of_its_training_rows():
    evaluation = {"method": "learning-curve", "sizes": [6], "repeats": 5}
    write_study(patients(600), models={"lr": MODELS["lr"]}, evaluation=evaluation)
    run_study()
    value, _, upper = interval(read("summary"), "log_loss")
    between = np.ptp(regress(read("scores")["log_loss"]).conf_int()) / 2
    assert between < upper - value < 2 * between


def test_leaving_one_out_still_gives_intervals_and_an_auc():
    write_study(
        patients(20), models={"lr": MODELS["lr"]}, evaluation={"method": "kfold", "folds": 20}
    )
    run_study()
    own = predictions()
    assert interval(of_lr("summary"), "log_loss") == ends(regress(own["loss"]))
    area = of_lr("discrimination")["auc"].item()
    assert area == pytest.approx(metrics.roc_auc_score(own["y"], own["p"]))


@pytest.mark.parametrize("ordered", [False, True])
def test_more_classes_give_a_figure_for_each_event(ordered):
    order = ["low", "mid", "high"]
    dataset = {"target": "dose"} | ({"class_order": order} if ordered else {})
    write_study(patients(150), dataset, models={"lr": MODELS["lr"]})
    run_study()
    own, table = read("predictions/d/lr"), read("calibration").set_index("event")
    events = {"mid or higher": order[1:], "high": ["high"]} if ordered else {k: [k] for k in order}
    assert {*table.index} == {*events}
    for name, labels in events.items():
        y, p = own["actual"].isin(labels), own[[f"P({label})" for label in labels]].sum(axis=1)
        line = sm.GLM(y, sm.add_constant(logit(p)), sm.families.Binomial()).fit()
        assert table.loc[name, "slope"] == pytest.approx(line.params.iloc[1])


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_influences_on_auc_are_the_derivatives_of_scikit_learns(n_classes):
    rng = np.random.default_rng(0)
    proba = rng.dirichlet(np.ones(n_classes), 6)[rng.integers(6, size=15)]  # with ties
    y, weights = np.arange(15) % n_classes, rng.uniform(1, 3, 15)

    def area(weights):
        given = proba[:, 1] if n_classes == 2 else proba
        return metrics.roc_auc_score(y, given, sample_weight=weights, multi_class="ovr")

    slopes = [(area(weights * (1 + step)) - area(weights)) / 1e-7 for step in np.eye(15) * 1e-7]
    found = METRICS["auc"].linearize(Answers(y, y, proba, weights))
    np.testing.assert_allclose(found.influence, slopes, atol=1e-7)


def test_intervals_cover_the_truth_in_groups_with_weights():
    rng = np.random.default_rng(0)

    def draw(n_groups):
        groups = np.repeat(np.arange(n_groups), 10)
        z = rng.normal(size=n_groups)[groups] + rng.normal(size=len(groups))
        y = rng.random(len(z)) < expit(z + 1.5 * rng.normal(size=n_groups)[groups])
        weights = rng.uniform(1, 5, len(z))
        sampling, rows = Sampling(groups, np.ones(len(z)), grouped=True), np.arange(len(z))
        figures = area_under_roc(y, z, weights), mean(y != (z > 0), weights)
        return [sampling.estimate(rows, own).proportion_interval() for own in figures]

    truth, found = np.array(draw(30_000))[:, 0], np.array([draw(30) for _ in range(400)])
    covered = ((found[..., 1] < truth) & (truth < found[..., 2])).mean(axis=0)
    assert ((covered > 0.92) & (covered < 0.98)).all()


def test_what_cannot_be_estimated_is_blank():
    separated, constant = risks_of([0, 0, 1, 1], [0, 0.2, 0.7, 1]), risks_of([0, 1, 1], [0.5] * 3)
    assert np.isnan([calibration(own)["slope"] for own in (separated, constant)]).all()
    assert calibration(constant)["intercept"] == pytest.approx(np.log(2))
    none = risks_of([0, 0, 0], [0.1, 0.2, 0.3])
    (row,) = threshold_table(none, [0.5], None)
    assert np.isnan([row["sensitivity"], row["ppv"], calibration(none)["intercept"]]).all()
    assert interval(pd.Series(row), "specificity") == wilson(np.ones(3))
    assert roc(none).empty


def test_new_thresholds_and_subgroups_need_no_new_fit(capsys):
    write_study(dataset={"ignore": ["smoker"]}, models=MODELS)
    run_study()
    run_study("evaluation.thresholds=[0.15]", "datasets.d.subgroups=[smoker]")
    assert "Fits to do: 0 of 6" in capsys.readouterr().err
    assert {*read("thresholds")["threshold"]} == {0.15}
    assert {*read("subgroups")["subgroup"]} == {"no", "yes"}
    run_study("datasets.d.subgroups=[]")
    assert not Path("out/subgroups.csv").exists()
    with pytest.raises(ValueError, match=r"subgroups\[0\]: Unknown column 'smokr'"):
        run_study("datasets.d.subgroups=[smokr]")
    with pytest.raises(ValueError, match=r"thresholds\[0\]: This must be less than 1"):
        run_study("evaluation.thresholds=[15]")


@pytest.mark.parametrize(("n_events", "n_others"), [(5, 200), (10, 200), (200, 5), (60, 60)])
@pytest.mark.parametrize("auc", [0.75, 0.9])
def test_the_intervals_of_auc_cover_the_truth_with_few_events(n_events, n_others, auc):
    rng, rows = np.random.default_rng(0), np.arange(n_events + n_others)
    occurred, ones, covered = rows < n_events, np.ones(len(rows)), []
    for _ in range(400):
        risks = rng.normal(size=(2, len(rows))) + occurred * norm.ppf(auc) * np.sqrt(2)
        one, other = (
            Sampling(rows, ones).estimate(rows, area_under_roc(occurred, risk, ones))
            for risk in risks
        )
        _, lower, upper = one.score_interval(METRICS["auc"])
        covered.append([lower <= auc <= upper, one.lead(other, METRICS["auc"]).p_value() > 0.05])
    assert all(0.92 < share < 0.998 for share in np.mean(covered, axis=0))
