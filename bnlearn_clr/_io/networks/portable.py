"""The network as a file can carry it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bnlearn_clr._data.horizon import Horizon
from bnlearn_clr._data.variable import Variable
from bnlearn_clr._io.networks.naming import Spelling
from bnlearn_clr._io.plain import PlainNode

_PADDING = "never"


def make_portable(nodes: Sequence[PlainNode], spelling: Spelling) -> list[PlainNode]:
    """Rename nodes and states, keeping their order.

    pyAgrum refuses a node with one state, so such a node gets a second, of probability zero.
    """
    words = spelling.nodes([node.name for node in nodes])
    renamed = {node.name: word for node, word in zip(nodes, words, strict=True)}
    return [
        PlainNode(
            Variable(
                renamed[node.name],
                tuple(spelling.states([*node.states, *[_PADDING] * (len(node.states) == 1)])),
                horizon=_respelled(node.variable.horizon, spelling),
            ),
            tuple(renamed[parent] for parent in node.parents),
            _padded(node.table),
        )
        for node in nodes
    ]


def _respelled(horizon: Horizon | None, spelling: Spelling) -> Horizon | None:
    if horizon and horizon.column:
        return replace(horizon, column=spelling.nodes([horizon.column])[0])
    return horizon


def _padded(table: np.ndarray) -> np.ndarray:
    if table.shape[-1] == 1:
        table = np.concatenate([table, np.zeros_like(table)], axis=-1)
    return np.broadcast_to(table, [max(size, 2) for size in table.shape])
