"""Taking out of a fitted network the counts that would give its training rows away."""

import math
from collections.abc import Collection
from dataclasses import replace

from bnlearn_clr._cpd_factory.family import Family, NodeSpec
from bnlearn_clr._cpd_factory.logistic_cpd import LogisticCPD
from bnlearn_clr._cpd_factory.withheld import MOST_COUNTED_CONFIGURATIONS, WithheldCounts, is_whole
from bnlearn_clr._data.data import Counts
from bnlearn_clr._network.bayes_net import BayesNet


def without_rows(network: BayesNet, also: Collection[int] = ()) -> BayesNet:
    """Smooth tables lose their counts. Each wide logistic node, and any logistic one among `also`,
    keeps its curvature in their place. A network with nothing to lose is returned as it is."""
    chosen = [v for v in range(len(network.nodes)) if _gives_rows_away(network, v, v in also)]
    if not chosen:
        return network
    nodes, provenance = list(network.nodes), network.provenance
    for v in chosen:
        nodes[v] = replace(nodes[v], counts=_totals_of(nodes[v].counts))
    if provenance is None:
        return BayesNet(tuple(nodes))
    specs, observed = list(provenance.specs), list(provenance.observed)
    for v in chosen:
        node, seen = network.nodes[v], observed[v]
        if (spec := specs[v]) and isinstance(node.cpd, LogisticCPD):
            specs[v], counts = _summarized(network.family(node, spec), node.cpd, node.counts, seen)
            nodes[v] = replace(node, counts=counts)
        observed[v] = nodes[v].counts if seen is node.counts else _totals_of(seen)
    return BayesNet(tuple(nodes), replace(provenance, specs=tuple(specs), observed=tuple(observed)))


def _gives_rows_away(network: BayesNet, v: int, however_narrow: bool) -> bool:
    node, provenance = network.nodes[v], network.provenance
    if not (node.parents and len(node.counts.weights)):
        return False
    if not isinstance(node.cpd, LogisticCPD):
        # With a spec, its intervals are drawn from its counts, as a frequency table's are.
        return node.cpd.report.model == "smooth" and not (provenance and provenance.specs[v])
    is_wide = math.prod(node.cpd.shape[:-1]) > MOST_COUNTED_CONFIGURATIONS
    return is_wide or however_narrow or not is_whole(node.counts)


def _totals_of(counts: Counts) -> WithheldCounts:
    return WithheldCounts.of(counts.totals, counts.configurations.shape[1])


def _summarized(
    family: Family, cpd: LogisticCPD, counts: Counts, observed: Counts
) -> tuple[NodeSpec, WithheldCounts]:
    """What only the rows could decide is decided for good: the model, and the expert's worth."""
    from bnlearn_clr._cpd_factory.disagreements import disagreement  # loading needs no SciPy
    from bnlearn_clr._cpd_factory.models import MODELS, resolve
    from bnlearn_clr._cpd_factory.models.curvature import curvature_of

    model, family = resolve(family, counts.totals.sum())
    spec = family.spec
    if spec.model == "auto":  # "m2" is a softmax just where "auto" is
        spec = replace(spec, model=model.name if model.name in MODELS else "m2")
    if expert := spec.expert:
        refuted = expert.was_refuted or bool(disagreement(family, expert.probabilities, observed))
        spec = replace(spec, expert=replace(expert, is_judged=False, was_refuted=refuted))
    return spec, replace(_totals_of(counts), curvature=curvature_of(family, counts, cpd))
