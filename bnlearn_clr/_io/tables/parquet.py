"""Parquet files. Columns keep their stored types, and text has its spellings merged."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from bnlearn_clr._core.messages import advice
from bnlearn_clr._io.tables import pieces
from bnlearn_clr._io.tables.columns import Converter, convert, settle_columns, verbatim
from bnlearn_clr._io.tables.header import column_names
from bnlearn_clr._io.tables.options import ReadOptions, import_extra
from bnlearn_clr._io.tables.pieces import Each, Piece, reading, require_same_columns
from bnlearn_clr._io.tables.survey import TableSurvey, merged, survey_table

SUFFIXES = (".parquet", ".pq")
_BATCH_ROWS = 50_000
_BUFFER_BYTES = 2**20  # with none, a whole row group is loaded, however large
_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")
_STRINGS = ("string", "large_string", "string_view")
_NULLABLE = {
    **dict.fromkeys(_STRINGS, "string"),
    **{f"int{bits}": f"Int{bits}" for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": f"UInt{bits}" for bits in (8, 16, 32, 64)},
    "bool": "boolean",
}

_Types = Mapping[str, Any]
"""The Arrow type in which to read each column."""


@dataclass(frozen=True)
class RowSpan:
    """The `rows` of some row `groups`. `fields` are by our names; the `blank` ones hold nothing."""

    path: Path
    fields: Mapping[str, Any]
    blank: frozenset[str]
    groups: range
    rows: range


def read(path: Path, options: ReadOptions, rows: int | None) -> Iterator[pd.DataFrame]:
    """Yield the table in chunks of at most `rows`, or else whole."""
    with _opened(path) as file:
        span = _whole_span(path, file, options)
    types = {name: field.type for name, field in span.fields.items()}
    converters = _converters(types, _survey(types, options, span), options)
    for cells in _batches(span, types, rows):
        yield convert(cells, converters)


def read_pieces(
    paths: Sequence[Path], options: ReadOptions, each: Each
) -> tuple[list[str], list[Piece]]:
    """Return the columns of these files, and their rows in pieces."""
    if not (spans := [span for cut in each(partial(_cut, options), paths) for span in cut]):
        return [], []
    require_same_columns((span.path, span.fields) for span in spans)
    types = {name: _common_type(name, spans, options) for name in spans[0].fields}
    survey = merged(each(partial(_survey_span, types, options), spans))
    converters = _converters(types, survey, options)
    return list(types), [
        Piece(span.path, len(span.rows), partial(_read_span, span, types, converters))
        for span in spans
    ]


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    # Not pyarrow.dataset, whose scanner holds whole row groups in memory.
    parquet = import_extra("pyarrow.parquet", "parquet")
    from pyarrow import ArrowException

    with path.open("rb") as handle:
        try:
            yield parquet.ParquetFile(handle, pre_buffer=False, buffer_size=_BUFFER_BYTES)
        except (ArrowException, OSError, UnicodeError) as error:
            raise ValueError(f"It is damaged, or is not a Parquet file ({error}).") from error


def _whole_span(path: Path, file: Any, options: ReadOptions) -> RowSpan:
    if not (fields := [field for field in file.schema_arrow if not _INDEX.fullmatch(field.name)]):
        raise ValueError("It is empty.")
    names = column_names([field.name for field in fields], options)
    groups, rows = range(file.num_row_groups), range(file.metadata.num_rows)
    return RowSpan(path, dict(zip(names, fields, strict=True)), frozenset(), groups, rows)


def _cut(options: ReadOptions, path: Path) -> list[RowSpan]:
    """Cut a file between row groups, and within one only if it is huge, since that is slower."""
    with reading(path), _opened(path) as file:
        if not file.metadata.num_rows:
            return []
        whole = _whole_span(path, file, options)
        groups = [file.metadata.row_group(k) for k in whole.groups]
    blank = set.intersection(*(_blank_fields(group) for group in groups if group.num_rows))
    whole = replace(whole, blank=frozenset(k for k, f in whole.fields.items() if f.name in blank))
    most = max(pieces.PIECE_CELLS // len(whole.fields), 1)
    spans, first, n_rows = [], 0, 0
    for end, group in enumerate(groups, 1):
        n_rows += group.num_rows
        if end == len(groups) or n_rows + groups[end].num_rows > most:
            for start in range(0, n_rows, 4 * most):
                rows = range(start, min(start + 4 * most, n_rows))
                spans.append(replace(whole, groups=range(first, end), rows=rows))
            first, n_rows = end, 0
    return spans


def _blank_fields(group: Any) -> set[str]:
    return {
        column.path_in_schema
        for column in map(group.column, range(group.num_columns))
        if column.statistics is not None and column.statistics.null_count == group.num_rows
    }


def _common_type(name: str, spans: Sequence[RowSpan], options: ReadOptions) -> Any:
    """A column that is blank in a part has whatever type its writer guessed, which is no guide."""
    import pyarrow as pa

    filled = [span for span in spans if name not in span.blank] or spans[:1]
    found = {span.fields[name].type: span.path for span in filled}
    kinds = [kind for kind in found if not pa.types.is_null(kind)] or [pa.null()]
    if len(kinds) > 1 and not all(map(pa.types.is_dictionary, kinds)):
        kinds = [kind.value_type if pa.types.is_dictionary(kind) else kind for kind in kinds]
        kinds = [pa.large_string() if str(kind) in _STRINGS else kind for kind in kinds]
    try:
        schemas = [pa.schema({name: kind}) for kind in kinds]
        return pa.unify_schemas(schemas, promote_options="permissive").field(0).type
    except pa.ArrowException:
        if options.is_text(name):
            return pa.large_string()
        shown = " and ".join(f"{kind} in {path}" for kind, path in found.items())
        raise ValueError(
            f"Column {name!r} is stored as {shown}. "
            + advice("Save it as one type, or list it in {text_columns}.")
        ) from None


def _survey(types: _Types, options: ReadOptions, span: RowSpan) -> TableSurvey:
    """Read only the columns whose conversion depends on their cells."""
    wanted = {name: kind for name, kind in types.items() if not options.is_text(name)}
    doubtful = {name: kind for name, kind in wanted.items() if _is_doubtful(kind)}
    return survey_table(_batches(span, doubtful, _BATCH_ROWS) if doubtful else [], options)


def _is_doubtful(kind: Any) -> bool:
    from pyarrow import types

    # A decimal with no places is a warehouse's type for integers.
    is_whole = types.is_decimal(kind) and not kind.scale
    return is_whole or types.is_dictionary(kind) or str(kind) in _NULLABLE


def _survey_span(types: _Types, options: ReadOptions, span: RowSpan) -> TableSurvey:
    with reading(span.path):
        return _survey(types, options, span)


def _converters(types: _Types, survey: TableSurvey, options: ReadOptions) -> dict[str, Converter]:
    import pyarrow as pa

    def unsurveyed(name: str, kind: Any) -> Converter:
        if options.is_text(name) and not pa.types.is_nested(kind):
            return verbatim
        is_number = pa.types.is_decimal(kind) or pa.types.is_null(kind)
        return lambda cells: cells.astype("float64") if is_number else cells

    settled = settle_columns(survey, options)
    return {name: settled.get(name) or unsurveyed(name, kind) for name, kind in types.items()}


def _read_span(
    span: RowSpan, types: _Types, converters: Mapping[str, Converter], columns: Sequence[str]
) -> pd.DataFrame:
    (cells,) = _batches(span, {name: types[name] for name in columns})
    return convert(cells, {name: converters[name] for name in columns})


def _batches(span: RowSpan, types: _Types, rows: int | None = None) -> Iterator[pd.DataFrame]:
    """Yield raw cells, `rows` at a time or else all at once, even if there are none."""
    import pyarrow as pa

    def nullable(kind: Any) -> Any:
        """Integers beside nulls must not pass through floats, which would round long ids."""
        return pd.api.types.pandas_dtype(_NULLABLE[str(kind)]) if str(kind) in _NULLABLE else None

    batches = _record_batches(span, types, rows or _BATCH_ROWS)
    if not (rows and span.rows):
        batches = iter([pa.Table.from_batches(batches, pa.schema(types))])
    for batch in batches:
        yield batch.to_pandas(date_as_object=False, types_mapper=nullable)


def _record_batches(span: RowSpan, types: _Types, size: int) -> Iterator[Any]:
    import pyarrow as pa

    def cast(column: Any, kind: Any) -> Any:
        if column.type != kind and column.null_count == len(column):
            return pa.nulls(len(column), kind)
        return column if column.type == kind else column.cast(kind, safe=False)

    if not (types and span.rows):
        return
    stored, first = [span.fields[name].name for name in types], 0
    with _opened(span.path) as file:
        for batch in file.iter_batches(size, list(span.groups), stored):
            wanted = batch[max(span.rows.start - first, 0) : span.rows.stop - first]
            if len(wanted):
                columns = map(cast, wanted.select(stored).columns, types.values())
                yield pa.record_batch(list(columns), list(types))
            if (first := first + len(batch)) >= span.rows.stop:
                return
