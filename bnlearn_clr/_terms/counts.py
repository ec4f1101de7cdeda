"""How many training rows show each cell of a term. Effects are centred on these counts."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from bnlearn_clr._core.graph import Nodes
from bnlearn_clr._cpd_factory.counting import count_families
from bnlearn_clr._data.data import Counts, Data, Dataset
from bnlearn_clr._data.variable import UNKNOWN
from bnlearn_clr._network.bayes_net import BayesNet


@dataclass(frozen=True)
class ScopeCounts:
    """For each column and each term, the distinct training rows of its nodes, with their blanks."""

    rows: Mapping[Nodes, Data]

    @classmethod
    def of(cls, data: Dataset, target: int, terms: Iterable[Nodes]) -> Self:
        singles = {(v,) for v in range(len(data.variables)) if v != target}
        scopes, rows = sorted({*terms, *singles} - {()}), {}
        families = [(nodes[-1], nodes[:-1]) for nodes in scopes]
        by_scope = count_families(data.with_blank_states(), families)
        for nodes, counts in zip(scopes, by_scope, strict=True):
            codes, weights = _cells(counts)
            codes[codes == data.sizes[list(nodes), None]] = UNKNOWN
            rows[nodes] = Data(tuple(data.variables[v] for v in nodes), codes, weights)
        return cls(rows)

    def count(self, nodes: Nodes) -> np.ndarray:
        holders = (scope for scope in self.rows if {*nodes} <= {*scope})
        scope = nodes if nodes in self.rows else next(holders)
        return self.rows[scope].count_table([scope.index(v) for v in nodes])


@dataclass(frozen=True)
class FamilyCounts:
    """A network's own counts serve where its families are the terms, and no cell was blank."""

    network: BayesNet

    def count(self, nodes: Nodes) -> np.ndarray:
        fitted = self.network.nodes
        holders = [self._holders[v] for v in nodes] or [set(range(len(fitted)))]
        child = max(
            sorted(set.intersection(*holders)), key=lambda v: fitted[v].counts.weights.sum()
        )
        family = (*fitted[child].parents, child)
        codes, weights = _cells(fitted[child].counts, [family.index(v) for v in nodes])
        variables = tuple(self.network.variables[v] for v in nodes)
        return Data(variables, codes, weights).count_table(range(len(nodes)))

    @cached_property
    def _holders(self) -> list[set[int]]:
        """For each node, the nodes whose families hold it."""
        holders = [{v} for v in range(len(self.network.nodes))]
        for child, node in enumerate(self.network.nodes):
            for parent in node.parents:
                holders[parent].add(child)
        return holders


def _cells(counts: Counts, axes: list[int] | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The codes (axes, cells) and weights of a family's filled cells. The child's axis is last."""
    configurations, states = np.nonzero(counts.weights)
    child = counts.configurations.shape[1]
    axes = list(range(child + 1)) if axes is None else axes
    codes = np.empty((len(axes), len(states)), np.int16)
    for column, axis in zip(codes, axes, strict=True):
        column[:] = states if axis == child else counts.configurations[configurations, axis]
    return codes, counts.weights[configurations, states]
