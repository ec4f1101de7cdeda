"""Choosing penalties and interactions on inner folds, then repeating those choices on all rows.

Every fold finds its own interactions. Were they chosen once, from all the rows, the held-out rows
would flatter them.
"""

from collections.abc import Callable
from dataclasses import astuple, dataclass, field, replace

import numpy as np

from bnlearn_clr._base.running import Runner
from bnlearn_clr._data.data import Data
from bnlearn_clr._data.folds import validation_folds
from bnlearn_clr._loglinear.junction_tree import Factors
from bnlearn_clr._loglinear.triangulation import FixedTriangulation
from bnlearn_clr._signed_elr.calibration import Calibration
from bnlearn_clr._signed_elr.discovery import ranked_terms
from bnlearn_clr._signed_elr.layout import Layout, Term
from bnlearn_clr._signed_elr.model import Model, Scales

_ROUGH, _FINE = 2e-3, 1e-4  # relative tolerances of the trial fits, and of the last
_STEP = 0.6  # in the logarithm of a prior standard deviation
_ROUNDS = 6  # each adds twice as many interactions as the one before
_LEAST_GAIN, _LEAST_SHARE = 1.5, 0.02  # a round must save these nats, or this share of the loss
_FEWEST_ROWS = 25  # with fewer, validation is noise and the default scales are kept


@dataclass(frozen=True)
class State:
    """A model, the graph that it needs, and the estimated gain of each of its interactions."""

    model: Model
    triangulation: FixedTriangulation
    gains: dict[Term, float] = field(default_factory=dict)
    calibration: Calibration = field(default_factory=Calibration)


Change = Callable[[State], State]


def _rescale(**values: float) -> Change:
    return lambda s: replace(s, model=replace(s.model, scales=replace(s.model.scales, **values)))


def _adapt(state: State) -> State:
    return replace(state, model=state.model.fitted(_ROUGH).adapted())


def _grow(most: int) -> Change:
    def change(state: State) -> State:
        model = state.model.fitted(_ROUGH)
        ranked = ranked_terms(model)
        terms = [t for t in ranked if ranked[t] > 0 and state.triangulation.including(t)][:most]
        gains = state.gains | {term: ranked[term] for term in terms}
        return State(model.with_terms(terms), state.triangulation, gains)

    return change


@dataclass(frozen=True)
class _Trial:
    """Some changes, the state to which they lead in each fold, and how those do when held out."""

    changes: tuple[Change, ...]
    states: tuple[State, ...]
    loss: float = np.inf
    calibration: Calibration = field(default_factory=Calibration)

    @property
    def scales(self) -> Scales:
        return self.states[0].model.scales

    @property
    def n_interactions(self) -> int:
        return sum(len(state.gains) for state in self.states)


class _Validation:
    def __init__(self, held: list[Data], target: int, runner: Runner, default: Scales) -> None:
        self.held, self.runner, self.default = held, runner, default
        self.classes = np.concatenate([rows.codes[target] for rows in held])
        self.weights = np.concatenate([rows.weights for rows in held])

    def after(self, trial: _Trial, *changes: Change) -> _Trial:
        def run(fold: int) -> tuple[State, np.ndarray, np.ndarray]:
            state = trial.states[fold]
            for change in changes:
                state = change(state)
            model = state.model.fitted(_ROUGH)
            scores = model.held_out_scores(self.held[fold])
            shares = np.broadcast_to(model.log_shares, scores.shape)
            return replace(state, model=model), scores, shares

        self.runner.tick("Validating")
        states, scores, shares = zip(*self.runner.map(run, range(len(self.held))), strict=True)
        fit = Calibration.of(np.vstack(scores), np.vstack(shares), self.classes, self.weights)
        # Few rows say little about a scale, so each is drawn towards its default.
        away = np.subtract(astuple(states[0].model.scales), astuple(self.default))
        return _Trial((*trial.changes, *changes), states, fit.loss + away @ away / 2, fit)

    def better(self, trial: _Trial, change: Change) -> _Trial:
        if self.runner.expired():
            return trial
        tried = self.after(trial, change)
        return tried if tried.loss < trial.loss else trial

    def tuned(self, trial: _Trial, *names: str) -> _Trial:
        """Walk these scales together, up or else down, for as long as the loss falls."""
        start = trial
        for step in (_STEP, -_STEP):
            for _ in range(8):
                moved = {name: getattr(trial.scales, name) + step for name in names}
                trial, previous = self.better(trial, _rescale(**moved)), trial
                if trial is previous:
                    break
            if trial is not start:
                break
        return trial


def select(data: Data, layout: Layout, triangulation: FixedTriangulation, runner: Runner) -> State:
    scales = _default_scales(layout)
    state = State(Model.additive(data.merged(), layout, scales), triangulation)
    if layout.terms and data.n_rows >= _FEWEST_ROWS:
        training, held = zip(*validation_folds(data, layout.target, runner.rng), strict=True)
        states = (
            State(Model.additive(rows.merged(), layout, scales), triangulation) for rows in training
        )
        validation = _Validation(list(held), layout.target, runner, scales)
        best = _search(validation, validation.after(_Trial((), tuple(states))))
        for change in best.changes:
            state = change(state)
        state = replace(state, calibration=best.calibration)
    return replace(state, model=state.model.fitted(_FINE))


def _default_scales(layout: Layout) -> Scales:
    """Each of many columns is expected to matter less, and less again beside signed ones."""
    main = -np.log(max(len(layout.terms), 1) / 10) / 4 - (1.3 if layout.signed.size else 0.0)
    return Scales(main=main, interaction=main - 1)


def _search(validation: _Validation, best: _Trial) -> _Trial:
    best = validation.tuned(best, "main")
    if best.states[0].model.layout.nonlinear.any():
        best = validation.tuned(best, "nonlinear")
    best = _with_interactions(validation, validation.better(best, _adapt))
    if best.n_interactions:
        best = validation.tuned(best, "main")
    return validation.tuned(validation.better(best, _adapt), "main", "interaction")


def _with_interactions(validation: _Validation, best: _Trial) -> _Trial:
    trial, most = best, max(2, len(best.states[0].model.layout.terms) // 4)
    for number in range(_ROUNDS):
        if validation.runner.expired():
            break
        scale = trial.scales.interaction if number else trial.scales.main - 1
        grown = validation.after(trial, _rescale(interaction=scale), _grow(most << number))
        if grown.n_interactions == trial.n_interactions:
            break
        trial = validation.tuned(grown, "interaction")
        if trial.loss < best.loss - min(_LEAST_GAIN, _LEAST_SHARE * best.loss):
            best = trial
        elif number:  # the first round is too small to give up on
            break
    return best


def log_factors(state: State) -> Factors:
    """The class scores after calibration, as a table for each term."""
    model, scale = state.model, state.calibration.inverse_temperature
    layout, target = model.layout, model.layout.target
    tables = np.split(layout.tables(model.point) @ layout.contrasts.T, layout.first_cells[1:])
    factors: Factors = {(target,): layout.contrasts @ layout.split(model.point)[0]}
    for term, table in zip(layout.tabled, tables[:-1], strict=True):
        nodes = tuple(sorted((*term, target)))
        factor = np.moveaxis(table.reshape(*model.data.shape(term), -1), -1, nodes.index(target))
        factors[nodes] = factors.get(nodes, 0) + factor
    factors = {nodes: scale * factor for nodes, factor in factors.items()}
    factors[(target,)] += (state.calibration.share_weight - scale) * model.log_shares
    return factors
