"""Whether cost follows the work, in logistic fits, intervals and effects.

    python -m benchmarks.costs [fit] [intervals] [effects]

Each figure is a ratio of processor times on one thread, followed by the two times in seconds.
Effects are timed on a model's first call, and intervals on its first call and on a later one.
"""

import copy
import sys
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.timing import cpu_seconds
from bnlearn_clr import BNCClassifier, CLRClassifier

MODELS = {
    "default": BNCClassifier,
    "bnc-2p": partial(BNCClassifier.from_preset, "bnc-2p"),
    "clr": CLRClassifier,
}
KINDS = ("numbers", "levels")


def problem(
    n_rows: int, n_columns: int, kind: str, n_classes: int = 2, ordered: bool = False
) -> tuple[pd.DataFrame, pd.Series]:
    """Normal numbers, or three levels of them. Every column raises an ordered class."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(n_rows, n_columns))
    if ordered or n_classes == 2:
        risk = x @ rng.uniform(0, 3, n_columns) / n_columns**0.5 + rng.logistic(size=n_rows)
        y = np.digitize(risk, np.quantile(risk, np.arange(1, n_classes) / n_classes))
    else:
        scores = x @ rng.normal(0, 2, (n_columns, n_classes)) / n_columns**0.5
        y = (scores + rng.gumbel(size=scores.shape)).argmax(axis=1)
    X = pd.DataFrame(x if kind == "numbers" else np.digitize(x, [-0.5, 0.5])).add_prefix("x")
    return X, pd.Series(y) if ordered or n_classes == 2 else pd.Series(y).map("c{}".format)


def seconds(prepare: Callable[[], Callable[[], Any]]) -> float:
    """The shortest of up to five runs, each prepared afresh."""
    times: list[float] = []
    while len(times) < 5 and sum(times) < 2:
        times.append(cpu_seconds(prepare()))
    return min(times)


def ratio(above: float, below: float) -> str:
    return f"{above / below:.1f} ({above:.3f}, {below:.3f})"


def fit() -> None:
    print("| CLRClassifier.fit, 5,000 rows | 200 columns over 20 | 30% blank over none |")
    cases = [
        (2, False, False),
        (2, False, True),
        (4, False, False),
        (4, True, False),
        (4, True, True),
    ]
    for kind in KINDS:
        for n_classes, ordered, signed in cases:

            def fitting(X: pd.DataFrame, y: pd.Series, signed: bool = signed) -> float:
                model = CLRClassifier(monotone=dict.fromkeys(X, "+") if signed else None)
                return seconds(lambda: partial(model.fit, X, y))

            X, y = problem(5_000, 20, kind, n_classes, ordered)
            narrow, wide = fitting(X, y), fitting(*problem(5_000, 200, kind, n_classes, ordered))
            blank = fitting(X.mask(np.random.default_rng(1).random(X.shape) < 0.3), y)
            name = f"{kind}, {n_classes}{' ordered' * ordered} classes{', signs' * signed}"
            print(f"| {name} | {ratio(wide, narrow)} | {ratio(blank, narrow)} |", flush=True)


def intervals() -> None:
    print("| predict_interval over the default's | bnc-2p: first | later | clr: first | later |")
    for kind in KINDS:
        for n_classes, n_columns in ((2, 20), (4, 20), (20, 20), (2, 200), (20, 200)):
            X, y = problem(3_000, n_columns, kind, n_classes)
            times = []
            for make in MODELS.values():
                model = make().fit(X[1_000:], y[1_000:])
                call = partial(model.predict_interval, X[:1_000])
                times.append((cpu_seconds(call), seconds(lambda call=call: call)))
            default, *others = times
            cells = (ratio(*pair) for own in others for pair in zip(own, default, strict=True))
            print(f"| {n_columns} {kind}, {n_classes} classes | {' | '.join(cells)} |", flush=True)


def effects() -> None:
    print("| effects(), 1,000 rows | 2,000 columns over 200 |")
    for name, make in (MODELS | {"nb": partial(BNCClassifier.from_preset, "nb")}).items():
        narrow, wide = (
            first_effects(make().fit(*problem(1_000, n, "levels"))) for n in (200, 2_000)
        )
        print(f"| {name} | {ratio(wide, narrow)} |", flush=True)


def first_effects(model: Any) -> float:
    return seconds(lambda: copy.deepcopy(model).effects)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = {"fit": fit, "intervals": intervals, "effects": effects}
    with threadpool_limits(1):
        for make in MODELS.values():  # so that no kernel is loaded on the clock
            X, y = problem(200, 3, "numbers", 3)
            make().fit(X, y).predict_interval(X)
        for part in sys.argv[1:] or parts:
            parts[part]()
