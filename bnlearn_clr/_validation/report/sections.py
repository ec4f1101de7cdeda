"""The validation tables as the report shows them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import pandas as pd

from bnlearn_clr._core.wording import decimal, exact_percent, percent, signed, with_interval
from bnlearn_clr._validation.evidence import Evidence
from bnlearn_clr._validation.findings import (
    calibration_faults,
    drift_change,
    drift_subject,
    misjudged,
    named,
)
from bnlearn_clr._validation.metrics import METRICS
from bnlearn_clr._validation.report import charts
from bnlearn_clr._validation.report.figures import SQUARE, Figure, figure
from bnlearn_clr._validation.subgroups import ERROR_RATES
from bnlearn_clr._validation.text_table import TextTable
from bnlearn_clr._validation.thresholds import cheapest_threshold

_MOST_MODELS, _MOST_EVENTS = 5, 10
_MOST_BARS = {"column": 12, "class": 1, "risk": 6}
_CHARTS = {
    "roc": ("ROC curve", charts.draw_roc),
    "calibration-curve": ("Calibration", charts.draw_calibration),
    "decision-curve": ("Decision curve", charts.draw_decision_curve),
}


@dataclass(frozen=True)
class ShownValidation:
    """One data set's figures, for the models and the events that matter most.

    `thresholds` has the first model's table for each event; `subgroups`, its table for each column
    that was chosen or is misjudged; and `flags`, its subgroups at each threshold.
    `dataset` is named only if there are others. `undrawn` events have no curves or thresholds.
    """

    dataset: str
    evidence: Evidence
    models: Sequence[str]
    n_events: int
    cheapest: float | None
    ranking: TextTable
    calibration: TextTable
    charts: dict[str, list[Figure]]
    thresholds: list[TextTable]
    subgroups: list[TextTable]
    flags: list[TextTable]
    undrawn: list[str]

    @classmethod
    def of(cls, evidence: Evidence, dataset: str = "") -> "ShownValidation":
        models, table = evidence.models[:_MOST_MODELS], evidence.table
        counts = table("discrimination", model=models[0])
        faults = {
            row["event"]: " and ".join(found)
            for _, row in table("calibration", model=models[0]).iterrows()
            if (found := calibration_faults(row, len(counts)))
        }
        shown = _events_to_draw(counts, [*faults])
        events = {evidence.label(event): event for event in shown}

        def by_event(name: str) -> pd.DataFrame:
            rows = pd.concat(table(name, model=model) for model in models)
            return pd.concat(rows[rows["event"] == event] for event in counts["event"])

        drawn = {name: _charts(evidence, name, events, faults) for name in _CHARTS}
        cheapest = cheapest_threshold(evidence.costs)
        thresholds = [
            _thresholds(
                f"Flagging {label}{_by(models[0])}",
                table("thresholds", model=models[0], event=event),
                cheapest,
            )
            for label, event in events.items()
        ]
        ranking, fit = _ranking(by_event("discrimination")), _calibration(by_event("calibration"))
        flags = _flags(evidence, counts.set_index("event")["events"].idxmax())
        return cls(
            dataset,
            evidence,
            models,
            len(counts),
            cheapest,
            ranking,
            fit,
            drawn,
            thresholds,
            _subgroups(evidence),
            flags,
            [event for event in counts["event"] if event not in shown],
        )


def _charts(
    evidence: Evidence, name: str, events: dict[str, str], faults: dict[str, str]
) -> list[Figure]:
    """The verdict's line on calibration leads to its own picture: that is first, and says so."""
    (title, draw), models = _CHARTS[name], evidence.models[:_MOST_MODELS]
    faults = faults if name == "calibration-curve" else {}
    whose = f"{named(models[0])}: " if len(models) > 1 else ""
    return [
        figure(
            f"{title}: {label}" + (f" ({whose}{faults[event]})" if event in faults else ""),
            partial(draw, curves, models),
            SQUARE,
        )
        for label, event in sorted(events.items(), key=lambda item: item[1] not in faults)
        if len(curves := evidence.table(name, event=event))
    ]


