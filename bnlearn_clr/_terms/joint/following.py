"""A joint follows its new terms in the way by which it keeps its signs: by slack, or as a table."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from bnlearn_clr._core.graph import Graph, Nodes
from bnlearn_clr._cpd_factory.cpd import normalized
from bnlearn_clr._data.variable import Variable
from bnlearn_clr._network.factors import Factors, aligned, rises, slack, summed_to
from bnlearn_clr._terms.joint.junction_tree import SMALLEST
from bnlearn_clr._terms.joint.refitting import JointRefit
from bnlearn_clr._terms.joint.scores import within
from bnlearn_clr._terms.joint.signs import SignGuard
from bnlearn_clr._terms.joint.whole import keeps_odds, whole_table

_ROUNDING = 1e-9
_SHIFTS = 100
_ROWS = 1e9  # so many that no gap in the class's marginal is put down to chance


@dataclass(frozen=True)
class OldJoint:
    """`rising` lists each signed column's codes, in the order in which the class must rise."""

    graph: Graph
    variables: tuple[Variable, ...]
    target: int
    factors: Factors
    rising: Mapping[int, list[int]]

    def around(self, terms: Factors, expected: np.ndarray, class_counts: np.ndarray) -> Factors:
        """The new `terms` give the `expected` classes on the old joint's rows."""
        columns = self._table_columns()
        inside = within(terms, columns)
        if columns and len(inside) == len(terms):
            return self._refit(terms, {}).run(class_counts)  # P(columns) stays, and so do the signs
        if columns:
            rest = self._refit(terms, {v: c for v, c in self.rising.items() if v not in columns})
            table = self._table(columns, rest.wanted[columns], inside, expected)
            factors = rest.run(class_counts, {columns: table})
            own = inside | {columns: factors[columns]}
            if keeps_odds(own, columns, SignGuard(self.target, self.rising)):
                return factors
        return self._refit(terms, self.rising).run(class_counts)

    def _refit(self, terms: Factors, rising: Mapping[int, list[int]]) -> JointRefit:
        sizes = [variable.size for variable in self.variables]
        return JointRefit(self.graph, sizes, self.target, self.factors, terms, rising)

    def _table_columns(self) -> Nodes:
        """Those of a `whole_table`, if signs rest on one: they lack slack, and stand apart."""
        target, factors = self.target, self.factors
        least = {v: slack(rises(factors, target, v, c)).min() for v, c in self.rising.items()}
        short = {v for v in least if least[v] < -_ROUNDING}
        scopes = [nodes for nodes in factors if target not in nodes and not short.isdisjoint(nodes)]
        if len(scopes) != 1:
            return ()
        touching = (nodes for nodes in factors if not {*nodes}.isdisjoint(scopes[0]))
        return scopes[0] if all({*nodes} <= {*scopes[0], target} for nodes in touching) else ()

    def _table(
        self, columns: Nodes, marginal: np.ndarray, terms: Factors, expected: np.ndarray
    ) -> np.ndarray:
        """Fit it again, to its old `marginal`."""
        scope, shares = (*columns, self.target), normalized(expected) + SMALLEST
        scores = sum(aligned(factor, nodes, scope) for nodes, factor in terms.items())
        scores = np.broadcast_to(scores, (*marginal.shape, len(shares))).copy()
        for _ in range(_SHIFTS):
            found = np.tensordot(marginal, softmax(scores, axis=-1), marginal.ndim) + SMALLEST
            scores += np.log(shares / found)
            if np.allclose(found, shares, rtol=1e-3):
                break
        return whole_table(
            self.variables,
            scope,
            {scope: scores},
            SignGuard(self.target, self.rising),
            lambda scopes: (summed_to(marginal, columns, nodes) for nodes in scopes),
            _ROWS * shares,
        )
