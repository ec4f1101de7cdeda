"""The scores within parts of the test rows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bnlearn_clr._core.wilson import wilson_interval
from bnlearn_clr._validation.metrics import METRICS, Answers, mean
from bnlearn_clr._validation.sampling import Sampling, interval_columns
from bnlearn_clr._validation.tested import Forecast, Risks, Tested
from bnlearn_clr._validation.thresholds import share_flagged

MOST_SUBGROUP_COLUMNS = 20
"""Of the columns that give subgroups when none are named."""

ERROR_RATES = ("false_positive_rate", "false_negative_rate")

Subgroups = Mapping[str, pd.Categorical]
"""By column, the subgroup of each row of the data set."""


def members(subgroups: Subgroups, rows: np.ndarray) -> Iterator[tuple[dict[str, str], np.ndarray]]:
    """Each subgroup's `column` and `subgroup`, and its places among these rows."""
    for name, groups in subgroups.items():
        codes = groups.codes[rows]
        for code in np.flatnonzero(np.bincount(codes)):
            yield (
                {"column": name, "subgroup": groups.categories[code]},
                np.flatnonzero(codes == code),
            )


def subgroup_scores(
    tested: Tested, subgroups: Subgroups, metrics: Sequence[str]
) -> Iterator[dict[str, Any]]:
    """The folds are pooled, since a small subgroup may have a row or two in each."""
    for labels, places in members(subgroups, tested.rows):
        sampling, rows = tested.sampling.among(tested.rows[places])
        given = tested.pooled.take(places)
        given = replace(given, weights=sampling.outcome_weights(rows, given.weights))
        row = {**labels, "rows": sampling.count(rows)}
        for key in metrics:
            estimate = sampling.estimate(rows, METRICS[key].linearize(given))
            row |= interval_columns(key, estimate.score_interval(METRICS[key]))
        yield row | (_gap(sampling, rows, given) if given.proba.shape[1] == 2 else {})


def subgroup_risks(forecast: Forecast, subgroups: Subgroups) -> Iterator[dict[str, Any]]:
    for labels, places in members(subgroups, forecast.rows):
        risk = mean(forecast.risk[places], forecast.weights[places]).value
        yield {**labels, "rows": forecast.sampling.count(forecast.rows[places]), "predicted": risk}


def subgroup_thresholds(
    forecast: Forecast, subgroups: Subgroups, thresholds: Sequence[float]
) -> Iterator[dict[str, Any]]:
    """The share flagged, and both error rates if the outcomes are known."""
    for labels, places in members(subgroups, forecast.rows):
        inside = forecast.among(places)
        flagged = share_flagged(inside.risk, inside.row_weights, thresholds)
        columns = {"threshold": thresholds, "flagged": flagged}
        if isinstance(inside, Risks):
            columns |= _error_rates(inside, thresholds)
        for values in zip(*columns.values(), strict=True):
            yield labels | dict(zip(columns, values, strict=True))


def _error_rates(risks: Risks, thresholds: Sequence[float]) -> dict[str, Any]:
    """Wilson's intervals, on the effective number of rows without the event, and with it."""
    columns: dict[str, Any] = {}
    for name, occurred in zip(ERROR_RATES, (False, True), strict=True):
        side = risks.occurred == occurred
        flagged = share_flagged(risks.risk, risks.weights * side, thresholds)
        rate = 1 - flagged if occurred else flagged
        n = risks.mean(risks.risk, side).effective_size
        lower, upper = wilson_interval(rate, n or np.nan)
        columns |= {
            name: rate,
            f"{name}_lower": lower.clip(0, rate),
            f"{name}_upper": upper.clip(rate, 1),
        }
    return columns


def _gap(sampling: Sampling, rows: np.ndarray, given: Answers) -> dict[str, float]:
    """The observed proportion of the higher class, its mean risk, and a test of their gap."""
    occurred, risk = given.actual == 1, given.proba[:, 1]
    observed, gap = (
        sampling.estimate(rows, given.mean(values)) for values in (occurred, occurred - risk)
    )
    # A few rows with no event have almost no spread, so the variance is at least the model's.
    independent = Sampling(np.arange(len(sampling.counts)), sampling.counts)
    n_rows = independent.estimate(rows, given.mean(occurred)).effective_size
    least = np.sqrt(mean(risk * (1 - risk), given.weights).value / (n_rows or np.nan))
    return {
        **interval_columns("observed", observed.proportion_interval()),
        "predicted": mean(risk, sampling.row_weights(rows, given.weights)).value,
        "p_value": gap.p_value(least),
    }


def refuse_outcome(column: str, target: str | None, follow_up: str | None) -> None:
    if column == target:
        raise ValueError("The class cannot mark subgroups: each would hold one class.")
    if column == follow_up:
        raise ValueError("The follow-up cannot mark subgroups: it is part of the outcome.")
