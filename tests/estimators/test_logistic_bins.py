"""Bins that follow the data, in `CLRClassifier` and `CPDFactory`, and what they must not break."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from bnlearn_clr import CLRClassifier, CPDFactory, check_monotone, load
from bnlearn_clr._core.limits import MAX_TABLE_CELLS
from bnlearn_clr._cpd_factory.family import Family, NodeSpec, NumberPrior
from bnlearn_clr._cpd_factory.models.design import Design
from bnlearn_clr._cpd_factory.models.prior import coefficient_prior
from bnlearn_clr._data.variable import Variable

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def risks(model, values):
    return model.predict_proba(pd.DataFrame({"x": values}))[:, 1]


def n_cells(network, node="class"):
    return math.prod(network._net.node(node).cpd.shape)


def straight(n_rows, n_columns, spread=2.0, seed=0):
    rng = np.random.default_rng(seed)
    X, slopes = rng.normal(size=(n_rows, n_columns)), rng.normal(size=n_columns)
    return X, rng.random(n_rows) < expit(X @ slopes * spread / np.linalg.norm(slopes))


def mostly_zero(n_rows=3000):
    rng = np.random.default_rng(0)
    x = (rng.random(n_rows) < 0.05) * rng.exponential(100, n_rows)
    risk = np.where(x > 0, expit(-1.19 + 0.0169 * x), 0.1)  # 0.3 at 20, and 0.9 at 200
    return pd.DataFrame({"x": x, "y": rng.random(n_rows) < risk})


@pytest.mark.filterwarnings("ignore::bnlearn_clr.DataWarning")
@pytest.mark.parametrize(("seed", "side", "monotone"), [(0, 1, None), (1, 1, "+"), (2, -1, "-")])
def test_the_risk_keeps_rising_into_a_heavy_tail(seed, side, monotone):
    rng = np.random.default_rng(seed)
    x = rng.lognormal(0, 2, 2000)
    model = CLRClassifier(monotone=monotone and {"x": monotone})
    model.fit(pd.DataFrame({"x": side * x}), rng.random(2000) < expit(x / 100 - 3))
    found = risks(model, side * np.array([200, 400, 800]))
    np.testing.assert_allclose(found, [0.27, 0.73, 0.99], atol=0.2)
    assert np.diff(found).min() > 0.1


@pytest.mark.parametrize("options", [{}, {"prior": None}, {"model": "table"}, None])
def test_values_past_a_spike_are_told_apart(options):
    rows = mostly_zero()
    if options is None:
        network = CPDFactory().fit_network([("x", "y")], rows)
        found = [network.query("y", {"x": value}).iloc[1] for value in (0, 20, 200)]
    else:
        found = risks(CLRClassifier(**options).fit(rows[["x"]], rows["y"]), [0, 20, 200])
    np.testing.assert_allclose(found, [0.1, 0.3, 0.9], atol=0.1)


@pytest.mark.parametrize(("n_columns", "spread"), [(1, 4), (3, 5), (5, 3), (8, 2), (20, 3)])
def test_a_straight_truth_costs_little_against_logistic_regression(n_columns, spread):
    X, y = straight(6000, n_columns, spread)
    ours, theirs = (
        log_loss(y[1000:], model.fit(X[:1000], y[:1000]).predict_proba(X[1000:]))
        for model in (CLRClassifier(), LogisticRegression())
    )
    assert ours < theirs + 0.02


def test_a_table_that_quartiles_could_export_stays_exportable_and_grows_only_for_a_gain():
    X, y = straight(1000, 11, spread=4)
    assert n_cells(CLRClassifier().fit(X, y).network_) <= MAX_TABLE_CELLS
    model = CLRClassifier().fit(X[:, :6], X[:, 0] + X[:, 10] > 0)
    assert n_cells(model.network_) <= 2**17 and model.to_pgmpy().check_model()
    assert np.argmax([len(edges) for edges in model.bin_edges_.values()]) == 0


def test_margins_interactions_and_given_bins_keep_their_bins():
    X, y = straight(300, 3, spread=1)
    signs = {0: "-", 1: "+"}
    for options in ({"margin": {"difference": {0: [0.1, 0.2, 0.3]}}}, {"interactions": "all"}):
        model = CLRClassifier(monotone=signs, **options).fit(X, y)
        assert [len(edges) for edges in model.bin_edges_.values()] == [3, 3, 3]
    assert CLRClassifier(bins={0: [0.5]}).fit(X, y).bin_edges_["x0"].tolist() == [0.5]
    factory = CPDFactory(monotone={("x", "y"): "+"}, margin={"difference": {"x": [0.5]}})
    assert len(factory.fit_network([("x", "y")], mostly_zero()).bin_edges["x"]) == 1


def test_spikes_do_not_outgrow_a_table_s_limit():
    x = mostly_zero()["x"].to_numpy()
    rows = pd.DataFrame({f"x{i}": np.roll(x, i) for i in range(16)}).assign(y=x > 0)
    network = CPDFactory().fit_network([(name, "y") for name in rows if name != "y"], rows)
    assert 2**17 < n_cells(network, "y") <= 2**20


def test_a_small_table_keeps_the_interaction_that_fine_bins_would_lose():
    X = np.random.default_rng(0).normal(size=(2000, 2))
    y = X[:, 0] * X[:, 1] > 0
    assert CLRClassifier().fit(X, y).score(X, y) > 0.9


@pytest.mark.parametrize("missing", ["state", "marginalize"])
def test_signs_intervals_and_saving_hold_on_fine_bins(missing, tmp_path, monkeypatch):
    monkeypatch.setattr("bnlearn_clr._network.draws.N_DRAWS", 20)
    X, y = straight(300, 2)
    y, signs = y + (X[:, 1] > 1) * 1, {0: "-", 1: "+"}
    X[::7, 0] = np.nan
    model = CLRClassifier(monotone=signs, missing=missing).fit(X, y)
    assert len(model.bin_edges_["x0"]) > 10 and check_monotone(model, signs).empty
    model.save(tmp_path / "model")
    found = load(tmp_path / "model").predict_interval(X[:9])
    np.testing.assert_array_equal(found, model.predict_interval(X[:9]))


@pytest.mark.parametrize("scale", [1e-300, 1e307])
def test_units_do_not_matter(scale):
    X, y = straight(200, 2)
    found, expected = (CLRClassifier().fit(own, y).predict_proba(own) for own in (X * scale, X))
    np.testing.assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize("weight", [1e6, 1e12])
def test_one_dominant_weight_gives_no_certainty(weight):
    X, y = straight(200, 2)
    model = CLRClassifier(weighting="relative").fit(X, y, np.r_[weight, np.ones(199)])
    assert model.predict_proba(X).max() < 0.85


def test_a_number_s_prior_is_a_line_plus_a_walk_from_its_reference():
    number = NumberPrior(np.array([-1.0, 0.0, 3.0]), np.array([0.0, 0.25, 1.0]), 2.0)
    parent, child = Variable("x", (0, 1, 2), ordered=True), Variable("y", (0, 1))
    found = coefficient_prior(Design(Family(child, (parent,), NodeSpec(numbers={"x": number}))))
    np.testing.assert_allclose(found.common, np.outer([1, 4], [1, 4]) + np.array([[1, 1], [1, 4]]))
    falling = NodeSpec(signs={"x": -1}, numbers={"x": number})
    mean = coefficient_prior(Design(Family(child, (parent,), falling))).mean
    np.testing.assert_allclose(mean, 3.5 * np.array([1, 0.75]))
