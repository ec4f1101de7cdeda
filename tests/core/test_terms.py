"""The default's compiled loops, against the same sums written plainly."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import log_softmax, softmax

from bnlearn_clr._core.graph import Graph
from bnlearn_clr._core.kernels.terms import curve, log_loss
from bnlearn_clr._core.kernels.two_loops import precondition
from bnlearn_clr._data.data import Data
from bnlearn_clr._terms.fitting.bases import Basis
from bnlearn_clr._terms.fitting.layout import Layout
from bnlearn_clr._terms.fitting.rows import Cells, padded
from bnlearn_clr._terms.tables.junction_tree import JunctionTree

SEEDS = st.integers(0, 2**32)
TERMS = [term for order in range(5) for term in itertools.combinations(range(4), order)]
SOME_TERMS = st.lists(st.sampled_from(TERMS), min_size=1, unique=True)


@given(SEEDS, SOME_TERMS, st.sampled_from([1, 4, 12]), st.sampled_from([0, 1, 272, 600]))
def test_sums_and_totals_are_products_with_the_one_hot_design(seed, terms, width, n_rows):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(1, 6, 4)
    codes = rng.integers(sizes[:, None], size=(4, n_rows), dtype=np.int16)
    cells, block = Cells(terms, sizes.tolist()), Data((), codes, np.ones(n_rows))
    design = np.zeros((n_rows, cells.firsts[-1]))
    for place, term in enumerate(terms):
        design[np.arange(n_rows), cells.numbers(place)[tuple(codes[list(term)])]] = 1
    tables, by_row = rng.normal(size=(design.shape[1], width)), rng.normal(size=(n_rows, width))
    np.testing.assert_allclose(cells.sums(block, tables), design @ tables, atol=1e-12)
    np.testing.assert_allclose(cells.totals(block, by_row), design.T @ by_row, atol=1e-12)


@given(SEEDS, SOME_TERMS, st.integers(1, 9))
def test_tables_are_kronecker_products_of_the_columns_functions(seed, terms, width):
    rng = np.random.default_rng(seed)
    shapes = [(size, rng.integers(1, size + 1)) for size in rng.integers(1, 7, 4)]
    bases = [Basis(rng.normal(size=own), np.ones(own[1]), np.ones(own[1])) for own in shapes]
    layout = Layout(bases, terms)
    matrix = np.zeros((layout.cells.firsts[-1], len(layout.variances)))
    for place, term in enumerate(terms):
        product = np.ones((1, 1))
        for v in term:
            product = np.kron(product, bases[v].functions[:, : bases[v].rank(len(term))])
        matrix[layout.cells.numbers(place).ravel(), layout.span(term)] = product
    point, by_cell = (rng.normal(size=(length, width)) for length in matrix.shape[::-1])
    np.testing.assert_allclose(layout.tables(point), matrix @ point, atol=1e-10)
    np.testing.assert_allclose(layout.by_function(by_cell), matrix.T @ by_cell, atol=1e-10)


@given(SEEDS, st.integers(2, 10), st.sampled_from([0.1, 5.0, 500.0]))
def test_the_log_loss_and_its_derivatives(seed, n_classes, scale):
    rng, n = np.random.default_rng(seed), n_classes - 1
    logits = np.zeros((50, padded(n)))
    logits[:, :n] = rng.normal(0, scale, (50, n))
    classes, weights = rng.integers(n_classes, size=50, dtype=np.int16), rng.random(50)
    scores = np.pad(logits[:, :n], [(0, 0), (1, 0)])
    shares, truth = softmax(scores, axis=1), np.eye(n_classes)[classes]
    expected = -weights @ (truth * log_softmax(scores, axis=1)).sum(axis=1)
    assert log_loss(logits, n, classes, weights) == pytest.approx(expected, rel=1e-12)
    slopes = weights[:, None] * (shares - truth)[:, 1:]
    np.testing.assert_allclose(logits[:, :n], slopes, atol=1e-12)
    assert not logits[:, n:].any()

    vectors, others = rng.normal(size=(50, 3, n)), shares[:, 1:, None]
    expected = vectors @ (weights[:, None, None] * others * (np.eye(n) - others.mT))
    curve(shares, weights, vectors)
    np.testing.assert_allclose(vectors, expected, atol=1e-12)


def test_tiny_shares_keep_their_relative_accuracy():
    logits = np.linspace(-50, 0, 5001)[:, None]
    found = logits.copy()
    log_loss(found, 1, np.zeros(len(found), np.int16), np.ones(len(found)))
    np.testing.assert_allclose(found, 1 / (1 + np.exp(-logits)), rtol=1e-11)


@given(SEEDS, st.integers(0, 9))
def test_two_loops_are_the_bfgs_updates_of_the_last_pairs(seed, n_pairs):
    rng = np.random.default_rng(seed)
    root, scaling, gradient = rng.normal(size=(9, 6)), rng.random(6) + 0.1, rng.normal(size=6)
    pairs = [(moved, root.T @ root @ moved) for moved in rng.normal(size=(n_pairs, 6))]
    ring, inverse = np.zeros((4, 2, 6)), np.diag(scaling)
    for number, pair in enumerate(pairs):
        ring[number % 4] = pair
    for moved, change in pairs[-1:]:
        inverse *= moved @ change / (change @ inverse @ change)
    for moved, change in pairs[-4:]:
        turn = np.eye(6) - np.outer(moved, change) / (moved @ change)
        inverse = turn @ inverse @ turn.T + np.outer(moved, moved) / (moved @ change)
    step = gradient.copy()
    precondition(step, ring, n_pairs, scaling, np.empty((2, 4)))
    np.testing.assert_allclose(step, inverse @ gradient, atol=1e-9)


@given(SEEDS)
def test_sweeps_of_the_junction_tree_reach_what_dense_proportional_fitting_does(seed):
    rng = np.random.default_rng(seed)
    sizes, graph = rng.integers(2, 5, 5), Graph(((4,), (0, 4), (0, 1, 4), (1, 4), ()))
    factors = {own: rng.normal(size=sizes[list(own)]) for own in [(0, 1, 2, 4), (1, 3, 4)]}
    shares, scopes = rng.random(sizes) + 0.1, {2: [(0, 2), (1,)], 3: [(1, 3)]}

    def marginal(joint, nodes):
        return joint.sum(axis=tuple({*range(5)} - {*nodes}), keepdims=True) / joint.sum()

    wanted = {nodes: marginal(shares, nodes) for own in scopes.values() for nodes in own}
    dense = np.exp(factors[0, 1, 2, 4][:, :, :, None] + factors[1, 3, 4][:, None])
    for nodes in [*wanted] * 100:
        dense *= wanted[nodes] / marginal(dense, nodes)
    tree = JunctionTree(sizes.tolist(), 4, graph, factors, wanted)
    tree.fit(lambda v: scopes.get(v, []), sweeps=100)
    tree.fit()
    operands = [(tree.table(v), [*graph.parents[v], v]) for v in range(5)]
    joint = np.einsum(*itertools.chain(*operands), range(5))
    np.testing.assert_allclose(joint, dense / dense.sum(), atol=1e-9)
