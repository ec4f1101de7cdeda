"""Starting EM on nodes that no row shows. From equal tables, their states would stay equal."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from bnlearn_clr._core.graph import Graph
from bnlearn_clr._cpd_factory.factory import Factory
from bnlearn_clr._data.data import Counts, Data, Dataset
from bnlearn_clr._data.sharded import BLOCK_ROWS

_GUESSES = 6


def never_shown(data: Dataset) -> list[int]:
    return np.flatnonzero(data.n_blanks == data.n_rows).tolist()


def undefined_nodes(factory: Factory, graph: Graph, earlier: Sequence[Counts]) -> list[int]:
    """The hidden nodes that link two others, and whose states nothing tells apart yet."""
    return [
        node
        for node in never_shown(factory.data)
        if factory.data.variables[node].size > 1
        and len(graph.parents[node]) + graph.matrix[node].sum() > 1
        and not (earlier and earlier[node].totals.any())
        and not any(factory.specs[v].expert and graph.parents[v] for v in graph.holding(node))
    ]


def guesses(factory: Factory, graph: Graph, hidden: Sequence[int]) -> Iterator[Data]:
    """Yield the rows, or a sample, with each hidden node filled in by a score of its neighbours.

    The first score rises with their levels, or as their signs say; the others are seeded. A guess
    depends on what its row holds, and not on the order of the rows.
    """
    data, rng = factory.data.sample(BLOCK_ROWS).sorted(), np.random.default_rng(0)
    shown = (data.codes >= 0).any(axis=1)
    for number in range(_GUESSES):
        codes = data.codes.copy()
        for node in hidden:
            near, scores = shown & graph.joined[node], np.zeros(data.n_rows)
            for other in np.flatnonzero(near if near.any() else shown).tolist():
                size = data.variables[other].size
                rising = _sign(factory, node, other) * np.linspace(-1, 1, size)
                heights = rng.normal(size=size) if number else rising
                scores += np.append(heights, heights.mean())[data.codes[other]]
            codes[node] = _equal_groups(scores, data.weights, data.variables[node].n_levels)
        yield replace(data, codes=codes)


def _sign(factory: Factory, node: int, other: int) -> int:
    """The sign of the arc between them, or 1."""
    first, second = (factory.data.variables[v].name for v in (node, other))
    return factory.specs[other].signs.get(first) or factory.specs[node].signs.get(second, 1)


def _equal_groups(scores: np.ndarray, weights: np.ndarray, n_groups: int) -> np.ndarray:
    places = np.unique(scores.round(9), return_inverse=True)[1]
    proportions = np.bincount(places, weights) / weights.sum()
    middles = np.cumsum(proportions) - proportions / 2
    return np.minimum(middles * n_groups, n_groups - 1).astype(np.int16)[places]
