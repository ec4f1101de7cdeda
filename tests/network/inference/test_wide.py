"""Logistic nodes that are never written out."""

import numpy as np
import pandas as pd
import pytest

from bnlearn_clr import CLRClassifier, CPDFactory, FitWarning, Network
from bnlearn_clr._data.data import Data
from bnlearn_clr._network.bayes_net import BayesNet
from tests.network.inference import reference


@pytest.fixture(scope="module")
def wide():
    X, y = reference.logistic_rows(400, 24, 3)
    return CLRClassifier(monotone=dict.fromkeys(X, "+")).fit(X, y), X


def by_enumeration(model, row):
    blanks = list(row.index[row.isna()])
    settings = np.indices([2] * len(blanks)).reshape(len(blanks), -1)
    filled = row.to_frame().T.iloc[[0] * settings.shape[1]].reset_index(drop=True)
    filled[blanks] = settings.T
    shares = [model.network_.query(name).to_numpy() for name in blanks]
    weights = np.prod([own[codes] for own, codes in zip(shares, settings, strict=True)], axis=0)
    return weights @ model.predict_proba(filled)


def test_a_few_blanks_are_summed_exactly(wide):
    model, X = wide
    rows = reference.blanked(X[:8], 0.3)
    expected = [by_enumeration(model, row) for _, row in rows.iterrows()]
    np.testing.assert_allclose(model.predict_proba(rows), expected, rtol=0, atol=1e-12)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("options", [{}, {"model": "m1"}, {"class_prior": [0.1, 0.7, 0.2]}])
def test_many_blanks_of_three_classes_are_summed_exactly(options):
    X, y = reference.logistic_rows(400, 24, 3)
    model = CLRClassifier(**options).fit(X, y)
    rows = X[:2].astype(float)
    rows.iloc[0, :17] = rows.iloc[1, :2] = np.nan
    expected = [by_enumeration(model, row) for _, row in rows.iterrows()]
    closeness = 1e-10 if options else 1e-12
    np.testing.assert_allclose(model.predict_proba(rows), expected, rtol=0, atol=closeness)
    asked = model.network_.query("y", rows.iloc[0].dropna().to_dict())
    np.testing.assert_allclose(asked, expected[0], rtol=0, atol=closeness)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("model", "n_classes"),
    [("m2a", 2), ("m1", 3), ("m1-ordered", 3), ("m2", 4), ("m2b", 3), ("m3", 12)],
)
def test_a_row_of_blanks_is_exact_under_every_model_with_steep_logits(model, n_classes):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(2, size=(400, 17))).add_prefix("x")
    y = pd.qcut(X @ rng.random(17), n_classes, labels=False)
    signs = {} if model == "m1" else dict.fromkeys(X, "+")
    fitted = CLRClassifier(model=model, monotone=signs, prior=0.1).fit(X, y)
    row = X[:1] * np.nan
    expected = by_enumeration(fitted, row.iloc[0])
    assert fitted.predict_proba(X).max() > 0.99
    np.testing.assert_allclose(fitted.predict_proba(row)[0], expected, rtol=0, atol=1e-10)


def test_many_blanks_of_five_classes_are_approximated_closely_and_alike_in_any_batch():
    X, y = reference.logistic_rows(400, 24, 5)
    model = CLRClassifier(model="m1").fit(X, y)
    rows = X[:3].astype(float)
    rows.iloc[:2, :17] = rows.iloc[2:, 7:] = np.nan
    with pytest.warns(FitWarning, match=r"3 row\(s\).*seeded draws"):
        together = model.predict_proba(rows)
    with pytest.warns(FitWarning, match=r"1 row\(s\).*seeded draws"):
        alone = [model.predict_proba(rows.iloc[[i]])[0] for i in (2, 1, 0)]
    np.testing.assert_allclose(together, alone[::-1], rtol=0, atol=1e-14)
    expected = [by_enumeration(model, row) for _, row in rows.iterrows()]
    np.testing.assert_allclose(together, expected, rtol=0, atol=0.005)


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
    for node, own, other in zip(wide._net.nodes, found[0], expected[0], strict=True):
        shape = node.cpd.shape
        np.testing.assert_allclose(own.table(shape), other.table(shape), atol=1e-12)


def test_forty_parents_fit_and_predict_but_have_no_table():
    X, y = reference.logistic_rows(10, 40)
    model = CLRClassifier(monotone=dict.fromkeys(X, "+")).fit(X, y)
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    assert model.network_.row_counts("y").to_numpy().sum() == 10
    for refused in (model.to_pgmpy, lambda: CLRClassifier(model="table").fit(X, y)):
        with pytest.raises(ValueError, match=r"table of 'y' would have [\d,]+ cells"):
            refused()
