"""Each kind of report prints whole on A4, reads on a phone, and has a link to every section."""

import re
from collections import Counter
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bnlearn_clr import BNCClassifier
from tests.runs.support import ROOT, followed, patients, run_study, write_study

NB, BASELINE = {"preset": "nb"}, {"type": "logistic-regression"}
LONG = "a_label_with_no_space_that_is_far_wider_than_any_phone"
SHADE = (0xFD, 0xEE, 0xE2)  # of whatever needs a check
TWO_FOLDS = {"folds": 2}


def drift():
    train, test = (patients(200, seed).replace({"mid": LONG}) for seed in (0, 1))
    test.assign(age=test["age"] + 30).to_csv("test.csv", index=False)
    dataset = {"test": "test.csv", "subgroups": ["dose"], "monotone": {"age": "+"}}
    sections = {"evaluation": {"method": "holdout"}, "exports": {"formats": []}}
    write_study(train, dataset, models={"m": {"preset": "bnc-2p"}}, **sections)
    return ["once the checks below", "have drifted in age", "Does it obey the signs?", "The points"]


def curve():
    evaluation = {"method": "learning-curve", "sizes": [20, 60], "repeats": 2}
    write_study(models={"nb": NB, "lr": BASELINE}, evaluation=evaluation | {"metrics": ["error"]})
    return ["Use this model", "from 60 training rows", "summary.csv"]


def several():
    patients(seed=1).to_csv("other.csv", index=False)
    datasets = {name: {"path": f"{name}.csv", "target": "ill"} for name in ("data", "other")}
    evaluation = TWO_FOLDS | {"metrics": ["log_loss"]}
    write_study(datasets=datasets, models={"nb": NB, "lr": BASELINE}, evaluation=evaluation)
    return ["averaged over 2 data sets", "Wilcoxon p"]


def costs():
    metrics = ["cost", "log_loss", "cll", "error", "brier", "auc", "calibration_error", "rps"]
    dataset = {"costs": {"no": {"yes": 1}, "yes": {"no": 4}}}
    models = {"default": NB, LONG: BASELINE}
    write_study(None, dataset, models=models, evaluation=TWO_FOLDS | {"metrics": metrics})
    return ["Use this model", "flag from a risk of 20%", "against 0.433 for flagging all"]


def ordered():
    frame = patients(200)
    frame["ill"] = pd.cut(frame["age"] + 20 * (frame["ill"] == "yes"), 3, labels=[*"abc"])
    write_study(frame, {"class_order": [*"abc"]}, evaluation=TWO_FOLDS)
    return ["a given class or higher"]


def censored():
    write_study(
        followed(),
        {"follow_up": "years", "horizon": 5},
        models={"m": {"interactions": {}}},
        evaluation=TWO_FOLDS,
    )
    return ["were censored before then", "within 5 years"]


def failed():
    rows = [("a", "a", "no"), ("b", "b", "yes")] * 10 + [("a", "b", "no")]
    write_study(pd.DataFrame(rows, columns=["u", "v", "ill"]), models={"m": NB | {"prior": None}})
    return ["Use none of these models yet", "Fits that failed"]


def expert():
    signs = {"drains -> flood": "+"}
    dataset = {"path": str(ROOT / "configs/flood.csv"), "id": "storm", "monotone": signs}
    model = {"type": "network", "expert": str(ROOT / "configs/flood.net")}
    sections = {"models": {"m": model}, "evaluation": TWO_FOLDS, "exports": {"formats": []}}
    write_study(datasets={"d": dataset}, **sections)
    return ["after the rows", "The expert's numbers break a sign"]


@pytest.fixture(scope="module")
def tab(browser):
    phone = {"width": 360, "height": 640}
    return browser.new_context(offline=True, viewport=phone).new_page()


def letters(text):
    """Paper breaks lines anywhere, and its text has no trace of some spaces and hyphens."""
    return re.sub(r"[\s\-\ufffe\x02]", "", text)


def check_paper(tab):
    """What lies beyond a sheet's edge is not in the file, or else makes the whole sheet shrink."""
    sheets = pytest.importorskip("pypdfium2").PdfDocument(tab.pdf(format="A4"))
    printed = letters("".join(sheet.get_textpage().get_text_range() for sheet in sheets))
    cells = tab.locator("td, tbody th, h2, h3, h4").all_text_contents()
    assert not [cell for cell, n in Counter(map(letters, cells)).items() if printed.count(cell) < n]
    pixels = sheets[0].render(scale=0.5, rev_byteorder=True).to_numpy()[..., :3]
    assert np.all(pixels == SHADE, axis=-1).any() == bool(tab.locator(".check").count())
    tab.emulate_media(media="print")
    tab.set_viewport_size({"width": 688, "height": 1000})  # A4, within the margins
    assert tab.evaluate("document.documentElement.scrollWidth") <= 688
    tab.emulate_media(media="null")


def check_phone(tab):
    tab.set_viewport_size({"width": 360, "height": 640})
    assert tab.evaluate("document.documentElement.scrollWidth") <= 360
    hidden = tab.evaluate(
        """() => {
            for (const box of document.querySelectorAll(".scroll")) box.scrollLeft = 1e4;
            return [...document.querySelectorAll("tbody th, figure svg")].filter(label => {
                const {left, right} = label.getBoundingClientRect();
                return left < 0 || right > innerWidth || label.scrollWidth > label.clientWidth + 1;
            }).map(label => label.textContent);
        }"""
    )
    assert not hidden


def check_links(tab):
    links = tab.eval_on_selector_all("nav a", "links => links.map(a => [a.hash, a.textContent])")
    assert links == tab.eval_on_selector_all("h2", "hs => hs.map(h => ['#' + h.id, h.textContent])")
    for link in tab.eval_on_selector_all("a[href^='#']", "links => links.map(a => a.hash)"):
        assert tab.locator(f"h2{link}, h3{link}").count() == 1, link


def check(tab, path, phrases):
    tab.goto(Path(path).resolve().as_uri())
    text = tab.inner_text("body")
    assert not [phrase for phrase in phrases if phrase not in text]
    assert "model default" not in text and "nan" not in text.split()
    check_links(tab)
    check_phone(tab)
    check_paper(tab)


@pytest.mark.parametrize("study", [drift, curve, several, costs, ordered, censored, failed, expert])
def test_the_report_of_a_run(tab, study):
    phrases = study()
    run_study()
    check(tab, "out/report.html", phrases)


@pytest.mark.parametrize("has_outcomes", [True, False])
def test_the_page_of_validate(tab, has_outcomes):
    train, test = (patients(200, seed).replace({"mid": LONG}) for seed in (0, 1))
    model = BNCClassifier.from_preset("nb").fit(train.drop(columns="ill"), train["ill"])
    y = test.pop("ill") if has_outcomes else None
    model.validate(test.assign(age=test["age"] + 30), y, subgroups=["dose"]).export("page.html")
    check(tab, "page.html", ["have drifted in age", f"20% · {LONG}", "subgroups.csv"])
