"""Figures and names as text, the same way in the terminal, the report and the plots."""

import math
from collections.abc import Callable, Mapping
from typing import Any

NOT_KNOWN = "n/a"


def decimal(value: float, places: int = 3, sign: str = "") -> str:
    return NOT_KNOWN if math.isnan(value) else f"{value:{sign}z.{places}f}"


def signed(value: float, places: int = 3) -> str:
    return decimal(value, places, "+")


def percent(proportion: float) -> str:
    """Near 0 and 1 it has more digits, so that a rare event is never shown as 0%."""
    if math.isnan(proportion):
        return NOT_KNOWN
    edge = min(proportion, 1 - proportion)
    if 1e-12 < edge < 1e-5:
        return "<0.001%" if proportion < 0.5 else ">99.999%"
    return f"{proportion:.{0 if edge >= 0.095 or edge <= 1e-12 else 1 if edge >= 0.00095 else 3}%}"


def exact_percent(proportion: float) -> str:
    return f"{100 * proportion:.4g}%"


def with_interval(row: Mapping[str, Any], name: str, form: Callable[[float], str] = decimal) -> str:
    """Such as "0.47 (0.43 to 0.51)", from the columns NAME, NAME_lower and NAME_upper.

    In a table of one figure, the ends are simply `lower` and `upper`.
    """
    prefix = "" if "lower" in row else f"{name}_"
    value, lower, upper = (
        row[name],
        *(row.get(prefix + end, math.nan) for end in ("lower", "upper")),
    )
    return form(value) if math.isnan(lower) else f"{form(value)} ({form(lower)} to {form(upper)})"


def counted(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def shortened(value: object, most: int = 40) -> str:
    """One printable line. The middle is cut, because similar names often differ at the end."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(value))
    return text if len(text) <= most else f"{text[: most - 1 - most // 3]}…{text[-(most // 3) :]}"


def one_line(value: object) -> str:
    """A name on a page or in a picture, which is shortened only if it is a paragraph."""
    return shortened(value, 100)


def as_suffix(horizon: object) -> str:
    """What to append to an event's name: a space and any horizon's words."""
    return f" {horizon}" if horizon else ""
