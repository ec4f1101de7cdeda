"""Reading the `interactions` argument: synergies and anti-synergies between parents."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from bnlearn_clr._core.messages import listing
from bnlearn_clr._data.data import Dataset
from bnlearn_clr._data.knowledge.names import NamedArc, Names, as_mapping
from bnlearn_clr._data.knowledge.signs import read_sign


@dataclass(frozen=True)
class Interaction:
    """Parents that act together. `levels` holds a code for each, or is None for all their levels.

    No parents at all stands for every interaction of every set of the node's parents.
    `sign` is 1 for a synergy, -1 for an anti-synergy and 0 for a term of either sign.
    """

    parents: tuple[str, ...]
    levels: tuple[int, ...] | None
    sign: int


def read_interactions(
    given: Any,
    data: Dataset,
    names: Names,
    signs: Mapping[NamedArc, int],
    parents: Mapping[str, set],
) -> dict[str, tuple[Interaction, ...]]:
    """Return terms by node. Terms given for no node go to each of `parents` that has them all."""
    by_node = isinstance(given, Mapping) and all(
        isinstance(value, Mapping) or value == "all" for value in given.values()
    )
    if given is None or by_node:
        found = names.mapping(given, "interactions", lambda _, terms: _terms(terms, data, names))
    else:
        found = {}
        for term in _terms(given, data, names):
            children = [child for child, nodes in parents.items() if nodes >= set(term.parents)]
            if not children:
                raise ValueError(f"No node has all of {listing(term.parents)} as its parents.")
            for child in children:
                if term.parents or len(parents[child]) > 1:
                    found[child] = (*found.get(child, ()), term)
    for child, terms in found.items():
        for term in terms:
            _refuse_unfit_term(term, child, data, signs)
    return found


def _terms(given: Any, data: Dataset, names: Names) -> tuple[Interaction, ...]:
    if isinstance(given, str) and given == "all":
        return (Interaction((), None, 0),)
    terms = []
    for key, value in as_mapping(given, "interactions, unless it is 'all',").items():
        parts: Sequence[Any] = key if isinstance(key, tuple) else str(key).split(" * ")
        if isinstance(key, str):
            parts = [p if p in names or "=" not in p else tuple(p.split("=", 1)) for p in parts]
        with_level = [isinstance(part, tuple) and len(part) == 2 for part in parts]
        members = tuple(
            names.node(part[0] if has else part, "interactions")
            for part, has in zip(parts, with_level, strict=True)
        )
        if len(set(members)) < max(len(members), 2) or len(set(with_level)) > 1:
            raise ValueError(
                f"The interaction {key!r} must name two or more different parents, as "
                "('a', 'b'), or a level of each, as (('a', 'high'), ('b', 2))."
            )
        levels = None
        if with_level[0]:
            levels = tuple(
                _level(data, name, part[1]) for name, part in zip(members, parts, strict=True)
            )
        terms.append(Interaction(members, levels, read_sign(value, key, "interactions")))
    return tuple(terms)


def _level(data: Dataset, name: str, value: Any) -> int:
    variable = data.variables[data.numbers[name]]
    if (code := variable.find([value])[0]) < 0:
        raise ValueError(
            f"An interaction names the level {value!r} of {name!r}, whose states are "
            f"{listing(variable.states)}."
        )
    return code


def _refuse_unfit_term(term: Interaction, child: str, data: Dataset, signs: Mapping) -> None:
    for place, name in enumerate(term.parents):
        variable = data.variables[data.numbers[name]]
        if term.levels is None:
            if term.sign and not variable.ordered:
                raise ValueError(
                    f"A synergy with all of {name!r} needs an order for its states. Declare its "
                    "levels, or name the level that interacts."
                )
            continue
        lowest = variable.n_levels - 1 if signs.get((name, child), 0) < 0 else 0
        if variable.ordered and term.levels[place] == lowest:
            raise ValueError(
                f"An interaction starts at a level and holds beyond it, so it cannot name "
                f"{variable.states[lowest]!r}, the reference level of {name!r}."
            )
