"""Errors and warnings as plain lines, with advice that can be typed."""

import re
import shlex
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

_READING = "delimiter|decimal|encoding|sheet|header_row|text_columns"
_FLAGS = {"init": _READING, "predict": _READING, "update": _READING, "export": "compact"}
_FLAGS["fit"] = f"{_READING}|class_order|levels|missing_values|special_values|categorical|monotone"
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_LIST = rf"\[(?:{_QUOTED}|[^\]'\"])*\]"
_VALUE = rf"{_QUOTED}|True|\d+|{_LIST}|\{{(?:{_QUOTED}): {_LIST}\}}"


def say(kind: str, message: str) -> None:
    print(f"{kind}: {message}", file=sys.stderr)


def describe(error: Exception, command: str) -> str:
    if isinstance(error, MemoryError):
        return "There is not enough memory."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    return as_options(str(error), command)


def as_options(message: str, command: str) -> str:
    """Turn advice such as `decimal=','` into `--decimal ,`."""
    if command not in _FLAGS:
        return message
    names = _FLAGS[command]

    def option(found: re.Match[str]) -> str:
        name, value = found["name"], found["value"]
        if value is None and "_" not in name and not found[0].startswith("`"):
            return found[0]  # an ordinary word, such as "sheet"
        flag = f"--{name.replace('_', '-')}"
        return flag if value in (None, "True") else f"{flag} {_typed(value)}"

    pattern = rf"""(?<![\w'"/-])`?(?P<name>{names})(?:=(?P<value>{_VALUE})|\b(?!['"]))`?"""
    return re.sub(pattern, option, message)


def _typed(value: str) -> str:
    """Write a Python text, list, or dict of one list, as an option takes it."""
    if value[0] not in "[{":
        return value
    items = [own.strip("'\"") for own in re.findall(rf"{_QUOTED}|[^\s,:\[\]{{}}][^,\]]*", value)]
    column = f"{items.pop(0)}=" if value[0] == "{" else ""
    return shlex.quote(column + ",".join(f'"{own}"' if "," in own else own for own in items))


@contextmanager
def plain_warnings(command: str) -> Iterator[None]:
    """Show each warning once, as one line."""
    seen = set()

    def show(message: Warning | str, *_: object, **__: object) -> None:
        text = " ".join(str(message).split())
        # Each chunk of a file may hold other unseen values, but one line for the topic will do.
        if (key := getattr(message, "topic", None) or text) not in seen:
            seen.add(key)
            say("warning", as_options(text, command))

    with warnings.catch_warnings():
        warnings.simplefilter("always", UserWarning)
        warnings.showwarning = show
        yield
