"""The search with no class."""

import itertools
from functools import cache

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pgmpy.structure_score import BIC, BDeu, LogLikelihood

from bnlearn_clr import CPDFactory, FitWarning, check_monotone, learn_network
from bnlearn_clr._core.graph import toggled
from bnlearn_clr._core.running import running
from bnlearn_clr._cpd_factory.factory import Factory
from bnlearn_clr._cpd_factory.family import NodeSpec
from bnlearn_clr._data.data import Data
from bnlearn_clr._hill_climber.rules import Rules
from bnlearn_clr._hill_climber.scores import CRITERIA, joint
from bnlearn_clr._hill_climber.scores.families import Families
from tests.hill_climber.reference import at_most, climb, is_perfect, neighbours
from tests.network.inference.examples import example
from tests.network.inference.reference import blanked, network_of, random_network


def random_rows(seed, n_nodes=6, n_rows=400):
    network = random_network(np.random.default_rng(seed), n_nodes, sizes=(2, 2, 3))
    return network.sample(n_rows, random_state=seed).astype(int)


def scorer(oracle, rows):
    local = cache(oracle(rows.astype("category")).local_score)
    return lambda graph: sum(local(v, tuple(sorted(graph.pred[v]))) for v in graph)


def skeleton(network):
    return set(map(frozenset, network.arcs))


@pytest.fixture(scope="module")
def chain():
    """v000 -> v001 -> v002 <- v003, and v004 alone."""
    noisy = np.array([[0.85, 0.15], [0.2, 0.8]])
    both = np.array([[[0.9, 0.1], [0.5, 0.5]], [[0.5, 0.5], [0.1, 0.9]]])
    even = np.full(2, 0.5)
    network = network_of([(), (0,), (1, 3), (), ()], [even, noisy, both, even, even])
    return network, network.sample(2000, random_state=0).astype(int)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 2**32), st.sampled_from([joint.Likelihood(), joint.MDL(), joint.BDeu(3.0)]))
def test_all_changes_at_once_score_as_one_family_does(seed, criterion):
    rng = np.random.default_rng(seed)
    network = random_network(rng, 6)
    variables = tuple(node.variable for node in network._net.nodes)
    data = Data(variables, network._net.engine.sample(50, rng), rng.exponential(size=50))
    factory, free = Factory(data, [NodeSpec()] * 6), ~np.eye(6, dtype=bool)
    rules = Rules(data.sizes, free, np.zeros((6, 6), bool), np.full(6, 6), np.full(6, np.inf))
    with running() as runner:
        families = Families(criterion, factory, rules, runner)
        for child, node in enumerate(network._net.nodes):
            before = criterion.local(factory, child, node.parents)
            assert families.local(child, node.parents) == pytest.approx(before, abs=1e-9)
            for u in np.flatnonzero(free[child]).tolist():
                gain = criterion.local(factory, child, toggled(node.parents, u)) - before
                assert families.toggles(child, node.parents)[u] == pytest.approx(gain, abs=1e-9)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    ("criterion", "oracle"), [("mdl", BIC), ("bdeu", BDeu), ("likelihood", LogLikelihood)]
)
def test_no_move_gains_and_the_slow_climber_does_no_better(seed, criterion, oracle):
    rows = random_rows(seed, 5)
    graph = learn_network(rows, criterion=criterion, max_parents=2).to_networkx()
    score, is_legal = scorer(oracle, rows), at_most(2)
    rivals = [score(other) for _, other in neighbours(graph) if is_legal(other)]
    assert is_legal(graph)
    assert score(graph) >= max(*rivals, climb(rows, score, is_legal)[1][-1]) - 1e-5


@pytest.mark.parametrize("name", ["alarm", "insurance"])
def test_it_scores_better_than_the_true_graph_and_than_climbing_alone(name, monkeypatch):
    truth = example(name)[1]
    rows = truth.sample(10_000, random_state=0)
    score = scorer(BIC, rows)
    found = score(learn_network(rows).to_networkx())
    monkeypatch.setattr(
        "bnlearn_clr._estimators.learners.network_search.reordered", lambda graph, _: graph
    )
    assert found > max(score(rival.to_networkx()) for rival in (truth, learn_network(rows))) + 50


def test_tables_too_large_to_count_at_once_give_the_same_graph(monkeypatch):
    rows = random_rows(0, 8)
    expected = learn_network(rows, criterion="bdeu").arcs
    monkeypatch.setattr("bnlearn_clr._hill_climber.scores.families._MOST_COUNTS", 60)
    assert learn_network(rows, criterion="bdeu").arcs == expected


def test_a_criterion_of_one_s_own_is_followed(chain, monkeypatch):
    class Miserly(joint.MDL):
        def local(self, factory, child, parents):
            return super().local(factory, child, parents) - 1e6 * len(parents)

    monkeypatch.setitem(CRITERIA, "miserly", Miserly)
    assert learn_network(chain[1], criterion="miserly").arcs == ()


