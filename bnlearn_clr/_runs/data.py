"""From a config's data sets to rows that are ready to fit."""

import hashlib
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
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
from bnlearn_clr._data.variable import Variable
from bnlearn_clr._estimators.decisions import cost_matrix
from bnlearn_clr._io.tables.columns import GUESSED_DATES
from bnlearn_clr._io.tables.options import ReadOptions
from bnlearn_clr._io.tables.parts import read_parts
from bnlearn_clr._io.tables.reading import read_whole
from bnlearn_clr._network.network import Network
from bnlearn_clr._network.reading import read_network
from bnlearn_clr._runs.declared import holds_labels, is_declared
from bnlearn_clr._runs.identifiers import is_ignored
from bnlearn_clr._runs.paths import existing, locate
from bnlearn_clr._runs.problems import ConfigError, at, unknown_column
from bnlearn_clr._runs.rare_texts import rare_texts, without
from bnlearn_clr._runs.respelling import column_spellings, respelled_spec
from bnlearn_clr._runs.schema import DatasetSpec, KnowledgeKeys, ModelSpec, ReadingKeys
from bnlearn_clr._runs.units import id_numbers, joined
from bnlearn_clr._validation.censoring import Censoring
from bnlearn_clr._validation.columns import DeclaredColumn
from bnlearn_clr._validation.leaks import lone_auc
from bnlearn_clr._validation.sampling import Sampling
from bnlearn_clr._validation.subgroups import MOST_SUBGROUP_COLUMNS

_MOST_NUMBERED_CLASSES = 100
_SUFFIXES = (".csv", ".tsv", ".arff", ".parquet", ".pq", ".xlsx", ".xlsm")
_ROLES = ("target", "follow_up", "id", "weight", "group", "time")


@dataclass(frozen=True)
class RunData:
    """The rows that have a class and a weight above 0. Those of a hold-out file come last.

    `entry` is its key under `datasets`. `frame` has every column, and is indexed by each row's
    number in its file. `codes` index `classes`, which are in their order.

    With no class, there are no `classes` and every code is 0. The models then share the columns'
    `variables` and the way with `missing` cells, and `experts` has each file that they name.

    `ids` numbers each row's id, if any id has several rows. With a `horizon`, `follow_up` has each
    row's time in its unit, and `codes` say whether the event ended that time.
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
    hashes: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    variables: Mapping[str, Variable] = field(default_factory=dict)
    missing: str = "marginalize"
    experts: Mapping[str, Network] = field(default_factory=dict)
    ids: np.ndarray | None = None
    horizon: Horizon | None = None
    follow_up: np.ndarray | None = None
    censoring: Censoring | None = None

    @property
    def knowledge(self) -> dict[str, Any]:
        """The arguments that it gives every model."""
        knowledge = self.spec.part(KnowledgeKeys)
        if self.ordered and (isinstance(self.classes[0], str) or len(self.classes) == 2):
            knowledge["class_order"] = self.classes
        return knowledge

    @cached_property
    def costs(self) -> np.ndarray | None:
        return None if self.spec.costs is None else cost_matrix(self.spec.costs, self.classes)

    @cached_property
    def units(self) -> np.ndarray | None:
        """Numbers for the sets of rows that a group or an id ties together, if either does."""
        if self.spec.group is None:
            return self.ids
        groups = pd.factorize(self.frame[self.spec.group], sort=True)[0]
        return groups if self.ids is None else joined(groups, self.ids)

    @cached_property
    def sampling(self) -> Sampling:
        """As in a fit, the follow-up counts when rows are compared for copies."""
        rows = self.frame[[*self.columns, *filter(None, [self.spec.follow_up])]]
        found = Sampling.of(rows, self.codes, self.weights, self.spec.weighting, self.units)
        return replace(found, censoring=self.censoring)

    @property
    def outcomes(self) -> tuple[np.ndarray, np.ndarray]:
        """The codes and weights that predictions are judged by. A censored row has no weight."""
        if self.censoring is None:
            return self.codes, self.weights
        return self.censoring.occurred.astype(int), self.censoring.weights

    @cached_property
    def read_columns(self) -> list[str]:
        """Those that the models read, which leaves out undeclared dates, ids and counters."""
        declared = self.spec.part(KnowledgeKeys)
        return [
            name
            for name in self.columns
            if self.frame[name].dtype.kind != "M"
            and (is_declared(name, declared) or not is_ignored(self.frame[name]))
        ]

    @cached_property
    def lone_aucs(self) -> dict[str, float]:
        codes, weights = self.outcomes
        weights = weights / self.weights  # those of censoring alone
        return {name: lone_auc(self.column(name), codes, weights) for name in self.read_columns}

    @cached_property
    def _rare_texts(self) -> set[str]:
        return rare_texts(self.frame)

    def discreet(self, message: str) -> str:
        """The message without any rare text that it quotes."""
        return without(self._rare_texts, message) if message else message

    @cached_property
    def subgroups(self) -> dict[str, pd.Categorical]:
        """Each row's subgroup, by the declared columns or else by the first that vary."""
        if (names := self.spec.subgroups) is None:
            names = [n for n in self.read_columns if self.frame[n].nunique(dropna=False) > 1]
            names = names[:MOST_SUBGROUP_COLUMNS]
        return {name: self.column(name).subgroups(self.weights) for name in names}

    def column(self, name: str) -> DeclaredColumn:
        spec = self.spec
        return DeclaredColumn(
            name,
            self.frame[name],
            is_categorical=name in spec.categorical,
            levels=spec.levels.get(name, ()),
            cuts=spec.bins.get(name, ()),
            blanks=checks.several(spec.missing_values.get(name)),
            specials=checks.several(spec.special_values.get(name)),
        )

    def features(self, rows: Any = slice(None)) -> pd.DataFrame:
        return self.frame.iloc[rows][self.columns]

    def training(self, rows: Any) -> tuple[pd.DataFrame, pd.Series, np.ndarray | None]:
        """The arguments of `fit`."""
        X = self.features(rows)
        y = pd.Series(pd.Index(self.classes)[self.codes[rows]], X.index, name=self.spec.target)
        return X, y, self.given_weights(rows)

    def followed(self, rows: Any) -> dict[str, pd.Series]:
        """The argument `follow_up` of `fit`, if there is one."""
        name = self.spec.follow_up
        return {} if name is None else {"follow_up": self.frame[name].iloc[rows]}

    def given_weights(self, rows: Any) -> np.ndarray | None:
        return None if self.spec.weight is None else self.weights[rows]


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
        {key: _sha256(file) for key, file in files.items() if file.is_file()},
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


