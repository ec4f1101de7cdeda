"""From the bytes of a text file to its lines."""

import codecs
import re
from collections.abc import Iterator
from pathlib import Path

MAX_LINE_CHARACTERS = 2**24
_BLOCK = 2**20

_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",  # before UTF-16, whose mark it starts with
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_NOT_TEXT = {
    b"PK\x03\x04": "a zip archive or a workbook. Unpack it, or give a workbook the ending .xlsx",
    b"\x1f\x8b": "compressed with gzip. Unpack it first",
    b"\xd0\xcf\x11\xe0": "an old Office file. Save it as .xlsx or CSV",
    b"PAR1\x15": "a Parquet file. Give it the ending .parquet",
    b"%PDF-": "a PDF file, not a table",
}
# Western text has few accents in a row, and none that pair up as UTF-8 does.
_NOT_WESTERN = re.compile(rb"[\x80-\xff]{4}|\xc3[\x80-\xbf]|[\x81\x8d\x8f\x90\x9d]")
# Padding and end-of-file marks go. So do the two separators that `records` keeps for itself.
_CONTROLS = {"\0": "", "\x1a": "", "\ufeff": "", "\x1e": " ", "\x1f": " "}


def detect_encoding(path: Path) -> str:
    """Recognise UTF-8, UTF-16, UTF-32 and Windows-1252, and refuse to guess at others."""
    with path.open("rb") as file:
        head = file.read(4096)
    for start, kind in _NOT_TEXT.items():
        if head.startswith(start):
            raise ValueError(f"It is {kind}.")
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if head.startswith(mark):
            return encoding
    even, odd = head[::2].count(0), head[1::2].count(0)
    if abs(even - odd) > len(head) / 4:
        return "utf-16-be" if even > odd else "utf-16-le"
    if len(re.findall(rb"[\x01-\x08\x0e-\x19]", head)) > len(head) / 50:
        raise ValueError("It is not a text file. If it is, name its encoding with `encoding`.")
    if _is_utf8(path):
        return "utf-8"
    if any(_NOT_WESTERN.search(block) for block in _blocks(path)):
        raise ValueError(
            "Its text is neither UTF-8 nor Windows-1252. Save it as UTF-8, or name its "
            "encoding, such as encoding='cp1251' or encoding='shift_jis'."
        )
    return "cp1252"


def _blocks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        while block := file.read(_BLOCK):
            yield block


def _is_utf8(path: Path) -> bool:
    decoder = codecs.getincrementaldecoder("utf-8")()
    try:
        for block in _blocks(path):
            decoder.decode(block)
        decoder.decode(b"", final=True)
    except UnicodeDecodeError:
        return False
    return True


def read_lines(path: Path, encoding: str) -> Iterator[str]:
    """Yield the lines without their ends, whichever ends they have."""
    try:
        with path.open(encoding=encoding) as file:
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
            f"It is damaged, or is not {encoding} text. Name its encoding with `encoding`."
        ) from None
