"""Whatever table the user has, as a pandas frame whose column names are strings."""

from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from bnlearn_clr._base.limits import MAX_WEIGHT
from bnlearn_clr._base.messages import listing
from bnlearn_clr._data.columns import Declarations


def as_frame(table: Any) -> tuple[pd.DataFrame, bool]:
    """Return the table, and whether the names are its own rather than `x0`, `x1`, ..."""
    if issparse(table):
        raise TypeError("A sparse matrix is not supported. Pass X.toarray() or a data frame.")
    if type(table).__module__.startswith("polars") and hasattr(table, "get_columns"):
        table = pd.DataFrame({c.name: from_polars(c) for c in table.get_columns()})
    elif isinstance(table, dict):
        table = pd.DataFrame(table)
    if not isinstance(table, pd.DataFrame):
        table = pd.DataFrame(_as_array(table))
    _refuse_empty(table.shape)
    labels = list(table.columns)
    if all(isinstance(label, Integral) for label in labels):
        return table.set_axis([f"x{i}" for i in range(len(labels))], axis=1), False
    if odd := [label for label in labels if not isinstance(label, str)]:
        raise TypeError(
            f"Column names must be all strings or all integers, but X has {listing(odd)}. "
            "Use X.columns = X.columns.astype(str)."
        )
    if not table.columns.is_unique:
        twice = table.columns[table.columns.duplicated()].unique()
        raise ValueError(f"More than one column is named {listing(twice)}. Rename or drop one.")
    return table, True


def from_polars(column: Any) -> pd.Series:
    """Convert a Polars column without pyarrow. An Enum is an ordered categorical."""
    if type(column.dtype).__name__ == "Enum":
        states = column.dtype.categories.to_list()
        return pd.Series(pd.Categorical(column.to_list(), states, ordered=True), name=column.name)
    values = column.to_numpy() if column.dtype.is_numeric() else column.to_list()
    return pd.Series(values, name=column.name)


def _as_array(table: Any) -> np.ndarray:
    if isinstance(table, np.ma.MaskedArray):
        table = np.ma.filled(table.astype(object), np.nan)
    # Nested lists go through objects, or numbers beside text would become text.
    array = np.array(table, object) if isinstance(table, list | tuple) else np.asarray(table)
    if array.shape == (0,):
        _refuse_empty((0, 0))
    if array.ndim != 2:
        raise ValueError(
            f"X must be a table of rows and columns, but it has {array.ndim} dimension(s). "
            "Reshape your data: X.reshape(-1, 1) for one column, X.reshape(1, -1) for one row."
        )
    return array


def _refuse_empty(shape: tuple[int, ...]) -> None:
    for count, what in zip(shape, ("sample", "feature"), strict=True):
        if count == 0 and (what == "feature" or shape[1] == 0):
            raise ValueError(
                f"The table is empty: found 0 {what}(s) (shape={shape}) "
                "while a minimum of 1 is required."
            )


def as_weights(weights: Any, n_rows: int) -> np.ndarray:
    """Check sample weights; None gives every row 1."""
    if weights is None:
        return np.ones(n_rows)
    try:
        weights = np.array(np.asarray(weights), dtype=float)
    except (TypeError, ValueError):
        raise ValueError("sample_weight must hold numbers.") from None
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but there are {n_rows} rows.")
    if (bad := np.flatnonzero(~np.isfinite(weights) | (weights < 0))).size:
        raise ValueError(
            f"sample_weight must be finite and not negative, but row {bad[0]} has "
            f"{weights[bad[0]]}."
        )
    if n_rows and not weights.any():
        raise ValueError("sample_weight is zero in every row: no row is left to learn from.")
    if weights.max(initial=0) > MAX_WEIGHT:
        raise ValueError(
            f"sample_weight reaches {weights.max():g}, and the limit is {MAX_WEIGHT:g}. "
            "A weight counts as that many rows, so scale them down."
        )
    return weights


def refuse_no_rows(frame: pd.DataFrame, declared: Declarations | None = None) -> None:
    """No rows will do only where every state is declared."""
    if len(frame):
        return
    message = f"The table is empty: found 0 sample(s) (shape={frame.shape})"
    if declared is None:
        raise ValueError(f"{message} while a minimum of 1 is required.")
    for name, column in frame.items():
        if name not in {*declared.levels, *declared.bins} and column.dtype != "category":
            raise ValueError(f"{message}, and column {name!r} has no declared levels.")
