"""Joint queries, soft evidence, interventions and the value of information."""

import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pgmpy.factors.discrete import TabularCPD
from pgmpy.inference import CausalInference, VariableElimination
from scipy.stats import entropy

from bnlearn_clr import CLRClassifier, CPDFactory, DataWarning, FitWarning, Network
from bnlearn_clr._network.bayes_net import BayesNet
from tests.network.inference import reference
from tests.network.inference.examples import example


def cases(name, n_cases=8):
    """Distinct nodes in a random order, and a possible state of each."""
    network, rng = example(name)[1], np.random.default_rng(0)
    for _, row in network.sample(n_cases, random_state=0).iterrows():
        yield rng.permutation(network.nodes).tolist(), row, rng


def assert_equal_to_factor(answer, factor):
    names = answer.index.names
    configurations = answer.index.to_frame().itertuples(index=False)
    expected = [factor.get_value(**dict(zip(names, own, strict=True))) for own in configurations]
    assert len(expected) == factor.values.size
    np.testing.assert_allclose(answer, expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize("name", ["alarm", "insurance"])
def test_queries_equal_pgmpy_s(name):
    model, network = example(name)
    for number, (nodes, row, _) in enumerate(cases(name)):
        asked, evidence = nodes[: 1 + number % 3], row[nodes[3 : 3 + 2 * number]].to_dict()
        theirs = VariableElimination(model).query(asked, evidence, show_progress=False)
        assert_equal_to_factor(network.query(asked, evidence), theirs)


@pytest.mark.parametrize("name", ["alarm", "insurance"])
def test_soft_evidence_equals_pgmpy_s(name):
    model, network = example(name)
    for nodes, row, rng in cases(name, 4):
        soft = {v: pd.Series(rng.random(len(s := model.states[v])), s) for v in nodes[1:4]}
        virtual = [
            TabularCPD(v, len(own), own.to_numpy()[:, None], state_names={v: list(own.index)})
            for v, own in soft.items()
        ]
        evidence = row[nodes[4:7]].to_dict()
        theirs = VariableElimination(model).query(nodes[:2], evidence, virtual, show_progress=False)
        assert_equal_to_factor(network.query(nodes[:2], evidence, soft), theirs)


@pytest.mark.parametrize(
    ("name", "asked", "do", "evidence"),
    [
        ("alarm", "BP", {"CO": "LOW"}, {"HISTORY": "TRUE"}),
        ("insurance", "Accident", {"Antilock": "True"}, {"Age": "Senior"}),
    ],
)
def test_interventions_equal_pgmpy_s(name, asked, do, evidence):
    model, network = example(name)
    cut = VariableElimination(model.do(list(do)))
    theirs = cut.query([asked], do | evidence, show_progress=False)
    assert_equal_to_factor(network.query(asked, evidence, do=do), theirs)
    adjusted = CausalInference(model).query([asked], do=do, show_progress=False)
    assert_equal_to_factor(network.query(asked, do=do), adjusted)
    assert np.abs(network.query(asked, do=do) - network.query(asked, do)).max() > 1e-3


def with_zeros(network, rng):
    """The same graph, with some nodes made deterministic."""
    tables = [node.cpd.table() for node in network._net.nodes]
    tables = [1.0 * (t == t.max(-1, keepdims=True)) if rng.random() < 0.4 else t for t in tables]
    return reference.network_of([node.parents for node in network._net.nodes], tables)


def written_out(network, row, soft, forced):
    """The joint distribution under the findings, not normalised."""
    parents = [() if v in forced else node.parents for v, node in enumerate(network._net.nodes)]
    tables = [
        np.ones(node.variable.size) if v in forced else node.cpd.table() * soft.get(v, 1)
        for v, node in enumerate(network._net.nodes)
    ]
    return reference.restricted(reference.joint(reference.network_of(parents, tables)), row)


def assert_right_answers(network, rng):
    names, sizes = network.nodes, [node.variable.size for node in network._net.nodes]
    roles = rng.permutation(["asked", *rng.choice(["asked", "seen", "soft", "do", ""], 6)])
    asked, seen, softened, forced = (
        rng.permutation(np.flatnonzero(roles == role)).tolist()
        for role in ("asked", "seen", "soft", "do")
    )
    row = np.where(np.isin(roles, ["seen", "do"]), rng.integers(sizes), -1)
    soft = {v: rng.random(sizes[v]) * 3 for v in [*softened, *asked[1:2]]}
    findings = {
        "evidence": {names[v]: row[v] for v in seen},
        "likelihoods": {names[v]: dict(enumerate(own)) for v, own in soft.items()},
        "do": {names[v]: row[v] for v in forced},
    }
    table = written_out(network, row, soft, forced)
    if not table.any():
        with pytest.raises(ValueError, match="evidence is impossible"):
            network.query([names[v] for v in asked], **findings)
        with pytest.raises(ValueError, match="evidence is impossible"):
            network.marginals(**findings)
        return
    table /= table.sum()
    marginals = network.marginals(**findings)
    assert tuple(marginals) == names
    for v, name in enumerate(names):
        np.testing.assert_allclose(marginals[name], reference.marginal(table, [v]), atol=1e-12)
    answer = network.query([names[v] for v in asked], **findings)
    np.testing.assert_allclose(answer, reference.marginal(table, asked).ravel(), atol=1e-12)

    def nats(*nodes):
        return entropy(reference.marginal(table, nodes).ravel())

    target, values = asked[0], network.value_of_information(names[asked[0]], **findings)
    others = [v for v in np.flatnonzero(row < 0).tolist() if v != target]
    expected = {names[v]: nats(v) + nats(target) - nats(v, target) for v in others}
    assert values.to_dict() == pytest.approx(expected, abs=1e-12)
    assert values.is_monotonic_decreasing and (values >= 0).all()


@settings(max_examples=80, deadline=None, derandomize=True)
@given(st.integers(0, 2**32))
def test_answers_are_those_of_the_whole_joint_table(seed):
    rng = np.random.default_rng(seed)
    assert_right_answers(with_zeros(reference.random_network(rng, 7), rng), rng)


@pytest.mark.parametrize("seed", range(4))
def test_answers_are_the_same_where_logistic_nodes_are_wide(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    truth = reference.random_network(rng, 7, sizes=(2, 2, 3))
    factory = CPDFactory(model=dict.fromkeys(rng.choice(truth.nodes, 4).tolist(), "m2"))
    written = factory.fit_network(truth.to_networkx(), truth.sample(200, random_state=0))
    rows = reference.blanked(truth.sample(20, random_state=1), 0.4)
    expected = written.log_likelihood(rows)
    monkeypatch.setattr("bnlearn_clr._network.inference.engine._WIDEST_TABLE", 0)
    wide = Network(BayesNet(tuple(written._net.nodes)))
    assert wide._net.engine.wide
    np.testing.assert_allclose(wide.log_likelihood(rows), expected, atol=1e-12)
    for _ in range(4):
        assert_right_answers(wide, rng)


@pytest.mark.parametrize("seed", range(4))
def test_a_row_s_likelihood_sums_its_blanks_out(seed):
    rng = np.random.default_rng(seed)
    full = reference.random_network(rng, 7)
    network, codes = with_zeros(full, rng), reference.random_codes(rng, full, 30, 0.6)
    codes[-1] = -1
    rows = pd.DataFrame(codes.T, columns=network.nodes).replace(-1, np.nan)
    found = network.log_likelihood(rows.iloc[:, :-1].assign(other=1))
    expected = [reference.restricted(reference.joint(network), row).sum() for row in codes.T]
    np.testing.assert_allclose(np.exp(found), expected, rtol=1e-12)


@pytest.mark.filterwarnings("error")
def test_a_wide_node_with_independent_parents_is_exact_in_both_directions():
    X, y = reference.logistic_rows(300, 19)
    network = CLRClassifier().fit(X, y).network_
    table = reference.joint(network)
    both = network.query(["c03", "y"], {"c00": 1}, {"c05": {0: 1, 1: 0}})
    expected = reference.marginal(table[1, :, :, :, :, 0], [2, 17])
    np.testing.assert_allclose(both, expected.ravel() / expected.sum(), rtol=0, atol=1e-12)
    expected = reference.marginal(table[..., 1], [7])
    np.testing.assert_allclose(
        network.query("c07", {"y": 1}), expected / expected.sum(), atol=1e-12
    )
    assert len(network.value_of_information("y")) == 19


@pytest.mark.filterwarnings("error")
def test_a_wide_node_with_independent_parents_is_exact_in_a_larger_network():
    X, y = reference.logistic_rows(300, 17)
    rng = np.random.default_rng(0)
    rows = X.assign(y=y, z=y ^ (rng.random(300) < 0.2), w=rng.integers(2, size=300))
    rows["zz"] = rows["z"] ^ (rng.random(300) < 0.1 + 0.3 * rows["w"])
    arcs = [*((name, "y") for name in X), ("y", "z"), ("z", "zz"), ("w", "zz")]
    network = CPDFactory().fit_network(arcs, rows)
    table = reference.joint(network)
    for name, node in (("y", 18), ("w", 17), ("z", 19), ("c03", 3)):
        expected = reference.marginal(table[..., 1], [node])
        found = network.query(name, {"zz": 1})
        np.testing.assert_allclose(found, expected / expected.sum(), rtol=0, atol=1e-12)
    expected = reference.marginal(table[..., 1], [18])
    found = network._net.posterior(np.array([[-1] * 20 + [1]], np.int16).T, 18)[0]
    np.testing.assert_allclose(found, expected / expected.sum(), rtol=0, atol=1e-12)
    np.testing.assert_allclose(network.query("w"), reference.marginal(table, [17]), atol=1e-12)


def test_dependent_parents_of_a_wide_node_are_sampled_given_their_causes():
    rng = np.random.default_rng(0)
    cause = rng.random(400) < 0.4
    rows = pd.DataFrame({f"x{i:02}": 1 * (cause ^ (rng.random(400) < 0.05)) for i in range(18)})
    arcs = [arc for name in rows for arc in (("cause", name), (name, "y"))]
    rows = rows.assign(y=1 * (rows.sum(axis=1) + 8 * rng.normal(size=400) > 9), cause=1 * cause)
    network = CPDFactory().fit_network(arcs, rows)
    with pytest.warns(FitWarning, match="approximate"):
        found = network.query(["cause", "y"])
    expected = reference.marginal(reference.joint(network), [0, 19]).ravel()
    np.testing.assert_allclose(found, expected, rtol=0, atol=0.002)


def test_impossible_evidence_names_the_findings_that_clash():
    network = example("asia")[1]
    clash = {"smoke": "yes", "lung": "yes", "either": "no", "xray": "no"}
    named = r"0 to either = 'no' together with lung = 'yes'\."
    for ask in (
        lambda: network.query("tub", clash),
        lambda: network.query(["bronc"], clash),
        lambda: network.query("bronc", clash, do={"asia": "no"}),
        lambda: network.query_interval("bronc", clash),
        lambda: network.value_of_information("bronc", clash),
    ):
        with pytest.raises(ValueError, match=named):
            ask()
    with pytest.warns(DataWarning, match=f"{named} That has no bearing on 'bronc'"):
        assert network.query("bronc", clash).tolist() == pytest.approx([0.6, 0.4])
    with pytest.raises(ValueError, match=r"do\(tub = 'yes'\) together with either = one of 'no'"):
        network.query("bronc", None, {"either": {"yes": 0, "no": 1}}, do={"tub": "yes"})
    copy = reference.network_of([(), (0,), ()], [np.full(2, 0.5), np.eye(2), np.ones(1)])
    with pytest.raises(ValueError, match="v001 = 0 together with v000 = one of 1"):
        copy.query("v002", {"v001": 0}, {"v000": {0: 0, 1: 1}})
    assert network.query("tub", {"lung": "yes"}, do={"either": "no"}).sum() == pytest.approx(1)


def test_a_joint_answer_is_labelled_in_the_order_asked():
    network = example("asia")[1]
    both = network.query(["xray", "lung"], {"smoke": "yes", "tub": None})
    assert both.index.names == ["xray", "lung"]
    given = both.xs("yes", level="lung")
    pd.testing.assert_series_equal(given / given.sum(), network.query("xray", {"lung": "yes"}))


@pytest.mark.parametrize("kind", [list, set, tuple, np.array, pd.Series])
def test_several_states_mean_one_of_these(kind):
    network, states = example("alarm")[1], kind(["LOW", "HIGH"])
    both = network.query(["CO", "BP"]).unstack()[["LOW", "HIGH"]]
    both /= both.sum().sum()
    found = network.query("CO", {"BP": states})
    np.testing.assert_allclose(found, both.sum(axis=1)[found.index])
    np.testing.assert_allclose(network.query("BP", {"BP": states})[both.columns], both.sum())
    one = network.query("CO", {"BP": kind(["LOW"])})
    np.testing.assert_allclose(one, network.query("CO", {"BP": "LOW"}))


@pytest.fixture(scope="module")
def clinic():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"dose": rng.uniform(0, 40, 3000), "flag": rng.integers(2, size=3000)})
    rows["town"] = [f"t{n}" if n < 1100 else "big" for n in range(3000)]
    rows["well"] = rng.random(3000) < rows["dose"] / 80 + rows["flag"] / 2
    arcs = [("dose", "well"), ("flag", "well")]
    factory = CPDFactory(
        bins={"dose": [10, 20]}, monotone={arcs[1]: "+"}, missing_values={"flag": [9]}
    )
    with warnings.catch_warnings(action="ignore"):
        return factory.fit_network(arcs, rows)


