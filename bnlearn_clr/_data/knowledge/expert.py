"""Reading the `expert`, `confidence` and `fixed` arguments."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from bnlearn_clr._core.limits import MAX_WEIGHT, beyond
from bnlearn_clr._core.messages import blaming, listing, unknown
from bnlearn_clr._data import cells
from bnlearn_clr._data.data import Counts
from bnlearn_clr._data.knowledge import checks
from bnlearn_clr._data.variable import Variable

_ROUNDED = 0.02  # a row this near to a sum of 1 was only typed with few digits


@dataclass(frozen=True)
class ElicitedTable:
    """A row of probabilities for each configuration, by label: the states are not yet known."""

    node: str
    frame: pd.DataFrame
    whose: str

    @classmethod
    def read(
        cls, node: str, given: Any, parents: Collection[str], whose: str = "The expert's"
    ) -> "ElicitedTable":
        """`parents` are the graph's. An only parent need not be named. Errors say `whose` it is."""
        if isinstance(given, Mapping | pd.Series) and not parents:
            given = pd.DataFrame([dict(given)])
        if not isinstance(given, pd.DataFrame):
            raise TypeError(
                f"{whose} table of {node!r} must be a data frame laid out like Network.table, "
                f"or for a root a dict by state, not {type(given).__name__}."
            )
        if list(given.index.names) == [None] and len(parents) == 1:
            given = given.rename_axis(index=list(parents))
        names = list(given.index.names)
        if (None in names and (len(names) > 1 or len(given) > 1)) or len(set(names)) < len(names):
            raise ValueError(
                f"The index of {whose.lower()} table of {node!r} must name its parents."
            )
        return cls(node, given, whose)

    @property
    def parents(self) -> tuple[str, ...]:
        return tuple(sorted(str(name) for name in self.frame.index.names if name is not None))

    def labels(self, name: str) -> list[Any]:
        """The states that it mentions of the node or of a parent, in its order."""
        if name == self.node:
            return list(self.frame.columns)
        index = self.frame.index
        if isinstance(index, pd.MultiIndex):
            # `Network.table` keeps the states' order here, even once rows are dropped or moved.
            # Other indexes have sorted theirs.
            levels = list(index.levels[index.names.index(name)])
            if levels != sorted(levels, key=str):
                return levels
        return list(index.get_level_values(name).unique())

    def encode(self, child: Variable, parents: list[Variable]) -> Counts:
        """The elicited rows, with no column for last states that lie outside the order unnamed."""
        if self.parents != tuple(sorted(parent.name for parent in parents)):
            raise ValueError(
                f"{self.whose} table of {self.node!r} is given [{listing(self.parents)}], but its "
                f"parents in the graph are [{listing(parent.name for parent in parents)}]."
            )
        states, index = self._codes(child, self.frame.columns), self.frame.index
        columns = [self._codes(parent, index.get_level_values(parent.name)) for parent in parents]
        configurations = np.array(columns, np.int16).reshape(len(parents), len(index)).T
        given, kept = self._probabilities()
        if len(set(states)) < len(states) or len({*map(tuple, configurations[kept])}) < kept.sum():
            raise ValueError(f"{self.whose} table of {self.node!r} has a state or a row twice.")
        probabilities = np.zeros((kept.sum(), max(child.n_levels, states.max(initial=0) + 1)))
        probabilities[:, states] = given[kept]
        return Counts(configurations[kept], probabilities)

    def _codes(self, variable: Variable, labels: pd.Index) -> np.ndarray:
        places, values = cells.distinct(pd.Series(labels.to_numpy(object)), variable.name)
        # A number names a state here, and is never rounded to one or put in a bin.
        codes = np.array([*cells.positions(values, variable.states), -1])[places]
        if (codes < 0).any():
            remedy = "Declare its levels."
            if variable.edges is not None:
                remedy = "Give the table these names, declare other bins, or cut the column first."
            raise ValueError(
                f"{self.whose} table of {self.node!r} names {listing(labels[codes < 0].unique())} "
                f"of {variable.name!r}, whose states are {listing(variable.states)}. {remedy}"
            )
        return codes

    def _probabilities(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row scaled to sum to 1, and which rows are not wholly blank."""
        try:
            values = self.frame.astype("Float64").to_numpy(float, na_value=np.nan)
        except (TypeError, ValueError):
            raise ValueError(f"{self.whose} table of {self.node!r} must hold numbers.") from None
        kept, totals = ~np.isnan(values).all(axis=1), values.sum(axis=1)
        sound = (values >= 0).all(axis=1) & (np.abs(totals - 1) <= _ROUNDED + 1e-9)
        for row in np.flatnonzero(kept & ~sound):
            given = f" for {self.frame.index[row : row + 1].tolist()[0]!r}" * bool(self.parents)
            raise ValueError(
                f"{self.whose} row of {self.node!r}{given} is {listing(values[row].tolist())}. "
                "It must be probabilities that sum to 1, or wholly blank."
            )
        return values / np.where(np.abs(totals - 1) < 1e-12, 1, totals)[:, None], kept


@dataclass(frozen=True)
class Expert:
    """The `tables` and their `confidences` by node: a number of rows, infinity if the table is
    fixed, or None to judge it."""

    tables: Mapping[str, ElicitedTable] = field(default_factory=dict)
    confidences: Mapping[str, float | None] = field(default_factory=dict)


def read_confidences(
    confidence: Any, fixed: Any, elicited: Collection[str]
) -> dict[str, float | None]:
    def node(key: Any, where: str) -> str:
        if not elicited:
            raise ValueError(f"{where} names {key!r}, but there is no expert.")
        if not isinstance(key, str) or key not in elicited:
            raise unknown("elicited node", key, elicited, where)
        return key

    with blaming("confidence"):
        by_node = confidence if isinstance(confidence, Mapping) else {}
        found = dict.fromkeys(elicited, None if by_node is confidence else _rows(confidence))
        found |= {node(key, "confidence"): _rows(value) for key, value in by_node.items()}
    with blaming("fixed"):
        return found | {node(key, "fixed"): math.inf for key in checks.several(fixed)}


def _rows(value: Any) -> float | None:
    if isinstance(value, str) and value == "auto":
        return None
    if (rows := checks.number(value, "confidence, unless it is 'auto',", zero=True)) > MAX_WEIGHT:
        raise ValueError(
            f"confidence is {beyond(rows, MAX_WEIGHT)}, and the limit is {MAX_WEIGHT:g}. To keep "
            "a table, list it in fixed."
        )
    return rows
