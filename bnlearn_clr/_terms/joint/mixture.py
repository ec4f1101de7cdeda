"""A mixture of independent columns, fitted by EM. It is a smooth summary of the training rows."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bnlearn_clr._core.graph import Nodes
from bnlearn_clr._core.kernels.softmax import probabilities
from bnlearn_clr._cpd_factory.losses import logits_of
from bnlearn_clr._data.data import Data
from bnlearn_clr._data.pooling import FEWEST_ROWS
from bnlearn_clr._data.stacked import Stack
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
    def marginals(self) -> np.ndarray:
        pseudo_counts = 1 / self.data.sizes.repeat(self.data.sizes)
        return self.normalized(self.scatter(self.data.weights[:, None])[:, 0] + pseudo_counts)

    def gather(self, by_cell: np.ndarray) -> np.ndarray:
        """Each row's sum over its cells. A blank is in no cell."""
        stack, rows, shown = self._stacked
        tables = np.zeros((stack.n_cells, by_cell.shape[1]))
        tables[shown] = by_cell
        return stack.gather(rows, tables)

    def scatter(self, by_row: np.ndarray) -> np.ndarray:
        """Each cell's sum over its rows."""
        stack, rows, shown = self._stacked
        return stack.scatter(rows, by_row)[shown]

    @cached_property
    def _stacked(self) -> tuple[Stack, Data, np.ndarray]:
        """A stack needs complete rows, so each node has a first cell for its blanks there."""
        data = self.data
        stack = Stack([*zip(range(len(data.sizes)))], (data.sizes + 1).tolist())
        shown = np.delete(np.arange(stack.n_cells), stack.firsts[:-1])
        return stack, replace(data, codes=data.codes + 1), shown

    def cells(self, node: int) -> slice:
        return slice(self.firsts[node], self.firsts[node + 1])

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
        seeded = sample.scatter(1.0 * (np.arange(data.n_rows)[:, None] == seeds))
        tables = mixture.smoothed(seeded) + sample.marginals[:, None]
        weights, powers = np.ones(n_components), np.ones((len(tables), 1))
        powers[sample.cells(sample.target)] = _CLASS_WEIGHT
        for _ in range(_ITERATIONS):
            found = mixture.reassigned(np.log(weights), powers * np.log(tables))
            if not (kept := found.n_rows >= FEWEST_ROWS).any():
                break
            mixture, weights, tables = found, found.weights[kept], found.tables[:, kept]
        return mixture

    def reassigned(self, log_weights: np.ndarray, log_tables: np.ndarray) -> "Mixture":
        """The E step, under these parameters."""
        logits = self.sample.gather(logits_of(log_tables)) + logits_of(log_weights)
        return replace(self, memberships=probabilities(logits))

    @cached_property
    def n_rows(self) -> np.ndarray:
        return self.sample.data.weights @ self.memberships

    @cached_property
    def weights(self) -> np.ndarray:
        counts = self.n_rows + _PRIOR_ROWS
        return counts / counts.sum()

    @cached_property
    def tables(self) -> np.ndarray:
        """P(state | component), as (cells, components). One of a few rows tells nothing of them."""
        counts = self.sample.scatter(self.memberships * self.sample.data.weights[:, None])
        counts = self.smoothed(counts * (self.n_rows >= FEWEST_ROWS))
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
            cells = self.sample.cells(v)
            counts[cells] = kernel.T @ counts[cells]
        return counts


def _kernel(variable: Variable, marginal: np.ndarray, n_rows: float) -> np.ndarray:
    """A random walk over a number's bins that keeps this marginal. With more rows it is shorter."""
    step = np.eye(variable.size)
    low = np.arange(variable.n_levels - 1)
    flow = np.minimum(marginal[low], marginal[low + 1]) / 4
    step[low, low + 1], step[low + 1, low] = flow / marginal[low], flow / marginal[low + 1]
    np.fill_diagonal(step, 2 - step.sum(axis=1))
    return np.linalg.matrix_power(step, max(1, round(variable.size**2 / (4 * max(n_rows, 1)))))
