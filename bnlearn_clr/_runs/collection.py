"""From the outcomes of the fits to the tables and files of a run."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bnlearn_clr._core.messages import message_of, warn
from bnlearn_clr._io.tables import write_csv
from bnlearn_clr._runs.comparison import compare, summarize
from bnlearn_clr._runs.data import RunData
from bnlearn_clr._runs.fits import Job, Outcome
from bnlearn_clr._runs.folder import RunFolder
from bnlearn_clr._runs.models.base import RunModel
from bnlearn_clr._runs.notes import collecting
from bnlearn_clr._runs.results import Final, Results
from bnlearn_clr._runs.schema import Config
from bnlearn_clr._runs.splits import Split
from bnlearn_clr._validation.drift import Comparison, column_drift, flag_drift
from bnlearn_clr._validation.metrics import METRICS
from bnlearn_clr._validation.sampling import Estimate, interval_columns
from bnlearn_clr._validation.tested import Tested

_OPTIONAL_TABLES = (
    *("differences", "discrimination", "roc", "calibration", "calibration-curve", "thresholds"),
    *("decision-curve", "subgroups", "subgroup-thresholds", "drift"),
    *("expert", "queries", "value-of-information", "sensitivity", "impossible-rows"),
)
_LOST = "Its file was removed or damaged during the run."


def collect(
    config: Config,
    datasets: Mapping[str, RunData],
    jobs: Sequence[Job],
    failed: Mapping[tuple[str, str, str], Outcome],
    folder: RunFolder,
) -> Results:
    """Write the results. Only one model's predictions on one data set are in memory at a time."""
    parts: dict[str, list[pd.DataFrame]] = defaultdict(list)
    finals: list[Final] = []
    for name, of_dataset in groupby(jobs, lambda job: job.dataset):
        collector = _Collector(config, folder, datasets[name], parts)
        for number, (model, of_model) in enumerate(groupby(of_dataset, lambda job: job.model)):
            done = [
                (job, failed.get(job.key) or folder.recall(job) or Outcome(error=_LOST))
                for job in of_model
            ]
            folds = [(job.split, outcome) for job, outcome in done if job.split]
            if number == 0 and config.can_drift:
                collector.add_drift([split for split, _ in folds])
            collector.add_fits(done)
            collector.add_folds(model, folds)
            finals += [
                collector.final(model, outcome) for _, outcome in done if outcome.fitted is not None
            ]
        collector.add_differences()
    models = list({job.model.name: job.model for job in jobs}.values())
    tables = _joined(parts, config)
    _write(tables, folder.path, config)
    return Results(config, folder.path, list(datasets.values()), models, finals, tables)


