"""Warnings and errors, and the wording that they share."""

import inspect
import warnings
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from difflib import get_close_matches
from pathlib import Path
from string import Formatter
from typing import Any, NamedTuple

_PACKAGE = str(Path(__file__).parents[1])
_LONGEST_VALUE = 400  # letters; nobody would paste more
_held: ContextVar[list[Warning] | None] = ContextVar("held", default=None)


class Argument(NamedTuple):
    """An argument that a message tells the user to give. The `value` is `...` if it names none."""

    name: str
    value: Any = ...

    def __str__(self) -> str:
        return f"`{self.name}`" if self.value is ... else f"{self.name}={self.value!r}"


class Message(str):
    """Text that keeps the arguments in it as `parts`, for a config or a command to spell its way.

    It reads as Python. The parts survive `+` and pickling, but not `str` or an f-string.
    """

    parts: tuple[str | Argument, ...]

    def __new__(cls, *parts: str | Argument) -> "Message":
        message = super().__new__(cls, "".join(map(str, parts)))
        message.parts = tuple(inner for part in parts for inner in getattr(part, "parts", [part]))
        return message

    def __add__(self, other: str) -> "Message":
        return Message(self, other)

    def __radd__(self, other: str) -> "Message":
        return Message(other, self)


def advice(template: str, **values: Any) -> Message:
    """A sentence whose fields name arguments. Users' text goes in `values`, and never in it.

    With `sheet=2`, "Pass {sheet} or {decimal:.}" reads "Pass sheet=2 or decimal='.'". A field with
    no value gives just the name.
    """
    parts: list[str | Argument] = []
    for text, name, literal, _ in Formatter().parse(template):
        parts.append(text)
        if name:
            value = literal or values.get(name, ...)
            parts.append(Argument(name, value if len(repr(value)) <= _LONGEST_VALUE else ...))
    return Message(*parts)


def message_of(problem: object) -> str:
    """What an error, a warning or a text says, as a `Message` if it holds one."""
    said = problem.args[0] if isinstance(problem, Exception) and problem.args else problem
    return said if isinstance(said, Message) else str(problem)


def spelled(message: object, spell: Callable[[Argument], str]) -> str:
    """An error, a warning or a text on one line, with each argument as `spell` writes it."""
    parts = Message(message_of(message)).parts
    text = "".join(spell(part) if isinstance(part, Argument) else part for part in parts)
    return " ".join(map(str.strip, text.splitlines()))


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
    """There is no such column, preset or other `kind` of thing."""

    kind: str
    name: object


@contextmanager
def blaming(name: str) -> Iterator[None]:
    """Lay whatever is refused inside the block to the argument of this name."""
    try:
        yield
    except InputError as error:
        error.arguments += (name,)
        raise
    except (ValueError, TypeError) as error:
        kind = InputTypeError if isinstance(error, TypeError) else InputError
        raise kind(message_of(error), name).with_traceback(error.__traceback__) from None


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
    error.kind, error.name = kind, name
    return error
