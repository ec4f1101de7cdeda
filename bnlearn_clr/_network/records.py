"""Nodes to and from the records of a saved model."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, astuple
from typing import Any

import numpy as np

from bnlearn_clr._core.graph import Graph, topological_order
from bnlearn_clr._core.limits import MAX_STATES, MAX_TABLE_CELLS
from bnlearn_clr._core.solvers.report import Report
from bnlearn_clr._cpd_factory.cpd import CPD, TableCPD
from bnlearn_clr._cpd_factory.logistic_cpd import LogisticCPD, LogitTerm
from bnlearn_clr._cpd_factory.sampled import SampledCounts, Tangent
from bnlearn_clr._cpd_factory.withheld import Curvature, WithheldCounts
from bnlearn_clr._data import cells, labels
from bnlearn_clr._data.data import Counts
from bnlearn_clr._data.horizon import Horizon
from bnlearn_clr._data.variable import Variable
from bnlearn_clr._network.factors import Factors, tables_of
from bnlearn_clr._network.node import Node

_LARGEST = 1e100  # sums of such numbers stay finite
_ROUNDING = 1e-6


def to_records(nodes: Sequence[Node], with_tables: bool = True) -> list[dict[str, Any]]:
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
            "training_range": node.variable.training_range,
            "plausible_range": node.variable.plausible_range,
            "special_values": list(node.variable.special_values),
            "has_pool": node.variable.has_pool,
            "duration": node.variable.duration,
            "labels": [labels.label_record(label) for label in node.variable.labels or ()],
            **({"aliases": list(node.variable.aliases)} if node.variable.aliases else {}),
            **({"members": [*map(list, node.variable.members)]} if node.variable.members else {}),
            **({"hidden": True} if node.variable.hidden else {}),
            **({"horizon": asdict(node.variable.horizon)} if node.variable.horizon else {}),
            "parents": [nodes[parent].variable.name for parent in node.parents],
            "signs": list(node.signs),
            "counts": counts_record(node.counts),
            "fit": asdict(node.cpd.report),
            **(node.cpd.record() if with_tables else {}),
        }
        for node in nodes
    ]


def from_records(
    records: Sequence[Mapping[str, Any]], factors: Factors | None = None
) -> list[Node]:
    """Rebuild the nodes. The kernels check no bounds, so every shape is checked here."""
    variables = [_variable(record) for record in records]
    numbers = {variable.name: number for number, variable in enumerate(variables)}
    names = [variable.name for variable in variables if not variable.hidden]
    require(names and names == sorted(names) and len(numbers) == len(records), "the nodes' names")
    require(len(names) == len(records) - variables[-1].hidden, "its hidden node")
    graph = Graph(tuple(tuple(numbers[name] for name in record["parents"]) for record in records))
    for variable, parents in zip(variables, graph.parents, strict=True):
        require(list(parents) == sorted(set(parents)), f"the parents of {variable.name!r}")
    require(len(topological_order(graph.parents)) == len(records), "the arcs, which form a cycle")
    if factors is not None:
        tables = _tables(factors, graph, [variable.size for variable in variables])
        records = [{**record, "table": t} for record, t in zip(records, tables, strict=True)]
    nodes = []
    for variable, parents, record in zip(variables, graph.parents, records, strict=True):
        shape = (*(variables[parent].size for parent in parents), variable.size)
        signs = tuple(record["signs"])
        require(len(signs) == len(parents) and set(signs) <= {-1, 0, 1}, "the signs")
        cpd, what = _cpd(record, shape), f"the counts of {variable.name!r}"
        counts = checked_counts(record["counts"], shape, what)
        if "remainder" in record:
            counts = _sampled(counts, record["remainder"], cpd, what)
        nodes.append(Node(variable, parents, signs, cpd, counts))
    return nodes


def _tables(factors: Factors, graph: Graph, sizes: Sequence[int]) -> list[np.ndarray]:
    """No fit gives tables much larger than its factors times its classes."""
    what, families = "its factors", [{v, *parents} for v, parents in enumerate(graph.parents)]
    for nodes, factor in factors.items():
        require(all(type(v) is int and 0 <= v < len(sizes) for v in nodes), what)
        require(len({*nodes}) == len(nodes) and any({*nodes} <= families[v] for v in nodes), what)
        checked_logits(factor, [sizes[v] for v in nodes], what)
    n_cells = sum(math.prod(sizes[v] for v in family) for family in families)
    most = MAX_TABLE_CELLS + 2 * MAX_STATES * sum(factor.size for factor in factors.values())
    require(n_cells <= most and graph.is_perfect(), what)
    return tables_of(factors, graph.parents, sizes)


def require(holds: Any, what: str) -> None:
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
        training_range=_range(record, "training_range"),
        plausible_range=_range(record, "plausible_range"),
        special_values=tuple(record["special_values"]),
        has_pool=bool(record["has_pool"]),
        duration=bool(record["duration"]),
        labels=tuple(map(labels.read_label, record["labels"])) or None,
        aliases=tuple(record.get("aliases", ())),
        hidden=bool(record.get("hidden")),
        members=tuple((value, code) for value, code in record.get("members", ())),
        horizon=_horizon(record),
    )
    states, levels = variable.states, variable.states[: variable.n_levels]
    values, special = (
        (*states, *variable.aliases, *variable.missing_values, *dict(variable.members)),
        variable.special_values,
    )
    sound = (
        isinstance(variable.name, str)
        and all(isinstance(value, str | int | float) and value == value for value in values)
        and not {math.inf, -math.inf} & set(states)
        and 0 < len(set(states)) == variable.size <= MAX_STATES + 1
        and variable.n_levels >= 0
        and all(type(code) is int and 0 <= code < variable.size for _, code in variable.members)
        and len(dict(variable.members)) == len(variable.members) * (edges is None)
        and len(variable.aliases) in (0, variable.size)
        and states[variable.n_levels + variable.has_pool :][: len(special)] == special
        and (variable.plausible_range is None or variable.training_range or edges is not None)
        and len(set(map(type, variable.labels or ()))) <= 1
        and cells.positions(variable.classes, states) == list(range(variable.size))
        and (edges is None or (len(edges) + 1 == variable.n_levels and _rise(variable.edges)))
        and (not variable.snaps or (levels and _rise(levels)))
        and (not variable.ignored or variable.size == 1 + bool(variable.aliases))
    )
    require(sound, f"the states of {variable.name!r}")
    return variable


def _horizon(record: Mapping[str, Any]) -> Horizon | None:
    if "horizon" not in record:
        return None
    horizon = Horizon(**record["horizon"])
    are_typed = type(horizon.duration) is bool and isinstance(horizon.column, str | None)
    require(are_typed and _rise([0, horizon.time]) and len(record["states"]) == 2, "its horizon")
    return horizon


def _range(record: Mapping[str, Any], key: str) -> tuple[float, float] | None:
    if (ends := record[key]) is None:
        return None
    low, high = ends
    require(_rise([low, high]) or (low == high and _rise([low])), f"the {key} of a column")
    return float(low), float(high)


def _rise(numbers: Any) -> bool:
    finite = all(isinstance(number, int | float) and math.isfinite(number) for number in numbers)
    return finite and all(low < high for low, high in itertools.pairwise(numbers))


def checked_array(
    value: Any, shape: Sequence[int], what: str, kind: type = np.float64
) -> np.ndarray:
    require(isinstance(value, np.ndarray) and value.shape == tuple(shape), what)
    require(value.dtype == kind and np.isfinite(value).all(), what)
    return value


def checked_logits(value: Any, shape: Sequence[int], what: str) -> np.ndarray:
    require((np.abs(checked_array(value, shape, what)) < _LARGEST).all(), what)
    return value


def counts_record(counts: Counts) -> dict[str, Any]:
    if isinstance(counts, WithheldCounts):
        return {"totals": counts.totals, "curvature": counts.curvature and vars(counts.curvature)}
    return {"settings": counts.configurations, "rows": counts.weights}


def checked_counts(record: Mapping[str, Any], shape: Sequence[int], what: str) -> Counts:
    if "totals" in record:
        return _withheld(record, shape, what)
    n_configurations = len(record["rows"])
    configurations = checked_array(
        record["settings"], (n_configurations, len(shape) - 1), what, np.int16
    )
    rows = checked_logits(record["rows"], (n_configurations, shape[-1]), what)
    require(
        ((configurations >= 0) & (configurations < shape[:-1])).all() and (rows >= 0).all(), what
    )
    return Counts(configurations, rows)


def _withheld(record: Mapping[str, Any], shape: Sequence[int], what: str) -> WithheldCounts:
    """Whether a curvature suits its node is checked with the provenance, which gives the design."""
    totals, curvature = checked_logits(record["totals"], shape[-1:], what), record["curvature"]
    require((totals >= 0).all(), what)
    return WithheldCounts.of(
        totals, len(shape) - 1, None if curvature is None else Curvature(**curvature)
    )


def _sampled(sample: Counts, gradient: Any, cpd: CPD, what: str) -> SampledCounts:
    terms = cpd.terms if isinstance(cpd, LogisticCPD) else ()
    require(terms, what)
    shape = terms[0].values.shape[-1], sum(term.values[..., 0].size for term in terms)
    tangent = Tangent(checked_logits(gradient, shape, what))
    return SampledCounts(sample.configurations, sample.weights, tangent)


def _cpd(record: Mapping[str, Any], shape: tuple[int, ...]) -> CPD:
    what, report = f"the table of {record['name']!r}", Report(**record["fit"])
    require(all(isinstance(value, str | int | float) for value in astuple(report)), what)
    if "table" not in record:
        return _logistic(record["logistic"], shape, report, what)
    table = checked_array(record["table"], shape, what)
    require(table.min() >= 0 and table.max() < 2, what)
    require(np.abs(table.sum(axis=-1) - 1).max() < 1e-9, what)
    return TableCPD(table, report)


def _logistic(
    record: Mapping[str, Any], shape: tuple[int, ...], report: Report, what: str
) -> LogisticCPD:
    outside, tilt = tuple(record["outside_shares"]), record["tilt"]
    cumulative = {"cumulative": True, "softmax": False}[record["link"]]
    n_logits = shape[-1] - cumulative - len(outside)
    positions = [position for term in record["terms"] for position in term["parents"]]
    require(all(type(p) is int for p in positions) and n_logits > 0, what)
    require(sorted(positions) == list(range(len(shape) - 1)), what)
    terms = []
    for term in record["terms"]:
        sizes = (*(shape[position] for position in term["parents"]), n_logits)
        terms.append(LogitTerm(tuple(term["parents"]), checked_logits(term["values"], sizes, what)))
    intercept = checked_logits(record["intercept"], (n_logits,), what)
    require(all(isinstance(p, float) and p >= 0 for p in outside), what)
    require(sum(outside) < 1 + 1e-9, what)
    require(tilt is None or checked_array(tilt, shape[-1:], what).min() >= 0, what)
    if cumulative:  # curves that cross at some configuration would not give probabilities
        rises = (np.diff(term.values.reshape(-1, n_logits)).max(axis=0) for term in terms)
        require((sum(rises, np.diff(intercept)) < _ROUNDING).all(), what)
    return LogisticCPD(shape, cumulative, intercept, tuple(terms), report, outside, tilt)
