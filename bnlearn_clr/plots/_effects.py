"""Pictures of a classifier's terms: which to draw, how large, and on what scale."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bnlearn_clr._core.messages import unknown
from bnlearn_clr._data.knowledge import checks
from bnlearn_clr.plots._interactions import draw_interaction
from bnlearn_clr.plots._main_effects import Limits, draw_main_effect, listed_states
from bnlearn_clr.plots._ruler import Ruler, is_numeric, state_name
from bnlearn_clr.plots._style import (
    COLOURS,
    chart,
    list_inches,
    longest_line,
    new_figure,
    wrap_axis_labels,
)
from bnlearn_clr.plots._terms import TermCurves, columns_of, effects_of, ranked_terms, read_terms

_WIDTH, _HEIGHT = 4.6, 3.5
_RARE = 0.05  # of the rows, at each end of an effect, do not set the common scale
_MOST_STRETCH = 2.5  # a scale that is less than this much wider would look like the others


def plot_effect(model: Any, term: Any, *, label: Any = None, ax: Axes | None = None) -> Axes:
    """Draw one term of `model.effects()`: a column, or an interaction such as `"age * dose"`.

    A number is drawn on its real axis, with a band for the 90% interval and grey bars for the
    training rows. `label` is the class whose log-odds are drawn.
    """
    [chosen] = read_terms(model, _named(model, [term]), label)
    ax = new_figure(inches(chosen)).add_subplot() if ax is None else ax
    draw_term(ax, chosen)
    return ax


def plot_effects(
    model: Any, terms: Sequence[Any] | None = None, *, label: Any = None, n: int = 12
) -> Figure:
    """Draw `terms`, or else the `n` strongest, on a common scale. Return the new figure."""
    wanted = (
        ranked_terms(model)[: checks.whole(n, "n", 1)] if terms is None else _named(model, terms)
    )
    if not wanted:
        raise ValueError("There is no effect to draw: no term was named, or none moves the class.")
    chosen = with_common_classes(read_terms(model, wanted, label))
    across = 2 if len(chosen) == 4 else min(len(chosen), 3)
    heights = [
        max(inches(term)[1] for term in chosen[first : first + across])
        for first in range(0, len(chosen), across)
    ]
    figure, scale = new_figure((_WIDTH * across, sum(heights))), common_scale(chosen)
    # Subfigures, so that one panel's long labels do not narrow the panels above and below it.
    cells = figure.subfigures(len(heights), across, squeeze=False, height_ratios=heights)
    for cell, term in zip(cells.flat, chosen, strict=False):
        draw_term(cell.add_subplot(), term, scale)
    return figure


def _named(model: Any, names: Sequence[Any]) -> list[Any]:
    """An interaction's columns may come in any order, joined by " * " or as a tuple."""
    by_name = {term.name: term for term in effects_of(model).all[1:]}
    by_columns = {frozenset(columns_of(term)): term for term in by_name.values()}
    chosen = []
    for name in [names] if isinstance(names, str) else names:
        columns = name if isinstance(name, tuple | list) else str(name).split(" * ")
        term = by_name.get(str(name)) or by_columns.get(frozenset(columns))
        if term is None:
            raise unknown("term", name, by_name)
        chosen.append(term)
    return chosen


def with_common_classes(terms: Sequence[TermCurves]) -> list[TermCurves]:
    """Panels that cannot show every class all show the same, so that a colour has one meaning."""
    shown = list(terms)
    for is_map, most in ((False, len(COLOURS)), (True, 1)):
        crowded = {
            place: term
            for place, term in enumerate(terms)
            if (len(term.variables) > 1) == is_map and len(term.curves) > most
        }
        sizes = np.sum([term.sizes for term in crowded.values()], axis=0)
        for place, term in crowded.items():
            shown[place] = term.strongest_curves(most, sizes)
    return shown


def draw_term(ax: Axes, term: TermCurves, scale: Limits | None = None) -> None:
    """`scale` is the range that other panels use. A term that needs more says so."""
    if len(term.variables) > 1:
        draw_interaction(chart(ax), term, 0 if scale is None else max(np.abs(scale)) / 2)
        return
    limits = _range([term.values, scale or ()])
    margin = 0.05 * np.ptp(limits) if np.ptp(limits) > 1e-6 else 1.0
    remark = "" if scale in (None, limits) else "on a wider scale"
    draw_main_effect(chart(ax), term, (limits[0] - margin, limits[1] + margin), remark)
    wrap_axis_labels(ax)


def inches(term: TermCurves) -> tuple[float, float]:
    words = 0.012 * max(len(term.name + term.unit) - 90, 0)  # room for a wrapped title and unit
    if len(term.variables) > 1:
        names = [
            [*Ruler.of_names(variable, term.order(axis)).ticks.values()]
            for axis, variable in enumerate(term.variables)
            if not variable.edges
        ]
        slanted = 0.04 * max(longest_line(name for axis in names for name in axis) - 14, 0)
        height = max([_HEIGHT * 1.1, *(1.2 + list_inches(axis, 0) for axis in names)]) + slanted
        return _WIDTH, height * (1 if len(term.variables) == 2 else 1.35) + words
    if is_numeric(variable := term.variables[0]):
        return _WIDTH, _HEIGHT + words
    line = 0.2 + 0.035 * (min(len(term.curves), len(COLOURS)) - 1)
    return _WIDTH, 1.5 + words + list_inches(
        [state_name(variable, k) for k in listed_states(term)], line
    )


def common_scale(terms: Sequence[TermCurves]) -> Limits:
    """The range of the main effects, but for any whose rare states would flatten all the others."""
    mains = [term for term in terms if len(term.variables) == 1]
    usual = _range([_without_rare_ends(term) for term in mains])
    most = _MOST_STRETCH * np.ptp(usual)
    return _range([usual, *(t.values for t in mains if np.ptp(_range([t.values])) <= most)])


def _without_rare_ends(term: TermCurves) -> np.ndarray:
    weights = np.broadcast_to(term.rows + 1e-12, term.values.shape)
    known = ~np.isnan(term.values)
    levels = [_RARE / len(term.curves), 1 - _RARE / len(term.curves)]
    return np.quantile(term.values[known], levels, weights=weights[known], method="inverted_cdf")


def _range(parts: Sequence[Any]) -> Limits:
    """It holds 0. A model with no intervals has NaN in their place."""
    values = np.concatenate([[0.0], *map(np.ravel, parts)])
    return float(np.nanmin(values)), float(np.nanmax(values))
