"""What the labels of a class say for themselves: which are one class, and which is the event."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from bnlearn_clr._data import cells
from bnlearn_clr._data.blank_marks import BLANK_MARKS, STATE_WORDS

_PAIRS = (
    ("no", "yes"),
    ("n", "y"),
    ("f", "t"),
    ("neg", "pos"),
    ("negative", "positive"),
    ("-", "+"),
    ("absent", "present"),
)
_BLANKS = BLANK_MARKS - STATE_WORDS | {"na", "null"}
_FEWEST_IN_ALPHABET = 10

TOTAL = re.compile(r"\s*((grand )?totals?|totale?|sum|summe|gesamt|totaal)[\s:]*", re.IGNORECASE)


def is_total(cell: object) -> bool:
    return isinstance(cell, str) and bool(TOTAL.fullmatch(cell))


def natural_order(labels: Iterable[Any]) -> list[Any] | None:
    """Numbers and booleans rise, even as text, and a usual pair ends on its yes. Others have none.

    Good and bad are no such pair: a sign could as well mean either.
    """
    labels = list(labels)
    keys = list(map(cells.meaning, labels))
    if all(map(cells.is_number, keys)):
        return sorted(labels, key=cells.meaning)
    return (
        labels if tuple(keys) in _PAIRS else labels[::-1] if tuple(keys[::-1]) in _PAIRS else None
    )


def order_of(counts: Mapping[Any, float]) -> tuple[list[Any], bool]:
    """Return undeclared classes from lowest to highest, and whether their labels give that order.

    Of two classes the last is the event: if their labels do not say, it is the rarer, or in a tie
    the later in the alphabet. More than two texts are only sorted.
    """
    labels = sorted(counts)
    if len(labels) != 2:
        return labels, cells.is_number(labels[0])
    if order := natural_order(labels):
        return order, True
    return sorted(labels, key=lambda label: -counts[label]), False


def without_blanks(labels: Iterable[Any]) -> list[Any]:
    """Leave out the texts that stand for no class. Among codes such as EU and AS, NA is one too.

    Na is sodium, and null beside one other label is a hypothesis.
    """
    labels = list(labels)
    kept = [label for label in labels if cells.meaning(label) not in _BLANKS or label == "Na"]
    if len(labels) == 2 and "null" in cells.meanings(labels):
        return labels
    are_codes = all(isinstance(v, str) and v.isupper() for v in kept) and not natural_order(kept)
    if are_codes and any(len(label) == 2 for label in kept):
        return [label for label in labels if label in kept or label == "NA"]
    pair = [label for label in kept if cells.meaning(label) not in STATE_WORDS]
    meanings = set(map(cells.meaning, pair))
    return pair if len(meanings) == 2 and natural_order(meanings) else kept


def spellings(counts: Mapping[Any, float]) -> list[list[Any]]:
    """Group the labels that differ only in case, spacing or format, with the commonest first.

    They stay apart where nothing else tells classes apart, as in AA, Aa and aa, or in an alphabet.
    """
    groups: dict[Any, list[Any]] = {}
    for label in sorted(counts, key=lambda label: (-counts[label], len(str(label)), str(label))):
        groups.setdefault(cells.meaning(label), []).append(label)
    is_alphabet = len(groups) >= _FEWEST_IN_ALPHABET and all(len(str(v)) == 1 for v in counts)
    return [[label] for label in counts] if len(groups) < 2 or is_alphabet else [*groups.values()]
