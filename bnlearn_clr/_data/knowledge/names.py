"""From the keys that users write to the names of nodes and arcs."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Integral
from typing import Any

from bnlearn_clr._core.messages import listing, unknown
from bnlearn_clr._data.knowledge.wrappers import UNWRAPPED, Wrappers

NamedArc = tuple[str, str]


@dataclass(frozen=True)
class Names:
    """Turns the user's keys into node names. An integer is a label, or else a position.

    Without `own_names` the columns are `x0`, `x1`, ..., and a frame's integer `labels` are kept.
    The arguments may name a node by any of its other `spellings`.
    """

    columns: tuple[str, ...]
    target: str | None = None
    own_names: bool = True
    labels: tuple[int, ...] | None = None
    wrappers: Wrappers = UNWRAPPED
    spellings: Mapping[str, str] = field(default_factory=dict)

    @property
    def nodes(self) -> tuple[str, ...]:
        return self.columns if self.target is None else (*self.columns, self.target)

    def __contains__(self, key: object) -> bool:
        return key in self.columns or key == self.target

    def spelled(self, key: Any) -> Any:
        return self.spellings.get(key, key) if isinstance(key, str) else key

    def node(self, key: Any, where: str) -> str:
        key = self.spelled(key)
        is_number = isinstance(key, Integral) and not isinstance(key, bool)
        selector = self.wrappers.selector
        if selector and key != self.target and (is_number or not self.own_names):
            raise ValueError(
                f"{where} names the column {key!r}, but {selector} drops columns and moves the "
                "others, so that could be any of them. Select the columns first, with a model that "
                "names none, and then fit on those."
            )
        if is_number:
            return self._at(int(key), where)
        if isinstance(key, str) and key in self:
            return str(key)
        if not self.own_names:
            raise ValueError(
                f"{where} names the column {key!r}, but X has no column names. Use positions, or "
                'pass a data frame; in a pipeline, call set_output(transform="pandas").'
            )
        raise unknown("column", key, self.nodes, where)

    def _at(self, key: int, where: str) -> str:
        if self.labels is None:
            if not 0 <= key < len(self.columns):
                raise ValueError(
                    f"{where} names position {key}, but there are {len(self.columns)} columns."
                )
            return self.columns[key]
        if self.labels.count(key) != 1:
            raise ValueError(
                f"{where} needs one column with the label {key}, but X has {listing(self.labels)}. "
                "To go by position, pass X.to_numpy()."
            )
        return self.columns[self.labels.index(key)]

    def is_arc(self, key: Any) -> bool:
        return isinstance(key, tuple) or (isinstance(key, str) and "->" in key and key not in self)

    def arc(self, key: Any, where: str) -> NamedArc:
        parent, child = _ends(key, where)
        return self.node(parent, where), self.node(child, where)

    def arcs(self, arcs: Any, where: str) -> list[NamedArc]:
        return sorted({self.arc(key, where) for key in _arc_keys(arcs, where)})

    def mapping(self, given: Any, where: str, read: Callable[[str, Any], Any]) -> dict[str, Any]:
        """Read an argument that gives something for each of some columns."""
        entries = (
            (self.node(key, where), value) for key, value in as_mapping(given, where).items()
        )
        return {name: read(name, value) for name, value in entries}


def _ends(key: Any, where: str) -> Sequence[Any]:
    """Accepts a pair, or the text "parent -> child"."""
    ends = key
    if isinstance(key, str):
        ends = [end.strip() for end in key.split(" -> " if " -> " in key else "->")]
    if not isinstance(ends, tuple | list) or len(ends) != 2:
        raise ValueError(f"{key!r} in {where} is not an arc. Write a (parent, child) pair.")
    return ends


def _arc_keys(arcs: Any, where: str) -> list[Any]:
    """Accepts a list of arcs, a networkx graph or a pgmpy model."""
    if hasattr(arcs, "edges"):
        if not arcs.is_directed():
            raise TypeError(f"{where} must be a directed graph.")
        arcs = list(arcs.edges())
    if arcs is not None and (isinstance(arcs, str) or not isinstance(arcs, Collection)):
        raise TypeError(f"{where} must be a list of (parent, child) pairs, not {arcs!r}.")
    return [] if arcs is None else [k.tolist() if hasattr(k, "tolist") else k for k in arcs]


def named_in(graph: Any) -> list[str]:
    """The names in a graph or a list of arcs, as they are written."""
    nodes = getattr(graph, "nodes", None) or [
        end for key in _arc_keys(graph, "arcs") for end in _ends(key, "arcs")
    ]
    return [node for node in nodes if isinstance(node, str)]


def as_mapping(given: Any, where: str) -> Mapping:
    if given is not None and not isinstance(given, Mapping):
        raise TypeError(f"{where} must be a dict, not {given!r}.")
    return given or {}
