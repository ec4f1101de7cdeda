"""The XMLBIF 0.3 format. Portable names need no escaping."""

from collections.abc import Sequence

from bnlearn_clr._io.networks.draft import Draft, not_a_chance_node, numbers
from bnlearn_clr._io.networks.elements import root_of, text_of, texts_of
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
        lines += [f"    <PROPERTY>{note}</PROPERTY>" for note in node.notes]
        lines += ["  </VARIABLE>"]
    for node in nodes:
        lines += ["  <DEFINITION>", f"    <FOR>{node.name}</FOR>"]
        lines += [f"    <GIVEN>{parent}</GIVEN>" for parent in node.parents]
        lines += ["    <TABLE>"]
        lines += [f"      {' '.join(map(repr, row.tolist()))}" for row in node.rows]
        lines += ["    </TABLE>", "  </DEFINITION>"]
    return "\n".join([*lines, "</NETWORK>", "</BIF>", ""])


def parse(text: str, draft: Draft) -> None:
    root = root_of(text, "bif")
    version = {key.lower(): value for key, value in root.items()}.get("version", "0.3")
    if version != "0.3":  # the others order their tables differently
        raise ValueError(f"It is XMLBIF of version {version!r}, and only 0.3 is read.")
    if len(networks := root.findall("network")) != 1:
        raise ValueError(f"It holds {len(networks)} networks, where one is needed.")
    for variable in networks[0].findall("variable"):
        name = text_of(variable, "name")
        kind = variable.get("TYPE", variable.get("type", "nature")).lower()
        if kind not in ("nature", "chance", "discrete"):
            raise not_a_chance_node(name, kind)
        draft.declare(name, texts_of(variable, "outcome"))
    for definition in networks[0].findall("definition"):
        name = text_of(definition, "for")
        if table := text_of(definition, "table"):
            draft.fill(name, texts_of(definition, "given"), numbers(table, name))
