"""The run folder: whose it is, and the finished fits that let a run resume."""

import hashlib
import json
import os
import platform
import re
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from itertools import chain, count
from pathlib import Path
from typing import Any

import numpy as np

from bnlearn_clr import __version__
from bnlearn_clr._core.files import locked, replacing, write_text
from bnlearn_clr._estimators.loading import load
from bnlearn_clr._runs import strict_yaml
from bnlearn_clr._runs.data import RunData
from bnlearn_clr._runs.fits import Job, Outcome
from bnlearn_clr._runs.models.base import Predictions
from bnlearn_clr._runs.paths import locate
from bnlearn_clr._runs.schema import Config

FORMAT = "bnlearn-clr run"
VERSION = 1

_LIBRARIES = ("numba", "numpy", "pandas", "scikit-learn", "scipy")
_NOTED = ("seconds", "chosen", "warnings", "signs")
_PLAIN_NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,59}")
_WINDOWS_DEVICE = re.compile(r"(aux|con|nul|prn|com\d|lpt\d)(\..*)?", re.IGNORECASE)
_DIFFERENCES = {"settings": "another config", "data": "other data"}
_installed_version = cache(metadata.version)


def versions() -> dict[str, str]:
    found = {"bnlearn-clr": __version__, "python": platform.python_version()}
    return found | {name: _installed_version(name) for name in _LIBRARIES}


def describe_run(config: Config, datasets: Sequence[RunData]) -> dict[str, Any]:
    """Everything on which the fits depend. Where the files lie, and who fits them, do not count."""
    settings = config.model_dump(
        include={"datasets", "models", "evaluation", "exports"},
        exclude={
            "datasets": {"__all__": {"path", "test", "subgroups"}},
            "models": {"__all__": {"expert"}},
            "evaluation": {"thresholds"},
            "exports": {"title", "labels"},
        },
        exclude_defaults=True,  # so that a key added by a later release changes nothing
    )
    files = [spec.expert for spec in config.models.values()]
    for name, file in zip(config.models, files, strict=True):
        if file is not None:  # which models share a file counts, and its hash is with the data's
            settings["models"][name]["expert"] = files.index(file)
    return {
        "format": FORMAT,
        "version": VERSION,
        "settings": hashlib.sha256(json.dumps(settings).encode()).hexdigest(),
        "data": {dataset.name: dataset.hashes for dataset in datasets},
        "classes": {dataset.name: list(map(str, dataset.classes)) for dataset in datasets},
        "versions": versions(),
    }


def file_name(name: str) -> str:
    """A name of safe characters that is distinct on every file system, even one blind to case."""
    if _PLAIN_NAME.fullmatch(name):
        return name
    plain = re.sub(r"[^A-Za-z0-9]+", "-", name).strip("-")[:40] or "x"
    return f"{plain}.{hashlib.sha256(os.fsencode(name)).hexdigest()[:6]}"


def _inside(folder: Path, name: str) -> Path:
    """Avoid the names that Windows reserves, unless an earlier release made such a file."""
    folder.mkdir(parents=True, exist_ok=True)
    # On Windows a device exists in every folder, but is never listed.
    if _WINDOWS_DEVICE.fullmatch(name) and all(file.name != name for file in folder.iterdir()):
        name = f"_{name}"
    return folder / name


