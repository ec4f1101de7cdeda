"""The last step of a fit: a classifier lets go of what would give its training rows away."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from bnlearn_clr._core.graph import Nodes
from bnlearn_clr._cpd_factory.cpd import normalized
from bnlearn_clr._cpd_factory.withheld import is_whole
from bnlearn_clr._explain.purify import Purifier
from bnlearn_clr._network.bayes_net import BayesNet
from bnlearn_clr._network.forgetting import without_rows
from bnlearn_clr._terms.counts import FamilyCounts, ScopeCounts
from bnlearn_clr._terms.model import Centre, NoTerms, TermModel, TrainingCounts, summed
from bnlearn_clr._terms.table_draws import TableDraws


def forgetting_rows(model: TermModel, network: BayesNet, method: str) -> tuple[TermModel, BayesNet]:
    """The same classifier. One whose tables all keep their counts is left as it is."""
    network = without_rows(network, also=[model.target] if method == "logistic" else [])
    if all(is_whole(node.counts) for node in network.nodes):
        return model, network
    if isinstance(model.uncertainty, TableDraws):
        model = replace(model, uncertainty=replace(model.uncertainty, network=network))
    exact = model.counts
    if isinstance(exact, FamilyCounts):
        exact = exact.without_class(model.target, (term.nodes for term in model.terms))
    assert isinstance(exact, ScopeCounts)
    model = replace(model, counts=(kept := exact.without_rare_cells()))
    if kept is not exact:
        with suppress(NoTerms):  # then there are no effects to centre
            model = replace(model, centres=_centres(model, kept, exact))
    return model, network


def _centres(model: TermModel, kept: ScopeCounts, exact: TrainingCounts) -> dict[Nodes, Centre]:
    """Of the effects whose counts are not kept. Only terms of three columns or more have any."""
    centres = {}
    for nodes, table in Purifier(model)(summed(t for t in model.terms if len(t.nodes) > 2)).items():
        if kept.holder(nodes) is None:
            rows, table = exact.count(nodes).ravel(), table.reshape(-1, table.shape[-1])
            mean = normalized(rows) @ table
            centres[nodes] = Centre(mean, float(rows @ np.abs(table - mean).mean(axis=1)))
    return centres
