"""The container of a saved model: JSON and raw arrays in a zip file. Reading it runs no code."""

import hashlib
import json
import math
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from bnlearn_clr._base.files import FilePath, replacing

FORMAT = "bnlearn-clr model"
VERSION = 1
_MEMBERS = ("model.json", "arrays.bin", "sha256")
_TYPES = ("<f8", "<i2")


def write_archive(path: FilePath, record: Mapping[str, Any]) -> None:
    arrays = bytearray()
    document = {"format": FORMAT, "version": VERSION, **_pack(record, arrays)}
    text = json.dumps(document, indent=1).encode()
    with replacing(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
        for name, content in zip(_MEMBERS, (text, arrays, _digest(text, arrays)), strict=True):
            archive.writestr(zipfile.ZipInfo(name), content)  # no date: equal models, equal files


def read_archive(path: FilePath) -> dict[str, Any]:
    with Path(path).open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                room = max(2**26, 20 * Path(path).stat().st_size)
                if sum(archive.getinfo(name).file_size for name in _MEMBERS) > room:
                    raise ValueError("it unpacks to far more than its size")
                text, arrays, digest = map(archive.read, _MEMBERS)
            document = json.loads(text)
            if document["format"] != FORMAT:
                raise ValueError("it is in another format")
            is_newer = document["version"] > VERSION
            if not is_newer:
                if digest != _digest(text, arrays):
                    raise ValueError("its checksum does not match, so it has been edited")
                return _unpack(document, arrays)
        except (*UNSOUND, zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError) as error:
            raise damaged(path, error) from None
    raise ValueError(
        f"{path} has format version {document['version']}, from a newer release; this one reads up "
        f"to version {VERSION}. Upgrade with: pip install --upgrade bnlearn-clr"
    )


UNSOUND = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError)
"""What reading a record of the wrong shape can raise."""


def damaged(path: FilePath, cause: Exception) -> ValueError:
    return ValueError(
        f"{path} is not a whole bnlearn-clr model: it is truncated, edited or some other kind of "
        f"file ({cause})."
    )


def _digest(text: bytes, arrays: bytes | bytearray) -> bytes:
    digest = hashlib.sha256(text)
    digest.update(arrays)
    return digest.hexdigest().encode()


def _pack(value: Any, arrays: bytearray) -> Any:
    """Tag what JSON lacks: arrays, tuples, and mappings whose keys are not plain text."""
    if isinstance(value, np.ndarray):
        kind = _TYPES[value.dtype == np.int16]
        entry = {"offset": len(arrays), "type": kind, "shape": list(value.shape)}
        arrays += value.astype(kind).tobytes()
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


def _unpack(value: Any, arrays: bytes) -> Any:
    if isinstance(value, list):
        return [_unpack(item, arrays) for item in value]
    if not isinstance(value, dict):
        return value
    if "$array" in value:
        entry = value["$array"]
        kind, shape = _TYPES[_TYPES.index(entry["type"])], [int(size) for size in entry["shape"]]
        return np.frombuffer(arrays, kind, math.prod(shape), entry["offset"]).reshape(shape)
    if "$tuple" in value:
        return tuple(_unpack(value["$tuple"], arrays))
    if "$pairs" in value:
        return dict(_unpack(value["$pairs"], arrays))
    return {key: _unpack(item, arrays) for key, item in value.items()}
