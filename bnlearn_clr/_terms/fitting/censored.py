"""From a fit to censored follow-up, to an ordinary model of the event by a horizon."""

from dataclasses import replace

import numpy as np
from scipy.linalg import eigh

from bnlearn_clr._cpd_factory.losses import Multinomial
from bnlearn_clr._cpd_factory.proportional_odds import ProportionalOdds
from bnlearn_clr._data.data import Data, Dataset
from bnlearn_clr._data.intervals import Intervals
from bnlearn_clr._terms.baseline import Baseline
from bnlearn_clr._terms.fitting.fit import TermFit, coefficient_draws
from bnlearn_clr._terms.fitting.laplace import Laplace
from bnlearn_clr._terms.fitting.regression import Regression
from bnlearn_clr._terms.model import BasisTerm

_LEAST_LEFT = 0.02  # of the offsets' precision; the solver is too rough to tell less from none


def at_horizon(
    found: TermFit, data: Dataset, intervals: Intervals, horizon: float
) -> tuple[TermFit, Dataset]:
    """Also return the rows, with the class that the model gives them and without their follow-up.

    Averaging has moved the logits, so the offsets are fitted once more.
    """
    average, regression, n = found.average, found.regression, intervals.n_until(horizon)
    assert isinstance(regression.loss, ProportionalOdds)
    blocks, target = regression.data.blocks, regression.target
    logits = blocks.map(regression.expansion.stack.gather, average.tables)
    loss = regression.loss.given(blocks, logits, average.tables[0, 0])
    rows = data.mapped(_completed, loss, logits, target, n).visible

    shift = loss.offsets[n - 1]
    departures, followers = _offset_draws(regression, n - 1, average.draws.shape[1])
    model = replace(
        found.model,
        terms=(*found.model.terms, BasisTerm((), np.array([shift]))),
        uncertainty=coefficient_draws(regression, rows, average.draws + followers),
        baseline=Baseline(intervals, loss.offsets - shift, departures),
    )
    tables, point = average.tables.copy(), regression.point.copy()
    tables[0] += shift
    point[0] += shift / regression.to_logits[0]
    solution, whole = replace(regression.solution, point=point), rows.with_blank_states()
    plain = replace(regression, data=whole, loss=Multinomial(target), solution=solution)
    return replace(found, model=model, average=replace(average, tables=tables, model=plain)), rows


def _completed(
    block: Data, loss: ProportionalOdds, logits: np.ndarray, target: int, n: int
) -> Data:
    """A row that was censored too soon is split between the classes."""
    risks = loss.known_risks(block, logits, n)
    split = block.weights * np.array([1 - risks, risks])
    classes, places = np.nonzero(split)
    rows = replace(block.take(places), weights=split[classes, places])
    rows.codes[target] = classes
    return rows


def _offset_draws(model: Regression, held: int, n_draws: int) -> tuple[np.ndarray, np.ndarray]:
    """Draws of the offsets, and how the coefficients follow them. Those were drawn with all fixed.

    If the joint precision of coefficients and offsets is [[A, C], [C', D]], then the offsets alone
    have D - C' A^-1 C, and move the coefficients by -A^-1 C. The intercept stands for the one that
    is `held`.
    """
    loss, sample, expansion = model.loss, model.sample, model.expansion
    assert isinstance(loss, ProportionalOdds)
    free, logits = np.arange(len(loss.offsets)) != held, model.logits(sample)
    departures = np.zeros((len(free), n_draws))
    if not free.any():
        return departures, np.zeros(())
    alone = loss.in_offsets(sample.blocks, sample.blocks.map(model.logits))[2][np.ix_(free, free)]
    by_cell = expansion.stack.scatter(sample, loss.mixed_curvatures(sample, logits)[:, free])
    mixed, laplace = expansion.by_function(by_cell) * model.to_logits, Laplace(model)
    pulls = (laplace.deviations * laplace.solve(laplace.deviations * mixed[..., None]))[..., 0]
    taken, axes = eigh((mixed.T @ pulls + pulls.T @ mixed) / 2, alone)
    noise = np.random.default_rng(0).standard_normal((len(taken), n_draws))
    departures[free] = (
        (axes / np.sqrt(np.maximum(1 - taken, _LEAST_LEFT)))
        @ axes.T
        @ (np.linalg.cholesky(alone) @ noise)
    )
    return departures, -(pulls @ departures[free])[..., None]
