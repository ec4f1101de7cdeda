"""What the class node is called."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any

import pandas as pd

from bnlearn_clr._data.knowledge.names import Names

_GRAPHS = ("structure", "start", "required_arcs", "forbidden_arcs")


def class_name(arguments: Mapping[str, Any], labels: pd.Series, names: Names) -> str:
    name = arguments.get("class_name")
    if name is None and isinstance(labels.name, str) and labels.name:
        name = labels.name
    if name is None:
        name = _lost_name(arguments, names) or "class"
    if not isinstance(name, str):
        raise TypeError(f"class_name must be a string, not {name!r}.")
    if name in names.columns:
        raise ValueError(
            f"The class and a column are both named {name!r}. If X holds the class, drop it; "
            "otherwise choose another class_name."
        )
    return name


def _lost_name(arguments: Mapping[str, Any], names: Names) -> str | None:
    """`cross_val_predict` and ensembles pass `y` on as an array of ranks, without its name.

    Then the one node that the arguments name, and that is not a column or near one, is the class.
    """
    if not (names.own_names and (labels := names.wrappers.labels)):
        return None
    if len(strangers := _named_nodes(arguments, len(labels)) - set(names.columns)) != 1:
        return None
    (name,) = strangers
    known = ["class", *map(str.casefold, names.columns)]
    return None if get_close_matches(name.casefold(), known, 1, 0.8) else name


@dataclass(frozen=True)
class _Listener(Names):
    """Takes any key for a node, and notes it."""

    heard: list[Any] = field(default_factory=list)

    def node(self, key: Any, where: str) -> str:
        self.heard.append(key)
        return str(key)


def _named_nodes(arguments: Mapping[str, Any], n_classes: int) -> set[str]:
    """The names in the places where the class may stand."""
    listener = _Listener(())
    with suppress(ValueError, TypeError, AttributeError):  # reading them in earnest will say why
        for graph in map(arguments.get, _GRAPHS):
            listener.arcs(None if isinstance(graph, str) else graph, "")
        listener.arcs(list(filter(listener.is_arc, arguments.get("monotone") or ())), "")
        for by_node in map(arguments.get, ("cpd", "missing_values")):
            listener.heard.extend(by_node if isinstance(by_node, Mapping) else ())
        if isinstance(terms := arguments.get("interactions"), Mapping):
            listener.heard.extend(key for key, term in terms.items() if isinstance(term, Mapping))
        levels = arguments.get("levels") or {}
        listener.heard.extend(key for key, states in levels.items() if len(states) == n_classes)
    return {key for key in listener.heard if isinstance(key, str)}
