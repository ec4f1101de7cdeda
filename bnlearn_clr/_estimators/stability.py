"""How often arcs come back when the rows are resampled."""

import warnings
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from bnlearn_clr._base.messages import DataWarning, FitWarning
from bnlearn_clr._data.frames import as_frame, as_weights
from bnlearn_clr._knowledge import checks


def bootstrap_arcs(
    model: Any, X: Any, y: Any, sample_weight: Any, n_resamples: int
) -> pd.DataFrame:
    n_resamples = checks.whole(n_resamples, "n_resamples", 1)
    rng, n_rows = checks.generator(model.random_state), len(as_frame(X)[0])
    weights, found = as_weights(sample_weight, n_rows), Counter[tuple[str, str]]()
    rows = np.flatnonzero(weights)
    for _ in range(n_resamples):
        # Drawn rows become weights, so that an inner split never sees a row on both sides.
        draws = np.bincount(rng.choice(rows, len(rows)), minlength=n_rows)
        with warnings.catch_warnings():
            for category in (DataWarning, FitWarning):
                warnings.simplefilter("ignore", category)
            found.update(clone(model).fit(X, y, weights * draws).network_.arcs)
    records = [
        (parent, child, count / n_resamples, (count + found[child, parent]) / n_resamples)
        for (parent, child), count in sorted(found.items(), key=lambda item: (-item[1], item[0]))
    ]
    return pd.DataFrame(records, columns=["parent", "child", "frequency", "either_way"])
