"""What one of pgmpy's file readers found, as plain records."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from bnlearn_clr._io.plain import PlainNode


def nodes_from_reader(
    reader: Any, names: Iterable[str], tables: Mapping[str, np.ndarray]
) -> list[PlainNode]:
    """The readers keep their `names` and `tables` under different attributes."""
    nodes = []
    for name in names:
        parents = tuple(reader.variable_parents[name])
        shape = [len(reader.variable_states[axis]) for axis in (*parents, name)]
        table = tables[name].T.reshape(shape)
        nodes.append(PlainNode(name, tuple(reader.variable_states[name]), parents, table))
    return nodes
