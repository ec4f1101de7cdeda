"""Which blanks become a state, under `missing="auto"`."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import dirichlet_multinomial
from sklearn.metrics import log_loss

from bnlearn_clr import BNCClassifier, CLRClassifier, CPDFactory
from bnlearn_clr._estimators.learners.blanks import _log_bayes_factor

both = pytest.mark.parametrize("make", [BNCClassifier, CLRClassifier])


def near_copies(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    a = rng.normal(size=n_rows)
    X = pd.DataFrame({"a": a, "b": a + 0.1 * rng.normal(size=n_rows)})
    return X, pd.Series(rng.random(n_rows) < expit(3 * a))


def without_a(X, rows):
    return X.assign(a=X["a"].mask(X.index.isin(rows)))


def with_state(model):
    return [name for name in model.feature_names_in_ if "missing" in model.network_.states(name)]


@cache
def loss_without_a(make, n_blank):
    (X, y), (held, truth) = near_copies(3000), near_copies(3000, seed=1)
    model = make().fit(without_a(X, range(n_blank)), y)
    assert not with_state(model)
    return log_loss(truth, model.predict_proba(held.assign(a=np.nan)))


@both
@pytest.mark.parametrize("n_blank", [1, 30])
def test_a_few_chance_blanks_do_not_change_what_a_blank_means(make, n_blank):
    assert loss_without_a(make, n_blank) < loss_without_a(make, 0) + 0.02


def test_the_default_reads_a_blank_from_its_near_copy():
    held, truth = near_copies(3000, seed=1)
    assert loss_without_a(BNCClassifier, 30) < log_loss(truth, expit(3 * held["b"])) + 0.02


@both
def test_a_blank_that_tells_the_class_keeps_its_own_risk(make):
    X, y = near_copies(1000)
    X, y[:100] = without_a(X, range(100)), np.arange(100) >= 5
    model = make().fit(X, y)
    assert with_state(model) == ["a"]
    assert model.predict_proba(X[:100])[:, 1].mean() == pytest.approx(0.95, abs=0.07)


def test_a_column_that_is_mostly_blank_keeps_its_state():
    X, y = near_copies(200)
    assert with_state(CLRClassifier().fit(without_a(X, range(90)), y)) == []
    assert with_state(CLRClassifier().fit(without_a(X, range(110)), y)) == ["a"]


def test_the_bayes_factor_matches_scipy():
    counts = np.array([[9, 1, 2], [30, 40, 18]])
    prior = 3 * counts.sum(axis=0) / 100
    # The chance of the first row of counts after the second, over its chance under the prior.
    alone, after = (
        dirichlet_multinomial.logpmf(counts[0], prior + k * counts[1], 12) for k in (0, 1)
    )
    assert _log_bayes_factor(counts) == pytest.approx(alone - after)


def test_a_logistic_node_sums_out_only_as_many_blanks_as_it_can_afford():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(1000, 20))).add_prefix("c")
    y, X = X["c0"].rename("y") + rng.logistic(size=1000) > 0, X.mask(rng.random(X.shape) < 0.1)
    X["rare"] = [None, *["u", "v", "w"] * 333]
    kept = with_state(CLRClassifier().fit(X, y))
    assert len(kept) > 10
    assert "rare" not in kept
    assert set(with_state(CLRClassifier().fit(X.iloc[::-1, ::-1], y[::-1]))) == set(kept)


def test_presets_keep_every_blank_as_a_state():
    X, y = near_copies(200)
    for name in ("nb", "bnc-2p", "bnc-7p"):
        assert with_state(BNCClassifier.from_preset(name).fit(without_a(X, [0]), y)) == ["a"]
    assert not with_state(BNCClassifier.from_preset("nb", missing="auto").fit(without_a(X, [0]), y))


def test_the_factory_has_no_class_to_judge_blanks_by():
    with pytest.raises(ValueError, match="Choose from 'state', 'marginalize'"):
        CPDFactory(missing="auto").fit_network([], near_copies(10)[0])
