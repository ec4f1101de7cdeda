"""The picture of a network."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Circle, FancyBboxPatch, PathPatch, Polygon
from matplotlib.path import Path
from matplotlib.text import Text
from scipy.spatial.distance import cdist

from bnlearn_clr._base.messages import unknown
from bnlearn_clr.plots._layout import Layout, arrange
from bnlearn_clr.plots._style import BLUE, GREY, INK, RED, new_axes, shortened

_FONT = 10.0
_NOTE_FONT, _NOTE_HEIGHT = 8.5, 15.0
_MARGIN = 10.0
_HEAD, _BADGE = 6.0, 6.0
_MOST_CHILDREN, _MOST_PARENTS = 8, 12
_MOST_ZOOM = 1.4
_PAGE_ASPECT = 1.1  # pages scroll down more easily than across
_CHILD, _PARENT = "#fdf0cf", "#d9f0e6"
_SIGN_COLOURS = {1: BLUE, -1: RED, 0: GREY}
_SIGNS = {"+": 1, "1": 1, "+1": 1, "-": -1, "-1": -1}


def plot_network(model: Any, *, target: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw a fitted classifier or a `Network`, with the signs on its arcs.

    `target` is the node to stress; a classifier's is its class. Where it has more than eight
    children, or twelve parents, they are shaded in place of arcs that would hide the rest.
    """
    if ax is None:
        picture = Picture.of(model, target)
        ax = new_axes(picture.inches)
    else:
        picture = Picture.of(model, target, ax.bbox.width / ax.bbox.height)
    picture.draw(ax)
    return ax


@dataclass(frozen=True)
class Picture:
    """`shades` stand for arcs that `graph` lacks. `marked` has the signs that no arc carries."""

    graph: nx.DiGraph
    layout: Layout
    target: str | None
    shades: dict[str, str]
    marked: dict[str, int]

    @classmethod
    def of(cls, model: Any, target: str | None, aspect: float = _PAGE_ASPECT) -> "Picture":
        network = getattr(model, "network_", model)
        if not hasattr(network, "to_networkx"):
            raise TypeError(f"model must be a fitted classifier or a Network, not {model!r}.")
        graph = network.to_networkx()
        target = getattr(model, "class_name_", None) if target is None else target
        if target is not None and target not in graph:
            raise unknown("node", target, graph)
        shades, marked = ({}, {}) if target is None else _trade_arcs_for_shades(graph, target)
        ties = graph.to_undirected()
        marked |= {
            column: sign
            for column, sign in _column_signs(model, graph).items()
            if ties.get_edge_data(column, model.class_name_, {}).get("sign") != sign
        }
        sizes = {node: (_width(_label(node), _FONT) + 14, 2 * _FONT) for node in graph}
        return cls(graph, arrange(graph, sizes, aspect, target), target, shades, marked)

    @property
    def notes(self) -> list[str]:
        name, used = _label(self.target), self.shades.values()
        notes = {
            f"Yellow: children of {name}. The arcs to them are not drawn.": _CHILD in used,
            f"Green: parents of {name}. The arcs from them are not drawn.": _PARENT in used,
            f"A sign on a column: whether {name} rises or falls with it.": self.marked,
        }
        return [note for note, applies in notes.items() if applies]

    @property
    def size(self) -> np.ndarray:
        """Width and height in points, at which the text has its intended size."""
        width, height = self.layout.size
        width = max([width, *(_width(note, _NOTE_FONT) for note in self.notes)])
        return np.array([width, height + _NOTE_HEIGHT * len(self.notes)]) + 2 * _MARGIN

    @property
    def inches(self) -> tuple[float, float]:
        return self.size[0] / 72, self.size[1] / 72

    def draw(self, ax: Axes) -> None:
        tracks = {arc: _track(route) for arc, route in self.layout.routes.items()}
        for arc, route in self.layout.routes.items():
            sign = self.graph.edges[arc]["sign"]
            _arrow(ax, route, sign)
            if sign:
                others = [track for other, track in tracks.items() if other != arc]
                _badge(ax, _clearest(tracks[arc], others), sign)
        for node, (centre, size) in self.layout.boxes.items():
            self._box(ax, node, centre, size)
        middle = self.layout.size[0] / 2
        for line, note in enumerate(self.notes, 1):
            place = (middle, self.layout.size[1] + _NOTE_HEIGHT * line)
            ax.add_artist(_ScaledText(place, note, _NOTE_FONT, INK))
        frame = np.array([ax.bbox.width, ax.bbox.height]) * 72 / ax.figure.dpi
        half_width, half_height = np.maximum(self.size, frame / _MOST_ZOOM) / 2
        centre_y = self.size[1] / 2 - _MARGIN
        ax.set_xlim(middle - half_width, middle + half_width)
        ax.set_ylim(centre_y + half_height, centre_y - half_height)
        ax.set_aspect("equal")
        ax.set_axis_off()

    def _box(self, ax: Axes, node: str, centre: np.ndarray, size: np.ndarray) -> None:
        is_target = node == self.target
        fill = INK if is_target else self.shades.get(node, "white")
        left, top = centre - size / 2
        style = "round,pad=0,rounding_size=5"
        box = FancyBboxPatch((left, top), size[0], size[1], style, fc=fill, ec=INK, lw=0.8)
        ax.add_artist(box)
        ax.add_artist(_ScaledText(centre, _label(node), _FONT, "white" if is_target else INK))
        if node in self.marked:
            _badge(ax, (left + size[0] - 1, top + 1), self.marked[node])


