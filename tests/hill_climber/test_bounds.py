"""The bounds by which the CLL search discards moves, against rescoring the whole network."""

import math
from functools import cache

import numpy as np
import pytest

from bnlearn_clr._core.graph import ADD, Graph
from bnlearn_clr._core.running import running
from bnlearn_clr._cpd_factory.factory import Factory
from bnlearn_clr._cpd_factory.family import NodeSpec
from bnlearn_clr._data.data import Data
from bnlearn_clr._data.variable import Variable
from bnlearn_clr._hill_climber.rules import Rules
from bnlearn_clr._hill_climber.scores import cll, cll_passes
from tests.problems import random_problem

N_NODES, TARGET = 6, 5
CLASSES = (2, 3, 4, 9, 16, 26, 40)


def problem(seed):
    """More rows than a tile, with weights that are equal, whole, or spread over many decades."""
    rng, n_classes, n_rows = np.random.default_rng(seed), CLASSES[seed % 7], 1030 + seed
    X, y = random_problem(seed, n_rows, N_NODES - 1, n_classes, most_states=2 + seed % 4)
    codes = X.join(y).to_numpy(np.int16).T.copy()
    sizes = [*(codes[:-1].max(axis=1) + 1), n_classes]
    variables = tuple(Variable(f"x{v}", tuple(range(size))) for v, size in enumerate(sizes))
    spread = np.exp(rng.normal(0, 3, n_rows))
    weights = (np.ones(n_rows), np.sort(rng.geometric(0.8, n_rows)) * 1.0, spread)[seed % 3]
    return Data(variables, codes, weights), (1.0, 1e-3, 20.0, 0.1)[seed // 7]


def scorer(data, prior):
    """Return the CLL as a function of the graph."""
    codes = [*data.codes[:TARGET, :, None], np.arange(data.sizes[TARGET])]

    @cache
    def factor(child, parents):
        table = data.count_table((*parents, child)) + prior
        table /= table.sum(axis=-1, keepdims=True)
        return table[tuple(codes[node] for node in (*parents, child))]

    def whole_cll(graph):
        joint = math.prod(factor(*family) for family in enumerate(graph.parents))
        truth = joint[np.arange(data.n_rows), data.codes[TARGET]]
        return data.weights @ np.log(truth / joint.sum(axis=1))

    return whole_cll


@pytest.mark.parametrize("seed", range(28))
def test_no_move_gains_more_than_its_bound(seed, monkeypatch):
    monkeypatch.setattr(cll, "_ROWS_IN_A_CALL", 0)
    monkeypatch.setattr(cll_passes, "_RUN_ROWS", 500)
    (data, prior), rng = problem(seed), np.random.default_rng(seed)
    arcs, whole_cll = ~np.eye(N_NODES, dtype=bool), scorer(data, prior)
    rules = Rules(data.sizes, arcs, arcs & False, np.full(N_NODES, 3), np.full(N_NODES, np.inf))
    graph, n_discarded = Graph.from_arcs(N_NODES, [(TARGET, 0), (1, TARGET)]), 0
    with running() as runner:
        factory = Factory(data, [NodeSpec(prior=prior)] * N_NODES)
        score = cll.CLLScore(factory, TARGET, graph, runner)
        for step, n_best in enumerate((1, 3, 1, 1, 2)):
            moves, now = rules.moves(graph), whole_cll(graph)
            after = [graph.after(tuple(move)) for move in moves.tolist()]
            exact = np.array([whole_cll(moved) for moved in after]) - now
            found, slack = score.ranked_gains(graph, moves, n_best), 1e-11 * data.total
            assert score.value == pytest.approx(now, abs=slack)
            assert (found >= exact - slack).all()
            best = np.argsort(-found)[:n_best]
            np.testing.assert_allclose(found[best], exact[best], atol=slack)
            n_discarded += (found > exact + slack).sum()
            # A poor move now and then, so that the posterior is not only ever a well-fitted one.
            chosen = rng.integers(len(moves)) if step % 2 else found.argmax()
            score.apply(graph, tuple(moves[chosen].tolist()))
            graph = after[chosen]
    assert n_discarded > 20


@pytest.mark.parametrize("n_classes", [2, 5])
def test_a_table_may_have_more_cells_than_16_bits_count(n_classes):
    rng, sizes = np.random.default_rng(0), [45, 45, 45, 2, 2, n_classes]
    variables = tuple(Variable(f"x{v}", tuple(range(size))) for v, size in enumerate(sizes))
    codes = np.array([size - 1 - rng.integers(min(size, 4), size=500) for size in sizes], np.int16)
    data, moves = Data(variables, codes, np.ones(500)), np.array([(ADD, 2, 0), (ADD, 3, 0)])
    graph = Graph.from_arcs(N_NODES, [(TARGET, 0), (1, 0)])
    exact = [scorer(data, 1.0)(graph.after(move)) for move in map(tuple, moves.tolist())]
    with running() as runner:
        score = cll.CLLScore(Factory(data, [NodeSpec(prior=1.0)] * N_NODES), TARGET, graph, runner)
        assert score.value + score.gains(graph, moves).max() == pytest.approx(max(exact))
