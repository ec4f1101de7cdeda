"""The container of a saved model: JSON and raw arrays in a zip file. Reading it runs no code."""

import hashlib
import io
import json
import math
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from bnlearn_clr._core.files import FilePath, replacing

FORMAT = "bnlearn-clr model"
VERSION = 3
_MEMBERS = ("model.json", "arrays.bin", "sha256")
_TYPES = ("<f8", "<i2")
_LEAST_ROOM = 2**26
_MOST_COMPRESSION = 20

UNSOUND = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError)
"""What reading a record of the wrong shape can raise."""


def write_archive(path: FilePath, record: Mapping[str, Any]) -> None:
    buffer = io.BytesIO()
    document = {"format": FORMAT, "version": VERSION, **_pack(record, buffer)}
    text, arrays = json.dumps(document, indent=1).encode(), buffer.getvalue()
    with replacing(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        for name, content in zip(_MEMBERS, (text, arrays, _digest(text, arrays)), strict=True):
            # A larger member could shrink by more than the reader allows.
            method = zipfile.ZIP_DEFLATED if len(content) <= _LEAST_ROOM else zipfile.ZIP_STORED
            entry = zipfile.ZipInfo(name)  # no date: equal models, equal files
            archive.writestr(entry, content, method)


def read_archive(path: FilePath) -> dict[str, Any]:
    with Path(path).open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                room = max(_LEAST_ROOM, _MOST_COMPRESSION * Path(path).stat().st_size)
                # A newer release may have other members, so the version is read first.
                document = json.loads(text := _read(archive, _MEMBERS[0], room))
                if _version(document) <= VERSION:
                    arrays, digest = (_read(archive, name, room) for name in _MEMBERS[1:])
                    if digest != _digest(text, arrays):
                        raise ValueError("its checksum does not match, so it has been edited")
                    return _unpack(document, io.BytesIO(arrays))
        except (*UNSOUND, zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError) as error:
            raise damaged(path, error) from None
    raise ValueError(
        f"{path} has format version {document['version']}, from a newer release; this one reads up "
        f"to version {VERSION}. Upgrade with: pip install --upgrade bnlearn-clr"
    )


def _read(archive: zipfile.ZipFile, name: str, room: int) -> bytes:
    entry = archive.getinfo(name)
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError("it is compressed by an unknown method")
    if entry.file_size > room:
        raise ValueError("it unpacks to far more than its size")
    with archive.open(entry) as member:
        return member.read(entry.file_size + 1)


def _version(document: Any) -> int:
    if document["format"] != FORMAT:
        raise ValueError("it is in another format")
    if type(document["version"]) is not int or document["version"] < 1:
        raise ValueError("it has no format version")
    return document["version"]


def damaged(path: FilePath, cause: Exception) -> ValueError:
    reason = f"missing or unknown: {cause}" if isinstance(cause, KeyError) else str(cause)
    return ValueError(
        f"{path} is not a whole bnlearn-clr model: it is truncated, edited or some other kind of "
        f"file ({reason[:200]})."
    )


def _digest(text: bytes, arrays: bytes) -> bytes:
    digest = hashlib.sha256(text)
    digest.update(arrays)
    return digest.hexdigest().encode()


def _pack(value: Any, arrays: io.BytesIO) -> Any:
    """Tag what JSON lacks: arrays, tuples, and mappings whose keys are not plain text."""
    if isinstance(value, np.ndarray):
        kind = _TYPES[value.dtype == np.int16]
        entry = {"offset": arrays.tell(), "type": kind, "shape": list(value.shape)}
        arrays.write(value.astype(kind).tobytes())
        return {"$array": entry}
    if isinstance(value, tuple):
        return {"$tuple": [_pack(item, arrays) for item in value]}
    if isinstance(value, list):
        return [_pack(item, arrays) for item in value]
    if not isinstance(value, Mapping):
        return value
    if all(isinstance(key, str) and not key.startswith("$") for key in value):
        return {key: _pack(item, arrays) for key, item in value.items()}
    return {"$pairs": [[_pack(key, arrays), _pack(item, arrays)] for key, item in value.items()]}


def _array(entry: Mapping[str, Any], arrays: io.BytesIO) -> np.ndarray:
    """Arrays may not overlap, or a small file could stand for a huge model."""
    kind, shape = entry["type"], entry["shape"]
    sizes = all(type(size) is int and size >= 0 for size in shape)
    if kind not in _TYPES or not sizes or entry["offset"] != arrays.tell():
        raise ValueError("an array has the wrong type, shape or place")
    content = arrays.read(math.prod(shape) * np.dtype(kind).itemsize)
    return np.frombuffer(content, kind).reshape(shape)


def _unpack(value: Any, arrays: io.BytesIO) -> Any:
    if isinstance(value, list):
        return [_unpack(item, arrays) for item in value]
    if not isinstance(value, dict):
        return value
    if "$array" in value:
        return _array(value["$array"], arrays)
    if "$tuple" in value:
        return tuple(_unpack(value["$tuple"], arrays))
    if "$pairs" in value:
        return dict(_unpack(value["$pairs"], arrays))
    return {key: _unpack(item, arrays) for key, item in value.items()}
