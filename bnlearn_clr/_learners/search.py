"""Finding a classifier's graph: the rules, the start and the score that a plan asks for."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import networkx as nx
import numpy as np

from bnlearn_clr._base.running import Runner
from bnlearn_clr._cpd_factory.fitter import Fitter
from bnlearn_clr._data.data import Data
from bnlearn_clr._hill_climber import dependence, joint
from bnlearn_clr._hill_climber.climb import Score, Step, climb
from bnlearn_clr._hill_climber.conditional import ConditionalScore
from bnlearn_clr._hill_climber.graph import ADD, Arc, Graph
from bnlearn_clr._hill_climber.rules import Rules
from bnlearn_clr._hill_climber.tuned_score import TunedScore
from bnlearn_clr._learners.plan import Plan

_LEAST_LEFT_OUT_GAIN = 1.0  # nats; smaller gains are mostly chance


def find_graph(
    fitter: Fitter, plan: Plan, runner: Runner, rng: np.random.Generator
) -> tuple[Graph, list[Step]]:
    data = fitter.data
    if plan.tables == "smooth":
        data = data.coarsened()
    if plan.criterion != "tuned-cll" and (plan.criterion != "loo-cll" or data.weights.min() >= 1):
        data = data.merged()
    sizes, fitter = fitter.data.sizes, fitter.on(data)
    rules = replace(_rules(fitter, plan, runner), sizes=sizes)
    graph = _first_graph(data, plan, rules, runner)
    if plan.structure != "search":
        return graph, []
    return climb(
        graph,
        _score(fitter, plan, graph, runner, rng),
        rules,
        runner,
        least_gain=_LEAST_LEFT_OUT_GAIN if plan.criterion == "loo-cll" else 0.0,
        shortlist=plan.shortlist,
    )


def _score(
    fitter: Fitter, plan: Plan, graph: Graph, runner: Runner, rng: np.random.Generator
) -> Score:
    def summed(local: joint.Local) -> joint.FamilySum:
        return joint.FamilySum(local, graph, runner)

    scores: dict[str, Callable[[], Score]] = {
        "cll": lambda: ConditionalScore(fitter, graph, runner),
        "cll-mdl": lambda: ConditionalScore(
            fitter, graph, runner, penalty=summed(joint.mdl_penalty(fitter))
        ),
        "loo-cll": lambda: ConditionalScore(
            fitter,
            graph,
            runner,
            penalty=summed(joint.coefficient_penalty(fitter)),
            leave_one_out=True,
        ),
        "tuned-cll": lambda: TunedScore(fitter, graph, runner, plan.tuning, rng),
        "likelihood": lambda: summed(joint.likelihood(fitter)),
        "mdl": lambda: summed(joint.mdl(fitter)),
        "bdeu": lambda: summed(joint.bdeu(fitter, plan.equivalent_sample_size)),
    }
    return scores[plan.criterion]()


def _rules(fitter: Fitter, plan: Plan, runner: Runner) -> Rules:
    data, signed = fitter.data, plan.signed_parents
    n_nodes, target = len(data.sizes), data.target
    allowed = np.outer(data.sizes > 1, data.sizes > 1) & ~np.eye(n_nodes, dtype=bool)
    allowed &= ~Graph.from_arcs(n_nodes, plan.forbidden).matrix
    if plan.screening is not None and plan.structure == "search":
        allowed &= dependence.closest(data, plan.screening, runner)
    if not _may_have_children(fitter, plan):
        if any(parent == target for parent, _ in plan.given):
            raise ValueError(
                "With three classes or more, 'monotone-table' cannot honour a sign once the class "
                "has children. Use a logistic model such as 'm3'."
            )
        allowed[target] = False
    most_parents = np.full(n_nodes, n_nodes if plan.max_parents is None else plan.max_parents)
    most_parents[target] += len(signed)
    most_cells = np.array([fitter.most_cells(node) for node in range(n_nodes)], float)
    required = Graph.from_arcs(n_nodes, plan.required).matrix
    return Rules(
        data.sizes, allowed, required, most_parents, most_cells, plan.perfect, target, signed
    )


def _may_have_children(fitter: Fitter, plan: Plan) -> bool:
    """Dominance alone does not survive evidence from below, except with two classes."""
    target = fitter.data.target
    free_table = fitter.recipes[target].model == "monotone-table"
    return not (plan.signed_parents and free_table and fitter.data.sizes[target] > 2)


def _first_graph(data: Data, plan: Plan, rules: Rules, runner: Runner) -> Graph:
    """The fixed structure, or the start of the search, with the required arcs."""
    n_nodes, searching = len(data.sizes), plan.structure == "search"
    source = plan.start if searching else plan.structure
    graph = Graph.from_arcs(n_nodes, plan.given)
    _refuse_broken(data, plan, rules, graph)
    if source not in ("nb", "tan"):
        return graph
    proposed = dependence.naive_arcs(data)
    if source == "tan":
        proposed += dependence.tree_arcs(data, rules.allowed, plan.required, runner)
    if not (graph.arcs or plan.forbidden or plan.max_parents in (0, 1)):
        return Graph.from_arcs(n_nodes, proposed)
    for arc in proposed:  # what the user said comes first
        if rules.masks(graph)[ADD][arc]:
            graph = Graph.from_arcs(n_nodes, [*graph.arcs, arc])
    return graph


def refuse_cycle(data: Data, arcs: Sequence[Arc]) -> None:
    graph = nx.DiGraph(list(arcs))
    if not nx.is_directed_acyclic_graph(graph):
        cycle = [data.variables[u].name for u, _ in nx.find_cycle(graph)]
        path = " -> ".join([*cycle, cycle[0]])
        raise ValueError(f"The required, signed or given arcs form a cycle: {path}.")


def _refuse_broken(data: Data, plan: Plan, rules: Rules, graph: Graph) -> None:
    names = [variable.name for variable in data.variables]
    for u, v in graph.arcs:
        if (u, v) in plan.forbidden:
            raise ValueError(
                f"The arc {names[u]} -> {names[v]} is forbidden, but it is also required, given "
                "or needed by a sign."
            )
    for child, parents in enumerate(graph.parents):
        if len(parents) > rules.most_parents[child] and plan.structure == "search":
            raise ValueError(
                f"{names[child]!r} must have {len(parents)} parents, more than "
                f"max_parents={plan.max_parents} allows."
            )
        if data.target in parents and (clash := set(parents) & set(rules.signed)):
            raise ValueError(
                f"The sign on {names[min(clash)]!r} cannot be honoured: it reaches the class by a "
                f"second path, through {names[child]!r}. Drop one of the arcs into that node."
            )
    if plan.perfect and not graph.is_perfect():
        raise ValueError(
            "The graph must be perfect, but the required, signed or given arcs give a node two "
            "parents that are not joined."
        )
