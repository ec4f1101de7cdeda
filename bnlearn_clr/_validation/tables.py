"""The validation tables of one classifier."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from bnlearn_clr._validation.calibration import calibration, calibration_curve
from bnlearn_clr._validation.metrics import METRICS, Answers, Linear, area_under_roc
from bnlearn_clr._validation.sampling import interval_columns
from bnlearn_clr._validation.subgroups import (
    Subgroups,
    subgroup_risks,
    subgroup_scores,
    subgroup_thresholds,
)
from bnlearn_clr._validation.tested import Event, Forecast, Tested
from bnlearn_clr._validation.thresholds import (
    decision_curve,
    roc,
    share_flagged,
    tabulated,
    threshold_table,
)

NamedTables = Iterator[tuple[str, pd.DataFrame]]
"""Parts of tables, each with the name of its file."""


def validation_tables(
    tested: Tested,
    events: Sequence[Event],
    subgroups: Subgroups,
    metrics: Sequence[str],
    thresholds: Sequence[float],
) -> NamedTables:
    yield "subgroups", pd.DataFrame(subgroup_scores(tested, subgroups, metrics))
    for event in events:
        risks = tested.risks(event)
        chosen = tabulated(thresholds, risks.prevalence, tested.pooled.costs)
        tables = {
            "discrimination": [_discrimination(tested, event)],
            "roc": roc(risks),
            "calibration": [calibration(risks)],
            "calibration-curve": calibration_curve(risks),
            "thresholds": threshold_table(risks, chosen, tested.pooled.costs),
            "decision-curve": decision_curve(risks),
            "subgroup-thresholds": subgroup_thresholds(risks, subgroups, chosen),
        }
        yield from _about(event, tables)


def forecast_tables(
    forecast: Forecast,
    event: Event,
    subgroups: Subgroups,
    thresholds: Sequence[float],
    costs: np.ndarray | None,
) -> NamedTables:
    """What needs no outcome. The mean risk stands in for the event's prevalence."""
    risk = forecast.mean_risk
    chosen = tabulated(thresholds, risk, costs)
    flagged = share_flagged(forecast.risk, forecast.weights, chosen)
    tables = {
        "risks": [{"predicted": risk}],
        "thresholds": {"threshold": chosen, "flagged": flagged},
        "subgroups": subgroup_risks(forecast, subgroups),
        "subgroup-thresholds": subgroup_thresholds(forecast, subgroups, chosen),
    }
    return _about(event, tables)


def _about(event: Event, tables: Mapping[str, Any]) -> NamedTables:
    for name, rows in tables.items():
        table = pd.DataFrame(rows)
        table.insert(0, "event", event.name)
        yield name, table


def _discrimination(tested: Tested, event: Event) -> dict[str, float]:
    area, count = tested.over_folds(partial(_area, event)), tested.sampling.count
    if np.isnan(area.value):  # no one fold has both sides, as when each is one row
        area = tested.sampling.estimate(tested.rows, _area(event, tested.pooled))
    return {
        "rows": count(tested.rows),
        "events": count(tested.rows[event.occurred(tested.pooled.actual)]),
        **interval_columns("auc", area.score_interval(METRICS["auc"])),
    }


def _area(event: Event, given: Answers) -> Linear:
    return area_under_roc(event.occurred(given.actual), event.risk(given.proba), given.weights)
