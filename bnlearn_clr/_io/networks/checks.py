"""The tables of plain records, and what must hold of them before they are handed on."""

from collections.abc import Sequence

import numpy as np

from bnlearn_clr._io.plain import PlainNode


def check_tables(nodes: Sequence[PlainNode]) -> None:
    """Refuse tables that do not fit their families."""
    if not nodes:
        raise ValueError("The network has no nodes.")
    sizes = {node.name: len(node.states) for node in nodes}
    for node in nodes:
        table = table_of(node)
        shape = tuple(sizes[name] for name in (*node.parents, node.name))
        if table.shape != shape:
            raise ValueError(f"The table of {node.name!r} has shape {table.shape}, not {shape}.")
        if not table.size or not np.isfinite(table).all() or table.min() < 0:
            raise ValueError(f"The table of {node.name!r} does not hold probabilities.")


def table_of(node: PlainNode) -> np.ndarray:
    """Return a node's table, with an axis per parent and then one for its states."""
    if node.table is None:
        raise ValueError(f"Node {node.name!r} has no table, so only its graph can be exported.")
    return np.asarray(node.table, dtype=np.float64)


def rows_of(node: PlainNode) -> np.ndarray:
    """Return a node's table as (parent configurations, states), the last parent varying fastest."""
    return table_of(node).reshape(-1, len(node.states))
