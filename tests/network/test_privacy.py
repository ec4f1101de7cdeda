"""Attempts to read training rows and their outcomes back. Each also meets a model that it beats."""

import io
import json
import pickle
from functools import cache
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from bnlearn_clr import BNCClassifier, CLRClassifier, CPDFactory, learn_network, load
from bnlearn_clr._cli import main
from bnlearn_clr._cpd_factory.models.curvature import earlier_loss
from bnlearn_clr._cpd_factory.models.design import Design
from bnlearn_clr._io.archive import read_archive
from tests.network.models import SAVED, patients

X, Y = patients()
SIGNS = dict.fromkeys(["v0", "v1", "v2", "v3", "v4", "v5"], "+")
ARCS = [(name, "ill") for name in X]
MODELS = {
    "default": lambda: BNCClassifier().fit(X, Y),
    "signed tan-elr": lambda: BNCClassifier.from_preset("tan-elr", monotone=SIGNS).fit(X, Y),
    "signed bnc-2p": lambda: BNCClassifier.from_preset("bnc-2p", monotone=SIGNS).fit(X, Y),
    "clr": lambda: CLRClassifier().fit(X, Y),
    "clr with blanks": lambda: CLRClassifier(missing="marginalize").fit(
        X.mask(np.eye(*X.shape, dtype=bool)), Y
    ),
    "factory": lambda: CPDFactory().fit_network(ARCS, X.join(Y)),
    "updated": lambda: CPDFactory().fit_network(ARCS, X.join(Y)[:99]).update(X.join(Y)[99:]),
    "learned": lambda: learn_network(
        X.join(Y), factory=CPDFactory(monotone={(name, "ill"): "+" for name in SIGNS})
    ),
    "old clr": lambda: load(SAVED / "v2-patients-clr.model"),
    "old default": lambda: load(SAVED / "v2-patients-default.model"),
}

pytestmark = pytest.mark.filterwarnings("ignore:The data clearly contradict")


@cache
def fitted(name):
    return MODELS[name]()


def network_of(model):
    return getattr(model, "network_", model)._net


def arrays_in(value):
    """Every array that can be reached from an object or from a file's record, in order."""
    found = []

    class Collector(pickle.Pickler):
        def persistent_id(self, item):
            if isinstance(item, np.ndarray):
                found.append(item)

    Collector(io.BytesIO()).dump(value)
    return found


def listings(arrays):
    """Whatever looks like rows of codes beside their weights, as (codes, weights by state)."""
    for codes, weights in pairwise(arrays):
        if codes.ndim == 2 and codes.dtype.kind == "i" and weights.dtype.kind == "f":
            for lines in (codes, codes.T):
                if weights.ndim in (1, 2) and len(lines) == len(weights) > 0:
                    yield lines, weights.reshape(len(lines), -1)


def people_found(arrays, model):
    """How many people are alone in a line of a listing that has at least five of their values.

    Which columns a listing has is read from its margins, so no name in the file need be trusted.
    """
    network, rows, found = network_of(model), X.join(Y), set()
    people = np.array([v.encode(rows[v.name], quietly=True) for v in network.visible]).T
    margins = [np.bincount(column, minlength=40) for column in people.T]
    for lines, weights in listings(arrays):
        own = [np.bincount(abs(column), weights.sum(axis=1), 40)[:40] for column in lines.T[:50]]
        columns = [np.abs(margin - margins).sum(axis=1).argmin() for margin in own]
        alone = {tuple(line) for line in lines[np.isclose(weights.sum(axis=1), 1)]}
        if len(set(columns)) >= 5:
            found |= {i for i, person in enumerate(people[:, columns]) if tuple(person) in alone}
    return len(found)


def outcomes_fixed(arrays, model):
    """For how many people some table of counts has a cell, with their values, of one class only."""
    network, fixed = network_of(model), set()
    target, rows = network.numbers["ill"], X.join(Y)
    people = np.array([v.encode(rows[v.name], quietly=True) for v in network.visible]).T
    for lines, weights in listings(arrays):
        for v, node in enumerate(network.nodes):
            family = [*node.parents, v]
            if (
                target in family
                and network.hidden not in family
                and (*lines.shape[1:], *weights.shape[1:])
                == (
                    len(node.parents),
                    node.variable.size,
                )
            ):
                seen = {(*lines[i], state) for i, state in np.argwhere(weights)}
                other = np.where(np.arange(people.shape[1]) == target, 1 - people, people)
                for i, (own, rival) in enumerate(zip(people, other, strict=True)):
                    if tuple(own[family]) in seen and tuple(rival[family]) not in seen:
                        fixed.add(i)
    return len(fixed)


