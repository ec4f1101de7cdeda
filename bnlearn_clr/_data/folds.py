"""Splitting the training rows for inner validation."""

import numpy as np

from bnlearn_clr._data.data import Data


def validation_folds(data: Data, strata: int, rng: np.random.Generator) -> list[tuple[Data, Data]]:
    """Return (training, validation) pairs that each keep the proportions of the node `strata`.

    A small set gets five, a larger one three, and a large one a single pair.
    """
    n_folds = 5 if data.n_rows < 500 else 3 if data.n_rows <= 2400 else 4
    order, fold = rng.permutation(data.n_rows), np.empty(data.n_rows, int)
    fold[order[np.argsort(data.codes[strata, order], kind="stable")]] = (
        np.arange(data.n_rows) % n_folds
    )
    return [
        (data.take(np.flatnonzero(fold != k)), data.take(np.flatnonzero(fold == k)))
        for k in range(1 if data.n_rows > 2400 else min(n_folds, data.n_rows))
        if data.n_rows > 1
    ]
