"""What a config, or a file's own types, say about how to read a column."""

import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import pandas as pd

from bnlearn_clr._data.pooling import FEWEST_ROWS
from bnlearn_clr._data.special import is_amount
from bnlearn_clr._io.tables.numerals import are_strays

_KEYS = ("monotone", "interactions", "bins", "levels", "categorical")


def is_declared(name: str, *arguments: Mapping[str, Any]) -> bool:
    """Whether any of these gives the column a sign, bins or states, if only as part of an arc."""
    said = repr([given[key] for given in arguments for key in _KEYS if key in given])
    return bool(re.search(rf"""(['"]|->|\*) ?{re.escape(repr(name)[1:-1])} ?(['"]|->|\*)""", said))


def code_columns(frame: pd.DataFrame, names: Iterable[str], told: Collection[str]) -> list[str]:
    """The columns of numerals that the reader was `told` are text, or that a file stores so."""
    found = []
    for name in names:
        if pd.api.types.infer_dtype(frame[name]) != "string":
            continue
        counts = frame[name].value_counts()
        are_amounts = list(map(is_amount, counts.index))
        # Some programs store every column as text. Measurements seldom repeat, and vary in length.
        are_codes = counts[counts >= FEWEST_ROWS].sum() > counts.sum() / 2 or (
            all(text.isdecimal() for text in counts.index) and len({*map(len, counts.index)}) == 1
        )
        if any(are_amounts) and (name in told or (all(are_amounts) and are_codes)):
            found.append(name)
    return found


def holds_labels(column: pd.Series) -> bool:
    """Whether it is text, and not numbers with a few stray words."""
    if not pd.api.types.is_string_dtype(column.dtype):
        return False
    are_amounts = list(map(is_amount, column.dropna().unique()))
    return not are_strays(are_amounts.count(False), sum(are_amounts))
