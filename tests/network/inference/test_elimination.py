"""Elimination where probabilities underflow, against the whole joint in logarithms."""

import numpy as np
import pytest
from scipy.special import logsumexp

from bnlearn_clr._network.inference import exact
from bnlearn_clr._network.inference.exact import NO_TARGET, PackedNetwork
from tests.network.inference import reference

pytestmark = pytest.mark.filterwarnings("error")


def packed(parents, tables):
    return PackedNetwork([table.shape[-1] for table in tables], parents, tables)


def log_joint(parents, tables, row):
    """With an axis per node, and -inf in the cells that disagree with the row."""
    states = np.indices([table.shape[-1] for table in tables])
    with np.errstate(divide="ignore"):
        logs = sum(np.log(t[tuple(states[[*parents[v], v]])]) for v, t in enumerate(tables))
    return np.where(reference.restricted(np.ones(logs.shape), row), logs, -np.inf)


@pytest.mark.parametrize("tiny", [0.0, 1e-60, 1e-107, 1e-160, 1e-200, 1e-300])
@pytest.mark.parametrize("seed", range(5))
def test_zeros_and_tiny_entries_lose_no_answer(seed, tiny):
    rng = np.random.default_rng(seed)
    nodes = reference.random_network(rng, 7)._net.nodes
    parents, tables = [node.parents for node in nodes], []
    for table in (node.cpd.table() for node in nodes):
        shrunk = (rng.random(table.shape) < 0.7) & (table < table.max(axis=-1, keepdims=True))
        table = np.where(shrunk, tiny * table, table)
        tables.append(table / table.sum(axis=-1, keepdims=True))
    network, axes = packed(parents, tables), set(range(7))
    codes = rng.integers(network.sizes, size=(8, 7)).T
    codes[rng.random(codes.shape) < 0.5] = -1
    marginals = network.marginals(codes)
    for r, row in enumerate(codes.T):
        for target in axes:
            joint = log_joint(parents, tables, np.where(np.arange(7) == target, -1, row))
            expected = logsumexp(joint, axis=tuple(axes - {target}))
            found = network.log_joint(codes[:, [r]], target)[0]
            np.testing.assert_allclose(found, expected, rtol=1e-13, atol=1e-13)
        joint = log_joint(parents, tables, row)
        counts, (total,) = network.expected_counts(codes[:, [r]], np.ones(1))
        np.testing.assert_allclose(total, logsumexp(joint), rtol=1e-13, atol=1e-13)
        if total == -np.inf:
            assert all(np.isnan(marginal[r]).all() for marginal in marginals)
            continue
        for node, family in enumerate(network.families):
            expected = reference.marginal(np.exp(joint - total), family)
            np.testing.assert_allclose(counts[node], expected, rtol=1e-11, atol=1e-100)
            expected = reference.marginal(np.exp(joint - total), [node])
            np.testing.assert_allclose(marginals[node][r], expected, rtol=1e-11, atol=1e-100)


@pytest.mark.parametrize("n_columns", [20, 2000])
def test_a_hidden_state_that_half_the_columns_rule_out_comes_back(n_columns):
    """Node 0 is a class with odds of 1e-300, node 1 is hidden, and the columns have both."""
    rng = np.random.default_rng(0)
    columns = rng.dirichlet(np.ones(2), (n_columns, 2, 3))
    columns[:5, :, 0] = columns[-5:, :, 1:] = [1e-200, 1]
    tables = [np.array([1, 1e-300]), rng.dirichlet(np.ones(3), 2), *columns]
    network = packed([(), (0,), *[(0, 1)] * n_columns], tables)
    codes = np.array([-1, -1] + [0] * n_columns)[:, None]
    logs = np.log(tables[0][:, None]) + np.log(tables[1]) + np.log(columns[..., 0]).sum(axis=0)
    expected = np.diff(logsumexp(logs, axis=1))
    np.testing.assert_allclose(np.diff(network.log_scores(codes, 0)[0]), expected, rtol=1e-12)
    expected = np.exp(logsumexp(logs, axis=0) - logsumexp(logs))
    np.testing.assert_allclose(network.marginals(codes)[1][0], expected, rtol=1e-9)


@pytest.mark.parametrize("target", [NO_TARGET, 0])
def test_a_hidden_parent_of_all_is_eliminated_after_its_children(target):
    """Otherwise each child's message would be multiplied into the last family's whole table."""
    parents = [(), (0, 4), (0, 4), (0, 2, 4), (0,)]
    network = packed(parents, [np.full((2,) * (len(above) + 1), 0.5) for above in parents])
    assert network._order(np.ones(5, bool), target)[-2:].tolist() == [4, 0]


def test_marginals_of_a_row_that_needs_its_own_order(monkeypatch):
    rng, parents = np.random.default_rng(0), [()] + [(0,)] * 12
    network = packed(parents, [rng.dirichlet([1, 1], (2,) * len(above)) for above in parents])
    codes = np.repeat([[-1, 0, -1], [0, 1, 1], [-1, -1, -1]], [1, 2, 10], axis=0)
    expected = network.marginals(codes)
    # An order that starts with the root joins all its children.
    network._orders[NO_TARGET] = np.arange(len(parents))
    monkeypatch.setattr(exact, "MAX_INFERENCE_CELLS", 1000)
    np.testing.assert_allclose(network.marginals(codes), expected, rtol=1e-12)
