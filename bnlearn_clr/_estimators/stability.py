"""How often arcs come back when the rows are resampled."""

import warnings
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from bnlearn_clr._core.messages import DataWarning, FitWarning
from bnlearn_clr._data.frames import computed
from bnlearn_clr._data.knowledge import checks
from bnlearn_clr._data.row_order import in_one_order
from bnlearn_clr._estimators.training import read_training


def bootstrap_arcs(
    model: Any, X: Any, y: Any, sample_weight: Any, follow_up: Any, n_resamples: int
) -> pd.DataFrame:
    n_resamples = checks.whole(n_resamples, "n_resamples", 1)
    rng = checks.generator(model.random_state)
    given = in_one_order(X, y=y, sample_weight=sample_weight, follow_up=follow_up)
    X, y, sample_weight, follow_up = map(computed, given)
    table = read_training(vars(model), X, y, sample_weight, follow_up)[0].rows.table
    rows, n_rows = table.gathered(), table.n_rows
    # The weights are judged once: judged again, each sample would pass for oversampled rows.
    model = clone(model).set_params(weighting="counts")
    weights, found = np.zeros(n_rows), Counter[tuple[str, str]]()
    for _ in range(n_resamples):
        # Drawn rows become weights, so that an inner split never sees a row on both sides.
        weights[rows.places] = _resampled(rows.weights, rng)
        with warnings.catch_warnings():
            for category in (DataWarning, FitWarning):
                warnings.simplefilter("ignore", category)
            found.update(sorted(clone(model).fit(X, y, weights, follow_up).dag_.edges))
    records = [
        (parent, child, count / n_resamples, (count + found[child, parent]) / n_resamples)
        for (parent, child), count in sorted(found.items(), key=lambda item: (-item[1], item[0]))
    ]
    return pd.DataFrame(records, columns=["parent", "child", "frequency", "either_way"])


def _resampled(counts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw from the rows that a frequency table stands for, and otherwise from the rows given."""
    if counts.max() > 1 and (counts == counts.round()).all():
        return rng.multinomial(int(counts.sum()), counts / counts.sum())
    return counts * np.bincount(rng.choice(len(counts), len(counts)), minlength=len(counts))