@pytest.mark.parametrize(
    ("name", "value"),
    [("flag", 2), ("flag", 0.4), ("flag", np.inf), ("flag", "y"), ("dose", "high"), ("town", "bg")],
)
def test_every_way_to_give_a_state_refuses_one_that_the_node_lacks(clinic, name, value):
    soft = dict.fromkeys(clinic.states(name)[:-1], 1) | {value: 1}
    for ask in (clinic.query, clinic.query_interval, clinic.value_of_information):
        for findings in (
            {"evidence": {name: value}},
            {"evidence": {name: [clinic.states(name)[0], value]}},
            {"do": {name: value}},
            {"likelihoods": {name: soft}},
        ):
            with pytest.raises(ValueError, match=f"Unknown state {value!r} in .*'{name}'"):
                ask("well", **findings)


@pytest.mark.filterwarnings("error")
def test_numbers_blanks_and_other_spellings_are_evidence(clinic):
    def risk(**evidence):
        return clinic.query("well", evidence)[True]

    assert risk(flag=True) == risk(flag="1") == risk(flag=1.0) == risk(flag=1) > risk()
    assert risk(flag=9) == risk(flag="") == risk(flag=None) == risk()
    assert risk(dose=12.5) == risk(dose="15") == risk(dose="(10, 20]")
    assert risk(dose=5) < risk(dose=[5, 15]) < risk(dose=15)


