"""Averaging over wider and narrower priors, and calibrating the logits.

Laplace's evidence prefers too narrow a prior where the classes are nearly separable, and the mode
is too sure where rows are few. Folds judge both. They follow from the sorted rows, so no seed
matters. No prior is picked: an average of logits is still a sum of terms, and keeps every sign.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import softmax

from bnlearn_clr._core.running import Result, Runner
from bnlearn_clr._cpd_factory.losses import SmoothLoss, logits_of
from bnlearn_clr._cpd_factory.models.prior import PSEUDO_ROWS
from bnlearn_clr._data.data import Data
from bnlearn_clr._terms.fitting.draws import draws
from bnlearn_clr._terms.fitting.prior import Prior
from bnlearn_clr._terms.fitting.regression import ROUGH, Regression


@dataclass(frozen=True)
class _Rescaling:
    """Factors on the prior variances (see `Prior.widened`), and their odds before the folds."""

    factors: tuple[float, float, float]
    odds: float
    n_concentrations: int = 0

    def fitted(self, model: Regression, prior: Prior, tolerance: float) -> Regression:
        prior = prior.widened(*self.factors)
        for _ in range(self.n_concentrations):
            model = model.fitted(ROUGH, prior)
            prior = prior.concentrated(model.point, model.information)
        return model.fitted(tolerance, prior)


_PLAIN = _Rescaling((1, 1, 1), odds=2)
_RESCALINGS = (
    _Rescaling((0.25, 0.25, 0.25), odds=3),
    _Rescaling((0.7, 0.1, 0.1), odds=4),
    _PLAIN,
    _Rescaling((8, 1, 1), odds=2),
    _Rescaling((1, 8, 1), odds=3),
)
# With more rows to a column than this, the evidence finds the few that matter by itself.
_SPARSE, _SPARSE_ROWS = _Rescaling((2, 2, 1), odds=1, n_concentrations=3), 10
# Interactions were found on all the rows, so the folds flatter them, unless the rows are many.
_RICH, _MANY_ROWS = _Rescaling((2, 6, 6), odds=1), 2500
# All the error in the coefficients costs half a nat for each degree of freedom. With this many rows
# to each, that is a thousandth of a nat per row, and no prior could win back much of it.
_AMPLE, _AMPLE_ROWS = 500, 50_000
_ENOUGH_HELD_ROWS, _MOST_HELD_ROWS = 1000, 25_000
# The noise of a held-out loss L grows as its root. A prior's weight falls by a factor e for each
# _NOISE * sqrt(L + 1) nats that it loses.
_NOISE = 0.6
_LOG_INVERSE_TEMPERATURES = np.linspace(-1.2, 0.8, 21)
# That logarithm has a Student prior: its precision near the centre, and the power of its tails,
# which give way where held-out rows are all but separated.
_PRECISION, _TAIL = 15.0, 4.0
_SHIFT_PRECISION = 20.0  # of each class's shift
_FEWEST_ROWS = 15  # for folds
# With fewer rows, a column or an interaction that stands out is likely chance.
FEWEST_TO_SELECT = 25
_LEAST_WEIGHT = 0.02
# Relative tolerances of the last fit. Under signs the progress is uneven, so that a few poor steps
# could end it too soon.
_FINE, _FINE_SIGNED = 1e-4, 1e-5


@dataclass(frozen=True)
class Average:
    """`tables` is (cells, logits). `model` is the heaviest fit, with the worst residual, and with
    the mean prior. `points` and `weights` are those of all the fits."""

    tables: np.ndarray
    model: Regression
    points: np.ndarray
    weights: np.ndarray
    effective_df: float

    @property
    def point(self) -> np.ndarray:
        return np.tensordot(self.weights, self.points, 1)

    @cached_property
    def draws(self) -> np.ndarray:
        """Departures of the coefficients: Laplace's, plus those of the fits from their mean."""
        within, between = draws(self.model, self.effective_df), self.points - self.point
        spots = (np.arange(within.shape[1]) + 0.5) / within.shape[1]
        return within + between[self.weights.cumsum().searchsorted(spots)].swapaxes(0, 1)


