"""Plots of how well models do."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from bnlearn_clr._core.messages import listing, unknown
from bnlearn_clr.plots._style import (
    BLUE,
    GREY,
    RED,
    add_legend,
    chart,
    literal,
    series_style,
    wrap_axis_labels,
)


def plot_learning_curves(
    scores: pd.DataFrame, metric: str = "log_loss", *, ax: Axes | None = None
) -> Axes:
    """Draw each model's mean score against its training rows, with a band of one standard error.

    `scores` has a row for each fit, and the columns `model`, `train_rows` and `metric`, as in a
    run's `scores.csv`.
    """
    for column in ("model", "train_rows", metric):
        if column not in scores:
            raise unknown("column", column, scores.columns, "scores")
    ax, handles, names = chart(ax), [], []
    for number, (name, fits) in enumerate(scores.groupby("model", sort=False)):
        by_size, style = fits.groupby("train_rows")[metric], series_style(number)
        mean, error = by_size.mean(), by_size.sem().fillna(0)
        ax.fill_between(mean.index, mean - error, mean + error, fc=style["color"], alpha=0.15)
        handles += ax.plot(mean.index, mean, **style)
        names.append(literal(name))
    sizes = sorted(scores["train_rows"].unique())
    ax.set(xscale="log", xlabel="training rows", ylabel=literal(metric.replace("_", " ")))
    ax.set_xticks(sizes, [f"{size:,.0f}" for size in sizes])
    ax.xaxis.set_minor_locator(NullLocator())
    add_legend(ax, handles, names)
    return ax


def plot_comparison(
    scores: pd.DataFrame, x: str, y: str, *, higher_is_better: bool = False, ax: Axes | None = None
) -> Axes:
    """Draw the scores of model `y` against those of model `x`, with a point for each data set.

    `scores` has a row for each data set and a column for each model. Points where `y` is better
    are blue discs, and those where `x` is better are red squares.
    """
    for model in (x, y):
        if model not in scores:
            raise unknown("model", model, scores.columns)
    points = scores[[x, y]].dropna().to_numpy(float)
    if not len(points):
        raise ValueError(f"No data set has scores for both {listing([x, y])}.")
    lead = np.sign((points[:, 1] - points[:, 0]).round(9)) * (1 if higher_is_better else -1)
    room = 0.06 * np.ptp(points) or 0.01
    ends = (points.min() - room, points.max() + room)

    ax = chart(ax, (4.5, 4.5))
    ax.plot(ends, ends, color=GREY, linewidth=1, linestyle="--")
    ax.scatter(points[lead == 0, 0], points[lead == 0, 1], 22, color=GREY, marker="D", linewidth=0)
    handles, names = [], []
    for side, name, colour, marker in ((1, y, BLUE, "o"), (-1, x, RED, "s")):
        xs, ys = points[lead == side].T
        handles.append(ax.scatter(xs, ys, 26, color=colour, marker=marker, alpha=0.8, lw=0))
        names.append(f"{literal(name)} better: {len(xs)}")
    add_legend(ax, handles, names)
    ax.set(xlim=ends, ylim=ends, aspect="equal", xlabel=literal(x), ylabel=literal(y))
    ax.locator_params(nbins=5)
    return wrap_axis_labels(ax)
