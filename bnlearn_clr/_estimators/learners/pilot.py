"""A quick additive fit on fine bins, which tells how straight and how strong each number is."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from bnlearn_clr._core.running import Runner
from bnlearn_clr._cpd_factory.family import NumberPrior
from bnlearn_clr._cpd_factory.losses import Multinomial
from bnlearn_clr._data.data import Data, Dataset
from bnlearn_clr._data.variable import UNKNOWN, Variable
from bnlearn_clr._terms.fitting.bases import CURVE, LINE, column_bases, line_and_walk
from bnlearn_clr._terms.fitting.draws import draws
from bnlearn_clr._terms.fitting.fit import tuned
from bnlearn_clr._terms.fitting.regression import Regression

_UPDATES = 8  # of the prior's scales
_MOST_ROWS = 1e6  # beside more weight than this, rounding would swallow the prior
_SAMPLE_ROWS = 2**16  # of many blocks; enough to measure a bin's logit to about 0.04
_MOST_SPLITS = 4  # of the classes into two; more would cost time and say the same


@dataclass(frozen=True)
class PilotEffect:
    """What the pilot found of one number, with a row for each of its bins.

    `logits` has a column per split of the classes. The inner products of the rows of `doubt` are
    the logits' posterior covariances. Both are scaled so that half a squared error costs a row as
    many nats.
    """

    prior: NumberPrior
    rows: np.ndarray
    logits: np.ndarray
    doubt: np.ndarray


def pilot_effects(
    everything: Dataset, target: int, means: Mapping[int, np.ndarray], ordered: bool, runner: Runner
) -> dict[int, PilotEffect]:
    """Fit logistic regressions in which a number's effect is a line plus a random walk.

    `means` has each bin's mean value, by node. The evidence sets each number's two scales.
    """
    data = _sample(everything, target).with_blank_states()
    data = replace(data, weights=data.weights * min(1.0, _MOST_ROWS / data.total))
    tables = everything.count_tables([[v] for v in means])
    shown = {v: table[: len(means[v])] for v, table in zip(means, tables, strict=True)}
    for rows in shown.values():  # an empty bin beyond the data gets about one row in as many again
        rows[rows == 0] = min(1.0, rows[rows > 0].min())
    units = {v: _unit_prior(means[v], shown[v]) for v in means}
    fits = [_fitted(split, target, units, runner) for split in _splits(data, target, ordered)]
    effects = {}
    for v, unit in units.items():
        variances, logits, doubt = zip(*(fit[v] for fit in fits), strict=True)
        slope, walk = np.sqrt(np.mean(variances, axis=0))
        prior = replace(unit, line=slope * unit.line, walk=float(walk))
        scaled = (np.hstack(by_split) / np.sqrt(len(fits)) for by_split in (logits, doubt))
        effects[v] = PilotEffect(prior, shown[v], *scaled)
    return effects


def _fitted(
    data: Data, target: int, units: Mapping[int, NumberPrior], runner: Runner
) -> dict[int, tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """For two classes: each number's two variances, its logits, and draws of their error."""
    bases = column_bases(data, target, ())
    for v, unit in units.items():
        bases[v] = line_and_walk(unit.line, unit.heights, data.count_table([v]))
    columns = [v for v, size in enumerate(data.sizes) if v != target and size > 1]
    start = Regression.additive(data, target, Multinomial(target), columns, {}, bases)
    fit, effective_df = tuned(start, _UPDATES, runner)
    to_logit, errors = fit.to_logits.item(), draws(fit, effective_df)[..., 0]
    scales = to_logit**2 * fit.prior.variances[:, 0] / fit.expansion.variances
    unit_loss = to_logit * np.sqrt(fit.hessian.along(np.eye(2))[:, 0].sum() / data.total)
    found = {}
    for v, unit in units.items():
        span, functions = fit.expansion.span((v,)), unit_loss * bases[v].functions[: len(unit.line)]
        line, walk = (scales[span][bases[v].parts == part][0] for part in (LINE, CURVE))
        variances = np.array([line * bases[v].variances[0], walk])
        doubt = functions @ errors[span] / np.sqrt(errors.shape[1])
        found[v] = variances, functions @ fit.point[span], doubt
    return found


def _sample(data: Dataset, target: int) -> Data:
    """One block as it is. A sample of many has its weights scaled to what it can tell.

    With s each row's score, the factor makes the information, sum w s^2, equal sum (w s)^2.
    """
    if len(data.blocks) == 1:
        return data.gathered()
    sample = data.sample(_SAMPLE_ROWS, strata=target)
    squares = (1 - sample.count_table([target]) / sample.total)[sample.codes[target]] ** 2
    factor = (sample.weights @ squares) / max(sample.weights**2 @ squares, sample.weights @ squares)
    return replace(sample, weights=factor * sample.weights)


def _unit_prior(means: np.ndarray, rows: np.ndarray) -> NumberPrior:
    line = means - np.average(means, weights=rows)
    spread = np.sqrt(np.average(line**2, weights=rows))
    return NumberPrior(line / (spread or 1.0), np.linspace(0, 1, len(means)), 1.0)


def _splits(data: Data, target: int, ordered: bool) -> list[Data]:
    """The most even of the splits at each level, or else of each class from the rest."""
    states, variables = np.arange(data.sizes[target])[:, None], list(data.variables)
    sides = (states[:-1] < states.T) if ordered else np.eye(len(states), dtype=bool)
    fractions = sides @ data.count_table([target]) / data.total
    evenest = np.argsort(np.abs(fractions - 0.5).round(9), kind="stable")[:_MOST_SPLITS]
    variables[target] = Variable(variables[target].name, (0, 1))
    return [data.recoded(variables, {target: np.append(sides[k], UNKNOWN)}) for k in evenest]
