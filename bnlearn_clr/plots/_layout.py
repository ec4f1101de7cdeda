"""Where a graph's boxes and arcs go: Sugiyama's layered drawing, with no outside program.

Lengths are in points, and y grows downwards.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from itertools import pairwise

import networkx as nx
import numpy as np
from scipy.optimize import isotonic_regression

Arc = tuple[str, str]
Layers = list[list[Hashable]]

_SPACE = 9.0
_PORT_SPACE = 6.5
_WIDEST_FAN = 90.0
_SWEEPS = 12


@dataclass(frozen=True)
class Layout:
    """`boxes` are (centre, size). A route is a cubic Bezier path: a start, then triples."""

    boxes: dict[str, np.ndarray]
    routes: dict[Arc, np.ndarray]
    size: np.ndarray


def arrange(
    graph: nx.DiGraph, sizes: Mapping[str, tuple[float, float]], aspect: float, first: str | None
) -> Layout:
    """Run the arcs down or to the right, whichever fills a frame of this shape better."""
    parts = [sorted(part) for part in nx.weakly_connected_components(graph)]
    parts.sort(key=lambda part: (first not in part, -len(part), part))
    pieces: tuple[list[Layout], list[Layout]] = ([], [])
    for part in parts:
        links, layers, chains = _layered(graph, part)
        layers = _untangled(links, layers)
        pieces[0].append(_placed(links, layers, chains, {v: sizes[v] for v in part}))
        pieces[1].append(_turned(_placed(links, layers, chains, {v: sizes[v][::-1] for v in part})))
    options = [_packed(own, aspect) for own in pieces]
    return min(options, key=lambda layout: max(layout.size[0] / aspect, layout.size[1]))


def _layered(graph: nx.DiGraph, part: list[str]) -> tuple[nx.DiGraph, Layers, dict[Arc, list]]:
    """Give each node a layer, and each long arc a waypoint in every layer that it crosses."""
    order = list(nx.lexicographical_topological_sort(graph.subgraph(part)))
    depth: dict[Hashable, int] = {}
    for node in order:
        depth[node] = max((depth[parent] + 1 for parent in graph.pred[node]), default=0)
    for node in reversed(order):
        if graph.out_degree[node] > graph.in_degree[node]:
            depth[node] = min(depth[child] for child in graph.succ[node]) - 1
    links, chains = nx.DiGraph(), {}
    links.add_nodes_from(order)
    for parent, child in sorted(graph.out_edges(part)):
        waypoints = {(parent, child, k): k for k in range(depth[parent] + 1, depth[child])}
        depth.update(waypoints.items())
        chains[parent, child] = [parent, *waypoints, child]
        nx.add_path(links, chains[parent, child])
    layers = defaultdict(list)
    for node in nx.dfs_preorder_nodes(links.to_undirected()):  # a tree starts with no crossing
        layers[depth[node]].append(node)
    return links, [layers[k] for k in sorted(layers)], chains


def _untangled(links: nx.DiGraph, layers: Layers) -> Layers:
    """Sort each layer by the mean place of its neighbours, and keep the fewest crossings."""
    seen = [layers]
    for sweep in range(_SWEEPS):
        layers = [list(layer) for layer in layers]
        place = {v: (i + 0.5) / len(layer) for layer in layers for i, v in enumerate(layer)}
        neighbours = links.succ if sweep % 2 else links.pred
        for layer in reversed(layers) if sweep % 2 else layers:
            pull = {v: np.mean([place[u] for u in neighbours[v] or [v]]) for v in layer}
            layer.sort(key=pull.__getitem__)
            place |= {v: (i + 0.5) / len(layer) for i, v in enumerate(layer)}
        seen.append(layers)
    return min(seen, key=lambda own: _crossings(links, own))


def _crossings(links: nx.DiGraph, layers: Layers) -> int:
    place, total = {v: i for layer in layers for i, v in enumerate(layer)}, 0
    for layer in layers[:-1]:
        tops, bottoms = np.array([(place[u], place[v]) for u, v in links.out_edges(layer)]).T
        total += int(((tops[:, None] < tops) & (bottoms[:, None] > bottoms)).sum())
    return total


def _placed(
    links: nx.DiGraph, layers: Layers, chains: Mapping[Arc, list], sizes: Mapping
) -> Layout:
    """Lay one connected graph out from the top down."""
    wide, tall = defaultdict(float), defaultdict(float)
    for node, (width, height) in sizes.items():
        wide[node] = max(width, min(_PORT_SPACE * (links.in_degree[node] + 1), _WIDEST_FAN))
        tall[node] = height
    x = _spread(links, layers, wide)
    for chain in chains.values():
        _straighten(chain[1:-1], layers, x, wide)
    band: dict[Hashable, tuple[float, float]] = {}
    top = 0.0
    for layer in layers:
        bottom = top + max(tall[v] for v in layer)
        band |= dict.fromkeys(layer, (top, bottom))
        slant = max((abs(x[u] - x[v]) for u, v in links.out_edges(layer)), default=0)
        top = bottom + min(28 + 0.2 * slant, 130)

    def port(node: Hashable, other: Hashable, neighbours: Mapping) -> float:
        ranked = sorted(neighbours[node], key=x.__getitem__)
        step = min(wide[node] / (len(ranked) + 1), 2 * _PORT_SPACE)
        return x[node] + step * (ranked.index(other) - (len(ranked) - 1) / 2)

    routes = {}
    for (parent, child), chain in chains.items():
        stops = []
        for u, v in pairwise(chain):
            stops += [(port(u, v, links.succ), band[u][1]), (port(v, u, links.pred), band[v][0])]
        start = (stops[0][0], (sum(band[parent]) + tall[parent]) / 2)
        end = (stops[-1][0], (sum(band[child]) - tall[child]) / 2)
        routes[parent, child] = _curve([start, *stops, end])
    boxes = {v: np.array([(x[v], sum(band[v]) / 2), (wide[v], tall[v])]) for v in sizes}
    return Layout(boxes, routes, np.array([max(x[v] + wide[v] / 2 for v in x), bottom]))


def _spread(links: nx.DiGraph, layers: Layers, wide: Mapping) -> dict[Hashable, float]:
    """Move nodes towards their neighbours, as far as their order and widths allow."""
    x: dict[Hashable, float] = {}
    offsets = []
    for layer in layers:
        steps = [(wide[u] + wide[v]) / 2 + _SPACE for u, v in pairwise(layer)]
        offsets.append(np.cumsum([0.0, *steps]))
        x |= dict(zip(layer, offsets[-1] - offsets[-1].mean(), strict=True))
    for sweep in range(_SWEEPS if len(layers) > 1 else 0):
        for layer, offset in list(zip(layers, offsets, strict=True))[:: -1 if sweep % 2 else 1]:
            wanted = [np.mean([x[u] for u in nx.all_neighbors(links, v)]) for v in layer]
            x |= dict(zip(layer, isotonic_regression(wanted - offset).x + offset, strict=True))
    left = min(x[v] - wide[v] / 2 for v in x)
    return {v: place - left for v, place in x.items()}


def _straighten(waypoints: list, layers: Layers, x: dict, wide: Mapping) -> None:
    """Put a long arc's waypoints on one line, if their neighbours leave room for it."""
    if len(waypoints) < 2:
        return
    low, high, own = 0.0, math.inf, set(waypoints)
    for layer in layers:
        for u, v in pairwise(layer):
            if v in own:
                low = max(low, x[u] + wide[u] / 2 + _SPACE)
            elif u in own:
                high = min(high, x[v] - wide[v] / 2 - _SPACE)
    if low <= high:
        x |= dict.fromkeys(own, np.clip(np.median([x[v] for v in waypoints]), low, high))