def _events_to_draw(ranking: pd.DataFrame, faulty: list[str]) -> list[str]:
    """All, in their order. Of too many: the rarest, the commonest, the one ranked worst, those
    whose risks are off, and then the next rarest. So each that the verdict names is drawn."""
    ranking = ranking.set_index("event")
    rising = ranking["events"].sort_values(kind="stable").index
    worst = ranking["auc"].dropna().nsmallest(1).index
    kept = [*dict.fromkeys([rising[0], rising[-1], *worst, *faulty, *rising])][:_MOST_EVENTS]
    return [event for event in ranking.index if event in kept]


@dataclass(frozen=True)
class ShownForecast:
    """What one model would flag among rows with no outcome: by event, and then by subgroup."""

    thresholds: list[TextTable]
    flags: list[TextTable]

    @classmethod
    def of(cls, evidence: Evidence) -> "ShownForecast":
        risks, tables = evidence.table("risks").set_index("event")["predicted"], []
        for event, risk in risks.items():
            rows = [
                [exact_percent(row.threshold), percent(row.flagged)]
                for row in evidence.table("thresholds", event=event).itertuples()
            ]
            title = f"{evidence.label(event)}: the mean risk is {percent(risk)}"
            tables.append(TextTable(title, ["risk from", "flagged"], rows))
        return cls(tables, _flags(evidence, risks.idxmax()))


def _by(model: str) -> str:
    return f", with the {named(model)}" * bool(model)


def _flags(evidence: Evidence, event: str) -> list[TextTable]:
    """For each chosen column, or else the first, its subgroups side by side at each threshold."""
    table = evidence.table("subgroup-thresholds", model=evidence.models[0], event=event)
    if table.empty:
        return []
    if not evidence.has_chosen_subgroups:
        table = table[table["column"] == table["column"].iloc[0]]
    rates, tables = [name for name in ERROR_RATES if name in table], []
    for column, of_column in table.groupby("column", sort=False):
        rows = [
            [
                f"{exact_percent(row['threshold'])} · {row['subgroup']}",
                percent(row["flagged"]),
                *(with_interval(row, name, percent) for name in rates),
            ]
            for row in of_column.sort_values("threshold", kind="stable").to_dict("records")
        ]
        header = [f"risk from · {column}", "flagged", *(name.replace("_", " ") for name in rates)]
        title = f"Flagging {evidence.label(event)}, by {column}"
        tables.append(TextTable(title, header, rows))
    return tables


def _labelled(table: pd.DataFrame, header: list[str], rows: list[list[str]]) -> TextTable:
    """Put each row's model before it if that has a name, and its event if that says more."""
    keys = ["event", "model"] if table["event"].nunique() > 1 else ["model"]
    keys = keys if table["model"].any() else ["event"]
    labels = [" · ".join(map(str, names)) for names in table[keys].to_numpy()]
    labelled = [[label, *row] for label, row in zip(labels, rows, strict=True)]
    return TextTable("", [" · ".join(keys), *header], labelled)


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


def _subgroups(evidence: Evidence) -> list[TextTable]:
    """A table for each chosen column. If none was, for each with a misjudged subgroup, or one."""
    model, metrics = evidence.models[0], evidence.metrics
    if not len(table := evidence.table("subgroups", model=model)):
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
        title = f"Each subgroup of {column}{_by(model)}"
        tables.append(TextTable(title, [str(column), *header], rows, flagged=flagged))
    if evidence.has_chosen_subgroups:
        return sorted(tables, key=lambda shown: not shown.flagged)
    return [shown for shown in tables if shown.flagged] or tables[:1]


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
    def of(cls, table: pd.DataFrame, dataset: str) -> "ShownDrift":
        table = table.sort_values(["drifted", "psi"], ascending=False, kind="stable")
        worst = table.drop_duplicates(["model", "kind", "name"])
        has_spans = table["fold"].nunique() > 1
        # The class and the risks are drawn even if they hardly moved.
        drawn = worst[worst.groupby("kind").cumcount() < worst["kind"].map(_MOST_BARS)]
        names = [drift_subject(row) for _, row in drawn.iterrows()]
        draw = partial(charts.draw_drift, drawn, names)
        chart = figure(f"Drift in {dataset}", draw, charts.drift_inches(names))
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
