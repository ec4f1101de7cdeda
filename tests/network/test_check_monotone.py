import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pgmpy.factors.discrete import TabularCPD
from pgmpy.inference import VariableElimination
from pgmpy.models import DiscreteBayesianNetwork

from bnlearn_clr import BNCClassifier, CLRClassifier, FitWarning, Network, check_monotone
from bnlearn_clr._network.bayes_net import BayesNet
from tests.network.inference import reference
from tests.problems import every_setting, random_problem


def dose_model(states, risks):
    model = DiscreteBayesianNetwork([("dose", "harm")])
    names = {"dose": states, "harm": ["no", "yes"]}
    uniform = np.full((len(states), 1), 1 / len(states))
    model.add_cpds(
        TabularCPD("dose", len(states), uniform, state_names={"dose": states}),
        TabularCPD("harm", 2, [1 - np.array(risks), risks], ["dose"], [len(states)], names),
    )
    return model


def test_a_planted_violation_is_described():
    model = dose_model(["low", "mid", "high"], [0.1, 0.5, 0.3])
    for found in (
        check_monotone(model, {("dose", "harm"): "+"}),
        check_monotone(model, {"dose": "+"}, target="harm"),
    ):
        assert len(found) == 1
        row = found.iloc[0]
        assert (row["low"], row["high"], row["above"]) == ({"dose": "mid"}, {"dose": "high"}, "no")
        assert row[["p_low", "p_high", "violation"]].tolist() == pytest.approx([0.5, 0.3, 0.2])


@pytest.mark.parametrize(
    ("states", "risks", "levels"),
    [
        (["high", "low", "mid"], [0.5, 0.1, 0.3], {"dose": ["low", "mid", "high"]}),
        (["low", "high"], [0.9, 0.1], {"harm": ["yes", "no"]}),
        ([10, 2, 5], [0.5, 0.1, 0.3], None),
        ([10, 2, "missing"], [0.5, 0.1, 0.0], None),
        (["low", "high", "missing"], [0.1, 0.5, 0.0], None),
    ],
)
def test_orders_and_blank_states(states, risks, levels):
    model = dose_model(states, risks)
    assert check_monotone(model, {("dose", "harm"): "+"}, levels=levels).empty
    assert not check_monotone(model, {("dose", "harm"): "-"}, levels=levels).empty


@pytest.mark.parametrize(
    ("monotone", "arguments", "message"),
    [
        ({"dose": "+"}, {}, "needs a `target`"),
        ({("harm", "dose"): "+"}, {}, "no arc harm -> dose"),
        ({("dos", "harm"): "+"}, {}, "Did you mean 'dose'"),
        ({("dose", "harm"): "up"}, {}, "must be '\\+', '-' or 0"),
        ({("dose", "harm"): "+"}, {"levels": {"dose": ["low"]}}, "must list its states"),
    ],
)
def test_mistakes_are_named(monotone, arguments, message):
    with pytest.raises(ValueError, match=message):
        check_monotone(dose_model(["low", "high"], [0.1, 0.2]), monotone, **arguments)


@pytest.mark.parametrize("seed", range(20))
def test_columns_are_checked_in_the_true_posterior(seed):
    rng = np.random.default_rng(seed)
    network, sign = reference.random_network(rng, 4, sizes=(2, 2, 3)), [1, -1][seed % 2]
    joint = reference.joint(network)
    tails = np.cumsum((joint / joint.sum(axis=0))[::-1], axis=0)
    worst = (-sign * np.diff(tails, axis=1)).max()
    found = check_monotone(network, {"v001": sign}, target="v000")
    assert found["violation"].is_monotonic_decreasing
    assert max(found["violation"], default=0) == pytest.approx(worst, abs=1e-12)


@pytest.mark.parametrize("seed", range(40))
@pytest.mark.filterwarnings("ignore:The sign on")
def test_the_shortcut_for_large_models_never_hides_a_violation(seed, monkeypatch):
    network = reference.random_network(np.random.default_rng(seed), 3, sizes=(2, 2, 3))
    signs = {"v001": "+"} | {arc: "-" for arc in network.arcs if arc != ("v001", "v000")}
    expected = check_monotone(network, signs, target="v000")
    monkeypatch.setattr("bnlearn_clr._network.monotone._MOST_VISITED", 0)
    monkeypatch.setattr("bnlearn_clr._network.monotone._DRAWS", 100)
    found = check_monotone(network, signs, target="v000")
    assert set(found["violation"].round(9)) == set(expected["violation"].round(9))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_our_classifiers_and_their_exports_pass(n_classes):
    X, y = reference.logistic_rows(300, 5, n_classes)
    X, signs = reference.blanked(X, 0.1), {"c00": "+", "c01": "+"}
    for model in (
        CLRClassifier(monotone=signs),
        BNCClassifier.from_preset("bnc-2p", monotone=signs),
    ):
        model.fit(X, y)
        assert check_monotone(model, signs).empty
        assert check_monotone(model.to_pgmpy(), signs, target="y").empty
        assert not check_monotone(model, {"c00": "-"}).empty


