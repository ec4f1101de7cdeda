"""Settling what a `BNCClassifier`'s arguments ask for, and refusing what cannot be honoured."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import networkx as nx

from bnlearn_clr._base.messages import listing
from bnlearn_clr._cpd_factory.family import Recipe
from bnlearn_clr._cpd_factory.fitter import Fitter
from bnlearn_clr._data.binning import fine_bins, mdl_bins
from bnlearn_clr._data.data import Data
from bnlearn_clr._estimators import recipes
from bnlearn_clr._estimators.training import Training
from bnlearn_clr._hill_climber.dependence import features
from bnlearn_clr._hill_climber.graph import Arc
from bnlearn_clr._hill_climber.tuned_score import Tuning
from bnlearn_clr._knowledge import checks
from bnlearn_clr._knowledge.signs import NamedArc, Names, Signs
from bnlearn_clr._learners.plan import CRITERIA, TABLES, Plan
from bnlearn_clr._learners.search import refuse_cycle

_AUTO_SMOOTHING = 10.0

Source = str | list[NamedArc]


@dataclass(frozen=True)
class _Shape:
    """What the user said about the graph, by name."""

    structure: Source
    start: Source
    required: list[NamedArc]
    forbidden: list[NamedArc]

    @property
    def given(self) -> list[NamedArc]:
        source = self.start if self.structure == "search" else self.structure
        return [*self.required, *(() if isinstance(source, str) else source)]


def make_plan(settings: Any, training: Training) -> tuple[Fitter, Plan]:
    names, signs, target = training.names, training.signs, str(training.names.target)
    shape = _Shape(
        _source(settings.structure, "structure", ("search", "nb", "tan"), names),
        _source(settings.start, "start", ("auto", "empty", "nb", "tan"), names),
        names.arcs(settings.required_arcs, "required_arcs"),
        names.arcs(settings.forbidden_arcs, "forbidden_arcs"),
    )
    models = recipes.read_models(settings.cpd, names, "cpd")
    tables = _tables(settings, training, models, shape)
    # Tuned tables that honour signs keep the bins of the method that was asked for.
    fine = tables == "smooth" and settings.tables != "tuned"
    data = training.encode(fine_bins if fine else mdl_bins, validated=tables != "local")
    arc_signs = dict(signs.arcs)
    if tables != "smooth":
        arc_signs |= {(column, target): sign for column, sign in signs.columns.items()}
    own, needed = _recipes(settings, training, data, models, arc_signs, shape)
    _refuse_absent(shape.structure, needed, target)
    plan = _plan(settings, data, replace(shape, required=[*shape.required, *needed]), tables, signs)
    refuse_cycle(data, plan.given)
    return Fitter(data, own, _smoothing(settings, shape)), plan


def _source(value: Any, where: str, words: tuple[str, ...], names: Names) -> Source:
    if isinstance(value, str) or value is None:
        return checks.choice(value, where, words)
    return names.arcs(value, where)


def _tables(settings: Any, training: Training, models: dict[str, str], shape: _Shape) -> str:
    """Choose among local, tuned and smooth tables."""
    tables, signs = checks.choice(settings.tables, "tables", TABLES), training.signs
    if tables == "local":
        return tables
    graph, target = nx.DiGraph(shape.given), training.names.target
    perfect = nx.moral_graph(graph).number_of_edges() == graph.number_of_edges()
    fixed = not isinstance(shape.structure, str)
    cut_off = [
        column
        for column in signs.columns
        if (target, column) in shape.forbidden or (fixed and not graph.has_edge(target, column))
    ]
    only_local = {
        "cpd": set(models.values()) - ({"auto", "table"} if tables == "tuned" else {"auto"}),
        "a sign on an arc": signs.arcs,
        f"the sign of {listing(cut_off)} without an arc to it from the class": cut_off,
        "margin": settings.margin,
        "interactions": settings.interactions,
        "prior=None": settings.prior is None and (tables != "tuned" or signs.columns),
    }
    obstacles = [name for name, present in only_local.items() if present]
    if tables == "auto":
        return "smooth" if perfect and not obstacles else "local"
    if obstacles:
        raise ValueError(
            f"Tables tuned for CLL (tables={tables!r}) cannot honour {' or '.join(obstacles)}. "
            "Use tables='local'."
        )
    if tables == "tuned" and signs.columns:
        if not perfect or (shape.structure == "search" and settings.criterion == "tuned-cll"):
            raise ValueError(
                f"Tuned tables can honour the sign of {listing(signs.columns)} only on a perfect "
                "graph, as in 'nb-elr', 'tan-elr' and the default classifier."
            )
        return "smooth"
    return tables


def _recipes(
    settings: Any,
    training: Training,
    data: Data,
    models: dict[str, str],
    signs: dict[NamedArc, int],
    shape: _Shape,
) -> tuple[list[Recipe], set[NamedArc]]:
    """Return each node's recipe, and the arcs that the recipes need."""
    names, target = training.names, str(training.names.target)
    every = {target: set(names.columns)}
    interactions = recipes.read_interactions(settings.interactions, data, names, signs, every)
    margins = recipes.read_margins(settings.margin, data, names, signs)
    prior = checks.strength(settings.prior)
    own = recipes.make_recipes(data, models, signs, interactions, margins, prior)
    needed = {(p, child) for child, terms in interactions.items() for t in terms for p in t.parents}
    children = {data.variables[v].name for v in features(data)} - set(training.signs.columns)
    if not isinstance(shape.structure, str):
        children = {child for parent, child in shape.given if parent == target}
    if training.signs.columns and children and data.sizes[data.target] > 2:
        own[data.target] = replace(own[data.target], keeps_ratios=True)
    own[data.target] = recipes.allow_class_prior(own[data.target], settings, data)
    return own, needed | set(signs)


