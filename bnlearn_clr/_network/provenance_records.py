"""A network and its provenance, to and from a saved model."""

import math
from collections.abc import Mapping
from dataclasses import asdict, astuple
from typing import Any

import numpy as np

from bnlearn_clr._cpd_factory.cpd import CPD
from bnlearn_clr._cpd_factory.family import Elicited, Family, NodeSpec, NumberPrior
from bnlearn_clr._cpd_factory.logistic_cpd import LogisticCPD
from bnlearn_clr._cpd_factory.withheld import Curvature, WithheldCounts, directions
from bnlearn_clr._data.knowledge.interactions import Interaction
from bnlearn_clr._data.knowledge.margins import MARGINS
from bnlearn_clr._data.variable import Variable
from bnlearn_clr._data.weighting import WEIGHTINGS
from bnlearn_clr._network.bayes_net import BayesNet
from bnlearn_clr._network.node import Node
from bnlearn_clr._network.provenance import Provenance
from bnlearn_clr._network.records import (
    checked_array,
    checked_counts,
    checked_logits,
    counts_record,
    from_records,
    require,
    to_records,
)
from bnlearn_clr._network.revision import Revision

BUILT_IN_LOGISTIC = ("auto", "m1", "m1-ordered", "m2", "m2a", "m2b", "m3")


def network_record(network: BayesNet) -> dict[str, Any]:
    provenance, record = network.provenance, None
    if provenance is not None:
        pairs = zip(provenance.observed, network.nodes, strict=True)
        record = vars(provenance) | {
            "specs": [spec and _spec_record(spec) for spec in provenance.specs],
            "observed": [
                None if seen is node.counts else counts_record(seen) for seen, node in pairs
            ],
            "hidden": sorted(provenance.hidden),
            "revisions": [*map(vars, provenance.revisions)],
        }
    factors = [
        {"nodes": list(nodes), "logs": logs} for nodes, logs in (network.factors or {}).items()
    ]
    nodes = to_records(network.nodes, with_tables=not factors)
    return {"nodes": nodes, "provenance": record} | ({"factors": factors} if factors else {})


def network_from_record(record: Mapping[str, Any]) -> BayesNet:
    factors = {tuple(own["nodes"]): own["logs"] for own in record.get("factors", ())} or None
    network = BayesNet(tuple(from_records(record["nodes"], factors)), factors=factors)
    if (saved := record["provenance"]) is None:
        return network
    what = "its provenance"
    specs, observed = [], []
    for spec, seen, node in zip(saved["specs"], saved["observed"], network.nodes, strict=True):
        specs.append(None if spec is None else _spec(spec, node, network))
        if (asked := specs[-1]) and isinstance(node.counts, WithheldCounts):
            _check_curvature(network.family(node, asked), node.cpd, node.counts.curvature)
        observed.append(node.counts if seen is None else checked_counts(seen, node.cpd.shape, what))
    parts = {
        "specs": tuple(specs),
        "observed": tuple(observed),
        "hidden": frozenset(saved["hidden"]),
        "revisions": tuple(
            _revision(own, network, saved["target"]) for own in saved.get("revisions", ())
        ),
    }
    provenance, numbers = Provenance(**saved | parts), {*range(len(specs))}
    require(provenance.hidden <= numbers and provenance.weighting in WEIGHTINGS, what)
    pairs = zip(specs, network.nodes, strict=True)
    are_known = all(spec or node.cpd.report.model == "given" for spec, node in pairs)
    require(provenance.target is None or (type(provenance.target) is int and are_known), what)
    require(provenance.target in (None, *numbers) and _is_amount(provenance.smoothing), what)
    require(isinstance(provenance.has_class_prior, bool), what)
    return BayesNet(network.nodes, provenance)


def _revision(record: Mapping[str, Any], network: BayesNet, target: int) -> Revision:
    what, revision, node = "its revisions", Revision(**record), network.nodes[target]
    is_cumulative = isinstance(node.cpd, LogisticCPD) and node.cpd.cumulative
    n_logits = node.variable.size - (is_cumulative or node.variable.size == 2)
    require(_is_amount(revision.slope) and 1e-100 < revision.slope < 1e100, what)
    checked_logits(revision.intercept, [n_logits], what)
    checked_logits(revision.doubt, [len(revision.doubt), 1 + n_logits], what)
    require((revision.column is None) == (revision.effects is None), what)
    if (column := revision.column) is not None:
        require(type(column) is int and column in node.parents, what)
        checked_logits(revision.effects, [network.variables[column].size, n_logits], what)
    return revision


def _spec_record(spec: NodeSpec) -> dict[str, Any]:
    """The node itself has the signs."""
    rare = {
        "margins": spec.margins,
        "interactions": [astuple(term) for term in spec.interactions],
        "monotone_likelihood_ratio": spec.monotone_likelihood_ratio,
        "numbers": {name: asdict(prior) for name, prior in spec.numbers.items()},
        "mean_blanks": spec.mean_blanks,
        "expert": spec.expert and _expert_record(spec.expert),
    }
    return {"model": spec.model, "prior": spec.prior} | {k: v for k, v in rare.items() if v}


