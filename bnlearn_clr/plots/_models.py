"""Plots of what a fitted classifier does, and of how it was found."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter

from bnlearn_clr._core.messages import unknown
from bnlearn_clr.plots._ruler import Ruler
from bnlearn_clr.plots._style import (
    COLOURS,
    GREY,
    add_legend,
    chart,
    list_inches,
    literal,
    series_style,
    wrap_axis_labels,
    wrapped,
)
from bnlearn_clr.plots._terms import when

_MOST_ROWS = 300
_MOST_NAMED_MOVES = 12


def plot_risk(
    model: Any, X: Any, column: str, *, label: Any = None, ax: Axes | None = None
) -> Axes:
    """Draw the mean predicted probability when `column` is set to each of its states in turn.

    The other columns keep their values in `X`, of which 300 evenly spaced rows are used. The
    probability is that of the class `label`. By default it is that of the higher of two classes;
    of lying above each class, under a `class_order`; or else of each of the seven likeliest.
    A single curve has a band that holds the middle 80% of the rows. Bins lie on their real axis.
    """
    frame, by_name = model._cells(X), hasattr(model, "feature_names_in_")
    if column not in frame.columns:
        raise unknown("column", column, frame.columns)
    if not len(frame):
        raise ValueError("X has no rows.")
    cells = frame[column]
    frame = frame.iloc[np.linspace(0, len(frame) - 1, min(len(frame), _MOST_ROWS)).astype(int)]
    states = model.network_.states(column)
    trials = pd.concat([frame] * len(states), ignore_index=True)
    trials[column] = np.repeat(np.array(states, object), len(frame))
    proba = model.predict_proba(trials if by_name else trials.to_numpy(object))
    curves = _curves(model, proba.reshape(len(states), len(frame), -1), label)

    ax, variable = chart(ax), model.network_._net.node(column).variable
    if variable.edges:
        codes = variable.encode(cells)
        rows = np.bincount(codes[codes >= 0], minlength=variable.size)
        ruler, n_bins = Ruler.of_numbers(variable, rows), variable.n_levels
    else:
        ruler, n_bins = Ruler.of_names(variable, np.arange(variable.n_levels)), 0
    ruler.apply(ax.xaxis)
    handles = [
        _draw_curve(ax, risks, ruler, n_bins, number, band=len(curves) == 1)
        for number, (_, risks) in enumerate(curves)
    ]
    if len(curves) > 1:
        add_legend(ax, handles, [name for name, _ in curves])
    ax.xaxis.grid(False)
    ax.set_ylim(-0.02, 1.02)
    ax.set_ylabel(f"chance of {curves[0][0]}{when(model)}" if len(curves) == 1 else "chance")
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    return wrap_axis_labels(ax)


def _curves(model: Any, proba: np.ndarray, label: Any) -> list[tuple[str, np.ndarray]]:
    """Turn (states, rows, classes) into named probabilities of shape (states, rows)."""
    classes, order = model.classes_.tolist(), model.class_order_.tolist()
    if label is not None and label not in classes:
        raise unknown("class", label, classes)
    if label is not None or len(classes) <= 2:
        chosen = [classes.index(order[-1] if label is None else label)]
    elif model._arguments["class_order"] is not None:
        rising = proba[..., [classes.index(name) for name in order]]
        return [
            (f"above {literal(name)}", rising[..., k + 1 :].sum(axis=-1))
            for k, name in enumerate(order[:-1])
        ]
    else:
        chosen = sorted(np.argsort(-proba.mean(axis=(0, 1)), kind="stable")[: len(COLOURS)])
    return [(literal(classes[k]), proba[..., k]) for k in chosen]


def _draw_curve(
    ax: Axes, risks: np.ndarray, ruler: Ruler, n_bins: int, number: int, band: bool
) -> Any:
    """Bins are steps. Other states, and those that stand apart from the bins, are points."""
    style, mean = series_style(number, linestyle="none", markersize=5), risks.mean(axis=1)
    colour, (low, high) = style["color"], np.quantile(risks, [0.1, 0.9], axis=1)
    left, right = ruler.spans.T
    if band:
        ax.bar(left, high - low, right - left, low, align="edge", color=colour, alpha=0.15, lw=0)
    (marks,) = ax.plot(ruler.places[n_bins:], mean[n_bins:], **style)
    if n_bins:
        edges = np.r_[left[0], right[:n_bins]]
        return ax.stairs(mean[:n_bins], edges, baseline=None, color=colour, linewidth=1.8)
    return marks


def plot_trace(model: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the score of a `BNCClassifier`'s search after each move that it took."""
    if not hasattr(model, "trace_"):
        raise TypeError(f"model must be a fitted BNCClassifier, not {model!r}.")
    trace = model.trace_
    moves = trace[["move", "parent", "child"]].to_numpy() if len(trace) <= _MOST_NAMED_MOVES else []
    names = [wrapped(f"{move} {literal(u)} → {literal(v)}", 36) for move, u, v in moves]
    ax = chart(ax, (5.5, max(4, 1 + list_inches(names, 0))))
    if trace.empty:
        ax.text(0.5, 0.5, "No move was taken.", ha="center", color=GREY, transform=ax.transAxes)
        ax.set_axis_off()
        return ax
    scores = [trace["score"].iloc[0] - trace["gain"].iloc[0], *trace["score"]]
    if len(trace) > _MOST_NAMED_MOVES:
        ax.plot(scores, **series_style(0, markersize=2.5))
        ax.set(xlabel="moves taken", ylabel="score (higher is better)")
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
        return ax
    ax.plot(scores, range(len(scores)), **series_style(0))
    ax.set_yticks(range(len(scores)), ["start", *names], fontsize="small")
    ax.set(xlabel="score (higher is better)", ylim=(len(scores) - 0.5, -0.5))
    ax.xaxis.set_major_locator(MaxNLocator(3))
    return ax
