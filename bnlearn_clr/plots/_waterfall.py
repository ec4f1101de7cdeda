"""How one row's prediction comes about, term by term."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy.special import expit

from bnlearn_clr._core.wording import counted
from bnlearn_clr._data.frames import as_frame
from bnlearn_clr._data.knowledge import checks
from bnlearn_clr.plots._style import (
    FALLS,
    GREY,
    INK,
    RISES,
    chart,
    letters_along,
    list_inches,
    literal,
    number_label,
    percent_label,
    signed_label,
    wrap_axis_labels,
    wrapped,
)
from bnlearn_clr.plots._terms import class_is, columns_of, effects_of, is_ordinal, when


def plot_waterfall(
    model: Any,
    row: Any,
    *,
    label: Any = None,
    against: Any = None,
    n: int = 10,
    ax: Axes | None = None,
) -> Axes:
    """Draw the way from the intercept to one row's log-odds, by its `n` largest terms and the rest.

    `row` is a frame or array of one row, a series or a dict. The log-odds is of `label` against
    another class, as in `explain`. With more than two classes, the default is the row's most
    probable class against its next.
    """
    n = checks.whole(n, "n", 1)
    columns = {term.name: columns_of(term) for term in effects_of(model).all}
    if len(model.classes_) < 2:
        raise ValueError("This model has one class, so there is no log-odds to draw.")
    X = _one_row(model, row)
    chances = pd.Series(model.predict_proba(X)[0], model.classes_)
    if len(chances) > 2:
        likeliest = list(chances.sort_values(ascending=False, kind="stable").index)
        label = next(other for other in likeliest if other != against) if label is None else label
        if against is None and not is_ordinal(model):
            against = next(other for other in likeliest if other != label)
    explained = model.explain(X, by="term", label=label, against=against)
    (_, label, against), parts = explained.index[0], explained.iloc[0]
    start, values = parts.iloc[0], model._cells(X).astype(object).iloc[0]
    steps = _steps(parts.iloc[1:], n, columns, values)

    ax = chart(ax, (7, 1.2 + list_inches(["intercept", *(name for name, _ in steps), "row"], 0.32)))
    _draw_steps(ax, start, steps)
    outcome, rival = _compared(model, label, against)
    if rival:
        ax.set_xlabel(f"log-odds of {outcome} against {rival}")
        ours, theirs = percent_label(chances[label]), percent_label(chances[against])
        verdict = f"{outcome}: {ours}, {rival}: {theirs}"
    else:
        ax.set_xlabel(f"log-odds, and chance, of {outcome}")
        ax.xaxis.set_major_formatter(
            lambda x, _: f"{signed_label(round(x, 9))}\n{percent_label(expit(x))}"
        )
        verdict = f"Chance of {outcome}: {percent_label(expit(parts.sum()))}"
    verdict = wrapped(verdict, letters_along(ax, "x", "large"))
    ax.set_title(verdict, loc="left", fontsize="medium", fontweight="bold")
    return wrap_axis_labels(ax)


def _one_row(model: Any, row: Any) -> Any:
    if isinstance(row, dict | pd.Series):
        row, names = pd.DataFrame([dict(row)]), list(getattr(model, "feature_names_in_", ()))
        return row[names] if {*names} == {*row} else row
    if np.ndim(row) == 1:
        return np.array([row], object)
    if (n_rows := len(as_frame(row)[0])) != 1:
        raise ValueError(f"row must be one row, such as X.iloc[[0]], not {counted(n_rows, 'row')}.")
    return row


def _compared(model: Any, label: Any, against: Any) -> tuple[str, str | None]:
    """The outcome, and its rival unless that is every other outcome."""
    if is_ordinal(model):
        place = model.class_order_.tolist().index
        side = "≥" if place(label) > place(against) else "≤"
        is_inner = 0 < place(label) < len(model.classes_) - 1
        return class_is(model, label, side if is_inner else "="), None
    rival = class_is(model, against) if len(model.classes_) > 2 else None
    return class_is(model, label) + when(model), rival


def _steps(
    parts: pd.Series, n: int, columns: dict[str, list[str]], values: pd.Series
) -> list[tuple[str, float]]:
    """The largest terms, each named with the row's values, and then the sum of the others."""
    parts = parts[parts.abs() > 1e-9].sort_values(key=np.abs, ascending=False, kind="stable")
    n += len(parts) == n + 1
    steps = []
    for name, size in parts.iloc[:n].items():
        names = columns.get(str(name), [])
        phrases = [f"{literal(v)} = {_value(values[v])}" for v in names]
        if len(names) > 3:
            phrases = [f"interaction of {literal(name)}"]
        other = "unknown values, summed out" if "summed out" in str(name) else literal(name)
        lines = filter(None, [", ".join(phrases[:-1]), *phrases[-1:]])
        steps.append((wrapped("\nwith ".join(lines) or other, 44), size))
    if len(parts) > n:
        steps.append((counted(len(parts) - n, "smaller term"), parts.iloc[n:].sum()))
    return steps


def _value(value: Any) -> str:
    if pd.isna(value):
        return "(blank)"
    if isinstance(value, pd.Timedelta):
        return f"{number_label(value / pd.Timedelta(days=1), 4)} days"
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    return number_label(float(value)) if is_number else literal(value)


def _draw_steps(ax: Axes, start: float, steps: list[tuple[str, float]]) -> None:
    names, sizes = [name for name, _ in steps], np.array([size for _, size in steps])
    totals, places = start + np.r_[0, sizes.cumsum()], np.arange(len(steps) + 2)
    colours = [RISES if size > 0 else FALLS for size in sizes]
    ax.barh(places[1:-1], sizes, 0.7, totals[:-1], color=colours, zorder=2)
    ax.vlines(totals, places[:-1], places[1:], color=GREY, linewidth=0.8, zorder=1)
    ax.plot(totals[[0, -1]], places[[0, -1]], "D", color=INK, markersize=6)
    rights = np.r_[start, np.maximum(totals[:-1], totals[1:]), totals[-1]]
    for place, right, value in zip(places, rights, [start, *sizes, totals[-1]], strict=True):
        ax.annotate(
            signed_label(value, ".2f"),
            (right, place),
            (7, 0),
            "data",
            "offset points",
            va="center",
            size="small",
        )
    ax.set_yticks(places, ["mean log-odds (intercept)", *names, "this row"], fontsize="small")
    ax.get_yticklabels()[-1].set_fontweight("bold")
    room = np.ptp(totals) or 1.0
    ax.set(xlim=(totals.min() - 0.06 * room, totals.max() + 0.18 * room))
    ax.set(ylim=(places[-1] + 0.6, -0.6))
    ax.locator_params("x", nbins=7, steps=[1, 2, 5, 10])
    ax.tick_params("x", labelsize="small")
    ax.yaxis.grid(False)
