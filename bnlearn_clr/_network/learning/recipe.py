"""What a network keeps, beside its counts, in order to be fitted again or drawn from."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from bnlearn_clr._cpd_factory.factory import fit_cpd
from bnlearn_clr._cpd_factory.family import Elicited, Family, NodeSpec
from bnlearn_clr._cpd_factory.models import MODELS
from bnlearn_clr._data import sharded
from bnlearn_clr._data.data import Counts
from bnlearn_clr._data.weighting import WEIGHTINGS
from bnlearn_clr._network.bayes_net import BayesNet
from bnlearn_clr._network.learning import spec_records
from bnlearn_clr._network.node import Node
from bnlearn_clr._network.records import checked_counts, counts_record, require

_SAME = 1e-6
_SAME_IN_BLOCKS = 3e-4  # a fit over blocks stops elsewhere within the solver's tolerance


@dataclass(frozen=True)
class Recipe:
    """What was asked of each node, and the counts of the rows that showed its whole family.

    No row has shown the `hidden` nodes.
    """

    specs: tuple[NodeSpec, ...]
    observed: tuple[Counts, ...]
    hidden: frozenset[int] = frozenset()
    weighting: str = "counts"

    def record(self) -> dict[str, Any]:
        return {
            "specs": [spec_records.to_record(spec) for spec in self.specs],
            "observed": [counts_record(counts) for counts in self.observed],
            "hidden": sorted(self.hidden),
            "weighting": self.weighting,
        }

    @classmethod
    def from_record(cls, record: Mapping[str, Any], network: BayesNet) -> Self:
        parts = list(zip(record["specs"], record["observed"], network.nodes, strict=True))
        specs = tuple(spec_records.from_record(spec, node, network) for spec, _, node in parts)
        observed = tuple(
            checked_counts(counts, node.cpd.shape, "its observed counts")
            for _, counts, node in parts
        )
        hidden, weighting = frozenset(record["hidden"]), record["weighting"]
        require(hidden <= set(range(len(parts))) and weighting in WEIGHTINGS, "its recipe")
        return cls(specs, observed, hidden, weighting)


def family_of(network: BayesNet, node: Node, spec: NodeSpec) -> Family:
    return Family(node.variable, tuple(network.parents(node)), spec)


def recipe_of(network: BayesNet) -> Recipe:
    """The network's own; or, for a classifier's, an imported or an older one, what it implies."""
    if network.recipe is not None:
        return network.recipe
    counts = tuple(node.counts for node in network.nodes)
    hidden = () if counts[0].weights.any() else range(len(counts))
    specs = tuple(implied_spec(network, node) for node in network.nodes)
    return Recipe(specs, counts, frozenset(hidden))


def implied_spec(network: BayesNet, node: Node) -> NodeSpec:
    """A table from a file is an expert's. Any other has the spec that gives it from its counts."""
    if node.cpd.report.model == "given":
        return NodeSpec(expert=Elicited(Counts.from_table(node.cpd.table()), 1.0, is_judged=True))
    configurations, near = node.counts.configurations.T, []
    for spec in _candidates(network, node):
        again = fit_cpd(family_of(network, node, spec), node.counts)
        gaps = again.probabilities(configurations) - node.cpd.probabilities(configurations)
        if (gap := np.abs(gaps).max(initial=0)) < _SAME:
            return spec
        if gap < _SAME_IN_BLOCKS and _may_be_wide(node):
            near.append((gap, spec))
    if near:
        return min(near, key=lambda pair: pair[0])[1]
    raise ValueError(
        f"The network does not hold all that the table of {node.variable.name!r} was fitted from. "
        "Refit it with CPDFactory; or, if it is a classifier's, use the classifier's own fit and "
        "predict_interval."
    )


def _may_be_wide(node: Node) -> bool:
    n_rows = max(node.counts.weights.sum(), node.counts.weights.size)
    return min(n_rows, math.prod(node.cpd.shape[:-1])) > sharded.BLOCK_ROWS


def _candidates(network: BayesNet, node: Node) -> Iterator[NodeSpec]:
    pairs = zip(network.parents(node), node.signs, strict=True)
    signs, model = {parent.name: sign for parent, sign in pairs if sign}, node.cpd.report.model
    model = "m2" if model == "softmax" else model
    if model in MODELS:
        automatic = ["auto"] if signs and model in ("m2", "m2a", "m2b") else []
        for name in (*automatic, model):
            yield from (NodeSpec(name, prior, signs) for prior in (1.0, 0.5, None))
