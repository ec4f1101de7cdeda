"""A short stand-in for a long column. It is the same however the rows were partitioned.

A summary is exact while the column has at most `MOST_ENTRIES` pairs of a value and a class. Beyond
that, numbers share *cells*: they lose the fewest low bits that leave `MOST_CELLS` or fewer. Cells
nest, so the summaries of parts can be merged.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bnlearn_clr._core.kernels import columns as kernels
from bnlearn_clr._data import cells, rounding, times

MOST_ENTRIES = 2**16
MOST_CELLS = 2**12  # on a normal column, none then holds more than 0.4% of the rows

_MOST_SHIFT = 51  # without the first bit of its mantissa, NaN would be infinity
_ASIDE = np.iinfo(np.int64).max  # the bits of no number; the values set aside count down from it


@dataclass(frozen=True)
class Rest:
    """The rare values that a summary does not list. `weights` are by class."""

    n_values: int
    n_rows: int
    weights: np.ndarray


@dataclass(frozen=True)
class ColumnSummary:
    """Entry i stands for `rows[i]` rows, which show `column[i]` and `classes[i]`.

    With `highs`, it stands for the numbers of a cell, from `column[i]` to `highs[i]`, which are
    equal once `shift` bits are dropped. They are days if it is a `duration`.
    """

    column: pd.Series
    classes: np.ndarray
    weights: np.ndarray
    rows: np.ndarray
    highs: np.ndarray | None = None
    shift: int = 0
    duration: bool = False
    rest: Rest | None = None

    def __len__(self) -> int:
        return len(self.weights)

    def take(self, entries: np.ndarray) -> "ColumnSummary":
        highs = None if self.highs is None else self.highs[entries]
        arrays = self.classes[entries], self.weights[entries], self.rows[entries]
        return ColumnSummary(
            self.column.iloc[entries], *arrays, highs, self.shift, self.duration, self.rest
        )

    def scaled(self, factor: float) -> "ColumnSummary":
        rest = self.rest and replace(self.rest, weights=self.rest.weights * factor)
        return replace(self, weights=self.weights * factor, rest=rest)

    def merged(self) -> "ColumnSummary":
        """One entry for each value and class, in the order in which they first occur."""
        if self.column.dtype.kind in "fm":
            keys = _bits(_doubles(self.column))
        else:
            keys = cells.factorize(self.column, str(self.column.name))[0].astype(np.int64)
        firsts, sums = _grouped(self, keys, self.weights, self.weights)
        return replace(self.take(firsts), weights=sums[0], rows=sums[1])


@dataclass(frozen=True)
class Summarizer:
    """Keeps one column's summaries short. The values `set_aside` never share a cell.

    With `as_states`, neither do the others.
    """

    set_aside: tuple[Any, ...] = ()
    as_states: bool = False

    def short(self, summary: ColumnSummary) -> ColumnSummary | None:
        """None if there are too many values, and they are not of a number type."""
        if len(summary) <= MOST_ENTRIES:
            return summary
        if cells.has_number_type(summary.column) and not self.as_states:
            top = _doubles(summary.column.iloc[: MOST_ENTRIES * 5 // 4])
            if len(_distinct_bits(top)) <= MOST_ENTRIES:  # or to merge them all would be in vain
                summary = summary.merged()
            return summary if len(summary) <= MOST_ENTRIES else self.in_cells(summary)
        if summary.column.dtype.kind == "M" and not self.as_states:  # one date gets it ignored
            return summary.take(np.array([summary.column.notna().argmax()]))
        summary = summary.merged()
        return (
            summary if len(summary) <= MOST_ENTRIES or summary.column.dtype == "category" else None
        )

    def joined(
        self, first: ColumnSummary | None, second: ColumnSummary | None
    ) -> ColumnSummary | None:
        if first is None or second is None:
            return None
        if first.highs is None and second.highs is None:
            return self.short(joined(first, second))
        if not all(map(_can_be_in_cells, (first.column, second.column))):
            return None
        both = (self.in_cells(each) if each.highs is None else each for each in (first, second))
        return self.in_cells(joined(*both))

    def in_cells(self, summary: ColumnSummary) -> ColumnSummary:
        """One entry for each cell and class. They all have the ends of their cell."""
        codes = [key for key in map(cells.meaning, self.set_aside) if cells.is_number(key)]
        lows = _doubles(summary.column)
        highs = lows if summary.highs is None else summary.highs
        aside = [(a <= lows) & (lows <= b) for a, b in zip(*rounding.spans(codes), strict=True)]
        bits = _distinct_bits(lows[~np.any(aside, axis=0)] if aside else lows)
        shift = min(max(_least_shift(bits), summary.shift), _MOST_SHIFT)
        keys = _bits(lows) >> shift
        for place, is_aside in enumerate(aside):
            keys[is_aside] = _ASIDE - place
        firsts, (weights, rows, lows, highs) = _grouped(summary, keys, lows, highs)
        distinct, cell = np.unique(keys[firsts], return_inverse=True)
        lowest, highest = np.full((2, len(distinct)), np.nan)
        np.fmin.at(lowest, cell, lows)
        np.fmax.at(highest, cell, highs)
        return ColumnSummary(
            pd.Series(lowest[cell], name=summary.column.name),
            summary.classes[firsts],
            weights,
            rows,
            highest[cell],
            shift,
            summary.duration or times.holds_durations(summary.column),
        )


def few_labels(labels: ColumnSummary) -> ColumnSummary:
    """Too many classes to list are refused anyway, and some of them are enough to say so."""
    short = Summarizer(as_states=True).short(labels)
    return labels.merged().take(np.arange(MOST_ENTRIES)) if short is None else short


def joined(*summaries: ColumnSummary) -> ColumnSummary:
    """The entries of them all. Either all are in cells, or none."""
    classes, weights, rows = (
        np.concatenate([getattr(summary, name) for summary in summaries])
        for name in ("classes", "weights", "rows")
    )
    whole = ColumnSummary(
        concatenated([summary.column for summary in summaries]), classes, weights, rows
    )
    if not (highs := [summary.highs for summary in summaries if summary.highs is not None]):
        return whole
    shift, duration = (
        max(summary.shift for summary in summaries),
        any(summary.duration for summary in summaries),
    )
    return replace(whole, highs=np.concatenate(highs), shift=shift, duration=duration)


def concatenated(columns: Sequence[pd.Series]) -> pd.Series:
    """A part that shows no value has no say in the type. Categories that differ are sorted."""
    if any(column.dtype != columns[0].dtype or column.dtype == "category" for column in columns):
        shown = [column for column in columns if column.notna().any()] or columns[:1]
        if all(column.dtype == "category" for column in shown):
            kind = _common_categories(shown)
            columns = [
                column.astype(kind).cat.set_categories(kind.categories) for column in columns
            ]
        else:
            empty = shown[0].iloc[:0].reset_index(drop=True)
            columns = [
                column if column.notna().any() else empty.reindex(range(len(column)))
                for column in columns
            ]
    return pd.concat(columns, ignore_index=True)


def _common_categories(columns: Sequence[pd.Series]) -> pd.CategoricalDtype:
    first, *others = (column.dtype for column in columns)
    if all(dtype == first and dtype.categories.equals(first.categories) for dtype in others):
        return first
    if any(dtype.ordered for dtype in (first, *others)):
        raise ValueError(
            f"The partitions give column {columns[0].name!r} different ordered categories. Give "
            "them the same, or pass plain values and declare their order."
        )
    return pd.Categorical(first.categories.append([dtype.categories for dtype in others])).dtype


def _doubles(column: pd.Series) -> np.ndarray:
    """Single precision stays as it is, since finding its decimals is slow."""
    if not cells.has_number_type(column):
        return np.full(len(column), np.nan)
    return cells.unpacked(column, np.zeros(0))


def _can_be_in_cells(column: pd.Series) -> bool:
    return cells.has_number_type(column) or not column.notna().any()


def _bits(numbers: np.ndarray) -> np.ndarray:
    return (numbers + 0.0).view(np.int64)  # adding 0 turns -0 into 0


def _distinct_bits(numbers: np.ndarray) -> np.ndarray:
    bits = _bits(numbers)
    bits.sort()
    return bits[np.append(True, bits[1:] != bits[:-1])[: len(bits)]]


def _least_shift(keys: np.ndarray) -> int:
    """How many low bits these distinct, sorted keys must lose to be few enough."""
    if len(keys) <= MOST_CELLS:
        return 0
    changes = (keys[1:] ^ keys[:-1]).view(np.uint64)
    return int(np.partition(changes, -MOST_CELLS)[-MOST_CELLS]).bit_length()


def _grouped(
    summary: ColumnSummary, keys: np.ndarray, lows: np.ndarray, highs: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """As `kernels.grouped`, with a row of the result for each of its sums."""
    n_bits, arrays = 15, (summary.classes, summary.weights, summary.rows, lows, highs)
    while not len((found := kernels.grouped(keys, *arrays, n_bits))[0]) and len(keys):
        n_bits += 2
    return found[0], found[1].T.copy()
