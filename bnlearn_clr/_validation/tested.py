"""One model's predictions for unseen rows, and the yes-or-no events that they give a risk of."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from bnlearn_clr._validation.metrics import Answers, Linear, mean
from bnlearn_clr._validation.sampling import Estimate, Sampling


@dataclass(frozen=True)
class Event:
    """That a row's class is one of those from `first` up to, but not including, `stop`."""

    name: str
    first: int
    stop: int

    def occurred(self, actual: np.ndarray) -> np.ndarray:
        return (self.first <= actual) & (actual < self.stop)

    def risk(self, proba: np.ndarray) -> np.ndarray:
        return np.minimum(proba[:, self.first : self.stop].sum(axis=1), 1)


def events_of(classes: Sequence[Any], ordered: bool) -> list[Event]:
    """The higher of two classes; each step up ordered classes; or else each class."""
    names, n = [str(label) for label in classes], len(classes)
    if n > 2 and not ordered:
        return [Event(name, k, k + 1) for k, name in enumerate(names)]
    return [Event(names[k] + " or higher" * (k < n - 1), k, n) for k in range(1, n)]


@dataclass(frozen=True)
class Forecast:
    """The predicted risks of one event, pooled over the folds and repeats."""

    rows: np.ndarray
    risk: np.ndarray
    weights: np.ndarray
    sampling: Sampling

    def mean(self, values: np.ndarray, among: np.ndarray | bool = True) -> Estimate:
        return self.sampling.estimate(self.rows, mean(values, self.weights * among))

    @property
    def row_weights(self) -> np.ndarray:
        """For what needs no outcome, and so counts censored rows too."""
        return self.sampling.row_weights(self.rows, self.weights)

    @property
    def mean_risk(self) -> float:
        return mean(self.risk, self.row_weights).value

    def among(self, places: np.ndarray) -> "Forecast":
        sampling, rows = self.sampling.among(self.rows[places])
        weights = sampling.outcome_weights(rows, self.weights[places])
        return Forecast(rows, self.risk[places], weights, sampling)


@dataclass(frozen=True)
class Risks(Forecast):
    """A forecast, and what came of it."""

    occurred: np.ndarray

    @cached_property
    def prevalence(self) -> float:
        return float(np.average(self.occurred, weights=self.weights))

    def among(self, places: np.ndarray) -> "Risks":
        return Risks(**vars(super().among(places)), occurred=self.occurred[places])


@dataclass(frozen=True)
class Tested:
    """Each fold's test rows, as places in the `sampling`, and its `Answers` or `Likelihoods`.

    With `is_resampled`, the folds differ in their training rows only, as on a learning curve.
    """

    fold_rows: Sequence[np.ndarray]
    folds: Sequence[Any]
    sampling: Sampling
    is_resampled: bool = False

    @cached_property
    def rows(self) -> np.ndarray:
        return np.concatenate(self.fold_rows)

    @cached_property
    def pooled(self) -> Answers:
        return Answers.joined(self.folds)

    def over_folds(self, statistic: Callable[[Any], Linear]) -> Estimate:
        """A statistic's mean over the folds."""
        folds = [statistic(fold) for fold in self.folds]
        estimate = self.sampling.average(self.fold_rows, folds)
        if not self.is_resampled or (n := len(folds)) < 2:
            return estimate
        # Which few rows were drawn to fit matters more than which were tested.
        luck = np.nan_to_num([fold.value - estimate.value for fold in folds]) / n
        parts, n_units = np.r_[estimate.parts, luck], min(estimate.n_units, n)
        return replace(estimate, parts=parts, n_units=n_units, grouped=True)

    def risks(self, event: Event) -> Risks:
        occurred, risk = event.occurred(self.pooled.actual), event.risk(self.pooled.proba)
        return Risks(self.rows, risk, self.pooled.weights, self.sampling, occurred)
