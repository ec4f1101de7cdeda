"""Averaging over wider and narrower priors, and calibrating the scores.

Laplace's evidence prefers too narrow a prior where the classes are nearly separable, and the mode
is too sure where rows are few. Folds judge both. They follow from the sorted rows, so no seed
matters. No width is picked: an average of class scores is still log-linear, and keeps every sign.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from bnlearn_clr._core.kernels.terms import log_loss
from bnlearn_clr._core.running import Result, Runner
from bnlearn_clr._core.special import softmax
from bnlearn_clr._cpd_factory.models.prior import PSEUDO_ROWS
from bnlearn_clr._data.data import Data
from bnlearn_clr._terms.fitting.draws import draws
from bnlearn_clr._terms.fitting.model import Model
from bnlearn_clr._terms.fitting.prior import Prior


@dataclass(frozen=True)
class _Width:
    """Factors on the variances (see `Prior.widened`), and their odds before the folds speak."""

    factors: tuple[float, float, float]
    odds: float
    n_concentrations: int = 0

    def fitted(self, model: Model, prior: Prior, tolerance: float) -> Model:
        prior = prior.widened(*self.factors)
        for _ in range(self.n_concentrations):
            model = model.fitted(ROUGH, prior)
            prior = prior.concentrated(model.point, model.information)
        return model.fitted(tolerance, prior)


_PLAIN = _Width((1, 1, 1), odds=2)
# Chosen among ten on the benchmark sets.
_WIDTHS = (
    _Width((0.25, 0.25, 0.25), odds=3),
    _Width((0.7, 0.1, 0.1), odds=4),
    _PLAIN,
    _Width((8, 1, 1), odds=2),
    _Width((1, 8, 1), odds=3),
)
# With more rows to a column than this, the evidence finds the few that matter by itself.
_SPARSE, _SPARSE_ROWS = _Width((2, 2, 1), odds=1, n_concentrations=3), 10
# Interactions were found on all the rows, so the folds flatter them, unless the rows are many.
_RICH, _MANY_ROWS = _Width((2, 6, 6), odds=1), 2500
# All the error in the coefficients costs freedom / 2 nats. With this many rows to each, that is a
# thousandth of a nat per row, and no width could win back more than a part of it.
_AMPLE, _AMPLE_ROWS = 500, 50_000
_ENOUGH_HELD_ROWS, _MOST_HELD_ROWS = 1000, 25_000
# The noise of a held-out loss L grows as its root. A width's weight falls by a factor e for each
# _NOISE * sqrt(L + 1) nats that it loses.
_NOISE = 0.6
_LOG_SHARPENINGS = np.linspace(-1.2, 0.8, 21)
# The logarithm of the inverse temperature has a Student prior: its precision near the centre, and
# the power of its tails, which give way where held-out rows are all but separated.
_PRECISION, _TAIL = 15.0, 4.0
_SHIFT_PRECISION = 20.0  # of each class's shift
_FEWEST_ROWS = 15  # for folds
# With fewer rows, a column or an interaction that stands out is likely chance.
FEWEST_TO_SELECT = 25
_LEAST_WEIGHT = 0.02
# Relative tolerances: of a fit that only serves the next step, and of the last. Under signs the
# progress is uneven, so that a few poor steps could end the last fit too soon.
ROUGH, _FINE, _FINE_SIGNED = 1e-3, 1e-4, 1e-5


@dataclass(frozen=True)
class Average:
    """`tables` is (cells, classes). `model` is the heaviest fit, with the worst residual, and with
    the mean width of the prior. `points` and `weights` are those of all the fits."""

    tables: np.ndarray
    model: Model
    points: np.ndarray
    weights: np.ndarray
    freedom: float

    def draws(self) -> np.ndarray:
        """Departures of the coefficients: Laplace's, plus those of the fits from their mean."""
        within = draws(self.model, self.freedom)
        between = self.points - np.tensordot(self.weights, self.points, 1)
        spots = (np.arange(within.shape[1]) + 0.5) / within.shape[1]
        return within + between[self.weights.cumsum().searchsorted(spots)].swapaxes(0, 1)


@dataclass(frozen=True)
class _HeldOut:
    """`scores` is (widths, rows, classes), less the logarithms of the `counts` of the classes."""

    scores: np.ndarray
    classes: np.ndarray
    weights: np.ndarray
    counts: np.ndarray

    def losses(self) -> np.ndarray:
        """As (widths, inverse temperatures)."""
        scores, logs = self.scores[..., 1:] - self.scores[..., :1], np.log(self.counts)
        given = len(logs) - 1, self.classes, self.weights
        factors, base = np.exp(_LOG_SHARPENINGS), logs[1:] - logs[0]
        return np.array([[log_loss(f * own + base, *given) for f in factors] for own in scores])

    def shift(self, factors: np.ndarray) -> np.ndarray:
        """What each class's score must gain for its mean risk to be its share.

        Softening draws the log-odds to those of the shares, which lowers a rare class's mean risk.
        """
        scores = np.tensordot(factors, self.scores, 1) + np.log(self.counts)
        shift = np.zeros(len(self.counts))
        seen = np.bincount(self.classes, self.weights, len(shift))
        for _ in range(8):
            expected = self.weights @ softmax(scores + shift, axis=1)
            shift += (seen - expected - _SHIFT_PRECISION * shift) / (expected + _SHIFT_PRECISION)
        return shift


