"""The default's compiled loops, against the same sums written plainly."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from scipy.special import log_softmax, softmax

from bnlearn_clr._core.solvers.lbfgs import two_loops
from bnlearn_clr._cpd_factory.logistic_cpd import between_curves
from bnlearn_clr._cpd_factory.losses import Multinomial, Ordinal
from bnlearn_clr._data.data import Data
from bnlearn_clr._data.stacked import Stack
from bnlearn_clr._terms.fitting.bases import Basis
from bnlearn_clr._terms.fitting.expansion import Expansion

SEEDS = st.integers(0, 2**32)
TERMS = [term for order in range(5) for term in itertools.combinations(range(4), order)]
SOME_TERMS = st.lists(st.sampled_from(TERMS), min_size=1, unique=True)


@given(SEEDS, SOME_TERMS, st.sampled_from([1, 3, 4, 9]), st.sampled_from([0, 1, 272, 600]))
def test_sums_and_totals_are_products_with_the_one_hot_design(seed, terms, width, n_rows):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(1, 6, 4)
    codes = rng.integers(sizes[:, None], size=(4, n_rows), dtype=np.int16)
    stack, block = Stack(terms, sizes.tolist()), Data((), codes, np.ones(n_rows))
    design = np.zeros((n_rows, stack.firsts[-1]))
    for place, term in enumerate(terms):
        design[np.arange(n_rows), stack.cells(place)[tuple(codes[list(term)])]] = 1
    tables, by_row = rng.normal(size=(design.shape[1], width)), rng.normal(size=(n_rows, width))
    np.testing.assert_allclose(stack.gather(block, tables), design @ tables, atol=1e-12)
    np.testing.assert_allclose(stack.scatter(block, by_row), design.T @ by_row, atol=1e-12)


@given(SEEDS, SOME_TERMS, st.integers(1, 9))
def test_tables_are_kronecker_products_of_the_columns_functions(seed, terms, width):
    rng = np.random.default_rng(seed)
    shapes = [(size, rng.integers(1, size + 1)) for size in rng.integers(1, 7, 4)]
    bases = [Basis(rng.normal(size=own), np.ones(own[1]), np.ones(own[1])) for own in shapes]
    expansion = Expansion(bases, terms)
    matrix = np.zeros((expansion.stack.n_cells, len(expansion.variances)))
    for place, term in enumerate(terms):
        product = np.ones((1, 1))
        for v in term:
            product = np.kron(product, bases[v].functions[:, : bases[v].rank(len(term))])
        matrix[expansion.stack.cells(place).ravel(), expansion.span(term)] = product
    point, by_cell = (rng.normal(size=(length, width)) for length in matrix.shape[::-1])
    np.testing.assert_allclose(expansion.tables(point), matrix @ point, atol=1e-10)
    np.testing.assert_allclose(expansion.by_function(by_cell), matrix.T @ by_cell, atol=1e-10)


@given(SEEDS, st.integers(2, 10), st.sampled_from([0.1, 5.0, 500.0]))
def test_the_log_loss_and_its_derivatives(seed, n_classes, scale):
    rng, n = np.random.default_rng(seed), n_classes - 1
    logits = rng.normal(0, scale, (50, n))
    classes, weights = rng.integers(n_classes, size=50, dtype=np.int16), rng.random(50)
    scores = np.pad(logits, [(0, 0), (1, 0)])
    shares, truth = softmax(scores, axis=1), np.eye(n_classes)[classes]
    block = Data((), classes[None], weights)
    hessian = Multinomial(0).hessian(block, logits)
    expected = -weights @ (truth * log_softmax(scores, axis=1)).sum(axis=1)
    assert Multinomial(0)(block, logits) == pytest.approx(expected, rel=1e-12)
    slopes = weights[:, None] * (shares - truth)[:, 1:]
    np.testing.assert_allclose(logits, slopes, atol=1e-12)

    vectors, others = rng.normal(size=(50, 3, n)), shares[:, 1:, None]
    expected = vectors @ (weights[:, None, None] * others * (np.eye(n) - others.mT))
    hessian.multiply(vectors)
    np.testing.assert_allclose(vectors, expected, atol=1e-12)


@given(SEEDS, st.integers(1, 4))
def test_the_ordinal_loss_and_its_gradient(seed, n_curves):
    rng = np.random.default_rng(seed)
    logits = rng.normal(size=(9, 1)) - rng.uniform(0.2, 2, (9, n_curves)).cumsum(axis=1)
    block = Data((), rng.integers(n_curves + 1, size=(1, 9), dtype=np.int16), rng.random(9))

    def plain(flat):
        return -block.weights @ np.log(
            between_curves(flat.reshape(9, -1))[range(9), block.codes[0]]
        )

    gradient = logits.copy()
    assert Ordinal(0)(block, gradient) == pytest.approx(plain(logits), rel=1e-12)
    np.testing.assert_allclose(gradient.ravel(), approx_fprime(logits.ravel(), plain), atol=1e-5)


def test_curves_that_cross_have_an_infinite_loss():
    assert (
        Ordinal(0)(Data((), np.ones((1, 1), np.int16), np.ones(1)), np.array([[0, 0.1]])) == np.inf
    )


def test_tiny_shares_keep_their_relative_accuracy():
    logits = np.linspace(-50, 0, 5001)[:, None]
    found = logits.copy()
    Multinomial(0)(Data((), np.zeros((1, len(found)), np.int16), np.ones(len(found))), found)
    np.testing.assert_allclose(found, 1 / (1 + np.exp(-logits)), rtol=1e-11)


@given(SEEDS, st.integers(0, 9))
def test_two_loops_are_the_bfgs_updates_of_the_last_pairs(seed, n_pairs):
    rng = np.random.default_rng(seed)
    root, scaling, gradient = rng.normal(size=(9, 6)), rng.random(6) + 0.1, rng.normal(size=6)
    pairs = [(moved, root.T @ root @ moved) for moved in rng.normal(size=(n_pairs, 6))]
    inverse = np.diag(scaling)
    for moved, change in pairs[-1:]:
        inverse *= moved @ change / (change @ inverse @ change)
    for moved, change in pairs[-4:]:
        turn = np.eye(6) - np.outer(moved, change) / (moved @ change)
        inverse = turn @ inverse @ turn.T + np.outer(moved, moved) / (moved @ change)
    step = two_loops(gradient.copy(), [(*pair, np.dot(*pair)) for pair in pairs[-4:]], scaling)
    np.testing.assert_allclose(step, inverse @ gradient, atol=1e-9)
