"""Whether a config declares anything about a column, and whether its texts are labels."""

import re
from collections.abc import Mapping
from typing import Any

import pandas as pd

from bnlearn_clr._data.numerals import are_strays, is_amount

_KEYS = ("monotone", "interactions", "bins", "levels", "categorical")


def is_declared(name: str, *arguments: Mapping[str, Any]) -> bool:
    """Whether any of these gives the column a sign, bins or states, if only as part of an arc."""
    said = repr([given[key] for given in arguments for key in _KEYS if key in given])
    return bool(re.search(rf"""(['"]|->|\*) ?{re.escape(repr(name)[1:-1])} ?(['"]|->|\*)""", said))


def holds_labels(column: pd.Series) -> bool:
    """Whether it is text, and not numbers with a few stray words."""
    if not pd.api.types.is_string_dtype(column.dtype):
        return False
    are_amounts = list(map(is_amount, column.dropna().unique()))
    return not are_strays(are_amounts.count(False), sum(are_amounts))
