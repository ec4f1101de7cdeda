"""Averaging over wider and narrower priors, and softening or sharpening the scores.

Laplace's evidence prefers too narrow a prior where the classes are nearly separable, and the mode
is too sure where rows are few. Folds judge both. They follow from the sorted rows, so no seed
matters. No width is picked: an average of class scores is still log-linear, and keeps every sign.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import log_softmax, softmax

from bnlearn_clr._base.running import Runner
from bnlearn_clr._cpd_factory.models.prior import PSEUDO_ROWS
from bnlearn_clr._loglinear.model import Model
from bnlearn_clr._loglinear.prior import Prior

# Factors on the variances (see `Prior.widened`), and the odds of each before the folds speak.
_WIDTHS = {(0.25, 0.25): 4, (0.7, 0.1): 4, (1, 1): 7, (1, 5): 2, (4, 3): 2, (16, 8): 1}
_NATS = 10.0  # of held-out loss lower a width's weight by a factor e: folds are a noisy judge
_LOG_SHARPENINGS = np.linspace(-1.2, 0.8, 21)
_PRECISION = 30.0  # of the logarithm of the inverse temperature
_LEAST_WEIGHT = 0.02
# Relative tolerances: of a fit that only serves the next step, and of the last.
ROUGH, _FINE = 1e-3, 1e-5


@dataclass(frozen=True)
class Average:
    """`tables` is (cells, classes). `model` is the heaviest fit, with the worst residual."""

    tables: np.ndarray
    model: Model


def averaged(model: Model, freedom: float, runner: Runner) -> Average:
    """`freedom` is the number of coefficients that the rows pin down."""
    priors = [model.prior.widened(*width) for width in _WIDTHS]
    counts = model.data.count_table([model.target])
    shares = np.log(counts + max(PSEUDO_ROWS / len(counts), 0.5))
    # Averaging a logit over a variance v is like dividing it by sqrt(1 + pi v / 8).
    curvature = model.data.weights @ (1 - (model.shares**2).sum(axis=1)) / 2 + 0.5
    # A new row's v is a training row's, freedom / curvature, over 1 - leverage.
    leverage = min(freedom / model.point.shape[1] / model.data.weights.sum(), 0.8)
    expected = -np.log1p(np.pi * freedom / curvature / (1 - leverage) / 8) / 2
    losses = np.tile(_PRECISION * (_LOG_SHARPENINGS - expected) ** 2 / 2, (len(priors), 1))
    if not runner.expired():
        runner.tick("Averaging")
        losses += sum(runner.map(lambda held: _losses(model, held, priors, shares), _folds(model)))
    inverse_temperatures = softmax(-losses, axis=1) @ np.exp(_LOG_SHARPENINGS)
    weights = softmax(np.log([*_WIDTHS.values()]) - losses.min(axis=1) / _NATS)
    kept = np.flatnonzero(weights > _LEAST_WEIGHT)
    weights = weights[kept] / weights[kept].sum()
    fits = runner.map(lambda own: replace(model, prior=priors[own]).fitted(_FINE), kept)
    factors = weights * inverse_temperatures[kept]
    tables = np.tensordot(factors, [fit.tables for fit in fits], 1)
    tables[0] += (1 - factors.sum()) * shares
    main, worst = fits[weights.argmax()], max(fit.solution.residual for fit in fits)
    return Average(tables, replace(main, solution=replace(main.solution, residual=worst)))


def _folds(model: Model) -> list[np.ndarray]:
    """Each fold's weight on each row. Class by class, the rows' units are dealt out in turn."""
    weights, order = model.data.weights, np.argsort(model.classes, kind="stable")
    n_folds = 5 if weights.sum() < 2500 else 4
    rounds, rest = np.divmod(np.append(0, np.cumsum(weights[order])), n_folds)
    held = np.empty((n_folds, len(order)))
    held[:, order] = np.diff(rounds + np.clip(rest - np.arange(n_folds)[:, None], 0, 1), axis=1)
    return list(held.round(9)[: n_folds if model.data.n_rows < 10_000 else 1])


def _losses(model: Model, held: np.ndarray, priors: list[Prior], shares: np.ndarray) -> np.ndarray:
    """A fold's held-out loss, as (priors, inverse temperatures)."""
    rest, rows = (model.data.weights - held).round(8).clip(0), np.flatnonzero(held)
    losses = np.zeros((len(priors), len(_LOG_SHARPENINGS)))
    if not (rest.any() and len(rows)):
        return losses
    fit, truth = model.on(rest), (np.arange(len(rows)), model.classes[rows])
    for own, prior in zip(losses, priors, strict=True):
        fit = replace(fit, prior=prior).fitted(ROUGH)
        scores = fit.layout.sum_tables(fit.tables, model.cells[rows]) - shares
        for place, factor in enumerate(np.exp(_LOG_SHARPENINGS)):
            own[place] = -held[rows] @ log_softmax(factor * scores + shares, axis=1)[truth]
    return losses
