"""The steps of iterative proportional fitting, on the factors that leave the posterior alone."""

from collections.abc import Iterable, Iterator
from functools import cached_property

import numpy as np

from bnlearn_clr._core.graph import Graph, Nodes
from bnlearn_clr._cpd_factory.cpd import normalized
from bnlearn_clr._network.factors import Factors, aligned, summed_to
from bnlearn_clr._terms.joint.base_rates import class_steps
from bnlearn_clr._terms.joint.junction_tree import JunctionTree
from bnlearn_clr._terms.joint.signs import SignGuard

_LARGEST_STEP = 15.0  # of a factor, in logarithms

Move = tuple[int, Nodes, Nodes]
"""A clique, a factor that lies in it, and those of the factor's nodes on which a change depends."""


class Scaling:
    """The `free` factors may change, towards the marginals that are `wanted` of their nodes."""

    def __init__(
        self,
        graph: Graph,
        sizes: list[int],
        guard: SignGuard,
        factors: Factors,
        free: Iterable[Nodes],
    ) -> None:
        self.graph, self.sizes, self.guard, self.target = graph, sizes, guard, guard.target
        self.factors, self.wanted, self._held = factors, Factors(), dict[int, list[Nodes]]()
        for nodes in free:
            last = next(v for v in nodes if {*nodes} <= {v, *graph.parents[v]})
            self._held.setdefault(last, []).append(nodes)

    @cached_property
    def tree(self) -> JunctionTree:
        """From its first use on, the factors change only through `scale`."""
        return JunctionTree(self.graph, self.sizes, self.factors)

    def tour(self, tree: JunctionTree | None = None) -> Iterator[tuple[int, Nodes]]:
        """Each free factor, at the clique of its last node."""
        return ((v, nodes) for v in (tree or self.tree).tour() for nodes in self._held.get(v, ()))

    def beside_class(self) -> Iterator[Move]:
        families = self.tree.families
        return ((v, nodes, nodes) for v, nodes in self.tour() if self.target in families[v])

    def match(self, v: int, nodes: Nodes) -> float:
        """Return the largest gap that was found."""
        gap = self.match_part((v, nodes, nodes), wanted := self.wanted[nodes])
        if not self.guard.rising.keys().isdisjoint(nodes):  # it may have been cut short
            for u in nodes:
                self.match_part((v, nodes, (u,)), summed_to(wanted, nodes, (u,)))
        return gap

    def match_part(self, move: Move, wanted: np.ndarray) -> float:
        found = self.tree.marginal(move[0], move[2])
        self.scale(move, np.clip(np.log(wanted / found), -_LARGEST_STEP, _LARGEST_STEP))
        return np.abs(wanted.ravel() - normalized(found.ravel())).max()

    def match_class(self, counts: np.ndarray, leeway: float = 1.0) -> bool:
        """Return whether it needed a step."""
        joints = [self.tree.marginal(v, (*part, self.target)) for v, _, part in self.beside_class()]
        if steps := class_steps(joints, counts, leeway):
            for move, step in zip(self.beside_class(), steps, strict=True):
                self.scale(move, step)
        return bool(steps)

    def scale(self, move: Move, change: np.ndarray) -> None:
        """By as much of it as the signs allow. A change by one node alone breaks none."""
        v, nodes, part = move
        if part == nodes:
            change = self.guard.allowed(self.factors, nodes, change, self.wanted[nodes])
        self.factors[nodes] = self.factors[nodes] + aligned(change, part, nodes)
        self.tree.scale(v, part, np.exp(change))
