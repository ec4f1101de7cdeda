"""What the readers share in order to read several files as one table."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from bnlearn_clr._core.messages import InputError, listing, message_of

PIECE_CELLS = 2**23
"""A larger file is cut. That is 64 MiB of numbers, and several times as much of text."""

Each = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]
"""Like `map`, but perhaps on other machines."""


@dataclass(frozen=True)
class Piece:
    """Some rows of one file. `read` takes the names of columns, and may run in another process."""

    path: Path
    n_rows: int
    read: Callable[[Sequence[str]], pd.DataFrame]


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Name the file in whatever is refused inside the block."""
    try:
        yield
    except InputError as error:  # callers read its fields
        error.args = (f"Cannot read {path}. " + message_of(error),)
        raise
    except ValueError as error:
        raise ValueError(f"Cannot read {path}. " + message_of(error)) from error.__cause__


def require_same_columns(columns: Iterable[tuple[Path, Iterable[str]]]) -> None:
    """The order of the columns may differ."""
    (first, expected), *others = ((path, list(names)) for path, names in columns)
    for path, names in others:
        faults = [
            f"{verb} {listing(odd)}"
            for verb, these, those in (("lacks", expected, names), ("adds", names, expected))
            if (odd := [name for name in these if name not in those])
        ]
        if faults:
            raise ValueError(
                f"The parts have different columns: beside {first}, {path} {' and '.join(faults)}. "
                "Each part needs the same names, and the folder may hold no other table."
            )
