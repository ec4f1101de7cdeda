"""One state for a column's rare values, which say next to nothing and may name a person."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bnlearn_clr._core.limits import MAX_STATES
from bnlearn_clr._core.messages import warn
from bnlearn_clr._data.summary import ColumnSummary
from bnlearn_clr._data.variable import Variable, unused_name

FEWEST_ROWS = 5
MOST_UNPOOLED = 20
_MOSTLY_SINGLE = 0.75  # values per row


def pooled(
    variable: Variable, codes: np.ndarray, summary: ColumnSummary, room: int, is_declared: bool
) -> tuple[Variable, np.ndarray]:
    """Keep the common states that there is `room` for. A declared column sheds no others."""
    if variable.size <= (MAX_STATES if is_declared else MOST_UNPOOLED):
        return variable, codes
    weights, rows = (
        np.bincount(codes + 1, each, variable.size + 1)[1:]
        for each in (summary.weights, summary.rows)
    )
    if variable.size <= MAX_STATES and not rows.any():
        return variable, codes
    if np.count_nonzero(rows) > _MOSTLY_SINGLE * rows.sum():
        weights = np.minimum(weights, rows)  # a heavy row is still one person
    kept = weights > 0 if is_declared else weights >= FEWEST_ROWS - 1e-9
    if kept.all() and variable.size <= MAX_STATES:
        return variable, codes
    if np.count_nonzero(kept) >= room:
        kept[by_weight(variable.states, weights)[: 1 - room]] = False
        warn(
            f"Column {variable.name!r} has more states than the limit of {MAX_STATES:,}. All but "
            f"the {room - 1:,} commonest are pooled. To choose the groups, recode the column."
        )
    states = [state for state, is_kept in zip(variable.states, kept, strict=True) if is_kept]
    places = np.append(np.where(kept, np.cumsum(kept) - 1, len(states)), -1)
    fewer = replace(variable, states=tuple(states))
    return with_pool(fewer, variable.states), places[codes]


def with_pool(variable: Variable, taken: Sequence[Any]) -> Variable:
    states = (*variable.states, unused_name("other", set(taken)))
    return replace(variable, states=states, has_pool=True)


def by_weight(values: Sequence[Any], weights: np.ndarray) -> np.ndarray:
    """Their places, lightest first. Neither the rows' order nor the alphabet's breaks a tie."""
    hashes = pd.util.hash_array(np.array(list(map(str, values)), object), categorize=False)
    return np.lexsort((hashes, weights))
