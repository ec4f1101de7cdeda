"""What one column adds to the log-odds, how sure that is, and where the rows lie."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from bnlearn_clr.plots._ruler import Ruler, is_numeric, state_name
from bnlearn_clr.plots._style import (
    COLOURS,
    DIVIDE,
    FAINT,
    GREY,
    ROWS,
    add_heading,
    literal,
    percent_label,
    round_ticks,
    series_style,
    signed_label,
)
from bnlearn_clr.plots._terms import INTERVAL, TermCurves

Limits = tuple[float, float]

_MOST_STATES = 20
_STRIP = 0.18  # the part of the axes that shows the rows
_N_BARS = 40
_SPIKE = 0.2  # a bin with more of the rows than this may have its bar cut short, and labelled


def draw_main_effect(ax: Axes, term: TermCurves, scale: Limits, remark: str) -> None:
    shown, variable = term.strongest_curves(len(COLOURS)), term.variables[0]
    draw = _draw_numbers if is_numeric(variable) else _draw_states
    handles, remarks = draw(ax, shown, scale), [remark]
    if len(shown.curves) < term.n_curves:
        remarks.append(f"{len(shown.curves)} of {term.n_curves} classes")
    if draw is _draw_states and variable.size > _MOST_STATES:
        remarks.append(f"{len(ax.get_yticks())} commonest of {variable.size:,}")
    key = list(zip(handles, shown.curves, strict=True)) if len(handles) > 1 else []
    if term.has_intervals:
        colour = GREY if key else COLOURS[0]
        if draw is _draw_numbers and variable.edges:
            key.append((Patch(fc=colour, alpha=0.25), INTERVAL))
        else:
            key.append((Line2D([], [], color=colour, linewidth=1.2), INTERVAL))
    remark = "; ".join(filter(None, remarks))
    add_heading(ax, literal(variable.name) + (f" ({remark})" if remark else ""), key)


def _draw_numbers(ax: Axes, term: TermCurves, scale: Limits) -> list[Any]:
    """Bins are steps. A few numbers, a blank and special values are points."""
    ruler = Ruler.of_numbers(term.variables[0], term.rows)
    ruler.apply(ax.xaxis)
    n_bins, handles = 0 if term.variables[0].edges is None else ruler.n_along, []
    edges = np.r_[ruler.spans[0, 0], ruler.spans[:n_bins, 1]]
    at = ruler.scale.forward(ruler.places[n_bins:])
    slot = np.diff(ruler.scale.forward(ruler.spans[n_bins:])).min(initial=np.inf)
    for k, (effect, lower, upper) in enumerate(term.values.swapaxes(0, 1)):
        style = series_style(k, linestyle="none", markersize=5)
        colour = style["color"]
        points = ruler.scale.inverse(at + _dodge(k, len(term.curves)) * np.full(len(at), slot))
        ax.vlines(points, lower[n_bins:], upper[n_bins:], color=colour, linewidth=1.2)
        handle: Any = ax.plot(points, effect[n_bins:], **style)[0]
        if n_bins and term.has_intervals:
            shade = {"fill": True, "color": colour, "alpha": 0.2 / len(term.curves) ** 0.4, "lw": 0}
            ax.stairs(upper[:n_bins], edges, baseline=lower[:n_bins], **shade)
        if n_bins:
            handle = ax.stairs(
                effect[:n_bins], edges, baseline=None, color=colour, lw=1.8, zorder=2
            )
            earlier = term.values[0, :k, :n_bins]
            if (np.abs(earlier - effect[:n_bins]) < 0.01 * np.ptp(scale)).all(axis=1).any():
                handle.set_linestyle(":")  # or it would hide a curve that it lies on
        handles.append(handle)
    if term.rows.any():
        _draw_histogram(ax, ruler, term.rows / term.rows.sum(), n_bins)
    ax.axhline(0, color=GREY, linewidth=0.8, zorder=1)
    ax.set_yticks(*_ticks(scale), fontsize="small")
    ax.set_ylim(scale[0] - np.ptp(scale) * _STRIP / (1 - _STRIP), scale[1])
    ax.set_ylabel(term.unit, fontsize="small")
    ax.xaxis.grid(False)
    return handles


def _draw_histogram(ax: Axes, ruler: Ruler, proportions: np.ndarray, n_bins: int) -> None:
    """Bars along the foot of the axes, whose areas are the proportions of the rows."""
    ends, spikes = ruler.scale.forward(ruler.spans), proportions > _SPIKE
    if not n_bins:
        width = 0.6 * np.diff(ends).min()
        ends = np.add.outer(ruler.scale.forward(ruler.places), [-width / 2, width / 2])
    bars, heights = _densities(ends, proportions, n_bins)
    top = heights.max()
    if n_bins > 4:
        top = min(top, 2.5 * _densities(ends, proportions * ~spikes, n_bins)[1].max()) or top
    labelled = (spikes & (top < heights.max())) | (proportions > 2 * _SPIKE) | (n_bins <= 4)
    labelled[n_bins:] = True
    # A stretch that holds any rows at all stays visible.
    heights = 0.7 * _STRIP * np.clip(heights / top, 0.05 * (heights > 1e-9 * top), 1)
    (left, right), foot = ruler.scale.inverse(bars).T, ax.get_xaxis_transform()
    corners = np.stack([np.c_[left, left, right, right], np.outer(heights, [0, 1, 1, 0])], axis=-1)
    ax.add_collection(PolyCollection(list(corners), fc=ROWS, lw=0, transform=foot), autolim=False)
    style: dict[str, Any] = {"size": "x-small", "color": GREY, "va": "bottom"}
    for k in np.flatnonzero(labelled):
        x, side = (left[0], "left") if k == 0 and n_bins else (ruler.places[k], "center")
        y = heights[np.searchsorted(right, ruler.places[k])] + 0.005
        ax.text(x, y, f" {percent_label(proportions[k])} ", ha=side, transform=foot, **style)
    ax.text(-0.015, 0, "rows", ha="right", transform=ax.transAxes, **style)


def _densities(
    ends: np.ndarray, proportions: np.ndarray, n_bins: int
) -> tuple[np.ndarray, np.ndarray]:
    """The ends and heights of bars. Many bins are spread over bars of one width, or else a bin too
    narrow to see would be the tallest bar."""
    if n_bins > 4:
        edges = np.r_[ends[0, 0], ends[:n_bins, 1]]
        grid = np.linspace(edges[0], edges[-1], _N_BARS + 1)
        spread = np.diff(np.interp(grid, edges, np.r_[0, proportions[:n_bins].cumsum()]))
        ends = np.vstack([np.c_[grid[:-1], grid[1:]], ends[n_bins:]])
        proportions = np.r_[spread, proportions[n_bins:]]
    return ends, proportions / np.maximum(np.diff(ends)[:, 0], 0.01 * np.ptp(ends))


def listed_states(term: TermCurves) -> np.ndarray:
    """The codes of the commonest levels, and then of a blank and special values."""
    variable, order = term.variables[0], term.order(0)
    apart = np.arange(variable.n_levels, variable.size)
    common = np.argsort(-term.rows[order], kind="stable")[: max(_MOST_STATES - len(apart), 1)]
    return np.r_[order[np.sort(common)], apart]


def _draw_states(ax: Axes, term: TermCurves, scale: Limits) -> list[Any]:
    """A forest plot of the commonest states, with a blank and special values below a line."""
    variable, codes = term.variables[0], listed_states(term)
    places, handles = np.arange(len(codes)) + 0.4 * (codes >= variable.n_levels), []
    for k, (effect, lower, upper) in enumerate(term.values[..., codes].swapaxes(0, 1)):
        style, ys = series_style(k, linestyle="none"), places + _dodge(k, len(term.curves))
        ax.hlines(ys, lower, upper, color=style["color"], linewidth=1.2)
        handles += ax.plot(effect, ys, **style)
    if 0 < (n_levels := np.count_nonzero(codes < variable.n_levels)) < len(codes):
        ax.axhline(n_levels - 0.3, **DIVIDE)
    if len(term.curves) > 1:
        ax.hlines(places[1:] - 0.5, *scale, color=FAINT, linewidth=0.7)
    ax.axvline(0, color=GREY, linewidth=0.8, zorder=1)
    _draw_counts(ax, places, term.rows[codes])
    ax.set_xticks(*_ticks(scale), fontsize="small")
    ax.set_yticks(places, [state_name(variable, code) for code in codes], fontsize="small")
    ax.set_xlim(scale[0], scale[1] + np.ptp(scale) * _STRIP / (1 - _STRIP))
    ax.set_ylim(places[-1] + 0.6, -0.6)
    ax.set_xlabel(term.unit, fontsize="small")
    ax.yaxis.grid(False)
    return handles


def _draw_counts(ax: Axes, places: np.ndarray, rows: np.ndarray) -> None:
    side, starts = ax.get_yaxis_transform(), 1 - _STRIP * rows / (rows.max() or 1)
    ax.hlines(places, starts, 1, color=ROWS, linewidth=11, transform=side)
    style: dict[str, Any] = {"size": "x-small", "ha": "right"}
    for place, count in zip(places, rows, strict=True):
        text = f"{count:,.0f}" if count >= 10 else f"{count:.2g}"
        ax.text(0.99, place, text, va="center_baseline", transform=side, **style)
    ax.annotate("rows", (1, 0), (0, -7), ax.transAxes, "offset points", va="top", c=GREY, **style)


def _dodge(k: int, n: int) -> float:
    """How far to move the k-th of n marks from the middle of a slot of length 1."""
    return 0.7 * (k - (n - 1) / 2) / n


def _ticks(scale: Limits) -> tuple[np.ndarray, list[str]]:
    """None is beyond the scale, where the rows are drawn."""
    values = round_ticks(*scale, 8)
    return values, [signed_label(value) for value in values]
