"""Choosing penalties and interactions on inner folds, then repeating those choices on all rows.

Every fold finds its own interactions. Were they chosen once, from all the rows, the held-out rows
would flatter them.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from bnlearn_clr._base.running import Runner
from bnlearn_clr._encoding.data import Data
from bnlearn_clr._learning.smooth.calibration import Calibration
from bnlearn_clr._learning.smooth.cover import Cover, admit
from bnlearn_clr._learning.smooth.discovery import ranked_terms
from bnlearn_clr._learning.smooth.model import Layout, Model, Scales, Term
from bnlearn_clr._learning.tuned import validation_folds

ROUGH = 2e-3
FINE = 1e-4
STEP = 0.6
HYPER = 1.0
MAIN0 = 0.0
INT0 = -0.6
ROUNDS = 6
GROWTH = 2.0
FIRST = 0.25
DEBUG = 0
MARGIN = 0.0
ADAPT = 1
LINE_BENDS = 1


@dataclass(frozen=True)
class State:
    """A model, the graph that it needs, and the estimated gain of each of its interactions."""

    model: Model
    cover: Cover
    gains: dict[Term, float] = field(default_factory=dict)
    calibration: Calibration = Calibration()


Change = Callable[[State], State]


def rescale(**values: float) -> Change:
    return lambda s: replace(s, model=replace(s.model, scales=replace(s.model.scales, **values)))


def adapt(state: State) -> State:
    return replace(state, model=state.model.fitted(ROUGH).adapted())


def grow(most: int) -> Change:
    def change(state: State) -> State:
        model = state.model.fitted(ROUGH)
        ranked = ranked_terms(model)
        cover, terms = admit(state.cover, (t for t in ranked if ranked[t] > 0), most)
        return State(model.with_terms(terms), cover, state.gains | {t: ranked[t] for t in terms})

    return change


@dataclass(frozen=True)
class Trial:
    """Some changes, the state to which they lead in each fold, and the held-out loss."""

    changes: tuple[Change, ...]
    states: list[State]
    loss: float
    calibration: Calibration = Calibration()

    @property
    def scales(self) -> Scales:
        return self.states[0].model.scales


class Validation:
    def __init__(self, held: list[Data], runner: Runner, centre: Scales) -> None:
        self.held, self.runner, self.centre = held, runner, centre
        self.classes = np.concatenate([rows.classes for rows in held])
        self.weights = np.concatenate([rows.weights for rows in held])

    def after(self, trial: Trial, *changes: Change) -> Trial:
        def run(fold: int) -> tuple[State, np.ndarray, np.ndarray]:
            state, held = trial.states[fold], self.held[fold]
            for change in changes:
                state = change(state)
            model = state.model.fitted(ROUGH)
            scores = model.held_out_scores(held)
            return replace(state, model=model), scores, np.broadcast_to(model.log_shares, scores.shape)

        self.runner.tick("Validating")
        states, scores, shares = zip(*self.runner.map(run, range(len(self.held))), strict=True)
        calibration = Calibration.of(np.vstack(scores), np.vstack(shares), self.classes, self.weights)
        losses = [calibration.loss]
        # Few rows say little about a scale, so each is drawn towards its default.
        away = np.subtract(*([*vars(s).values()] for s in (states[0].model.scales, self.centre)))
        if DEBUG: print([c.__qualname__[:5] for c in changes], np.round([*vars(states[0].model.scales).values()],1), len(states[0].model.layout.terms), round(calibration.sharpness,2),round(calibration.trust,2),round(sum(losses)/sum(h.weights.sum() for h in self.held),4))
        return Trial((*trial.changes, *changes), list(states), sum(losses) + HYPER * away @ away / 2, calibration)

    def better(self, trial: Trial, *changes: Change) -> Trial:
        if self.runner.expired():
            return trial
        tried = self.after(trial, *changes)
        return tried if tried.loss < trial.loss else trial

    def tuned(self, trial: Trial, *names: str) -> Trial:
        """Walk these scales together, up or else down, for as long as the loss falls."""
        for step in (STEP, -STEP):
            start = trial
            for _ in range(8):
                moved = {name: getattr(trial.scales, name) + step for name in names}
                trial, previous = self.better(trial, rescale(**moved)), trial
                if trial is previous:
                    break
            if trial is not start:
                break
        return trial


def select(
    data: Data, layout: Layout, cover: Cover, runner: Runner, rng: np.random.Generator
) -> State:
    main = MAIN0 - 0.25 * np.log(max(len(layout.terms), 1) / 10)
    scales = Scales(main=main, interaction=main + INT0)
    state = State(Model.additive(data.merged(), layout, scales), cover)
    folds = validation_folds(data, rng) if layout.terms else []
    if folds:
        states = [State(Model.additive(rows.merged(), layout, scales), cover) for rows, _ in folds]
        validation = Validation([held for _, held in folds], runner, scales)
        best = _search(validation, validation.after(Trial((), states, np.inf)))
        for change in best.changes:
            state = change(state)
        state = replace(state, calibration=best.calibration)
    return replace(state, model=state.model.fitted(FINE))


def _search(validation: Validation, best: Trial) -> Trial:
    layout = best.states[0].model.layout
    best = validation.tuned(best, "main")
    if layout.bends.any():
        best = validation.tuned(best, "bends")
    for _ in range(ADAPT):
        best = validation.better(best, adapt)
    trial, most = best, max(2.0, FIRST * len(layout.terms))
    for number in range(ROUNDS):
        if validation.runner.expired():
            break
        before = sum(len(state.gains) for state in trial.states)
        first = [rescale(interaction=best.scales.main + INT0)] * (number == 0)
        trial = validation.after(trial, *first, grow(round(most)))
        if sum(len(state.gains) for state in trial.states) == before:
            break
        trial = validation.tuned(trial, "interaction")
        if trial.loss < best.loss - MARGIN:
            best = trial
        elif number:
            break
        most *= GROWTH
    if best.states[0].gains:
        best = validation.tuned(best, "main")
    for _ in range(ADAPT):
        best = validation.better(best, adapt)
    return validation.tuned(best, "main", "interaction")