class _Collector:
    """Adds one data set's rows to the `parts` of each table."""

    def __init__(
        self,
        config: Config,
        folder: RunFolder,
        dataset: RunData,
        parts: dict[str, list[pd.DataFrame]],
    ) -> None:
        self.config, self.folder, self.dataset, self.parts = config, folder, dataset, parts
        self.metrics = {name: METRICS[name] for name in config.evaluation.distinct_metrics}
        self.sampling = dataset.sampling
        self._means: dict[tuple[str, int, str], Estimate] = {}
        self._put_warnings("", "reading", dataset.warnings)

    def add_drift(self, splits: Sequence[Split]) -> None:
        """Of each column that the models read, and of the class."""
        dataset = self.dataset
        sides = [Comparison.of(s.train, s.test, dataset.weights, self.sampling) for s in splits]
        columns = [("column", dataset.column(name)) for name in dataset.read_columns]
        if dataset.censoring is None:  # or else the class would drift with the length of follow-up
            target = replace(dataset.column(str(dataset.spec.target)), is_categorical=True)
            columns.append(("class", target))
        rows = [
            {"kind": kind, "name": column.name, "fold": split.fold, **found}
            for kind, column in columns
            for split, found in zip(splits, column_drift(column, sides), strict=True)
        ]
        self._put("drift", rows, model="")

    def add_fits(self, done: Sequence[tuple[Job, Outcome]]) -> None:
        rows = []
        for job, outcome in done:
            self._put_warnings(job.model.name, job.name, outcome.warnings)
            chosen = json.dumps(outcome.chosen, ensure_ascii=False) if outcome.chosen else ""
            row = {"model": job.model.name, "fit": job.name, "seconds": round(outcome.seconds, 4)}
            rows.append(row | {"chosen": chosen, "error": outcome.error})
        self._put("fits", rows)

    def add_folds(self, model: RunModel, done: Sequence[tuple[Split, Outcome]]) -> None:
        """A model with a failed fold has no mean, and so no interval and no validation."""
        dataset, evaluation = self.dataset, self.config.evaluation
        folds = [(split, outcome.predictions) for split, outcome in done if not outcome.error]
        answers = {split.name: model.answers(dataset, split, found) for split, found in folds}
        rows = [self._scores(split, answers.get(split.name)) for split, _ in done]
        self._put("scores", rows, model=model.name)
        if folds:
            tables = [
                pd.DataFrame(self._labels(split) | model.prediction_columns(dataset, split, found))
                for split, found in folds
            ]
            write_csv(pd.concat(tables), self._file("predictions", model, ".csv"))

        def tested(splits: Sequence[Split]) -> Tested:
            given = [answers[split.name] for split in splits]
            return Tested([s.test for s in splits], given, self.sampling, evaluation.is_curve)

        for size in dict.fromkeys(split.size for split, _ in done):
            splits = [split for split, _ in done if split.size == size]
            if all(split.name in answers for split in splits):
                self._add_intervals(model.name, size, tested(splits))
        if len(folds) == len(done):
            whole = tested([split for split, _ in folds])
            for name, table in model.validate(dataset, evaluation, folds, whole):
                self._put(name, table, model=model.name)

    def final(self, model: RunModel, outcome: Outcome) -> Final:
        fitted, listing_file = outcome.fitted, self._file(model.listing_name, model, ".csv")
        with collecting() as notes:
            files = [self._file("models", model, ".bnc"), *self._exports(model, fitted)]
            if (listing := model.listing(fitted)) is not None:
                write_csv(listing, listing_file)
            for name, table in model.readings(fitted, self.dataset, self.config):
                self._put(name, table, model=model.name)
        self._put_warnings(model.name, "final", notes)
        return Final(self.dataset, model, outcome, files, listing, listing_file)

    def add_differences(self) -> None:
        reference, rows = self.config.reference, []
        for (model, size, metric), mean in self._means.items():
            if model != reference and (reference, size, metric) in self._means:
                gap = mean.lead(self._means[reference, size, metric], self.metrics[metric])
                row = {"model": model, "reference": reference, "size": size, "metric": metric}
                row |= interval_columns("difference", gap.interval())
                rows.append(row | {"p_value": gap.p_value()})
        self._put("differences", rows)

    def _scores(self, split: Split, answers: Any) -> dict[str, Any]:
        row: dict[str, Any] = {"repeat": split.repeat, "fold": split.fold, "size": split.size}
        row |= {"train_rows": len(split.train), "test_rows": len(split.test)}
        if self.dataset.censoring is not None:
            row["weight"] = self.sampling.gain(split.test)
        scores = {
            name: np.nan if answers is None else metric.score(answers)
            for name, metric in self.metrics.items()
        }
        return {**row, "failed": answers is None, **scores}

    def _labels(self, split: Split) -> dict[str, Any]:
        frame, id_column = self.dataset.frame, self.dataset.spec.id
        columns: dict[str, Any] = {"row": frame.index[split.test]}
        if id_column is not None:
            columns["id"] = frame[id_column].to_numpy()[split.test]
        columns["repeat"] = split.repeat
        return columns | ({"train_rows": split.size} if split.size else {"fold": split.fold})

    def _add_intervals(self, model: str, size: int, tested: Tested) -> None:
        ends = {}
        for name, metric in self.metrics.items():
            mean = self._means[model, size, name] = tested.over_folds(metric.linearize)
            _, ends[f"{name}_lower"], ends[f"{name}_upper"] = mean.score_interval(metric)
        self._put("intervals", [ends], model=model, size=size)

    def _exports(self, model: RunModel, fitted: Any) -> Iterable[Path]:
        for suffix in dict.fromkeys(self.config.exports.formats):
            path = self._file("models", model, f".{suffix}")
            try:
                fitted.export(path, **self._wording if suffix == "html" else {})
            except ValueError as error:
                warn(f"No {suffix.upper()} file was written. " + message_of(error))
            else:
                yield path

    @property
    def _wording(self) -> dict[str, Any]:
        """A calculator's. Some labels may be for the columns of other data sets."""
        exports, own = self.config.exports, {*self.dataset.columns, self.dataset.spec.target}
        labels = {name: label for name, label in exports.labels.items() if name in own}
        return {"title": exports.title, "labels": labels}

    def _file(self, kind: str, model: RunModel, suffix: str) -> Path:
        return self.folder.file(kind, self.dataset.name, model.name, suffix)

    def _put_warnings(self, model: str, fit: str, notes: Sequence[str]) -> None:
        self._put(
            "warnings",
            [{"warning": self.dataset.discreet(note)} for note in notes],
            model=model,
            fit=fit,
        )

    def _put(self, name: str, rows: Sequence[dict] | pd.DataFrame, **keys: Any) -> None:
        if len(rows):
            table = pd.DataFrame(rows)
            labels = pd.DataFrame({"dataset": self.dataset.name, **keys}, table.index)
            self.parts[name].append(pd.concat([labels, table], axis=1))


def _joined(parts: Mapping[str, list[pd.DataFrame]], config: Config) -> dict[str, pd.DataFrame]:
    """Stack the data sets' rows, and add the tables that sum them up."""
    metrics, keys = config.evaluation.distinct_metrics, ["dataset", "model", "size"]
    ends = [f"{name}_{end}" for name in metrics for end in ("lower", "upper")]
    tables = {
        "warnings": pd.DataFrame(columns=["dataset", "model", "fit", "warning"]),
        "intervals": pd.DataFrame(columns=keys).reindex(columns=[*keys, *ends]),
        **{name: pd.concat(frames, ignore_index=True) for name, frames in parts.items()},
    }
    summary = summarize(tables["scores"], metrics).merge(tables.pop("intervals"), "left", on=keys)
    if "drift" in tables:
        tables["drift"] = flag_drift(tables["drift"])
    return tables | {"summary": summary, "comparison": compare(summary, metrics, config.reference)}


def _write(tables: Mapping[str, pd.DataFrame], folder: Path, config: Config) -> None:
    for name, table in tables.items():
        if config.evaluation.is_curve and "train_rows" not in table:
            table = table.rename(columns={"size": "train_rows"})
        write_csv(table.drop(columns="size", errors="ignore"), folder / f"{name}.csv")
    for name in {*_OPTIONAL_TABLES} - tables.keys():  # of an earlier pass
        (folder / f"{name}.csv").unlink(missing_ok=True)
