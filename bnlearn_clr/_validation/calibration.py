"""Whether events happen as often as their predicted risks say."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_expit, logit

from bnlearn_clr._validation.columns import quantiles
from bnlearn_clr._validation.metrics import FLOOR, Linear
from bnlearn_clr._validation.sampling import Interval, interval_columns
from bnlearn_clr._validation.tested import Risks

_MOST_BINS, _FEWEST_BINS, _ROWS_PER_BIN = 10, 3, 25
_UNDEFINED = (np.nan, np.nan, np.nan)


def calibration(risks: Risks) -> dict[str, float]:
    """Cox's two regressions on the predicted log-odds z.

    The slope is b in logit P = a + b z. The intercept is a when b is held at 1, which is known as
    calibration in the large.
    """
    z, occurred = logit(np.clip(risks.risk, FLOOR, 1 - FLOOR)), risks.occurred
    ones, intercept, slope = np.ones((len(z), 1)), _UNDEFINED, _UNDEFINED
    events, others = (z[side & (risks.weights > 0)] for side in (occurred, ~occurred))
    if len(events) and len(others):
        intercept = _last_coefficient(risks, ones, z)
        # If a cut separates the two sides, the likelihood rises for ever with the slope.
        if events.min() < others.max() and others.min() < events.max():
            design = np.c_[ones, (z - z.mean()) / z.std()]
            value, lower, upper = _last_coefficient(risks, design, np.zeros(len(z))) / z.std()
            slope = value, lower, upper
    return {
        **interval_columns("observed", risks.mean(occurred).proportion_interval()),
        "predicted": risks.mean_risk,
        **interval_columns("intercept", intercept),
        **interval_columns("slope", slope),
    }


def _last_coefficient(risks: Risks, design: np.ndarray, offset: np.ndarray) -> Interval:
    """Fit a logistic regression. A row's influence is its score times the inverse Hessian."""
    mass, sides = risks.weights / risks.weights.sum(), np.where(risks.occurred, 1, -1)

    def scores(coefficients: np.ndarray) -> np.ndarray:
        return design * (mass * (risks.occurred - expit(offset + design @ coefficients)))[:, None]

    def hessian(coefficients: np.ndarray) -> np.ndarray:
        fitted = expit(offset + design @ coefficients)
        return design.T @ (design * (mass * fitted * (1 - fitted))[:, None])

    best = minimize(
        lambda coefficients: -mass @ log_expit(sides * (offset + design @ coefficients)),
        np.zeros(design.shape[1]),
        method="trust-exact",
        jac=lambda coefficients: -scores(coefficients).sum(axis=0),
        hess=hessian,
        tol=1e-12,
    ).x
    influence = scores(best) @ np.linalg.pinv(hessian(best))[:, -1]
    return risks.sampling.estimate(risks.rows, Linear(float(best[-1]), influence, mass)).interval()


def calibration_curve(risks: Risks) -> Iterator[dict[str, Any]]:
    """The mean risk and the observed proportion in bins of about equal weight, lowest first."""
    n_bins = np.clip(risks.sampling.count(risks.rows) // _ROWS_PER_BIN, _FEWEST_BINS, _MOST_BINS)
    bins = quantiles(risks.risk, risks.row_weights, int(n_bins)).searchsorted(risks.risk)
    for inside in (risks.among(bins == number) for number in np.unique(bins)):
        yield {
            "rows": inside.sampling.count(inside.rows),
            "predicted": inside.mean_risk,
            **interval_columns("observed", inside.mean(inside.occurred).proportion_interval()),
        }
