"""From a network file to plain records."""

import re
from pathlib import Path

from bnlearn_clr._io.decoding import detect_encoding, open_text
from bnlearn_clr._io.networks import xdsl, xmlbif
from bnlearn_clr._io.networks.draft import Draft
from bnlearn_clr._io.networks.export import FORMATS
from bnlearn_clr._io.networks.sidecar import SIDECAR_FORMAT, described, sidecar_path
from bnlearn_clr._io.plain import PlainNode

MAX_FILE_BYTES = 2**26

_CODE_PAGE = re.compile(rb"""\s*<\?xml[^>]*encoding\s*=\s*["'](?!utf|us-ascii)([\w-]+)""", re.I)


def read_file(path: Path, encoding: str | None) -> list[PlainNode]:
    """Return the nodes with their parents and numbers as the file has them."""
    if (file_format := FORMATS.get(path.suffix.lower())) is None:
        raise ValueError(f"Its ending is not one of {', '.join(FORMATS)}.")
    text, draft = _text(path, encoding), Draft()
    if text.lstrip().startswith("<"):  # Weka names XMLBIF files .bif, and any XML may be .xml
        file_format = xdsl if "<smile" in text else xmlbif
    file_format.parse(text, draft)
    return draft.nodes()


def with_sidecar(nodes: list[PlainNode], path: Path) -> list[PlainNode]:
    """Add what the JSON beside one of our exports says. Any other JSON is passed over."""
    if not (beside := sidecar_path(path)).is_file():
        return nodes
    with beside.open("rb") as file:
        raw = file.read(MAX_FILE_BYTES)
    if f'"{SIDECAR_FORMAT}"'.encode() not in raw:
        return nodes
    try:
        return described(nodes, raw.decode("utf-8-sig"))
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError) as error:
        raise ValueError(
            f"{beside.name} is damaged: {error}. Export again, or delete it."
        ) from None


def _text(path: Path, encoding: str | None) -> str:
    if (size := path.stat().st_size) > MAX_FILE_BYTES:
        raise ValueError(
            f"It has {size:,} bytes, and the limit is {MAX_FILE_BYTES:,} "
            f"({MAX_FILE_BYTES >> 20} MiB)."
        )
    if not (raw := path.read_bytes()):
        raise ValueError("It is empty.")
    with open_text(path, encoding or _declared_code_page(raw) or detect_encoding(path)) as file:
        return file.read().lstrip("\ufeff").rstrip("\0\x1a")


def _declared_code_page(raw: bytes) -> str | None:
    """An editor that saves as UTF-8 leaves the old declaration, so UTF-8 overrules it."""
    declared = _CODE_PAGE.match(raw)
    return (
        declared[1].decode() if declared and raw.decode(errors="ignore").encode() != raw else None
    )
