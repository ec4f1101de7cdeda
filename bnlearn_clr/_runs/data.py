"""From a config's data sets to rows that are ready to fit."""

import hashlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bnlearn_clr._core.messages import listing, unknown, warn
from bnlearn_clr._data import cells
from bnlearn_clr._data.frames import as_weights
from bnlearn_clr._data.knowledge import checks
from bnlearn_clr._data.knowledge.target import learn_target
from bnlearn_clr._data.variable import Variable
from bnlearn_clr._io.tables import read_table
from bnlearn_clr._io.tables.parts import read_parts
from bnlearn_clr._network.network import Network
from bnlearn_clr._runs.notes import collecting
from bnlearn_clr._runs.paths import existing, locate
from bnlearn_clr._runs.problems import ConfigError, at, unknown_column
from bnlearn_clr._runs.schema import DatasetSpec, Reading

_SUFFIXES = (".csv", ".tsv", ".arff", ".parquet", ".pq", ".xlsx", ".xlsm")
_ROLES = ("target", "id", "weight", "group", "time")


@dataclass(frozen=True)
class Dataset:
    """The rows that have a class and a weight above 0. Those of a hold-out file come last.

    `entry` is its key under `datasets`. `frame` has every column, and is indexed by each row's
    number in its file. `codes` index `classes`, which are in their order.

    With no class, there are no `classes` and every code is 0. The networks then share the columns'
    `variables` and the way with `missing` cells, and `experts` has each file that they name.
    """

    name: str
    entry: str
    spec: DatasetSpec
    frame: pd.DataFrame
    columns: list[str]
    classes: list[Any]
    codes: np.ndarray
    ordered: bool
    weights: np.ndarray
    n_train: int
    hashes: dict[str, str]
    warnings: list[str]
    variables: Mapping[str, Variable] = field(default_factory=dict)
    missing: str = "marginalize"
    experts: Mapping[str, Network] = field(default_factory=dict)

    def features(self, rows: Any = slice(None)) -> pd.DataFrame:
        return self.frame.iloc[rows][self.columns]

    def training(self, rows: Any) -> tuple[pd.DataFrame, pd.Series, np.ndarray | None]:
        """The arguments of `fit`."""
        X = self.features(rows)
        y = pd.Series(pd.Index(self.classes)[self.codes[rows]], X.index, name=self.spec.target)
        return X, y, self.given_weights(rows)

    def given_weights(self, rows: Any) -> np.ndarray | None:
        return None if self.spec.weight is None else self.weights[rows]


def load_datasets(specs: Mapping[str, DatasetSpec], base: Path) -> list[Dataset]:
    """Read every data set. Each file in a folder is one, named after the file."""
    found: dict[str, Dataset] = {}
    for entry, spec in specs.items():
        with at("datasets", entry, "path"):
            for name, path in _files(entry, spec, existing(spec.path, base)):
                if name in found:
                    raise ValueError(f"Two data sets are named {name!r}. Rename one of them.")
                test = None if spec.test is None else locate(spec.test, base)
                found[name] = load_dataset(name, entry, spec, path, test)
    return list(found.values())


def _files(entry: str, spec: DatasetSpec, path: Path) -> list[tuple[str, Path]]:
    if not path.is_dir():
        return [(entry, path)]
    if spec.test is not None:
        raise ValueError("A folder of data sets cannot share one hold-out file.")
    files = [own for own in sorted(path.iterdir()) if own.suffix.lower() in _SUFFIXES]
    if not (files := [own for own in files if own.is_file() and own.name[0] not in ".~"]):
        raise ValueError(f"The folder {path} has no file that ends in {listing(_SUFFIXES)}.")
    return [(own.stem, own) for own in files]


def load_dataset(
    name: str, entry: str, spec: DatasetSpec, path: Path, test: Path | None = None
) -> Dataset:
    with collecting() as notes:
        frame = _read(entry, spec, path)
        columns = feature_names(spec, frame.columns, path)
        n_train = len(frame)
        if test is not None:
            with at("datasets", entry, "test"):
                frame = pd.concat([frame, _read_test(spec, test, frame, columns)])
        with at("datasets", entry, "weight"):
            weights = read_weights(spec, frame)
        with at("datasets", entry, "target" if spec.class_order is None else "class_order"):
            classes, codes, ordered = read_classes(spec, frame)
        if n_blank := np.count_nonzero(codes < 0):
            warn(f"{n_blank:,} row(s) have no class, and were dropped.")
    kept = (codes >= 0) & (weights > 0)
    if not kept[:n_train].any() or (test is not None and not kept[n_train:].any()):
        needed = "a weight above 0" if spec.target is None else "a class"
        raise ValueError(f"{test if kept[:n_train].any() else path} has no row with {needed}.")
    return Dataset(
        *(name, entry, spec, frame[kept], columns),
        *(classes, codes[kept], ordered),
        *(weights[kept], int(kept[:n_train].sum())),
        {
            key: sha256(own)
            for key, own in {"path": path, "test": test}.items()
            if own and own.is_file()
        },
        notes,
    )


