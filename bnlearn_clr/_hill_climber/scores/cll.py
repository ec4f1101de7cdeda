"""The conditional log-likelihood (CLL), the sum over rows of log P(class | other columns)."""

from collections.abc import Iterable
from functools import partial
from itertools import starmap
from operator import itemgetter

import numpy as np

from bnlearn_clr._base.running import Runner
from bnlearn_clr._cpd_factory.factory import Factory
from bnlearn_clr._data.data import Data, Dataset
from bnlearn_clr._graph import REVERSE, Graph, Move, Parents
from bnlearn_clr._hill_climber.blocks import FamilyKey, counted_ahead, within_block
from bnlearn_clr._hill_climber.climb import Score, tie
from bnlearn_clr._hill_climber.scores import row_factors
from bnlearn_clr._hill_climber.scores.cll_passes import Tables
from bnlearn_clr._hill_climber.scores.cll_screening import Batch, Screening, padded_width
from bnlearn_clr._hill_climber.scores.criterion import Criterion, FamilySum
from bnlearn_clr._hill_climber.scores.joint import mdl_penalty
from bnlearn_clr._hill_climber.scores.row_factors import Change, Factor

_CHANGES_AT_ONCE = 128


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
        self._winners: dict[Move, tuple[float, Tables]] = {}
        self._restart(graph)
        prior = factory.specs[target].prior
        self._plain = np.array([factory.is_frequency(v) for v in range(len(data.sizes))])
        self._screening = None
        if prior and not (leave_one_out or factory.smoothing):
            self._screening = Screening(data, target, float(prior), runner)

    @property
    def value(self) -> float:
        return self._cll + (self._penalty.value if self._penalty else 0.0)

    def gains(self, graph: Graph, moves: np.ndarray) -> np.ndarray:
        return self.ranked_gains(graph, moves, 1)

    def ranked_gains(self, graph: Graph, moves: np.ndarray, n_best: int) -> np.ndarray:
        """The `n_best` gains are exact, with their ties. The others may be bounds from above."""
        kind, u, v = moves.T
        bonus = self._penalty.gains(graph, moves) if self._penalty else np.zeros(len(moves))
        matters = self.affects_class(graph, moves)
        # No move can gain more than the loss that is left.
        hopeless = matters & (bonus <= self._cll)
        matters &= ~hopeless
        gains, self._winners = np.where(matters, np.nan, bonus - hopeless * self._cll), {}
        if self._screening is not None:
            fast = np.flatnonzero(matters & self._plain[v] & (self._plain[u] | (kind != REVERSE)))
            race = _Race(gains[~matters], n_best if n_best < len(moves) else 1, tie(self.value))
            for batch in self._screening.batches(graph, moves[fast]):
                at = fast[batch.places]
                gains[at] = self._screened(self._screening, batch, moves[at], bonus[at], race)
        slow = np.flatnonzero(np.isnan(gains))
        for first in range(0, len(slow), _CHANGES_AT_ONCE):
            at = slow[first : first + _CHANGES_AT_ONCE]
            gains[at] = self._from_factors(graph, moves[at]) + bonus[at]
        return gains

    def affects_class(self, graph: Graph, moves: np.ndarray) -> np.ndarray:
        """On complete rows, only a family that holds the class changes the posterior."""
        kind, u, v = moves.T
        holds = graph.matrix[self.target].copy()
        holds[self.target] = True
        return holds[v] | (u == self.target) | ((kind == REVERSE) & holds[u])

    def apply(self, graph: Graph, move: Move) -> None:
        if self._penalty:
            self._penalty.apply(graph, move)
        if self._screening is not None and move in self._winners:
            gain, ratio = self._winners[move]
            self._posteriors = self._screening.advanced(self._posteriors, ratio)
            self._cll += gain
        elif any(self._change(graph, move)):
            self._restart(graph.after(move))
        if self._screening is not None:
            for child in graph.changes(move):
                self._screening.forget(child)
        self._winners = {}

    def _screened(
        self,
        screening: Screening,
        batch: Batch,
        moves: np.ndarray,
        bonus: np.ndarray,
        race: "_Race",
    ) -> np.ndarray:
        """Score the moves in the order of their bounds, ever more at once, until none can win."""
        gains = screening.bounds(self._posteriors, batch) + bonus
        waiting, n_taken = np.argsort(-gains, kind="stable"), race.n_best
        while (waiting := waiting[gains[waiting] >= race.bar]).size:
            at, waiting, n_taken = waiting[:n_taken], waiting[n_taken:], 4 * n_taken
            exact = screening.gains(self._posteriors, batch, at)
            gains[at] = exact + bonus[at]
            race.enter(gains[at])
            for place in np.flatnonzero(gains[at] >= race.winning)[:4].tolist():
                ratio = batch.ratios.take(at[place : place + 1]).packed()
                self._winners[tuple(moves[at[place]].tolist())] = exact[place], ratio
        return gains

    def _from_factors(self, graph: Graph, moves: np.ndarray) -> np.ndarray:
        changes = [self._change(graph, tuple(move)) for move in moves.tolist()]
        factors = self._factors({key for new, old in changes for key in new + old}, self._runner)
        given = self.target, changes, factors, self._kept, within_block(self.data, self._runner)
        return self.data.blocks.sum(row_factors.gains_of, self._posteriors, *given)

    def _change(self, graph: Graph, move: Move) -> Change:
        new = list(graph.changes(move).items())
        return self._with_class(new), self._with_class((v, graph.parents[v]) for v, _ in new)

    def _with_class(self, families: Iterable[FamilyKey]) -> list[FamilyKey]:
        return [(v, own) for v, own in families if v == self.target or self.target in own]

    def _factors(
        self, families: Iterable[FamilyKey], timed: Runner | None = None
    ) -> dict[FamilyKey, Factor]:
        factors = {key: self._made.find(key) for key in families}
        missing = [key for key, own in factors.items() if own is None]
        for key, factory in zip(missing, counted_ahead(self._factory, missing), strict=True):
            if timed:
                timed.check()
            factors[key] = self._made.get(key, partial(self._factor, factory, self.target, *key))
        return factors

    def _restart(self, graph: Graph) -> None:
        factors = self._factors(self._with_class(enumerate(graph.parents)))
        width = padded_width(int(self.data.sizes[self.target]))
        both = self.data.blocks.map(
            row_factors.posterior_of, self.target, factors, width, self._kept
        )
        self._posteriors, self._cll = both.map(itemgetter(0)), both.sum(itemgetter(1))


class _Race:
    """The best gains so far. A move must reach the `bar` to be among them, or to tie with one."""

    def __init__(self, gains: np.ndarray, n_best: int, slack: float) -> None:
        self.n_best, self._slack = n_best, slack
        # A single best move is of use only if it gains.
        self._best = np.full(n_best, 0.0 if n_best == 1 else -np.inf)
        self.enter(gains)

    def enter(self, gains: np.ndarray) -> None:
        self._best = np.partition(np.concatenate([self._best, gains]), len(gains))[len(gains) :]
        self.bar, self.winning = self._best[0] - self._slack, self._best.max() - self._slack
