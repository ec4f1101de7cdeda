"""A `Network` from another program's file or model."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np

from bnlearn_clr._core.messages import listing, warn
from bnlearn_clr._core.solvers.report import Report
from bnlearn_clr._cpd_factory.cpd import TableCPD
from bnlearn_clr._data.data import Counts
from bnlearn_clr._data.variable import Variable
from bnlearn_clr._io.networks import from_pgmpy, read_file, with_sidecar
from bnlearn_clr._io.plain import PlainNode
from bnlearn_clr._network.bayes_net import BayesNet
from bnlearn_clr._network.network import Network
from bnlearn_clr._network.node import Node

_EXACT = 1e-12  # a row this near to a sum of 1 keeps every digit
_ROUNDED = 0.02 + 1e-9  # and this near, it was only typed with few digits


def read_network(source: Any, *, encoding: str | None = None) -> Network:
    """Return the `Network` in a BIF, XMLBIF, Hugin NET or GeNIe XDSL file, or in a pgmpy model.

    States keep their order, which is the order that signs refer to. A node whose states are
    intervals takes raw numbers as evidence, and so does one of our own exports, given the JSON
    beside it. Rows of weights are scaled to sum to 1. What cannot be read faithfully, such as an
    influence diagram, a missing row or probabilities that miss 1, raises a `ValueError`.

    The file is at most 64 MiB, and nothing in it is fetched or run. `encoding` is needed only for
    text that is not Unicode.
    """
    if isinstance(source, Network):
        return source
    if not isinstance(source, str | PathLike):
        return _network(from_pgmpy(source))
    try:
        return _network(with_sidecar(read_file(Path(source), encoding), Path(source)))
    except ValueError as error:
        raise ValueError(f"Cannot read {source}. {error}") from None


def _network(records: Sequence[PlainNode]) -> Network:
    records = sorted(records, key=lambda record: record.name)
    _refuse_cycle(records)
    variables = {record.name: record.variable for record in records}
    numbers, nodes, weighted = {name: n for n, name in enumerate(variables)}, [], []
    for record in records:
        table, totals = record.table, _totals(record, variables)
        if np.abs(totals - 1).max() > _ROUNDED:
            weighted.append(record.name)
        table = table / np.where(np.abs(totals - 1) < _EXACT, 1, totals)[..., None]
        parents = [numbers[parent] for parent in record.parents]
        table = np.ascontiguousarray(table.transpose([*np.argsort(parents), len(parents)]))
        cpd, no_rows = TableCPD(table, Report("given")), Counts.from_table(np.zeros(table.shape))
        no_signs = (0,) * len(parents)
        nodes.append(Node(variables[record.name], tuple(sorted(parents)), no_signs, cpd, no_rows))
    if weighted:
        warn(f"Rows of {listing(weighted)} do not sum to 1. They were read as weights, and scaled.")
    return Network(BayesNet(tuple(nodes)))


def _refuse_cycle(records: Sequence[PlainNode]) -> None:
    graph = nx.DiGraph([(parent, node.name) for node in records for parent in node.parents])
    if not nx.is_directed_acyclic_graph(graph):
        cycle = [parent for parent, _ in nx.find_cycle(graph)]
        raise ValueError(f"The arcs form a cycle through {listing(cycle)}.")


def _totals(record: PlainNode, variables: Mapping[str, Variable]) -> np.ndarray:
    """The sum of each row, which must be of probabilities, or of weights that are not all zero."""
    table = record.table
    with np.errstate(over="ignore", invalid="ignore"):
        totals = table.sum(axis=-1)
    sound = np.isfinite(totals) & (totals > 0) & (table >= 0).all(axis=-1)
    are_fractions = (table <= 1).all(axis=-1) & ((table > 0) & (table < 1)).any(axis=-1)
    sound &= ~are_fractions | (np.abs(totals - 1) <= _ROUNDED)
    if not sound.all():
        codes = np.unravel_index(sound.argmin(), sound.shape)
        configuration = {
            p: variables[p].states[k] for p, k in zip(record.parents, codes, strict=True)
        }
        raise ValueError(
            f"The row of {record.name!r}{f' for {configuration}' if configuration else ''} is "
            f"{listing(table[codes].tolist())}, which cannot be scaled to probabilities. Make it "
            "sum to 1."
        )
    return totals
