"""Mistakes in a config, each with its place."""

from collections.abc import Iterator
from contextlib import contextmanager

from bnlearn_clr._core.messages import UnknownName, message_of

Place = tuple[str | int, ...]
"""The keys and list positions that lead to a value."""


class ConfigError(ValueError):
    def __init__(self, place: Place, message: str) -> None:
        super().__init__(message)
        self.place = place


@contextmanager
def at(*place: str | int) -> Iterator[None]:
    """Blame a key for whatever the library refuses inside the block."""
    try:
        yield
    except ConfigError:
        raise
    except (ValueError, TypeError, OSError) as error:
        raise ConfigError(place, message_of(error)) from error


def unknown_column(error: Exception) -> object:
    """The column whose absence is this error, or None."""
    return error.name if isinstance(error, UnknownName) and error.kind == "column" else None


def dotted(place: Place) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in place)
    return "".join(steps).removeprefix(".")
