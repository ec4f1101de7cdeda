"""Drawing boxes and the links between them. Lengths are in points, and y grows downwards."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Circle, FancyBboxPatch, PathPatch, Polygon, Rectangle
from matplotlib.path import Path
from matplotlib.text import Text
from scipy.spatial.distance import cdist

from bnlearn_clr._core.wording import one_line
from bnlearn_clr.plots._layout import Arrangement
from bnlearn_clr.plots._style import FALLS, GREY, INK, RISES, percent_label

_FONT = 10.0
_NOTE_FONT, _NOTE_HEIGHT = 8.5, 13.0
_MARGIN = 10.0
_BADGE = 6.0
_BAR_WIDTH = 34.0
_MOST_ZOOM = 1.4
_BAR_COLOUR = "#fbe3a8"


@dataclass(frozen=True)
class LinkStyle:
    """How a route is drawn. One that is no arc of the network is dashed, and has no head."""

    colour: str
    width: float = 0.9
    alpha: float = 1.0
    sign: int = 0
    is_arc: bool = True


@dataclass(frozen=True)
class Picture:
    """`importances` are shown as bars inside their nodes' boxes. `marked` has the signs that no
    link carries. `muted` nodes are grey."""

    layout: Arrangement
    links: dict[tuple[str, str], LinkStyle]
    target: str | None
    importances: dict[str, float]
    marked: dict[str, int]
    muted: set[str]
    notes: list[str]

    @property
    def size(self) -> np.ndarray:
        """Width and height, at which the text has its intended size."""
        width, height = self.layout.size
        lines = [*self.notes, *self.layout.headings]
        width = max([width, *(_width(line, _NOTE_FONT) * 0.92 for line in lines)])
        below = _NOTE_HEIGHT * (len(self.notes) + 0.5) if self.notes else 0
        return np.array([width, height + below]) + 2 * _MARGIN

    @property
    def inches(self) -> tuple[float, float]:
        return self.size[0] / 72, self.size[1] / 72

    def draw(self, ax: Axes) -> None:
        tracks = {ends: _track(route) for ends, route in self.layout.routes.items()}
        for ends, link in self.links.items():
            _link(ax, self.layout.routes[ends], link)
            if link.sign:
                others = [track for other, track in tracks.items() if other != ends]
                _badge(ax, _clearest(tracks[ends], others), link.sign)
        for node, (centre, size) in self.layout.boxes.items():
            self._box(ax, node, centre, size)
        lines = dict(self.layout.headings)
        for number, note in enumerate(self.notes, 1):
            lines[note] = self.layout.size[1] + _NOTE_HEIGHT * (number + 0.3)
        for line, y in lines.items():
            ax.add_artist(_ScaledText((0, y), line, _NOTE_FONT, INK, "left"))
        frame = np.array([ax.bbox.width, ax.bbox.height]) * 72 / ax.figure.dpi
        half_width, half_height = np.maximum(self.size, frame / _MOST_ZOOM) / 2
        x, y = self.size / 2 - _MARGIN
        ax.set_xlim(x - half_width, x + half_width)
        ax.set_ylim(y + half_height, y - half_height)
        ax.set_aspect("equal")
        ax.set_axis_off()

    def _box(self, ax: Axes, node: str, centre: np.ndarray, size: np.ndarray) -> None:
        (left, top), (width, height) = centre - size / 2, size
        edge = GREY if node in self.muted else INK
        fill, ink = (INK, "white") if node == self.target else ("white", edge)
        style = "round,pad=0,rounding_size=4"
        ax.add_artist(FancyBboxPatch((left, top), width, height, style, fc=fill, ec=edge, lw=0.8))
        if node in self.importances:
            importance = self.importances[node]
            length = (width - 4) * importance / max(self.importances.values())
            ax.add_artist(Rectangle((left + 2, top + 2), length, height - 4, fc=_BAR_COLOUR))
            ax.add_artist(_ScaledText((left + 7, centre[1]), one_line(node), _FONT, ink, "left"))
            place = (left + width - 6, centre[1])
            ax.add_artist(_ScaledText(place, percent_label(importance), _NOTE_FONT, ink, "right"))
        else:
            ax.add_artist(_ScaledText(centre, one_line(node), _FONT, ink))
        if node in self.marked:
            _badge(ax, (left + width - 1, top + 1), self.marked[node])


class _ScaledText(Text):
    """Text whose size is in data units, so that it fits its box in axes of any size."""

    def __init__(self, place: Any, text: str, size: float, colour: str, ha: str = "center") -> None:
        super().__init__(place[0], place[1], text, color=colour, parse_math=False, usetex=False)
        self.set(ha=ha, va="center_baseline", size=size, zorder=4, in_layout=False)
        self._data_size = size

    def draw(self, renderer: Any) -> None:
        (left, _), (right, _) = self.get_transform().transform([(0, 0), (self._data_size, 0)])
        self.get_fontproperties().set_size((right - left) / renderer.points_to_pixels(1))
        super().draw(renderer)


def box_size(node: str, with_bar: bool = False) -> tuple[float, float]:
    return _width(one_line(node), _FONT) + 14 + _BAR_WIDTH * with_bar, 1.9 * _FONT


def _width(text: str, size: float) -> float:
    """A generous guess, since a browser may draw the text in a font of its own."""
    ems = (
        1.0 if ord(c) > 0x2000 or c in "mwMW@%" else 0.36 if c in "iljtf.,:;'() " else 0.68
        for c in text
    )
    return size * sum(ems)


def _track(route: np.ndarray) -> np.ndarray:
    """Points along a route."""
    t = np.linspace(0, 1, 12)[:, None]
    blend = np.hstack([(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3])
    return np.vstack([blend @ route[k : k + 4] for k in range(0, len(route) - 1, 3)])


def _clearest(track: np.ndarray, others: list[np.ndarray]) -> np.ndarray:
    """The point for an arc's sign: clear of its ends and of other arcs, and near its middle."""
    ends = cdist(track, track[[0, -1]]) - [_BADGE, 2 * _BADGE]
    room = cdist(track, np.vstack(others)).min(axis=1) if others else np.inf
    merit = np.minimum(room, 3 * _BADGE) + 3 * np.minimum(ends - 3, 0).sum(axis=1)
    return track[np.argmax(merit - 0.01 * np.abs(ends[:, 0] - ends[:, 1]))]


def _link(ax: Axes, route: np.ndarray, link: LinkStyle) -> None:
    points = route[:-3] if link.is_arc else route
    line = Path(points, [Path.MOVETO, *[Path.CURVE4] * (len(points) - 1)])
    dashes = "-" if link.is_arc else (0, (4 / link.width, 2.5 / link.width))
    colour = (link.colour, link.alpha)
    ax.add_artist(PathPatch(line, fill=False, ec=colour, lw=link.width, ls=dashes))
    if link.is_arc:
        base, tip = route[-4], route[-1]
        side = (0.32 + 0.11 * link.width) * (tip - base)[::-1] * [1, -1]
        ax.add_artist(Polygon([tip, base + side, base - side], fc=colour, lw=0))


def _badge(ax: Axes, place: Any, sign: int) -> None:
    colour = RISES if sign > 0 else FALLS
    ax.add_artist(Circle(tuple(place), _BADGE, fc=colour, ec="white", lw=0.8, zorder=3))
    ax.add_artist(_ScaledText(place, "+" if sign > 0 else "\N{MINUS SIGN}", _FONT, "white"))