@dataclass(frozen=True)
class RunFolder:
    """`record` is its `run.json`."""

    path: Path
    record: dict[str, Any]

    @classmethod
    @contextmanager
    def claim(cls, path: Path, record: dict[str, Any], *, or_next: bool) -> Iterator["RunFolder"]:
        """Hold a new folder, or one of this very run. With `or_next`, try path-2, path-3, ...

        A folder that the user named opens even if other versions of the libraries made it.
        """
        numbered = (path.with_name(f"{path.name}-{number}") for number in count(2))
        for place in chain([path], numbered if or_next else ()):
            if obstacle := _obstacle(place, record, or_next):
                continue
            place.mkdir(parents=True, exist_ok=True)
            if (lock := locked(place / ".lock")) is None:
                obstacle = "is in use by another run"
                continue
            with lock:
                if obstacle := _obstacle(place, record, or_next):  # another may have come and gone
                    continue
                if not (file := place / "run.json").exists():
                    write_text(file, json.dumps(record, indent=2) + "\n")
                yield cls(place, json.loads(file.read_bytes()))
                return
        raise ValueError(f"{path} {obstacle}. Choose another folder.")

    @property
    def takes_fits(self) -> bool:
        """Fits by different versions are never mixed."""
        return self.record["versions"] == versions() and "classes" in self.record

    def check_rows(self, jobs: Sequence[Job], datasets: Mapping[str, RunData]) -> None:
        """Refuse fits by versions that read the data in another way."""
        for job in jobs:
            if job.split is not None and (outcome := self.recall(job)) is not None:
                shape = outcome.predictions.proba.shape
                n_rows = shape[0] or len(outcome.predictions.log_likelihoods)
                if (n_rows, shape[1]) != (len(job.split.test), len(datasets[job.dataset].classes)):
                    raise ValueError(
                        f"The versions that made {self.path} read other rows or classes from "
                        f"{job.dataset!r}, so its results stay as they are. Choose another folder."
                    )

    def write_config(self, config: Config, base: Path) -> None:
        """Write the config as it is used, with paths that work from the folder."""
        resolved = config.model_dump(exclude_defaults=True)
        resolved["evaluation"] = config.evaluation.model_dump(exclude=config.evaluation.unused)
        resolved["exports"] = config.exports.model_dump()
        for spec in (*resolved["datasets"].values(), *resolved["models"].values()):
            for key in (key for key in ("path", "test", "expert") if spec.get(key)):
                spec[key] = str(locate(spec[key], base).resolve())
                with suppress(ValueError):  # on Windows, another drive has no relative path
                    spec[key] = Path(os.path.relpath(spec[key], self.path.resolve())).as_posix()
        write_text(self.path / "config.yaml", strict_yaml.dump(resolved))

    def file(self, kind: str, dataset: str, model: str, suffix: str) -> Path:
        """The path for a model's file on a data set, in a folder that exists."""
        return _inside(_inside(self.path / kind, file_name(dataset)), file_name(model) + suffix)

    def store(self, job: Job, outcome: Outcome) -> None:
        if job.split is None:
            outcome.fitted.save(self._model_file(job))
        notes = json.dumps({key: getattr(outcome, key) for key in _NOTED})
        with replacing(self._fit_file(job)) as scratch:
            np.savez_compressed(scratch, notes=notes, **vars(outcome.predictions))

    def recall(self, job: Job) -> Outcome | None:
        """Return a stored outcome. One that is absent or damaged is None, and is fitted again."""
        try:
            with self._fit_file(job).open("rb") as file, np.load(file) as stored:
                arrays = dict(stored)
            notes = json.loads(arrays.pop("notes").item())
            fitted = load(self._model_file(job)) if job.split is None else None
            return Outcome(**notes, predictions=Predictions(**arrays), fitted=fitted)
        except (OSError, ValueError, TypeError, KeyError, EOFError, zipfile.BadZipFile, zlib.error):
            return None

    def _model_file(self, job: Job) -> Path:
        return self.file("models", job.dataset, job.model.name, ".bnc")

    def _fit_file(self, job: Job) -> Path:
        return self.file("fits", job.dataset, job.model.name, f".{job.name}.npz")


def _obstacle(path: Path, record: dict[str, Any], must_take_fits: bool) -> str | None:
    """Say why this run cannot use the folder."""
    if not path.exists() or (path.is_dir() and all(file.name[0] == "." for file in path.iterdir())):
        return None
    try:
        found = json.loads((path / "run.json").read_bytes())
        if found["format"] != FORMAT:
            raise ValueError
    except (OSError, ValueError, KeyError, TypeError):
        return "exists, and is not the folder of a run"
    if found.get("version") != VERSION:
        return f"holds a run in format {found.get('version')}, and this release uses {VERSION}"
    if not isinstance(found.get("versions"), dict):
        return "holds a run whose run.json is damaged"
    if must_take_fits and not RunFolder(path, found).takes_fits:
        return "holds a run by other versions"
    changed = (what for key, what in _DIFFERENCES.items() if found.get(key) != record[key])
    return next((f"holds a run with {what}" for what in changed), None)
