"""The report: one HTML file that needs no other, and runs no script."""

from importlib.resources import files
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from bnlearn_clr._base.files import write_text
from bnlearn_clr._runs import figures, tables
from bnlearn_clr._runs.data import Dataset
from bnlearn_clr._runs.metrics import FLOOR, METRICS
from bnlearn_clr._runs.notes import collecting
from bnlearn_clr._runs.problems import in_yaml_words
from bnlearn_clr._runs.results import Results
from bnlearn_clr._runs.splits import CURVE_TEST_ROWS, INNER_FOLDS
from bnlearn_clr._runs.strict_yaml import inline
from bnlearn_clr.plots._style import counted

_MOST_PORTRAITS = 8
_MOST_CLASSES_NAMED = 6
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
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"inline": inline, "in_yaml_words": in_yaml_words}
    template = environment.from_string(
        files(__package__).joinpath("report.html").read_text("utf-8")
    )
    with collecting():  # predicting for the plots repeats warnings that the fits gave
        portraits = [figures.Portrait.of(final) for final in results.finals[:_MOST_PORTRAITS]]
        curves, scatters = figures.learning_curves(results), figures.scatter_plots(results)
    evaluation = results.config.evaluation
    page = template.render(
        title=title,
        results=results,
        record=record,
        findings=_findings(results),
        method=_METHODS[evaluation.method].format(folds=evaluation.folds),
        metrics=[METRICS[name] for name in results.metrics],
        floor=np.format_float_positional(FLOOR),
        inner_folds=INNER_FOLDS if any(m.grid for m in results.config.models.values()) else 0,
        scores=tables.score_tables(results),
        comparisons=tables.comparison_tables(results),
        curves=curves,
        scatters=scatters,
        portraits=portraits,
        data=[_data_row(dataset) for dataset in results.datasets],
        warnings=_grouped(results.warnings, "warning"),
        failures=_grouped(results.failures, "error"),
        config=(results.folder / "config.yaml").read_text("utf-8"),
    )
    write_text(results.folder / "report.html", page)


def _findings(results: Results) -> list[str]:
    """What a reader who stops after the first screen should know."""
    findings = [*_leader(results)]
    signs = [(final, sign) for final in results.finals for sign in final.outcome.signs]
    for name in dict.fromkeys(final.name for final, _ in signs):
        verdicts = [sign["verdict"] for final, sign in signs if final.name == name]
        n_held, n_broken = verdicts.count("holds"), verdicts.count("broken")
        finding = f"{name} is proved to obey {n_held} of {counted(len(verdicts), 'sign')}"
        findings.append(f"{finding}, and breaks {n_broken}." if n_broken else f"{finding}.")
    n_failed, n_fits = len(results.failures), len(results.fits)
    findings.append(
        f"{n_failed:,} of {n_fits:,} fits failed." if n_failed else f"All {n_fits:,} fits finished."
    )
    if n_warnings := results.warnings["warning"].nunique():
        findings.append(
            f"The data or the fits drew {counted(n_warnings, 'warning')}, listed below."
        )
    return findings


def _leader(results: Results) -> list[str]:
    name, comparison = results.metrics[0], results.comparison
    size, metric = comparison["size"].min(), METRICS[name]
    own = comparison[(comparison["metric"] == name) & (comparison["size"] == size)]
    ranked = own.dropna(subset="mean").sort_values("mean", ascending=not metric.higher_is_better)
    if ranked.empty:
        return []
    scores = [f"{row.model} has {row.mean:.3f}" for row in ranked.head(2).itertuples()]
    where = f"from {counted(size, 'training row')}" if size else "on rows not seen in fitting"
    if len(results.datasets) > 1:
        where += f", averaged over {len(results.datasets)} data sets"
    best = f", the best of {len(ranked)} models. Next, {scores[1]}" if len(ranked) > 1 else ""
    return [f"{metric.title} {where}: {scores[0]}{best}."]


def _data_row(dataset: Dataset) -> list[str]:
    shares = np.bincount(dataset.codes, dataset.weights, len(dataset.classes))
    named = [f"{c} ({s:.0%})" for c, s in zip(dataset.classes, shares / shares.sum(), strict=True)]
    classes = ", ".join(named) if len(named) <= _MOST_CLASSES_NAMED else f"{len(named)} classes"
    counts = (len(dataset.codes), len(dataset.columns))
    return [dataset.name, *(f"{count:,}" for count in counts), f"{dataset.spec.target}: {classes}"]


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
