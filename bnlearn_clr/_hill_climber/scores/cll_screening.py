"""The fast path of the CLL score: moves among frequency tables, and bounds on their gains."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bnlearn_clr._core.graph import REVERSE, Graph, Move
from bnlearn_clr._core.kernels import ratios as kernels
from bnlearn_clr._core.running import Runner
from bnlearn_clr._core.shards import LocalShards, Shards
from bnlearn_clr._cpd_factory.factory import Factory
from bnlearn_clr._hill_climber.blocks import within_block
from bnlearn_clr._hill_climber.scores import cll_passes as passes
from bnlearn_clr._hill_climber.scores.cll_passes import RatioTables

_POOL_ENTRIES = 2**25
_PASS_ENTRIES = 2**21  # a pass sends or returns about so many numbers at most
_MOST_ENTRIES = 2**22
"""A larger ratio table is left to the general path."""
_FEW_CLASSES, _FEW_CELLS = 4, 48
"""Sums by cell cost less than a rough pass for each move with so few classes, or with so few cells
in a typical column's table, since many moves then share one pass."""


class Batch(NamedTuple):
    """Moves whose ratios are in the pool together. See `kernels.normalize`."""

    places: np.ndarray
    ratios: RatioTables
    numerators: np.ndarray
    spans: np.ndarray


