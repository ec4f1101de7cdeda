"""A report leaves nothing out unnamed: no term of the score, no class, no cell at fault."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bnlearn_clr import BNCClassifier
from bnlearn_clr._runs.report import effects
from tests.runs.support import patients, read, run_study, write_study


@pytest.mark.usefixtures("no_rendering")
def test_the_tables_shown_and_those_named_add_up_to_the_score(monkeypatch):
    monkeypatch.setattr(effects, "_MOST_CELLS", 3)
    write_study(models={"m": {"preset": "tan"}}, exports={"formats": []})
    model, X = run_study().finals[0].outcome.fitted, patients().drop(columns="ill")
    page = Path("out/report.html").read_text("utf-8")
    shown = re.findall(r"<h4>([^<]*) <small>[^<]* points</small>", page)
    named = re.findall(r"<span>([^<]*)</span> \([^<]* points\)", page)
    assert any(" * " in name for name in named) and not {*shown} & {*named}
    points, states = read("effects/d/m").set_index(["term", "state"])["points"], model.discretize(X)
    total = points.iloc[0] + sum(
        points[name][states[name.split(" * ")].astype(str).agg(" * ".join, axis=1)].to_numpy()
        for name in [*shown[1:], *named]
    )
    no, yes = model.predict_proba(X).T
    np.testing.assert_allclose(total, 600 + 20 * np.log2(no / yes / 50))


@pytest.mark.usefixtures("no_rendering")
@pytest.mark.parametrize("n_classes", [4, 13])
def test_the_rarest_class_is_drawn_and_those_that_are_not_are_named(n_classes):
    names = [f"kind-{letter}" for letter in "abcdefghijklm"[:n_classes]]
    y = pd.Series(np.repeat(names, np.arange(n_classes, 0, -1) * 4), name="y")
    X = pd.DataFrame({"x": np.random.default_rng(0).choice([*"pq"], len(y))})
    BNCClassifier.from_preset("nb").fit(X, y).validate(X, y).export("page.html")
    page = Path("page.html").read_text("utf-8")
    drawn = re.findall(r"<figcaption>Calibration: y = (kind-.)", page)
    assert len(drawn) == min(n_classes, 10) and {names[0], names[-1]} <= {*drawn}
    assert all(f"Flagging y = {name}" in page for name in drawn)
    rest = ", ".join(name for name in names if name not in drawn)
    assert (f"Those of {rest} are in" in page) == bool(rest)


@pytest.mark.usefixtures("no_rendering")
def test_the_picture_of_a_fault_comes_first_and_names_it():
    X = pd.DataFrame({"x": np.repeat([*"pq"], 1000)})
    fitted, seen = ([799, 199, 2, 150, 650, 200], [770, 190, 40, 157, 681, 162])
    before, after = (pd.Series(np.repeat([*"abcabc"], n), name="y") for n in (fitted, seen))
    BNCClassifier.from_preset("nb").fit(X, before).validate(X, after).export("page.html")
    captions = re.findall(r"<figcaption>Calibration: ([^<]*)", Path("page.html").read_text("utf-8"))
    assert captions[0] == "y = c (too extreme)" and len(captions) == 3
