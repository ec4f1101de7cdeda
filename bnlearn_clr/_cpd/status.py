"""Telling how a logistic fit ended."""

import numpy as np

from bnlearn_clr._cpd.solver import ACCEPTABLE, Solution
from bnlearn_clr._cpd.tables import Report

# With no finite optimum, only the ridge stops a logit, and it does so beyond this size.
_RUNAWAY_LOGIT = 12.0


def report(model: str, solution: Solution, n_constraints: int, logits: np.ndarray | None) -> Report:
    """`logits` are those of the training rows if the fit had no prior, and None otherwise."""
    status = "optimal"
    if not solution.residual <= ACCEPTABLE:
        status = "not converged"
    elif logits is not None and np.abs(logits).max(initial=0) > _RUNAWAY_LOGIT:
        status = "separable"
    return Report(model, status, solution.residual, solution.iterations, n_constraints)
