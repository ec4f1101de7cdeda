"""Splits, grids, metrics and comparisons, against scikit-learn and SciPy."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import wilcoxon
from sklearn import metrics
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from bnlearn_clr import BNCClassifier
from bnlearn_clr._runs.comparison import compare, summarize
from bnlearn_clr._runs.splits import inner_splits
from bnlearn_clr._validation.metrics import METRICS, Answers
from tests.runs.support import check_study, patients, read, run_study, write_study

pytestmark = pytest.mark.usefixtures("no_report")


def predictions(model="nb"):
    return pd.read_csv(f"out/predictions/d/{model}.csv").sort_values("row")


@pytest.mark.parametrize(("method", "cv"), [("kfold", KFold), ("stratified", StratifiedKFold)])
def test_predictions_equal_scikit_learns(method, cv):
    order, frame = ["low", "mid", "high"], patients()
    arguments = {"class_order": order, "monotone": {"age": "+"}}
    models = {"m": {"preset": "bnc-2p", "decision": "median"}}
    write_study(dataset={"target": "dose", **arguments}, models=models)
    run_study(f"evaluation.method={method}")
    model = BNCClassifier.from_preset("bnc-2p", decision="median", **arguments)
    X, y, folds = frame.drop(columns="dose"), frame["dose"], cv(3, shuffle=True, random_state=0)
    proba = cross_val_predict(model, X, y, cv=folds, method="predict_proba")
    found = predictions("m")
    np.testing.assert_allclose(found[[f"P({label})" for label in sorted(order)]], proba, atol=1e-9)
    assert found["prediction"].tolist() == cross_val_predict(model, X, y, cv=folds).tolist()
    assert found["actual"].tolist() == y.tolist()


@pytest.mark.filterwarnings("ignore:.*has not seen")
def test_a_grid_is_chosen_inside_each_training_fold():
    grid, frame = {"prior": [0.01, 1, 3, 10, 100]}, patients(45)
    write_study(frame, models={"nb": {"preset": "nb", "grid": grid}})
    chosen = [json.loads(text) for text in run_study().tables["fits"]["chosen"]]
    X, y, cv = frame.iloc[:, :-1], frame["ill"], StratifiedKFold(3, shuffle=True, random_state=0)
    search = GridSearchCV(BNCClassifier.from_preset("nb"), grid, scoring="neg_log_loss", cv=cv)
    expected = [search.fit(X.iloc[own], y.iloc[own]).best_params_ for own, _ in cv.split(X, y)]
    assert chosen == expected
    assert len({own["prior"] for own in chosen}) > 1


def _all_splits():
    datasets, jobs = check_study()
    for job in jobs:
        splits = inner_splits(datasets["d"], job.split.train, job.evaluation)
        inner = [(split.train, split.test) for split in splits]
        assert inner and all({*train, *test} <= {*job.split.train} for train, test in inner)
        yield from [(job.split.train, job.split.test), *inner]
    assert "key" not in datasets["d"].columns


def test_no_group_is_on_both_sides():
    frame = patients().assign(key=np.arange(90) % 7)
    write_study(frame, {"group": "key"}, evaluation={"method": "grouped", "folds": 3})
    for train, test in _all_splits():
        assert not {*frame["key"][train]} & {*frame["key"][test]}


def test_training_is_strictly_before_testing():
    days = np.random.default_rng(0).integers(20, size=90)
    frame = patients().assign(key=pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D"))
    write_study(frame, {"time": "key"}, evaluation={"method": "time", "folds": 3})
    for train, test in _all_splits():
        assert days[train].max() < days[test].min()


def test_holdout_with_weights_ids_costs_and_blank_classes():
    train = patients().assign(w=np.arange(90) % 3, key="x")
    test = patients(40, seed=1).assign(w=np.arange(40) % 2 + 1, key=[f"{k:03}" for k in range(40)])
    train.loc[1, "ill"] = None
    test.iloc[:, ::-1].to_csv("test.csv", index=False)
    costs = {"no": {"yes": 1}, "yes": {"no": 5}}
    write_study(
        train,
        {"test": "test.csv", "weight": "w", "id": "key", "costs": costs},
        evaluation={"method": "holdout", "metrics": ["cost"]},
        exports={"formats": []},
    )
    results, columns, train = run_study(), ["age", "dose", "smoker"], train.dropna()
    model = BNCClassifier.from_preset("nb", costs=costs).fit(
        train[columns], train["ill"], train["w"]
    )
    pairs = zip(test["ill"], model.predict(test[columns]), strict=True)
    paid = np.average([costs[true].get(said, 0) for true, said in pairs], weights=test["w"])
    assert results.tables["summary"]["cost"].item() == pytest.approx(paid)
    final = results.finals[0].outcome.fitted
    np.testing.assert_allclose(final.predict_proba(test[columns]), predictions().iloc[:, -2:])
    assert Path("out/predictions/d/nb.csv").read_text().splitlines()[1].startswith("1,000,")
    assert "1 row(s) have no class" in results.tables["warnings"]["warning"].iloc[0]


def test_a_learning_curve_from_one_row_with_a_grid_and_a_baseline():
    models = {
        "nb": {"preset": "nb", "grid": {"prior": [1, 2]}},
        "lr": {"type": "logistic-regression"},
    }
    write_study(models=models, evaluation={"method": "learning-curve", "sizes": [40, 1]})
    small, large = (job.split for job in check_study()[1][:2])
    assert {*small.train} < {*large.train} and not {*large.train} & {*large.test}
    assert small.test.tolist() == large.test.tolist()
    assert run_study().failures.empty
    summary = pd.read_csv("out/summary.csv").set_index(["model", "train_rows"])["log_loss"]
    assert summary["nb", 40] < summary["nb", 1] and summary["lr", 40] < summary["lr", 1]


def test_baselines_equal_scikit_learn_on_the_documented_columns():
    frame = patients(150).assign(day="2024-01-31", note=[f"n{k}" for k in range(150)])
    frame.loc[::9, "age"], frame.loc[::11, "smoker"] = -1, None
    estimators = {
        "class-shares": DummyClassifier(),
        "decision-tree": DecisionTreeClassifier(criterion="entropy", max_depth=1),
        "gradient-boosting": HistGradientBoostingClassifier(max_iter=5),
        "logistic-regression": LogisticRegression(),
    }
    models = {kind: {"type": kind} for kind in estimators}
    models["decision-tree"]["max_depth"], models["gradient-boosting"]["max_iter"] = 1, 5
    dataset = {"missing_values": {"age": [-1]}, "levels": {"dose": ["low", "mid", "high"]}}
    write_study(frame, dataset, models=models)
    run_study()
    ranks = frame["dose"].map({"low": 0, "mid": 1, "high": 2})
    X = np.c_[frame["age"].where(frame["age"] > 0), ranks, pd.get_dummies(frame["smoker"])]
    cv = StratifiedKFold(3, shuffle=True, random_state=0)
    for kind, estimator in estimators.items():
        imputer = SimpleImputer(strategy="median", add_indicator=True)
        pipeline = make_pipeline(imputer, StandardScaler(), estimator)
        expected = cross_val_predict(pipeline, X, frame["ill"], cv=cv, method="predict_proba")
        np.testing.assert_allclose(predictions(kind).iloc[:, -2:], expected, atol=1e-9)


def test_special_values_reach_the_models_the_baselines_and_the_subgroups():
    frame = patients(150)
    frame.loc[::5, ["age", "ill"]] = -9, "yes"
    models = {"nb": {"preset": "nb"}, "lr": {"type": "logistic-regression"}}
    write_study(frame, {"special_values": {"age": [-9]}}, models=models, exports={"formats": []})
    assert run_study().finals[0].outcome.fitted.network_.states("age")[-1] == -9
    assert predictions("lr")["P(yes)"][::5].min() > 0.7  # as a number, -9 would be the safest age
    assert read("subgroups").query("column == 'age' and subgroup == '-9'")["rows"].tolist() == [
        30,
        30,
    ]
    with pytest.raises(ValueError, match=r"special_values\.agee"):
        check_study("datasets.d.special_values={agee: [-9]}")


@pytest.mark.parametrize("n_classes", [2, 4])
def test_metrics(n_classes):
    rng = np.random.default_rng(0)
    proba, y = rng.dirichlet(np.ones(n_classes), 200), rng.integers(n_classes, size=200)
    weights = rng.integers(1, 4, 200)
    given = Answers(y, proba.argmax(axis=1), proba, weights)
    y, proba = np.repeat(y, weights), np.repeat(proba, weights, axis=0)
    top = proba.argmax(axis=1) if n_classes > 2 else np.ones_like(y)
    rows = pd.DataFrame({"p": proba[np.arange(len(y)), top], "hit": top == y})
    bins = rows.groupby(np.floor(rows["p"] * 10))
    steps = range(n_classes - 1)
    brier = [metrics.brier_score_loss(y == k, proba[:, k]) for k in range(n_classes)]
    expected = {
        "log_loss": metrics.log_loss(y, proba),
        "cll": -metrics.log_loss(y, proba),
        "error": metrics.zero_one_loss(y, proba.argmax(axis=1)),
        "brier": brier[1] if n_classes == 2 else sum(brier),
        "auc": metrics.roc_auc_score(
            y, proba[:, 1] if n_classes == 2 else proba, multi_class="ovr"
        ),
        "calibration_error": np.average(abs(bins["p"].mean() - bins["hit"].mean()), 0, bins.size()),
        "rps": np.mean([((proba[:, : k + 1].sum(axis=1) - (y <= k)) ** 2).mean() for k in steps]),
    }
    assert {name: METRICS[name].score(given) for name in expected} == pytest.approx(expected)


def test_wins_losses_and_wilcoxon():
    ours, theirs = np.random.default_rng(0).random((2, 20))
    theirs[0] = ours[0]
    rows = [
        {"dataset": k, "model": name, "size": 0, "failed": False, "error": value, "auc": value}
        for name, values in {"ours": ours, "theirs": theirs, "flaky": theirs}.items()
        for k, value in enumerate(values)
    ]
    rows.append(rows[-1] | {"failed": True, "error": np.nan, "auc": np.nan})
    summary = summarize(pd.DataFrame(rows), ["error", "auc"])
    table = compare(summary, ["error", "auc"], "ours").set_index(["metric", "model"])
    record, lower, higher = ["wins", "ties", "losses"], sum(theirs < ours), sum(theirs > ours)
    assert table.loc[("error", "theirs"), record].tolist() == [lower, 1, higher]
    assert table.loc[("auc", "theirs"), record].tolist() == [higher, 1, lower]
    expected = wilcoxon(ours[1:], theirs[1:]).pvalue
    assert table.loc[("error", "theirs"), "p_value"] == pytest.approx(expected)
    assert table.loc[("error", "theirs"), "mean"] == pytest.approx(theirs.mean())
    assert np.isnan(table.loc[("error", "flaky"), "mean"])
    assert table.loc[("error", "flaky"), record].sum() == 19
