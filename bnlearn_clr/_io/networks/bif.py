"""The BIF format. pgmpy's reader fills missing rows with zeros, so we have our own."""

import re
from collections.abc import Container, Iterator, Sequence
from itertools import product

import numpy as np

from bnlearn_clr._core.messages import listing
from bnlearn_clr._io.networks.draft import Draft, not_a_chance_node, numbers, refuse_count
from bnlearn_clr._io.networks.scanner import Scanner
from bnlearn_clr._io.plain import PlainNode

_STRING = r'"[^"\n]*+"'
_COMMENT = r"//[^\n]*+|/\*.*?(?:\*/|\Z)"
_BLOCK = re.compile(rf'(network|variable|probability)\b((?>(?:{_STRING}|[^"{{}};])*))\{{')
_END = re.compile(r"\}\s*+;?")
# Some programs leave out a property's semicolon.
_PROPERTY = re.compile(rf"property\b(?:{_STRING}|[^;\n])*;?")
_STATES = rf'\{{((?>(?:{_STRING}|[^"}}])*))\}}'
_TYPE = re.compile(rf"type\s++(\w++)\s*+(?:\[\s*+([0-9]{{1,9}})\s*+\]\s*+{_STATES})?\s*+;?")
_CONFIGURATION = rf'\((?>(?:{_STRING}|[^";)]|\)(?=[^;)]*+\)))*)\)'
_ENTRY = re.compile(rf"(table|default|{_CONFIGURATION})([^;{{}}]*+);")
_WORD = re.compile(rf'{_STRING}|[^\s",|]++')


def write(nodes: Sequence[PlainNode]) -> str:
    """Write portable nodes, each number with the digits that give it back exactly."""
    states = {node.name: node.states for node in nodes}
    parts = ["network bnlearn_clr {\n}\n"]
    for node in nodes:
        kind = f"type discrete [ {len(node.states)} ] {{ {', '.join(node.states)} }}"
        notes = "".join(f"  property {note};\n" for note in node.notes)
        parts.append(f"variable {node.name} {{\n  {kind};\n{notes}}}\n")
    for node in nodes:
        given = f" | {', '.join(node.parents)}" if node.parents else ""
        parts.append(f"probability ( {node.name}{given} ) {{\n")
        labels = _row_labels([states[parent] for parent in node.parents])
        for label, row in zip(labels, node.rows, strict=True):
            parts.append(f"{label}{', '.join(map(repr, row.tolist()))};\n")
        parts.append("}\n")
    return "".join(parts)


def _row_labels(parent_states: Sequence[Sequence[str]]) -> Iterator[str]:
    for configuration in product(*parent_states):
        yield f"  ({', '.join(configuration)}) " if configuration else "  table "


def parse(text: str, draft: Draft) -> None:
    scanner, blocks = Scanner(text, _STRING, _COMMENT), []
    while not scanner.done:
        kind, head = scanner.expect(_BLOCK, "a network, variable or probability block").groups()
        if kind == "variable":
            _declare(scanner, draft, head.strip().strip('"'))
        elif kind == "probability":
            blocks.append((head, _entries(scanner, head)))
        else:
            _skip_properties(scanner)
            scanner.expect(_END, "a property or }")
    for head, entries in blocks:
        name, *parents = _family(head, draft.states)
        draft.fill(name, parents, _table(draft, name, parents, entries))


def _skip_properties(scanner: Scanner) -> None:
    while scanner.take(_PROPERTY):
        pass


def _declare(scanner: Scanner, draft: Draft, name: str) -> None:
    _skip_properties(scanner)
    kind, count, listed = scanner.expect(_TYPE, f"the type of {name!r}").groups()
    if kind != "discrete":
        raise not_a_chance_node(name, kind)
    _skip_properties(scanner)
    scanner.expect(_END, f"the states of {name!r}, a property or }}")
    states = _words(listed or "", int(count or 0))
    if len(states) != int(count or 0):
        raise ValueError(f"Node {name!r} should have {count} states, but has {listing(states)}.")
    draft.declare(name, states)


def _words(text: str, count: int | None = None) -> list[str]:
    """Split a list of names. pgmpy leaves spaces in them unquoted, which the `count` reveals."""
    if '"' not in text and text.count(",") + 1 == count:
        return [word.strip() for word in text.split(",")]
    return [word.strip('"').strip() for word in _WORD.findall(text)]


def _family(head: str, declared: Container[str] = ()) -> list[str]:
    """Split `( child | parent, parent )`. A space separates too, except in a declared name."""
    inner = head.strip().removeprefix("(").removesuffix(")")
    names = [name.strip() for name in re.split("[|,]", inner)]
    return names if all(name in declared for name in names) else _words(inner) or [""]


def _entries(scanner: Scanner, head: str) -> list[tuple[str, str]]:
    """Read a probability block. A label is `table`, `default` or a configuration in brackets."""
    entries, expected = [], f"a row of {_family(head)[0]!r} that ends with ;"
    while not scanner.take(_END):
        if not scanner.take(_PROPERTY):
            entry = scanner.expect(_ENTRY, expected)
            entries.append((entry[1], entry[2]))
    return entries


def _table(
    draft: Draft, name: str, parents: list[str], entries: list[tuple[str, str]]
) -> np.ndarray:
    shape = draft.shape(name, parents)
    table, given = np.zeros(shape), np.zeros(shape[:-1], bool)
    default = None
    for label, text in entries:
        values = numbers(text.replace(",", " "), name)
        refuse_count(name, len(values), table.size if label == "table" else shape[-1])
        if label == "default":
            default = values
            continue
        where = () if label == "table" else _configuration(draft, name, parents, label)
        if label == "table":  # here alone, the child's state varies slowest
            values = values.reshape(shape[-1], -1).T.reshape(shape)
        if given[where].any():
            raise ValueError(f"The table of {name!r} gives {label} a second time.")
        table[where], given[where] = values, True
    if default is not None:
        table[~given] = default
    elif not given.all():
        raise _incomplete(draft, name, parents, given)
    return table


def _configuration(draft: Draft, name: str, parents: list[str], label: str) -> tuple[int, ...]:
    states = _words(label[1:-1], len(parents))
    if len(states) != len(parents):
        raise ValueError(
            f"The row {label} of {name!r} does not name a state for each of its "
            f"{len(parents)} parents."
        )
    return tuple(map(draft.code, parents, states))


def _incomplete(draft: Draft, name: str, parents: list[str], given: np.ndarray) -> ValueError:
    if not given.any():
        return ValueError(f"There is no table for {name!r}.")
    codes = np.unravel_index(given.argmin(), given.shape)
    first = {parent: draft.states[parent][k] for parent, k in zip(parents, codes, strict=True)}
    return ValueError(
        f"The table of {name!r} is missing {np.count_nonzero(~given):,} of its {given.size:,} "
        f"rows, such as that for {first}. Give every row, or a `default`; a noisy-MAX node must "
        "be written out in full."
    )
