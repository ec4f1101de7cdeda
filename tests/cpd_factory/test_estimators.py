"""`CLRClassifier` and `CPDFactory`, as users call them."""

import warnings

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from pgmpy.models import DiscreteBayesianNetwork
from scipy.special import expit, logit

from bnlearn_clr import CLRClassifier, CPDFactory, FitWarning, check_monotone

BOTH = {"u": "+", "v": "+"}


def rows(n_rows, n_levels=3, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.integers(n_levels, size=(n_rows, 2)), columns=["u", "v"]), rng


def warnings_of(model, X, y):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        model.fit(X, y)
    return " ".join(str(warning.message) for warning in caught)


def logits_of(model):
    return logit(model.network_.table("class")[1].unstack().to_numpy())


@pytest.mark.parametrize("seed", range(3))
def test_xor_and_a_reversed_sign_draw_a_warning(seed):
    X, _ = rows(100, 2, seed)
    model = CLRClassifier(monotone=BOTH)
    assert "contradict the sign" in warnings_of(model, X, X.u ^ X.v)
    assert check_monotone(model.to_pgmpy(), BOTH, target="class").empty
    X, rng = rows(300, 3, seed)
    y = rng.random(300) < expit(X.v - 1.5 * X.u + 0.5)
    assert "contradict the sign of 'u' on" in warnings_of(model, X, y)


@pytest.mark.parametrize("n_rows", [300, 20_000])
def test_honest_rare_and_confounded_rows_draw_none(n_rows):
    for seed in range(8):
        X, rng = rows(n_rows, 3, seed)
        model, luck = CLRClassifier(monotone=BOTH), rng.random(n_rows)
        assert not warnings_of(model, X, luck < np.where((X.u > 0) & (X.v > 1), 0.9, 0.1))
        few_low = X.clip(lower=rng.random(X.shape) < 0.9).astype(int)
        assert not warnings_of(model, few_low, luck <= np.sort(luck)[5])
        X["u"] = X.u.where(rng.random(n_rows) < 0.2, 2 - X.v)
        y = luck < expit(0.3 * X.u + 2 * X.v - 2.3)
        assert np.corrcoef(X.u, y)[0, 1] < -0.2
        assert not warnings_of(model, X, y)


def test_a_level_with_one_class_is_separable_but_an_extreme_share_is_not():
    X, y = pd.DataFrame({"u": [0, 0, 1, 1]}), [0, 1, 0, 1]
    model = CLRClassifier(monotone={"u": "+"}, prior=None)
    with pytest.warns(FitWarning, match="separable"):
        assert model.fit(X, y, [5, 5, 0, 5]).status_ == "separable"
    assert np.isfinite(model.coef_.to_numpy()).all()
    assert model.fit(X, y, [5, 5, 1, 1e6]).status_ == "optimal"
    assert model.fit(X, y, [5, 5, 5, 0]).status_ == "optimal"  # the sign stops the fall


def test_a_solver_that_stops_early_warns_and_keeps_the_signs(monkeypatch):
    monkeypatch.setattr("bnlearn_clr._core.solvers.interior_point._MAX_ITERATIONS", 2)
    X, rng = rows(50)
    with pytest.warns(FitWarning, match="did not converge"):
        model = CLRClassifier(monotone=BOTH).fit(X, rng.integers(3, size=50))
    assert model.status_ == "not converged" and model.residual_ > 1e-7
    assert check_monotone(model, BOTH).empty


def test_margins_by_step_follow_the_levels_whatever_the_sign():
    X, rng = rows(3000)
    margin = {"difference": {"u": [0.5, 2.0], "v": 1.0}}
    model = CLRClassifier(monotone={"u": "-", "v": "+"}, margin=margin, prior=None)
    logits = logits_of(model.fit(X, rng.integers(2, size=3000)))
    np.testing.assert_allclose(np.diff(logits[:, 0]), [-0.5, -2.0], atol=1e-6)
    np.testing.assert_allclose(np.diff(logits[0]), [1.0, 1.0], atol=1e-6)


