"""The one hill climber."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from bnlearn_clr._base.running import OutOfTime, Runner
from bnlearn_clr._graph import Graph, Move
from bnlearn_clr._hill_climber.rules import Rules


class Score(Protocol):
    """The score of the current graph, which it follows from move to move."""

    @property
    def value(self) -> float: ...

    def gains(self, graph: Graph, moves: np.ndarray) -> np.ndarray:
        """What each move would add. Only gains within `tie` of the best need to be exact."""

    def apply(self, graph: Graph, move: Move) -> None:
        """Take a move from this graph."""


@dataclass(frozen=True)
class Step:
    move: Move
    gain: float
    score: float


def tie(score: float) -> float:
    """Gains closer than this are equal, and a move must gain more than this."""
    return 1e-9 * max(1.0, abs(score))


def climb(
    graph: Graph,
    score: Score,
    rules: Rules,
    runner: Runner,
    *,
    least_gain: float = 0.0,
    shortlist: int | None = None,
) -> tuple[Graph, list[Step]]:
    """Take the best move until none gains, or time runs out.

    With a `shortlist`, only that many of the last full sweep's best moves are scored again, until
    none of them gains.
    """
    steps: list[Step] = []
    listed: np.ndarray | None = None
    places = np.array([len(graph.parents) ** 2, len(graph.parents), 1])
    with suppress(OutOfTime):
        while True:
            runner.check()
            moves = rules.moves(graph)
            if listed is not None:
                moves = moves[np.isin(moves @ places, listed)]
            gains = score.gains(graph, moves) if len(moves) else np.zeros(0)
            best = gains.max(initial=-np.inf)
            if best <= max(tie(score.value), least_gain):
                if listed is None:
                    break
                listed = None
                continue
            if shortlist is not None and listed is None:
                listed = moves[np.argsort(-gains, kind="stable")[:shortlist]] @ places
            chosen = np.argmax(gains >= best - tie(score.value))
            kind, u, v = moves[chosen].tolist()
            score.apply(graph, (kind, u, v))
            graph = graph.after((kind, u, v))
            steps.append(Step((kind, u, v), float(gains[chosen]), score.value))
            runner.tick("Searching")
    return graph, steps
