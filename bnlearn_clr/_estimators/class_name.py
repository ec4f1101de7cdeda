"""What the class node is called."""

from collections.abc import Mapping
from contextlib import suppress
from difflib import get_close_matches
from typing import Any

import pandas as pd

from bnlearn_clr._data.knowledge.names import Names, named_in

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
    if len(strangers := _named_nodes(arguments, names, len(labels)) - set(names.columns)) != 1:
        return None
    (name,) = strangers
    known = ["class", *map(str.casefold, names.columns)]
    return None if get_close_matches(name.casefold(), known, 1, 0.8) else name


def _named_nodes(arguments: Mapping[str, Any], names: Names, n_classes: int) -> set[str]:
    """The names in the places where the class may stand."""
    keys: list[Any] = []
    with suppress(ValueError, TypeError, AttributeError):  # reading them in earnest will say why
        for graph in map(arguments.get, _GRAPHS):
            keys += [] if isinstance(graph, str) else named_in(graph)
        keys += named_in([*filter(names.is_arc, arguments.get("monotone") or ())])
        for by_node in map(arguments.get, ("cpd", "missing_values")):
            keys += by_node if isinstance(by_node, Mapping) else ()
        if isinstance(terms := arguments.get("interactions"), Mapping):
            keys += (key for key, term in terms.items() if isinstance(term, Mapping))
        levels = arguments.get("levels") or {}
        keys += (key for key, states in levels.items() if len(states) == n_classes)
    return {key for key in keys if isinstance(key, str)}
