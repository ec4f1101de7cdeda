"""One name for each node, where the rows, the graph and the expert spell it differently."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

from bnlearn_clr._data.knowledge.names import Names
from bnlearn_clr._data.spelling import near_names, respellings


@dataclass(frozen=True)
class NodeNames(Names):
    """The arguments may name a node by any of its other `spellings`."""

    spellings: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, columns: Names, drawn: Collection[str], elicited: Collection[str]) -> "NodeNames":
        spellings = node_spellings(columns.columns, drawn, elicited) if columns.own_names else {}
        renamed = tuple(spellings.get(name, name) for name in columns.columns)
        given = {part.name: getattr(columns, part.name) for part in fields(columns)}
        return replace(cls(**given), columns=renamed, spellings=spellings)

    def spelled(self, key: Any) -> Any:
        return self.spellings.get(key, key) if isinstance(key, str) else key

    def node(self, key: Any, where: str) -> str:
        return super().node(self.spelled(key), where)


def node_spellings(
    columns: Collection[str], drawn: Collection[str], elicited: Collection[str]
) -> dict[str, str]:
    """The expert's spelling comes first, then the graph's, and then the column's."""
    pairs = respellings(elicited, drawn).items()
    found = {old: new for old, new in pairs if not (old in columns and new in columns)}
    nodes = {*elicited, *(found.get(name, name) for name in drawn)}
    return found | near_names(nodes, columns)


def named_in(graph: Any) -> list[str]:
    """The names in a graph or a list of arcs, as they are written."""
    nodes: Iterable[Any] = getattr(graph, "nodes", None) or (
        end for arc in _Verbatim(()).arcs(graph, "arcs") for end in arc
    )
    return [node for node in nodes if isinstance(node, str)]


class _Verbatim(Names):
    def node(self, key: Any, where: str) -> str:
        return str(key)
