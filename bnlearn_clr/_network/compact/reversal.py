"""A softmax node as naive Bayes: the same posterior, with its arcs reversed.

A term f(x, y) of the logits becomes the table P(x | y), proportional to p(x) softmax(f + c)[y].
Along y, its logarithm is f plus a constant, and the node's own table takes the constants back.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np
from scipy.special import log_softmax, logsumexp, softmax

from bnlearn_clr._cpd_factory.logistic_cpd import LogisticCPD, LogitTerm
from bnlearn_clr._io.plain import PlainNode

_RAREST = 1e-12
_DRAWS = 256


def as_softmax(cpd: LogisticCPD) -> LogisticCPD | None:
    """The same table as an untilted softmax, if it is one. A single curve always is."""
    if cpd.outside_probabilities or (cpd.cumulative and len(cpd.intercept) > 1):
        return None

    def logits(values: np.ndarray) -> np.ndarray:
        return np.insert(values, 0, 0, axis=-1) if cpd.cumulative else values

    tilt = 0 if cpd.tilt is None else np.log(np.maximum(cpd.tilt, np.finfo(float).tiny))
    terms = tuple(LogitTerm(term.parents, logits(term.values)) for term in cpd.terms)
    return replace(
        cpd, cumulative=False, intercept=logits(cpd.intercept) + tilt, terms=terms, tilt=None
    )


def reversed_family(
    node: PlainNode, cpd: LogisticCPD, parents: Sequence[PlainNode]
) -> list[PlainNode]:
    """New records for an untilted softmax node and its `parents`, which are roots.

    Any c is exact. One that follows the node's marginal keeps rows with blanks near their answers.
    """
    rng = np.random.default_rng(0)
    configurations = np.array(
        [rng.choice(len(root.states), _DRAWS, p=root.table) for root in parents]
    )
    marginal = np.maximum(cpd.probabilities(configurations).mean(axis=0), _RAREST)
    intercept, records = cpd.intercept.copy(), []
    for term in cpd.terms:
        members = [parents[position] for position in term.parents]
        marginals = (np.maximum(member.table, _RAREST) for member in members)
        weights, axes = reduce(np.multiply.outer, marginals)[..., None], tuple(range(len(members)))
        offset = np.log(marginal) - logsumexp(np.log(weights) + term.values, axis=axes)
        joint = np.log(weights) + log_softmax(term.values + offset, axis=-1)
        intercept += logsumexp(joint, axis=axes) - offset
        records += _chain(node, members, np.moveaxis(joint, -1, 0))
    return [replace(node, parents=(), table=softmax(intercept), signs={}), *records]


def _chain(node: PlainNode, members: Sequence[PlainNode], joint: np.ndarray) -> list[PlainNode]:
    """Split log P(node, members) by the chain rule, from the last member to the first."""
    names, records = [node.name, *(member.name for member in members)], []
    for member in reversed(members):
        given = names[: joint.ndim - 1]
        signs = {node.name: node.signs[member.name]} if member.name in node.signs else {}
        record = replace(member, signs=signs, signs_on="prediction")
        records.append(with_table(record, given, softmax(joint, axis=-1)))
        joint = logsumexp(joint, axis=-1)
    return records


def with_table(node: PlainNode, parents: Sequence[str], table: np.ndarray) -> PlainNode:
    """Give a record these parents, sorted, and this table."""
    order = sorted(range(len(parents)), key=parents.__getitem__)
    return replace(node, parents=tuple(sorted(parents)), table=table.transpose([*order, -1]))
