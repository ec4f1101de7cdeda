"""How many rows a table's weights are worth."""

import math
import operator
from collections.abc import Callable
from dataclasses import astuple, dataclass

import numpy as np
import pandas as pd

from bnlearn_clr._core.messages import advice, warn
from bnlearn_clr._data import cells
from bnlearn_clr._data.data import group_rows
from bnlearn_clr._data.identifiers import FEWEST_IDS

WEIGHTINGS = ("auto", "counts", "relative")

_MISCOUNT = 1.5  # a smaller factor hardly changes a fit; a bootstrap sample has 2
_FEWEST_DISTINCT = 20  # fewer rows cannot show what is improbable
_FIRST_BITS = 50.0  # in columns that can hold so many, most rows differ
_SELDOM = 0.1
_OFTEN = 1 / 3  # a bootstrap sample repeats 42% of its distinct rows
_SMALL_COUNT, _LONG_TABLE = 10, 100  # among so many true counts, some are small


@dataclass(frozen=True)
class Totals:
    """Sums over the rows: of 1, of their weights and squares, and of three kinds of weight."""

    n_rows: int
    weight: float
    squares: float
    n_whole: int
    n_ones: int
    n_small: int

    @classmethod
    def of(cls, weights: np.ndarray) -> "Totals":
        n_whole = int(np.count_nonzero(np.abs(weights - weights.round()) <= 1e-8))
        n_ones = int(np.count_nonzero(weights == 1))
        n_small = int(np.count_nonzero(weights < _SMALL_COUNT))
        return cls(len(weights), weights.sum(), weights @ weights, n_whole, n_ones, n_small)

    def __add__(self, other: "Totals") -> "Totals":
        return Totals(*map(operator.add, astuple(self), astuple(other)))

    def are_fractions(self, rows_repeat: Callable[[], bool]) -> bool:
        """Too small for counts; or large and unlike counts, on rows that a table lists once."""
        mean = self.weight / self.n_rows
        if mean * _MISCOUNT < 1:
            return True
        all_large = self.n_rows >= _LONG_TABLE * (self.n_small + 1)
        return mean >= _MISCOUNT and (self.n_whole < self.n_rows or all_large) and rows_repeat()


def weigh(
    frame: pd.DataFrame, labels: np.ndarray, weights: np.ndarray, weighting: str
) -> np.ndarray:
    """Return positive weights as counts. The copies of a row give it their weight, and get 0.

    `labels` are the codes of an outcome that is not in `frame`.
    """
    if weighting == "counts" or not len(weights):
        return weights
    totals = Totals.of(weights)
    ratios = weighting == "relative" or totals.are_fractions(lambda: _repeat(frame, labels))
    copies = find_copies(frame, labels, np.ones(len(weights)) if ratios else weights)
    if copies is None and not ratios:
        return weights
    first, draws = copies or (np.arange(len(weights)), np.ones(len(weights)))
    counts = _effective(np.bincount(first, weights, len(weights)), draws)
    if weighting == "auto":
        warn_of_rescaling(totals, counts.sum())
    return counts


def _effective(weights: np.ndarray, draws: np.ndarray) -> np.ndarray:
    """Scale weights to Kish's effective number of rows, (sum w)^2 / sum w^2, with each weight
    split evenly among its row's independent draws."""
    weights = weights / weights.max()  # equal weights become exactly 1
    return weights * (weights.sum() / (weights @ (weights / draws)))


def _repeat(frame: pd.DataFrame, labels: np.ndarray) -> bool:
    values = np.array([labels, *(_values(column) for _, column in frame.items())])
    return len(group_rows(values, values.max(axis=1))[1]) < len(frame)


def find_copies(
    frame: pd.DataFrame, labels: np.ndarray, weights: np.ndarray, fraction: float = 1.0
) -> tuple[np.ndarray, np.ndarray] | None:
    """For each row, the first that equals it, and how many independent draws those rows are.

    It is None if rows repeat only by nature, which fills the table's possible rows or gives equal
    rows unequal labels. Only the total weight of equal rows matters. The frame may hold just a
    `fraction` of the distinct rows.
    """
    if (found := _configurations(frame, weights)) is None:
        return None
    configurations, columns = found
    group = _joined(configurations, labels)
    totals = np.bincount(group, weights)
    if np.average(totals, weights=totals) <= _MISCOUNT:
        return None
    first = np.flatnonzero(np.diff(np.maximum.accumulate(group), prepend=-1))  # numbered as met
    configurations, labels = configurations[first], pd.factorize(labels[first])[0]
    disputed = np.bincount(configurations)[configurations] > 1
    disputes = np.mean(np.bincount(labels, totals * disputed) / np.bincount(labels, totals))
    if len(first) < _FEWEST_DISTINCT or disputes > _SELDOM:
        return None
    chances, least = np.zeros((2, len(first)))
    for column, values in columns:
        chances += (in_column := _log_chances(column, values, first))
        np.minimum(least, in_column, out=least)
    improbable, draws = np.log(_SELDOM * fraction / len(first)), np.ones(len(first))
    for of_class in pd.Series(labels).groupby(labels).indices.values():
        draws[of_class] = _natural_repeats(totals[of_class], chances[of_class])
    draws[least < improbable] = 1  # one fine measurement never comes again
    copied = np.average(totals / draws, weights=totals) > _MISCOUNT
    return (first[group], draws[group]) if copied and np.median(chances) < improbable else None


