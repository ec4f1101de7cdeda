"""Observed proportions against predicted risks, on axes that have room for the extremes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator
from scipy.special import expit, logit

from bnlearn_clr._core.messages import unknown
from bnlearn_clr._core.wilson import wilson_interval
from bnlearn_clr._core.wording import exact_percent
from bnlearn_clr._data.knowledge.classes import order_of
from bnlearn_clr.plots._style import BLUE, GREY, chart, literal, series_style, wrap_axis_labels

_SMALL = (0.1, 0.01, 0.001, 0.0001, 0.00001, 0.3, 0.03, 0.2, 0.05, 0.4)  # the roundest first
_TICKS = (0, 1, 0.5, *(tick for small in _SMALL for tick in (small, 1 - small)))
_FEWEST_EVENTS = 0.1  # a group cannot tell apart risks that would give it fewer events than this


def plot_calibration(
    y: Any,
    proba: Any,
    classes: Sequence[Any] | Any,
    *,
    label: Any = None,
    sample_weight: Any = None,
    n_bins: int = 10,
    ax: Axes | None = None,
) -> Axes:
    """Draw how often a class occurs against its predicted probability, in bins of equal weight.

    `proba` has a column for each of `classes`, which may be given as the fitted classifier. The
    class is `label`. By default it is that classifier's event, or else the one that a fit on `y`
    would take; with more than two classes, it is each row's most probable. The bars are 95% Wilson
    intervals, and the axes are in log-odds.
    """
    declared = getattr(classes, "class_order_", [])
    if not len(declared) and getattr(getattr(y, "dtype", None), "ordered", False):
        declared = pd.Categorical(y).categories
    classes = list(getattr(classes, "classes_", classes))
    proba, labels = np.asarray(proba, float), np.asarray(y, object)
    if proba.shape != (len(labels), len(classes)):
        raise ValueError(
            f"proba has shape {proba.shape}, but there are {len(labels)} rows and "
            f"{len(classes)} classes."
        )
    if label is not None and label not in classes:
        raise unknown("class", label, classes)
    weights = np.ones(len(proba)) if sample_weight is None else np.asarray(sample_weight, float)
    if label is None and len(classes) == 2:
        order = [name for name in declared if name in classes]
        label = (order or order_of({name: weights @ (labels == name) for name in classes})[0])[-1]
    chosen = proba.argmax(axis=1) if label is None else np.full(len(proba), classes.index(label))
    predicted = proba[np.arange(len(proba)), chosen]
    occurred = labels == np.array(classes, object)[chosen]
    levels = np.arange(1, n_bins) / n_bins
    cuts = np.quantile(predicted, levels, weights=weights, method="inverted_cdf")
    bins = cuts.searchsorted(predicted)
    totals = np.array([np.bincount(bins, weights * x) for x in (1, predicted, occurred)])
    counts, expected, observed = totals[:, totals[0] > 0]

    ax, risk, frequency = chart(ax, (4.5, 4.5)), expected / counts, observed / counts
    ends = wilson_interval(frequency, counts)
    calibration_axes(ax, np.r_[risk, frequency, *ends], counts.mean())
    ax.vlines(risk, *ends, color=BLUE, alpha=0.35)
    ax.plot(risk, frequency, **series_style(0))
    name = "the likeliest class" if label is None else literal(label)
    ax.set(xlabel=f"predicted chance of {name}", ylabel="share of rows where it occurred")
    ax.set_box_aspect(1)
    return wrap_axis_labels(ax)


def calibration_axes(ax: Axes, shown: np.ndarray, rows_per_group: float) -> None:
    """Log-odds axes that hold these proportions, with the line of perfect calibration.

    On them, 0.01% against 1% is as plain a miss as 10% against 90%. They are log((p + e) /
    (1 - p + e)), so that a group with no events, or with nothing else, has a place.
    """
    e = _FEWEST_EVENTS / max(rows_per_group, 10)

    def forward(p: Any) -> Any:
        return logit(np.clip((p + e) / (1 + 2 * e), 1e-12, 1 - 1e-12))

    def inverse(z: Any) -> Any:
        return expit(z) * (1 + 2 * e) - e

    low, high = forward(np.nanmin(shown)), forward(np.nanmax(shown))
    margin = max(0.04 * (high - low), 1 - (high - low) / 2)
    low, high = low - margin, high + margin
    ticks: dict[float, str] = {}
    for tick in _TICKS:
        name = exact_percent(tick) if tick < 0.9999 or tick == 1 else f"{100 * tick:.6g}%"
        gaps = np.abs(forward(np.array([*ticks])) - forward(tick)) / (high - low)
        if low <= forward(tick) <= high and (gaps > 0.085).all():
            ticks[tick] = name
    limits = inverse(np.array([low, high]))
    ax.set_xscale("function", functions=(forward, inverse))
    ax.set_yscale("function", functions=(forward, inverse))
    ax.plot(limits, limits, color=GREY, linewidth=1, linestyle="--")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_ticks([*ticks], [*ticks.values()], fontsize="small")
        axis.set_minor_locator(NullLocator())
    ax.tick_params("x", labelrotation=90)
    ax.set(xlim=limits, ylim=limits)
