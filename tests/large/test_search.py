"""Searches on blocks, in memory and on Dask, against the same rows in one piece."""

import numpy as np
import pytest

from bnlearn_clr._base.running import running
from bnlearn_clr._hill_climber import dependence
from tests.large.test_blocks import on_dask, rows

pytestmark = pytest.mark.usefixtures("small_blocks")


@pytest.mark.parametrize("target", [None, 0])
@pytest.mark.parametrize("pass_cells", [5, 2**20])
def test_information_is_that_of_one_block(monkeypatch, target, pass_cells):
    monkeypatch.setattr(dependence, "_PASS_CELLS", pass_cells)
    whole, pairs = rows(400).with_blank_states(), dependence.all_pairs(range(1, 6))
    with running() as runner:
        expected = dependence.pair_information(whole, target, pairs, runner)
        found = dependence.pair_information(on_dask(whole, 3), target, pairs, runner)
    np.testing.assert_allclose(found, expected, rtol=1e-8)
