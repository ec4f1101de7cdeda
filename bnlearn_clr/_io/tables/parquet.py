"""Parquet files. Columns keep their stored types, and text has its spellings merged."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from bnlearn_clr._io.tables.columns import TEXT, Converter, convert, map_cells, verbatim
from bnlearn_clr._io.tables.numerals import EXACT_IN_FLOAT
from bnlearn_clr._io.tables.options import Options
from bnlearn_clr._io.tables.pieces import Each, Piece, reading, require_same_columns
from bnlearn_clr._io.tables.spans import Span, cut_spans, record_batches, whole_span
from bnlearn_clr._io.tables.spellings import Spellings
from bnlearn_clr._io.tables.survey import distinct

SUFFIXES = (".parquet", ".pq")
_BATCH_ROWS = 50_000
_STRINGS = ("string", "large_string", "string_view")


@dataclass
class _Survey:
    """The evidence about one column."""

    spellings: Spellings = field(default_factory=Spellings)
    has_null: bool = False
    largest: int = 0
    dictionaries: dict[tuple, None] = field(default_factory=dict)

    def add(self, column: Any) -> None:
        from pyarrow import compute, types

        self.has_null |= bool(column.null_count)
        if str(column.type) in _STRINGS:
            for text, count in distinct(column.to_pandas()):
                if text.strip():
                    self.spellings.add(text, count)
        elif types.is_dictionary(column.type):
            self.dictionaries[tuple(column.dictionary.to_pylist())] = None
        elif not types.is_boolean(column.type):
            ends = compute.min_max(column).as_py().values()
            self.largest = max(self.largest, *(abs(end or 0) for end in ends))

    def merge(self, other: "_Survey") -> None:
        self.spellings.merge(other.spellings)
        self.has_null |= other.has_null
        self.largest = max(self.largest, other.largest)
        self.dictionaries |= other.dictionaries


def read(path: Path, options: Options, rows: int | None) -> Iterator[pd.DataFrame]:
    """Yield the table in chunks of at most `rows`, or else whole."""
    whole = whole_span(path, options)
    if not whole.fields:
        raise ValueError("It is empty.")
    kinds = {name: own.type for name, own in whole.fields.items()}
    converters = _converters(kinds, _survey(whole, kinds, options), options)
    if rows is None or not whole.rows:
        yield _read_span(whole, kinds, converters, list(kinds))
    else:
        yield from (
            convert(_to_pandas(own), converters) for own in record_batches(whole, kinds, rows)
        )


def read_pieces(
    paths: Sequence[Path], options: Options, each: Each
) -> tuple[list[str], list[Piece]]:
    """Return the columns of these files, and their rows in pieces."""
    if not (spans := [span for own in each(partial(cut_spans, options), paths) for span in own]):
        return [], []
    require_same_columns((span.path, span.fields) for span in spans)
    kinds = {name: _common_type(name, spans, options) for name in spans[0].fields}
    surveys = {name: _Survey() for name in kinds}
    for found in each(partial(_survey_part, kinds, options), spans):
        for name, survey in found.items():
            surveys[name].merge(survey)
    converters = _converters(kinds, surveys, options)
    for name, survey in surveys.items():
        if survey.dictionaries:
            states = _common_states(name, list(survey.dictionaries), kinds[name].ordered)
            converters[name] = partial(_with_states, states)
    return list(kinds), [
        Piece(span.path, len(span.rows), partial(_read_span, span, kinds, converters))
        for span in spans
    ]


def _common_type(name: str, spans: Sequence[Span], options: Options) -> Any:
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
            f"Column {name!r} is stored as {shown}. Save it as one type, or list it in "
            "text_columns."
        ) from None


def _common_states(name: str, dictionaries: Sequence[tuple], ordered: bool) -> list[Any]:
    if not ordered:
        return list(dict.fromkeys(state for own in dictionaries for state in own))
    fullest = max(dictionaries, key=len)
    for own in dictionaries:
        if tuple(filter(set(own).__contains__, fullest)) != own:
            raise ValueError(
                f"The parts order the states of {name!r} differently. Save them with one order, or "
                "list the column in text_columns and declare its levels."
            )
    return list(fullest)


def _with_states(states: list[Any], cells: pd.Series) -> pd.Series:
    return cells.cat.set_categories(states)


def _read_span(
    span: Span,
    kinds: Mapping[str, Any],
    converters: Mapping[str, Converter],
    columns: Iterable[str],
) -> pd.DataFrame:
    import pyarrow as pa

    kinds = {name: kinds[name] for name in columns}
    table = pa.Table.from_batches(record_batches(span, kinds, _BATCH_ROWS), pa.schema(kinds))
    return convert(_to_pandas(table), {name: converters[name] for name in kinds})


def _to_pandas(batch: Any) -> pd.DataFrame:
    # Integers beside nulls must not pass through floats, which would round long ids.
    return batch.to_pandas(date_as_object=False, integer_object_nulls=True)


def _survey(span: Span, kinds: Mapping[str, Any], options: Options) -> dict[str, _Survey]:
    """Read only the columns whose conversion depends on their cells."""
    from pyarrow import types

    tests = (types.is_integer, types.is_boolean, types.is_decimal, types.is_dictionary)
    doubtful = {
        name: kind
        for name, kind in kinds.items()
        if not options.is_text(name) and (str(kind) in _STRINGS or any(t(kind) for t in tests))
    }
    surveys = {name: _Survey() for name in kinds}
    for batch in record_batches(span, doubtful, _BATCH_ROWS):
        for name in doubtful:
            surveys[name].add(batch[name])
    return surveys


def _survey_part(kinds: Mapping[str, Any], options: Options, span: Span) -> dict[str, _Survey]:
    with reading(span.path):
        return _survey(span, kinds, options)


def _converters(
    kinds: Mapping[str, Any], surveys: Mapping[str, _Survey], options: Options
) -> dict[str, Converter]:
    return {
        name: verbatim if options.is_text(name) else _converter(name, kind, surveys[name])
        for name, kind in kinds.items()
    }


def _converter(name: str, kind: Any, survey: _Survey) -> Converter:
    from pyarrow import types

    if str(kind) in _STRINGS:
        return partial(map_cells, function=survey.spellings.settle(name), dtype=TEXT)
    is_long = survey.largest >= EXACT_IN_FLOAT
    # A decimal with no places is a warehouse's type for integers.
    if types.is_decimal(kind) and not kind.scale and is_long and survey.largest < 2**63:
        return lambda cells: map_cells(cells, int, object).astype("Int64")
    dtype = None
    if types.is_decimal(kind) or types.is_null(kind):
        dtype = "float64"
    elif types.is_boolean(kind) and survey.has_null:
        dtype = "boolean"
    elif types.is_integer(kind) and survey.has_null:
        exact = "UInt64" if types.is_unsigned_integer(kind) else "Int64"
        dtype = exact if is_long else "float64"
    return lambda cells: cells.astype(dtype) if dtype else cells
