"""One state for a column's rare values, which say next to nothing and may name a person."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bnlearn_clr._core.limits import MAX_STATES
from bnlearn_clr._core.messages import warn
from bnlearn_clr._data import cells
from bnlearn_clr._data.summary import ColumnSummary
from bnlearn_clr._data.variable import Variable, unused_name

FEWEST_ROWS = 5
MOST_UNPOOLED = 20
_MOSTLY_SINGLE = 0.75  # values per row
_ADDRESS = re.compile(r"\w@[\w-]+\.[^\W\d]{2}")


def pooled(
    variable: Variable, codes: np.ndarray, summary: ColumnSummary, room: int, is_declared: bool
) -> tuple[Variable, np.ndarray]:
    """Keep the common states that there is `room` for. A declared column sheds no others."""
    if variable.size <= MAX_STATES and (is_declared or _is_plain(variable, codes)):
        return variable, codes
    weights, rows = (
        cells.tally(codes.astype(np.intp), variable.size, each)
        for each in (summary.weights, summary.rows)
    )
    kept = (
        weights > 0 if is_declared else _can_be_shown(variable, weights, rows, summary.rows.sum())
    )
    if kept.all() and variable.size <= MAX_STATES:
        return variable, codes
    if np.count_nonzero(kept) >= room:
        kept[by_weight(variable.states, weights)[: 1 - room]] = False
        warn(
            f"Column {variable.name!r} has at least {variable.size + MAX_STATES - room:,} states, "
            f"and the limit is {MAX_STATES:,}. All but the {room - 1:,} commonest are pooled. To "
            "choose the groups, recode the column."
        )
    states = [state for state, is_kept in zip(variable.states, kept, strict=True) if is_kept]
    places = np.append(np.where(kept, np.cumsum(kept) - 1, len(states)), -1)
    fewer = replace(variable, states=tuple(states))
    return with_pool(fewer, variable.states), places[codes]


def _is_plain(variable: Variable, codes: np.ndarray) -> bool:
    """A quick test, with no counting by state, that they `_can_be_shown`."""
    most = min(MOST_UNPOOLED, _MOSTLY_SINGLE * np.count_nonzero(codes >= 0))
    return variable.size <= most and not _ADDRESS.search(" ".join(map(str, variable.states)))


def _can_be_shown(
    variable: Variable, weights: np.ndarray, rows: np.ndarray, n_rows: float
) -> np.ndarray:
    """Rare states cannot, among many, or where few rows have one. An email address never can."""
    kept = np.array([not _ADDRESS.search(str(state)) for state in variable.states], bool)
    are_single = np.count_nonzero(rows) > _MOSTLY_SINGLE * rows.sum()
    is_sparse = are_single and variable.size > FEWEST_ROWS and rows.sum() < n_rows / 2
    if rows.any() and (is_sparse or variable.size > MOST_UNPOOLED):
        # A heavy row is still one person.
        kept &= (np.minimum(weights, rows) if are_single else weights) >= FEWEST_ROWS - 1e-9
    return kept


def with_pool(variable: Variable, taken: Sequence[Any]) -> Variable:
    states = (*variable.states, unused_name("other", set(taken)))
    return replace(variable, states=states, has_pool=True)


def by_weight(values: Sequence[Any], weights: np.ndarray) -> np.ndarray:
    """Their places, lightest first. Neither the rows' order nor the alphabet's breaks a tie."""
    hashes = pd.util.hash_array(np.array(list(map(str, values)), object), categorize=False)
    return np.lexsort((hashes, weights))
