"""Summing out blanks while fitting."""

import itertools

import numpy as np
import pandas as pd
import pytest

from bnlearn_clr import CLRClassifier, CPDFactory
from bnlearn_clr._core.graph import Graph
from bnlearn_clr._cpd_factory.factory import Factory
from bnlearn_clr._cpd_factory.family import NodeSpec
from bnlearn_clr._cpd_factory.models import cumulative
from bnlearn_clr._data.data import Data
from bnlearn_clr._network.inference.em import em_rounds
from tests.network.inference import reference


def rounds(seed, spec_of, n_nodes=6):
    rng = np.random.default_rng(seed)
    truth = reference.random_network(rng, n_nodes, sizes=(2, 3))
    codes = reference.random_codes(rng, truth, 150, 0.3)
    data = Data(tuple(node.variable for node in truth._net.nodes), codes, rng.uniform(0.5, 2, 150))
    graph = Graph.from_arcs(n_nodes, [(data.numbers[u], data.numbers[v]) for u, v in truth.arcs])
    spec = spec_of(dict.fromkeys(truth.nodes, 1))
    return itertools.islice(em_rounds(Factory(data, [spec] * n_nodes), graph), 12)


def assert_rises(values):
    assert np.diff(values).min() > -1e-6
    assert values[-1] > values[0] + 1e-3


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("prior", [None, 1.0])
@pytest.mark.parametrize("model", ["table", "monotone-table"])
def test_em_never_lowers_the_penalised_likelihood_of_tables(model, prior, seed):
    found = rounds(seed, lambda signs: NodeSpec(model, prior, signs if model != "table" else {}))
    assert_rises(
        [
            likelihood + (prior * sum(np.log(cpd.values).sum() for cpd in cpds) if prior else 0)
            for cpds, _, likelihood in found
        ]
    )


@pytest.mark.parametrize("widest", [2**16, 0])
@pytest.mark.parametrize("model", ["m1-ordered", "m2", "m3"])
def test_em_never_lowers_the_likelihood_of_logistic_nodes(model, widest, monkeypatch):
    monkeypatch.setattr("bnlearn_clr._network.inference.engine._WIDEST_TABLE", widest)
    assert_rises([own[2] for own in rounds(1, lambda signs: NodeSpec(model, None, signs), 5)])


def test_em_never_lowers_the_penalised_likelihood_of_logistic_nodes(monkeypatch):
    penalties, minimize = [], cumulative.minimize

    def recording(loss, region, start):
        solution, rows = minimize(loss, region, start), loss.rows
        weights = np.vstack([rows.below, rows.above[-1]]).T
        weights[:-1] = 0  # the last row holds the pseudo-rows
        pseudo_rows = type(rows)(rows.matrix, weights, rows.index)
        prior = type(loss)(pseudo_rows, loss.penalty, loss.gaps, loss.barrier_weights)
        penalties.append(prior.expand(solution.point)[0])
        return solution

    monkeypatch.setattr(cumulative, "minimize", recording)
    found = rounds(1, lambda signs: NodeSpec("m2", 1.0, signs))
    assert_rises([likelihood - sum(penalties[-6:]) for _, _, likelihood in found])


def test_em_recovers_tables_that_complete_rows_would_bias():
    tables = [np.array([0.3, 0.7]), np.array([[0.7, 0.2, 0.1], [0.1, 0.4, 0.5]])]
    tables.append(np.random.default_rng(0).dirichlet([3, 3], (2, 3)))
    truth = reference.network_of([[], [0], [0, 1]], tables)
    rows = truth.sample(60_000, random_state=0).astype(float)
    at_random = reference.blanked(rows, 0.3)
    by_child = rows.assign(v000=rows["v000"].mask((rows["v001"] > 0) & (rows.index % 2 == 0)))
    assert abs(by_child["v000"].mean() - 0.7) > 0.05
    for data in (at_random, by_child):
        network = CPDFactory().fit_network(truth.arcs, data)
        for name in truth.nodes:
            np.testing.assert_allclose(network.table(name), truth.table(name), atol=0.04)
            assert network.row_counts(name).to_numpy().sum() == pytest.approx(len(rows))
        np.testing.assert_allclose(network.table("v000"), [tables[0]], atol=0.01)


def test_em_fits_a_wide_node_nearly_as_complete_rows_do():
    X, y = reference.logistic_rows(200, 17)
    model = CLRClassifier(monotone=dict.fromkeys(X, "+"), missing="marginalize")
    whole = model.fit(X, y).predict_proba(X)
    model.fit(reference.blanked(X, 0.03), y)
    assert model.network_._net.engine.wide
    assert np.abs(model.predict_proba(X) - whole).mean() < 0.04


def test_a_node_that_is_always_blank_keeps_its_declared_levels():
    data = pd.DataFrame({"a": [None] * 20, "b": [0, 1] * 10})
    network = CPDFactory(levels={"a": ["low", "high"]}).fit_network([("a", "b")], data)
    np.testing.assert_allclose(network.table("b"), np.full((2, 2), 0.5))
