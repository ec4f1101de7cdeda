"""Texts that few rows share may name a person, so the messages that a run stores leave them out."""

import ast
import re
import unicodedata
from collections.abc import Collection
from contextlib import suppress

import pandas as pd

from bnlearn_clr._data.pooling import FEWEST_ROWS, MOST_UNPOOLED
from bnlearn_clr._validation.columns import OTHER

_QUOTED = re.compile(r"""(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")""")
_BETWEEN_WORDS = re.compile(r"[\s!-@|]+")


def rare_texts(frame: pd.DataFrame) -> set[str]:
    """In any spelling; and their accented words, which the warning about an encoding shows."""
    found: set[str] = set()
    for _, column in frame.items():
        if column.dtype.kind == "O" and len(counts := _counts(column)) > MOST_UNPOOLED:
            for text in counts.index[counts < FEWEST_ROWS]:
                words = () if text.isascii() else _BETWEEN_WORDS.split(text)
                found.update(map(_key, (text, *(word for word in words if not word.isascii()))))
    return found - set(map(_key, frame.columns))


def without(texts: Collection[str], message: str) -> str:
    def hidden(quoted: re.Match[str]) -> str:
        with suppress(SyntaxError, ValueError):
            if _key(ast.literal_eval(quoted[0])) in texts:
                return OTHER
        return quoted[0]

    return _QUOTED.sub(hidden, message)


def _counts(column: pd.Series) -> pd.Series:
    return column.dropna().astype(str).value_counts()


def _key(text: str) -> str:
    return "".join(filter(str.isprintable, unicodedata.normalize("NFKC", text).casefold())).replace(
        " ", ""
    )
