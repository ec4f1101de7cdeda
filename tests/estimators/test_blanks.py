"""Which blanks become a state, under `missing="auto"`."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import dirichlet_multinomial
from sklearn.metrics import log_loss

from bnlearn_clr import BNCClassifier, CLRClassifier, CPDFactory, load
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


def with_blanks_of_one_class(n_rows, n_blank):
    X, y = near_copies(n_rows)
    return without_a(X, y.index[y][:n_blank]), y


@both
def test_a_rare_blank_is_summed_out_however_well_it_tells_the_class(make):
    X, y = with_blanks_of_one_class(3000, 29)
    model = make().fit(X, y)
    assert not with_state(model)
    assert model.predict_proba(pd.DataFrame({"a": [np.nan], "b": [-1.5]}))[0, 1] < 0.35
    assert with_state(make().fit(*with_blanks_of_one_class(3000, 30))) == ["a"]


@pytest.mark.parametrize(
    ("n_in_class", "n_blank", "is_state"), [(40, 10, True), (40, 9, False), (4, 4, False)]
)
def test_fewer_blanks_will_do_where_they_are_common_in_a_small_class(n_in_class, n_blank, is_state):
    X, y = near_copies(500)
    y = y.astype(int).mask(y.index < n_in_class, 2)
    assert bool(with_state(BNCClassifier().fit(without_a(X, range(n_blank)), y))) == is_state


@pytest.mark.parametrize("n_blank", [15, 30])
@pytest.mark.filterwarnings("ignore:The weights")
def test_blanks_are_counted_by_what_the_weights_are_worth(n_blank):
    X, y = with_blanks_of_one_class(1000, n_blank)
    for weighting, weight, worth in [("counts", 2, 2), ("relative", 2, 1), ("auto", 1e-3, 1)]:
        model = BNCClassifier(weighting=weighting).fit(X, y, np.full(1000, weight))
        assert bool(with_state(model)) == (n_blank * worth >= 30)


@pytest.mark.parametrize("n_blank", [29, 30])
def test_blanks_are_counted_over_all_the_partitions(n_blank, small_blocks):
    dd = pytest.importorskip("dask.dataframe")
    X, y = with_blanks_of_one_class(600, n_blank)
    rows = dd.from_pandas(X.assign(y=y).sample(frac=1, random_state=0, ignore_index=True), 4)
    assert bool(with_state(BNCClassifier().fit(rows[["a", "b"]], rows["y"]))) == (n_blank == 30)


@pytest.mark.parametrize(("n_shown", "is_state"), [(20, True), (1600, False)])
def test_a_mostly_blank_column_needs_rows_to_show_that_its_blank_tells_nothing(n_shown, is_state):
    X, y = near_copies(4000)
    shown = y.groupby(y).sample(frac=n_shown / 4000, random_state=0).index
    model = BNCClassifier().fit(without_a(X, y.index.difference(shown)), y)
    assert bool(with_state(model)) == is_state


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
    assert set(kept) == set(X) - {"rare"}
    assert set(with_state(CLRClassifier().fit(X.iloc[::-1, ::-1], y[::-1]))) == set(kept)


@pytest.mark.parametrize("signed", [False, True])
@pytest.mark.parametrize("cuts", [None, [1.0], [-1.0, 0.0]])
def test_blanks_that_tell_nothing_have_their_columns_mean_effect(cuts, signed, tmp_path):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(600, 30))
    y = pd.Series(x.sum(axis=1) / 3 + rng.logistic(size=600) > 0, name="y")
    X = pd.DataFrame(x if cuts is None else np.digitize(x, cuts)).add_prefix("c")
    X = X.mask(rng.random(X.shape) < 0.3).assign(c0=X["c0"].mask(y & (X.index % 2 == 0)))
    model = CLRClassifier(monotone=dict.fromkeys(X, "+") if signed else None).fit(X, y)
    blank = model.effects().query("state == 'missing'").set_index("term")["effect"]
    assert len(blank) == 30 and blank["c0"] > 1 and blank.drop("c0").abs().median() < 0.01
    model.save(tmp_path / "model")
    np.testing.assert_array_equal(
        load(tmp_path / "model").predict_interval(X[:5]), model.predict_interval(X[:5])
    )


def test_a_logistic_node_can_always_afford_rare_blanks():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(2, size=(300, 50))).add_prefix("c")
    y = X["c0"].rename("y") + rng.logistic(size=300) > 0.5
    assert not with_state(CLRClassifier().fit(X.mask(np.eye(300, 50, dtype=bool)), y))


def test_presets_keep_every_blank_as_a_state():
    X, y = near_copies(200)
    for name in ("nb", "bnc-2p", "bnc-7p"):
        assert with_state(BNCClassifier.from_preset(name).fit(without_a(X, [0]), y)) == ["a"]
    assert not with_state(BNCClassifier.from_preset("nb", missing="auto").fit(without_a(X, [0]), y))


def test_the_factory_has_no_class_to_judge_blanks_by():
    with pytest.raises(ValueError, match="Choose from 'state', 'marginalize'"):
        CPDFactory(missing="auto").fit_network([], near_copies(10)[0])