def feature_names(spec: DatasetSpec, names: Collection[str], path: Path) -> list[str]:
    others = {*spec.ignore, *(getattr(spec, role) for role in _ROLES)}
    if not (columns := [name for name in names if name not in others]):
        raise ValueError(f"{path} has no column to predict from.")
    return columns


def text_columns(spec: DatasetSpec) -> dict[str, str]:
    """Columns that are only labels stay text, so that nothing in them is changed or refused.

    Each comes with the key that names it.
    """
    given = {role: [getattr(spec, role)] for role in ("group", "id") if getattr(spec, role)}
    given |= {"ignore": spec.ignore, "text_columns": spec.text_columns}
    roles = [getattr(spec, role) for role in ("target", "weight", "time")]
    text = {name: key for key, names in given.items() for name in names if name not in roles}
    if spec.target is not None and spec.target in spec.text_columns:
        text[spec.target] = "text_columns"
    return text


def require_roles(entry: str, spec: DatasetSpec, names: Collection[str], path: Path) -> None:
    for role in _ROLES:
        if (column := getattr(spec, role)) is not None and column not in names:
            message = str(unknown("column", column, names, str(path)))
            raise ConfigError(("datasets", entry, role), message)


def _read(entry: str, spec: DatasetSpec, path: Path) -> pd.DataFrame:
    text = text_columns(spec)
    try:
        frame = _read_table(spec, path, list(text))
    except ValueError as error:
        if (name := unknown_column(error)) in text:
            raise ConfigError(("datasets", entry, text[str(name)]), str(error)) from None
        raise
    require_roles(entry, spec, frame.columns, path)
    for position, column in enumerate(spec.subgroups or ()):
        with at("datasets", entry, "subgroups", position):
            if column not in frame:
                raise unknown("column", column, frame.columns, str(path))
            if column == spec.target:
                raise ValueError("The class cannot mark subgroups: each would hold one class.")
    if frame.empty:
        raise ValueError(f"{path} has no rows.")
    return frame


def _read_test(
    spec: DatasetSpec, path: Path, train: pd.DataFrame, columns: list[str]
) -> pd.DataFrame:
    roles = filter(None, (spec.target, spec.id, spec.weight))
    needed = list(dict.fromkeys([*columns, *roles, *(spec.subgroups or ())]))
    text = [name for name in needed if pd.api.types.is_string_dtype(train[name].dtype)]
    frame = _read_table(spec, path, text)
    for name in needed:
        if name not in frame:
            raise ValueError(f"{path} lacks the column {name!r}.")
        if train[name].dtype.kind in "iuf" and frame[name].dtype.kind not in "iuf":
            raise ValueError(f"Column {name!r} holds numbers in training, but text in {path}.")
    return frame[needed]


def _read_table(spec: DatasetSpec, path: Path, text: list[str]) -> pd.DataFrame:
    options: dict[str, Any] = spec.part(Reading) | {"text_columns": text}
    frame = read_parts(path, **options).whole() if path.is_dir() else read_table(path, **options)
    return frame.set_axis(pd.RangeIndex(1, len(frame) + 1))


def read_weights(spec: DatasetSpec, frame: pd.DataFrame) -> np.ndarray:
    if spec.weight is None:
        return np.ones(len(frame))
    column = frame[spec.weight]
    if column.dtype.kind not in "iuf" or not column.between(0, np.inf, "left").all():
        raise ValueError(f"Each weight in column {spec.weight!r} must be a number from 0 up.")
    return as_weights(column, len(frame))


def read_classes(spec: DatasetSpec, frame: pd.DataFrame) -> tuple[list[Any], np.ndarray, bool]:
    """The classes, each row's code, and whether the classes have an order."""
    if spec.target is None:
        return [], np.zeros(len(frame), int), False
    order = spec.levels.get(spec.target) if spec.class_order is None else spec.class_order
    target = learn_target(
        frame[spec.target],
        spec.target,
        None if order is None else checks.ordered_values(order, "class_order"),
        checks.several(spec.missing_values.get(spec.target)),
        signed=False,
    )
    # Blanks make a column of 0 and 1 into floats, and no one wants the class 1.0.
    classes = [cells.plain(state, spec.target) for state in target.variable.states]
    return classes, target.codes, target.variable.ordered


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