def _spec(record: Mapping[str, Any], node: Node, network: BayesNet) -> NodeSpec:
    what = f"what was asked of {node.variable.name!r}"
    parents = {parent.name: parent for parent in network.parents(node)}
    spec = NodeSpec(
        model=record["model"],
        prior=record["prior"],
        signs={name: sign for name, sign in zip(parents, node.signs, strict=True) if sign},
        margins=record.get("margins", {}),
        interactions=tuple(Interaction(*term) for term in record.get("interactions", ())),
        monotone_likelihood_ratio=bool(record.get("monotone_likelihood_ratio")),
        numbers={name: NumberPrior(**prior) for name, prior in record.get("numbers", {}).items()},
        mean_blanks=record.get("mean_blanks", {}),
        expert=_expert(record["expert"], node, what) if "expert" in record else None,
    )
    # A table is drawn from its counts, so it may be of a model that this process does not know.
    require(isinstance(spec.model, str) and (node.cpd.is_tabular or _is_known(spec.model)), what)
    require(spec.prior is None or (_is_amount(spec.prior) and spec.prior > 0), what)
    for kind, margins in spec.margins.items():
        require(kind in MARGINS and margins.keys() <= spec.signs.keys(), what)
        for name, steps in margins.items():
            shape = [max(v.n_levels - 1, 0) for v in (parents[name], node.variable)]
            top = 1 if kind == "ratio" else np.inf
            require(((checked_logits(steps, shape, what) >= 0) & (steps < top)).all(), what)
    for term in spec.interactions:
        require(_is_sound(term, [network.node(name).variable for name in term.parents]), what)
    for name, number in spec.numbers.items():
        shape = [parents[name].n_levels]
        checked_logits(number.line, shape, what)
        require((np.diff(checked_logits(number.heights, shape, what)) > 0).all(), what)
        require(_is_amount(number.walk) and number.walk > 0, what)
    for name, shares in spec.mean_blanks.items():
        checked_logits(shares, [parents[name].size - 1], what)
        require(parents[name].has_blank and ((shares >= 0) & (shares <= 1)).all(), what)
    return spec


def _check_curvature(family: Family, cpd: CPD, curvature: Curvature | None) -> None:
    what = f"the curvature of {family.child.name!r}"
    if not (curvature and isinstance(cpd, LogisticCPD)):
        raise ValueError(f"something is wrong with {what}")
    widths = [parent.size - 1 for parent in family.parents]
    n_logits, n_columns = len(cpd.intercept), 1 + sum(widths)
    if family.spec.interactions:
        from bnlearn_clr._cpd_factory.models.design import count_columns  # slow, as it needs SciPy

        n_columns = count_columns(family)
    n_pairs = math.comb(n_columns - 1, 2) - sum(math.comb(width, 2) for width in widths)
    n_grams = len(directions(n_logits, n_columns, cpd.cumulative))
    for values in (curvature.mode, curvature.gradient):
        checked_logits(values, (n_logits, n_columns), what)
    require((checked_logits(curvature.margins, (n_grams, n_columns), what) >= 0).all(), what)
    require((checked_logits(curvature.units, (n_grams,), what) > 0).all(), what)
    checked_array(curvature.departures, (n_grams, n_pairs), what, np.int16)


def _is_known(model: str) -> bool:
    if model in BUILT_IN_LOGISTIC:
        return True
    from bnlearn_clr._cpd_factory.models import MODELS  # with the solvers, so it is slow

    return model in MODELS


def _expert_record(expert: Elicited) -> dict[str, Any]:
    return {
        "shares": counts_record(expert.probabilities),
        "confidence": None if expert.is_fixed else expert.confidence,
        "is_judged": expert.is_judged,
        "replaces_prior": expert.replaces_prior,
        "sharing": expert.sharing,
        "was_refuted": expert.was_refuted,
    }


def _expert(record: Mapping[str, Any], node: Node, what: str) -> Elicited:
    *sizes, n_states = node.cpd.shape
    width, confidence = record["shares"]["rows"].shape[-1], record["confidence"]
    elicited = checked_counts(record["shares"], (*sizes, width), what)
    require(node.variable.n_levels <= width <= n_states, what)
    require(0 < len(elicited.configurations) == len({*map(bytes, elicited.configurations)}), what)
    require(np.abs(elicited.weights.sum(axis=1) - 1).max() < 1e-9, what)
    flags = record["is_judged"], record["replaces_prior"], record.get("was_refuted", False)
    require(all(isinstance(flag, bool) for flag in flags) and _is_amount(record["sharing"]), what)
    if confidence is None:
        require(len(elicited.configurations) == math.prod(sizes) and not record["is_judged"], what)
    else:
        require(_is_amount(confidence) and confidence > 0, what)
    return Elicited(
        elicited, confidence or math.inf, flags[0], flags[1], record["sharing"], flags[2]
    )


def _is_amount(value: Any) -> bool:
    return type(value) in (int, float) and 0 <= value < np.inf


def _is_sound(term: Interaction, members: list[Variable]) -> bool:
    levels = (0,) * len(members) if term.levels is None else term.levels
    pairs = zip(levels, members, strict=True)
    known = all(type(code) is int and 0 <= code < member.size for code, member in pairs)
    return known and len(set(members)) == len(members) != 1 and term.sign in (-1, 0, 1)