class _ScaledText(Text):
    """Text whose size is in data units, so that it fits its box in axes of any size."""

    def __init__(self, place: Any, text: str, size: float, colour: str) -> None:
        super().__init__(place[0], place[1], text, color=colour, parse_math=False, usetex=False)
        self.set(ha="center", va="center_baseline", size=size, zorder=4, in_layout=False)
        self._data_size = size

    def draw(self, renderer: Any) -> None:
        (left, _), (right, _) = self.get_transform().transform([(0, 0), (self._data_size, 0)])
        self.get_fontproperties().set_size((right - left) / renderer.points_to_pixels(1))
        super().draw(renderer)


def _trade_arcs_for_shades(graph: nx.DiGraph, target: str) -> tuple[dict, dict[str, int]]:
    """Remove the target's arcs where they are many. Return the shades, and the signs removed."""
    shades, signs = {}, {}
    for neighbours, most, shade in (
        (graph.succ[target], _MOST_CHILDREN, _CHILD),
        (graph.pred[target], _MOST_PARENTS, _PARENT),
    ):
        for node in list(neighbours) if len(neighbours) > most else ():
            shades[node], signs[node] = shade, neighbours[node]["sign"]
            graph.remove_edges_from([(target, node), (node, target)])
    return shades, {node: sign for node, sign in signs.items() if sign}


def _label(node: object) -> str:
    return shortened(node, 28)


def _width(text: str, size: float) -> float:
    """A generous guess, since a browser may draw the text in a font of its own."""
    ems = (
        1.0 if ord(c) > 0x2000 or c in "mwMW@%" else 0.36 if c in "iljtf.,:;'() " else 0.68
        for c in text
    )
    return size * sum(ems)


def _column_signs(model: Any, graph: nx.DiGraph) -> dict[str, int]:
    signs = {}
    for key, value in (getattr(model, "monotone", None) or {}).items():
        if isinstance(key, Integral):
            key = model.feature_names_in_[key] if hasattr(model, "feature_names_in_") else f"x{key}"
        if key in graph and str(value) in _SIGNS:
            signs[key] = _SIGNS[str(value)]
    return signs


def _track(route: np.ndarray) -> np.ndarray:
    """Points along a route."""
    t = np.linspace(0, 1, 12)[:, None]
    blend = np.hstack([(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3])
    return np.vstack([blend @ route[k : k + 4] for k in range(0, len(route) - 1, 3)])


def _clearest(track: np.ndarray, others: list[np.ndarray]) -> np.ndarray:
    """The point for an arc's sign: clear of its ends and of other arcs, and near its middle."""
    ends = cdist(track, track[[0, -1]]) - [_BADGE, _BADGE + _HEAD]
    room = cdist(track, np.vstack(others)).min(axis=1) if others else np.inf
    merit = np.minimum(room, 3 * _BADGE) + 3 * np.minimum(ends - 3, 0).sum(axis=1)
    return track[np.argmax(merit - 0.01 * np.abs(ends[:, 0] - ends[:, 1]))]


def _arrow(ax: Axes, route: np.ndarray, sign: int) -> None:
    colour, base, tip = _SIGN_COLOURS[sign], route[-4], route[-1]
    side = 0.42 * (tip - base)[::-1] * [1, -1]
    line = Path(route[:-3], [Path.MOVETO, *[Path.CURVE4] * (len(route) - 4)])
    ax.add_artist(PathPatch(line, fill=False, ec=colour, lw=1.3 if sign else 0.9))
    ax.add_artist(Polygon([tip, base + side, base - side], fc=colour, lw=0))


def _badge(ax: Axes, place: Any, sign: int) -> None:
    colour = _SIGN_COLOURS[sign]
    ax.add_artist(Circle(tuple(place), _BADGE, fc=colour, ec="white", lw=0.8, zorder=3))
    ax.add_artist(_ScaledText(place, "+" if sign > 0 else "\N{MINUS SIGN}", _FONT, "white"))
