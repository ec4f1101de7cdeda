"""A run from start to end: check everything, fit what is not yet fitted, and write the results."""

import sys
from collections.abc import Iterable, Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from bnlearn_clr._core.messages import unknown, warn
from bnlearn_clr._runs import earlier
from bnlearn_clr._runs.collection import collect
from bnlearn_clr._runs.config import Source
from bnlearn_clr._runs.data import RunData
from bnlearn_clr._runs.experts import with_experts
from bnlearn_clr._runs.fits import Job, Outcome
from bnlearn_clr._runs.folder import RunFolder, describe_run
from bnlearn_clr._runs.horizons import with_censoring
from bnlearn_clr._runs.models import RunModel, checked_model
from bnlearn_clr._runs.notes import collecting
from bnlearn_clr._runs.problems import ConfigError, at
from bnlearn_clr._runs.queries import check_queries
from bnlearn_clr._runs.reading import find_datasets, read_dataset
from bnlearn_clr._runs.results import Results
from bnlearn_clr._runs.schema import Config
from bnlearn_clr._runs.settling import with_codes, with_event, without_names
from bnlearn_clr._runs.shared_states import binned_splits
from bnlearn_clr._runs.splits import outer_splits
from bnlearn_clr._runs.workers import check_parallel, run_jobs


def run(config: Config, source: Source, out: Path | None = None) -> Results:
    """Do a run in `out`, or else in a folder under `runs` that is named after the config."""
    with source.explaining():
        datasets, jobs = plan_run(config, source.path.parent, earlier.is_earlier(out))
    record = describe_run(config, list(datasets.values()))
    path = Path("runs", source.path.stem) if out is None else out
    with RunFolder.claim(path, record, or_next=out is None) as folder:
        with source.explaining():
            folder.write_config(config, source.path.parent)
            failed = _fit(config, datasets, jobs, folder)
        results = collect(config, datasets, jobs, failed, folder)
        # Imported late, so that a check of the config needs no matplotlib.
        from bnlearn_clr._runs.report.page import write_report

        write_report(results, source.path.stem, folder.record)
    return results


def plan_run(
    config: Config, base: Path, is_earlier: bool = False
) -> tuple[dict[str, RunData], list[Job]]:
    """Read the data and list the fits. A mistake in the config shows here, before any of them."""
    models = [checked_model(name, spec) for name, spec in config.models.items()]
    check_parallel(config.parallel)
    datasets, jobs = {}, []
    for name, (entry, path) in find_datasets(config.datasets, base).items():
        with collecting() as notes:
            with at("datasets", entry, "path"):
                spec = config.datasets[entry]
                dataset = read_dataset(spec, path, name, entry, base, is_earlier=is_earlier)
            if is_earlier and dataset.ids is not None:
                dataset = replace(dataset, ids=None)
                warn(earlier.IDS_APART)
            dataset = with_experts(dataset, config.models, base)
            if not is_earlier:
                dataset = with_codes(dataset, config.models.values())
                with at("datasets", entry, "id"):
                    dataset = without_names(dataset)
            dataset = _prepared(dataset, models, config)
            if not is_earlier:  # only now, so that a sign with no declared event has been refused
                dataset = with_event(dataset, config.models)
            splits = binned_splits(outer_splits(dataset, config.evaluation), dataset)
            dataset = with_censoring(dataset, splits, config.evaluation)
        datasets[name] = replace(dataset, warnings=notes)
        for model in models:
            fits = [*splits, None] if model.name in config.exported else [*splits]
            jobs += [Job(name, model, config.evaluation, split) for split in fits]
    _check_labels(config, datasets.values())
    return datasets, jobs


def _check_labels(config: Config, datasets: Iterable[RunData]) -> None:
    columns = list(dict.fromkeys(name for dataset in datasets for name in dataset.frame))
    for name in config.exports.labels:
        if name not in columns:
            raise ConfigError(("exports", "labels", name), str(unknown("column", name, columns)))


def _prepared(dataset: RunData, models: list[RunModel], config: Config) -> RunData:
    """Check the metrics, models and queries against a data set, and settle its states."""
    if "rps" in config.evaluation.metrics and len(dataset.classes) > 2 and not dataset.ordered:
        place = ("datasets", dataset.entry, "class_order")
        raise ConfigError(place, f"The metric 'rps' needs this key for {dataset.name!r}.")
    dataset, rehearsals = replace(dataset, missing=config.missing), {}
    # An expert's states come first, since the expert's numbers are about those.
    for model in sorted(models, key=lambda model: model.spec.expert is None):
        dataset, rehearsals[model.name] = model.prepare(dataset)
    check_queries(config.queries, [rehearsals[name] for name in config.exported])
    return dataset


def _fit(
    config: Config, datasets: Mapping[str, RunData], jobs: list[Job], folder: RunFolder
) -> dict[tuple[str, str, str], Outcome]:
    """Store each fit as it ends. Failures are returned instead, so that a rerun tries again."""
    waiting, failed = [job for job in jobs if folder.recall(job) is None], {}
    n_done = len(jobs) - len(waiting)
    if not folder.takes_fits:
        folder.check_rows(jobs, datasets)
        print(
            f"{folder.path} was made by other versions of the libraries. Reporting on its "
            f"{n_done:,} of {len(jobs):,} fits. To fit afresh, choose another folder.",
            file=sys.stderr,
        )
        error = "The versions that began this run did not finish it. Choose another folder."
        return {job.key: Outcome(error=error) for job in waiting}
    start = "Resuming" if n_done else "Starting"
    print(f"{start} {folder.path}. Fits to do: {len(waiting):,} of {len(jobs):,}.", file=sys.stderr)
    with (
        tqdm(total=len(jobs), initial=n_done, unit=" fits", disable=None, leave=False) as bar,
        closing(run_jobs(waiting, datasets, config.parallel)) as finished,
    ):
        for job, outcome in finished:
            if outcome.error:
                failed[job.key] = outcome
            else:
                folder.store(job, outcome)
            bar.update()
    return failed
