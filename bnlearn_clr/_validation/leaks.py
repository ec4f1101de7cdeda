"""How well one column predicts by itself. If nearly perfectly, it may give the answer away."""

import numpy as np
import pandas as pd

from bnlearn_clr._validation.columns import DeclaredColumn, quantile_bins
from bnlearn_clr._validation.metrics import area_under_roc

NEARLY_PERFECT = 0.98

_N_FOLDS, _N_BINS = 10, 32
_FEWEST_ROWS = 10  # of a class; fewer may be set apart by luck
_MOST_ROWS = 50_000


def univariate_auc(column: DeclaredColumn, classes: np.ndarray, weights: np.ndarray) -> float:
    """The best of its readings as states, as bins and as a score, averaged over the classes."""
    rows = np.random.default_rng(0).permutation(np.flatnonzero(weights))[:_MOST_ROWS]
    classes, weights = classes[rows], weights[rows]
    if len(common := np.flatnonzero(np.bincount(classes) >= _FEWEST_ROWS)) < 2:
        return np.nan
    readings, scores = [pd.factorize(column.values.iloc[rows])[0] + 1], []
    if column.numbers is not None and (known := ~np.isnan(numbers := column.numbers[rows])).any():
        readings.append(quantile_bins(numbers, weights, _N_BINS))
        filled = np.where(known, numbers, np.median(numbers[known]))
        scores = [filled, -filled]

    def best(occurred: np.ndarray) -> float:
        risks = (*scores, *(_held_out_risks(states, occurred, weights) for states in readings))
        return max(area_under_roc(occurred, risk, weights).value for risk in risks)

    return float(np.mean([best(classes == k) for k in common]))


def _held_out_risks(states: np.ndarray, occurred: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The event's smoothed rate among the rows of the other folds that have the same state."""
    places = states * _N_FOLDS + np.arange(len(states)) % _N_FOLDS
    events, rows = (
        np.bincount(states, counts)[states] - np.bincount(places, counts)[places]
        for counts in (occurred * weights, weights)
    )
    return (events + np.average(occurred, weights=weights)) / (rows + 1)
