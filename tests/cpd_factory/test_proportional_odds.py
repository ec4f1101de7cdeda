import cvxpy as cp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from scipy.special import expit

from bnlearn_clr._core.shards import LocalShards
from bnlearn_clr._cpd_factory.proportional_odds import ProportionalOdds
from bnlearn_clr._data.data import Data
from bnlearn_clr._data.intervals import Intervals
from bnlearn_clr._data.variable import Variable

LOSS = ProportionalOdds(np.array([-1.0, -0.2, 0.9]))


def rows(n_rows=40, n_intervals=3):
    rng = np.random.default_rng(0)
    variable = Variable("time", tuple(range(2 * n_intervals + 1)))
    codes = rng.integers(0, variable.size, (1, n_rows)).astype(np.int16)
    return Data((variable,), codes, rng.uniform(0.5, 2, n_rows)), rng.normal(size=(n_rows, 1))


def slow_loss(data, logits, offsets):
    total = 0.0
    for code, z, weight in zip(data.codes[0], logits.ravel(), data.weights, strict=True):
        by_time = [0, *expit(z + offsets)]
        before = by_time[code // 2]
        total -= weight * np.log(by_time[code // 2 + 1] - before if code % 2 else 1 - before)
    return total


def test_the_loss_and_its_derivatives_in_the_logits_are_those_of_the_likelihood():
    data, logits = rows()
    gradient, other = logits.copy(), 2 * logits + 1
    change = LOSS(data, other.copy()) - LOSS(data, gradient)
    slow = [slow_loss(data, z, LOSS.offsets) for z in (logits, other)]
    assert change == pytest.approx(slow[1] - slow[0])
    slopes = approx_fprime(logits.ravel(), lambda z: slow_loss(data, z, LOSS.offsets))
    np.testing.assert_allclose(gradient.ravel(), slopes, atol=1e-5)
    LOSS(data, moved := logits + 1e-6)
    curvatures = LOSS.hessian(data, logits).along(np.array([[0.0], [1.0]]))
    np.testing.assert_allclose(curvatures, (moved - gradient) / 1e-6, atol=1e-5)
    by_offset = LOSS.mixed_curvatures(data, logits)
    for k, step in enumerate(1e-6 * np.eye(3)):
        ProportionalOdds(LOSS.offsets + step)(data, moved := logits.copy())
        np.testing.assert_allclose(by_offset[:, k], (moved - gradient).ravel() / 1e-6, atol=1e-5)


def test_the_derivatives_in_the_offsets_match_finite_differences():
    data, logits = rows()

    def at(offsets):
        return ProportionalOdds(offsets).in_offsets(data, LocalShards([logits]))

    _, gradient, hessian = at(LOSS.offsets)
    np.testing.assert_allclose(gradient, approx_fprime(LOSS.offsets, lambda a: at(a)[0]), atol=1e-4)
    np.testing.assert_allclose(hessian, approx_fprime(LOSS.offsets, lambda a: at(a)[1]), atol=1e-4)


def test_the_offsets_are_cvxpys():
    data, logits = rows(3000)
    (through, ended), z, a = np.divmod(data.codes[0], 2), logits.ravel(), cp.Variable(3)
    late, event = through > 0, ended == 1
    both = late & event
    likelihood = (
        data.weights[both] @ cp.log(1 - cp.exp(a[through[both] - 1] - a[through[both]]))
        - data.weights[late] @ cp.logistic(z[late] + a[through[late] - 1])
        - data.weights[event] @ cp.logistic(-z[event] - a[through[event]])
    )
    cp.Problem(cp.Maximize(likelihood)).solve()
    found = ProportionalOdds.of(data, 3).given(data, LocalShards([logits]), 0.0)
    np.testing.assert_allclose(found.offsets, a.value, atol=3e-3)  # the pseudo-rows' part


def test_later_follow_up_counts_as_censored_and_leaves_the_early_offsets_alone():
    data, logits = rows(300, n_intervals=5)
    cut = Data(data.variables, data.codes.clip(max=6), data.weights)
    assert LOSS(data, logits.copy()) == LOSS(cut, logits.copy())
    longer = LOSS.extended(data, LocalShards([logits]))
    assert list(longer.offsets[:3]) == list(LOSS.offsets)
    assert np.abs(longer.in_offsets(data, LocalShards([logits]))[1][3:]).max() < 0.5


def test_a_censored_row_keeps_the_risk_that_remains():
    data = Data((), np.array([[0, 1, 2, 5, 6, 7]], np.int16), np.ones(6))
    first, _, last = expit(LOSS.offsets)
    expected = [last, 1, (last - first) / (1 - first), 1, 0, 0]
    places, classes, weights = LOSS.completed(data, np.zeros((6, 1)))
    np.testing.assert_allclose(np.bincount(places, classes * weights), expected)
    np.testing.assert_allclose(np.bincount(places, weights), 1)


@given(st.lists(st.integers(0, 40), min_size=1, max_size=200), st.integers(0, 45))
def test_intervals_are_ordered_hold_events_and_never_straddle_the_horizon(events, horizon):
    events = np.array(events, float)
    horizon = max(horizon + 0.5, events.min())
    intervals = Intervals.of(events, np.ones(len(events)), horizon, 50.0)
    times = np.column_stack([intervals.starts, intervals.middles, intervals.ends])
    assert (np.diff(times.ravel()) >= 0).all()
    places = intervals.codes(events, np.ones(len(events), bool)) // 2
    assert set(places) == set(range(len(times)))
    assert np.array_equal(places < intervals.n_until(horizon), events <= horizon)
    assert not ((intervals.starts < horizon) & (horizon < intervals.ends)).any()
    at_horizon = intervals.codes(np.array([horizon]), np.array([False]))[0] // 2
    assert at_horizon == intervals.n_until(horizon)
