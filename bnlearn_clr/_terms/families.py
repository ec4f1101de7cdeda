"""The terms of a classifier that is fitted as tables. Only the families that hold the class bear on
its posterior, and their logarithms add up to it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bnlearn_clr._core.graph import Nodes
from bnlearn_clr._cpd_factory.cpd import CPD
from bnlearn_clr._cpd_factory.logistic_cpd import LogisticCPD
from bnlearn_clr._network.bayes_net import BayesNet
from bnlearn_clr._terms.model import MAX_TERM_CELLS, BasisTerm, InfiniteLogOdds, Link, NoTerms, Term


@dataclass(frozen=True)
class FamilyTerm:
    """The logarithm of a table that holds the class. It is written out only when someone asks.

    `axes` puts the table's axes in the order of the `nodes`, and the class's last.
    """

    nodes: Nodes
    name: str
    cpd: CPD
    axes: tuple[int, ...]
    link: Link

    def table(self) -> np.ndarray:
        if (n_cells := math.prod(self.cpd.shape)) > MAX_TERM_CELLS and not self.cpd.is_tabular:
            raise NoTerms(
                f"The table of {self.name!r} ties its parents' effects together in {n_cells:,} "
                f"cells, and the limit is {MAX_TERM_CELLS:,}. Give it fewer parents, fit a "
                "CLRClassifier, or use explain(X, by='family')."
            )
        table = self.cpd.table().transpose(self.axes)
        # A cell that every class rules out is in no row that has a posterior.
        table = np.where(table.any(axis=-1, keepdims=True), table, 1.0)
        if not table.all():
            raise InfiniteLogOdds(
                f"The table of {self.name!r} rules a class out in some cells, so its effects are "
                "infinite. Fit with a prior, or use explain(X, by='family')."
            )
        return np.log(table) @ self.link.from_scores


def holders(network: BayesNet, target: int) -> list[int]:
    """The class, and those of its children that have more than one state."""
    nodes = enumerate(network.nodes)
    return [target, *(v for v, node in nodes if target in node.parents and node.variable.size > 1)]


def link_of(network: BayesNet, target: int) -> Link:
    """It is ordinal if the class's curves are all there is to a posterior over three or more."""
    cpd = network.nodes[target].cpd
    alone = len(holders(network, target)) == 1 and cpd.shape[-1] > 2
    if alone and isinstance(cpd, LogisticCPD) and cpd.cumulative:
        return Link(cpd.shape[-1], True, cpd.tilt)
    return Link.softmax(cpd.shape[-1])


def family_terms(network: BayesNet, target: int, link: Link) -> list[Term]:
    nodes = holders(network, target)
    return [term for v in nodes for term in holder_terms(network, v, target, link)]


def holder_terms(network: BayesNet, v: int, target: int, link: Link) -> Sequence[Term]:
    cpd, family = network.nodes[v].cpd, (*network.nodes[v].parents, v)
    if v == target and isinstance(cpd, LogisticCPD) and (link.cumulative or not cpd.cumulative):
        return _logistic_terms(cpd, family, link)
    nodes = tuple(sorted(set(family) - {target}))
    axes = tuple(map(family.index, (*nodes, target)))
    return [FamilyTerm(nodes, network.names[v], cpd, axes, link)]


def column_signs(network: BayesNet, target: int) -> dict[int, int]:
    """Of the columns whose arc to or from the class has one."""
    return {
        parent if v == target else v: sign
        for v in holders(network, target)
        for parent, sign in zip(network.nodes[v].parents, network.nodes[v].signs, strict=True)
        if sign and target in (parent, v)
    }


def _logistic_terms(cpd: LogisticCPD, family: Nodes, link: Link) -> list[BasisTerm]:
    """The class's own terms add up to the logits, however large its table would be."""
    parts = [((), cpd.intercept), *((term.parents, term.values) for term in cpd.terms)]
    terms = [
        BasisTerm(
            tuple(family[position] for position in positions),
            values if cpd.cumulative else values @ link.from_scores,
        )
        for positions, values in parts
    ]
    if cpd.tilt is not None and not link.is_ordinal:
        terms.append(BasisTerm((), np.log(cpd.tilt) @ link.from_scores))
    return terms
