"""What the user drew: the nodes and arcs, and the signs, states and tables that came with them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from bnlearn_clr._core.messages import FitWarning, blaming, listing, warn
from bnlearn_clr._data.knowledge.expert import ElicitedTable, Expert, read_confidences
from bnlearn_clr._data.knowledge.names import NamedArc, Names, as_mapping, named_in
from bnlearn_clr._data.spelling import node_spellings
from bnlearn_clr._data.variable import Variable
from bnlearn_clr._network.network import Network
from bnlearn_clr._network.reading import read_network


@dataclass(frozen=True)
class Drawing:
    """`names` has the columns, and then the nodes that have none. `arcs` is None if they are yet
    to be learned. `states` and `latents` are those of a pgmpy model, or of a `Network`. The
    `variables` are all those of an expert's network, and those of a drawn network that are more
    than their states: they have bins, or a state for blanks, special or rare values."""

    names: Names
    nodes: list[str]
    arcs: list[NamedArc] | None
    monotone: Mapping[Any, Any]
    states: Mapping[str, Sequence[Any]]
    latents: frozenset[str]
    expert: Expert
    variables: Mapping[str, Variable]

    @classmethod
    def read(cls, given: Any, header: Names, arguments: Mapping[str, Any]) -> "Drawing":
        with blaming("expert"):
            expert = arguments["expert"]
            expert = expert or {} if isinstance(expert, Mapping | None) else read_network(expert)
        states, variables = _states(given), _variables(given)
        if isinstance(given, Network):  # only its own tables need a classifier's hidden node
            given = given.to_networkx() if isinstance(expert, Network) else given._visible_graph()
        latents = frozenset(getattr(given, "latents", ()))
        drawn, told = (
            [name for name in names if isinstance(name, str) and name not in latents]
            for names in (named_in(given), _mentioned(expert))
        )
        spellings = node_spellings(header.columns, drawn, told) if header.own_names else {}
        renamed = tuple(spellings.get(name, name) for name in header.columns)
        columns = replace(header, columns=renamed, spellings=spellings)
        states = {columns.spelled(name): listed for name, listed in states.items()}
        coded = {
            columns.spelled(name): replace(variable, name=columns.spelled(name))
            for name, variable in variables.items()
            if variable.is_recoded
        }
        with blaming("levels"):
            described = [*latents, *states, *as_mapping(arguments["levels"], "levels")]
        wide = _with(columns, [*map(columns.spelled, described), *told])
        arcs = wide.arcs(given, "arcs")
        if hasattr(given, "nodes"):
            nodes = [wide.node(node, "the graph") for node in given.nodes()]
        else:
            ends = (end for arc in arcs for end in arc)
            nodes = list(dict.fromkeys([*columns.nodes, *ends, *_isolated(expert)]))
        if not nodes:
            raise ValueError("The graph has no nodes.")
        names = _with(columns, nodes)
        monotone = _with_graph_signs(arguments["monotone"], given, names)
        elicited = _read_expert(expert, names, nodes, arcs, arguments)
        known, variables = None if given is None else arcs, coded | _variables(expert)
        return cls(names, nodes, known, monotone, states, latents, elicited, variables)


def _with(names: Names, nodes: Sequence[Any]) -> Names:
    more = sorted({node for node in nodes if isinstance(node, str)}.difference(names.columns))
    return replace(names, columns=(*names.columns, *more)) if more else names


def _variables(graph: Any) -> dict[str, Variable]:
    nodes = graph._net.nodes if isinstance(graph, Network) else ()
    return {node.variable.name: replace(node.variable, hidden=False) for node in nodes}


def _states(graph: Any) -> dict[str, Sequence[Any]]:
    if isinstance(graph, Network):
        return {name: graph.states(name) for name in graph.nodes}
    cpds = (cpd for cpd in getattr(graph, "cpds", ()) if hasattr(cpd, "state_names"))
    return {name: states for cpd in cpds for name, states in cpd.state_names.items()}


def _mentioned(expert: Network | Mapping) -> list[Any]:
    if isinstance(expert, Network):
        return list(expert.nodes)
    indexes = (getattr(table, "index", None) for table in expert.values())
    return [*expert, *(name for index in indexes for name in getattr(index, "names", ()))]


def _isolated(expert: Network | Mapping) -> list[str]:
    """The nodes that `expert.arcs` leaves out."""
    if not isinstance(expert, Network):
        return []
    return [name for name, degree in expert.to_networkx().degree if not degree]


def _with_graph_signs(monotone: Any, graph: Any, names: Names) -> Mapping[Any, Any]:
    """Add the `sign` of each arc of a graph, unless `monotone` names that arc."""
    with blaming("monotone"):
        monotone = as_mapping(monotone, "monotone")
        named = {names.arc(key, "monotone") for key in monotone if names.is_arc(key)}
    edges = graph.edges(data=True) if hasattr(graph, "edges") else ()
    signed = {names.arc((u, v), "arcs"): data for u, v, data in edges if data.get("sign")}
    signed = {arc: data for arc, data in signed.items() if arc not in named}
    if others := [arc for arc, data in signed.items() if data.get("sign_on", "table") != "table"]:
        warn(
            f"The signs on {listing(others)} are promises about a classifier's prediction, and not "
            "about these tables, so they are not imposed. To impose them, pass them as `monotone`.",
            FitWarning,
        )
    return {**monotone, **{arc: data["sign"] for arc, data in signed.items() if arc not in others}}


def _read_expert(
    given: Network | Mapping,
    names: Names,
    nodes: list[str],
    arcs: list[NamedArc],
    arguments: Mapping[str, Any],
) -> Expert:
    with blaming("expert"):
        if isinstance(given, Network):
            frames = {name: given.table(name) if name in nodes else None for name in given.nodes}
        else:
            frames = names.mapping(given, "expert", lambda _, table: table)
        tables = {
            name: ElicitedTable.read(name, frame, [u for u, v in arcs if v == name])
            for name, frame in frames.items()
            if name in nodes
        }
    if unused := [name for name in frames if name not in nodes]:
        warn(f"The expert's tables of {listing(unused)} are not in the graph.", FitWarning)
    confidences = read_confidences(arguments["confidence"], arguments["fixed"], list(frames))
    return Expert(tables, confidences)