def averaged(model: Model, freedom: float, runner: Runner) -> Average:
    """`freedom` is the number of coefficients that the rows pin down."""
    widths = _widths(model.data.total, len(model.data.variables), freedom)
    held_out = _held_out(model, widths, runner)
    expected = _expected_sharpening(model, freedom)
    away = _LOG_SHARPENINGS - expected
    losses = held_out.losses() + _TAIL * np.log1p(_PRECISION * away**2 / 2 / _TAIL)
    weights = _weights(widths, losses.min(axis=1))
    inverse_temperatures = softmax(-losses, axis=1) @ np.exp(_LOG_SHARPENINGS)
    if not held_out.weights.size and model.data.total >= _FEWEST_ROWS:
        # The rows are ample, or time is up. The prior's mean would sharpen the scores by 4%.
        inverse_temperatures = np.full(len(widths), np.exp(expected))
    factors = weights * inverse_temperatures
    kept = np.flatnonzero(weights)
    fine = _FINE_SIGNED if model.prior.signs else _FINE
    fits = _each(model, runner, lambda own: widths[own].fitted(model, model.prior, fine), kept)
    tables = np.tensordot(factors[kept], [fit.tables for fit in fits], 1)
    tables[0] += (1 - factors.sum()) * np.log(held_out.counts) + held_out.shift(factors)
    main, worst = fits[weights[kept].argmax()], max(fit.solution.residual for fit in fits)
    prior = model.prior.among([fit.prior for fit in fits], weights[kept])
    solution = replace(main.solution, residual=worst)
    points = np.array([fit.point for fit in fits])
    points[:, 1:] *= inverse_temperatures[kept, None, None]  # but for the intercept
    return Average(
        tables, replace(main, prior=prior, solution=solution), points, weights[kept], freedom
    )


def _each(
    model: Model, runner: Runner, fit: Callable[[int], Result], numbers: Iterable[int]
) -> list[Result]:
    """The threads share out the fits, or each fit's blocks if it has several."""
    return runner.map(fit, numbers) if len(model.data.blocks) == 1 else [*map(fit, numbers)]


def _widths(n_rows: float, n_columns: int, freedom: float) -> list[_Width]:
    if n_rows >= max(_AMPLE_ROWS, _AMPLE * freedom):
        return [_PLAIN]
    widths = [*_WIDTHS]
    if FEWEST_TO_SELECT <= n_rows < _SPARSE_ROWS * n_columns:
        widths.append(_SPARSE)
    if n_rows >= _MANY_ROWS:
        widths.append(_RICH)
    return widths


def _expected_sharpening(model: Model, freedom: float) -> float:
    """Averaging a logit over a variance v is like dividing it by sqrt(1 + pi v / 8).

    A new row's v is a training row's, freedom / curvature, over 1 - leverage. As the columns come
    to outnumber the rows, a new row lies where none was, and the leverage goes to its cap.
    """
    n_rows = model.data.total
    curvature = model.sample.weights @ (1 - (model.shares**2).sum(axis=1)) / 2 + 0.5
    crowding = (len(model.data.variables) / n_rows) ** 2 / 2
    leverage = min(max(freedom / model.point.shape[1] / n_rows, crowding), 0.9)
    return -np.log1p(np.pi * freedom / curvature / (1 - leverage) / 8) / 2


def _weights(widths: list[_Width], losses: np.ndarray) -> np.ndarray:
    noise = _NOISE * np.sqrt(losses.min() + 1)
    weights = softmax(np.log([width.odds for width in widths]) - losses / noise)
    weights[weights < _LEAST_WEIGHT] = 0
    return weights / weights.sum()


def _held_out(model: Model, widths: list[_Width], runner: Runner) -> _HeldOut:
    """It holds no rows if they are too few, if there is nothing to choose, or if time is up."""
    data, counts = model.data, model.data.count_table([model.target])
    counts = counts + max(PSEUDO_ROWS / len(counts), 0.5)
    n_folds = 5 if data.total < _MANY_ROWS else max(4, data.n_rows // _MOST_HELD_ROWS)
    folds = range(min(n_folds, math.ceil(_ENOUGH_HELD_ROWS * n_folds / data.n_rows)))
    if data.total < _FEWEST_ROWS or len(widths) == 1 or runner.expired():
        none = np.zeros((len(widths), 0, len(counts)))
        return _HeldOut(none, np.zeros(0, np.int16), np.zeros(0), counts)
    runner.tick("Averaging")
    held, scores = zip(
        *_each(model, runner, lambda k: _scores(model, widths, k, n_folds), folds), strict=True
    )
    rows = Data.joined(*held)
    return _HeldOut(
        np.hstack(scores) - np.log(counts), rows.codes[model.target], rows.weights, counts
    )


def _scores(model: Model, widths: list[_Width], fold: int, n_folds: int) -> tuple[Data, np.ndarray]:
    """A fold's rows, and their scores from fits to the rest, as (widths, rows, classes)."""
    held = Data.joined(*model.data.blocks.gather(_part, model.target, fold, n_folds, True))
    fit, logits = model.on(model.data.mapped(_part, model.target, fold, n_folds, False)), []
    for width in widths:
        fit = width.fitted(fit, model.prior, ROUGH)
        logits.append(fit.layout.cells.sums(held, fit.logit_tables))
    return held, np.array(logits) @ model.to_scores


def _part(block: Data, target: int, fold: int, n_folds: int, held: bool) -> Data:
    """A fold, or the rest. Class by class, the rows' units of weight are dealt out in turn."""
    order, weights = np.argsort(block.codes[target], kind="stable"), np.empty(block.n_rows)
    rounds, rest = np.divmod(np.append(0, np.cumsum(block.weights[order])), n_folds)
    weights[order] = np.diff(rounds + np.clip(rest - fold, 0, 1)).round(9)
    weights = weights if held else (block.weights - weights).round(8).clip(0)
    return replace(block.take(np.flatnonzero(weights)), weights=weights[weights != 0])
