"""A classifier's joint distribution as a product of tables, for other languages to sum out."""

import numpy as np

from bnlearn_clr._core.graph import Nodes
from bnlearn_clr._network.bayes_net import BayesNet
from bnlearn_clr._terms.families import holder_terms, holders
from bnlearn_clr._terms.model import TermModel

LogFactor = tuple[Nodes, np.ndarray]
"""A table of logarithms, with an axis for each of the nodes, in their order."""


def log_factors(model: TermModel, network: BayesNet) -> list[LogFactor]:
    """They add up to the logarithm of the joint, but for a constant.

    The `wide_families` have no tables. They give only what they add to the classes' scores, which
    is enough in a row that shows all their columns.
    """
    if network.factors:
        return [*network.factors.items()]
    wide, factors = wide_families(model, network), []
    with np.errstate(divide="ignore"):
        for v, node in enumerate(network.nodes):
            if v not in wide:
                factors.append(((*node.parents, v), np.log(node.cpd.table())))
    for v in holders(network, model.target):
        if v in wide and not model.link.is_ordinal:
            for term in holder_terms(network, v, model.target, model.link):
                factors.append(((*term.nodes, model.target), term.table() @ model.link.to_scores))
    return factors


def wide_families(model: TermModel, network: BayesNet) -> dict[int, Nodes]:
    """Each logistic node that is too wide to write out, with its parents and itself."""
    wide = network.engine.wide if model.from_tables else []
    return {v: (*network.nodes[v].parents, v) for v in wide}


def has_independent_parents(model: TermModel, network: BayesNet) -> bool:
    """Whether the class is a logistic node, and no other arc touches it or its parents."""
    node = network.nodes[model.target]
    if not model.from_tables or node.cpd.is_tabular:
        return False
    others = [(*own.parents, v) for v, own in enumerate(network.nodes) if own is not node]
    return {*node.parents, model.target}.isdisjoint(u for f in others if len(f) > 1 for u in f)
