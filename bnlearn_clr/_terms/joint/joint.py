"""The steps from terms to a joint distribution."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from functools import cache, partial
from itertools import combinations

import numpy as np
from scipy.special import log_softmax

from bnlearn_clr._core.graph import Arc, Graph, Nodes
from bnlearn_clr._core.running import Runner
from bnlearn_clr._data.data import Dataset
from bnlearn_clr._data.variable import UNKNOWN
from bnlearn_clr._network.factors import Factors, tables_of, without
from bnlearn_clr._network.inference.exact import PackedNetwork
from bnlearn_clr._terms.fitting.triangulation import GrowingTriangulation
from bnlearn_clr._terms.joint import structure
from bnlearn_clr._terms.joint.fitting import ProportionalFit, smoothed
from bnlearn_clr._terms.joint.mixture import Mixture, Sample
from bnlearn_clr._terms.joint.scores import Scores
from bnlearn_clr._terms.joint.signs import SignGuard
from bnlearn_clr._terms.joint.whole import keeps_odds, whole_table
from bnlearn_clr._terms.model import TermModel

_SAMPLE_ROWS, _SORTED_ROWS = 2**12, 2**16
_JUDGED_ROWS = 1_000
_CLEAR_GAIN = 0.02  # for which one table is worth its size


class JointFitter:
    def __init__(
        self, data: Dataset, model: TermModel, signs: Mapping[int, int], runner: Runner
    ) -> None:
        self.data, self.model, self.signs, self.runner = data, model, signs, runner
        target = model.target
        self.sample = _sample(data, target)
        self.scores = Scores(self.sample.data, target, model.factors())
        levels = {v: data.variables[v].rising(sign) for v, sign in signs.items()}
        self.guard = SignGuard(
            target,
            {v: codes for v, codes in levels.items() if codes[1:] and data.sizes[target] > 1},
        )
        self.teacher = self._mixture(structure.wanted_states(self.scores))

    def on(self, graph: Graph) -> Factors:
        """The factors of a graph that is given. It gets no hidden node."""
        return self._factors(graph, self._mixture(1))

    def best(
        self,
        class_arcs: Collection[Arc],
        start: GrowingTriangulation,
        joined: GrowingTriangulation | None,
        tilt: np.ndarray | None,
    ) -> tuple[Graph, Factors]:
        """The `grown` joint, unless one table over some columns does clearly better under blanks.

        That is all of them if they can be `joined`, and else those with the strongest signs.
        """
        grown = self.grown(class_arcs, start)
        if joined is None:
            other = self._partly_whole(class_arcs, start)
            return other if other and self._is_better(other, grown) else grown
        whole = cache(partial(self.whole, class_arcs, joined))
        if self.guard.holds(grown[1]) and not self._is_better(whole(None), grown):
            return grown
        return whole(None) if tilt is None else self.whole(class_arcs, joined, tilt)

    def whole(
        self, class_arcs: Collection[Arc], columns: GrowingTriangulation, tilt: np.ndarray | None
    ) -> tuple[Graph, Factors]:
        """One table over `columns` that are all joined, with each class's odds times its `tilt`."""
        graph = Graph.from_arcs(len(self.data.sizes), [*class_arcs, *columns.arcs()])
        joined = tuple(sorted(child for _, child in class_arcs))
        tilt = np.ones(self.model.link.n_classes) if tilt is None else tilt
        terms = self.model.tilted(tilt).factors()
        others = without(range(len(self.data.sizes)), *joined, self.model.target)
        alone = {(v,): np.log(self.teacher.marginal((v,))) for v in others}
        return graph, terms | alone | {joined: self._table(joined, terms, tilt)}

    def grown(
        self,
        class_arcs: Collection[Arc],
        start: GrowingTriangulation,
        fixed: Factors | None = None,
    ) -> tuple[Graph, Factors]:
        """Add arcs between columns, and a hidden parent of the class's children as a last node.

        The columns of a `fixed` class-free factor are joined to one another, and to no more.
        """
        apart = next(iter(fixed or {}), ())
        hidden, target, mixture = len(self.data.sizes), self.scores.target, self.teacher
        start = replace(start, pairs=frozenset(p for p in start.pairs if p[0] not in apart))
        columns = structure.with_decisive_columns(start, self.scores, apart)
        children = [child for _, child in class_arcs if child not in apart]
        most = 1 if columns.joins(children) else structure.most_states(columns, self.scores)
        if most < len(mixture.weights):
            mixture = self._mixture(most)
        alone = [*self.signs, *apart]
        columns = structure.with_related_columns(columns, self.scores, mixture.memberships, alone)
        joined = replace(start, pairs=frozenset(combinations(apart, 2)))
        arcs = [*class_arcs, *columns.arcs(), *joined.arcs()]
        if has_hidden := len(mixture.weights) > 1:
            arcs += [(target, hidden), *((hidden, child) for child in children)]
        graph = Graph.from_arcs(hidden + has_hidden, arcs)
        return graph, self._factors(graph, mixture, fixed)

    def _partly_whole(
        self, class_arcs: Collection[Arc], start: GrowingTriangulation
    ) -> tuple[Graph, Factors] | None:
        """One table over some columns. Given the class, the others are independent of them."""
        apart = structure.strongly_signed(start, self.scores, self.guard.rising)
        if len(apart) < 2 or self.runner.expired():
            return None
        terms = self.scores.of(apart).factors
        even = np.ones(self.model.link.n_classes)
        table = self._table(apart, terms, even)
        if not keeps_odds(terms | {apart: table}, apart, self.guard):
            return None
        return self.grown(class_arcs, start, {apart: table})

    def _table(self, columns: Nodes, terms: Factors, tilt: np.ndarray) -> np.ndarray:
        """Each row counts by its class's `tilt`."""
        data, target = self.data, self.model.target

        def marginals(scopes: list[Nodes]) -> Iterator[np.ndarray]:
            tables = data.count_tables([(*nodes, target) for nodes in scopes])
            for nodes, counts in zip(scopes, tables, strict=True):
                yield smoothed(counts @ tilt, nodes, self.teacher)

        scope, counts = (*columns, target), data.count_table([target]) * tilt
        return whole_table(data.variables, scope, terms, self.guard, marginals, counts)

    def _is_better(self, joint: tuple[Graph, Factors], other: tuple[Graph, Factors]) -> bool:
        return self._loss(*joint) < (1 - _CLEAR_GAIN) * self._loss(*other)

    def _loss(self, graph: Graph, factors: Factors) -> float:
        """The expected log loss on training rows, with 10 to 70% of their cells made blank."""
        data, target, rng = self.sample.data, self.scores.target, np.random.default_rng(0)
        rows = data.weights.cumsum().searchsorted(
            (np.arange(_JUDGED_ROWS) + 0.5) / _JUDGED_ROWS * data.total
        )
        codes = np.full((len(graph.parents), _JUDGED_ROWS), UNKNOWN, np.int16)
        shown = rng.random((len(data.codes), _JUDGED_ROWS)) > rng.uniform(0.1, 0.7, _JUDGED_ROWS)
        codes[: len(data.codes)] = np.where(shown, data.codes[:, rows], UNKNOWN)
        sizes = [*data.sizes.tolist(), len(factors.get((len(data.codes),), ()))][: len(codes)]
        network = PackedNetwork(sizes, graph.parents, tables_of(factors, graph.parents, sizes))
        logs = log_softmax(network.log_scores(codes, target), axis=1)
        return float(-np.vdot(self.scores.posteriors[rows], logs) / _JUDGED_ROWS)

    def _mixture(self, n_components: int) -> Mixture:
        n_components = 1 if self.runner.expired() else max(n_components, 1)
        return Mixture.fit(self.sample, n_components, self.scores.order)

    def _factors(self, graph: Graph, mixture: Mixture, fixed: Factors | None = None) -> Factors:
        fit = ProportionalFit(
            self.data, graph, self.scores, self.guard, mixture, self.teacher, fixed or {}
        )
        return fit.run(self.runner)


def _sample(data: Dataset, target: int) -> Sample:
    """Sorted, so that the rows' order is no matter. A sampled row counts as about one."""
    rows = data.sample(_SORTED_ROWS, strata=target).sorted()
    if rows.n_rows > _SAMPLE_ROWS:
        rows = rows.sample(_SAMPLE_ROWS, strata=target)
        rows = replace(rows, weights=rows.weights * np.minimum(_SAMPLE_ROWS / rows.total, 1))
    return Sample(rows, target)
