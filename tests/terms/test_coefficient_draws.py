"""What the default's intervals believe of blank columns, against one query for each."""

import numpy as np
import pytest

from bnlearn_clr._network.inference.exact import PackedNetwork
from bnlearn_clr._terms.coefficient_draws import CoefficientDraws, TermDraws
from tests.network.inference import reference

CLASS, HIDDEN, COLUMNS = 1, 4, [0, 2, 3]
DRAWS = CoefficientDraws(
    np.ones((2, 1)), tuple(TermDraws((v,), (), np.zeros((3, 1, 1)), 1.0) for v in COLUMNS)
)


@pytest.fixture
def network():
    rng, parents = np.random.default_rng(0), [(1, 4), (), (0, 1, 4), (1, 2, 4), (1,)]
    tables = [rng.dirichlet(np.ones(3), (3,) * len(above)) for above in parents]
    return reference.network_of(parents, tables)


def test_beliefs_match_a_query_for_each_blank(network):
    codes = reference.random_codes(np.random.default_rng(0), network, 40, 0.4)
    codes[HIDDEN] = -1
    beliefs = DRAWS._beliefs(network._net, CLASS, codes)
    codes[CLASS] = -1
    for node in COLUMNS:
        blank = codes[node, :, None] < 0
        expected = np.where(blank, network._net.posterior(codes, node), np.eye(3)[codes[node]])
        np.testing.assert_allclose(beliefs[node], expected, rtol=0, atol=1e-14)


def test_complete_rows_enter_no_elimination(network, monkeypatch):
    codes = reference.random_codes(np.random.default_rng(0), network, 5, 0)
    codes[HIDDEN] = -1
    monkeypatch.delattr(PackedNetwork, "_eliminate")
    beliefs = DRAWS._beliefs(network._net, CLASS, codes)
    np.testing.assert_array_equal([beliefs[node] for node in COLUMNS], np.eye(3)[codes[COLUMNS]])
