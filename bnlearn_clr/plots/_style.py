"""What all the plots share: colours, axes, and labels that stay plain text."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from bnlearn_clr._core.wording import shortened

INK = "#22303c"
GREY = "#7d8a96"
FAINT = "#e3e8ec"
ROWS = "#cbd3da"
# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, RED = "#0072b2", "#d55e00"
COLOURS = (BLUE, RED, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", INK)
RISES, FALLS = RED, BLUE
DIVIDE: dict[str, Any] = {"color": GREY, "linewidth": 0.8, "linestyle": ":"}
_KEY_LETTERS = 66
_MARKERS = "osD^v"


def series_style(number: int, **changes: Any) -> dict[str, Any]:
    return {
        "color": COLOURS[number % len(COLOURS)],
        "marker": _MARKERS[number % len(_MARKERS)],
        "markersize": 4,
        "linewidth": 1.5,
        **changes,
    }


def literal(value: object, most: int = 40) -> str:
    """A label that matplotlib does not take for mathematics."""
    return shortened(value, most).replace("$", r"\$")


def number_label(value: float, digits: int = 6) -> str:
    """So many significant digits, or all the whole ones of a number that is not huge."""
    if 10**digits <= abs(value) < 1e12:
        return f"{value:,.0f}"
    return f"{value + 0.0:{',' if abs(value) >= 1e4 else ''}.{digits}g}"


def round_ticks(low: float, high: float, most: int) -> np.ndarray:
    """Evenly spaced round numbers in this range."""
    values = np.array(MaxNLocator(most, steps=[1, 2, 5, 10]).tick_values(low, high))
    slack = 1e-9 * (high - low)
    values[np.abs(values) < slack] = 0
    return values[(low - slack <= values) & (values <= high + slack)]


def signed_label(value: float, form: str = "g") -> str:
    return f"{value:+{form}}".replace("-", "\N{MINUS SIGN}") if value else "0"


def percent_label(proportion: float) -> str:
    """Shorter than `percent`. Rounding never turns a proportion into none or all."""
    if 0 < proportion < 0.001 or 0.999 < proportion < 1:
        return "<0.1%" if proportion < 0.5 else ">99.9%"
    return (
        f"{proportion:.1%}" if 0 < min(proportion, 1 - proportion) < 0.0095 else f"{proportion:.0%}"
    )


def new_figure(size: tuple[float, float]) -> Figure:
    from matplotlib import pyplot  # it picks a backend, which callers with an `ax` never need

    return pyplot.figure(figsize=size, layout="constrained")


def chart(ax: Axes | None, size: tuple[float, float] = (5.5, 4)) -> Axes:
    ax = new_figure(size).add_subplot() if ax is None else ax
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(color=FAINT, linewidth=0.7)
    ax.set_axisbelow(True)
    return ax


def add_legend(ax: Axes, handles: Sequence[Any], labels: Sequence[str], **options: Any) -> None:
    # Labels are set afterwards, because a legend drops those that start with an underscore.
    options = {"fontsize": "small", "edgecolor": FAINT, **options}
    legend = ax.legend(handles, ["-"] * len(handles), **options)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)


def add_heading(ax: Axes, title: str, key: Sequence[tuple[Any, str]]) -> None:
    """A title, and under it a key of (handle, label) that covers none of the data."""
    across = len(key)
    if sum(len(label) + 5 for _, label in key) > _KEY_LETTERS:
        across = max(1, _KEY_LETTERS // max(len(label) + 5 for _, label in key))
    if key:
        handles, labels = zip(*key, strict=True)
        above = {"loc": "lower left", "bbox_to_anchor": (0, 1), "borderaxespad": 0, "ncols": across}
        tight = {"handlelength": 1, "columnspacing": 1, "handletextpad": 0.4, "labelspacing": 0.2}
        add_legend(ax, handles, labels, fontsize="x-small", frameon=False, **above, **tight)
    n_lines = math.ceil(len(key) / (across or 1))
    ax.set_title(title, loc="left", fontsize="medium", fontweight="bold", pad=7 + 10 * n_lines)
