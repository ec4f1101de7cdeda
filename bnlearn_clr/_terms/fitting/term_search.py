"""The hill climber's moves and score, when a move adds an interaction."""

from dataclasses import dataclass, field

import numpy as np

from bnlearn_clr._core.cache import Cache
from bnlearn_clr._core.graph import Nodes
from bnlearn_clr._core.running import Runner
from bnlearn_clr._hill_climber.climb import climb
from bnlearn_clr._terms.fitting.discovery import MOST_ORDER, ranked_terms
from bnlearn_clr._terms.fitting.evidence import Residuals, scale_odds
from bnlearn_clr._terms.fitting.regression import Regression
from bnlearn_clr._terms.fitting.triangulation import Triangulation

_LEAST_GAIN = 0.3  # nats; a term that gains less is not worth its cells
# The first must gain more, or chance would leave hardly any additive model without interactions.
_LEAST_FIRST_GAIN = 1.0
_SAMPLE = 20  # candidates that stand for all those beyond the short list


@dataclass(frozen=True)
class Taken:
    gain: float
    scale: float
    log_factors: np.ndarray


@dataclass(frozen=True)
class Structure:
    """What the climber moves through. A move is a term, padded with -1."""

    triangulation: Triangulation

    def after(self, move: tuple[int, ...]) -> "Structure":
        return Structure(self.triangulation.including(_term(move)) or self.triangulation)


@dataclass
class TermSearch:
    """One climb of at most `room` moves from a fitted model. It adds its terms to `taken`."""

    model: Regression
    taken: dict[Nodes, Taken]
    room: int
    axes: Cache
    runner: Runner
    value: float = 0.0
    _odds: dict[bool, np.ndarray] = field(default_factory=dict)
    _gains: dict[Nodes, float] = field(default_factory=dict)

    def run(self, triangulation: Triangulation) -> Triangulation:
        self._residuals = Residuals(self.model, self.axes, self.runner)
        ranked = ranked_terms(self.model)
        for is_pair in (True, False):
            if terms := [term for term in ranked if (len(term) == 2) == is_pair]:
                self._shortlist(terms, is_pair)
        end, _ = climb(Structure(triangulation), self, self, self.runner, least_gain=_LEAST_GAIN)
        return end.triangulation

    def moves(self, state: Structure) -> np.ndarray:
        least = _LEAST_GAIN if self.taken else _LEAST_FIRST_GAIN
        terms = [term for term, gain in self._gains.items() if gain > least and self.room]
        return np.array([term + (-1,) * (MOST_ORDER - len(term)) for term in terms], int)

    def gains(self, state: Structure, moves: np.ndarray) -> np.ndarray:
        """A move seldom raises another's gain, so only the best is rescored, until it stays so."""
        terms, fresh = [_term(move) for move in moves.tolist()], set()
        while (best := max(terms, key=self._gains.__getitem__)) not in fresh:
            fresh.add(best)
            fits = state.triangulation.including(best) is not None
            odds = self._odds[len(best) == 2]
            self._gains[best] = self._residuals.candidate(best).gain(odds) if fits else 0.0
        return np.array([self._gains[term] if term == best else 0.0 for term in terms])

    def apply(self, state: Structure, move: tuple[int, ...]) -> None:
        term = _term(move)
        candidate, odds = self._residuals.candidate(term), self._odds[len(term) == 2]
        self.taken[term] = Taken(
            self._gains.pop(term), candidate.scale(odds), candidate.log_factors
        )
        self._residuals.add(term, candidate.mean(odds))
        self.value, self.room = self.value + self.taken[term].gain, self.room - 1

    def _shortlist(self, terms: list[Nodes], is_pair: bool) -> None:
        """Score the best of these, under odds that the rest and the terms taken inform too."""
        best, rest = terms[: _SAMPLE + 2 * self.room], terms[_SAMPLE + 2 * self.room :]
        sample = [
            part[len(part) // 2] for part in np.array_split(range(len(rest)), _SAMPLE) if len(part)
        ]
        scored = self._residuals.candidates([*best, *(rest[i] for i in sample)])
        known = [taken for term, taken in self.taken.items() if (len(term) == 2) == is_pair]
        weights = np.ones(len(scored) + len(known))
        weights[len(best) : len(scored)] = len(rest) / max(len(sample), 1)
        factors = [new.log_factors for new in scored] + [old.log_factors for old in known]
        odds = self._odds[is_pair] = scale_odds(np.array(factors), weights)
        self._gains |= {term: new.gain(odds) for term, new in zip(best, scored, strict=False)}


def _term(move: tuple[int, ...] | list[int]) -> Nodes:
    return tuple(node for node in move if node >= 0)
