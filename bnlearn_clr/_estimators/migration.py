"""Saved models of earlier formats. Nothing else knows what they lack.

`upgraded` gives a record today's fields, with one step for each format. The provenance that some
old files leave out takes a learner to recover, so that is a step apart, which `predict` can skip.
"""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from bnlearn_clr._cpd_factory.family import NodeSpec
from bnlearn_clr._cpd_factory.logistic_cpd import LogisticCPD
from bnlearn_clr._data.data import Data
from bnlearn_clr._data.knowledge.names import Names
from bnlearn_clr._io.archive import UNSOUND
from bnlearn_clr._network.bayes_net import BayesNet
from bnlearn_clr._network.node import Node
from bnlearn_clr._network.provenance import Provenance

Record = dict[str, Any]

_NODE_DEFAULTS: Record = {
    "has_pool": False,
    "special_values": [],
    "duration": False,
    "labels": [],
    "training_range": None,
    "plausible_range": None,
}
_SAME = 3e-4  # a fit over blocks of rows stops elsewhere within the solver's tolerance


def upgraded(record: Record) -> Record:
    """Its `version` stays that of the file."""
    for step in (_from_1_to_2, _from_2_to_3)[record["version"] - 1 :]:
        record = step(record)
    return record


def _from_1_to_2(record: Record) -> Record:
    return record | {"uncertainty": None}


def _from_2_to_3(record: Record) -> Record:
    """Some fields were optional, and the default classifier's terms are its tables' logarithms."""
    record = record | {"nodes": [*map(_node, record["nodes"])]}
    if record["kind"] == "Network":
        return record | {"provenance": record.get("recipe")}
    record = {"column_labels": None, "tallies": None} | record | {"results": _results(record)}
    uncertainty, provenance, draws = record["uncertainty"], None, None
    if uncertainty is not None and {"local": True, "terms": False}[uncertainty["kind"]]:
        provenance = {
            "specs": uncertainty["specs"],
            "observed": [None] * len(record["nodes"]),
            "hidden": [],
            "target": [node["name"] for node in record["nodes"]].index(record["class_name"]),
            "smoothing": uncertainty["smoothing"],
            "has_class_prior": uncertainty["class_prior_given"],
        }
    else:
        draws = uncertainty
    terms: Record = {
        "terms": None,
        "counts": record["tallies"] or None,
        "centres": [],
        "draws": draws,
    }
    return record | terms | {"provenance": provenance}


def _node(node: Record) -> Record:
    if "blank_share" in (logistic := node.get("logistic", {})):  # the one state outside the order
        blank = logistic["blank_share"]
        node = node | {"logistic": logistic | {"outside_shares": [] if blank is None else [blank]}}
    return _NODE_DEFAULTS | node


def _results(record: Record) -> Record:
    """For a file that does not name its method, the class's table tells which it was."""
    model = {node["name"]: node["fit"]["model"] for node in record["nodes"]}[record["class_name"]]
    method = model if model in ("smooth", "tuned") else "local"
    return {
        "method": "logistic" if record["kind"] == "CLRClassifier" else method,
        "method_reason": "The file does not say why. Refit to see.",
    } | record["results"]


def with_provenance_from_arguments(
    record: Mapping[str, Any], network: BayesNet, classifier: Any, names: Names
) -> BayesNet:
    """In format 1, only a classifier's arguments tell what was asked of each table."""
    if record["version"] > 1:
        return network
    from bnlearn_clr._cpd_factory.models import resolve
    from bnlearn_clr._cpd_factory.models.design import Design
    from bnlearn_clr._data.knowledge.knowledge import Knowledge
    from bnlearn_clr._estimators.learners.learner import CountingLearner

    try:
        with warnings.catch_warnings(action="ignore"):  # the fit has given them
            # Then an integer was always a position, and a signed arc always needed local tables.
            arguments = vars(classifier) | {"tables": "local"}
            knowledge = Knowledge.read(arguments, replace(names, labels=None))
            method = classifier._choose_method(knowledge)
            is_same = method.name == record["results"]["method"]
            if not (is_same and isinstance(method.learner, CountingLearner)):
                return network
            problem = method.learner.pose(Data.without_rows(network.variables), knowledge)
            for node, spec in zip(network.nodes, problem.factory.specs, strict=True):
                if isinstance(node.cpd, LogisticCPD):
                    family = resolve(network.family(node, spec), node.counts.totals.sum())[1]
                    groups = [block.positions for block in Design(family).blocks]
                    if groups != [term.parents for term in node.cpd.terms]:
                        return network
    except UNSOUND:  # the arguments were changed after the fit; the model predicts all the same
        return network
    provenance = Provenance(
        tuple(problem.factory.specs),
        tuple(node.counts for node in network.nodes),
        weighting=knowledge.declared.weighting,
        target=problem.target,
        smoothing=problem.factory.smoothing,
        has_class_prior=knowledge.class_prior is not None,
    )
    return replace(network, provenance=provenance)


def with_provenance_from_counts(record: Mapping[str, Any], network: BayesNet) -> BayesNet:
    """Before format 3 a fitted `Network` might have none."""
    is_given = network.nodes[0].cpd.report.model == "given"
    if record["version"] > 2 or network.provenance is not None or is_given:
        return network
    counts = tuple(node.counts for node in network.nodes)
    hidden = frozenset(() if counts[0].weights.any() else range(len(counts)))
    return replace(network, provenance=Provenance(_ImpliedSpecs(network), counts, hidden))


class _ImpliedSpecs(Sequence):
    """For each node, a spec that gives its table. That takes several fits, so it waits for need."""

    def __init__(self, network: BayesNet) -> None:
        self._network, self._found = network, dict[int, NodeSpec | None]()

    def __len__(self) -> int:
        return len(self._network.nodes)

    def __getitem__(self, v: Any) -> Any:
        if v not in self._found:
            self._found[v] = _implied_spec(self._network, self._network.nodes[v])
        return self._found[v]


def _implied_spec(network: BayesNet, node: Node) -> NodeSpec | None:
    from bnlearn_clr._cpd_factory.factory import fit_cpd

    configurations, best, least = node.counts.configurations.T, None, _SAME
    for spec in _candidates(network, node):
        with suppress(ValueError):  # a spec that cannot be fitted did not give this table
            again = fit_cpd(network.family(node, spec), node.counts)
            gaps = again.probabilities(configurations) - node.cpd.probabilities(configurations)
            if (gap := np.abs(gaps).max(initial=0)) < least - 1e-9:
                best, least = spec, gap
        if least < 1e-6:
            break
    return best


def _candidates(network: BayesNet, node: Node) -> Iterator[NodeSpec]:
    from bnlearn_clr._cpd_factory.models import MODELS

    pairs = zip(network.parents(node), node.signs, strict=True)
    signs, model = {parent.name: sign for parent, sign in pairs if sign}, node.cpd.report.model
    model = "m2" if model == "softmax" else model
    if model in MODELS:
        automatic = ["auto"] if signs and model in ("m2", "m2a", "m2b") else []
        for name in (*automatic, model):
            yield from (NodeSpec(name, prior, signs) for prior in (1.0, 0.5, None))
