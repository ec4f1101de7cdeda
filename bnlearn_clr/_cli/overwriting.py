"""A command replaces a file only if that is an earlier output of the same kind."""

import csv
import hashlib
import re
from pathlib import Path

_HEAD_BYTES = 2**20
_MODEL = rb"PK\x03\x04.{26}model\.json"
_QUERY = rb'SELECT( /\* [^\n]*\*/)?\n  (.*,\n  )?[^\n]*weight\d+ / total[^\n]* AS "P\('
_PAGE = rb'<!DOCTYPE html>.{,2000}<meta http-equiv="Content-Security-Policy"[^>]*script-src .sha256'
_VALIDATION = rb'<!DOCTYPE html>.*?<body class="validation">'
_GRAPH = rb"digraph network \{\n  node \[shape=box, style=rounded\];"
_SIDECAR = rb'\{\s*"format": "bnlearn-clr-export"'
_EXPORTS = {".sql": _QUERY, ".html": _PAGE, ".htm": _PAGE, ".dot": _GRAPH, ".gv": _GRAPH}
_ADDED = re.compile(r"(P|lower|upper)\(.*\)|(reason|size|state)_\d+|horizon", re.DOTALL)


def check_model(out: Path) -> None:
    _check(out, _MODEL, "a saved model")


def check_export(out: Path) -> None:
    """A network file may be an expert's, so it must still match the hash in the JSON beside it."""
    if (start := _EXPORTS.get(out.suffix.lower())) is not None:
        _check(out, start, "an earlier export")
        return
    sidecar = out.with_name(f"{out.name}.json")
    _check(sidecar, _SIDECAR, "part of an earlier export")
    if _head(out) and hashlib.sha256(out.read_bytes()).hexdigest().encode() not in _head(sidecar):
        raise _refusal(out, f"an unedited export with its {sidecar.name}")


def check_validation(page: Path, tables: list[Path]) -> None:
    """The page vouches for the tables beside it. A run's report does not."""
    _check(page, _VALIDATION, "the report of an earlier validate")
    for table in tables:
        if _head(table) and not _head(page):
            raise _refusal(table, "a table of an earlier validate")


def check_predictions(out: Path, id_column: str | None) -> None:
    """Data with predictions added is still data. Only this command's own id may lead."""
    if not (head := _head(out)):
        return
    try:
        names = next(csv.reader(head.decode(errors="replace").splitlines(keepends=True)))
    except csv.Error:
        names = [""]
    if names[:2] == [id_column, "prediction"]:
        del names[0]
    if names[:1] != ["prediction"] or not names[1:] or not all(map(_ADDED.fullmatch, names[1:])):
        raise _refusal(out, "an earlier file of predictions alone")


def _check(out: Path, start: bytes, kind: str) -> None:
    if (head := _head(out)) and not re.match(start, head, re.DOTALL):
        raise _refusal(out, kind)


def _head(path: Path) -> bytes:
    """Nothing is lost by writing to an empty file, a pipe or a device."""
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(_HEAD_BYTES)


def _refusal(out: Path, kind: str) -> FileExistsError:
    return FileExistsError(f"{out} exists, and is not {kind}. Choose another name, or delete it.")
