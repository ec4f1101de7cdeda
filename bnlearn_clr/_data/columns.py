"""Learning what each column's states are, from training rows and from what the user declared."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from bnlearn_clr._core.limits import MAX_STATES
from bnlearn_clr._core.messages import InputError, advice, listing, warn
from bnlearn_clr._data import cells, numerals, pooling, ranges, rounding, special, times
from bnlearn_clr._data.binning import Edges, Histogram, bin_names
from bnlearn_clr._data.coding import binned
from bnlearn_clr._data.identifiers import is_counter, is_id
from bnlearn_clr._data.spelling import by_numbers
from bnlearn_clr._data.summary import ColumnSummary
from bnlearn_clr._data.variable import UNKNOWN, Variable, unused_name

_MOST_TEXT_STATES = 20  # in a column of numbers
_THINNED_CUTS = 100  # percentiles are fine enough, and tables of two such columns stay small

Column = tuple[Variable, np.ndarray]
"""A variable, and the code of each entry of its summary."""


@dataclass(frozen=True)
class Declarations:
    """What the user said about columns, by name. `signed` columns need an order.

    `linked` columns have arcs that the user drew, so they are no mere counters.
    """

    levels: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)
    bins: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    missing_values: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)
    categorical: Collection[str] = ()
    signed: Collection[str] = ()
    missing: str = "state"
    weighting: str = "counts"
    special_values: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)
    linked: Collection[str] = ()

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
        declared, column = self.declared, self.summary.column
        if not declared.has_states(name):
            column = times.parsed(column)
        duration = self.summary.duration or times.holds_durations(column)
        found, rare = ((), ()) if duration else self._undeclared(name)
        special_values = (*declared.special_values.get(name, ()), *found)
        variable, codes = self._levels(name, column, (*declared.set_aside(name), *found, *rare))
        if name in declared.signed and not variable.ordered and variable.size:
            likely = {name: by_numbers(variable.states)}
            raise InputError(
                f"Column {name!r} has a sign, but its states have no order. "
                + advice("Declare them from lowest to highest: {levels}.", levels=likely),
                "levels",
                column=name,
            )
        missing_values = declared.missing_values.get(name, ())
        variable = replace(variable, missing_values=missing_values, duration=duration)
        if (special_values or rare) and not variable.ignored:
            _report_undeclared(name, found, rare)
            variable = pooling.with_pool(variable, special_values) if rare else variable
            variable, codes = _with_special_states(variable, codes, column, special_values)
        codes = codes.astype(np.int16)
        if not variable.size or (declared.missing == "state" and codes.min(initial=0) < 0):
            return with_blank_state(variable, codes)
        return variable, codes

    def _undeclared(self, name: str) -> tuple[tuple[Any, ...], tuple[str, ...]]:
        """A column of numbers' other special values, and its texts that are too rare to be such."""
        column, set_aside = self.summary.column, self.declared.set_aside(name)
        if self.declared.has_states(name) or column.dtype == "category":
            return (), ()
        cuts = self.declared.bins.get(name, ())
        if cells.has_number_type(column):
            return special.codes_among(cells.as_numbers(column, name, set_aside), cuts), ()
        index, values = cells.distinct(column, name, set_aside)
        texts = [place for place, value in enumerate(values) if not numerals.is_amount(value)]
        if texts and not numerals.are_strays(len(texts), len(values) - len(texts)):
            return (), ()
        if not texts and not self._are_amounts(name, index, values, bool(set_aside)):
            return (), ()
        numbers = cells.doubles(values)
        are_words = all(isinstance(values[t], str) and np.isnan(numbers[t]) for t in texts)
        if texts and not (are_words and _are_many(np.unique(numbers))):
            return (), ()
        weights = cells.tally(index, len(values), self.summary.weights)
        texts.sort(key=lambda t: (-weights[t], values[t]))
        kept = {
            cells.meaning(values[t]): values[t]
            for t in reversed(texts[:_MOST_TEXT_STATES])
            if weights[t] >= pooling.FEWEST_ROWS or special.is_bound(values[t])
        }
        rare = tuple(values[t] for t in texts if cells.meaning(values[t]) not in kept)
        return (*special.codes_among(numbers, cuts), *sorted(kept.values())), rare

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
        if name in declared.bins or (
            not is_category and self._are_amounts(name, index, values, bool(set_aside))
        ):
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
            return self._common(Variable(name, states, ordered=bool(column.dtype.ordered)), index)
        if numeric:
            return self._numbers(name, index, [cells.plain(key, name) for key in keys])
        if not as_states and is_id(self.summary):
            return self._ignored(name, "a different text in every row, like an id")
        variable, codes = self._common(*self._sorted(name, index, values, ordered=False))
        _report_spellings(variable)
        return variable, codes

    def _are_amounts(self, name: str, index: np.ndarray, values: list, has_codes: bool) -> bool:
        """Whether text stands for numbers. It does if a code such as "?" is what made it text."""
        if not all(map(numerals.is_amount, values)):
            return False
        if has_codes or name in self.declared.signed or any(map(cells.is_number, values)):
            return True
        are_few = len(values) <= numerals.MOST_UNBINNED_VALUES
        return not (are_few or numerals.are_labels(self.summary, index, values))

    def _common(self, variable: Variable, codes: np.ndarray) -> Column:
        """Pool the rare states. A sign would lose its hold on rows in the pool, so it bars that."""
        name, declared = variable.name, self.declared
        if name in declared.signed:
            if not variable.ordered:
                return variable, codes
            if len(np.unique(codes[codes >= 0])) >= MAX_STATES:
                refuse_too_many(name, variable.size)
            snaps = variable.is_number and name not in declared.categorical
            variable = replace(variable, snaps=snaps)
        room = MAX_STATES - len(declared.special_values.get(name, ()))
        is_declared = variable.ordered or name in declared.categorical
        variable, codes = pooling.pooled(variable, codes, self.summary, room, is_declared)
        if variable.has_pool and not variable.n_levels:
            return self._ignored(name, "only rare values or addresses, like an id")
        return variable, codes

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
        snaps = any(not isinstance(state, bool) for state in variable.states)
        return replace(variable, snaps=snaps, **extent), codes

    def _binned(self, name: str, numbers: np.ndarray) -> Column:
        edges, rows, highs = self.declared.bins.get(name), self.summary.rows, self.summary.highs
        is_duration = self.summary.duration or times.holds_durations(self.summary.column)
        is_meant = name in self.declared.signed or name in self.declared.linked
        is_measured = edges is not None or is_meant or is_duration
        if not is_measured and is_counter(name, numbers, rows, highs):
            remedy = advice("If it is a measurement, give it {bins} or a sign in {monotone}")
            return self._ignored(name, "numbers that count the rows, like an id. " + remedy)
        extent = ranges.learn(name, numbers, rows, highs, edges or ())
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
        return self._common(Variable(name, states, ordered=True), found[index])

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
        warn(f"Column {name!r} is ignored: it holds " + reason + ".")
        return Variable(name, ("any",), ignored=True), np.zeros(len(self.summary), np.int16)


