"""From any sum of tables to the one in which each says only what no smaller table can.

This is the functional ANOVA decomposition under the training rows. Every step takes from one table
what it gives to others, so the sum never changes; and every step is linear, so posterior draws go
through it as more columns of the last axis.
"""

import math
from collections.abc import Iterator
from functools import cache
from itertools import combinations

import numpy as np
from scipy import sparse
from scipy.linalg import cho_factor, cho_solve

from bnlearn_clr._core.graph import Nodes
from bnlearn_clr._core.messages import listing
from bnlearn_clr._cpd_factory.cpd import configurations_of, normalized
from bnlearn_clr._data.data import cell_index
from bnlearn_clr._terms.model import (
    MAX_TERM_CELLS,
    MOST_SPLIT_COLUMNS,
    NoTerms,
    TermModel,
    TermTables,
    add,
)

NEGLIGIBLE = 1e-11
"""Logits this small are what rounding leaves of tables that cancel."""

_MOST_UNKNOWNS = 2_500  # of one projection, whose equations are dense
_EMPTY_CELLS = 1e-6  # the share of the weight that a table's empty cells get, at most
_RIDGE = 1e-12
_FEWEST_SMOOTHED = 13  # bins


class Purifier:
    def __init__(self, model: TermModel) -> None:
        self.variables, self.signed = model.variables, model.signed
        self.count = cache(model.counts.count)
        self.projection = cache(lambda nodes: _Projection(self._weights(nodes)))

    def __call__(self, tables: TermTables) -> TermTables:
        """Return tables that average 0 over the training rows, and the intercept under `()`."""
        pending, pure = _without_cancelling(tables), {}
        for nodes, table in _largest_first(pending):
            if len(nodes) > 1:
                self._refuse_large(nodes, math.prod(table.shape[:-1]))
                table, parts = self.projection(nodes).split(table)
                for axes, part in parts.items():
                    add(pending, tuple(nodes[axis] for axis in axes), part)
            if nodes:
                mean = np.tensordot(normalized(self.count(nodes).ravel()), _by_cell(table), 1)
                add(pending, (), mean)
                table = table - mean
            if np.abs(table).max() > NEGLIGIBLE:
                pure[nodes] = table
        return pure

    def _refuse_large(self, nodes: Nodes, n_cells: int) -> None:
        if n_cells > MAX_TERM_CELLS:
            raise NoTerms(
                f"The interaction of {listing(self.variables[v].name for v in nodes)} has "
                f"{n_cells:,} cells, and the limit is {MAX_TERM_CELLS:,}. Fit with fewer parents "
                "or states, or use explain(X, by='family')."
            )

    def _weights(self, nodes: Nodes) -> np.ndarray:
        """The training rows, with two changes that keep main effects readable.

        A signed column counts as independent of the rest, so its effect keeps its sign. Fine bins
        share rows with their neighbours, or each bin's effect would follow its own few rows.
        """
        weights = self.count(nodes)
        for axis, v in enumerate(nodes):
            variable, moves = self.variables[v], np.eye(weights.shape[axis])
            if v in self.signed:
                moves[:] = normalized(self.count((v,)))
            elif variable.edges is not None and (n_bins := variable.n_levels) >= _FEWEST_SMOOTHED:
                moves[:n_bins, :n_bins] = _smoothing_kernel(self.count((v,))[:n_bins])
            weights = np.moveaxis(np.tensordot(weights, moves, (axis, 0)), -1, axis)
        return weights


def _smoothing_kernel(rows: np.ndarray) -> np.ndarray:
    """The share of each bin's rows that goes to each bin.

    Distance is between the rows' ranks, and a bin attracts as much as it holds. So every bin keeps
    about its weight, and a spike, such as the zeros of an income, does not leak into a thin tail.
    """
    marginal = normalized(rows)
    ranks = marginal.cumsum() - marginal / 2
    bandwidth = max(rows.sum(), 1) ** (-1 / 6) / math.sqrt(12)  # Scott's rule in two dimensions
    return normalized(marginal * np.exp(-((np.subtract.outer(ranks, ranks) / bandwidth) ** 2) / 2))


