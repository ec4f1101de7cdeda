"""Everything that the user knows about a problem, whichever method is to learn from it."""

from collections.abc import Callable, Iterator, Mapping, Set
from dataclasses import dataclass
from typing import Any

import pandas as pd

from bnlearn_clr._core.messages import FitWarning, InputError, advice, blaming, listing, warn
from bnlearn_clr._data import cells, labels, times
from bnlearn_clr._data.columns import Declarations
from bnlearn_clr._data.knowledge import checks
from bnlearn_clr._data.knowledge.names import NamedArc, Names
from bnlearn_clr._data.knowledge.signs import Signs, read_signs
from bnlearn_clr._data.weighting import WEIGHTINGS


@dataclass(frozen=True)
class Knowledge:
    """Nodes go by name. The last three fields stay as given, until the states are known."""

    names: Names
    declared: Declarations
    signs: Signs
    required_arcs: list[NamedArc]
    forbidden_arcs: list[NamedArc]
    class_order: tuple[Any, ...] | None
    class_prior: Any
    margin: Any
    interactions: Any

    @classmethod
    def read(cls, arguments: Mapping[str, Any], names: Names) -> "Knowledge":
        """Pick these out of an estimator's arguments, and check them. Any may be absent."""
        with blaming("monotone"):
            signs = _signs(arguments, names)
        declared = _declarations(arguments, names, signs)
        arcs = []
        for key in ("required_arcs", "forbidden_arcs"):
            with blaming(key):
                arcs.append(names.arcs(arguments.get(key), key))
        order = _class_order(arguments.get("class_order"), declared, names)
        later = map(arguments.get, ("class_prior", "margin", "interactions"))
        return cls(names, declared, signs, arcs[0], arcs[1], order, *later)

    @property
    def is_additive(self) -> bool:
        """Whether the user asked for no interactions, rather than leaving them to the method."""
        return isinstance(self.interactions, Mapping) and not self.interactions

    @property
    def arc_signs(self) -> dict[NamedArc, int]:
        """The signs on arcs, once every signed column is made a parent of the class."""
        target = str(self.names.target)
        return self.signs.arcs | {(name, target): s for name, s in self.signs.columns.items()}


def _declarations(arguments: Mapping[str, Any], names: Names, signs: Signs) -> Declarations:
    def by_column(key: str, read: Callable[[Any, str], Any]) -> dict[str, Any]:
        with blaming(key):
            return names.mapping(arguments.get(key), key, lambda n, v: read(v, f"{key}[{n!r}]"))

    with blaming("categorical"):
        keys = checks.several(arguments.get("categorical"))
        categorical = {names.node(key, "categorical") for key in keys}
    with blaming("missing"):
        by_class = () if names.target is None else ("auto",)
        missing = checks.choice(
            arguments["missing"], "missing", (*by_class, "state", "marginalize")
        )
    with blaming("weighting"):
        weighting = checks.choice(arguments.get("weighting", "auto"), "weighting", WEIGHTINGS)
    declared = Declarations(
        levels=by_column("levels", checks.ordered_values),
        bins=by_column("bins", checks.cuts),
        missing_values=by_column("missing_values", read_missing_values),
        categorical=categorical,
        signed=signs.nodes,
        missing=missing,
        weighting=weighting,
        special_values=by_column("special_values", _special_values),
    )
    for name in declared.bins:
        if name in declared.levels or name in categorical or name == names.target:
            message = f"{name!r} has bins, so it cannot be categorical, have levels or be y."
            raise InputError(message, "bins")
    _refuse_unfit_special_values(declared, names)
    return declared


def _refuse_unfit_special_values(declared: Declarations, names: Names) -> None:
    for name, values in declared.special_values.items():
        if name == names.target:
            raise InputError(f"The class {name!r} cannot have special values.", "special_values")
        blanks = {"", *cells.meanings(declared.missing_values.get(name, ()))}
        pairs = zip(values, cells.meanings(values), strict=True)
        if both := [value for value, key in pairs if key in blanks]:
            raise InputError(
                f"{listing(both)} of {name!r} cannot be both a special value and a blank. "
                + advice("Take it out of {special_values} or of {missing_values}."),
                "special_values",
                column=name,
            )


def _signs(arguments: Mapping[str, Any], names: Names) -> Signs:
    """A sign on an arc into the class is its column's, unless the tables are to be local."""
    signs, cpd = read_signs(arguments.get("monotone"), names), arguments.get("cpd", "auto")
    models = cpd.values() if isinstance(cpd, Mapping) else [cpd]
    if str(arguments.get("tables")) == "local" or any(str(model) != "auto" for model in models):
        return signs
    return Signs(
        signs.columns | {u: sign for (u, v), sign in signs.arcs.items() if v == names.target},
        {arc: sign for arc, sign in signs.arcs.items() if arc[1] != names.target},
    )


def read_missing_values(values: Any, where: str) -> tuple[Any, ...]:
    given = (value for value in checks.several(values) if pd.isna(value) is not True)
    plain = (cells.plain(value, where) for value in given)
    return tuple(times.date_text(cell) if isinstance(cell, times.DATES) else cell for cell in plain)


def _special_values(values: Any, where: str) -> tuple[Any, ...]:
    given = sorted(values, key=str) if isinstance(values, Set) else checks.several(values)
    states = checks.ordered_values(given, where) if given else ()
    if len(cells.by_meaning(states)) < len(states):
        raise ValueError(f"{where} lists the same value twice: {listing(states)}.")
    return states


def _class_order(given: Any, declared: Declarations, names: Names) -> tuple[Any, ...] | None:
    levels = declared.levels.get(str(names.target))
    if given is None:
        return levels
    with blaming("class_order"):
        given = list(given) if isinstance(given, Iterator) else given
        order = checks.ordered_values(given, "class_order")
    if levels not in (None, order):
        warn(f"levels[{names.target!r}] has no effect: class_order overrides it.", FitWarning)
    pairs = zip(given, order, strict=True)
    return tuple(label if isinstance(label, labels.KINDS) else state for label, state in pairs)
