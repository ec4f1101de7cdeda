"""What a search refuses in the graph that it is to start from."""

from collections.abc import Iterable, Sequence

import networkx as nx
import numpy as np

from bnlearn_clr._core.graph import Arc, Graph
from bnlearn_clr._core.messages import InputError
from bnlearn_clr._cpd_factory.factory import Factory
from bnlearn_clr._data.knowledge.names import NamedArc


def needed_arcs(factory: Factory) -> set[NamedArc]:
    """The arcs that the tables' signs and interactions speak of."""
    return {
        (parent, child)
        for child, spec in zip(factory.data.numbers, factory.specs, strict=True)
        for parent in (*spec.signs, *(name for term in spec.interactions for name in term.parents))
    }


def refuse_cycle(arcs: Iterable[NamedArc]) -> None:
    graph = nx.DiGraph(sorted(arcs))
    if not nx.is_directed_acyclic_graph(graph):
        cycle = [parent for parent, _ in nx.find_cycle(graph)]
        path = " -> ".join([*cycle, cycle[0]])
        raise ValueError(f"The required, signed or given arcs form a cycle: {path}.")


def refuse_forbidden(graph: Graph, forbidden: Iterable[Arc], names: Sequence[str]) -> None:
    for u, v in forbidden:
        if graph.matrix[u, v]:
            raise InputError(
                f"The arc {names[u]} -> {names[v]} is forbidden, but it is also required, "
                "given or needed by a sign.",
                "forbidden_arcs",
            )


def refuse_many_parents(
    graph: Graph, most_parents: np.ndarray, names: Sequence[str], max_parents: object
) -> None:
    """`most_parents` is by node, and `max_parents` is the argument that it follows from."""
    for child, parents in enumerate(graph.parents):
        if len(parents) > most_parents[child]:
            raise InputError(
                f"{names[child]!r} must have {len(parents)} parents, more than "
                f"max_parents={max_parents} allows.",
                "max_parents",
            )


def refuse_imperfect(graph: Graph) -> None:
    if not graph.is_perfect():
        raise InputError(
            "The graph must be perfect, but the required, signed or given arcs give a node two "
            "parents that are not joined.",
            "perfect",
        )
