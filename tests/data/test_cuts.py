"""Fayyad and Irani's cuts, against their formulas."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import xlogy
from scipy.stats import entropy

from bnlearn_clr._data.mdl_cuts import accepted_cut


@given(st.integers(0, 10**6), st.integers(2, 4), st.sampled_from([2, 9, 501, 1008, 2001]))
def test_bounds_skip_no_cut_that_a_full_scan_would_choose(seed, n_classes, n_values):
    def information(side):
        return -xlogy(side, side / side.sum(axis=1, keepdims=True)).sum(axis=1)

    rng, counts = np.random.default_rng(seed), np.zeros((n_values, n_classes))
    steps = rng.normal(size=(6, n_classes))[np.sort(rng.integers(0, 6, n_values))]
    classes = (steps + rng.gumbel(size=counts.shape)).argmax(axis=1)
    counts[np.arange(n_values), classes] = rng.choice([1000, 2000, 300], n_values)
    left = counts.cumsum(axis=0)[:-1]
    remaining = information(left) + information(counts.sum(axis=0) - left)
    expected = np.argmax(remaining < remaining.min() + 1e-6) if np.ptp(classes) else -1
    assert accepted_cut(counts.T) == expected


@given(st.integers(0, 10**6), st.integers(2, 4), st.sampled_from([300, 1100]))
def test_a_cut_is_accepted_just_when_its_gain_exceeds_its_description(seed, n_classes, n):
    rng = np.random.default_rng(seed)
    logits = np.outer(np.arange(n) > n / 3, rng.normal(0, 14 / n**0.5, n_classes))
    counts = np.eye(n_classes)[(logits + rng.gumbel(size=logits.shape)).argmax(axis=1)]
    whole, left = counts.sum(axis=0), counts.cumsum(axis=0)[:-1]
    sizes = np.arange(1, n)
    remaining = sizes * entropy(left, axis=1) + (n - sizes) * entropy(whole - left, axis=1)
    best = np.argmax(remaining < remaining.min() + 1e-8)
    terms = [
        np.count_nonzero(part) * entropy(part) for part in (whole, left[best], whole - left[best])
    ]
    cost = np.log((n - 1) * (3**n_classes - 2)) + np.dot(terms, (-1, 1, 1))
    pays = n * entropy(whole) - remaining[best] > cost
    assert accepted_cut(counts.T) == (best if pays else -1)
