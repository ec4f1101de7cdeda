"""The conditional log-likelihood (CLL), the sum over rows of log P(class | other columns)."""

from collections.abc import Iterable
from functools import partial
from itertools import starmap
from operator import itemgetter

import numpy as np

from bnlearn_clr._core.graph import REVERSE, Graph, Move, Parents
from bnlearn_clr._core.running import Runner
from bnlearn_clr._core.shards import Shards
from bnlearn_clr._cpd_factory.factory import Factory
from bnlearn_clr._data.data import Data, Dataset
from bnlearn_clr._hill_climber.blocks import FamilyKey, counted_ahead, within_block
from bnlearn_clr._hill_climber.climb import Score, tie
from bnlearn_clr._hill_climber.scores import row_factors
from bnlearn_clr._hill_climber.scores.cll_screening import Batch, Screening
from bnlearn_clr._hill_climber.scores.criterion import Criterion, FamilySum
from bnlearn_clr._hill_climber.scores.joint import mdl_penalty
from bnlearn_clr._hill_climber.scores.row_factors import Change, RowFactor

_CHANGES_AT_ONCE = 128
_ROWS_IN_A_CALL = 20_000  # scoring so many takes as long as the Python around a pass


class CLL(Criterion):
    """The score of BNC-nP."""

    def score(self, factory: Factory, target: int, graph: Graph, runner: Runner) -> Score:
        return CLLScore(factory, target, graph, runner)


class PenalisedCLL(Criterion):
    """The score of BNC-MDL."""

    def score(self, factory: Factory, target: int, graph: Graph, runner: Runner) -> Score:
        penalty = FamilySum(partial(starmap, partial(mdl_penalty, factory)), graph, runner)
        return CLLScore(factory, target, graph, runner, penalty=penalty)


class LeaveOneOutCLL(Criterion):
    """One nat per coefficient stands in for leaving a row out of a node that has no closed form."""

    least_gain = 1.0  # nats; smaller gains are mostly chance

    def score(self, factory: Factory, target: int, graph: Graph, runner: Runner) -> Score:
        def charge(child: int, parents: Parents) -> float:
            return 0.0 if factory.is_frequency(child) else -factory.n_parameters(child, parents)

        penalty = FamilySum(partial(starmap, charge), graph, runner)
        return CLLScore(factory, target, graph, runner, penalty=penalty, leave_one_out=True)

    def rows(self, data: Dataset) -> Dataset:
        # A row lighter than 1 is left out whole, so it must not be joined to its twins.
        return data if isinstance(data, Data) and data.weights.min() < 1 else super().rows(data)


