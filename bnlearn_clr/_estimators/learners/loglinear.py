"""The default classifier: a log-linear posterior, and a network that holds it exactly."""

from collections.abc import Container
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations, count

import numpy as np

from bnlearn_clr._core.graph import ADD, Arc, Graph
from bnlearn_clr._core.messages import InputError, advice, listing
from bnlearn_clr._core.running import Runner
from bnlearn_clr._core.solvers.report import Solution
from bnlearn_clr._cpd_factory.cpd import TableCPD
from bnlearn_clr._cpd_factory.family import Family, NodeSpec
from bnlearn_clr._cpd_factory.losses import Multinomial, SmoothLoss
from bnlearn_clr._cpd_factory.withheld import WithheldCounts
from bnlearn_clr._data import merging
from bnlearn_clr._data.binning import BinRule
from bnlearn_clr._data.columns import Column
from bnlearn_clr._data.data import Counts, Data, Dataset
from bnlearn_clr._data.knowledge.knowledge import Knowledge
from bnlearn_clr._data.sharded import in_blocks
from bnlearn_clr._data.variable import Variable
from bnlearn_clr._estimators.learners.bins import fine_bins
from bnlearn_clr._estimators.learners.graph_search import GraphSearch
from bnlearn_clr._estimators.learners.learner import (
    Fit,
    Problem,
    class_prior_factors,
    only_for_local_tables,
    refuse,
)
from bnlearn_clr._estimators.learners.rows import LabelledRows
from bnlearn_clr._estimators.learners.shrinking import Shrinker
from bnlearn_clr._estimators.learners.within_bins import hidden_variances
from bnlearn_clr._hill_climber import dependence
from bnlearn_clr._hill_climber.climb import Step
from bnlearn_clr._network.bayes_net import BayesNet
from bnlearn_clr._network.diagnostics import fair_sample, warn_of_contradictions, warn_of_statuses
from bnlearn_clr._network.factors import Factors, tables_of
from bnlearn_clr._network.node import Node
from bnlearn_clr._terms.fitting.censored import at_horizon, proportional_odds
from bnlearn_clr._terms.fitting.fit import TermFit, fit_terms
from bnlearn_clr._terms.fitting.regression import Regression
from bnlearn_clr._terms.fitting.triangulation import (
    FixedTriangulation,
    GrowingTriangulation,
    Triangulation,
)
from bnlearn_clr._terms.joint.joint import JointFitter
from bnlearn_clr._terms.joint.structure import room

_MOST_PARENTS = 6  # that interactions may bring
_MOST_JOINED = 16  # columns in one family of the joint
_MOST_CELLS = 2**17
# A family's columns may have this many configurations, so that a model's size follows its rows.
_CONFIGURATIONS_PER_ROW, _FEWEST_CONFIGURATIONS = 3, 2**12


