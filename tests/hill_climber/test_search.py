import itertools
from functools import cache

import networkx as nx
import numpy as np
import pytest

from bnlearn_clr import BNCClassifier, CPDFactory, FitWarning
from bnlearn_clr._hill_climber.scores import cll, cll_screening
from bnlearn_clr.datasets import load_dataset
from tests.hill_climber.reference import Scorer, at_most, climb, is_perfect
from tests.problems import random_problem

preset = BNCClassifier.from_preset


@pytest.fixture(autouse=True)
def one_move_at_a_time(monkeypatch):
    """Or else, on so few rows, hardly a move would be discarded by its bound."""
    monkeypatch.setattr(cll, "_ROWS_IN_A_CALL", 0)


def assert_same_path(model, expected):
    moves, scores = expected
    assert list(model.trace_[["move", "parent", "child"]].itertuples(index=False)) == moves
    np.testing.assert_allclose(model.trace_["score"], scores, rtol=1e-10, atol=1e-9)
    np.testing.assert_allclose(model.trace_["gain"][1:], np.diff(scores), atol=1e-8)


@pytest.mark.parametrize("seed", range(12))
def test_bnc_np_takes_the_reference_moves(seed):
    X, y = random_problem(seed, 60, 4, n_classes=(2, 3, 6, 18)[seed % 4], most_states=3 + seed % 3)
    frame, most = X.join(y), 1 + seed % 3
    weights = np.random.default_rng(seed).uniform(0.2, 3, 60) if seed % 2 else None
    expected = climb(frame, Scorer(frame, weights).cll, at_most(most))
    assert_same_path(preset(f"bnc-{most}p", weighting="counts").fit(X, y, weights), expected)


@pytest.mark.parametrize("seed", range(6))
def test_bnc_mdl_takes_the_reference_moves(seed):
    X, y = random_problem(seed, 60, 4, n_classes=2 + seed % 2)
    frame, weights = X.join(y), np.full(60, 1.0 + 3 * seed)
    start = [("a", "b"), ("class", "c"), ("d", "c")] if seed % 2 else []
    expected = climb(frame, Scorer(frame, weights).cll_mdl, arcs=start)
    assert_same_path(preset("bnc-mdl", start=start).fit(X, y, weights), expected)


def test_the_search_deletes_and_reverses():
    kinds = set()
    for seed in range(4):
        X, y = random_problem(seed, 50, 4)
        frame, start = X.join(y), [("class", "a"), ("b", "a"), ("c", "class"), ("d", "class")]
        expected = climb(frame, Scorer(frame).cll, at_most(2), start)
        assert_same_path(preset("bnc-2p", start=start).fit(X, y), expected)
        kinds |= {kind for kind, _, _ in expected[0]}
    assert kinds == {"add", "delete", "reverse"}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("prior", "smoothing"), [(None, 0), (0.25, 0), (1e-9, 0), (1.0, 5.0)])
def test_other_smoothing_takes_the_reference_moves(seed, prior, smoothing):
    X, y = random_problem(seed, 30, 4, n_classes=3)
    frame = X.join(y)
    expected = climb(frame, Scorer(frame, None, prior or 0, smoothing).cll, at_most(2))
    assert_same_path(preset("bnc-2p", prior=prior, smoothing=smoothing).fit(X, y), expected)


@pytest.mark.parametrize(("seed", "smoothing"), [(1, 0), (3, 10)])
def test_leave_one_out_equals_refitting_without_each_row(seed, smoothing):
    X, y = random_problem(seed, 45, 3)
    frame = X.join(y)
    score = Scorer(frame, smoothing=smoothing).left_out_cll
    expected = climb(frame, score, at_most(2), least_gain=1.0)
    assert expected[0]
    assert_same_path(preset("bnc-2p", criterion="loo-cll", smoothing=smoothing).fit(X, y), expected)


