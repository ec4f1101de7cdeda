"""Other processes give the serial run's results, byte for byte."""

import os
import shutil
import signal
import socket
from contextlib import chdir
from pathlib import Path

import dask
import pytest
from distributed import LocalCluster
from joblib.externals.loky import get_reusable_executor

from bnlearn_clr._runs import workers
from tests.runs.support import (
    few_draws,
    forked_workers,
    patients,
    result_files,
    run_study,
    without_report,
    write_study,
)

pytestmark = pytest.mark.usefixtures("no_report")


@pytest.fixture(autouse=True)
def _forked_workers():
    with forked_workers():
        yield


def serial_files(**models):
    """Write a study of these models, and return what a run in this process makes of it."""
    frame = patients()
    frame.loc[0, "smoker"] = "rarely"  # its fold draws a warning, which must come back too
    evaluation = {"folds": 2, "repeats": 2}
    write_study(frame, models=models, evaluation=evaluation, exports={"formats": ["dot"]})
    run_study(out="serial")
    assert "rarely" in Path("serial/warnings.csv").read_text()
    return result_files("serial")


@pytest.fixture(scope="module")
def serial_folder(tmp_path_factory):
    with chdir(tmp_path_factory.mktemp("serial")), without_report(), few_draws():
        serial_files(
            bnc={"preset": "bnc-2p"},
            nb={"preset": "nb", "grid": {"prior": [1, 3]}},
            forest={"type": "random-forest", "n_estimators": 5},
        )
        return Path.cwd()


@pytest.fixture
def serial(serial_folder):
    shutil.copytree(serial_folder, ".", dirs_exist_ok=True)
    return result_files("serial")


def test_joblib(serial):
    try:
        run_study("parallel.n_jobs=2")
    finally:
        get_reusable_executor().shutdown()
    assert result_files("out") == serial


def test_a_scheduler_whose_worker_has_several_threads(serial):
    http = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    place = {"protocol": "tcp://", "host": "127.0.0.1", "scheduler_kwargs": http}
    with LocalCluster(n_workers=1, threads_per_worker=3, processes=False, **place) as cluster:
        run_study(f"parallel.dask={cluster.scheduler_address}")
    assert result_files("out") == serial


@pytest.mark.filterwarnings("ignore:.*has no workers")
def test_a_local_cluster_that_loses_a_worker(monkeypatch):
    slow = {"preset": "nb", "grid": {"prior": [1, 2, 3]}}  # so that some fits are left to lose
    serial = serial_files(first=slow, second=slow)
    on_dask, killed = workers._on_dask, []

    def killing_midway(jobs, datasets, client):
        pids = client.run(os.getpid)
        for finished in on_dask(jobs, datasets, client):
            if not killed:
                busy = next(worker for worker, tasks in client.processing().items() if tasks)
                killed.append(pids[busy])
                os.kill(pids[busy], getattr(signal, "SIGKILL", signal.SIGTERM))
            yield finished

    monkeypatch.setattr(workers, "_on_dask", killing_midway)
    run_study("parallel.dask=local")  # its one worker holds the data, and is started again
    assert killed and result_files("out") == serial


def test_a_scheduler_that_does_not_answer():
    write_study()
    with socket.socket() as silent, dask.config.set({"distributed.comm.timeouts.connect": "0.2s"}):
        silent.bind(("127.0.0.1", 0))
        with pytest.raises(ValueError, match=r"at parallel\.dask: Cannot use this scheduler"):
            run_study(f"parallel.dask=tcp://127.0.0.1:{silent.getsockname()[1]}")
