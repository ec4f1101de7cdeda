"""Warnings and errors, and the wording that they share."""

import inspect
import warnings
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from difflib import get_close_matches
from pathlib import Path
from typing import Any

_PACKAGE = str(Path(__file__).parents[1])
_held: ContextVar[list[Warning] | None] = ContextVar("held", default=None)


class _Warning(UserWarning):
    """Warnings with the same `topic` say the same thing about different rows."""

    def __init__(self, message: str = "", topic: Hashable = None) -> None:
        super().__init__(message)
        self.topic = topic


class DataWarning(_Warning):
    """Something in the data was dropped, merged, ignored or summed out."""


class FitWarning(_Warning):
    """A fit or a prediction is usable, but is not all that was asked for."""


class ExpertWarning(FitWarning):
    """A fault of an expert's tables, which `expert_report` gives in full."""


class InputError(ValueError):
    """A refusal that knows its cause: the `arguments` at fault, likeliest first, and a `column`."""

    def __init__(self, message: str, *arguments: str, column: str | None = None) -> None:
        super().__init__(message)
        self.arguments, self.column = arguments, column


class InputTypeError(InputError, TypeError):
    """An argument is of the wrong kind."""


class SignError(InputError):
    """The method cannot honour a sign, and would fit without it."""


class UnknownName(InputError):
    """There is no such column, preset or other `kind` of thing. `hint` offers one that exists."""

    kind: str
    name: object
    hint: str


@contextmanager
def blaming(argument: str) -> Iterator[None]:
    """Lay whatever is refused inside the block to this argument."""
    try:
        yield
    except InputError as error:
        error.arguments += (argument,)
        raise
    except (ValueError, TypeError) as error:
        kind = InputTypeError if isinstance(error, TypeError) else InputError
        raise kind(str(error), argument).with_traceback(error.__traceback__) from None


def warn(message: str | Warning, category: type[Warning] = DataWarning) -> None:
    """Warn, and point at the first caller outside this package."""
    if (held := _held.get()) is not None:
        held.append(message if isinstance(message, Warning) else category(message))
        return
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def with_warnings(function: Callable[..., Any], *arguments: Any) -> tuple[Any, list[Warning]]:
    """Return the result and what `warn` would have said, for a worker to send back.

    Unlike `warnings.catch_warnings`, this leaves other threads alone.
    """
    held: list[Warning] = []
    token = _held.set(held)
    try:
        return function(*arguments), held
    finally:
        _held.reset(token)


def listing(values: Iterable[object], most: int = 8) -> str:
    """Quote the first few values, and count the rest."""
    values = list(values)
    shown = ", ".join(repr(value) for value in values[:most])
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"


def unknown(kind: str, name: object, known: Iterable[object], where: str = "") -> UnknownName:
    """Return the error for a name that does not exist, with the nearest name that does."""
    by_spelling = {str(option).casefold(): option for option in known}
    close = get_close_matches(str(name).casefold(), by_spelling, n=1)
    if close:
        hint = f"Did you mean {by_spelling[close[0]]!r}?"
    else:
        hint = f"Choose from {listing(by_spelling.values(), 14)}."
    error = UnknownName(f"Unknown {kind} {name!r}{f' in {where}' if where else ''}. {hint}")
    error.kind, error.name, error.hint = kind, name, hint
    return error
