"""Dask's collections as lists of partitions that hold the same rows."""

from collections.abc import Callable
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import pandas as pd

from bnlearn_clr._core.shards import DaskShards, Shards
from bnlearn_clr._data.frames import as_labels, checked_weights, is_dask, refuse_other_length
from bnlearn_clr._data.summary import concatenated

Pairing = Callable[[Any], Shards[tuple[Any, ...]]]
"""Maps X, or some of its columns, to a tuple (those, weights, *y) for each partition."""


def partitioned(X: Any) -> bool:
    """Whether this is a Dask frame, or a Dask array of rows and columns."""
    return is_dask(X) and getattr(X, "ndim", None) == 2


def head_of(X: Any) -> Any:
    """The table's columns, with no rows."""
    return X._meta if is_frame(X) else np.empty((0, X.shape[1]), X.dtype)


def one_column(X: Any, place: int) -> Any:
    """As a table. A Parquet file then gives no other."""
    return X[[X.columns[place]]] if is_frame(X) else X[:, place : place + 1]


def side_by_side(X: Any, *columns: Any) -> Pairing | None:
    """Pair the partitions as they are, if there are as many. A file is then read once for all."""
    if not (is_frame(X) and all(_goes_with(X, column) for column in columns)):
        return None
    return lambda table: DaskShards(_delayed_together(table, *columns))


def by_position(X: Any, weights: Any, *y: Any) -> Pairing:
    """Count the rows of each partition of X, and cut the others to fit."""
    from dask import delayed

    sizes = lengths(X)
    if not (is_constant(weights) or is_dask(weights)):
        weights = pd.Series(checked_weights(weights, sum(sizes)))
    columns = [_cut(column, sizes) for column in (weights, *y)]
    return lambda table: DaskShards(
        [delayed(_tuple)(*row) for row in zip(pieces(table), *columns, strict=True)]
    )


def pieces(collection: Any) -> list[Any]:
    """A `dask.delayed` object for each partition."""
    if is_frame(collection):
        # Dask's full optimizer would also join Parquet files, by how few columns are read.
        return collection.simplify().to_delayed(optimize_graph=False)
    whole_rows = collection.rechunk(dict.fromkeys(range(1, collection.ndim), -1))
    return whole_rows.to_delayed(optimize_graph=False).ravel().tolist()


def lengths(collection: Any) -> list[int]:
    """The number of rows in each partition."""
    if not is_frame(collection) and not np.isnan(collection.chunks[0]).any():
        return list(collection.chunks[0])
    collection = one_column(collection, 0) if collection.ndim == 2 else collection
    return DaskShards(pieces(collection)).gather(len)


def is_frame(value: Any) -> bool:
    return is_dask(value) and hasattr(value, "divisions")


def is_constant(weights: Any) -> bool:
    return weights is None or np.isscalar(weights)


def _goes_with(X: Any, column: Any) -> bool:
    return is_constant(column) or (is_frame(column) and column.npartitions == X.npartitions)


def _delayed_together(*given: Any) -> list[Any]:
    import dask.dataframe as dd

    options = {"meta": (None, object), "align_dataframes": False, "enforce_metadata": False}
    return pieces(dd.map_partitions(_tuple, *given, **options))


def _tuple(*items: Any) -> tuple[Any, ...]:
    return items


def _cut(column: Any, sizes: list[int]) -> list[Any]:
    """The column in pieces of these sizes."""
    from dask import delayed

    if is_constant(column):
        return [column] * len(sizes)
    wanted = list(pairwise(accumulate(sizes, initial=0)))
    if not is_dask(column):
        refuse_other_length(sum(sizes), len(column))
        return [delayed(column.iloc[start:stop].copy(), traverse=False) for start, stop in wanted]
    column_sizes = lengths(column)
    refuse_other_length(sum(sizes), sum(column_sizes))
    held = list(zip(pieces(column), pairwise(accumulate(column_sizes, initial=0)), strict=True))
    cut = []
    for start, stop in wanted:
        near = [(piece, low) for piece, (low, high) in held if low < stop and start < high]
        near = near or [(held[0][0], start)]
        offset = near[0][1]
        cut.append(delayed(_slice)(start - offset, stop - offset, *(piece for piece, _ in near)))
    return cut


def _slice(start: int, stop: int, *columns: Any) -> pd.Series:
    return concatenated(list(map(as_labels, columns))).iloc[start:stop]
