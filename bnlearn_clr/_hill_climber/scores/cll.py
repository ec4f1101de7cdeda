"""The conditional log-likelihood (CLL), the sum over rows of log P(class | other columns)."""

from functools import partial

import numpy as np

from bnlearn_clr._base.cache import Cache
from bnlearn_clr._base.running import Runner
from bnlearn_clr._cpd_factory.factory import Factory
from bnlearn_clr._data.data import Data
from bnlearn_clr._graph import REVERSE, Graph, Move, Parents
from bnlearn_clr._hill_climber.climb import Score, tie
from bnlearn_clr._hill_climber.scores.cll_screening import Exact, Screening
from bnlearn_clr._hill_climber.scores.criterion import Criterion, FamilySum
from bnlearn_clr._hill_climber.scores.joint import mdl_penalty
from bnlearn_clr._hill_climber.scores.row_factors import fitted_factors, left_out_factors

_LOWEST_SCORE = -660.0  # its exponential is still a normal number


class CLL(Criterion):
    """The score of BNC-nP."""

    def score(self, factory: Factory, target: int, graph: Graph, runner: Runner) -> Score:
        return CLLScore(factory, target, graph, runner)


class PenalisedCLL(Criterion):
    """The score of BNC-MDL."""

    def score(self, factory: Factory, target: int, graph: Graph, runner: Runner) -> Score:
        penalty = FamilySum(partial(mdl_penalty, factory), graph, runner)
        return CLLScore(factory, target, graph, runner, penalty=penalty)


class LeaveOneOutCLL(Criterion):
    """One nat per coefficient stands in for leaving a row out of a node that has no closed form."""

    least_gain = 1.0  # nats; smaller gains are mostly chance

    def score(self, factory: Factory, target: int, graph: Graph, runner: Runner) -> Score:
        def charge(child: int, parents: Parents) -> float:
            return 0.0 if factory.is_frequency(child) else -factory.n_parameters(child, parents)

        penalty = FamilySum(charge, graph, runner)
        return CLLScore(factory, target, graph, runner, penalty=penalty, leave_one_out=True)

    def may_merge(self, data: Data) -> bool:
        return data.weights.min() >= 1  # a lighter row is left out whole


class CLLScore:
    """CLL, or leave-one-out CLL, plus an optional penalty, kept up to date move by move.

    Moves among plain smoothed frequencies go through `Screening`. Any other move is scored from its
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
        self.target, self._runner, self._penalty = target, runner, penalty
        self._factors = (left_out_factors if leave_one_out else fitted_factors)(factory, target)
        self._cache = Cache(lambda factor: factor.nbytes)
        self._truth = np.arange(data.n_rows) * data.sizes[target] + data.codes[target]
        self._posterior = np.empty((data.n_rows, data.sizes[target]))
        self._confirmed: dict[Move, Exact] = {}
        self._restart(graph)
        prior = factory.specs[target].prior
        self._plain = np.array([factory.is_frequency(v) for v in range(len(data.sizes))])
        self._screening = None
        if prior and not (leave_one_out or factory.smoothing):
            self._screening = Screening(data, target, float(prior), self._posterior, runner)

    @property
    def value(self) -> float:
        return self._cll + (self._penalty.value if self._penalty else 0.0)

    def gains(self, graph: Graph, moves: np.ndarray) -> np.ndarray:
        kind, u, v = moves.T
        back = kind == REVERSE
        bonus = self._penalty.gains(graph, moves) if self._penalty else np.zeros(len(moves))
        matters = self.affects_class(graph, moves)
        # No move can gain more than the loss that is left.
        hopeless = matters & (bonus - self._cll <= 0)
        matters &= ~hopeless
        gains = np.where(matters, np.nan, np.where(hopeless, -self._cll, 0.0))
        errors = np.zeros(len(moves))
        if self._screening is not None:
            fast = matters & self._plain[v] & (self._plain[u] | ~back)
            gains[fast], errors[fast] = self._screening.screen(graph, moves[fast])
        for index in np.flatnonzero(np.isnan(gains)):
            self._runner.check()
            gains[index] = self._gain(graph, tuple(moves[index].tolist()))
        gains += bonus
        self._confirm(graph, moves, gains, errors, bonus)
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
        changes, target = graph.changes(move), self.target
        if self._screening is not None and move in self._confirmed:
            self._screening.take(self._confirmed[move])
            self._cll += self._confirmed[move].gain
        elif any(target in (v, *own, *graph.parents[v]) for v, own in changes.items()):
            self._restart(graph.after(move))
            if self._screening is not None:
                self._screening.reload()
        if self._screening is not None:
            for child in changes:
                self._screening.forget(child)
        self._confirmed = {}

    def _confirm(
        self,
        graph: Graph,
        moves: np.ndarray,
        gains: np.ndarray,
        errors: np.ndarray,
        bonus: np.ndarray,
    ) -> None:
        """Make exact every screened gain that could be the best, or tie with it."""
        self._confirmed, slack = {}, tie(self.value)
        best = max(gains[errors == 0].max(initial=0.0), 0.0)
        hopes = gains + errors
        doubtful = np.flatnonzero((errors > 0) & (hopes >= max((gains - errors).max(), 0) - slack))
        for index in doubtful[np.argsort(-hopes[doubtful], kind="stable")]:
            if hopes[index] < best - slack or self._screening is None:
                break
            self._runner.check()
            move = tuple(moves[index].tolist())
            exact = self._screening.exact(graph, move)
            gains[index] = exact.gain + bonus[index]
            if gains[index] >= best - slack and len(self._confirmed) < 4:
                self._confirmed[move] = exact
            best = max(best, gains[index])

    def _gain(self, graph: Graph, move: Move) -> float:
        change = sum(
            self._factor(child, parents) - self._factor(child, graph.parents[child])
            for child, parents in graph.changes(move).items()
        )
        totals = np.einsum("ik,ik->i", self._posterior, np.exp(change))
        return float(self.data.weights @ (np.take(change, self._truth) - np.log(totals)))

    def _factor(self, child: int, parents: Parents) -> np.ndarray | float:
        if self.target not in (child, *parents):
            return 0.0
        return self._cache.get((child, parents), lambda: self._factors(child, parents))

    def _restart(self, graph: Graph) -> None:
        scores = self._posterior
        scores[:] = 0
        for child in graph.holding(self.target):
            scores += self._factor(child, graph.parents[child])
        scores -= scores.max(axis=1, keepdims=True)
        truth = scores.take(self._truth)
        np.exp(np.maximum(scores, _LOWEST_SCORE, out=scores), out=scores)
        totals = np.einsum("ik->i", scores)
        scores /= totals[:, None]
        self._cll = float(self.data.weights @ (truth - np.log(totals)))
