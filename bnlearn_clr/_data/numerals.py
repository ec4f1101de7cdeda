"""Whether text that spells numbers is a measurement, or a set of labels such as postal codes."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from bnlearn_clr._data import cells
from bnlearn_clr._data.identifiers import is_id
from bnlearn_clr._data.pooling import MOST_UNPOOLED
from bnlearn_clr._data.summary import ColumnSummary

MOST_UNBINNED_VALUES = 5

_MOST_STRAYS = 0.2  # of the distinct values in a column of numbers
_PADDED = re.compile(r"\s*0\d")
_DEVIATIONS = 4


def is_amount(value: Any) -> bool:
    """Whether a cell means a number. With a leading zero, as in "007", it is a label."""
    return cells.is_number(cells.meaning(value)) and not _PADDED.match(str(value))


def are_strays(n_words: int, n_numbers: int) -> bool:
    """Whether so many distinct words are special values among so many distinct numbers."""
    return 0 < n_words <= _MOST_STRAYS * (n_words + n_numbers) and n_numbers > MOST_UNBINNED_VALUES


def are_labels(summary: ColumnSummary, index: np.ndarray, numerals: Sequence[Any]) -> bool:
    """Whole numerals are labels if they are few, or ids, or if their order hides the class."""
    if not all(str(numeral).strip().isdecimal() for numeral in numerals):
        return False
    if len(numerals) <= MOST_UNPOOLED or is_id(summary):
        return True
    known = index >= 0
    counts = np.zeros((len(numerals), summary.classes.max() + 1))
    np.add.at(counts, (index[known], summary.classes[known]), summary.weights[known])
    return _neighbours_differ(counts[np.argsort(cells.doubles(list(numerals))[:-1])])


def _neighbours_differ(counts: np.ndarray) -> bool:
    """Pearson's test that rows 0 and 1, 2 and 3, ... of these counts have the same class shares."""
    pairs = counts[: len(counts) // 2 * 2].reshape(-1, 2, counts.shape[1])
    pairs = pairs[pairs.sum(axis=2).min(axis=1) > 0]
    totals = pairs.sum(axis=(1, 2), keepdims=True)
    expected = pairs.sum(axis=1, keepdims=True) * pairs.sum(axis=2, keepdims=True) / totals
    cell_terms = (pairs - expected) ** 2 / np.where(expected > 0, expected, 1)
    statistic = (cell_terms * (1 - 1 / totals)).sum()  # its mean is then the degrees of freedom
    freedom = (pairs.any(axis=1).sum(axis=1) - 1).sum()
    return bool(statistic > freedom + _DEVIATIONS * np.sqrt(2 * freedom))
