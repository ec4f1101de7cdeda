"""Which numbers lie so far from the training rows that they are likely to be mistakes.

The constants keep cross-validation quiet on every benchmark set, and in all but a few percent of
simulated normal, lognormal, Student and Pareto samples.
"""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from bnlearn_clr._core.messages import DataWarning, advice, warn
from bnlearn_clr._data import rounding

Range = tuple[float, float]

_LARGEST = sys.float_info.max
_REACH = 3.0  # widths of the training range, for a light tail; ten times the unit is beyond that
_FEW = 30  # rows; so few show little of a tail
_NORMAL_WIDTH = 4.0  # of a normal sample, in interquartile ranges
_SKEWED = 5.0  # times as far above the median as below it
_QUARTERS = np.array([0.25, 0.5, 0.75])
_CODES = (-1, -7, -8)  # usual for "not known", but too often true values to be read as that


def learn(
    name: str,
    numbers: np.ndarray,
    rows: np.ndarray | None = None,
    highs: np.ndarray | None = None,
    declared_cuts: Sequence[float] = (),
) -> dict[str, Any]:
    """Return a variable's `training_range` and `plausible_range`. NaN is a blank.

    Each number stands for so many `rows`, and for the cell of numbers up to its entry of `highs`.
    """
    rows = np.ones(len(numbers)) if rows is None else rows
    if n_infinite := int(rows[np.isinf(numbers)].sum()):
        warn(
            f"Column {name!r} holds {n_infinite:,} infinite value(s), which go to the outer bin. "
            + advice("If they are codes, list inf in {missing_values} or {special_values}.")
        )
    if not (finite := np.isfinite(numbers)).any():
        return {}
    if rows.max() == 1:  # a plain sort is several times as fast
        values, counts = np.unique(numbers[finite], return_counts=True)
    else:
        values, index = np.unique(numbers[finite], return_inverse=True)
        counts = np.bincount(index, rows[finite])
    if highs is None:
        with np.errstate(all="ignore"):
            quartiles = np.quantile(values, _QUARTERS)
    else:
        # A cell holds about as many values as rows, unless one value is a spike.
        below = np.minimum(counts, np.quantile(counts, 0.99)).cumsum()
        quartiles = values[below.searchsorted(below[-1] * _QUARTERS)]
        values[-1] = highs[finite].max()
    low, high = _plausible(values, counts, quartiles)
    return {
        "training_range": (float(values[0]), float(values[-1])),
        # Whoever declares a cut expects numbers to reach it.
        "plausible_range": (min([low, *declared_cuts]), max([high, *declared_cuts])),
    }


def _plausible(values: np.ndarray, counts: np.ndarray, quartiles: np.ndarray) -> Range:
    """The training range, widened by what new rows of the same kind could reach.

    Tails are judged on the distinct values, so that a spike at zero does not pass for a centre.
    """
    (lower, middle, upper), n_rows = quartiles, int(counts.sum())
    if len(values) < 2:
        return -_LARGEST, _LARGEST
    with np.errstate(all="ignore"):
        below, above = middle - values[0], values[-1] - middle
        few = _FEW / (n_rows - counts.max() + 1)
        heaviness = max((below + above) / (upper - lower) / _NORMAL_WIDTH, 1.0)
        reach = _REACH * (below + above) * (1 + few) * heaviness**2
        # A skewed column, such as a lognormal one, grows by factors.
        low = values[0] - max(reach, below * (below / above) ** (1 + few))
        high = values[-1] + max(reach, above * (above / below) ** (1 + few))
        if values[0] >= 0 and n_rows >= _FEW and below < _SKEWED * (upper - lower):
            median = values[counts.cumsum().searchsorted(n_rows / 2)]
            low = max(low, _floor(values, median, n_rows))
    return float(np.fmax(low, -_LARGEST)), float(np.fmin(high, _LARGEST))


def _floor(values: np.ndarray, median: float, n_rows: int) -> float:
    """How low a column of these rising values may go, which were never negative."""
    lowest, highest = values[0], values[-1]
    if lowest > 0 and highest - median > _SKEWED * (median - lowest):
        # It is crowded against zero, as a price is. If its lowest few values run right down to
        # zero, it may also dip a little below, as a balance does.
        eighth = values[:8][-1]
        return -eighth if 4 * lowest < eighth else 0.0
    if lowest < highest / 20:
        return -0.3 * highest  # it comes down to zero, and may be a difference that can cross it
    # It keeps clear of zero. Then it may shrink by somewhat more than its own ratio, or as far as
    # the tail of a bell goes on.
    by_ratio = lowest / max(6.0, 1.3 * highest / lowest)
    return min(by_ratio, lowest - (0.35 + 7 / n_rows) * (median - lowest))


def beyond(numbers: np.ndarray, training: Range | None, plausible: Range | None) -> np.ndarray:
    low, high = plausible or (-_LARGEST, _LARGEST)
    far = (numbers < low) | (numbers > high)
    if training is None or training[0] <= 0:
        return far
    far |= np.isin(numbers, _CODES)
    # Where one value is twice another, the column is an amount, and none at all is an amount too.
    return far & (numbers != 0) if 2 * training[0] < training[1] else far


def of_intervals(bounds: Range) -> Range:
    """The plausible range of a node whose intervals run between these bounds."""
    lows, highs = rounding.spans(bounds)
    return max(float(lows[0]), -_LARGEST), min(float(highs[1]), _LARGEST)


def warn_of(
    name: str, far: np.ndarray, training: Range | None, plausible: Range | None, duration: bool
) -> None:
    where, remedy = "far outside its training range", "Check the unit"
    if training is None and plausible is not None:
        low, high = (end if abs(end) < _LARGEST else end * np.inf for end in plausible)
        where = f"outside its intervals, which run from {low:g} to {high:g}"
    else:
        remedy += advice(", or list codes in {missing_values} or {special_values}")
    if training is not None:
        where += f" of {training[0]:g} to {training[1]:g}{' days' * duration}"
    ends = " and ".join(f"{end:g}" for end in np.unique([far.min(), far.max()]))
    message = (
        f"Column {name!r} holds {len(far):,} value(s) {where}, such as {ends}. They go to the "
        f"outer bin. " + remedy + "."
    )
    warn(DataWarning(message, topic=("range", name)))
