"""The graph alone, for Graphviz."""

import re
from collections.abc import Sequence

from bnlearn_clr._io.plain import PlainNode

_ARC_STYLES = {1: ' [label="+", color="#0072b2"]', -1: ' [label="-", color="#d55e00"]'}


def write(nodes: Sequence[PlainNode]) -> str:
    """Write every node and arc, with each sign as its arc's label."""
    lines = ["digraph network {", "  node [shape=box, style=rounded];"]
    for node in nodes:
        horizon = node.variable.horizon
        label = f"{node.name}\n{horizon}" if horizon else node.name
        # Graphviz expands entities such as &lt; even in a quoted label.
        lines.append(f"  {_quoted(node.name)} [label={_quoted(label.replace('&', '&amp;'))}];")
    for node in nodes:
        for parent in node.parents:
            style = _ARC_STYLES.get(node.signs.get(parent, 0), "")
            lines.append(f"  {_quoted(parent)} -> {_quoted(node.name)}{style};")
    return "\n".join([*lines, "}", ""])


def _quoted(text: str) -> str:
    text = text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
    text = re.sub(r"[\x00-\x1f]", lambda control: f"\\x{ord(control[0]):02x}", text)
    return f'"{text}"'
