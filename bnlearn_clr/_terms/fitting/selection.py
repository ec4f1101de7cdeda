"""The hill climber's moves and score, when a move adds, drops or swaps columns."""

from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np

from bnlearn_clr._core.graph import Nodes
from bnlearn_clr._core.running import Runner
from bnlearn_clr._hill_climber.climb import climb
from bnlearn_clr._terms.fitting.regression import ROUGH, Regression

_REFITS = 3  # of the terms that could fill one place, those with the best estimates
_DROPS = 8  # the weakest columns, which may have to give way
_LEAST_GAIN = 0.3  # nats
_NONE = -1


@dataclass(frozen=True)
class Subset:
    """What the climber moves through.

    A move is a column to drop, or `_NONE`, and the place of a term whose columns come in.
    """

    columns: frozenset[int]
    terms: tuple[Nodes, ...]

    def after(self, move: tuple[int, ...]) -> "Subset":
        dropped, place = move
        return replace(self, columns=(self.columns - {dropped}).union(self.terms[place]))


class ColumnSearch:
    """Chooses at most `room` columns of a `whole` regression, among them the `required`.

    A subset's score is the CLL of its own refit, less Occam's factor for its coefficients. It has
    the terms whose columns it holds, so columns that tell only together can come in together.
    """

    def __init__(self, whole: Regression, room: int, required: Collection[int]) -> None:
        self.whole, self.room, self.required = whole, room, frozenset(required)
        self._variances = replace(whole.prior, signs={}).variances
        self._scores, self._n_drops = dict[frozenset[int], float](), 0
        self._model = self._fit(self.required, whole)
        self.value = self._scores[self.required]

    def run(self, runner: Runner) -> frozenset[int]:
        """Columns are added, and then swapped. If time runs out, estimates fill what is left."""
        state = Subset(self.required, self.whole.expansion.terms)
        for self._n_drops in (0, _DROPS):
            state, _ = climb(state, self, self, runner, least_gain=_LEAST_GAIN)
        if runner.ran_out:
            for place in np.argsort(-self._estimates(self._model), kind="stable").tolist():
                wider = state.after((_NONE, place))
                state = wider if len(wider.columns) <= self.room else state
        return state.columns

    def moves(self, state: Subset) -> np.ndarray:
        droppable = sorted(sorted(state.columns - self.required), key=self._strength)
        moves = [
            (dropped, place)
            for dropped in (_NONE, *droppable[: self._n_drops])
            for place in range(len(state.terms))
            if (new := state.after((dropped, place)).columns) != state.columns
            and dropped not in new
            and len(new) <= self.room
            and (place == 0 or not new < state.columns)
        ]
        return np.array(moves, int).reshape(-1, 2)

    def gains(self, state: Subset, moves: np.ndarray) -> np.ndarray:
        """An estimate knows no signs and no rivals, so a term that gains nothing is not counted."""
        scores = np.full(len(moves), -np.inf)
        for dropped in np.unique(moves[:, 0]).tolist():
            rest, own = state.columns - {dropped}, np.flatnonzero(moves[:, 0] == dropped)
            near, n_refits = self._fit(rest, self._model), 0
            estimates = self._estimates(near)[moves[own, 1]]
            scores[own[moves[own, 1] == 0]] = self._scores[rest]
            for rank, k in enumerate(np.argsort(-estimates, kind="stable")):
                if n_refits == _REFITS or (rank >= _REFITS and estimates[k] <= 0):
                    break
                if (new := state.after(moves[own[k]].tolist()).columns) not in self._scores:
                    self._fit(new, near)
                scores[own[k]] = self._scores[new]
                n_refits += self._scores[new] > self._scores[rest]
        return scores - self.value

    def apply(self, state: Subset, move: tuple[int, ...]) -> None:
        columns = state.after(move).columns
        self._model, self.value = self._fit(columns, self._model), self._scores[columns]

    def _fit(self, columns: frozenset[int], near: Regression) -> Regression:
        """A subset keeps its first score, or rough fits could lead the climber in a circle."""
        model = self.whole.within(columns, near).fitted(ROUGH)
        if columns not in self._scores:
            occam = np.log1p(model.information * model.prior.variances).sum() / 2
            self._scores[columns] = -model.objective(model.point)[0] - occam
        return model

    def _estimates(self, model: Regression) -> np.ndarray:
        """What each term would gain from one Newton step, with the others held still."""
        expansion, variances = self.whole.expansion, self._variances
        by_row = model.slopes, model.hessian.along(model.contrasts)
        slopes, curvatures = (expansion.stack.scatter(model.sample, x) for x in by_row)
        ratios = expansion.by_function(curvatures, squared=True) * variances
        gains = expansion.by_function(slopes) ** 2 * variances / (1 + ratios) - np.log1p(ratios)
        return (np.bincount(expansion.owners, gains.sum(axis=1)) / 2).round(6)

    def _strength(self, column: int) -> float:
        """Wald's statistic of its terms."""
        model = self._model
        spans = (model.expansion.span(term) for term in model.expansion.terms if column in term)
        return round(sum((model.point[s] ** 2 * model.information[s]).sum() for s in spans), 6)
