"""The graph around a posterior: arcs that serve only the joint distribution."""

from collections.abc import Collection

import numpy as np

from bnlearn_clr._base.running import Runner
from bnlearn_clr._data.data import Data
from bnlearn_clr._graph import Arc, Graph
from bnlearn_clr._hill_climber import dependence
from bnlearn_clr._loglinear.conversion import Factors, to_tables
from bnlearn_clr._loglinear.triangulation import Triangulation, admit

_MOST_PAIR_VISITS = 300_000_000  # pairs times rows; beyond it, dependence is judged on a sample
_CLASS_GAP, _ENOUGH_ROWS = 0.02, 500  # with fewer rows, a gap may be the prior rightly at work
_MOST_TRIES = 400


def fit_joint(
    data: Data,
    target: int,
    class_arcs: Collection[Arc],
    triangulation: Triangulation,
    factors: Factors,
    runner: Runner,
) -> tuple[Graph, list[np.ndarray]]:
    """Add arcs between columns that clearly depend on each other, and convert to tables.

    If that graph cannot match the class's marginal, weaker dependences get arcs too.
    """
    pairs, gains = _dependences(data, target, runner)
    n_columns = len(dependence.features(data, target))
    for tried, most in ((pairs[gains > 0], n_columns), (pairs, 2 * n_columns)):
        best = tried[: min(2 * most, _MOST_TRIES)].tolist()
        wider, _ = admit(triangulation, map(tuple, best), most)
        graph = Graph.from_arcs(len(data.sizes), [*class_arcs, *wider.arcs()])
        tables, class_gap = to_tables(data, target, graph, factors)
        if class_gap < _CLASS_GAP or data.n_rows < _ENOUGH_ROWS or runner.expired():
            break
    return graph, tables


def _dependences(data: Data, target: int, runner: Runner) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of columns, strongest first, and how far their mutual information exceeds chance."""
    pairs = dependence.all_pairs(dependence.features(data, target))
    stride = min(len(pairs) * data.n_rows // _MOST_PAIR_VISITS, data.n_rows // 400) + 1
    data = data.take(np.arange(0, data.n_rows, stride)).coarsened()
    # By chance, each degree of freedom adds half a nat, and the best of many pairs adds more.
    freedom = (data.sizes[pairs] - 1).prod(axis=1) * data.sizes[target]
    chance = 0.75 * freedom + np.log(len(pairs) + 1) + 2
    gains = dependence.pair_information(data, target, pairs, runner) - chance
    order = np.argsort(-gains, kind="stable")
    return pairs[order], gains[order]
