"""What the spelling of a name or of a state suggests."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable
from typing import Any

from bnlearn_clr._core.messages import DataWarning, warn

_SEPARATORS = re.compile(r"(?:[\s_.]|-(?!\d))+")  # a minus, as in "t-1", is more than that
_NUMBER = r"(?:(?<![\w%.,)\]])-)?(?:\d{1,3}(?:,\d{3})+(?!\d)|\d+|(?<!\w)(?=\.\d))(?:[.,]\d+)?|-inf"
_DAYS = {"minute": 1 / 1440, "hour": 1 / 24, "day": 1, "week": 7, "month": 365 / 12, "year": 365}
_UNITS = _DAYS | {"yr": 365, "k": 1e3, "million": 1e6}
_AMOUNT = re.compile(rf"(?P<number>{_NUMBER})(?:\+? ?(?P<unit>{'|'.join(_UNITS)})s?\b)?")
_BELOW = re.compile(r"[<≤]|\b(?:under|below|less|fewer|up to|lt|le)(?![a-z])")
_ABOVE = re.compile(r"[>≥+]|\b(?:over|above|more|at least|gt|ge)(?![a-z])")


def near_names(wanted: Collection[str], present: Collection[str]) -> dict[str, str]:
    """The `respellings` of a table's columns, with a warning."""
    if found := respellings(wanted, present):
        pairs = ", ".join(f"{given!r} as {name!r}" for given, name in found.items())
        message = f"Read the column {pairs}, which the model has. Rename it to confirm that."
        warn(DataWarning(message, topic="names"))
    return found


def respellings(wanted: Collection[str], present: Collection[str]) -> dict[str, str]:
    """Map each spare name to the absent one from which it differs only in case or separators.

    Where two names could be meant, on either side, none is mapped.
    """
    absent, spare = set(wanted) - set(present), set(present) - set(wanted)
    if not absent:
        return {}
    models, tables = (Counter(map(_bare, names)) for names in (absent, spare))
    meant = {_bare(name): name for name in absent}
    return {
        name: meant[key]
        for name in sorted(spare)
        if (key := _bare(name)) and models[key] == tables[key] == 1
    }


def node_spellings(
    columns: Collection[str], drawn: Collection[str], elicited: Collection[str]
) -> dict[str, str]:
    """One name for each node: the expert's spelling, or else the graph's, or else the column's."""
    pairs = respellings(elicited, drawn).items()
    found = {old: new for old, new in pairs if not (old in columns and new in columns)}
    nodes = {*elicited, *(found.get(name, name) for name in drawn)}
    return found | near_names(nodes, columns)


def _bare(name: str) -> str:
    """Separators go, except between digits, where they tell 1.5 from 15."""
    spaced = _SEPARATORS.sub(" ", unicodedata.normalize("NFKC", name).casefold())
    return re.sub(r"(?<!\d) | (?!\d)", "", spaced)


def by_numbers(states: Iterable[Any]) -> list[Any]:
    """Sort as a reader would: `<5`, `5-9`, `45-49`, `50+`, and then states without a number."""
    return sorted(states, key=_place)


def _place(state: Any) -> tuple:
    text = str(state).casefold().replace("\N{MINUS SIGN}", "-")
    if not (found := list(_AMOUNT.finditer(text))):
        return True, text
    numbers: list[float] = []
    scale = 1.0
    for amount in reversed(found):  # in "6-12 months", the 6 takes the unit that follows
        scale, number = _UNITS.get(amount["unit"], scale), _number(amount["number"])
        is_written_out = numbers and number * scale > numbers[0]  # as is the 500 in "500-2k"
        numbers.insert(0, number if is_written_out and not amount["unit"] else number * scale)
    lean = bool(_ABOVE.search(text)) - bool(_BELOW.search(text)) if len(numbers) == 1 else 0
    words = re.findall(r"[^\W\d_]+", _ABOVE.sub("", _BELOW.sub("", text[: found[0].start()])))
    return False, [word for word in words if word != "than"], numbers[0], lean, numbers, text


def _number(text: str) -> float:
    return float(re.sub(r",(?=\d{3}\b)", "", text).replace(",", "."))
