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
    """Moves whose ratios are in the pool together. See `kernels.normalize`.

    Were their tables side by side, move m would have the cells `ends[m]:ends[m + 1]`.
    """

    places: np.ndarray
    ratios: RatioTables
    ends: np.ndarray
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
        self._plain = np.array([factory.is_frequency(v) for v in range(n_nodes)])
        self._n_classes, self._used = n_classes, 0
        self._pool = np.empty((_POOL_ENTRIES // n_classes, n_classes))
        self._rough = None
        if n_classes > max(_FEW_CLASSES, _FEW_CELLS / data.sizes.mean()):
            # The pool again, in single precision and whole vectors.
            self._rough = np.zeros((len(self._pool), n_classes + -n_classes % 8), np.float32)
        # These are by (reverses, u, v).
        self._offsets = np.full((2, n_nodes, n_nodes), -1)
        self._results = np.zeros((self._offsets.size, 2))

    def forget(self, child: int) -> None:
        self._offsets[:, :, child] = self._offsets[1, child] = -1

    def batches(self, graph: Graph, moves: np.ndarray, wanted: np.ndarray) -> Iterator[Batch]:
        """The `wanted` moves that this path can take. A batch holds until the next is asked for."""
        all_members, found = self._plan(graph, moves, wanted)
        offsets, start = self._offsets.ravel(), 0
        while start < len(all_members):
            ends = _ends(found[1, start:])
            ends = ends[: ends.searchsorted(_PASS_ENTRIES // self._n_classes) + 1]
            taken = slice(start, start := start + len(ends) - 1)
            members, places = all_members[taken], found[0, taken]
            n_cells, keys = found[1, taken], found[2, taken]
            if (new := (offsets[keys] < 0).nonzero()[0]).size:
                if self._used + ends[-1] > len(self._pool):
                    offsets[:], self._used, new = -1, 0, np.arange(len(keys))
                self._fill(graph, moves[places[new]], members[new], n_cells[new], keys[new])
            ratios = RatioTables(members, n_cells, offsets[keys], self._pool)
            yield Batch(places, ratios, ends, *self._results.take(keys, 0).T)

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

    def _plan(self, graph: Graph, moves: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, ...]:
        """What `kernels.plan` finds, in the order that shares most passes over the rows."""
        parents, sizes = graph.padded, self.data.sizes
        members = np.empty((len(moves), 2 * parents.shape[1] + 1), np.int64)
        found, groups = np.empty((4, len(moves)), np.int64), np.full(len(sizes), -1)
        usable = wanted, self._plain, _MOST_ENTRIES // self._n_classes
        n_found = kernels.plan(parents, sizes, self.target, moves, *usable, groups, members, found)
        order = found[3, :n_found].argsort(kind="stable")
        return members.take(order, 0), found.take(order, 1)

    def _quadratic_bounds(self, posteriors: Shards[np.ndarray], batch: Batch) -> np.ndarray:
        """These need only the sums of the residuals, and of a least curvature, in each cell."""
        members, _, offsets, _ = batch.ratios
        ends, bounds = batch.ends, np.empty(len(offsets))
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
        self._offsets.ravel()[keys], self._results[keys] = self._used + ends[:-1], results
        self._used += int(ends[-1])


def _ends(n_cells: np.ndarray) -> np.ndarray:
    ends = np.zeros(len(n_cells) + 1, np.int64)
    np.add.accumulate(n_cells, out=ends[1:])
    return ends
