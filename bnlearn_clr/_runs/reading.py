"""From a config's data sets to their rows."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bnlearn_clr._core.messages import advice, listing, message_of, unknown, warn, with_warnings
from bnlearn_clr._data import cells
from bnlearn_clr._data.follow_up import read_follow_up
from bnlearn_clr._data.follow_up_slips import warn_of_no_class
from bnlearn_clr._data.frames import as_weights
from bnlearn_clr._data.horizon import Horizon
from bnlearn_clr._data.knowledge import checks
from bnlearn_clr._data.knowledge.names import Names
from bnlearn_clr._data.knowledge.signs import read_signs
from bnlearn_clr._data.knowledge.target import learn_target
from bnlearn_clr._estimators.decisions import cost_matrix
from bnlearn_clr._io.tables.columns import GUESSED_DATES
from bnlearn_clr._io.tables.options import ReadOptions
from bnlearn_clr._io.tables.parts import read_parts
from bnlearn_clr._io.tables.reading import read_whole
from bnlearn_clr._runs.data import RunData
from bnlearn_clr._runs.identifiers import holds_labels, id_numbers
from bnlearn_clr._runs.paths import existing, locate, sha256
from bnlearn_clr._runs.problems import ConfigError, at, unknown_column
from bnlearn_clr._runs.schema import DatasetSpec, ReadingKeys
from bnlearn_clr._validation.subgroups import refuse_outcome

_MOST_NUMBERED_CLASSES = 100
_SUFFIXES = (".csv", ".tsv", ".arff", ".parquet", ".pq", ".xlsx", ".xlsm")
_ROLES = ("target", "follow_up", "id", "weight", "group", "time")


def find_datasets(specs: Mapping[str, DatasetSpec], base: Path) -> dict[str, tuple[str, Path]]:
    """Each data set's entry and file. Each file in a folder is one, named after the file."""
    found: dict[str, tuple[str, Path]] = {}
    for entry, spec in specs.items():
        with at("datasets", entry, "path"):
            for name, path in _files(entry, spec, existing(spec.path, base)):
                if name in found:
                    raise ValueError(f"Two data sets are named {name!r}. Rename one of them.")
                found[name] = entry, path
    return found


def _files(entry: str, spec: DatasetSpec, path: Path) -> list[tuple[str, Path]]:
    if not path.is_dir():
        return [(entry, path)]
    if spec.test is not None:
        raise ValueError("A folder of data sets cannot share one hold-out file.")
    files = [file for file in sorted(path.iterdir()) if file.suffix.lower() in _SUFFIXES]
    if not (files := [file for file in files if file.is_file() and file.name[0] not in ".~"]):
        raise ValueError(f"The folder {path} has no file that ends in {listing(_SUFFIXES)}.")
    return [(file.stem, file) for file in files]


def read_dataset(
    spec: DatasetSpec,
    path: Path,
    name: str = "",
    entry: str = "",
    base: Path = Path(),
    *,
    is_earlier: bool = False,
) -> RunData:
    files, horizon = {"path": path}, read_horizon(entry, spec)
    frame = _read(entry, spec, path, is_earlier)
    columns, n_train = feature_names(spec, frame.columns, path), len(frame)
    if spec.test is not None:
        files["test"] = locate(spec.test, base)
        with at("datasets", entry, "test"):
            frame = pd.concat([frame, _read_test(spec, files["test"], frame, columns, is_earlier)])
    with at("datasets", entry, "weight"):
        weights = read_weights(spec, frame)
    with at("datasets", entry, "target" if spec.class_order is None else "class_order"):
        classes, codes, ordered = read_classes(spec, frame, weights, is_earlier=is_earlier)
    if n_blank := np.count_nonzero(codes < 0):
        warn_of_no_class(int(n_blank), horizon)
    kept = (codes >= 0) & (weights > 0)
    times = []
    of_files = (slice(n_train), slice(n_train, None))
    for (key, file), rows in zip(files.items(), of_files, strict=False):
        if not kept[rows].any():
            needed = "a weight above 0" if spec.target is None else "a class"
            raise ValueError(f"{file} has no row with {needed}.")
        if horizon is not None:
            with at("datasets", entry, "follow_up" if key == "path" else key):
                times.append(read_follow_up(frame[spec.follow_up].iloc[rows][kept[rows]], horizon))
    ids = None if spec.id is None else id_numbers(frame[spec.id][kept])
    dataset = RunData(
        *(name, entry, spec, frame[kept], columns),
        *(classes, codes[kept], ordered),
        *(weights[kept], int(kept[:n_train].sum())),
        {key: sha256(file) for key, file in files.items() if file.is_file()},
        ids=ids if ids is not None and ids.max() + 1 < len(ids) else None,
        horizon=horizon,
        follow_up=np.concatenate(times) if times else None,
    )
    check_knowledge(dataset)
    return dataset


