"""What all the plots share: colours, axes, and labels that stay plain text."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes

INK = "#22303c"
GREY = "#7d8a96"
FAINT = "#e3e8ec"
# Okabe and Ito's colours, which colour-blind readers can tell apart.
BLUE, RED = "#0072b2", "#d55e00"
COLOURS = (BLUE, RED, "#009e73", "#cc79a7", "#e69f00", "#56b4e9", INK)
_MARKERS = "osD^v"


def series_style(number: int, **changes: Any) -> dict[str, Any]:
    return {
        "color": COLOURS[number % len(COLOURS)],
        "marker": _MARKERS[number % len(_MARKERS)],
        "markersize": 4,
        "linewidth": 1.5,
        **changes,
    }


def shortened(value: object, most: int = 40) -> str:
    """One printable line. The middle is cut, because similar names often differ at the end."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(value))
    return text if len(text) <= most else f"{text[: most - 1 - most // 3]}…{text[-(most // 3) :]}"


def literal(value: object, most: int = 40) -> str:
    """A label that matplotlib does not take for mathematics."""
    return shortened(value, most).replace("$", r"\$")


def counted(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def new_axes(size: tuple[float, float]) -> Axes:
    from matplotlib import pyplot  # it picks a backend, which callers with an `ax` never need

    return pyplot.subplots(figsize=size, layout="constrained")[1]


def chart(ax: Axes | None, size: tuple[float, float] = (5.5, 4)) -> Axes:
    ax = new_axes(size) if ax is None else ax
    ax.spines[["top", "right"]].set_visible(False)
    ax.grid(color=FAINT, linewidth=0.7)
    ax.set_axisbelow(True)
    return ax


def add_legend(ax: Axes, handles: Sequence[Any], labels: Sequence[str]) -> None:
    # Labels are set afterwards, because a legend drops those that start with an underscore.
    legend = ax.legend(handles, ["-"] * len(handles), fontsize="small", edgecolor=FAINT)
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)
