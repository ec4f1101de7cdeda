"""A node's states, and the way from a column's cells to their codes."""

from collections.abc import Container
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bnlearn_clr._core.messages import DataWarning, InputError, advice, listing, warn
from bnlearn_clr._data import cells, ranges, rounding, special, times
from bnlearn_clr._data.coding import Coding, spots
from bnlearn_clr._data.horizon import Horizon

UNKNOWN = -1
"""The code of a cell that is summed out."""

NOT_CHOSEN = "not chosen"
"""The one state of a column that `max_columns` left out."""

_FULL_PRECISION = (np.dtype(float), np.dtype(object))
_EXACT_INTEGERS = (-(2.0**53), 2.0**53)


@dataclass(frozen=True)
class Variable:
    """A discrete variable.

    The `states` are its levels, and then those outside any order: with `has_pool`, one for rare and
    new values; the `special_values`; and with `has_blank`, one for a blank.

    `edges` are the cuts of a binned number, closed on the right. With `snaps`, a number that is not
    a state goes to the nearest one. An `ignored` column has one state, whatever its cells hold; an
    export pads it with a second, and then it has `aliases`. The numbers of a `duration` are days.

    A number's `training_range` is its lowest and highest finite value, and one beyond its
    `plausible_range` draws a warning. A file of format 1 has neither, and a node whose intervals
    were read from a network file has only the second.

    A class has `labels` if the user's own cannot be states, as the intervals of `pd.cut` cannot.
    Where an export renamed the states, the `aliases` are what the data call them. Where values
    share a state, `members` pairs each of them with its code.

    A `hidden` node is the default classifier's own. It is no column, and no new row shows it. A
    class with a `horizon` says whether the event, its last state, has come by then.
    """

    name: str
    states: tuple[Any, ...]
    ordered: bool = False
    edges: tuple[float, ...] | None = None
    has_blank: bool = False
    missing_values: tuple[Any, ...] = ()
    snaps: bool = False
    ignored: bool = False
    training_range: tuple[float, float] | None = None
    plausible_range: tuple[float, float] | None = None
    special_values: tuple[Any, ...] = ()
    has_pool: bool = False
    duration: bool = False
    labels: tuple[Any, ...] | None = None
    aliases: tuple[Any, ...] = ()
    hidden: bool = False
    members: tuple[tuple[Any, int], ...] = ()
    horizon: Horizon | None = None

    @property
    def size(self) -> int:
        return len(self.states)

    @property
    def n_outside(self) -> int:
        """The number of states outside the order."""
        return self.has_pool + len(self.special_values) + self.has_blank

    @property
    def n_levels(self) -> int:
        return len(self.states) - self.n_outside

    @property
    def classes(self) -> tuple[Any, ...]:
        """The states, as `predict` gives them."""
        return self.labels or self.states

    @property
    def is_recoded(self) -> bool:
        """Whether it takes more than a list of the states to read its cells."""
        has_others = self.n_outside or self.aliases or self.members or self.is_left_out
        return self.edges is not None or bool(has_others)

    @property
    def is_left_out(self) -> bool:
        return self.ignored and self.states == (NOT_CHOSEN,)

    @property
    def blank_code(self) -> int:
        return self.size - 1 if self.has_blank else UNKNOWN

    @cached_property
    def coding(self) -> Coding:
        """How a cell becomes a code. Scoring code in other languages is written from this."""
        if self.ignored:
            return Coding(0, {}, {}, (), (), None, 0)
        blanks = dict.fromkeys(cells.meanings(self.missing_values), self.blank_code)
        members, codes = [value for value, _ in self.members], [code for _, code in self.members]
        named = {key: codes[place] for key, place in cells.by_meaning(members).items()}
        named |= cells.by_meaning(self.aliases) | cells.by_meaning(self.states)
        keys = self._infinities() | named | blanks
        values, codes = [*members, *self.states], [*codes, *range(self.size)]
        triples = zip(values, cells.meanings(values), codes, strict=True)
        cuts = self.cuts
        return Coding(
            blank=self.blank_code,
            exact={alias: code for code, alias in enumerate(self.aliases)}
            | {value: blanks.get(key, code) for value, key, code in triples},
            folded={key: code for key, code in keys.items() if isinstance(key, str)},
            spots=spots(keys),
            nines=self._nines(),
            cuts=None if cuts is None else tuple(rounding.thresholds(cuts).tolist()),
            other=self.n_levels if self.has_pool else UNKNOWN,
        )

    def encode(self, column: pd.Series, *, quietly: bool = False) -> np.ndarray:
        """Return int16 codes. A value that is new, or far out of range, draws a warning."""
        if self.ignored:
            return np.zeros(len(column), np.int16)
        if self.is_number and not self.duration and times.holds_durations(column):
            raise InputError(
                f"Column {self.name!r} holds durations, but the model was fitted on numbers. "
                "Convert them to the unit of the training rows.",
                column=self.name,
            )
        numbers: np.ndarray | None
        if self.edges is not None and cells.has_number_type(column):
            ends = [end for spot in self.coding.spots for end in spot[:2]]
            numbers = cells.unpacked(column, np.array([*self.edges, *ends, *self.coding.nines]))
            codes = self.coding.of_numbers(numbers)
        else:
            numbers, codes = self._look_up(column, quietly)
        if numbers is not None and not quietly:
            self._warn_of_far(numbers, codes)
        return codes

    def familiar_code(self, cell: Any, dtype: Any) -> int | None:
        """A cell's code, or None unless `encode` would neither clean it nor warn of it.

        That leaves a state as the model spells it, and a number within the training range.
        """
        kind = type(cell)
        if kind not in (str, int, bool) and not (kind is float and dtype in _FULL_PRECISION):
            return None
        if kind is str or self.edges is None:
            return 0 if self.ignored else self.coding.exact.get(cell)
        low, high = self._familiar_range
        return self.coding.of_number(cell) if low <= cell <= high else None

    def find(self, values: list[Any]) -> list[int]:
        """Return the code of each value, which may also be a state's own name."""
        return [self.coding.of_value(value) for value in values]

    def rising(self, sign: int) -> list[int]:
        """The codes of its levels, in the order in which this sign makes its child rise."""
        return [*range(self.n_levels)][::sign]

    def values_of(self, code: int) -> list[Any]:
        """The members of a group, or else the state itself."""
        return [value for value, own in self.members if own == code] or [self.states[code]]

    def decode(self, codes: np.ndarray) -> np.ndarray:
        """Return the states as objects, which keeps their types; `UNKNOWN` gives NA."""
        return np.array([*self.states, pd.NA], object)[codes]

    @cached_property
    def is_number(self) -> bool:
        """Whether the levels stand for rising numbers."""
        levels = self.states[: self.n_levels]
        if self.edges is not None or not (self.ordered and levels):
            return self.edges is not None
        return all(map(cells.is_number, levels)) and list(levels) == sorted(levels)

    @cached_property
    def _familiar_range(self) -> tuple[float, float]:
        if not (self.training_range and self.plausible_range):
            return np.inf, -np.inf
        lows, highs = zip(self.training_range, self.plausible_range, _EXACT_INTEGERS, strict=True)
        return max(lows), min(highs)

    @property
    def cuts(self) -> np.ndarray | None:
        """Where a number passes from one level to the next."""
        if not self.snaps:
            return None if self.edges is None else np.array(self.edges)
        levels = np.array(self.states[: self.n_levels], float)
        return levels[:-1] / 2 + levels[1:] / 2

    def _nines(self) -> tuple[float, ...]:
        """Those that are not already a missing or a special value."""
        if self.training_range is None or self.duration:
            return ()
        reached = *self.training_range, *(self.edges or ())
        declared = cells.meanings((*self.missing_values, *self.special_values))
        far = special.nines_beyond(min(reached), max(reached))
        return tuple(code for code in far if code not in declared)

    def _infinities(self) -> dict[float, int]:
        """Without cuts, the outer levels have to be named."""
        needed = self.is_number and self.cuts is None
        return {-np.inf: 0, np.inf: self.n_levels - 1} if needed else {}

    def _look_up(self, column: pd.Series, quietly: bool) -> tuple[np.ndarray | None, np.ndarray]:
        """Return the rows' numbers, if the levels stand for any, and their codes."""
        index, values = cells.distinct(column, self.name, self.missing_values)
        values = list(map(times.whole_days, values)) if self.duration else values
        found = self.find(values)
        if UNKNOWN in found and not quietly:
            used = np.unique(index[index >= 0])
            if unseen := [
                values[i] for i in used if found[i] == UNKNOWN and not self._is_code(values[i])
            ]:
                self._warn_of_unseen(unseen)
        codes = np.array([*found, self.blank_code], np.int16)[index]
        is_new = any(value not in self.coding.exact for value in values)
        return cells.doubles(values)[index] if self.is_number and is_new else None, codes

    def _is_code(self, value: Any) -> bool:
        return cells.meaning(value) in self.coding.nines

    def _warn_of_unseen(self, values: list[Any]) -> None:
        message = (
            f"Column {self.name!r} holds {listing(values)}, which the model has not seen. Such "
            "cells are summed out, like missing values."
        )
        warn(DataWarning(message, topic=("unseen", self.name)))

    def _warn_of_far(self, numbers: np.ndarray, codes: np.ndarray) -> None:
        if nines := self.coding.nines_in(numbers):
            message = (
                f"Column {self.name!r} holds {listing(nines)}, far from its training values. Such "
                "a code of nines is read as a blank. "
                + advice("If it is a true value, refit with {bins} that reach it.")
            )
            warn(DataWarning(message, topic=("nines", self.name)))
        known = self.training_range, self.plausible_range
        far = ranges.beyond(numbers, *known)
        if far.any() and (far := far & (codes >= 0) & (codes < self.n_levels)).any():
            ranges.warn_of(self.name, numbers[far], *known, self.duration)


def unused_name(word: str, states: Container[Any]) -> str:
    while word in states:
        word = f"({word})"
    return word
