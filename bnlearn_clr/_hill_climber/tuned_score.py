"""The score of `bnc-full`: the CLL of each candidate after its tables are tuned on a sample."""

from dataclasses import dataclass

import numpy as np

from bnlearn_clr._base.running import Runner
from bnlearn_clr._cpd_factory.fitter import Cache, Fitter
from bnlearn_clr._hill_climber.conditional import ConditionalScore
from bnlearn_clr._hill_climber.graph import Graph, Move, Parents
from bnlearn_clr._hill_climber.tuning import Factor, Rows, Stack


@dataclass(frozen=True)
class Tuning:
    """The rows of the sample, the most iterations, and how many candidates a sweep tunes."""

    rows: int = 200
    iterations: int = 10
    candidates: int | None = None


class TunedScore:
    """Each candidate starts from its frequencies, is tuned on the sample, and scored on all rows.

    Two-fold validation on the current graph picks the number of iterations for each sweep.
    """

    def __init__(
        self, fitter: Fitter, graph: Graph, runner: Runner, tuning: Tuning, rng: np.random.Generator
    ) -> None:
        self.fitter, self.runner, self.tuning = fitter, runner, tuning
        data = self.data = fitter.data
        self._chosen = np.sort(rng.permutation(data.n_rows)[: tuning.rows])
        self._sample = data.take(self._chosen)
        # The frequencies must not have seen the half that judges the tuning.
        halves = np.array_split(rng.permutation(self._chosen), 2) if len(self._chosen) > 1 else []
        self._halves = [
            (
                fitter.on(data.take(np.setdiff1d(np.arange(data.n_rows), held))),
                data.take(used),
                data.take(held),
            )
            for used, held in zip(halves, halves[::-1], strict=True)
        ]
        self._factors = Cache(lambda entry: 3 * entry[0].start.nbytes + entry[1].nbytes)
        self._untuned = ConditionalScore(fitter, graph, runner)
        self._iterations = self._validated_iterations(graph)
        self.value = self._tuned(graph)
        self._values: dict[Move, float] = {}

    def gains(self, graph: Graph, moves: np.ndarray) -> np.ndarray:
        untuned = self._untuned.gains(graph, moves)
        promising = np.flatnonzero(self._untuned.affects_class(graph, moves))
        promising = promising[np.argsort(-untuned[promising], kind="stable")]
        gains, self._values = np.zeros(len(moves)), {}
        for index in promising[: self.tuning.candidates]:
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
        holders = graph.holding(self.data.target)
        factors, cells = zip(*(self._factor(v, graph.parents[v]) for v in holders), strict=True)
        stack = Stack(factors)
        rows = stack.rows(self.data, cells)
        *_, parameters = Rows(stack, rows.cells[self._chosen], self._sample).path(self._iterations)
        return -rows.loss(parameters)

    def _factor(self, child: int, parents: Parents) -> tuple[Factor, np.ndarray]:
        def make() -> tuple[Factor, np.ndarray]:
            factor = Factor.of(self.fitter, child, parents)
            return factor, factor.cells(self.data)

        return self._factors.get((child, parents), make)

    def _validated_iterations(self, graph: Graph) -> int:
        losses = np.zeros(self.tuning.iterations + 1)
        for fitter, used, held in self._halves:
            stack = Stack.of(fitter, graph)
            judge = stack.rows(held)
            losses += [judge.loss(point) for point in stack.rows(used).path(self.tuning.iterations)]
        return int(np.argmin(losses))
