"""The check of a command's paths, which comes before any slow import."""

import errno
import os
from argparse import Namespace
from pathlib import Path

from bnlearn_clr._cli import overwriting
from bnlearn_clr._core.files import check_readable, check_writable

_EXPORTS = (".bif", ".xmlbif", ".bifxml", ".net", ".xdsl", ".dot", ".sql", ".html")
_OTHER_DATA = (
    *(".tsv", ".tab", ".arff", ".parquet", ".pq", ".feather", ".json", ".jsonl", ".xml"),
    *(".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".sav", ".dta", ".db", ".sqlite"),
)
_PACKED = (".bnc", ".pkl", ".zip", ".gz", ".bz2", ".xz", ".zst")

VALIDATION_PAGE = "report.html"
VALIDATION_TABLES = ("scores", "calibration", "thresholds", "subgroups", "drift")


def check_paths(options: Namespace) -> None:
    given = {key: path for key, path in vars(options).items() if isinstance(path, Path)}
    out, data = given.pop("out", None), given.get("data")
    if options.command == "run":
        if not options.check:
            _check_folder(out or Path("runs"))
    elif options.command == "validate":
        _check_validation(options.out, *given.values())
    elif options.command == "predict" and options.data.is_dir():
        _check_new_folder(out, options.data)
    elif out is not None:
        _check_destination(out, *given.values())
        _check_kind(options.command, out, getattr(options, "id", None))
    for path in given.values():
        if path is not data:
            path.stat()
        elif not (path.is_dir() and options.command in ("run", "fit", "predict")):
            check_readable(path)


def _check_destination(out: Path, *inputs: Path) -> None:
    check_writable(out)
    if out.exists() and any(path.exists() and _is_part_of(out, path) for path in inputs):
        raise ValueError(f"Writing {out} would destroy an input. Choose another file.")


def _check_validation(folder: Path, *inputs: Path) -> None:
    _check_folder(folder)
    if folder.is_dir():
        page = folder / VALIDATION_PAGE
        tables = [folder / f"{name}.csv" for name in VALIDATION_TABLES]
        for file in (page, *tables):
            _check_destination(file, *inputs)
        overwriting.check_validation(page, tables)


def _check_kind(command: str, out: Path, id_column: str | None) -> None:
    """A file that is there must be of the command's own kind, and the name must not mislead."""
    ending = out.suffix.lower()
    if command == "export":
        overwriting.check_export(out)
    elif command == "predict":
        overwriting.check_predictions(out, id_column)
        if ending in (*_OTHER_DATA, *_PACKED, *_EXPORTS):
            raise ValueError(
                f"Predictions are written as CSV, and not {ending}. Use --out {out.stem}.csv"
            )
    else:
        overwriting.check_model(out)
        if ending in (".csv", *_OTHER_DATA, *_EXPORTS):
            then = f" Then: bnlearn-clr export model.bnc {out}" * (ending in _EXPORTS)
            raise ValueError(f"A model is saved in its own format, as in --out model.bnc.{then}")


def _is_part_of(out: Path, given: Path) -> bool:
    """A model that was saved among the parts may be saved again."""
    is_within = out.resolve().is_relative_to(given.resolve())
    return out.samefile(given) or (is_within and out.suffix.lower() != ".bnc")


def _check_new_folder(out: Path | None, data: Path) -> None:
    if out is None:
        raise ValueError(f"{data} is a folder, so the predictions will be too. Name it with --out.")
    if not out.is_dir():
        check_writable(out)
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise FileExistsError(f"{out} exists. Choose a new folder for the predictions.")
    if out.resolve().is_relative_to(data.resolve()):
        raise ValueError(f"In {out}, the predictions would pass for parts of {data}.")


def _check_folder(folder: Path) -> None:
    """Refuse one that could not be made, or written in."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise NotADirectoryError(f"Cannot write in {folder}: {nearest} is not a folder.")
    if not os.access(nearest, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(nearest))