@pytest.mark.parametrize("seed", range(3))
def test_perfect_required_and_forbidden(seed):
    X, y = random_problem(seed, 60, 4)
    frame = X.join(y)

    def is_legal(graph):
        kept = graph.has_edge("a", "b") and not graph.has_edge("class", "c")
        return kept and is_perfect(graph) and at_most(3)(graph)

    rules = {"required_arcs": [("a", "b")], "forbidden_arcs": ["class -> c"], "perfect": True}
    expected = climb(frame, Scorer(frame).cll, is_legal, [("a", "b")])
    assert_same_path(preset("bnc-3p", **rules).fit(X, y), expected)


def test_logistic_candidates_are_scored_with_the_tables_they_would_get():
    X, y = random_problem(5, 50, 3, n_classes=3)
    frame = X.join(y)

    @cache
    def table(child, *parents):
        arcs = [(parent, child) for parent in parents]
        network = CPDFactory(model="m3").fit_network(arcs, frame[[*parents, child]])
        return network.table(child).to_numpy().reshape(*frame[[*parents, child]].nunique())

    def score(graph):
        joint = np.ones((len(X), 3))
        for k, child in itertools.product(range(3), graph):
            codes = {name: X[name].to_numpy() for name in X} | {"class": k}
            parents = sorted(graph.pred[child])
            joint[:, k] *= table(child, *parents)[tuple(codes[v] for v in (*parents, child))]
        return np.log(joint[np.arange(len(X)), y] / joint.sum(axis=1)).sum()

    assert_same_path(preset("bnc-2p", cpd="m3").fit(X, y), climb(frame, score, at_most(2)))


@pytest.mark.parametrize("name", ["chess", "glass"])
def test_neither_bounds_nor_a_small_pool_change_a_move(name, monkeypatch):
    X, y = load_dataset(name)
    X = X.iloc[:, :14]
    screened = preset("bnc-2p").fit(X, y).trace_
    monkeypatch.setattr(cll_screening, "_POOL_ENTRIES", 4096)
    monkeypatch.setattr(cll_screening, "_PASS_ENTRIES", 1024)
    assert preset("bnc-2p").fit(X, y).trace_.equals(screened)
    monkeypatch.setattr(cll_screening, "_MOST_ENTRIES", 0)
    exact = preset("bnc-2p").fit(X, y).trace_
    assert exact.iloc[:, :3].equals(screened.iloc[:, :3])
    np.testing.assert_allclose(exact["score"], screened["score"], rtol=1e-10)


def test_the_score_is_the_fitted_network_s():
    X, y = load_dataset("vote")
    model = preset("bnc-3p").fit(X, y)
    truth = model.predict_proba(X)[np.arange(len(y)), model.classes_.searchsorted(y)]
    assert model.trace_["score"].iloc[-1] == pytest.approx(np.log(truth).sum(), abs=1e-8)


def test_a_short_list_still_ends_at_a_local_optimum():
    X, y = load_dataset("vote")
    model = preset("bnc-2p", shortlist=5).fit(X, y)
    assert not model.trace_.equals(preset("bnc-2p").fit(X, y).trace_)
    assert preset("bnc-2p", start=model.dag_).fit(X, y).trace_.empty


def test_screening_keeps_each_column_s_closest_partner():
    X, y = random_problem(0, 400, 6)
    X["twin"] = X["a"] ^ (np.arange(400) % 9 == 0)
    among = preset("ml-2p", screening=1).fit(X, y).dag_.subgraph(X.columns).to_undirected()
    assert among.has_edge("a", "twin")
    assert nx.is_forest(among)


@pytest.mark.parametrize("name", ["bnc-2p", "bnc-full", "hgc", "tan-elr", None])
def test_a_spent_budget_returns_a_usable_network(name):
    X, y = load_dataset("vote")
    model = preset(name, max_time=1e-9) if name else BNCClassifier(max_time=1e-9)
    with pytest.warns(FitWarning, match="max_time"):
        model.fit(X, y)
    assert model.trace_.empty
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)
