"""One state for the rare values of a column that has too many."""

from dataclasses import replace

import numpy as np

from bnlearn_clr._core.limits import MAX_STATES
from bnlearn_clr._core.messages import warn
from bnlearn_clr._data.summary import ColumnSummary
from bnlearn_clr._data.variable import Variable, unused_name

_FEWEST_ROWS = 5  # fewer say next to nothing about a value's own risk
_MOST_KEPT = 250  # a table of two such columns and a class stays within what a search proposes


def pooled(
    variable: Variable, codes: np.ndarray, summary: ColumnSummary, signed: bool
) -> tuple[Variable, np.ndarray]:
    """Keep the values that occur if there is room for them, and otherwise the common ones.

    The pool lies outside the order, so a sign would lose its hold on the rows in it. A `signed`
    column therefore only sheds values that are in no row.
    """
    rows = np.bincount(codes[codes >= 0], summary.weights[codes >= 0], variable.size)
    kept = rows > 0
    if np.count_nonzero(kept) >= MAX_STATES:
        if signed:
            return variable, codes
        # Values with equal counts stay or go together, so their spelling has no say.
        kept = (rows >= _FEWEST_ROWS) & (rows > np.sort(rows)[-_MOST_KEPT - 1])
    states = [state for state, is_kept in zip(variable.states, kept, strict=True) if is_kept]
    pool = unused_name("other", set(variable.states))
    n_states, n_pooled = variable.size, rows[~kept].sum()
    if summary.rest:
        n_states, n_pooled = n_states + summary.rest.n_values, n_pooled + summary.rest.weights.sum()
    warn(
        f"Column {variable.name!r} has {n_states:,} states, and the limit is {MAX_STATES:,}. "
        f"The {n_states - len(states):,} rarest, in {n_pooled:,.0f} rows, are pooled "
        f"as {pool!r}, where new values go too. To choose the groups, recode the column."
    )
    places = np.append(np.where(kept, np.cumsum(kept) - 1, len(states)), -1)
    return replace(variable, states=(*states, pool), has_pool=True), places[codes]
