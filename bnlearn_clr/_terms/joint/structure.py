"""The arcs between columns that serve only the joint, and the number of the hidden node's states.

Within a state of the hidden node, columns without an arc are independent given the class. Where
their effects are large, or cancel, that puts mass on rows whose log-odds no real row has, and the
answers under blanks go wrong. So those columns are joined.
"""

from collections.abc import Collection
from dataclasses import replace

import networkx as nx
import numpy as np

from bnlearn_clr._core.graph import Arc, Nodes
from bnlearn_clr._network.factors import without
from bnlearn_clr._terms.fitting.triangulation import GrowingTriangulation
from bnlearn_clr._terms.joint.scores import Scores, residuals

MOST_STATES = 48
_ROWS_PER_STATE = 10
# Of all the families together, the hidden node included: for one class, and for all of them.
_CONFIGURATIONS, _CELLS = 2**17, 2**21
_STATES_IF_WIDE = 8
_SOFT, _SHARP = 0.35, 0.75  # parts of the class's entropy that the columns take away
_DECISIVE, _STRONG = 10.0, 0.25  # variances of an effect; the first is as in an exact rule
_LEAST_GAIN = 0.012  # of an arc, for each square root of its table's cells
_UNCORRELATED = 0.1  # the correlation that counts for two effects that have none
_TRIES_PER_COLUMN, _MOST_TRIES = 3, 400


def wanted_states(scores: Scores) -> int:
    """More rows can fill more states, and a sharper posterior needs them."""
    n_rows, n_classes = scores.data.total, scores.posteriors.shape[1]
    needed = max(1.25 * np.sqrt(n_rows) * max(scores.sharpness, 0.25), 2 * n_classes)
    return max(1, int(min(needed, n_rows / _ROWS_PER_STATE, MOST_STATES)))


def room(graph: GrowingTriangulation) -> float:
    """How many states the hidden node can have beside these arcs."""
    wide = _STATES_IF_WIDE * graph.sizes.sum()
    return min(max(_CONFIGURATIONS, wide), _CELLS / graph.sizes[graph.target]) / graph.n_cells


def strongly_signed(graph: GrowingTriangulation, scores: Scores, signed: Collection[int]) -> Nodes:
    """As many of the strongest signed columns as fit in one family, with all they interact with."""
    if scores.sharpness < _SOFT:
        return ()
    interactions = nx.empty_graph(len(graph.sizes))
    interactions.add_edges_from(graph.pairs)
    chosen, empty = set[int](), replace(graph, pairs=frozenset())
    for v in sorted(signed, key=lambda v: -scores.variances[v].round(6)):
        more = chosen | nx.node_connected_component(interactions, v)
        if scores.variances[v] > _STRONG and len(more) <= graph.most_columns:
            wider = empty.including(tuple(sorted(more)))
            chosen = more if wider is not None and room(wider) >= 1 else chosen
    return tuple(sorted(chosen))


def most_states(graph: GrowingTriangulation, scores: Scores) -> int:
    """A softer posterior needs less `room`, and its exports are the smaller for it."""
    return int(room(graph) * (np.clip(scores.sharpness, _SOFT, _SHARP) / _SHARP) ** 2)


def with_decisive_columns(
    graph: GrowingTriangulation, scores: Scores, apart: Nodes
) -> GrowingTriangulation:
    """Put them all in one family if that fits, for nothing less can undo a rule among them."""
    decisive = without(np.flatnonzero(scores.variances > _DECISIVE).tolist(), *apart)
    wider = graph.including(tuple(v for v in decisive if scores.data.variables[v].edges is None))
    return wider if wider is not None and room(wider) >= 1 else graph


def with_related_columns(
    graph: GrowingTriangulation, scores: Scores, memberships: np.ndarray, alone: Collection[int]
) -> GrowingTriangulation:
    """Join the pairs whose effects vary most together within the hidden node's states.

    Some columns are left `alone`, as a signed one could make little use of an arc.
    """
    weights, n_states = scores.data.weights, memberships.shape[1]
    effects = residuals(scores.effects, memberships, weights)
    covariance = (effects.T * weights) @ effects / weights.sum()
    spread = np.sqrt(covariance.diagonal())
    gains = np.abs(covariance) + _UNCORRELATED * np.outer(spread, spread)
    gains = np.triu(gains / np.sqrt(np.outer(graph.sizes, graph.sizes)), 1).round(6)
    gains[[*alone]] = gains[:, [*alone]] = 0
    pairs = np.argwhere(gains > _LEAST_GAIN)
    pairs = pairs[np.argsort(-gains[tuple(pairs.T)], kind="stable")]

    def joined(graph: GrowingTriangulation, pairs: list[Arc]) -> GrowingTriangulation:
        """In order, each that still fits. Runs of them are tried at once."""
        wider = replace(graph, pairs=graph.pairs.union(pairs))
        if wider.is_allowed and most_states(wider, scores) >= n_states:
            return wider
        half = len(pairs) // 2
        return joined(joined(graph, pairs[:half]), pairs[half:]) if half else graph

    most = min(_TRIES_PER_COLUMN * len(gains), _MOST_TRIES)
    return joined(graph, [(u, v) for u, v in pairs[:most].tolist()])
