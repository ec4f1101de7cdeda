"""The one hill climber. It moves through graphs, or through the default's interactions."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Protocol, Self, TypeVar, runtime_checkable

import numpy as np

from bnlearn_clr._core.running import OutOfTime, Runner


class State(Protocol):
    def after(self, move: Any) -> Self:
        """A move is a tuple of whole numbers."""


AnyState = TypeVar("AnyState", bound=State)


class Neighbourhood(Protocol):
    def moves(self, state: Any, /) -> np.ndarray:
        """Return the legal moves as rows, in the order that breaks ties."""


class Score(Protocol):
    """The score of the current state, which it follows from move to move."""

    @property
    def value(self) -> float: ...

    def gains(self, state: Any, moves: np.ndarray, /) -> np.ndarray:
        """What each move would add. Only gains within `tie` of the best need to be exact."""

    def apply(self, state: Any, move: Any, /) -> None:
        """Take a move from this state."""


@runtime_checkable
class Bounding(Protocol):
    """A score whose lesser gains are mere bounds, so that it must be told how many to rank."""

    def ranked_gains(self, state: Any, moves: np.ndarray, n_best: int, /) -> np.ndarray: ...


@dataclass(frozen=True)
class Step:
    move: tuple[int, ...]
    gain: float
    score: float


def tie(score: float) -> float:
    """Gains closer than this are equal, and a move must gain more than this."""
    return 1e-9 * max(1.0, abs(score))


def climb(
    state: AnyState,
    score: Score,
    rules: Neighbourhood,
    runner: Runner,
    *,
    least_gain: float = 0.0,
    shortlist: int | None = None,
) -> tuple[AnyState, list[Step]]:
    """Take the best move until none gains, or time runs out.

    With a `shortlist`, only that many of the last full sweep's best moves are scored again, until
    none of them gains.
    """
    steps: list[Step] = []
    listed: np.ndarray | None = None
    with suppress(OutOfTime):
        while True:
            runner.check()
            moves = rules.moves(state)
            if listed is not None:
                moves = moves[np.isin(_keys(moves), listed)]
            gains = _gains(score, state, moves, shortlist if listed is None else None)
            best = gains.max(initial=-np.inf)
            if best <= max(tie(score.value), least_gain):
                if listed is None:
                    break
                listed = None
                continue
            if shortlist is not None and listed is None:
                listed = _keys(moves[np.argsort(-gains, kind="stable")[:shortlist]])
            chosen = (gains >= best - tie(score.value)).argmax()
            move = tuple(moves[chosen].tolist())
            score.apply(state, move)
            state = state.after(move)
            steps.append(Step(move, float(gains[chosen]), score.value))
            runner.tick("Searching")
    return state, steps


def _gains(score: Score, state: State, moves: np.ndarray, n_ranked: int | None) -> np.ndarray:
    if not len(moves):
        return np.zeros(0)
    if n_ranked is not None and isinstance(score, Bounding):
        return score.ranked_gains(state, moves, n_ranked)
    return score.gains(state, moves)


def _keys(moves: np.ndarray) -> np.ndarray:
    return moves @ (2**20) ** np.arange(moves.shape[1])
