"""Weights that are counts, weights that are only ratios, and rows that are copies."""

import itertools
from functools import cache, partial

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.ensemble import AdaBoostClassifier
from sklearn.metrics import log_loss

from bnlearn_clr import BNCClassifier, CLRClassifier, CPDFactory, DataWarning, learn_network
from bnlearn_clr._estimators.training import read_training
from bnlearn_clr.datasets import list_datasets, load_dataset
from tests.problems import random_problem

pytestmark = pytest.mark.filterwarnings("error::bnlearn_clr.DataWarning")
preset = BNCClassifier.from_preset


def measurements(n_rows, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 5)), columns=list("abcde"))
    return X, (rng.random(n_rows) < expit(X["a"] - 0.6 * X["b"])).astype(int).rename("class")


def loss(model):
    X, y = measurements(4000, seed=1)
    return log_loss(y, model.predict_proba(X))


@cache
def unweighted_loss(make):
    return loss(make().fit(*measurements(1000)))


def counted(X, y, weights=None, **arguments):
    """The weight with which each class reaches a learner."""
    rows, _ = read_training(vars(BNCClassifier(**arguments)), X, y, weights)
    counted = rows.rows.table.gathered()
    return np.bincount(counted.classes, counted.weights)[np.argsort(rows.target.states)]


def tabulated(X, y):
    table = X.join(y).value_counts(dropna=False).reset_index()
    return table[X.columns], table[y.name], table["count"]


@pytest.mark.parametrize("make", [BNCClassifier, CLRClassifier])
@pytest.mark.parametrize(("weight", "repeats"), [(1 / 1000, 1), (10, 1), (3000, 1), (None, 10)])
def test_the_scale_of_weights_on_measurements_does_not_matter(make, weight, repeats):
    X, y = measurements(1000)
    rows = X.index.repeat(repeats)
    with pytest.warns(DataWarning, match="taken as relative, and count as 1,000 rows") as caught:
        model = make().fit(X.loc[rows], y[rows], weight)
    assert len(caught) == 1
    assert loss(model) == pytest.approx(unweighted_loss(make), abs=1e-6)


@pytest.mark.parametrize("name", ["nb", "tan", "bnc-2p", "nb-elr"])
@pytest.mark.parametrize("weight", [1 / 3000, 10, 3000])
def test_presets_follow_the_same_rule(name, weight):
    X, y = measurements(60)
    with pytest.warns(DataWarning, match="taken as relative"):
        model = preset(name).fit(X, y, weight)
    assert loss(model) == pytest.approx(loss(preset(name).fit(X, y)))
    counting = preset(name, weighting="counts").fit(X, y, weight)
    assert counting.network_.row_counts("class").sum().sum() == pytest.approx(60 * weight)


@pytest.mark.parametrize("scale", [1 / 500, 1000])
def test_networks_follow_the_same_rule(scale):
    X, y = random_problem(0, 500)
    rows, weights = X.join(y), np.random.default_rng(0).uniform(0.9, 1.1, 500)

    def factory(weights):
        return CPDFactory().fit_network([("a", "class"), ("b", "class")], rows, weights)

    for fit in (factory, partial(learn_network, rows), partial(factory(None).update, rows)):
        with pytest.warns(DataWarning, match="taken as relative"):
            found = fit(scale * weights)
        np.testing.assert_allclose(found.table("class"), fit(weights).table("class"), atol=0.002)


def test_relative_weights_count_as_their_effective_number():
    X, y = random_problem(0)
    weights = np.random.default_rng(0).lognormal(8, 1, len(y))
    expected = np.bincount(y, weights) * weights.sum() / (weights @ weights)
    np.testing.assert_allclose(counted(X, y, weights, weighting="relative"), expected)
    with pytest.warns(DataWarning, match="relative"):
        np.testing.assert_allclose(counted(X, y, weights), expected)
    network = CPDFactory(weighting="relative").fit_network([], X.join(y), weights)
    np.testing.assert_allclose(network.row_counts("class").to_numpy().ravel(), expected)
    network = CPDFactory(weighting="counts").fit_network([], X.join(y), weights)
    assert network.row_counts("class").sum().sum() == pytest.approx(weights.sum())


def test_one_measurement_is_enough_to_show_copies():
    X, y = measurements(200)
    with pytest.warns(DataWarning, match="relative"):
        assert counted(X[["a"]], y, 10).sum() == 200


