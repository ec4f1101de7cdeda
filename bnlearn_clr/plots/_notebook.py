"""How a model shows itself in a notebook."""

from html import escape
from typing import Any

from bnlearn_clr._core.wording import counted
from bnlearn_clr.plots._svg import MOST_NODES, network_svg


def network_html(model: Any) -> str:
    """Return a summary and an inline picture of a `Network`, or of a fitted classifier.

    A classifier's picture is of what drives its class.
    """
    network = getattr(model, "network_", model)
    graph = network._visible_graph()
    n_signed = sum(1 for *_, sign in graph.edges(data="sign") if sign)
    summary = f"A network of {counted(len(graph), 'node')} and {counted(len(graph.edges), 'arc')}"
    summary += f", {n_signed} of them signed." if n_signed else "."
    if len(graph) > MOST_NODES:
        picture = "<p>It is too large to draw here. <code>plot_network</code> draws it.</p>"
    else:
        picture = network_svg(model)
        picture = picture.replace("<svg", '<svg style="max-width: 100%; height: auto"', 1)
    if target := getattr(model, "class_name_", None):
        parents = counted(graph.in_degree[target], "parent")
        children = counted(graph.out_degree[target], "child", "children")
        summary += f" <b>{escape(target)}</b> has {parents} and {children}."
    summary += "".join(f" The event is {escape(event)}." for event in network._events())
    return f"<div><p>{summary}</p>{picture}</div>"
