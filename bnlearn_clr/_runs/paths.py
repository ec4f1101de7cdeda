"""The files that a config names."""

import hashlib
from pathlib import Path

from bnlearn_clr._core.files import check_readable
from bnlearn_clr._runs.problems import at
from bnlearn_clr._runs.schema import Config


def locate(path: str, base: Path) -> Path:
    return base / (Path.home() / path[2:] if path.startswith("~/") else Path(path))


def existing(given: str, base: Path) -> Path:
    if not (path := locate(given, base)).exists():
        hint = "" if Path(given).is_absolute() else " Paths are relative to the config."
        raise FileNotFoundError(f"There is no file or folder {path}.{hint}")
    return path


def check_files(config: Config, base: Path) -> None:
    """Refuse a wrong path before any file is read."""
    for name, dataset in config.datasets.items():
        with at("datasets", name, "path"):
            is_folder = existing(dataset.path, base).is_dir()
        if dataset.test is not None and not is_folder:  # a folder may have none
            with at("datasets", name, "test"):
                check_readable(locate(dataset.test, base))
    for name, model in config.models.items():
        if not model.has_class and isinstance(model.expert, str):
            with at("models", name, "expert"):
                existing(model.expert, base)


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
