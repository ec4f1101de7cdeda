"""The manual's examples run, its links lead somewhere, and it names all that is public."""

import inspect
import re
from pathlib import Path
from unittest.mock import patch

import pytest

import bnlearn_clr
from bnlearn_clr._cpd_factory.models import MODELS
from bnlearn_clr._hill_climber.scores import CRITERIA

ROOT = Path(__file__).parents[1]
MANUAL = sorted(ROOT.glob("docs/*.md"))
PAGES = [*sorted(ROOT.glob("*.md")), *MANUAL, *sorted(ROOT.glob("benchmarks/*.md"))]
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)


def read(page):
    return page.read_text(encoding="utf-8")


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", read(page))


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def name(page):
    return page.relative_to(ROOT).as_posix()


@pytest.mark.parametrize("page", [page for page in PAGES if EXAMPLE.search(read(page))], ids=name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    with patch.dict(CRITERIA), patch.dict(MODELS):  # examples add to them
        for example in EXAMPLE.findall(read(page)):
            exec(compile(example, page.name, "exec"), namespace)


@pytest.mark.parametrize("page", PAGES, ids=name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    readme = read(ROOT / "README.md")
    assert not [page for page in MANUAL if f"({name(page)})" not in readme]


def test_the_architecture_page_follows_the_source():
    page, package = prose(ROOT / "docs/architecture.md"), ROOT / "bnlearn_clr"
    folders = {path.parent.name for path in package.glob("*/__init__.py")}
    assert set(re.findall(r"(?m)^\| `(\w+)` \|", page)) == folders
    for path in re.findall(r"`([\w.]+/[\w./]*)`", page):
        assert (package / path).exists() or (ROOT / path).exists(), path


def test_pages_that_the_source_mentions_exist():
    files = [*ROOT.glob("bnlearn_clr/**/*.py"), *ROOT.glob("configs/*.yaml")]
    mentioned = {path for file in files for path in re.findall(r"\w+/[\w-]+\.md", read(file))}
    assert mentioned and not [path for path in mentioned if not (ROOT / path).exists()]


@pytest.mark.parametrize("kind", ["BNCClassifier", "CLRClassifier", "CPDFactory", "Network"])
def test_the_reference_names_every_public_member(kind):
    kind, reference = getattr(bnlearn_clr, kind), read(ROOT / "docs/api.md")
    bases = [base for base in kind.__mro__ if base.__module__.startswith("bnlearn_clr")]
    members = {
        *inspect.signature(kind).parameters,
        *(member for base in bases for member in vars(base)),
    }
    public = {member for member in members if not re.match(r"_|set_\w+_request", member)}
    assert not [member for member in public if not re.search(rf"`{member}\b", reference)]
