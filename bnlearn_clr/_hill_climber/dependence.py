"""How strongly columns depend on one another, and the graphs that follow from that alone."""

from collections.abc import Sequence

import networkx as nx
import numpy as np

from bnlearn_clr._core.graph import Arc
from bnlearn_clr._core.kernels.information import pair_counts, table_information
from bnlearn_clr._core.limits import MAX_TABLE_CELLS
from bnlearn_clr._core.running import Runner
from bnlearn_clr._data.data import Data, Dataset
from bnlearn_clr._hill_climber.blocks import within_block

_PASS_CELLS = 2**20  # counts that a block returns from one pass


def pair_information(
    data: Dataset, target: int | None, pairs: np.ndarray, runner: Runner
) -> np.ndarray:
    """Mutual information of each pair of nodes given any class, in nats for all the rows together.

    Every row must show the class, and a pair counts only the rows that show both its nodes. It is
    -inf if its table would be too large.
    """
    n_classes = 1 if target is None else int(np.flatnonzero(data.count_table([target]))[-1]) + 1
    cells = data.sizes[pairs].prod(axis=1) * n_classes
    fits, information = cells <= MAX_TABLE_CELLS, np.full(len(pairs), -np.inf)
    pairs, cells = np.ascontiguousarray(pairs[fits], np.int64), cells[fits]
    cuts = 1 + np.flatnonzero(np.diff(np.cumsum(cells) // _PASS_CELLS))
    passes = zip(np.split(pairs, cuts), np.split(cells, cuts), strict=True)
    information[fits] = np.concatenate(
        [_in_one_pass(data, target, *some, runner) for some in passes]
    )
    # Rounded, so that rounding errors do not choose between equal pairs.
    return np.round(information / data.total, 11) * data.total


def _in_one_pass(
    data: Dataset, target: int | None, pairs: np.ndarray, cells: np.ndarray, runner: Runner
) -> np.ndarray:
    starts, information = np.append(0, np.cumsum(cells)), np.empty(len(pairs))
    counts = data.blocks.sum(_counted, target, pairs, starts, within_block(data, runner))
    table_information(counts, data.sizes[pairs], starts, np.empty(data.sizes.max()), information)
    return information


def _counted(
    block: Data, target: int | None, pairs: np.ndarray, starts: np.ndarray, runner: Runner
) -> np.ndarray:
    classes = np.zeros(block.n_rows, np.int16) if target is None else block.codes[target]
    arrays, counts = (block.codes, block.sizes, classes, block.weights), np.zeros(starts[-1])
    runner.share(
        lambda at: pair_counts(*arrays, pairs[at], starts[at], counts), len(pairs), block.n_rows
    )
    return counts


def all_pairs(nodes: Sequence[int]) -> np.ndarray:
    return np.array(nodes, np.int64)[np.column_stack(np.triu_indices(len(nodes), 1))]


def features(data: Dataset, target: int | None) -> list[int]:
    """The columns that can tell anything."""
    varied = np.flatnonzero(data.sizes > 1).tolist()
    return [v for v in varied if v != target and not data.variables[v].hidden]


def naive_arcs(data: Dataset, target: int) -> list[Arc]:
    nodes = [v for v, variable in enumerate(data.variables) if not variable.ignored]
    return [(target, node) for node in nodes if node != target]


def tree_arcs(
    data: Dataset, target: int | None, allowed: np.ndarray, required: Sequence[Arc], runner: Runner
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


def closest(data: Dataset, target: int | None, n_kept: int, runner: Runner) -> np.ndarray:
    """Mark the arcs between each column and the `n_kept` on which it depends most, both ways."""
    pairs = all_pairs(features(data, target))
    strength = np.full((len(data.sizes),) * 2, -np.inf)
    strength[pairs[:, 0], pairs[:, 1]] = pair_information(data, target, pairs, runner)
    strength = np.maximum(strength, strength.T)
    mask = np.zeros(strength.shape, bool)
    np.put_along_axis(mask, np.argsort(-strength, axis=1, kind="stable")[:, :n_kept], True, axis=1)
    if target is not None:
        mask[target] = True
    return mask | mask.T
