"""The stated limits. Each is checked before the memory that it guards is taken."""

import math
from collections.abc import Sequence

from bnlearn_clr._core.messages import advice

MAX_STATES = 1_000
"""States of one column, and classes."""

MAX_TABLE_CELLS = 2**24
"""Cells of one table that is written out in full."""

MAX_TABLE_PARENTS = 63
"""Parents of such a table, since NumPy has 64 axes. Only parents of one state can reach it."""

MAX_SEARCH_CELLS = 2**20
"""Cells of a frequency table that a search will propose."""

MAX_INFERENCE_CELLS = 2**24
"""Cells of the working tables that summing out one row's blanks may take."""

MAX_QUERY_CELLS = 2**20
"""Cells of a joint distribution that is queried."""

MAX_SENSITIVITY_CELLS = 2**22
"""Cells of all the tables that `sensitivity` lists."""

MAX_EXACT_CONFIGURATIONS = 2**16
"""Configurations of a logistic node's blank parents that are summed exactly; more are sampled."""

MAX_COEFFICIENTS = 5_000
"""Coefficients of one constrained logistic node."""

MAX_LATTICE_CELLS = 20_000
"""Cells of a `monotone-table`, and of a group of interacting parents."""

MAX_WEIGHT = 1e15
"""The weight of one row."""

MAX_CONFIG_BYTES = 2**20
MAX_CONFIG_DEPTH = 20


def beyond(value: float, limit: float, form: str = "g") -> str:
    """A figure over a limit, with the fewest digits that show it to be over."""
    texts = (f"{value:.{digits}{form}}" for digits in range(3 * (form == "g"), 18))
    return next(text for text in texts if float(text) > limit)


def refuse_large_table(node: str, shape: Sequence[int], limit: int = MAX_TABLE_CELLS) -> None:
    n_cells, n_parents = math.prod(shape), len(shape) - 1
    if n_cells > limit:
        raise ValueError(
            f"The full table of {node!r} would have {n_cells:,} cells ({n_parents} parents), "
            f"and the limit is {limit:,}. A logistic model such as 'm3' fits and predicts without "
            + advice("the full table, and exports with {compact}, ", compact=True)
            + "whose answers are only approximate for rows with blanks."
        )
    if n_parents > MAX_TABLE_PARENTS:
        raise ValueError(
            f"The full table of {node!r} would have {n_parents:,} parents, and the limit is "
            f"{MAX_TABLE_PARENTS}. Leave out the columns that are constant or ignored."
        )
