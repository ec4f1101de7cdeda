"""The report stands alone, tells the truth about signs, and keeps users' text as text."""

import csv
from html.parser import HTMLParser
from pathlib import Path

from tests.runs.support import patients, run_study, write_study


class Page(HTMLParser):
    def __init__(self):
        super().__init__()
        self.tags, self.links, self.texts = [], [], []
        self.feed(Path("out/report.html").read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name.endswith(("href", "src"))]

    def handle_data(self, text):
        self.texts.append(text.strip())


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
    assert all(link.startswith("#") for link in page.links)
    assert {name, "<i>x</i>", "$\\frac$", "{{ 7*7 }}", "=1+1", "$a^$", '"q'} <= {*page.texts}
    assert page.tags.count("svg") == 4  # the network, two columns and calibration
    files = list(Path("out").rglob("*.csv"))
    cells = {
        cell for file in files for row in csv.reader(file.read_text().splitlines()) for cell in row
    }
    assert {"'=yes", f"'{name}"} <= cells
    assert not any(cell.startswith(("=", "@")) for cell in cells)


def test_a_model_without_the_signs_is_checked_against_them():
    models = {"signed": {"preset": "bnc-2p"}, "free": {"preset": "nb", "monotone": {}}}
    dataset = {"class_order": ["no", "yes"], "monotone": {"age": "-"}}
    write_study(patients(300), dataset, models=models, exports={"formats": []})
    signed, free = (final.outcome.signs[0] for final in run_study().finals)
    assert (signed["verdict"], signed["enforced"]) == ("holds", True)
    assert (free["verdict"], free["enforced"]) == ("broken", False)
    text = " ".join(Page().texts)
    assert "signed is proved to obey 1 of 1 sign." in text
    assert "free is proved to obey 0 of 1 sign, and breaks 1." in text
    assert "At worst, as age goes from" in text and "contradict" in text
