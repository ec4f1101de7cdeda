"""Predictions for a Dask table, which are made where its partitions lie."""

from copy import copy
from typing import Any

import numpy as np

from bnlearn_clr._base.shards import DaskShards
from bnlearn_clr._data.partitions import head_of, lazily, lengths, pieces


def by_partition(model: Any, method: str, X: Any) -> Any:
    """Return a lazy Dask array of what the method returns.

    The rows are counted now, so that the array has a shape and can be indexed.
    """
    import dask.array as da

    head = _called(head_of(X), model, method)  # wrong columns are refused here, not on a worker
    # The copy stays as it is if the model is fitted again before the array is computed.
    results = lazily(DaskShards(pieces(X)), _called, copy(model), method)
    return da.concatenate(
        [
            da.from_delayed(own, (n_rows, *head.shape[1:]), meta=head)
            for own, n_rows in zip(results.parts, lengths(X), strict=True)
        ]
    )


def _called(rows: Any, model: Any, method: str) -> np.ndarray:
    return getattr(model, method)(rows)
