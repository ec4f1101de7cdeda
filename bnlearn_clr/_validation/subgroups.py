"""The scores within parts of the test rows."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bnlearn_clr._validation.metrics import METRICS, Answers, mean
from bnlearn_clr._validation.sampling import Sampling, interval_columns
from bnlearn_clr._validation.tested import Tested


def subgroup_scores(
    tested: Tested, subgroups: Mapping[str, pd.Categorical], metrics: Sequence[str]
) -> Iterator[dict[str, Any]]:
    """The folds are pooled, since a small subgroup may have a row or two in each."""
    sampling = tested.sampling
    for name, groups in subgroups.items():
        codes = groups.codes[tested.rows]
        for code in np.unique(codes):
            places = np.flatnonzero(codes == code)
            rows, given = tested.rows[places], tested.pooled.take(places)
            row = {
                "column": name,
                "subgroup": groups.categories[code],
                "rows": sampling.count(rows),
            }
            for key in metrics:
                estimate = sampling.estimate(rows, METRICS[key].linearize(given))
                row |= interval_columns(key, estimate.score_interval(METRICS[key]))
            yield row | (_gap(sampling, rows, given) if given.proba.shape[1] == 2 else {})


def _gap(sampling: Sampling, rows: np.ndarray, given: Answers) -> dict[str, float]:
    """The observed proportion of the higher class, its mean risk, and a test of their gap."""
    occurred, risk = given.actual == 1, given.proba[:, 1]
    observed, gap = (
        sampling.estimate(rows, given.mean(values)) for values in (occurred, occurred - risk)
    )
    # A few rows with no event have almost no spread, so the variance is at least the model's.
    independent = Sampling(np.arange(len(sampling.counts)), sampling.counts)
    n_rows = independent.estimate(rows, given.mean(occurred)).effective_size
    least = np.sqrt(mean(risk * (1 - risk), given.weights).value / n_rows)
    return {
        **interval_columns("observed", observed.proportion_interval()),
        "predicted": given.mean(risk).value,
        "p_value": gap.p_value(least),
    }
