"""A classifier's log-odds on complete rows, as a sum of tables."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bnlearn_clr._cpd_factory.cpd import CPD
from bnlearn_clr._cpd_factory.logistic_cpd import LogisticCPD
from bnlearn_clr._network.bayes_net import BayesNet

MAX_TERM_CELLS = 2**20
"""Cells of one interaction."""

Nodes = tuple[int, ...]
Tables = dict[Nodes, np.ndarray]
"""Each has an axis for each of its nodes, which are sorted, and then what it adds to the logits."""


class NoTerms(ValueError):
    """The log-odds is not a sum of finite tables that are small enough to write out."""


class InfiniteLogOdds(NoTerms):
    """A table holds a zero."""


@dataclass(frozen=True)
class ClassScores:
    """Only the families that hold the class bear on its posterior.

    If `cumulative`, logit j is that of P(class > j); two classes are the case of one such curve.
    If not, there is a logit per class, and they sum to 0.
    """

    network: BayesNet
    target: int

    @cached_property
    def holders(self) -> list[int]:
        """The class, and those of its children that have more than one state."""
        nodes = enumerate(self.network.nodes)
        children = (v for v, own in nodes if self.target in own.parents and own.variable.size > 1)
        return [self.target, *children]

    @cached_property
    def ordinal(self) -> LogisticCPD | None:
        """The class's CPD, if its curves are all there is to a posterior over three or more."""
        cpd = self.network.nodes[self.target].cpd
        alone = len(self.holders) == 1 and cpd.shape[-1] > 2
        return cpd if alone and isinstance(cpd, LogisticCPD) and cpd.cumulative else None

    @property
    def cumulative(self) -> bool:
        return self.ordinal is not None or self.network.nodes[self.target].variable.size == 2

    @cached_property
    def to_logits(self) -> np.ndarray:
        """The matrix that takes a score per class to the logits."""
        n_classes = self.network.nodes[self.target].variable.size
        return np.array([[-1.0], [1.0]]) if n_classes == 2 else np.eye(n_classes) - 1 / n_classes

    def scopes(self) -> set[Nodes]:
        """The nodes of the tables, without building any."""
        scopes = set()
        for v in self.holders:
            if cpd := self._additive(v, self.network.nodes[v].cpd):
                scopes |= {self._numbered(term.parents) for term in cpd.terms}
            else:
                scopes.add(self._columns(v))
        return scopes

    def tables(self, cpds: Sequence[CPD] | None = None) -> Tables:
        """Those of the fitted CPDs, or of others with the same form."""
        sums: Tables = {}
        for v in self.holders:
            cpd = self.network.nodes[v].cpd if cpds is None else cpds[v]
            additive = self._additive(v, cpd)
            for nodes, table in self._terms(additive) if additive else [self._family(v, cpd)]:
                add(sums, nodes, table)
        return sums

    def _additive(self, v: int, cpd: CPD) -> LogisticCPD | None:
        """The CPD, if it is the class's and its terms add up to the logits."""
        if v != self.target or not isinstance(cpd, LogisticCPD):
            return None
        return cpd if self.cumulative or not cpd.cumulative else None

    def _terms(self, cpd: LogisticCPD) -> Iterator[tuple[Nodes, np.ndarray]]:
        for parents, values in [((), cpd.intercept), *((t.parents, t.values) for t in cpd.terms)]:
            yield self._numbered(parents), values if cpd.cumulative else values @ self.to_logits
        if cpd.tilt is not None and not self.ordinal:
            yield (), self._logits(self.target, cpd.tilt)

    def _family(self, v: int, cpd: CPD) -> tuple[Nodes, np.ndarray]:
        node = self.network.nodes[v]
        if (n_cells := math.prod(cpd.shape)) > MAX_TERM_CELLS and not cpd.is_tabular:
            raise NoTerms(
                f"The table of {node.variable.name!r} ties its parents' effects together in "
                f"{n_cells:,} cells, and the limit is {MAX_TERM_CELLS:,}. Give it fewer parents, "
                "fit a CLRClassifier, or use explain(X, by='family')."
            )
        family = [*node.parents, v]
        axes = [family.index(u) for u in (*self._columns(v), self.target)]
        return self._columns(v), self._logits(v, cpd.table().transpose(axes))

    def _logits(self, v: int, shares: np.ndarray) -> np.ndarray:
        # A cell that every class rules out is in no row that has a posterior.
        shares = np.where(shares.any(axis=-1, keepdims=True), shares, 1.0)
        if not shares.all():
            raise InfiniteLogOdds(
                f"The table of {self.network.names[v]!r} rules a class out in some cells, so its "
                "effects are infinite. Fit with a prior, or use explain(X, by='family')."
            )
        return np.log(shares) @ self.to_logits

    def _columns(self, v: int) -> Nodes:
        return tuple(sorted({*self.network.nodes[v].parents, v} - {self.target}))

    def _numbered(self, positions: Sequence[int]) -> Nodes:
        return tuple(self.network.nodes[self.target].parents[place] for place in positions)


def add(tables: Tables, nodes: Nodes, table: np.ndarray) -> None:
    """Add to the table of these nodes, and change no array in place."""
    tables[nodes] = tables[nodes] + table if nodes in tables else table
