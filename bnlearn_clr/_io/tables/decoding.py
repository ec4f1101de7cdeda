"""From the bytes of a text file to its lines."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import filterfalse
from pathlib import Path

from bnlearn_clr._core.messages import listing, warn

MAX_LINE_CHARACTERS = 2**24
_BLOCK = 2**20
_SAMPLE_BLOCK = 2**12

_WIDE = [f"utf-{bits}{order}" for bits in (16, 32) for order in ("", "-le", "-be")]
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", *_WIDE, "cp1252"]
_ALPHABETS = ["cp1251", "cp1253", "cp1255", "cp1256", "cp932", "gb18030", "cp949"]
_FEWEST_LETTERS = 7  # "äöüß" or "áéíóúñ" may be meant
_ACCENTS_ONLY = re.compile(r"(?<![A-Za-zÀ-ÿ])[À-ÿ]{3,}+(?![A-Za-z])")
# Padding and end-of-file marks go. So do the two separators that `records` keeps for itself.
_CONTROLS = {"\0": "", "\x1a": "", "\ufeff": "", "\x1e": " ", "\x1f": " "}


def detect_encoding(path: Path) -> str:
    """Name the encoding."""
    # Not charset_normalizer, which reads short UTF-8 files with `£2` or `5 °C` as Windows-1252.
    import chardet

    sample = _sample(path)
    found = chardet.detect(
        sample, include_encodings=_ENCODINGS, no_match_encoding="utf-8", compat_names=False
    )
    if found["encoding"] is None:
        raise ValueError(
            f"It holds {found['mime_type']} data, not text. Unpack it, give it the ending of its "
            "format, or save it as CSV. If it is text, name its encoding with `encoding`."
        )
    if found["encoding"] == "cp1252":
        _doubt_windows_1252(path, sample)
    return found["encoding"]


def _doubt_windows_1252(path: Path, sample: bytes) -> None:
    """Any bytes can be read as Windows-1252, but another alphabet comes out as runs of accents."""
    import chardet

    cells = re.split(r"[\0-@|]", sample.decode("cp1252", "replace"))
    words = list(dict.fromkeys(filterfalse(str.isascii, cells)))
    garbled = [word for word in words if _ACCENTS_ONLY.search(word)]
    letters = set(filterfalse(str.isascii, "".join(garbled).lower()))
    if 2 * len(garbled) >= len(words) and len(letters) >= _FEWEST_LETTERS:
        rivals = ["cp1252", *_ALPHABETS]
        guess = chardet.detect(sample, include_encodings=rivals, compat_names=False)["encoding"]
        if guess in _ALPHABETS:
            raise ValueError(
                f"It is not UTF-8, and as Windows-1252 it reads {listing(garbled, 3)}. Name its "
                f"encoding, perhaps encoding={guess!r}."
            )
    warn(
        f"{path.name} is not UTF-8, so it was read as Windows-1252: {listing(words, 3)}. "
        "If that is right, pass encoding='cp1252'; if not, name another, such as 'cp1250'."
    )


def _sample(path: Path) -> bytes:
    """Return the top of the file, and the first later block that is not ASCII, however far down."""
    with path.open("rb") as file:
        blocks = iter(partial(file.read, _SAMPLE_BLOCK), b"")
        sample = next(blocks, b"")
        if sample.isascii():
            sample += next((block for block in blocks if not block.isascii()), b"")
        sample += next(blocks, b"")
    # chardet would take a first column named BMI for a bitmap, and padding for binary data.
    lead = b"\n" if sample[:2].isalnum() else b""
    return lead + re.sub(rb"(?:\x1a|\0{4})[\0\x1a]*\Z", b"", sample)


def read_lines(path: Path, encoding: str, start: int = 0) -> Iterator[str]:
    """Yield the lines without their ends, whichever ends they have. See `line_starts`."""
    try:
        with path.open(encoding=encoding) as file:
            file.seek(start)
            while block := file.read(_BLOCK):
                rest = file.readline(MAX_LINE_CHARACTERS)
                if len(rest) == MAX_LINE_CHARACTERS:
                    raise ValueError(f"A line has over {MAX_LINE_CHARACTERS:,} characters.")
                block += rest
                for control, replacement in _CONTROLS.items():
                    if control in block:
                        block = block.replace(control, replacement)
                yield from block.removesuffix("\n").split("\n")
    except UnicodeError:
        raise ValueError(
            f"It is damaged, or is not {encoding} text. Name its encoding, such as "
            "encoding='cp1251' or encoding='shift_jis'."
        ) from None


def line_starts(path: Path, encoding: str, numbers: Iterable[int]) -> Iterator[int]:
    """Yield the `start` from which to read each of these lines. Their numbers rise from 1."""
    with path.open(encoding=encoding) as file:
        reached = 1
        for number in numbers:
            for _ in range(number - reached):
                file.readline()  # to iterate over the file would forbid `tell`
            reached = number
            yield file.tell()
