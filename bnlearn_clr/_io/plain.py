"""A network as plain records, which is all that the exporters see."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bnlearn_clr._data.variable import Variable


@dataclass(frozen=True)
class PlainNode:
    """A node that names its parents. `table` has an axis for each, then one for its own states.

    It is empty where only the graph is wanted. `signs` maps a parent to 1 or -1. `signs_on` is
    "table" if they hold in this node's table, and "prediction" if in the class's posterior.
    """

    variable: Variable
    parents: tuple[str, ...] = ()
    table: np.ndarray = field(default_factory=lambda: np.empty(0))
    signs: Mapping[str, int] = field(default_factory=dict)
    signs_on: str = "table"

    @property
    def name(self) -> str:
        return self.variable.name

    @property
    def states(self) -> tuple[Any, ...]:
        return self.variable.states

    @property
    def rows(self) -> np.ndarray:
        """The table as (parent configurations, states), with the last parent varying fastest."""
        return self.table.reshape(-1, self.variable.size)

    @property
    def notes(self) -> list[str]:
        """What a file says beside the node.

        pgmpy allows a property one `=` and no comma, and takes `node` before a space as a keyword.
        """
        if not (horizon := self.variable.horizon):
            return []
        unit = f" in {horizon.column}" if horizon.column and not horizon.duration else ""
        return [f"horizon = {horizon.spelled(horizon.time).replace(',', '')}{unit}"]