def with_experts(dataset: RunData, models: Mapping[str, ModelSpec], base: Path) -> RunData:
    """Read each file once. Its hash joins the data's, so that an edited file is another run."""
    experts, hashes = {}, dict(dataset.hashes)
    for name, spec in models.items():
        if spec.expert is None and spec.type != "expert":
            continue
        with at("models", name, "expert"):
            if not isinstance(spec.expert, str):
                raise TypeError("Give the path of a .bif, .xmlbif, .net or .xdsl file.")
            if spec.expert in experts:
                continue
            path = existing(spec.expert, base)
            experts[spec.expert] = read_network(path)
            hashes[f"expert of {name}"] = _sha256(path)
    if spellings := column_spellings(dataset.columns, models.values(), experts.values()):
        dataset = replace(
            dataset,
            spec=respelled_spec(dataset.spec, spellings),
            frame=dataset.frame.rename(columns={c: spellings.get(c, c) for c in dataset.columns}),
            columns=[spellings.get(column, column) for column in dataset.columns],
        )
    for name, spec in models.items():
        if spec.expert in experts:
            with at("models", name, "expert"):
                _check_nodes(dataset.columns, experts[spec.expert], spec)
    return replace(dataset, experts=experts, hashes=hashes)


def _check_nodes(columns: list[str], expert: Network, spec: ModelSpec) -> None:
    if (others := [column for column in columns if column not in expert.nodes]) == columns:
        raise ValueError(f"No column is named like its nodes, {listing(expert.nodes)}.")
    if others and "arcs" not in spec.arguments:
        warn(
            f"{Path(spec.expert).name} has no node for {listing(others)}, so each is a node with "
            "no arcs. Check the spelling, or ignore the column."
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
            if column == spec.target:
                raise ValueError("The class cannot mark subgroups: each would hold one class.")
            if column == spec.follow_up:
                raise ValueError("The follow-up cannot mark subgroups: it is part of the outcome.")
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


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
