"""Iterative proportional fitting of the factors that leave the posterior alone.

    log P(c, h, x) = Σ_t f_t(x_t, c) + Σ_j g_j(x_j, h) + Σ_s ψ_s(x_s) + constant

The f are the terms, h is the hidden node, and each s is the columns of a family.
"""

import math
from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import chain

import numpy as np

from bnlearn_clr._core.graph import Graph, Nodes
from bnlearn_clr._core.running import Runner
from bnlearn_clr._cpd_factory.cpd import normalized
from bnlearn_clr._data.data import Dataset
from bnlearn_clr._data.pooling import FEWEST_ROWS
from bnlearn_clr._hill_climber import dependence
from bnlearn_clr._network.factors import Factors, aligned, summed_to, without
from bnlearn_clr._terms.joint.base_rates import MOST_STEPS, class_steps
from bnlearn_clr._terms.joint.junction_tree import SMALLEST, JunctionTree
from bnlearn_clr._terms.joint.mixture import Mixture
from bnlearn_clr._terms.joint.scores import Scores
from bnlearn_clr._terms.joint.signs import SignGuard

_LIKELIHOOD_SWEEPS, _CLASS_SWEEPS, _MOST_MARGINAL_SWEEPS = 6, 2, 8
_MARGINAL_GAP = 0.01
_LARGEST_STEP, _LARGEST_NUDGE = 15.0, 1.5  # of a factor, in logarithms
_PAIR_SMOOTHING = 8  # a pair's bins are smoothed as a lone number's are on an eighth of the rows


class ProportionalFit:
    """The hidden node, if the graph has one, starts as the `mixture`'s components.

    The `teacher` fills in what the rows are too few to say of a family's columns. By node, `single`
    has the scope of its g, and `shared` that of its family's ψ. A `fixed` factor stands for both.
    """

    def __init__(
        self,
        data: Dataset,
        graph: Graph,
        scores: Scores,
        guard: SignGuard,
        mixture: Mixture,
        teacher: Mixture,
        fixed: Factors,
    ) -> None:
        self.graph, self.scores, self.guard, self.mixture = graph, scores, guard, mixture
        self.target, self.hidden = target, hidden = scores.target, len(data.sizes)
        self.sizes = [*data.sizes.tolist(), len(mixture.weights)]
        columns = without(dependence.features(data, target), *chain(*fixed))
        self.single: dict[int, Nodes] = {
            v: (v, hidden) if hidden in graph.parents[v] else (v,) for v in columns
        }
        largest = _largest_scopes(graph, target, hidden)
        self.shared = {v: nodes for v, nodes in largest.items() if nodes not in fixed}
        scopes = [*zip(range(hidden)), *self.shared.values()]
        pairs = zip(scopes, data.count_tables(scopes), strict=True)
        self.wanted = {nodes: smoothed(counts, nodes, teacher) for nodes, counts in pairs}
        self.class_counts = data.count_table([target])
        self.factors = scores.factors | fixed
        for nodes in (*self.single.values(), *self.shared.values()):
            self.factors[nodes] = np.zeros([self.sizes[v] for v in nodes])

    def run(self, runner: Runner) -> Factors:
        self._start()
        for sweep in range(_LIKELIHOOD_SWEEPS):
            if sweep and runner.expired():
                break
            runner.tick("Fitting the joint distribution")
            if sweep and len(self.graph.parents) > self.hidden:
                self._reassign()
            self._match_scopes()
        for _ in range(_CLASS_SWEEPS):
            self._match_columns_with_class()
        for _ in range(_MOST_MARGINAL_SWEEPS):
            moved = self._match_class(leeway=0.5)
            if self._match_columns() < _MARGINAL_GAP and not moved:
                break
        # Where signs rule out matching them all, the class comes first.
        for _ in range(MOST_STEPS):
            if not self._match_class(leeway=1.0):
                break
        return self.factors

    @cached_property
    def tree(self) -> JunctionTree:
        return JunctionTree(self.graph, self.sizes, self.factors)

    def _start(self) -> None:
        """The mixture, less what the terms add on average. Then the two multiply to about it."""
        target, mixture = self.target, self.mixture
        classes = mixture.tables[mixture.sample.cells(target)]
        starts = {nodes: np.zeros(self.factors[nodes].shape) for nodes in self.shared.values()}
        for v, nodes in self.single.items():
            if self.hidden in nodes:
                main = self.factors.get((v, target), np.zeros(len(classes)))
                starts[nodes] = np.log(mixture.tables[mixture.sample.cells(v)]) - main @ classes
                self.wanted[nodes] = mixture.with_component(v)
            else:
                starts[nodes] = np.log(self.wanted[nodes])
        for nodes, factor in self.scores.factors.items():
            columns = nodes[:-1]
            homes = starts if len(columns) > 1 else starts.keys() & {columns}
            home = next((scope for scope in homes if {*columns} <= {*scope}), None)
            if home:
                starts[home] -= aligned(factor @ self.wanted[target,], columns, home)
        for nodes, start in starts.items():
            self.factors[nodes] = self.guard.allowed(self.factors, nodes, start, self.wanted[nodes])
        if len(self.graph.parents) > self.hidden:
            self.factors[self.hidden,] = np.log(mixture.weights) - self.factors[target,] @ classes

    def _reassign(self) -> None:
        """An E step, by the joint's own P(h | x)."""
        logs, mixed = np.zeros(self.mixture.tables.shape), {}
        for v, nodes in self.single.items():
            if self.hidden in nodes:
                logs[self.mixture.sample.cells(v)], mixed[v] = self.factors[nodes], nodes
        self.mixture = self.mixture.reassigned(self.factors[self.hidden,], logs)
        self.wanted |= {nodes: self.mixture.with_component(v) for v, nodes in mixed.items()}

    def _match_scopes(self) -> None:
        for v in self.tree.tour():
            for nodes in self._scopes(v):
                change = np.log(self.wanted[nodes] / self.tree.marginal(v, nodes))
                self._change(v, nodes, np.clip(change, -_LARGEST_STEP, _LARGEST_STEP))
                if not self.guard.rising.keys().isdisjoint(nodes):  # it may have been cut short
                    for u in nodes:
                        wanted = self.mixture.weights if u == self.hidden else self.wanted[u,]
                        self._match_one(v, nodes, u, wanted)

    def _match_columns_with_class(self) -> None:
        """Move each P(class, column) towards what the terms give on the training rows.

        That fits the class given one column. Each cell is scaled by the mean, over its classes, of
        the ratio that is wanted for each. A signed column has too little freedom to gain by it.
        """
        for v, nodes in self._beside_class():
            scope, total = (self.target, *nodes), np.zeros(self.factors[nodes].shape)
            joint = self.tree.marginal(v, scope)
            for u in (u for u in nodes if u in self.single and u not in self.guard.rising):
                ratios = self._with_class[u] / summed_to(joint, scope, (self.target, u))
                scaled = joint * aligned(ratios, (self.target, u), scope)
                change = np.log(scaled.sum(axis=0) / joint.sum(axis=0))
                change = np.clip(change, -_LARGEST_NUDGE, _LARGEST_NUDGE)
                joint, total = joint * np.exp(change), total + change
            self._change(v, nodes, total)

    def _match_columns(self) -> float:
        """Return the largest gap that a column's marginal was found to have."""
        columns = (v for v in self.tree.tour() if v in self.single)
        gaps = (self._match_one(v, self.single[v], v, self.wanted[v,]) for v in columns)
        return max(gaps, default=0)

    def _match_class(self, leeway: float) -> bool:
        """Return whether it needed a step."""
        joints = [self.tree.marginal(v, (*nodes, self.target)) for v, nodes in self._beside_class()]
        if steps := class_steps(joints, self.class_counts, self.class_counts.sum(), leeway):
            for (v, nodes), step in zip(self._beside_class(), steps, strict=True):
                self._change(v, nodes, step)
        return bool(steps)

    def _beside_class(self) -> Iterator[tuple[int, Nodes]]:
        """A tour of the class-free factors whose cliques hold the class."""
        for v in self.tree.tour():
            if self.target in self.tree.families[v]:
                yield from ((v, nodes) for nodes in self._scopes(v))

    def _match_one(self, v: int, nodes: Nodes, u: int, wanted: np.ndarray) -> float:
        """Through the factor of these `nodes`. A change by one node alone breaks no sign."""
        found = self.tree.marginal(v, (u,))
        change = np.clip(np.log(wanted / found), -_LARGEST_STEP, _LARGEST_STEP)
        self.factors[nodes] = self.factors[nodes] + aligned(change, (u,), nodes)
        self.tree.scale(v, (u,), np.exp(change))
        return np.abs(wanted - normalized(found)).max()

    def _change(self, v: int, nodes: Nodes, change: np.ndarray) -> None:
        change = self.guard.allowed(self.factors, nodes, change, self.wanted[nodes])
        self.factors[nodes] = self.factors[nodes] + change
        self.tree.scale(v, nodes, np.exp(change))

    def _scopes(self, v: int) -> list[Nodes]:
        return [scopes[v] for scopes in (self.shared, self.single) if v in scopes]

    @cached_property
    def _with_class(self) -> Mapping[int, np.ndarray]:
        """P(class, state) by column, from the posteriors of the sample, and not its classes."""
        sample, classes = self.mixture.sample, self.wanted[self.target,]
        rows = self.scores.posteriors * sample.data.weights[:, None]
        counts = self.mixture.smoothed(sample.indicators.T @ rows)
        counts = sample.normalized(counts + np.outer(sample.marginals, classes)) * classes
        return {v: counts[sample.cells(v)].T for v in self.single}


