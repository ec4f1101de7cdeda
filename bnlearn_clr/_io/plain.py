"""A network as plain records, which is all that the exporters see."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bnlearn_clr._data.horizon import Horizon


@dataclass(frozen=True)
class PlainNode:
    """One node. `table` has an axis per parent, then one for the node's states.

    Parents are sorted by name. `table` is None where only the graph is wanted. `signs` maps a
    parent to 1 or -1. `bin_edges` holds the cuts of a binned number, closed on the right.
    `blank_state` is the state that stands for a blank cell, if there is one. `special_values` are
    states outside the order, and `pool_state` takes every value that has no state of its own. With
    `duration`, the numbers are days. `signs_on` is "table" if the signs hold in this node's table,
    and "prediction" if in the class's posterior. `bounds` are the outer ends of the intervals that
    a file declared. `nines` are the undeclared codes that mean a blank. `aliases` are the states as
    the data have them, where a file has renamed them. `members` pairs the values that share a state
    with that state's position. An `ignored` node reads every value as its first state.
    With a `horizon`, the last state is an event that has come by then.
    """

    name: str
    states: tuple[Any, ...]
    parents: tuple[str, ...]
    table: np.ndarray | None
    signs: Mapping[str, int] = field(default_factory=dict)
    bin_edges: tuple[float, ...] | None = None
    blank_state: str | None = None
    missing_values: tuple[Any, ...] = ()
    special_values: tuple[Any, ...] = ()
    pool_state: str | None = None
    ignored: bool = False
    duration: bool = False
    signs_on: str = "table"
    bounds: tuple[float, float] | None = None
    nines: tuple[float, ...] = ()
    aliases: tuple[Any, ...] = ()
    members: tuple[tuple[Any, int], ...] = ()
    horizon: Horizon | None = None

    @property
    def notes(self) -> list[str]:
        """What a file says beside the node.

        pgmpy allows a property one `=` and no comma, and takes `node` before a space as a keyword.
        """
        if not (horizon := self.horizon):
            return []
        unit = f" in {horizon.column}" if horizon.column and not horizon.duration else ""
        return [f"horizon = {horizon.spelled(horizon.time).replace(',', '')}{unit}"]
