"""The commands on rows that were not all followed to the horizon."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bnlearn_clr import BNCClassifier, load
from bnlearn_clr._runs.strict_yaml import parse_yaml
from tests.runs.support import followed, without_report

OUTCOME = ("--target", "ill", "--follow-up", "years")
COLUMNS = ["age", "diabetes"]


@pytest.fixture
def rows(command):
    """They are in data.csv, and model.bnc is fitted to them."""
    followed().to_csv("data.csv", index=False)
    err = command("fit", "data.csv", *OUTCOME, "--horizon", "5", "--out", "model.bnc").err
    assert "The event is ill = yes within 5 years." in err
    return followed()


def test_fit_predict_and_query_name_the_horizon(command, rows):
    direct = BNCClassifier(horizon=5, random_state=0)
    direct.fit(rows[COLUMNS], rows["ill"], follow_up=rows["years"])
    rows[COLUMNS].to_csv("new.csv", index=False)
    said = "ill = yes means the event within 5 years.\n"
    for file in ("data.csv", "new.csv"):
        found = command("predict", "model.bnc", file)
        risks = pd.read_csv(io.StringIO(found.out))["P(yes)"]
        np.testing.assert_allclose(risks, direct.predict_proba(rows[COLUMNS])[:, 1])
        assert found.err == said
    assert command("query", "model.bnc", "ill", "--evidence", "age=70").err == said
    for _ in range(2):  # these name it too, and are still known as earlier outputs
        command("export", "model.bnc", "model.sql")
        command("predict", "model.bnc", "new.csv", "--out", "p.csv", "--reasons")
    refused = command("update", "model.bnc", "data.csv", "--out", "new.bnc", status=1)
    assert "Fit it again" in refused.err


def test_the_follow_up_marks_no_subgroups(command, rows):
    line = "validate model.bnc data.csv --target ill --subgroups years --out out"
    assert "part of the outcome" in command(*line.split(), status=1).err


@pytest.mark.parametrize("file", ["data.csv", "data.parquet"])
def test_durations(command, file):
    frame = followed()
    frame["years"] = pd.to_timedelta((frame["years"] * 365).round(), "D")
    getattr(frame, f"to_{file[5:]}")(file, index=False)
    line = ("fit", file, *OUTCOME, "--out", "model.bnc", "--horizon")
    assert "--horizon '365 days'" in command(*line, "5", status=1).err
    assert "ill = yes within 1,000 days" in command(*line, "1000 days").err
    assert "as in --horizon 5" in command(*line, "9 days", "--set", "horizon=2", status=1).err
    command("recalibrate", "model.bnc", file, "--target", "ill", "--out", "new.bnc")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--target ill --follow-up years", "--horizon 5"),
        ("--target ill --horizon 5", "with --follow-up"),
        ("--target ill --follow-up years --horizon 50", "past the longest follow-up"),
        ("--target ill --follow-up years --horizon soon", "positive number"),
        ("--target ill --follow-up ill --horizon 5", "cannot also be the target"),
        ("--network --follow-up years --horizon 5", "with --target"),
    ],
)
@pytest.mark.parametrize("line", ["init data.csv", "fit data.csv --out model.bnc"])
def test_mistakes(command, line, flags, message):
    followed().to_csv("data.csv", index=False)
    found = command(*line.split(), *flags.split(), status=1)
    assert message in found.err and not found.out


@pytest.mark.parametrize("method", ["--clr", "--preset=tan"])
def test_other_methods_say_so(command, method):
    followed().to_csv("data.csv", index=False)
    found = command("fit", "data.csv", *OUTCOME, "--horizon=5", method, "--out=m.bnc", status=1)
    assert "cannot take censored follow-up" in found.err


def test_init_writes_a_config_that_runs(command):
    frame = followed(600).query("ill == 'yes' or index < 90")  # the event is the commoner class
    frame["ill"] = frame["ill"].map({"yes": "dead", "no": "alive"})
    frame.assign(days=(frame["years"] * 365).round()).to_csv("data.csv", index=False)
    found = command("init", "data.csv", *OUTCOME, "--horizon", "5")
    dataset = parse_yaml(found.out)[0]["datasets"]["data"]
    assert dataset["class_order"] == ["alive", "dead"] and dataset["ignore"] == ["days"]
    assert "'dead' is taken for the event" in found.err
    Path("study.yaml").write_text(found.out, encoding="utf-8")
    with without_report():
        assert "kaplan-meier" in command("run", "study.yaml", "--set", "evaluation.folds=2").out


def test_new_rows_default_to_the_follow_up_of_the_fit(command, rows):
    new, model = followed(600)[240:], load("model.bnc")
    X, outcome = new[COLUMNS], {"y": new["ill"], "follow_up": new["years"]}
    new.to_csv("same.csv", index=False)
    new.rename(columns={"years": "t"}).to_csv("other.csv", index=False)
    for data in (["same.csv"], ["other.csv", "--follow-up", "t"]):
        line = ("model.bnc", *data, "--target", "ill", "--out")
        command("recalibrate", *line, "new.bnc")
        expected = model.recalibrate(X, **outcome).predict_proba(X)
        np.testing.assert_allclose(load("new.bnc").predict_proba(X), expected)
        command("validate", *line, "checked")
        loss = pd.read_csv("checked/scores.csv")["log_loss"][0]
        assert loss == pytest.approx(model.validate(X, **outcome).scores["log_loss"])
    for name in ("validate", "recalibrate"):
        found = command(name, "model.bnc", "other.csv", "--target=ill", "--out=x", status=1)
        assert "--follow-up" in found.err
    command("validate", "model.bnc", "same.csv", "--out", "monitored")
