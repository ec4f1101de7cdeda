"""Columns as a few named states, apart from any model, for subgroups and for drift."""

import numpy as np
import pandas as pd

from bnlearn_clr._data import cells
from bnlearn_clr._data.knowledge import checks
from bnlearn_clr._runs.data import Dataset

BLANK, OTHER = "(blank)", "(a rare value)"
_MOST_NAMED = 20


def quantile_cuts(numbers: np.ndarray, weights: np.ndarray, n_bins: int) -> np.ndarray:
    """Cuts, closed on the right, that give bins of about equal weight.

    No one value counts for more than a bin, so a column that is mostly 0 is still cut above it.
    """
    values, index = np.unique(numbers, return_inverse=True)
    if len(values) <= n_bins:
        return values[:-1]
    totals = np.minimum(np.bincount(index, weights), weights.sum() / n_bins).cumsum()
    places = totals.searchsorted(totals[-1] * (np.arange(1, n_bins) / n_bins - 1e-12))
    return values[np.unique(places[places < len(values) - 1])]


def as_numbers(dataset: Dataset, name: str) -> np.ndarray | None:
    """A column of measurements, or else None. Blanks and special values are NaN."""
    spec, column = dataset.spec, dataset.frame[name]
    if name in spec.categorical or name in spec.levels:
        return None
    codes = [*_blanks(dataset, name), *_specials(dataset, name)]
    if not cells.has_number_type(column):  # numbers are text if they are ignored, or hold a "?"
        values = cells.distinct(column, name, codes)[1]
        truths = any(str(value).strip().casefold() in ("true", "false") for value in values)
        if truths or not all(map(cells.is_number, cells.meanings(values))):
            return None
    return cells.as_numbers(column, name, codes)


def unmeasured(dataset: Dataset, name: str, numbers: np.ndarray) -> pd.Categorical:
    """What each row holds where `numbers` is NaN: a special value, or else a blank."""
    index, values = cells.distinct(dataset.frame[name].where(np.isnan(numbers)), name)
    specials = _specials(dataset, name)
    codes = np.array([*cells.positions(values, specials), -1])[index]
    names = np.array([*map(str, specials), BLANK], object)
    return pd.Categorical(names[codes], [*dict.fromkeys(names)])


def as_states(dataset: Dataset, name: str, fewest_rows: int = 1) -> pd.Categorical:
    """A column's commonest values in their order, then the others as one, then the blanks."""
    index, values = cells.distinct(dataset.frame[name], name, _blanks(dataset, name))
    if levels := dataset.spec.levels.get(name):
        places = cells.positions(values, levels)
        values = [own if k < 0 else levels[k] for own, k in zip(values, places, strict=True)]
    texts = np.array([*map(str, values), BLANK], object)[index]
    counts = pd.Series(texts[index >= 0]).value_counts()
    common = {*counts[counts >= fewest_rows].index[:_MOST_NAMED]}
    ordered = sorted(
        values, key=lambda own: (0, own, "") if cells.is_number(own) else (1, 0, str(own))
    )
    names = [own for own in map(str, [*(levels or ()), *ordered]) if own in common]
    texts[(index >= 0) & ~pd.Series(texts).isin(names).to_numpy()] = OTHER
    return pd.Categorical(
        texts, [*dict.fromkeys([*names, OTHER, BLANK])]
    ).remove_unused_categories()


def blank_share(dataset: Dataset, name: str) -> float:
    column, blanks = dataset.frame[name], _blanks(dataset, name)
    if cells.has_number_type(column):
        return float(np.isnan(cells.as_numbers(column, name, blanks)).mean())
    return float(np.mean(cells.distinct(column, name, blanks)[0] < 0))


def number_text(number: float) -> str:
    return f"{number:.10g}"


def _blanks(dataset: Dataset, name: str) -> list:
    return checks.several(dataset.spec.missing_values.get(name))


def _specials(dataset: Dataset, name: str) -> list:
    return checks.several(dataset.spec.special_values.get(name))
