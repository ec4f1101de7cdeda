"""What a pgmpy model or a graph brings with it: states, signs and hidden nodes."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from pgmpy.models import DiscreteBayesianNetwork

from bnlearn_clr import (
    CPDFactory,
    DataWarning,
    FitWarning,
    check_monotone,
    learn_network,
    read_network,
)
from tests.cpd_factory.experts import (
    ARCS,
    SIGNS,
    STATES,
    assert_same_tables,
    flood_frame,
    river,
    rows,
)

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")
COPIES = [("h", name) for name in "abc"]


def noisy_copies(n_rows=2_000):
    rng = np.random.default_rng(0)
    hidden = rng.random(n_rows) < 0.5
    return pd.DataFrame({name: hidden ^ (rng.random(n_rows) < 0.125) for name in "abc"}).astype(int)


def test_pgmpy_predicts_from_a_short_run_of_whole_numbers():
    x = np.tile(np.arange(6), 20)
    data, model = pd.DataFrame({"x": x, "y": x >= 3}), DiscreteBayesianNetwork([("x", "y")])
    model.fit(data, estimator=CPDFactory().pgmpy_estimator())
    assert model.predict(data[["x"]][:6], n_jobs=1)["y"].tolist() == [False] * 3 + [True] * 3
    cut = CPDFactory(bins={"x": [2.5]}).pgmpy_estimator().fit(nx.DiGraph([("x", "y")]), data)
    assert len(cut.state_names_["x"]) == 2
    with pytest.warns(DataWarning, match="numbers of 'x' are cut into bins"):
        CPDFactory().pgmpy_estimator().fit(nx.DiGraph([("x", "y")]), data.assign(x=x / 7))


def test_a_models_states_are_declared_and_its_tables_are_not_used():
    data = rows(40).query("rain != 'storm'")
    fitted = river().fit(data, estimator=CPDFactory().pgmpy_estimator())
    assert fitted.check_model() and fitted.get_cpds("flood").state_names == STATES
    factory = CPDFactory(expert=river())
    assert_same_tables(factory.fit_network(river(), data), factory.fit_network(ARCS, data))


def test_a_graphs_signs_hold_unless_monotone_names_the_arc():
    data, factory = rows(40), CPDFactory(levels=STATES)
    signed = CPDFactory(monotone=SIGNS, levels=STATES).fit_network(ARCS, data)
    assert not check_monotone(factory.fit_network(ARCS, data[:15]), SIGNS).empty
    assert check_monotone(factory.fit_network(signed.to_networkx(), data[:15]), SIGNS).empty
    assert_same_tables(factory.fit_network(signed.to_networkx(), data), signed)
    graph = signed.to_networkx()
    graph.edges["rain", "flood"]["sign_on"] = "prediction"
    with pytest.warns(FitWarning, match=r"\('rain', 'flood'\) are promises about"):
        free = factory.set_params(monotone={"dam -> flood": 0}).fit_network(graph, data)
    assert not any(sign for *_, sign in free.to_networkx().edges(data="sign"))


def test_a_hidden_parent_is_learned_as_a_blank_column_or_a_latent_node():
    data = noisy_copies()
    with pytest.warns(DataWarning, match="No row shows 'h'"):
        blank = CPDFactory().fit_network(COPIES, data.assign(h=np.nan))
    estimator = CPDFactory().pgmpy_estimator()
    DiscreteBayesianNetwork(COPIES, latents={"h"}).fit(data[::-1], estimator=estimator)
    assert_same_tables(estimator.network_, blank)
    assert blank.query("a", {"b": 1})[1] == pytest.approx(data.a[data.b == 1].mean(), abs=0.01)
    np.testing.assert_allclose(blank.table("a")[1], [0.125, 0.875], atol=0.03)


def test_signs_or_an_expert_say_which_hidden_state_is_which():
    data = noisy_copies(600).assign(h=None)
    signs = dict.fromkeys(COPIES, "-")
    signed = CPDFactory(monotone=signs, levels={"h": ["x", "y"]}).fit_network(COPIES, data)
    sensor = pd.DataFrame([[0.2, 0.8], [0.8, 0.2]], ["x", "y"])
    elicited = CPDFactory(expert={"a": sensor}).fit_network(COPIES, data)
    for network in (signed, elicited):
        np.testing.assert_allclose(network.table("c")[1], [0.875, 0.125], atol=0.06)


def test_three_hidden_classes_that_follow_no_order_are_found():
    rng = np.random.default_rng(0)
    hidden, tables = rng.integers(3, size=1_500), [rng.permutation(3) for _ in range(4)]
    shown = [
        np.where(rng.random(1_500) < 0.75, t[hidden], rng.integers(3, size=1_500)) for t in tables
    ]
    data = pd.DataFrame(dict(zip("abcd", shown, strict=True))).assign(h=None)
    network = CPDFactory(levels={"h": [0, 1, 2]}).fit_network([("h", c) for c in "abcd"], data)
    for name in "abcd":
        np.testing.assert_allclose(network.table(name).max(), 0.75 + 0.25 / 3, atol=0.06)


def test_a_drawn_networks_bins_take_raw_numbers_and_name_the_rows_of_a_dict():
    data, arcs = pd.DataFrame({"x": np.arange(20.0), "y": [0, 1] * 10}), [("x", "y")]
    drawn = CPDFactory(bins={"x": [2.5]}).fit_network(arcs, data)
    factory = CPDFactory(expert={"y": drawn.table("y")[:1]})
    assert factory.fit_network(drawn, data).row_counts("x").to_numpy().tolist() == [[3, 17]]
    with pytest.raises(ValueError, match="declare other bins"):
        factory.fit_network(arcs, data)


def test_a_node_with_arcs_is_no_counter():
    data = pd.DataFrame({"day": np.arange(200), "ill": np.arange(200) >= 150})
    network = CPDFactory().fit_network([("day", "ill")], data)
    assert network.query("ill", {"day": 180})[True] > 0.9


def test_a_drawn_networks_blank_state_takes_the_blanks():
    data = pd.DataFrame({"x": ["a", "b", None, None]})
    drawn = CPDFactory(missing="state").fit_network([], data)
    assert_same_tables(CPDFactory().fit_network(drawn, data), drawn)


@pytest.mark.parametrize(
    "fit",
    [
        lambda data, rain: CPDFactory(expert=river()).fit_network(ARCS, data),
        lambda data, rain: CPDFactory(expert=river()).fit_network(river(), data),
        lambda data, rain: CPDFactory().fit_network(read_network(river()), data),
        lambda data, rain: CPDFactory().fit_network(["rain -> flood"], data),
        lambda data, rain: CPDFactory().pgmpy_estimator().fit(river(), data).network_,
        lambda data, rain: CPDFactory(
            expert={"flood": flood_frame()},
            levels={rain: STATES["rain"]},
            monotone={(rain, "flood"): "+"},
        ).fit_network([(rain, "flood"), ("dam", "flood")], data),
        lambda data, rain: learn_network(data, factory=CPDFactory(expert=river())),
        lambda data, rain: read_network(river()).update(data),
        lambda data, rain: CPDFactory().fit_network(ARCS, rows(30, seed=1)).update(data),
    ],
)
@pytest.mark.parametrize("column", ["Rain", "RAIN "])
def test_a_column_is_matched_to_its_node_whatever_its_case(fit, column):
    data = rows(60)
    with pytest.warns(DataWarning, match=f"Read the column '{column}' as 'rain'"):
        found = fit(data.rename(columns={"rain": column}), column)
    assert_same_tables(found, fit(data, "rain"))


def test_a_hidden_node_may_end_like_an_unused_column():
    data, arcs = noisy_copies(100).assign(age=1), [("stage", name) for name in "abc"]
    with pytest.warns(DataWarning, match="no column for 'stage'"):
        assert "stage" in CPDFactory(levels={"stage": [0, 1]}).fit_network(arcs, data).nodes


def test_a_hidden_node_may_differ_from_a_column_only_in_case():
    data, arcs = noisy_copies(100), [("A", name) for name in "abc"]
    with pytest.warns(DataWarning, match="no column for 'A'"):
        network = CPDFactory(levels={"A": [0, 1]}).fit_network(arcs, data)
    assert network.nodes == ("A", "a", "b", "c")


@pytest.mark.parametrize("columns", [["Rainfall"], ["rian"], ["Rain", "RAIN"]])
def test_a_node_is_not_hidden_beside_a_column_that_looks_meant_for_it(columns):
    data = rows(20)
    data = data.assign(**dict.fromkeys(columns, data["rain"])).drop(columns="rain")
    factory, message = CPDFactory(expert=river()), "no column for the node 'rain', but they have"
    with pytest.raises(ValueError, match=message):
        factory.fit_network(river(), data)
    with pytest.raises(ValueError, match=message):
        read_network(river()).update(data)
    assert len(factory.fit_network(river(), data.assign(rain=None)).nodes) == 3
