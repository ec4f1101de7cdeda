"""What all the plots share: colours, axes, and labels that stay plain text."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.ticker import MaxNLocator

from bnlearn_clr._core.wording import one_line

INK = "#22303c"
GREY = "#7d8a96"
FAINT = "#e3e8ec"
ROWS = "#cbd3da"
# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, RED = "#0072b2", "#d55e00"
COLOURS = (BLUE, RED, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", INK)
RISES, FALLS = RED, BLUE
DIVIDE: dict[str, Any] = {"color": GREY, "linewidth": 0.8, "linestyle": ":"}
_LETTER = 0.6  # its mean width, as a part of the font's size
_LINE_INCHES = 0.18
_MARKERS = "osD^v"


def series_style(number: int, **changes: Any) -> dict[str, Any]:
    return {
        "color": COLOURS[number % len(COLOURS)],
        "marker": _MARKERS[number % len(_MARKERS)],
        "markersize": 4,
        "linewidth": 1.5,
        **changes,
    }


def literal(value: object) -> str:
    """A label that matplotlib does not take for mathematics."""
    return one_line(value).replace("$", r"\$")


def wrapped(label: str, width: int = 24) -> str:
    """A literal label in lines of at most `width` letters, broken between words if it has any."""
    gap = r"(?: |_|/|(?<=[^\W\d])-)"
    line = rf".{{1,{width}}}(?:$| )|.{{{width // 3},{width - 1}}}{gap}|.{{{width}}}"
    lines = re.findall(line, label.replace(r"\$", "$"), flags=re.MULTILINE)
    return "\n".join(map(str.rstrip, lines)).replace("$", r"\$")


def longest_line(labels: Iterable[str]) -> int:
    return max((len(line) for label in labels for line in label.split("\n")), default=0)


def list_inches(labels: Sequence[str], least: float) -> float:
    """The height of evenly spaced labels that do not touch."""
    n_lines = max((label.count("\n") + 1 for label in labels), default=1)
    return len(labels) * max(least, 0.04 + _LINE_INCHES * n_lines)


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


def _points(size: Any) -> float:
    return FontProperties(size=size).get_size_in_points()


def letters_along(ax: Axes, side: str, size: Any) -> int:
    """How many letters fit along the "x" or "y" side, once the tick labels have taken theirs."""
    width, height = np.array(ax.bbox.size) * 72 / ax.figure.dpi
    names = [text.get_text() for text in ax.get_yticklabels()]
    taken = max(longest_line(names) - 6, 0) * _LETTER * _points("small")
    return max(int((width - taken if side == "x" else 1.1 * height) / _LETTER / _points(size)), 12)


def wrap_axis_labels(ax: Axes) -> Axes:
    """The layout makes room for more lines, but lets a long one run off the figure."""
    for side, label in (("x", ax.xaxis.label), ("y", ax.yaxis.label)):
        label.set_text(wrapped(label.get_text(), letters_along(ax, side, label.get_fontsize())))
    return ax


def add_legend(ax: Axes, handles: Sequence[Any], labels: Sequence[str], size: str = "small") -> int:
    """A key above the axes, where it covers none of the data. Return its number of lines."""
    room, n = letters_along(ax, "x", size), len(labels)
    labels = [wrapped(label, room - 4) for label in labels]
    for across in (math.ceil(n / n_rows) for n_rows in range(1, n + 1)):
        columns = [part.tolist() for part in np.array_split(labels, across)]
        if sum(longest_line(column) + 5 for column in columns) <= room + 1:
            break
    above = {"loc": "lower left", "bbox_to_anchor": (0, 1), "borderaxespad": 0, "ncols": across}
    tight = {"handlelength": 1.6, "columnspacing": 1, "handletextpad": 0.4, "labelspacing": 0.2}
    options: dict[str, Any] = {"fontsize": size, "frameon": False, **above, **tight}
    # Labels are set afterwards, because a legend drops those that start with an underscore.
    for text, label in zip(ax.legend(handles, ["-"] * n, **options).texts, labels, strict=True):
        text.set_text(label)
    return max(sum(label.count("\n") + 1 for label in column) for column in columns)


def add_heading(ax: Axes, title: str, key: Sequence[tuple[Any, str]]) -> None:
    """A title, and under it a key of (handle, label)."""
    handles, labels = [handle for handle, _ in key], [label for _, label in key]
    n_lines = add_legend(ax, handles, labels, "x-small") if key else 0
    title = wrapped(title, letters_along(ax, "x", "medium"))
    ax.set_title(title, loc="left", fontsize="medium", fontweight="bold", pad=7 + 10 * n_lines)
