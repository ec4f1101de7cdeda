"""Learning what each column's states are, from training rows and from what the user declared."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from bnlearn_clr._core.limits import MAX_STATES
from bnlearn_clr._core.messages import InputError, advice, listing, warn
from bnlearn_clr._data import cells, ranges, rounding, times
from bnlearn_clr._data.binning import Edges, Histogram, bin_names
from bnlearn_clr._data.coding import binned
from bnlearn_clr._data.pooling import pooled
from bnlearn_clr._data.spelling import by_numbers
from bnlearn_clr._data.summary import ColumnSummary
from bnlearn_clr._data.variable import UNKNOWN, Variable, unused_name

_MOST_UNBINNED_VALUES = 5
FEWEST_IDS = 20
_THINNED_CUTS = 100  # percentiles are fine enough, and tables of two such columns stay small

Column = tuple[Variable, np.ndarray]
"""A variable, and the code of each entry of its summary."""


@dataclass(frozen=True)
class Declarations:
    """What the user said about columns, by name. `signed` columns need an order."""

    levels: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)
    bins: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    missing_values: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)
    categorical: Collection[str] = ()
    signed: Collection[str] = ()
    missing: str = "state"
    weighting: str = "counts"
    special_values: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)

    def has_states(self, name: str) -> bool:
        """Whether the column's values are its states, whatever their type."""
        return name in self.levels or name in self.categorical

    def set_aside(self, name: str) -> tuple[Any, ...]:
        """The values that lie outside the column's order."""
        return *self.missing_values.get(name, ()), *self.special_values.get(name, ())


