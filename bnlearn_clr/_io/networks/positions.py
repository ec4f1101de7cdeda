"""Where to draw each node. Without positions, Hugin and GeNIe pile them on one spot."""

from collections.abc import Sequence

import networkx as nx

from bnlearn_clr._io.plain import PlainNode

WIDTH, HEIGHT = 120, 40


def positions(nodes: Sequence[PlainNode]) -> dict[str, tuple[int, int]]:
    """Each node's (x, y) in pixels, with y downwards. Parents come before their children."""
    graph = nx.DiGraph({node.name: node.parents for node in nodes}).reverse()
    return {
        name: (20 + column * (WIDTH + 30), 20 + row * 3 * HEIGHT)
        for row, generation in enumerate(nx.topological_generations(graph))
        for column, name in enumerate(generation)
    }
