"""Errors and warnings as plain lines, with advice that can be typed."""

import shlex
import sys
import warnings
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from bnlearn_clr._core.messages import Argument, spelled


def say(kind: str, message: str) -> None:
    print(f"{kind}: {message}", file=sys.stderr)


def describe(problem: Exception | str, options: Namespace) -> str:
    if isinstance(problem, MemoryError):
        return "There is not enough memory."
    if isinstance(problem, OSError) and problem.strerror:
        return f"{problem.filename}: " * bool(problem.filename) + f"{problem.strerror}."
    return spelled(problem, partial(_as_flag, options))


def _as_flag(options: Namespace, argument: Argument) -> str:
    """An argument as this command takes it, if it does."""
    name, value = argument
    if name not in options:
        return str(argument)
    flag = f"--{name.replace('_', '-')}"
    if value is ... or value is True:
        return flag
    if isinstance(value, dict):
        ((column, values),) = value.items()
        return f"{flag} {shlex.quote(f'{column}={_listed(values)}')}"
    if isinstance(value, list):  # the equals sign lets it start with a minus
        return f"{flag}={shlex.quote(_listed(value))}"
    return f"{flag} {value!r}"


def _listed(values: list) -> str:
    return ",".join(f'"{value}"' if "," in str(value) else str(value) for value in values)


@contextmanager
def plain_warnings(options: Namespace) -> Iterator[None]:
    """Show each warning once, as one line."""
    seen = set()

    def show(message: Warning | str, *_: object, **__: object) -> None:
        text = describe(message, options)
        # Each chunk of a file may hold other unseen values, but one line for the topic will do.
        if (key := getattr(message, "topic", None) or text) not in seen:
            seen.add(key)
            say("warning", text)

    with warnings.catch_warnings():
        warnings.simplefilter("always", UserWarning)
        warnings.showwarning = show
        yield
