"""Where the three engines differ. Each method returns a piece of SQL."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from string import ascii_lowercase, ascii_uppercase
from typing import ClassVar

import numpy as np

from bnlearn_clr._explain.sql.steps import chained

Ranges = Sequence[tuple[int, int]]
"""Of code points, with both ends included."""

_NUMERAL = "^[-+]?(([0-9]+[.]?[0-9]*|[.][0-9]+)(e[-+]?[0-9]+)?|inf|infinity)$"
_USUAL_NUMERAL = "^[-+]?([0-9]+[.]?[0-9]*(e[-+]?[0-9][0-9]?)?|inf|infinity)$"
_LARGEST_POWER = 62  # of two, that an integer literal holds
_LONGEST_CASE = 64
_WIDTH = 24  # characters of a double with all its digits


class Dialect(ABC):
    name: ClassVar[str]
    most_columns: ClassVar[float]
    array: ClassVar[str]
    escape: ClassVar[str]
    greatest: ClassVar[str] = "GREATEST"
    fence: ClassVar[str] = ""
    """Ends a subquery, so that the planner does not paste its expressions into each use of them."""
    row_by_row: ClassVar[bool] = True
    """Whether a subquery can sum out each row's blanks. If not, all rows go through at once."""
    nests_windows: ClassVar[bool] = True
    """Whether a window function may stand under hundreds of subqueries."""

    def identifier(self, name: str) -> str:
        return '"' + _writable(name).replace('"', '""') + '"'

    def identity(self, name: str) -> bytes:
        """Equal for names that the engine cannot tell apart."""
        return name.encode().lower()

    def string(self, text: str) -> str:
        return "'" + _writable(text).replace("'", "''") + "'"

    def number(self, value: float) -> str:
        """A double, to within its last bit. With no exponent, DuckDB would read a decimal."""
        text = repr(float(value))
        return text if "e" in text else f"{text}e0"

    def threshold(self, value: float) -> str:
        """Exactly this double, which may be infinite."""
        return self.number(value) if math.isfinite(value) else f"CAST('{value}' AS FLOAT8)"

    @abstractmethod
    def text(self, cell: str) -> str:
        """A cell of any type as text that compares byte by byte. NaN gives NULL."""

    @abstractmethod
    def numeral(self, cell: str, word: str, is_duration: bool) -> str:
        """The WHEN clauses that read a cell of any type as a double. A duration is its days."""

    def holds_any(self, text: str, ranges: Ranges) -> str:
        return f"{text} ~ {self.string(self._class(ranges))}"

    def folded(self, text: str, folds: Mapping[str, str]) -> str:
        """Replace these characters, put ASCII in lower case, and leave one space between words."""
        for new in sorted({*folds.values()}, reverse=True):
            ranges = [(ord(old), ord(old)) for old in folds if folds[old] == new]
            pattern = self.string(self._class(ranges))
            text = f"REGEXP_REPLACE({text}, {pattern}, {self.string(new)}, 'g')"
        lowered = f"TRANSLATE({text}, '{ascii_uppercase}', '{ascii_lowercase}')"
        return f"TRIM(REGEXP_REPLACE({lowered}, ' +', ' ', 'g'))"

    def look_up(self, codes: Sequence[str], values: np.ndarray) -> str:
        """The entry of `values`, which has an axis for each of `codes`."""
        entries = self.array.format(", ".join(map(repr, values.ravel().tolist())))
        return f"(CAST('{entries}' AS FLOAT8[]))[1 + {_place(codes, values.shape)}]"

    def seldom(self, query: str) -> str:
        """The one value of a subquery that few rows need."""
        return f"(\n{query}\n)"

    def packed(self, values: Sequence[str]) -> str:
        """Several doubles as one value, which is all that a subquery can give."""
        return f"ARRAY[{', '.join(values)}]"

    def unpacked(self, packed: str, place: int) -> str:
        return f"{packed}[{place + 1}]"

    def _class(self, ranges: Ranges) -> str:
        """In ASCII, so that the query suits a database in any encoding."""
        ends = (dict.fromkeys(map(self.escape.format, own)) for own in ranges)
        return f"[{''.join(map('-'.join, ends))}]"


