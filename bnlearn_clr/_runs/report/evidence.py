"""The validation tables as the report shows them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import pandas as pd

from bnlearn_clr._core.wording import decimal, exact_percent, percent, signed, with_interval
from bnlearn_clr._runs.data import RunData
from bnlearn_clr._runs.report import charts
from bnlearn_clr._runs.report.figures import SQUARE, Figure, figure
from bnlearn_clr._runs.results import Results
from bnlearn_clr._runs.text_tables import TextTable
from bnlearn_clr._runs.verdict import calibration_faults, drift_change, drift_subject, misjudged
from bnlearn_clr._validation.metrics import METRICS
from bnlearn_clr._validation.thresholds import cheapest_threshold

_MOST_MODELS, _MOST_EVENTS = 5, 3
_MOST_BARS = {"column": 12, "class": 1, "risk": 6}
_CHARTS = {
    "roc": ("ROC curve", charts.draw_roc),
    "calibration-curve": ("Calibration", charts.draw_calibration),
    "decision-curve": ("Decision curve", charts.draw_decision_curve),
}


@dataclass(frozen=True)
class ShownValidation:
    """One data set's figures, for the models that matter most and the commonest events.

    `thresholds` has each model's table for each event; `subgroups`, its table for each column.
    """

    dataset: RunData
    models: list[str]
    n_events: int
    cheapest: float | None
    ranking: TextTable
    calibration: TextTable
    charts: dict[str, list[Figure]]
    thresholds: dict[str, list[TextTable]]
    subgroups: dict[str, list[TextTable]]

    @classmethod
    def of(cls, results: Results, dataset: RunData) -> "ShownValidation":
        models = results.ranked(dataset.name)[:_MOST_MODELS]
        table = partial(results.table, dataset=dataset.name)
        counts = table("discrimination", model=models[0])
        shown = counts.nlargest(_MOST_EVENTS, "events").sort_index()["event"]
        events = {f"{dataset.spec.target} = {event}": event for event in shown}

        def by_event(name: str) -> pd.DataFrame:
            rows = pd.concat(table(name, model=model) for model in models)
            return pd.concat(rows[rows["event"] == event] for event in counts["event"])

        drawn = {
            name: [
                figure(f"{title}: {label}", partial(draw, curves, models), SQUARE)
                for label, event in events.items()
                if len(curves := table(name, event=event))
            ]
            for name, (title, draw) in _CHARTS.items()
        }
        cheapest = cheapest_threshold(dataset.costs)
        thresholds = {
            model: [
                _thresholds(
                    f"{model}, flagging {label}",
                    table("thresholds", model=model, event=event),
                    cheapest,
                )
                for label, event in events.items()
            ]
            for model in models
        }
        subgroups = {
            model: _subgroups(table("subgroups", model=model), results.metrics) for model in models
        }
        ranking, fit = _ranking(by_event("discrimination")), _calibration(by_event("calibration"))
        return cls(
            dataset, models, len(counts), cheapest, ranking, fit, drawn, thresholds, subgroups
        )


def _labelled(table: pd.DataFrame, header: list[str], rows: list[list[str]]) -> TextTable:
    """Put each row's model before it, and its event if there are several."""
    keys = ["event", "model"] if table["event"].nunique() > 1 else ["model"]
    labels = table[keys].to_numpy().tolist()
    return TextTable("", [*keys, *header], [a + b for a, b in zip(labels, rows, strict=True)])


def _ranking(table: pd.DataFrame) -> TextTable:
    rows = [
        [f"{row['events']:,.0f} of {row['rows']:,.0f}", with_interval(row, "auc")]
        for _, row in table.iterrows()
    ]
    return _labelled(table, ["test rows with the event", "AUC"], rows)


def _calibration(table: pd.DataFrame) -> TextTable:
    rows = [
        [
            percent(row["predicted"]),
            with_interval(row, "observed", percent),
            with_interval(row, "intercept", partial(signed, places=2)),
            with_interval(row, "slope", partial(decimal, places=2)),
            " and ".join(calibration_faults(row, table["event"].nunique())),
        ]
        for _, row in table.iterrows()
    ]
    found = _labelled(table, ["mean risk", "observed", "intercept", "slope", "notable fault"], rows)
    return replace(found, flagged={k for k, row in enumerate(rows) if row[-1]})


def _thresholds(title: str, table: pd.DataFrame, cheapest: float | None) -> TextTable:
    rates = {
        "sensitivity": "sensitivity",
        "specificity": "specificity",
        "PPV": "ppv",
        "NPV": "npv",
    }
    rows = [
        [
            exact_percent(row["threshold"]) + " (costs balance)" * (row["threshold"] == cheapest),
            percent(row["flagged"]),
            *(with_interval(row, name, percent) for name in rates.values()),
            *(with_interval(row, name) for name in ("cost", "net_benefit")),
        ]
        for _, row in table.iterrows()
    ]
    return TextTable(title, ["risk from", "flagged", *rates, "cost per row", "net benefit"], rows)


def _subgroups(table: pd.DataFrame, metrics: Sequence[str]) -> list[TextTable]:
    """A table for each column; those with a misjudged subgroup come first."""
    if not len(table):
        return []
    has_risk, off, tables = table.get("predicted", pd.Series()).notna().any(), misjudged(table), []
    header = ["rows", *["mean risk", "observed"] * int(has_risk)]
    header += [METRICS[name].title for name in metrics]
    for column, of_column in table.groupby("column", sort=False):
        rows = []
        for _, row in of_column.iterrows():
            cells = [row["subgroup"], f"{row['rows']:,.0f}"]
            if has_risk:
                cells += [percent(row["predicted"]), with_interval(row, "observed", percent)]
            rows.append([*cells, *(with_interval(row, name) for name in metrics)])
        flagged = {k for k, label in enumerate(of_column.index) if off[label]}
        tables.append(TextTable(str(column), [str(column), *header], rows, flagged=flagged))
    return sorted(tables, key=lambda shown: not shown.flagged)


@dataclass(frozen=True)
class ShownDrift:
    """One data set's largest changes. Of several spans of time, the worst stands for all."""

    dataset: str
    n_compared: int
    n_drawn: int
    has_spans: bool
    chart: Figure
    table: TextTable

    @classmethod
    def of(cls, results: Results, dataset: str) -> "ShownDrift":
        table = results.table("drift", dataset=dataset)
        table = table.sort_values(["drifted", "psi"], ascending=False, kind="stable")
        worst = table.drop_duplicates(["model", "kind", "name"])
        has_spans = table["fold"].nunique() > 1
        # The class and the risks are drawn even if they hardly moved.
        drawn = worst[worst.groupby("kind").cumcount() < worst["kind"].map(_MOST_BARS)]
        draw = partial(
            charts.draw_drift, drawn, [drift_subject(row) for _, row in drawn.iterrows()]
        )
        chart = figure(f"Drift in {dataset}", draw, (6.5, 1.1 + 0.22 * len(drawn)))
        rows = [
            [
                drift_subject(row),
                *[str(row["fold"])] * has_spans,
                decimal(row["psi"], 2),
                drift_change(row),
            ]
            for _, row in drawn[drawn["drifted"]].iterrows()
        ]
        header = ["drifted", *["worst span"] * has_spans, "PSI", "the surest change"]
        return cls(dataset, len(worst), len(drawn), has_spans, chart, TextTable("", header, rows))
