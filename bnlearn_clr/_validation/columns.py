"""A column as numbers or as a few named states, apart from any model, for subgroups and drift."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from bnlearn_clr._data import cells
from bnlearn_clr._data.numerals import are_strays
from bnlearn_clr._data.pooling import FEWEST_ROWS, MOST_UNPOOLED

BLANK, OTHER = "(blank)", "(a rare value)"
MOST_NAMED = 20
_N_SUBGROUPS, _MOST_UNCUT_VALUES = 4, 6


def quantiles(numbers: np.ndarray, weights: np.ndarray, n_bins: int) -> np.ndarray:
    """The values that end bins of about equal weight.

    No one value counts for more than a bin, so a column that is mostly 0 is still cut above it.
    """
    values, index = np.unique(numbers, return_inverse=True)
    if len(values) <= n_bins:
        return values[:-1]
    capped = np.minimum(np.bincount(index, weights), weights.sum() / n_bins)
    cuts = np.quantile(values, np.arange(1, n_bins) / n_bins, method="inverted_cdf", weights=capped)
    return np.unique(cuts[cuts < values[-1]])


def quantile_bins(numbers: np.ndarray, weights: np.ndarray, n_bins: int) -> np.ndarray:
    """Each row's bin from 1, or 0 if it has no number or no weight."""
    known = ~np.isnan(numbers) & (weights > 0)
    cuts = quantiles(numbers[known], weights[known], n_bins)
    return np.where(known, cuts.searchsorted(numbers) + 1, 0)


def number_text(number: float) -> str:
    return f"{number:.10g}"


@dataclass(frozen=True)
class DeclaredColumn:
    """A column's cells, and what is declared about them."""

    name: str
    values: pd.Series
    is_categorical: bool = False
    levels: Sequence[Any] = ()
    cuts: Sequence[float] = ()
    blanks: Sequence[Any] = ()
    specials: Sequence[Any] = ()

    @cached_property
    def numbers(self) -> np.ndarray | None:
        """Its measurements, or None if it has states. Blanks and special values are NaN."""
        if self.is_categorical or self.levels:
            return None
        codes = [*self.blanks, *self.specials]
        if not cells.has_number_type(self.values):  # numbers are text if ignored, or beside a "?"
            distinct = cells.distinct(self.values, self.name, codes)[1]
            if any(str(value).strip().casefold() in ("true", "false") for value in distinct):
                return None
            words = [value for value in distinct if not cells.is_number(cells.meaning(value))]
            if words and not are_strays(len(words), len(distinct) - len(words)):
                return None
            codes += words
        return cells.as_numbers(self.values, self.name, codes)

    def unmeasured(self) -> pd.Categorical:
        """What each row holds where `numbers` is NaN: a special value, a stray text or a blank."""
        values = self.values.where(pd.isna(self.numbers))
        index, distinct = cells.distinct(values, self.name, self.blanks)
        specials, counts = [*map(str, self.specials)], cells.tally(index, len(distinct))
        names = [
            specials[place] if place >= 0 else str(value) if count >= FEWEST_ROWS else OTHER
            for value, place, count in zip(
                distinct, cells.positions(distinct, self.specials), counts, strict=True
            )
        ]
        shown = {names[k] for k in np.flatnonzero(counts)} - {BLANK}
        return _categorical(index, [*names, BLANK], [*specials, *sorted(shown), BLANK])

    def states(self, fewest_rows: int) -> pd.Categorical:
        """Its commonest values in their order, then the others as one, then the blanks."""
        index, distinct = cells.distinct(self.values, self.name, self.blanks)
        if self.levels:
            places = zip(distinct, cells.positions(distinct, self.levels), strict=True)
            distinct = [value if k < 0 else self.levels[k] for value, k in places]
        texts = [*map(str, distinct)]
        met = pd.Series(index[index >= 0]).value_counts(sort=False)
        counts = met.groupby(np.array(texts, object)[met.index], sort=False).sum()
        counts = counts.sort_values(ascending=False, kind="stable")
        if len(counts) > MOST_UNPOOLED and not self.levels:  # a rarer one may name a person
            fewest_rows = max(fewest_rows, FEWEST_ROWS)
        common = {*counts[counts >= fewest_rows].index[:MOST_NAMED]}
        ordered = map(str, [*self.levels, *sorted(distinct, key=_numbers_first)])
        names = [name for name in ordered if name in common]
        labels = [*(text if text in common else OTHER for text in texts), BLANK]
        return _categorical(index, labels, [*names, OTHER, BLANK]).remove_unused_categories()

    def subgroups(self, weights: np.ndarray) -> pd.Categorical:
        """Each row's state, or its bin between the declared cuts or else the quartiles."""
        numbers = self.numbers
        if numbers is None or pd.Series(numbers).nunique() <= _MOST_UNCUT_VALUES:
            return self.states(fewest_rows=2)
        known = ~np.isnan(numbers)
        cuts = np.unique(np.array(self.cuts, float))
        if not len(cuts):
            cuts = quantiles(numbers[known], weights[known], _N_SUBGROUPS)
        ends, others = [number_text(cut) for cut in cuts], self.unmeasured()
        between = (f"over {low}, up to {high}" for low, high in pairwise(ends))
        names = [f"up to {ends[0]}", *between, f"over {ends[-1]}"]
        index = np.where(known, cuts.searchsorted(numbers), len(names) + others.codes.astype(int))
        return _categorical(index, labels := [*names, *others.categories], labels)

    def proportion_blank(self) -> float:
        if cells.has_number_type(self.values):
            return float(np.isnan(cells.as_numbers(self.values, self.name, self.blanks)).mean())
        return float(np.mean(cells.distinct(self.values, self.name, self.blanks)[0] < 0))


def _categorical(index: np.ndarray, labels: list[str], order: list[str]) -> pd.Categorical:
    """Row k has `labels[index[k]]`. Either list may repeat a label."""
    return pd.Categorical.from_codes(
        (named := pd.Index(order).unique()).get_indexer(labels)[index], named
    )


def _numbers_first(value: Any) -> tuple[int, Any]:
    return (0, value) if cells.is_number(value) else (1, str(value))