@dataclass(frozen=True)
class _HeldOut:
    """`logits` is (priors, rows, logits), less the `baseline`: those of the class frequencies."""

    rows: Data
    loss: SmoothLoss
    logits: np.ndarray
    baseline: np.ndarray

    def losses(self) -> np.ndarray:
        """As (priors, inverse temperatures)."""
        factors = np.exp(_LOG_INVERSE_TEMPERATURES)
        return np.array(
            [[self.loss(self.rows, f * x + self.baseline) for f in factors] for x in self.logits]
        )

    def shift(self, factors: np.ndarray) -> np.ndarray:
        """What the logits must gain for each class's mean risk to be its frequency.

        A temperature draws the logits to the baseline, which lowers a rare class's mean risk.
        """
        logits, n = np.tensordot(factors, self.logits, 1) + self.baseline, len(self.baseline)
        shift, precision = np.zeros(n), _SHIFT_PRECISION * (np.eye(n) - 1 / (n + 1))
        # A bound on the curvature in place of the Hessian makes every step a safe one.
        for _ in range(8):
            hessian = self.loss.hessian(self.rows, moved := logits + shift)
            self.loss(self.rows, moved)
            expected = hessian.weights @ hessian.probabilities
            bound = np.diag(expected) - np.outer(expected, expected) / (expected.sum() + 1e-300)
            shift -= np.linalg.solve(bound[1:, 1:] + precision, moved.sum(0) + precision @ shift)
        return shift


def averaged(model: Regression, effective_df: float, runner: Runner) -> Average:
    rescalings = _rescalings(model.data.total, len(model.data.variables), effective_df)
    held_out = _held_out(model, rescalings, runner)
    expected = _expected_log_inverse_temperature(model, effective_df)
    away = _LOG_INVERSE_TEMPERATURES - expected
    losses = held_out.losses() + _TAIL * np.log1p(_PRECISION * away**2 / 2 / _TAIL)
    weights = _weights(rescalings, losses.min(axis=1))
    inverse_temperatures = softmax(-losses, axis=1) @ np.exp(_LOG_INVERSE_TEMPERATURES)
    if not held_out.rows.n_rows and model.data.total >= _FEWEST_ROWS:
        # The rows are ample, or time is up. The prior's mean would make the logits 4% too large.
        inverse_temperatures = np.full(len(rescalings), np.exp(expected))
    factors, kept = weights * inverse_temperatures, np.flatnonzero(weights)
    fine = _FINE_SIGNED if model.prior.signs else _FINE
    fits = _each(model, runner, lambda k: rescalings[k].fitted(model, model.prior, fine), kept)
    tables = np.tensordot(factors[kept], [fit.tables for fit in fits], 1)
    tables[0] += (1 - factors.sum()) * held_out.baseline + held_out.shift(factors)
    main, worst = fits[weights[kept].argmax()], max(fit.solution.residual for fit in fits)
    prior = model.prior.among([fit.prior for fit in fits], weights[kept])
    main = replace(main, prior=prior, solution=replace(main.solution, residual=worst))
    points = np.array([fit.point for fit in fits])
    points[:, 1:] *= inverse_temperatures[kept, None, None]  # but for the intercept
    return Average(tables, main, points, weights[kept], effective_df)


def _each(
    model: Regression, runner: Runner, fit: Callable[[int], Result], numbers: Iterable[int]
) -> list[Result]:
    """The threads share out the fits, or each fit's blocks if it has several."""
    return runner.map(fit, numbers) if len(model.data.blocks) == 1 else [*map(fit, numbers)]


