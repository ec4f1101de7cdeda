"""The JSON beside an exported network, which says how data map onto its nodes."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from hashlib import sha256
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from bnlearn_clr._data.horizon import Horizon
from bnlearn_clr._data.variable import Variable
from bnlearn_clr._io.plain import PlainNode

SIDECAR_FORMAT = "bnlearn-clr-export"
SIDECAR_VERSION = 1


def sidecar_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.json")


def sidecar_text(
    nodes: Sequence[PlainNode],
    portable: Sequence[PlainNode],
    text: str,
    rewritten: Mapping[str, Any],
) -> str:
    """Describe, as JSON, how data map onto the network file whose content is `text`."""
    record = {
        "format": SIDECAR_FORMAT,
        "version": SIDECAR_VERSION,
        "sha256": sha256(text.encode()).hexdigest(),
        "nodes": [_entry(*pair) for pair in zip(nodes, portable, strict=True)],
        "compact": rewritten,
    }
    return json.dumps(record, indent=2, allow_nan=False) + "\n"


def _entry(node: PlainNode, exported: PlainNode) -> dict[str, Any]:
    variable, count = node.variable, len(node.states)
    edges, horizon = variable.edges, variable.horizon
    states = [_json_value(state) for state in variable.aliases or variable.states]
    outside = states[variable.n_levels :]
    members = [[_json_value(value), place] for value, place in variable.members]
    nines = () if edges is None else variable.coding.nines
    return {
        "name": node.name,
        "exported_name": exported.name,
        "states": states,
        "exported_states": exported.states[:count],
        "padding_state": exported.states[count] if len(exported.states) > count else None,
        "bin_edges": None if edges is None else list(map(_json_value, edges)),
        "blank_state": outside[-1] if variable.has_blank else None,
        "missing_values": [_json_value(value) for value in variable.missing_values],
        "special_values": outside[variable.has_pool :][: len(variable.special_values)],
        **({"nines": nines} if nines else {}),
        **({"members": members} if members else {}),
        **({"ignored": True} if variable.ignored else {}),
        **({"horizon": horizon.argument, "follow_up": horizon.column} if horizon else {}),
        "pool_state": outside[0] if variable.has_pool else None,
        "duration": variable.duration,
        "signs": {parent: int(sign) for parent, sign in node.signs.items()},
        "signs_on": node.signs_on if node.signs else None,
    }


def _json_value(value: Any) -> Any:
    if isinstance(value, np.number | np.bool_):
        value = value.item()
    if isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)):
        return value
    return str(value)


def described(nodes: list[PlainNode], text: str) -> list[PlainNode]:
    """The nodes of a file with what its JSON says of them. They keep the file's names.

    The JSON serves as long as the file has its nodes and states, whose names hold the cuts. So the
    probabilities may be edited.
    """
    record = json.loads(text)
    if record["version"] != SIDECAR_VERSION:
        raise ValueError(f"its version is {record['version']!r}")
    entries = {entry["exported_name"]: entry for entry in record["nodes"]}
    states = {node.name: node.states for node in nodes}
    if any(states.get(name) != _file_states(entry) for name, entry in entries.items()):
        return nodes
    return [
        replace(node, variable=_with(node.variable, entries[node.name]))
        if node.name in entries
        else node
        for node in nodes
    ]


def _file_states(entry: Mapping[str, Any]) -> tuple[str, ...]:
    return (*entry["exported_states"], *filter(None, [entry["padding_state"]]))


def _with(variable: Variable, entry: Mapping[str, Any]) -> Variable:
    """The states after the levels are the pool, the special values and the blank, in that order."""
    states, edges, originals = variable.states, entry["bin_edges"], entry["states"]
    has_pool, has_blank = entry["pool_state"] is not None, entry["blank_state"] is not None
    n_levels = len(originals) - has_pool - len(entry["special_values"]) - has_blank
    blanks = (*entry["missing_values"], *entry.get("nines", ()))
    members = tuple((value, place) for value, place in entry.get("members", ()))
    horizon = Horizon.read(entry["horizon"], entry["follow_up"]) if "horizon" in entry else None
    if not (
        len(set(originals)) == len(entry["exported_states"])
        and n_levels >= 0
        and (horizon is None or len(states) == 2)
        and all(value == _json_value(value) for value in (*originals, *blanks, *dict(members)))
        and all(type(place) is int and 0 <= place < len(originals) for _, place in members)
        and (edges is None or len(edges) == n_levels - 1)
        and all(low < high for low, high in pairwise([-math.inf, *(edges or ()), math.inf]))
    ):
        raise ValueError(f"something is wrong with {variable.name!r}")
    variable = replace(variable, ignored=bool(entry.get("ignored")), horizon=horizon)
    if entry["padding_state"] and edges is None:  # beside one bin, it passes for a special value
        return replace(variable, aliases=(*originals, states[-1]))
    aliases = (*originals, *states[len(originals) :])
    return replace(
        variable,
        edges=None if edges is None else tuple(map(float, edges)),
        has_pool=has_pool,
        special_values=states[n_levels + has_pool : len(states) - has_blank],
        has_blank=has_blank,
        missing_values=blanks,
        members=members,
        duration=bool(entry["duration"]),
        aliases=() if tuple(map(str, aliases)) == states else aliases,
    )
