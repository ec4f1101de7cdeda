"""Every Python example in the manual runs, and every link leads somewhere."""

import inspect
import re
from pathlib import Path
from unittest.mock import patch

import pytest

import bnlearn_clr
from bnlearn_clr._cpd_factory.models import MODELS
from bnlearn_clr._estimators.methods import LEARNERS
from bnlearn_clr._hill_climber.scores import CRITERIA

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if EXAMPLE.search(page.read_text())], ids=lambda page: page.name
)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    with patch.dict(CRITERIA), patch.dict(MODELS), patch.dict(LEARNERS):  # examples add to them
        for example in EXAMPLE.findall(page.read_text()):
            exec(compile(example, page.name, "exec"), names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)#\s]+)", EXAMPLE.sub("", page.read_text())):
        assert (page.parent / link).exists(), link


@pytest.mark.parametrize("name", ["BNCClassifier", "CLRClassifier", "CPDFactory", "Network"])
def test_the_reference_names_every_public_member(name):
    kind, reference = getattr(bnlearn_clr, name), (ROOT / "docs/api.md").read_text()
    own = [base for base in kind.__mro__ if base.__module__.startswith("bnlearn_clr")]
    members = {
        *inspect.signature(kind).parameters,
        *(member for base in own for member in vars(base)),
    }
    public = {member for member in members if not re.match(r"_|set_\w+_request", member)}
    assert not [member for member in public if not re.search(rf"`{member}\b", reference)]