@dataclass(frozen=True)
class ColumnReader:
    """Turns a training column's summary into a variable.

    `binning` gives a number's edges, and is told whether the column is signed.
    """

    declared: Declarations
    binning: Callable[[Histogram, bool], Edges]
    summary: ColumnSummary

    def learn(self, name: str) -> Column:
        column = self.summary.column
        missing_values = self.declared.missing_values.get(name, ())
        special_values = self.declared.special_values.get(name, ())
        if not self.declared.has_states(name):
            column = times.parsed(column)
        variable, codes = self._levels(name, column, self.declared.set_aside(name))
        if variable.size > MAX_STATES and variable.edges is None:
            variable, codes = pooled(variable, codes, self.summary, name in self.declared.signed)
        refuse_too_many(name, variable.size)
        if name in self.declared.signed and not variable.ordered and variable.size:
            likely = {name: by_numbers(variable.states)}
            raise InputError(
                f"Column {name!r} has a sign, but its states have no order. "
                + advice("Declare them from lowest to highest: {levels}.", levels=likely),
                "levels",
                column=name,
            )
        duration = self.summary.duration or times.holds_durations(column)
        variable = replace(variable, missing_values=missing_values, duration=duration)
        if special_values and not variable.ignored:
            variable, codes = _with_special_states(variable, codes, column, special_values)
        codes = codes.astype(np.int16)
        if not variable.size or (self.declared.missing == "state" and codes.min(initial=0) < 0):
            return with_blank_state(variable, codes)
        return variable, codes

    def _levels(self, name: str, column: pd.Series, set_aside: tuple[Any, ...]) -> Column:
        """The states inside the order. Blanks and the values that are `set_aside` get -1."""
        declared = self.declared
        as_states = declared.has_states(name)
        if cells.has_number_type(column) and not as_states:
            numbers = cells.as_numbers(column, name, set_aside)
            if column.dtype.kind in "iu":
                _report_rounding(name, column, numbers)
            found = pd.unique(numbers)
            found = np.sort(found[~np.isnan(found)])
            if name in declared.bins or _are_many(found):
                return self._binned(name, numbers)
            if column.dtype.kind in "iu" and np.abs(found).max(initial=0) < 2**53:
                index = np.where(np.isnan(numbers), -1, found.searchsorted(numbers))
                return self._numbers(name, index, found.astype(int).tolist())
        index, values = cells.distinct(column, name, set_aside)
        if name in declared.levels:
            return self._declared(name, index, values)
        if any(isinstance(value, times.DATES) for value in values):
            if not as_states:
                return self._ignored(name, "dates or times. Derive numbers from it, such as an age")
            values = [cells.as_state(value) for value in values]
        is_category = isinstance(column.dtype, pd.CategoricalDtype)
        keys = values
        if name in declared.bins or (set_aside and not is_category):
            # A code such as "?" turns numbers into text; without it they are numbers again.
            keys = [cells.meaning(value) for value in values]
        numeric = all(map(cells.is_number, keys)) and not as_states
        if name in declared.bins and not numeric:
            odd = [value for value in keys if not cells.is_number(value)]
            raise InputError(
                f"Column {name!r} has bins, but holds the text {listing(odd)}.", "bins", column=name
            )
        if is_category and name not in declared.bins:
            if numeric and name in declared.signed and not column.dtype.ordered:
                return self._sorted(name, index, values, ordered=True)
            states = tuple(map(cells.as_state, values))
            return Variable(name, states, ordered=bool(column.dtype.ordered)), index
        if numeric:
            return self._numbers(name, index, [cells.plain(key, name) for key in keys])
        if not as_states and _all_differ(self.summary, index, values):
            return self._ignored(name, "a different text in every row, like an id")
        _report_spellings(name, values, as_states)
        return self._sorted(name, index, values, ordered=False)

    def _numbers(self, name: str, index: np.ndarray, values: list) -> Column:
        numbers = np.array([*values, np.nan], float)
        if name in self.declared.bins or _are_many(np.unique(numbers[:-1])):
            return self._binned(name, numbers[index])
        extent = ranges.learn(name, numbers[index], self.summary.rows)
        if np.isinf(numbers).any():
            finite = [value for value in values if abs(value) < np.inf]
            if not finite:
                return Variable(name, (), ordered=True), np.full(len(index), -1)
            values = [min(max(value, min(finite)), max(finite)) for value in values]
        variable, codes = self._sorted(name, index, values, ordered=True)
        # Values that hardly repeat are a small sample of a measurement, and not all its states.
        sparse = self.summary.weights[index >= 0].sum() < 2 * variable.size
        snaps = variable.size > 0 and bool(name in self.declared.signed or sparse)
        return replace(variable, snaps=snaps, **extent), codes

    def _binned(self, name: str, numbers: np.ndarray) -> Column:
        edges = self.declared.bins.get(name)
        extent = ranges.learn(name, numbers, self.summary.rows, self.summary.highs, edges or ())
        if edges is None:
            edges = self.binning(Histogram.of(self.summary, numbers), name in self.declared.signed)
            if len(edges) >= MAX_STATES:  # heavy weights make every gap look worth a cut
                edges = edges[:: len(edges) // _THINNED_CUTS]
        refuse_too_many(name, len(edges) + 1)
        variable = Variable(name, bin_names(edges), ordered=True, edges=edges, **extent)
        return variable, binned(numbers, rounding.thresholds(edges), UNKNOWN)

    def _declared(self, name: str, index: np.ndarray, values: list) -> Column:
        special = cells.by_meaning(self.declared.special_values.get(name, ()))
        levels = self.declared.levels[name]
        pairs = zip(levels, cells.meanings(levels), strict=True)
        states = tuple(level for level, key in pairs if key not in special)
        found = np.array([*cells.positions(values, states), -1])
        if stray := [values[i] for i in np.unique(index[index >= 0]) if found[i] < 0]:
            raise InputError(
                f"Column {name!r} holds {listing(stray)}, but its levels are {listing(states)}. "
                + advice("Add the value to {levels} or to {missing_values}."),
                "levels",
                column=name,
            )
        return Variable(name, states, ordered=True), found[index]

    @staticmethod
    def _sorted(name: str, index: np.ndarray, values: list, *, ordered: bool) -> Column:
        if all(map(cells.is_number, values)):
            values = _one_spelling(values)
        else:
            values = [str(value) for value in values]
        states = tuple(map(cells.as_state, sorted(set(values))))
        found = np.array([*cells.positions(values, states), -1])
        return Variable(name, states, ordered=ordered), found[index]

    def _ignored(self, name: str, reason: str) -> Column:
        if name in self.declared.signed:
            raise InputError(
                f"Column {name!r} has a sign, but no order: it holds {reason}.",
                "monotone",
                column=name,
            )
        warn(f"Column {name!r} is ignored: it holds {reason}.")
        return Variable(name, ("any",), ignored=True), np.zeros(len(self.summary), np.int16)


def is_id(summary: ColumnSummary) -> bool:
    """Whether the column shows a different text in every row."""
    if cells.has_number_type(summary.column) or summary.highs is not None:
        return False
    index, values = cells.distinct(summary.column, str(summary.column.name))
    return _all_differ(summary, index, values) and not any(map(cells.is_number, values))


def _all_differ(summary: ColumnSummary, index: np.ndarray, values: list) -> bool:
    if summary.rest and summary.rest.n_values < summary.rest.n_rows:
        return False
    return FEWEST_IDS <= len(values) == summary.rows.sum(where=index >= 0)


def _are_many(distinct: np.ndarray) -> bool:
    """Whether these rising numbers are too many to be states. Twins by rounding count once."""
    lowest = distinct[: 100 * _MOST_UNBINNED_VALUES]
    return len(np.unique(rounding.canonical(lowest[np.isfinite(lowest)]))) > _MOST_UNBINNED_VALUES


def _one_spelling(numbers: list) -> list:
    """Of the numbers that differ only by rounding, the shortest stands for all."""
    keys = cells.meanings(numbers)
    longest_first = sorted(zip(keys, numbers, strict=True), key=lambda p: (-len(str(p[1])), p[1]))
    shortest = dict(longest_first)
    return [shortest[key] for key in keys]


def _with_special_states(
    variable: Variable, codes: np.ndarray, column: pd.Series, special_values: tuple[Any, ...]
) -> Column:
    states = (*variable.states, *special_values)
    if len(set(states)) < len(states):
        message = f"A special value of {variable.name!r} has the name of one of its bins or states."
        raise InputError(message, "special_values", column=variable.name)
    refuse_too_many(variable.name, len(states))
    wider, aside = replace(variable, states=states, special_values=special_values), codes < 0
    index, values = cells.distinct(column[aside], variable.name, variable.missing_values)
    codes = codes.astype(np.int16)
    codes[aside] = np.array([*wider.find(values), -1])[index]
    return wider, codes


def with_blank_state(variable: Variable, codes: np.ndarray) -> Column:
    blank = unused_name("missing", variable.states)
    wider = replace(variable, states=(*variable.states, blank), has_blank=True)
    return wider, np.where(codes < 0, variable.size, codes).astype(np.int16)


def refuse_too_many(name: str, n_states: int) -> None:
    if n_states > MAX_STATES:
        raise InputError(
            f"Column {name!r} has {n_states:,} states, and the limit is {MAX_STATES:,}. "
            "Group its rare values, or drop it.",
            column=name,
        )


def _report_rounding(name: str, column: pd.Series, numbers: np.ndarray) -> None:
    if (np.abs(numbers) > 2**53).any() and pd.Series(numbers).nunique() < column.nunique():
        warn(
            f"Column {name!r} holds integers too large to tell apart as floating-point numbers. "
            + advice("Subtract an offset, or declare the column {categorical}.")
        )


def _report_spellings(name: str, values: list, as_states: bool) -> None:
    spellings: dict[Any, list] = {}
    for value in sorted(values, key=str):
        spellings.setdefault(cells.meaning(value), []).append(value)
    if alike := [value for group in spellings.values() if len(group) > 1 for value in group]:
        warn(
            f"Column {name!r} has states that differ only in case, spacing or format: "
            f"{listing(alike)}. "
            + advice("They are kept apart; to merge them, declare the column's {levels}.")
        )
    texts = [group[0] for key, group in spellings.items() if not cells.is_number(key)]
    if not as_states and len(spellings) - len(texts) > 10 * max(len(texts), 1):
        cause = f", because of {listing(texts)}" if texts else ""
        warn(
            f"Column {name!r} holds numbers as text{cause}, so each is a state of its own. "
            + advice("Convert it, or declare its {missing_values} or that it is {categorical}.")
        )
