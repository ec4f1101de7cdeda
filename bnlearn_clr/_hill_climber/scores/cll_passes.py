"""The passes over one block that score moves among frequency tables. See `_core/kernels/cll.py`."""

from typing import NamedTuple

import numpy as np

from bnlearn_clr._core.kernels import cll as kernels
from bnlearn_clr._core.running import Runner
from bnlearn_clr._data.data import Data

_UNION_BYTES = 2**16  # rows crowd into few cells, so most of those stay in the first-level cache
_RUN_ROWS = 8192  # shorter runs of each column come from memory at half the speed
_ROWS_PER_CELL = 8  # with fewer, a union's table costs more to take apart than it saves


class Tables(NamedTuple):
    """Move m has `n_cells[m]` rows of `values`, from `offsets[m]` on."""

    members: np.ndarray
    n_cells: np.ndarray
    offsets: np.ndarray
    values: np.ndarray

    def take(self, moves: np.ndarray | slice) -> "Tables":
        return Tables(self.members[moves], self.n_cells[moves], self.offsets[moves], self.values)

    def packed(self) -> "Tables":
        """Without the rows of other moves."""
        offsets = self.n_cells.cumsum() - self.n_cells
        rows = np.arange(self.n_cells.sum()) + np.repeat(self.offsets - offsets, self.n_cells)
        return Tables(self.members, self.n_cells, offsets, self.values[rows])


def counts(
    block: Data, target: int, members: np.ndarray, ends: np.ndarray, runner: Runner
) -> np.ndarray:
    """The flat counts by cell and class. Move m has the cells `ends[m]:ends[m + 1]`."""
    members = np.concatenate([np.full((len(members), 1), target), members], axis=1)
    return _tally(block, block.weights, members, ends * block.sizes[target], runner)


def residuals(
    block: Data,
    posterior: np.ndarray,
    target: int,
    members: np.ndarray,
    ends: np.ndarray,
    runner: Runner,
) -> tuple[np.ndarray, float]:
    """The sums of `kernels.residuals` by cell, and the most that rounding adds to one class's."""
    scale, values = 2**30 / max(block.total, 1e-290), np.empty((block.n_rows, 4), np.int32)
    classes, weights = block.codes[target], block.weights
    runner.share(
        lambda at: kernels.residuals(posterior[at], classes[at], weights[at], scale, values[at]),
        block.n_rows,
        8,
    )
    return _tally(block, values, members, ends, runner) / scale, 0.5 * block.n_rows / scale


def _tally(
    block: Data, values: np.ndarray, members: np.ndarray, ends: np.ndarray, runner: Runner
) -> np.ndarray:
    item, kind = values.shape[1:], values.dtype
    most_cells = min(_UNION_BYTES // (16 if item else 8), block.n_rows // _ROWS_PER_CELL)
    unions, cuts = kernels.unite(block.sizes, members, most_cells)
    tables = np.zeros((ends[-1], *item), kind)
    # Narrow cells are found faster.
    index = np.uint16 if ends[-1] < 2**16 or np.diff(ends).max() < 2**16 else np.int32

    def add(at: slice) -> None:
        runner.check()
        given = block.codes, block.sizes, values, members, ends, unions[at], cuts[at.start :]
        room = np.zeros((most_cells + 1, *item), kind), np.empty(max(_RUN_ROWS, most_cells), index)
        kernels.tally(*given, *room, tables)

    runner.share(add, len(unions), 2 * block.n_rows)
    return tables


def denominators(block: Data, posterior: np.ndarray, ratios: Tables, runner: Runner) -> np.ndarray:
    """Each move's weighted sum of log(p . r), in the precision of the ratios."""
    arrays = block.codes, block.sizes, block.weights, posterior
    n_tiles, width = -(-block.n_rows // kernels.TILE), posterior.shape[1]
    sums = np.empty((n_tiles, len(ratios.offsets)))

    def add(tiles: slice) -> None:
        runner.check()
        given = *arrays, ratios.members, ratios.offsets, ratios.values, tiles.start * kernels.TILE
        if ratios.values.dtype == np.int16:
            shares = aligned(kernels.TILE, ratios.values.shape[1], np.int16)
            shares[:] = 0
            kernels.screen(*given, shares, sums[tiles])
        else:
            kernels.weigh(*given, sums[tiles])

    runner.share(add, len(sums), kernels.TILE * sums.shape[1] * (4 + width // 4))
    return sums.sum(axis=0)


def advanced(
    block: Data,
    posterior: np.ndarray,
    members: np.ndarray,
    ratio: np.ndarray,
    in_place: bool,
    runner: Runner,
) -> np.ndarray:
    """The posterior after a move. It is never `in_place` on Dask, which may need the old one."""
    new = posterior if in_place else aligned(block.n_rows, posterior.shape[1], np.float64)
    arrays = block.codes, block.sizes, posterior
    runner.share(
        lambda at: kernels.advance(*arrays, members, ratio, at.start, new[at]),
        len(new),
        4 + new.shape[1],
    )
    return new


def aligned(n_rows: int, width: int, kind: type) -> np.ndarray:
    """Memory that starts on a cache line, so that no vector straddles two."""
    memory: np.ndarray = np.empty(n_rows * width + 32, kind)
    first = -memory.ctypes.data % 64 // memory.itemsize
    return memory[first : first + n_rows * width].reshape(n_rows, width)
