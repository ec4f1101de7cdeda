"""Where a Parquet file's cells are, and reading them as they are stored."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from bnlearn_clr._io.tables import pieces
from bnlearn_clr._io.tables.header import column_names
from bnlearn_clr._io.tables.options import Options, import_extra
from bnlearn_clr._io.tables.pieces import reading

_BUFFER_BYTES = 2**20  # with none, a whole row group is loaded, however large
_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")


@dataclass(frozen=True)
class Span:
    """The `rows` of some row `groups`. `fields` are by our names; the `blank` ones hold nothing."""

    path: Path
    fields: Mapping[str, Any]
    blank: frozenset[str]
    groups: range
    rows: range


def whole_span(path: Path, options: Options) -> Span:
    with _opened(path) as file:
        return _whole(path, file, options)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    parquet = import_extra("pyarrow.parquet", "parquet")
    from pyarrow import ArrowException

    with path.open("rb") as handle:
        try:
            yield parquet.ParquetFile(handle, pre_buffer=False, buffer_size=_BUFFER_BYTES)
        except (ArrowException, OSError, UnicodeError) as error:
            raise ValueError(f"It is damaged, or is not a Parquet file ({error}).") from error


def _whole(path: Path, file: Any, options: Options) -> Span:
    fields = [own for own in file.schema_arrow if not _INDEX.fullmatch(own.name)]
    names = options.checked_names(column_names([own.name for own in fields])) if fields else []
    groups, rows = range(file.num_row_groups), range(file.metadata.num_rows)
    return Span(path, dict(zip(names, fields, strict=True)), frozenset(), groups, rows)


def cut_spans(options: Options, path: Path) -> list[Span]:
    """Cut a file between row groups, and within one only if it is huge, since that is slower."""
    with reading(path), _opened(path) as file:
        if not file.metadata.num_rows:
            return []
        whole = _whole(path, file, options)
        groups = [file.metadata.row_group(k) for k in whole.groups]
    blank = _blank_columns(groups)
    whole = replace(whole, blank=frozenset(k for k, f in whole.fields.items() if f.name in blank))
    most = max(pieces.PIECE_CELLS // max(len(whole.fields), 1), 1)
    spans, first, n_rows = [], 0, 0
    for end, group in enumerate(groups, 1):
        n_rows += group.num_rows
        if end == len(groups) or n_rows + groups[end].num_rows > most:
            for start in range(0, n_rows, 4 * most):
                rows = range(start, min(start + 4 * most, n_rows))
                spans.append(replace(whole, groups=range(first, end), rows=rows))
            first, n_rows = end, 0
    return spans


def _blank_columns(groups: Sequence[Any]) -> set[str]:
    def blank(group: Any) -> set[str]:
        columns = map(group.column, range(group.num_columns))
        return {
            own.path_in_schema
            for own in columns
            if own.statistics is not None and own.statistics.null_count == group.num_rows
        }

    return set.intersection(*(blank(group) for group in groups if group.num_rows))


def record_batches(span: Span, kinds: Mapping[str, Any], size: int) -> Iterator[Any]:
    """Yield these columns under our names, and as these types."""
    import pyarrow as pa

    def cast(column: Any, kind: Any) -> Any:
        if column.type != kind and column.null_count == len(column):
            return pa.nulls(len(column), kind)
        return column if column.type == kind else column.cast(kind, safe=False)

    if not (kinds and span.rows):
        return
    stored, first = [span.fields[name].name for name in kinds], 0
    with _opened(span.path) as file:
        for batch in file.iter_batches(size, list(span.groups), stored):
            own = batch[max(span.rows.start - first, 0) : span.rows.stop - first]
            if len(own):
                columns = map(cast, own.select(stored).columns, kinds.values())
                yield pa.record_batch(list(columns), list(kinds))
            if (first := first + len(batch)) >= span.rows.stop:
                return