def test_a_binned_node_is_set_by_a_number():
    rows = pd.DataFrame({"dose": np.arange(40.0), "well": np.arange(40) > 25})
    network = CPDFactory(bins={"dose": [20]}).fit_network([("dose", "well")], rows)
    np.testing.assert_allclose(network.query("well", do={"dose": 33}), [6 / 21, 15 / 21])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"variable": []}, "one node or more"),
        ({"variable": ["lung", "lung"]}, "each once"),
        ({"variable": ["lung", "tb"]}, "Did you mean 'tub'"),
        ({"variable": 3}, "name of one node"),
        ({"evidence": "smoke"}, "dict by node"),
        ({"evidence": {"lung": "yes"}}, "cannot be in the evidence too"),
        ({"do": {"lung": "yes"}}, "cannot be in do too"),
        ({"do": {"smoke": "yse"}}, r"'yse' in do\['smoke'\]. Did you mean 'yes'"),
        ({"do": {"smoke": ["yes"]}}, "Give one state"),
        ({"evidence": {"smoke": "yess"}}, "'yess' in the evidence on 'smoke'. Did you mean 'yes'"),
        ({"evidence": {"smoke": {"yes": 0.9, "no": 0.1}}}, "Give one state"),
        ({"evidence": {"smoke": []}}, "no state in the evidence"),
        ({"evidence": {"smoke": ["yes", None]}}, "Unknown state None"),
        ({"do": {"smoke": "no"}, "evidence": {"smoke": "no"}}, "both the evidence and do"),
        ({"likelihoods": {"xray": [1, 2]}}, "a number for each state"),
        ({"likelihoods": {"xray": {"yes": 1}}}, "lacks 'no'"),
        ({"likelihoods": {"xray": {"yes": 1, "YES": 2}}}, "'yes' twice"),
        ({"likelihoods": {"xray": {"yes": 1, "maybe": 2}}}, "Unknown state 'maybe'"),
        ({"likelihoods": {"xray": {"yes": 1, "no": -1}}}, "at least 0"),
        ({"likelihoods": {"xray": {"yes": 0, "no": 0}}}, "0 for every state"),
    ],
)
def test_bad_questions_are_refused(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        example("asia")[1].query(**{"variable": "lung"} | arguments)


def test_a_vast_joint_is_refused_at_once():
    network = example("alarm")[1]
    with pytest.raises(ValueError, match="Query fewer nodes"):
        network.query(network.nodes[:25])
