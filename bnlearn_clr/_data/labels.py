"""Class labels that no state can be: the intervals of `pd.cut`, and bytes."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from bnlearn_clr._data import cells

KINDS = (pd.Interval, bytes)

_TIMES = {"time": pd.Timestamp, "duration": pd.Timedelta}


def label_record(label: Any) -> dict[str, Any]:
    if isinstance(label, bytes):
        return {"bytes": label.hex()}
    return {"left": _end(label.left), "right": _end(label.right), "closed": label.closed}


def _end(end: Any) -> Any:
    for kind, time_type in _TIMES.items():
        if isinstance(end, time_type):
            return {kind: end.isoformat()}
    return end.item() if hasattr(end, "item") else end


def read_label(record: Mapping[str, Any]) -> Any:
    if "bytes" in record:
        return bytes.fromhex(record["bytes"])
    return pd.Interval(_read_end(record["left"]), _read_end(record["right"]), record["closed"])


def _read_end(end: Any) -> Any:
    if cells.is_number(end):
        return end
    ((kind, text),) = end.items()
    return _TIMES[kind](text)
