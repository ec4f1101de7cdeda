"""From `model`, `margin`, `interactions` and `prior` to a recipe for each node."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bnlearn_clr._base.messages import FitWarning, listing, warn
from bnlearn_clr._cpd_factory.family import MARGINS, MODELS, Interaction, Recipe
from bnlearn_clr._data.data import Data
from bnlearn_clr._data.variable import Variable
from bnlearn_clr._knowledge import checks
from bnlearn_clr._knowledge.signs import NamedArc, Names, as_mapping, read_sign


def read_models(model: Any, names: Names, where: str) -> dict[str, str]:
    """The model of every node."""
    nodes = names.columns if names.target is None else (*names.columns, names.target)
    if not isinstance(model, Mapping):
        return dict.fromkeys(nodes, checks.choice(model, where, MODELS))
    given = names.mapping(model, where, lambda _, value: checks.choice(value, where, MODELS))
    return dict.fromkeys(nodes, "auto") | given


def make_recipes(
    data: Data,
    models: Mapping[str, str],
    signs: Mapping[NamedArc, int],
    interactions: Mapping[str, tuple[Interaction, ...]],
    margins: Mapping[str, Mapping[str, Mapping[str, np.ndarray]]],
    prior: float | None,
    logistic: Collection[str] = (),
) -> list[Recipe]:
    """Under "auto", a node gets frequencies unless it is signed, interacts or is `logistic`."""
    recipes = []
    for name in data.numbers:
        own = {parent: sign for (parent, child), sign in signs.items() if child == name}
        recipe = Recipe(models[name], prior, own, margins.get(name, {}), interactions.get(name, ()))
        if recipe.model == "auto" and not (own or recipe.interactions or name in logistic):
            recipe = replace(recipe, model="table")
        _refuse_unfit(name, recipe)
        recipes.append(recipe)
    return recipes


def allow_class_prior(recipe: Recipe, settings: Any, data: Data) -> Recipe:
    """Reweighting three classes or more keeps a sign only under monotone likelihood ratios."""
    if settings.class_prior is None or not recipe.signs:
        return recipe
    many = data.sizes[data.target] > 2
    if "probability" in recipe.margins or (many and recipe.model == "monotone-table"):
        other = "a probability margin" if recipe.margins else "'monotone-table' and these classes"
        raise ValueError(f"class_prior cannot combine with {other}. Use sample_weight instead.")
    return replace(recipe, keeps_ratios=bool(many))


def _refuse_unfit(name: str, recipe: Recipe) -> None:
    model = recipe.model
    if model == "table" and recipe.signs:
        raise ValueError(
            f"A frequency table cannot honour the sign of {listing(recipe.signs)} on {name!r}. "
            "Use 'auto', 'monotone-table' or a logistic model such as 'm3' instead of 'table'."
        )
    if recipe.interactions and model in ("table", "monotone-table", "m1", "m1-ordered"):
        raise ValueError(f"{model!r} takes no interactions. Give {name!r} 'm2', 'm2b' or 'm3'.")
    for kind in recipe.margins:
        if model.startswith("m1") or (model == "monotone-table" and kind != "probability"):
            raise ValueError(
                f"{model!r} cannot combine with a {kind} margin. Give {name!r} 'm2', 'm2b' or 'm3'."
            )


def read_margins(
    margin: Any, data: Data, names: Names, signs: Mapping[NamedArc, int]
) -> dict[str, dict[str, dict[str, np.ndarray]]]:
    """Return margins by child, kind and parent, each as (steps, curves)."""
    margins: dict[str, dict[str, dict[str, np.ndarray]]] = {}
    for kind, value in as_mapping(margin, "margin").items():
        checks.choice(kind, "margin", MARGINS)
        if not signs:
            raise ValueError("A margin applies to signs, and `monotone` gives none.")
        by_arc = (
            _by_arc(value, names, signs)
            if isinstance(value, Mapping)
            else dict.fromkeys(signs, value)
        )
        binary = []
        for (parent, child), own in by_arc.items():
            ends = (data.variables[data.numbers[name]] for name in (parent, child))
            steps = margins.setdefault(child, {}).setdefault(kind, {})[parent] = _steps(
                kind, own, *ends
            )
            if kind == "ratio" and len(steps) == 1 and steps.any():
                binary.append(parent)
        if binary:
            warn(
                f"The ratio margin does nothing for {listing(binary)}: it never binds the first "
                "step, and a binary parent has no other.",
                FitWarning,
            )
    return margins


def _by_arc(values: Mapping, names: Names, signs: Collection[NamedArc]) -> dict[NamedArc, Any]:
    by_arc: dict[NamedArc, Any] = {}
    for key in sorted(values, key=names.is_arc):  # an arc overrides its parent
        if names.is_arc(key):
            arcs = [arc for arc in [names.arc(key, "margin")] if arc in signs]
        else:
            arcs = [arc for arc in signs if arc[0] == names.node(key, "margin")]
        if not arcs:
            raise ValueError(f"{key!r} has a margin, but no sign in `monotone`.")
        by_arc |= dict.fromkeys(arcs, values[key])
    return by_arc


def _steps(kind: str, value: Any, parent: Variable, child: Variable) -> np.ndarray:
    where = f"The {kind} margin of {parent.name!r}"
    shape = (max(parent.n_levels - 1, 0), max(child.n_levels - 1, 0))
    try:
        steps = np.array(value, float)
    except (TypeError, ValueError):
        raise ValueError(f"{where} must be a number or a list of them, not {value!r}.") from None
    if steps.shape not in ((), shape[:1], shape):
        raise ValueError(
            f"{where} has shape {steps.shape}, but there are {shape[0]} step(s) and {shape[1]} "
            "curve(s). To fix the number of steps, declare the column's levels or bins."
        )
    top = 1.0 if kind == "ratio" else np.inf
    if not ((steps >= 0) & (steps < top)).all():
        raise ValueError(f"{where} must be at least 0 and below {top:g}, not {value!r}.")
    return np.zeros(shape) + (steps[:, None] if steps.ndim == 1 else steps)


def read_interactions(
    given: Any, data: Data, names: Names, signs: Mapping[NamedArc, int], parents: Mapping[str, set]
) -> dict[str, tuple[Interaction, ...]]:
    """Return terms by node. Terms given for no node go to each of `parents` that has them all."""
    by_node = isinstance(given, Mapping) and all(
        isinstance(value, Mapping) or value == "all" for value in given.values()
    )
    if given is None or by_node:
        found = names.mapping(given, "interactions", lambda _, own: _terms(own, data, names))
    else:
        found = {}
        for term in _terms(given, data, names):
            children = [child for child, own in parents.items() if own >= set(term.parents)]
            if not children:
                raise ValueError(f"No node has all of {listing(term.parents)} as its parents.")
            for child in children:
                if term.parents or len(parents[child]) > 1:
                    found[child] = (*found.get(child, ()), term)
    for child, terms in found.items():
        for term in terms:
            _refuse_unfit_term(term, child, data, signs)
    return found


def _terms(given: Any, data: Data, names: Names) -> tuple[Interaction, ...]:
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


def _level(data: Data, name: str, value: Any) -> int:
    variable = data.variables[data.numbers[name]]
    if (code := variable.find([value])[0]) < 0:
        raise ValueError(
            f"An interaction names the level {value!r} of {name!r}, whose states are "
            f"{listing(variable.states)}."
        )
    return code


def _refuse_unfit_term(term: Interaction, child: str, data: Data, signs: Mapping) -> None:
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
