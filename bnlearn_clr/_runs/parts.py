"""A data set that is a folder of parts, whose rows stay on a cluster's workers."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
from tqdm import tqdm

from bnlearn_clr._core.messages import warn, with_warnings
from bnlearn_clr._data.follow_up_slips import warn_of_no_class
from bnlearn_clr._io.tables.parts import find_parts, read_parts
from bnlearn_clr._io.tables.pieces import Each, Piece
from bnlearn_clr._runs import reading
from bnlearn_clr._runs.data import RunData
from bnlearn_clr._runs.schema import DatasetSpec, Parallel, ReadingKeys
from bnlearn_clr._runs.workers import check_parallel, watched_client

_BYTES_PER_WORKER = 2**24  # for less, a worker takes longer to start than to work
_FIRST_ROWS = 1_000
_MOST_LABELS = 10_000  # far more than there may be classes


@contextmanager
def cluster_for(folder: Path, address: str | None, n_jobs: int | None) -> Iterator[Each]:
    """Start or join a cluster, and yield a `map` that runs on it."""
    if address not in (None, "local") and n_jobs is not None:
        raise ValueError("--jobs sizes a local cluster, and a scheduler has its own workers.")
    if n_jobs is not None and not (n_jobs == -1 or 1 <= n_jobs <= 1_024):
        raise ValueError(f"--jobs is from 1 to 1,024, or -1 for one for each core, not {n_jobs}.")
    check_parallel(Parallel(dask=address or "local"))
    n_bytes = sum(part.stat().st_size for part in find_parts(folder))
    n_workers = joblib.effective_n_jobs(n_jobs or -1)
    if n_jobs is None:
        n_workers = min(n_workers, 1 + n_bytes // _BYTES_PER_WORKER)
    with watched_client(address or "local", n_workers) as client:
        yield partial(_each, client)


def _each(client: Any, function: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[Any]:
    # A partial hides its arguments, which Dask would search for tasks.
    futures = [client.submit(partial(with_warnings, function, item), pure=False) for item in items]
    for future in tqdm(futures, "Reading", unit=" parts", disable=None, leave=False):
        try:
            result, notes = future.result()
        except FileNotFoundError as error:
            raise OSError(
                f"A worker cannot find {error.filename}. Every worker must see the folder under "
                "the same path as this machine."
            ) from None
        future.release()
        for note in notes:
            warn(note)
        yield result


@dataclass(frozen=True)
class PartedDataset:
    """`outline` is a data set with the columns and classes, and only the first few rows.

    `labels` are the class column's distinct cells, and `codes` gives the class of each, or -1.
    """

    outline: RunData
    pieces: list[Piece]
    labels: pd.Index
    codes: np.ndarray
    n_train: int

    def training(self) -> tuple[Any, Any, Any]:
        """The arguments of `fit` as Dask collections, with the rows that `read_dataset` keeps."""
        spec, frame = self.outline.spec, self._frame
        weights = None if spec.weight is None else frame[spec.weight]
        return frame[self.outline.columns], frame[spec.target], weights

    def followed(self) -> dict[str, Any]:
        """Its argument `follow_up`, if there is one."""
        name = self.outline.spec.follow_up
        return {} if name is None else {"follow_up": self._frame[name]}

    @cached_property
    def _frame(self) -> Any:
        import dask
        import dask.dataframe as dd

        head = self.outline.frame.iloc[:0]
        rows = partial(_kept_rows, replace(self.outline, frame=head), self.labels, self.codes)
        with dask.config.set({"dataframe.convert-string": False}):
            reads = [partial(rows, piece) for piece in self.pieces]
            return dd.from_map(_call, reads, columns=list(head), meta=head, enforce_metadata=False)


def load_parts(spec: DatasetSpec, folder: Path, each: Each) -> PartedDataset:
    horizon = reading.read_horizon("", spec)
    options: dict[str, Any] = spec.part(ReadingKeys) | {"text_columns": reading.text_columns(spec)}
    parts = read_parts(folder, each, **options)
    reading.require_roles("", spec, parts.columns, folder)
    columns = reading.feature_names(spec, parts.columns, folder)
    tally = pd.concat(each(partial(_tally, spec), parts.pieces))
    tally = tally.groupby(level=0, dropna=False, observed=True, sort=False).sum()
    classes, codes, ordered = reading.read_classes(
        spec, tally.index.to_frame(name=spec.target), tally["weight"].to_numpy()
    )
    if n_blank := tally["rows"][codes < 0].sum():
        warn_of_no_class(int(n_blank), horizon)
    if not (n_train := int(tally["weighty"][codes >= 0].sum())):
        raise ValueError(f"{folder} has no row with a class.")
    (frame,) = each(partial(_first_rows, [*columns, *_roles(spec)]), parts.pieces[:1])
    frame[spec.target] = pd.Index(classes)[np.zeros(len(frame), int)]
    outline = RunData("", "", spec, frame, columns, classes, codes[:0], ordered, np.ones(0), 0)
    reading.check_knowledge(outline)
    return PartedDataset(
        replace(outline, horizon=horizon), parts.pieces, tally.index, codes, n_train
    )


def _roles(spec: DatasetSpec) -> list[str]:
    return [name for name in (spec.target, spec.follow_up, spec.weight) if name is not None]


def _tally(spec: DatasetSpec, piece: Piece) -> pd.DataFrame:
    """By the cell in the class column: the rows, their weight, and those with any weight."""
    frame = piece.read(_roles(spec))
    weights = reading.read_weights(spec, frame)
    counts = pd.DataFrame({"rows": 1, "weight": weights, "weighty": weights > 0})
    tally = counts.groupby(frame[spec.target], dropna=False, observed=True, sort=False).sum()
    if len(tally) > _MOST_LABELS:
        reading.read_classes(spec, frame, weights)  # refuses them before all are fetched
    return tally


def _first_rows(columns: list[str], piece: Piece) -> pd.DataFrame:
    return piece.read(columns).iloc[:_FIRST_ROWS].copy()


def _kept_rows(
    outline: RunData, labels: pd.Index, codes: np.ndarray, piece: Piece, columns: list[str]
) -> pd.DataFrame:
    spec = outline.spec
    frame = piece.read(list(dict.fromkeys([*columns, *_roles(spec)])))
    found = labels.get_indexer(frame[spec.target])
    row_codes = np.where(frame[spec.target].isna(), -1, codes[found])
    frame[spec.target] = pd.Index(outline.classes).take(row_codes)
    kept = (row_codes >= 0) & (reading.read_weights(spec, frame) > 0)
    return frame[columns] if kept.all() else frame.loc[kept, columns]


def _call(read: Callable[[list[str]], pd.DataFrame], columns: list[str]) -> pd.DataFrame:
    """An argument named `columns` lets Dask ask for just those that a pass needs."""
    return read(list(columns))
