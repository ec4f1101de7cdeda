"""Terms add up to the log-odds, and each says only what its own columns do."""

import itertools
import math
from collections import defaultdict

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit

from benchmarks.effects import error_and_coverage
from bnlearn_clr import BNCClassifier, CLRClassifier, load
from bnlearn_clr._explain.purify import Purifier
from tests.problems import mixed_problem, random_problem

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
preset = BNCClassifier.from_preset
SUMMED = {"missing": "marginalize"}
MODELS = {
    "default": BNCClassifier(**SUMMED),
    "default on a given graph": BNCClassifier(structure="tan", tables="smooth", **SUMMED),
    "tan": preset("tan", **SUMMED),
    "tan with blank states": preset("tan"),
    "bnc-3p": preset("bnc-3p", **SUMMED),
    "logistic tables": preset("bnc-2p", cpd="m2", monotone={"a": "+"}, **SUMMED),
    "tan-elr": preset("tan-elr", **SUMMED),
    "softmax": CLRClassifier(model="m1", **SUMMED),
    "full table": CLRClassifier(model="table", **SUMMED),
}


def with_blanks(X, share=0.1, seed=0):
    return X.mask(np.random.default_rng(seed).random(X.shape) < share)


def log_odds(model, X, label, against):
    found = dict(zip(model.classes_, model.predict_proba(X).T, strict=True))
    return np.log(sum(found[k] for k in label) / sum(found[k] for k in against))


def assert_promises(model, X, weights=None, **pair):
    """Everything but the sum: centred, local, and the same as the tables of `effects`."""
    parts, effects = model.explain(X, by="term", **pair), model.effects()
    columns, states = effects.attrs["columns"], model.discretize(X)
    assert list(columns)[: 1 + X.shape[1]] == ["intercept", *X]
    assert list(parts)[: len(columns)] == list(columns)
    assert parts["intercept"].nunique() == 1
    counts = np.ones(len(X)) if weights is None else weights
    values, blanks = states.to_dict("list"), states.isna()
    tables = defaultdict(dict)
    for line in effects.to_dict("records"):
        cell = line["state"] if len(columns[line["term"]]) > 1 else (line["state"],)
        tables[line["term"]][cell] = line
    for name, members in list(columns.items())[1:]:
        entries, blank = parts[name].to_numpy(), np.any([blanks[c] for c in members], axis=0)
        assert abs(np.average(entries, weights=counts)) < 1e-9
        assert (entries[blank] == 0).all()
        rows_by_cell = defaultdict(list)
        for row in np.flatnonzero(~blank):
            rows_by_cell[tuple(values[column][row] for column in members)].append(row)
        for cell, rows in rows_by_cell.items():
            line = tables[name][cell]
            assert len(set(entries[rows])) == 1
            assert math.isclose(line["rows"], counts[rows].sum(), rel_tol=1e-7)
            assert "class" in line or math.isclose(line["effect"], entries[rows[0]], rel_tol=1e-7)
    return parts


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("name", MODELS)
def test_terms_keep_their_promises_with_blanks(name, n_classes, tmp_path, monkeypatch):
    monkeypatch.setattr("bnlearn_clr._network.draws.N_DRAWS", 5)
    X, y = random_problem(3, n_rows=300, n_classes=n_classes)
    X, model = with_blanks(X), MODELS[name]
    model.fit(X, y).save(tmp_path / "model")
    parts = assert_promises(model, X)
    expected = log_odds(model, X, [n_classes - 1], [0])
    np.testing.assert_allclose(parts.sum(axis=1), expected, rtol=0, atol=1e-9)
    if "summed out" in parts:
        assert (parts["summed out"][X.notna().all(axis=1).to_numpy()] == 0).all()
    loaded = load(tmp_path / "model")
    pd.testing.assert_frame_equal(loaded.explain(X, by="term"), parts, check_exact=True)
    pd.testing.assert_frame_equal(loaded.effects(), model.effects(), check_exact=True)


@given(st.integers(0, 10**6), st.integers(2, 4), st.sampled_from(["tan", "bnc-3p", "hgc"]))
def test_any_pair_of_classes_adds_up_on_new_rows(seed, n_classes, name):
    X, y = random_problem(seed, n_rows=40, n_classes=n_classes)
    shares = {label: 1 / y.nunique() for label in y.unique()}
    model = preset(name, class_prior=shares).fit(X, y)
    new = with_blanks(random_problem(seed + 1)[0], seed=seed)
    logs = dict(zip(model.classes_, np.log(model.predict_proba(new).T), strict=True))
    for label, against in itertools.product(model.classes_, repeat=2):
        parts = model.explain(new, by="term", label=label, against=against).to_numpy()
        np.testing.assert_allclose(
            parts.sum(axis=1), logs[label] - logs[against], rtol=0, atol=1e-9
        )


