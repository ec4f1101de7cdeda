"""The score of `bnc-full`: the CLL of each candidate after its tables are tuned on a sample."""

from dataclasses import dataclass

import numpy as np

from bnlearn_clr._core.cache import Cache
from bnlearn_clr._core.graph import Graph, Move, Parents
from bnlearn_clr._core.running import Runner
from bnlearn_clr._cpd_factory.factory import Factory
from bnlearn_clr._cpd_factory.tuning import Factor, Factors
from bnlearn_clr._data.data import Dataset
from bnlearn_clr._data.sharded import gathered_for
from bnlearn_clr._hill_climber.climb import Score
from bnlearn_clr._hill_climber.scores.cll import CLLScore
from bnlearn_clr._hill_climber.scores.criterion import Criterion


@dataclass(frozen=True)
class TunedCLL(Criterion):
    """The rows of the sample, the most iterations, and how many candidates a sweep tunes."""

    tuning_rows: int
    tuning_iterations: int
    tuning_candidates: int | None

    def score(self, factory: Factory, target: int, graph: Graph, runner: Runner) -> Score:
        return TunedScore(factory, target, graph, runner, self)

    def rows(self, data: Dataset) -> Dataset:
        return gathered_for(data, "criterion='tuned-cll'")  # not merged: the sample is of rows


class TunedScore:
    """Each candidate starts from its frequencies, is tuned on the sample, and scored on all rows.

    Two-fold validation on the current graph picks the number of iterations for each sweep.
    """

    def __init__(
        self, factory: Factory, target: int, graph: Graph, runner: Runner, options: TunedCLL
    ) -> None:
        self.factory, self.target, self.runner, self.options = factory, target, runner, options
        data = self.data = factory.data.gathered()
        self._chosen = np.sort(runner.rng.permutation(data.n_rows)[: options.tuning_rows])
        self._sample = data.take(self._chosen)
        # The frequencies must not have seen the half that judges the tuning.
        halves = (
            np.array_split(runner.rng.permutation(self._chosen), 2) if len(self._chosen) > 1 else []
        )
        self._halves = [
            (
                factory.on(data.take(np.setdiff1d(np.arange(data.n_rows), held))),
                data.take(used),
                data.take(held),
            )
            for used, held in zip(halves, halves[::-1], strict=True)
        ]
        self._factors = Cache(lambda factor: 3 * factor.start.nbytes)
        self._untuned = CLLScore(factory, target, graph, runner)
        self._iterations = self._validated_iterations(graph)
        self.value = self._tuned(graph)
        self._values: dict[Move, float] = {}

    def gains(self, graph: Graph, moves: np.ndarray) -> np.ndarray:
        promising = np.flatnonzero(self._untuned.affects_class(graph, moves))
        n_tuned = self.options.tuning_candidates
        if n_tuned is not None:
            untuned = self._untuned.ranked_gains(graph, moves[promising], n_tuned)
            promising = promising[np.argsort(-untuned, kind="stable")[:n_tuned]]
        gains, self._values = np.zeros(len(moves)), {}
        for index in promising:
            self.runner.check()
            move = tuple(moves[index].tolist())
            self._values[move] = self._tuned(graph.after(move))
            gains[index] = self._values[move] - self.value
        return gains

    def apply(self, graph: Graph, move: Move) -> None:
        self._untuned.apply(graph, move)
        self.value = self._values[move]
        self._iterations = self._validated_iterations(graph.after(move))

    def _tuned(self, graph: Graph) -> float:
        members = [self._factor(v, graph.parents[v]) for v in graph.holding(self.target)]
        factors = Factors(members, self.target, self.data.sizes.tolist())
        *_, parameters = factors.rows(self._sample).path(self._iterations)
        return -factors.rows(self.data).loss(parameters)

    def _factor(self, child: int, parents: Parents) -> Factor:
        return self._factors.get(
            (child, parents), lambda: Factor.of(self.factory, self.target, child, parents)
        )

    def _validated_iterations(self, graph: Graph) -> int:
        losses = np.zeros(self.options.tuning_iterations + 1)
        for factory, used, held in self._halves:
            factors = Factors.of(factory, self.target, graph)
            judge = factors.rows(held)
            losses += [
                judge.loss(point)
                for point in factors.rows(used).path(self.options.tuning_iterations)
            ]
        return int(np.argmin(losses))
