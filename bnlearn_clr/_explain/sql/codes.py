"""A variable's `Coding` in SQL: from a raw cell of any type to its code, or NULL."""

import math
import re
import sys
from dataclasses import dataclass
from functools import cache

from bnlearn_clr._data.variable import UNKNOWN, Variable
from bnlearn_clr._explain.sql.dialects import Dialect

_LONG_INTEGER = 2**53  # from here on, one double stands for several integers


@dataclass(frozen=True)
class ColumnSQL:
    """Three steps, each by the names of its results: cell to text, text to number, both to code."""

    variable: Variable
    node: int
    dialect: Dialect

    @property
    def name(self) -> str:
        """A name that needs no quotes, and that no other column has."""
        return f"x{self.node}_{re.sub('[^a-z0-9]+', '_', self.variable.name.lower())[:30]}"

    def texts(self, cell: str) -> dict[str, str]:
        return {f"{self.name}_cell": cell, f"{self.name}_word": self.dialect.word(cell)}

    def numbers(self) -> dict[str, str]:
        cell, word, coding = f"{self.name}_cell", f"{self.name}_word", self.variable.coding
        found = {word: word} | ({cell: cell} if self._exact() else {})
        if coding.spots or coding.cuts is not None:
            numeral = self.dialect.numeral(cell, word, self.variable.duration)
            truth = f"WHEN {word} = 'true' THEN 1 WHEN {word} = 'false' THEN 0"
            found[f"{self.name}_number"] = f"CASE {numeral} {truth} END"
        return found

    def code(self) -> dict[str, str]:
        coding, string = self.variable.coding, self.dialect.string
        text, word = self.dialect.text(f"{self.name}_cell"), f"{self.name}_word"
        rules = [
            (f"{word} = ''", coding.blank),
            *((f"{text} = {string(key)}", code) for key, code in self._exact().items()),
            *((f"{word} = {string(key)}", code) for key, code in self._folded().items()),
            *self._number_rules(),
            *([] if coding.other == UNKNOWN else [(self._is_doubtful(word), UNKNOWN)]),
        ]
        cases = "".join(f"\n  WHEN {test} THEN {_literal(code)}" for test, code in rules)
        # The cast gives a type to a CASE whose every result is NULL.
        return {self.name: f"CAST(CASE{cases}\n  ELSE {_literal(coding.other)} END AS INTEGER)"}

    def _folded(self) -> dict[str, int]:
        """The names of bins are left out: they are no raw values."""
        variable = self.variable
        first = 0 if variable.edges is None else variable.n_levels
        return {key: code for key, code in variable.coding.folded.items() if not 0 <= code < first}

    def _exact(self) -> dict[str, int]:
        """The values that neither a word nor a number would find."""
        folded = self.variable.coding.folded
        return {
            str(key): code
            for key, code in self.variable.coding.exact.items()
            if (isinstance(key, str) and not (key.isascii() and folded.get(key.lower()) == code))
            or (isinstance(key, int) and abs(key) >= _LONG_INTEGER)
        }

    def _number_rules(self) -> list[tuple[str, int]]:
        coding, exactly = self.variable.coding, self.dialect.threshold
        number, longs = f"{self.name}_number", self._exact()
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

    def _is_doubtful(self, word: str) -> str:
        """Whether Python, which folds more than SQL can, might find a state for this word.

        Such a word must not go to the state for all other values. It is a date, or holds unusual
        spaces, or a letter beyond ASCII whose other case some state has.
        """
        letters = set("".join(self.variable.coding.folded)) | {" "}
        odd = "".join(
            letter for letter, folded in _foldable().items() if letters.issuperset(folded)
        )
        patterns = f"{word} LIKE '%  %' OR {word} LIKE '____-__-__%'"
        return f"{patterns} OR {self.dialect.holds_any(word, odd)}"


@cache
def _foldable() -> dict[str, str]:
    """The characters that `cells.meaning` changes and SQL's LOWER may not, and what they become."""
    characters = map(chr, range(sys.maxunicode + 1))
    folds = ((c, " " if c.isspace() else c.casefold()) for c in characters)
    return {c: folded for c, folded in folds if c != folded and not "A" <= c <= "Z"}


def _literal(code: int) -> str:
    return "NULL" if code == UNKNOWN else str(code)
