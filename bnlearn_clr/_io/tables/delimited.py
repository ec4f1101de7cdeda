"""CSV and TSV files. All the rows are surveyed before any column's type is settled."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from bnlearn_clr._io.tables.columns import Converter, convert, report_totals, settle_columns
from bnlearn_clr._io.tables.layout import Layout, cut_layouts, find_layout, raw_batches
from bnlearn_clr._io.tables.numerals import EXACT_IN_FLOAT, would_round
from bnlearn_clr._io.tables.options import Options
from bnlearn_clr._io.tables.pieces import Each, Piece, reading, require_same_columns
from bnlearn_clr._io.tables.survey import Survey


@dataclass
class _Evidence:
    """What a pass over a file or a piece found. The `misjudged` columns are not plain after all."""

    surveys: dict[str, Survey]
    misjudged: set[str] = field(default_factory=set)
    n_rows: int = 0
    last_row: dict[str, Any] = field(default_factory=dict)
    batches: list[pd.DataFrame] = field(default_factory=list)


def read(path: Path, options: Options, rows: int | None) -> Iterator[pd.DataFrame]:
    """Yield the table in chunks of `rows`, at the price of a second pass, or else whole."""
    survey = partial(_survey, options, keep=rows is None)
    (layout,), converters, (found,) = _settle(
        [find_layout(path, options)], options, partial(map, survey)
    )
    if rows is None:
        yield convert(pd.concat(found.batches, ignore_index=True), converters)
    else:
        for cells in raw_batches(layout, rows):
            yield convert(cells, converters)


def read_pieces(
    paths: Sequence[Path], options: Options, each: Each
) -> tuple[list[str], list[Piece]]:
    """Return the columns of these files, and their rows in pieces."""
    layouts = [layout for own in each(partial(cut_layouts, options), paths) for layout in own]
    require_same_columns((own.path, own.names) for own in layouts)
    if len(examples := {own.delimiter: own.path for own in layouts}) > 1:
        shown = " and ".join(f"{mark!r} in {path}" for mark, path in examples.items())
        raise ValueError(
            f"The parts' fields are separated by {shown}, so their numbers may be written "
            "differently too. Save them all in one way."
        )
    # A column must be parsed alike in all the parts, and one where it is blank gives no sign.
    mark = next((own for own in layouts if own.plain), layouts[0]).decimal
    plain = frozenset(name for own in layouts if own.decimal == mark for name in own.plain)
    layouts = [replace(own, decimal=mark, plain=plain) for own in layouts]
    survey = partial(each, partial(_survey_part, options))
    layouts, converters, found = _settle(layouts, options, survey)
    return list(converters), [
        Piece(layout.path, own.n_rows, partial(_read_piece, layout, converters))
        for layout, own in zip(layouts, found, strict=True)
    ]


def _read_piece(
    layout: Layout, converters: Mapping[str, Converter], columns: Sequence[str]
) -> pd.DataFrame:
    own = {name: converters[name] for name in columns}
    return pd.concat([convert(cells, own) for cells in raw_batches(layout)], ignore_index=True)


def _settle(
    layouts: list[Layout],
    options: Options,
    survey_all: Callable[[list[Layout]], Iterable[_Evidence]],
) -> tuple[list[Layout], dict[str, Converter], list[_Evidence]]:
    """Survey all the rows; again, as text, for any column that was not plain after all."""
    first, found = layouts[0], []
    surveys = {name: Survey() for name in first.names}
    for own in survey_all(layouts):
        for name, survey in surveys.items():
            survey.merge(own.surveys.pop(name))
        found.append(own)
    misjudged = {name for own in found for name in own.misjudged}
    misjudged.update(name for name in first.plain if _mixes_long_and_float(surveys[name]))
    if not options.decimal and any(_casts_doubt(s, first.decimal) for s in surveys.values()):
        misjudged.update(first.plain)
    if misjudged:
        del found, own  # with any rows that they keep
        layouts = [replace(layout, plain=first.plain - misjudged) for layout in layouts]
        return _settle(layouts, options, survey_all)
    converters = settle_columns(surveys, options, point_is_usual=first.delimiter != ";")
    if last_row := found[-1].last_row:
        report_totals([last_row[name] for name in surveys], surveys)
    return layouts, converters, found


def _survey(options: Options, layout: Layout, keep: bool = False) -> _Evidence:
    found = _Evidence({name: Survey() for name in layout.names})
    for cells in raw_batches(layout):
        if keep:
            found.batches.append(cells)
        if cells.empty:
            continue
        for name, survey in found.surveys.items():
            if name in layout.plain and not _is_exact(cells[name]):
                found.misjudged.add(name)
            elif not options.is_text(name):
                survey.add(cells[name])
        found.n_rows += len(cells)
        found.last_row = cells.iloc[-1].to_dict()
    return found


def _survey_part(options: Options, layout: Layout) -> _Evidence:
    with reading(layout.path):
        return _survey(options, layout)


def _is_exact(cells: pd.Series) -> bool:
    """Say whether the parser found numbers, and none so long that a blank could round it."""
    return cells.dtype.kind == "i" or (
        cells.dtype.kind == "f" and not would_round(cells.to_numpy())
    )


def _mixes_long_and_float(survey: Survey) -> bool:
    """A blank in one batch would round the long integers of another."""
    return survey.largest >= EXACT_IN_FLOAT and bool(survey.fractional)


def _casts_doubt(survey: Survey, mark: str) -> bool:
    """Say whether a column makes the text of all the numbers evidence about the decimal mark."""
    return survey.is_numeric(None) and bool(survey.two_way or survey.needs.keys() - {mark})
