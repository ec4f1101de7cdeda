"""Threads, forks, the progress bar and Ctrl-C."""

import io
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from joblib import Parallel, delayed

from bnlearn_clr import BNCClassifier
from bnlearn_clr._core import running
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


def test_fits_inside_threads_and_joblib():
    expected = [fitted("bnc-2p", 1)] * 2
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(fitted, ["bnc-2p"] * 2, [2, 2])) == expected
    fit = delayed(BNCClassifier.from_preset("bnc-2p", n_jobs=2).fit)
    # In one batch, so that only one worker has to import the package.
    assert list(map(results, Parallel(2, batch_size=2)([fit(X, y)] * 2))) == expected


SCRIPT = """
import os, signal
import numpy as np
from bnlearn_clr import BNCClassifier
from bnlearn_clr._core.running import Runner

def fit(n_columns):
    rng = np.random.default_rng(0)
    X = rng.integers(4, size=(30_000, n_columns), dtype=np.int8)
    BNCClassifier.from_preset("bnc-3p", n_jobs=2).fit(X, rng.integers(3, size=len(X)))

fit(6)
if not os.fork():
    signal.alarm(120)  # a child that hangs must not hang the test
    fit(6)
    print("child", flush=True)
    os._exit(0)
os.wait()
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits "ignore"
Runner.tick = lambda self, stage: print("searching", flush=True)
try:
    while True:
        fit(60)
except KeyboardInterrupt:
    os._exit(7)
"""


def test_a_forked_child_can_fit_and_ctrl_c_ends_a_long_fit():
    with subprocess.Popen([sys.executable, "-c", SCRIPT], stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline() == b"child\n"
            assert process.stdout.readline() == b"searching\n"
            process.send_signal(signal.SIGINT)
            assert process.wait(timeout=120) == 7
        finally:
            process.kill()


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
