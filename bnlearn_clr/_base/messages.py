"""Warnings, and the wording that errors share."""

import inspect
import warnings
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path

_PACKAGE = str(Path(__file__).parents[1])


class DataWarning(UserWarning):
    """Something in the data was dropped, merged, ignored or summed out."""


class FitWarning(UserWarning):
    """A fit or a prediction is usable, but is not all that was asked for."""


def warn(message: str, category: type[Warning] = DataWarning) -> None:
    """Warn, and point at the first caller outside this package."""
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def listing(values: Iterable[object], most: int = 8) -> str:
    """Quote the first few values, and count the rest."""
    values = list(values)
    shown = ", ".join(repr(value) for value in values[:most])
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"


def unknown(what: str, name: object, known: Iterable[object], where: str = "") -> ValueError:
    """Return the error for a name that does not exist, with the nearest name that does."""
    by_spelling = {str(option).casefold(): option for option in known}
    close = get_close_matches(str(name).casefold(), by_spelling, n=1)
    if close:
        hint = f"Did you mean {by_spelling[close[0]]!r}?"
    else:
        hint = f"Choose from {listing(by_spelling.values(), 14)}."
    return ValueError(f"Unknown {what} {name!r}{f' in {where}' if where else ''}. {hint}")
