"""The XMLBIF 0.3 format. Portable names need no escaping."""

from collections.abc import Sequence

from bnlearn_clr._io.networks.checks import rows_of
from bnlearn_clr._io.networks.read_back import nodes_from_reader
from bnlearn_clr._io.plain import PlainNode


def write(nodes: Sequence[PlainNode]) -> str:
    """Write portable nodes, each number with the digits that give it back exactly."""
    lines = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        '<BIF VERSION="0.3">',
        "<NETWORK>",
        "  <NAME>bnlearn_clr</NAME>",
    ]
    for node in nodes:
        lines += ['  <VARIABLE TYPE="nature">', f"    <NAME>{node.name}</NAME>"]
        lines += [f"    <OUTCOME>{state}</OUTCOME>" for state in node.states]
        lines += ["  </VARIABLE>"]
    for node in nodes:
        lines += ["  <DEFINITION>", f"    <FOR>{node.name}</FOR>"]
        lines += [f"    <GIVEN>{parent}</GIVEN>" for parent in node.parents]
        lines += ["    <TABLE>"]
        lines += [f"      {' '.join(map(repr, row.tolist()))}" for row in rows_of(node)]
        lines += ["    </TABLE>", "  </DEFINITION>"]
    return "\n".join([*lines, "</NETWORK>", "</BIF>", ""])


def read(text: str) -> list[PlainNode]:
    """Read as a user of pgmpy will."""
    from pgmpy.readwrite import XMLBIFReader

    reader = XMLBIFReader(string=text)
    return nodes_from_reader(reader, reader.variables, reader.variable_CPD)
