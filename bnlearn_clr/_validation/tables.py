"""The validation tables of one classifier."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd

from bnlearn_clr._validation.calibration import calibration, calibration_curve
from bnlearn_clr._validation.metrics import Answers, Linear, area_under_roc
from bnlearn_clr._validation.sampling import interval_columns
from bnlearn_clr._validation.subgroups import subgroup_scores
from bnlearn_clr._validation.tested import Event, Tested
from bnlearn_clr._validation.thresholds import decision_curve, roc, threshold_table

NamedTables = Iterator[tuple[str, pd.DataFrame]]
"""Parts of tables, each with the name of its file."""


def validation_tables(
    tested: Tested,
    events: Sequence[Event],
    subgroups: Mapping[str, pd.Categorical],
    metrics: Sequence[str],
    thresholds: Sequence[float],
) -> NamedTables:
    yield "subgroups", pd.DataFrame(subgroup_scores(tested, subgroups, metrics))
    for event in events:
        risks = tested.risks(event)
        for name, rows in {
            "discrimination": [_discrimination(tested, event)],
            "roc": roc(risks),
            "calibration": [calibration(risks)],
            "calibration-curve": calibration_curve(risks),
            "thresholds": threshold_table(risks, thresholds, tested.pooled.costs),
            "decision-curve": decision_curve(risks),
        }.items():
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
        **interval_columns("auc", area.proportion_interval()),
    }


def _area(event: Event, given: Answers) -> Linear:
    return area_under_roc(event.occurred(given.actual), event.risk(given.proba), given.weights)