@pytest.mark.parametrize("seed", range(12))
def test_limits_hold(seed):
    rows, rng = random_rows(seed, 7), np.random.default_rng(seed)
    free = learn_network(rows, criterion="bdeu")
    forbidden = list(free.arcs[::2])
    order = rng.permutation(rows.columns).tolist()
    required = [arc for arc in itertools.pairwise(order[:4]) if arc not in forbidden]
    perfect = seed % 3 == 0
    found = learn_network(
        rows, criterion="bdeu", max_parents=2, required_arcs=required, forbidden_arcs=forbidden,
        perfect=perfect, screening=[None, 2][seed % 2], shortlist=[None, 3][seed % 4 // 2],
    )  # fmt: skip
    graph = found.to_networkx()
    assert nx.is_directed_acyclic_graph(graph) and at_most(2)(graph)
    assert set(required) <= set(found.arcs) and not set(forbidden) & set(found.arcs)
    assert is_perfect(graph) or not perfect


def test_the_order_of_rows_and_columns_is_no_matter_and_weights_are_counts():
    rows = random_rows(3, 8)
    expected = learn_network(rows)
    assert learn_network(rows.iloc[::-1, ::-1], n_jobs=2).arcs == expected.arcs
    counted = rows.value_counts().reset_index()
    weighted = learn_network(counted[rows.columns], counted["count"])
    for name in rows:
        pd.testing.assert_frame_equal(weighted.table(name), expected.table(name))


def test_a_start_is_only_a_start(chain):
    truth, rows = chain
    assert learn_network(rows, start=truth).arcs == truth.arcs
    turned = learn_network(rows, start=[("v001", "v000"), "v004 -> v000"])
    assert skeleton(turned) == skeleton(truth)


def test_the_factory_fills_the_tables_and_its_signs_require_arcs(chain):
    rows = chain[1].assign(v004=np.linspace(0, 1, 2000))
    signs = {("v004", "v002"): "+", ("v001", "v002"): "+"}
    factory = CPDFactory(model={"v002": "m2a"}, monotone=signs, bins={"v004": [0.5]})
    found = learn_network(rows, factory=factory)
    assert skeleton(found) == skeleton(chain[0]) | {frozenset(["v004", "v002"])}
    assert set(signs) <= set(found.arcs) and check_monotone(found, signs).empty
    expected = factory.fit_network(found.arcs, rows)
    pd.testing.assert_frame_equal(found.table("v002"), expected.table("v002"))
    assert found.update(rows).row_counts("v004").to_numpy().sum() == 4000


def test_an_interaction_may_name_required_parents(chain):
    factory = CPDFactory(interactions={"v002": {("v001", "v003"): 0}})
    found = learn_network(chain[1], required_arcs=["v001 -> v002", "v003 -> v002"], factory=factory)
    assert "v001 * v003" in found.coefficients("v002").index


def test_an_elicited_table_keeps_its_parents(chain):
    truth, rows = chain
    table = truth.table("v001").rename_axis(index=["v004"])
    factory = CPDFactory(expert={"v001": table}, fixed=["v001"])
    with pytest.warns(FitWarning, match="disagree with the expert"):
        found = learn_network(rows, factory=factory)
    np.testing.assert_allclose(found.table("v001"), table)
    assert {("v004", "v001"), ("v001", "v000")} <= set(found.arcs)
    with pytest.raises(ValueError, match="'v001' has no such parent"):
        learn_network(rows, factory=factory, required_arcs=[("v000", "v001")])


def test_blanks_do_not_hide_the_graph(chain):
    truth, rows = chain
    holes = blanked(rows, 0.3)
    assert skeleton(learn_network(holes)) == skeleton(truth)
    counted = holes.value_counts(dropna=False).reset_index()
    assert skeleton(learn_network(counted[rows.columns], counted["count"])) == skeleton(truth)


def test_odd_tables_give_networks():
    rows = random_rows(0, 4)
    assert learn_network(rows[["v000"]]).nodes == ("v000",)
    assert learn_network(rows[:1]).arcs == ()
    found = learn_network(rows.assign(same=1, blank=np.nan), criterion="bdeu")
    assert found.arcs == learn_network(rows, criterion="bdeu").arcs
    assert learn_network(rows.to_numpy(), required_arcs=[(3, 0)]).to_networkx().has_edge("x3", "x0")
    assert learn_network(rows, np.append(1e15, np.ones(399)), criterion="bdeu").arcs


@pytest.mark.parametrize(("blanks", "model"), [(0, "auto"), (0.1, "auto"), (0, "m2")])
def test_with_no_time_the_first_graph_is_returned(chain, blanks, model):
    rows, factory = blanked(chain[1], blanks), CPDFactory(model=model)
    with pytest.warns(FitWarning) as caught:
        found = learn_network(rows, start=["v004 -> v000"], factory=factory, max_time=1e-9)
    assert found.arcs == (("v004", "v000"),)
    assert "max_time=1e-09 ran out" in str(caught[-1].message)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"criterion": "cll"}, "prediction of a class"),
        ({"criterion": "bde"}, "Did you mean 'bdeu'"),
        ({"equivalent_sample_size": 0}, "positive number"),
        ({"max_parents": -1}, "max_parents must be"),
        ({"start": "nb"}, "start must be a list"),
        ({"factory": "m3"}, "must be a CPDFactory"),
        ({"required_arcs": [("v000", "v9")]}, "Unknown column 'v9' in required_arcs"),
        ({"required_arcs": ["v000 -> v001"], "start": ["v001 -> v000"]}, "form a cycle"),
        ({"required_arcs": ["v000 -> v001"], "forbidden_arcs": ["v000 -> v001"]}, "is forbidden"),
        ({"required_arcs": ["v000 -> v001"], "max_parents": 0}, "more than max_parents=0"),
        ({"required_arcs": ["v000 -> v001", "v002 -> v001"], "perfect": True}, "must be perfect"),
        ({"factory": CPDFactory(monotone={"v000": "+"})}, "signs on arcs only"),
    ],
)
def test_bad_arguments_are_refused(chain, arguments, message):
    with pytest.raises(ValueError, match=message):
        learn_network(chain[1], **arguments)


def test_an_unused_sample_size_draws_a_warning(chain):
    with pytest.warns(FitWarning, match="serves only criterion='bdeu'"):
        learn_network(chain[1], equivalent_sample_size=1)
