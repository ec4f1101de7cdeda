"""A run from start to end: check everything, fit what is not yet fitted, and write the results."""

import sys
from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from bnlearn_clr._runs import models
from bnlearn_clr._runs.config import Source
from bnlearn_clr._runs.data import Dataset, load_datasets
from bnlearn_clr._runs.fits import Job, Outcome
from bnlearn_clr._runs.folder import RunFolder, describe_run
from bnlearn_clr._runs.networks import binning, preparing, questions
from bnlearn_clr._runs.problems import ConfigError
from bnlearn_clr._runs.report.page import write_report
from bnlearn_clr._runs.results import Results, collect
from bnlearn_clr._runs.schema import Config
from bnlearn_clr._runs.splits import outer_splits
from bnlearn_clr._runs.workers import check_parallel, run_jobs


def run(config: Config, source: Source, out: Path | None = None) -> Results:
    """Do a run in `out`, or else in a folder under `runs` that is named after the config."""
    with source.explaining():
        datasets, jobs = plan(config, source.path.parent)
        record = describe_run(config, list(datasets.values()))
        path = Path("runs", source.path.stem) if out is None else out
        folder = RunFolder.claim(path, record, or_next=out is None)
        folder.write_config(config, source.path.parent)
        failed = _fit(config, datasets, jobs, folder)
    results = collect(config, datasets, jobs, failed, folder)
    write_report(results, source.path.stem, folder.record)
    return results


def plan(config: Config, base: Path) -> tuple[dict[str, Dataset], list[Job]]:
    """Read the data and list the fits. A mistake in the config shows here, before any of them."""
    for name, spec in config.models.items():
        (models if spec.has_class else preparing).check_names(name, spec)
    check_parallel(config.parallel)
    datasets, jobs = {}, []
    for dataset in load_datasets(config.datasets, base):
        if config.has_class:
            _check_classifiers(config, dataset)
        else:
            dataset, outlines = preparing.prepare(dataset, config.models, base)
            questions.check_all(config.queries, [outlines[name] for name in config.exported])
        splits = binning.with_bins(outer_splits(dataset, config.evaluation), dataset)
        notes = [*dataset.warnings, *binning.coarse_notes(splits, dataset)]
        datasets[dataset.name] = replace(dataset, warnings=notes)
        for name, spec in config.models.items():
            own = [*splits, None] if name in config.exported else [*splits]
            jobs += [Job(dataset.name, name, spec, config.evaluation, split) for split in own]
    return datasets, jobs


def _check_classifiers(config: Config, dataset: Dataset) -> None:
    models.check_knowledge(dataset)
    if "rps" in config.evaluation.metrics and len(dataset.classes) > 2 and not dataset.ordered:
        place = ("datasets", dataset.entry, "class_order")
        raise ConfigError(place, f"The metric 'rps' needs this key for {dataset.name!r}.")
    for name, spec in config.models.items():
        models.check_fit(name, spec, dataset)


def _fit(
    config: Config, datasets: Mapping[str, Dataset], jobs: list[Job], folder: RunFolder
) -> dict[tuple[str, str, str], Outcome]:
    """Store each fit as it ends. Failures are returned instead, so that a rerun tries again."""
    waiting, failed = [job for job in jobs if folder.recall(job) is None], {}
    n_done = len(jobs) - len(waiting)
    if not folder.takes_fits:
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
