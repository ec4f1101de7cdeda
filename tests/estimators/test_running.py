"""Threads, other processes, the progress bar and Ctrl-C."""

import io
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from joblib import Parallel, delayed

from bnlearn_clr import BNCClassifier
from bnlearn_clr._core import running
from bnlearn_clr.datasets import load_dataset
from tests.problems import random_problem

X, y = random_problem(0, 30_000, 10, n_classes=3, most_states=5)


def results(model):
    return model.trace_.to_numpy().tolist(), model.predict_proba(X[:50]).tolist()


def fitted(name, n_jobs):
    rows = 30_000 if name == "bnc-2p" else 900
    model = BNCClassifier.from_preset(name) if name else BNCClassifier()
    return results(model.set_params(n_jobs=n_jobs).fit(X[:rows], y[:rows]))


@pytest.mark.parametrize("name", ["bnc-2p", "tan-elr", None])
def test_threads_give_the_identical_model(name):
    assert fitted(name, 1) == fitted(name, 3) == fitted(name, -1)


def with_identical_columns():
    """Nothing but a tie-break tells the two apart, and it must not depend on the hash seed."""
    X, y = load_dataset("vote")
    X["copy"] = X["V4"]
    models = BNCClassifier(), BNCClassifier.from_preset("bnc-2p"), BNCClassifier.from_preset("tan")
    return repr([(list(m.fit(X, y).dag_.edges), m.predict_proba(X[:5]).tolist()) for m in models])


def fit_noise(n_columns):
    rng = np.random.default_rng(0)
    X = rng.integers(4, size=(30_000, n_columns), dtype=np.int8)
    BNCClassifier.from_preset("bnc-3p", n_jobs=2).fit(X, rng.integers(3, size=len(X)))


def script():
    """Print a line for each step: some fits, a fit in a forked child, and a fit with no end."""
    print(with_identical_columns(), flush=True)
    fit_noise(6)
    if not os.fork():
        signal.alarm(120)  # a child that hangs must not hang the test
        fit_noise(6)
        print("child", flush=True)
        os._exit(0)
    os.wait()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits "ignore"
    running.Runner.tick = lambda self, stage: print("searching", flush=True)
    try:
        while True:
            fit_noise(60)
    except KeyboardInterrupt:
        os._exit(7)


def job(model, X, y):
    return model.fit(X, y), with_identical_columns()


def run_script():
    with subprocess.Popen(
        [sys.executable, "-c", "from tests.estimators.test_running import script; script()"],
        stdout=subprocess.PIPE,
        text=True,
        cwd=Path(__file__).parents[2],
        env=os.environ | {"PYTHONHASHSEED": "1"},
    ) as process:
        try:
            lines = [process.stdout.readline().strip() for _ in range(3)]
            process.send_signal(signal.SIGINT)
            return lines, process.wait(timeout=120)
        finally:
            process.kill()


@pytest.fixture(scope="module")
def elsewhere():
    """What the script and a joblib worker found, side by side. Each has its own hash seed."""
    with ThreadPoolExecutor(1) as pool, pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONHASHSEED", "2")
        started = pool.submit(run_script)
        model = BNCClassifier.from_preset("bnc-2p", n_jobs=2)
        ((model, in_worker),) = Parallel(2)([delayed(job)(model, X, y)])
        (in_script, *steps), status = started.result()
    return SimpleNamespace(model=model, fits=[in_script, in_worker], steps=steps, status=status)


def test_fits_inside_threads_and_joblib(elsewhere):
    expected = fitted("bnc-2p", 1)
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(fitted, ["bnc-2p"] * 2, [2, 2])) == [expected] * 2
    assert results(elsewhere.model) == expected


def test_identical_columns_under_different_hash_seeds(elsewhere):
    assert elsewhere.fits == [with_identical_columns()] * 2


def test_a_forked_child_can_fit_and_ctrl_c_ends_a_long_fit(elsewhere):
    assert elsewhere.steps == ["child", "searching"]
    assert elsewhere.status == 7


@pytest.mark.parametrize(
    ("terminal", "progress", "shown"),
    [(True, True, True), (False, True, False), (True, False, False)],
)
def test_the_progress_bar_shows_only_on_a_terminal(terminal, progress, shown, monkeypatch):
    stream = io.StringIO()
    stream.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(running, "_BAR_DELAY", 0)
    BNCClassifier.from_preset("bnc-2p", progress=progress).fit(np.eye(4), [0, 1, 0, 1])
    assert ("steps" in stream.getvalue()) == shown
