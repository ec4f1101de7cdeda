"""Filling the templates."""

from typing import Any

import jinja2
import numpy as np
import pandas as pd

from bnlearn_clr._core.files import write_text
from bnlearn_clr._runs import tables
from bnlearn_clr._runs.data import Dataset
from bnlearn_clr._runs.metrics import FLOOR, METRICS
from bnlearn_clr._runs.notes import collecting
from bnlearn_clr._runs.problems import in_yaml_words
from bnlearn_clr._runs.report import figures, networks
from bnlearn_clr._runs.report.evidence import Drift, Evidence
from bnlearn_clr._runs.report.portraits import Portrait
from bnlearn_clr._runs.results import Results
from bnlearn_clr._runs.splits import CURVE_TEST_ROWS, INNER_FOLDS
from bnlearn_clr._runs.strict_yaml import inline
from bnlearn_clr._runs.validation.states import blank_share
from bnlearn_clr._runs.validation.subgroups import MOST_COLUMNS
from bnlearn_clr._runs.verdict import verdict
from bnlearn_clr._runs.wording import exact_percent, percent
from bnlearn_clr.plots._style import counted

_MOST_PORTRAITS = 8
_MOST_CLASSES_NAMED = 6
_MOST_BLANK = 8
_METHODS = {
    "stratified": "The rows were shuffled and cut into {folds} folds with like shares of each "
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


def write_report(results: Results, title: str, record: dict[str, Any]) -> None:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "inline": inline,
        "in_yaml_words": in_yaml_words,
        "percent": exact_percent,
        "in_folder": lambda file: file.relative_to(results.folder).as_posix(),
    }
    evaluation, has_class = results.config.evaluation, results.config.has_class
    can_drift = evaluation.can_drift and has_class
    with collecting():  # drawing repeats warnings that the fits gave
        portray = Portrait.of if has_class else networks.NetworkPortrait.of
        portraits = [portray(final) for final in results.finals[:_MOST_PORTRAITS]]
        curves, scatters = figures.learning_curves(results), figures.scatter_plots(results)
        evidence = [Evidence.of(results, dataset) for dataset in _in_detail(results)]
        drifts = [Drift.of(results, own.name) for own in results.datasets if can_drift]
    page = environment.get_template("page.html").render(
        title=title,
        results=results,
        record=record,
        findings=verdict(results),
        method=_METHODS[evaluation.method].format(folds=evaluation.folds),
        metrics=[METRICS[name] for name in results.metrics],
        floor=np.format_float_positional(FLOOR),
        inner_folds=INNER_FOLDS if any(m.grid for m in results.config.models.values()) else 0,
        scores=tables.score_tables(results),
        intervals=tables.interval_tables(results)
        if results.is_curve or len(results.datasets) > 1
        else [],
        evidence=evidence,
        drifts=drifts,
        most_subgroups=MOST_COLUMNS,
        comparisons=tables.comparison_tables(results),
        curves=curves,
        scatters=scatters,
        portraits=portraits,
        descriptions={} if has_class else networks.descriptions(results.config),
        replies=networks.replies(results),
        moved=round(100 * networks.MOVED),
        data=[_data_row(dataset) for dataset in results.datasets],
        warnings=_grouped(results.warnings, "warning"),
        failures=_grouped(results.failures, "error"),
        config=(results.folder / "config.yaml").read_text("utf-8"),
    )
    write_text(results.folder / "report.html", page)


def _in_detail(results: Results) -> list[Dataset]:
    """The only data set, or else those of the saved models that are shown."""
    shown = {final.dataset.name for final in results.finals[:_MOST_PORTRAITS]}
    return [
        dataset
        for dataset in results.datasets
        if len(results.datasets) == 1 or dataset.name in shown
        if len(results.table("calibration", dataset=dataset.name))
    ]


def _classes(dataset: Dataset) -> str:
    shares = np.bincount(dataset.codes, dataset.weights, len(dataset.classes))
    named = [
        f"{c} ({percent(s)})" for c, s in zip(dataset.classes, shares / shares.sum(), strict=True)
    ]
    classes = ", ".join(named) if len(named) <= _MOST_CLASSES_NAMED else f"{len(named)} classes"
    return f"{dataset.spec.target}: {classes}"


def _data_row(dataset: Dataset) -> list[str]:
    rows = f"{dataset.n_train:,}"
    if n_held_out := len(dataset.codes) - dataset.n_train:
        rows += f", and {n_held_out:,} held out"
    blanks = pd.Series({name: blank_share(dataset, name) for name in dataset.columns})
    named = [
        f"{name} ({percent(own)})" for name, own in blanks[blanks > 0].nlargest(_MOST_BLANK).items()
    ]
    more = f" and {n:,} more" if (n := np.count_nonzero(blanks) - len(named)) else ""
    predicted = _classes(dataset) if dataset.classes else "the whole row"
    return [dataset.name, rows, f"{len(blanks):,}", predicted, ", ".join(named) + more or "none"]


def _grouped(table: pd.DataFrame, column: str) -> list[tuple[str, str]]:
    """Each distinct message once for each data set, with where it came from."""
    messages = []
    for (dataset, message), own in table.groupby(["dataset", column], sort=False):
        names = ", ".join(name for name in own["model"].unique() if name)
        where = (
            f"{dataset}, in {counted(len(own), 'fit')} of {names}"
            if names
            else f"Reading {dataset}"
        )
        messages.append((where, str(message)))
    return messages
