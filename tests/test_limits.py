"""A message about a limit gives the limit, and a figure that is seen to exceed it."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

from bnlearn_clr import BNCClassifier, CLRClassifier, CPDFactory
from bnlearn_clr._core.messages import with_warnings
from bnlearn_clr._runs.config import load_config
from tests.runs.support import check_study, write_study

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
Y = np.arange(60) % 2


def texts(*sizes):
    """Columns that declare so many states each."""
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            f"x{k}": pd.Categorical(rng.permutation(60) % size, range(size), ordered=True)
            for k, size in enumerate(sizes)
        }
    )


def star(*sizes, cpd="m3", **arguments):
    """The last column, with the others as its parents."""
    *parents, child = rows = texts(*sizes)
    return CPDFactory(model=cpd, **arguments).fit_network([(p, child) for p in parents], rows)


def apart(*sizes):
    return CPDFactory().fit_network([], texts(*sizes))


def naive(X=None, y=Y, **given):
    return BNCClassifier.from_preset("nb").fit(texts(2) if X is None else X, y, **given)


def pooled():
    X = pd.DataFrame({"town": [f"t{k % 1001}" for k in range(6006)]})
    _, said = with_warnings(naive, X, np.arange(6006) % 2)
    raise ValueError(next(note for note in said if "limit" in str(note)))


def entangled():
    """Each pair of five large nodes has a known child."""
    rows = texts(*[70] * 5, *[2] * 10)
    pairs = [(a, b) for a in range(5) for b in range(a)]
    arcs = [(f"x{p}", f"x{5 + k}") for k, pair in enumerate(pairs) for p in pair]
    CPDFactory(model="table").fit_network(arcs, rows).query(
        "x0", dict.fromkeys(rows.columns[5:], 0)
    )


def config(text):
    Path("c.yaml").write_text(text)
    load_config(Path("c.yaml"))


def grid(**values):
    write_study(models={"m": {"type": "bnc", "grid": values}})
    check_study()


def interacting(*sizes):
    X = texts(*sizes)
    return CLRClassifier(interactions={tuple(X): "+"}, monotone=dict.fromkeys(X, "+")).fit(X, Y)


def wide_child():
    X = texts(*[2] * 21)
    arcs = [(parent, "x0") for parent in ["class", *X.columns[1:]]]
    BNCClassifier(structure=arcs, cpd="m3").fit(X, Y).to_sql("t")


def aliases():
    lines = (f"a{k + 1}: &a{k + 1} [{', '.join([f'*a{k}'] * 9)}]" for k in range(5))
    config("\n".join([f"a0: &a0 {'x' * 999}", *lines]))


CASES = {
    "classes": (1_000, lambda: naive(np.zeros((3003, 1)), np.arange(3003) % 1001)),
    "states": (1_000, lambda: BNCClassifier(bins={0: list(range(1000))}).fit(Y[:, None], Y)),
    "pooled states": (1_000, pooled),
    "table": (2**24, lambda: star(257, 256, 128, 2, cpd="table")),
    "parents": (63, lambda: star(*[1] * 64, 2, cpd="table")),
    "exported parents": (63, lambda: CLRClassifier().fit(texts(2, *[1] * 90), Y).export("m.bif")),
    "inference": (2**24, entangled),
    "query": (2**20, lambda: apart(128, 128, 65).query(["x0", "x1", "x2"])),
    "queried nodes": (32, lambda: apart(*[1] * 33).query([f"x{k}" for k in range(33)])),
    "sensitivity": (2**22, lambda: star(*[2] * 23).sensitivity("x22", 1)),
    "table_interval": (2**16, lambda: star(256, 129, 2, cpd="table").table_interval("x2")),
    "query_interval": (2**12, lambda: apart(64, 65).query_interval(["x0", "x1"])),
    "monotone-table": (
        20_000,
        lambda: star(100, 101, 2, cpd="monotone-table", monotone={("x0", "x2"): "+"}),
    ),
    "interacting parents": (20_000, lambda: interacting(3, 3, 3, 3, 3, 3, 3, 3, 3, 2)),
    "coefficients": (5_000, lambda: star(*[1000] * 6, 2)),
    "family's effects": (2**20, wide_child),
    "weight": (1e15, lambda: naive(sample_weight=np.full(60, 1e15 + 1))),
    "confidence": (1e15, lambda: star(2, 2, expert={"x0": {0: 0.5, 1: 0.5}}, confidence=1e15 + 1)),
    "sparse": (4, lambda: naive(sparse.csr_matrix((2**20, 513)))),
    "grid": (1_000, lambda: grid(max_parents=list(range(1, 78)), random_state=list(range(13)))),
    "config": (2**20, lambda: config("#" * (2**20 + 1))),
    "nesting": (20, lambda: config("a: " + "[" * 30 + "]" * 30)),
    "aliases": (2**21, aliases),
}


def assert_figures(error, limit):
    message = str(error.value)
    found = re.findall(r"(?<![\w.])\d+(?:,\d{3})*(?:\.\d+)?(?:e\+\d+)?", message)
    figures = [float(text.replace(",", "")) for text in found]
    assert limit in figures and max(figures) > limit, message


@pytest.mark.parametrize("name", CASES)
def test_the_message_gives_the_limit_and_a_larger_figure(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    limit, exceed = CASES[name]
    with pytest.raises(ValueError) as error:
        exceed()
    assert_figures(error, limit)


@pytest.mark.parametrize(
    ("constant", "file"),
    [
        ("sql.query.MAX_NUMBERS", "m.sql"),
        ("purify.MAX_TERM_CELLS", "m.sql"),
        ("calculator.payload.MAX_CELLS", "m.html"),
    ],
)
def test_so_does_that_of_an_export(constant, file, tmp_path, monkeypatch):
    monkeypatch.setattr(f"bnlearn_clr._explain.{constant}", 7)
    with pytest.raises(ValueError) as error:
        BNCClassifier.from_preset("tan").fit(texts(3, 4), Y).export(tmp_path / file)
    assert_figures(error, 7)


@pytest.mark.parametrize("size", [1, 2, 50])
@pytest.mark.parametrize("signs", [None, {"x0": "+"}])
def test_one_class_has_no_limit_on_its_columns(size, signs, tmp_path):
    X = texts(*[size] * 90)
    model = CLRClassifier(monotone=signs).fit(X, [1] * 60)
    assert (model.predict_proba(X) == 1).all() and (model.predict(X) == 1).all()
    for name in ("m.bif", "m.sql", "m.html"):
        model.export(tmp_path / name)
    model.save(tmp_path / "m.bnc")
