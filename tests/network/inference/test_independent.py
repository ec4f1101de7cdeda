"""Summing out independent parents, against a plain sum over every configuration."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import softmax
from scipy.stats import binom

from bnlearn_clr import FitWarning
from bnlearn_clr._core.solvers.report import Report
from bnlearn_clr._cpd_factory.cpd import TableCPD, configurations_of
from bnlearn_clr._cpd_factory.logistic_cpd import LogisticCPD, LogitTerm
from bnlearn_clr._network.inference.engine import Engine
from bnlearn_clr._network.inference.independent import IndependentParents
from bnlearn_clr._network.inference.series import ExpitSeries

SIZES = (3, 2, 4, 2, 3, 1, 2)
PARENTS = [*[()] * len(SIZES), tuple(range(len(SIZES)))]
CHILD = len(SIZES)
CONFIGURATIONS = configurations_of(SIZES)


def network(rng, n_states, cumulative, tilt=None, scale=0.5, shift=0):
    """Parents 0, 2 and 4 interact.

    Cumulative curves are not parallel, and they touch where the gaps are all 0.
    """
    n_logits, terms = n_states - cumulative, []
    for parents in [(0, 2, 4), (1,), (3,), (5,), (6,)]:
        values = rng.normal(0, scale, [*(SIZES[i] for i in parents), n_logits])
        gaps = 0.3 * np.maximum(values / scale, 0).cumsum(axis=-1)
        terms.append(LogitTerm(parents, values[..., :1] - gaps if cumulative else values))
    intercept = np.full(n_logits, shift, float) if cumulative else shift * np.arange(n_logits) / 1
    tilt = None if tilt is None else np.array(tilt, float)
    shape = (*SIZES, n_states)
    child = LogisticCPD(shape, cumulative, intercept, tuple(terms), Report("m2"), tilt=tilt)
    return [*(TableCPD(rng.dirichlet(np.ones(size))) for size in SIZES), child]


def rows_and_sums(rng, cpds, n_rows=30):
    *priors, child = cpds
    codes = np.where(
        rng.random((len(SIZES), n_rows)) < 0.6, -1, rng.choice(CONFIGURATIONS, n_rows, axis=1)
    )
    chances = np.prod(
        [cpd.values[at] for cpd, at in zip(priors, CONFIGURATIONS, strict=True)], axis=0
    )
    weights = chances * (
        (codes[..., None] < 0) | (codes[..., None] == CONFIGURATIONS[:, None])
    ).all(0)
    return codes, weights @ child.probabilities(CONFIGURATIONS) / weights.sum(axis=1, keepdims=True)


def summed_out(cpds, codes):
    found, sampled = IndependentParents.of(PARENTS, cpds, CHILD).probabilities(codes)
    assert not sampled.any()
    return found


@pytest.mark.parametrize("scale", [0.5, 20, 300])
@pytest.mark.parametrize("kind", [(2, True), (2, True, [1, 9]), (2, False, [1e-9, 1]), (5, True)])
def test_the_series_is_good_to_rounding(kind, scale):
    rng = np.random.default_rng(0)
    cpds = network(rng, *kind, scale=scale)
    codes, expected = rows_and_sums(rng, cpds)
    assert isinstance(IndependentParents.of(PARENTS, cpds, CHILD).method, ExpitSeries)
    found = summed_out(cpds, codes)
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-13 * max(scale / 2, 1))


@pytest.mark.parametrize(
    "kind",
    [
        (3, False),
        (3, False, [1, 5, 0.01], 4),
        (4, False, None, 0.3),
        (3, True, [1, 0.2, 3], 3),
        (3, True, [1, 20, 0.5]),
        (4, True, [2, 1, 1, 3], 0.2),
    ],
)
def test_products_of_odds_equal_the_sum(kind):
    rng = np.random.default_rng(0)
    cpds = network(rng, *kind)
    codes, expected = rows_and_sums(rng, cpds)
    found = summed_out(cpds, codes)
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-12)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(0, 999), st.integers(2, 7), st.booleans(), st.booleans(), st.floats(0.01, 3))
def test_any_node_equals_the_sum(seed, n_states, cumulative, tilted, scale):
    rng = np.random.default_rng(seed)
    cpds = network(rng, n_states, cumulative, rng.random(n_states) if tilted else None, scale)
    codes, expected = rows_and_sums(rng, cpds)
    found = summed_out(cpds, codes)
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize("shift", [-200, -40, -15, 15, 40])
@pytest.mark.parametrize("kind", [(2, True), (4, True), (3, False)])
def test_tiny_probabilities_keep_their_digits(kind, shift):
    rng = np.random.default_rng(0)
    cpds = network(rng, *kind, scale=1, shift=shift)
    codes, expected = rows_and_sums(rng, cpds)
    assert expected.min() < 1e-6
    np.testing.assert_allclose(summed_out(cpds, codes), expected, rtol=1e-6)


@pytest.mark.filterwarnings("ignore:.*seeded draws")
@pytest.mark.parametrize(("slopes", "closeness"), [([0, 0.3], 1e-12), ([0, 0.1, -0.05], 5e-4)])
def test_hundreds_of_like_parents_give_a_binomial_sum(slopes, closeness, monkeypatch):
    monkeypatch.setattr("bnlearn_clr._network.inference.independent._BLOCK_CELLS", 1000)
    n, slopes, n_blank = 300, np.array(slopes), np.arange(1, 300, 30)
    terms = tuple(LogitTerm((i,), np.outer([0, 1], slopes)) for i in range(n))
    child = LogisticCPD((*[2] * n, len(slopes)), False, -30 * slopes, terms, Report("softmax"))
    cpds = [*[TableCPD(np.array([0.8, 0.2]))] * n, child]
    codes = -(np.arange(n + 1)[:, None] < n_blank).astype(np.int16)
    found = np.exp(Engine([*[()] * n, tuple(range(n))], cpds).log_scores(codes, n))
    ones = np.arange(n + 1)
    expected = binom.pmf(ones, n_blank[:, None], 0.2) @ softmax(np.outer(ones - 30, slopes), axis=1)
    np.testing.assert_allclose(found, expected, rtol=0, atol=closeness)


@pytest.mark.parametrize("cumulative", [False, True])
def test_a_long_list_is_exact_and_draws_are_the_engines(cumulative):
    rng, sizes = np.random.default_rng(0), (30, 7, 40, 3, 9)
    values = [-np.sort(rng.normal(size=(size, 6 - cumulative))) for size in sizes]
    terms = tuple(LogitTerm((i,), values[i]) for i in (1, 2, 4))
    terms += (LogitTerm((0, 3), -np.sort(rng.normal(size=(30, 3, 6 - cumulative)))),)
    child = LogisticCPD((*sizes, 6), cumulative, values[0][0], terms, Report("m2"))
    cpds = [*(TableCPD(rng.dirichlet(np.ones(n))) for n in sizes), child.tilted(rng.random(6))]
    listed, drawn = [[-1, -1, -1, -1, 2, 0], [-1, 1, -1, 0, -1, 0]], [[-1, -1, -1, 1, -1, 0]]
    codes = np.array([*drawn, *listed, [-1, -1, -1, -1, -1, 0]], "i2")
    quick, plain = (Engine([*[()] * 5, tuple(range(5))], cpds) for _ in range(2))
    plain.independent = None
    answers = []
    for engine in (quick, plain):
        with pytest.warns(FitWarning, match=r"2 row\(s\)"):
            answers.append(softmax(engine.log_scores(codes.T, 5), axis=1))
    assert quick.independent
    np.testing.assert_allclose(*answers, rtol=1e-12)


@pytest.mark.parametrize("cumulative", [False, True])
def test_logits_too_large_to_exponentiate_are_left_to_the_engine(cumulative):
    rng = np.random.default_rng(0)
    cpds = network(rng, 6, cumulative, np.arange(1, 7), scale=300)
    codes, expected = rows_and_sums(rng, cpds)
    codes = np.vstack([codes, codes[0]])
    assert IndependentParents.of(PARENTS, cpds, CHILD) is None
    for wide in ([CHILD], []):
        found = softmax(Engine(PARENTS, cpds, wide).log_scores(codes, CHILD), axis=1)
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-12)


def test_rows_that_lack_no_parent_need_no_mixture():
    *_, child = cpds = network(np.random.default_rng(0), 2, True, shift=-30)
    found = summed_out(cpds, CONFIGURATIONS)
    np.testing.assert_allclose(found, child.probabilities(CONFIGURATIONS), rtol=1e-12)


def test_it_declines_dependent_parents_and_states_that_no_logit_governs():
    *priors, child = cpds = network(np.random.default_rng(0), 2, True)
    assert IndependentParents.of([*PARENTS, (1,)], cpds, CHILD) is None
    assert IndependentParents.of([(1,), *PARENTS[1:]], cpds, CHILD) is None
    assert IndependentParents.of(PARENTS, [*priors, child.with_outside((0.1,))], CHILD) is None
    assert (
        IndependentParents.of(PARENTS, [*priors, child.tilted(np.array([0.0, 1]))], CHILD) is None
    )


@pytest.mark.parametrize("repeats", [0, 2])
def test_parents_in_no_term_or_in_two_are_left_to_the_engine(repeats):
    rng = np.random.default_rng(0)
    *priors, child = network(rng, 2, True)
    cpds = [*priors, replace(child, terms=child.terms * repeats)]
    codes, expected = rows_and_sums(rng, cpds)
    scores = Engine(PARENTS, cpds, wide=[CHILD]).log_scores(np.vstack([codes, codes[0]]), CHILD)
    np.testing.assert_allclose(softmax(scores, axis=1), expected, rtol=0, atol=1e-12)
