"""What one family adds to each training row's class scores."""

from collections.abc import Callable

import numpy as np

from bnlearn_clr._cpd_factory.factory import Factory
from bnlearn_clr._graph import Parents
from bnlearn_clr._inference.engine import log_factor

Factors = Callable[[int, Parents], np.ndarray]
"""Maps a family that holds the class to its log-probabilities, as (rows, classes)."""

# Stands for log 0, so that a later move can take the factor out again.
_LOG_ZERO = -200.0


def fitted_factors(factory: Factory, target: int) -> Factors:
    data = factory.data

    def factor(child: int, parents: Parents) -> np.ndarray:
        cpd = factory.fit(child, parents)
        codes = data.codes if parents else data.codes[:, :1]  # a root is the same in every row
        logs = log_factor(cpd, (*parents, child), codes, target)
        return np.broadcast_to(np.maximum(logs, _LOG_ZERO), (data.n_rows, logs.shape[1]))

    return factor


def left_out_factors(factory: Factory, target: int) -> Factors:
    """Each row sees frequency tables counted without it. A weight above 1 is that many rows."""
    data, fitted = factory.data, fitted_factors(factory, target)
    unit = np.minimum(data.weights, 1)[:, None]
    own_class = unit * (data.codes[target, :, None] == np.arange(data.sizes[target]))

    def by_class(table: np.ndarray, family: Parents) -> np.ndarray:
        others = tuple(data.codes[node] for node in family if node != target)
        if target not in family:
            return table[others][:, None] - unit
        return np.moveaxis(table, family.index(target), -1)[others] - own_class

    def shares(child: int, parents: Parents) -> np.ndarray:
        table, size = data.count_table((*parents, child)), data.sizes[child]
        counts = np.maximum(by_class(table, (*parents, child)), 0)
        if child == target:
            totals = counts.sum(axis=1, keepdims=True)
        else:
            totals = by_class(table.sum(axis=-1), parents)
        prior = factory.specs[child].prior or 0.0
        if factory.smoothing and factory.smaller(parents) != parents:
            counts = counts + factory.smoothing * shares(child, factory.smaller(parents))
            totals = totals + factory.smoothing
        else:
            counts, totals = counts + prior, totals + prior * size
        return np.divide(counts, totals, out=np.full(counts.shape, 1 / size), where=totals > 1e-9)

    def factor(child: int, parents: Parents) -> np.ndarray:
        if not factory.is_frequency(child):
            return fitted(child, parents)
        return np.log(np.maximum(shares(child, parents), np.exp(_LOG_ZERO)))

    return factor
