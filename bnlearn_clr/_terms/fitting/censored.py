"""From a fit to censored follow-up, to an ordinary model of the event by a horizon."""

from dataclasses import replace

import numpy as np

from bnlearn_clr._cpd_factory.losses import Multinomial
from bnlearn_clr._cpd_factory.proportional_odds import ProportionalOdds
from bnlearn_clr._data.data import Data, Dataset
from bnlearn_clr._data.intervals import Intervals
from bnlearn_clr._network.revision import Revision
from bnlearn_clr._terms.baseline import Baseline
from bnlearn_clr._terms.fitting.fit import TermFit, coefficient_draws
from bnlearn_clr._terms.fitting.laplace import Laplace
from bnlearn_clr._terms.fitting.odds_rate import Lines
from bnlearn_clr._terms.fitting.regression import Regression
from bnlearn_clr._terms.revising.applying import revised_terms

_LEAST_LEFT = 0.02  # of the offsets' precision; the solver is too rough to tell less from none


def proportional_odds(data: Dataset, target: int, n_intervals: int) -> ProportionalOdds:
    """The loss of the follow-up until the horizon. Effects often wane, so later events mislead.

    A regression starts from the log-odds of the classes.
    """
    centre = np.diff(np.log(data.count_table([target]) + 0.5))[0]
    return ProportionalOdds.of(data, n_intervals, centre)


def at_horizon(found: TermFit, data: Dataset, intervals: Intervals) -> tuple[TermFit, Dataset]:
    """Also return the rows, with the class that the model gives them and without their follow-up.

    Averaging has moved the logits, so the offsets are fitted once more.
    """
    average, regression, target = found.average, found.regression, found.regression.target
    whole, sample, gather = regression.data, regression.sample, regression.expansion.stack.gather
    assert isinstance(regression.loss, ProportionalOdds)
    loss = regression.loss.refitted(whole, regression.expansion.stack, average.tables)
    fair = replace(sample, weights=sample.weights * sample.n_rows / whole.n_rows)
    revision = _revision(Lines.fit(loss, fair, gather(sample, average.tables)), loss.offsets[-1])
    tables = revision.slope * average.tables
    tables[0] += revision.intercept

    logits = whole.blocks.map(gather, tables)
    early = replace(loss, offsets=loss.offsets - loss.offsets[-1])
    shifts = early.given(whole, logits, tables[0, 0]).extended(whole, logits).offsets
    shifts = shifts - shifts[len(loss.offsets) - 1]
    rows = data.mapped(_completed, early, logits, target).visible

    longer = loss.extended(whole, whole.blocks.map(gather, average.tables))
    draws, departures = _with_free_offsets(
        regression, regression.loss, longer, average.draws[..., 0]
    )
    uncertainty = coefficient_draws(regression, rows, draws[..., None])
    model = replace(
        revised_terms(found.model, revision),
        uncertainty=uncertainty.revised(revision, found.model.link, seed=0),
        baseline=Baseline(intervals, shifts, departures),
    )
    point = revision.slope * regression.point
    point[0] += revision.intercept / regression.to_logits[0]
    solution, whole = replace(regression.solution, point=point), rows.with_blank_states()
    plain = replace(regression, data=whole, loss=Multinomial(target), solution=solution)
    return replace(found, model=model, average=replace(average, tables=tables, model=plain)), rows


def _revision(lines: Lines, offset: float) -> Revision:
    """The average of the lines. Each counts by how it differs from that of proportional odds, as
    all overstate the slope on the rows of the fit. Their spread and scatter are the doubt."""
    slopes = lines.slopes / lines.slopes[0]
    intercepts = lines.intercepts + slopes * (offset - lines.intercepts[0])
    slope, intercept = lines.probabilities @ slopes, lines.probabilities @ intercepts
    errors = np.column_stack([slopes / slope - 1, intercepts - intercept * slopes / slope])
    scatter = [0, np.sqrt(lines.probabilities @ lines.scatters)]
    doubt = np.vstack([np.sqrt(lines.probabilities)[:, None] * errors, scatter])
    return Revision(slope, np.array([intercept]), doubt)


def _completed(block: Data, loss: ProportionalOdds, logits: np.ndarray, target: int) -> Data:
    places, classes, weights = loss.completed(block, logits)
    rows = replace(block.take(places), weights=weights)
    rows.codes[target] = classes
    return rows


def _with_free_offsets(
    model: Regression, loss: ProportionalOdds, longer: ProportionalOdds, draws: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """From draws of the coefficients under fixed offsets, to joint draws of the two.

    If their joint precision is [[A, C], [C', D]], then the offsets alone have D - C' A^-1 C, and
    move the coefficients by -A^-1 C. The intercept stands for the offset at the horizon. Later
    offsets were fitted with all the rest held, so they follow it by -D^-1 C'.
    """
    n, laplace = len(loss.offsets), Laplace(model)
    early, late = slice(n - 1), slice(n, None)
    noise = np.random.default_rng(0).standard_normal((len(longer.offsets), draws.shape[1]))
    offsets = np.zeros(noise.shape)
    if n > 1:
        mixed, alone = _precisions(model, loss)
        mixed, root = mixed[:, early], np.linalg.cholesky(np.linalg.inv(alone[early, early]))
        scaled = laplace.deviations * (mixed @ root)[..., None]
        solved = laplace.solve(scaled)
        taken, axes = np.linalg.eigh(scaled[..., 0].T @ solved[..., 0])
        unit = (axes / np.sqrt(np.maximum(1 - taken, _LEAST_LEFT))) @ axes.T @ noise[early]
        draws, offsets[early] = draws - (laplace.deviations * solved)[..., 0] @ unit, root @ unit
    mixed, alone = _precisions(model, longer)
    pulls = (
        np.linalg.cholesky(alone[late, late]) @ noise[late]
        - (mixed.T @ draws + alone @ offsets)[late]
    )
    offsets[late] = np.linalg.solve(alone[late, late], pulls)
    return draws, offsets


def _precisions(model: Regression, loss: ProportionalOdds) -> tuple[np.ndarray, np.ndarray]:
    """C as (functions, offsets), and D."""
    sample, expansion = model.sample, model.expansion
    by_cell = expansion.stack.scatter(sample, loss.mixed_curvatures(sample, model.logits(sample)))
    alone = loss.in_offsets(sample, sample.blocks.map(model.logits))[2]
    return expansion.by_function(by_cell) * model.to_logits, alone
