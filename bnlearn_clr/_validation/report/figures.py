"""Plots as inline SVG."""

from dataclasses import dataclass
from functools import partial

from markupsafe import Markup

from bnlearn_clr.plots._svg import to_svg

SQUARE, WIDE = (3.3, 3.3), (4.4, 3.3)


@dataclass(frozen=True)
class Figure:
    caption: str
    svg: Markup


def figure(caption: str, draw: partial, inches: tuple[float, float]) -> Figure:
    return Figure(caption, Markup(to_svg(draw, inches, caption)))
