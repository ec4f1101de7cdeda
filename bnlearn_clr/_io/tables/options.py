"""What a user may say about a file, checked once."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from numbers import Integral
from types import ModuleType

from bnlearn_clr._core.messages import advice, unknown
from bnlearn_clr._data.spelling import near_names


@dataclass(frozen=True)
class ReadOptions:
    """The arguments of `read_table`. None leaves the choice to the reader."""

    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    header_row: int | None = None
    sheet: str | int | None = None
    text_columns: tuple[str, ...] = ()
    needed: frozenset[str] | None = None
    elsewhere: tuple[str, ...] = ()  # the columns that a part's path gives
    keeps_totals: bool = False  # for run folders whose fits took that row for a case

    def __post_init__(self) -> None:
        mark = self.delimiter
        if mark is not None and (not isinstance(mark, str) or len(mark) != 1 or mark in '"\r\n\0'):
            raise ValueError(f"delimiter must be one character, such as ';', not {mark!r}.")
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"decimal must be '.' or ',', not {self.decimal!r}.")
        if self.header_row is not None and not is_count(self.header_row):
            raise ValueError(
                advice("{header_row} counts from 1, ") + f"so it cannot be {self.header_row!r}."
            )
        if self.encoding is not None:
            try:
                "a".encode(self.encoding)
            except (LookupError, TypeError):
                known = ["utf-8", "utf-16", "cp1250", "cp1251", "cp1252", "shift_jis", "gbk"]
                raise unknown("encoding", self.encoding, known) from None

    def is_text(self, name: str) -> bool:
        """A column that nobody needs is left as text, so that nothing in it can stop the read."""
        return name in self.text_columns or (self.needed is not None and name not in self.needed)

    def checked_names(self, names: Sequence[str]) -> list[str]:
        """Respell the names of `needed` columns, and refuse a text column that the file lacks."""
        needed = self.needed or frozenset()
        free = [name for name in names if name in needed or name not in self.text_columns]
        respelled = near_names(needed, free)
        names = [respelled.get(name, name) for name in names]
        for name in self.text_columns:
            if name not in names and name not in self.elsewhere:
                raise unknown("column", name, [*names, *self.elsewhere])
        return names


def is_count(value: object) -> bool:
    """Say whether a value is a whole number from 1 up."""
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= 1


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional library, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise ValueError(
            f"This format needs {module.partition('.')[0]}. "
            f'Install it with: pip install "bnlearn-clr[{extra}]"'
        ) from error
