"""The tables that an expert gave a saved network, as the report shows them."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bnlearn_clr._network.expert_report import against_signs
from bnlearn_clr._network.network import Network

_MOST_TABLES, _MOST_CELLS = 12, 400


@dataclass(frozen=True)
class NodeTable:
    """`lines` has each parent configuration, with its cells of the network's listing.

    `elicited` is the node's entry in the expert's report.
    `is_completed` where EM shared out rows that do not show the whole family.
    """

    name: str
    parents: list[str]
    lines: list[tuple[tuple[Any, ...], list[dict[str, Any]]]]
    elicited: dict[str, Any]
    is_completed: bool

    @classmethod
    def of(cls, network: Network, name: str, cells: pd.DataFrame, elicited: Any) -> "NodeTable":
        index, n_states = network.table(name).index, len(network.states(name))
        parents = [str(parent) for parent in index.names if parent is not None]
        records = cells.assign(breaks_sign=against_signs(network._net, name).ravel()).to_dict(
            "records"
        )
        lines = [
            (labels if parents else (), records[k * n_states : (k + 1) * n_states])
            for k, labels in enumerate(index)
        ]
        assert network._net.provenance is not None
        complete = network._net.provenance.observed[network._net.numbers[name]].weights.sum()
        return cls(name, parents, lines, elicited, not np.isclose(complete, cells["rows"].sum()))

    @property
    def has_fault(self) -> bool:
        return bool(self.elicited["disagreement"] or self.elicited["broken_signs"])

    @property
    def is_fixed(self) -> bool:
        return self.elicited["confidence"] == math.inf


def node_tables(network: Network, listing: pd.DataFrame) -> list[NodeTable]:
    """The short ones of the expert's tables. Those with a fault come first, and are all kept."""
    report = network.expert_report().to_dict("index")
    tables = [
        NodeTable.of(network, str(name), cells, report[name])
        for name, cells in listing.groupby("node")
        if name in report and len(cells) <= _MOST_CELLS
    ]
    n_kept = max(_MOST_TABLES, sum(table.has_fault for table in tables))
    return sorted(tables, key=lambda table: not table.has_fault)[:n_kept]
