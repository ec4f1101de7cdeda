"""The bins of a logistic class: fine ones, joined again only to keep its table exportable."""

import bisect
import math
from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bnlearn_clr._core.limits import MAX_EXACT_CONFIGURATIONS, MAX_TABLE_CELLS
from bnlearn_clr._cpd_factory.family import NumberPrior
from bnlearn_clr._data.binning import (
    Edges,
    Histogram,
    edges_at,
    quantile_cuts,
    tail_cuts,
    with_edges,
)
from bnlearn_clr._data.data import Dataset
from bnlearn_clr._data.mdl_cuts import mdl_cuts
from bnlearn_clr._data.variable import UNKNOWN
from bnlearn_clr._estimators.learners.pilot import PilotEffect, pilot_effects

_FEWEST_BINS, _MOST_BINS = 5, 24  # 24 keep over 99% of a normal column's variance
_MOST_COEFFICIENTS = 2_000  # a Newton step on this many takes a tenth of a second
_HEAVY_TAIL = 10.0  # standard deviations; even an exponential tail needs 60,000 rows to get there
_ERRORS = 3.0  # standard errors; the largest of a hundred steps that are noise has about this many
_BEARABLE_LOSS = 0.005  # nats per row; less than a test set of ordinary size could show


class FineBins(NamedTuple):
    """A number's edges, and each bin's mean value."""

    edges: Edges
    means: np.ndarray


def coarse_bins(values: np.ndarray, counts: np.ndarray, signed: bool) -> Edges:
    """The MDL cuts, or the quartiles where those are finer: any logistic node can afford them."""
    return edges_at(values, _steps(counts) or quantile_cuts(counts.sum(axis=1), 4))


def _steps(counts: np.ndarray) -> list[int]:
    cuts = mdl_cuts(counts)
    return cuts if len(cuts) >= 3 else []


