"""Where a graph's boxes and arcs go: in a ranked list, or in layers by Graphviz.

Lengths are in points, and y grows downwards.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import networkx as nx
import numpy as np

Sizes = Mapping[str, tuple[float, float]]

_INCH = 72
_SPACE = 13.5
_ROW_GAP, _FAN, _HEAD = 5.0, 110.0, 6.0
_LEAST_WIDTH = 380.0


@dataclass(frozen=True)
class Arrangement:
    """`boxes` are (centre, size). A route is a cubic Bezier path: a start, then triples.

    Its last piece is straight, and is the place of the arrow's head. `headings` are lines of
    text, each with its height.
    """

    boxes: dict[str, np.ndarray]
    routes: dict[tuple[str, str], np.ndarray]
    size: np.ndarray
    headings: dict[str, float] = field(default_factory=dict)


def rank(target: str, sizes: Sizes, links: Iterable[tuple[str, str]]) -> Arrangement:
    """List the nodes of `sizes` downwards, to the right of `target` and in boxes of one width.

    Links with the target fan out on the left of the list, and the others loop on its right.
    """
    listed, (target_width, height) = [v for v in sizes if v != target], sizes[target]
    width, left = max((sizes[v][0] for v in listed), default=0), target_width + _FAN
    ys = {v: height / 2 + k * (height + _ROW_GAP) for k, v in enumerate(listed)}
    bottom = max([height, *(y + height / 2 for y in ys.values())])
    # The class stays near its strongest columns, and on the first screen of a long list.
    middle = min(bottom / 2, 4.5 * (height + _ROW_GAP))
    boxes = {target: np.array([[target_width / 2, middle], [target_width, height]])}
    boxes |= {v: np.array([[left + width / 2, y], [width, height]]) for v, y in ys.items()}
    routes, right = {}, left + width
    for u, v in links:
        if u == target:
            routes[u, v] = _curve((target_width, middle + 3), (left, ys[v]), _FAN / 2, -_FAN / 2)
        elif v == target:
            routes[u, v] = _curve((left, ys[u]), (target_width, middle - 3), -_FAN / 2, _FAN / 2)
        else:
            reach, shift = 6 * np.sqrt(abs(ys[u] - ys[v])), 3 * np.sign(ys[v] - ys[u])
            ends = (left + width, ys[u] + shift), (left + width, ys[v] - shift)
            routes[u, v] = _curve(*ends, reach, reach)
            right = max(right, left + width + 0.75 * reach + _HEAD)
    return Arrangement(boxes, routes, np.array([right, bottom]))


def _curve(start: tuple, tip: tuple, leaving: float, arriving: float) -> np.ndarray:
    """A route that is level at both ends. Its handles reach this far to the right of them."""
    base = np.add(tip, [np.sign(arriving) * _HEAD, 0])
    handles = np.add([start, tip], [[leaving, 0], [arriving, 0]])
    return np.array([start, *handles, base, tip, tip, tip])


def shelve(layout: Arrangement, heading: str, sizes: Sizes) -> Arrangement:
    """Add boxes without links below a layout, under a heading."""
    if not sizes:
        return layout
    pieces = [
        Arrangement({v: np.array([np.divide(size, 2), size])}, {}, np.array(size))
        for v, size in sizes.items()
    ]
    shelves = _shelves(pieces, max(layout.size[0], _LEAST_WIDTH), _ROW_GAP)
    top = layout.size[1] + 2 * _SPACE
    boxes = {v: np.add(box, [[0, top], [0, 0]]) for v, box in shelves.boxes.items()}
    size = np.array([max(layout.size[0], shelves.size[0]), top + shelves.size[1]])
    return Arrangement(
        layout.boxes | boxes, layout.routes, size, layout.headings | {heading: top - 10}
    )


def arrange(graph: nx.DiGraph, sizes: Sizes, aspect: float, first: str | None) -> Arrangement:
    """Run the arcs down or to the right, whichever fills a frame of this shape better."""
    parts = [sorted(part) for part in nx.weakly_connected_components(graph)]
    parts.sort(key=lambda part: (first not in part, -len(part), part))
    options = [
        _packed([_layered(graph, part, sizes, direction) for part in parts], aspect)
        for direction in ("TB", "LR")
    ]
    return min(options, key=lambda layout: max(layout.size[0] / aspect, layout.size[1]))


def _layered(graph: nx.DiGraph, part: list[str], sizes: Sizes, direction: str) -> Arrangement:
    """Lay one connected part out with `dot`, which sees numbers and sizes, but never a name."""
    from pygraphviz import AGraph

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
    return Arrangement(boxes, routes, size)


def _packed(pieces: list[Arrangement], aspect: float) -> Arrangement:
    """Graphviz's packing would strew unconnected columns all round the rest of the network."""
    area = sum(np.prod(piece.size + _SPACE) for piece in pieces)
    limit = max(np.sqrt(area * aspect), *(piece.size[0] for piece in pieces))
    return _shelves(pieces, limit, _SPACE)


def _shelves(pieces: list[Arrangement], limit: float, space: float) -> Arrangement:
    """Put separate pieces on shelves of this length, from left to right."""
    boxes: dict[str, np.ndarray] = {}
    routes: dict[tuple[str, str], np.ndarray] = {}
    corner, size = np.zeros(2), np.zeros(2)
    for piece in pieces:
        if corner[0] + piece.size[0] > limit:
            corner = np.array([0, size[1] + space])
        boxes |= {v: np.array([box[0] + corner, box[1]]) for v, box in piece.boxes.items()}
        routes |= {arc: route + corner for arc, route in piece.routes.items()}
        size = np.maximum(size, corner + piece.size)
        corner[0] += piece.size[0] + space
    return Arrangement(boxes, routes, size)
