"""The arcs between columns that serve only the joint, and the number of the hidden node's states.

Within a state of the hidden node, columns without an arc are independent given the class. Where
their effects are large, or cancel, that puts mass on rows whose log-odds no real row has, and the
answers under blanks go wrong. So those columns are joined.
"""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from bnlearn_clr._core.graph import Arc
from bnlearn_clr._terms.fitting.triangulation import GrowingTriangulation
from bnlearn_clr._terms.joint.scores import Scores, residuals

MOST_STATES = 48
_ROWS_PER_STATE = 10
# Of all the families together, the hidden node included: for one class, and for all of them.
_CONFIGURATIONS, _CELLS = 2**17, 2**21
_STATES_IF_WIDE = 8
_DECISIVE = 10.0  # the variance of an effect, as in an exact rule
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


def with_decisive_columns(graph: GrowingTriangulation, scores: Scores) -> GrowingTriangulation:
    """Put them all in one family if that fits, for nothing less can undo a rule among them."""
    variances = np.average(scores.effects**2, axis=0, weights=scores.data.weights)
    decisive = np.flatnonzero(variances > _DECISIVE).tolist()
    wider = graph.including(tuple(v for v in decisive if scores.data.variables[v].edges is None))
    return wider if wider is not None and room(wider) >= 1 else graph


def with_related_columns(
    graph: GrowingTriangulation, scores: Scores, memberships: np.ndarray, signed: Collection[int]
) -> GrowingTriangulation:
    """Join the pairs whose effects vary most together within the hidden node's states.

    A `signed` column could make little use of an arc.
    """
    weights, n_states = scores.data.weights, memberships.shape[1]
    effects = residuals(scores.effects, memberships, weights)
    covariance = (effects.T * weights) @ effects / weights.sum()
    spread = np.sqrt(covariance.diagonal())
    gains = np.abs(covariance) + _UNCORRELATED * np.outer(spread, spread)
    gains = np.triu(gains / np.sqrt(np.outer(graph.sizes, graph.sizes)), 1).round(6)
    gains[[*signed]] = gains[:, [*signed]] = 0
    pairs = np.argwhere(gains > _LEAST_GAIN)
    pairs = pairs[np.argsort(-gains[tuple(pairs.T)], kind="stable")]

    def joined(graph: GrowingTriangulation, pairs: list[Arc]) -> GrowingTriangulation:
        """In order, each that still fits. Runs of them are tried at once."""
        wider = replace(graph, pairs=graph.pairs.union(pairs))
        if wider.is_allowed and room(wider) >= n_states:
            return wider
        half = len(pairs) // 2
        return joined(joined(graph, pairs[:half]), pairs[half:]) if half else graph

    most = min(_TRIES_PER_COLUMN * len(gains), _MOST_TRIES)
    return joined(graph, [(u, v) for u, v in pairs[:most].tolist()])
