"""Nodes to and from the records of a saved model. `docs/saved-models.md` describes the fields."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from typing import Any

import networkx as nx
import numpy as np

from bnlearn_clr._base.limits import MAX_STATES
from bnlearn_clr._cpd.tables import CPD, LogisticCPD, Report, TableCPD, Term
from bnlearn_clr._encoding.data import Counts
from bnlearn_clr._encoding.variable import Variable
from bnlearn_clr._network.node import Node


def to_records(nodes: Sequence[Node]) -> list[dict[str, Any]]:
    return [
        {
            "name": node.variable.name,
            "states": list(node.variable.states),
            "ordered": node.variable.ordered,
            "bin_edges": None if node.variable.edges is None else list(node.variable.edges),
            "has_blank": node.variable.has_blank,
            "missing_values": list(node.variable.missing_values),
            "snaps": node.variable.snaps,
            "ignored": node.variable.ignored,
            "parents": [nodes[parent].variable.name for parent in node.parents],
            "signs": list(node.signs),
            "counts": {"settings": node.counts.settings, "rows": node.counts.weights},
            "fit": asdict(node.cpd.report),
            **_cpd_record(node.cpd),
        }
        for node in nodes
    ]


def _cpd_record(cpd: CPD) -> dict[str, Any]:
    if isinstance(cpd, TableCPD):
        return {"table": cpd.values}
    logistic = {
        "link": "cumulative" if cpd.cumulative else "softmax",
        "intercept": cpd.intercept,
        "terms": [{"parents": list(term.parents), "values": term.values} for term in cpd.terms],
        "blank_share": cpd.blank_share,
        "tilt": cpd.tilt,
    }
    return {"logistic": logistic}


def from_records(records: Sequence[Mapping[str, Any]]) -> list[Node]:
    """Rebuild the nodes. The kernels check no bounds, so every shape is checked here."""
    variables = [_variable(record) for record in records]
    names = [variable.name for variable in variables]
    _require(bool(names) and names == sorted(set(names)), "the nodes' names")
    numbers = {name: number for number, name in enumerate(names)}
    nodes = []
    for variable, record in zip(variables, records, strict=True):
        parents = tuple(numbers[name] for name in record["parents"])
        shape = (*(variables[parent].size for parent in parents), variable.size)
        signs = tuple(record["signs"])
        _require(list(parents) == sorted(set(parents)), f"the parents of {variable.name!r}")
        _require(len(signs) == len(parents) and set(signs) <= {-1, 0, 1}, "the signs")
        nodes.append(Node(variable, parents, signs, _cpd(record, shape), _counts(record, shape)))
    graph = nx.DiGraph({number: list(node.parents) for number, node in enumerate(nodes)})
    _require(nx.is_directed_acyclic_graph(graph), "the arcs, which form a cycle")
    return nodes


def _require(holds: Any, what: str) -> None:
    if not holds:
        raise ValueError(f"something is wrong with {what}")


def _variable(record: Mapping[str, Any]) -> Variable:
    edges = record["bin_edges"]
    variable = Variable(
        name=record["name"],
        states=tuple(record["states"]),
        ordered=bool(record["ordered"]),
        edges=None if edges is None else tuple(map(float, edges)),
        has_blank=bool(record["has_blank"]),
        missing_values=tuple(record["missing_values"]),
        snaps=bool(record["snaps"]),
        ignored=bool(record["ignored"]),
    )
    values = (*variable.states, *variable.missing_values)
    sound = (
        isinstance(variable.name, str)
        and all(isinstance(value, str | int | float) for value in values)
        and 0 < len(set(variable.states)) == variable.size <= MAX_STATES + 1
        and (edges is None or (len(edges) + 1 == variable.n_levels and (np.diff(edges) > 0).all()))
    )
    _require(sound, f"the states of {variable.name!r}")
    return variable


def _array(value: Any, shape: Sequence[int], what: str) -> np.ndarray:
    sound = isinstance(value, np.ndarray) and value.shape == tuple(shape)
    _require(sound and np.isfinite(value).all(), what)
    return value


def _counts(record: Mapping[str, Any], shape: tuple[int, ...]) -> Counts:
    what, n_settings = f"the counts of {record['name']!r}", len(record["counts"]["rows"])
    settings = _array(record["counts"]["settings"], (n_settings, len(shape) - 1), what)
    _require(settings.dtype == np.int16 and ((settings >= 0) & (settings < shape[:-1])).all(), what)
    return Counts(settings, _array(record["counts"]["rows"], (n_settings, shape[-1]), what))


def _cpd(record: Mapping[str, Any], shape: tuple[int, ...]) -> CPD:
    what, report = f"the table of {record['name']!r}", Report(**record["fit"])
    if "table" in record:
        table = _array(record["table"], shape, what)
        _require(table.min() >= 0 and np.abs(table.sum(axis=-1) - 1).max() < 1e-9, what)
        return TableCPD(table, report)
    logistic = record["logistic"]
    share, tilt = logistic["blank_share"], logistic["tilt"]
    cumulative = {"cumulative": True, "softmax": False}[logistic["link"]]
    n_logits = shape[-1] - cumulative - (share is not None)
    terms = []
    for term in logistic["terms"]:
        _require(all(type(p) is int and 0 <= p < len(shape) - 1 for p in term["parents"]), what)
        own = (*(shape[position] for position in term["parents"]), n_logits)
        terms.append(Term(tuple(term["parents"]), _array(term["values"], own, what)))
    _require(share is None or 0 <= share <= 1, what)
    _require(tilt is None or _array(tilt, shape[-1:], what).min() >= 0, what)
    intercept = _array(logistic["intercept"], (n_logits,), what)
    return LogisticCPD(shape, cumulative, intercept, tuple(terms), report, share, tilt)
