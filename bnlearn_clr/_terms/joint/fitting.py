"""Fitting the factors that leave the posterior alone to the training rows.

    log P(c, h, x) = Σ_t f_t(x_t, c) + Σ_j g_j(x_j, h) + Σ_s ψ_s(x_s) + constant

The f are the terms, h is the hidden node, and each s is the columns of a family.
"""

import math
from collections.abc import Mapping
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
from bnlearn_clr._terms.joint.base_rates import MOST_STEPS
from bnlearn_clr._terms.joint.junction_tree import SMALLEST
from bnlearn_clr._terms.joint.mixture import Mixture
from bnlearn_clr._terms.joint.scaling import Scaling
from bnlearn_clr._terms.joint.scores import Scores
from bnlearn_clr._terms.joint.signs import SignGuard

_LIKELIHOOD_SWEEPS, _CLASS_SWEEPS, _MOST_MARGINAL_SWEEPS = 6, 2, 8
_MARGINAL_GAP = 0.01
_LARGEST_NUDGE = 1.5  # of a factor, in logarithms
_PAIR_SMOOTHING = 8  # a pair's bins are smoothed as a lone number's are on an eighth of the rows


class ProportionalFit(Scaling):
    """The hidden node, if the graph has one, starts as the `mixture`'s components.

    The `teacher` fills in what the rows are too few to say of a family's columns. `single` has the
    scope of each column's g, and `shared` those of the ψ. A `fixed` factor stands for both.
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
        target, hidden = scores.target, len(data.sizes)
        self.scores, self.mixture, self.hidden = scores, mixture, hidden
        columns = without(dependence.features(data, target), *chain(*fixed))
        self.single: dict[int, Nodes] = {
            v: (v, hidden) if hidden in graph.parents[v] else (v,) for v in columns
        }
        self.shared = [s for s in _largest_scopes(graph, target, hidden) if s not in fixed]
        sizes, free = (
            [*data.sizes.tolist(), len(mixture.weights)],
            [*self.single.values(), *self.shared],
        )
        zeros = {nodes: np.zeros([sizes[v] for v in nodes]) for nodes in free}
        super().__init__(graph, sizes, guard, scores.factors | fixed | zeros, reversed(free))
        scopes = [*zip(range(hidden)), *self.shared]
        pairs = zip(scopes, data.count_tables(scopes), strict=True)
        self.wanted = {nodes: smoothed(counts, nodes, teacher) for nodes, counts in pairs}
        self.class_counts = data.count_table([target])

    def run(self, runner: Runner) -> Factors:
        self._start()
        for sweep in range(_LIKELIHOOD_SWEEPS):
            if sweep and runner.expired():
                break
            runner.tick("Fitting the joint distribution")
            if sweep and len(self.graph.parents) > self.hidden:
                self._reassign()
            for v, nodes in self.tour():
                self.match(v, nodes)
        for _ in range(_CLASS_SWEEPS):
            self._match_columns_with_class()
        for _ in range(_MOST_MARGINAL_SWEEPS):
            moved = self.match_class(self.class_counts, leeway=0.5)
            if self._match_columns() < _MARGINAL_GAP and not moved:
                break
        # Where signs rule out matching them all, the class comes first.
        for _ in range(MOST_STEPS):
            if not self.match_class(self.class_counts):
                break
        return self.factors

    def _start(self) -> None:
        """The mixture, less what the terms add on average. Then the two multiply to about it."""
        target, mixture = self.target, self.mixture
        classes = mixture.tables[mixture.sample.cells(target)]
        starts = {nodes: np.zeros(self.factors[nodes].shape) for nodes in self.shared}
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

    def _match_columns_with_class(self) -> None:
        """Move each P(class, column) towards what the terms give on the training rows.

        That fits the class given one column. Each cell is scaled by the mean, over its classes, of
        the ratio that is wanted for each. A signed column has too little freedom to gain by it.
        """
        for v, nodes, _ in self.beside_class():
            scope, total = (self.target, *nodes), np.zeros(self.factors[nodes].shape)
            joint = self.tree.marginal(v, scope)
            for u in (u for u in nodes if u in self.single and u not in self.guard.rising):
                ratios = self._with_class[u] / summed_to(joint, scope, (self.target, u))
                scaled = joint * aligned(ratios, (self.target, u), scope)
                change = np.log(scaled.sum(axis=0) / joint.sum(axis=0))
                change = np.clip(change, -_LARGEST_NUDGE, _LARGEST_NUDGE)
                joint, total = joint * np.exp(change), total + change
            self.scale((v, nodes, nodes), total)

    def _match_columns(self) -> float:
        """Return the largest gap that a column's marginal was found to have."""
        columns = (v for v in self.tree.tour() if v in self.single)
        gaps = (self.match_part((v, self.single[v], (v,)), self.wanted[v,]) for v in columns)
        return max(gaps, default=0)

    @cached_property
    def _with_class(self) -> Mapping[int, np.ndarray]:
        """P(class, state) by column, from the posteriors of the sample, and not its classes."""
        sample, classes = self.mixture.sample, self.wanted[self.target,]
        rows = self.scores.posteriors * sample.data.weights[:, None]
        counts = self.mixture.smoothed(sample.scatter(rows))
        counts = sample.normalized(counts + np.outer(sample.marginals, classes)) * classes
        return {v: counts[sample.cells(v)].T for v in self.single}


def _largest_scopes(graph: Graph, target: int, hidden: int) -> list[Nodes]:
    """Each family's columns, if they are several and no other family has them all."""
    families = (without(sorted((*p, v)), target, hidden) for v, p in enumerate(graph.parents))
    kept: list[Nodes] = []
    for nodes in sorted(families, key=len, reverse=True):
        if len(nodes) > 1 and not any({*nodes} <= {*other} for other in kept):
            kept.append(nodes)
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