def _natural_repeats(totals: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """Nature repeats a class's probable rows. Resampling repeats the improbable ones as often.

    Where columns depend on each other, the `chances` miss which rows are probable. But resampling
    is about even: it never repeats a few rows far more often than the rest.
    """
    repeats = np.round(totals / totals.min())
    is_uneven = np.average(repeats, weights=repeats) > _MISCOUNT * repeats.mean()
    if is_uneven and np.allclose(repeats * totals.min(), totals):
        return repeats
    middle = (len(chances) - 1) // 2
    improbable = repeats[chances <= np.partition(chances, middle)[middle]]
    resampled = np.count_nonzero(improbable > 1) / len(improbable) > _OFTEN
    return np.ones(len(totals)) if resampled else repeats


def _configurations(
    frame: pd.DataFrame, weights: np.ndarray
) -> tuple[np.ndarray, list[tuple[pd.Series, np.ndarray]]] | None:
    """Number the distinct rows, and list the columns with their `_values`.

    Return None as soon as it is clear that the rows hardly repeat.
    """
    configurations, columns, sizes = np.zeros(len(frame), np.intp), [], []
    bits, due = 0.0, _FIRST_BITS
    for _, column in frame.items():
        columns.append((column, values := _values(column)))
        sizes.append(int(values.max()))
        bits += math.log2(sizes[-1] + 1)
        if bits >= due or len(columns) == frame.shape[1]:
            configurations = group_rows(np.array([values for _, values in columns]), sizes)[0]
            due = 4 * bits
            totals = np.bincount(configurations, weights)
            if totals @ (totals / totals.sum()) <= _MISCOUNT:
                return None
    return configurations, columns


def _joined(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return pd.factorize(first * (int(second.max()) + 1) + second)[0]


def _values(column: pd.Series) -> np.ndarray:
    """Number a column's values from 0. An id tells nothing about its row, so it has one value."""
    if cells.has_number_type(column):
        return pd.factorize(cells.as_numbers(column, str(column.name)))[0] + 1
    if isinstance(column.dtype, pd.CategoricalDtype) and len(column.dtype.categories) < len(column):
        return column.array.codes + 1
    index, values = cells.distinct(column, str(column.name))
    is_id = len(values) == len(index) >= FEWEST_IDS and not any(map(cells.is_number, values))
    return (index.astype(np.int64) + 1) * (not is_id)


def _log_chances(column: pd.Series, values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The log of the chance that a new row shows the value of each of these distinct rows."""
    counts = np.bincount(values := values.take(rows).astype(np.intp))
    if counts.max() == 1:  # without its copies, it may turn out to be an id
        counts = np.bincount(values := _values(column.iloc[rows]))
    chances = np.maximum(counts, 1) / len(values)
    if cells.has_number_type(column):
        # A measurement could also fall between the values seen, at its finest spacing.
        numbers = cells.as_numbers(column, str(column.name))
        gaps = np.diff(seen := np.unique(numbers[np.isfinite(numbers)]))
        if len(gaps) >= _FEWEST_DISTINCT:
            chances *= gaps.min() / np.median(gaps)
            # But any number of rows may have none of it, or lie at its floor or its ceiling.
            chances[
                values[np.isin(numbers[rows], [0, seen[0], seen[-1]]) | np.isnan(numbers[rows])]
            ] = 1
    return np.log(chances).take(values)


def warn_of_rescaling(totals: Totals, worth: float) -> None:
    if totals.n_ones == totals.n_rows:
        found = f"The {totals.n_rows:,} rows include copies, as oversampling makes"
    else:
        found = f"The weights, which sum to {totals.weight:,.6g}, do not look like counts of rows"
    warn(
        f"{found}, so they are taken as relative, and count as {worth:,.0f} rows. "
        + advice("Pass {weighting:relative} to agree, or {weighting:counts} if they are counts.")
    )
