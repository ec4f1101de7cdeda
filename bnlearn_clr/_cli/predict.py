"""`bnlearn-clr predict`"""

import sys
from argparse import Namespace
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from typing import Any, TextIO

import pandas as pd

from bnlearn_clr._cli.inputs import classifier, header, reading_for
from bnlearn_clr._cli.outputs import say_horizons
from bnlearn_clr._core.files import new_folder, replacing
from bnlearn_clr._core.messages import listing, message_of
from bnlearn_clr._data.knowledge import checks
from bnlearn_clr._data.spelling import near_names
from bnlearn_clr._data.variable import Variable
from bnlearn_clr._estimators.loading import read_model
from bnlearn_clr._io.tables import read_chunks, write_csv
from bnlearn_clr._io.tables.pieces import Piece
from bnlearn_clr._runs.problems import unknown_column


def main(options: Namespace) -> None:
    if options.interval is not None:
        checks.proportion(options.interval, "--interval")
    if options.reasons is not None:
        checks.whole(options.reasons, "--reasons", 1)
    elif options.towards is not None:
        raise ValueError("--towards names the class of --reasons. Add --reasons.")
    saved = classifier(read_model(options.model), options.model)
    model = saved if options.interval is None and options.reasons is None else saved.estimator()
    say_horizons(model.network_)
    if options.reasons is not None and options.towards is None:
        event = f"{model.class_name_} = {model.class_order_[-1]}"
        print(f"The reasons are towards {event}.", file=sys.stderr)
    variables = [model.network_._net.node(name).variable for name in model._columns]
    reading = reading_for(model.network_, {name: name for name in model._columns}, options)
    reading["text_columns"] += filter(None, [options.id])
    reading["needed"] = frozenset(model._columns)
    if options.data.is_dir():
        _predict_parts(model, variables, reading, options)
        return
    if options.jobs is not None or options.dask is not None:
        raise ValueError(
            f"--jobs and --dask are for a folder of parts, and {options.data} is a file."
        )
    with _output(options.out) as file:
        for number, chunk in enumerate(_chunks(variables, reading, options)):
            _refuse_absent(variables, chunk.columns, options.data)
            write_csv(_predictions(model, chunk, options), file, header=number == 0)


def _predict_parts(
    model: Any, variables: list[Variable], reading: dict[str, Any], options: Namespace
) -> None:
    """Each worker writes its files. Their names sort in the order of the rows."""
    from bnlearn_clr._io.tables.parts import read_parts
    from bnlearn_clr._runs.parts import cluster_for

    with (
        new_folder(options.out) as folder,
        cluster_for(options.data, options.dask, options.jobs) as each,
    ):
        parts = read_parts(options.data, each, **reading)
        _refuse_absent(variables, parts.columns, options.data)
        columns = [name for name in parts.columns if name in (*model._columns, options.id)]
        width = max(len(str(len(parts.pieces))), 5)
        jobs = [(piece, folder / f"part-{k:0{width}}.csv") for k, piece in enumerate(parts.pieces)]
        n_rows = sum(each(partial(_predict_piece, model, columns, options), jobs))
    print(f"Wrote {n_rows:,} rows to {options.out}.", file=sys.stderr)


def _predict_piece(
    model: Any, columns: list[str], options: Namespace, job: tuple[Piece, Path]
) -> int:
    piece, out = job
    chunk = piece.read(columns)
    try:
        table = _predictions(model, chunk, options)
    except ValueError as error:
        raise ValueError(f"In {piece.path}: " + message_of(error)) from None
    write_csv(table, out)
    return len(table)


def _chunks(
    variables: list[Variable], reading: dict[str, Any], options: Namespace
) -> Iterator[pd.DataFrame]:
    """The header is read only after a refusal, since that takes a pass over the file."""
    try:
        yield from read_chunks(options.data, **reading)
    except ValueError as error:
        if unknown_column(error) in reading["needed"]:
            columns = header(options)
            respelled = near_names(reading["needed"], columns)
            _refuse_absent(variables, [respelled.get(name, name) for name in columns], options.data)
        raise


@contextmanager
def _output(path: Path | None) -> Iterator[TextIO]:
    if path is None:
        yield sys.stdout
        return
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        yield file


def _refuse_absent(variables: list[Variable], names: Collection[str], path: Path) -> None:
    if absent := [v.name for v in variables if v.name not in names and not v.ignored]:
        spare = {name.casefold(): name for name in names if name not in {v.name for v in variables}}
        hint = "A column that was not measured may be left empty."
        if close := get_close_matches(absent[0].casefold(), spare, n=1):
            hint = f"Did you mean {spare[close[0]]!r}?"
        raise ValueError(f"{path} lacks the model's column(s) {listing(absent)}. {hint}")


def _predictions(model: Any, chunk: pd.DataFrame, options: Namespace) -> pd.DataFrame:
    X = chunk.reindex(columns=list(model._columns))
    if not model._names.own_names:
        X.columns = model._names.labels or range(X.shape[1])
    try:
        proba = model._probabilities(model._codes(X))
        ends = None if options.interval is None else model.predict_interval(X, options.interval)
    except ValueError as error:
        first = chunk.index[0] if len(chunk) else 0
        raise ValueError(f"After {first:,} rows: " * bool(first) + message_of(error)) from None
    table = pd.DataFrame(proba, chunk.index, [f"P({label})" for label in model.classes_])
    table.insert(0, "prediction", model._decide(proba))
    if ends is not None:
        for label, lower, upper in zip(model.classes_, ends[0].T, ends[1].T, strict=True):
            table[f"lower({label})"], table[f"upper({label})"] = lower, upper
    if options.reasons is not None:
        table = pd.concat([table, model.reasons(X, options.reasons, options.towards)], axis=1)
    if options.id is not None:
        table.insert(0, options.id, chunk[options.id], allow_duplicates=True)
    return table