def _largest_scopes(graph: Graph, target: int, hidden: int) -> dict[int, Nodes]:
    """By node, its family's columns, if they are several and no other family has them all."""
    families = (
        tuple(sorted(without((*p, v), target, hidden))) for v, p in enumerate(graph.parents)
    )
    kept: dict[int, Nodes] = {}
    for v, nodes in sorted(enumerate(families), key=lambda pair: -len(pair[1])):
        if len(nodes) > 1 and not any({*nodes} <= {*other} for other in kept.values()):
            kept[v] = nodes
    return kept


def smoothed(counts: np.ndarray, nodes: Nodes, teacher: Mixture) -> np.ndarray:
    """The probabilities that a scope's counts suggest.

    Among three columns or more, a cell of a few rows is nearly a row itself. Those cells share out
    their total as the teacher does, so that no table tells which of them were seen.
    """
    total, guess = counts.sum(), teacher.marginal(nodes)
    if len(nodes) > 2 and (rare := counts < FEWEST_ROWS).any():
        counts[rare] = counts[rare].sum() * normalized(guess[rare])
    for axis, v in enumerate(nodes):
        if v in teacher.kernels:
            kernel = teacher.sample.kernel(v, total / _PAIR_SMOOTHING ** (len(nodes) > 1))
            counts = np.moveaxis(np.tensordot(counts, kernel, (axis, 0)), -1, axis)
    prior_rows = math.sqrt(counts.size) if len(nodes) > 1 else 1.0
    return np.maximum((counts + prior_rows * guess) / (total + prior_rows), SMALLEST)
