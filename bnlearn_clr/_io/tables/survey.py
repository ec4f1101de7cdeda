"""What a column's raw cells could be, gathered a batch at a time in bounded memory."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from bnlearn_clr._io.tables.dates import read_date
from bnlearn_clr._io.tables.numerals import (
    BLANK_MARKS,
    INTEGER,
    SPREADSHEET_ERRORS,
    STATE_WORDS,
    Numeral,
    read_numeral,
)
from bnlearn_clr._io.tables.spellings import Spellings

BOOLEANS = {"true": True, "false": False}


def distinct(cells: pd.Series) -> Iterator[tuple[Any, int]]:
    """Yield each value that is not NA, with its count, in the order of first appearance."""
    codes, values = pd.factorize(cells)
    return zip(values.tolist(), np.bincount(codes[codes >= 0]).tolist(), strict=True)


class Survey:
    """The evidence about one column. A raw cell is text, or a number that came as one."""

    def __init__(self) -> None:
        self.spellings = Spellings()
        self.blanks = 0
        self.errors: set[str] = set()
        self.has_state_word = False

        self.numbers = 0
        self.accounting = 0
        self.units: set[str] = set()
        self.needs: dict[str, str] = {}  # decimal mark -> a text that no other mark can read
        self.two_way: str | None = None  # a text, such as 1,234, whose value depends on the mark
        self.fractional: set[str] = set()  # the marks under which the column is not integers
        self.largest = 0  # the size of the largest integer

        self.others = 0
        self.first_other: str | None = None
        self.all_boolean = True
        self.day_first = [False, True]  # the orders under which all the others are dates
        self.two_way_date: str | None = None

    def add(self, cells: pd.Series) -> None:
        """Take in a batch."""
        if cells.dtype.kind in "if":
            count = int(cells.count())
            self.blanks += len(cells) - count
            self.numbers += count
            if cells.dtype.kind == "f":
                self.fractional.update(".,")
            elif count:
                self.largest = max(self.largest, int(cells.max()), -1 - int(cells.min()))
            return
        for value, count in distinct(cells):
            if isinstance(value, str):
                self.add_text(value, count)
            else:
                self.numbers += count
                self._add_readings(dict.fromkeys(".,", text := str(value)))
                self.spellings.add(text, count)

    def merge(self, later: "Survey") -> None:
        """Take in the evidence of the rows that follow."""
        self.spellings.merge(later.spellings)
        self.blanks += later.blanks
        self.errors |= later.errors
        self.has_state_word |= later.has_state_word

        self.numbers += later.numbers
        self.accounting += later.accounting
        self.units |= later.units
        for mark, text in later.needs.items():
            self.needs.setdefault(mark, text)
        self.two_way = self.two_way or later.two_way
        self.fractional |= later.fractional
        self.largest = max(self.largest, later.largest)

        self.others += later.others
        self.first_other = self.first_other or later.first_other
        self.all_boolean &= later.all_boolean
        self.day_first = [order for order in self.day_first if order in later.day_first]
        self.two_way_date = self.two_way_date or later.two_way_date

    def add_text(self, raw: str, count: int) -> None:
        text = raw.strip()
        if not text:
            self.blanks += count
            return
        self.spellings.add(raw, count)
        lower = text.lower()
        if lower in BLANK_MARKS:
            self.blanks += count
            self.has_state_word |= lower in STATE_WORDS
            if lower in SPREADSHEET_ERRORS:
                self.errors.add(text)
        elif numeral := read_numeral(text):
            self._add_numeral(text, numeral, count)
        else:
            self.others += count
            self.first_other = self.first_other or text
            self.all_boolean &= lower in BOOLEANS
            if self.day_first:
                self._add_date(text)

    def _add_numeral(self, text: str, numeral: Numeral, count: int) -> None:
        self.numbers += count
        self.accounting += count * numeral.is_accounting
        if numeral.unit:
            self.units.add(numeral.unit)
        readings = numeral.readings
        if len(readings) == 1:
            self.needs.setdefault(next(iter(readings)), text)
        elif readings["."] != readings[","]:
            self.two_way = self.two_way or text
        self._add_readings(readings)

    def _add_readings(self, readings: dict[str, str]) -> None:
        for mark, plain in readings.items():
            if mark not in self.fractional and INTEGER.fullmatch(plain):
                self.largest = max(self.largest, abs(int(plain)))
            else:
                self.fractional.add(mark)

    def _add_date(self, text: str) -> None:
        moments = {order: read_date(text, order) for order in self.day_first}
        self.day_first = [order for order, moment in moments.items() if moment]
        if len(self.day_first) == 2 and moments[False] != moments[True]:
            self.two_way_date = self.two_way_date or text

    def is_numeric(self, decimal: str | None) -> bool:
        """Say whether one decimal mark, the given one if any, reads every cell as a number."""
        marks = {*self.needs, decimal} - {None}
        # Brackets make a number negative only beside numbers that have none.
        has_plain = self.numbers > self.accounting
        return has_plain and not self.others and len(marks) <= 1 and len(self.units) <= 1
