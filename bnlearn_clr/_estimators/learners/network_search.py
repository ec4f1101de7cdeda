"""Finding the graph of a network that has no class."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from bnlearn_clr._core.graph import Graph, Parents
from bnlearn_clr._core.limits import MAX_SEARCH_CELLS
from bnlearn_clr._core.messages import InputError
from bnlearn_clr._core.running import OutOfTime, Runner
from bnlearn_clr._cpd_factory.factory import Factory
from bnlearn_clr._data.knowledge.names import NamedArc
from bnlearn_clr._data.sharded import in_blocks
from bnlearn_clr._estimators.learners import graph_checks
from bnlearn_clr._estimators.learners.imputation import drawn, in_light_rows
from bnlearn_clr._hill_climber import dependence
from bnlearn_clr._hill_climber.climb import climb
from bnlearn_clr._hill_climber.reordering import reordered
from bnlearn_clr._hill_climber.rules import Rules
from bnlearn_clr._hill_climber.scores.criterion import Decomposable
from bnlearn_clr._hill_climber.scores.families import Families, FamilyScore

_BLANK_ROUNDS = 4


@dataclass(frozen=True)
class NetworkSearch:
    """The climber starts from the `start` and `required` arcs, and those that signs need."""

    criterion: Decomposable
    start: list[NamedArc]
    required: list[NamedArc]
    forbidden: list[NamedArc]
    max_parents: int | None = None
    perfect: bool = False
    screening: int | None = None
    shortlist: int | None = None

    def find(self, factory: Factory, elicited: Mapping[int, Parents], runner: Runner) -> Graph:
        """A node with an `elicited` table keeps exactly the parents that its table names."""
        data = factory.data
        first, rules = self._first_graph_and_rules(factory, elicited)
        if not data.n_rows:
            return first
        if self.screening is not None:
            close = dependence.closest(data, None, self.screening, runner)
            rules = replace(rules, allowed=rules.allowed & close)
        if data.complete:
            return self._best(factory, first, rules, runner)
        return self._best_with_blanks(factory, first, rules, runner)

    def _best(self, factory: Factory, graph: Graph, rules: Rules, runner: Runner) -> Graph:
        """Climb, and then reorder and climb again until that gains nothing."""
        merged = replace(factory, data=in_blocks(factory.data).merged())
        families = Families(self.criterion, merged, rules, runner)

        def climbed(graph: Graph) -> Graph:
            score = FamilyScore(families, graph)
            return climb(graph, score, rules, runner, shortlist=self.shortlist)[0]

        with suppress(OutOfTime):
            graph = climbed(graph)
            while not self.perfect:  # a slide could leave two parents unjoined
                graph = moved = reordered(graph, families)
                if (graph := climbed(moved)) == moved:
                    break
        return graph

    def _best_with_blanks(
        self, factory: Factory, first: Graph, rules: Rules, runner: Runner
    ) -> Graph:
        """Stochastic structural EM: draw the blanks from one graph, and search for the next.

        The first draws come from a tree, each of whose arcs needs only the rows that show its ends.
        """
        data, n_nodes = in_light_rows(factory.data), len(first.parents)
        anywhere = np.ones((n_nodes, n_nodes), bool)
        arcs = dependence.tree_arcs(data, None, anywhere, (), runner)
        found: list[Graph] = []
        for _ in range(_BLANK_ROUNDS):
            graph = self._best(factory.on(drawn(data, arcs, runner)), first, rules, runner)
            if runner.expired():  # this search was cut short
                return found[-1] if found else graph
            if found and (found[-1].joined == graph.joined).all():
                break
            found.append(graph)
            # The draws come from plain tables, which a wide logistic family has no room for.
            cells = [
                math.prod(data.shape((*parents, v))) for v, parents in enumerate(graph.parents)
            ]
            arcs = [(u, v) for u, v in graph.arcs if cells[v] <= MAX_SEARCH_CELLS]
        return graph

    def _first_graph_and_rules(
        self, factory: Factory, elicited: Mapping[int, Parents]
    ) -> tuple[Graph, Rules]:
        data, n_nodes, names = factory.data, len(factory.data.sizes), list(factory.data.numbers)

        def graph_of(arcs: list[NamedArc]) -> Graph:
            return Graph.from_arcs(n_nodes, [(data.numbers[u], data.numbers[v]) for u, v in arcs])

        required = [*self.required, *graph_checks.needed_arcs(factory)]
        required += [(names[u], names[v]) for v, parents in elicited.items() for u in parents]
        graph_checks.refuse_cycle([*self.start, *required])
        first, forbidden = graph_of([*self.start, *required]), graph_of(self.forbidden)
        most_parents = np.full(n_nodes, n_nodes if self.max_parents is None else self.max_parents)
        for child, parents in elicited.items():
            most_parents[child] = len(parents)
            for parent in sorted(set(first.parents[child]) - set(parents)):
                raise InputError(
                    f"The arc {names[parent]} -> {names[child]} is required, given or signed, but "
                    f"the expert's table of {names[child]!r} has no such parent.",
                    "expert",
                )
        graph_checks.refuse_forbidden(first, forbidden.arcs, names)
        graph_checks.refuse_many_parents(first, most_parents, names, self.max_parents)
        if self.perfect:
            graph_checks.refuse_imperfect(first)
        varies = data.sizes > 1
        return first, Rules(
            data.sizes,
            allowed=np.outer(varies, varies) & ~np.eye(n_nodes, dtype=bool) & ~forbidden.matrix,
            required=graph_of(required).matrix,
            most_parents=most_parents,
            most_cells=np.array([factory.model(v).most_cells for v in range(n_nodes)], float),
            perfect=self.perfect,
        )
