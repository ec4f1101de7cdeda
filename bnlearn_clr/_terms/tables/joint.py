"""The graph around a posterior: arcs that serve only the joint distribution."""

import math
from collections.abc import Collection
from dataclasses import replace

import numpy as np
from scipy.special import log_softmax

from bnlearn_clr._core.graph import Arc, Graph
from bnlearn_clr._core.running import Runner
from bnlearn_clr._data.data import Data, Dataset
from bnlearn_clr._hill_climber import dependence
from bnlearn_clr._network.inference.exact import PackedNetwork
from bnlearn_clr._terms.fitting.triangulation import Triangulation
from bnlearn_clr._terms.model import TermModel
from bnlearn_clr._terms.tables.conversion import to_tables

Joint = tuple[Graph, list[np.ndarray]]

# Of a family's columns: two finely binned numbers, or more columns of few states.
_CONFIGURATIONS = 2**11
_ARCS_PER_COLUMN = 2
_MOST_TRIES = 400
_MOST_PAIR_VISITS = 300_000_000  # pairs times rows; beyond it, dependence is judged on a sample
_MOST_ROWS = 2**17
_ENOUGH_ROWS = 500  # with fewer, the tables of weak arcs would learn the rows by heart
_CLASS_GAP = 0.02
_CLEAR_GAIN = 0.05  # more arcs always fit the training rows a little better


def fit_joint(
    data: Dataset,
    model: TermModel,
    class_arcs: Collection[Arc],
    triangulation: Triangulation,
    runner: Runner,
) -> Joint:
    """Add arcs between columns that clearly depend on each other, and convert to tables.

    A sharp posterior ties together even independent columns, and only arcs can undo that. So weaker
    dependences get arcs too, if that mends the class's marginal or its likelihood under blanks.
    """
    target = model.target
    pairs, gains = _dependences(data, target, runner)

    def graph_with(pairs: np.ndarray) -> Graph:
        arcs = _widened(triangulation, data, target, pairs[:_MOST_TRIES]).arcs()
        return Graph.from_arcs(len(data.sizes), [*class_arcs, *arcs])

    sparse = graph_with(pairs[gains > 0])
    tables, gap = to_tables(data, model, sparse)
    if data.total < _ENOUGH_ROWS or runner.expired():
        return sparse, tables
    if (dense := graph_with(pairs)).parents == sparse.parents:
        return sparse, tables
    other, other_gap = to_tables(data, model, dense)
    rows, joints = _masked(data, target), [(sparse, tables), (dense, other)]
    loss, other_loss = (_class_loss(rows, target, *joint) for joint in joints)
    mends = gap > max(other_gap, _CLASS_GAP) or other_loss < (1 - _CLEAR_GAIN) * loss
    return joints[1] if mends else joints[0]


def _dependences(data: Dataset, target: int, runner: Runner) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of columns, strongest first, and how far their mutual information exceeds chance."""
    pairs = dependence.all_pairs(dependence.features(data, target))
    most = min(max(_MOST_PAIR_VISITS // (len(pairs) + 1), _ENOUGH_ROWS), _MOST_ROWS)
    data = (data if data.n_rows <= most else _sample(data, most)).coarsened()
    # By chance, each degree of freedom adds half a nat, and the best of many pairs adds more.
    df = (data.sizes[pairs] - 1).prod(axis=1) * data.sizes[target]
    chance = 0.75 * df + np.log(len(pairs) + 1) + 2
    gains = dependence.pair_information(data, target, pairs, runner) - chance
    order = np.argsort(-gains, kind="stable")
    return pairs[order], gains[order]


def _widened(start: Triangulation, data: Dataset, target: int, pairs: np.ndarray) -> Triangulation:
    """Join pairs in order: first those that keep each new family within `_CONFIGURATIONS`, and then
    those that keep the mean over the columns within it."""
    n_columns, given = len(dependence.features(data, target)), _families(start, data)

    def each_fits(families: dict[frozenset[int], int]) -> bool:
        new = {nodes: n for nodes, n in families.items() if not any(nodes <= f for f in given)}
        # A lone parent gets twice the room, so that a few more bins never cost a column its arc.
        return all(n <= _CONFIGURATIONS * (2 if len(nodes) == 2 else 1) for nodes, n in new.items())

    def mean_fits(families: dict[frozenset[int], int]) -> bool:
        return sum(families.values()) <= _CONFIGURATIONS * n_columns

    grown, joined = start, set[Arc]()
    for fits in (each_fits, mean_fits):
        for u, v in pairs.tolist():
            if (u, v) in joined or len(joined) == _ARCS_PER_COLUMN * n_columns:
                continue
            if (wider := grown.including((u, v))) is not None and fits(_families(wider, data)):
                grown = wider
                joined.add((u, v))
    return grown


def _families(triangulation: Triangulation, data: Dataset) -> dict[frozenset[int], int]:
    """The families of two columns or more, each with its number of configurations."""
    members: dict[int, list[int]] = {}
    for parent, child in triangulation.arcs():
        members.setdefault(child, [child]).append(parent)
    return {frozenset(nodes): math.prod(data.shape(nodes)) for nodes in members.values()}


def _sample(data: Dataset, n_rows: int) -> Data:
    """Draw rows evenly by weight, in the order of a hash of their codes, so theirs is no matter."""
    data = data if isinstance(data, Data) else data.sample(n_rows)
    keys = np.zeros(data.n_rows, np.int64)
    factors = np.random.default_rng(0).integers(2**63, size=len(data.codes))
    for codes, factor in zip(data.codes, factors, strict=True):
        keys += codes.astype(np.int64) * factor
    order = np.argsort(keys)
    ends = np.cumsum(data.weights[order])
    rows = order[ends.searchsorted((np.arange(n_rows) + 0.5) / n_rows * ends[-1])]
    return replace(data.take(rows), weights=np.full(n_rows, min(1.0, ends[-1] / n_rows)))


def _masked(data: Dataset, target: int) -> Data:
    """Some training rows, with from none to half of their columns made blank."""
    rows = _sample(data, _ENOUGH_ROWS)
    blank = np.random.default_rng(0).random(rows.codes.shape) < np.linspace(0, 0.5, rows.n_rows)
    blank[target] = False
    rows.codes[blank] = -1
    return rows


def _class_loss(rows: Data, target: int, graph: Graph, tables: list[np.ndarray]) -> float:
    scores = PackedNetwork(rows.sizes.tolist(), graph.parents, tables).log_scores(
        rows.codes, target
    )
    return -log_softmax(scores, axis=1)[np.arange(rows.n_rows), rows.codes[target]].mean()
