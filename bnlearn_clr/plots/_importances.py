"""Which columns matter most."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from bnlearn_clr._core.wording import counted
from bnlearn_clr._data.knowledge import checks
from bnlearn_clr.plots._style import (
    BLUE,
    GREY,
    chart,
    list_inches,
    literal,
    percent_label,
    wrap_axis_labels,
    wrapped,
)
from bnlearn_clr.plots._terms import ranked_importances, when


def plot_importances(model: Any, *, n: int = 20, ax: Axes | None = None) -> Axes:
    """Draw the `n` columns with the greatest `feature_importances_`, and count the rest."""
    n = checks.whole(n, "n", 1)
    importances = ranked_importances(model)
    shown, rest = importances.iloc[:n], importances.iloc[n:]
    ax, places = chart(ax, importances_inches(model, n)), np.arange(len(shown))
    bars = ax.barh(places, shown, 0.7, color=BLUE)
    ax.bar_label(bars, [percent_label(size) for size in shown], padding=3, fontsize="small")
    ax.set_yticks(places, _names(shown), fontsize="small")
    ax.set(xlim=(0, 1.2 * shown.max() or 1), ylim=(len(shown) - 0.4, -0.6))
    ax.set_xlabel(f"share of all the effects on {literal(model.class_name_)}" + when(model, "\n"))
    ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.locator_params("x", nbins=5, steps=[1, 2, 5, 10])
    ax.yaxis.grid(False)
    if len(rest):
        note = (
            f"Not shown: {counted(len(rest), 'weaker column')}, {percent_label(rest.sum())} in all"
        )
        ax.set_title(note, loc="right", fontsize="small", color=GREY)
    return wrap_axis_labels(ax)


def importances_inches(model: Any, n: int) -> tuple[float, float]:
    return 4.6, 1 + list_inches(_names(ranked_importances(model).iloc[:n]), 0.24)


def _names(importances: pd.Series) -> list[str]:
    return [wrapped(literal(name)) for name in importances.index]
