"""From `BNCClassifier`'s arguments to a learner."""

from collections.abc import Callable
from dataclasses import fields, replace

import networkx as nx

from bnlearn_clr._core.messages import InputError, blaming
from bnlearn_clr._data.knowledge import checks
from bnlearn_clr._data.knowledge.knowledge import Knowledge
from bnlearn_clr._estimators.learners import loglinear
from bnlearn_clr._estimators.learners.bins import fine_bins, mdl_bins, round_bins
from bnlearn_clr._estimators.learners.graph_search import GraphSearch
from bnlearn_clr._estimators.learners.learner import Learner, Method, refuse
from bnlearn_clr._estimators.learners.local import LocalLearner
from bnlearn_clr._estimators.learners.tuned import TunedLearner
from bnlearn_clr._estimators.options import Options
from bnlearn_clr._hill_climber.scores import CRITERIA
from bnlearn_clr._hill_climber.scores.tuned_cll import TunedCLL

# What `criterion="auto"` adds to a search: smoothing in rows, and short cuts on wide data.
_AUTO_SMOOTHING = 10.0
_WIDE, _WIDE_SCREENING, _WIDE_SHORTLIST = 100, 5, 50


def choose_method(options: Options, knowledge: Knowledge) -> Method:
    """Pick the learner, say why, and warn of the arguments that it has no use for."""
    with blaming("tables"):
        name = checks.choice(options["tables"], "tables", ("auto", *LEARNERS))
    search, reason = _graph_search(options, knowledge), f"tables={name!r} was asked for."
    given = nx.DiGraph(search.given_arcs(knowledge))
    perfect = nx.moral_graph(given).number_of_edges() == given.number_of_edges()
    if name == "auto":
        obstacles = _obstacles_to_smooth(options, knowledge, search)
        obstacles += [] if perfect else ["a graph that is not perfect"]
        if obstacles:
            name, reason = "local", f"The default cannot honour {' or '.join(obstacles)}."
        else:
            name, reason = "smooth", "It is the default."
    elif name == "tuned" and knowledge.signs.columns:  # noqa: SIM102
        if perfect and not isinstance(search.criterion, TunedCLL):
            name, reason = "smooth", "Tuned tables hold signs only in their log-linear form."
    if options["horizon"] and (name != "smooth" or options["tables"] == "tuned"):
        why = reason if options["tables"] == "auto" else f"These are {options['tables']} tables."
        raise InputError(
            "This method cannot take censored follow-up. Only the default classifier and the "
            f"preset 'scorecard' can have a horizon. {why}",
            "tables",
        )
    learner = LEARNERS[name](options, knowledge, search)
    options.warn_of_unused(reason)
    return Method(name, f"{reason} {learner.describe()}", learner)


def _local(options: Options, knowledge: Knowledge, search: GraphSearch) -> Learner:
    has_frequencies = {"auto", "table"}.intersection(options["cpd"].values())
    smoothing = _smoothing(options, knowledge, search) if has_frequencies else 0.0
    return LocalLearner(search, options["cpd"], options["prior"], smoothing)


def _tuned(options: Options, knowledge: Knowledge, search: GraphSearch) -> Learner:
    refuse(_table_models(options), "tuned")
    return TunedLearner(search, options["prior"], _smoothing(options, knowledge, search))


def _smooth(options: Options, knowledge: Knowledge, search: GraphSearch) -> Learner:
    refuse(_obstacles_to_smooth(options, knowledge, search), options["tables"])
    if options["tables"] == "tuned":  # they hold signs, and keep the bins of their method
        learner = loglinear.LogLinearLearner(bins=mdl_bins)
    else:
        size = {name: options[name] for name in ("max_columns", "max_bins")}
        bins = round_bins if size["max_bins"] else fine_bins
        learner = loglinear.LogLinearLearner(bins=bins, **size)
    if search.criterion is not None:
        steered = options["start"] != "auto" or options["criterion"] != "auto"
        limited = options["screening"] or options["shortlist"] or options["max_parents"] == 0
        if not (steered or limited) and loglinear.can_grow_graph(knowledge):
            return replace(learner, max_parents=options["max_parents"])
        if options["start"] == "auto":
            search = replace(search, start="nb")
    learner = replace(learner, search=replace(search, perfect=True, coarse=True))
    if search.criterion is not None and search.criterion.conditional:
        smoothing = _smoothing(options, knowledge, search)
        return replace(learner, prior=options["prior"], smoothing=smoothing)
    return learner


LEARNERS: dict[str, Callable[[Options, Knowledge, GraphSearch], Learner]] = {
    "local": _local,
    "tuned": _tuned,
    "smooth": _smooth,
}
"""How to build each learner, by the name that users give as `tables`."""


def _graph_search(options: Options, knowledge: Knowledge) -> GraphSearch:
    structure, perfect = options["structure"], options["perfect"]
    if structure != "search":
        most = options["max_parents"] if isinstance(structure, str) else None
        return GraphSearch(structure, None, most, perfect)
    automatic, start = options["criterion"] == "auto", options["start"]
    most = options["max_parents"]
    kind = CRITERIA["loo-cll" if automatic else options["criterion"]]
    wide = automatic and len(knowledge.names.nodes) > _WIDE
    return GraphSearch(
        start=start if start != "auto" else "nb" if automatic else "empty",
        criterion=kind(**{field.name: options[field.name] for field in fields(kind)}),
        max_parents="auto" if automatic and most is None else most,
        perfect=perfect,
        screening=options["screening"] or (_WIDE_SCREENING if wide else None),
        shortlist=options["shortlist"] or (_WIDE_SHORTLIST if wide else None),
    )


def _smoothing(options: Options, knowledge: Knowledge, search: GraphSearch) -> float:
    if options.peek("structure") == "nb" and not knowledge.required_arcs:
        return 0.0  # no family has a smaller one to lean on
    if options["smoothing"] != "auto":
        return options["smoothing"]
    automatic = search.criterion is not None and options["criterion"] == "auto"
    return _AUTO_SMOOTHING if automatic and options["prior"] is not None else 0.0


def _table_models(options: Options) -> list[str]:
    harmless = {"auto", "table"} if options["tables"] == "tuned" else {"auto"}
    return ["cpd"] if set(options["cpd"].values()) - harmless else []


def _obstacles_to_smooth(options: Options, knowledge: Knowledge, search: GraphSearch) -> list[str]:
    no_prior = ["prior=None"] if options.peek("prior") is None else []
    return [*_table_models(options), *loglinear.obstacles(knowledge, search), *no_prior]
