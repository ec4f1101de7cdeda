"""The elimination order, against networkx's test of chordality."""

import math
from itertools import combinations

import networkx as nx
import numpy as np
import pytest

from bnlearn_clr._core.elimination_order import elimination_order


def filled(graph, sizes):
    steps = list(elimination_order([*graph.edges, *zip(graph)], sizes))
    assert sorted(node for node, _, _ in steps) == sorted(graph)
    assert all(n == math.prod(sizes[v] for v in (node, *others)) for node, others, n in steps)
    cliques = [(node, *others) for node, others, _ in steps]
    return nx.compose(graph, nx.Graph(pair for nodes in cliques for pair in combinations(nodes, 2)))


@pytest.mark.parametrize("seed", range(10))
def test_it_makes_a_graph_chordal_and_adds_nothing_to_one_that_is(seed):
    graph = nx.gnp_random_graph(14, 0.25, seed)
    sizes = np.random.default_rng(seed).integers(1, 9, (2, 14)).tolist()
    chordal = filled(graph, sizes[0])
    assert nx.is_chordal(chordal)
    assert nx.utils.graphs_equal(filled(chordal, sizes[1]), chordal)


def test_a_cycle_is_cut_at_its_smallest_table_and_a_kept_node_stays():
    cycle, sizes = [(0, 1), (1, 2), (2, 3), (3, 0)], [2, 9, 2, 3]
    assert next(elimination_order(cycle, sizes)) == (3, {0, 2}, 12)
    assert sorted(node for node, _, _ in elimination_order(cycle, sizes, keep=3)) == [0, 1, 2]
