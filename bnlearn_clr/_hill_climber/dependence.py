"""How strongly columns depend on one another, and the graphs that follow from that alone."""

from collections.abc import Sequence

import networkx as nx
import numpy as np
from scipy.special import xlogy

from bnlearn_clr._base.limits import MAX_TABLE_CELLS
from bnlearn_clr._base.running import Runner
from bnlearn_clr._data.data import Data
from bnlearn_clr._graph import Arc
from bnlearn_clr._kernels.information import pair_entropies, shown_pair_information


def pair_information(data: Data, target: int, pairs: np.ndarray, runner: Runner) -> np.ndarray:
    """Mutual information of each pair of nodes given the class, in nats for all the rows together.

    A pair counts only the rows that show both. It is -inf if its table would be too large.
    """
    n_classes = int(data.codes[target].max(initial=0)) + 1
    fits = data.sizes[pairs].prod(axis=1) * n_classes <= MAX_TABLE_CELLS
    measure = _complete_information if data.complete else _shown_information
    information = np.full(len(pairs), -np.inf)
    information[fits] = measure(data, target, np.ascontiguousarray(pairs[fits], np.int64), runner)
    # Rounded, so that rounding errors do not choose between equal pairs.
    return np.round(information / data.weights.sum(), 11) * data.weights.sum()


def _complete_information(data: Data, target: int, pairs: np.ndarray, runner: Runner) -> np.ndarray:
    """With no blanks, each node's own entropy serves all its pairs."""
    classes, sums = data.codes[target], np.zeros(len(pairs))
    n_classes = int(classes.max(initial=0)) + 1
    cells = data.sizes[pairs].prod(axis=1).max(initial=0) * n_classes
    runner.share(
        lambda at: pair_entropies(
            data.codes, data.sizes, classes, data.weights, pairs[at], np.zeros(cells), sums[at]
        ),
        len(pairs),
        4 * data.n_rows,
    )
    singles = np.zeros(len(data.sizes))
    for node in np.unique(pairs):
        singles[node] = _entropy_sum(data.codes[node].astype(int) * n_classes + classes, data)
    return sums - singles[pairs].sum(axis=1) + _entropy_sum(classes, data)


def _shown_information(data: Data, target: int, pairs: np.ndarray, runner: Runner) -> np.ndarray:
    arrays, found = (data.codes, data.sizes, data.codes[target], data.weights), np.zeros(len(pairs))
    runner.share(
        lambda at: shown_pair_information(*arrays, pairs[at], found[at]), len(pairs), data.n_rows
    )
    return found


def _entropy_sum(cells: np.ndarray, data: Data) -> float:
    counts = np.bincount(cells, data.weights)
    return float(xlogy(counts, counts).sum())


def all_pairs(nodes: Sequence[int]) -> np.ndarray:
    return np.array(nodes, np.int64)[np.column_stack(np.triu_indices(len(nodes), 1))]


def features(data: Data, target: int) -> list[int]:
    """The columns that can tell anything."""
    return [v for v in np.flatnonzero(data.sizes > 1).tolist() if v != target]


def naive_arcs(data: Data, target: int) -> list[Arc]:
    nodes = [v for v, variable in enumerate(data.variables) if not variable.ignored]
    return [(target, node) for node in nodes if node != target]


def tree_arcs(
    data: Data, target: int, allowed: np.ndarray, required: Sequence[Arc], runner: Runner
) -> list[Arc]:
    """The maximum spanning tree on conditional mutual information, rooted at the first name.

    It avoids a pair of columns if either of its arcs is not allowed, and starts from the required.
    """
    pairs = all_pairs(features(data, target))
    pairs = pairs[(allowed & allowed.T)[pairs[:, 0], pairs[:, 1]]]
    information = pair_information(data, target, pairs, runner)
    parts, tree = nx.utils.UnionFind(), nx.Graph()
    fixed = [arc for arc in required if target not in arc]
    # A part with a required arc has its root already, so two such parts cannot be joined freely.
    roots = {u for u, _ in fixed} - {v for _, v in fixed}
    for u, v in fixed:
        parts.union(u, v)
        tree.add_edge(u, v)
    children = {v for _, v in fixed}
    for u, v in pairs[
        np.argsort(-information, kind="stable")[: np.isfinite(information).sum()]
    ].tolist():
        if parts[u] == parts[v]:
            continue
        held = [next((r for r in roots if parts[r] == parts[end]), None) for end in (u, v)]
        if None not in held:
            if u not in roots and v not in roots:
                continue
            roots.remove(v if v in roots else u)
        parts.union(u, v)
        tree.add_edge(u, v)
    arcs = list(fixed)
    for part in nx.connected_components(tree):
        root = min(part & roots or part)
        arcs += [(u, v) for u, v in nx.bfs_edges(tree, root) if v not in children]
    return arcs


def closest(data: Data, target: int, n_kept: int, runner: Runner) -> np.ndarray:
    """Mark the arcs between each column and the `n_kept` on which it depends most, both ways."""
    pairs = all_pairs(features(data, target))
    strength = np.full((len(data.sizes),) * 2, -np.inf)
    strength[pairs[:, 0], pairs[:, 1]] = pair_information(data, target, pairs, runner)
    strength = np.maximum(strength, strength.T)
    mask = np.zeros(strength.shape, bool)
    np.put_along_axis(mask, np.argsort(-strength, axis=1, kind="stable")[:, :n_kept], True, axis=1)
    mask[target] = True
    return mask | mask.T
