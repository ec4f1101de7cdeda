"""Which rows each fit trains on, and which it is scored on."""

import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold, KFold, StratifiedKFold, TimeSeriesSplit

from bnlearn_clr._data.variable import Variable
from bnlearn_clr._runs.data import RunData
from bnlearn_clr._runs.problems import ConfigError, at
from bnlearn_clr._runs.schema import Evaluation

INNER_FOLDS = 3
CURVE_TEST_ROWS = 1_000


@dataclass(frozen=True)
class Split:
    """Positions in a data set. `size` is the point on a learning curve, and 0 elsewhere.

    With no class, `binned` has the numbers that were cut on its training rows.
    """

    train: np.ndarray
    test: np.ndarray
    repeat: int = 1
    fold: int = 1
    size: int = 0
    binned: Mapping[str, Variable] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return f"{self.repeat}-rows-{self.size}" if self.size else f"{self.repeat}-fold-{self.fold}"

    def with_bins(self, dataset: RunData) -> RunData:
        return replace(dataset, variables={**dataset.variables, **self.binned})


def outer_splits(dataset: RunData, evaluation: Evaluation) -> list[Split]:
    rows, method = np.arange(len(dataset.codes)), evaluation.method
    if method == "holdout":
        return [Split(rows[: dataset.n_train], rows[dataset.n_train :])]
    if evaluation.is_curve:
        return _learning_curve(dataset, evaluation)
    units, what = _units(dataset, rows, method)
    most = _most_folds(dataset, rows, units, method)
    if evaluation.folds > most:
        why = f"its commonest class has {most:,} row(s)"
        if method != "stratified":
            why = f"it has {units.max() + 1:,} {what}"
        message = f"{dataset.name!r} cannot be cut into {evaluation.folds:,} folds, as {why}."
        raise ConfigError(("evaluation", "folds"), message)
    return [
        Split(train, test, repeat + 1, fold)
        for repeat in range(evaluation.repeats)
        for fold, (train, test) in enumerate(
            _folds(dataset.codes, units, method, evaluation.folds, evaluation.seed + repeat), 1
        )
    ]


def inner_splits(dataset: RunData, rows: np.ndarray, evaluation: Evaluation) -> list[Split]:
    """Split training rows to choose from a grid. There are none if the rows are too few."""
    method = evaluation.method if evaluation.method in ("grouped", "time") else "stratified"
    units, _ = _units(dataset, rows, method)
    n_folds = min(INNER_FOLDS, _most_folds(dataset, rows, units, method))
    if n_folds < 2:
        return []
    folds = _folds(dataset.codes[rows], units, method, n_folds, evaluation.seed)
    return [Split(rows[train], rows[test]) for train, test in folds]


def _units(dataset: RunData, rows: np.ndarray, method: str) -> tuple[np.ndarray, str]:
    """Number the things that a split keeps whole: rows, groups, or times in their order."""
    if method not in ("grouped", "time"):
        return np.arange(len(rows)), "row(s)"
    key = "group" if method == "grouped" else "time"
    column = dataset.frame[getattr(dataset.spec, key)].iloc[rows]
    with at("datasets", dataset.entry, key):
        if column.isna().any():
            raise ValueError(f"Column {column.name!r} is blank in row {column.isna().idxmax()}.")
        if key == "time" and column.dtype.kind not in "iufM":
            raise ValueError(f"Column {column.name!r} must hold dates or numbers.")
    return pd.factorize(column, sort=True)[0], f"distinct {key}(s)"


def _most_folds(dataset: RunData, rows: np.ndarray, units: np.ndarray, method: str) -> int:
    if method == "stratified":
        return int(np.bincount(dataset.codes[rows]).max())
    return int(units.max()) + (method != "time")  # the earliest times are never tested


def _folds(
    codes: np.ndarray, units: np.ndarray, method: str, n_folds: int, seed: int
) -> Iterable[tuple[np.ndarray, np.ndarray]]:
    if method == "time":
        spans = TimeSeriesSplit(n_folds).split(np.arange(units.max() + 1))
        return [
            (np.flatnonzero(units < span[0]), np.flatnonzero(np.isin(units, span)))
            for _, span in spans
        ]
    if method == "grouped":
        return GroupKFold(n_folds).split(codes, groups=units)
    splitter = StratifiedKFold if method == "stratified" else KFold
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # that a class is rare
        return list(splitter(n_folds, shuffle=True, random_state=seed).split(codes, codes))


def _learning_curve(dataset: RunData, evaluation: Evaluation) -> list[Split]:
    """Within a repeat the training sets are nested, and all are scored on the same rows."""
    sizes, n_rows = sorted(set(evaluation.sizes)), len(dataset.codes)
    if sizes[-1] >= n_rows:
        message = f"{dataset.name!r} has {n_rows:,} rows, so {sizes[-1]:,} leaves none to test on."
        raise ConfigError(("evaluation", "sizes"), message)
    splits = []
    for repeat in range(evaluation.repeats):
        order = np.random.default_rng(evaluation.seed + repeat).permutation(n_rows)
        test = np.sort(order[sizes[-1] :][:CURVE_TEST_ROWS])
        splits += [Split(order[:size], test, repeat + 1, size=size) for size in sizes]
    return splits
