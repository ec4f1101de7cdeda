"""The default classifier: a log-linear posterior, and a network that holds it exactly."""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from bnlearn_clr._core.graph import ADD, Arc, Graph
from bnlearn_clr._core.messages import listing
from bnlearn_clr._core.running import Runner
from bnlearn_clr._core.solvers.report import Solution
from bnlearn_clr._cpd_factory.counting import count_families
from bnlearn_clr._cpd_factory.cpd import TableCPD
from bnlearn_clr._cpd_factory.family import Family, NodeSpec
from bnlearn_clr._data.data import Counts, Data
from bnlearn_clr._data.knowledge.knowledge import Knowledge
from bnlearn_clr._data.sharded import in_blocks
from bnlearn_clr._estimators.learners.bins import BinRule, fine_bins
from bnlearn_clr._estimators.learners.graph_search import GraphSearch
from bnlearn_clr._estimators.learners.learner import (
    Fit,
    Problem,
    only_for_local_tables,
    refuse,
    with_class_prior,
)
from bnlearn_clr._estimators.learners.rows import LabelledRows
from bnlearn_clr._hill_climber import dependence
from bnlearn_clr._hill_climber.climb import Step
from bnlearn_clr._network.bayes_net import BayesNet
from bnlearn_clr._network.diagnostics import (
    warn_of_contradictions,
    warn_of_statuses,
)
from bnlearn_clr._network.node import Node
from bnlearn_clr._terms.fitting.fit import Posterior, fit_posterior
from bnlearn_clr._terms.fitting.model import Model
from bnlearn_clr._terms.fitting.triangulation import (
    FixedTriangulation,
    GrowingTriangulation,
)
from bnlearn_clr._terms.tables.conversion import to_tables
from bnlearn_clr._terms.tables.joint import fit_joint

_MOST_PARENTS = 6
_MOST_CELLS = 2**17
_CHECKED_ROWS = 2**17
# A family's columns may have this many settings, so that a model's size follows its rows.
_SETTINGS_PER_ROW, _FEWEST_SETTINGS = 3, 2**12


@dataclass(frozen=True)
class LogLinearLearner:
    """A signed column is a child of the class, and its effect rises by construction.

    With a `search`, the terms must fit in the graph that it finds, on frequency tables with this
    `prior` and `smoothing`. With none, the graph grows with the terms, up to `max_parents`.
    """

    search: GraphSearch | None = None
    max_parents: int | None = None
    bins: BinRule = fine_bins
    prior: float | None = 1.0
    smoothing: float = 0.0

    def describe(self) -> str:
        graph = self.search.describe() if self.search else "The interactions decide the graph"
        bins = "fine" if self.bins is fine_bins else "MDL"
        return f"{graph}, and its tables come from one log-linear model, on {bins} bins."

    def prepare(self, rows: LabelledRows, knowledge: Knowledge) -> Problem:
        refuse(obstacles(knowledge, self.search), "smooth")
        data = in_blocks(rows.encode(knowledge, self.bins))
        data = data.sorted() if isinstance(data, Data) else data
        problem = Problem.of_frequencies(data, knowledge, self.prior, self.smoothing)
        (self.search or GraphSearch("nb")).check(problem)
        return problem

    def fit(self, rows: LabelledRows, knowledge: Knowledge, runner: Runner) -> Fit:
        problem = self.prepare(rows, knowledge)
        data, target, signs = problem.data, problem.target, column_signs(problem)
        # A blank that is summed out has a state while the posterior is fitted, and then loses it.
        whole = problem.on(data.with_blank_states())
        if self.search is None:
            posterior = fit_posterior(whole.data, target, signs, self._limits(problem), runner)
            arcs, factors = _class_arcs(problem), posterior.factors(data.sizes)
            graph, tables = fit_joint(data, target, arcs, posterior.triangulation, factors, runner)
            trace = _trace(posterior, graph)
        else:
            graph, trace = self.search.find(whole, runner)
            data.refuse_large_tables(enumerate(graph.parents))
            families = FixedTriangulation.of(graph, target)
            posterior = fit_posterior(whole.data, target, signs, families, runner)
            tables = to_tables(data, target, graph, posterior.factors(data.sizes))[0]
        model = posterior.model
        network = _finish(problem, graph, tables, model.solution, *_checked(model))
        return Fit(network, trace, uncertainty=posterior.uncertainty(data.sizes), data=data)

    def _limits(self, problem: Problem) -> GrowingTriangulation:
        data, target = problem.data, problem.target
        configurations = max(_SETTINGS_PER_ROW * data.total, _FEWEST_SETTINGS)
        return GrowingTriangulation(
            data.sizes,
            most_cells=float(min(configurations, _MOST_CELLS / data.sizes[target])),
            most_columns=self.max_parents or _MOST_PARENTS,
            target=target,
            forbidden=frozenset(problem.numbered(problem.knowledge.forbidden_arcs)),
        )


