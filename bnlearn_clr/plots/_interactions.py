"""An interaction as a map of colours, over its columns' real axes."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import PolyCollection
from matplotlib.colors import CenteredNorm, LinearSegmentedColormap
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from scipy.ndimage import maximum_filter1d

from bnlearn_clr.plots._ruler import Ruler
from bnlearn_clr.plots._style import (
    FALLS,
    RISES,
    add_heading,
    letters_along,
    literal,
    wrap_axis_labels,
    wrapped,
)
from bnlearn_clr.plots._terms import INTERVAL, TermCurves

_NO_ROWS, _UNSURE, _SURE = "#dcdcdc", "#9aa3ab", "black"
_COLOURS = LinearSegmentedColormap.from_list("effect", [FALLS, "white", RISES], 255)
_MOST_PANELS = 4
_ALL_DOTS, _LARGEST_DOT = 1200.0, 130.0  # areas, in square points
_MOST_VECTORS = 200  # more cells or dots than this would swell an SVG, and go in it as an image


def draw_interaction(ax: Axes, term: TermCurves, least_reach: float) -> None:
    """Draw the class that it moves most. Further columns are held at up to four configurations.

    The colours span at least `least_reach` each side of 0, so that a weak term looks weak.
    """
    columns = [variable.name for variable in term.variables]
    term = term.strongest_curves(1).transposed(_axis_order(term))
    effect = np.ma.masked_array(term.values[0, 0], ~_near_rows(term))
    reach = max(np.abs(effect.filled(0)).max(), least_reach) or 1.0
    colours = ScalarMappable(CenteredNorm(0, reach), _COLOURS.with_extremes(bad=_NO_ROWS))
    rulers = _ruler(term, 0), _ruler(term, 1)
    panels = _panels(ax, term) if effect.ndim > 2 else [(ax, 0)]
    for panel, configuration in panels:
        _draw_cells(
            panel, effect.reshape(*effect.shape[:2], -1)[..., configuration], rulers, colours
        )
        _draw_dots(panel, term, configuration, rulers)
        if not term.variables[1].edges and not term.variables[1].ordered:
            panel.invert_yaxis()
    for panel, _ in panels[:-1]:
        panel.set(xlabel="", xticks=[])
    bar = ax.figure.colorbar(colours, ax.inset_axes((1.03, 0, 0.04, 1)))
    bar.set_label(wrapped(term.unit, letters_along(ax, "y", "small")), fontsize="small")
    bar.ax.tick_params(labelsize="small")
    dots = {_UNSURE: "rows"} | ({_SURE: f"{INTERVAL} excludes 0"} if term.has_intervals else {})
    key: list[Any] = [(Line2D([], [], ls="", marker="o", ms=4, c=c), dots[c]) for c in dots]
    key += [(Patch(fc=_NO_ROWS), "no rows")] if effect.mask.any() else []
    title = " * ".join(map(literal, columns))
    remark = f", for {term.curves[0]} only" if term.n_curves > 1 else ""
    add_heading(ax, title + remark, key)
    for panel, _ in panels:
        wrap_axis_labels(panel)


def _axis_order(term: TermCurves) -> list[int]:
    """Numbers and many states first. Names read better down the side than along the foot."""
    variables = term.variables
    order = sorted(
        range(len(variables)), key=lambda k: (not variables[k].edges, -variables[k].size)
    )
    return order if variables[order[0]].edges else [order[1], order[0], *order[2:]]


def _ruler(term: TermCurves, axis: int) -> Ruler:
    variable = term.variables[axis]
    if variable.edges:
        return Ruler.of_numbers(variable, term.rows_of(axis))
    return Ruler.of_names(variable, term.order(axis))


def _near_rows(term: TermCurves) -> np.ndarray:
    """The cells that hold rows, or that fine bins put beside such a cell.

    The others are extrapolated, often to extremes that would draw the eye from what the rows say.
    """
    near = term.rows > 0
    for axis, variable in enumerate(term.variables):
        if variable.edges:
            bins = np.moveaxis(near, axis, 0)[: variable.n_levels]
            bins[:] = maximum_filter1d(bins, 1 + 2 * (len(bins) // 12), axis=0, mode="constant")
    return near


def _panels(ax: Axes, term: TermCurves) -> list[tuple[Axes, int]]:
    """Axes for a few configurations of the further columns, by flat index, spread over the rows."""
    rows = term.rows.sum(axis=(0, 1))
    flat = np.arange(rows.size)
    if rows.size > _MOST_PANELS:
        middles = (np.arange(_MOST_PANELS) + 0.5) / _MOST_PANELS
        flat = np.unique(np.searchsorted(rows.cumsum(), middles * rows.sum()))
    ax.set_axis_off()
    panels, height = [], 1 / len(flat)
    for k, configuration in enumerate(flat, 1):
        panel = ax.inset_axes((0, 1 - k * height, 1, height - 0.06))
        held = zip(term.variables[2:], np.unravel_index(configuration, rows.shape), strict=True)
        title = ", ".join(f"{literal(v.name)}: {literal(v.states[code])}" for v, code in held)
        panel.set_title(wrapped(title, letters_along(ax, "x", "small")), fontsize="small", pad=2)
        panels.append((panel, configuration))
    return panels


def _draw_cells(
    ax: Axes, effect: np.ndarray, rulers: tuple[Ruler, Ruler], colours: ScalarMappable
) -> None:
    (across, up), (i, j) = rulers, np.indices(effect.shape).reshape(2, -1)
    corners = np.stack([across.spans[i][:, [0, 1, 1, 0]], up.spans[j][:, [0, 0, 1, 1]]], axis=-1)
    cells = PolyCollection(
        list(corners), array=effect.ravel(), cmap=colours.cmap, norm=colours.norm
    )
    cells.set(edgecolor="face", linewidth=0.3, rasterized=effect.size > _MOST_VECTORS)
    ax.add_collection(cells, autolim=False)
    across.apply(ax.xaxis)
    up.apply(ax.yaxis)
    ax.grid(False)


def _draw_dots(ax: Axes, term: TermCurves, configuration: int, rulers: tuple[Ruler, Ruler]) -> None:
    """A dot's area is its cell's rows."""
    rows = term.rows.reshape(*term.rows.shape[:2], -1)
    i, j = np.nonzero(rows[..., configuration])
    if not len(i):
        return
    _, lower, upper = term.values.reshape(3, *rows.shape)[:, i, j, configuration]
    area = min(_ALL_DOTS / term.rows.sum(), _LARGEST_DOT / term.rows.max())
    points = rulers[0].places[i], rulers[1].places[j], area * rows[i, j, configuration] + 0.7
    colours = np.where((lower > 0) | (upper < 0), _SURE, _UNSURE)
    ax.scatter(*points, c=colours, linewidth=0, rasterized=len(i) > _MOST_VECTORS)
