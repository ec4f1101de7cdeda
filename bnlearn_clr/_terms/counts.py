"""How many training rows show each cell of a term. Effects are centred on these counts."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Self

import numpy as np

from bnlearn_clr._core.graph import Nodes
from bnlearn_clr._cpd_factory.counting import count_families
from bnlearn_clr._cpd_factory.counts import as_rows
from bnlearn_clr._cpd_factory.withheld import MOST_COUNTED_CONFIGURATIONS
from bnlearn_clr._data.data import Data, Dataset
from bnlearn_clr._data.pooling import FEWEST_ROWS
from bnlearn_clr._data.variable import UNKNOWN
from bnlearn_clr._network.bayes_net import BayesNet
from bnlearn_clr._terms.model import MAX_TERM_CELLS, MOST_SPLIT_COLUMNS

_SWEEPS = 10


@dataclass(frozen=True)
class ScopeCounts:
    """For each column and some sets of columns, their distinct training rows, with their blanks.

    None holds the class. Other sets are estimated from these.
    """

    rows: Mapping[Nodes, Data]

    @classmethod
    def of(cls, data: Dataset, target: int, terms: Iterable[Nodes]) -> Self:
        scopes, rows = _scopes(data.sizes.tolist(), target, terms), {}
        families = [(nodes[-1], nodes[:-1]) for nodes in scopes]
        by_scope = count_families(data.with_blank_states(), families)
        for nodes, counts in zip(scopes, by_scope, strict=True):
            found = rows[nodes] = as_rows(counts, [data.variables[v] for v in nodes])
            found.codes[found.codes == found.sizes[:, None]] = UNKNOWN
        return cls(rows)

    def count(self, nodes: Nodes) -> np.ndarray:
        if (scope := self.holder(nodes)) is None:
            return self._estimate(nodes)
        return self.rows[scope].count_table([scope.index(v) for v in nodes])

    def holder(self, nodes: Nodes) -> Nodes | None:
        holders = (scope for scope in self.rows if {*nodes} <= {*scope})
        return nodes if nodes in self.rows else next(holders, None)

    def without_rare_cells(self) -> "ScopeCounts":
        """Three columns or more, with many cells of a few rows, leave only their pairs."""
        kept = {
            nodes: rows
            for nodes, rows in self.rows.items()
            if len(nodes) < 3
            or math.prod(rows.sizes.tolist()) <= MOST_COUNTED_CONFIGURATIONS
            or (rows.weights >= FEWEST_ROWS).all()
        }
        if len(kept) == len(self.rows):
            return self
        for nodes in self.rows:
            if nodes not in kept and len(nodes) <= MOST_SPLIT_COLUMNS:
                for pair in combinations(nodes, 2):
                    kept.setdefault(pair, _part(self.rows, pair, self.holder(pair) or nodes))
        return ScopeCounts(kept)

    def _estimate(self, nodes: Nodes) -> np.ndarray:
        """Proportional fitting, to the counts of each column and of the pairs that are known."""
        table = np.ones([self.rows[v,].sizes[0] for v in nodes])
        parts = [*combinations(nodes, 2), *combinations(nodes, 1)]
        known = {part: self.count(part) for part in parts if part in self.rows}
        for _ in range(_SWEEPS if len(known) > len(nodes) else 1):
            for part, counts in known.items():
                others = tuple(axis for axis, v in enumerate(nodes) if v not in part)
                sums = table.sum(axis=others, keepdims=True)
                table = table / np.where(sums, sums, 1) * counts.reshape(sums.shape)
        return table


@dataclass(frozen=True)
class FamilyCounts:
    """A network's own counts serve where its families are the terms, and no cell was blank."""

    network: BayesNet

    def count(self, nodes: Nodes) -> np.ndarray:
        family = self._holder(nodes)
        return self._rows[family].count_table([family.index(v) for v in nodes])

    def without_class(self, target: int, terms: Iterable[Nodes]) -> ScopeCounts:
        scopes = _scopes(self.network.engine.sizes.tolist(), target, terms)
        return ScopeCounts({own: _part(self._rows, own, self._holder(own)) for own in scopes})

    def _holder(self, nodes: Nodes) -> Nodes:
        fitted = self.network.nodes
        holders = [self._holders[v] for v in nodes] or [set(range(len(fitted)))]
        child = max(
            sorted(set.intersection(*holders)), key=lambda v: fitted[v].counts.weights.sum()
        )
        return (*fitted[child].parents, child)

    @cached_property
    def _rows(self) -> dict[Nodes, Data]:
        network = self.network
        return {
            (*node.parents, v): as_rows(node.counts, [*network.parents(node), node.variable])
            for v, node in enumerate(network.nodes)
        }

    @cached_property
    def _holders(self) -> list[set[int]]:
        """For each node, the nodes whose families hold it."""
        holders = [{v} for v in range(len(self.network.nodes))]
        for child, node in enumerate(self.network.nodes):
            for parent in node.parents:
                holders[parent].add(child)
        return holders


def _scopes(sizes: Sequence[int], target: int, terms: Iterable[Nodes]) -> list[Nodes]:
    """Each column, and each term that is small enough to be an effect."""
    small = {nodes for nodes in terms if math.prod(sizes[v] for v in nodes) <= MAX_TERM_CELLS}
    return sorted({*small, *((v,) for v in range(len(sizes)))} - {(), (target,)})


def _part(rows: Mapping[Nodes, Data], nodes: Nodes, holder: Nodes) -> Data:
    """The distinct rows of some of the `holder`'s nodes, in an order that tells nothing more."""
    whole, places = rows[holder], [holder.index(v) for v in nodes]
    variables = tuple(whole.variables[place] for place in places)
    return Data(variables, whole.codes[places], whole.weights).sorted()
