"""Reading the `monotone` argument."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

from bnlearn_clr._data.knowledge.names import NamedArc, Names, as_mapping

_SIGNS = {"+": 1, "-": -1, 1: 1, -1: -1, 0: 0, "0": 0, "1": 1, "+1": 1, "-1": -1}


@dataclass(frozen=True)
class Signs:
    """A sign on a column is a promise about the prediction; on an arc, about one table."""

    columns: dict[str, int]
    arcs: dict[NamedArc, int]

    @property
    def nodes(self) -> set[str]:
        return {*self.columns, *(end for arc in self.arcs for end in arc)}


def read_sign(value: Any, key: Any, where: str) -> int:
    if isinstance(value, bool) or not isinstance(value, Hashable) or value not in _SIGNS:
        raise ValueError(f"The sign of {key!r} in {where} must be '+', '-' or 0, not {value!r}.")
    return _SIGNS[value]


def read_signs(monotone: Any, names: Names) -> Signs:
    signs = Signs({}, {})
    for key, value in as_mapping(monotone, "monotone").items():
        sign = read_sign(value, key, "monotone")
        if names.is_arc(key):
            arc = names.arc(key, "monotone")
            earlier = signs.arcs.setdefault(arc, sign) if sign else 0
        elif (name := names.node(key, "monotone")) == names.target:
            raise ValueError(f"monotone names the class {name!r}. Signs go on columns and arcs.")
        else:
            earlier = signs.columns.setdefault(name, sign) if sign else 0
        if earlier != sign:
            raise ValueError(f"monotone gives {key!r} both signs.")
    for (parent, child), sign in signs.arcs.items():
        if child == names.target and signs.columns.get(parent, sign) != sign:
            raise ValueError(f"monotone gives {parent!r} both signs.")
    return signs
