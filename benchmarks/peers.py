"""Classifiers to compare with."""

from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from sklearn.preprocessing import OneHotEncoder

from bnlearn_clr import BNCClassifier


class WeightsOfEvidence:
    """optbinning's scorecard: six bins, the eight columns of most information value, and logistic
    regression on their weights of evidence."""

    def fit(self, X: pd.DataFrame, y: pd.Series) -> Self:
        from optbinning import BinningProcess

        labels, self.classes_ = pd.factorize(y, sort=True)
        self.binning_ = BinningProcess(
            list(X),
            categorical_variables=list(X.select_dtypes(exclude="number")),
            max_n_bins=6,
            selection_criteria={"iv": {"strategy": "highest", "top": min(8, X.shape[1])}},
        ).fit(X, labels)
        self.model_ = LogisticRegression(max_iter=1000).fit(self._evidence(X), labels)
        return self

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        return self.model_.predict_proba(self._evidence(X))

    def _evidence(self, X: pd.DataFrame) -> pd.DataFrame:
        return self.binning_.transform(X, metric_missing="empirical")


class Boosting:
    """LightGBM on one core. Inner folds choose 4 or 31 leaves, and the number of rounds."""

    def fit(self, X: pd.DataFrame, y: pd.Series) -> Self:
        import lightgbm

        labels, self.classes_ = pd.factorize(y, sort=True)
        self.text_ = {
            name: X[name].astype("category").dtype for name in X.select_dtypes(exclude="number")
        }
        folds = list(KFold(3, shuffle=True, random_state=1).split(X))
        shared = {
            "objective": "multiclass",
            "num_class": len(self.classes_),
            "learning_rate": 0.1,
            "min_data_in_leaf": 5,
            "lambda_l2": 1.0,
            "feature_fraction": 0.6,
            "num_threads": 1,
            "verbose": -1,
        }
        curves = {
            leaves: lightgbm.cv(
                shared | {"num_leaves": leaves},
                lightgbm.Dataset(self._frame(X), labels),
                num_boost_round=600,
                folds=folds if len(y) <= 2400 else folds[:1],
                callbacks=[lightgbm.early_stopping(20, verbose=False)],
            )["valid multi_logloss-mean"]
            for leaves in (4, 31)
        }
        best = min(curves, key=lambda leaves: curves[leaves][-1])
        rows = lightgbm.Dataset(self._frame(X), labels)
        self.trees_ = lightgbm.train(shared | {"num_leaves": best}, rows, len(curves[best]))
        return self

    def predict_proba(self, X: pd.DataFrame) -> Any:
        return self.trees_.predict(self._frame(X))

    def _frame(self, X: pd.DataFrame) -> pd.DataFrame:
        typed = X.astype(dict.fromkeys(X, float) | self.text_)
        return typed.set_axis(range(X.shape[1]), axis=1).add_prefix("c")


class Logistic:
    """scikit-learn's logistic regression on one-hot MDL bins.

    One uniform pseudo-row is mixed in, so that a declared class that no row shows is not ruled out.
    """

    def fit(self, X: pd.DataFrame, y: pd.Series) -> Self:
        self.bins_ = BNCClassifier.from_preset("nb").fit(X, y)
        self.classes_, self.n_rows_ = self.bins_.classes_, len(y)
        self.labels_ = self.classes_.searchsorted(np.asarray(y))
        self.coder_ = OneHotEncoder(handle_unknown="ignore")
        dummies = self.coder_.fit_transform(self._states(X))
        if len(set(self.labels_)) > 1:
            self.model_ = LogisticRegression(max_iter=1000).fit(dummies, self.labels_)
        return self

    def predict_proba(self, X: pd.DataFrame) -> np.ndarray:
        shares, seen = np.zeros((len(X), len(self.classes_))), np.unique(self.labels_)
        dummies = self.coder_.transform(self._states(X))
        shares[:, seen] = self.model_.predict_proba(dummies) if len(seen) > 1 else 1
        return (self.n_rows_ * shares + 1 / len(self.classes_)) / (self.n_rows_ + 1)

    def _states(self, X: pd.DataFrame) -> np.ndarray:
        return self.bins_.discretize(X).to_numpy().astype(str)
