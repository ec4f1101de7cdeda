"""The loops over long columns, against numpy and pandas."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.special import xlogy
from scipy.stats import entropy

from bnlearn_clr._core.kernels.columns import bins_of, grouped, hash_rows, mix, read_only, take_rows
from bnlearn_clr._core.kernels.cuts import accepted_cut


@given(st.integers(0, 10**6), st.integers(2, 4), st.sampled_from([2, 8, 9, 501]))
def test_bounds_skip_no_cut_that_a_full_scan_would_choose(seed, n_classes, n_values):
    def information(own):
        return -xlogy(own, own / own.sum(axis=1, keepdims=True)).sum(axis=1)

    rng, counts = np.random.default_rng(seed), np.zeros((n_values, n_classes))
    steps = rng.normal(size=(6, n_classes))[np.sort(rng.integers(0, 6, n_values))]
    classes = (steps + rng.gumbel(size=counts.shape)).argmax(axis=1)
    counts[np.arange(n_values), classes] = rng.choice([1000, 2000, 300], n_values)
    left = counts.cumsum(axis=0)[:-1]
    remaining = information(left) + information(counts.sum(axis=0) - left)
    expected = np.argmax(remaining < remaining.min() + 1e-6) if np.ptp(classes) else -1
    assert accepted_cut(counts, 1e-12) == expected


@given(
    st.lists(st.floats(), max_size=40),
    st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=9),
)
@example([0.0, -0.0, 5e-324, -5e-324], [-5e-324, -0.0, 5e-324])
@example([1.5], [-1e308, 1.0, 1.001, 1.002, 1.003, 2.0, 1e308])
def test_numbers_go_where_a_binary_search_puts_them(numbers, cuts):
    with np.errstate(over="ignore"):
        near = [*np.nextafter(cuts, np.inf), *np.nextafter(cuts, -np.inf)]
    numbers, cuts = np.tile([*numbers, *cuts, *near], 400), np.sort(cuts)
    expected = np.where(np.isnan(numbers), -1, cuts.searchsorted(numbers))
    assert np.array_equal(bins_of(numbers, cuts, -1), expected)


@pytest.mark.parametrize("shift", [0, 49])
def test_groups_are_those_of_pandas(shift):
    rng = np.random.default_rng(0)
    x, classes = rng.normal(size=3000).round(1), rng.integers(0, 3, 3000).astype(np.int16)
    weights, rows = rng.random((2, 3000))
    keys, *arrays = x.view(np.int64), classes, weights, rows, x, x
    frame = pd.DataFrame({"place": range(3000), "weight": weights, "rows": rows, "x": x})
    groups = frame.groupby([(x + 0.0).view(np.int64) >> shift, classes], sort=False)
    expected = groups.agg({"place": "min", "weight": "sum", "rows": "sum", "x": ["min", "max"]})
    assert np.column_stack(grouped(keys, shift, *arrays, 9)) == pytest.approx(expected.to_numpy())
    assert not len(grouped(keys, shift, *arrays, 7)[0])


def test_rows_are_hashed_and_taken_as_by_numpy():
    rng = np.random.default_rng(0)
    codes, order = rng.integers(-1, 9, (5, 2500)).astype(np.int16), rng.permutation(2500)
    factors, found = rng.integers(2**64, size=5, dtype=np.uint64), np.empty_like(codes)
    sums = factors @ codes.view(np.uint16)
    expected = (sums ^ (sums >> 32)) * 0x9E3779B97F4A7C15
    hash_rows(read_only(codes), factors, hashes := np.zeros(2500, np.uint64))
    assert np.array_equal(hashes, expected)
    take_rows(read_only(codes), order.view(np.uint64), found)
    assert np.array_equal(found, codes[:, order])


def test_equal_numbers_and_only_those_are_hashed_alike():
    numbers = np.array([0.0, -0.0, np.nan, -np.nan, np.inf, -np.inf, 1.0, -1.0])
    mix(hashes := np.zeros(8, np.uint64), read_only(numbers).view(np.int64))
    assert pd.factorize(hashes)[0].tolist() == [0, 0, 1, 1, 2, 3, 4, 5]


@given(st.integers(0, 10**6), st.integers(2, 4))
def test_a_cut_is_accepted_just_when_its_gain_exceeds_its_description(seed, n_classes):
    rng, n = np.random.default_rng(seed), 300
    logits = np.outer(np.arange(n) > 100, rng.normal(0, 0.8, n_classes))
    counts = np.eye(n_classes)[(logits + rng.gumbel(size=logits.shape)).argmax(axis=1)]
    whole, left = counts.sum(axis=0), counts.cumsum(axis=0)[:-1]
    sizes = np.arange(1, n)
    remaining = sizes * entropy(left, axis=1) + (n - sizes) * entropy(whole - left, axis=1)
    best = np.argmax(remaining < remaining.min() + 1e-8)
    terms = [
        np.count_nonzero(own) * entropy(own) for own in (whole, left[best], whole - left[best])
    ]
    cost = np.log((n - 1) * (3**n_classes - 2)) + np.dot(terms, (-1, 1, 1))
    pays = n * entropy(whole) - remaining[best] > cost
    assert accepted_cut(counts, 1e-10) == (best if pays else -1)
