"""How many training rows show each cell of a term. Effects are centred on these counts."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from bnlearn_clr._core.graph import Nodes
from bnlearn_clr._cpd_factory.counting import count_families
from bnlearn_clr._cpd_factory.counts import as_rows
from bnlearn_clr._data.data import Data, Dataset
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
            found = rows[nodes] = as_rows(counts, [data.variables[v] for v in nodes])
            found.codes[found.codes == found.sizes[:, None]] = UNKNOWN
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
        return self._rows[child].count_table([family.index(v) for v in nodes])

    @cached_property
    def _rows(self) -> list[Data]:
        network = self.network
        return [as_rows(v.counts, [*network.parents(v), v.variable]) for v in network.nodes]

    @cached_property
    def _holders(self) -> list[set[int]]:
        """For each node, the nodes whose families hold it."""
        holders = [{v} for v in range(len(self.network.nodes))]
        for child, node in enumerate(self.network.nodes):
            for parent in node.parents:
                holders[parent].add(child)
        return holders
