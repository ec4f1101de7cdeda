"""The fast path of the CLL score: moves among frequency tables, screened in single precision."""

from dataclasses import dataclass

import numpy as np

from bnlearn_clr._base.running import Runner
from bnlearn_clr._data.data import Data
from bnlearn_clr._graph import REVERSE, Graph, Move
from bnlearn_clr._kernels import cll as kernels

_POOL_ENTRIES = 2**26
_MOST_ENTRIES = 2**22
"""A larger ratio table is left to the general path."""


@dataclass(frozen=True)
class Exact:
    """A move's gain in double precision, and what is needed to take the move."""

    gain: float
    members: np.ndarray
    ratio: np.ndarray


class Screening:
    """Keeps each move's ratio table in a pool, until its families change or the pool is full.

    `posterior` is (rows, classes), and is updated in place.
    """

    def __init__(
        self, data: Data, target: int, prior: float, posterior: np.ndarray, runner: Runner
    ) -> None:
        self.data, self.prior, self.posterior, self.runner = data, prior, posterior, runner
        self.target = target
        self.n_classes = int(data.sizes[target])
        self.class_vectors = (
            -(-self.n_classes // 16) if self.n_classes > kernels.MOST_CLASSES_ALONG_ROWS else 0
        )
        padding = -data.n_rows % 16
        self._unit = data.weights.mean()
        self._weights = np.append(data.weights / self._unit, np.zeros(padding)).astype(np.float32)
        self._shares = _aligned(len(self._weights) * (16 * self.class_vectors or self.n_classes))
        self._shares[:] = 1
        self._logs = np.empty(data.n_rows)
        self._pool, self._used = _aligned(_POOL_ENTRIES), 0
        shape = (2, len(data.sizes), len(data.sizes))  # (reverses, u, v)
        self._offsets, self._results = np.full(shape, -1), np.zeros((*shape, 2))
        self.reload()

    def reload(self) -> None:
        """Copy the posterior into single precision."""
        self.take(Exact(0.0, np.array([-1]), np.ones(self.n_classes)))

    def forget(self, child: int) -> None:
        self._offsets[:, :, child] = self._offsets[1, child] = -1

    def screen(self, graph: Graph, moves: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return approximate gains, and bounds on their errors; NaN for moves left unscreened."""
        rows = _rows(moves)
        cells = self._measure(graph, rows)[0]
        entries = (
            cells * 16 * self.class_vectors
            if self.class_vectors
            else np.maximum(cells, 16) * self.n_classes
        )
        entries += -entries % 16
        gains, errors = np.where(cells > 0, np.nan, 0.0), np.zeros(len(moves))
        pending = np.flatnonzero((cells > 0) & (entries <= _MOST_ENTRIES))
        while pending.size:
            ready = self._fill(graph, rows[pending], cells[pending], entries[pending])
            batch, pending = pending[ready], pending[~ready]
            numerators, spans = self._results[_keys(rows[batch])].T
            safe = spans <= kernels.LARGEST_LOG_RATIO
            batch = batch[safe]
            gains[batch] = numerators[safe] - self._denominators(graph, rows[batch])
            per_row = 2e-6 + 1e-7 * self.n_classes + 1e-6 * spans[safe]
            errors[batch] = per_row * self._unit * self.data.n_rows
            if pending.size:
                self._offsets[:], self._used = -1, 0
        return gains, errors

    def exact(self, graph: Graph, move: Move) -> Exact:
        data, rows = self.data, _rows(np.array([move]))
        cells, members = self._measure(graph, rows)
        work, result = np.empty((4, cells[0] * self.n_classes)), np.empty((1, 2))
        self._prepare(graph, rows, work, np.array([-1]), result)
        logs = self._logs

        def weigh(at: slice) -> None:
            kernels.weigh(
                data.codes, data.sizes, members, work[1], at.start, self.posterior[at], logs[at]
            )
            np.log(logs[at], out=logs[at])

        self.runner.share(weigh, data.n_rows, self.n_classes)
        return Exact(result[0, 0] - data.weights @ logs, members, work[1])

    def take(self, move: Exact) -> None:
        data = self.data
        self.runner.share(
            lambda at: kernels.advance(
                data.codes, data.sizes, move.members, move.ratio, at.start, self.posterior[at],
                self.class_vectors, self._shares,
            ),
            data.n_rows,
            self.n_classes,
        )  # fmt: skip

    def _measure(self, graph: Graph, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        members = np.empty(kernels.MOST_MEMBERS, np.int64)
        return kernels.measure(graph.padded, self.data.sizes, self.target, rows, members), members

    def _fill(
        self, graph: Graph, rows: np.ndarray, cells: np.ndarray, entries: np.ndarray
    ) -> np.ndarray:
        """Put as many missing ratios in the pool as fit, and say which moves are now there."""
        missing = np.flatnonzero(self._offsets[_keys(rows)] < 0)
        ends = self._used + np.cumsum(entries[missing])
        missing, ends = missing[ends <= _POOL_ENTRIES], ends[ends <= _POOL_ENTRIES]
        if missing.size:
            new, offsets, results = rows[missing], ends - entries[missing], np.empty((len(ends), 2))
            size = int(cells[missing].max()) * self.n_classes

            def prepare(at: slice) -> None:
                self.runner.check()
                self._prepare(graph, new[at], np.empty((4, size)), offsets[at], results[at])

            self.runner.share(prepare, len(new), 4 * (self.data.n_rows + 4 * size))
            self._offsets[_keys(new)], self._results[_keys(new)] = offsets, results
            self._used = int(ends[-1])
        return self._offsets[_keys(rows)] >= 0

    def _prepare(
        self, graph: Graph, rows: np.ndarray, work: np.ndarray, offsets: np.ndarray, out: np.ndarray
    ) -> None:
        data = self.data
        kernels.prepare(
            data.codes, data.weights, graph.padded, data.sizes, self.target, self.prior, rows, work,
            self.class_vectors, self._pool, offsets, out,
        )  # fmt: skip

    def _denominators(self, graph: Graph, rows: np.ndarray) -> np.ndarray:
        data, offsets, parents = self.data, self._offsets[_keys(rows)], graph.padded

        def screen(blocks: slice) -> np.ndarray:
            self.runner.check()
            sums = np.zeros(len(rows))
            kernels.screen(
                data.codes, self._weights, parents, data.sizes, self.target, self._shares,
                self.class_vectors, self._pool, rows, offsets, blocks.start, blocks.stop, sums,
            )  # fmt: skip
            return sums

        n_blocks, work = (
            -(-data.n_rows // kernels.BLOCK),
            kernels.BLOCK * (1 + 2 * self.class_vectors),
        )
        return np.sum(self.runner.share(screen, n_blocks, len(rows) * work), axis=0) * self._unit


def _rows(moves: np.ndarray) -> np.ndarray:
    """Moves as the kernels take them: (u, v, reverses)."""
    rows = np.empty((len(moves), 3), np.int64)
    rows[:, :2], rows[:, 2] = moves[:, 1:], moves[:, 0] == REVERSE
    return rows


def _keys(rows: np.ndarray) -> tuple[np.ndarray, ...]:
    return rows[:, 2], rows[:, 0], rows[:, 1]


def _aligned(size: int) -> np.ndarray:
    """Single-precision memory that starts on a cache line, so that no vector straddles two."""
    memory = np.empty(size + 16, np.float32)
    first = -memory.ctypes.data % 64 // 4
    return memory[first : first + size]
