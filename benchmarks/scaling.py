"""How fitting and predicting scale, on generated data. Run it on an otherwise idle machine.

python -m benchmarks.scaling [threads] [wide] [predict] [compile] [rows]
"""

import os
import subprocess
import sys
import tempfile
import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

from benchmarks.protocol import generated
from benchmarks.timing import best_of, peak_resident_megabytes, timed
from bnlearn_clr import BNCClassifier

bnc_2p = partial(BNCClassifier.from_preset, "bnc-2p")


def threads() -> None:
    X, y = generated(100_000, 50)
    models = [bnc_2p(n_jobs=n_jobs) for n_jobs in (1, 2)]
    one, two = np.min([[timed(partial(m.fit, X, y)) for m in models] for _ in range(7)], axis=0)
    with ThreadPoolExecutor(2) as pool:
        apart = best_of(lambda: list(pool.map(lambda _: bnc_2p().fit(X, y), range(2))))
    print(
        f"Two independent fits at once, the most that two threads could give: {2 * one / apart:.2f}"
    )
    same = models[0].trace_.equals(models[1].trace_)
    print(
        f"Two threads: {one / two:.2f} times as fast ({one:.2f} s, {two:.2f} s). Same model: {same}"
    )


def rows() -> None:
    per_step = []
    for n_rows in (100_000, 1_000_000):
        model = bnc_2p()
        seconds = best_of(partial(model.fit, *generated(n_rows, 50)), 2)
        per_step.append(seconds / len(model.trace_))
        print(f"{n_rows:,} rows: {seconds:.1f} s, {len(model.trace_)} steps")
    growth = per_step[1] / per_step[0]
    print(f"Time per step grows {growth:.1f}-fold. Peak: {peak_resident_megabytes():.0f} MB")


def wide() -> None:
    BNCClassifier().fit(*generated(300, 4))
    narrow, broad = (
        best_of(partial(BNCClassifier().fit, *generated(5000, n))) for n in (100, 1000)
    )
    print(f"Default, 1,000 columns over 100: {broad / narrow:.1f} ({broad:.1f} s, {narrow:.1f} s)")


def predict() -> None:
    X, y = generated(100_000, 50)
    for name, model in (("bnc-2p", bnc_2p()), ("default", BNCClassifier())):
        network = model.fit(X[:5000], y[:5000]).to_pgmpy()
        theirs = best_of(partial(network.predict_probability, model.discretize(X[:200]))) / 200
        blanked = X.mask(np.random.default_rng(0).random(X.shape) < 0.1)
        for label, table in (("complete", X), ("10% blank", blanked)):
            model.predict_proba(table[:9])
            ours = best_of(partial(model.predict_proba, table)) / len(table)
            print(f"{name}, {label}: {theirs / ours:,.0f} times pgmpy ({1e6 * ours:.2f} us a row)")


def compile_() -> None:
    """Whole processes, from their start to the end of a fit."""
    script = """
import sys
from bnlearn_clr import BNCClassifier
from bnlearn_clr.datasets import load_dataset
X, y = load_dataset("pima")
(BNCClassifier() if sys.argv[1] == "default" else BNCClassifier.from_preset(sys.argv[1])).fit(X, y)
"""
    for name in ("bnc-2p", "default"):
        with tempfile.TemporaryDirectory() as cache:
            command, environment = [sys.executable, "-c", script, name], {"NUMBA_CACHE_DIR": cache}
            process = partial(subprocess.check_call, command, env=os.environ | environment)
            first, second = timed(process), timed(process)
        print(
            f"{name}: the first process takes {first:.1f} s, and the second {second:.1f} s: "
            f"{first / second:.1f} times as long."
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    bnc_2p().fit(*generated(300, 4))
    parts = {
        "rows": rows,
        "threads": threads,
        "wide": wide,
        "predict": predict,
        "compile": compile_,
    }
    for part in sys.argv[1:] or parts:
        parts[part]()
