"""Exact posteriors, marginals and expected counts from a network's tables."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bnlearn_clr._core.elimination_order import elimination_order
from bnlearn_clr._core.graph import Parents, topological_order
from bnlearn_clr._core.kernels.elimination import AXIS, FACTOR, MOST_AXES, NODE, eliminate
from bnlearn_clr._core.limits import MAX_INFERENCE_CELLS

NO_TARGET = -1
_CACHED_CELLS = 2**16
_KERNEL_ROWS = 4096  # Ctrl-C waits for a running kernel


class TooManyCells(ValueError):
    """Summing out a row's blanks would pass `MAX_INFERENCE_CELLS`."""


class _Blanket(NamedTuple):
    """Where the families that hold a target keep their cells.

    `members` and `strides` are (places, families), padded with strides of 0. `starts` is (families,
    states of the target): the cell where every other member has code 0.
    """

    nodes: list[int]
    members: np.ndarray
    strides: np.ndarray
    starts: np.ndarray


class PackedNetwork:
    """A network's tables as one array, with their logarithms. A table of None is no factor.

    The nodes that are in most families, such as a class, vary fastest in it and are eliminated
    last, so that the kernel multiplies long runs of adjacent cells.
    """

    def __init__(
        self, sizes: Sequence[int], parents: Sequence[Parents], tables: Sequence[np.ndarray | None]
    ) -> None:
        self.sizes, self.parents = list(sizes), parents
        self.families = [(*above, child) for child, above in enumerate(parents)]
        self._held = [node for node, table in enumerate(tables) if table is not None]
        self._by_use = np.argsort(-np.bincount(np.concatenate(self.families)), kind="stable")
        self._use_ranks = np.argsort(self._by_use).tolist()
        self._axes = [sorted(f, key=lambda v: -self._use_ranks[v]) for f in self.families]
        self._members = np.concatenate(self._axes).astype(np.int64)
        self._nodes = _node_records(self.sizes, self.families, tables)
        self._tables = np.empty((2, sum(table.size for table in tables if table is not None)))
        for node in self._held:
            self._table_in(self._tables[0], node)[...] = tables[node]
        with np.errstate(divide="ignore"):
            np.log(self._tables[0], out=self._tables[1])
        self.order = topological_order(parents)
        self._upward = np.array(self.order[::-1], np.int64)
        self._orders: dict[int, np.ndarray] = {}
        self._blankets: dict[int, _Blanket] = {}

    def log_scores(self, codes: np.ndarray, target: int) -> np.ndarray:
        """Map codes (nodes, rows) to log P(target = k | row), up to a constant per row."""
        if target not in self._blankets:
            self._blankets[target] = self._blanket(target)
        blanket = self._blankets[target]
        partial = (codes[blanket.nodes] < 0).any(axis=0)
        if not partial.any():
            return self._add_families(blanket, codes)
        scores = np.empty((codes.shape[1], self.sizes[target]))
        scores[~partial] = self._add_families(blanket, codes.compress(~partial, axis=1))
        scores[partial] = self._eliminate(codes.compress(partial, axis=1), target)[0]
        return scores

    def log_joint(self, codes: np.ndarray, target: int) -> np.ndarray:
        """log P(row, target = k) as (rows, states); with `NO_TARGET`, log P(row) as (rows, 1)."""
        scores, rest = self._eliminate(codes, target)
        return scores + rest[:, None]

    def expected_counts(self, codes: np.ndarray, weights: np.ndarray) -> tuple[list, np.ndarray]:
        """Return each table's expected counts, and each row's log-probability."""
        counts = np.zeros(self._tables.shape[1])
        _, log_probabilities = self._eliminate(codes, NO_TARGET, weights, counts)
        tables: list[np.ndarray | None] = [None] * len(self.sizes)
        for node in self._held:
            tables[node] = self._table_in(counts, node).copy()
        return tables, log_probabilities

    def marginals(self, codes: np.ndarray) -> list[np.ndarray]:
        """Each node's P(state | row) as (rows, states), or NaN where the row is impossible."""
        found = np.zeros((codes.shape[1], sum(self.sizes)))
        _, log_probabilities = self._eliminate(codes, NO_TARGET, marginals=found)
        nodes, rows = np.nonzero((codes >= 0) | (self._nodes["n_states"] == 1)[:, None])
        found[rows, self._nodes["column"][nodes] + codes[nodes, rows].clip(0)] = 1
        found[np.isneginf(log_probabilities)] = np.nan
        return np.split(found, self._nodes["column"][1:], axis=1)

    def ancestry(self, marked: np.ndarray) -> np.ndarray:
        """Extend a mask, whose first axis is the nodes, to all their ancestors."""
        marked = marked.copy()
        for node in reversed(self.order):
            if self.parents[node]:
                marked[list(self.parents[node])] |= marked[node]
        return marked

    def _table_in(self, cells: np.ndarray, node: int) -> np.ndarray:
        """A view of a node's packed cells, with the axes of its family."""
        shape = [self.sizes[member] for member in self._axes[node]]
        table = cells[self._nodes["offset"][node] :][: math.prod(shape)].reshape(shape)
        return table.transpose([self._axes[node].index(v) for v in self.families[node]])

    def _blanket(self, target: int) -> _Blanket:
        holders = [node for node in self._held if target in self.families[node]]
        width = max((len(self.parents[node]) for node in holders), default=0)
        members, strides = np.zeros((2, width, len(holders)), np.intp)
        starts = np.empty((len(holders), self.sizes[target]), np.intp)
        for number, node in enumerate(holders):
            family = self._axes[node][::-1]
            steps = np.cumprod([1, *(self.sizes[member] for member in family[:-1])]).tolist()
            others = dict(zip(family, steps, strict=True))
            starts[number] = self._nodes["offset"][node] + others.pop(target) * np.arange(
                starts.shape[1]
            )
            members[: len(others), number] = list(others)
            strides[: len(others), number] = list(others.values())
        return _Blanket(np.unique(members[strides > 0]).tolist(), members, strides, starts)

    def _add_families(self, blanket: _Blanket, codes: np.ndarray) -> np.ndarray:
        """The scores of rows that show the target's whole Markov blanket."""
        scores = np.empty((codes.shape[1], blanket.starts.shape[1]))
        size = 1 + _CACHED_CELLS // (1 + blanket.starts.size)
        for first in range(0, len(scores), size):
            some = codes[:, first : first + size]
            cells = (some[blanket.members] * blanket.strides[..., None]).sum(axis=0)
            logs = self._tables[1].take(cells[:, None] + blanket.starts[..., None])
            scores[first : first + size] = logs.sum(axis=0).T
        return scores

    def _eliminate(
        self,
        codes: np.ndarray,
        target: int,
        weights: np.ndarray | None = None,
        counts: np.ndarray | None = None,
        marginals: np.ndarray | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return log P(row, target = k) in two parts: by row and k, and by row alone."""
        rows, n_nodes = np.array(codes.T, np.int16, order="C"), len(self.sizes)
        scores = np.zeros((len(rows), 1 if target == NO_TARGET else self.sizes[target]))
        rest = np.zeros(len(rows))
        weights = np.ones(len(rows)) if weights is None else np.array(weights, float)
        counts = np.zeros(0) if counts is None else counts
        marginals = np.zeros((len(rows), 0)) if marginals is None else marginals
        factors, axes = np.zeros(2 * n_nodes, FACTOR), np.empty((2 * n_nodes, MOST_AXES), AXIS)
        # Pages that are never written take no memory.
        places, work = np.empty(MAX_INFERENCE_CELLS, np.uint32), np.empty(MAX_INFERENCE_CELLS)
        nodes = self._nodes.copy()

        def run(at: slice, order: np.ndarray) -> int:
            nodes["rank"][order] = np.arange(n_nodes)
            return eliminate(
                nodes, factors, axes, self._members, self._tables, self._upward, order, places,
                work, rows[at], target, weights[at], scores[at], rest[at], counts, marginals[at],
            )  # fmt: skip

        if len(rows) == 1 and len(counts):  # what it has counted would bar a second try
            usual = self._order(rows[0] < 0, target)
        elif target in self._orders:
            usual = self._orders[target]
        else:
            usual = self._orders[target] = self._order(np.ones(n_nodes, bool), target)
        first = 0
        while first < len(rows):
            stuck = run(slice(first, first + _KERNEL_ROWS), usual)
            if stuck < 0:
                first += _KERNEL_ROWS
                continue
            # The order that suits the whole graph may be poor for this row's blanks.
            first += stuck + 1
            blank = rows[first - 1] < 0
            asked = blank if marginals.size else np.arange(n_nodes) == target
            order = self._order(unknown := blank & self.ancestry(~blank | asked), target)
            if len(counts) or run(slice(first - 1, first), order) >= 0:
                n_cells = self._n_cells(unknown, usual if len(counts) else order)
                raise TooManyCells(
                    f"Summing out the {np.count_nonzero(blank)} unknown values of one row needs "
                    f"about {max(n_cells, MAX_INFERENCE_CELLS + 1):,} cells, more than the limit "
                    f"of {MAX_INFERENCE_CELLS:,} cells. Give more of its values, or fit with a "
                    "smaller max_parents."
                )
        return scores, rest

    def _n_cells(self, unknown: np.ndarray, order: np.ndarray) -> int:
        """Of the tables that come of summing these nodes out. The kernel stops before it knows."""
        scopes, total = [{v for v in family if unknown[v]} for family in self.families], 0
        for node in order[unknown[order]]:
            joined = {v for scope in scopes if node in scope for v in scope}
            total += math.prod(int(self.sizes[v]) for v in joined)
            scopes = [*(scope for scope in scopes if node not in scope), joined - {node}]
        return total

    def _order(self, hidden: np.ndarray, target: int) -> np.ndarray:
        """All the nodes, in an order that suits the `hidden` ones. The target is last."""
        ranks = self._use_ranks  # as numbers, since ties go to the highest
        scopes = [[ranks[v] for v in self.families[node] if hidden[v]] for node in self._held]
        scopes += [[rank] for rank in ranks]
        last = [] if target == NO_TARGET else [ranks[target]]
        steps = elimination_order(scopes, [self.sizes[v] for v in self._by_use], *last)
        return self._by_use[[rank for rank, *_ in steps] + last].astype(np.int64)


def _node_records(
    sizes: Sequence[int], families: Sequence[Parents], tables: Sequence[np.ndarray | None]
) -> np.ndarray:
    n_members = list(map(len, families))
    n_cells = [0 if table is None else table.size for table in tables]
    nodes = np.zeros(len(sizes), NODE)
    nodes["n_states"] = sizes
    nodes["column"] = np.cumsum(sizes) - sizes
    nodes["last"] = np.cumsum(n_members)
    nodes["first"] = nodes["last"] - n_members
    nodes["offset"] = np.where(n_cells, np.cumsum(n_cells) - n_cells, -1)
    return nodes
