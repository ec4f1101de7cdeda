"""Plain records to a pgmpy model and back. pgmpy takes seconds to import, so it is done late."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from bnlearn_clr._core.messages import listing
from bnlearn_clr._data import cells
from bnlearn_clr._data.columns import refuse_too_many
from bnlearn_clr._data.variable import Variable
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

    states = {node.name: node.states for node in nodes}
    model = DiscreteBayesianNetwork()
    model.add_nodes_from(states)
    for node in nodes:
        model.add_edges_from([(parent, node.name) for parent in node.parents])
        cpd = TabularCPD(
            node.name,
            len(node.states),
            node.rows.T,
            evidence=list(node.parents) or None,
            evidence_card=[len(states[parent]) for parent in node.parents] or None,
            state_names={name: list(states[name]) for name in (node.name, *node.parents)},
        )
        model.add_cpds(cpd)
    if rewritten:
        model.graph["compact"] = rewritten
        model.latents = {name for done in rewritten.values() for name in done["hidden"]}
    if horizons := {node.name: str(when) for node in nodes if (when := node.variable.horizon)}:
        model.graph["horizon"] = horizons
    return model


def from_pgmpy(model: Any) -> list[PlainNode]:
    cpds = _tabular_cpds(model)
    states = {name: tuple(cpd.state_names[name]) for name, cpd in cpds.items()}
    return [_record(cpd, sorted(model.predecessors(name)), states) for name, cpd in cpds.items()]


def _tabular_cpds(model: Any) -> dict[str, Any]:
    """Return each node's CPD, in the order of the model's nodes."""
    from pgmpy.factors.discrete import TabularCPD

    if not hasattr(model, "cpds"):
        raise TypeError(f"Give a file's path or a pgmpy model, not a {type(model).__name__}.")
    if not model.nodes:
        raise ValueError("The network has no nodes.")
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
    table = np.array(cpd.values, np.float64)
    if table.shape != (shape := tuple(len(states[axis]) for axis in axes)):
        raise ValueError(f"The table of {name!r} has shape {table.shape}, not {shape}.")
    return PlainNode(_variable(name, states[name]), tuple(axes[1:]), np.moveaxis(table, 0, -1))


def _variable(name: str, given: tuple[Any, ...]) -> Variable:
    """Numbers have an order of their own, which a model that lists them otherwise cannot change."""
    refuse_too_many(name, len(given))
    states = tuple(cells.plain(state, name) for state in given)
    jumbled = all(map(cells.is_number, states)) and any(a > b for a, b in pairwise(states))
    return Variable(name, states, ordered=not jumbled)
