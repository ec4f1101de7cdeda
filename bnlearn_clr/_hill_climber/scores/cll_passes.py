"""The passes over one block that score moves among frequency tables. See `_core/kernels/cll.py`."""

from typing import NamedTuple

import numpy as np

from bnlearn_clr._core.kernels import cll as kernels
from bnlearn_clr._core.running import Runner
from bnlearn_clr._data.data import Data

_UNION_CELLS = 1300  # rows crowd into few cells, so most of those stay in the first-level cache
_RUN_ROWS = 8192  # shorter runs of each column come from memory more slowly
_ROWS_PER_CELL = 10  # with fewer, a union's table costs more to take apart than it saves


class RatioTables(NamedTuple):
    """Move m has `n_cells[m]` rows of `values`, from `offsets[m]` on."""

    members: np.ndarray
    n_cells: np.ndarray
    offsets: np.ndarray
    values: np.ndarray

    def take(self, moves: np.ndarray) -> "RatioTables":
        members, n_cells, offsets, values = self
        return RatioTables(members.take(moves, 0), n_cells[moves], offsets[moves], values)

    def packed(self) -> "RatioTables":
        """Without the rows of other moves."""
        offsets = self.n_cells.cumsum() - self.n_cells
        rows = np.arange(self.n_cells.sum()) + np.repeat(self.offsets - offsets, self.n_cells)
        return RatioTables(self.members, self.n_cells, offsets, self.values[rows])


def counts(
    block: Data, target: int, members: np.ndarray, ends: np.ndarray, runner: Runner
) -> np.ndarray:
    """The counts as (cells, classes). Move m has the cells `ends[m]:ends[m + 1]`."""
    n_classes = block.sizes[target]
    family = np.empty((len(members), 1 + members.shape[1]), np.int64)
    family[:, 0], family[:, 1:] = target, members
    flat = _sum_by_cell(block, block.weights[None], family, ends * n_classes, runner)
    return flat.reshape(-1, n_classes)


def residuals(
    block: Data,
    posterior: np.ndarray,
    target: int,
    members: np.ndarray,
    ends: np.ndarray,
    runner: Runner,
) -> tuple[np.ndarray, float]:
    """The sums of `pack_residuals` as (classes, cells), and the most that rounding adds to one."""
    scale = 2**30 / max(block.total, 1e-290)
    pairs = np.zeros(((posterior.shape[1] + 1) // 2, block.n_rows), np.int64)
    given = posterior, block.codes[target], block.weights, scale
    runner.share(
        lambda at: kernels.pack_residuals(*given, at.start, at.stop, pairs), block.n_rows, 8
    )
    sums = _sum_by_cell(block, pairs, members, ends, runner)
    both = np.empty((2 * len(sums), sums.shape[1]))
    both[::2], both[1::2] = sums.astype(np.int32), (sums + 2**31) >> 32
    both *= 1 / scale
    return both, 0.5 * block.n_rows / scale


def _sum_by_cell(
    block: Data, values: np.ndarray, members: np.ndarray, ends: np.ndarray, runner: Runner
) -> np.ndarray:
    """Map (kinds, rows) to (kinds, the cells of all the moves)."""
    most_cells = min(_UNION_CELLS, block.n_rows // _ROWS_PER_CELL)
    unions = np.empty((len(members), 2 * members.shape[1] + most_cells.bit_length()), np.int64)
    cuts = np.empty(len(members) + 1, np.int64)
    n_unions = kernels.unite(block.sizes, members, most_cells, unions, cuts)
    tables = np.zeros((len(values), ends[-1]), values.dtype)

    def add(at: slice) -> None:
        runner.check()
        given = block.codes, block.sizes, values, members, ends, unions[at], cuts[at.start :]
        joint = np.zeros((len(values), most_cells + 1), values.dtype)
        kernels.sum_by_cell(*given, joint, np.empty(max(_RUN_ROWS, most_cells), np.uint32), tables)

    runner.share(add, n_unions, 2 * block.n_rows)
    return tables


def denominators(
    block: Data, posterior: np.ndarray, ratios: RatioTables, runner: Runner
) -> np.ndarray:
    """Each move's weighted sum of log(p . r), in the precision of the ratios."""
    arrays = block.codes, block.sizes, block.weights, posterior
    sums = np.empty((-(-block.n_rows // kernels.TILE), len(ratios.offsets)))

    def add(tiles: slice) -> None:
        runner.check()
        given = ratios.members, ratios.offsets, ratios.values, tiles.start * kernels.TILE
        room = np.empty(kernels.TILE, np.uint32), np.empty(kernels.TILE), sums[tiles]
        if ratios.values.dtype == posterior.dtype:
            kernels.sum_logs(*arrays, *given, *room)
        else:
            rows = np.zeros((kernels.TILE, ratios.values.shape[1]), np.float32)
            kernels.sum_rough_logs(*arrays, *given, *room, rows)

    runner.share(add, len(sums), kernels.TILE * sums.shape[1] * (4 + posterior.shape[1] // 4))
    return np.add.reduce(sums)


def advanced(
    block: Data,
    posterior: np.ndarray,
    members: np.ndarray,
    ratio: np.ndarray,
    in_place: bool,
    runner: Runner,
) -> np.ndarray:
    """The posterior after a move. It is never `in_place` on Dask, which may need the old one."""
    new = posterior if in_place else posterior.copy()
    given = block.codes, block.sizes, members, ratio
    cells = np.empty(len(new), np.uint32)
    runner.share(
        lambda at: kernels.advance(*given, at.start, cells[at], new[at]), len(new), 4 + new.shape[1]
    )
    return new