def obstacles(knowledge: Knowledge, search: GraphSearch | None) -> list[str]:
    """What the user said that a log-linear posterior cannot honour."""
    arcs = {(knowledge.names.target, column) for column in knowledge.signs.columns}
    absent = arcs.intersection(knowledge.forbidden_arcs)
    if search and search.criterion is None and not isinstance(search.start, str):
        absent |= arcs.difference(search.given_arcs(knowledge))
    found = only_for_local_tables(knowledge)
    if cut_off := sorted(column for _, column in absent):
        found.append(f"the sign of {listing(cut_off)} without an arc to it from the class")
    return found


def can_grow_graph(knowledge: Knowledge) -> bool:
    """A graph that grows with the terms cannot be held to any arc but those from the class."""
    return all(parent == knowledge.names.target for parent, _ in knowledge.required_arcs)


def column_signs(problem: Problem) -> dict[int, int]:
    return {problem.data.numbers[name]: s for name, s in problem.knowledge.signs.columns.items()}


def _class_arcs(problem: Problem) -> set[Arc]:
    arcs = dependence.naive_arcs(problem.data, problem.target)
    arcs += problem.numbered(problem.knowledge.required_arcs)
    return set(arcs) - set(problem.numbered(problem.knowledge.forbidden_arcs))


def _finish(
    problem: Problem,
    graph: Graph,
    tables: list[np.ndarray],
    solution: Solution,
    rows: Data,
    shares: np.ndarray,
) -> BayesNet:
    """Build the network, and warn of its fit. `shares` are the class probabilities of `rows`."""
    data, signs, nodes = problem.data, column_signs(problem), []
    report = solution.report("smooth")
    by_node = count_families(data, list(enumerate(graph.parents)))
    for child, (parents, table, counts) in enumerate(
        zip(graph.parents, tables, by_node, strict=True)
    ):
        own = tuple(signs.get(child, 0) * (parent == problem.target) for parent in parents)
        nodes.append(Node(data.variables[child], parents, own, TableCPD(table, report), counts))
    network = BayesNet(tuple(nodes))
    warn_of_statuses(network)
    _warn_of_signs(problem, rows, shares)
    return with_class_prior(network, problem, pseudo_count=1.0)


def _trace(posterior: Posterior, graph: Graph) -> list[Step]:
    """A step for each arc that an interaction brought in, with its estimated gain."""
    gains = dict[Arc, float]()
    for term, gain in posterior.gains.items():
        arcs = [arc if graph.matrix[arc] else arc[::-1] for arc in combinations(term, 2)]
        for arc in arcs:
            gains[arc] = gains.get(arc, 0.0) + gain / len(arcs)
    scores = (
        (posterior.log_likelihood() if gains else 0)
        - sum(gains.values())
        + np.cumsum([*gains.values()])
    )
    return [Step((ADD, *arc), gains[arc], float(s)) for arc, s in zip(gains, scores, strict=True)]


def _checked(model: Model) -> tuple[Data, np.ndarray]:
    """Rows on which to test the signs, and their shares. A sampled row counts only for itself."""
    if model.sample.n_rows == model.data.n_rows or not model.prior.signs:
        return model.sample, model.shares
    rows = model.data.sample(_CHECKED_ROWS)
    rows = replace(rows, weights=rows.weights * rows.n_rows / model.data.n_rows)
    return rows, model.shares_of(rows)


def _warn_of_signs(problem: Problem, data: Data, shares: np.ndarray) -> None:
    if not (signs := problem.knowledge.signs.columns):
        return
    target = problem.target
    columns = dependence.features(data, target)
    parents = tuple(data.variables[v] for v in columns)
    rows = data.weights[:, None] * (data.codes[target, :, None] == np.arange(data.sizes[target]))
    warn_of_contradictions(
        Family(data.variables[target], parents, NodeSpec(signs=signs)),
        Counts(data.codes[columns].T, rows),
        shares,
    )
