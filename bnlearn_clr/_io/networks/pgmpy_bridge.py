"""Plain records to a pgmpy model and back. pgmpy takes seconds to import, so it is done late."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from bnlearn_clr._core.messages import listing
from bnlearn_clr._io.networks.checks import check_tables, rows_of
from bnlearn_clr._io.plain import PlainNode

if TYPE_CHECKING:
    from pgmpy.models import DiscreteBayesianNetwork


def to_pgmpy(
    nodes: Sequence[PlainNode], rewritten: Mapping[str, Any] | None = None
) -> "DiscreteBayesianNetwork":
    """Build a pgmpy model with every node, under the records' names and states.

    `rewritten` says, by node, what a compact export did to it.
    """
    from pgmpy.factors.discrete import TabularCPD
    from pgmpy.models import DiscreteBayesianNetwork

    check_tables(nodes)
    states = {node.name: node.states for node in nodes}
    model = DiscreteBayesianNetwork()
    model.add_nodes_from(states)
    for node in nodes:
        model.add_edges_from([(parent, node.name) for parent in node.parents])
        cpd = TabularCPD(
            node.name,
            len(node.states),
            rows_of(node).T,
            evidence=list(node.parents) or None,
            evidence_card=[len(states[parent]) for parent in node.parents] or None,
            state_names={name: list(states[name]) for name in (node.name, *node.parents)},
        )
        model.add_cpds(cpd)
    if rewritten:
        model.graph["compact"] = rewritten
        model.latents = {name for done in rewritten.values() for name in done["hidden"]}
    if horizons := {node.name: str(node.horizon) for node in nodes if node.horizon}:
        model.graph["horizon"] = horizons
    return model


def from_pgmpy(model: Any) -> list[PlainNode]:
    """Copy a discrete pgmpy model into records, with each node's parents sorted by name."""
    cpds = _tabular_cpds(model)
    states = {name: tuple(cpd.state_names[name]) for name, cpd in cpds.items()}
    nodes = [_record(cpd, sorted(model.predecessors(name)), states) for name, cpd in cpds.items()]
    check_tables(nodes)
    return nodes


def _tabular_cpds(model: Any) -> dict[str, Any]:
    """Return each node's CPD, in the order of the model's nodes."""
    from pgmpy.factors.discrete import TabularCPD

    if not hasattr(model, "cpds"):
        raise TypeError(f"Expected a pgmpy Bayesian network with CPDs, not {type(model).__name__}.")
    if unnamed := [name for name in model.nodes if not isinstance(name, str)]:
        raise ValueError(f"Node names must be strings, and these are not: {listing(unnamed)}.")
    cpds = {cpd.variable: cpd for cpd in model.cpds}
    if bare := [name for name in model.nodes if name not in cpds]:
        raise ValueError(f"The model has no CPD for {listing(bare)}. Fit it, or call add_cpds.")
    if other := [name for name in model.nodes if not isinstance(cpds[name], TabularCPD)]:
        raise ValueError(f"Every CPD must be a TabularCPD, and those of {listing(other)} are not.")
    return {name: cpds[name] for name in model.nodes}


def _record(cpd: Any, parents: list[str], states: dict[str, tuple[Any, ...]]) -> PlainNode:
    name, axes = cpd.variable, list(cpd.variables)
    if set(axes[1:]) != set(parents):
        raise ValueError(
            f"The CPD of {name!r} is conditioned on [{listing(axes[1:])}], "
            f"but its parents in the graph are [{listing(parents)}]."
        )
    for parent in parents:
        if tuple(cpd.state_names.get(parent, ())) != states[parent]:
            raise ValueError(
                f"The CPD of {name!r} does not list the states of {parent!r} as that node "
                f"does: {listing(states[parent])}."
            )
    order = [axes.index(axis) for axis in (*parents, name)]
    table = np.asarray(cpd.values, dtype=np.float64).transpose(order).copy()
    return PlainNode(name, states[name], tuple(parents), table)
