"""The joint around terms that have changed, with no rows: the old joint says what the columns do.

Proportional fitting starts from the old factors, and brings each one's marginal back to the old
joint's. So terms that hardly change leave the answers under blanks as they were.
"""

from collections.abc import Iterator, Mapping

import numpy as np

from bnlearn_clr._core.graph import Graph
from bnlearn_clr._network.factors import Factors
from bnlearn_clr._terms.joint.base_rates import MOST_STEPS
from bnlearn_clr._terms.joint.junction_tree import JunctionTree
from bnlearn_clr._terms.joint.scaling import Move, Scaling
from bnlearn_clr._terms.joint.signs import SignGuard

_MOST_SWEEPS, _GAP = 12, 1e-4
_SHRINKING = (*[0.9] * 4, *[0.7] * 4, 0.0)


class JointRefit(Scaling):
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
        self.free = [nodes for nodes in old if target not in nodes]
        factors = terms | {nodes: old[nodes] for nodes in self.free}
        super().__init__(graph, sizes, SignGuard(target, rising), factors, self.free)
        tree = JunctionTree(graph, sizes, old)
        self.wanted = {nodes: tree.marginal(v, nodes) for v, nodes in self.tour(tree)}

    def run(self, class_counts: np.ndarray, fitted: Factors | None = None) -> Factors:
        """The class's marginal ends near these counts. Some factors may be `fitted` already."""
        self.factors |= (fitted := fitted or {})
        self._make_room()
        for _ in range(_MOST_SWEEPS):
            gaps = (self.match(v, nodes) for v, nodes in self.tour() if nodes not in fitted)
            if max(gaps, default=0) < _GAP:
                break
        for _ in range(MOST_STEPS):
            if not self.match_class(class_counts):
                break
        return self.factors

    def beside_class(self) -> Iterator[Move]:
        """Each node once and alone, since that breaks no sign, even of a whole table."""
        met = set[int]()
        for v, nodes, _ in super().beside_class():
            yield from ((v, nodes, (u,)) for u in nodes if u not in met)
            met.update(nodes)

    def _make_room(self) -> None:
        """Flatter terms leave less slack, so a signed column's factors shrink until they fit it."""
        shrinking = {v: iter(_SHRINKING) for v in self.guard.rising}
        while short := [v for v in shrinking if not self.guard.holds(self.factors, [v])]:
            if not (scale := next(shrinking[short[0]])):
                del shrinking[short[0]]
            for nodes in self.free:
                if short[0] in nodes:
                    self.factors[nodes] = scale * self.factors[nodes]
