"""How often 90% intervals hold the true risk, and how wide they are, on generated rows.

    python -m benchmarks.intervals [--seeds N] [--blanks] [MODEL ...]

A model is `default`, `clr`, `clr-signed` or a preset. Each fit is tested on 200 new rows. With
`--blanks` they lack `a`, `b` and `f`, and the truth is the risk given the other three columns.
"""

import argparse
import warnings
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from bnlearn_clr import BNCClassifier, CLRClassifier

TRUTHS = ("straight", "curved", "interacting")
SIZES = (40, 200, 2_000)
MODELS = {
    "default": BNCClassifier,
    "clr": CLRClassifier,
    "clr-signed": lambda: CLRClassifier(monotone={"a": "+", "d": "+"}),
}


def generated(n_rows: int, truth: str, seed: int) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """Rows, their classes, and each row's true P(1). Each truth adds to the one before."""
    rng = np.random.default_rng(seed)
    a, b = rng.normal(size=n_rows), rng.gamma(2, 1, n_rows)
    c, d = rng.choice(list("wxyz"), n_rows), rng.integers(0, 2, n_rows)
    e, f = 0.6 * a + 0.8 * rng.normal(size=n_rows), rng.uniform(size=n_rows)
    X = pd.DataFrame({"a": a, "b": b, "c": c, "d": d, "e": e, "f": f})
    risk = risks(X, truth)
    return X, (rng.random(n_rows) < risk).astype(int), risk


def risks(X: pd.DataFrame, truth: str) -> np.ndarray:
    logit = -1 + 0.9 * X.a + 0.7 * X.d + X.c.map({"w": 0, "x": 0.5, "y": -0.6, "z": 0.1})
    if truth != "straight":
        logit += 1.2 * np.log1p(X.b) - 1.2 + 0.8 * np.sin(5 * X.f)
    if truth == "interacting":
        logit += 0.8 * X.e * (2 * X.d - 1)
    return expit(logit.to_numpy(float))


def blanked(X: pd.DataFrame, truth: str) -> tuple[pd.DataFrame, np.ndarray]:
    """The rows without three columns, and their mean risks over 2,000 draws of those."""
    rng, many = np.random.default_rng(0), X.loc[X.index.repeat(2_000)]
    a, b = 0.6 * many.e + 0.8 * rng.normal(size=len(many)), rng.gamma(2, 1, len(many))
    risk = risks(many.assign(a=a, b=b, f=rng.uniform(size=len(many))), truth)
    return X.assign(a=np.nan, b=np.nan, f=np.nan), risk.reshape(len(X), -1).mean(axis=1)


def coverage_and_width(
    model: Any, n_rows: int, truth: str, seed: int, blanks: bool = False
) -> tuple[float, float]:
    X, y, _ = generated(n_rows, truth, seed)
    new, _, risk = generated(200, truth, 1_000 + seed)
    new, risk = blanked(new, truth) if blanks else (new, risk)
    lower, upper = (end[:, 1] for end in model.fit(X, y).predict_interval(new))
    return np.mean((lower <= risk) & (risk <= upper)), np.mean(upper - lower)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("models", nargs="*", default=list(MODELS), metavar="MODEL")
    parser.add_argument("--seeds", type=int, default=12)
    parser.add_argument("--blanks", action="store_true")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in options.models:
        model = MODELS[name]() if name in MODELS else BNCClassifier.from_preset(name)
        for truth in TRUTHS:
            found = np.mean(
                [
                    [coverage_and_width(model, n, truth, s, options.blanks) for n in SIZES]
                    for s in range(options.seeds)
                ],
                axis=0,
            )
            cells = (f"{covered:.2f} ({width:.2f})" for covered, width in found)
            print(f"| {name} | {truth} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
