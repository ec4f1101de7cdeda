import itertools

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime
from sklearn.metrics import log_loss

from bnlearn_clr import BNCClassifier, check_monotone
from bnlearn_clr._cpd_factory.losses import Multinomial
from bnlearn_clr._estimators.learners.bins import fine_bins
from bnlearn_clr._estimators.training import read_training
from bnlearn_clr._terms.fitting.regression import Regression
from bnlearn_clr.datasets import load_dataset
from tests.hill_climber.reference import at_most, is_perfect
from tests.problems import pgmpy_posteriors, random_problem


def encoded(n_classes, n_rows=200, n_columns=4):
    X, y = random_problem(0, n_rows, n_columns, n_classes, most_states=4)
    rows, knowledge = read_training(vars(BNCClassifier()), X, y.rename("z"), None)
    return rows.encode(knowledge, fine_bins)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_gradients_match_finite_differences(n_classes):
    model = Regression.additive(encoded(n_classes), 4, Multinomial(4), range(4), {0: 1, 3: -1})
    model = model.with_terms([(0, 2), (0, 3), (0, 1, 2)], [1.0, 0.5, 0.2])
    point = np.random.default_rng(0).normal(0, 0.2, model.point.shape)
    numeric = np.mean(
        [
            approx_fprime(point.ravel(), lambda at: model.objective(at.reshape(point.shape))[0], h)
            for h in (1e-7, -1e-7)
        ],
        axis=0,
    )
    np.testing.assert_allclose(model.objective(point)[1].ravel(), numeric, atol=1e-3)


@pytest.fixture(scope="module")
def chess():
    X, y = load_dataset("chess")
    return BNCClassifier().fit(X[::2], y[::2]), X, y


def test_the_export_is_the_classifier(chess):
    model, X, _ = chess
    assert is_perfect(model.dag_)
    rows = X[:8].mask(np.random.default_rng(0).random((8, 36)) < np.linspace(0, 0.5, 8)[:, None])
    np.testing.assert_allclose(pgmpy_posteriors(model, rows), model.predict_proba(rows), atol=1e-9)


def test_the_joint_fits_the_data(chess):
    model, X, y = chess
    for name, column in model.discretize(X[::2]).join(y).items():
        shares = column.value_counts(normalize=True)
        assert (model.network_.query(name) - shares).abs().max() < 0.02, name


def test_it_beats_the_published_search(chess):
    model, X, y = chess
    rival = BNCClassifier.from_preset("bnc-2p").fit(X[::2], y[::2])
    ours, theirs = (log_loss(y[1::2], m.predict_proba(X[1::2])) for m in (model, rival))
    assert ours < 0.6 * theirs


def test_it_finds_a_smooth_interaction_among_noise():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(3000, 8)), columns=list("abcdefgh"))
    y = 3 * X["c"] * X["f"] + rng.logistic(size=3000) > 0
    model = BNCClassifier().fit(X[:1000], y[:1000])
    assert set(model.trace_.loc[0, ["parent", "child"]]) == {"c", "f"}
    best = log_loss(y[1000:], 1 / (1 + np.exp(-3 * X["c"] * X["f"]))[1000:])
    assert log_loss(y[1000:], model.predict_proba(X[1000:])) < best + 0.05


def test_pure_noise_gives_nearly_the_class_shares():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(1300, 30)), rng.random(1300) < 0.5
    assert log_loss(y[300:], BNCClassifier().fit(X[:300], y[:300]).predict_proba(X[300:])) < 0.72


@pytest.mark.parametrize("n_rows", [1, 2, 5, 12])
def test_few_rows_and_classes_with_one_row(n_rows):
    X, y = load_dataset("glass")
    rows = np.linspace(0, len(y) - 1, n_rows).astype(int)
    shares = BNCClassifier().fit(X.iloc[rows], y.iloc[rows]).predict_proba(X.iloc[rows])
    np.testing.assert_allclose(shares.sum(axis=1), 1)
    assert shares.min() > 1e-4


@pytest.mark.parametrize("most", [0, 1, 2, 3])
def test_max_parents(most):
    X, y = load_dataset("vote")
    graph = BNCClassifier(max_parents=most).fit(X, y).dag_
    assert at_most(most)(graph)
    assert most == 0 or not at_most(most - 1)(graph)


def test_required_and_forbidden_arcs():
    X, y = load_dataset("vote")
    model = BNCClassifier(required_arcs=[("V1", "V2")], forbidden_arcs=[("class", "V4")]).fit(X, y)
    assert model.dag_.has_edge("V1", "V2")
    assert not model.dag_.has_edge("class", "V4")
    assert model.score(X, y) > 0.9


def test_forbidden_arcs_alone():
    X, y = load_dataset("vote")
    banned = [("class", "V4"), *BNCClassifier().fit(X, y).dag_.subgraph(X.columns).edges]
    model = BNCClassifier(forbidden_arcs=banned).fit(X, y)
    assert not set(banned) & set(model.dag_.edges)
    np.testing.assert_array_equal(model.predict_proba(X), model.predict_proba(X.assign(V4="y")))


def test_a_required_arc_among_finely_binned_numbers():
    X, y = load_dataset("pima")
    model = BNCClassifier(required_arcs=[("age", "pregnant")]).fit(X[:500], y[:500])
    assert model.dag_.has_edge("age", "pregnant")
    assert log_loss(y[500:], model.predict_proba(X[500:])) < 0.48


def test_many_signed_columns_export_and_are_proven_monotone(recwarn):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(3, size=(60, 45))).add_prefix("c")
    y = pd.qcut(X.sum(axis=1) + rng.normal(size=60), 3, labels=False)
    signs = dict.fromkeys(X.columns[:40], "+")
    model = BNCClassifier(monotone=signs).fit(X, y)
    assert sum(cpd.values.size for cpd in model.to_pgmpy().get_cpds()) < 20_000
    assert check_monotone(model, signs).empty
    assert not [w for w in recwarn if "too many configurations" in str(w.message)]


@pytest.mark.parametrize("model", [BNCClassifier(), BNCClassifier.from_preset("tan-elr")])
def test_oversampled_rows_are_not_learned_by_heart(model):
    X, y = load_dataset("pima")
    rows = np.arange(400).repeat(np.where(y[:400] == "pos", 3, 1))
    model.set_params(class_prior={"neg": 0.65, "pos": 0.35}).fit(X.iloc[rows], y.iloc[rows])
    assert log_loss(y[400:], model.predict_proba(X[400:])) < 0.55


def test_rows_that_repeat_by_nature_still_teach_an_interaction():
    X = pd.DataFrame(np.random.default_rng(0).integers(2, size=(300, 5)))
    assert BNCClassifier().fit(X, X[0] ^ X[3]).score(X, X[0] ^ X[3]) == 1


def test_interactions_that_are_zero_force_no_more_slope_for_being_many():
    additive = Regression.additive(encoded(4, n_columns=8), 8, Multinomial(8), range(8), {0: 1})
    pairs = [(0, v) for v in range(1, 8)]
    triples = [(0, *pair) for pair in itertools.combinations(range(1, 8), 2)]
    few, many = (
        np.abs(additive.with_terms(terms, [1.0] * len(terms)).tables[1:]).max()
        for terms in (triples[:1], pairs + triples)
    )
    assert many < 1.2 * few
