"""Scores of predicted probabilities. Each is a weighted mean over the rows."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from sklearn.metrics import roc_auc_score

FLOOR = 1e-6
"""The least probability that counts, so that one confident mistake does not cost infinity."""

_CALIBRATION_BINS = 10


@dataclass(frozen=True)
class Answers:
    """`proba` is (rows, classes in their order); `actual` and `predicted` are positions in it."""

    actual: np.ndarray
    predicted: np.ndarray
    proba: np.ndarray
    weights: np.ndarray
    costs: np.ndarray | None = None

    @property
    def misses(self) -> np.ndarray:
        return self.proba - (self.actual[:, None] == np.arange(self.proba.shape[1]))

    def mean(self, values: np.ndarray) -> float:
        return float(np.average(values, weights=self.weights))


def _cll(answers: Answers) -> float:
    given = answers.proba[np.arange(len(answers.actual)), answers.actual]
    return answers.mean(np.log(np.maximum(given, FLOOR)))


def _error(answers: Answers) -> float:
    return answers.mean(answers.predicted != answers.actual)


def _brier(answers: Answers) -> float:
    scale = 0.5 if answers.proba.shape[1] == 2 else 1  # as in scikit-learn
    return scale * answers.mean((answers.misses**2).sum(axis=1))


def _auc(answers: Answers) -> float:
    if len(shown := np.unique(answers.actual)) < 2:
        return np.nan
    areas = [
        roc_auc_score(answers.actual == k, answers.proba[:, k], sample_weight=answers.weights)
        for k in (shown if answers.proba.shape[1] > 2 else [1])
    ]
    return float(np.mean(areas))


def _calibration_error(answers: Answers) -> float:
    rows = np.arange(len(answers.actual))
    chosen = np.ones_like(rows) if answers.proba.shape[1] == 2 else answers.proba.argmax(axis=1)
    bins = np.minimum(answers.proba[rows, chosen] * _CALIBRATION_BINS, _CALIBRATION_BINS - 1)
    gaps = np.bincount(bins.astype(int), answers.weights * answers.misses[rows, chosen])
    return float(np.abs(gaps).sum() / answers.weights.sum())


def _rps(answers: Answers) -> float:
    gaps = answers.misses.cumsum(axis=1)[:, :-1]
    return answers.mean((gaps**2).sum(axis=1) / max(gaps.shape[1], 1))


def _cost(answers: Answers) -> float:
    assert answers.costs is not None
    return answers.mean(answers.costs[answers.actual, answers.predicted])


@dataclass(frozen=True)
class Metric:
    score: Callable[[Answers], float]
    title: str
    meaning: str
    higher_is_better: bool = False


METRICS = {
    "log_loss": Metric(
        lambda answers: 0.0 - _cll(answers),
        "Log loss",
        "How surprised the model was by the true class, in nats. Confident mistakes cost most.",
    ),
    "cll": Metric(
        _cll,
        "CLL",
        "Conditional log-likelihood: the mean logarithm of the chance given to the true class.",
        higher_is_better=True,
    ),
    "error": Metric(_error, "Error", "The share of rows whose predicted class was wrong."),
    "brier": Metric(_brier, "Brier score", "The squared gap between the chances and the outcome."),
    "auc": Metric(
        _auc,
        "AUC",
        "How often a row of a class is ranked above a row of another. Guessing gets 0.5.",
        higher_is_better=True,
    ),
    "calibration_error": Metric(
        _calibration_error,
        "Calibration error",
        "The mean gap between a predicted chance and how often the class then occurred.",
    ),
    "rps": Metric(
        _rps,
        "Ranked probability score",
        "A Brier score for ordered classes, in which a near miss costs less than a far one.",
    ),
    "cost": Metric(_cost, "Cost", "The mean cost of the predictions, under the declared costs."),
}