@pytest.mark.parametrize("model", [BNCClassifier(), CLRClassifier(), preset("tan")], ids=repr)
def test_weighted_columns_of_every_type(model):
    X, y = mixed_problem()
    weights = np.random.default_rng(0).integers(1, 4, len(X))
    X = X.assign(constant=1, age=X["age"].mask(X.index % 9 == 0, -9))
    model.set_params(special_values={"age": [-9]})
    parts = assert_promises(model.set_params(weighting="counts").fit(X, y, weights), X, weights)
    np.testing.assert_allclose(parts.sum(axis=1), logit(model.predict_proba(X)[:, 0]), atol=1e-9)
    assert model.class_order_[-1] == model.classes_[0] == "ill"
    assert not parts["constant"].any()
    assert model.explain(X[:0], by="term").empty


@pytest.mark.parametrize("class_prior", [None, {0: 0.7, 1: 0.2, 2: 0.1}])
def test_an_ordinal_node_is_explained_by_its_curves(class_prior):
    X, y = random_problem(1, n_rows=300, n_classes=3)
    signs, pairs = {"a": "+", "b": "+"}, {("a", "b"): "+"}
    model = CLRClassifier(model="m3", monotone=signs, interactions=pairs, class_prior=class_prior)
    assert_promises(model.fit(X, y), X)
    assert set(model.effects()["class"]) == {1, 2}
    X = with_blanks(X)
    for pair, sides, nearest in [
        ({}, ([2], [0, 1]), 1),
        ({"label": 1}, ([1, 2], [0]), 0),
        ({"label": 1, "against": 2}, ([0, 1], [2]), 2),
        ({"label": 0}, ([0], [1, 2]), 1),
    ]:
        parts = model.explain(X, by="term", **pair)
        np.testing.assert_allclose(parts.sum(axis=1), log_odds(model, X, *sides), atol=1e-9)
        assert parts.index[0][2] == nearest
        assert ("class prior" in parts) == bool(class_prior)


def test_a_wide_node_has_only_the_interactions_that_it_was_given():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(3, size=(400, 70))).add_prefix("x")
    y = X["x0"] * X["x1"] + X["x1"] * X["x2"] + rng.logistic(size=400) > 2
    pairs = {("x0", "x1"): "+", ("x1", "x2"): "+"}
    model = CLRClassifier(monotone=dict.fromkeys(["x0", "x1", "x2"], "+"), interactions=pairs)
    model.fit(X, y)
    X = X.astype(float).assign(x5=np.nan)
    parts = model.explain(X, by="term")
    assert set(parts) - set(X) == {"intercept", "x0 * x1", "x1 * x2", "summed out"}
    np.testing.assert_allclose(parts.sum(axis=1), logit(model.predict_proba(X)[:, 1]), atol=1e-9)


def test_a_full_table_of_many_columns_has_one_interaction():
    X, y = random_problem(0, n_rows=300, n_columns=9, most_states=2)
    whole = X.assign(constant=1)
    parts = CLRClassifier(model="table").fit(whole, y).explain(whole, by="term")
    assert list(parts) == ["intercept", *whole, " * ".join(X)]


def test_an_interaction_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr("bnlearn_clr._explain.purify.MAX_TERM_CELLS", 3)
    with pytest.raises(ValueError, match=r"interaction of .* cells, and the limit is 3"):
        preset("tan").fit(*random_problem(0)).effects()


def test_a_wide_logistic_child_of_the_class_is_refused():
    X = pd.DataFrame(np.random.default_rng(0).integers(3, size=(60, 14))).add_prefix("x")
    arcs = [(name, "x0") for name in ["class", *X.columns[1:]]]
    model = BNCClassifier(structure=arcs, tables="local", cpd="m1")
    model.fit(X, pd.Series(X.index % 2, name="class"))
    with pytest.raises(ValueError, match="'x0' ties its parents' effects together"):
        model.effects()
    assert not hasattr(model, "feature_importances_")


def test_an_ordinal_class_with_children_is_explained_class_by_class():
    X, y = random_problem(2, n_rows=200, n_classes=3)
    arcs = [("a", "class"), ("b", "class"), ("class", "c"), ("d", "c")]
    model = BNCClassifier(structure=arcs, tables="local", cpd="m3", monotone={"a": "+"}).fit(X, y)
    parts = assert_promises(model, X)
    np.testing.assert_allclose(parts.sum(axis=1), log_odds(model, X, [2], [0]), atol=1e-9)
    assert set(model.effects()["class"]) == {0, 1, 2}


