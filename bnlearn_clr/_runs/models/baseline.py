"""scikit-learn classifiers to compare with, behind the same reading of the columns."""

from collections.abc import Mapping
from contextlib import nullcontext
from importlib import import_module
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bnlearn_clr._core.messages import blaming
from bnlearn_clr._data import cells
from bnlearn_clr._data.follow_up import read_follow_up, refuse_unreached
from bnlearn_clr._data.horizon import Horizon
from bnlearn_clr._data.variable import Variable
from bnlearn_clr._estimators.training import read_training
from bnlearn_clr._runs.data import RunData
from bnlearn_clr._runs.models.base import Choice
from bnlearn_clr._runs.models.classifier import ClassifierModel
from bnlearn_clr._runs.notes import collecting
from bnlearn_clr._validation.censoring import Censoring

ESTIMATORS: dict[str, tuple[str, str, dict[str, Any]]] = {
    "class-shares": ("dummy", "DummyClassifier", {}),
    "decision-tree": ("tree", "DecisionTreeClassifier", {"criterion": "entropy"}),
    "gradient-boosting": ("ensemble", "HistGradientBoostingClassifier", {}),
    "logistic-regression": ("linear_model", "LogisticRegression", {"max_iter": 1_000}),
    "random-forest": ("ensemble", "RandomForestClassifier", {}),
}


class BaselineModel(ClassifierModel):
    _has_risk_drift = False  # a forest knows its training rows, so they would look like drift

    def _bare(self) -> Any:
        module, name, defaults = ESTIMATORS[self.spec.type]
        return getattr(import_module(f"sklearn.{module}"), name)(**defaults)

    def _configured(self, estimator: Any, dataset: RunData, arguments: dict[str, Any]) -> Any:
        kind = Baseline if dataset.horizon is None else KaplanMeier
        return kind(estimator.set_params(**arguments), dataset.knowledge)

    def _rehearse(self, dataset: RunData, choice: Choice) -> None:
        baseline, rows = self.estimator(dataset, choice, 0), slice(dataset.n_train)
        read_training(baseline.arguments, *dataset.training(rows), **dataset.followed(rows))
        for key, value in {**self.spec.arguments, **choice}.items():  # to know which one is bad
            with blaming(key):
                type(baseline.estimator)(**{key: value})._validate_params()


class Baseline:
    """Numbers stay numbers, ordered states become ranks, and other states become indicators.

    A blank or a special value becomes the training median and an indicator. Signs and bins are
    not used.
    """

    decision = "most-probable"

    def __init__(self, estimator: Any, knowledge: Mapping[str, Any]) -> None:
        self.estimator, self.costs = estimator, knowledge.get("costs")
        used = ("levels", "categorical", "missing_values", "special_values", "class_order")
        self.arguments = {"missing": "marginalize", **{key: knowledge.get(key) for key in used}}

    def fit(self, X: pd.DataFrame, y: pd.Series, sample_weight: Any = None) -> Self:
        rows, knowledge = read_training(self.arguments, X, y, sample_weight)
        data = rows.encode(knowledge, lambda *_: ())  # numbers stay uncut
        self._variables = [data.variables[data.numbers[name]] for name in X.columns]
        self.classes_, codes = np.unique(y.to_numpy(), return_inverse=True)
        self.class_order_ = self.classes_
        imputer = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
        self._scaling = make_pipeline(imputer, StandardScaler())
        matrix = self._scaling.fit_transform(self._matrix(X))
        if len(self.classes_) > 1:
            self.estimator.fit(matrix, codes, sample_weight=sample_weight)
        return self

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        if len(self.classes_) == 1:  # some estimators refuse a single class
            return np.ones((len(X), 1))
        return self.estimator.predict_proba(self._scaling.transform(self._matrix(X)))

    def _matrix(self, X: pd.DataFrame) -> np.ndarray:
        return np.column_stack([_features(v, X[v.name]) for v in self._variables])


class KaplanMeier(Baseline):
    """The class shares under censoring: every row gets the product-limit risk by the horizon."""

    def __init__(self, estimator: Any, knowledge: Mapping[str, Any]) -> None:
        super().__init__(estimator, knowledge)
        self.arguments["horizon"] = knowledge["horizon"]

    def fit(
        self, X: pd.DataFrame, y: pd.Series, sample_weight: Any = None, follow_up: Any = None
    ) -> Self:
        horizon = Horizon.read(self.arguments["horizon"])
        self.classes_ = self.class_order_ = np.array(self.arguments["class_order"])
        time, event = read_follow_up(follow_up, horizon), y.to_numpy() == self.classes_[-1]
        refuse_unreached(horizon, time.max())
        ones = np.ones(len(y))
        weights = ones if sample_weight is None else sample_weight
        found = Censoring.of(time, event, horizon.time, weights, ones, columns=[])
        self.estimator.fit(np.zeros((2, 1)), [0, 1], np.bincount(found.occurred, found.weights, 2))
        return self

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        return self.estimator.predict_proba(np.zeros((len(X), 1)))


def _features(variable: Variable, column: pd.Series) -> np.ndarray:
    is_number = variable.edges is not None or variable.snaps
    with collecting() if is_number else nullcontext():  # its warnings are about bins
        codes = variable.encode(column)
    indicators = (codes[:, None] == np.arange(variable.size)).astype(float)
    if not (is_number or variable.ordered):
        return indicators
    values = cells.as_numbers(column, variable.name) if is_number else codes.astype(float)
    if variable.training_range is not None:
        values = np.where(np.isinf(values), values.clip(*variable.training_range), values)
    in_order = (codes >= 0) & (codes < variable.n_levels) & np.isfinite(values)
    return np.c_[np.where(in_order, values, np.nan), indicators[:, variable.n_levels :]]
