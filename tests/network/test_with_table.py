"""Replacing a table."""

import pickle

import numpy as np
import pandas as pd
import pytest

from bnlearn_clr import (
    BNCClassifier,
    CLRClassifier,
    CPDFactory,
    FitWarning,
    check_monotone,
    load,
    read_network,
)
from tests.network.inference.examples import example
from tests.network.models import fitted_models, patients


def signed_arcs(network):
    return {(a, b) for a, b, sign in network.to_networkx().edges(data="sign") if sign}


@pytest.fixture(scope="module")
def networks():
    X, y = patients()
    found = {name: getattr(m, "network_", m) for name, m in fitted_models().items()}
    found["default"] = BNCClassifier(monotone={"v2": "+"}).fit(X, y).network_
    found["withheld"] = CLRClassifier().fit(X.iloc[:, :6], y).network_
    return found | {"file": example("asia")[1]}


@pytest.mark.filterwarnings("ignore:The new table")
@pytest.mark.parametrize("kind", ["network", "clr", "bnc", "default", "withheld", "file"])
def test_any_table_can_be_replaced_and_the_result_saved(networks, kind, tmp_path):
    network, rng = networks[kind], np.random.default_rng(0)
    rows = network.sample(5, random_state=0)
    before = network.log_likelihood(rows)
    for node in network.nodes:
        table = network.table(node)
        table[:] = rng.dirichlet(np.ones(table.shape[1]), len(table))
        edited = network.with_table(node, table.iloc[::-1, ::-1])
        edited.save(tmp_path / "edited")
        for twin in (load(tmp_path / "edited"), pickle.loads(pickle.dumps(edited))):
            pd.testing.assert_frame_equal(twin.table(node), table)
            np.testing.assert_allclose(twin.log_likelihood(rows), edited.log_likelihood(rows))
            assert list(twin.sample(1)) == list(rows)
        assert not edited.row_counts(node).to_numpy().any()
        assert edited.fit_report()["model"][node] == "given"
    edited.export(tmp_path / "edited.net")
    assert len(read_network(tmp_path / "edited.net").nodes) == len(network.nodes)
    np.testing.assert_array_equal(network.log_likelihood(rows), before)


def test_only_the_signs_that_hold_are_kept():
    X, _ = patients()
    arcs = [("v0", "v2"), ("v1", "v2"), ("v2", "v3")]
    network = CPDFactory(monotone=dict.fromkeys(arcs, "+")).fit_network(arcs, X)
    table = network.table("v2")
    assert signed_arcs(network.with_table("v2", table)) == {*arcs}
    with pytest.warns(FitWarning, match="breaks the sign of 'v1'"):
        edited = network.with_table("v2", table.rename(index=lambda k: 3 - k, level="v1"))
    assert signed_arcs(edited) == {arcs[0], arcs[2]}


def test_an_edited_default_claims_no_sign_and_is_checked_with_its_hidden_node_summed_out():
    X, y = patients(n_columns=5)
    network = BNCClassifier(monotone={"v2": "+"}).fit(X, y).network_
    table = network.table("v2")
    upper = table.index.get_level_values("hidden") != network.states("hidden")[0]
    table[upper] = table[upper].to_numpy()[::-1]
    edited = network.with_table("v2", table)
    assert signed_arcs(network) and not signed_arcs(edited)
    assert check_monotone(network, {"v2": "+"}, target="ill").empty
    assert len(check_monotone(edited, {"v2": "+"}, target="ill"))


@pytest.mark.filterwarnings("ignore:The rows clearly disagree")
def test_no_rows_and_no_expert_are_behind_a_new_table():
    X, _ = patients()
    arcs, even = [("v0", "v1")], dict.fromkeys(range(4), 0.25)
    network = CPDFactory(expert={"v0": even}).fit_network(arcs, X[["v0", "v1"]])
    edited = network.with_table("v0", {0: 0.5, 3: 0.5})
    assert edited.query("v0").tolist() == [0.5, 0, 0, 0.5]
    assert edited.expert_report().empty and len(network.expert_report())
    for call in (lambda: edited.update(X), lambda: edited.query_interval("v1")):
        with pytest.raises(ValueError, match="'v0' was given"):
            call()
    pd.testing.assert_frame_equal(edited.table_interval("v1")[0], network.table_interval("v1")[0])
    assert CPDFactory(expert=edited).fit_network(arcs, X[["v0", "v1"]]).query("v0")[1] > 0


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t: t.iloc[1:], "lacks 1 of its 4 row.*bronc = yes, either = yes"),
        (lambda t: t * np.nan, "lacks 4 of its 4"),
        (lambda t: t * 2, "The new row of 'dysp'.*sum to 1"),
        (lambda t: t * [-1, 1] + [0, 1], "sum to 1"),
        (lambda t: pd.concat([t, t]), "twice"),
        (lambda t: t.rename(columns={"yes": "maybe"}), "The new table of 'dysp' names 'maybe'"),
        (lambda t: t.loc["yes"], "its parents in the graph"),
        (lambda t: t.reset_index(drop=True), "must name its parents"),
        (lambda t: t.to_numpy(), "must be a data frame"),
    ],
)
def test_a_bad_table_is_refused(spoil, message):
    network = example("asia")[1]
    with pytest.raises((ValueError, TypeError), match=message):
        network.with_table("dysp", spoil(network.table("dysp")))


def test_a_revised_class_s_new_table_can_be_saved(tmp_path):
    X = pd.DataFrame({"a": [0, 1, 2] * 20})
    y = pd.Series(np.random.default_rng(0).integers(3, size=60), name="y")
    network = CLRClassifier(model="m2").fit(X, y).recalibrate(X, y).network_
    network.with_table("y", network.table("y")).save(tmp_path / "model")
    np.testing.assert_allclose(load(tmp_path / "model").table("y"), network.table("y"))