def test_entries_are_the_least_squares_parts_under_the_training_rows():
    X, y = random_problem(5, n_rows=600, n_columns=3)
    model = CLRClassifier(model="table").fit(X, y)
    assert len(X.drop_duplicates()) == X.nunique().prod()
    parts, total = model.explain(X, by="term"), logit(model.predict_proba(X)[:, 1])

    def best_sum(values, scopes):
        design = np.hstack([pd.get_dummies(X.groupby(list(own)).ngroup()) for own in scopes])
        return design @ np.linalg.lstsq(1.0 * design, values)[0]

    residual = total - best_sum(total, ["ab", "ac", "bc"])
    np.testing.assert_allclose(parts["a * b * c"], residual, atol=1e-8)
    for name in ("a * b", "a * c", "b * c"):
        assert parts[name].abs().max() > 0.01
        np.testing.assert_allclose(best_sum(parts[name], name[::4]), 0, atol=1e-8)


def correlated(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 4)) + rng.normal(size=(n_rows, 1)), columns=[*"abcd"])
    return X, rng.logistic(size=n_rows)


def test_arcs_that_serve_only_the_joint_give_no_interaction():
    X, noise = correlated(1_000)
    model = BNCClassifier().fit(X, X["a"] - X["b"] + X["c"] * X["d"] + noise > 0)
    fitted = {tuple(model.network_.nodes[v] for v in t.nodes) for t in model._effects.model.terms}
    shown = set(model.effects().attrs["columns"].values())
    assert shown == fitted and ("c", "d") in shown
    linked = {tuple(sorted(arc)) for arc in model.network_.arcs if model.class_name_ not in arc}
    assert linked - shown


def test_interactions_neither_break_a_sign_nor_roughen_a_number(tmp_path, monkeypatch):
    X, noise = correlated(1_500)
    y = 4 * expit(3 * X["a"]) * expit(-3 * X["b"]) + X["c"] * X["d"] + noise > 1
    BNCClassifier(monotone={"a": "+"}).fit(X, y).save(tmp_path / "model")

    def fall_and_roughness():
        effects = load(tmp_path / "model").effects()
        assert {("a", "b"), ("c", "d")} <= set(effects.attrs["columns"].values())
        a, d = (effects.loc[effects["term"] == name, "effect"] for name in "ad")
        return -np.diff(a).min(), np.abs(np.diff(d, 2)).mean()

    fall, roughness = fall_and_roughness()
    monkeypatch.setattr(Purifier, "_weights", lambda self, nodes: self.count(nodes))
    plain_fall, plain_roughness = fall_and_roughness()
    assert fall <= 0 < plain_fall
    assert roughness < plain_roughness / 2


def test_a_thin_tail_does_not_decide_the_effect_of_the_column_it_interacts_with():
    rng, n = np.random.default_rng(0), 4_000
    gain, married = rng.lognormal(size=n) * (rng.random(n) < 0.2), rng.random(n) < 0.5
    X = pd.DataFrame({"gain": gain, "married": married})
    y = married * (1 - 5 * (gain > 0)) + 2 * (gain > 0) + rng.logistic(size=n) > 0.5
    model = BNCClassifier(bins={"gain": [0, *np.quantile(gain, np.linspace(0.81, 0.99, 15))]})
    entries = model.fit(X, y).explain(X, by="term")["gain * married"]
    assert entries.abs().mean() > 0.2
    assert entries.groupby(married).mean().abs().max() < 0.02


@pytest.mark.parametrize("model", [BNCClassifier(), CLRClassifier()], ids=repr)
def test_effects_recover_an_additive_truth_and_their_intervals_cover_it(model):
    error, coverage = np.mean([error_and_coverage(model, 2_000, seed) for seed in range(8)], axis=0)
    assert error < 0.53 / 4  # a quarter of the true effects' own root mean square
    assert 0.83 < coverage < 0.97


def test_a_presets_intervals_cover_a_truth_of_its_own_form():
    rises, covered = np.array([[0.3, 0.6], [0.5, 0.2], [0.4, 0.4]]), []
    for seed in range(25):
        rng = np.random.default_rng(seed)
        y = rng.integers(2, size=300)
        X = pd.DataFrame(rng.random((300, 3)) < rises.T[y], columns=[*"abc"])
        true = np.diff(logit(rises))[:, 0] * (1 - X.mean())
        own = preset("nb").fit(X, y).effects().groupby("term").last().loc[[*"abc"]]
        covered += list(true.between(own["lower"], own["upper"]))
    assert 0.82 < np.mean(covered) < 0.98