def cut_finely(
    coarse: Dataset, target: int, numbers: Mapping[int, Histogram], ordered: bool
) -> dict[int, FineBins]:
    """Cut these `numbers` again; or none of them, if the model has no room for that."""
    n_curves = coarse.sizes[target] - 1 if ordered else 1
    room = (_MOST_COEFFICIENTS // n_curves - (coarse.sizes - 1).sum()) // len(numbers)
    if room < _FEWEST_BINS:
        return {}
    n_bins = int(min(room, np.clip(1.5 * np.sqrt(coarse.total), _FEWEST_BINS, _MOST_BINS)))
    return {v: _fine_bins(column, n_bins) for v, column in numbers.items()}


def refined(
    fine: Dataset, target: int, bins: Mapping[int, FineBins], coarse_cells: int, ordered: bool
) -> tuple[Dataset, dict[str, NumberPrior]]:
    """Join some of the fine bins, and give each number a prior under which its bins share strength.

    `coarse_cells` is the size of the class's table under the coarse bins.
    """
    effects = pilot_effects(fine, target, {v: number.means for v, number in bins.items()}, ordered)
    starts = _joined(effects, fine, coarse_cells, target)
    variables, maps = list(fine.variables), {}
    for v, firsts in starts.items():
        if len(firsts) < (before := variables[v]).n_levels:
            variables[v] = with_edges(before, tuple(bins[v].edges[i - 1] for i in firsts[1:]))
            kept = [*firsts, *range(before.n_levels, before.size)]
            maps[v] = np.append(np.searchsorted(kept, range(before.size), "right") - 1, UNKNOWN)
    priors = {variables[v].name: _prior(effects[v], starts[v]) for v in effects}
    return fine.recoded(variables, maps) if maps else fine, priors


def _fine_bins(numbers: Histogram, n_bins: int) -> FineBins:
    values, counts = numbers.values, numbers.counts
    weights = counts.sum(axis=1)
    # The steps of a staircase seldom fall on cuts that were made without looking for them.
    steps = _steps(counts)
    cuts = sorted({*tail_cuts(values, weights, n_bins), *(steps if len(steps) < n_bins else ())})
    starts = [0, *(cut + 1 for cut in cuts)]
    # In units of the largest, so that sums of huge numbers stay finite.
    unit = np.abs(values).max()
    scaled, edges = values / unit, list(numbers.placed(edges_at(values, cuts)))
    means = _averaged(scaled[:, None], weights, starts)[:, 0].tolist()
    centre = np.average(scaled, weights=weights)
    spread = np.sqrt(np.average((scaled - centre) ** 2, weights=weights))
    for reach in scaled[[0, -1]] - centre:
        # New rows will pass a heavy tail's end by far, so an empty bin there carries the line on.
        edge = float(unit) * float(centre + 1.5 * reach)
        if abs(reach) > _HEAVY_TAIL * spread and math.isfinite(edge):
            bisect.insort(edges, edge)
            bisect.insort(means, centre + 2 * reach)
    return FineBins(tuple(edges), np.array(means))


def _joined(
    effects: Mapping[int, PilotEffect], fine: Dataset, before: int, target: int
) -> dict[int, list[int]]:
    """Return the first fine bin of each bin that is kept.

    A table that coarse bins would let us export must stay so. It should also stay small, with every
    sum over blanks exact, so it grows past that only where joining more bins would cost too much.
    """
    starts = {v: list(range(len(effect.rows))) for v, effect in effects.items()}
    sizes = fine.sizes.tolist()
    if before > MAX_TABLE_CELLS:
        return starts
    small = max(before, MAX_EXACT_CONFIGURATIONS * sizes[target])
    spare = _BEARABLE_LOSS * fine.total
    joins = {v: _cheapest_join(effects[v], starts[v], sizes[v]) for v in starts}
    while (n_cells := math.prod(sizes)) > min(small, MAX_TABLE_CELLS):
        v = min(joins, key=lambda v: joins[v][0])
        _, loss, place = joins[v]
        if (spare := spare - loss) < 0 and n_cells <= MAX_TABLE_CELLS:
            break
        del starts[v][place]
        sizes[v] -= 1
        joins[v] = _cheapest_join(effects[v], starts[v], sizes[v])
    return starts


def _cheapest_join(effect: PilotEffect, starts: list[int], size: int) -> tuple[float, float, int]:
    """Return its price for each factor of e in cells saved, its loss in nats, and the bin to drop.

    Bins of a and b rows whose logits differ by d lose a b / (a + b) d^2 / 2. The price counts the
    doubt about d too. Otherwise the cuts that were kept would be those that noise had favoured.
    """
    if len(starts) <= 2:
        return np.inf, np.inf, 0
    rows = np.add.reduceat(effect.rows, starts)
    loss, doubt = (
        (np.diff(_averaged(values, effect.rows, starts), axis=0) ** 2).sum(axis=1)
        / (2 / rows[1:] + 2 / rows[:-1])
        for values in (effect.logits, effect.doubt)
    )
    prices = (loss + _ERRORS**2 * doubt) / np.log(size / (size - 1))
    place = int(np.argmin(prices))
    return prices[place], loss[place], place + 1


def _prior(effect: PilotEffect, starts: list[int]) -> NumberPrior:
    prior = effect.prior
    line, heights = _averaged(np.column_stack([prior.line, prior.heights]), effect.rows, starts).T
    return replace(prior, line=line / _overreach(prior.line, effect.rows), heights=heights)


def _overreach(line: np.ndarray, rows: np.ndarray) -> float:
    """How many times too steep a `line` is because one weight has shrunk the number's spread.

    None of n whole rows lies over sqrt(n) standard deviations out, so the median bin should not.
    """
    reach = np.sqrt(np.average(line**2, weights=rows) * max(rows.sum(), 1.0))
    return max(float(np.median(np.abs(line)) / reach), 1.0) if reach else 1.0


def _averaged(values: np.ndarray, rows: np.ndarray, starts: list[int]) -> np.ndarray:
    return np.add.reduceat(values * rows[:, None], starts) / np.add.reduceat(rows, starts)[:, None]