class Screening:
    """Keeps each move's ratio table in a pool, until its families change or the pool is full."""

    def __init__(self, factory: Factory, target: int, runner: Runner) -> None:
        data = self.data = factory.data
        self.target, self._runner = target, runner
        self.prior = float(factory.specs[target].prior or 0)
        self._blocks, self._inner = data.blocks, within_block(data, runner)
        self._here = isinstance(self._blocks, LocalShards)
        n_nodes, n_classes = len(data.sizes), int(data.sizes[target])
        plain = np.array([factory.is_frequency(v) for v in range(n_nodes)])
        self._n_classes, self._used = n_classes, 0
        self._pool = np.empty((_POOL_ENTRIES // n_classes, n_classes))
        self._rough = None
        if n_classes > max(_FEW_CLASSES, _FEW_CELLS / data.sizes.mean()):
            # The pool again, in single precision and whole vectors.
            self._rough = np.zeros((len(self._pool), n_classes + -n_classes % 8), np.float32)
        # These are by (reverses, u, v). A plain move changes only frequency tables.
        self._plain = np.array([np.tile(plain, (n_nodes, 1)), np.outer(plain, plain)]).ravel()
        self._offsets = np.full((2, n_nodes, n_nodes), -1)
        self._results = np.zeros((self._offsets.size, 2))

    def forget(self, child: int) -> None:
        self._offsets[:, :, child] = self._offsets[1, child] = -1

    def batches(self, graph: Graph, moves: np.ndarray, wanted: np.ndarray) -> Iterator[Batch]:
        """The `wanted` moves that this path can take. A batch holds until the next is asked for."""
        (places,), offsets = wanted.nonzero(), self._offsets.ravel()
        moves = moves.take(places, 0)
        left, all_members, all_cells, all_keys = self._plan(graph, moves)
        while len(left):
            n_taken = all_cells[left].cumsum().searchsorted(_PASS_ENTRIES // self._n_classes) + 1
            taken, left = left[:n_taken], left[n_taken:]
            members, n_cells, keys = all_members.take(taken, 0), all_cells[taken], all_keys[taken]
            if (new := (offsets[keys] < 0).nonzero()[0]).size:
                if self._used + n_cells.sum() > len(self._pool):
                    offsets[:], self._used, new = -1, 0, np.arange(len(keys))
                self._fill(graph, moves[taken[new]], members[new], n_cells[new], keys[new])
            ratios = RatioTables(members, n_cells, offsets[keys], self._pool)
            yield Batch(places[taken], ratios, *self._results.take(keys, 0).T)

    def bounds(self, posteriors: Shards[np.ndarray], batch: Batch) -> np.ndarray:
        """No move gains more than this. It is NaN for those left to the general path."""
        if self._rough is None:
            return self._quadratic_bounds(posteriors, batch)
        found = self._denominators(posteriors, batch.ratios._replace(values=self._rough))
        rounding = (self._n_classes + 2) * 2.0**-23  # of one row's p . r, in single precision
        return batch.numerators - found + rounding * self.data.total

    def gains(self, posteriors: Shards[np.ndarray], batch: Batch, moves: np.ndarray) -> np.ndarray:
        """Those of some moves of the batch."""
        return batch.numerators[moves] - self._denominators(posteriors, batch.ratios.take(moves))

    def advanced(
        self, posteriors: Shards[np.ndarray], graph: Graph, move: Move, batch: Batch, m: int
    ) -> Shards[np.ndarray]:
        """The posteriors after a move, which was number m of a batch."""
        key = int(move[0] == REVERSE), move[1], move[2]
        if self._offsets[key] < 0:  # the pool has been emptied since
            next(self.batches(graph, np.array([move]), np.ones(1, bool)))
        ratio = self._pool[self._offsets[key] :][: batch.ratios.n_cells[m]]
        given = batch.ratios.members[m], ratio.copy()  # Dask may send it later
        return self._blocks.map(passes.advanced, posteriors, *given, self._here, self._inner)

    def _plan(self, graph: Graph, moves: np.ndarray) -> tuple[np.ndarray, ...]:
        """The moves that this path can take, in the order that shares most passes over the rows.

        Then, for every move: its members, its number of cells, and its key in `_offsets`.
        """
        parents, sizes = graph.padded, self.data.sizes
        members = np.empty((len(moves), 2 * parents.shape[1] + 1), np.int64)
        found = np.empty((3, len(moves)), np.int64)
        kernels.plan(parents, sizes, self.target, moves, np.full(len(sizes), -1), members, found)
        n_cells, keys, order = found[0], found[1], found[2].argsort(kind="stable")
        usable = self._plain[keys] & (n_cells <= _MOST_ENTRIES // self._n_classes)
        return order[usable[order]], members, n_cells, keys

    def _quadratic_bounds(self, posteriors: Shards[np.ndarray], batch: Batch) -> np.ndarray:
        """These need only the sums of the residuals, and of a least curvature, in each cell."""
        members, n_cells, offsets, _ = batch.ratios
        ends, bounds = _ends(n_cells), np.empty(len(n_cells))
        sums, rounding = self._blocks.sum(
            passes.residuals, posteriors, self.target, members, ends, self._inner
        )
        kernels.quadratic_bounds(sums, ends, self._pool, offsets, bounds)
        return bounds + (self._n_classes - 1) * rounding * batch.spans

    def _denominators(self, posteriors: Shards[np.ndarray], ratios: RatioTables) -> np.ndarray:
        self._runner.check()
        sent = ratios if self._here else ratios.packed()
        return self._blocks.sum(passes.denominators, posteriors, sent, self._inner)

    def _fill(
        self,
        graph: Graph,
        moves: np.ndarray,
        members: np.ndarray,
        n_cells: np.ndarray,
        keys: np.ndarray,
    ) -> None:
        self._runner.check()
        ends, results = _ends(n_cells), np.empty((len(moves), 2))
        counts = self._blocks.sum(passes.counts, self.target, members, ends, self._inner)
        given = graph.padded, self.data.sizes, self.target, self.prior
        ratios = self._pool[self._used :][: ends[-1]]
        ratios[:] = 1

        def fill(at: slice) -> None:
            work = np.empty((2, n_cells[at].max() * self._n_classes))
            tables = ends[at.start :] * self._n_classes, counts.ravel(), ratios.ravel()
            kernels.multiply(*given, moves[at], members[at], *tables, work[0], work[1])
            kernels.normalize(ends[at.start :], counts, ratios, results[at])

        self._runner.share(fill, len(moves), 32 * counts.size // len(moves))
        if self._rough is not None:
            self._rough[self._used :][: ends[-1], : self._n_classes] = ratios
        self._offsets.flat[keys], self._results[keys] = self._used + ends[:-1], results
        self._used += int(ends[-1])


def _ends(n_cells: np.ndarray) -> np.ndarray:
    ends = np.zeros(len(n_cells) + 1, np.int64)
    n_cells.cumsum(out=ends[1:])
    return ends
