"""A `TermModel` to and from a saved model. What the network's nodes already say is not repeated."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bnlearn_clr._core.graph import Nodes
from bnlearn_clr._cpd_factory.withheld import WithheldCounts
from bnlearn_clr._data.data import Data
from bnlearn_clr._data.intervals import Intervals
from bnlearn_clr._network.bayes_net import BayesNet
from bnlearn_clr._network.records import checked_array, checked_logits, require
from bnlearn_clr._terms.baseline import Baseline
from bnlearn_clr._terms.coefficient_draws import CoefficientDraws, TermDraws
from bnlearn_clr._terms.counts import ScopeCounts
from bnlearn_clr._terms.from_tables import model_of_tables
from bnlearn_clr._terms.model import BasisTerm, Centre, TermModel

Record = Mapping[str, Any]


def to_record(model: TermModel) -> dict[str, Any]:
    record: dict[str, Any] = {"terms": None, "counts": None, "draws": None}
    if not model.from_tables:
        record["terms"] = [*map(_fields, model.terms)]
    if isinstance(model.counts, ScopeCounts):
        record["counts"] = [
            {"nodes": list(nodes), "codes": rows.codes, "rows": rows.weights}
            for nodes, rows in model.counts.rows.items()
        ]
    record["centres"] = [{"nodes": list(nodes), **vars(c)} for nodes, c in model.centres.items()]
    record["within_bins"] = [
        {"nodes": [v], "variances": variances} for v, variances in model.within_bins.items()
    ]
    record["history"] = [*map(list, model.history)]
    if isinstance(draws := model.uncertainty, CoefficientDraws):
        record["draws"] = vars(draws) | {"terms": [*map(_fields, draws.terms)]}
    if baseline := model.baseline:
        record["baseline"] = vars(baseline) | {"intervals": vars(baseline.intervals)}
    return record


def from_record(record: Record, network: BayesNet, target: int) -> TermModel:
    """Every shape is checked, against the network."""
    model = model_of_tables(network, target)
    if record["terms"] is not None:
        terms = tuple(_term(term, model) for term in record["terms"])
        model = replace(model, terms=terms, from_tables=False)
    require(not (model.from_tables and network.factors), "its terms")
    if record["counts"] is not None:
        model = replace(model, counts=_counts(record["counts"], model))
    else:
        require(not any(isinstance(v.counts, WithheldCounts) for v in network.nodes), "its counts")
    model = replace(model, centres=dict(_centre(centre, model) for centre in record["centres"]))
    if record["draws"] is not None:
        model = replace(model, uncertainty=_draws(record["draws"], model))
    within_bins = dict(_bins(own, model) for own in record.get("within_bins", ()))
    steps = record.get("history", [])
    require(
        all(type(step) is list and [*map(type, step)] == [str, str] for step in steps),
        "its history",
    )
    history = tuple(map(tuple, steps))
    baseline = _baseline(record["baseline"], model) if model.variables[target].horizon else None
    return replace(model, within_bins=within_bins, history=history, baseline=baseline)


def _baseline(record: Record, model: TermModel) -> Baseline:
    what, intervals, draws = "its baseline", Intervals(**record["intervals"]), model.uncertainty
    n, n_draws = len(intervals.ends), draws.n_draws if isinstance(draws, CoefficientDraws) else -1
    by_interval = intervals.starts, intervals.middles, intervals.ends
    times = np.column_stack([checked_logits(own, (n,), what) for own in by_interval])
    require(times[0, 0] <= intervals.first <= times[0, 2] and times.max() <= intervals.last, what)
    require((np.diff(times.ravel()) >= 0).all(), what)
    shifts = checked_logits(record["shifts"], (n,), what)
    require((np.diff(shifts) >= 0).all(), what)
    return Baseline(intervals, shifts, checked_logits(record["departures"], (n, n_draws), what))


def _bins(record: Record, model: TermModel) -> tuple[int, np.ndarray]:
    what = "the variances within its bins"
    (v,) = _nodes(record, model, what)
    variances = checked_array(record["variances"], (model.variables[v].size,), what)
    require(((variances >= 0) & (variances <= 100)).all(), what)
    return v, variances


def _fields(term: Any) -> dict[str, Any]:
    return vars(term) | {"nodes": list(term.nodes), "bases": list(term.bases)}


def _term(record: Record, model: TermModel) -> BasisTerm:
    nodes, bases, shape = _functions(record, model, "its terms")
    shape = [*shape, model.link.n_logits]
    return BasisTerm(nodes, checked_logits(record["coefficients"], shape, "its terms"), bases)


def _counts(records: Sequence[Record], model: TermModel) -> ScopeCounts:
    what, by_scope = "its counts", {}
    for record in records:
        nodes, n_rows = _nodes(record, model, what), len(record["rows"])
        rows = by_scope[nodes] = Data(
            tuple(model.variables[v] for v in nodes),
            checked_array(record["codes"], (len(nodes), n_rows), what, np.int16),
            checked_array(record["rows"], (n_rows,), what),
        )
        require(((rows.codes >= -1) & (rows.codes < rows.sizes[:, None])).all(), what)
        require((rows.weights >= 0).all(), what)
    columns = {(v,) for v in range(len(model.variables)) if v != model.target}
    require(columns <= by_scope.keys(), what)
    return ScopeCounts(by_scope)


def _centre(record: Record, model: TermModel) -> tuple[Nodes, Centre]:
    what, size = "the centres of its effects", record["total_size"]
    require(isinstance(size, float) and 0 <= size < math.inf, what)
    mean = checked_logits(record["mean"], (model.link.n_logits,), what)
    return _nodes(record, model, what), Centre(mean, size)


def _draws(record: Record, model: TermModel) -> CoefficientDraws:
    what, n_classes = "the draws of its terms", model.link.n_classes
    contrasts = checked_logits(record["contrasts"], (n_classes, n_classes - 1), what)
    n_draws, terms = record["terms"][0]["draws"].shape[1], []
    for term in record["terms"]:
        (nodes, bases, ranks), unit = _functions(term, model, what), term["unit"]
        require(n_draws and isinstance(unit, float) and 0 < unit < 1e100, what)
        require(bases or len(nodes) < 2, what)
        shape = math.prod(ranks), n_draws, n_classes - 1
        draws = checked_array(term["draws"], shape, what, np.int16)
        terms.append(TermDraws(nodes, bases, draws, unit))
    if (slopes := record.get("slopes")) is not None:
        checked_logits(slopes, (n_draws,), what)
    return CoefficientDraws(contrasts, tuple(terms), slopes)


def _functions(
    record: Record, model: TermModel, what: str
) -> tuple[Nodes, tuple[np.ndarray, ...], list[int]]:
    """A term's nodes, their bases if it has any, and each one's number of functions."""
    nodes, bases = _nodes(record, model, what), tuple(record["bases"])
    sizes = [model.variables[v].size for v in nodes]
    if not bases:
        return nodes, bases, sizes
    for size, basis in zip(sizes, bases, strict=True):
        checked_logits(basis, (size, basis.shape[1]), what)
    return nodes, bases, [basis.shape[1] for basis in bases]


def _nodes(record: Record, model: TermModel, what: str) -> Nodes:
    nodes = tuple(record["nodes"])
    require(all(type(v) is int and 0 <= v < len(model.variables) for v in nodes), what)
    require(model.target not in nodes, what)
    return nodes
