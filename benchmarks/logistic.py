"""A whole `CLRClassifier.fit` beside cvxpy with Clarabel, and its growth with the parents.

    python -m benchmarks.logistic

There are 1,000 rows, ternary parents and four classes. cvxpy gets the rows already encoded and
merged, and `m2` in its linear-size form.
"""

import tracemalloc
import warnings
from functools import partial

import cvxpy as cp
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.timing import best_of
from bnlearn_clr import CLRClassifier

MODELS = ("m2b", "m3", "m2")


def problem(n_parents: int) -> tuple[pd.DataFrame, np.ndarray]:
    rng = np.random.default_rng(0)
    X = rng.integers(3, size=(1000, n_parents))
    risk = (X - 1) @ rng.uniform(0.5, 3, n_parents) / n_parents**0.5 + rng.logistic(size=1000)
    return pd.DataFrame(X).add_prefix("x"), np.digitize(risk, [-1.5, 0, 1.5])


def with_cvxpy(model: str, X: pd.DataFrame, y: np.ndarray) -> float:
    rows, weights = np.unique(np.column_stack([X, y]), axis=0, return_counts=True)
    intercept = cp.Variable((1, 3))
    first, second = (cp.Variable((X.shape[1], 3), nonneg=True) for _ in range(2))
    likelihood = 0
    for k in range(4):
        codes, count = rows[rows[:, -1] == k, :-1], weights[rows[:, -1] == k]
        logits = np.ones((len(codes), 1)) @ intercept + (codes > 0) @ first + (codes > 1) @ second
        if k > 0:
            likelihood -= count @ cp.logistic(-logits[:, k - 1])
        if k < 3:
            likelihood -= count @ cp.logistic(logits[:, k])
        if 0 < k < 3:
            likelihood += count @ cp.log(1 - cp.exp(logits[:, k] - logits[:, k - 1]))
    base, one, two = (part[:, :-1] - part[:, 1:] for part in (intercept, first, second))
    constraints = {
        "m2b": [base >= 0, one >= 0, two >= 0],
        "m3": [base >= 0, one >= 0, one + two >= 0],
        "m2": [base[0] + cp.sum(cp.minimum(0, one, one + two), axis=0) >= 0],
    }
    return cp.Problem(cp.Maximize(likelihood), constraints[model]).solve(solver=cp.CLARABEL)


def ours(model: str, X: pd.DataFrame, y: np.ndarray, prior: str | None = None) -> float:
    signs = dict.fromkeys(X, "+")
    return CLRClassifier(model=model, monotone=signs, prior=prior).fit(X, y).log_likelihood_


def peak_megabytes(function: partial) -> float:
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 2**20


def main() -> None:
    warnings.simplefilter("ignore")
    X, y = problem(8)
    against = {}
    for model in MODELS:
        gap = abs(ours(model, X, y) / with_cvxpy(model, X, y) - 1)
        theirs = best_of(partial(with_cvxpy, model, X, y))
        plain, default = (
            best_of(partial(ours, model, X, y, prior), 25) for prior in (None, "auto")
        )
        against[model] = [theirs, plain, theirs / plain, theirs / default, gap]
    columns = ["cvxpy s", "ours s", "times faster", "with the prior", "relative gap"]
    print(pd.DataFrame(against, columns).T.to_string(float_format="{:.3g}".format), end="\n\n")
    growth = {}
    for n_parents in (5, 10, 20, 50):
        for model in MODELS:
            fit = partial(ours, model, *problem(n_parents), "auto")
            growth[model, n_parents] = {"seconds": best_of(fit), "peak MB": peak_megabytes(fit)}
    print(pd.DataFrame(growth).T.unstack().round(3).to_string())


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
