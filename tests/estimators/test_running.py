"""Threads, forks, the progress bar and Ctrl-C."""

import io
import os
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


def fitted(name, n_jobs):
    rows = 30_000 if name == "bnc-2p" else 900
    model = BNCClassifier.from_preset(name) if name else BNCClassifier()
    model.set_params(n_jobs=n_jobs).fit(X[:rows], y[:rows])
    return model.trace_.to_numpy().tolist(), model.predict_proba(X[:50]).tolist()


@pytest.mark.parametrize("name", ["bnc-2p", "tan-elr", None])
def test_threads_give_the_identical_model(name):
    assert fitted(name, 1) == fitted(name, 3) == fitted(name, -1)


def test_fits_inside_threads_and_joblib():
    expected = [fitted("bnc-2p", 1)] * 2
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(fitted, ["bnc-2p"] * 2, [2, 2])) == expected
    assert Parallel(2)(delayed(fitted)("bnc-2p", 2) for _ in range(2)) == expected


PREAMBLE = """
import os, numpy as np
from bnlearn_clr import BNCClassifier
rng = np.random.default_rng(0)
def fit(n_rows, n_columns):
    X = rng.integers(4, size=(n_rows, n_columns), dtype=np.int8)
    BNCClassifier.from_preset("bnc-3p", n_jobs=2).fit(X, rng.integers(3, size=n_rows))
fit(30_000, 6)
"""


def test_a_forked_child_can_fit():
    script = "if not os.fork():\n    fit(30_000, 6)\n    print('child')\nelse:\n    os.wait()"
    assert (
        subprocess.check_output([sys.executable, "-c", PREAMBLE + script], timeout=120)
        == b"child\n"
    )


def test_ctrl_c_ends_a_long_fit():
    script = """
import signal
from bnlearn_clr._core.running import Runner
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits "ignore"
Runner.tick = lambda self, stage: print("searching", flush=True)
try:
    fit(60_000, 400)
except KeyboardInterrupt:
    os._exit(7)
"""
    with subprocess.Popen(
        [sys.executable, "-c", PREAMBLE + script], stdout=subprocess.PIPE
    ) as child:
        child.stdout.readline()
        os.kill(child.pid, signal.SIGINT)
        assert child.wait() == 7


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