@pytest.mark.filterwarnings("error")
def test_a_wide_node_is_proved_and_a_fault_in_it_is_found():
    X, y = reference.logistic_rows(100, 40, 3)
    model = CLRClassifier(monotone=dict.fromkeys(X, "+")).fit(X, y)
    assert check_monotone(model, dict.fromkeys(X, "+")).empty
    *columns, node = model.network_._net.nodes
    first, *others = node.cpd.terms
    for fall in (0.5, 1e-12):
        terms = (replace(first, values=np.array([[0, 0], [0.1, -fall]])), *others)
        broken = Network(BayesNet((*columns, replace(node, cpd=replace(node.cpd, terms=terms)))))
        found = check_monotone(broken, {("c00", "y"): "+"})
        assert set(found["above"]) == ({1} if fall > 1e-9 else set())


def test_a_sample_that_finds_nothing_says_it_is_no_proof():
    X, y = reference.logistic_rows(100, 40)
    *columns, node = CLRClassifier().fit(X, y).network_._net.nodes
    terms = (replace(node.cpd.terms[0], values=np.array([[0], [-1e-9]])), *node.cpd.terms[1:])
    network = Network(BayesNet((*columns, replace(node, cpd=replace(node.cpd, terms=terms)))))
    with pytest.warns(FitWarning, match="does not prove"):
        assert check_monotone(network, {("c00", "y"): "+"}).empty


@pytest.mark.parametrize("given", [[], ["b"], ["a", "c"], "d", ["b", "c", "d"]])
@pytest.mark.parametrize("preset", ["tan", "bnc-3p"])
def test_partial_evidence_agrees_with_pgmpy(preset, given):
    X, y = random_problem(1, 200, n_classes=3)
    model = BNCClassifier.from_preset(preset).fit(X, y)
    theirs, others = VariableElimination(model.to_pgmpy()), sorted(set(given) - {"a"})
    rows = every_setting(X[[*others, "a"]]).to_dict("records")
    shares = np.array([theirs.query(["class"], row, show_progress=False).values for row in rows])
    above = 1 - shares.cumsum(axis=1)[:, :-1].reshape(-1, X["a"].nunique(), 2)
    for sign, falls in (("+", -np.diff(above, axis=1)), ("-", np.diff(above, axis=1))):
        found = check_monotone(model, {"a": sign}, given=given)
        np.testing.assert_allclose(found["violation"].tolist(), -np.sort(-falls[falls > 1e-9]))
        assert all(set(low) <= {"a", *given} for low in found["low"])


def test_a_sign_can_fail_once_a_dependent_column_is_summed_out():
    rng = np.random.default_rng(0)
    age = rng.integers(2, size=2000)
    X = pd.DataFrame({"age": age, "mass": np.where(rng.random(2000) < 0.9, 1 - age, age)})
    y, signs = (
        rng.random(2000) < 0.1 + 0.1 * age + 0.6 * X["mass"].to_numpy(),
        dict.fromkeys(X, "+"),
    )
    arcs = [("age", "mass"), ("age", "class"), ("mass", "class")]
    joined = BNCClassifier(structure=arcs, tables="local", monotone=signs).fit(X, y)
    assert check_monotone(joined, signs, given=[0, 1]).empty
    assert check_monotone(joined, signs, given=[])["parent"].tolist() == ["age"]
    assert check_monotone(CLRClassifier(monotone=signs).fit(X, y), signs, given=[]).empty
    with pytest.raises(ValueError, match="Did you mean 'mass'"):
        check_monotone(joined, signs, given=["Mass"])
    with pytest.raises(ValueError, match="cannot be given"):
        check_monotone(joined, signs, given=[joined.class_name_])


def test_a_wide_node_is_checked_under_partial_evidence():
    X = pd.DataFrame(np.random.default_rng(0).integers(2, size=(300, 30))).add_prefix("x")
    model = CLRClassifier(monotone={"x0": "+"}).fit(X, X["x0"] > X["x1"])
    assert check_monotone(model, {"x0": "+"}, given=X.columns[:25]).empty
    with warnings.catch_warnings(action="error"):  # the sum over the other columns is exact
        assert len(check_monotone(model, {"x0": "-"}, given=["x1"])) == 2


def test_text_needs_an_order():
    model = CLRClassifier().fit(pd.DataFrame({"ward": list("nsns")}), [0, 1, 0, 1])
    with pytest.raises(ValueError, match="'ward' has no order"):
        check_monotone(model, {"ward": "+"})
    assert check_monotone(model, {"ward": "+"}, levels={"ward": ["n", "s"]}).empty