def _curve(stops: list[tuple[float, float]]) -> np.ndarray:
    points = [stops[0]]
    for (x0, y0), (x1, y1) in pairwise(stops):
        points += [(x0, 0.6 * y0 + 0.4 * y1), (x1, 0.6 * y0 + 0.4 * y1), (x1, y1)]
    return np.array(points)


def _turned(layout: Layout) -> Layout:
    return Layout(
        {node: box[:, ::-1] for node, box in layout.boxes.items()},
        {arc: route[:, ::-1] for arc, route in layout.routes.items()},
        layout.size[::-1],
    )


def _packed(pieces: list[Layout], aspect: float) -> Layout:
    """Put separate pieces on shelves, from left to right."""
    space = 1.5 * _SPACE
    area = sum(np.prod(piece.size + space) for piece in pieces)
    limit = max(math.sqrt(area * aspect), *(piece.size[0] for piece in pieces))
    boxes: dict[str, np.ndarray] = {}
    routes: dict[Arc, np.ndarray] = {}
    corner, size = np.zeros(2), np.zeros(2)
    for piece in pieces:
        if corner[0] + piece.size[0] > limit:
            corner = np.array([0, size[1] + space])
        boxes |= {v: np.array([box[0] + corner, box[1]]) for v, box in piece.boxes.items()}
        routes |= {arc: route + corner for arc, route in piece.routes.items()}
        size = np.maximum(size, corner + piece.size)
        corner[0] += piece.size[0] + space
    return Layout(boxes, routes, size)