@pytest.mark.parametrize(
    ("key", "sign", "expected"),
    [(("u", "v"), "+", 0), (("u", "v"), "-", -1), ("u=1 * v=1", "-", -1), ("u * v", 0, -1)],
)
def test_an_interaction_keeps_its_sign(key, sign, expected):
    X = pd.DataFrame({"u": [0, 0, 1, 1] * 2, "v": [0, 1] * 4})
    high = expit([-1, 1, 1, 2])
    model = CLRClassifier(monotone=BOTH, interactions={key: sign}, prior=None)
    logits = logits_of(model.fit(X, [0] * 4 + [1] * 4, 100 * np.append(1 - high, high)))
    assert np.diff(np.diff(logits), axis=0).item() == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"model": "m4"}, "Unknown model 'm4'"),
        ({"model": "m2a"}, "two levels"),
        ({"model": "table"}, "cannot honour the sign"),
        ({"model": "m1", "margin": {"ratio": 0.1}}, "cannot combine"),
        ({"model": "m1", "interactions": "all"}, "takes no interactions"),
        ({"model": "monotone-table", "margin": {"difference": 1}}, "cannot combine"),
        ({"margin": {"difference": -1}}, "at least 0"),
        ({"margin": {"difference": {"u": [1, 2, 3]}}}, r"2 step\(s\) and 2 curve"),
        ({"margin": {"probability": {"u": [0.5, 0.6]}}}, "factor below 0.909"),
        ({"margin": {"ratio": 0.1}, "monotone": None}, "gives none"),
        ({"interactions": {("u", "u"): "+"}}, "two or more different"),
        ({"interactions": {"u=0 * v=1": "+"}}, "reference level"),
        ({"monotone": {("u", "v"): "+"}}, "no parents in a CLRClassifier"),
    ],
)
def test_mistakes_are_named(arguments, message):
    X, rng = rows(30)
    with pytest.raises(ValueError, match=message):
        CLRClassifier(**{"monotone": BOTH} | arguments).fit(X, rng.integers(3, size=30))


def test_a_ratio_margin_on_a_binary_parent_warns():
    X, _ = rows(30, 2)
    with pytest.warns(FitWarning, match="does nothing for 'u', 'v'"):
        CLRClassifier(monotone=BOTH, margin={"ratio": 0.3}).fit(X, X.u & X.v)


def test_declared_levels_need_no_rows():
    levels = {"dose": ["low", "mid", "high"], "harm": ["none", "mild", "bad"]}
    signs = {("dose", "harm"): "+"}
    empty = pd.DataFrame({"dose": [], "harm": []})
    network = CPDFactory(monotone=signs, levels=levels).fit_network(list(signs), empty)
    assert network.table("harm").to_numpy().min() > 1e-3
    assert check_monotone(network, signs).empty


@pytest.mark.parametrize("model", ["m1", "m2", "monotone-table"])
def test_a_signed_child_may_be_blank(model):
    X, _ = rows(200)
    X["v"] = ((X.u + X.v) // 2).mask(X.index % 5 == 0)
    signs = {("u", "v"): "+"}
    network = CPDFactory(model=model, monotone=signs, missing="state").fit_network(list(signs), X)
    np.testing.assert_allclose(network.table("v")["missing"], 0.2, atol=0.01)
    np.testing.assert_allclose(network.table("v").sum(axis=1), 1)
    assert check_monotone(network, signs).empty


def test_pgmpy_fits_with_weights_isolated_nodes_and_our_orders():
    X, rng = rows(120)
    order = ["low", "mid", "high", "unseen"]
    data = X.assign(u=np.array(order)[X.u], alone=rng.integers(2, size=120), unused=1)
    model, weights = DiscreteBayesianNetwork([("u", "v")]), rng.integers(3, size=120)
    model.add_node("alone")
    factory = CPDFactory(model={"v": "m3"}, monotone={("u", "v"): "+"}, levels={"u": order})
    model.fit(data, estimator=factory.pgmpy_estimator(), sample_weight=weights)
    repeated = factory.fit_network(nx.DiGraph(model), data.loc[data.index.repeat(weights)])
    assert model.check_model() and repeated.nodes == ("alone", "u", "v")
    assert model.get_cpds("v").state_names["u"] == order
    for name in repeated.nodes:
        found = model.get_cpds(name).get_values().T
        np.testing.assert_allclose(found, repeated.table(name), atol=1e-9)


@pytest.mark.parametrize(
    ("monotone", "arcs", "message"),
    [
        ({"u": "+"}, [("u", "v")], "signs on arcs only"),
        ({("v", "u"): "+"}, [("u", "v")], "which the structure lacks"),
        (None, [("u", "v"), ("v", "u")], "cycle"),
        (None, [("u", "w")], "Unknown column 'w'"),
    ],
)
def test_the_factory_names_mistakes(monotone, arcs, message):
    with pytest.raises(ValueError, match=message):
        CPDFactory(monotone=monotone).fit_network(arcs, rows(10)[0])