def read_horizon(entry: str, spec: DatasetSpec) -> Horizon | None:
    """It needs a follow-up, in a column that has no other role."""
    with at("datasets", entry, "horizon"):
        if spec.horizon is None and spec.follow_up is not None:
            way = advice("Give the time by which to predict the event, as in {horizon}.", horizon=5)
            raise ValueError("A follow-up needs a horizon. " + way)
        if spec.horizon is None:
            return None
        horizon = Horizon.read(spec.horizon, spec.follow_up)
    with at("datasets", entry, "follow_up"):
        if spec.follow_up is None:
            way = advice("Name the column of those times with {follow_up}.")
            raise ValueError("A horizon needs to know how long each row was followed. " + way)
        for role in _ROLES:
            if role != "follow_up" and getattr(spec, role) == spec.follow_up:
                raise ValueError(f"Column {spec.follow_up!r} cannot also be the {role}.")
    return horizon


def check_knowledge(dataset: RunData) -> None:
    """Refuse what a data set declares about columns or classes that it does not have."""
    spec, place = dataset.spec, ("datasets", dataset.entry)
    if spec.target is None:  # it may speak of hidden nodes, which only its models know
        return
    names = Names(tuple(dataset.columns), spec.target)
    for key in ("monotone", "levels", "categorical", "bins", "missing_values", "special_values"):
        for column in getattr(spec, key):
            with at(*place, key, column):
                if column in dataset.frame and column not in names:
                    raise ValueError(f"Column {column!r} is ignored, or has another role.")
                if key == "monotone":
                    read_signs({column: spec.monotone[column]}, names)
                else:
                    names.node(column, key)
    if spec.costs is not None:
        with at(*place, "costs"):
            cost_matrix(spec.costs, dataset.classes)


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
    roles = [getattr(spec, role) for role in ("target", "follow_up", "weight", "time")]
    text = {name: key for key, names in given.items() for name in names if name not in roles}
    if spec.target is not None and spec.target in spec.text_columns:
        text[spec.target] = "text_columns"
    return text


def require_roles(entry: str, spec: DatasetSpec, names: Collection[str], path: Path) -> None:
    for role in _ROLES:
        if (column := getattr(spec, role)) is not None and column not in names:
            message = str(unknown("column", column, names, str(path)))
            raise ConfigError(("datasets", entry, role), message)


def _read(entry: str, spec: DatasetSpec, path: Path, keeps_totals: bool) -> pd.DataFrame:
    text = text_columns(spec)
    try:
        frame, notes = with_warnings(_read_table, spec, path, list(text), keeps_totals)
    except ValueError as error:
        if (name := unknown_column(error)) in text:
            raise ConfigError(("datasets", entry, text[str(name)]), message_of(error)) from None
        raise
    for note in notes:
        if getattr(note, "topic", None) == (GUESSED_DATES, spec.time):
            with at("datasets", entry, "time"):
                _refuse_guessed_order(frame[spec.time].dropna())
        warn(note)
    require_roles(entry, spec, frame.columns, path)
    for position, column in enumerate(spec.subgroups or ()):
        with at("datasets", entry, "subgroups", position):
            if column not in frame:
                raise unknown("column", column, frame.columns, str(path))
            refuse_outcome(column, spec.target, spec.follow_up)
    if frame.empty:
        raise ValueError(f"{path} has no rows.")
    return frame


