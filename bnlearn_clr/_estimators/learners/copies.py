"""Rows that are copies of one another, as oversampling makes.

Held out beside its own copy, a row would reward learning by heart. Rows that are equal by nature
are different: they are separate evidence, and future rows will equal them too.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from bnlearn_clr._data.data import Data, group_rows

_FEWEST_DISTINCT = 20
_MOST_DISTINCT_SHARE = 0.7  # of some class's rows
_BEYOND_CHANCE = 10
_AGREEMENT = 0.9


def copies_as_weights(data: Data, target: int, frame: pd.DataFrame) -> Data:
    """Merge equal rows if they are far more than chance would give, and agree on the class.

    Numbers are compared as `frame` has them, because binning makes different rows equal.
    """
    classes = data.codes[target]
    columns = [
        codes if variable.edges is None else pd.factorize(frame[variable.name])[0]
        for node, (variable, codes) in enumerate(zip(data.variables, data.codes, strict=True))
        if node != target
    ]
    configurations, distinct = group_rows(np.array(columns), [own.max() + 1 for own in columns])
    group, first = group_rows(
        np.array([configurations, classes]), [len(distinct), data.sizes.max()]
    )
    rows, unlike = np.bincount(classes), np.bincount(classes[first])
    if len(distinct) < _FEWEST_DISTINCT or not (unlike < _MOST_DISTINCT_SHARE * rows).any():
        return data
    alike, by_chance = (
        _equal_share(configurations),
        np.prod([_equal_share(own + 1) for own in columns]),
    )
    if alike <= _BEYOND_CHANCE * by_chance or _equal_share(group) < _AGREEMENT * alike:
        return data
    return replace(data.take(first), weights=np.bincount(group, data.weights))


def _equal_share(values: np.ndarray) -> float:
    """The share of the pairs of rows that have equal values."""
    counts = np.bincount(values)
    return float(counts @ (counts - 1) / (len(values) * (len(values) - 1)))
