"""The report stands alone, opens with a true verdict, and keeps users' text as text."""

import csv
from html.parser import HTMLParser
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from bnlearn_clr._runs.advice import advice
from bnlearn_clr._runs.verdict import verdict
from bnlearn_clr._validation.findings import _usefulness
from tests.runs.support import patients, read, run_study, write_study


class Page(HTMLParser):
    def __init__(self):
        super().__init__()
        self.tags, self.links, self.ids, self.texts = [], [], [], []
        self.feed(Path("out/report.html").read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name.endswith(("href", "src"))]
        self.ids += [value for name, value in attributes if name == "id"]

    def handle_data(self, text):
        self.texts.append(text.strip())

    @property
    def first_screen(self):
        return " ".join(
            self.texts[self.texts.index("study") : self.texts.index("Record of the run")]
        )


def hold_out(test, train=None, dataset=(), **sections):
    test.to_csv("test.csv", index=False)
    train, dataset = (
        patients(300) if train is None else train,
        {"test": "test.csv", **dict(dataset)},
    )
    write_study(train, dataset, evaluation={"method": "holdout"}, **sections)
    return run_study()


def findings(results):
    return {finding.topic: (finding.status, finding.text) for finding in verdict(results)}


def test_users_text_stays_text():
    frame = patients().replace({"low": "=1+1", "mid": "$a^$", "high": '"q', "yes": "=yes"})
    frame = frame.rename(columns={"dose": "<i>x</i>", "age": "$\\frac$", "smoker": "{{ 7*7 }}"})
    name = "@<script>m</script>"
    dataset = {"class_order": ["no", "=yes"], "monotone": {"$\\frac$": "+"}}
    models = {name: {"structure": ["$\\frac$ -> ill", "ill -> <i>x</i>"], "tables": "local"}}
    write_study(frame, dataset, models=models, exports={"formats": []})
    run_study()
    page = Page()
    assert not {"i", "script", "img", "link"} & {*page.tags}
    assert all(link.startswith(("#", "data:image/png")) for link in page.links)
    assert {name, "<i>x</i>", "$\\frac$", "{{ 7*7 }}", "=1+1", "$a^$", '"q'} <= {*page.texts}
    assert page.tags.count("svg") == 7  # three curves, importances, two effects, the network
    files = list(Path("out").rglob("*.csv"))
    cells = {
        cell for file in files for row in csv.reader(file.read_text().splitlines()) for cell in row
    }
    assert {"'=yes", f"'{name}"} <= cells
    assert not any(cell.startswith(("=", "@")) for cell in cells)


@pytest.mark.usefixtures("no_rendering")
def test_a_model_without_the_signs_is_checked_against_them():
    models = {"signed": {"preset": "bnc-2p"}, "free": {"preset": "nb", "monotone": {}}}
    dataset = {"class_order": ["no", "yes"], "monotone": {"age": "-"}}
    write_study(patients(300), dataset, models=models, exports={"formats": []})
    signed, free = (final.outcome.signs[0] for final in run_study().finals)
    assert (signed["verdict"], signed["enforced"]) == ("holds", True)
    assert (free["verdict"], free["enforced"]) == ("broken", False)
    text = " ".join(Page().texts)
    assert "'signed' is proved to obey 1 of 1 sign." in text
    assert "'free' is proved to obey 0 of 1 sign, and breaks 1." in text
    assert "At worst, as age goes from" in text and "contradict" in text


@pytest.mark.usefixtures("no_rendering")
def test_five_times_a_column_is_the_first_thing_said():
    test = patients(30, seed=1)
    hold_out(test.assign(age=5 * test["age"]))
    assert "Check  Drift  The test rows have drifted in age" in Page().first_screen
    assert "100% of test rows are above 79, against 0% in training" in Page().first_screen
    assert Page().first_screen.index("Drift") < Page().first_screen.index("Log loss")


@pytest.mark.usefixtures("no_rendering")
def test_a_small_hold_out_from_the_same_population_has_no_drift():
    hold_out(patients(30, seed=1))
    assert "no clear drift" in Page().first_screen and "drifted" not in Page().first_screen
    assert read("drift")["psi"].max() > 0.25  # the usual rule alone would have raised an alarm


@pytest.mark.usefixtures("no_report")
def test_the_verdict_names_what_is_wrong_and_only_that():
    models = {"shares": {"type": "class-shares"}, "lr": {"type": "logistic-regression"}}
    train, test = patients(8000), patients(6000, seed=1)
    sound = findings(hold_out(test, train, models=models))
    assert "check" not in [status for status, _ in sound.values()]
    assert "'lr' has" in sound["scores"][1] and "worse by between" in sound["scores"][1]
    Path("out").rename("sound")
    test.loc[(test["smoker"] == "yes") & (test.index % 4 > 0), "ill"] = "yes"
    faulty = findings(hold_out(test, train, models=models))
    assert "too low and too extreme" in faulty["calibration"][1]
    assert "Where smoker is yes" in faulty["subgroups"][1]
    assert "ill (the outcome)" in faulty["drift"][1]


