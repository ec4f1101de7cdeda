"""What a run checks before it trusts a Dask cluster."""

import subprocess
import sys
import time
import warnings
from pathlib import Path

import dask
import pytest
from distributed import Client, LocalCluster

from bnlearn_clr import FitWarning
from bnlearn_clr._runs import workers
from tests.runs.support import forked_workers, read, run_study, write_study

pytestmark = pytest.mark.usefixtures("no_report")

HTTP = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
LOCAL = {"protocol": "tcp://", "host": "127.0.0.1", "scheduler_kwargs": HTTP}


@pytest.fixture(scope="module")
def client():
    """One worker in a process of its own, whose installation the tests alter."""
    with forked_workers():
        cluster = LocalCluster(n_workers=1, threads_per_worker=1, **LOCAL)
    with cluster, Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture
def on_worker(client):
    def alter(statement):
        prelude = "import sys, pytest, bnlearn_clr; sys.patch = patch = pytest.MonkeyPatch(); "
        client.run(exec, prelude + statement, {})

    write_study(parallel={"dask": client.scheduler.address})
    yield alter
    client.run(exec, "import sys; sys.patch.undo()", {})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("patch.setattr(bnlearn_clr, '__version__', '0.0.9')", "has version 0.0.9 of bnlearn-clr"),
        ("patch.setattr(bnlearn_clr, '__path__', pytest.__path__)", "has other code"),
        ("patch.setitem(sys.modules, 'bnlearn_clr', None)", "cannot import bnlearn-clr"),
    ],
)
def test_a_worker_with_another_package_is_refused_before_any_fit(on_worker, change, message):
    on_worker(change)
    with pytest.raises(ValueError, match=rf"parallel\.dask: The worker at tcp://\S+ {message}"):
        run_study()
    assert not list(Path("out").rglob("*.npz"))


def test_a_worker_with_other_libraries_draws_one_warning(on_worker):
    on_worker("patch.setattr('platform.python_version', lambda: '3.0.1')")
    with pytest.warns(FitWarning, match=r"A Dask worker has python 3\.0\.1 \(here 3") as caught:
        run_study()
    assert len(caught) == 1 and len(read("fits")) == 3


def test_a_worker_that_joins_late_is_checked_too(client, on_worker, monkeypatch):
    on_worker("patch.setattr(bnlearn_clr, '__version__', '0.0.9')")
    nthreads, answers = Client.nthreads, [{}]
    monkeypatch.setattr(Client, "nthreads", lambda own: answers.pop() if answers else nthreads(own))
    with pytest.warns(FitWarning, match="no workers"), pytest.raises(ValueError, match=r"0\.0\.9"):
        run_study()
    assert not list(Path("out").rglob("*.npz"))


def test_a_scheduler_without_workers_says_so_once_and_waits_for_them(monkeypatch):
    monkeypatch.setattr(workers, "_QUIET_SECONDS", 0.01)
    said = []

    def start_a_worker(message, *_):
        said.append(str(message))
        cluster.scale(1)

    with LocalCluster(n_workers=0, processes=False, **LOCAL) as cluster, warnings.catch_warnings():
        write_study(parallel={"dask": cluster.scheduler_address})
        warnings.simplefilter("always", FitWarning)
        warnings.showwarning = start_a_worker
        run_study()
        assert len(said) == 1 and f"{cluster.scheduler_address} has no workers" in said[0]
    assert len(read("fits")) == 3


def test_a_scheduler_that_stops_ends_the_run(monkeypatch):
    monkeypatch.setattr(workers, "_QUIET_SECONDS", 0.01)
    with LocalCluster(n_workers=0, processes=False, **LOCAL) as cluster, warnings.catch_warnings():
        write_study(parallel={"dask": cluster.scheduler_address})
        warnings.simplefilter("always", FitWarning)
        warnings.showwarning = lambda *_: cluster.close()
        impatient = dask.config.set({"distributed.comm.timeouts.connect": "0.5s"})
        with impatient, pytest.raises(ValueError, match="scheduler has stopped answering"):
            run_study()


def test_a_scheduler_without_the_package():
    options = "--host 127.0.0.1 --port 0 --no-dashboard --dashboard-address 127.0.0.1:0"
    program = (
        "import sys; sys.modules['bnlearn_clr'] = None; "
        "from distributed.cli.dask_scheduler import main; main()"
    )
    command = [sys.executable, "-c", program, *options.split(), "--scheduler-file", "place.json"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as scheduler:
        try:
            while not Path("place.json").exists() and scheduler.poll() is None:
                time.sleep(0.05)
            assert scheduler.poll() is None
            with Client(scheduler_file="place.json", set_as_default=False) as client:
                write_study(parallel={"dask": client.scheduler.address})
            with pytest.raises(ValueError, match="The scheduler cannot import bnlearn-clr"):
                run_study()
        finally:
            scheduler.kill()


def test_a_run_does_not_wait_for_workers_for_ever(monkeypatch):
    monkeypatch.setattr(workers, "_QUIET_SECONDS", 0.01)
    monkeypatch.setattr("bnlearn_clr._runs.cluster._PATIENCE_MINUTES", 0.005)
    with LocalCluster(n_workers=0, processes=False, **LOCAL) as cluster:
        write_study(parallel={"dask": cluster.scheduler_address})
        with pytest.warns(FitWarning), pytest.raises(ValueError, match="has had no workers for"):
            run_study()
