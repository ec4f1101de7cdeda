"""Telling whether a logistic fit has no finite optimum."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import optimize, sparse

from bnlearn_clr._core.solvers.interior_point import Matrix

# With no finite optimum only the ridge stops a logit. It does so well beyond the first size, and
# with ordinary weights beyond the second, which decides where the exact test would cost too much.
_SUSPECT_LOGIT = 7.0
_RUNAWAY_LOGIT = 12.0
_MOST_TESTED_VARIABLES = 1_000
_MOST_TESTED_CELLS = 2**22


def is_separable(
    logits: np.ndarray,
    design: Callable[[], Matrix],
    n_variables: int,
    constraints: Sequence[Matrix] = (),
) -> bool:
    """Can the coefficients move without end, helping some rows and hurting none?

    `logits` are the fitted log-odds that some row wants larger, and `design` makes the matrix that
    gives them from the variables. No endless move may lower a row of `constraints`.
    """
    suspect = logits > _SUSPECT_LOGIT
    if not suspect.any():
        return False
    guess = bool(logits.max() > _RUNAWAY_LOGIT)
    if n_variables > _MOST_TESTED_VARIABLES:
        return guess
    matrix = sparse.csr_array(design())
    settled = matrix[np.flatnonzero(~suspect)]
    spectrum, directions = np.linalg.eigh((settled.T @ settled).toarray())
    free = directions[:, spectrum <= 1e-11 * max(spectrum[-1], 1.0)]
    if free.shape[1] * np.count_nonzero(suspect) > _MOST_TESTED_CELLS:
        return guess
    gains = matrix[np.flatnonzero(suspect)] @ free
    return bool(np.abs(gains).max(initial=0) > 1e-6) and _can_gain(
        gains, [w @ free for w in constraints]
    )


def _can_gain(gains: np.ndarray, constraints: list[np.ndarray]) -> bool:
    """Any direction that gains can be stretched until its largest gain is 1."""
    rows = np.vstack([gains, *constraints])
    rows[np.abs(rows) < 1e-9] = 0
    tops = np.where(np.arange(len(rows)) < len(gains), 1.0, np.inf)
    found = optimize.milp(
        -rows[: len(gains)].sum(axis=0),
        constraints=optimize.LinearConstraint(rows, 0, tops),
        bounds=optimize.Bounds(-1e6, 1e6),
    )
    return bool(found.success and found.fun < -0.5)
