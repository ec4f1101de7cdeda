"""Plots of the validation tables. `models` gives the lines their order, and so their colours."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from matplotlib.ticker import PercentFormatter

from bnlearn_clr._validation.drift import NOTABLE_PSI
from bnlearn_clr.plots._calibration import calibration_axes
from bnlearn_clr.plots._style import (
    GREY,
    INK,
    RED,
    add_legend,
    chart,
    list_inches,
    literal,
    series_style,
    wrapped,
)

_IDEAL: dict[str, Any] = {"color": GREY, "linewidth": 1, "linestyle": "--"}
_DASHES = ("-", (0, (5, 1.5)), (0, (1, 1)))


def _lines(ax: Axes, table: pd.DataFrame, models: Sequence[str], x: str, y: str) -> list[Any]:
    lines: list[Any] = []
    for number, name in enumerate(models):
        curve = table[table["model"] == name]
        style = series_style(number, marker="", linestyle=_DASHES[number % 3], zorder=9 - number)
        lines += ax.plot(curve[x], curve[y], **style)
    return lines


def _names(models: Sequence[str]) -> list[str]:
    return [literal(name or "the model") for name in models]


def draw_roc(table: pd.DataFrame, models: Sequence[str], ax: Axes) -> None:
    chart(ax).plot([0, 1], [0, 1], **_IDEAL)
    ax.set(xlabel="false alarms (1 - specificity)", ylabel="events caught (sensitivity)")
    ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.locator_params(nbins=6, steps=[1, 2, 5, 10])
    table = table.assign(alarms=1 - table["specificity"])
    add_legend(ax, _lines(ax, table, models, "alarms", "sensitivity"), _names(models))


def draw_calibration(table: pd.DataFrame, models: Sequence[str], ax: Axes) -> None:
    """Only the first model has bars, which would otherwise hide each other."""
    table, first = table[table["model"].isin(models)], table[table["model"] == models[0]]
    ends = first["observed_lower"], first["observed_upper"]
    shown = np.r_[table["predicted"], table["observed"], *ends]
    calibration_axes(chart(ax), shown, table["rows"].mean())
    ax.set(xlabel="predicted risk (log-odds scale)", ylabel="observed proportion")
    ax.vlines(first["predicted"], *ends, color=series_style(0)["color"], alpha=0.4)
    lines = _lines(ax, table, models, "predicted", "observed")
    for number, line in enumerate(lines):
        line.set(marker=series_style(number)["marker"], linewidth=1)
    add_legend(ax, lines, _names(models))


def draw_decision_curve(table: pd.DataFrame, models: Sequence[str], ax: Axes) -> None:
    """The axis ends where no model has any benefit left to show."""
    table = table[table["model"].isin(models)]
    top = max(table["net_benefit"].max(), table["net_benefit_all"].max(), 1e-3)
    last = np.nan_to_num(table["threshold"][table["net_benefit"] > 0.02 * top].max(), nan=1)
    first = table[table["model"] == models[0]]
    lines = _lines(chart(ax), table, models, "threshold", "net_benefit")
    lines += ax.plot(first["threshold"], first["net_benefit_all"], **_IDEAL)
    lines.append(ax.axhline(0, color=INK, linewidth=1))
    ax.set(xlim=(0, min(1.2 * last, 1)), ylim=(-0.15 * top, 1.1 * top))
    ax.set(xlabel="risk threshold", ylabel="net benefit")
    ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0 if last > 0.1 else None))
    ax.locator_params(nbins=5, steps=[1, 2, 5, 10])
    add_legend(ax, lines, [*_names(models), "flag all", "flag none"])


def draw_drift(table: pd.DataFrame, names: Sequence[str], ax: Axes) -> None:
    places = np.arange(len(table))
    chart(ax).barh(places, table["psi"], 0.6, color=np.where(table["drifted"], RED, GREY))
    keys = [Patch(color=RED), Patch(color=GREY), ax.axvline(NOTABLE_PSI, **_IDEAL)]
    ax.set_yticks(places, _drift_labels(names), fontsize="small")
    add_legend(ax, keys, ["drifted", "small, or may be luck", "notable from here"])
    ax.set(xlabel="population stability index (PSI)", ylim=(len(table) - 0.4, -0.6))
    ax.grid(False, axis="y")


def drift_inches(names: Sequence[str]) -> tuple[float, float]:
    return 4.6, 0.8 + list_inches(_drift_labels(names), 0.22)


def _drift_labels(names: Sequence[str]) -> list[str]:
    return [wrapped(literal(name), 28) for name in names]