@pytest.mark.parametrize("name", ["pima", "breast", "vote"])
def test_oversampling_adds_no_rows_and_keeps_its_class_shares(name):
    X, y = load_dataset(name)
    repeats = np.where(y == y.value_counts().idxmin(), 4, 1)
    rows = X.index.repeat(repeats)
    with pytest.warns(DataWarning, match="copies"):
        counts = counted(X.loc[rows], y[rows])
    assert counts.sum() < len(y)
    np.testing.assert_allclose(counts / counts.sum(), y[rows].value_counts(True).sort_index())
    with pytest.warns(DataWarning, match="weights"):
        np.testing.assert_allclose(counted(X, y, repeats), counts)


@pytest.mark.parametrize("name", list_datasets())
def test_rows_that_repeat_by_nature_count(name):
    X, y = load_dataset(name)
    assert counted(X, y).sum() == counted(*tabulated(X, y)).sum() == len(y)
    with pytest.warns(DataWarning, match="relative"):
        assert counted(X, y, 10).sum() == pytest.approx(len(y))


@pytest.mark.parametrize("seed", range(3))
def test_rows_that_repeat_because_their_columns_hang_together_count(seed):
    rng = np.random.default_rng(seed)
    chain = np.cumsum(rng.random((2000, 20)) < 0.01, axis=1) + rng.integers(2, size=(2000, 1))
    rows = pd.DataFrame(chain % 2)
    assert counted(rows.drop(columns=0), rows[0]).sum() == 2000
    assert CPDFactory().fit_network([], rows).row_counts("x0").sum().sum() == 2000


@pytest.mark.parametrize("spike", [0, -999, 1000, np.nan])
def test_rows_at_a_spike_are_no_copies(spike):
    X, y = measurements(2000)
    rare = X["a"] > 1.5
    assert counted(X[["a", "b"]].where(rare, spike), y * rare).sum() == 2000


def test_whole_survey_weights_on_rows_that_repeat_are_relative():
    X, y = random_problem(0, 1000, 3)
    weights = np.random.default_rng(0).integers(900, 1100, 1000)
    with pytest.warns(DataWarning, match="relative"):
        assert counted(X, y, weights).sum() == pytest.approx(1000, rel=0.01)


def test_a_few_heavy_measurements_are_not_many_rows():
    (X, y), weights = measurements(200), np.tile([100, 100, 100, 100, 1000], 40)
    with pytest.warns(DataWarning, match="relative"):
        np.testing.assert_allclose(
            counted(X, y, weights), counted(X, y, weights, weighting="relative")
        )


def test_frequency_tables_count():
    X, y, counts = tabulated(*random_problem(0, 100_000, 5, most_states=4))
    ids = [f"cell {i}" for i in range(len(y))]
    for table in (X, pd.get_dummies(X.astype(str)), X.assign(id=ids)):
        assert counted(table, y, counts).sum() == 100_000
    assert counted(X, y, 1.5 * counts).sum() == 150_000
    grid = pd.DataFrame(itertools.product(range(30), range(2)))
    assert counted(grid, grid[0] > 9, 50).sum() == counted(grid[[0]], grid[0] > 9, 50).sum() == 3000


def test_adaboost_around_a_preset():
    X, y = measurements(1000)
    with pytest.warns(DataWarning, match="taken as relative"):
        boosted = AdaBoostClassifier(preset("nb"), n_estimators=10).fit(X, y)
    alone, held = preset("nb").fit(X.to_numpy(), y), measurements(4000, seed=1)
    np.testing.assert_array_equal(
        boosted.estimators_[0].predict_proba(X.to_numpy()), alone.predict_proba(X.to_numpy())
    )
    assert boosted.score(*held) > alone.score(held[0].to_numpy(), held[1]) - 0.01


def test_arc_stability_judges_the_weights_once():
    X, y = measurements(300)
    model = preset("bnc-mdl", weighting="relative")
    expected = preset("bnc-mdl").arc_stability(X, y, n_resamples=5)
    pd.testing.assert_frame_equal(model.arc_stability(X, y, 1000, n_resamples=5), expected)


def test_arc_stability_resamples_the_rows_behind_a_frequency_table():
    X = pd.DataFrame({"x": [0, 0, 1, 1]})
    arcs = preset("bnc-mdl").arc_stability(X, [0, 1, 0, 1], [500] * 4, n_resamples=20)
    assert arcs["frequency"].sum() < 0.2


def test_an_unknown_weighting_is_refused():
    with pytest.raises(ValueError, match="Unknown weighting 'warn'"):
        CLRClassifier(weighting="warn").fit(*measurements(10))
