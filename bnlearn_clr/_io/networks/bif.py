"""The BIF format: a writer, and two readers that check it."""

import re
from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from bnlearn_clr._io.networks.checks import rows_of
from bnlearn_clr._io.networks.read_back import nodes_from_reader
from bnlearn_clr._io.plain import PlainNode

PGMPY_READER_CHARACTERS = 50_000
"""The longest text that pgmpy reads back. Its parser takes some five seconds a megabyte."""

_HEADER = "network bnlearn_clr {\n}\n"
_VARIABLE = re.compile(r"variable (\S+) \{\n  type discrete \[ (\d+) \] \{ (.+) \};\n\}\n")
_PROBABILITY = re.compile(r"probability \( (\S+)(?: \| (.+))? \) \{\n([^}]+)\}\n")


def write(nodes: Sequence[PlainNode]) -> str:
    """Write portable nodes, each number with the digits that give it back exactly."""
    states = {node.name: node.states for node in nodes}
    parts = [_HEADER]
    for node in nodes:
        kind = f"type discrete [ {len(node.states)} ] {{ {', '.join(node.states)} }}"
        parts.append(f"variable {node.name} {{\n  {kind};\n}}\n")
    for node in nodes:
        given = f" | {', '.join(node.parents)}" if node.parents else ""
        parts.append(f"probability ( {node.name}{given} ) {{\n")
        labels = _row_labels([states[parent] for parent in node.parents])
        for label, row in zip(labels, rows_of(node), strict=True):
            parts.append(f"{label}{', '.join(map(repr, row.tolist()))};\n")
        parts.append("}\n")
    return "".join(parts)


def _row_labels(parent_states: Sequence[Sequence[str]]) -> Iterator[str]:
    for setting in product(*parent_states):
        yield f"  ({', '.join(setting)}) " if setting else "  table "


def read(text: str) -> list[PlainNode]:
    """Read back what `write` wrote."""
    return read_with_pgmpy(text) if len(text) <= PGMPY_READER_CHARACTERS else read_strictly(text)


def read_with_pgmpy(text: str) -> list[PlainNode]:
    """Read as a user of pgmpy will."""
    from pgmpy.readwrite import BIFReader

    reader = BIFReader(string=text)
    return nodes_from_reader(reader, reader.variable_names, reader.variable_cpds)


def read_strictly(text: str) -> list[PlainNode]:
    """Read our own layout quickly, and refuse anything else."""
    if not text.startswith(_HEADER):
        raise ValueError("the network block is missing")
    position, states, nodes = len(_HEADER), {}, []
    while block := _VARIABLE.match(text, position):
        position, states[block[1]] = block.end(), tuple(block[3].split(", "))
        if len(states[block[1]]) != int(block[2]):
            raise ValueError(f"{block[1]} does not have {block[2]} states")
    while block := _PROBABILITY.match(text, position):
        position, name = block.end(), block[1]
        parents = tuple(block[2].split(", ")) if block[2] else ()
        table = _read_rows(block[3], [states[parent] for parent in parents], len(states[name]))
        nodes.append(PlainNode(name, states[name], parents, table))
    if position != len(text):
        raise ValueError(f"unexpected text at character {position}")
    return nodes


def _read_rows(body: str, parent_states: Sequence[Sequence[str]], count: int) -> np.ndarray:
    table = np.empty([*map(len, parent_states), count])
    rows = zip(table.reshape(-1, count), _row_labels(parent_states), body.splitlines(), strict=True)
    for row, label, line in rows:
        numbers = line[len(label) : -1].split(", ")
        if not (line.startswith(label) and line.endswith(";") and len(numbers) == count):
            raise ValueError(f"unexpected row {line!r}")
        row[:] = [float(number) for number in numbers]
    return table
