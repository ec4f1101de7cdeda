import numpy as np
import pytest
from scipy.special import logit

from bnlearn_clr._cpd_factory.proportional_odds import ProportionalOdds
from bnlearn_clr._data.data import Data
from bnlearn_clr._data.intervals import Intervals
from bnlearn_clr._terms.fitting.odds_rate import Lines


@pytest.mark.parametrize(("power", "place"), [(1, 0), (100, 1), (0.5, 3)])
def test_the_true_power_is_found_with_the_line_at_the_horizon(power, place):
    rng = np.random.default_rng(0)
    z, contact = rng.normal(size=20_000), rng.exponential(3, 20_000)
    onset = power * np.expm1(rng.exponential(size=len(z)) / power) * np.exp(-z)
    event, times = onset <= contact, np.minimum(onset, contact)
    intervals = Intervals.of(times[event], np.ones(event.sum()), 1.0, times.max())
    rows = Data((intervals.variable,), intervals.codes(times, event)[None], np.ones(len(z)))
    lines = Lines.fit(ProportionalOdds.of(rows, intervals.n_until(1.0)), rows, z[:, None])
    assert lines.probabilities[place] > 0.9
    truth = 1 - (1 + np.exp(z) / power) ** -power
    line = np.polyfit(z, logit(truth.clip(max=1 - 1e-12)), 1, w=np.sqrt(truth * (1 - truth)))
    assert (lines.slopes[place], lines.intercepts[place]) == pytest.approx(line, abs=0.06)
