"""The shipped configs are valid as they are, and run. The slow ones are given fewer fits."""

import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pgmpy.readwrite import BIFReader

from bnlearn_clr import check_monotone, load, read_network
from tests.runs.support import ROOT

CONFIGS = ROOT / "configs"
TWO_FOLDS = ("--set", "evaluation.folds=2")


def test_each_has_a_test():
    names = {f"test_{path.stem.replace('-', '_')}" for path in CONFIGS.glob("*.yaml")}
    assert names <= globals().keys()


@pytest.mark.parametrize("name", ["expert", "few-rows", "flood", "follow-up", "quickstart"])
def test_each_suits_its_data(command, name):
    assert "is valid" in command("run", CONFIGS / f"{name}.yaml", "--check").out


def test_quickstart(command):
    out = command("run", CONFIGS / "quickstart.yaml", *TWO_FOLDS).out
    assert "Log loss" in out and "  glucose -> class  (+)" in out
    scores = pd.read_csv("runs/quickstart/summary.csv", index_col="model")["log_loss"]
    assert scores["bnc-2p"] < min(0.52, scores["naive-bayes"])
    assert scores["default"] < 0.5 and "minus the one named 'default'" in out
    calculator = Path("runs/quickstart/models/pima/default.html")
    assert f"Calculator: {calculator}" in out and "BMI (kg/m²)" in calculator.read_text("utf-8")
    assert "<h1>Risk of diabetes" in calculator.read_text("utf-8")
    exported = BIFReader("runs/quickstart/models/pima/bnc-2p.bif").get_model()
    model = load("runs/quickstart/models/pima/bnc-2p.bnc")
    assert sorted(exported.edges) == list(model.network_.arcs)
    table = exported.get_cpds("class").get_values().T
    np.testing.assert_array_equal(table, model.network_.table("class"))


def test_paper(command):
    Path("small").mkdir()
    pd.read_csv(ROOT / "data/iris.csv").iloc[::3, -3:].to_csv("small/iris.csv", index=False)
    pd.read_csv(ROOT / "data/vote.csv").iloc[:60, -4:].to_csv("small/vote.csv", index=False)
    Path("small/README.md").write_text("not data")
    fewer = (*TWO_FOLDS, "--set", "datasets.all.subgroups=[]", "--set", "evaluation.thresholds=0.5")
    out = command("run", CONFIGS / "paper.yaml", "--data", "small", *fewer).out
    assert "Error against the model named 'bnc-2p'" in out and "CLL by data set" in out
    table = pd.read_csv("runs/paper/comparison.csv").query("model != 'bnc-2p'")
    assert len(table) == 2 * 12 and table.notna().all(axis=None)
    assert (table["wins"] + table["ties"] + table["losses"] == 2).all()
    assert Path("runs/paper/report.html").read_text(encoding="utf-8").count("<svg") == 2 * 12


def test_few_rows(command):
    command(
        "run",
        CONFIGS / "few-rows.yaml",
        "--set",
        "evaluation.sizes=[2, 10]",
        "--set",
        "evaluation.repeats=4",
    )
    loss = pd.read_csv("runs/few-rows/summary.csv", index_col=["model", "train_rows"])["log_loss"]
    assert loss["with-signs", 10] < loss["without-signs", 10]
    assert "Log loss on breast" in Path("runs/few-rows/report.html").read_text(encoding="utf-8")


def test_expert(command):
    command("run", CONFIGS / "expert.yaml", *TWO_FOLDS)
    model = load("runs/expert/models/pima/expert.bnc")
    assert [f"{u} -> {v}" for u, v in model.network_.arcs] == model.structure
    assert len(model.monotone) == 9 and check_monotone(model, model.monotone).empty


def test_follow_up(command):
    out = command("run", CONFIGS / "follow-up.yaml", *TWO_FOLDS).out
    assert "The event is class = yes within 5 years." in out
    loss = pd.read_csv("runs/follow-up/summary.csv", index_col="model")["log_loss"]
    assert max(loss["default"], loss["scorecard"]) < loss["kaplan-meier"] - 0.03


def test_flood(command):
    """The tutorial's commands, and what it says of them."""
    shutil.copytree(CONFIGS, "configs")
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/tutorial.md").read_text("utf-8"), re.S)
    start, *lines = (line.split()[1:] for line in "".join(blocks).splitlines())
    out = command(*start, *TWO_FOLDS).out
    assert "'blocked' in 28 of 80 rows" in out and "break a sign in flood" in out
    gaps = pd.read_csv("runs/flood/differences.csv", index_col="model")
    assert gaps.loc["expert-alone", "difference_upper"] < 0
    assert len([command(*line) for line in lines]) == 4
    assert load("flood.bnc").row_counts("drains").sum().sum() == pytest.approx(120)
    assert read_network("flood.xdsl").arcs == read_network("configs/flood.net").arcs