class CLLScore:
    """CLL, or leave-one-out CLL, plus an optional penalty, kept up to date move by move.

    Each block's posterior lies beside it. Moves among plain smoothed frequencies are bounded by
    `Screening`, and scored only if they could be the best. Any other move is scored from its
    families' per-row factors. Neither refits the rest of the network.
    """

    _posteriors: Shards[np.ndarray]
    _cll: float

    def __init__(
        self,
        factory: Factory,
        target: int,
        graph: Graph,
        runner: Runner,
        *,
        penalty: FamilySum | None = None,
        leave_one_out: bool = False,
    ) -> None:
        data = self.data = factory.data
        self.target, self._factory, self._runner, self._penalty = target, factory, runner, penalty
        self._factor = row_factors.left_out if leave_one_out else row_factors.fitted
        self._made = row_factors.new_cache()
        self._kept = row_factors.new_cache() if isinstance(data, Data) else None
        self._scored: dict[Move, tuple[float, Batch, int]] = {}
        self._restart(graph)
        plain = factory.specs[target].prior and not (leave_one_out or factory.smoothing)
        self._screening = Screening(factory, target, runner) if plain else None

    @property
    def value(self) -> float:
        return self._cll + (self._penalty.value if self._penalty else 0.0)

    def gains(self, graph: Graph, moves: np.ndarray) -> np.ndarray:
        return self._gains(graph, moves, [0.0])  # the best is of use only if it gains

    def ranked_gains(self, graph: Graph, moves: np.ndarray, n_best: int) -> np.ndarray:
        """The `n_best` gains are exact, with their ties. The others may be bounds from above."""
        return self._gains(graph, moves, [-np.inf] * (n_best if n_best < len(moves) else 1))

    def _gains(self, graph: Graph, moves: np.ndarray, best: list[float]) -> np.ndarray:
        """A gain is exact if it would find a place in the falling list of the `best`."""
        bonus = self._penalty.gains(graph, moves) if self._penalty else np.zeros(len(moves))
        gains, matters = bonus.copy(), self.affects_class(graph, moves)
        if self._penalty or self._cll >= 0:  # no move can gain more than the loss that is left
            hopeless = matters & (bonus <= self._cll)
            gains[hopeless] -= self._cll
            matters &= ~hopeless
        gains[matters], self._scored = np.nan, {}
        if self._screening is not None:
            self._race(self._screening, graph, moves, gains, bonus, best)
        slow = np.isnan(gains).nonzero()[0]
        for first in range(0, len(slow), _CHANGES_AT_ONCE):
            at = slow[first : first + _CHANGES_AT_ONCE]
            gains[at] = self._from_factors(graph, moves[at]) + bonus[at]
        return gains

    def affects_class(self, graph: Graph, moves: np.ndarray) -> np.ndarray:
        """On complete rows, only a family that holds the class changes the posterior."""
        (kind, u, v), holds = moves.T, (graph.padded == self.target).any(axis=1)
        holds[self.target] = True
        return holds[v] | (u == self.target) | (holds[u] & (kind == REVERSE))

    def apply(self, graph: Graph, move: Move) -> None:
        if self._penalty:
            self._penalty.apply(graph, move)
        if self._screening is not None and move in self._scored:
            gain, batch, m = self._scored[move]
            self._posteriors = self._screening.advanced(self._posteriors, graph, move, batch, m)
            self._cll += gain
        elif any(self._change(graph, move)):
            self._restart(graph.after(move))
        if self._screening is not None:
            for child in graph.changes(move):
                self._screening.forget(child)
        self._scored = {}

    def _race(
        self,
        screening: Screening,
        graph: Graph,
        moves: np.ndarray,
        gains: np.ndarray,
        bonus: np.ndarray,
        best: list[float],
    ) -> None:
        """Bound the gains that are NaN. Make them exact from the top, until no bound can win."""
        n_best, slack = len(best), tie(self.value)
        if n_best == 1:
            best = [np.fmax.reduce(gains, initial=best[0])]
        for batch in screening.batches(graph, moves, np.isnan(gains)):
            gains[batch.places] = bounds = (
                screening.bounds(self._posteriors, batch) + bonus[batch.places]
            )
            waiting, n_taken = (-bounds).argsort(), max(n_best, _ROWS_IN_A_CALL // self.data.n_rows)
            while (waiting := waiting[bounds[waiting] >= best[-1] - slack]).size:
                taken, waiting, n_taken = waiting[:n_taken], waiting[n_taken:], 4 * n_taken
                exact, at = screening.gains(self._posteriors, batch, taken), batch.places[taken]
                gains[at] = found = exact + bonus[at]
                best = sorted(best + found.tolist(), reverse=True)[:n_best]
                scored = moves.take(at, 0).tolist(), exact.tolist(), taken.tolist()
                for move, gain, m in zip(*scored, strict=True):
                    self._scored[tuple(move)] = gain, batch, m

    def _from_factors(self, graph: Graph, moves: np.ndarray) -> np.ndarray:
        changes = [self._change(graph, tuple(move)) for move in moves.tolist()]
        factors = self._factors({key for new, old in changes for key in new + old}, self._runner)
        given = self.target, changes, factors, self._kept, within_block(self.data, self._runner)
        return self.data.blocks.sum(row_factors.gains_of, self._posteriors, *given)

    def _change(self, graph: Graph, move: Move) -> Change:
        new = list(graph.changes(move).items())
        return self._with_class(new), self._with_class((v, graph.parents[v]) for v, _ in new)

    def _with_class(self, families: Iterable[FamilyKey]) -> list[FamilyKey]:
        return [
            (v, parents) for v, parents in families if v == self.target or self.target in parents
        ]

    def _factors(
        self, families: Iterable[FamilyKey], timed: Runner | None = None
    ) -> dict[FamilyKey, RowFactor]:
        factors = {key: self._made.find(key) for key in families}
        missing = [key for key, factor in factors.items() if factor is None]
        for key, factory in zip(missing, counted_ahead(self._factory, missing), strict=True):
            if timed:
                timed.check()
            factors[key] = self._made.get(key, partial(self._factor, factory, self.target, *key))
        return factors

    def _restart(self, graph: Graph) -> None:
        factors = self._factors(self._with_class(enumerate(graph.parents)))
        both = self.data.blocks.map(row_factors.posterior_of, self.target, factors, self._kept)
        self._posteriors, self._cll = both.map(itemgetter(0)), both.sum(itemgetter(1))
