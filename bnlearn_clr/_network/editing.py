"""Replacing a node's table, and with it whatever the network claims of the old one."""

from dataclasses import replace
from typing import Any

import numpy as np

from bnlearn_clr._core.limits import refuse_large_table
from bnlearn_clr._core.messages import FitWarning, listing, warn
from bnlearn_clr._core.solvers.report import Report
from bnlearn_clr._cpd_factory.cpd import TableCPD, configurations_of, normalized
from bnlearn_clr._data.data import Counts, cell_index
from bnlearn_clr._data.knowledge.expert import ElicitedTable
from bnlearn_clr._network import views
from bnlearn_clr._network.bayes_net import BayesNet
from bnlearn_clr._network.node import Node


def with_table(network: BayesNet, name: str, given: Any) -> BayesNet:
    """The new table counts as read from a file: no rows are behind it, and no factors."""
    old, v = network.node(name), network.numbers[name]
    cpd = TableCPD(_values(network, old, given), Report("given"))
    no_rows = Counts.from_table(np.zeros(cpd.shape))
    # A sign on the prediction rests on all the tables together.
    nodes = [
        replace(node, signs=(0,) * len(node.signs)) if node.signs_on == "prediction" else node
        for node in network.nodes
    ]
    nodes[v] = replace(nodes[v], cpd=cpd, counts=no_rows)
    nodes[v] = replace(nodes[v], signs=_signs_obeyed(network, nodes[v]))
    if provenance := network.provenance:
        specs, observed = list(provenance.specs), list(provenance.observed)
        specs[v], observed[v] = None, no_rows
        provenance = replace(provenance, specs=tuple(specs), observed=tuple(observed))
        if v == provenance.target:  # the revisions were of its old table
            provenance = replace(provenance, revisions=())
    return BayesNet(tuple(nodes), provenance)


def _values(network: BayesNet, node: Node, given: Any) -> np.ndarray:
    name, shape, parents = node.variable.name, node.cpd.shape, network.parents(node)
    refuse_large_table(name, shape)
    table = ElicitedTable.read(name, given, [parent.name for parent in parents], "The new")
    rows = table.encode(node.variable, parents)
    values = np.zeros(shape).reshape(-1, shape[-1])
    values[cell_index(rows.configurations.T, shape[:-1]), : rows.weights.shape[1]] = rows.weights
    if len(lacking := np.flatnonzero(~values.any(axis=1))):
        first = views.given_labels(parents, configurations_of(shape[:-1], lacking[:1]))[0]
        raise ValueError(
            f"The new table of {name!r} lacks {len(lacking):,} of its {len(values):,} row(s)"
            f"{f', such as {first}' if first else ''}. Start from table({name!r})."
        )
    return values.reshape(shape)


def _signs_obeyed(network: BayesNet, node: Node) -> tuple[int, ...]:
    signs, broken, n_levels = list(node.signs), [], node.variable.n_levels
    for position, parent in enumerate(network.parents(node)):
        if sign := signs[position]:
            ordered = TableCPD(normalized(node.cpd.table()[..., :n_levels]))
            rising = parent.rising(sign)
            if not ordered.proves_rise(position, rising, [*range(n_levels)], mlr=False):
                signs[position] = 0
                broken.append(parent.name)
    if broken:
        warn(
            f"The new table of {node.variable.name!r} breaks the sign of {listing(broken)}, so "
            "the new network has no such sign.",
            FitWarning,
        )
    return tuple(signs)
