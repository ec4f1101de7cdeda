"""Which rows each fit trains on, and which it is scored on. No id is on both sides."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupKFold, KFold, StratifiedKFold, TimeSeriesSplit

from bnlearn_clr._core.messages import warn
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
        if not self.binned:  # and what the data set has cached is kept
            return dataset
        return replace(dataset, variables={**dataset.variables, **self.binned})


def outer_splits(dataset: RunData, evaluation: Evaluation) -> list[Split]:
    rows, method = np.arange(len(dataset.codes)), evaluation.method
    if method == "holdout":
        return _checked_apart(dataset, [Split(rows[: dataset.n_train], rows[dataset.n_train :])])
    if evaluation.is_curve:
        return _learning_curve(dataset, evaluation)
    units = _Units.of(dataset, rows, method)
    if evaluation.folds > units.most_folds:
        why = f"its commonest class has {units.most_folds:,} {units.what}"
        if method != "stratified" or len(units.classes) < min(evaluation.folds, len(rows)):
            why = f"it has {len(units.classes):,} {units.what}"
        message = f"{dataset.name!r} cannot be cut into {evaluation.folds:,} folds, as {why}."
        raise ConfigError(("evaluation", "folds"), message)
    splits = [
        Split(train, test, repeat + 1, fold)
        for repeat in range(evaluation.repeats)
        for fold, (train, test) in enumerate(
            units.folds(evaluation.folds, evaluation.seed + repeat), 1
        )
    ]
    return _checked_apart(dataset, splits)


def inner_splits(dataset: RunData, rows: np.ndarray, evaluation: Evaluation) -> list[Split]:
    """Split training rows to choose from a grid. There are none if the rows are too few."""
    method = evaluation.method if evaluation.method in ("grouped", "time") else "stratified"
    units = _Units.of(dataset, rows, method)
    if (n_folds := min(INNER_FOLDS, units.most_folds)) < 2:
        return []
    folds = units.folds(n_folds, evaluation.seed)
    splits = (_apart(dataset, Split(rows[train], rows[test])) for train, test in folds)
    return [split for split in splits if len(split.train)]


@dataclass(frozen=True)
class _Units:
    """The things that a method keeps whole: rows, ids, groups, or times in their order.

    `numbers` has each row's unit, and `classes` each unit's rarest class.
    """

    method: str
    numbers: np.ndarray
    classes: np.ndarray
    what: str

    @classmethod
    def of(cls, dataset: RunData, rows: np.ndarray, method: str) -> "_Units":
        if method == "time":
            keys, what = _role(dataset, rows, "time"), "distinct time(s)"
        elif method == "grouped":
            _role(dataset, rows, "group")
            keys, what = np.asarray(dataset.units)[rows], "distinct group(s)"
        elif dataset.ids is not None:
            keys, what = dataset.ids[rows], "distinct id(s)"
        else:
            keys, what = np.arange(len(rows)), "row(s)"
        numbers, codes = pd.factorize(keys, sort=True)[0], dataset.codes[rows]
        rarest_first = np.lexsort((codes, np.bincount(codes)[codes]))
        firsts = np.unique(numbers[rarest_first], return_index=True)[1]
        return cls(method, numbers, codes[rarest_first[firsts]], what)

    @property
    def most_folds(self) -> int:
        if self.method == "stratified":
            return int(np.bincount(self.classes).max())
        return len(self.classes) - (self.method == "time")  # the earliest times are never tested

    def folds(self, n_folds: int, seed: int) -> list[tuple[np.ndarray, ...]]:
        if self.method == "grouped":
            return list(GroupKFold(n_folds).split(self.numbers, groups=self.numbers))
        kind = StratifiedKFold if self.method == "stratified" else KFold
        splitter = kind(n_folds, shuffle=True, random_state=seed)
        if self.method == "time":
            splitter = TimeSeriesSplit(n_folds)
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # that a class is rare
            return [
                tuple(np.flatnonzero(np.isin(self.numbers, side)) for side in sides)
                for sides in splitter.split(self.classes, self.classes)
            ]


def _role(dataset: RunData, rows: np.ndarray, key: str) -> pd.Series:
    column = dataset.frame[getattr(dataset.spec, key)].iloc[rows]
    with at("datasets", dataset.entry, key):
        if column.isna().any():
            raise ValueError(f"Column {column.name!r} is blank in row {column.isna().idxmax()}.")
        if key == "time" and column.dtype.kind not in "iufM":
            raise ValueError(f"Column {column.name!r} must hold dates or numbers.")
    return column


def _apart(dataset: RunData, split: Split) -> Split:
    """Where a time or a file fixes the test rows, their ids leave the training rows."""
    if (ids := dataset.ids) is None:
        return split
    return replace(split, train=split.train[~np.isin(ids[split.train], ids[split.test])])


def _checked_apart(dataset: RunData, splits: list[Split]) -> list[Split]:
    apart, name = [_apart(dataset, split) for split in splits], dataset.spec.id
    remedy = "If it only numbers the rows, or the model is for ids that it has seen, ignore it."
    before, after = (np.array([len(split.train) for split in each]) for each in (splits, apart))
    if not after.all() or after.sum() < before.sum() / 2:
        message = f"Most of a split's training rows share their {name!r} with a test row. {remedy}"
        raise ConfigError(("datasets", dataset.entry, "id"), message)
    if most := (before - after).max():
        warn(
            f"Up to {most:,} training row(s) share their {name!r} with a test row, and were left "
            f"out of that test's fit. {remedy}"
        )
    return apart


def _learning_curve(dataset: RunData, evaluation: Evaluation) -> list[Split]:
    """Within a repeat the training sets are nested, and all are scored on the same rows."""
    sizes, n_rows = sorted(set(evaluation.sizes)), len(dataset.codes)
    ids = np.arange(n_rows) if dataset.ids is None else dataset.ids
    splits = []
    for repeat in range(evaluation.repeats):
        shuffled = np.random.default_rng(evaluation.seed + repeat).permutation(ids.max() + 1)
        order = np.argsort(np.argsort(shuffled)[ids], kind="stable")
        others = order[~np.isin(ids[order], ids[order[: sizes[-1]]])]
        if not len(test := np.sort(others[:CURVE_TEST_ROWS])):
            message = (
                f"{dataset.name!r} has {n_rows:,} rows, so {sizes[-1]:,} leaves none to test on."
            )
            raise ConfigError(("evaluation", "sizes"), message)
        splits += [Split(order[:size], test, repeat + 1, size=size) for size in sizes]
    return splits
