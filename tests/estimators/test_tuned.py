import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from bnlearn_clr import BNCClassifier
from bnlearn_clr._core.graph import Graph
from bnlearn_clr._cpd_factory.factory import Factory
from bnlearn_clr._cpd_factory.family import NodeSpec
from bnlearn_clr._cpd_factory.tuning import Factors
from bnlearn_clr._estimators.learners.bins import mdl_bins
from bnlearn_clr._estimators.training import read_training
from bnlearn_clr.datasets import load_dataset
from tests.problems import pgmpy_posteriors, random_problem

preset = BNCClassifier.from_preset
NOT_PERFECT = [("a", "class"), ("b", "class"), ("class", "c"), ("d", "c"), ("class", "e")]


def test_gradients_match_finite_differences():
    X, y = random_problem(0, 60, 5, n_classes=3)
    rng = np.random.default_rng(0)
    labelled, knowledge = read_training(vars(BNCClassifier()), X, y, rng.uniform(0.5, 2, 60))
    data = labelled.encode(knowledge, mdl_bins)
    graph = Graph.from_arcs(6, [(data.numbers[u], data.numbers[v]) for u, v in NOT_PERFECT])
    rows = Factors.of(Factory(data, [NodeSpec()] * 6), data.numbers["class"], graph).rows(data)
    point = rng.normal(size=rows.factors.start.shape)
    numeric = approx_fprime(point.ravel(), lambda flat: rows.loss(flat.reshape(point.shape)), 1e-7)
    np.testing.assert_allclose(rows.loss_and_gradient(point)[1].ravel(), numeric, atol=1e-5)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_unpenalised_nb_elr_reaches_logistic_regression(n_classes):
    X, y = random_problem(1, 1500, 5, n_classes)
    dummies = pd.get_dummies(X.astype("category"), drop_first=True)
    theirs = LogisticRegression(C=np.inf, tol=1e-10, max_iter=5000).fit(dummies, y)
    ours = preset("nb-elr", prior=None).fit(X, y)
    expected = log_loss(y, theirs.predict_proba(dummies))
    assert log_loss(y, ours.predict_proba(X)) == pytest.approx(expected, abs=1e-7)


def test_tuning_beats_frequencies_where_columns_repeat_their_evidence():
    X, y = load_dataset("chess")
    train, test = slice(0, None, 2), slice(1, None, 2)
    losses = {
        name: log_loss(y[test], preset(name).fit(X[train], y[train]).predict_proba(X[test]))
        for name in ("nb", "nb-elr", "tan", "tan-elr")
    }
    assert losses["nb-elr"] < 0.6 * losses["nb"]
    assert losses["tan-elr"] < 0.7 * losses["tan"]


def test_any_structure_can_be_tuned_and_exported():
    X, y = random_problem(2, 300, 5, n_classes=3)
    model = BNCClassifier(structure=NOT_PERFECT, tables="tuned").fit(X, y)
    assert set(model.dag_.edges) == set(NOT_PERFECT)
    assert model.network_.fit_report().loc["class", "model"] == "tuned"
    for node in model.network_.nodes:
        np.testing.assert_allclose(model.network_.table(node).sum(axis=1), 1, atol=1e-12)
    np.testing.assert_allclose(
        pgmpy_posteriors(model, X[:9]), model.predict_proba(X[:9]), atol=1e-9
    )


def test_bnc_full_without_iterations_is_bnc_2p():
    X, y = random_problem(3, 150, 4)
    full = preset("bnc-full", tuning_iterations=0, tuning_candidates=None).fit(X, y)
    pd.testing.assert_frame_equal(full.trace_, preset("bnc-2p").fit(X, y).trace_)


def test_bnc_full_scores_tuned_candidates():
    X, y = load_dataset("chess")
    model = preset("bnc-full", start="nb").fit(X, y)
    untuned = preset("nb", structure=model.dag_).fit(X, y).predict_proba(X)
    assert model.trace_["score"].is_monotonic_increasing
    assert model.trace_["score"].iloc[-1] > 1 - log_loss(y, untuned, normalize=False)
