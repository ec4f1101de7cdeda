"""`validate` writes what Python gives, and replaces only its own files."""

from pathlib import Path

import pandas as pd
import pytest

from bnlearn_clr import BNCClassifier, load
from tests.runs.support import patients, write_study

VALIDATE = ("validate", "m.bnc", "new.csv", "--out", "out")


@pytest.fixture
def new(command):
    patients(300).to_csv("old.csv", index=False)
    command("fit", "old.csv", "--target", "ill", "--preset", "nb", "--out", "m.bnc")
    frame = patients(120, 1).assign(ward=["a", "b"] * 60, w=[1, 2, 3] * 40)
    frame.rename(columns={"ill": "outcome", "smoker": "Smoker"}).to_csv("new.csv", index=False)
    return frame


def test_the_files_are_pythons_tables(command, new):
    more = ("--target", "outcome", "--weight", "w", "--subgroups", "ward", "--thresholds", 0.2, 0.4)
    assert "Predicting ill = yes on 240 rows" in command(*VALIDATE, *more).out
    found = load("m.bnc").validate(new, new["ill"], new["w"], ["ward"], [0.2, 0.4])
    assert pd.read_csv("out/scores.csv").iloc[0].to_dict() == pytest.approx(found.scores.to_dict())
    for name in ("calibration", "thresholds", "subgroups", "drift"):
        written = pd.read_csv(f"out/{name}.csv")
        pd.testing.assert_frame_equal(written, getattr(found, name), check_dtype=False)
    command(*VALIDATE)
    assert [*pd.read_csv("out/scores.csv")] == ["rows", "mean_risk"]
    assert pd.read_csv("out/calibration.csv").empty


def test_the_weighting_can_be_chosen(command, new):
    new.assign(w=50).to_csv("new.csv", index=False)
    weighted = (*VALIDATE, "--target", "ill", "--weight", "w", "--weighting")
    assert "on 6,000 rows" in command(*weighted, "counts").out
    assert "on 120 rows" in command(*weighted, "relative").out


def test_a_files_columns_never_go_by_position(command, new):
    BNCClassifier.from_preset("nb").fit(new[["age", "w"]].to_numpy(), new["ill"]).save("m.bnc")
    new[["age", "ill"]].to_csv("new.csv", index=False)
    assert "columns, 'x0', 'x1'" in command(*VALIDATE, "--target", "ill", status=1).err
    new.rename(columns={"age": "x0", "w": "x1"}).to_csv("new.csv", index=False)
    assert "on 120 rows" in command(*VALIDATE, "--target", "ill").out


def test_an_absent_column_is_reported(command, new):
    new.drop(columns="dose").to_csv("new.csv", index=False)
    said = command(*VALIDATE)
    assert "drifted in dose" in said.out and "--target 'ill'" in said.err
    assert "The rows lack dose" in Path("out/report.html").read_text(encoding="utf-8")


def test_mistakes_write_nothing(command, new):
    assert "Did you mean 'outcome'" in command(*VALIDATE, "--target", "outcom", status=1).err
    assert "not its outcome" in command(*VALIDATE, "--target", "dose", status=1).err
    assert "classes are 'no', 'yes'" in command(*VALIDATE, "--target", "ward", status=1).err
    by_outcome = ("--target", "outcome", "--subgroups", "outcome")
    assert "cannot mark subgroups" in command(*VALIDATE, *by_outcome, status=1).err
    command("fit", "old.csv", "--network", "--out", "m.bnc")
    assert "no class" in command(*VALIDATE, status=1).err
    assert not Path("out").exists()


def test_other_files_are_left_alone(command, new):
    Path("drift.csv").write_text("mine")
    assert "drift.csv exists" in command(*VALIDATE[:-1], ".", status=1).err
    assert "not a folder" in command(*VALIDATE[:-1], "drift.csv", status=1).err
    write_study()
    command("run", "study.yaml", "--out", "out")
    assert "report.html exists" in command(*VALIDATE, status=1).err