@dataclass(frozen=True)
class LogLinearLearner:
    """A signed column's effect rises by construction, whichever way its arc points.

    With a `search`, the terms must fit in the graph that it finds, on frequency tables with this
    `prior` and `smoothing`. With none, the graph grows with the terms, up to `max_parents`.
    `max_columns` and `max_bins` shrink the variables first, and the rest is as without them.
    """

    search: GraphSearch | None = None
    max_parents: int | None = None
    bins: BinRule = fine_bins
    prior: float | None = 1.0
    smoothing: float = 0.0
    max_columns: int | None = None
    max_bins: int | None = None

    def describe(self) -> str:
        graph = self.search.describe() if self.search else "The interactions decide the graph"
        bins = "fine" if self.bins is fine_bins else "MDL"
        bins = f"at most {self.max_bins}" if self.max_bins else bins
        text = f"{graph}, and its tables come from one log-linear model, on {bins} bins."
        chosen = f" The hill climber chooses at most {self.max_columns} column(s) for CLL."
        return text + chosen * bool(self.max_columns)

    def prepare(self, rows: LabelledRows, knowledge: Knowledge) -> Problem:
        return self._pose(self._encode(rows, knowledge), knowledge)

    def fit(self, rows: LabelledRows, knowledge: Knowledge, runner: Runner) -> Fit:
        data, tempering = self._encode(rows, knowledge), dict[int, float]()
        problem = self._pose(data, knowledge)
        target, loss = problem.target, _loss(rows, data, problem.target)
        if self.max_columns or self.max_bins:
            data, knowledge, tempering = self._shrunk(problem, data, loss, runner)
            problem = self._pose(data, knowledge)
        signs, arcs, whole = column_signs(problem), _class_arcs(problem), None
        if self.search is None:
            limits: Triangulation = self._limits(problem)
            whole = _joined_for_signs(problem, self._joint_limits(limits), arcs)
        else:
            graph, trace = self.search.find(problem.on(problem.data.with_blank_states()), runner)
            data.refuse_large_tables(enumerate(graph.parents))
            limits = FixedTriangulation.of(graph, target)
        found = fit_terms(
            *(data, target, loss, signs, limits, runner),
            interactions=not knowledge.is_additive,
            across=whole is None,
            tempering=tempering,
        )
        if rows.intervals:
            found, data = at_horizon(found, data, rows.intervals)
            problem = problem.on(data)
        joint = JointFitter(data, found.model, signs, runner)
        tilt = class_prior_factors(problem, pseudo_count=1.0)
        if self.search is None:
            graph, factors = joint.best(arcs, self._joint_limits(found.triangulation), whole, tilt)
            trace = _trace(found, graph)
        else:
            factors = joint.on(graph)
        model = found.model if tilt is None else found.model.tilted(tilt)
        build = partial(_network, problem, graph, found.regression.solution)
        network = build(factors | model.factors())
        warn_of_statuses(network)
        _warn_of_signs(problem, found.regression)
        if self.bins is not fine_bins:
            as_trained = network if tilt is None else build(factors | found.model.factors())
            model = replace(model, within_bins=hidden_variances(rows, problem, as_trained))
        return Fit(model, network, trace)

    def _encode(self, rows: LabelledRows, knowledge: Knowledge) -> Dataset:
        refuse(obstacles(knowledge, self.search), "smooth")
        if self.max_columns and len(named := self._named_in_arcs(knowledge)) > self.max_columns:
            raise InputError(
                f"The given arcs name {len(named)} columns, {listing(named)}, but the model may "
                f"use only {self.max_columns}. " + advice("Raise {max_columns}, or give fewer."),
                "max_columns",
            )
        return _sorted(in_blocks(rows.encode(knowledge, self.bins)))

    def _pose(self, data: Dataset, knowledge: Knowledge) -> Problem:
        problem = Problem.of_frequencies(data.visible, knowledge, self.prior, self.smoothing)
        (self.search or GraphSearch("nb")).check(problem)
        return problem

    def _named_in_arcs(self, knowledge: Knowledge) -> list[str]:
        arcs = (self.search or GraphSearch("nb")).given_arcs(knowledge)
        return sorted({end for arc in arcs for end in arc if end != knowledge.names.target})

    def _shrunk(
        self, problem: Problem, data: Dataset, loss: SmoothLoss, runner: Runner
    ) -> tuple[Dataset, Knowledge, dict[int, float]]:
        """The columns that are not chosen are ignored from here on, and so are their signs."""
        knowledge, target = problem.knowledge, problem.target
        shrinker = Shrinker.of(data, target, loss, column_signs(problem), runner)
        chosen, new, most = shrinker.columns, dict[int, Column](), self.max_bins
        if self.max_columns:
            required = [data.numbers[name] for name in self._named_in_arcs(knowledge)]
            interactions = self.search is None and not knowledge.is_additive
            limits = self._limits(problem)
            chosen = shrinker.choose(self.max_columns, required, limits, interactions=interactions)
            others = sorted(set(range(len(problem.data.sizes))) - {target, *chosen})
            new = {v: merging.left_out(data.variables[v]) for v in others}
        signs = {n: s for n, s in knowledge.signs.columns.items() if data.numbers[n] not in new}
        knowledge = replace(knowledge, signs=replace(knowledge.signs, columns=signs))
        groups, tempering = shrinker.group(data, chosen, most) if most else ({}, {})
        return _sorted(merging.applied(data, new | groups)), knowledge, tempering

    def _limits(self, problem: Problem) -> GrowingTriangulation:
        data, target = problem.data, problem.target
        configurations = max(_CONFIGURATIONS_PER_ROW * data.total, _FEWEST_CONFIGURATIONS)
        return GrowingTriangulation(
            data.sizes,
            most_cells=float(min(configurations, _MOST_CELLS / data.sizes[target])),
            most_columns=self.max_parents or _MOST_PARENTS,
            target=target,
            forbidden=frozenset(problem.numbered(problem.knowledge.forbidden_arcs)),
        )

    def _joint_limits(self, terms: Triangulation) -> GrowingTriangulation:
        """Arcs for the joint alone add no coefficients, so their families may be larger."""
        assert isinstance(terms, GrowingTriangulation)
        return replace(terms, most_cells=_MOST_CELLS, most_columns=self.max_parents or _MOST_JOINED)


