"""Every change of one parent, scored at once, for searches that visit thousands of families."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from bnlearn_clr._core.graph import REVERSE, Graph, Move, Parents, toggled
from bnlearn_clr._core.kernels.cell_sums import cell_counts, cell_sums, counts_with_each
from bnlearn_clr._core.running import Runner
from bnlearn_clr._cpd_factory.factory import Factory
from bnlearn_clr._data.data import Data, Dataset
from bnlearn_clr._hill_climber.climb import tie
from bnlearn_clr._hill_climber.rules import Rules
from bnlearn_clr._hill_climber.scores.criterion import Decomposable
from bnlearn_clr._hill_climber.scores.joint import MDL, BDeu, Likelihood, mdl_price

_MOST_COUNTS = 2**21

# The weight of the prior, and the price of a parameter. A subclass may have any other formula.
_AS_CELL_SUMS: dict[type, Callable[[Any, Factory], tuple[float, float]]] = {
    Likelihood: lambda criterion, factory: (0.0, 0.0),
    MDL: lambda criterion, factory: (0.0, mdl_price(factory)),
    BDeu: lambda criterion, factory: (criterion.equivalent_sample_size, 0.0),
}


class CellSums:
    """f(S), a sum over the cells of a set of nodes, on complete rows. See `cell_sums`.

    Likelihood and BDeu score a family as f(parents and child) - f(parents).
    """

    def __init__(self, data: Dataset, prior: float) -> None:
        self._data, self._prior, self._sizes = data, float(prior), data.sizes.tolist()
        self._found: dict[Parents, np.ndarray] = {}
        self.of, self.n_cells = cache(self._of), cache(self._n_cells)
        tables = data.count_tables([[node] for node in range(len(data.sizes))])
        self._blocks = data.blocks.map(
            _sparse, np.array([[table.argmax()] for table in tables], np.int16)
        )
        self._n_places = data.sizes - 1
        self._most_cells = _MOST_COUNTS // (1 + int(self._n_places.sum()))

    def _n_cells(self, nodes: Parents) -> int:
        return math.prod([self._sizes[node] for node in nodes])

    def holds(self, nodes: Parents) -> bool:
        """Whether the counts of these nodes with every other fit in memory."""
        return self.n_cells(nodes) <= self._most_cells

    def with_each(self, nodes: Parents) -> np.ndarray:
        """f(these nodes and u), by any other node u, from one pass over the rows."""
        if nodes not in self._found:
            shape = self.n_cells(nodes), 1 + self._n_places.sum()
            counts = self._blocks.sum(_counts_with_each, nodes, shape)
            self._found[nodes] = self._sums(counts, self._n_places)
        return self._found[nodes]

    def _of(self, nodes: Parents) -> float:
        for place, node in enumerate(nodes):
            if (rest := nodes[:place] + nodes[place + 1 :]) in self._found:
                return float(self._found[rest][node])
        counts = self._blocks.sum(_counts, nodes, self.n_cells(nodes))
        return float(self._sums(counts[:, None], np.zeros(1, np.int64))[0])

    def _sums(self, counts: np.ndarray, n_places: np.ndarray) -> np.ndarray:
        sums = np.empty(len(n_places))
        cell_sums(counts, n_places, self._prior, sums)
        return sums

    def is_precise(self) -> bool:
        """Whether rounding stays within a tie. Under one dominant weight it may not."""
        size = self._data.total + self._prior
        return bool(1e-14 * size * np.log1p(size) < tie(self.of(()) - self.with_each(()).min()))


class _SparseRows(NamedTuple):
    """A block as `counts_with_each` takes it."""

    codes: np.ndarray
    sizes: np.ndarray
    weights: np.ndarray
    starts: np.ndarray
    places: np.ndarray


def _sparse(block: Data, commonest: np.ndarray) -> _SparseRows:
    shown, others = (block.codes != commonest).T, block.sizes - 1
    lengths = shown.sum(axis=1)
    order = np.argsort(lengths, kind="stable")  # loops of equal length are predicted better
    rows, firsts = block.take(order), 1 + np.cumsum(others) - others
    places = (rows.codes - (rows.codes > commonest)).T + firsts.astype(np.int32)
    starts = np.append(0, np.cumsum(lengths[order])).astype(np.uint64)
    kind = np.uint16 if others.sum() < 2**16 else np.uint32
    shown_places = places[shown[order]].astype(kind)
    return _SparseRows(rows.codes, block.sizes, rows.weights, starts, shown_places)


def _counts(rows: _SparseRows, members: Parents, n_cells: int) -> np.ndarray:
    return cell_counts(rows.codes, rows.sizes, rows.weights, members, n_cells)


def _counts_with_each(rows: _SparseRows, members: Parents, shape: tuple[int, int]) -> np.ndarray:
    cells, counts = np.empty(len(rows.weights), np.uint32), np.zeros(shape)
    counts_with_each(*rows, np.array(members, np.int64), cells, counts)
    return counts


class Families:
    """A criterion's local scores, each found once."""

    def __init__(
        self, criterion: Decomposable, factory: Factory, rules: Rules, runner: Runner
    ) -> None:
        self.rules, self.runner = rules, runner
        self._criterion, self._factory = criterion, factory
        self.local, self.toggles = cache(self._local), cache(self._toggles)
        known = _AS_CELL_SUMS.get(type(criterion))
        prior, self._price = known(criterion, factory) if known else (0.0, 0.0)
        self._sums = CellSums(factory.data, prior)
        usable = known is not None and self._sums.is_precise()
        # A logistic node's likelihood is that of its fit, and only BDeu never asks for one.
        self._counted = [
            usable and (prior > 0 or factory.is_frequency(v)) for v in range(len(rules.sizes))
        ]

    def total(self, graph: Graph) -> float:
        return sum(self.local(child, parents) for child, parents in enumerate(graph.parents))

    def _local(self, child: int, parents: Parents) -> float:
        sums, family = self._sums, toggled(parents, child)
        if not (self._counted[child] and sums.holds(family)):
            self.runner.check()
            return self._criterion.local(self._factory, child, parents)
        n_parameters = sums.n_cells(family) - sums.n_cells(parents)
        return sums.of(family) - sums.of(parents) - self._price * n_parameters

    def _toggles(self, child: int, parents: Parents) -> np.ndarray:
        """By node, the gain from adding it or taking it away; -inf where a rule forbids that."""
        sums, family = self._sums, toggled(parents, child)
        candidates = self.rules.candidates(child, parents)
        scores, singly = np.full(len(candidates), -np.inf), list(parents)
        if not (self._counted[child] and sums.holds(family)):
            singly += np.flatnonzero(candidates).tolist()
        elif candidates.any():
            price = self._price * (sums.n_cells(family) - sums.n_cells(parents)) * self.rules.sizes
            added = sums.with_each(family) - sums.with_each(parents) - price
            scores = np.where(candidates, added, scores)
        for node in singly:
            if not self.rules.required[node, child]:
                scores[node] = self.local(child, toggled(parents, node))
        return scores - self.local(child, parents)


class FamilyScore:
    """The climber's view of `Families`."""

    def __init__(self, families: Families, graph: Graph) -> None:
        self._families, self.value = families, families.total(graph)

    def gains(self, graph: Graph, moves: np.ndarray) -> np.ndarray:
        kind, u, v = moves.T
        toggles = np.array([self._families.toggles(*family) for family in enumerate(graph.parents)])
        return toggles[v, u] + np.where(kind == REVERSE, toggles[u, v], 0)

    def apply(self, graph: Graph, move: Move) -> None:
        for child, parents in graph.changes(move).items():
            self.value += self._families.local(child, parents)
            self.value -= self._families.local(child, graph.parents[child])
