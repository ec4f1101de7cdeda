"""What must hold of the records before any of them is handed on."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from bnlearn_clr._core.messages import listing
from bnlearn_clr._io.plain import PlainNode


def check_graph(nodes: Sequence[PlainNode]) -> None:
    """Refuse repeated names, and parents that are not nodes."""
    counts = Counter(node.name for node in nodes)
    if not counts:
        raise ValueError("The network has no nodes.")
    if repeated := [name for name, count in counts.items() if count > 1]:
        raise ValueError(f"More than one node is named {listing(repeated)}.")
    for node in nodes:
        if absent := [parent for parent in node.parents if parent not in counts]:
            raise ValueError(f"Node {node.name!r} has unknown parents: {listing(absent)}.")


def check_tables(nodes: Sequence[PlainNode]) -> None:
    """Refuse a faulty graph, and tables that do not fit their families."""
    check_graph(nodes)
    sizes = {node.name: len(node.states) for node in nodes}
    for node in nodes:
        table = table_of(node)
        shape = tuple(sizes[name] for name in (*node.parents, node.name))
        if table.shape != shape:
            raise ValueError(f"The table of {node.name!r} has shape {table.shape}, not {shape}.")
        if not table.size or not np.isfinite(table).all() or table.min() < 0:
            raise ValueError(f"The table of {node.name!r} does not hold probabilities.")


def table_of(node: PlainNode) -> np.ndarray:
    """Return a node's table, with an axis per parent and then its own."""
    if node.table is None:
        raise ValueError(f"Node {node.name!r} has no table, so only its graph can be exported.")
    return np.asarray(node.table, dtype=np.float64)


def rows_of(node: PlainNode) -> np.ndarray:
    """Return a node's table as (parent settings, states), the last parent varying fastest."""
    return table_of(node).reshape(-1, len(node.states))
