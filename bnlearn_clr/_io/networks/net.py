"""Hugin's NET format. pgmpy's reader stops at its comments, and its writer rounds."""

import re
from collections.abc import Sequence

import numpy as np

from bnlearn_clr._io.networks.draft import Draft, not_a_chance_node, numbers, refuse_spaces
from bnlearn_clr._io.networks.positions import HEIGHT, WIDTH, positions
from bnlearn_clr._io.networks.scanner import Scanner
from bnlearn_clr._io.plain import PlainNode

_STRING = r'"(?>(?:[^"\\]|\\.)*)"?'
_COMMENT = r"%[^\n]*+"
_HEADER = re.compile(r"net\s*+\{")
_CLASS = re.compile(r"class\s++\w++\s*+\{")
_NODE = re.compile(
    r"(?:(discrete|continuous)\s++)?(node|decision|utility|function|instance|temporal)"
    r"\s++([^\n{}():;|]++)"
)
_POTENTIAL = re.compile(r"potential\s*+\(([^()|]*+)\|?([^()|]*+)\)")
_ATTRIBUTE = re.compile(rf'([^\s={{}}();"]++)\s*+=((?>(?:{_STRING}|[^";{{}}]++)*));', re.DOTALL)
_LABEL = re.compile(rf'({_STRING})|([^\s"(),]++)', re.DOTALL)  # pyAgrum writes no quotes
_OPEN, _CLOSE = re.compile(r"\{"), re.compile(r"\}")
_NO_BRACKETS = str.maketrans("()", "  ")


def write(nodes: Sequence[PlainNode]) -> str:
    """Write portable nodes, each number with the digits that give it back exactly."""
    spots = positions(nodes)
    bottom = max(y for _, y in spots.values()) + HEIGHT  # Hugin's y runs upwards
    lines = ["net", "{", f"    node_size = ({WIDTH} {HEIGHT});", "}"]
    for node in nodes:
        (x, y), states = spots[node.name], " ".join(f'"{state}"' for state in node.states)
        lines += [f"node {node.name}", "{", f"    states = ({states});"]
        lines += [f'    HR_Desc = "{note}";' for note in node.notes]
        lines += [f"    position = ({x} {bottom - y});", "}"]
    for node in nodes:
        given = f" | {' '.join(node.parents)}" if node.parents else ""
        data = _nested(node.table)
        lines += [f"potential ({node.name}{given})", "{", f"    data = {data};", "}"]
    return "\n".join([*lines, ""])


def _nested(table: np.ndarray) -> str:
    if table.ndim == 1:
        return f"({' '.join(map(repr, table.tolist()))})"
    return "(" + "\n        ".join(map(_nested, table)) + ")"


def parse(text: str, draft: Draft) -> None:
    scanner, potentials = Scanner(text, _STRING, _COMMENT), []
    in_class = scanner.take(_CLASS)
    while not (scanner.take(_CLOSE) if in_class else scanner.done):
        if scanner.take(_HEADER):
            _attributes(scanner)
        elif scanner.take(_ATTRIBUTE):
            continue
        elif found := scanner.take(_POTENTIAL):
            scanner.expect(_OPEN, "{")
            potentials.append((found[1].strip(), found[2].split(), _attributes(scanner)))
        else:
            prefix, kind, name = scanner.expect(_NODE, "a node or a potential").groups()
            name = name.strip()
            if prefix == "continuous" or kind != "node":
                raise not_a_chance_node(name, prefix if kind == "node" else kind)
            scanner.expect(_OPEN, "{")
            refuse_spaces([name])
            _declare(draft, name, _attributes(scanner))
    if not scanner.done:
        raise ValueError("Text follows its class. Only a file of one class is read.")
    for name, parents, attributes in potentials:
        _fill(draft, name, parents, attributes)


def _attributes(scanner: Scanner) -> dict[str, str]:
    """Read the rest of a block."""
    attributes = {}
    while not scanner.take(_CLOSE):
        name, value = scanner.expect(_ATTRIBUTE, "name = value; or }").groups()
        attributes[name] = value.strip()
    return attributes


def _declare(draft: Draft, name: str, attributes: dict[str, str]) -> None:
    found = _LABEL.findall(attributes.get("states", ""))
    labels = [bare or re.sub(r'\\(["\\])', r"\1", quoted[1:-1]).strip() for quoted, bare in found]
    subtype = attributes.get("subtype")
    values = numbers(attributes.get("state_values", "").translate(_NO_BRACKETS), name).tolist()
    if subtype == "interval":
        draft.declare(name, labels or [""] * (len(values) - 1), values)
    elif subtype == "number" and not any(labels):
        draft.declare(name, [f"{value:.15g}" for value in values])
    elif subtype == "boolean" and not any(labels):
        draft.declare(name, ["false", "true"])
    else:
        draft.declare(name, labels)


def _fill(draft: Draft, name: str, parents: list[str], attributes: dict[str, str]) -> None:
    values = numbers(attributes.get("data", "").translate(_NO_BRACKETS), name)
    # Until Hugin has worked out a node's expressions, its table is absent or all ones.
    if attributes.get("model_data", "").strip("(), \t\n") and (values == 1).all():
        raise ValueError(
            f"Node {name!r} has expressions but no table, and expressions are not evaluated. "
            "Compile the network in Hugin, and save it with its tables."
        )
    if values.size:
        draft.fill(name, parents, values)
