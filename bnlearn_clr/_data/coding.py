"""From a raw value to its code, as look-ups and comparisons that any language can repeat."""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

import numpy as np

from bnlearn_clr._core.kernels.columns import bins_of
from bnlearn_clr._data import cells, rounding

_MANY_ROWS = 2**16  # where the kernel repays loading it

Spot = tuple[float, float, int]
"""The numbers from a low to a high one, both included, and their code."""


@dataclass(frozen=True)
class Coding:
    """The first of these that applies gives a cell's code.

    1. A null, NaN or empty text is `blank`.
    2. A key of `exact` has its code.
    3. Text is replaced by its `cells.meaning`. If that is text too, and in `folded`, it has that
       code.
    4. A number in one of the `spots` has that code. They rise, and do not overlap.
    5. One of the `nines` is `blank`.
    6. With `cuts`, a number's code is how many of them it exceeds.
    7. Anything else is `other`.

    The tolerance for rounding is already in `spots` and `cuts`.
    """

    blank: int
    exact: Mapping[Any, int]
    folded: Mapping[str, int]
    spots: tuple[Spot, ...]
    nines: tuple[float, ...]
    cuts: tuple[float, ...] | None
    other: int

    def of_value(self, value: Any) -> int:
        """`value` is `cells.plain`, and no null."""
        if value in self.exact:
            return self.exact[value]
        key = cells.meaning(value)
        if not cells.is_number(key):
            return self.blank if key == "" else self.folded.get(key, self.other)
        return self.of_number(key)

    def of_number(self, number: float) -> int:
        """Steps 4 to 7."""
        place = bisect_right(self.spots, number, key=itemgetter(0))
        if place and number <= self.spots[place - 1][1]:
            return self.spots[place - 1][2]
        if number in self.nines:
            return self.blank
        return self.other if self.cuts is None else bisect_left(self.cuts, number)

    def of_numbers(self, numbers: np.ndarray) -> np.ndarray:
        """The same for many doubles at once, where there are `cuts`."""
        codes = binned(numbers, np.array(self.cuts or (), float), self.blank)
        for code in self.nines_in(numbers):
            codes[numbers == code] = self.blank
        for low, high, code in self.spots:
            codes[(low <= numbers) & (numbers <= high)] = code
        return codes

    def nines_in(self, numbers: np.ndarray) -> list[float]:
        low, high = (
            np.fmin.reduce(numbers, initial=np.inf),
            np.fmax.reduce(numbers, initial=-np.inf),
        )
        return [code for code in self.nines if low <= code <= high and (numbers == code).any()]


def binned(numbers: np.ndarray, cuts: np.ndarray, blank: int) -> np.ndarray:
    """How many of the rising cuts each number exceeds, or `blank` for NaN."""
    if len(numbers) > _MANY_ROWS and len(cuts):
        return bins_of(numbers, cuts, blank)
    codes = cuts.searchsorted(numbers).astype(np.int16)
    codes[np.isnan(numbers)] = blank
    return codes


def spots(codes: Mapping[Any, int]) -> tuple[Spot, ...]:
    """Widen the numbers among these meanings. An integer that no double equals has no spot."""
    numbers = sorted(key for key in codes if cells.is_number(key) and _is_double(key))
    lows, highs = (ends.tolist() for ends in rounding.state_spans(numbers))
    found = []
    for place, (number, low, high) in enumerate(zip(numbers, lows, highs, strict=True)):
        near = slice(max(place - 1, 0), place + 2)
        neighbours = zip(lows[near], highs[near], strict=True)
        if sum(start <= high and low <= end for start, end in neighbours) > 1:
            low = high = float(number)  # such small differences matter here
        found.append((low, high, codes[number]))
    return tuple(found)


def _is_double(number: float) -> bool:
    return isinstance(number, float) or (abs(number) < 2**1023 and float(number) == number)
