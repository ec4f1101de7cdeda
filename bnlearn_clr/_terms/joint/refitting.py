"""The joint around terms that have changed, with no rows: the old joint says what the columns do.

Proportional fitting starts from the old factors, and brings each one's marginal back to the old
joint's. So terms that hardly change leave the answers under blanks as they were.
"""

from collections.abc import Iterator, Mapping
from functools import cached_property

import numpy as np

from bnlearn_clr._core.graph import Graph, Nodes
from bnlearn_clr._network.factors import Factors, aligned, summed_to
from bnlearn_clr._terms.joint.base_rates import MOST_STEPS, class_steps
from bnlearn_clr._terms.joint.junction_tree import JunctionTree
from bnlearn_clr._terms.joint.signs import SignGuard

_MOST_SWEEPS, _GAP = 12, 1e-3
_SHRINKING = (*[0.9] * 4, *[0.7] * 4, 0.0)


class JointRefit:
    """The joint keeps the sign of each column in `rising` by its slack, as `SignGuard` does."""

    def __init__(
        self,
        graph: Graph,
        sizes: list[int],
        target: int,
        old: Factors,
        terms: Factors,
        rising: Mapping[int, list[int]],
    ) -> None:
        self.graph, self.sizes, self.target = graph, sizes, target
        self.guard, tree = SignGuard(target, rising), JunctionTree(graph, sizes, old)
        self.free = [nodes for nodes in old if target not in nodes]
        self.factors = terms | {nodes: old[nodes] for nodes in self.free}
        self.wanted = {nodes: tree.marginal(v, nodes) for v, nodes in self._tour(tree)}

    def run(self, class_counts: np.ndarray, fitted: Factors | None = None) -> Factors:
        """The class's marginal ends near these counts. Some factors may be `fitted` already."""
        self.factors |= (fitted := fitted or {})
        self._make_room()
        for _ in range(_MOST_SWEEPS):
            gaps = (
                self._match(v, nodes) for v, nodes in self._tour(self.tree) if nodes not in fitted
            )
            if max(gaps, default=0) < _GAP:
                break
        for _ in range(MOST_STEPS):
            if not self._match_class(class_counts):
                break
        return self.factors

    @cached_property
    def tree(self) -> JunctionTree:
        return JunctionTree(self.graph, self.sizes, self.factors)

    def _make_room(self) -> None:
        """Flatter terms leave less slack, so a signed column's factors shrink until they fit it."""
        shrinking = {v: iter(_SHRINKING) for v in self.guard.rising}
        while short := [v for v in shrinking if not self.guard.holds(self.factors, [v])]:
            if not (scale := next(shrinking[short[0]])):
                del shrinking[short[0]]
            for nodes in self.free:
                if short[0] in nodes:
                    self.factors[nodes] = scale * self.factors[nodes]

    def _match(self, v: int, nodes: Nodes) -> float:
        """Return the largest gap that was closed."""
        wanted, found = self.wanted[nodes], self.tree.marginal(v, nodes)
        change = self.guard.allowed(self.factors, nodes, np.log(wanted / found), wanted)
        self._change(v, nodes, nodes, change - np.log((found * np.exp(change)).sum()))
        if not self.guard.rising.keys().isdisjoint(nodes):  # it may have been cut short
            for u in nodes:
                ratios = summed_to(wanted, nodes, (u,)) / self.tree.marginal(v, (u,))
                self._change(v, nodes, (u,), np.log(ratios))
        return np.abs(self.tree.marginal(v, nodes) - found).sum()

    def _match_class(self, counts: np.ndarray) -> bool:
        """By single nodes, which breaks no sign of any joint. Return whether it needed a step."""
        joints = [self.tree.marginal(v, (u, self.target)) for v, _, u in self._beside_class()]
        if steps := class_steps(joints, counts, counts.sum()):
            for (v, nodes, u), step in zip(self._beside_class(), steps, strict=True):
                total = self.tree.marginal(v, (u,)) @ np.exp(step)
                self._change(v, nodes, (u,), step - np.log(total))
        return bool(steps)

    def _beside_class(self) -> Iterator[tuple[int, Nodes, int]]:
        """A tour that meets each node once, in a factor whose clique holds the class."""
        met = set[int]()
        for v, nodes in self._tour(self.tree):
            if self.target in self.tree.families[v]:
                yield from ((v, nodes, u) for u in nodes if u not in met)
                met.update(nodes)

    def _tour(self, tree: JunctionTree) -> Iterator[tuple[int, Nodes]]:
        """Each class-free factor, at the clique of its last node."""
        holding: dict[int, list[Nodes]] = {}
        for nodes in self.free:
            last = next(v for v in nodes if {*nodes} <= {*tree.families[v]})
            holding.setdefault(last, []).append(nodes)
        return ((v, nodes) for v in tree.tour() for nodes in holding.get(v, ()))

    def _change(self, v: int, nodes: Nodes, part: Nodes, change: np.ndarray) -> None:
        self.factors[nodes] = self.factors[nodes] + aligned(change, part, nodes)
        self.tree.scale(v, part, np.exp(change))
