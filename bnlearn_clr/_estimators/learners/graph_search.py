"""Finding a classifier's graph: where the climber starts, and which moves it may take."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from bnlearn_clr._core.graph import ADD, Graph
from bnlearn_clr._core.messages import SignError
from bnlearn_clr._core.running import Runner
from bnlearn_clr._data.knowledge.knowledge import Knowledge
from bnlearn_clr._data.knowledge.names import NamedArc
from bnlearn_clr._data.sharded import in_blocks
from bnlearn_clr._estimators.learners.graph_checks import (
    needed_arcs,
    refuse_cycle,
    refuse_forbidden,
    refuse_imperfect,
    refuse_many_parents,
)
from bnlearn_clr._estimators.learners.learner import Problem
from bnlearn_clr._hill_climber import dependence
from bnlearn_clr._hill_climber.climb import Step, climb
from bnlearn_clr._hill_climber.rules import Rules
from bnlearn_clr._hill_climber.scores import CRITERIA
from bnlearn_clr._hill_climber.scores.criterion import Criterion

_AUTO_MAX_PARENTS = 3


@dataclass(frozen=True)
class GraphSearch:
    """`start` is "empty", "nb", "tan" or arcs. With no `criterion`, that is the graph.

    `max_parents="auto"` is three, or as many as some node must have. With `coarse`, runs of fine
    bins are joined for the search.
    """

    start: str | list[NamedArc]
    criterion: Criterion | None = None
    max_parents: int | Literal["auto"] | None = None
    perfect: bool = False
    screening: int | None = None
    shortlist: int | None = None
    coarse: bool = False

    @property
    def reads_rows(self) -> bool:
        return self.criterion is not None or self.start == "tan"

    def describe(self) -> str:
        for name, kind in CRITERIA.items():
            if type(self.criterion) is kind:
                return f"The hill climber finds the graph on {name!r}"
        return f"The graph is {repr(self.start) if isinstance(self.start, str) else 'as given'}"

    def given_arcs(self, knowledge: Knowledge) -> list[NamedArc]:
        """The arcs that the user put in the first graph."""
        return [*knowledge.required_arcs, *(() if isinstance(self.start, str) else self.start)]

    def check(self, problem: Problem) -> None:
        """Refuse a first graph that breaks a rule."""
        needed = needed_arcs(problem.factory)
        if self.criterion is None:
            self._refuse_absent(needed, str(problem.knowledge.names.target))
        refuse_cycle([*self.given_arcs(problem.knowledge), *needed])
        self._refuse_broken(problem, self._given_graph(problem))

    def find(self, problem: Problem, runner: Runner) -> tuple[Graph, list[Step]]:
        """The rows must be complete if it `reads_rows`."""
        sizes, criterion = problem.data.sizes, self.criterion
        if self.coarse:
            problem = problem.on(problem.data.coarsened())
        if self.reads_rows:
            rows = criterion.rows(problem.data) if criterion else in_blocks(problem.data).merged()
            # They have the same counts, so the final tables can reuse the search's fits.
            problem = replace(problem, factory=replace(problem.factory, data=rows))
        rules = self._rules(problem, sizes, runner)
        graph = self._first_graph(problem, rules, runner)
        if criterion is None:
            return graph, []
        score = criterion.score(problem.factory, problem.target, graph, runner)
        return climb(
            graph, score, rules, runner, least_gain=criterion.least_gain, shortlist=self.shortlist
        )

    def _given_graph(self, problem: Problem) -> Graph:
        arcs = [*self.given_arcs(problem.knowledge), *needed_arcs(problem.factory)]
        return Graph.from_arcs(len(problem.data.sizes), problem.numbered(arcs))

    def _most_parents(self, problem: Problem) -> np.ndarray:
        most, n_nodes = self.max_parents, len(problem.data.sizes)
        if most == "auto":
            most = max(_AUTO_MAX_PARENTS, *map(len, self._given_graph(problem).parents))
        by_node = np.full(n_nodes, n_nodes if most is None else most)
        by_node[problem.target] += len(_signed_parents(problem))
        return by_node

    def _rules(self, problem: Problem, sizes: np.ndarray, runner: Runner) -> Rules:
        knowledge, target, n_nodes = problem.knowledge, problem.target, len(sizes)

        def mask(arcs: Iterable[NamedArc]) -> np.ndarray:
            return Graph.from_arcs(n_nodes, problem.numbered(arcs)).matrix

        allowed = np.outer(sizes > 1, sizes > 1) & ~np.eye(n_nodes, dtype=bool)
        allowed &= ~mask(knowledge.forbidden_arcs)
        if self.screening is not None:
            allowed &= dependence.closest(problem.data, target, self.screening, runner)
        allowed[target] &= _may_have_children(problem)
        return Rules(
            sizes,
            allowed,
            required=mask([*knowledge.required_arcs, *needed_arcs(problem.factory)]),
            most_parents=self._most_parents(problem),
            most_cells=np.array(
                [problem.factory.model(v).most_cells for v in range(n_nodes)], float
            ),
            perfect=self.perfect,
            target=target,
            signed=_signed_parents(problem),
        )

    def _first_graph(self, problem: Problem, rules: Rules, runner: Runner) -> Graph:
        data, target, graph = problem.data, problem.target, self._given_graph(problem)
        if self.start not in ("nb", "tan"):
            return graph
        proposed = dependence.naive_arcs(data, target)
        if self.start == "tan":
            proposed += dependence.tree_arcs(data, target, rules.allowed, graph.arcs, runner)
        if not (graph.arcs or problem.knowledge.forbidden_arcs or self.max_parents in (0, 1)):
            return Graph.from_arcs(len(data.sizes), proposed)
        for arc in proposed:  # what the user said comes first
            if (rules.moves(graph) == (ADD, *arc)).all(axis=1).any():
                graph = Graph.from_arcs(len(data.sizes), [*graph.arcs, arc])
        return graph

    def _refuse_absent(self, needed: set[NamedArc], target: str) -> None:
        for parent, child in sorted(needed):
            if isinstance(self.start, str):
                present = parent == target or (self.start == "tan" and child != target)
            else:
                present = (parent, child) in self.start
            if not present:
                raise SignError(
                    f"A sign or an interaction needs the arc {parent} -> {child}, which this fixed "
                    "structure lacks. For signs on columns, use a search such as 'bnc-2p', or "
                    "'nb-elr', 'tan-elr' or the default classifier.",
                    "structure",
                )

    def _refuse_broken(self, problem: Problem, graph: Graph) -> None:
        names, target = list(problem.data.numbers), problem.target
        most_parents, signed = self._most_parents(problem), set(_signed_parents(problem))
        if graph.matrix[target].any() and not _may_have_children(problem):
            raise SignError(
                f"With three classes or more, {problem.factory.specs[target].model!r} cannot "
                "honour a sign once the class has children. Use a logistic model such as 'm3'."
            )
        refuse_forbidden(graph, problem.numbered(problem.knowledge.forbidden_arcs), names)
        if self.criterion is not None:
            refuse_many_parents(graph, most_parents, names, self.max_parents)
        for child, parents in enumerate(graph.parents):
            if target in parents and (clash := signed.intersection(parents)):
                raise SignError(
                    f"The sign on {names[min(clash)]!r} cannot be honoured: it reaches the class "
                    f"by a second path, through {names[child]!r}. Drop one of the arcs into it."
                )
        if self.perfect:
            refuse_imperfect(graph)


def _signed_parents(problem: Problem) -> tuple[int, ...]:
    """The signed columns that keep their promise as parents of the class."""
    names = problem.knowledge.signs.columns.keys() & problem.factory.specs[problem.target].signs
    return tuple(sorted(problem.data.numbers[name] for name in names))


def _may_have_children(problem: Problem) -> bool:
    """Dominance alone does not survive evidence from below, except with two classes."""
    keeps_ratio = problem.factory.model(problem.target).takes_likelihood_ratio
    return bool(keeps_ratio or problem.data.sizes[problem.target] <= 2) or not _signed_parents(
        problem
    )
