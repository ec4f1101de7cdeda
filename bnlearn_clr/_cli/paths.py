"""The check of a command's paths, which comes before any slow import."""

import errno
import os
from argparse import Namespace
from pathlib import Path

from bnlearn_clr._base.files import check_readable, check_writable

_EXPORTS = (".bif", ".xmlbif", ".bifxml", ".net", ".xdsl", ".dot", ".sql", ".html")


def check_paths(options: Namespace) -> None:
    given = {key: own for key, own in vars(options).items() if isinstance(own, Path)}
    out, data = given.pop("out", None), given.get("data")
    if options.command == "run":
        if not options.check:
            _check_folder(out or Path("runs"))
    elif out is not None:
        _check_destination(out, *given.values())
        if options.command in ("fit", "update") and out.suffix.lower() in _EXPORTS:
            raise ValueError(
                "A model is saved in its own format, as in --out model.bnc. "
                f"Then: bnlearn-clr export model.bnc {out}"
            )
    for path in given.values():
        if path is not data:
            path.stat()
        elif not (path.is_dir() and options.command == "run"):
            check_readable(path)


def _check_destination(out: Path, *inputs: Path) -> None:
    check_writable(out)
    if out.exists() and any(own.exists() and out.samefile(own) for own in inputs):
        raise ValueError(f"Writing {out} would destroy an input. Choose another file.")


def _check_folder(folder: Path) -> None:
    """Refuse one that could not be made, or written in."""
    nearest = next(own for own in (folder, *folder.absolute().parents) if own.exists())
    if not nearest.is_dir():
        raise NotADirectoryError(f"Cannot write in {folder}: {nearest} is not a folder.")
    if not os.access(nearest, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(nearest))
