"""Plots of the saved models, and those that compare the models' scores."""

from functools import partial
from typing import Any

from markupsafe import Markup

from bnlearn_clr import plots
from bnlearn_clr._runs.comparison import by_dataset
from bnlearn_clr._runs.results import Results
from bnlearn_clr._validation.metrics import METRICS
from bnlearn_clr._validation.report.figures import SQUARE, WIDE, Figure, figure
from bnlearn_clr.plots._svg import MOST_NODES, network_svg


def graph_svg(fitted: Any) -> Markup | None:
    is_small = len(getattr(fitted, "network_", fitted).nodes) <= MOST_NODES
    return Markup(network_svg(fitted)) if is_small else None


def learning_curves(results: Results) -> list[Figure]:
    if not results.is_curve:
        return []
    figures = []
    for name, scores in results.tables["scores"].groupby("dataset", sort=False):
        for metric in results.metrics:
            draw = partial(plots.plot_learning_curves, scores, metric)
            figures.append(figure(f"{METRICS[metric].title} on {name}", draw, WIDE))
    return figures


def scatter_plots(results: Results) -> dict[str, list[Figure]]:
    """For each metric's title, the reference model against each other one."""
    if len(results.datasets) == 1 or results.is_curve:
        return {}
    reference, figures = results.config.reference, {}
    for name in results.metrics:
        table, metric = by_dataset(results.tables["summary"], name), METRICS[name]
        draw = partial(plots.plot_comparison, table, higher_is_better=metric.higher_is_better)
        figures[metric.title] = [
            figure(
                f"{metric.title}: {reference} and {rival}", partial(draw, rival, reference), SQUARE
            )
            for rival in table.columns.drop(reference)
            if len(table[[rival, reference]].dropna())
        ]
    return {title: drawn for title, drawn in figures.items() if drawn}
