"""GeNIe's XDSL format.

pgmpy's reader knows only plain tables. Its writer rounds, and places nodes at random.
"""

import math
from collections.abc import Callable, Sequence
from xml.etree.ElementTree import Element

import numpy as np

from bnlearn_clr._io.networks.draft import (
    Draft,
    not_a_chance_node,
    numbers,
    refuse_count,
    refuse_spaces,
)
from bnlearn_clr._io.networks.elements import root_of, text_of
from bnlearn_clr._io.networks.positions import HEIGHT, WIDTH, positions
from bnlearn_clr._io.plain import PlainNode


def write(nodes: Sequence[PlainNode]) -> str:
    """Write portable nodes, parents first as GeNIe needs, with every digit of each number."""
    spots, by_name = positions(nodes), {node.name: node for node in nodes}
    lines = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        '<smile version="1.0" id="bnlearn_clr" numsamples="10000">',
        "  <nodes>",
    ]
    for node in map(by_name.__getitem__, spots):
        lines += [f'    <cpt id="{node.name}">']
        lines += [f'      <state id="{state}" />' for state in node.states]
        lines += [f"      <parents>{' '.join(node.parents)}</parents>"] if node.parents else []
        values = " ".join(map(repr, node.table.ravel().tolist()))
        lines += [f"      <probabilities>{values}</probabilities>", "    </cpt>"]
    lines += ["  </nodes>", "  <extensions>"]
    lines += ['    <genie version="1.0" app="bnlearn_clr" name="bnlearn_clr">']
    for name, (x, y) in spots.items():
        lines += [
            f'      <node id="{name}">',
            f"        <name>{name}</name>",
            '        <interior color="ffffff" />',
            '        <outline color="000000" />',
            '        <font color="000000" name="Arial" size="8" />',
            f"        <position>{x} {y} {x + WIDTH} {y + HEIGHT}</position>",
            *(f"        <comment>{note}</comment>" for note in by_name[name].notes),
            "      </node>",
        ]
    return "\n".join([*lines, "    </genie>", "  </extensions>", "</smile>", ""])


def parse(text: str, draft: Draft) -> None:
    root = root_of(text, "smile")
    nodes = [(element.get("id", ""), element) for element in root.findall("nodes/*")]
    if root.find("dynamic") is not None:
        raise ValueError("It is a dynamic network. Unroll it in GeNIe, and save the result.")
    for name, element in nodes:
        if element.tag not in _TABLES:
            raise not_a_chance_node(name, element.tag)
        labels = [state.get("id", "") for state in element.findall("state")]
        draft.declare(name, labels, numbers(text_of(element, "intervals"), name).tolist())
    listed = {name: text_of(element, "parents") for name, element in nodes}
    all_parents = " ".join(listed.values())
    refuse_spaces(name for name in listed if " " in name and name in all_parents)
    is_agrum = any("agrum" in app.get("app", "").lower() for app in root.iter("genie"))
    for name, element in nodes:
        parents = listed[name].split()
        if is_agrum and len(parents) > 1:
            raise ValueError(
                f"It was saved by aGrUM, which orders the rows of {name!r} unlike the format. "
                "Save it from pyAgrum as BIFXML."
            )
        draft.fill(name, parents, _TABLES[element.tag](element, name, parents, draft))


def _cpt(element: Element, name: str, parents: list[str], draft: Draft) -> np.ndarray:
    return numbers(text_of(element, "probabilities"), name)


def _deterministic(element: Element, name: str, parents: list[str], draft: Draft) -> np.ndarray:
    shape, results = draft.shape(name, parents), text_of(element, "resultingstates").split()
    refuse_count(name, len(results), math.prod(shape[:-1]), "resulting states")
    return np.eye(shape[-1])[[draft.code(name, state) for state in results]]


def _noisy_max(element: Element, name: str, parents: list[str], draft: Draft) -> np.ndarray:
    """Each parent, and a leak, causes a state on its own, and the earliest state caused wins.

    So P(state >= k) is a product over the causes. `parameters` has a distribution for each state
    of each parent, in the order that `strengths` lists them, and then the leak's.
    """
    *sizes, n_states = draft.shape(name, parents)
    values = numbers(text_of(element, "parameters"), name)
    strengths = numbers(text_of(element, "strengths"), name)
    refuse_count(name, len(values), (sum(sizes) + 1) * n_states)
    refuse_count(name, len(strengths), sum(sizes), "strengths")
    causes = values.reshape(-1, n_states)
    if not ((causes >= 0) & (causes <= 1)).all() or np.abs(causes.sum(axis=1) - 1).max() > 1e-3:
        raise ValueError(f"The noisy-MAX parameters of {name!r} are not probabilities.")
    tails = np.cumsum(causes[:, ::-1], axis=1)[:, ::-1]
    joint = tails[-1]
    for parent, size, end in zip(parents, sizes, np.cumsum(sizes, dtype=int), strict=True):
        order = strengths[end - size : end]
        if sorted(order) != list(range(size)):
            raise ValueError(f"The strengths of {name!r} do not rank the states of {parent!r}.")
        joint = joint[..., None, :] * tails[end - size : end][np.argsort(order)]
    return np.abs(np.diff(joint, axis=-1, append=0))


_TABLES: dict[str, Callable[[Element, str, list[str], Draft], np.ndarray]] = {
    "cpt": _cpt,
    "deterministic": _deterministic,
    "noisymax": _noisy_max,
}
