"""What follows from flagging each row whose risk is at or above a threshold."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logit
from sklearn.metrics import roc_curve

from bnlearn_clr._validation.metrics import mean
from bnlearn_clr._validation.sampling import interval_columns
from bnlearn_clr._validation.tested import Risks

_USUAL = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, *(k / 10 for k in range(1, 10)), 0.95, 0.98, 0.99)
_ODDS_RANGE = 20
_ROC_POINTS = 400
_EQUAL_COSTS = 1 - np.eye(2)


def cheapest_threshold(costs: np.ndarray | None) -> float | None:
    """The risk above which flagging costs less than not. `costs` is (true, predicted)."""
    if costs is None or costs.shape != (2, 2):
        return None
    false_alarm, miss = costs[0, 1] - costs[0, 0], costs[1, 0] - costs[1, 1]
    return float(false_alarm / (false_alarm + miss)) if min(false_alarm, miss) > 0 else None


def tabulated(given: Sequence[float], prevalence: float, costs: np.ndarray | None) -> list[float]:
    """Those given, or else one half and round numbers whose odds are within a factor of 20 of the
    event's. The one at which the costs balance joins them."""
    usual = (
        threshold
        for threshold in _USUAL
        if threshold == 0.5 or abs(logit(threshold) - logit(prevalence)) <= np.log(_ODDS_RANGE)
    )
    return sorted({*(given or usual), *filter(None, [cheapest_threshold(costs)])})


def share_flagged(risk: np.ndarray, weights: np.ndarray, thresholds: Sequence[float]) -> np.ndarray:
    """At each of some rising thresholds. With no rows it is NaN."""
    passed = np.searchsorted(thresholds, risk, side="right")
    above = np.bincount(passed, weights, len(thresholds) + 1)[::-1].cumsum()[::-1]
    return above[1:] / (above[0] or np.nan)


def threshold_table(
    risks: Risks, thresholds: Sequence[float], costs: np.ndarray | None
) -> Iterator[dict[str, Any]]:
    """Without costs for two classes, each mistake costs 1."""
    occurred = risks.occurred
    costs = costs if costs is not None and costs.shape == (2, 2) else _EQUAL_COSTS
    for threshold in thresholds:
        flagged = risks.risk >= threshold
        right, paid = flagged == occurred, costs[occurred.astype(int), flagged.astype(int)]
        row = {"threshold": threshold, "flagged": mean(flagged, risks.row_weights).value}
        among = {"sensitivity": occurred, "specificity": ~occurred, "ppv": flagged, "npv": ~flagged}
        for name, rows in among.items():
            row |= interval_columns(name, risks.mean(right, rows).proportion_interval())
        row |= interval_columns("cost", risks.mean(paid).interval(costs.min(), costs.max()))
        benefit = risks.mean(_benefits(occurred, threshold) * flagged)
        yield row | interval_columns("net_benefit", benefit.interval())


def _benefits(occurred: np.ndarray, threshold: float) -> np.ndarray:
    """What flagging each row is worth: 1 for an event, and else minus the threshold's odds."""
    return np.where(occurred, 1, -threshold / (1 - threshold))


def roc(risks: Risks) -> pd.DataFrame:
    """The curve's corners. Of a long one, those at even steps along it."""
    if risks.prevalence in (0, 1):
        return pd.DataFrame()
    alarms, hits, cuts = roc_curve(risks.occurred, risks.risk, sample_weight=risks.weights)
    curve = pd.DataFrame({"threshold": cuts, "sensitivity": hits, "specificity": 1 - alarms})
    if len(curve) <= _ROC_POINTS:
        return curve
    return curve.iloc[np.unique((alarms + hits).searchsorted(np.linspace(0, 2, _ROC_POINTS)))]


def decision_curve(risks: Risks) -> pd.DataFrame:
    """Vickers and Elkin's net benefit, (true positives - false positives * t / (1 - t)) / rows."""
    thresholds = np.arange(1, 100) / 100
    if risks.prevalence < 0.05:  # a rare event is acted on at a low risk
        thresholds = np.r_[np.arange(1, 10) / 1000, thresholds]
    mass, rows = risks.weights / risks.weights.sum(), []
    for threshold in thresholds:
        gains = mass * _benefits(risks.occurred, threshold)
        rows.append((threshold, gains @ (risks.risk >= threshold), gains.sum()))
    return pd.DataFrame(rows, columns=["threshold", "net_benefit", "net_benefit_all"])
