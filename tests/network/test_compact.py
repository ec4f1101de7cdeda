"""Compact exports of wide logistic nodes, as pgmpy answers them."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pgmpy.inference import VariableElimination

from bnlearn_clr import CLRClassifier, Network, read_network
from bnlearn_clr._core.solvers.report import Report
from bnlearn_clr._cpd_factory.cpd import TableCPD
from bnlearn_clr._cpd_factory.logistic_cpd import LogisticCPD, LogitTerm
from bnlearn_clr._data.data import Counts
from bnlearn_clr._data.variable import Variable
from bnlearn_clr._network.bayes_net import BayesNet
from bnlearn_clr._network.node import Node


def wide_rows(n_classes, n_columns=40, n_rows=400):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(3, size=(n_rows, n_columns))).add_prefix("c")
    score = X @ rng.uniform(0, 1, n_columns) + rng.logistic(size=n_rows)
    return X, pd.qcut(score, n_classes, labels=False).rename("y")


def in_pgmpy(model, rows):
    inference = VariableElimination(model)
    return np.array(
        [
            inference.query(["y"], row.dropna().to_dict(), show_progress=False).values
            for _, row in rows.iterrows()
        ]
    )


def drawn_network(link, n_states, *, roots=True, n_parents=12, **fields):
    """Effects on `y` are strong, and c00 and c01 interact. Without `roots`, an arc joins them."""
    rng, nodes, n_logits = np.random.default_rng(1), [], n_states - (link != "softmax")

    def add(name, parents, cpd):
        no_rows = Counts(np.zeros((0, len(parents)), np.int16), np.zeros((0, cpd.shape[-1])))
        variable = Variable(name, tuple(range(cpd.shape[-1])))
        nodes.append(Node(variable, parents, (0,) * len(parents), cpd, no_rows))

    def term(*parents):
        shape = [3] * len(parents)
        if link == "softmax":
            return LogitTerm(parents, rng.normal(size=(*shape, n_logits)))
        gaps = rng.uniform(0, 0.2, (*shape, n_logits)) * (link == "free")
        return LogitTerm(parents, rng.normal(size=(*shape, 1)) - np.cumsum(gaps, axis=-1))

    for number in range(n_parents):
        parents = (0,) if number == 1 and not roots else ()
        add(f"c{number:02}", parents, TableCPD(rng.dirichlet([5] * 3, [3] * len(parents))))
    terms = (term(1, 0), *map(term, range(2, n_parents)))
    intercept = 1 - np.arange(n_logits) * (0.0 if link == "free" else 1.5)
    shape = (*[3] * n_parents, n_states + len(fields.get("outside_probabilities", ())))
    cpd = LogisticCPD(shape, link != "softmax", intercept, terms, Report("m2"), **fields)
    add("y", tuple(range(n_parents)), cpd)
    return Network(BayesNet(tuple(nodes)))


def largest_error(network, model, n_blanks=0):
    rows = network.sample(8, random_state=0).drop(columns="y").astype(object)
    rows.iloc[:, 1 : 1 + n_blanks] = None
    wanted = [network.query("y", row) for _, row in rows.iterrows()]
    return np.abs(in_pgmpy(model, rows) - wanted).max()


def test_two_classes_of_forty_parents_are_exact():
    X, y = wide_rows(2)
    knowledge = {"monotone": {"c0": "+", "c1": "+"}, "interactions": {("c0", "c1"): "+"}}
    model = CLRClassifier(class_prior={0: 0.9, 1: 0.1}, **knowledge).fit(X, y)
    with pytest.raises(ValueError, match=r"40 parents.*compact=True.*approximate"):
        model.network_.to_pgmpy()
    compact = model.network_.to_pgmpy(compact=True)
    assert compact.check_model() and set(compact) == {*X, "y"}
    assert compact.graph["compact"]["y"]["method"] == "reversed"
    found = in_pgmpy(compact, model.discretize(X.head(20)))
    np.testing.assert_allclose(found, model.predict_proba(X.head(20)), rtol=0, atol=1e-12)


def test_ordered_classes_of_forty_parents_keep_the_stated_error():
    X, y = wide_rows(3)
    model = CLRClassifier(monotone={"c0": "+"}).fit(X, y)
    compact = model.network_.to_pgmpy(compact=True)
    stated = compact.graph["compact"]["y"]
    assert compact.latents == set(stated["hidden"]) == set(compact) - {*X, "y"}
    found = in_pgmpy(compact, model.discretize(X.head(3)))
    assert np.abs(found - model.predict_proba(X.head(3))).max() <= stated["max_error"] <= 0.005


@pytest.mark.filterwarnings("ignore::bnlearn_clr.FitWarning")
class TestEveryKindOfNode:
    def test_a_softmax_of_roots_is_exact_and_keeps_their_marginals_near(self):
        network = drawn_network("softmax", 4, tilt=np.array([1, 2, 0.5, 3]))
        compact = network.to_pgmpy(compact=True)
        assert largest_error(network, compact) < 1e-12
        assert np.abs(read_network(compact).query("c05") - network.query("c05")).max() < 0.15

    @pytest.mark.parametrize(
        ("link", "n_states", "fields"),
        [
            ("parallel", 2, {"tilt": np.array([1, 5.0])}),
            ("parallel", 4, {"tilt": np.array([1, 9, 0.2, 3])}),
            ("parallel", 2, {"outside_probabilities": (0.1,)}),
            ("free", 4, {}),
            ("free", 3, {"outside_probabilities": (0.2, 0.1)}),
            ("softmax", 4, {"tilt": np.array([1, 2, 0.5, 3])}),
        ],
    )
    def test_hidden_nodes_keep_the_stated_error_with_and_without_blanks(
        self, link, n_states, fields
    ):
        network = drawn_network(link, n_states, roots=False, **fields)
        compact = network.to_pgmpy(compact=True)
        stated = compact.graph["compact"]["y"]["max_error"]
        assert 0 < largest_error(network, compact) <= stated
        assert largest_error(network, compact, n_blanks=2) <= stated
        assert all(np.allclose(cpd.values.sum(axis=0), 1, atol=1e-12) for cpd in compact.cpds)

    @pytest.mark.parametrize("n_states", [3, 5])
    def test_rescaled_curves_of_roots_are_exact(self, n_states):
        network = drawn_network("free", n_states, tilt=np.array([1, 9, 0.2, 3, 2][:n_states]))
        compact = network.to_pgmpy(compact=True)
        assert compact.latents == {"y_hidden"} and compact.check_model()
        assert largest_error(network, compact) < 1e-12

    def test_rescaled_curves_of_dependent_parents_are_refused(self):
        network = drawn_network("free", 3, roots=False, tilt=np.array([1, 2, 3.0]))
        with pytest.raises(ValueError, match="With class_prior, 'y' has a compact form only if"):
            network.to_pgmpy(compact=True)

    def test_hidden_names_avoid_the_network_s_own(self):
        *parents, node = drawn_network("parallel", 3)._net.nodes
        taken = replace(parents[0], variable=replace(parents[0].variable, name="y_hidden1_fine"))
        network = Network(BayesNet((*parents, node, taken)))
        compact = network.to_pgmpy(compact=True)
        assert "y_hidden1_fine" not in compact.latents and compact.degree("y_hidden1_fine") == 0

    @pytest.mark.parametrize("ending", [".bif", ".net"])
    @pytest.mark.parametrize(("n_states", "method"), [(2, "reversed"), (3, "added")])
    def test_a_file_answers_too_and_says_what_was_done(self, tmp_path, ending, n_states, method):
        network, path = drawn_network("parallel", n_states), tmp_path / f"m{ending}"
        network.export(path, compact=True)
        done = json.loads((tmp_path / f"m{ending}.json").read_text())["compact"]["y"]
        row = network.sample(1, random_state=0).iloc[0].drop("y")
        error = np.abs(read_network(path).query("y", row).values - network.query("y", row).values)
        assert done["method"] == method and error.max() <= done["max_error"] + 1e-12


@pytest.mark.filterwarnings("error")
def test_a_narrow_node_is_left_as_it_is():
    network = drawn_network("parallel", 3, n_parents=4)
    assert network.to_pgmpy(compact=True).get_cpds("y") == network.to_pgmpy().get_cpds("y")
