"""An expert's tables, together with signs and rows."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pgmpy.models import DiscreteBayesianNetwork
from pgmpy.parameter_estimator import DiscreteBayesianEstimator
from sklearn.base import clone

from benchmarks.expert import Problem, measure
from bnlearn_clr import CPDFactory, DataWarning, FitWarning, check_monotone, read_network
from bnlearn_clr._cpd_factory.combining import combination
from bnlearn_clr._data.data import Counts
from bnlearn_clr._network.expert_report import against_signs
from tests.cpd_factory.experts import (
    ARCS,
    FLOOD,
    SIGNS,
    STATES,
    assert_same_tables,
    flood_frame,
    river,
    rows,
)

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "ignore:.*See expert_report")
SIGNED_MODELS = ["auto", "monotone-table", "m1", "m1-ordered", "m2", "m2b", "m3"]
REVERSED = FLOOD[::-1]


@pytest.mark.parametrize(("prior", "added"), [("auto", 0), (None, 0), (0.5, 0.5)])
def test_frequencies_equal_pgmpys_dirichlet_estimate(prior, added):
    data, expert, confidence = rows(25), river(), {"rain": 4, "dam": 2.5, "flood": 30}
    factory = CPDFactory(model="table", expert=expert, confidence=confidence, prior=prior)
    pseudo_counts = {}
    for name, worth in confidence.items():
        table = read_network(expert).table(name).to_numpy()
        pseudo_counts[name] = table.T * worth / len(table) + added
    estimator = DiscreteBayesianEstimator(
        state_names=STATES, prior_type="dirichlet", pseudo_counts=pseudo_counts
    )
    theirs = DiscreteBayesianNetwork(ARCS).fit(data, estimator=estimator)
    assert_same_tables(clone(factory).fit_network(ARCS, data), read_network(theirs), 1e-12)


@pytest.mark.parametrize("model", SIGNED_MODELS[2:])
def test_a_logistic_table_is_its_usual_fit_with_pseudo_rows_that_reach_no_other_node(model):
    data, cells = rows(25), flood_frame().rename_axis(columns="flood").stack()
    known = {"model": {"flood": model}, "monotone": SIGNS, "levels": STATES}
    found = CPDFactory(expert={"flood": flood_frame()}, confidence=18, **known)
    found = found.fit_network(ARCS, data)
    both = pd.concat([data, cells.index.to_frame()]), [*np.ones(25), *(3 * cells)]
    usual = CPDFactory(**known)
    np.testing.assert_allclose(
        found.table("flood"), usual.fit_network(ARCS, *both).table("flood"), atol=1e-9
    )
    assert found.table("rain").equals(usual.fit_network(ARCS, data).table("rain"))
    assert found.row_counts("flood").to_numpy().sum() == 25


@given(
    st.sampled_from(SIGNED_MODELS),
    st.sampled_from([1e-3, 10, 1e7]),
    st.sampled_from([0, 1, 30]),
    st.integers(0, 999),
)
def test_signs_and_margins_hold_whatever_the_expert_says(model, confidence, n_rows, seed):
    rng, table = np.random.default_rng(seed), flood_frame()
    table[:] = rng.multinomial(2, [1 / 3] * 3, 6) / 2  # many are exactly 0 or 1
    least = 0 if model.startswith("m1") else rng.choice([0, 0.05])
    network = CPDFactory(
        model={"flood": model},
        monotone=SIGNS,
        margin={"probability": least} if least else None,
        levels=STATES,
        expert={"flood": table.sample(rng.integers(1, 7), random_state=rng)},
        confidence=confidence,
    ).fit_network(ARCS, rows(n_rows, seed))
    below = network.table("flood").to_numpy().reshape(2, 3, 3).cumsum(axis=-1)[..., :2]
    assert min(np.diff(below, axis=0).min(), -np.diff(below, axis=1).max()) >= least - 1e-9


@pytest.mark.parametrize("signs", [None, SIGNS])
@pytest.mark.parametrize("confidence", ["auto", 5])
@pytest.mark.parametrize("data", [rows(0), pd.DataFrame(), None])
def test_with_no_rows_the_expert_is_kept_exactly(signs, confidence, data):
    factory = CPDFactory(expert=river(), monotone=signs, confidence=confidence)
    assert_same_tables(factory.fit_network(ARCS, data), read_network(river()), 1e-15)


def test_a_dict_may_have_any_order_and_leave_rows_and_nodes_out():
    data, table = rows(30), flood_frame()
    other = table.swaplevel().iloc[::-1, [2, 0, 1]]
    fits = [
        CPDFactory(expert=expert, confidence=12, levels=STATES).fit_network(ARCS, data)
        for expert in (
            {"flood": table.iloc[:4], "dam": {"shut": 0.4, "open": 0.6}},
            {"flood": other.mask(other.index.to_frame().rain == "storm", axis=0)}
            | {"dam": read_network(river()).table("dam")},
        )
    ]
    assert_same_tables(*fits)
    counts, before = fits[0].row_counts("flood"), fits[0].expert_table("flood")
    expected = counts + (3 * before).fillna(1)
    np.testing.assert_allclose(fits[0].table("flood"), expected.div(expected.sum(axis=1), axis=0))
    assert before.loc[("shut", "wet")].tolist() == FLOOD[3]
    assert before.isna().sum().sum() == 6 and fits[0].expert_table("rain").isna().all(axis=None)
    assert fits[0].expert_report()["settings"].to_dict() == {"dam": 1, "flood": 4}


@pytest.mark.parametrize("expert", [river(), {"flood": flood_frame()}])
def test_states_that_the_rows_lack_are_declared_in_the_experts_order(expert):
    data = rows(40).query("rain != 'storm' and flood != 'bad'")
    network = CPDFactory(expert=expert, monotone=SIGNS).fit_network(ARCS, data)
    assert {name: list(network.states(name)) for name in network.nodes} == STATES
    with pytest.raises(ValueError, match="'flood' holds 'awful'"):
        CPDFactory(expert=expert).fit_network(ARCS, data.replace("some", "awful"))


@pytest.mark.parametrize("kind", [object, "category"])
def test_a_partial_table_adds_to_the_states_of_a_parent_but_cannot_order_them(kind):
    data, expert = rows(40).query("rain != 'storm'").astype(kind), {"flood": flood_frame()[4:]}
    network = CPDFactory(expert=expert).fit_network(ARCS, data)
    assert network.table("flood").loc[("open", "storm")].tolist() == FLOOD[4]
    assert set(network.states("rain")) == set(STATES["rain"])
    with pytest.raises(
        ValueError, match="'rain' has a sign, but the expert does not give the order"
    ):
        CPDFactory(expert=expert, monotone=SIGNS).fit_network(ARCS, data)


def test_a_few_elicited_rows_reach_a_table_too_wide_to_write_out():
    parents = [f"x{number:02}" for number in range(30)]
    data = pd.DataFrame(
        np.random.default_rng(0).integers(2, size=(20, 31)), columns=[*parents, "y"]
    )
    ends = pd.MultiIndex.from_tuples([(0,) * 30, (1,) * 30], names=parents)
    factory = CPDFactory(expert={"y": pd.DataFrame([[0, 1], [1, 0]], ends)}, confidence=200)
    network = factory.fit_network([(name, "y") for name in parents], data)
    assert network.query("y", dict.fromkeys(parents, 1))[0] > 0.9
    with pytest.raises(ValueError, match="limit for its intervals"):
        network.table_interval("y")


def test_the_experts_bins_take_raw_numbers_and_a_blank_state_takes_its_share():
    rng = np.random.default_rng(0)
    old, new = (pd.DataFrame({"x": rng.normal(size=60), "y": [0, 1] * 30}) for _ in range(2))
    expert = CPDFactory().fit_network([("x", "y")], old)
    factory = CPDFactory(expert=expert, confidence=1e9, missing="state")
    network = factory.fit_network(expert.arcs, new.assign(x=new.x.mask(new.index < 12)))
    np.testing.assert_array_equal(network.bin_edges["x"], expert.bin_edges["x"])
    np.testing.assert_allclose(network.table("x"), [[0.2] * 5], atol=1e-6)
    np.testing.assert_allclose(network.table("y"), [*expert.table("y").values, [0.5] * 2], 1e-6)


def test_a_fixed_table_is_kept_and_the_rows_that_it_rules_out_are_reported():
    data = rows(60, flood=REVERSED)
    for own in (data, data.mask(np.eye(60, 3, dtype=bool))):
        with pytest.warns(FitWarning, match="disagree with the expert on 'flood'"):
            network = CPDFactory(expert=river(), fixed="flood").fit_network(ARCS, own)
        assert network.table("flood").equals(read_network(river()).table("flood"))
        assert all(end.equals(network.table("flood")) for end in network.table_interval("flood"))
        assert network.row_counts("rain").to_numpy().sum() == pytest.approx(60)
        assert network.fit_report().model["flood"] == "fixed"


def test_a_wrong_table_is_named_and_loses_its_confidence_alone():
    with pytest.warns(FitWarning, match=r"disagree.*'flood' \('.*' in \d+ of \d+ rows given dam="):
        network = CPDFactory(expert=river(REVERSED)).fit_network(ARCS, rows(300))
    report = network.expert_report()
    assert (report["disagreement"] != "").tolist() == [False, True, False]
    assert report.confidence["flood"] / 6 < 1 < report.confidence["rain"]


def test_a_right_expert_is_seldom_doubted_and_nor_is_a_nearly_right_one_with_many_rows():
    factory = CPDFactory(expert=read_network(river()), confidence=10)
    for seed in range(12):
        assert not factory.fit_network(ARCS, rows(40, seed)).expert_report().disagreement.any()
    near = np.add(FLOOD, np.outer([1, 0, 1, 1, 0, 1], [-0.03, 0.03, 0]))
    assert not factory.fit_network(ARCS, rows(50_000, 0, near)).expert_report().disagreement.any()


def test_a_broken_sign_is_found_across_rows_that_were_left_out():
    table = flood_frame().iloc[[0, 1, 4, 5]].copy()
    table.loc[("storm", "shut"), :] = [1, 0, 0]
    factory = CPDFactory(expert={"flood": table}, monotone=SIGNS, levels=STATES)
    with pytest.warns(FitWarning, match="break a sign in 'flood'"):
        network = factory.fit_network(ARCS, rows(0))
    assert network.expert_report().broken_signs["flood"] == (
        "the chance of flood='some' or higher is 5% given dam='shut', rain='dry', but only 0% "
        "given dam='shut', rain='storm'"
    )
    marked = network.expert_table("flood").where(against_signs(network._net, "flood"))
    assert marked.dropna(how="all").sum(axis=1).sort_values().tolist() == pytest.approx([0, 0.05])
    assert check_monotone(network, SIGNS).empty


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"expert": {"flod": flood_frame()}}, "'flod' in expert. Did you mean 'flood'"),
        ({"expert": {"flood": np.array(FLOOD)}}, "must be a data frame"),
        ({"expert": {"flood": pd.DataFrame(FLOOD)}}, "must name its parents"),
        ({"expert": {"flood": flood_frame().loc["dry"]}}, r"given \['dam'\], but its parents"),
        ({"expert": {"flood": 100 * flood_frame()}}, r"for \('dry', 'open'\).*sum to 1"),
        ({"expert": {"flood": flood_frame().replace(0, np.nan)}}, "or wholly blank"),
        ({"expert": {"flood": flood_frame().replace(0, "rare")}}, "must hold numbers"),
        ({"expert": {"flood": flood_frame().iloc[[0, 0]]}}, "a row twice"),
        ({"levels": {"dam": ["open", "shut"], "rain": ["dry", "wet"]}}, "names 'storm' of 'rain'"),
        ({"expert": 7}, "path or a pgmpy model"),
        ({"confidence": -1}, "at least 0"),
        ({"confidence": 1e30}, "list it in fixed"),
        ({"confidence": {"rian": 3}}, "Did you mean 'rain'"),
        ({"expert": None, "fixed": ["dam"]}, "there is no expert"),
        ({"expert": {"flood": flood_frame()[:5]}, "fixed": ["flood"]}, "only 5 of its 6"),
        ({"fixed": ["flood"], "monotone": {ARCS[0]: "+"}}, "breaks the sign of 'dam'"),
        ({"fixed": ["flood"], "monotone": SIGNS, "margin": {"probability": 0.1}}, "by less than"),
        ({"fixed": ["flood"], "monotone": SIGNS, "margin": {"difference": 1}}, "in logits"),
    ],
)
def test_what_cannot_be_used_is_refused_by_name(arguments, message):
    with pytest.raises(ValueError, match=message):
        factory = CPDFactory(**{"expert": river()} | arguments)
        factory.fit_network(ARCS, rows(30).query("rain != 'storm'"))


def test_tables_outside_the_graph_and_nodes_with_no_column_are_not_passed_over_in_silence():
    with pytest.warns(FitWarning, match="tables of 'flood' are not in the graph"):
        CPDFactory(expert=river()).fit_network([], rows(9).drop(columns="flood"))
    with pytest.warns(DataWarning, match="no column for 'dam'"):
        CPDFactory(expert=river()).fit_network(ARCS, rows(9).drop(columns="dam"))


@pytest.mark.parametrize(("model", "error"), [("table", 1e-9), ("m2", 0.7), ("m1-ordered", 0.7)])
def test_leaving_a_row_out_comes_near_to_refitting_without_it(model, error):
    signs = None if model == "table" else SIGNS
    factory = CPDFactory(model={"flood": model}, monotone=signs, expert=river(), confidence=6)
    network = factory.fit_network(ARCS, rows(40))
    node, spec = network._net.node("flood"), network._net.provenance.specs[1]
    way, counts = (
        combination(network._net.family(node, spec), spec.expert, node.counts),
        node.counts,
    )
    slow = np.ones(counts.weights.shape)
    for cell in zip(*counts.weights.nonzero(), strict=True):
        fewer = Counts(counts.configurations, counts.weights.copy())
        fewer.weights[cell] -= 1
        slow[cell] = replace(way, counts=fewer).fit().probabilities(counts.configurations.T)[cell]
    seen = counts.weights > 0
    fast, slow, fitted = (
        counts.weights[seen] @ np.log(shares[seen])
        for shares in (way.left_out(()), slow, node.cpd.probabilities(counts.configurations.T))
    )
    assert fast == pytest.approx(slow, abs=error) and fitted > slow + 4 * error


def test_an_inexact_expert_with_signs_beats_the_best_dirichlet_prior(monkeypatch):
    monkeypatch.setattr("bnlearn_clr._network.draws.N_DRAWS", 100)
    ours, _, coverage, *dirichlet = measure(Problem.generate("additive", 0.7, 25, 0), True)
    assert ours < 0.55 * min(dirichlet) and 0.8 < coverage < 0.99


def test_a_good_expert_whose_tables_are_not_additive_is_left_nearly_alone():
    ours, expert, *_ = measure(Problem.generate("gates", 0.2, 200, 0), False)
    assert ours < 1.2 * expert


@pytest.mark.parametrize(
    ("ones", "sign"),
    [
        ([0.1, 0.9, 0.9, 0.1, 0.9, 0.1, 0.1, 0.9], None),  # a noisy exclusive or
        ([0, 0, 0, 0, 0, 1, 1, 1], "+"),  # a and (b or c)
    ],
)
def test_one_row_does_not_smooth_away_a_whole_unsigned_table_or_a_definition(ones, sign):
    configurations = pd.MultiIndex.from_product([[0, 1]] * 3, names=list("abc"))
    table = pd.DataFrame({0: np.subtract(1, ones), 1: ones}, configurations)
    arcs = [(parent, "y") for parent in "abc"]
    factory = CPDFactory(expert={"y": table}, monotone=sign and dict.fromkeys(arcs, sign))
    row = pd.DataFrame([[0, 0, 0, 0]], columns=list("abcy"))
    network = factory.fit_network(arcs, row)
    np.testing.assert_allclose(network.table("y")[1:], table[1:], atol=1e-12)
    if sign is None:
        expert = read_network(factory.fit_network(arcs, None).to_pgmpy())
        assert_same_tables(expert.update(row), CPDFactory(expert=expert).fit_network(arcs, row))


@pytest.mark.parametrize("seed", [1, 13])
@pytest.mark.parametrize("confidence", [1e5, 1e12])
def test_intervals_narrow_as_they_should_where_many_rows_press_on_margins(
    confidence, seed, monkeypatch
):
    monkeypatch.setattr("bnlearn_clr._network.draws.N_DRAWS", 100)
    configurations = pd.MultiIndex.from_product([range(3)] * 2, names=list("ab"))
    table = pd.DataFrame(np.random.default_rng(seed).dirichlet(np.ones(3), 9), configurations)
    signs, margin = {("a", "y"): "+", ("b", "y"): "-"}, {"probability": 0.04}
    factory = CPDFactory(
        model={"y": "m3"}, monotone=signs, margin=margin, expert={"y": table}, confidence=confidence
    )
    lower, upper = factory.fit_network(list(signs), None).table_interval("y")
    # The frequencies of one row of the nine would span up to 3.3 * sqrt(9 / 4 / confidence).
    assert 2 < (upper - lower).max(axis=None) * confidence**0.5 < 5
