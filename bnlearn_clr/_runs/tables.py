"""The tables that the terminal and the report both show."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from bnlearn_clr._runs.comparison import by_dataset
from bnlearn_clr._runs.metrics import METRICS
from bnlearn_clr._runs.results import Results

_NO_SCORE = "n/a"


@dataclass(frozen=True)
class Table:
    """Cells as text. The first column names the rows; `best` has (row, column) positions."""

    title: str
    header: list[str]
    rows: list[list[str]]
    best: set[tuple[int, int]] = field(default_factory=set)

    def __str__(self) -> str:
        lines = [self.header, *self.rows]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        padded = (
            "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])]).rstrip()
            for name, *cells in lines
        )
        return "\n".join([self.title, *padded])


def score_tables(results: Results) -> list[Table]:
    summary, metrics = results.summary, results.metrics
    if results.is_curve:
        return [
            _grid(f"{METRICS[metric].title} on {name}", "training rows", metric, table)
            for name, own in summary.groupby("dataset", sort=False)
            for metric in metrics
            for table in [by_dataset(own, metric, index="size")]
        ]
    if len(results.datasets) == 1:
        return [_one_dataset(summary, metrics)]
    tables = []
    for metric in metrics:
        table = by_dataset(summary, metric)
        table = pd.concat([table, table.mean(skipna=False).to_frame("(mean)").T])
        tables.append(_grid(f"{METRICS[metric].title} by data set", "data set", metric, table))
    return tables


def comparison_tables(results: Results) -> list[Table]:
    """There are none for one data set or one model. A learning curve's is at its fewest rows."""
    if len(results.datasets) == 1 or len(results.config.models) == 1:
        return []
    size = results.comparison["size"].min()
    tables = []
    for metric, own in results.comparison.query("size == @size").groupby("metric", sort=False):
        title = f"{METRICS[str(metric)].title} against {results.config.reference}"
        rows = [
            [row.model, _number(row.mean), *_record(row.wins, row.ties, row.losses, row.p_value)]
            for row in own.itertuples()
        ]
        header = ["model", "mean", "wins", "ties", "losses", "Wilcoxon p"]
        best = {(k, 1) for k in _best(own["mean"], str(metric))}
        tables.append(Table(f"{title}, at {size:,} rows" if size else title, header, rows, best))
    return tables


def _record(wins: int, ties: int, losses: int, p_value: float) -> list[str]:
    if pd.isna(wins):
        return [""] * 4
    shown = _NO_SCORE if np.isnan(p_value) else "<0.001" if p_value < 0.001 else f"{p_value:.3f}"
    return [str(wins), str(ties), str(losses), shown]


def _one_dataset(summary: pd.DataFrame, metrics: list[str]) -> Table:
    rows = [
        [row["model"], *(_number(row[metric], row[f"{metric}_sd"]) for metric in metrics)]
        for _, row in summary.iterrows()
    ]
    best = {(k, j) for j, metric in enumerate(metrics, 1) for k in _best(summary[metric], metric)}
    name, n_fits = summary["dataset"].iloc[0], summary["fits"].iloc[0]
    title = f"Scores on {name}" + (f": mean (sd) of {n_fits:,} folds" if n_fits > 1 else "")
    return Table(title, ["model", *(METRICS[metric].title for metric in metrics)], rows, best)


def _grid(title: str, corner: str, metric: str, table: pd.DataFrame) -> Table:
    rows = [[str(name), *map(_number, scores)] for name, scores in table.iterrows()]
    best = {(k, j + 1) for k in range(len(table)) for j in _best(table.iloc[k], metric)}
    return Table(title, [corner, *table.columns], rows, best)


def _best(scores: pd.Series, metric: str) -> list[int]:
    top = scores.max() if METRICS[metric].higher_is_better else scores.min()
    return np.flatnonzero(scores == top).tolist() if len(scores) > 1 else []


def _number(mean: float, sd: float = np.nan) -> str:
    if np.isnan(mean):
        return _NO_SCORE
    return f"{mean:.3f}" if np.isnan(sd) else f"{mean:.3f} ({sd:.3f})"
