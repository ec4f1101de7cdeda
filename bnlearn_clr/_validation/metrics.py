"""Scores of predicted probabilities, each with every row's influence on it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

FLOOR = 1e-6
"""The least probability that counts, so that one confident mistake does not cost infinity."""

_CALIBRATION_BINS = 10


class Linear(NamedTuple):
    """A statistic to first order in its rows.

    `influence` is its derivative by the log of each row's weight, from which its variance follows.
    `mass` is each row's part in the mean or means in it.
    """

    value: float
    influence: np.ndarray
    mass: np.ndarray


def mean(values: np.ndarray, weights: np.ndarray) -> Linear:
    if not weights.any():
        return _undefined(weights)
    value, mass = float(np.average(values, weights=weights)), weights / weights.sum()
    return Linear(value, mass * (values - value), mass)


def area_under_roc(occurred: np.ndarray, risk: np.ndarray, weights: np.ndarray) -> Linear:
    """The influences are DeLong's placements: the proportion of the other side that a row beats."""
    if not (weights[occurred].any() and weights[~occurred].any()):
        return _undefined(weights)
    ranks = np.unique(risk, return_inverse=True)[1]
    mass = weights / np.where(occurred, weights[occurred].sum(), weights[~occurred].sum())
    events, others = (np.bincount(ranks, mass * side) for side in (occurred, ~occurred))
    below, above = others.cumsum() - others / 2, 1 - events.cumsum() + events / 2
    value = min(float(events @ below), 1.0)
    return Linear(value, mass * (np.where(occurred, below[ranks], above[ranks]) - value), mass)


def _undefined(weights: np.ndarray) -> Linear:
    return Linear(np.nan, np.zeros(len(weights)), np.zeros(len(weights)))


@dataclass(frozen=True)
class Answers:
    """`proba` is (rows, classes in their order); `actual` and `predicted` are positions in it."""

    actual: np.ndarray
    predicted: np.ndarray
    proba: np.ndarray
    weights: np.ndarray
    costs: np.ndarray | None = None

    @classmethod
    def joined(cls, parts: Sequence["Answers"]) -> "Answers":
        fields = ((part.actual, part.predicted, part.proba, part.weights) for part in parts)
        actual, predicted, proba, weights = map(np.concatenate, zip(*fields, strict=True))
        return cls(actual, predicted, proba, weights, parts[0].costs)

    @property
    def misses(self) -> np.ndarray:
        return self.proba - (self.actual[:, None] == np.arange(self.proba.shape[1]))

    def mean(self, values: np.ndarray) -> Linear:
        return mean(values, self.weights)

    def take(self, places: np.ndarray) -> "Answers":
        actual, predicted = self.actual[places], self.predicted[places]
        return Answers(actual, predicted, self.proba[places], self.weights[places], self.costs)


class Likelihoods(NamedTuple):
    """What a network with no class is scored by: the log-likelihood of each whole row."""

    logs: np.ndarray
    weights: np.ndarray


def _log_probabilities(answers: Answers) -> np.ndarray:
    return np.log(np.maximum(answers.proba[np.arange(len(answers.actual)), answers.actual], FLOOR))


def _error(answers: Answers) -> Linear:
    return answers.mean(answers.predicted != answers.actual)


def _brier(answers: Answers) -> Linear:
    scale = 0.5 if answers.proba.shape[1] == 2 else 1  # as in scikit-learn
    return answers.mean(scale * (answers.misses**2).sum(axis=1))


def _auc(answers: Answers) -> Linear:
    areas = [
        area_under_roc(answers.actual == k, answers.proba[:, k], answers.weights)
        for k in (np.unique(answers.actual) if answers.proba.shape[1] != 2 else [1])
    ]
    value, influence, mass = (np.mean(parts, axis=0) for parts in zip(*areas, strict=True))
    return Linear(float(value), influence, mass)


def _calibration_error(answers: Answers) -> Linear:
    rows = np.arange(len(answers.actual))
    chosen = np.ones_like(rows) if answers.proba.shape[1] == 2 else answers.proba.argmax(axis=1)
    scaled = answers.proba[rows, chosen] * _CALIBRATION_BINS
    bins = np.minimum(scaled, _CALIBRATION_BINS - 1).astype(int)
    misses = answers.misses[rows, chosen]
    return answers.mean(np.sign(np.bincount(bins, answers.weights * misses))[bins] * misses)


def _rps(answers: Answers) -> Linear:
    gaps = answers.misses.cumsum(axis=1)[:, :-1]
    return answers.mean((gaps**2).sum(axis=1) / max(gaps.shape[1], 1))


def _cost(answers: Answers) -> Linear:
    assert answers.costs is not None
    return answers.mean(answers.costs[answers.actual, answers.predicted])


@dataclass(frozen=True)
class Metric:
    """No score lies outside `limits`. One that `is_proportion` counts rows, or pairs of rows.

    One that `pairs_classes` is only as sure as its rarer class allows.
    """

    linearize: Callable[[Any], Linear]
    title: str
    meaning: str
    higher_is_better: bool = False
    limits: tuple[float, float] = (0, np.inf)
    is_proportion: bool = False
    pairs_classes: bool = False

    def score(self, answers: Answers | Likelihoods) -> float:
        return self.linearize(answers).value


METRICS = {
    "log_loss": Metric(
        lambda answers: answers.mean(0.0 - _log_probabilities(answers)),
        "Log loss",
        "How surprised the model was by the true class, in nats. Confident mistakes cost most.",
    ),
    "cll": Metric(
        lambda answers: answers.mean(_log_probabilities(answers)),
        "CLL",
        "Conditional log-likelihood: the mean logarithm of the chance given to the true class.",
        higher_is_better=True,
        limits=(-np.inf, 0),
    ),
    "error": Metric(
        _error,
        "Error",
        "The proportion of rows whose predicted class was wrong.",
        is_proportion=True,
    ),
    "brier": Metric(_brier, "Brier score", "The squared gap between the chances and the outcome."),
    "auc": Metric(
        _auc,
        "AUC",
        "How often a row of a class is ranked above a row of another. Guessing gets 0.5.",
        higher_is_better=True,
        is_proportion=True,
        pairs_classes=True,
    ),
    "calibration_error": Metric(
        _calibration_error,
        "Calibration error",
        "The mean gap between a predicted chance and how often the class then occurred. Luck alone "
        "keeps it above 0, the more so in small folds.",
    ),
    "rps": Metric(
        _rps,
        "Ranked probability score",
        "A Brier score for ordered classes, in which a near miss costs less than a far one.",
    ),
    "cost": Metric(
        _cost,
        "Cost",
        "The mean cost of the predictions, under the declared costs.",
        limits=(-np.inf, np.inf),
    ),
    "log_likelihood": Metric(
        lambda likelihoods: mean(likelihoods.logs, likelihoods.weights),
        "Log-likelihood",
        "The mean logarithm of the chance given to a whole row, in nats, with blanks summed out. "
        "A lead of 0.1 makes a typical row 1.1 times as likely, and 0.7 twice as likely.",
        higher_is_better=True,
        limits=(-np.inf, 0),
    ),
}
