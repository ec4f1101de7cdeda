"""What the terms say of a sample of the training rows."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import entr, softmax

from bnlearn_clr._core.graph import Nodes
from bnlearn_clr._cpd_factory.cpd import normalized
from bnlearn_clr._data.data import Data
from bnlearn_clr._network.factors import Factors

_SHIFTS, _TINY = 20, 1e-9


@dataclass(frozen=True)
class Scores:
    """Each of the `factors` has the class as its last node."""

    data: Data
    target: int
    factors: Factors

    def of(self, columns: Nodes) -> "Scores":
        """Only the terms within these columns, with an intercept that keeps the classes' shares."""
        kept = within(self.factors, columns)
        totals, weights = replace(self, factors=kept).totals, self.data.weights
        shift = np.zeros(totals.shape[1])
        for _ in range(_SHIFTS):
            found = weights @ softmax(totals + shift, axis=1)
            shift += np.log((weights @ self.posteriors + _TINY) / (found + _TINY))
        return replace(self, factors=kept | {(self.target,): kept[self.target,] + shift})

    @cached_property
    def variances(self) -> np.ndarray:
        """Of each node's `effects`."""
        return np.average(self.effects**2, axis=0, weights=self.data.weights)

    @cached_property
    def totals(self) -> np.ndarray:
        """As (rows, classes). A term with a blank adds nothing."""
        start = np.zeros((self.data.n_rows, self.data.sizes[self.target]))
        return sum(map(self._of_term, self.factors), start)

    @cached_property
    def posteriors(self) -> np.ndarray:
        return softmax(self.totals, axis=1)

    @cached_property
    def sharpness(self) -> float:
        """The part of the class's entropy that the columns take away."""
        before = entr(normalized(self.data.weights @ self.posteriors)).sum()
        after = np.average(entr(self.posteriors).sum(axis=1), weights=self.data.weights)
        return float(1 - after / before) if before else 0.0

    @cached_property
    def order(self) -> np.ndarray:
        """The rows by class, and then by how plainly they are of it."""
        own = (self.totals * self._contrasts).sum(axis=1)
        return np.lexsort((own.round(3), self.data.codes[self.target]))

    @cached_property
    def effects(self) -> np.ndarray:
        """What each node adds to a row's log-odds of its class, beyond that class's mean.

        It is (rows, nodes). An interaction counts equally for its columns.
        """
        effects = np.zeros(self.data.codes.shape)
        for nodes in self.factors:
            if columns := list(nodes[:-1]):
                effects[columns] += (self._of_term(nodes) * self._contrasts).sum(1) / len(columns)
        return residuals(effects.T, self._classes, self.data.weights)

    @cached_property
    def _classes(self) -> np.ndarray:
        return np.eye(self.data.sizes[self.target])[self.data.codes[self.target]]

    @cached_property
    def _contrasts(self) -> np.ndarray:
        """Each row's class against the others, as often as they are its rivals."""
        rivals = softmax(np.where(self._classes, -1e300, self.totals), axis=1)
        confusion = self._classes.T @ (rivals * self.data.weights[:, None])
        return self._classes - normalized(self._classes @ confusion)

    def _of_term(self, nodes: Nodes) -> np.ndarray:
        codes = self.data.codes[list(nodes[:-1])]
        return self.factors[nodes][tuple(codes)] * np.all(codes >= 0, axis=0, keepdims=True).T


def within(terms: Factors, columns: Nodes) -> Factors:
    """The terms that have no other column than these."""
    return {nodes: factor for nodes, factor in terms.items() if {*nodes[:-1]} <= {*columns}}


def residuals(values: np.ndarray, memberships: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each row's values, less the means of the groups that it belongs to."""
    rows = memberships.T * weights
    return values - memberships @ (rows @ values / (rows.sum(axis=1, keepdims=True) + _TINY))
