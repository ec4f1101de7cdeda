"""Configs whose outcome is an event by a horizon."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from lifelines import KaplanMeierFitter

from bnlearn_clr import BNCClassifier, load
from bnlearn_clr._data.horizon import Horizon
from bnlearn_clr._runs.reading import read_dataset
from bnlearn_clr._runs.schema import DatasetSpec
from tests.runs.support import check_study, followed, read, run_study, write_study

FOLLOWED = {"follow_up": "years", "horizon": 5}
BASELINE = {"km": {"type": "class-shares"}}


def test_the_follow_up_is_that_of_the_kept_rows_and_no_predictor():
    frame = followed().assign(w=1)
    frame.loc[0, ["ill", "years"]], frame.loc[1, ["w", "years"]] = np.nan, [0, -1]
    frame.to_csv("data.csv", index=False)
    spec = DatasetSpec(path="data.csv", target="ill", weight="w", **FOLLOWED)
    with pytest.warns(match="no class"):
        dataset = read_dataset(spec, Path("data.csv"))
    assert dataset.columns == ["age", "diabetes"] and dataset.horizon == Horizon(5, False, "years")
    np.testing.assert_array_equal(dataset.follow_up, frame["years"][2:])


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"follow_up": "years"}, r"d\.horizon: A follow-up needs a horizon.* horizon: 5"),
        ({"horizon": 5}, r"d\.follow_up: A horizon needs"),
        (FOLLOWED | {"follow_up": "year"}, r"d\.follow_up: .*Did you mean 'years'"),
        (FOLLOWED | {"follow_up": "diabetes"}, r"d\.follow_up: The follow-up holds 'no'"),
        (FOLLOWED | {"horizon": "5 years"}, r"d\.horizon: .*no fixed length"),
        (FOLLOWED | {"horizon": "365 days"}, "holds plain numbers"),
        (FOLLOWED | {"horizon": 50}, r"d\.horizon: .*past the longest follow-up"),
        (
            FOLLOWED | {"horizon": followed()["years"].max().item()},
            r"d\.horizon: In the training rows of fold \d",
        ),
        (FOLLOWED | {"weight": "years"}, "cannot also be the weight"),
        (FOLLOWED | {"subgroups": ["years"]}, "part of the outcome"),
        (FOLLOWED | {"missing_values": {"years": [999]}}, "has another role"),
    ],
)
def test_a_mistake_is_refused_at_its_key(keys, message):
    write_study(followed(), keys, models={"m": {}})
    with pytest.raises(ValueError, match=message):
        check_study()


@pytest.mark.parametrize("model", [{"horizon": 3}, {"grid": {"horizon": [5, 3]}}])
def test_a_model_has_no_horizon_of_its_own(model):
    write_study(followed(), FOLLOWED, models={"b": model})
    with pytest.raises(ValueError, match=r"at models\.b\.(grid\.)?horizon: .*goes with the data"):
        check_study()


@pytest.mark.parametrize(
    "model",
    [
        {"preset": "nb"},
        {"tables": "tuned"},
        {"grid": {"tables": ["smooth", "local"]}},
        {"type": "clr"},
        {"type": "logistic-regression"},
    ],
)
def test_other_methods_say_so_before_any_fit(model):
    write_study(followed(), FOLLOWED, models={"fine": {}, "other": model})
    with pytest.raises(ValueError, match=r"at models\.other.*cannot take censored follow-up"):
        check_study()


def test_the_models_share_one_event():
    models = {"a": {"class_order": ["no", "yes"]}, "b": {"class_order": ["yes", "no"]}}
    write_study(followed(), FOLLOWED, models=models)
    with pytest.raises(ValueError, match=r"models\.b\.class_order: .*event is 'yes'"):
        check_study()


def test_a_network_takes_no_follow_up():
    write_study(followed(), FOLLOWED | {"target": None}, models={"m": {"type": "network"}})
    with pytest.raises(ValueError, match=r"d\.follow_up: This needs a class"):
        check_study()


@pytest.mark.parametrize("event", ["yes", "no"])
def test_the_baseline_is_kaplan_meier_on_the_training_rows(no_report, event):
    frame = followed().assign(years=lambda own: own["years"].round(), w=np.arange(240) % 3 + 1)
    order = sorted(["no", "yes"], key=lambda label: label == event)
    write_study(frame, FOLLOWED | {"weight": "w", "class_order": order}, models=BASELINE)
    run_study()
    for _, fold in read("predictions/d/km").groupby("fold"):
        train = frame.drop(fold["row"] - 1)
        curve = KaplanMeierFitter().fit(train["years"], train["ill"] == event, weights=train["w"])
        np.testing.assert_allclose(fold[f"P({event})"], 1 - curve.predict(5))
        np.testing.assert_array_equal(fold["follow_up"], frame["years"][fold["row"] - 1])


def test_a_hold_out_file_may_spell_its_durations_otherwise(no_report):
    frame = followed(300)
    days = (frame["years"] * 365).round().astype(int)
    frame["years"] = pd.to_timedelta(days, "D")
    frame[200:].to_csv("test.csv", index=False)
    frame[:200].to_parquet("train.parquet")
    keys = {"path": "train.parquet", "test": "test.csv", **FOLLOWED, "horizon": "1500 days"}
    write_study(None, keys, models={"m": {}}, evaluation={"method": "holdout"}, exports={})
    run_study()
    X, train = frame[["age", "diabetes"]], frame[:200]
    direct = BNCClassifier(horizon="1500 days", random_state=0)
    direct.fit(X[:200], train["ill"], follow_up=train["years"])
    found = read("predictions/d/m")
    np.testing.assert_allclose(found["P(yes)"], direct.predict_proba(X[200:])[:, 1])
    np.testing.assert_array_equal(found["follow_up"], days[200:])
    assert load("out/models/d/m.bnc").network_._net.node("ill").variable.horizon.column == "years"
    frame[200:].assign(years=days).to_csv("test.csv", index=False)
    with pytest.raises(ValueError, match=r"d\.test: .*plain numbers"):
        check_study()


@pytest.mark.parametrize(
    ("keys", "evaluation"),
    [
        ({}, {"method": "kfold", "folds": 2}),
        ({"group": "k"}, {"method": "grouped", "folds": 2}),
        ({"time": "k"}, {"method": "time", "folds": 2}),
        ({"id": "k"}, {"method": "learning-curve", "sizes": [60]}),
    ],
)
def test_every_kind_of_split(no_report, keys, evaluation):
    frame = followed().assign(**{"k": np.arange(240) // 2} if keys else {})
    models = {"m": {"grid": {"max_bins": [2, 3]}}} if "group" in keys else BASELINE
    write_study(frame, FOLLOWED | keys, models=models, evaluation=evaluation)
    results = run_study()
    assert results.failures.empty and read("summary")["log_loss"].between(0.2, 0.8).all()


def test_each_data_set_has_its_own_horizon(no_report):
    plain = {"path": "data.csv", "target": "ill"}
    datasets = {f"by{h}": plain | FOLLOWED | {"horizon": h} for h in (2, 6)} | {"plain": plain}
    write_study(followed(), datasets=datasets, models=BASELINE)
    run_study()
    early, late, plain = (read(f"predictions/{name}/km") for name in datasets)
    assert early["P(yes)"].max() < late["P(yes)"].min() and "follow_up" not in plain


@pytest.mark.parametrize("change", ["horizon=4", "follow_up=age"])
def test_no_fit_is_reused_for_another_outcome(no_report, change):
    frame = followed().assign(age=lambda own: own["age"] / 10)
    write_study(frame, FOLLOWED, models=BASELINE)
    run_study()
    with pytest.raises(ValueError, match="holds a run with another config"):
        run_study(f"datasets.d.{change}")


def test_the_follow_up_counts_when_rows_are_compared_for_copies():
    """Without it, these rows could repeat by nature. With it, equal weights of 3 are no counts."""
    frame = followed(600).assign(w=3)
    for keys, n_rows in (({"ignore": "years"}, 1800), (FOLLOWED, 600)):
        write_study(frame, {"weight": "w", **keys}, models=BASELINE)
        assert check_study()[0]["d"].sampling.counts.sum() == n_rows


def test_a_blank_code_of_the_columns_is_a_time_like_any_other(no_report):
    frame = followed().assign(years=lambda own: (own["years"] * 365).round().astype(int))
    frame.loc[::10, ["age", "years"]] = 999
    keys = FOLLOWED | {"horizon": 1825, "missing_values": {"age": [999]}, "ignore": "years"}
    write_study(frame, keys, models={"m": {}}, evaluation={"folds": 2})
    assert "years" not in " ".join(run_study().tables["warnings"]["warning"])
    assert read("predictions/d/m").sort_values("row")["follow_up"].tolist() == [*frame["years"]]
