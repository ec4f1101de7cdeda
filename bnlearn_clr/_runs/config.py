"""Reading a config file, and every check that needs no data."""

import reprlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from bnlearn_clr._core.limits import MAX_CONFIG_BYTES
from bnlearn_clr._core.messages import spelled, unknown
from bnlearn_clr._runs import schema, strict_yaml
from bnlearn_clr._runs.consistency import consistent
from bnlearn_clr._runs.problems import ConfigError, Place, dotted
from bnlearn_clr._runs.schema import Config

_SECTIONS: dict[str, type[schema.Section]] = {
    "datasets": schema.DatasetSpec,
    "evaluation": schema.Evaluation,
    "queries": schema.Query,
    "exports": schema.Exports,
    "parallel": schema.Parallel,
}


@dataclass(frozen=True)
class Source:
    """Where a config came from. `lines` gives the line on which each place begins."""

    path: Path
    lines: Mapping[Place, int]

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """Give each `ConfigError` its file, line and key."""
        try:
            yield
        except ConfigError as error:
            starts = (error.place[:length] for length in range(len(error.place), 0, -1))
            line = next((self.lines[start] for start in starts if start in self.lines), None)
            where = f"{self.path}, line {line}" if line else f"{self.path}"
            key = f", at {dotted(error.place)}" if error.place else ""
            raise ValueError(f"{where}{key}: {spelled(error, strict_yaml.as_key)}") from None


def load_config(
    path: Path, changes: Sequence[str] = (), data: Path | None = None
) -> tuple[Config, Source]:
    """Read a config. `changes` are "key.key=value"; `data` replaces its one data set's path."""
    try:
        document, lines = strict_yaml.parse_yaml(_read_text(path))
    except strict_yaml.YamlError as error:
        raise ValueError(f"{path}, line {error.line}: {error}") from None
    source = Source(path, lines)
    with source.explaining():
        if not isinstance(document, dict):
            raise ConfigError((), "A config has the keys version, datasets and models.")
        for change in changes:
            _apply(change, document, lines)
        config = _validated(document)
        if data is None:
            return config, source
        if len(config.datasets) != 1:
            raise ConfigError(("datasets",), "--data needs a config with one entry here.")
        (name,) = config.datasets
        document["datasets"][name]["path"] = str(data.absolute())
        lines["datasets", name, "path"] = 0
        return _validated(document), source


def _read_text(path: Path) -> str:
    with path.open("rb") as file:
        content = file.read(MAX_CONFIG_BYTES + 1)
    if len(content) > MAX_CONFIG_BYTES:
        size = max(path.stat().st_size, len(content))  # a pipe has no size
        raise ValueError(
            f"{path} is too large: it has {size:,} bytes, and the limit is {MAX_CONFIG_BYTES:,}."
        )
    try:  # PowerShell's > writes UTF-16
        return content.decode(
            "utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
        )
    except UnicodeError:
        raise ValueError(f"{path} is not UTF-8 text, so it cannot be a config.") from None


def read_change(change: str) -> tuple[str, Any]:
    """Split the KEY=VALUE of a `--set`. The value is YAML."""
    key, equals, value = change.partition("=")
    if not key or not equals:
        raise ValueError(f"--set takes KEY=VALUE, not {change!r}.")
    try:
        return key, value if value == "-" else strict_yaml.parse_yaml(value)[0]
    except strict_yaml.YamlError as error:
        raise ValueError(f"--set {key}: {error}") from None


def _apply(change: str, document: dict, lines: dict[Place, int]) -> None:
    rest, value = read_change(change)
    place: Place = ()
    while rest not in document and "." in rest:
        names = [name for name in document if rest.startswith(f"{name}.")]  # a name may hold dots
        key = max(names, key=len, default=rest.partition(".")[0])
        if place in (("datasets",), ("models",)) and not names:
            raise ConfigError(place, str(unknown("name", key, document, "--set")))
        place, rest = (*place, key), rest[len(key) + 1 :]
        if document.get(key) is None:
            document[key] = {}
        if not isinstance(document := document[key], dict):
            raise ConfigError(place, f"This has no keys, so --set cannot give it {rest!r}.")
    document[rest] = value
    for inner in [at for at in lines if at[: len(place) + 1] == (*place, rest)]:
        del lines[inner]
    lines[*place, rest] = 0  # on no line of the file


def _validated(document: dict[str, Any]) -> Config:
    version = document.get("version")
    if type(version) is int and version > 1:
        message = f"This release reads version 1. Upgrade bnlearn-clr to read version {version}."
        raise ConfigError(("version",), message)
    try:
        config = Config.model_validate(document)
    except ValidationError as error:
        # A misspelt key is also a missing one, and the misspelling is the cause.
        first = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        raise ConfigError(first["loc"], _describe(first)) from None
    return consistent(config)


def _describe(error: Mapping[str, Any]) -> str:
    kind, place = error["type"], error["loc"]
    found = "empty" if error["input"] is None else reprlib.repr(error["input"])
    key = next(step for step in reversed(place) if isinstance(step, str))
    if kind == "extra_forbidden":
        section = Config if len(place) == 1 else _SECTIONS[place[0]]
        return str(unknown("key", key, section.model_fields))
    if kind == "missing":
        return "Add the line version: 1." if key == "version" else "This key is required."
    if kind == "too_short":
        return "This needs at least one entry."
    if kind in ("dict_type", "model_type"):
        return f"This must be a mapping of the form name: value, not {found}."
    return f"{error['msg'].replace('Input should', 'This must')}, not {found}."
