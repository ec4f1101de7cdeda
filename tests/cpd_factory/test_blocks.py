"""Tables fitted to blocks of rows, against the same rows in one piece."""

import numpy as np
import pytest

from bnlearn_clr._core.graph import Graph
from bnlearn_clr._core.running import running
from bnlearn_clr._cpd_factory import counting
from bnlearn_clr._cpd_factory.factory import Factory
from bnlearn_clr._cpd_factory.family import NodeSpec
from bnlearn_clr._network.updating import fit_tables
from tests.data.test_blocks import on_dask, rows

pytestmark = pytest.mark.usefixtures("small_blocks")

GRAPH = Graph(((), (0,), (0, 1), (0,), (0, 2, 3), ()))


def tables(data, graph=GRAPH):
    with running() as runner:
        network = fit_tables(Factory(data, [NodeSpec()] * len(data.sizes)), graph, runner, 1e-6)
    return [node.cpd.table() for node in network.nodes]


@pytest.mark.parametrize("batch_cells", [30, 2**20])
def test_frequencies_are_those_of_one_block(monkeypatch, batch_cells):
    monkeypatch.setattr(counting, "_BATCH_CELLS", batch_cells)
    whole = rows(400).with_blank_states()
    assert all(map(np.array_equal, tables(on_dask(whole, 3)), tables(whole)))


def test_blanks_are_summed_out_as_in_one_block():
    for found, expected in zip(tables(on_dask(rows(400), 3)), tables(rows(400)), strict=True):
        assert found == pytest.approx(expected, abs=1e-12)
