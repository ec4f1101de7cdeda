"""How steep the risk by the horizon is, if it is not the odds that are proportional.

Proportional odds finds an effect's average over time. Under proportional hazards, the log-odds
spread out as time goes on, so at the horizon that average is too flat. Both are of the family

    P(no event by the end of interval k) = s(-b z - a_k)^m,

with the power m = 1 for the odds and m -> infinity for the hazards (Dabrowska and Doksum).
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, softmax

from bnlearn_clr._cpd_factory.proportional_odds import ProportionalOdds
from bnlearn_clr._data.data import Data
from bnlearn_clr._network.revision import SLOPE_SCALE

_POWERS, _PRIOR = (1.0, 100.0, 2.0, 0.5), np.array([2, 2, 2, 1])
_BOUND = 25.0  # of the logarithms in a point


@dataclass(frozen=True)
class Lines:
    """By power, the log-odds at the horizon as a line in z. The first is of proportional odds.

    `scatters` are the variances about the lines, since only those log-odds are straight.
    """

    slopes: np.ndarray
    intercepts: np.ndarray
    scatters: np.ndarray
    probabilities: np.ndarray

    @classmethod
    def fit(cls, loss: ProportionalOdds, rows: Data, logits: np.ndarray) -> "Lines":
        """The `loss` gives the horizon and a start. The prior's slope is 1."""
        fits = np.array([_line(loss, rows, logits[:, 0], power) for power in _POWERS])
        return cls(fits[:, 0], fits[:, 1], fits[:, 2], softmax(np.log(_PRIOR) - fits[:, 3]))


def _line(
    loss: ProportionalOdds, rows: Data, logits: np.ndarray, power: float
) -> tuple[float, float, float, float]:
    """The slope, the intercept, the scatter, and minus the log posterior.

    A point is log b, the first offset, and the logarithms of the gaps after it.
    """
    rows = Data.joined(Data((), rows.codes[-1:], rows.weights), loss.pseudo_rows)
    z, places = np.append(logits - loss.centre, [0, 0]), np.array(loss.places(rows))
    at_centre = loss.offsets + loss.centre
    offsets = _logit_of(np.logaddexp(0, at_centre) / power)
    usual = np.log(expit(at_centre[-1]) / expit(offsets[-1]) / power)  # it gives the slope 1

    def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
        slope, gaps, away = np.exp(point[0]), np.exp(point[2:]), (point[0] - usual) / SLOPE_SCALE
        ends = slope * z + np.r_[-np.inf, point[1], point[1] + gaps.cumsum(), np.inf][places]
        lower, upper = power * np.logaddexp(0, ends)  # cumulative hazards
        ended = np.maximum(-np.expm1(lower - upper), 1e-100)
        by_end = rows.weights * power * expit(ends) * np.array([1 / ended, 1 - 1 / ended])
        by_offset = np.bincount(places.ravel(), by_end.ravel(), len(point) + 1)[1:-1]
        by_gap = by_offset[::-1].cumsum()[::-1] * np.append(1, gaps)
        gradient = np.append(slope * by_end.sum(axis=0) @ z + away / SLOPE_SCALE, by_gap)
        return rows.weights @ (lower - np.log(ended)) + away**2 / 2, gradient

    start = np.r_[usual, offsets[0], np.log(np.diff(offsets))]
    bounds = [(-_BOUND, _BOUND / 5), (None, None), *[(-_BOUND, _BOUND / 5)] * (len(start) - 2)]
    best = minimize(objective, start, jac=True, bounds=bounds, options={"ftol": 1e-12})
    last = np.exp(best.x[0]) * z + best.x[1] + np.exp(best.x[2:]).sum()
    found = _logit_of(power * np.logaddexp(0, last))
    weights = rows.weights * expit(found) * expit(-found) + 1e-100
    (spread, shared), (_, total) = np.cov(z, found, aweights=weights, ddof=0) + 1e-12
    slope = shared / spread
    intercept = np.average(found - slope * (z + loss.centre), weights=weights)
    return slope, intercept, max(total - slope * shared, 0), best.fun


def _logit_of(hazards: np.ndarray) -> np.ndarray:
    """Of the risk that goes with a cumulative hazard."""
    return hazards + np.log(np.maximum(-np.expm1(-hazards), 1e-300))
