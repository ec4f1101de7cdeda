"""Every command follows one event, and names it."""

from pathlib import Path

import pandas as pd
import pytest

from bnlearn_clr import load
from tests.runs.support import check_study, patients, read, write_study


def loans(n_rows=90):
    frame = patients(n_rows)
    return frame.assign(ill=((frame["ill"] == "yes") & (frame["age"] > 55)).map(_LABELS))


_LABELS = {False: "good", True: "bad"}


def test_the_rarer_text_is_the_event_from_init_to_predict(command):
    write_study(loans(), exports={"formats": []})
    assert "\n    class_order: [good, bad]" in command("init", "data.csv", "--target", "ill").out
    assert "The event is ill = bad." in command("run", "study.yaml", "--out", "out").out
    assert {*read("thresholds")["event"]} == {"bad"}
    assert read("calibration")["observed"].item() == pytest.approx(loans()["ill"].eq("bad").mean())
    assert read("discrimination")["auc"].item() > 0.8
    assert "ill is <b>bad</b>" in Path("out/report.html").read_text(encoding="utf-8")
    assert "ill = bad" in command("fit", "data.csv", "--target", "ill", "--out", "m.bnc").err
    assert "ill = bad" in command("predict", "m.bnc", "data.csv", "--reasons", "--out", "p").err
    assert loans()["age"][pd.read_csv("p")["reason_1"] == "age"].mean() > 55


def test_the_event_is_the_same_whichever_class_is_rarer_in_training(command):
    frame = loans()
    frame.assign(ill="bad").to_csv("test.csv", index=False)
    write_study(frame, {"test": "test.csv"}, evaluation={"method": "holdout"}, exports={})
    command("run", "study.yaml", "--out", "out")
    assert {*read("thresholds")["event"]} == {load("out/models/d/nb.bnc").class_order_[-1]}


def test_a_sign_needs_a_declared_event_and_a_models_will_do(command):
    write_study(loans(), {"monotone": {"age": "-"}}, models={"m": {}})
    with pytest.raises(ValueError, match="class_order"):
        check_study()
    dataset = check_study("models.m.class_order=[bad, good]")[0]["d"]
    assert dataset.classes == ["bad", "good"]
    assert dataset.training(slice(None))[1].tolist() == loans()["ill"].tolist()
