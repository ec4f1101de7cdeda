"""Logistic nodes that are never written out."""

import numpy as np
import pandas as pd
import pytest

from bnlearn_clr import CLRClassifier, CPDFactory, FitWarning, Network
from bnlearn_clr._data.data import Data
from bnlearn_clr._network.bayes_net import BayesNet
from bnlearn_clr._network.inference.completions import Budget
from bnlearn_clr._network.inference.engine import Engine, wide_nodes
from bnlearn_clr._network.inference.exact import NO_TARGET
from tests.network.inference import reference


@pytest.fixture(scope="module")
def wide():
    X, y = reference.logistic_rows(400, 24, 3)
    return CLRClassifier(monotone=dict.fromkeys(X, "+")).fit(X, y), X


def by_enumeration(model, row):
    """The columns are 0 or 1, and the class's node is the last."""
    *columns, child = (node.cpd for node in model.network_._net.nodes)
    blanks = np.flatnonzero(row.isna())
    filled = np.repeat(row.fillna(0).to_numpy(np.int16)[:, None], 2 ** len(blanks), axis=1)
    filled[blanks] = np.indices([2] * len(blanks)).reshape(len(blanks), -1)
    weights = np.prod([columns[v].table()[filled[v]] for v in blanks], axis=0)
    return weights @ child.probabilities(filled)


def test_a_few_blanks_are_summed_exactly(wide):
    model, X = wide
    rows = reference.blanked(X[:8], 0.3)
    expected = [by_enumeration(model, row) for _, row in rows.iterrows()]
    np.testing.assert_allclose(model.predict_proba(rows), expected, rtol=0, atol=1e-12)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("options", [{}, {"model": "m1"}, {"class_prior": [0.1, 0.7, 0.2]}])
def test_many_blanks_of_three_classes_are_summed_exactly(options):
    """A series serves the ordered classes. The others' 2**16 configurations are all listed."""
    X, y = reference.logistic_rows(400, 24, 3)
    model = CLRClassifier(**options).fit(X, y)
    rows = X[:2].astype(float)
    rows.iloc[0, : 16 if options else 17] = rows.iloc[1, :2] = np.nan
    expected = [by_enumeration(model, row) for _, row in rows.iterrows()]
    np.testing.assert_allclose(model.predict_proba(rows), expected, rtol=0, atol=1e-12)
    asked = model.network_.query("y", rows.iloc[0].dropna().to_dict())
    np.testing.assert_allclose(asked, expected[0], rtol=0, atol=1e-12)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("model", "n_classes"),
    [("m2a", 2), ("m1", 3), ("m1-ordered", 3), ("m2", 4), ("m2b", 3), ("m3", 12)],
)
def test_a_row_of_blanks_is_exact_under_every_model_with_steep_logits(model, n_classes):
    rng, n_columns = np.random.default_rng(0), 16 if model.startswith("m1") else 17
    X = pd.DataFrame(rng.integers(2, size=(400, n_columns))).add_prefix("x").sort_index(axis=1)
    y = pd.qcut(X @ rng.random(n_columns), n_classes, labels=False).rename("y")
    signs = {} if model == "m1" else dict.fromkeys(X, "+")
    fitted = CLRClassifier(model=model, monotone=signs, prior=0.1).fit(X, y)
    row = X[:1] * np.nan
    expected = by_enumeration(fitted, row.iloc[0])
    assert fitted.predict_proba(X).max() > 0.99
    np.testing.assert_allclose(fitted.predict_proba(row)[0], expected, rtol=0, atol=1e-10)


@pytest.mark.parametrize(
    ("n_classes", "options"), [(5, {"model": "m1"}), (3, {"class_prior": [0.1, 0.7, 0.2]})]
)
def test_more_blanks_are_approximated_closely_and_alike_in_any_batch(n_classes, options):
    X, y = reference.logistic_rows(400, 24, n_classes)
    model = CLRClassifier(**options).fit(X, y)
    rows = X[:3].astype(float)
    rows.iloc[:2, :17] = rows.iloc[2:, 7:] = np.nan
    with pytest.warns(FitWarning, match=r"3 row\(s\).*seeded draws"):
        together = model.predict_proba(rows)
    with pytest.warns(FitWarning, match=r"1 row\(s\).*seeded draws"):
        alone = [model.predict_proba(rows.iloc[[i]])[0] for i in (2, 1, 0)]
    np.testing.assert_allclose(together, alone[::-1], rtol=0, atol=1e-14)
    with pytest.warns(FitWarning, match="approximate"):
        asked = model.network_.query("y", rows.iloc[0].dropna().to_dict())
    np.testing.assert_allclose(asked, together[0], rtol=0, atol=1e-14)
    expected = [by_enumeration(model, row) for _, row in rows.iterrows()]
    np.testing.assert_allclose(together, expected, rtol=0, atol=0.001)


@pytest.mark.filterwarnings("ignore:.*seeded draws")
@pytest.mark.parametrize("seed", range(4))
def test_draws_serve_any_node_of_any_network_and_ignore_the_batch(seed):
    rng = np.random.default_rng(seed)
    truth = reference.random_network(rng, 6, sizes=(2, 3))
    written = CPDFactory(model="m2").fit_network(
        truth.to_networkx(), truth.sample(200, random_state=0)
    )
    exact, codes = written._net.engine, reference.random_codes(rng, written, 12, 0.5)
    drawing = Engine(exact.parents, exact.cpds, wide_nodes(exact.cpds, 1), Budget(1, 4096))
    for target in (NO_TARGET, *range(6)):
        found, sampled = drawing.log_joint(codes, target)
        np.testing.assert_allclose(found, exact.log_joint(codes, target).logs, atol=0.03)
        np.testing.assert_allclose(drawing.log_joint(codes[:, 3:], target).logs, found[3:], 1e-13)
        assert sampled.any()


@pytest.mark.parametrize("seed", range(6))
def test_any_node_may_be_treated_as_wide(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    truth = reference.random_network(rng, 6, sizes=(2, 2, 3))
    factory = CPDFactory(model=dict.fromkeys(rng.choice(truth.nodes, 3).tolist(), "m2"))
    written = factory.fit_network(truth.to_networkx(), truth.sample(200, random_state=0))
    codes = reference.random_codes(rng, written, 20, 0.4)
    monkeypatch.setattr("bnlearn_clr._network.inference.engine._WIDEST_TABLE", 0)
    wide = Network(BayesNet(tuple(written._net.nodes)))
    assert wide._net.engine.wide and not written._net.engine.wide
    for target in range(6):
        expected = written._net.posterior(codes, target)
        np.testing.assert_allclose(wide._net.posterior(codes, target), expected, rtol=0, atol=1e-12)
    data = Data(tuple(node.variable for node in wide._net.nodes), codes, rng.random(20))
    found, expected = (network._net.engine.expected_counts(data) for network in (wide, written))
    assert found[1] == pytest.approx(expected[1], abs=1e-10)
    for node, counts, other in zip(wide._net.nodes, found[0], expected[0], strict=True):
        shape = node.cpd.shape
        np.testing.assert_allclose(counts.table(shape), other.table(shape), atol=1e-12)


def test_forty_parents_fit_and_predict_but_have_no_table():
    X, y = reference.logistic_rows(10, 40)
    model = CLRClassifier(monotone=dict.fromkeys(X, "+")).fit(X, y)
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    assert model.effects()["rows"][0] == 10
    for refused in (model.to_pgmpy, lambda: CLRClassifier(model="table").fit(X, y)):
        with pytest.raises(ValueError, match=r"table of 'y' would have [\d,]+ cells"):
            refused()
