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