def _rescalings(n_rows: float, n_columns: int, effective_df: float) -> list[_Rescaling]:
    if n_rows >= max(_AMPLE_ROWS, _AMPLE * effective_df):
        return [_PLAIN]
    rescalings = [*_RESCALINGS]
    if FEWEST_TO_SELECT <= n_rows < _SPARSE_ROWS * n_columns:
        rescalings.append(_SPARSE)
    if n_rows >= _MANY_ROWS:
        rescalings.append(_RICH)
    return rescalings


def _expected_log_inverse_temperature(model: Regression, effective_df: float) -> float:
    """Averaging a logit over a variance v is like dividing it by sqrt(1 + pi v / 8).

    A new row's v is a training row's, df / curvature, over 1 - leverage. As the columns come to
    outnumber the rows, a new row lies where none was, and the leverage goes to its cap.
    """
    n_rows, hessian = model.data.total, model.hessian
    curvature = hessian.weights @ (1 - (hessian.probabilities**2).sum(axis=1)) / 2 + 0.5
    crowding = (len(model.data.variables) / n_rows) ** 2 / 2
    leverage = min(max(effective_df / model.point.shape[1] / n_rows, crowding), 0.9)
    return -np.log1p(np.pi * effective_df / curvature / (1 - leverage) / 8) / 2


def _weights(rescalings: list[_Rescaling], losses: np.ndarray) -> np.ndarray:
    noise = _NOISE * np.sqrt(losses.min() + 1)
    weights = softmax(np.log([rescaling.odds for rescaling in rescalings]) - losses / noise)
    weights[weights < _LEAST_WEIGHT] = 0
    return weights / weights.sum()


def _held_out(model: Regression, rescalings: list[_Rescaling], runner: Runner) -> _HeldOut:
    """It holds no rows if they are too few, if there is nothing to choose, or if time is up."""
    data, counts = model.data, model.data.count_table([model.target])
    baseline = logits_of(np.log(counts + max(PSEUDO_ROWS / len(counts), 0.5)))
    n_folds = 5 if data.total < _MANY_ROWS else max(4, data.n_rows // _MOST_HELD_ROWS)
    folds = range(min(n_folds, math.ceil(_ENOUGH_HELD_ROWS * n_folds / data.n_rows)))
    if data.total < _FEWEST_ROWS or len(rescalings) == 1 or runner.expired():
        none = np.zeros((len(rescalings), 0, len(baseline)))
        return _HeldOut(Data.without_rows(data.variables), model.loss, none, baseline)
    runner.tick("Averaging")
    by_fold = _each(model, runner, lambda k: _fold(model, rescalings, k, n_folds), folds)
    held, logits = zip(*by_fold, strict=True)
    return _HeldOut(Data.joined(*held), model.loss, np.hstack(logits) - baseline, baseline)


def _fold(
    model: Regression, rescalings: list[_Rescaling], fold: int, n_folds: int
) -> tuple[Data, np.ndarray]:
    """A fold's rows, and their logits from fits to the rest, as (priors, rows, logits)."""
    held = Data.joined(*model.data.blocks.gather(_part, model.target, fold, n_folds, True))
    fit, logits = model.on(model.data.mapped(_part, model.target, fold, n_folds, False)), []
    for rescaling in rescalings:
        fit = rescaling.fitted(fit, model.prior, ROUGH)
        logits.append(fit.logits(held))
    return held, np.array(logits)


def _part(block: Data, target: int, fold: int, n_folds: int, held: bool) -> Data:
    """A fold, or the rest. Class by class, the rows' units of weight are dealt out in turn."""
    order, weights = np.argsort(block.codes[target], kind="stable"), np.empty(block.n_rows)
    rounds, rest = np.divmod(np.append(0, np.cumsum(block.weights[order])), n_folds)
    weights[order] = np.diff(rounds + np.clip(rest - fold, 0, 1)).round(9)
    weights = weights if held else (block.weights - weights).round(8).clip(0)
    return replace(block.take(np.flatnonzero(weights)), weights=weights[weights != 0])
