"""Whatever table the user has, as a pandas frame whose column names are strings."""

import math
from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from bnlearn_clr._core.limits import MAX_WEIGHT, beyond
from bnlearn_clr._core.messages import listing, warn
from bnlearn_clr._core.shards import await_workers
from bnlearn_clr._data.columns import Declarations

_MOST_DENSE_BYTES = 2**32


def as_frame(table: Any) -> tuple[pd.DataFrame, bool]:
    """Return the table, and whether the names are its own rather than `x0`, `x1`, ..."""
    table = _in_pandas(computed(table))
    _refuse_empty(table.shape)
    table, labels = with_categoricals(table), table.columns.tolist()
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


def as_rows(table: Any) -> Any:
    """A Series, or a mapping of single values, is one row."""
    is_row = isinstance(table, Mapping) and all(map(pd.api.types.is_scalar, table.values()))
    return [dict(table)] if (is_row and table) or isinstance(table, pd.Series) else table


def integer_labels(table: Any) -> tuple[int, ...] | None:
    """The labels that `as_frame` replaces by `x0`, `x1`, ..., if the table has any."""
    table = getattr(table, "_meta", None) if is_dask(table) else table
    if not isinstance(table, pd.DataFrame | dict) or _is_from(table, "scipy"):  # DOK is a dict
        return None
    labels = list(table)
    return tuple(map(int, labels)) if all(isinstance(label, Integral) for label in labels) else None


def as_series(column: Any) -> pd.Series | None:
    """Convert a pandas, Polars or Arrow column. Anything else gives None."""
    if _is_from(column, "polars") and hasattr(column, "dtype"):
        return _from_polars(column)
    if _is_from(column, "pyarrow") and hasattr(column, "type"):
        return _from_arrow(column)
    if not isinstance(column, pd.Series | pd.Index | pd.api.extensions.ExtensionArray):
        return None
    series = pd.Series(column)
    if not _is_dictionary(series.dtype):
        return series
    categories = _from_arrow(series.array.__arrow_array__()).array
    return pd.Series(categories, series.index, name=series.name)


def as_labels(y: Any) -> pd.Series:
    """Return the class column as a Series, with its name if it has one."""
    if y is None:
        raise ValueError("This classifier requires y to be passed, but the target y is None.")
    y = computed(y)
    if (series := as_series(y)) is not None:
        return series
    if not isinstance(y, pd.DataFrame):
        y = np.array(y, object) if isinstance(y, list | tuple) else np.asarray(y)
    if y.ndim == 2 and y.shape[1] == 1:
        from sklearn.exceptions import DataConversionWarning

        warn("A column-vector y was passed when a 1d array was expected.", DataConversionWarning)
        y = y.iloc[:, 0] if isinstance(y, pd.DataFrame) else y[:, 0]
    if y.ndim != 1:
        raise ValueError(f"y should be a 1d array of labels, but it has shape {y.shape}.")
    return pd.Series(y).infer_objects()


def refuse_other_length(n_rows: int, *lengths: int, where: str = "X", name: str = "y") -> None:
    for length in set(lengths) - {n_rows}:
        raise ValueError(
            f"Found inconsistent numbers of samples: {where} has {n_rows} rows, {name} {length}."
        )


def is_dask(value: Any) -> bool:
    return _is_from(value, "dask")


def is_lazy_polars(value: Any) -> bool:
    return _is_from(value, "polars") and hasattr(value, "collect")


def computed(table: Any) -> Any:
    """Run the query behind a lazy frame."""
    if is_dask(table):
        await_workers()
        return table.compute()
    return table.collect() if is_lazy_polars(table) else table


def _in_pandas(table: Any) -> pd.DataFrame:
    if isinstance(table, pd.DataFrame):
        return table
    if hasattr(table, "tocsr"):  # importing SciPy to ask would slow the command `predict`
        return pd.DataFrame(_dense(table))
    if _is_from(table, "polars") and hasattr(table, "get_columns"):
        return pd.DataFrame({column.name: as_series(column) for column in table.get_columns()})
    if _is_from(table, "pyarrow") and hasattr(table, "column_names"):
        columns = dict(enumerate(map(as_series, table.columns)))
        return pd.DataFrame(columns).set_axis(table.column_names, axis=1)
    is_records = isinstance(table, list) and table and all(isinstance(row, dict) for row in table)
    is_structured = isinstance(table, np.ndarray) and table.dtype.names
    if is_records or is_structured or isinstance(table, dict):
        return pd.DataFrame(table)
    return pd.DataFrame(_as_array(table))


def _is_from(value: Any, library: str) -> bool:
    return type(value).__module__.startswith(library)


def _is_dictionary(dtype: Any) -> bool:
    return hasattr(getattr(dtype, "pyarrow_dtype", None), "index_type")


def with_categoricals(frame: pd.DataFrame) -> pd.DataFrame:
    """An Arrow dictionary declares states, and perhaps their order, as a categorical does."""
    for place, dtype in enumerate(frame.dtypes.tolist()):
        if _is_dictionary(dtype):
            frame = frame.copy(deep=False)
            frame.isetitem(place, as_series(frame.iloc[:, place]))
    return frame


def _from_arrow(column: Any) -> pd.Series:
    if str(column.type).startswith(("int", "uint")):  # beside nulls, floats would round long ids
        return column.to_pandas(types_mapper=pd.ArrowDtype)
    return column.to_pandas()


def _from_polars(column: Any) -> pd.Series:
    """This needs no pyarrow. An Enum is an ordered categorical."""
    kind = type(column.dtype).__name__
    if kind == "Enum":
        states = column.dtype.categories.to_list()
        values = pd.Categorical(column.to_list(), states, ordered=True)
    elif kind in ("Int64", "UInt64") and column.null_count():
        values = pd.array(column.fill_null(0).to_numpy(), kind)
        values[column.is_null().to_numpy()] = pd.NA
    elif kind == "Duration" or (column.dtype.is_numeric() and not kind.endswith("128")):
        values = column.to_numpy()
    else:
        values = column.to_list()
    return pd.Series(values, name=column.name)


def _dense(matrix: Any) -> np.ndarray:
    if (n_bytes := math.prod(matrix.shape) * matrix.dtype.itemsize) > _MOST_DENSE_BYTES:
        most = _MOST_DENSE_BYTES >> 30
        raise ValueError(
            f"A sparse matrix is written out in full. One of shape {matrix.shape} would take "
            f"{beyond(n_bytes / 2**30, most, 'f')} GiB, and the limit is {most} GiB. Pass the "
            "columns as they were before one-hot encoding, or select fewer."
        )
    return matrix.toarray()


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
    weights = checked_weights(weights, n_rows)
    refuse_zero_weights(n_rows, weights.any())
    return weights


def refuse_zero_weights(n_rows: int, has_weight: bool) -> None:
    if n_rows and not has_weight:
        raise ValueError("sample_weight is zero in every row: no row is left to learn from.")


def checked_weights(weights: Any, n_rows: int) -> np.ndarray:
    """`as_weights` for a part of the rows, which may all have 0."""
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
    if weights.max(initial=0) > MAX_WEIGHT:
        raise ValueError(
            f"sample_weight reaches {beyond(weights.max(), MAX_WEIGHT)}, and the limit is "
            f"{MAX_WEIGHT:g}. A weight counts as that many rows, so scale them down."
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
