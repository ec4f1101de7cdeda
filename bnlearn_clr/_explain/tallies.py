"""How many training rows show each setting of a few columns."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from bnlearn_clr._data.data import Data, Dataset
from bnlearn_clr._network.bayes_net import BayesNet
from bnlearn_clr._network.records import checked_array, require
from bnlearn_clr._terms.scores import ClassScores, Nodes


@dataclass(frozen=True)
class Tallies:
    """Each group is the distinct training rows of some nodes, with their blanks.

    Where no blank was summed out there is no group, because the families' counts say it all.
    Otherwise those counts lack rows, or hold EM's guesses, and serve only for want of a group.
    """

    network: BayesNet
    groups: Mapping[Nodes, Data]

    @classmethod
    def of(cls, scores: ClassScores, data: Dataset) -> Self:
        if data.complete:
            return cls(scores.network, {})
        singles = {(v,) for v in range(len(data.variables)) if v != scores.target}
        scopes = sorted((scores.scopes() | singles) - {()})
        groups = data.blocks.reduce(_both, _groups, scopes)
        return cls(scores.network, {v: own.sorted() for v, own in zip(scopes, groups, strict=True)})

    def count(self, nodes: Nodes) -> np.ndarray:
        """The rows that show all these nodes, with an axis for each. They must share a family."""
        for scope in [nodes] if nodes in self.groups else self.groups:
            if {*nodes} <= {*scope}:
                return self.groups[scope].count_table([scope.index(v) for v in nodes])
        return self._from_families(nodes).count_table(range(len(nodes)))

    def _from_families(self, nodes: Nodes) -> Data:
        """The rows of the fullest family that holds these nodes."""
        fitted = self.network.nodes
        holders = [self._holders[v] for v in nodes] or [set(range(len(fitted)))]
        children = sorted(set.intersection(*holders))
        child = max(children, key=lambda v: fitted[v].counts.weights.sum())
        counts, parents = fitted[child].counts, fitted[child].parents
        configurations, states = np.nonzero(counts.weights)
        codes = np.empty((len(nodes), len(states)), np.int16)
        for own, v in zip(codes, nodes, strict=True):
            own[:] = (
                states if v == child else counts.configurations[configurations, parents.index(v)]
            )
        return _rows(self.network, nodes, codes, counts.weights[configurations, states])

    @cached_property
    def _holders(self) -> list[set[int]]:
        """For each node, the nodes whose families hold it."""
        holders = [{v} for v in range(len(self.network.names))]
        for child, node in enumerate(self.network.nodes):
            for parent in node.parents:
                holders[parent].add(child)
        return holders

    def record(self) -> list[dict[str, Any]]:
        return [
            {"nodes": list(nodes), "codes": own.codes, "rows": own.weights}
            for nodes, own in self.groups.items()
        ]

    @classmethod
    def from_record(cls, record: Iterable[Mapping[str, Any]], network: BayesNet) -> Self:
        what, groups = "its tallies", {}
        for own in record:
            nodes, n_rows = tuple(own["nodes"]), len(own["rows"])
            require(all(type(v) is int and 0 <= v < len(network.names) for v in nodes), what)
            codes = checked_array(own["codes"], (len(nodes), n_rows), what, np.int16)
            rows = _rows(network, nodes, codes, checked_array(own["rows"], (n_rows,), what))
            require(((codes >= -1) & (codes < rows.sizes[:, None])).all(), what)
            require((rows.weights >= 0).all(), what)
            groups[nodes] = rows
        return cls(network, groups)


def _groups(block: Data, scopes: Sequence[Nodes]) -> list[Data]:
    return [
        Data(tuple(block.variables[v] for v in own), block.codes[list(own)], block.weights).merged()
        for own in scopes
    ]


def _both(first: Sequence[Data], second: Sequence[Data]) -> list[Data]:
    return [Data.joined(*pair).merged() for pair in zip(first, second, strict=True)]


def _rows(network: BayesNet, nodes: Sequence[int], codes: np.ndarray, weights: np.ndarray) -> Data:
    return Data(tuple(network.nodes[v].variable for v in nodes), codes, weights)
