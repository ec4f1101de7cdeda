"""Each kind of run judges a censored outcome as `validate` does."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from benchmarks.cohorts import cohort
from bnlearn_clr import load
from bnlearn_clr._cli import main
from tests.runs.support import check_study, read, run_study, write_study

PLAIN = {"interactions": {}}
MODELS = {"all": PLAIN, "one": PLAIN | {"max_columns": 1}}
KEYS = {"target": "event", "follow_up": "years", "horizon": 5, "subgroups": ["smoker"]}
SCORES = ["log_loss", "auc", "brier", "error"]


def rows(n=600, seed=0):
    X, event, years, _ = cohort(n, seed)
    return X.assign(event=event, years=years)


def pooled_loss(found):
    occurred = found["actual"].eq(1) & found["follow_up"].le(5)
    losses = -np.log(np.where(occurred, found["P(1)"], found["P(0)"]))
    return np.average(losses, weights=found["weight"])


@pytest.mark.usefixtures("no_report")
def test_a_hold_out_file_gets_the_figures_of_validate():
    (test := rows(seed=1)).to_csv("test.csv", index=False)
    evaluation = {"method": "holdout", "metrics": SCORES}
    keys, exports = KEYS | {"test": "test.csv"}, {"models": ["m"], "formats": []}
    write_study(rows(), keys, models={"m": PLAIN}, evaluation=evaluation, exports=exports)
    run_study()
    model = load("out/models/d/m.bnc")
    found = model.validate(test, test["event"], subgroups=["smoker"], follow_up=test["years"])
    names = [name + end for name in SCORES for end in ("", "_lower", "_upper")]
    np.testing.assert_allclose(read("summary")[names].iloc[0], found.scores[names])
    assert read("calibration")["slope"].item() == pytest.approx(found.scores["calibration_slope"])
    for name in ("thresholds", "subgroup-thresholds"):
        table = read(name).select_dtypes(float)
        expected = found.thresholds if name == "thresholds" else found.subgroups
        np.testing.assert_allclose(table, expected[table.columns], atol=1e-12)
    assert "class" not in set(read("drift")["kind"])


@pytest.mark.usefixtures("no_rendering")
def test_folds_and_models_share_their_weights_and_the_horizon_is_named(capsys):
    frame = rows()
    leak = frame["event"].eq(1) & frame["years"].le(5)
    write_study(frame, KEYS, models=MODELS, evaluation={"folds": 3, "metrics": SCORES})
    assert main(["run", "study.yaml", "--out", "out"]) == 0
    first, second = (read(f"predictions/d/{name}") for name in MODELS)
    pd.testing.assert_series_equal(first["weight"], second["weight"])
    n_lost = (frame["event"].eq(0) & frame["years"].lt(5)).sum()
    assert first["weight"].eq(0).sum() == n_lost and first["weight"].sum() == pytest.approx(600)
    losses = [pooled_loss(first), pooled_loss(second)]
    assert read("summary")["log_loss"].tolist() == pytest.approx(losses)
    assert read("differences")["difference"][0] == pytest.approx(losses[1] - losses[0])
    for text in (capsys.readouterr().out, Path("out/report.html").read_text("utf-8")):
        assert "within 5 years" in text and f"Of 600 test rows, {n_lost} (" in text
    write_study(frame.assign(leak=leak), KEYS, models=MODELS)
    assert check_study()[0]["d"].univariate_aucs["leak"] == pytest.approx(1)


@pytest.mark.usefixtures("no_rendering")
def test_a_learning_curve_on_data_sets_with_and_without_a_horizon():
    evaluation = {"method": "learning-curve", "sizes": [100, 200], "repeats": 1}
    plain = {"path": "data.csv", "target": "event", "ignore": ["years"]}
    datasets = {"d": {"path": "data.csv", **KEYS}, "plain": plain}
    write_study(rows(), datasets=datasets, models={"m": PLAIN}, evaluation=evaluation)
    run_study()
    expected = [pooled_loss(part) for _, part in read("predictions/d/m").groupby("train_rows")]
    assert read("summary")["log_loss"][:2].tolist() == pytest.approx(expected)
    assert read("summary")["log_loss"].notna().all()
    assert "in d is the event within 5 years" in Path("out/report.html").read_text("utf-8")


@pytest.mark.usefixtures("no_rendering")
def test_a_span_of_time_that_ends_before_the_horizon_is_left_out():
    frame = rows(900).assign(entry=np.arange(900))
    years = frame["years"].mask(frame["entry"] >= 600, frame["years"].clip(upper=2))
    frame = frame.assign(event=frame["event"] * (years == frame["years"]), years=years)
    evaluation = {"method": "time", "folds": 2}
    write_study(frame, KEYS | {"time": "entry"}, models={"m": PLAIN}, evaluation=evaluation)
    run_study()
    first, last = read("scores")["log_loss"]
    assert np.isnan(last) and read("summary")["log_loss"].item() == pytest.approx(first)
    assert read("warnings")["warning"].str.contains("In 1 of the 2 spans of time").any()


def test_a_hold_out_file_that_ends_before_the_horizon_is_refused():
    rows().query("years < 4").to_csv("test.csv", index=False)
    keys = KEYS | {"test": "test.csv"}
    write_study(rows(), keys, models={"m": PLAIN}, evaluation={"method": "holdout"})
    with pytest.raises(ValueError, match="past the longest follow-up"):
        check_study()
