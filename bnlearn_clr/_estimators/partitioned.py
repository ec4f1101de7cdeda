"""Predictions for a Dask table, which are made where its partitions lie."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from bnlearn_clr._core.messages import warn, with_warnings
from bnlearn_clr._core.shards import DaskShards
from bnlearn_clr._data.partitions import head_of, pieces
from bnlearn_clr._data.row_order import warn_of_loose_order


def by_partition(predict: Callable[[Any], np.ndarray], X: Any) -> np.ndarray:
    """Fetch only the predictions. Of the warnings on one topic, the first stands for all."""
    with_warnings(predict, head_of(X))  # wrong columns are refused here, and at once
    warn_of_loose_order(X)
    found = DaskShards(pieces(X)).gather(partial(with_warnings, predict))
    topics: dict[Any, Warning] = {}
    for note in (note for _, notes in found for note in notes):
        topics.setdefault(getattr(note, "topic", None) or str(note), note)
    for note in topics.values():
        warn(note)
    return np.concatenate([predictions for predictions, _ in found])
