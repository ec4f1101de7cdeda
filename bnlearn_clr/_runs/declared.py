"""The columns about which a config declares something."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

_KEYS = ("monotone", "interactions", "bins", "levels", "categorical")


def declared_columns(*arguments: Mapping[str, Any]) -> set[str]:
    """Those with a sign, bins or states, or in a signed arc or an interaction. A grid counts."""
    return {name for given in arguments for key in _KEYS for name in _names(given.get(key))}


def _names(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
        for part in re.split(r"->| \* ", value):
            yield from (part.strip(), part.partition("=")[0])
    elif isinstance(value, dict):  # its lists hold states, but interactions may come by node
        yield from _names([*value, *(inner for inner in value.values() if isinstance(inner, dict))])
    elif isinstance(value, list):
        for item in value:
            yield from _names(item)
