"""What a column's raw cells could be, gathered a batch at a time in bounded memory.

Every reader gives frames of raw cells. A column of objects holds texts and numbers that are still
to be understood. Any other dtype is the one that the file declares, or that pandas has parsed.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bnlearn_clr._data.blank_marks import BLANK_MARKS, SPREADSHEET_ERRORS, STATE_WORDS
from bnlearn_clr._io.tables.dates import read_date
from bnlearn_clr._io.tables.numerals import INTEGER, Numeral, read_numeral
from bnlearn_clr._io.tables.options import ReadOptions
from bnlearn_clr._io.tables.spellings import Spellings

BOOLEANS = {"true": True, "false": False}

_HIGHEST_GRADE = 10


class Survey:
    """The evidence about one column."""

    def __init__(self) -> None:
        self.dtypes: dict[Any, None] = {}  # of the batches that came with one, in their order
        self.has_text = False  # whether any batch came as objects
        self.spellings = Spellings()
        self.blanks = 0
        self.errors: set[str] = set()
        self.has_state_word = False

        self.numbers = 0
        self.closings: Counter[str] = Counter()  # the numbers written as (12) or as 12-
        self.like_grade: str | None = None  # a whole number with a minus after it
        self.units: set[str] = set()
        self.needs: dict[str, str] = {}  # decimal mark -> a text that no other mark can read
        self.two_way: str | None = None  # a text, such as 1,234, whose value depends on the mark
        self.fractional: set[str] = set()  # the marks under which the column is not integers
        self.largest: float = 0  # the size of the largest integer, or parsed number

        self.words = 0
        self.first_word: str | None = None
        self.all_boolean = True
        self.day_first = [False, True]  # the orders under which all the words are dates
        self.two_way_date: str | None = None

    def add(self, cells: pd.Series) -> None:
        """Take in a batch."""
        n_filled = int(cells.count())
        self.blanks += len(cells) - n_filled
        if cells.dtype == object:
            self.has_text |= not cells.empty
            for value, count in _distinct(cells):
                self._add_cell(value, count)
            return
        self.dtypes[cells.dtype] = None
        if isinstance(cells.dtype, pd.StringDtype):
            for text, count in _distinct(cells):
                self.spellings.add(text, count)
        elif n_filled and cells.dtype.kind in "iuf":
            self.largest = max(self.largest, cells.max().item(), -cells.min().item())

    def merge(self, later: "Survey") -> None:
        """Take in the evidence of the rows that follow."""
        self.dtypes |= later.dtypes
        self.has_text |= later.has_text
        self.spellings.merge(later.spellings)
        self.blanks += later.blanks
        self.errors |= later.errors
        self.has_state_word |= later.has_state_word

        self.numbers += later.numbers
        self.closings += later.closings
        self.like_grade = self.like_grade or later.like_grade
        self.units |= later.units
        for mark, text in later.needs.items():
            self.needs.setdefault(mark, text)
        self.two_way = self.two_way or later.two_way
        self.fractional |= later.fractional
        self.largest = max(self.largest, later.largest)

        self.words += later.words
        self.first_word = self.first_word or later.first_word
        self.all_boolean &= later.all_boolean
        self.day_first = [order for order in self.day_first if order in later.day_first]
        self.two_way_date = self.two_way_date or later.two_way_date

    def is_numeric(self, decimal: str | None) -> bool:
        return not self.words and self.has_one_format(decimal)

    def has_one_format(self, decimal: str | None) -> bool:
        """Say whether one decimal mark, the given one if any, reads every numeral as a number."""
        if len({*self.needs, decimal} - {None}) > 1 or len(self.units) > 1:
            return False
        # 2- is a grade on a short scale of whole numbers, and (2) a label if all are written so.
        is_scale = self.largest <= _HIGHEST_GRADE and not (self.fractional or self.units)
        return self.numbers > self.closings.total() and not (is_scale and self.closings["-"])

    def _add_cell(self, value: Any, count: int) -> None:
        self.spellings.add(raw := str(value), count)
        text = raw.strip()
        if not isinstance(value, str):
            self._add_numeral(text, Numeral(dict.fromkeys(".,", text)), count)
        elif not text or text.lower() in BLANK_MARKS:
            self.blanks += count
            self.has_state_word |= text.lower() in STATE_WORDS
            if text.lower() in SPREADSHEET_ERRORS:
                self.errors.add(text)
        elif numeral := read_numeral(text):
            self._add_numeral(text, numeral, count)
        else:
            self._add_word(text, count)

    def _add_numeral(self, text: str, numeral: Numeral, count: int) -> None:
        self.numbers += count
        if numeral.closing:
            self.closings[numeral.closing] += count
        if numeral.closing == "-" and text[:-1].isdigit():
            self.like_grade = self.like_grade or text
        if numeral.unit:
            self.units.add(numeral.unit)
        readings = numeral.readings
        if len(readings) == 1:
            self.needs.setdefault(next(iter(readings)), text)
        elif readings["."] != readings[","]:
            self.two_way = self.two_way or text
        for mark, plain in readings.items():
            if mark not in self.fractional and INTEGER.fullmatch(plain):
                self.largest = max(self.largest, abs(int(plain)))
            else:
                self.fractional.add(mark)

    def _add_word(self, text: str, count: int) -> None:
        self.words += count
        self.first_word = self.first_word or text
        self.all_boolean &= text.lower() in BOOLEANS
        if self.day_first:
            moments = {order: read_date(text, order) for order in self.day_first}
            self.day_first = [order for order, moment in moments.items() if moment]
            if len(self.day_first) == 2 and moments[False] != moments[True]:
                self.two_way_date = self.two_way_date or text


def _distinct(cells: pd.Series) -> Iterator[tuple[Any, int]]:
    """Yield each value that is not NA, with its count, in the order of first appearance."""
    codes, values = pd.factorize(cells)
    return zip(values.tolist(), np.bincount(codes[codes >= 0]).tolist(), strict=True)


@dataclass
class TableSurvey:
    """The evidence about every column, in one or more pieces, which have `n_rows` each."""

    columns: dict[str, Survey]
    n_rows: list[int]


def survey_table(batches: Iterable[pd.DataFrame], options: ReadOptions) -> TableSurvey:
    """Survey one piece. Columns that are to stay text are not looked at."""
    found = TableSurvey({}, [0])
    for cells in batches:
        for name, column in cells.items():
            survey = found.columns.setdefault(name, Survey())
            if not options.is_text(name):
                survey.add(column)
        found.n_rows[0] += len(cells)
    return found


def merged(surveys: Iterable[TableSurvey]) -> TableSurvey:
    """Add up the evidence of pieces that have the same columns."""
    whole = next(surveys := iter(surveys))
    for later in surveys:
        for name, survey in whole.columns.items():
            survey.merge(later.columns[name])
        whole.n_rows += later.n_rows
    return whole
