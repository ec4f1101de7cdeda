"""The default's joint distribution: its size, and what it does for blanks."""

import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, mutual_info_score

from bnlearn_clr import BNCClassifier
from bnlearn_clr._core.running import running
from bnlearn_clr._estimators.learners.bins import fine_bins
from bnlearn_clr._estimators.training import read_training
from bnlearn_clr._hill_climber import dependence
from bnlearn_clr._terms.fitting.triangulation import GrowingTriangulation
from bnlearn_clr._terms.tables.joint import _sample, fit_joint
from bnlearn_clr.datasets import load_dataset
from tests.problems import pgmpy_posteriors, random_problem
from tests.terms.test_default import model_of


def correlated(n_rows, correlation, seed):
    rng = np.random.default_rng(seed)
    X = np.sqrt(1 - correlation) * rng.normal(size=(n_rows, 30))
    X += np.sqrt(correlation) * rng.normal(size=(n_rows, 1))
    logit = X @ rng.normal(0, 0.4, 30)
    return pd.DataFrame(X).add_prefix("c"), rng.random(n_rows) < expit(logit)


def with_blanks(X, share):
    return X.mask(np.random.default_rng(0).random(X.shape) < share)


def encoded(X, y):
    """The class is the last node, and blanks are unknown."""
    arguments = vars(BNCClassifier(missing="marginalize", class_name="z"))
    rows, knowledge = read_training(arguments, X, y, None)
    return rows.encode(knowledge, fine_bins)


def tables_of(data, interactions=()):
    """A seeded posterior, and the graph and the tables that are fitted around it."""
    target, rng = len(data.sizes) - 1, np.random.default_rng(0)
    scopes = [(*term, target) for term in (*zip(range(target)), *interactions)]
    factors = {nodes: rng.normal(0, 0.3, data.shape(nodes)) for nodes in scopes}
    start = GrowingTriangulation(
        data.sizes, 2.0**16, 6, target, frozenset(), frozenset(interactions)
    )
    with running() as runner:
        arcs = dependence.naive_arcs(data, target)
        return factors, *fit_joint(data, model_of(data, factors), arcs, start, runner)


def joint_of(data):
    factors, graph, tables = tables_of(data)
    operands = itertools.chain(*((t, [*graph.parents[v], v]) for v, t in enumerate(tables)))
    return factors, graph, np.einsum(*operands, range(len(tables)))


@pytest.mark.parametrize("n_rows", [3, 12, 2000])
def test_a_joint_from_rows_with_blanks(n_rows):
    X, y = random_problem(1, n_rows, 4, most_states=4)
    data = encoded(with_blanks(X, 0.4), y)
    factors, graph, joint = joint_of(data)
    scores = sum(
        np.expand_dims(f, [u for u in range(4) if u != v]) for (v, _), f in factors.items()
    )
    np.testing.assert_allclose(
        joint / joint.sum(-1, keepdims=True), softmax(scores, -1), atol=1e-12
    )
    if n_rows == 2000:
        assert len(graph.arcs) > 4
        for v in range(4):
            shares = data.count_table([v]) / data.count_table([v]).sum()
            np.testing.assert_allclose(np.einsum(joint, range(5), [v]), shares, atol=0.01)


def test_columns_that_are_never_shown_together():
    X, y = random_problem(1, 1000, 3)
    X = X.assign(a=X["a"].mask(X.index < 500), b=X["b"].mask(X.index >= 500))
    assert joint_of(encoded(X, y))[2].sum() == pytest.approx(1)


def test_the_order_of_the_rows_does_not_matter():
    X, y = correlated(1000, 0.5, 0)
    data = encoded(with_blanks(X.iloc[:, :3], 0.1), y)
    shuffled = data.take(np.random.default_rng(0).permutation(1000))
    np.testing.assert_allclose(joint_of(shuffled)[2], joint_of(data)[2], rtol=1e-9)
    np.testing.assert_array_equal(_sample(shuffled, 50).codes, _sample(data, 50).codes)


def test_a_sample_treats_weights_as_repeats():
    data = encoded(*random_problem(0, 300))
    np.testing.assert_array_equal(_sample(data.merged(), 70).codes, _sample(data, 70).codes)


def test_information_counts_the_rows_that_show_both_columns():
    X, y = correlated(400, 0.5, 0)
    fine = encoded(with_blanks(X.iloc[:, :3], 0.3), y)
    data, pairs = (
        replace(fine.coarsened(), weights=np.full(400, 2.0)),
        dependence.all_pairs(range(3)),
    )
    np.testing.assert_array_equal(data.codes < 0, fine.codes < 0)
    expected = []
    for first, second in data.codes[pairs]:
        groups = [(first >= 0) & (second >= 0) & (y == label) for label in (False, True)]
        expected.append(sum(2 * g.sum() * mutual_info_score(first[g], second[g]) for g in groups))
    with running() as runner:
        np.testing.assert_allclose(dependence.pair_information(data, 3, pairs, runner), expected)


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_summing_out_most_cells_beats_filling_in_means(seed):
    X, y = correlated(4000, 0.5, seed)
    train, truth, held = X[:2000], y[:2000], with_blanks(X[2000:], 0.7)
    ours = BNCClassifier().fit(train, truth).predict_proba(held)
    theirs = LogisticRegression().fit(train, truth).predict_proba(held.fillna(train.mean()))
    assert log_loss(y[2000:], ours) <= log_loss(y[2000:], theirs)


def test_independent_columns_stay_independent_under_a_sharp_rule():
    X = pd.DataFrame(itertools.product([0, 1], repeat=10))
    y = X.iloc[:, :7].sum(axis=1) >= 3
    model = BNCClassifier().fit(X, y)
    assert model.network_.query("class")[True] == pytest.approx(y.mean(), abs=0.02)


def test_the_readme_s_model_is_small_and_exact():
    X, y = load_dataset("pima")
    model = BNCClassifier(
        monotone=dict.fromkeys(["glucose", "mass", "age"], "+"),
        class_order=["neg", "pos"],
        missing_values={"glucose": [0], "mass": [0], "insulin": [0]},
    ).fit(X, y)
    assert sum(cpd.values.size for cpd in model.to_pgmpy().get_cpds()) <= 40_000
    rows = with_blanks(X[:10], 0.3)
    np.testing.assert_allclose(
        pgmpy_posteriors(model, rows), model.predict_proba(rows), atol=1e-9, rtol=0
    )


@pytest.mark.parametrize("correlation", [0.0, 0.5, 0.9])
def test_the_joint_of_many_numbers_takes_little_room(correlation):
    data = encoded(*correlated(10_000, correlation, 0))
    _, _, tables = tables_of(data, interactions=[(0, 1), (2, 3)])
    assert sum(table.nbytes for table in tables) < 1_200_000


@pytest.mark.parametrize("seed", [2, 3])
def test_risk_does_not_zigzag_when_an_independent_partner_is_blank(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(400, 3)), columns=list("abc"))
    y = rng.random(400) < expit(5 * ((X.a > 0) & (X.b > 0)) + 0.5 * X.c - 1.5)
    model = BNCClassifier(monotone=dict.fromkeys("abc", "+")).fit(X, y.astype(int))
    rows = pd.DataFrame({"a": np.linspace(-1.5, 1.5, 21), "b": np.nan, "c": np.nan})
    assert np.diff(model.predict_proba(rows)[:, 1]).min() > -0.01
