"""Where the three engines differ. Each method returns a piece of SQL."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

_NUMERAL = "^[-+]?(([0-9]+[.]?[0-9]*|[.][0-9]+)(e[-+]?[0-9]+)?|inf|infinity)$"
_LARGEST_POWER = 62  # of two, that an integer literal holds


class Dialect(ABC):
    name: ClassVar[str]
    most_columns: ClassVar[float]
    greatest: ClassVar[str] = "GREATEST"
    fence: ClassVar[str] = ""
    """Ends a subquery, so that the planner does not paste its expressions into each use of them."""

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

    def word(self, cell: str) -> str:
        """A cell of any type as trimmed text in lower case. NULL and NaN give empty text."""
        return f"COALESCE(LOWER(TRIM({self.text(cell)})), '')"

    @abstractmethod
    def text(self, cell: str) -> str:
        """A cell of any type as text that compares byte by byte. NaN gives NULL."""

    @abstractmethod
    def numeral(self, cell: str, word: str, is_duration: bool) -> str:
        """The WHEN clauses that read a cell of any type as a double. A duration is its days."""

    def holds_any(self, word: str, characters: str) -> str:
        return f"TRANSLATE({word}, {self.string(characters)}, '') <> {word}"

    def look_up(self, codes: Sequence[str], values: np.ndarray) -> str:
        """The entry of `values`, which has an axis for each of `codes`."""
        entries = ", ".join(map(self.number, values.ravel()))
        return f"(CAST(ARRAY[{entries}] AS FLOAT8[]))[1 + {_place(codes, values.shape)}]"


class SQLite(Dialect):
    name = "sqlite"
    most_columns = 2_000
    greatest = "MAX"
    fence = "LIMIT -1 OFFSET 0"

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
            f"WHEN LTRIM({word}, '+') IN ('inf', 'infinity') THEN 9e999 "
            f"WHEN {word} IN ('-inf', '-infinity') THEN -9e999"
        )

    def holds_any(self, word: str, characters: str) -> str:
        return f"{word} GLOB {self.string(f'*[{characters}]*')}"

    def look_up(self, codes: Sequence[str], values: np.ndarray) -> str:
        """There are no arrays, and the parser's stack is short: so at most two CASEs are nested."""
        half = (len(codes) + 1) // 2
        rows = values.reshape(-1, *values.shape[half:])
        entries = (self.look_up([_place(codes[half:], row.shape)], row.ravel()) if row.ndim
                   else repr(float(row)) for row in rows)  # fmt: skip
        cases = " ".join(f"WHEN {place} THEN {entry}" for place, entry in enumerate(entries))
        return f"CASE {_place(codes[:half], values.shape[:half])} {cases} END"


class DuckDB(Dialect):
    name = "duckdb"
    most_columns = math.inf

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


class Postgres(Dialect):
    name = "postgres"
    most_columns = 1_664
    fence = "OFFSET 0"

    def identity(self, name: str) -> bytes:
        return name.encode()[:63].decode(errors="ignore").encode()

    def string(self, text: str) -> str:
        """Only in an escape string does a backslash mean the same under every setting."""
        plain = super().string(text)
        return "E" + plain.replace("\\", "\\\\") if "\\" in text else plain

    def text(self, cell: str) -> str:
        text = f"CAST({cell} AS TEXT)"
        is_number = f"PG_TYPEOF({cell}) IN ('float4', 'float8', 'numeric')"
        return f"CASE WHEN {is_number} THEN NULLIF({text}, 'NaN') ELSE {text} END COLLATE \"C\""

    def numeral(self, cell: str, word: str, is_duration: bool) -> str:
        days = f"CAST(EXTRACT(EPOCH FROM CAST({word} AS INTERVAL)) AS FLOAT8) / 86400"
        is_interval = f"PG_TYPEOF({cell}) = CAST('interval' AS REGTYPE) AND {word} <> ''"
        interval = f" WHEN {is_interval} THEN {days}" * is_duration
        return f"WHEN {word} ~ '{_NUMERAL}' THEN CAST({word} AS FLOAT8){interval}"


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
