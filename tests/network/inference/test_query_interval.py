"""Credible intervals on queries."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import beta

from bnlearn_clr import CLRClassifier, CPDFactory, load, read_network
from bnlearn_clr._network.inference.findings import Findings
from tests.network.inference import reference

ARCS = [("age", "drug"), ("age", "well"), ("drug", "well"), ("well", "test")]


@pytest.fixture(scope="module")
def fitted():
    rng = np.random.default_rng(0)
    age = rng.random(60) < 0.5
    drug = rng.random(60) < 0.2 + 0.6 * age
    well = rng.random(60) < 0.6 - 0.4 * age + 0.3 * drug
    rows = pd.DataFrame(
        {"age": age, "drug": drug, "well": well, "test": well ^ (rng.random(60) < 0.2)}
    )
    return CPDFactory().fit_network(ARCS, rows.astype(int))


def test_one_cell_of_a_table_has_its_beta_interval(fitted):
    no, yes = fitted.row_counts("drug").loc[(1,)] + 1
    lower, upper = fitted.query_interval("drug", {"age": 1}, level=0.8)
    np.testing.assert_allclose([lower[1], upper[1]], beta(yes, no).interval(0.8), atol=0.012)


def test_a_full_question_has_the_quantiles_of_dirichlet_tables(fitted):
    rng = np.random.default_rng(1)
    age, well, test = (
        np.stack([rng.dirichlet(row + 1, 20_000) for row in fitted.row_counts(name).to_numpy()], 1)
        for name in ("age", "well", "test")
    )
    joint = np.einsum("da,daw,dwt,t->dwa", age[:, 0], well[:, [1, 3]], test, [0.2, 0.9])
    joint = joint.reshape(-1, 4) / joint.sum(axis=(1, 2))[:, None]
    findings = {"likelihoods": {"test": {0: 0.2, 1: 0.9}}, "do": {"drug": 1}}
    ends = fitted.query_interval(["well", "age"], **findings)
    np.testing.assert_allclose(ends, np.quantile(joint, [0.05, 0.95], axis=0), atol=0.015)
    answer = fitted.query(["well", "age"], **findings)
    assert all(end.index.equals(answer.index) for end in ends)
    assert ((ends[0] < answer) & (answer < ends[1])).all()


def test_it_is_the_same_after_loading(fitted, tmp_path, monkeypatch):
    monkeypatch.setattr("bnlearn_clr._network.draws.N_DRAWS", 50)
    fitted.save(tmp_path / "network")
    ends = [own.query_interval("age", {"test": 1}) for own in (fitted, load(tmp_path / "network"))]
    np.testing.assert_array_equal(*ends)


def test_a_wide_node_has_about_the_interval_that_it_has_when_written_out(monkeypatch):
    monkeypatch.setattr("bnlearn_clr._network.draws.N_DRAWS", 100)  # both get the same draws
    X, y = reference.logistic_rows(80, 10)
    network = CLRClassifier().fit(X, y).network_
    written = network.query_interval("y", {"c00": 1})
    monkeypatch.setattr("bnlearn_clr._network.draws._WIDEST_TABLE", 1)
    sampled = network.query_interval("y", {"c00": 1})
    np.testing.assert_allclose(sampled, written, atol=0.01)
    assert np.abs(sampled[0] - written[0]).max() > 0 and (written[1] - written[0]).min() > 0.1


@pytest.mark.parametrize("seed", range(20))
def test_the_requisite_tables_are_those_that_move_the_answer(seed):
    rng = np.random.default_rng(seed)
    network = reference.random_network(rng, 7, sizes=(2, 3))
    target, soft, forced, *seen = rng.permutation(7)[:5].tolist()
    names, parents = network.nodes, [node.parents for node in network._net.nodes]
    findings = {
        "evidence": {names[v]: 0 for v in seen},
        "likelihoods": {names[soft]: {k: k + 1 for k in network.states(names[soft])}},
        "do": {names[forced]: 0},
    }

    def moves_answer(node):
        tables = [own.cpd.table() for own in network._net.nodes]
        tables[node] = rng.dirichlet(np.ones(tables[node].shape[-1]), tables[node].shape[:-1])
        other = reference.network_of(parents, tables)
        change = other.query(names[target], **findings) - network.query(names[target], **findings)
        return change.abs().max() > 1e-13

    codes = np.where(np.isin(range(7), [forced, *seen]), 0, -1)
    found = Findings(codes, {soft: None}, frozenset([forced])).requisite(parents, [target])
    assert found == set(filter(moves_answer, range(7)))


def test_refusals(fitted):
    with pytest.raises(ValueError, match="level must be"):
        fitted.query_interval("well", level=90)
    with pytest.raises(ValueError, match="nothing says how sure"):
        read_network(fitted.to_pgmpy()).query_interval("well")
