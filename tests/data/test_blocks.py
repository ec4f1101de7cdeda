"""Blocks of rows, in memory and on Dask, against the same rows in one piece."""

import dask
import numpy as np
import pytest

from bnlearn_clr._core.running import running
from bnlearn_clr._core.shards import DaskShards, LocalShards
from bnlearn_clr._data import sharded
from bnlearn_clr._data.data import Data
from bnlearn_clr._data.sharded import ShardedData, from_parts, in_blocks
from bnlearn_clr._data.variable import Variable

pytestmark = pytest.mark.usefixtures("small_blocks")


def rows(n_rows=1500, n_columns=6, seed=0):
    rng = np.random.default_rng(seed)
    variables = tuple(Variable(f"x{i}", (0, 1, 2)) for i in range(n_columns))
    codes = rng.integers(-1, 3, (n_columns, n_rows)).astype(np.int16)
    return Data(variables, codes, rng.integers(1, 4, n_rows).astype(float))


def on_dask(data, n_parts, seed=0):
    order = np.random.default_rng(seed).permutation(data.n_rows)
    parts = [data.take(some) for some in (*np.array_split(order, n_parts), order[:0])]
    return from_parts(
        DaskShards([dask.delayed(data.take)(order[:0]), *map(held, parts)]), data.n_rows
    )


def held(part):
    return dask.delayed(lambda: part)()


@pytest.mark.parametrize("n_parts", [1, 7])
def test_blocks_depend_on_neither_order_nor_partitions(n_parts):
    here, there = in_blocks(rows()), on_dask(rows(), n_parts)
    assert isinstance(there, ShardedData) and len(there.blocks) == len(here.blocks) == 16
    assert np.array_equal(here.gathered().codes, there.gathered().codes)
    assert np.array_equal(here.gathered().weights, there.gathered().weights)
    assert here.n_rows == rows().merged().n_rows < rows().n_rows


def test_sums_are_rounded_alike_on_threads_and_on_dask():
    def noisy(block, factor):
        return np.sin(block.codes * factor) @ block.weights, block.n_rows

    alone = in_blocks(rows()).blocks.sum(noisy, 0.1)
    with running(n_threads=2):
        threaded = in_blocks(rows()).blocks.sum(noisy, 0.1)
    for found in (threaded, on_dask(rows(), 3).blocks.sum(noisy, 0.1)):
        assert np.array_equal(found[0], alone[0]) and found[1] == alone[1]


@pytest.mark.parametrize("dense_cells", [1, 2**20])
def test_counts_are_those_of_one_block(monkeypatch, dense_cells):
    monkeypatch.setattr(sharded, "_MOST_DENSE_CELLS", dense_cells)
    whole, data = rows(), on_dask(rows(), 3)
    assert np.array_equal(data.counts(1, (0, 4)).table((3, 3, 3)), whole.count_table((0, 4, 1)))
    assert data.total == whole.weights.sum() and not data.complete
    wider = data.with_blank_states()
    assert wider.complete and wider.count_table([2])[3] == whole.weights[whole.codes[2] < 0].sum()


def test_few_rows_keep_their_order_and_few_distinct_ones_become_one_block():
    few = rows(90)
    parts = LocalShards([few.take(np.arange(40)), few.take(np.arange(40, 90))])
    assert np.array_equal(from_parts(parts, 90).codes, few.codes)
    repeated = in_blocks(rows(n_columns=2))
    assert isinstance(repeated, Data) and repeated.n_rows == 16


def test_an_argument_that_is_sharded_gives_each_call_its_own_part():
    blocks = on_dask(rows(), 2).blocks
    doubled = blocks.map(lambda block: 2 * block.weights)
    found = blocks.sum(lambda block, k, twice: k * (twice - block.weights).sum(), 3, doubled)
    assert found == 3 * rows().weights.sum()


def test_a_sample_stands_for_all_and_keeps_a_rare_class():
    data = rows(20_000, 12).with_blank_states()
    data.codes[0] = np.arange(data.n_rows) < 60
    sample = in_blocks(data).sample(2000, strata=0)
    assert np.count_nonzero(sample.codes[0]) == 60 and 1000 < sample.n_rows < 1120
    assert sample.count_table([5]) == pytest.approx(data.count_table([5]), rel=0.15)


def test_the_kernel_for_many_rows_counts_as_numpy_does(monkeypatch):
    data, families = rows(400).with_blank_states(), [(), (2,), (4, 0, 1)]
    expected = data.count_tables(families)
    monkeypatch.setattr("bnlearn_clr._data.data._MANY_ROWS", 0)
    assert all(map(np.array_equal, data.count_tables(families), expected))
