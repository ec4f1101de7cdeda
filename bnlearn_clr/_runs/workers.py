"""Running jobs: in this process, in joblib's, or on a Dask cluster."""

import logging
import re
import signal
import threading
import warnings
from asyncio import CancelledError
from collections.abc import Generator, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any

import joblib

from bnlearn_clr._runs.cluster import Inspector
from bnlearn_clr._runs.data import RunData
from bnlearn_clr._runs.fits import Job, Outcome, run_job
from bnlearn_clr._runs.problems import ConfigError, at
from bnlearn_clr._runs.schema import Parallel

_Finished = Generator[tuple[Job, Outcome], None, None]

_ADDRESS = re.compile(r"local|((tcp|tls|wss?)://)?([\w.-]+|\[[0-9a-fA-F:]+\]):[0-9]{1,5}")
_QUIET_SECONDS = 5  # with no result for so long, a run looks whether it still has workers


def check_parallel(parallel: Parallel) -> None:
    if parallel.dask is None:
        return
    with at("parallel", "dask"):
        if not _ADDRESS.fullmatch(parallel.dask):
            raise ValueError("Give local, or a scheduler's address such as tcp://host:8786.")
        try:
            import distributed  # noqa: F401
        except ImportError:
            raise ValueError(
                "This needs Dask: install bnlearn-clr with its extra [dask]."
            ) from None


def run_jobs(jobs: Sequence[Job], datasets: Mapping[str, RunData], parallel: Parallel) -> _Finished:
    """Yield each job with its outcome, as soon as it has one."""
    if not jobs:
        return
    n_jobs = min(joblib.effective_n_jobs(parallel.n_jobs), len(jobs))
    if parallel.dask is not None:
        with _client(parallel.dask, n_jobs) as client:
            yield from _on_dask(jobs, datasets, client)
    elif n_jobs > 1:
        yield from _on_joblib(jobs, datasets, n_jobs)
    else:
        yield from ((job, run_job(job, datasets[job.dataset])) for job in jobs)


def _numbered(number: int, job: Job, dataset: RunData) -> tuple[int, Outcome]:
    return number, run_job(job, dataset)


def _on_joblib(jobs: Sequence[Job], datasets: Mapping[str, RunData], n_jobs: int) -> _Finished:
    calls = (joblib.delayed(_numbered)(k, job, datasets[job.dataset]) for k, job in enumerate(jobs))
    # With no batches, a finished fit is never lost behind an unfinished one.
    pool = joblib.Parallel(n_jobs, return_as="generator_unordered", batch_size=1, max_nbytes=None)
    results = pool(calls)
    try:
        for number, outcome in results:
            yield jobs[number], outcome
    except BrokenExecutor:
        raise OSError(
            "A worker process died, perhaps for lack of memory. The finished fits are kept: "
            "run the same command again, with fewer jobs if need be."
        ) from None
    finally:
        with warnings.catch_warnings(action="ignore"):  # that unfinished jobs are cancelled
            results.close()


@contextmanager
def _client(address: str, n_workers: int, is_default: bool = False) -> Iterator[Any]:
    from distributed import Client

    with ExitStack() as stack:
        if address == "local":
            address = stack.enter_context(_local_cluster(n_workers)).scheduler_address
        try:
            client = Client(address, set_as_default=is_default)
        except (OSError, ValueError, TypeError) as error:
            raise ConfigError(("parallel", "dask"), f"Cannot use this scheduler. {error}") from None
        yield stack.enter_context(client)


@contextmanager
def watched_client(address: str, n_workers: int) -> Iterator[Any]:
    """Make a cluster Dask's default, and end the block if it stops being fit for the work."""
    from distributed import KilledWorker

    with _client(address, n_workers, is_default=True) as client:
        inspector, ended, faults = Inspector(client), threading.Event(), list[Exception]()

        def watch() -> None:
            try:
                while not ended.wait(_QUIET_SECONDS):
                    inspector.check_workers()
            except ConfigError as fault:
                faults.append(fault)
                client.close()  # which wakes whoever waits for a result

        inspector.check_workers()
        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            yield client
        except KilledWorker:
            raise OSError(
                "A worker died again and again, perhaps for lack of memory. Use fewer jobs on "
                "each machine, or more machines."
            ) from None
        except (Exception, CancelledError):
            if not faults:
                raise
        finally:
            ended.set()
            watcher.join()
        if faults:
            raise faults[0]
        inspector.check_workers()


def _local_cluster(n_workers: int) -> Any:
    from distributed import LocalCluster

    # Workers inherit the deafness, so Ctrl-C reaches only this process, which then closes them.
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
            stack.callback(signal.signal, signal.SIGINT, handler)
        return LocalCluster(
            n_workers=n_workers,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.CRITICAL,
        )


def _same(dataset: RunData) -> RunData:
    return dataset


def _on_dask(jobs: Sequence[Job], datasets: Mapping[str, RunData], client: Any) -> _Finished:
    """A job that kills its workers fails alone, where joblib's Dask backend would end the run."""
    inspector = Inspector(client)
    inspector.check_workers()
    # Scattered data would die with its worker. As a task's result, it is made again.
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # that the data are large
        names = {job.dataset for job in jobs}
        shared = {name: client.submit(partial(_same, datasets[name]), pure=False) for name in names}
    waiting = {
        client.submit(partial(run_job, job), shared[job.dataset], pure=False): job for job in jobs
    }
    finished: SimpleQueue[Any] = SimpleQueue()
    for future in waiting:
        future.add_done_callback(finished.put)
    while waiting:
        try:
            future = finished.get(timeout=_QUIET_SECONDS)
        except Empty:
            future = None
        inspector.check_workers()
        if future is not None:
            yield waiting.pop(future), _outcome(future)
            future.release()


def _outcome(future: Any) -> Outcome:
    try:
        return future.result()
    except Exception as error:  # such as a job that killed every worker it was given to
        return Outcome(error=f"The cluster lost this fit. {type(error).__name__}: {error}")
