from functools import cache

import networkx as nx
import numpy as np
import pytest
from pgmpy.estimators import TreeSearch
from pgmpy.structure_score import BIC, BDeu, LogLikelihood
from scipy.special import softmax
from sklearn.metrics import mutual_info_score
from sklearn.naive_bayes import CategoricalNB

from bnlearn_clr import BNCClassifier
from bnlearn_clr.datasets import load_dataset
from tests.hill_climber.reference import at_most, climb
from tests.hill_climber.test_search import assert_same_path
from tests.problems import random_problem

preset = BNCClassifier.from_preset


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    ("name", "most", "oracle"),
    [("ml-2p", 2, LogLikelihood), ("ml-mdl", 9, BIC), ("hgc", 9, BDeu)],
)
def test_joint_searches_follow_pgmpy_s_scores(seed, name, most, oracle):
    X, y = random_problem(seed, 300, 4, n_classes=3)
    frame = X.join(y)
    options = {"equivalent_sample_size": 4} if name == "hgc" else {}
    local = cache(oracle(frame.astype("category"), **options).local_score)

    def score(graph):
        return sum(local(node, tuple(sorted(graph.pred[node]))) for node in graph)

    assert_same_path(preset(name, **options).fit(X, y), climb(frame, score, at_most(most)))


def test_tan_has_the_tree_weight_of_pgmpy_s():
    X, y = random_problem(0, 500, 8, n_classes=3, most_states=4)

    def weight(graph):
        arcs = [arc for arc in graph.edges() if "class" not in arc]
        assert len(arcs) == 7
        groups = [rows for _, rows in X.groupby(y)]
        return sum(len(g) * mutual_info_score(g[u], g[v]) for u, v in arcs for g in groups)

    theirs = TreeSearch(X.join(y), "a", n_jobs=1).estimate("tan", "class", show_progress=False)
    ours = preset("tan").fit(X, y).dag_
    assert nx.is_arborescence(ours.subgraph(X.columns))
    assert weight(ours) == pytest.approx(weight(theirs), rel=1e-9)


def test_tan_keeps_required_and_forbidden_arcs():
    X, y = random_problem(0, 500, 8)
    plain = preset("tan").fit(X, y).dag_.subgraph(X.columns)
    banned, required = next(iter(plain.edges)), [("h", "a"), ("g", "f")]
    graph = preset("tan", required_arcs=required, forbidden_arcs=[banned]).fit(X, y).dag_
    assert set(required) <= set(graph.edges)
    assert banned not in graph.edges
    assert nx.is_branching(graph.subgraph(X.columns))
    assert graph.out_degree("class") == 8


@pytest.mark.parametrize("prior", [1.0, 0.3])
def test_nb_equals_categorical_nb(prior):
    X, y = random_problem(0, 200, 6, n_classes=3)
    marginal = (np.bincount(y) + prior) / (len(y) + 3 * prior)
    theirs = CategoricalNB(alpha=prior, class_prior=marginal).fit(X, y).predict_proba(X)
    np.testing.assert_allclose(preset("nb", prior=prior).fit(X, y).predict_proba(X), theirs)


@pytest.mark.parametrize(("name", "published"), [("vote", 90.11), ("chess", 87.92)])
def test_nb_has_the_published_leave_one_out_accuracy(name, published):
    """Refitting for each row is slow, so each is taken out of the model's counts instead."""
    X, y = load_dataset(name)
    X = X.fillna("blank").astype("category")
    network = preset("nb", class_order=sorted(set(y))).fit(X, y).network_
    truth = y.to_numpy()[:, None] == np.array(network.states("class"))
    totals = network.row_counts("class").to_numpy() - truth
    scores = np.log(totals + 1)
    for column in X:
        counts = network.row_counts(column)
        shown = counts[X[column].tolist()].to_numpy().T
        scores += np.log((shown - truth + 1) / (totals + counts.shape[1]))
    assert round(100 * truth[np.arange(len(y)), scores.argmax(axis=1)].mean(), 2) == published
    for row in range(3):
        refitted = preset("nb").fit(X.drop(index=row), y.drop(index=row))
        np.testing.assert_allclose(refitted.predict_proba(X.loc[[row]])[0], softmax(scores[row]))
