"""A way out of the climber's local optima: a node moves in the order, and its neighbours refit.

The climber directs an arc before it knows better, and then adds arcs to make up for it. No single
move undoes that, but one slide of a node past its neighbours does.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from math import inf
from typing import NamedTuple

import numpy as np

from bnlearn_clr._core.graph import Graph, Parents, toggled, topological_order
from bnlearn_clr._core.running import OutOfTime
from bnlearn_clr._hill_climber.climb import tie
from bnlearn_clr._hill_climber.scores.families import Families

# A slide ends after this many losing places in a row. On ALARM and insurance, 2 found worse graphs,
# and no limit found the same ones in up to twice the time.
_PATIENCE = 3


class _Slide(NamedTuple):
    gain: float
    place: int
    changes: dict[int, Parents]


def reordered(graph: Graph, families: Families) -> Graph:
    """Slide each node to its best place, round after round, until none gains or time runs out."""
    ordering = _Ordering(graph, families)
    with suppress(OutOfTime):
        while sum([ordering.move(node) for node in list(ordering.order)]) > ordering.tie:
            families.runner.tick("Reordering")
    return Graph(tuple(ordering.parents))


class _Ordering:
    """A graph, and an order in which every parent comes before its children."""

    def __init__(self, graph: Graph, families: Families) -> None:
        self.parents, self.order = list(graph.parents), topological_order(graph.parents)
        self.tie = tie(families.total(graph))
        self._families, self._best = families, cache(self._grown)
        self._score = cache(self._limited)
        self._required = [
            tuple(np.flatnonzero(arcs).tolist()) for arcs in families.rules.required.T
        ]

    def move(self, node: int) -> float:
        """Put a node in its best place, and return the gain."""
        self._families.runner.check()
        place = self.order.index(node)
        others = self.order[:place] + self.order[place + 1 :]
        # Staying ranks just below a slide that changes nothing in the score: such a slide reverses
        # covered arcs, and other nodes may gain from there.
        best = _Slide(-2 * self.tie, place, {})
        for passed in (range(place - 1, -1, -1), range(place, len(others))):
            for slide in self._slides(node, others, passed):
                best = slide if slide.gain > best.gain + self.tie else best
        self.order = [*others[: best.place], node, *others[best.place :]]
        for child, parents in best.changes.items():
            self.parents[child] = parents
        return best.gain if best.changes else 0.0

    def _slides(self, node: int, others: list[int], passed: range) -> Iterator[_Slide]:
        """The graph after the node has passed each of its neighbours in one direction.

        Reversing an arc loses nothing if its ends share their parents, so both choose among those.
        """
        local, parents, earlier = self._families.local, self.parents, passed.step < 0
        changes, top, n_losing = {node: parents[node]}, 0.0, 0
        for at in passed:
            other = others[at]
            if other not in changes[node] and node not in parents[other]:
                continue
            if other in self._required[node] or node in self._required[other]:
                return
            shared = frozenset((*changes[node], *parents[other])) - {node, other}
            changes[other] = self._best(other, shared | {node} if earlier else shared)
            changes[node] = self._best(node, shared if earlier else shared | {other})
            gain = sum(local(v, new) - local(v, parents[v]) for v, new in changes.items())
            yield _Slide(gain, at if earlier else at + 1, dict(changes))
            top, n_losing = max(top, gain), n_losing + 1 if gain < top - self.tie else 0
            if n_losing == _PATIENCE:
                return

    def _grown(self, child: int, among: frozenset[int]) -> Parents:
        """From the required parents, add or drop the one that gains most, until none gains."""
        required, allowed = self._required[child], self._families.rules.allowed
        free = [u for u in sorted(among) if allowed[u, child] and u not in required]
        best, parents, bar = required, None, self._score(child, required) + self.tie
        while best != parents:
            parents = best
            for node in free:
                if (score := self._score(child, changed := toggled(parents, node))) > bar:
                    best, bar = changed, score + self.tie
        return best

    def _limited(self, child: int, parents: Parents) -> float:
        families = self._families
        return families.local(child, parents) if families.rules.has_room(child, parents) else -inf