def test_the_attacks_read_files_of_format_2():
    clr, default = (SAVED / f"v2-patients-{name}.model" for name in ("clr", "default"))
    assert people_found(arrays_in(read_archive(clr)), load(clr)) > 0.95 * len(X)
    for path, share in ((clr, 0.95), (default, 0.2)):
        for held in (read_archive(path), load(path)):
            assert outcomes_fixed(arrays_in(held), load(path)) > share * len(X)


@pytest.mark.parametrize("name", [name for name in MODELS if not name.startswith("old")])
def test_no_row_or_outcome_is_in_memory_in_a_pickle_or_in_a_file(name, tmp_path):
    model = fitted(name)
    if hasattr(model, "effects"):
        model.effects(), model.predict_interval(X[:2])  # which leave nothing behind
    model.save(tmp_path / "model")
    has_frequencies = name in ("signed bnc-2p", "learned")
    for held in (model, pickle.loads(pickle.dumps(model)), read_archive(tmp_path / "model")):
        assert people_found(arrays_in(held), model) == 0
        assert not any(len(X) in array.shape for array in arrays_in(held))  # hashes, say
        assert has_frequencies or outcomes_fixed(arrays_in(held), model) == 0
    node = "v0" if name in ("default", "signed tan-elr") else "ill"
    with pytest.raises(ValueError, match=f"no counts for '{node}'.*give the training rows away"):
        getattr(model, "network_", model).row_counts(node)


@pytest.mark.parametrize("name", ["old clr", "old default"])
def test_an_old_file_opens_with_its_counts_and_is_saved_again_without_them(name, tmp_path):
    old = fitted(name)
    old.save(tmp_path / "model")
    new, arrays = load(tmp_path / "model"), arrays_in(read_archive(tmp_path / "model"))
    assert people_found(arrays, old) == outcomes_fixed(arrays, old) == 0
    assert all(old.network_.row_counts(node).sum().sum() == len(X) for node in [*X, "ill"])
    np.testing.assert_array_equal(new.predict_proba(X), old.predict_proba(X))
    np.testing.assert_allclose(new.predict_interval(X), old.predict_interval(X), atol=0.03)
    np.testing.assert_allclose(new.explain(X, by="term"), old.explain(X, by="term"), atol=1e-6)
    old.network_.save(tmp_path / "network")
    assert outcomes_fixed(arrays_in(read_archive(tmp_path / "network")), old) == 0


def test_a_runs_models_hold_no_rows(tmp_path):
    X.join(Y).to_csv(tmp_path / "rows.csv", index=False)
    config = {
        "version": 1,
        "datasets": {"rows": {"path": "rows.csv", "target": "ill"}},
        "evaluation": {"folds": 2},
        "models": {"default": {}, "clr": {"type": "clr"}},
    }
    (tmp_path / "run.yaml").write_text(json.dumps(config))
    assert main(["run", str(tmp_path / "run.yaml"), "--out", str(tmp_path / "run")]) == 0
    paths = list((tmp_path / "run").rglob("*.bnc"))
    assert len(paths) == 2
    for path in paths:
        arrays, model = arrays_in(read_archive(path)), load(path)
        assert people_found(arrays, model) == outcomes_fixed(arrays, model) == 0


@pytest.mark.parametrize("name", ["default", "clr"])
def test_an_export_holds_nothing_that_the_file_lacks(name, tmp_path):
    fitted(name).save(tmp_path / "model")
    for folder, model in (("fitted", fitted(name)), ("loaded", load(tmp_path / "model"))):
        (tmp_path / folder).mkdir()
        for ending in ("sql", "html", *["bif"] * (name == "default")):
            model.export(tmp_path / folder / f"model.{ending}")
    for path in (tmp_path / "fitted").iterdir():
        assert path.read_bytes() == (tmp_path / "loaded" / path.name).read_bytes()


def test_frequency_tables_and_narrow_logistic_nodes_keep_their_counts():
    for parents in (["v0", "v1"], ["v0", "v1", "v2", "v3", "v4"]):  # 16 and 1,024 configurations
        network = CPDFactory().fit_network([(name, "ill") for name in parents], X.join(Y))
        assert network.row_counts("ill").sum().sum() == len(X)
    with pytest.raises(ValueError, match="no counts"):
        CLRClassifier().fit(X[["v0", "v1"]], Y).network_.row_counts("ill")