def _refuse_guessed_order(dates: pd.Series) -> None:
    if not dates.sort_values().dt.strftime("%Y %d %m").is_monotonic_increasing:
        raise ValueError(
            f"The order of column {dates.name!r} depends on whether the day or the month comes "
            "first, and it does not show which. Write dates as 2024-01-31."
        )


def _read_test(
    spec: DatasetSpec, path: Path, train: pd.DataFrame, columns: list[str], keeps_totals: bool
) -> pd.DataFrame:
    roles = filter(None, (spec.target, spec.follow_up, spec.id, spec.weight))
    needed = list(dict.fromkeys([*columns, *roles, *(spec.subgroups or ())]))
    text = [name for name in needed if holds_labels(train[name]) or name in text_columns(spec)]
    frame = _read_table(spec, path, text, keeps_totals)
    for name in needed:
        if name not in frame:
            raise ValueError(f"{path} lacks the column {name!r}.")
        if train[name].dtype.kind in "iuf" and frame[name].dtype.kind not in "iuf":
            raise ValueError(f"Column {name!r} holds numbers in training, but text in {path}.")
    return frame[needed]


def _read_table(spec: DatasetSpec, path: Path, text: list[str], keeps_totals: bool) -> pd.DataFrame:
    options: dict[str, Any] = spec.part(ReadingKeys) | {
        "text_columns": tuple(text),
        "keeps_totals": keeps_totals,
    }
    frame = (
        read_parts(path, **options).whole()
        if path.is_dir()
        else read_whole(path, ReadOptions(**options))
    )
    return frame.set_axis(pd.RangeIndex(1, len(frame) + 1))


def read_weights(spec: DatasetSpec, frame: pd.DataFrame) -> np.ndarray:
    if spec.weight is None:
        return np.ones(len(frame))
    column = frame[spec.weight]
    if column.dtype.kind not in "iuf" or not column.between(0, np.inf, "left").all():
        raise ValueError(f"Each weight in column {spec.weight!r} must be a number from 0 up.")
    return as_weights(column, len(frame))


def read_classes(
    spec: DatasetSpec, frame: pd.DataFrame, weights: np.ndarray, *, is_earlier: bool = False
) -> tuple[list[Any], np.ndarray, bool]:
    """The classes, each row's code, and whether the classes have an order."""
    if spec.target is None:
        return [], np.zeros(len(frame), int), False
    y, blanks = frame[spec.target], checks.several(spec.missing_values.get(spec.target))
    order = spec.levels.get(spec.target) if spec.class_order is None else spec.class_order
    if is_earlier and order is None and not (y.dtype == "category" and y.cat.ordered):
        index, labels = cells.distinct(y, spec.target, blanks)
        classes = sorted(labels[k] for k in np.unique(index[index >= 0]))
        codes = np.array([*cells.positions(labels, classes), -1])[index]
        return classes, codes, cells.is_number(classes[0])
    declared = None if order is None else checks.ordered_values(order, "class_order")
    target = learn_target(y, spec.target, declared, blanks, signed=False, weights=weights)
    states = target.variable.states
    if order is None and len(states) > _MOST_NUMBERED_CLASSES and cells.is_number(states[0]):
        raise ValueError(
            f"The class {spec.target!r} holds {len(states):,} different numbers, so it is a "
            "measurement. " + advice("Cut it into classes, or list its values in {class_order}.")
        )
    # Blanks make a column of 0 and 1 into floats, and no one wants the class 1.0.
    classes = [cells.plain(state, spec.target) for state in target.variable.states]
    return classes, target.codes, target.variable.ordered
