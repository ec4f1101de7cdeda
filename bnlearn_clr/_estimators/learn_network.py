"""A network's graph and tables from rows, with no class."""

from collections.abc import Callable
from dataclasses import fields, replace
from functools import partial
from typing import Any

from bnlearn_clr._core.messages import (
    FitWarning,
    InputError,
    InputTypeError,
    blaming,
    listing,
    warn,
)
from bnlearn_clr._core.running import running
from bnlearn_clr._data.knowledge import checks
from bnlearn_clr._data.knowledge.names import NamedArc, Names
from bnlearn_clr._estimators.factory import CPDFactory
from bnlearn_clr._estimators.learners.network_search import NetworkSearch
from bnlearn_clr._hill_climber.scores import CRITERIA
from bnlearn_clr._hill_climber.scores.criterion import Decomposable
from bnlearn_clr._network.network import Network

_EQUIVALENT_SAMPLE_SIZE = 10.0


def learn_network(
    data: Any,
    sample_weight: Any = None,
    *,
    criterion: str = "mdl",
    equivalent_sample_size: float = _EQUIVALENT_SAMPLE_SIZE,
    max_parents: int | None = None,
    start: Any = "empty",
    required_arcs: Any = None,
    forbidden_arcs: Any = None,
    perfect: bool = False,
    screening: int | None = None,
    shortlist: int | None = None,
    factory: CPDFactory | None = None,
    max_time: float | None = None,
    n_jobs: int | None = None,
    random_state: Any = None,
    progress: bool = True,
) -> Network:
    """Search for a graph over all the columns of a table, and fill its tables.

    Parameters
    ----------
    data, sample_weight
        The rows, which may have blanks, and their weights.
    criterion : {"mdl", "bdeu", "likelihood"}
        The score. "mdl" is also known as BIC; "likelihood" wants a `max_parents`.
    equivalent_sample_size : float
        The prior weight of the "bdeu" score.
    start : "empty", arcs, a graph or a `Network`
        The graph from which the search begins.
    max_parents, required_arcs, forbidden_arcs, perfect, screening, shortlist
        As in `BNCClassifier`.
    factory : CPDFactory, optional
        It fills the tables, and holds what is known: states, bins, signs and an expert's tables.
        A signed arc is required, and a node with an elicited table keeps that table's parents.
    max_time, n_jobs, random_state, progress
        A budget in seconds; threads; the seed of the draws for blanks; a bar on a terminal.
    """
    factory = CPDFactory() if factory is None else factory
    if not isinstance(factory, CPDFactory):
        raise InputTypeError(f"factory must be a CPDFactory, not {factory!r}.", "factory")
    with blaming("n_jobs"):
        n_threads = checks.n_threads(n_jobs)
    with blaming("random_state"):
        rng = checks.generator(random_state)
    seconds = None if max_time is None else _checked(checks.number, max_time, "max_time")
    with running(n_threads, seconds, _checked(checks.flag, progress, "progress"), rng) as runner:
        problem = factory._problem(None, data, sample_weight)
        arcs = partial(_checked, partial(_arcs, problem.knowledge.names))
        search = NetworkSearch(
            _criterion(criterion, equivalent_sample_size),
            arcs(None if isinstance(start, str) and start == "empty" else start, "start"),
            arcs(required_arcs, "required_arcs"),
            arcs(forbidden_arcs, "forbidden_arcs"),
            _checked(partial(checks.whole_or_none, least=0), max_parents, "max_parents"),
            _checked(checks.flag, perfect, "perfect"),
            _checked(partial(checks.whole_or_none, least=1), screening, "screening"),
            _checked(partial(checks.whole_or_none, least=1), shortlist, "shortlist"),
        )
        # An interaction may name parents that are merely required.
        known = replace(problem, arcs=[*problem.arcs, *search.required]).factory
        network = problem.fit(search.find(known, problem.elicited, runner), runner)
    if runner.ran_out:
        warn(f"max_time={seconds:g} ran out: this is the best network so far.", FitWarning)
    return network


def _checked(check: Callable[[Any, str], Any], value: Any, name: str) -> Any:
    with blaming(name):
        return check(value, name)


def _arcs(names: Names, given: Any, where: str) -> list[NamedArc]:
    return names.arcs(given.arcs if isinstance(given, Network) else given, where)


def _criterion(name: Any, equivalent_sample_size: Any) -> Decomposable:
    kinds = {key: kind for key, kind in CRITERIA.items() if not kind.conditional}
    if isinstance(name, str) and name in CRITERIA.keys() - kinds:
        message = f"{name!r} scores the prediction of a class. With none, use {listing(kinds)}."
        raise InputError(message, "criterion")
    kind: Any = kinds[_checked(partial(checks.choice, options=kinds), name, "criterion")]
    size = _checked(checks.number, equivalent_sample_size, "equivalent_sample_size")
    options = {field.name: size for field in fields(kind) if field.name == "equivalent_sample_size"}
    if not options and size != _EQUIVALENT_SAMPLE_SIZE:
        warn("equivalent_sample_size has no effect: it serves only criterion='bdeu'.", FitWarning)
    return kind(**options)
