"""What several commands do with their results."""

import sys
from collections.abc import Sequence
from typing import Any

from bnlearn_clr._core.wording import as_suffix


def expert_lines(network: Any) -> list[str]:
    """What each elicited table counts as, and any fault that was found in it."""
    lines = []
    for node, said in network.expert_report().iterrows():
        worth = said["confidence"]
        lines.append(
            f"  {node}: " + ("fixed" if worth == float("inf") else f"counts as {worth:,.1f} rows")
        )
        if said["disagreement"]:
            lines.append(f"    The rows disagree: they show {said['disagreement']}.")
        if said["broken_signs"]:
            lines.append(f"    It breaks a sign: {said['broken_signs']}.")
    return ["The expert's tables", *lines] if lines else []


def event_line(target: object, classes: Sequence[Any], horizon: object) -> str:
    return f"The event is {target} = {classes[-1]}{as_suffix(horizon)}."


def say_horizons(network: Any) -> None:
    """The CSV's names leave the horizon out, so it goes to standard error."""
    for variable in (node.variable for node in network._net.nodes):
        if variable.horizon is not None:
            event = f"{variable.name} = {variable.states[-1]}"
            print(f"{event} means the event {variable.horizon}.", file=sys.stderr)


def arc_lines(model: Any) -> list[str]:
    marks = {1: "  (+)", -1: "  (-)", 0: ""}
    graph = model.dag_ if hasattr(model, "dag_") else model.to_networkx()
    arcs = sorted(graph.edges(data="sign"))
    return [f"  {parent} -> {child}{marks[sign]}" for parent, child, sign in arcs] or ["  (none)"]