@pytest.mark.usefixtures("no_report")
@pytest.mark.parametrize(("prior", "subject"), [(10, "first"), (1000, "second")])
def test_the_verdict_leaves_the_reference_only_for_a_clearly_better_model(prior, subject):
    models = {"first": {"preset": "nb", "prior": prior}, "second": {"preset": "nb"}}
    results = hold_out(patients(100, seed=1), models=models, exports={"formats": []})
    assert read("summary").set_index("model")["log_loss"].idxmin() == "second"
    assert f"The model named '{subject}' has an AUC" in findings(results)["ranking"][1]
    assert advice(results, []).choice == f"Use this model: the one named '{subject}'."


@pytest.mark.usefixtures("no_report")
def test_the_advice_names_a_clearly_better_model_that_was_not_saved():
    models = {"flat": {"preset": "nb", "prior": 1000}, "lr": {"type": "logistic-regression"}}
    advised = advice(hold_out(patients(200, seed=1), models=models, exports={"formats": []}), [])
    assert advised.choice == "Use this model: the one named 'lr'."
    assert "not saved, and the checks are of the one named 'flat'" in advised.reason


@pytest.mark.usefixtures("no_report")
def test_no_model_is_advised_that_may_be_guessing():
    write_study(patients()[["smoker", "ill"]])
    assert advice(run_study(), []).choice == "Use none of these models yet."


@pytest.mark.usefixtures("no_rendering")
def test_the_points_in_the_folder_give_the_models_odds():
    write_study(exports={"formats": ["html", "sql"]})
    model, X = run_study().finals[0].outcome.fitted, patients().drop(columns="ill")
    points = read("effects/d/nb").set_index(["term", "state"])["points"]
    total = sum(points[name][states].to_numpy() for name, states in model.discretize(X).items())
    no, yes = model.predict_proba(X).T
    np.testing.assert_allclose(total + points.iloc[0], 600 + 20 * np.log2(no / yes / 50))
    page = Page()
    assert f"{points['dose', 'high']:.1f}" in page.texts
    assert {link for link in page.links if link[0] != "#"} == {"models/d/nb.html"}
    assert {link[1:] for link in page.links if link[0] == "#"} <= {*page.ids}


@pytest.mark.parametrize("n_rows", [1, 20])
def test_a_hold_out_of_one_class_is_still_reported(n_rows):
    results = hold_out(patients(seed=1).query("ill == 'no'").head(n_rows))
    assert "all of one class" in findings(results)["ranking"][1]
    assert "nan" not in " ".join(Page().texts).split()


def test_data_of_one_class_are_still_reported():
    write_study(patients(30).assign(ill="no"), exports={"formats": []})
    assert run_study().finals[0].listing is None and "Every fit finished" in Page().first_screen


@pytest.mark.usefixtures("no_report")
def test_too_few_rows_do_not_pass_for_good_calibration():
    status, text = findings(hold_out(patients(20, seed=1)))["calibration"]
    assert status == "note" and "cannot be judged" in text


def test_three_classes_over_time_beside_a_model_without_effects():
    frame = patients(120).assign(day=np.arange(120), copy=lambda own: own["dose"])
    write_study(
        frame,
        {"target": "dose", "time": "day"},
        models={"nb": {"preset": "nb"}, "bare": {"preset": "nb", "prior": None}},
        evaluation={"method": "time", "folds": 2},
        exports={"formats": []},
    )
    results = run_study()
    assert {"ROC curve: dose = low", "effects/d/nb.csv", "P(high) by model 'nb'"} <= {*Page().texts}
    assert (
        results.tables["warnings"]["warning"].str.startswith("No effects were written").sum() == 1
    )


@pytest.mark.parametrize(
    ("gains", "text"),
    [([0, 1, 0, 0], "of 20%."), ([1, 0, 1, 1], "30% to 40%, and at some others.")],
)
def test_the_verdict_names_the_longest_stretch_of_useful_thresholds(gains, text):
    curve = pd.DataFrame({"threshold": [0.1, 0.2, 0.3, 0.4], "net_benefit": gains})
    curve = curve.assign(event="yes", net_benefit_all=0)
    (finding,) = _usefulness(SimpleNamespace(table=lambda *_, **__: curve), "m")
    assert finding.text.endswith(text)
