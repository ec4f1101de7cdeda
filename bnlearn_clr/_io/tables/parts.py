"""A folder of Parquet or CSV parts, as Spark, Dask, Hive and Polars write it, as one table.

The parts are surveyed apart, and the evidence is added up before any column's type or spelling is
settled. So each cell is read as it would be if all the rows were in one file.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pandas as pd

from bnlearn_clr._core.messages import listing, warn
from bnlearn_clr._io.tables import delimited, parquet
from bnlearn_clr._io.tables.columns import typed
from bnlearn_clr._io.tables.options import ReadOptions
from bnlearn_clr._io.tables.pieces import Each, Piece, reading, require_same_columns

# Dask calls its text parts 0.part, and Hive 000000_0.
_TEXT_PART = re.compile(r".*\.(csv|tsv|tab|part)|[^.]*\d[^.]*", re.IGNORECASE)
_UNREAD_PART = re.compile(r".*\.(gz|bz2|xz|zst|zip|snappy|xls[xm]?|arff|orc|avro)", re.IGNORECASE)
_HIVE_BLANK = "__HIVE_DEFAULT_PARTITION__"
_LOGS = ("_delta_log", ".hoodie")
_BLANK_BYTES = b' \r\n"\xef\xbb\xbf'


@dataclass(frozen=True)
class Parts:
    """No piece is empty, and all give their columns the same types."""

    columns: list[str]
    pieces: list[Piece]

    def whole(self) -> pd.DataFrame:
        return pd.concat([piece.read(self.columns) for piece in self.pieces], ignore_index=True)


def find_parts(folder: Path) -> list[Path]:
    """The files that hold rows, with part.2 before part.10. A lone file is its own part."""
    parts, others = [], []
    for file in _files(folder) if folder.is_dir() else [folder]:
        head = _head(file)
        if not head.strip(_BLANK_BYTES) and file.stat().st_size == len(head):
            continue
        if _is_parquet(file) or _TEXT_PART.fullmatch(file.name):
            parts.append(file)
        else:
            others.append(file.name)
    if not parts:
        found = f", only {listing(others, 3)}. Unpack or convert them" if others else ""
        raise ValueError(f"{folder} has no Parquet, CSV or TSV part{found}.")
    if packed := [name for name in others if _UNREAD_PART.fullmatch(name)]:
        raise ValueError(
            f"{folder} holds {listing(packed, 3)}, whose rows would be left out. Unpack or convert "
            "each to Parquet, CSV or TSV, or move it away."
        )
    if others:
        warn(f"Skipped {listing(others, 3)} in {folder}: only Parquet, CSV and TSV are parts.")
    if len(examples := {_is_parquet(part): part.name for part in parts}) > 1:
        raise ValueError(f"{folder} mixes Parquet and text, as in {listing(examples.values())}.")
    return parts


def read_parts(
    folder: Path, each: Each = map, *, text_columns: Iterable[str] = (), **given: Any
) -> Parts:
    """Survey the parts, and keep none of their rows. The options are those of `read_chunks`."""
    options = ReadOptions(text_columns=tuple(text_columns), **given)
    if options.sheet is not None:
        raise ValueError(f"{folder} is not an Excel workbook, so it has no sheet.")
    keys = {path.absolute(): _keys(path.relative_to(folder)) for path in find_parts(folder)}
    require_same_columns(keys.items())
    paths, named = list(keys), next(iter(keys.values()))
    reader = parquet if _is_parquet(paths[0]) else delimited
    stored, pieces = reader.read_pieces(paths, replace(options, elsewhere=tuple(named)), each)
    if not (pieces := [piece for piece in pieces if piece.n_rows]):
        raise ValueError(f"{folder} has no rows.")
    cells = pd.DataFrame([keys[piece.path] for piece in pieces], dtype=object)
    with reading(folder):
        cells = cells.drop(columns=stored, errors="ignore")  # some writers also store them
        values = typed(cells, replace(options, decimal="."))
    return Parts(
        [*stored, *values],
        [
            replace(piece, read=partial(_with_keys, piece, values.iloc[k : k + 1]))
            for k, piece in enumerate(pieces)
        ],
    )


def _files(folder: Path) -> Iterator[Path]:
    """Writers hide their marks, checksums and drafts behind a first character."""
    for path in sorted(folder.iterdir(), key=_natural):
        if path.name in _LOGS:
            raise ValueError(
                f"{folder} has a log, {path.name}, so its parts may hold deleted rows. "
                "Write the table out as plain Parquet."
            )
        if path.name[0] in ".~" or (path.name[0] == "_" and "=" not in path.name):
            continue
        if path.is_dir():
            yield from _files(path)
        elif path.is_file():
            yield path
        else:
            raise OSError(f"Cannot read {path}: it is a broken link, a pipe or a device.")


def _natural(path: Path) -> tuple[list[Any], str]:
    runs = re.split("([0-9]+)", path.name)
    return [int(run) if k % 2 else run for k, run in enumerate(runs)], path.name


def _head(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(8)


def _is_parquet(path: Path) -> bool:
    suffix = path.suffix.lower()
    return suffix in parquet.SUFFIXES or (suffix in ("", ".parq") and _head(path)[:4] == b"PAR1")


def _keys(part: Path) -> Mapping[str, str]:
    """The columns that a path such as year=2024/region=north/0.parquet gives to its rows."""
    pairs = (name.split("=", 1) for name in part.parent.parts if "=" in name[1:])
    return {unquote(key): "" if text == _HIVE_BLANK else unquote(text) for key, text in pairs}


def _with_keys(piece: Piece, keys: pd.DataFrame, columns: Sequence[str]) -> pd.DataFrame:
    with reading(piece.path):
        stored = piece.read([name for name in columns if name not in keys])
    first = np.zeros(piece.n_rows, int)
    found = {name: keys[name].array[first] if name in keys else stored[name] for name in columns}
    return pd.DataFrame(found, copy=False)
