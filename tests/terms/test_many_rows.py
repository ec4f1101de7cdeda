"""The default on blocks of rows, and on weights that stand for very many."""

import threading

import numpy as np
import pytest

from bnlearn_clr import BNCClassifier, FitWarning
from bnlearn_clr._core.running import Runner, running
from tests.problems import random_problem


@pytest.mark.usefixtures("small_blocks")
def test_a_fit_to_blocks_never_waits_for_the_pool_from_inside_it(monkeypatch):
    """An inner call would get no threads, so this watches how deep the calls go."""
    nesting, depths = [], set()

    def watched(self, function, items):
        items = list(items)
        nesting.append(len(items) > 1)
        depths.add(sum(nesting))
        results = [*map(function, items)]
        nesting.pop()
        return results

    monkeypatch.setattr(Runner, "map", watched)
    BNCClassifier().fit(*random_problem(0, 300, 6, 2, most_states=4))
    assert max(depths) == 1


def test_a_map_inside_another_stays_on_its_thread():
    def others(_):
        return {*runner.map(lambda _: threading.get_ident(), range(50))} - {threading.get_ident()}

    with running(2) as runner:
        assert runner.map(others, range(20)) == [set()] * 20


@pytest.mark.filterwarnings("ignore::bnlearn_clr.FitWarning")
def test_one_row_may_outweigh_all_the_others():
    X, y = random_problem(0, 20, 2, 3, most_states=3)
    model = BNCClassifier(weighting="counts").fit(X, y, np.append(1e15, np.ones(19)))
    assert model.predict_proba(X[:1])[0, model.classes_ == y[0]] > 0.999


def test_ample_rows_give_their_own_frequencies():
    X = [[0], [0], [1], [1]]
    model = BNCClassifier(weighting="counts").fit(X, [0, 1, 0, 1], [9e5, 1e5, 1e5, 9e5])
    assert model.predict_proba(X)[:, 1] == pytest.approx([0.1, 0.1, 0.9, 0.9], abs=5e-4)


def test_a_fit_that_runs_out_of_time_is_not_sharpened():
    X, y = [[0], [0], [1], [1]], [0, 1, 0, 1]
    with pytest.warns(FitWarning, match="max_time"):
        model = BNCClassifier(max_time=1e-9).fit(X, y, sample_weight=[9000, 1000, 1000, 9000])
    np.testing.assert_allclose(model.predict_proba(X[1:3])[:, 1], [0.1, 0.9], atol=0.002)