def _are_many(distinct: np.ndarray) -> bool:
    """Whether these rising numbers are too many to be states. Twins by rounding count once."""
    lowest = distinct[: 100 * numerals.MOST_UNBINNED_VALUES]
    return (
        len(np.unique(rounding.canonical(lowest[np.isfinite(lowest)])))
        > numerals.MOST_UNBINNED_VALUES
    )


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


def _report_undeclared(name: str, found: tuple[Any, ...], rare: tuple[str, ...]) -> None:
    if found or rare:
        what = [listing(found)] * bool(found) + [f"{len(rare):,} rare text(s)"] * bool(rare)
        warn(
            f"Column {name!r} holds {' and '.join(what)} among its numbers. These are special "
            "values, outside its order and sign. "
            + advice("To confirm that, list them in {special_values} or {missing_values}.")
        )


def _report_spellings(variable: Variable) -> None:
    spellings: dict[Any, list] = {}
    for value in variable.states[: variable.n_levels]:
        spellings.setdefault(cells.meaning(value), []).append(value)
    if alike := [value for group in spellings.values() if len(group) > 1 for value in group]:
        warn(
            f"Column {variable.name!r} has states that differ only in case, spacing or format: "
            f"{listing(alike)}. "
            + advice("They are kept apart; to merge them, declare the column's {levels}.")
        )
