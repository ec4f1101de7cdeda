"""A mixture of independent columns, fitted by EM. It is a smooth summary of the training rows."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.special import softmax

from bnlearn_clr._core.graph import Nodes
from bnlearn_clr._data.data import Data
from bnlearn_clr._data.pooling import FEWEST_ROWS
from bnlearn_clr._data.variable import Variable

_ITERATIONS = 12
_PRIOR_ROWS = 0.5  # in each component, spread as the whole sample is
_CLASS_WEIGHT = 2.0  # the class counts as so many columns, so that components tend to hold one


@dataclass(frozen=True)
class Sample:
    """Some training rows. The states of all their nodes, one after another, are its `cells`."""

    data: Data
    target: int

    @cached_property
    def firsts(self) -> np.ndarray:
        return np.append(0, self.data.sizes.cumsum())

    @cached_property
    def indicators(self) -> sparse.csr_array:
        """As (rows, cells). A blank is in no cell."""
        rows, nodes = np.nonzero(self.data.codes.T >= 0)
        places = rows, self.firsts[nodes] + self.data.codes[nodes, rows]
        return sparse.csr_array((np.ones(len(rows)), places), (self.data.n_rows, self.firsts[-1]))

    @cached_property
    def marginals(self) -> np.ndarray:
        pseudo_counts = 1 / self.data.sizes.repeat(self.data.sizes)
        return self.normalized(self.data.weights @ self.indicators + pseudo_counts)

    def cells(self, node: int) -> slice:
        return slice(*self.firsts[node : node + 2])

    def normalized(self, counts: np.ndarray) -> np.ndarray:
        """Each node's cells then sum to 1."""
        return counts / np.add.reduceat(counts, self.firsts[:-1]).repeat(self.data.sizes, axis=0)

    def kernel(self, node: int, n_rows: float) -> np.ndarray:
        return _kernel(self.data.variables[node], self.marginals[self.cells(node)], n_rows)


@dataclass(frozen=True)
class Mixture:
    """`memberships` is (rows, components). Everything else follows from it."""

    sample: Sample
    kernels: dict[int, np.ndarray]
    memberships: np.ndarray

    @classmethod
    def fit(cls, sample: Sample, n_components: int, order: np.ndarray) -> "Mixture":
        """The components start from rows that are evenly spaced in this `order`.

        A rare class gets more than its part of them. Those that end with a few rows are dropped.
        """
        data, classes = sample.data, sample.data.codes[sample.target]
        binned = (v for v, variable in enumerate(data.variables) if variable.edges is not None)
        kernels = {v: sample.kernel(v, data.total / n_components) for v in binned}
        mixture = cls(sample, kernels, np.ones((data.n_rows, 1)))
        if n_components == 1:
            return mixture
        ends = (data.weights / np.sqrt(np.bincount(classes, data.weights)[classes]))[order].cumsum()
        seeds = order[ends.searchsorted((np.arange(n_components) + 0.5) / n_components * ends[-1])]
        tables = mixture.smoothed(sample.indicators[seeds].T.toarray()) + sample.marginals[:, None]
        weights, powers = np.ones(n_components), np.ones((len(tables), 1))
        powers[sample.cells(sample.target)] = _CLASS_WEIGHT
        for _ in range(_ITERATIONS):
            found = mixture.reassigned(np.log(weights), powers * np.log(tables))
            if not (kept := data.weights @ found.memberships >= FEWEST_ROWS).any():
                break
            mixture, weights, tables = found, found.weights[kept], found.tables[:, kept]
        return mixture

    def reassigned(self, log_weights: np.ndarray, log_tables: np.ndarray) -> "Mixture":
        """The E step, under these parameters."""
        scores = self.sample.indicators @ log_tables + log_weights
        return replace(self, memberships=softmax(scores, axis=1))

    @cached_property
    def weights(self) -> np.ndarray:
        counts = self.sample.data.weights @ self.memberships + _PRIOR_ROWS
        return counts / counts.sum()

    @cached_property
    def tables(self) -> np.ndarray:
        """P(state | component), as (cells, components). One of a few rows tells nothing of them."""
        rows = self.memberships * self.sample.data.weights[:, None]
        counts = self.smoothed(self.sample.indicators.T @ (rows * (rows.sum(0) >= FEWEST_ROWS)))
        return self.sample.normalized(counts + _PRIOR_ROWS * self.sample.marginals[:, None])

    def with_component(self, node: int) -> np.ndarray:
        """P(state, component)."""
        return self.tables[self.sample.cells(node)] * self.weights

    def marginal(self, nodes: Nodes) -> np.ndarray:
        *first, last = (self.tables[self.sample.cells(v)] for v in nodes)
        product = self.weights
        for table in first:
            product = product[..., None, :] * table
        return product @ last.T

    def smoothed(self, counts: np.ndarray) -> np.ndarray:
        for v, kernel in self.kernels.items():
            counts[self.sample.cells(v)] = kernel.T @ counts[self.sample.cells(v)]
        return counts


def _kernel(variable: Variable, marginal: np.ndarray, n_rows: float) -> np.ndarray:
    """A random walk over a number's bins that keeps this marginal. With more rows it is shorter."""
    step = np.eye(variable.size)
    low = np.arange(variable.n_levels - 1)
    flow = np.minimum(marginal[low], marginal[low + 1]) / 4
    step[low, low + 1], step[low + 1, low] = flow / marginal[low], flow / marginal[low + 1]
    np.fill_diagonal(step, 2 - step.sum(axis=1))
    return np.linalg.matrix_power(step, max(1, round(variable.size**2 / (4 * max(n_rows, 1)))))
