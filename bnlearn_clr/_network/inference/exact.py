"""Exact posteriors and expected counts from a network's tables."""

import copy
import heapq
import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from bnlearn_clr._core.graph import Parents, topological_order
from bnlearn_clr._core.kernels.elimination import add_families, eliminate
from bnlearn_clr._core.limits import MAX_INFERENCE_CELLS


class PackedNetwork:
    """A network packed for the kernels. A node whose table is None contributes no factor."""

    def __init__(
        self, sizes: Sequence[int], parents: Sequence[Parents], tables: Sequence[np.ndarray | None]
    ) -> None:
        self.sizes, self.parents = np.array(sizes, np.int64), parents
        self.families = [(*own, child) for child, own in enumerate(parents)]
        self.held = [node for node, table in enumerate(tables) if table is not None]
        lengths = [0 if table is None else table.size for table in tables]
        self.offsets = np.where(lengths, np.cumsum(lengths) - lengths, -1).astype(np.int64)
        self.log_tables = _flat_logs(tables)
        self._orders: dict[int, np.ndarray] = {}

    def refilled(self, tables: Sequence[np.ndarray | None]) -> "PackedNetwork":
        """Other numbers in the same shapes, which keep the elimination orders found so far."""
        other = copy.copy(self)
        other.log_tables = _flat_logs(tables)
        return other

    def log_scores(self, codes: np.ndarray, target: int) -> np.ndarray:
        """Map codes (nodes, rows) to log P(target = k | row), up to a constant per row."""
        scores = np.zeros((codes.shape[1], self.sizes[target]))
        partial = np.zeros(codes.shape[1], bool)
        families = np.array([f for f in self.held if target in self.families[f]], np.int64)
        add = add_families.for_steps(len(scores) * len(families) * (4 + scores.shape[1]))
        add(*self._arrays(), families, codes, target, scores, partial)
        if partial.any():
            scores[partial] = self.eliminate(codes[:, partial], target)[0]
        return scores

    def expected_counts(self, codes: np.ndarray, weights: np.ndarray) -> tuple[list, np.ndarray]:
        """Return each held node's expected counts, and each row's log-probability."""
        counts = np.zeros(len(self.log_tables))
        _, log_probabilities = self.eliminate(codes, -1, weights, counts)
        tables: list[np.ndarray | None] = [None] * len(self.sizes)
        for node in self.held:
            shape = self.sizes[list(self.families[node])]
            tables[node] = counts[self.offsets[node] :][: math.prod(shape)].reshape(shape)
        return tables, log_probabilities

    def eliminate(
        self,
        codes: np.ndarray,
        target: int,
        weights: np.ndarray | None = None,
        counts: np.ndarray | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return log P(row, target = k) in two parts: by row and k, and by row alone."""
        rows, arrays = np.array(codes.T, np.int16, order="C"), self._arrays()
        scores, rest = np.zeros((len(rows), self.sizes[target])), np.zeros(len(rows))
        weights = np.ones(len(rows)) if weights is None else np.array(weights)
        # Pages that are never written take no memory.
        work = np.empty(MAX_INFERENCE_CELLS)

        def run(at: slice, order: np.ndarray, counts: np.ndarray) -> int:
            return eliminate(
                *arrays, self._upward, order, rows[at], target, weights[at], work, scores[at],
                rest[at], counts,
            )  # fmt: skip

        if target not in self._orders:
            self._orders[target] = self._order(np.ones(len(self.sizes), bool), target)
        first, counts = 0, np.zeros(0) if counts is None else counts
        while first < len(rows):
            stuck = run(slice(first, first + 4096), self._orders[target], counts)
            if stuck < 0:
                first += 4096
                continue
            # The order that suits the whole graph may be poor for this row's blanks.
            first += stuck + 1
            order = self._order(self._relevant(rows[first - 1], target), target)
            if target < 0 or run(slice(first - 1, first), order, counts) >= 0:
                raise ValueError(
                    f"Summing out the {np.count_nonzero(rows[first - 1] < 0)} unknown values of "
                    f"one row needs more than the limit of {MAX_INFERENCE_CELLS:,} cells. Give "
                    "more of its values, or fit with a smaller max_parents."
                )
        return scores, rest

    def _arrays(self) -> tuple[np.ndarray, ...]:
        arrays = (self.sizes, *self._members, self.offsets, self.log_tables)
        return tuple(np.require(array, requirements="W") for array in arrays)

    @cached_property
    def _members(self) -> tuple[np.ndarray, np.ndarray]:
        starts = np.cumsum([0, *map(len, self.families)]).astype(np.int64)
        return starts, np.concatenate(self.families).astype(np.int64)

    @cached_property
    def _upward(self) -> np.ndarray:
        return np.array(topological_order(self.parents)[::-1], np.int64)

    def ancestry(self, nodes: np.ndarray) -> np.ndarray:
        """Extend a mask of nodes to all their ancestors."""
        nodes = nodes.copy()
        for node in self._upward:
            if nodes[node]:
                nodes[list(self.parents[node])] = True
        return nodes

    def _relevant(self, row: np.ndarray, target: int) -> np.ndarray:
        return (row < 0) & self.ancestry((row >= 0) | (np.arange(len(row)) == target))

    def _order(self, hidden: np.ndarray, target: int) -> np.ndarray:
        """Eliminate first a node whose neighbours are joined, else one with the fewest settings.

        A perfect graph always has such a node, so it never needs a table larger than its own.
        """
        neighbours: list[set[int]] = [set() for _ in self.sizes]
        for family in (self.families[node] for node in self.held):
            for node in (members := {v for v in family if hidden[v]}):
                neighbours[node] |= members
        bits = np.log2(self.sizes).tolist()

        def price(node: int) -> tuple[bool, float]:
            around = neighbours[node]
            return not all(around <= neighbours[u] for u in around), sum(bits[u] for u in around)

        cost = {v: price(v) for v in range(len(bits)) if v != target}
        queue, order = sorted((c, v) for v, c in cost.items()), []
        while queue:
            queued, node = heapq.heappop(queue)
            if cost.get(node) != queued:
                continue
            del cost[node]
            order.append(node)
            around = neighbours[node] - {node}
            for other in around:
                neighbours[other] |= around
                neighbours[other].remove(node)
            for other in around - {target}:
                cost[other] = price(other)
                heapq.heappush(queue, (cost[other], other))
        return np.array(order + [target] * (target >= 0), np.int64)


def _flat_logs(tables: Sequence[np.ndarray | None]) -> np.ndarray:
    flat = [table.ravel() for table in tables if table is not None]
    with np.errstate(divide="ignore"):
        return np.log(np.concatenate([np.zeros(0), *flat]))