def _refuse_absent(structure: Source, needed: set[NamedArc], target: str) -> None:
    """A fixed structure must already have the arcs that signs and interactions need."""
    if structure == "search":
        return
    for parent, child in sorted(needed):
        if isinstance(structure, str):
            present = parent == target or (structure == "tan" and child != target)
        else:
            present = (parent, child) in structure
        if not present:
            raise ValueError(
                f"A sign or an interaction needs the arc {parent} -> {child}, which this fixed "
                "structure lacks. For signs on columns, use a search such as 'bnc-2p', or "
                "'nb-elr', 'tan-elr' or the default classifier."
            )


def _smoothing(settings: Any, shape: _Shape) -> float:
    if not (isinstance(settings.smoothing, str) and settings.smoothing == "auto"):
        return checks.number(settings.smoothing, "smoothing, unless it is 'auto',", zero=True)
    automatic = settings.criterion == "auto" and shape.structure == "search"
    return _AUTO_SMOOTHING if automatic and settings.prior is not None else 0.0


def _plan(settings: Any, data: Data, shape: _Shape, tables: str, signs: Signs) -> Plan:
    def numbered(arcs: Iterable[NamedArc]) -> tuple[Arc, ...]:
        return tuple(sorted({(data.numbers[u], data.numbers[v]) for u, v in arcs}))

    plan = Plan(
        structure=shape.structure
        if isinstance(shape.structure, str)
        else numbered(shape.structure),
        start=shape.start if isinstance(shape.start, str) else numbered(shape.start),
        criterion=checks.choice(settings.criterion, "criterion", CRITERIA),
        tables=tables,
        signs={data.numbers[column]: sign for column, sign in signs.columns.items()},
        required=numbered(shape.required),
        forbidden=numbered(shape.forbidden),
        max_parents=checks.whole_or_none(settings.max_parents, "max_parents", 0),
        perfect=checks.flag(settings.perfect, "perfect") or tables == "smooth",
        equivalent_sample_size=checks.number(
            settings.equivalent_sample_size, "equivalent_sample_size"
        ),
        tuning=Tuning(
            checks.whole(settings.tuning_rows, "tuning_rows", 1),
            checks.whole(settings.tuning_iterations, "tuning_iterations", 0),
            checks.whole_or_none(settings.tuning_candidates, "tuning_candidates", 1),
        ),
        screening=checks.whole_or_none(settings.screening, "screening", 1),
        shortlist=checks.whole_or_none(settings.shortlist, "shortlist", 1),
    )
    return plan.settled(data)
