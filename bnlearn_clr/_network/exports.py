"""A network's nodes as the plain records that other programs are given."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bnlearn_clr._core.limits import MAX_TABLE_CELLS, refuse_large_table
from bnlearn_clr._cpd_factory.logistic_cpd import LogisticCPD
from bnlearn_clr._data.variable import Variable
from bnlearn_clr._io.plain import PlainNode
from bnlearn_clr._network.compact.adders import MAX_ERROR, added_up, are_parallel
from bnlearn_clr._network.compact.mixture import as_mixture, is_small_mixture
from bnlearn_clr._network.compact.reversal import as_softmax, reversed_family
from bnlearn_clr._network.node import Node

_WIDE_CELLS = 2**16
_WIDE_PARENTS = 24  # parents of one state add no cells, but pgmpy runs out of axes
_ERRORS = {"reversed": 0.0, "added": MAX_ERROR}

Rewritten = dict[str, dict[str, Any]]
"""By node: the `method` that made it compact, its `max_error` and its `hidden` nodes."""


def outline(nodes: Sequence[Node]) -> list[PlainNode]:
    """Everything but the tables."""
    records = []
    for node in nodes:
        parents = tuple(nodes[p].variable.name for p in node.parents)
        signs = {name: sign for name, sign in zip(parents, node.signs, strict=True) if sign}
        records.append(PlainNode(node.variable, parents, signs=signs, signs_on=node.signs_on))
    return records


def visible_outline(nodes: Sequence[Node]) -> list[PlainNode]:
    """For a picture, which does not show a classifier's hidden node."""
    shown = {node.variable.name for node in nodes if not node.variable.hidden}
    records = (record for record in outline(nodes) if record.name in shown)
    return [replace(r, parents=tuple(p for p in r.parents if p in shown)) for r in records]


def with_tables(nodes: Sequence[Node], *, compact: bool) -> tuple[list[PlainNode], Rewritten]:
    """Write out every table; with `compact`, rewrite the wide logistic nodes instead."""
    wide: dict[str, LogisticCPD] = {}
    for node in nodes:
        if compact and isinstance(node.cpd, LogisticCPD) and _is_wide(node):
            wide[node.variable.name] = node.cpd
        else:
            refuse_large_table(node.variable.name, node.cpd.shape)
    records = {
        record.name: record
        if record.name in wide
        else replace(record, table=node.cpd.table().copy())
        for node, record in zip(nodes, outline(nodes), strict=True)
    }
    rewritten = _rewrite(records, wide)
    return list(records.values()), rewritten


def _rewrite(records: dict[str, PlainNode], wide: dict[str, LogisticCPD]) -> Rewritten:
    """Put each wide node's new records among the others."""
    uses = Counter(parent for name in wide for parent in records[name].parents)
    reversible = {name for name, count in uses.items() if count == 1 and not records[name].parents}
    rewritten = {}
    for name, cpd in wide.items():
        node, prefix = records[name], f"{name}_hidden"
        while any(other.startswith(prefix) for other in records):
            prefix += "_"
        method, family = "reversed", []
        if reversible.issuperset(node.parents):
            family = _reversed(node, cpd, [records[parent] for parent in node.parents], prefix)
        if not family:
            method, family = "added", _added(node, cpd, prefix)
        if len(family) > 1:
            hidden = [record.name for record in family if record.name not in records]
            rewritten[name] = {"method": method, "max_error": _ERRORS[method], "hidden": hidden}
        records.update((record.name, record) for record in family)
    return rewritten


def _is_wide(node: Node) -> bool:
    return math.prod(node.cpd.shape) > _WIDE_CELLS or len(node.parents) > _WIDE_PARENTS


def _reversed(
    node: PlainNode, cpd: LogisticCPD, parents: list[PlainNode], spare_name: str
) -> list[PlainNode]:
    """The family with its arcs reversed, or nothing where adders serve better."""
    if softmax := as_softmax(cpd):
        return reversed_family(node, softmax, parents)
    # Adders also answer rows with blanks, but cannot rescale curves that move apart.
    if cpd.tilt is None or are_parallel(cpd) or not is_small_mixture(cpd):
        return []
    mixture, levels = as_mixture(cpd)
    hidden = PlainNode(Variable(spare_name, tuple(range(len(levels)))))
    node = replace(node, parents=(spare_name,), table=np.eye(cpd.shape[-1])[levels], signs={})
    return [node, *_reversed(hidden, mixture, parents, spare_name)]


def _added(node: PlainNode, cpd: LogisticCPD, prefix: str) -> list[PlainNode]:
    """The node and its adders; or the node alone, if its full table is smaller than they are."""
    family = added_up(node, as_softmax(cpd) or cpd, prefix)
    n_cells = sum(record.table.size for record in family)
    if math.prod(cpd.shape) <= min(n_cells, MAX_TABLE_CELLS) and len(node.parents) <= _WIDE_PARENTS:
        return [replace(node, table=cpd.table())]
    return family
