"""Our classifiers in a run: scored by their probabilities of the class, and read as effects."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bnlearn_clr._core.messages import InputError, advice, message_of, warn
from bnlearn_clr._data import cells
from bnlearn_clr._estimators import decisions
from bnlearn_clr._estimators.bnc import BNCClassifier
from bnlearn_clr._estimators.clr import CLRClassifier
from bnlearn_clr._estimators.presets import preset_arguments
from bnlearn_clr._runs.data import RunData
from bnlearn_clr._runs.declared import declared_columns
from bnlearn_clr._runs.models.base import Choice, Folds, Predictions, RunModel
from bnlearn_clr._runs.schema import Evaluation
from bnlearn_clr._runs.splits import Split
from bnlearn_clr._validation.drift import Comparison, risk_drift
from bnlearn_clr._validation.metrics import Answers
from bnlearn_clr._validation.tables import NamedTables, validation_tables
from bnlearn_clr._validation.tested import Tested, events_of

_WITH_HORIZON = ("bnc", "class-shares")


class ClassifierModel(RunModel):
    listing_name = "effects"
    _has_risk_drift = True

    def estimator(self, dataset: RunData, choice: Choice, seed: int, progress: bool = False) -> Any:
        """An unfitted one. The model's keys override the data set's."""
        estimator = self._bare()
        common = {"random_state": seed, "progress": progress}
        given = {key: common[key] for key in common.keys() & estimator.get_params()}
        arguments = {**given, **self.spec.arguments, **choice}
        if dataset.horizon is not None and self.spec.type not in _WITH_HORIZON:
            raise InputError(
                f"A model of the type {self.spec.type!r} cannot take censored follow-up. Only the "
                "default classifier, the preset 'scorecard' and the baseline 'class-shares' can "
                "have a horizon."
            )
        return self._configured(estimator, dataset, arguments)

    def fit(
        self, dataset: RunData, rows: Any, choice: Choice, seed: int, *, progress: bool = False
    ) -> Any:
        estimator = self.estimator(dataset, choice, seed, progress)
        return estimator.fit(*dataset.training(rows), **dataset.followed(rows))

    def predict(
        self, dataset: RunData, split: Split, choice: Choice, evaluation: Evaluation
    ) -> Predictions:
        estimator, classes = self.estimator(dataset, choice, evaluation.seed), dataset.classes
        if split.size:  # a small sample does not show that a column counts the rows
            unread = {*dataset.columns} - {*dataset.read_columns}
            blanked = dict.fromkeys(unread - declared_columns(self.spec.arguments, choice), 0)
            dataset = replace(dataset, frame=dataset.frame.assign(**blanked))
        # The training rows may lack a class that the costs name, so the decision is made here.
        costs, estimator.costs = estimator.costs, None
        estimator.fit(*dataset.training(split.train), **dataset.followed(split.train))
        with_training = evaluation.can_drift and self._has_risk_drift
        rows = np.r_[split.test, split.train] if with_training else split.test
        proba = np.zeros((len(rows), len(classes)))
        known = cells.positions(estimator.classes_.tolist(), classes)
        proba[:, known] = estimator.predict_proba(dataset.features(rows))
        proba, train_proba = np.split(proba, [len(split.test)])
        return Predictions(proba, _decided(estimator, proba, classes, costs), train_proba)

    def answers(self, dataset: RunData, split: Split, predictions: Predictions) -> Answers:
        actual, weights = (part[split.test] for part in dataset.outcomes)
        return Answers(actual, predictions.predicted, predictions.proba, weights, dataset.costs)

    def prediction_columns(
        self, dataset: RunData, split: Split, predictions: Predictions
    ) -> dict[str, Any]:
        classes = pd.Index(dataset.classes)
        followed = {}
        if own := dataset.censoring:
            followed = {"follow_up": own.time[split.test], "weight": own.weights[split.test]}
        return {
            "actual": classes[dataset.codes[split.test]],
            **followed,
            "prediction": classes[predictions.predicted],
            **{f"P({label})": predictions.proba[:, k] for k, label in enumerate(classes)},
        }

    def validate(
        self, dataset: RunData, evaluation: Evaluation, folds: Folds, tested: Tested
    ) -> NamedTables:
        if evaluation.is_curve:
            return
        events = events_of(dataset.classes, dataset.ordered)
        metrics, thresholds = evaluation.distinct_metrics, evaluation.thresholds
        yield from validation_tables(tested, events, dataset.subgroups, metrics, thresholds)
        for split, predictions in folds:
            if len(predictions.train_proba):
                sides = Comparison.of(split.train, split.test, dataset.weights, tested.sampling)
                proba, keys = np.r_[predictions.train_proba, predictions.proba], {"kind": "risk"}
                rows = [
                    keys
                    | {"name": event.name, "fold": split.fold}
                    | risk_drift(event, sides, proba)
                    for event in events
                ]
                yield "drift", pd.DataFrame(rows)

    def signs(self, dataset: RunData, choice: Choice) -> tuple[Mapping, Mapping]:
        return self.estimator(dataset, choice, 0).monotone or {}, dataset.spec.monotone

    def listing(self, fitted: Any) -> pd.DataFrame | None:
        """Its effects, with points if there are two classes."""
        if len(fitted.classes_) < 2:
            return None
        try:
            effects = fitted.effects()
        except ValueError as error:
            warn("No effects were written. " + message_of(error))
            return None
        if len(fitted.classes_) == 2:
            card, effects["points"] = fitted.scorecard(), 0.0
            effects.loc[effects["term"].isin(card["term"]), "points"] = card["points"].to_numpy()
        effects["state"] = [
            " * ".join(map(str, state)) if isinstance(state, tuple) else str(state)
            for state in effects["state"]
        ]
        return effects

    def _bare(self) -> Any:
        if self.spec.type == "clr":
            return CLRClassifier()
        preset = self.spec.preset
        return BNCClassifier(**{} if preset is None else preset_arguments(preset))

    def _configured(self, estimator: Any, dataset: RunData, arguments: dict[str, Any]) -> Any:
        return estimator.set_params(**dataset.knowledge | arguments)

    def _keys(self) -> list[str]:
        return list(self._bare().get_params())

    def _check_key(self, key: str) -> None:
        if key == "model" and self.spec.type == "bnc":
            raise ValueError("The type 'bnc' calls this cpd. For a CLRClassifier, add type: clr.")
        if key == "follow_up":
            raise ValueError("This names a column, so it goes in the data set, beside target.")
        if key == "horizon":
            raise ValueError(
                "Risks by different horizons do not compare, so the horizon goes with the data. "
                + advice("Give it there, as in {horizon}.", horizon=5)
            )

    def _rehearse(self, dataset: RunData, choice: Choice) -> None:
        estimator, rows = self.estimator(dataset, choice, 0), slice(dataset.n_train)
        order = estimator._check(*dataset.training(rows), **dataset.followed(rows)).class_order
        if -1 in cells.positions(order or (), dataset.classes):
            message = "This class_order adds a class. Give it to the data set instead."
            raise InputError(message, "class_order")


def _decided(estimator: Any, proba: np.ndarray, classes: list[Any], costs: Any) -> np.ndarray:
    """The classes are put in sorted order, as in `predict`, so that ties break the same way."""
    ranked = np.argsort(classes)
    order = np.argsort(ranked)[cells.positions(estimator.class_order_.tolist(), classes)].tolist()
    return ranked[
        decisions.decide(proba[:, ranked], sorted(classes), order, estimator.decision, costs)
    ]
