"""The default on blocks of rows, and on weights that stand for very many."""

import numpy as np
import pytest

from bnlearn_clr import BNCClassifier
from bnlearn_clr._base.running import Runner
from tests.problems import random_problem


@pytest.mark.usefixtures("small_blocks")
def test_a_fit_to_blocks_never_waits_for_the_pool_from_inside_it(monkeypatch):
    """With threads that would hang, so this watches the calls of a fit that has none."""
    running, depths = [], set()

    def watched(self, function, items):
        items = list(items)
        running.append(len(items) > 1)
        depths.add(sum(running))
        results = [*map(function, items)]
        running.pop()
        return results

    monkeypatch.setattr(Runner, "map", watched)
    BNCClassifier().fit(*random_problem(0, 300, 6, 2, most_states=4))
    assert max(depths) == 1


@pytest.mark.filterwarnings("ignore::bnlearn_clr.FitWarning")
def test_one_row_may_outweigh_all_the_others():
    X, y = random_problem(0, 20, 2, 3, most_states=3)
    model = BNCClassifier(weighting="counts").fit(X, y, np.append(1e15, np.ones(19)))
    assert model.predict_proba(X[:1])[0, model.classes_ == y[0]] > 0.999


def test_ample_rows_give_their_own_frequencies():
    X = [[0], [0], [1], [1]]
    model = BNCClassifier(weighting="counts").fit(X, [0, 1, 0, 1], [9e5, 1e5, 1e5, 9e5])
    assert model.predict_proba(X)[:, 1] == pytest.approx([0.1, 0.1, 0.9, 0.9], abs=5e-4)