def test_the_curvature_does_not_spell_out_the_one_person_with_a_rare_state():
    """In X'WX, the line of a state that one person showed is a multiple of that person's row."""
    rows = X.assign(ward=["x"] + ["a", "b"] * (len(X) // 2 - 1) + ["a"]).astype(str)
    network = network_of(CLRClassifier().fit(rows, Y))
    node = network.node("ill")
    design = Design(network.family(node, network.provenance.specs[network.numbers["ill"]]))
    codes = np.array([v.encode(rows[v.name]) for v in network.parents(node)])
    matrix = design.matrix(codes.T).toarray()[:-1]
    exact = matrix.T @ (matrix * node.cpd.probabilities(codes).prod(axis=1, keepdims=True))
    held = earlier_loss(design, node.counts, cumulative=True).hessian()

    def values_read(hessian):
        line = hessian[-1, :-2] / hessian[-1, 0]
        return np.count_nonzero((line[1:] > 0.5) & (matrix[0, 1:-2] == 1))

    assert values_read(exact) == matrix[0, 1:-2].sum() > 4
    assert values_read(held) <= 1


def test_the_noise_behind_the_defaults_draws_cannot_be_taken_out(monkeypatch):
    """The draws are linear in their noise, so whoever knew that could solve them for X'WX."""

    def unexplained(model):
        draws = model._effects.model.uncertainty.terms[1].draws[..., 0].T.astype(float)
        noise = np.random.default_rng(0).standard_normal((40, len(draws))).T
        return np.linalg.lstsq(noise, draws, None)[1].sum() / (draws**2).sum()

    assert unexplained(BNCClassifier().fit(X[["v0", "v1"]], Y)) > 0.7
    monkeypatch.setattr("bnlearn_clr._terms.fitting.draws._seed", lambda model: 0)
    assert unexplained(BNCClassifier().fit(X[["v0", "v1"]], Y)) < 0.3


def test_a_sparse_interaction_is_centred_on_its_rows_but_holds_only_pairs(tmp_path, monkeypatch):
    monkeypatch.setattr("bnlearn_clr._terms.counts.MOST_COUNTED_CONFIGURATIONS", 100)
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.integers(5, size=(600, 3)) - 2, columns=list("abc"))
    score = 1.5 * np.sign(rows["a"] * rows["b"]) + 3 * np.sign(rows.prod(axis=1))
    model = BNCClassifier().fit(rows, score + rng.logistic(size=600) > 0)
    model.save(tmp_path / "model")
    assert max(len(scope["nodes"]) for scope in read_archive(tmp_path / "model")["counts"]) == 2
    loaded = load(tmp_path / "model")
    parts, effects = loaded.explain(rows, by="term"), loaded.effects()
    pd.testing.assert_frame_equal(effects, model.effects())
    np.testing.assert_allclose(parts.drop(columns="intercept").mean(), 0, atol=1e-9)
    risks = model.predict_proba(rows)
    np.testing.assert_allclose(parts.sum(axis=1), np.log(risks[:, 1] / risks[:, 0]), atol=1e-8)
    sizes = parts.abs().mean()
    shares = [
        sum(sizes[term] / len(own) for term, own in effects.attrs["columns"].items() if name in own)
        for name in rows
    ]
    np.testing.assert_allclose(loaded.feature_importances_, shares / np.sum(shares))
    assert effects.query("term == 'a * b * c'")["rows"].sum() == pytest.approx(600)


def test_a_wide_node_whose_parents_all_interact_keeps_its_effects_but_not_their_rows(tmp_path):
    rows, grade = X > 1, np.digitize(X.sum(axis=1) + 6 * Y, [12, 18])
    rows = rows.assign(v0=X["v0"], v1=X["v1"], v2=X["v2"], v3=X["v3"])
    arcs = [*((name, "ill") for name in rows.columns[:7]), ("ill", "v7")]
    model = BNCClassifier(structure=arcs, cpd={"ill": "m2"}).fit(rows, pd.Series(grade, name="ill"))
    model.save(tmp_path / "model")
    assert max(len(scope["nodes"]) for scope in read_archive(tmp_path / "model")["counts"]) == 1
    parts = load(tmp_path / "model").explain(rows, by="term")
    assert " * ".join(rows.columns[:7]) in parts
    np.testing.assert_allclose(parts.drop(columns="intercept").mean(), 0, atol=1e-9)
    logs = np.log(model.predict_proba(rows))
    np.testing.assert_allclose(parts.sum(axis=1), logs[:, 2] - logs[:, 0], atol=1e-8)


def test_a_run_lists_a_wide_nodes_table_without_its_rows(tmp_path):
    rows = X[["v0", "v1", "v2", "v3", "v4"]].assign(v5=X["v5"] // 2, ill=Y)
    rows.to_csv(tmp_path / "rows.csv", index=False)
    config = {
        "version": 1,
        "datasets": {"rows": {"path": "rows.csv"}},
        "evaluation": {"folds": 2},
        "models": {"net": {"type": "network", "arcs": [list(arc) for arc in ARCS[:6]]}},
    }
    (tmp_path / "run.yaml").write_text(json.dumps(config))
    assert main(["run", str(tmp_path / "run.yaml"), "--out", str(tmp_path / "run")]) == 0
    cells = pd.read_csv(tmp_path / "run/tables/rows/net.csv")
    assert cells["rows"].isna().equals(cells["node"] == "ill") and len(cells) > 4096
