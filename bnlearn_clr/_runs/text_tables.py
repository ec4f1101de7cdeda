"""The tables that the terminal and the report both show."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from bnlearn_clr._core.wording import decimal, percent, signed, with_interval
from bnlearn_clr._runs.comparison import by_dataset
from bnlearn_clr._runs.queries import in_words
from bnlearn_clr._runs.results import Results
from bnlearn_clr._validation.findings import named
from bnlearn_clr._validation.metrics import METRICS
from bnlearn_clr._validation.sampling import LUCK
from bnlearn_clr._validation.text_table import TextTable

_MOST_STATES, _MOST_INFORMATIVE = 400, 10


def score_tables(results: Results) -> list[TextTable]:
    summary, metrics = results.tables["summary"], results.metrics
    if results.is_curve:
        return [
            _grid(f"on {name}", "training rows", metric, by_dataset(means, metric, "size"))
            for name, means in summary.groupby("dataset", sort=False)
            for metric in metrics
        ]
    if len(results.datasets) == 1:
        return _interval_tables(results)
    tables = []
    for metric in metrics:
        table = by_dataset(summary, metric)
        table = pd.concat([table, table.mean(skipna=False).to_frame("(mean)").T])
        tables.append(_grid("by data set", "data set", metric, table))
    return tables


def comparison_tables(results: Results) -> list[TextTable]:
    """There are none for one data set or one model. A learning curve's is at its fewest rows."""
    if len(results.datasets) == 1 or len(results.config.models) == 1:
        return []
    size = results.tables["comparison"]["size"].min()
    tables = []
    for metric, means in results.table("comparison", size=size).groupby("metric", sort=False):
        title = f"{METRICS[str(metric)].title} against the model named {results.config.reference!r}"
        rows = [
            [row.model, decimal(row.mean), *_record(row.wins, row.ties, row.losses, row.p_value)]
            for row in means.itertuples()
        ]
        header = ["model", "mean", "wins", "ties", "losses", "Wilcoxon p"]
        best = {(k, 1) for k in _best(means["mean"], str(metric))}
        tables.append(
            TextTable(f"{title}, at {size:,} rows" if size else title, header, rows, best)
        )
    return tables


def _record(wins: int, ties: int, losses: int, p: float) -> list[str]:
    return [""] * 4 if pd.isna(wins) else [str(wins), str(ties), str(losses), _p_value(p)]


def _p_value(value: float) -> str:
    return "<0.001" if value < 0.001 else decimal(value)


def _interval_tables(results: Results) -> list[TextTable]:
    """One data set's scores, and then their differences from the reference."""
    means, metrics, name = results.tables["summary"], results.metrics, results.datasets[0].name
    header = ["model", *(METRICS[metric].title for metric in metrics)]
    rows = [
        [row["model"], *(with_interval(row, metric) for metric in metrics)]
        for _, row in means.iterrows()
    ]
    best = {(k, j) for j, metric in enumerate(metrics, 1) for k in _best(means[metric], metric)}
    tables = [TextTable(f"Scores on {name}, with 95% intervals", header, rows, best)]
    if len(gaps := results.table("differences")):
        rows = [
            [str(model), *(_difference(row) for _, row in of_model.iterrows())]
            for model, of_model in gaps.groupby("model", sort=False)
        ]
        title = f"Each model minus the one named {results.config.reference!r}, on {name}"
        tables.append(TextTable(title, header, rows))
    return tables


def _difference(row: pd.Series) -> str:
    is_better = (row["difference"] > 0) == METRICS[row["metric"]].higher_is_better
    word = ("better: " if is_better else "worse: ") if row["p_value"] < LUCK else ""
    return word + with_interval(row, "difference", signed)


def _grid(where: str, corner: str, metric: str, table: pd.DataFrame) -> TextTable:
    rows = [[str(name), *map(decimal, scores)] for name, scores in table.iterrows()]
    best = {(k, j + 1) for k in range(len(table)) for j in _best(table.iloc[k], metric)}
    return TextTable(f"{METRICS[metric].title} {where}", [corner, *table.columns], rows, best)


def _best(scores: pd.Series, metric: str) -> list[int]:
    top = scores.max() if METRICS[metric].higher_is_better else scores.min()
    return np.flatnonzero(scores == top).tolist() if len(scores) > 1 else []


@dataclass(frozen=True)
class Reply:
    """One query on one data set: the models' answers, what each would find out next, and the
    table cells on which the leading one rests."""

    title: str
    asked: str
    question: str
    level: float
    answers: TextTable
    information: TextTable | None
    sensitivities: TextTable | None


def replies(results: Results) -> list[Reply]:
    found = []
    for dataset in results.datasets:
        ranked = results.ranked(dataset.name)
        for name, query in results.config.queries.items():
            keys = {"dataset": dataset.name, "query": name}
            if len(table := results.table("queries", **keys)):
                title = name if len(results.datasets) == 1 else f"{name} on {dataset.name}"
                answers = _answers(table, asked := ", ".join(query.variable))
                information = _information(results.table("value-of-information", **keys))
                cells = _sensitivities(results.table("sensitivity", **keys), ranked)
                found.append(
                    Reply(title, asked, in_words(query), query.level, answers, information, cells)
                )
    return found


def _answers(table: pd.DataFrame, asked: str) -> TextTable:
    """The expert's answer comes before that of each model that starts from it, but never twice."""
    columns: dict[str, dict[str, str]] = {}
    for model, of_model in table.groupby("model", sort=False):
        cells = {cell["state"]: cell for cell in of_model.head(_MOST_STATES).to_dict("records")}
        before = {state: percent(cell["expert"]) for state, cell in cells.items()}
        if of_model["expert"].notna().any() and before not in columns.values():
            columns[f"the expert of {model}" if columns else "expert alone"] = before
        columns[str(model)] = {
            state: with_interval(cell, "probability", percent) for state, cell in cells.items()
        }
    return _side_by_side(asked, columns)


def _information(table: pd.DataFrame) -> TextTable | None:
    if table.empty:
        return None
    columns = {
        str(model): of_model.set_index("node")["mutual_information"].map(decimal).to_dict()
        for model, of_model in table.groupby("model", sort=False)
    }
    whole = _side_by_side("node", columns)
    return TextTable("", whole.header, whole.rows[:_MOST_INFORMATIVE])


def _sensitivities(table: pd.DataFrame, ranked: list[str]) -> TextTable | None:
    """Those of the leading model that has any."""
    if table.empty:
        return None
    models = table["model"].tolist()
    model = next((name for name in ranked if name in models), models[0])
    header = ["table cell", "its value", "moves the chance of", "by"]
    rows = list(map(_cell_row, table[table["model"] == model].to_dict("records")))
    return TextTable(f"These cells matter most in the {named(model)}.", header, rows)


def _cell_row(cell: dict) -> list[str]:
    given = f" | {cell['given']}" if cell["given"] else ""
    name = f"P({cell['node']} = {cell['state']}{given})"
    return [name, percent(cell["probability"]), cell["answer"], signed(cell["derivative"])]


def _side_by_side(corner: str, columns: dict[str, dict[str, str]]) -> TextTable:
    labels = dict.fromkeys(label for cells in columns.values() for label in cells)
    rows = [[label, *(cells.get(label, "") for cells in columns.values())] for label in labels]
    return TextTable("", [corner, *columns], rows)
