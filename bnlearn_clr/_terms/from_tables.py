"""The `TermModel` of a classifier that is fitted as tables."""

from dataclasses import replace

from bnlearn_clr._cpd_factory.withheld import is_whole
from bnlearn_clr._data.data import Dataset
from bnlearn_clr._network.bayes_net import BayesNet
from bnlearn_clr._terms.counts import FamilyCounts, ScopeCounts
from bnlearn_clr._terms.families import column_signs, family_terms, link_of
from bnlearn_clr._terms.model import TermModel
from bnlearn_clr._terms.table_draws import TableDraws


def model_of_tables(network: BayesNet, target: int, data: Dataset | None = None) -> TermModel:
    """The rows are counted afresh where the families' counts guess at blanks, or are a sample."""
    link = link_of(network, target)
    terms = family_terms(network, target, link)
    model = TermModel(
        network.visible,
        target,
        link,
        tuple(terms),
        frozenset(column_signs(network, target)),
        FamilyCounts(network),
        None if network.provenance is None else TableDraws(network, target),
        from_tables=True,
    )
    if data is None or (data.complete and all(is_whole(node.counts) for node in network.nodes)):
        return model
    return replace(model, counts=ScopeCounts.of(data, target, (term.nodes for term in terms)))
