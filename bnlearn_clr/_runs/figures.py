"""The plots of a report, as inline SVG."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import networkx as nx
import numpy as np
import pandas as pd
from markupsafe import Markup
from sklearn.metrics import mutual_info_score

from bnlearn_clr import plots
from bnlearn_clr._runs.comparison import by_dataset
from bnlearn_clr._runs.metrics import METRICS
from bnlearn_clr._runs.results import Final, Results
from bnlearn_clr.plots._svg import MOST_NODES, network_svg, to_svg

_MOST_RISK_PLOTS = 12
_MOST_STATES = 60
_SMALL, _SQUARE, _WIDE = (3.1, 2.5), (3.3, 3.3), (4.4, 3.3)


@dataclass(frozen=True)
class Figure:
    caption: str
    svg: Markup


def _figure(caption: str, draw: partial, inches: tuple[float, float]) -> Figure:
    return Figure(caption, Markup(to_svg(draw, inches, caption)))


def learning_curves(results: Results) -> list[Figure]:
    figures = []
    for name, own in results.scores.groupby("dataset", sort=False) if results.is_curve else ():
        for metric in results.metrics:
            draw = partial(plots.plot_learning_curves, own, metric)
            figures.append(_figure(f"{METRICS[metric].title} on {name}", draw, _WIDE))
    return figures


def scatter_plots(results: Results) -> dict[str, list[Figure]]:
    """For each metric's title, the reference model against each other one."""
    if len(results.datasets) == 1 or results.is_curve:
        return {}
    reference, figures = results.config.reference, {}
    for name in results.metrics:
        table, metric = by_dataset(results.summary, name), METRICS[name]
        draw = partial(plots.plot_comparison, table, higher_is_better=metric.higher_is_better)
        figures[metric.title] = [
            _figure(
                f"{metric.title}: {reference} and {rival}", partial(draw, rival, reference), _SQUARE
            )
            for rival in table.columns.drop(reference)
            if len(table[[rival, reference]].dropna())
        ]
    return {title: own for title, own in figures.items() if own}


@dataclass(frozen=True)
class Portrait:
    """The plots of one final model. `n_relevant` counts the columns that can move the class."""

    network: Markup | None
    risks: list[Figure]
    n_relevant: int
    calibration: Figure | None
    trace: Figure | None

    @classmethod
    def of(cls, final: Final) -> "Portrait":
        model, dataset = final.outcome.model, final.dataset
        network = Markup(network_svg(model)) if len(model.dag_) <= MOST_NODES else None
        columns, calibration, trace = _relevant_columns(final), None, None
        if final.tested is not None:
            rows, proba = final.tested
            y = np.array(dataset.classes, object)[dataset.codes[rows]]
            draw = partial(plots.plot_calibration, y, proba, dataset.classes)
            draw = partial(draw, sample_weight=dataset.weights[rows])
            calibration = _figure("Calibration", draw, (3.6, 3.6))
        if len(getattr(model, "trace_", ())):
            trace = _figure("The search", partial(plots.plot_trace, model), _WIDE)
        return cls(network, _risks(final, columns), len(columns), calibration, trace)


def _relevant_columns(final: Final) -> list[str]:
    """The class's Markov blanket: signed columns first, then by their own tie to the class."""
    model, dataset = final.outcome.model, final.dataset
    near = nx.moral_graph(model.dag_)[model.class_name_]
    columns = [c for c in dataset.columns if c in near and len(model.network_.states(c)) > 1]
    states = model.discretize(dataset.features(slice(dataset.n_train)))
    codes = dataset.codes[: dataset.n_train]
    tie = {c: mutual_info_score(pd.factorize(states[c])[0], codes) for c in columns}
    return sorted(columns, key=lambda c: (c not in (model.monotone or {}), -tie[c]))


def _risks(final: Final, columns: list[str]) -> list[Figure]:
    model, figures = final.outcome.model, []
    X = final.dataset.features(slice(final.dataset.n_train))
    columns = [column for column in columns if len(model.network_.states(column)) <= _MOST_STATES]
    for column in columns[:_MOST_RISK_PLOTS]:
        # Without a prior, a row with one column changed may be impossible, and so have no risk.
        with suppress(ValueError):
            draw = partial(plots.plot_risk, model, X, column)
            figures.append(_figure(f"Predicted chance against {column}", draw, _SMALL))
    return figures
