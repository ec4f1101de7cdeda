"""What a run asks of each of its models."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from bnlearn_clr._core.messages import InputError, SignError, message_of, unknown
from bnlearn_clr._runs.data import RunData
from bnlearn_clr._runs.notes import collecting
from bnlearn_clr._runs.problems import ConfigError, Place, at
from bnlearn_clr._runs.schema import Config, Evaluation, KnowledgeKeys, ModelSpec
from bnlearn_clr._runs.splits import Split
from bnlearn_clr._validation.metrics import Answers, Likelihoods
from bnlearn_clr._validation.tables import NamedTables
from bnlearn_clr._validation.tested import Tested

Choice = Mapping[str, Any]
"""A value for each key of a model's grid."""


@dataclass(frozen=True)
class Predictions:
    """What a fit says of a split's test rows. Each kind of model fills the arrays that it has.

    `train_proba` is of the training rows, for drift in the risk. An impossible row has a
    log-likelihood of -inf.
    """

    proba: np.ndarray = field(default_factory=lambda: np.zeros((0, 0)))
    predicted: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    train_proba: np.ndarray = field(default_factory=lambda: np.zeros((0, 0)))
    log_likelihoods: np.ndarray = field(default_factory=lambda: np.zeros(0))


Folds = Sequence[tuple[Split, Predictions]]


@dataclass(frozen=True)
class RunModel(ABC):
    """An entry under `models`. `listing_name` names the folder and template of its `listing`."""

    name: str
    spec: ModelSpec
    listing_name: ClassVar[str]

    @property
    def candidates(self) -> list[dict[str, Any]]:
        grid = self.spec.grid
        return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]

    @property
    def description(self) -> str:
        """Where its arcs and numbers come from, if its type does not say."""
        return ""

    def check_keys(self) -> None:
        """Refuse a key that does not exist, or that this model would not use."""
        with at("models", self.name, "preset"):
            known = self._keys()
        for key in (*self.spec.arguments, *self.spec.grid):
            in_grid = key in self.spec.grid
            with at("models", self.name, *["grid"] * in_grid, key):
                self._check_key(key)
                if key not in known:
                    raise unknown(
                        "key", key, known if in_grid else [*ModelSpec.model_fields, *known]
                    )

    def prepare(self, dataset: RunData) -> tuple[RunData, Any]:
        """Rehearse with each value of the grid, so that a mistake shows before any fit.

        Return the data set, with any states that later models must share, and the rehearsal.
        """
        first, grid = self.candidates[0], self.spec.grid
        others = [first | {key: value} for key, values in grid.items() for value in values[1:]]
        try:
            with collecting():  # the fits themselves give these warnings
                rehearsal, *_ = [self._rehearse(dataset, choice) for choice in (first, *others)]
                return self._sharing_states(dataset, rehearsal), rehearsal
        except (ValueError, TypeError) as error:
            raise self._placed(error, dataset) from None

    @abstractmethod
    def fit(
        self, dataset: RunData, rows: Any, choice: Choice, seed: int, *, progress: bool = False
    ) -> Any: ...

    @abstractmethod
    def predict(
        self, dataset: RunData, split: Split, choice: Choice, evaluation: Evaluation
    ) -> Predictions:
        """Fit on the split's training rows, and predict its test rows."""

    @abstractmethod
    def answers(
        self, dataset: RunData, split: Split, predictions: Predictions
    ) -> Answers | Likelihoods:
        """What the metrics are worked out from."""

    @abstractmethod
    def prediction_columns(
        self, dataset: RunData, split: Split, predictions: Predictions
    ) -> dict[str, Any]: ...

    @abstractmethod
    def validate(
        self, dataset: RunData, evaluation: Evaluation, folds: Folds, tested: Tested
    ) -> NamedTables:
        """What the predictions show, beyond their scores."""

    @abstractmethod
    def signs(self, dataset: RunData, choice: Choice) -> tuple[Mapping, Mapping]:
        """The signs that it is fitted under, and any others to test it against."""

    @abstractmethod
    def listing(self, fitted: Any) -> pd.DataFrame | None:
        """The numbers of a fitted model, if it has any to list."""

    def readings(self, fitted: Any, dataset: RunData, config: Config) -> NamedTables:
        """What a fitted model adds to the run's tables."""
        yield from ()

    @abstractmethod
    def _keys(self) -> list[str]: ...

    @abstractmethod
    def _check_key(self, key: str) -> None: ...

    @abstractmethod
    def _rehearse(self, dataset: RunData, choice: Choice) -> Any:
        """Do enough of a fit to show its mistakes."""

    def _sharing_states(self, dataset: RunData, rehearsal: Any) -> RunData:
        return dataset

    def _placed(self, error: Exception, dataset: RunData) -> ConfigError:
        message = message_of(error)
        if dataset.name != dataset.entry:
            message = f"On the data set {dataset.name!r}: " + message
        inherits_signs = dataset.spec.monotone and "monotone" not in self.spec.arguments
        if isinstance(error, SignError) and inherits_signs:
            message += f" To fit {self.name!r} with other signs, give it monotone: {{}} or its own."
        return ConfigError(self._place(error, dataset), message)

    def _place(self, error: Exception, dataset: RunData) -> Place:
        """The key that the error points to, or else the data set or the model."""
        model, data = ("models", self.name), ("datasets", dataset.entry)
        if not isinstance(error, InputError):
            return model
        for key in error.arguments:
            if key in self.spec.grid:
                return (*model, "grid", key)
            if key in self.spec.arguments:
                return (*model, key, *_entry(self.spec.arguments[key], error.column))
            if key in KnowledgeKeys.model_fields:
                return (*data, key, *_entry(getattr(dataset.spec, key), error.column))
        return model if error.column is None else data


def _entry(value: Any, column: str | None) -> Place:
    return (column,) if column and isinstance(value, dict) and column in value else ()
