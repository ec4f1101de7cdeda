"""A variable's `Coding` in SQL: from a raw cell of any type to its code.

A cell that is to be summed out has the code NULL.
"""

import math
import re
import sys
import unicodedata
from dataclasses import dataclass
from functools import cache, cached_property

from bnlearn_clr._data import cells
from bnlearn_clr._data.variable import UNKNOWN, Variable
from bnlearn_clr._explain.sql.dialects import Dialect, Ranges
from bnlearn_clr._explain.sql.steps import Step, passed

DOUBTFUL = -1
"""The code of a spelling that only Python can read. Its row gets no answer."""

_LONG_INTEGER = 2**53  # from here on, one double stands for several integers
_UNUSUAL = [(1, 31), (127, sys.maxunicode)]  # all but printable ASCII
_DATE = re.compile(r"\d{4}-\d\d-\d\d")


@dataclass(frozen=True)
class ColumnSQL:
    """Four steps: a cell's text, its word, its number, and from all three its code."""

    variable: Variable
    node: int
    dialect: Dialect

    @property
    def name(self) -> str:
        """A name that needs no quotes, and that no other column has."""
        return f"x{self.node}_{re.sub('[^a-z0-9]+', '_', self.variable.name.lower())[:30]}"

    def steps(self) -> list[Step]:
        cell, text, word = (f"{self.name}_{part}" for part in ("cell", "text", "word"))
        # Qualified, because SQLite takes a quoted name that no column has for a string.
        source = f"source.{self.dialect.identifier(self.variable.name)}"
        numbers = passed([word, cell] if self._exact else [word])
        if self._has_numbers:
            numeral = self.dialect.numeral(cell, word, self.variable.duration)
            truth = f"WHEN {word} = 'true' THEN 1 WHEN {word} = 'false' THEN 0"
            numbers[f"{self.name}_number"] = f"CASE {numeral} {truth} END"
        return [
            {cell: source, text: f"COALESCE({self.dialect.text(source)}, '')"},
            {cell: cell, word: self._word(text)},
            numbers,
            {self.name: self._code(self.dialect.text(cell), word)},
        ]

    @property
    def _has_numbers(self) -> bool:
        return bool(self.variable.coding.spots) or self.variable.coding.cuts is not None

    def _word(self, text: str) -> str:
        """Case and spaces are folded as by `cells.meaning`, wherever that could find a state."""
        letters = {*"".join(self.variable.coding.folded), *" true false infinity"}
        folds = {old: new for old, new in _foldable().items() if letters.issuperset(new)}
        is_unusual = f"({self.dialect.holds_any(text, _UNUSUAL)} OR {text} LIKE '%  %')"
        if found := [self.dialect.string(key) for key in self._exact if not key.isascii()]:
            is_unusual += f" AND {text} NOT IN ({', '.join(found)})"
        folded = self.dialect.folded(text, folds)
        return f"CASE WHEN {is_unusual}\n  THEN {folded}\n  ELSE LOWER(TRIM({text})) END"

    def _code(self, text: str, word: str) -> str:
        coding, string = self.variable.coding, self.dialect.string
        intervals = {k: code for k, code in coding.folded.items() if cells.INTERVAL.fullmatch(k)}
        words = {key: code for key, code in coding.folded.items() if key not in intervals}
        words |= {f"{key} 00:00:00": code for key, code in words.items() if _is_day(key)}
        rules = [
            (f"{word} = ''", coding.blank),
            *((f"{text} = {string(key)}", code) for key, code in self._exact.items()),
            *((f"{word} = {string(key)}", code) for key, code in words.items()),
            *self._number_rules(),
            *((test, None) for test in self._doubts(word)),
        ]
        cases = "".join(f"\n  WHEN {test} THEN {_literal(code)}" for test, code in rules)
        other = _literal(coding.other)
        if intervals:
            whole = f"REPLACE(REPLACE(REPLACE({word}, '.0,', ','), '.0]', ']'), '.0)', ')')"
            named = " ".join(f"WHEN '{key}' THEN {_literal(k)}" for key, k in intervals.items())
            other = f"CASE {whole} {named} ELSE {other} END"
        # The cast gives a type to a CASE whose every result is NULL.
        return f"CAST(CASE{cases}\n  ELSE {other} END AS INTEGER)"

    @cached_property
    def _exact(self) -> dict[str, int]:
        """The values that neither a word nor a number would find, or not quickly."""
        folded = self.variable.coding.folded

        def is_found(key: str, code: int) -> bool:
            word = cells.meaning(key) if cells.INTERVAL.fullmatch(key) else key.lower()
            return key.isascii() and folded.get(word) == code

        return {
            str(key): code
            for key, code in self.variable.coding.exact.items()
            if (isinstance(key, str) and not is_found(key, code))
            or (isinstance(key, int) and abs(key) >= _LONG_INTEGER)
        }

    def _number_rules(self) -> list[tuple[str, int]]:
        coding, exactly = self.variable.coding, self.dialect.threshold
        number, longs = f"{self.name}_number", self._exact
        rules = [
            (f"{number} BETWEEN {exactly(low)} AND {exactly(high)}", code)
            for low, high, code in coding.spots
            if not (_LONG_INTEGER <= abs(low) < math.inf and str(int(low)) in longs)
        ]
        if coding.nines:
            rules += [(f"{number} IN ({', '.join(map(str, coding.nines))})", coding.blank)]
        if coding.cuts is not None:
            rules += [(f"{number} <= {exactly(cut)}", k) for k, cut in enumerate(coding.cuts)]
            rules += [(f"{number} IS NOT NULL", len(coding.cuts))]
        return rules

    def _doubts(self, word: str) -> list[str]:
        """Tests for a word that found no state here, but might in Python.

        It is a date with a T, a zone or a fraction, a duration as text, or another script's digits.
        """
        tests = []
        if any(map(_DATE.match, self.variable.coding.folded)):
            plain = f"{word} NOT LIKE '____-__-__ __:__:__'"
            tests.append(f"{word} LIKE '____-__-_____:__%' AND {plain}")
        if self._has_numbers:
            tests += [f"{word} LIKE '% day%:__:__%'", self.dialect.holds_any(word, _digits())]
        if self.variable.duration:
            tests.append(f"{word} LIKE '% day' OR {word} LIKE '% days'")
        return tests


def _is_day(word: str) -> bool:
    return bool(_DATE.match(word)) and cells.meaning(f"{word} 00:00:00") == word


@cache
def _digits() -> Ranges:
    """Those beyond ASCII, which Python's `float` reads too."""
    points = range(128, sys.maxunicode + 1)
    return [(zero, zero + 9) for zero in points if unicodedata.decimal(chr(zero), None) == 0]


@cache
def _foldable() -> dict[str, str]:
    """The characters that `cells.meaning` changes and SQL's LOWER may not, and what they become."""
    characters = map(chr, range(sys.maxunicode + 1))
    folds = ((c, " " if c.isspace() else c.casefold()) for c in characters)
    return {c: folded for c, folded in folds if c != folded and not "A" <= c <= "Z"}


def _literal(code: int | None) -> str:
    return "NULL" if code == UNKNOWN else str(DOUBTFUL if code is None else code)
