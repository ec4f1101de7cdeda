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
from bnlearn_clr._hill_climber.scores.cll_passes import Tables

_POOL_ENTRIES = 2**25
_PASS_ENTRIES = 2**21  # a pass sends or returns about so many numbers at most
_MOST_ENTRIES = 2**22
"""A larger ratio table is left to the general path."""
_FEW_CLASSES = 4


class Batch(NamedTuple):
    """Moves whose ratios are in the pool together. See `kernels.fill`."""

    places: np.ndarray
    ratios: Tables
    numerators: np.ndarray
    spans: np.ndarray


def padded_width(n_classes: int) -> int:
    return n_classes if n_classes <= _FEW_CLASSES else n_classes + -n_classes % 8


class Screening:
    """Keeps each move's ratio table in a pool, until its families change or the pool is full."""

    def __init__(self, factory: Factory, target: int, runner: Runner) -> None:
        data = self.data = factory.data
        self.target, self._runner = target, runner
        self.prior = float(factory.specs[target].prior or 0)
        self._plain = np.array([factory.is_frequency(v) for v in range(len(data.sizes))])
        self._blocks, self._inner = data.blocks, within_block(data, runner)
        self._here = isinstance(self._blocks, LocalShards)
        self._n_classes = int(data.sizes[target])
        width = padded_width(self._n_classes)
        few = self._few = self._n_classes <= _FEW_CLASSES
        self._width = max(width, _FEW_CLASSES)
        n_cells, self._used = _POOL_ENTRIES // self._width, 0
        self._ratios = passes.aligned(n_cells, width, np.float64)
        self._rough = passes.aligned(
            n_cells, *((4, np.float32) if few else (width + -width % 16, np.int16))
        )
        shape = (2, len(data.sizes), len(data.sizes))  # (reverses, u, v)
        self._offsets, self._results = np.full(shape, -1), np.zeros((np.prod(shape), 2))

    def forget(self, child: int) -> None:
        self._offsets[:, :, child] = self._offsets[1, child] = -1

    def batches(self, graph: Graph, moves: np.ndarray, wanted: np.ndarray) -> Iterator[Batch]:
        """The `wanted` moves that this path can take. A batch holds until the next is asked for."""
        given = graph.padded, self.data.sizes, self.target, self._plain
        every, found = kernels.plan(*given, _MOST_ENTRIES // self._width, moves, wanted)
        left, offsets = found[3].argsort(kind="stable"), self._offsets.ravel()
        while len(left):
            n_taken = found[1, left].cumsum().searchsorted(_PASS_ENTRIES // self._width) + 1
            taken, left = left[:n_taken], left[n_taken:]
            members, (places, n_cells, keys, _) = every.take(taken, 0), found.take(taken, 1)
            if (new := (offsets[keys] < 0).nonzero()[0]).size:
                if self._used + n_cells.sum() > len(self._ratios):
                    offsets[:], self._used, new = -1, 0, np.arange(len(keys))
                self._fill(graph, moves[places[new]], members[new], n_cells[new], keys[new])
            ratios = Tables(members, n_cells, offsets[keys], self._ratios)
            yield Batch(places, ratios, self._results[keys, 0], self._results[keys, 1])

    def bounds(self, posteriors: Shards[np.ndarray], batch: Batch) -> np.ndarray:
        """No move gains more than this. It is NaN for those left to the general path."""
        if self._few:
            return self._quadratic_bounds(posteriors, batch)
        found = self._denominators(posteriors, batch.ratios._replace(values=self._rough))
        errors = (2e-6 + 3e-6 * batch.spans) * self.data.total
        return batch.numerators - found + errors

    def gains(self, posteriors: Shards[np.ndarray], batch: Batch, moves: np.ndarray) -> np.ndarray:
        """Those of some moves of the batch, in double precision."""
        return batch.numerators[moves] - self._denominators(posteriors, batch.ratios.take(moves))

    def advanced(
        self, posteriors: Shards[np.ndarray], graph: Graph, move: Move, batch: Batch, m: int
    ) -> Shards[np.ndarray]:
        """The posteriors after a move, which was number m of a batch."""
        key = int(move[0] == REVERSE), move[1], move[2]
        if self._offsets[key] < 0:  # the pool has been emptied since
            next(self.batches(graph, np.array([move]), np.ones(1, bool)))
        ratio = self._ratios[self._offsets[key] :][: batch.ratios.n_cells[m]]
        given = batch.ratios.members[m], ratio.copy()  # Dask may send it later
        return self._blocks.map(passes.advanced, posteriors, *given, self._here, self._inner)

    def _quadratic_bounds(self, posteriors: Shards[np.ndarray], batch: Batch) -> np.ndarray:
        """With x = log r, a row gains at most (one-hot - p) . x - Var_p(x) / (2 + max x - min x).

        That needs only the sums of the residuals, and of a least curvature, in each cell.
        """
        members, n_cells, offsets, _ = batch.ratios
        sums, rounding = self._blocks.sum(
            passes.residuals, posteriors, self.target, members, _ends(n_cells), self._inner
        )
        errors = ((self._n_classes - 1) * rounding + 1e-6 * self.data.total) * batch.spans
        return kernels.slope_sums(sums, self._rough, n_cells, offsets) + errors

    def _denominators(self, posteriors: Shards[np.ndarray], ratios: Tables) -> np.ndarray:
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
        ratios, rough = self._ratios[self._used :][: ends[-1]], self._rough[self._used :]
        self._runner.share(
            lambda at: kernels.fill(
                *given, moves[at], members[at], ends[at.start :], counts, ratios, results[at]
            ),
            len(moves),
            32 * len(counts) // len(moves),
        )
        (kernels.find_slopes if self._few else kernels.round_down)(ratios, rough)
        self._offsets.flat[keys], self._results[keys] = self._used + ends[:-1], results
        self._used += int(ends[-1])


def _ends(n_cells: np.ndarray) -> np.ndarray:
    ends = np.zeros(len(n_cells) + 1, np.int64)
    n_cells.cumsum(out=ends[1:])
    return ends
