"""Where a graph's boxes and arcs go, by the Graphviz that comes inside `pygraphviz`.

Lengths are in points, and y grows downwards.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import networkx as nx
import numpy as np
from pygraphviz import AGraph

Sizes = Mapping[str, tuple[float, float]]

_INCH = 72
_SPACE = 13.5


@dataclass(frozen=True)
class Layout:
    """`boxes` are (centre, size). A route is a cubic Bezier path: a start, then triples.

    Its last piece is straight, and is the place of the arrow's head.
    """

    boxes: dict[str, np.ndarray]
    routes: dict[tuple[str, str], np.ndarray]
    size: np.ndarray


def arrange(graph: nx.DiGraph, sizes: Sizes, aspect: float, first: str | None) -> Layout:
    """Run the arcs down or to the right, whichever fills a frame of this shape better."""
    parts = [sorted(part) for part in nx.weakly_connected_components(graph)]
    parts.sort(key=lambda part: (first not in part, -len(part), part))
    options = [
        _packed([_layered(graph, part, sizes, direction) for part in parts], aspect)
        for direction in ("TB", "LR")
    ]
    return min(options, key=lambda layout: max(layout.size[0] / aspect, layout.size[1]))


def _layered(graph: nx.DiGraph, part: list[str], sizes: Sizes, direction: str) -> Layout:
    """Lay one connected part out with `dot`, which sees numbers and sizes, but never a name."""
    dot = AGraph(directed=True, rankdir=direction, nodesep=_SPACE / _INCH, ranksep=0.5)
    number = {node: k for k, node in enumerate(part)}
    for node in part:
        width, height = np.divide(sizes[node], _INCH)
        dot.add_node(number[node], label="", shape="box", width=width, height=height)
    arcs = {(u, v): (number[u], number[v]) for u, v in sorted(graph.out_edges(part))}
    dot.add_edges_from(arcs.values(), arrowsize=0.6)
    dot.layout("dot")
    size = np.array(dot.graph_attr["bb"].split(","), float)[2:]

    def points(text: str) -> np.ndarray:
        pairs = [pair.split(",") for pair in text.removeprefix("e,").split()]
        return np.array(pairs, float) * [1, -1] + [0, size[1]]

    boxes = {v: np.vstack([points(dot.get_node(number[v]).attr["pos"]), sizes[v]]) for v in part}
    routes = {}
    for arc, ends in arcs.items():
        tip, *line = points(dot.get_edge(*ends).attr["pos"])
        routes[arc] = np.array([*line, tip, tip, tip])
    return Layout(boxes, routes, size)


# Graphviz's own packing, in the modes node, graph and array, strews unconnected columns all round
# the rest of the network (on vote and chess), and the class among them.
def _packed(pieces: list[Layout], aspect: float) -> Layout:
    """Put separate pieces on shelves, from left to right."""
    area = sum(np.prod(piece.size + _SPACE) for piece in pieces)
    limit = max(np.sqrt(area * aspect), *(piece.size[0] for piece in pieces))
    boxes: dict[str, np.ndarray] = {}
    routes: dict[tuple[str, str], np.ndarray] = {}
    corner, size = np.zeros(2), np.zeros(2)
    for piece in pieces:
        if corner[0] + piece.size[0] > limit:
            corner = np.array([0, size[1] + _SPACE])
        boxes |= {v: np.array([box[0] + corner, box[1]]) for v, box in piece.boxes.items()}
        routes |= {arc: route + corner for arc, route in piece.routes.items()}
        size = np.maximum(size, corner + piece.size)
        corner[0] += piece.size[0] + _SPACE
    return Layout(boxes, routes, size)