class SQLite(Dialect):
    name = "sqlite"
    most_columns = 2_000
    greatest = "MAX"
    fence = "LIMIT -1 OFFSET 0"
    nests_windows = False

    def threshold(self, value: float) -> str:
        """SQLite may misread a decimal's last bit, so give an integer and powers of two."""
        if math.isinf(value):
            return "9e999" if value > 0 else "-9e999"
        if abs(value) < 2**30 and (value * 2**6).is_integer():
            return repr(float(value))
        fraction, exponent = math.frexp(value)
        whole, rest = divmod(abs(exponent - 53), _LARGEST_POWER)
        operator = " * " if exponent > 53 else " / "
        powers = "".join(f"{operator}{2**power}" for power in [rest, *[_LARGEST_POWER] * whole])
        return f"/* {value:.7g} */ CAST({int(fraction * 2**53)} AS REAL){powers}"

    def text(self, cell: str) -> str:
        return f"CAST({cell} AS TEXT) COLLATE BINARY"

    def numeral(self, cell: str, word: str, is_duration: bool) -> str:
        # The comparison converts text only if all of it is a number, whereas CAST reads "?" as 0.
        return (
            f"WHEN CAST({cell} AS NUMERIC) = {cell} THEN CAST({cell} AS REAL) "
            f"WHEN CAST({word} AS NUMERIC) = {word} THEN CAST({word} AS REAL) "
            f"WHEN LTRIM({word}, '+') IN ('inf', 'infinity') THEN 9e999 "
            f"WHEN {word} IN ('-inf', '-infinity') THEN -9e999"
        )

    def holds_any(self, text: str, ranges: Ranges) -> str:
        ends = " || ".join(f"CHAR({low}, 45, {high})" for low, high in ranges)
        return f"{text} GLOB '*[' || {ends} || ']*'"

    def folded(self, text: str, folds: Mapping[str, str]) -> str:
        """A loop, because the parser's stack is too short to nest so many calls."""
        pairs = enumerate(folds.items())
        rows = ", ".join(f"({i}, {ord(old)}, {self.string(new)})" for i, (old, new) in pairs)
        # No tab is left, so one can mark each space, and show which spaces follow another.
        marked = "REPLACE(w, ' ', CHAR(32, 9))"
        return (
            f"(WITH RECURSIVE folds(i, a, b) AS (VALUES {rows}), words(i, w) AS (SELECT 0, "
            f"LOWER({text}) UNION ALL SELECT i + 1, REPLACE(w, CHAR(a), b) FROM words JOIN folds "
            f"USING (i)) SELECT TRIM(REPLACE(REPLACE({marked}, CHAR(9, 32), ''), CHAR(9), '')) "
            f"FROM words WHERE i = {len(folds)})"
        )

    def look_up(self, codes: Sequence[str], values: np.ndarray) -> str:
        """There are no arrays, and a CASE tries each entry in turn. A blob can be cut anywhere."""
        place, entries = _place(codes, values.shape), values.ravel().tolist()
        if len(entries) <= _LONGEST_CASE:
            cases = " ".join(f"WHEN {i} THEN {entry!r}" for i, entry in enumerate(entries))
            return f"CASE {place} {cases} END"
        text = "".join(f"{entry:+.16e}".ljust(_WIDTH, ",") for entry in entries)
        width = f"({_WIDTH} * LENGTH(CAST(',' AS BLOB)))"  # the database may be in UTF-16
        return f"CAST(SUBSTR(CAST('{text}' AS BLOB), 1 + {width} * ({place}), {width}) AS REAL)"

    def packed(self, values: Sequence[str]) -> str:
        return chained([f"PRINTF('%{_WIDTH}.16e', {value})" for value in values], " || ")

    def unpacked(self, packed: str, place: int) -> str:
        return f"CAST(SUBSTR({packed}, {1 + _WIDTH * place}, {_WIDTH}) AS REAL)"


class DuckDB(Dialect):
    name = "duckdb"
    most_columns = math.inf
    array = "[{}]"
    escape = r"\x{{{:x}}}"
    row_by_row = False

    def text(self, cell: str) -> str:
        text = f"CAST({cell} AS TEXT)"
        is_nan = f"TYPEOF({cell}) IN ('FLOAT', 'DOUBLE') AND {text} LIKE '%nan'"
        return f"CASE WHEN {is_nan} THEN NULL ELSE {text} END COLLATE C"

    def numeral(self, cell: str, word: str, is_duration: bool) -> str:
        days = f"EPOCH(TRY_CAST({word} AS INTERVAL)) / 86400"
        interval = f" WHEN TYPEOF({cell}) = 'INTERVAL' THEN {days}" * is_duration
        return (
            f"WHEN REGEXP_MATCHES({word}, '{_NUMERAL}') THEN TRY_CAST({word} AS DOUBLE){interval}"
        )

    def holds_any(self, text: str, ranges: Ranges) -> str:
        return f"REGEXP_MATCHES({text}, '{self._class(ranges)}')"