def _sorted(data: Dataset) -> Dataset:
    return data.sorted() if isinstance(data, Data) else data


def _loss(rows: LabelledRows, data: Dataset, target: int) -> SmoothLoss:
    if rows.intervals and rows.target.horizon:
        return proportional_odds(data, target, rows.intervals.n_until(rows.target.horizon.time))
    return Multinomial(target)


def _joined_for_signs(
    problem: Problem, limits: GrowingTriangulation, class_arcs: set[Arc]
) -> GrowingTriangulation | None:
    """All the columns in one family, if some have signs, and if that fits."""
    if not problem.knowledge.signs.columns:
        return None
    columns = tuple(sorted(child for _, child in class_arcs))
    whole = limits.including(columns) if 1 < len(columns) <= _MOST_JOINED else None
    return whole if whole is not None and room(whole) >= 1 else None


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


def _network(problem: Problem, graph: Graph, solution: Solution, factors: Factors) -> BayesNet:
    """A node keeps only the number of rows in each of its states."""
    data, signs, report, nodes = problem.data, column_signs(problem), solution.report("smooth"), []
    variables, totals = [*data.variables], data.count_tables([*zip(range(len(data.sizes)))])
    if (weights := factors.get((len(variables),))) is not None:
        name = _hidden_name(data.numbers)
        variables.append(Variable(name, tuple(range(len(weights))), hidden=True))
        totals.append(np.zeros(len(weights)))
    tables = tables_of(factors, graph.parents, [variable.size for variable in variables])
    for child, parents in enumerate(graph.parents):
        if child == problem.target:  # a search may have turned a signed column's arc round
            by_parent = tuple(signs.get(parent, 0) for parent in parents)
        else:
            by_parent = tuple(signs.get(child, 0) * (u == problem.target) for u in parents)
        withheld = WithheldCounts.of(totals[child], len(parents))
        counts = withheld if parents else Counts.from_table(totals[child])
        cpd = TableCPD(tables[child], report)
        nodes.append(Node(variables[child], parents, by_parent, cpd, counts))
    return BayesNet(tuple(nodes), factors=factors)


def _hidden_name(taken: Container[str]) -> str:
    names = ("hidden" + "_" * n for n in count())
    return next(name for name in names if name not in taken)


def _trace(found: TermFit, graph: Graph) -> list[Step]:
    """A step for each arc that an interaction brought in, with its estimated gain."""
    gains = dict[Arc, float]()
    for term, gain in found.gains.items():
        arcs = [arc if graph.matrix[arc] else arc[::-1] for arc in combinations(term, 2)]
        for arc in arcs:
            gains[arc] = gains.get(arc, 0.0) + gain / len(arcs)
    first = found.log_likelihood() - sum(gains.values()) if gains else 0.0
    scores = first + np.cumsum([*gains.values()])
    return [Step((ADD, *arc), gains[arc], float(s)) for arc, s in zip(gains, scores, strict=True)]


def _warn_of_signs(problem: Problem, regression: Regression) -> None:
    if not (signs := problem.knowledge.signs.columns):
        return
    target, data = problem.target, fair_sample(regression.data)
    columns = dependence.features(data, target)
    parents = tuple(data.variables[v] for v in columns)
    rows = data.weights[:, None] * (data.codes[target, :, None] == np.arange(data.sizes[target]))
    warn_of_contradictions(
        Family(data.variables[target], parents, NodeSpec(signs=signs)),
        Counts(data.codes[columns].T, rows),
        regression.loss.hessian(data, regression.logits(data)).probabilities,
    )
