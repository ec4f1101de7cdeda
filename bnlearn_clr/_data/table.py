"""The user's rows before they are encoded, in memory or in Dask's partitions."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from bnlearn_clr._core.running import current_runner
from bnlearn_clr._core.shards import DaskShards, LocalShards, Shards
from bnlearn_clr._data import sharded
from bnlearn_clr._data.frames import (
    as_frame,
    as_labels,
    as_weights,
    checked_weights,
    is_dask,
    refuse_other_length,
    refuse_zero_weights,
)
from bnlearn_clr._data.partitions import (
    by_position,
    head_of,
    one_column,
    partitioned,
    side_by_side,
)
from bnlearn_clr._data.row_order import in_one_order
from bnlearn_clr._data.summary import ColumnSummary, concatenated, few_labels, joined

Item = TypeVar("Item")
Result = TypeVar("Result")

FOLLOW_UP = "\U0010ffff follow-up"
"""The name under which a follow-up travels as a column. It comes after any other."""

_FEWEST_SHARED_ROWS = 20_000  # below it, reading a column is mostly Python, which threads queue for


@dataclass(frozen=True)
class Part:
    """Some rows. `classes` are the codes of the `labels`, and 0 until those are known."""

    frame: pd.DataFrame
    labels: pd.Series | None
    weights: np.ndarray
    classes: np.ndarray
    places: np.ndarray

    @classmethod
    def of(cls, frame: pd.DataFrame, labels: pd.Series | None, weights: np.ndarray) -> "Part":
        return cls(frame, labels, weights, np.zeros(len(frame), np.int16), np.arange(len(frame)))

    @classmethod
    def joined(cls, *parts: "Part") -> "Part":
        names, labels = parts[0].frame.columns, [part.labels for part in parts]
        frame = pd.DataFrame(
            {name: concatenated([part.frame[name] for part in parts]) for name in names},
            pd.RangeIndex(sum(map(len, parts))),
        )
        weights = np.concatenate([part.weights for part in parts])
        whole = cls.of(frame, None if labels[0] is None else concatenated(labels), weights)
        return replace(whole, classes=np.concatenate([part.classes for part in parts]))

    def __len__(self) -> int:
        return len(self.weights)

    def take(self, rows: np.ndarray) -> "Part":
        labels = None if self.labels is None else self.labels.iloc[rows]
        arrays = self.weights[rows], self.classes[rows], self.places[rows]
        return Part(self.frame.iloc[rows], labels, *arrays)

    def where(self, kept: np.ndarray) -> "Part":
        return self if kept.all() else self.take(np.flatnonzero(kept))

    def summary(self, column: pd.Series) -> ColumnSummary:
        """An entry for each row."""
        return ColumnSummary(column, self.classes, self.weights, self._ones)

    def each(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """Work on its columns, which the threads of the running fit may share."""
        if len(self) < _FEWEST_SHARED_ROWS or (runner := current_runner()) is None:
            return list(map(function, items))
        return runner.map(function, items)

    @cached_property
    def _ones(self) -> np.ndarray:
        return np.ones(len(self))


@dataclass(frozen=True)
class Table:
    """In memory it has one part. On Dask, each pass over the parts reads them afresh.

    `n_rows` is the number that the user gave. `labels` is the summary of the rows with a weight.
    `source` reads the parts with only one of the columns.
    """

    parts: Shards[Part]
    columns: tuple[str, ...]
    n_rows: int
    labels: ColumnSummary | None = None
    source: Callable[[str], Shards[Part]] | None = None

    @classmethod
    def of(cls, frame: pd.DataFrame, weights: np.ndarray, y: pd.Series | None = None) -> "Table":
        part = Part.of(frame, y, weights)
        return cls(LocalShards([part]), tuple(frame.columns), len(frame), _census(part)[1])

    @property
    def in_memory(self) -> bool:
        return not isinstance(self.parts, DaskShards)

    def then(self, step: Callable[..., Part], *arguments: Any) -> "Table":
        """Change each part: now if it is in memory, and otherwise whenever it is read."""
        if self.in_memory:
            return replace(self, parts=self.parts.map(step, *arguments))
        return replace(
            self,
            parts=self.parts.lazily(step, *arguments),
            source=lambda name: self.column(name).lazily(step, *arguments),
        )

    def column(self, name: str) -> Shards[Part]:
        """The parts, for a pass that needs no other column."""
        return self.parts if self.source is None else self.source(name)

    def select(self, names: Sequence[str]) -> "Table":
        """A name that it lacks becomes a blank column."""
        return replace(self.then(_selected, list(names)), columns=tuple(names))

    def renamed(self, names: Mapping[str, str]) -> "Table":
        if not names:
            return self
        table, old = self.then(_renamed, dict(names)), {new: old for old, new in names.items()}
        return replace(
            table,
            columns=tuple(names.get(name, name) for name in self.columns),
            source=None if self.in_memory else lambda name: table.column(old.get(name, name)),
        )

    def gathered(self) -> Part:
        parts = self.parts.gather(lambda part: part)
        return parts[0] if self.in_memory else Part.joined(*parts)


def as_table(X: Any, sample_weight: Any, *y: Any) -> tuple[Table, bool]:
    """Return the rows, with a class if `y` is given, and whether the columns' names are their own.

    A follow-up after `y` becomes a last column. A Dask table of few rows is fetched.
    """
    named = dict(zip(("y", "follow_up"), y, strict=False))
    X, *outcome, sample_weight = in_one_order(X, **named, sample_weight=sample_weight)
    if not partitioned(X):
        frame, own_names = as_frame(X)
        frame, labels = _with_outcome(frame, outcome, "X")
        return Table.of(frame, as_weights(sample_weight, len(frame)), labels), own_names
    frame, own_names = as_frame(head_of(X))
    names = tuple(frame.columns)

    others = [sample_weight, *(own if is_dask(own) else as_labels(own) for own in outcome)]
    first, pair = one_column(X, 0), side_by_side(X, *others)
    if pair is None or (census := pair(first).reduce(_both, _paired_census)) is None:
        pair = by_position(X, *others)
        census = pair(first).reduce(_both, _paired_census)
    if census is None:
        raise ValueError("The partitions changed between two readings. Call persist() on them.")

    def source(name: str) -> Shards[Part]:
        if name not in names:
            return table.parts
        return pair(one_column(X, names.index(name))).lazily(_part, [name])

    table = Table(pair(X).lazily(_part, names), names + (FOLLOW_UP,) * len(y[1:]), 0, None, source)
    n_rows, summary, has_weight = census
    refuse_zero_weights(n_rows, has_weight)
    if n_rows > sharded.BLOCK_ROWS:
        return replace(table, n_rows=n_rows, labels=summary), own_names
    whole = table.gathered()
    return Table.of(whole.frame, whole.weights, whole.labels), own_names


def _part(given: tuple[Any, ...], names: Sequence[str]) -> Part:
    frame = as_frame(given[0])[0].set_axis(list(names), axis=1)
    frame, labels = _with_outcome(frame, given[2:], "a partition of X")
    return Part.of(frame, labels, checked_weights(given[1], len(frame)))


def _with_outcome(
    frame: pd.DataFrame, given: Sequence[Any], where: str
) -> tuple[pd.DataFrame, pd.Series | None]:
    columns = [as_labels(column) for column in given]
    for name, column in zip(("y", "follow_up"), columns, strict=False):
        refuse_other_length(len(frame), len(column), where=where, name=name)
    if columns[1:]:
        frame = frame.assign(**{FOLLOW_UP: columns[1].array})
    return frame, columns[0] if columns else None


def _selected(part: Part, names: list[str]) -> Part:
    return replace(part, frame=part.frame.reindex(columns=names))


def _renamed(part: Part, names: dict[str, str]) -> Part:
    return replace(part, frame=part.frame.rename(columns=names))


_Census = tuple[int, ColumnSummary | None, bool]


def _census(part: Part) -> _Census:
    """The number of rows, the summary of their labels, and whether any has a weight."""
    kept, summary = np.flatnonzero(part.weights), None
    if part.labels is not None:
        summary = part.summary(part.labels)
        summary = few_labels(summary if len(kept) == len(part) else summary.take(kept))
    return len(part), summary, len(kept) > 0


def _paired_census(given: tuple[Any, ...]) -> _Census | None:
    """None if X, the weights and y are not cut alike."""
    if any(len(column) != len(given[0]) for column in given[1:] if np.ndim(column)):
        return None
    return _census(_part(given, ["any"]))


def _both(first: _Census | None, second: _Census | None) -> _Census | None:
    if first is None or second is None:
        return None
    summary = (
        None if first[1] is None or second[1] is None else few_labels(joined(first[1], second[1]))
    )
    return first[0] + second[0], summary, first[2] or second[2]
