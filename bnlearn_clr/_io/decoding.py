"""From the bytes of a text file to its text."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import filterfalse
from pathlib import Path
from typing import TextIO

from bnlearn_clr._core.messages import advice, listing, warn

MAX_LINE_CHARACTERS = 2**24
_BLOCK = 2**20
_SAMPLE_BLOCK = 2**12

_WIDE = [f"utf-{bits}{order}" for bits in (16, 32) for order in ("", "-le", "-be")]
_UNICODE = ["ascii", "utf-8", "utf-8-sig", *_WIDE]
_CODE_PAGES = ["cp1252", "cp1251"]  # each further one would make more short files come out wrong
# Padding and end-of-file marks go. So do the two separators that `delimited` keeps for itself.
_CONTROLS = {"\0": "", "\x1a": "", "\ufeff": "", "\x1e": " ", "\x1f": " "}


def detect_encoding(path: Path) -> str:
    """Name the encoding. A code page is only a guess, so the user is shown some of its words."""
    import chardet

    # Numbers and repeats would drown out the few bytes that tell code pages apart.
    words = b" ".join(dict.fromkeys(re.split(rb"[\t\n\r -@|]", _sample(path))))
    found = chardet.detect(
        words,
        include_encodings=_UNICODE + _CODE_PAGES,
        no_match_encoding="utf-8",
        compat_names=False,
    )
    if (encoding := found["encoding"]) is None:
        raise ValueError(
            f"It holds {found['mime_type']} data, not text. Unpack it, give it the ending of its "
            "format, or save it as CSV. "
            + advice("If it is text, name its encoding with {encoding}.")
        )
    if encoding not in _UNICODE:
        accented = filterfalse(str.isascii, words.decode(encoding, "ignore").split())
        warn(
            f"{path.name} is not UTF-8, so it was read as {encoding.replace('cp', 'Windows-')}: "
            f"{listing(accented, 3)}. "
            + advice("If that is right, pass {encoding}; ", encoding=encoding)
            + "if not, name another, such as 'cp1250'."
        )
    return encoding


def _sample(path: Path) -> bytes:
    """Return the top of the file, and the first later block that is not ASCII, however far down."""
    with path.open("rb") as file:
        blocks = iter(partial(file.read, _SAMPLE_BLOCK), b"")
        sample = next(blocks, b"")
        if sample.isascii():
            sample += next(filterfalse(bytes.isascii, blocks), b"")
        return sample + next(blocks, b"")


@contextmanager
def open_text(path: Path, encoding: str) -> Iterator[TextIO]:
    """Open a file whose line ends all read as `\\n`, and explain bytes that cannot be decoded."""
    try:
        with path.open(encoding=encoding) as file:
            yield file
    except (UnicodeError, LookupError):
        raise ValueError(
            f"It is damaged, or is not {encoding} text. "
            + advice("Name its encoding, such as {encoding:cp1251} or {encoding:shift_jis}.")
        ) from None


def read_lines(path: Path, encoding: str, start: int = 0) -> Iterator[str]:
    """Yield the lines without their ends. `start` is one of `line_starts`."""
    with open_text(path, encoding) as file:
        file.seek(start)
        while block := file.read(_BLOCK):
            block = (block + file.readline(MAX_LINE_CHARACTERS + 1)).removesuffix("\n")
            if (length := len(block) - block.rfind("\n") - 1) > MAX_LINE_CHARACTERS:
                raise ValueError(
                    f"A line has at least {length:,} characters, and the limit is "
                    f"{MAX_LINE_CHARACTERS:,}. Put each row on a line of its own."
                )
            for control, replacement in _CONTROLS.items():
                block = block.replace(control, replacement)
            yield from block.split("\n")


def line_starts(path: Path, encoding: str, numbers: Iterable[int]) -> Iterator[int]:
    """Yield the position of each of these lines. Their numbers rise from 1."""
    with open_text(path, encoding) as file:
        reached = 1
        for number in numbers:
            for _ in range(number - reached):
                file.readline()  # to iterate over the file would forbid `tell`
            reached = number
            yield file.tell()
