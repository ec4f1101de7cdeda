"""Spellings of one state: which are merged, and which are only reported."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable

from bnlearn_clr._core.limits import MAX_STATES
from bnlearn_clr._core.messages import advice, listing, warn

MAX_SPELLINGS = 10 * MAX_STATES
"""A column with more distinct texts holds names or notes, not states, and is only tidied."""

_FEWEST_IDS = 20
_MIXED_CASE = re.compile("[a-z][0-9]*[A-Z]")
_MERGED_LETTERS = 3  # `a` and `A`, or `Aa` and `AA`, often mean different things
_SHORT_WORDS = frozenset(["no", "ja", "si", "ok"])
_SPACES = re.compile(r"[^\S\n]+")
_SPACE_OUTSIDE_DIGITS = re.compile(r"(?<!\d)\s|\s(?!\d)")


def tidy(text: str) -> str:
    """Remove what cannot be seen: outer and doubled spaces, and the two forms of an accent."""
    if text.isascii() and text.isprintable() and "  " not in text:
        return text.strip()
    text = unicodedata.normalize("NFC", text).replace("\N{ZERO WIDTH SPACE}", "")
    return _SPACES.sub(" ", text).strip()


class Spellings:
    """Counts one column's texts, in bounded memory, and then picks a spelling for each state."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self._too_many = False

    def add(self, text: str, count: int) -> None:
        """Count a text, unless it is blank."""
        if not self._too_many and text.strip():
            self.counts[text] += count
            if len(self.counts) > MAX_SPELLINGS:
                self.counts, self._too_many = Counter(), True

    def merge(self, other: "Spellings") -> None:
        for text, count in other.counts.items():
            self.add(text, count)
        if other._too_many:
            self.counts, self._too_many = Counter(), True

    def settle(self, column: str) -> Callable[[str], str | None]:
        """Report what is merged and what is not, and return the function that respells."""
        chosen, merged = {}, []
        for group in _groups({} if _are_ids(self.counts) else self.counts, _state_key):
            totals: Counter[str] = Counter()
            for text in group:
                totals[tidy(text)] += self.counts[text]
            # Ties go by spelling, so that the order of the rows does not matter.
            commonest = max(totals, key=lambda text: (totals[text], text.isascii(), text))
            chosen.update(dict.fromkeys(group, commonest))
            if len(group) > 1:
                merged.append(f"{listing(group, 4)} as {commonest!r}")
        if merged:
            warn(
                f"Column {column!r} spells a state in several ways. Read {_some(merged)}. "
                + advice("List the column in {text_columns} to keep its spellings.")
            )
        states = sorted(set(chosen.values()))
        if alike := [listing(group, 4) for group in _groups(states, _loose_key) if len(group) > 1]:
            warn(
                f"Column {column!r} has states that look alike but are kept apart: {_some(alike)}. "
                "Declared levels, or a class_order, merge those that differ only in case."
            )
        return lambda text: chosen.get(text) or tidy(text) or None


def _are_ids(counts: Counter[str]) -> bool:
    """Case matters in many texts that hardly repeat, or that have capitals where no word would."""
    n_mixed = sum(bool(_MIXED_CASE.search(text)) for text in counts)
    is_odd = len(counts) > 0.75 * counts.total() or n_mixed > len(counts) / 4
    return len(counts) >= _FEWEST_IDS and is_odd


def _state_key(text: str) -> str:
    text = tidy(text)
    is_short = sum(character.isalpha() for character in text) < _MERGED_LETTERS
    if is_short and text.casefold() not in _SHORT_WORDS:
        return text
    return _SPACE_OUTSIDE_DIGITS.sub("", unicodedata.normalize("NFKC", text).casefold())


def _loose_key(text: str) -> str:
    return "".join(unicodedata.normalize("NFKC", text).casefold().split()).rstrip(".") or text


def _groups(texts: Iterable[str], key: Callable[[str], str]) -> Iterable[list[str]]:
    groups = defaultdict(list)
    for text in texts:
        groups[key(text)].append(text)
    return groups.values()


def _some(phrases: list[str], most: int = 3) -> str:
    rest = f"; and {len(phrases) - most:,} more" if len(phrases) > most else ""
    return "; ".join(phrases[:most]) + rest
