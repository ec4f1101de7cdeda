"""Plots as SVG that can stand inside a page. Nothing here touches pyplot or a screen."""

import io
import re
import warnings
from collections.abc import Callable
from functools import partial
from html import escape
from typing import Any

from matplotlib import style
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

from bnlearn_clr.plots import _effects
from bnlearn_clr.plots._graph import picture_of
from bnlearn_clr.plots._importances import importances_inches, plot_importances
from bnlearn_clr.plots._terms import ranked_terms, read_terms

MOST_NODES = 100
"""A larger network would not be readable on a page."""

_STYLE = {
    "svg.fonttype": "none",
    "font.size": 10.5,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
}
_NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])


def to_svg(draw: Callable[..., object], inches: tuple[float, float], title: str) -> str:
    """Call `draw(ax=...)` on a new figure. `title` is for readers who cannot see it."""
    text = io.StringIO()
    # A fixed salt makes the ids, and so the page, the same from run to run.
    with style.context(["default", _STYLE, {"svg.hashsalt": title}]):
        figure = Figure(inches, layout="constrained")
        draw(ax=(ax := figure.add_subplot()))
        # matplotlib warns of glyphs that its fonts lack, but the browser draws the text.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            if key := ax.get_legend():  # it takes no room from the data
                figure.set_figheight(inches[1] + key.get_window_extent().height / figure.dpi)
            # `savefig` would draw everything twice.
            FigureCanvasSVG(figure).print_svg(text, metadata=_NO_METADATA)
    svg = text.getvalue().partition("<svg")[2]
    # Inside a page, this style rule would reach every element, and these ids would repeat.
    svg = re.sub(r"<style.*?</style>", "", svg, count=1, flags=re.DOTALL)
    svg = re.sub(r'<g id="[^"]*"', "<g", svg)
    return f'<svg role="img" aria-label="{escape(title)}" stroke-linejoin="round"{svg}'


def network_svg(model: Any) -> str:
    picture = picture_of(model)
    return to_svg(picture.draw, picture.inches, "The graph of the network")


def effect_svgs(model: Any, n: int = 12) -> dict[str, str]:
    """The `n` strongest terms by name, on a common scale."""
    terms = _effects.with_common_classes(read_terms(model, ranked_terms(model)[:n]))
    draw = partial(_effects.draw_term, scale=_effects.common_scale(terms))
    return {
        term.name: to_svg(partial(draw, term=term), _effects.inches(term), f"Effect of {term.name}")
        for term in terms
    }


def importances_svg(model: Any, n: int = 20) -> str:
    inches = importances_inches(model, n)
    return to_svg(partial(plot_importances, model, n=n), inches, "The importance of each column")