class Postgres(Dialect):
    name = "postgres"
    most_columns = 1_664
    array = "{{{}}}"
    escape = r"\x{:x}"
    fence = "OFFSET 0"

    def identity(self, name: str) -> bytes:
        return name.encode()[:63].decode(errors="ignore").encode()

    def string(self, text: str) -> str:
        """Only in an escape string does a backslash mean the same under every setting."""
        plain = super().string(text)
        return "E" + plain.replace("\\", "\\\\") if "\\" in text else plain

    def seldom(self, query: str) -> str:
        """The planner would charge every row for it, and so compile it for up to a minute. It
        charges almost nothing for the first of a billion rows, which in fact never come."""
        never = "FROM GENERATE_SERIES(1, 1000000000) WHERE CURRENT_DATE IS NULL"
        return f"(SELECT CAST(NULL AS FLOAT8[]) {never} UNION ALL (\n{query}\n) LIMIT 1)"

    def text(self, cell: str) -> str:
        text = f"CAST({cell} AS TEXT)"
        is_number = f"PG_TYPEOF({cell}) IN ('float4', 'float8', 'numeric')"
        return f"CASE WHEN {is_number} THEN NULLIF({text}, 'NaN') ELSE {text} END COLLATE \"C\""

    def numeral(self, cell: str, word: str, is_duration: bool) -> str:
        days = f"CAST(EXTRACT(EPOCH FROM CAST({word} AS INTERVAL)) AS FLOAT8) / 86400"
        is_interval = f"PG_TYPEOF({cell}) = CAST('interval' AS REGTYPE) AND {word} <> ''"
        interval = f" WHEN {is_interval} THEN {days}" * is_duration
        is_usual = f"{word} ~ '{_USUAL_NUMERAL}' AND LENGTH({word}) < 200"
        return (
            f"WHEN {is_usual} THEN CAST({word} AS FLOAT8) "
            f"WHEN {word} ~ '{_NUMERAL}' THEN {self._extreme(word)}{interval}"
        )

    def _extreme(self, word: str) -> str:
        """A cast would fail the query where Python rounds to infinity or to 0.

        The power of ten of the first digit tells which, and at the very edge NUMERIC does.
        """
        whole = f"LENGTH(SUBSTRING({word} FROM '^[-+]?([0-9]*)'))"
        zeros = f"LENGTH(REPLACE(SUBSTRING({word} FROM '^[-+]?([0.]*)'), '.', ''))"
        exponent = f"COALESCE(CAST(SUBSTRING({word} FROM 'e([-+]?[0-9]+)') AS NUMERIC), 0)"
        power, size = f"{whole} - {zeros} + {exponent}", f"ABS(CAST({word} AS NUMERIC))"
        infinity = f"CAST(SUBSTRING({word} FROM '^-?') || 'Infinity' AS FLOAT8)"
        return (
            f"CASE WHEN {word} !~ '^[^e]*[1-9]' OR {power} < -330 THEN 0 "
            f"WHEN {power} > 310 THEN {infinity} WHEN {size} < 2.4703282292062328e-324 THEN 0 "
            f"WHEN {size} > 1.7976931348623158e308 THEN {infinity} ELSE CAST({word} AS FLOAT8) END"
        )


DIALECTS = {kind.name: kind() for kind in (SQLite, DuckDB, Postgres)}


def _place(codes: Sequence[str], shape: Sequence[int]) -> str:
    """The position of a cell in a flat table."""
    strides = (math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
    pairs = zip(codes, strides, strict=True)
    return " + ".join(code if stride == 1 else f"{stride} * {code}" for code, stride in pairs)


def _writable(text: str) -> str:
    if any(character == "\0" or "\ud800" <= character <= "\udfff" for character in text):
        raise ValueError(
            f"SQL cannot hold {text!r}, which has a NUL or a lone surrogate. Rename it and refit, "
            "or export a calculator (.html)."
        )
    return text
