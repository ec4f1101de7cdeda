"""Filling the templates."""

from typing import Any

import numpy as np
import pandas as pd

from bnlearn_clr._core.files import write_text
from bnlearn_clr._core.wording import as_suffix, counted, percent, with_interval
from bnlearn_clr._runs import text_tables
from bnlearn_clr._runs.advice import advice
from bnlearn_clr._runs.data import RunData
from bnlearn_clr._runs.notes import collecting
from bnlearn_clr._runs.report import figures
from bnlearn_clr._runs.report.effects import ShownEffects
from bnlearn_clr._runs.report.node_tables import node_tables
from bnlearn_clr._runs.results import Results
from bnlearn_clr._runs.splits import CURVE_TEST_ROWS, INNER_FOLDS
from bnlearn_clr._runs.strict_yaml import inline
from bnlearn_clr._runs.verdict import verdict
from bnlearn_clr._validation.metrics import METRICS
from bnlearn_clr._validation.report.page import templates
from bnlearn_clr._validation.report.sections import ShownDrift, ShownValidation
from bnlearn_clr._validation.text_table import TextTable

_MOST_FINALS = 8
_MOST_CLASSES_NAMED = 6
_MOST_BLANK = 8
_DATA_HEADER = ["data set", "rows", "columns", "what is predicted", "blank cells"]
_METHODS = {
    "stratified": "The rows were shuffled and cut into {folds} folds with like proportions of each "
    "class. Each fold was predicted by a model fitted on the others.",
    "kfold": "The rows were shuffled and cut into {folds} folds. Each fold was predicted by a "
    "model fitted on the others.",
    "grouped": "The rows were cut into {folds} folds, with no group in two of them. Each fold "
    "was predicted by a model fitted on the others.",
    "time": "Each of {folds} spans of time was predicted by a model fitted on earlier rows only.",
    "holdout": "Each model was fitted on the training file, and scored on the hold-out file.",
    "learning-curve": "Each model was fitted on random samples of several sizes, and scored on "
    f"up to {CURVE_TEST_ROWS:,} other rows.",
}


_TEMPLATES = templates(__package__)
_TEMPLATES.filters["inline"] = inline
_TEMPLATES.globals |= {
    "graph_svg": figures.graph_svg,
    "shown_effects": ShownEffects.of,
    "node_tables": node_tables,
    "percent": percent,
    "with_interval": with_interval,
}


def write_report(results: Results, title: str, record: dict[str, Any]) -> None:
    config, findings = results.config, verdict(results)
    with collecting():  # drawing repeats warnings that the fits gave
        page = _TEMPLATES.get_template("page.html").render(
            title=title,
            results=results,
            record=record,
            in_folder=lambda file: file.relative_to(results.folder).as_posix(),
            advice=advice(results, findings),
            findings=findings,
            method=_METHODS[config.evaluation.method].format(folds=config.evaluation.folds),
            metrics=[METRICS[name] for name in results.metrics],
            inner_folds=INNER_FOLDS if any(spec.grid for spec in config.models.values()) else 0,
            scores=text_tables.score_tables(results),
            comparisons=text_tables.comparison_tables(results),
            replies=text_tables.replies(results),
            curves=figures.learning_curves(results),
            scatters=figures.scatter_plots(results),
            evidence=[
                ShownValidation.of(results.evidence(d), d.name * (len(results.datasets) > 1))
                for d in _in_detail(results)
            ],
            drifts=[
                ShownDrift.of(results.table("drift", dataset=d.name), d.name)
                for d in results.datasets
                if config.can_drift
            ],
            shown_finals=results.finals[:_MOST_FINALS],
            data=TextTable("", _DATA_HEADER, list(map(_data_row, results.datasets))),
            warnings=_grouped(results.tables["warnings"], "warning"),
            failures=_grouped(results.failures, "error"),
            config=(results.folder / "config.yaml").read_text("utf-8"),
        )
    write_text(results.folder / "report.html", page)


def _in_detail(results: Results) -> list[RunData]:
    """The only data set, or else those of the saved models that are shown."""
    shown = {final.dataset.name for final in results.finals[:_MOST_FINALS]}
    return [
        dataset
        for dataset in results.datasets
        if len(results.datasets) == 1 or dataset.name in shown
        if len(results.table("calibration", dataset=dataset.name))
    ]


def _classes(dataset: RunData) -> str:
    totals = np.bincount(*dataset.outcomes, len(dataset.classes))
    pairs = zip(dataset.classes, totals / totals.sum(), strict=True)
    named = [f"{label} ({percent(proportion)})" for label, proportion in pairs]
    classes = ", ".join(named) if len(named) <= _MOST_CLASSES_NAMED else f"{len(named)} classes"
    return f"{dataset.spec.target}{as_suffix(dataset.horizon)}: {classes}"


def _data_row(dataset: RunData) -> list[str]:
    rows = f"{dataset.n_train:,}"
    if n_held_out := len(dataset.codes) - dataset.n_train:
        rows += f", and {n_held_out:,} held out"
    blanks = pd.Series({name: dataset.column(name).proportion_blank() for name in dataset.columns})
    blankest = blanks[blanks > 0].nlargest(_MOST_BLANK)
    named = [f"{name} ({percent(proportion)})" for name, proportion in blankest.items()]
    more = f" and {n:,} more" if (n := np.count_nonzero(blanks) - len(named)) else ""
    predicted = _classes(dataset) if dataset.classes else "the whole row"
    return [dataset.name, rows, f"{len(blanks):,}", predicted, ", ".join(named) + more or "none"]


def _grouped(table: pd.DataFrame, column: str) -> list[tuple[str, str]]:
    """Each distinct message once for each data set, with where it came from."""
    messages = []
    for (dataset, message), rows in table.groupby(["dataset", column], sort=False):
        names = ", ".join(name for name in rows["model"].unique() if name)
        where = (
            f"{dataset}, in {counted(len(rows), 'fit')} of {names}"
            if names
            else f"Reading {dataset}"
        )
        messages.append((where, str(message)))
    return messages