class _Projection:
    """Weighted least squares of a table on tables of fewer axes.

    Empty cells weigh almost nothing, so they settle only what the rows leave open.
    """

    def __init__(self, weights: np.ndarray) -> None:
        self.shape, self.subsets = weights.shape, _subsets(weights.shape)
        codes, blocks = configurations_of(self.shape), []
        for axes in self.subsets:
            shape = [self.shape[axis] for axis in axes]
            identity = sparse.identity(math.prod(shape), format="csr")
            blocks.append(identity[cell_index(codes[list(axes)], shape)])
        self.design = sparse.hstack(blocks, format="csr")
        self.ends = np.cumsum([block.shape[1] for block in blocks])
        marginal = np.maximum(normalized(weights.ravel()), _EMPTY_CELLS / weights.size)
        self.weighted = self.design.T @ sparse.diags(marginal)
        gram = (self.weighted @ self.design).toarray()
        # The smaller tables overlap, so many solutions give the one best sum. Any of them will do.
        self.factor = cho_factor(gram + _RIDGE * np.diag(gram.diagonal()))

    def split(self, table: np.ndarray) -> tuple[np.ndarray, TermTables]:
        """Return the residual, and the smaller tables by their axes."""
        solution = cho_solve(self.factor, self.weighted @ _by_cell(table))
        parts = {
            axes: part.reshape(*(self.shape[axis] for axis in axes), -1)
            for axes, part in zip(self.subsets, np.split(solution, self.ends[:-1]), strict=True)
        }
        return table - (self.design @ solution).reshape(table.shape), parts


def _subsets(shape: tuple[int, ...]) -> list[Nodes]:
    """The axes of the smaller tables: all but one, or fewer where that is too much to solve."""
    for size in range(len(shape) - 1 if len(shape) <= MOST_SPLIT_COLUMNS else 1, 0, -1):
        subsets = list(combinations(range(len(shape)), size))
        if sum(math.prod(shape[axis] for axis in axes) for axes in subsets) <= _MOST_UNKNOWNS:
            break
    return subsets


def _without_cancelling(tables: TermTables) -> TermTables:
    """The same sum, with a table only for the nodes that truly interact.

    A family may hold columns that act apart, and a normalising constant that another family takes
    back. Centring on plain means shows both at once, whatever cells the rows leave empty.
    """
    pending, kept = TermTables(), {}
    for nodes, table in tables.items():
        varying = [axis for axis in range(len(nodes)) if table.shape[axis] > 1]
        shape = [table.shape[axis] for axis in varying]
        add(pending, tuple(nodes[axis] for axis in varying), table.reshape(*shape, -1))
    for nodes, table in _largest_first(pending):
        rest, means = table, {}
        for axis in range(len(nodes)):
            mean = rest.mean(axis=axis, keepdims=True)
            means[nodes[:axis] + nodes[axis + 1 :]], rest = mean.squeeze(axis), rest - mean
        if np.abs(rest).max() > NEGLIGIBLE:
            if len(nodes) > MOST_SPLIT_COLUMNS:
                kept[nodes] = table
                continue
            kept[nodes] = rest
        for smaller, mean in means.items():
            if np.abs(mean).max() > NEGLIGIBLE / 100:
                add(pending, smaller, mean)
    return kept


def _largest_first(pending: TermTables) -> Iterator[tuple[Nodes, np.ndarray]]:
    """Take the tables out in turn. Meanwhile smaller ones may be added."""
    for size in range(max(map(len, pending), default=0), -1, -1):
        for nodes in sorted(key for key in pending if len(key) == size):
            yield nodes, pending.pop(nodes)


def _by_cell(table: np.ndarray) -> np.ndarray:
    return table.reshape(-1, table.shape[-1])
