"""Settling what a `BNCClassifier`'s arguments ask for, and refusing what cannot be honoured."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import networkx as nx

from bnlearn_clr._base.messages import listing
from bnlearn_clr._cpd.fitter import Fitter
from bnlearn_clr._encoding.binning import fine_bins, mdl_bins
from bnlearn_clr._estimators import arguments, recipes
from bnlearn_clr._estimators.training import Training
from bnlearn_clr._learning.plan import CRITERIA, TABLES, Plan
from bnlearn_clr._network.signs import NamedArc, Names
from bnlearn_clr._structure.graph import Arc
from bnlearn_clr._structure.tuned_score import Tuning

_AUTO_MAX_PARENTS = 3
_AUTO_SMOOTHING = 10.0

Source = str | list[NamedArc]


def make_plan(settings: Any, training: Training) -> tuple[Fitter, Plan]:
    names, signs, target = training.names, training.signs, str(training.names.target)
    structure = _source(settings.structure, "structure", ("search", "nb", "tan"), names)
    start = _source(settings.start, "start", ("auto", "empty", "nb", "tan"), names)
    required = names.arcs(settings.required_arcs, "required_arcs")
    forbidden = names.arcs(settings.forbidden_arcs, "forbidden_arcs")
    models, prior = (
        recipes.read_models(settings.cpd, names, "cpd"),
        arguments.strength(settings.prior),
    )
    criterion = arguments.choice(settings.criterion, "criterion", CRITERIA)
    perfect = arguments.flag(settings.perfect, "perfect")
    given = [*required, *(arc for s in (structure, start) if not isinstance(s, str) for arc in s)]
    tables = _tables(settings, training, models, structure, given)
    # Tuned tables that honour signs keep the bins of the method that was asked for.
    fine = tables == "smooth" and settings.tables != "tuned"
    data = training.encode(fine_bins if fine else mdl_bins)

    arc_signs = dict(signs.arcs)
    if tables != "smooth":
        arc_signs |= {(column, target): sign for column, sign in signs.columns.items()}
    every = {target: set(names.columns)}
    interactions = recipes.read_interactions(settings.interactions, data, names, arc_signs, every)
    needed = {*arc_signs}
    needed |= {(p, child) for child, own in interactions.items() for t in own for p in t.parents}
    _refuse_absent(structure, needed, target)
    margins = recipes.read_margins(settings.margin, data, names, arc_signs)
    own = recipes.make_recipes(data, models, arc_signs, interactions, margins, prior)
    may_have_children = len(signs.columns) < len(names.columns)
    if signs.columns and data.sizes[data.target] > 2 and may_have_children:
        own[data.target] = replace(own[data.target], keeps_ratios=True)
    own[data.target] = recipes.allow_class_prior(own[data.target], settings, data)

    max_parents = arguments.whole_or_none(settings.max_parents, "max_parents", 0)
    automatic = criterion == "auto" and structure == "search"
    if criterion == "auto" and (
        tables != "smooth" or not automatic or given or forbidden or start != "auto" or max_parents == 0
    ):
        criterion = "loo-cll"
        if automatic and max_parents is None:
            max_parents = max(
                [_AUTO_MAX_PARENTS, *(d for _, d in nx.DiGraph([*given, *needed]).in_degree)]
            )
    if start == "auto":
        start = "nb" if automatic or tables == "smooth" else "empty"
    smoothing = _AUTO_SMOOTHING if automatic and prior is not None else 0.0
    if not (isinstance(settings.smoothing, str) and settings.smoothing == "auto"):
        smoothing = arguments.number(
            settings.smoothing, "smoothing, unless it is 'auto',", zero=True
        )

    def numbered(arcs: Iterable[NamedArc]) -> tuple[Arc, ...]:
        return tuple(sorted({(data.numbers[u], data.numbers[v]) for u, v in arcs}))

    plan = Plan(
        structure=structure if isinstance(structure, str) else numbered(structure),
        start=start if isinstance(start, str) else numbered(start),
        criterion=criterion,
        tables=tables,
        signs={data.numbers[column]: sign for column, sign in signs.columns.items()},
        required=numbered([*required, *needed]),
        forbidden=numbered(forbidden),
        max_parents=max_parents,
        perfect=perfect or tables == "smooth",
        equivalent_sample_size=arguments.number(
            settings.equivalent_sample_size, "equivalent_sample_size"
        ),
        tuning=Tuning(
            arguments.whole(settings.tuning_rows, "tuning_rows", 1),
            arguments.whole(settings.tuning_iterations, "tuning_iterations", 0),
            arguments.whole_or_none(settings.tuning_candidates, "tuning_candidates", 1),
        ),
        screening=arguments.whole_or_none(settings.screening, "screening", 1),
        shortlist=arguments.whole_or_none(settings.shortlist, "shortlist", 1),
    )
    return Fitter(data, own, smoothing), plan


def _source(value: Any, where: str, words: tuple[str, ...], names: Names) -> Source:
    if isinstance(value, str) or value is None:
        return arguments.choice(value, where, words)
    return names.arcs(value, where)


def _tables(
    settings: Any,
    training: Training,
    models: dict[str, str],
    structure: Source,
    given: list[NamedArc],
) -> str:
    """Choose among local, tuned and smooth tables."""
    tables, signs = arguments.choice(settings.tables, "tables", TABLES), training.signs
    only_local = {
        "cpd": set(models.values()) - ({"auto", "table"} if tables == "tuned" else {"auto"}),
        "a sign on an arc": signs.arcs,
        "margin": settings.margin,
        "interactions": settings.interactions,
        "prior=None": settings.prior is None and (tables != "tuned" or signs.columns),
    }
    obstacles = [name for name, present in only_local.items() if present]
    graph = nx.DiGraph(given)
    perfect = nx.moral_graph(graph).number_of_edges() == graph.number_of_edges()
    if tables == "auto":
        return "smooth" if perfect and not obstacles else "local"
    if tables != "local" and obstacles:
        raise ValueError(
            f"Tables tuned for CLL (tables={tables!r}) cannot honour {' or '.join(obstacles)}. "
            "Use tables='local'."
        )
    if tables == "tuned" and signs.columns:
        if not perfect or (structure == "search" and settings.criterion == "tuned-cll"):
            raise ValueError(
                f"Tuned tables can honour the sign of {listing(signs.columns)} only on a perfect "
                "graph, as in 'nb-elr', 'tan-elr' and the default classifier."
            )
        return "smooth"
    return tables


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
