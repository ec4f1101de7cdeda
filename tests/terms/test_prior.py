"""What the default's prior expects of a number's effect: how smooth it is, and where it jumps."""

import numpy as np
import pytest
from scipy.special import expit

from bnlearn_clr._core.running import Runner
from bnlearn_clr._cpd_factory.losses import Multinomial
from bnlearn_clr._data.data import Data
from bnlearn_clr._data.variable import Variable
from bnlearn_clr._terms.fitting.bases import BENDS, WIGGLES, column_bases
from bnlearn_clr._terms.fitting.fit import tuned
from bnlearn_clr._terms.fitting.regression import Regression

N_BINS = 20


def binned(y, columns):
    number = {"states": tuple(range(N_BINS)), "ordered": True, "edges": tuple(range(N_BINS - 1))}
    numbers = (Variable(f"x{k}", **number) for k in range(len(columns)))
    codes = np.array([y, *columns], np.int16)
    return Data((Variable("y", (0, 1)), *numbers), codes, np.ones(len(y)))


def step_variances(n_copies):
    """The prior variance of each step between bins, where the class changes at the middle one."""
    x = np.arange(400) % N_BINS
    basis = column_bases(binned(x >= N_BINS // 2, [x] * n_copies), 0, ())[1]
    return np.diff(basis.functions, axis=0) ** 2 @ basis.variances


def test_a_cut_is_a_likely_jump_unless_many_columns_repeat_it():
    few, many = step_variances(3), step_variances(300)
    assert few.argmax() == many.argmax() == N_BINS // 2 - 1
    assert few.max() > 4 * np.median(few)
    assert many.max() < 1.5 * np.median(many)


@pytest.mark.parametrize(
    ("effect", "larger", "smaller"),
    [(lambda x: (x / 9.5 - 1) ** 2 * 4 - 1.5, BENDS, WIGGLES), (np.cos, WIGGLES, BENDS)],
)
def test_the_evidence_tells_bends_from_wiggles(effect, larger, smaller):
    rng = np.random.default_rng(0)
    columns = rng.integers(N_BINS, size=(3, 4000))
    data = binned(rng.random(4000) < expit(effect(columns).sum(axis=0)), columns)
    model, _ = tuned(
        Regression.additive(data, 0, Multinomial(0), [1, 2, 3], {}), 4, Runner(1, None, rng)
    )
    assert model.prior.by_kind[larger] > 2 * model.prior.by_kind[smaller]
