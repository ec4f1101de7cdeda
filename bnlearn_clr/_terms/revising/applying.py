"""A revision goes into the terms, their uncertainty and the network."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import softmax

from bnlearn_clr._core.graph import Graph
from bnlearn_clr._cpd_factory.cpd import TableCPD
from bnlearn_clr._network.bayes_net import BayesNet
from bnlearn_clr._network.factors import Factors, aligned, tables_of, without
from bnlearn_clr._network.revision import Revision
from bnlearn_clr._terms.coefficient_draws import CoefficientDraws
from bnlearn_clr._terms.families import column_signs, family_terms, holders
from bnlearn_clr._terms.joint.following import OldJoint
from bnlearn_clr._terms.model import BasisTerm, Centre, TermModel, TermTables, add
from bnlearn_clr._terms.table_draws import TableDraws

_SAMPLE_ROWS = 2**12


@dataclass(frozen=True)
class Revisable:
    """A classifier whose terms can change: its tables are smooth, or its class has no children."""

    model: TermModel
    network: BayesNet

    @cached_property
    def is_smooth(self) -> bool:
        """Its tables were derived from its terms, and its uncertainty does not rest on them."""
        is_smooth = self.network.nodes[self.model.target].cpd.report.model == "smooth"
        return is_smooth and self.network.provenance is None and self.graph.is_perfect()

    @property
    def is_one_node(self) -> bool:
        return len(holders(self.network, self.model.target)) == 1

    @cached_property
    def graph(self) -> Graph:
        return Graph(tuple(node.parents for node in self.network.nodes))

    @cached_property
    def rising(self) -> dict[int, list[int]]:
        """Each signed column's codes, in the order in which the class must rise."""
        signs = column_signs(self.network, self.model.target)
        levels = {v: self.model.variables[v].rising(s) for v, s in signs.items()}
        return {v: codes for v, codes in levels.items() if codes[1:]}

    def uses(self, column: int) -> bool:
        target, parents = self.model.target, self.graph.parents
        is_joined = column in parents[target] or (self.is_smooth and target in parents[column])
        return is_joined and self.model.variables[column].size > 1

    def revised(self, revision: Revision, class_counts: np.ndarray | None = None) -> "Revisable":
        """A smooth joint keeps the columns' distribution, as far as any `class_counts` allow."""
        model, slope = self.model, revision.slope
        model = replace(
            model,
            centres={
                nodes: Centre(slope * centre.mean, slope * centre.total_size)
                for nodes, centre in model.centres.items()
            },
            within_bins={v: slope**2 * own for v, own in model.within_bins.items()},
        )
        if not self.is_smooth:
            network = _with_revised_class(self.network, model.target, revision)
            terms = tuple(family_terms(network, model.target, model.link))
            uncertainty = model.uncertainty and TableDraws(network, model.target)
            return Revisable(replace(model, terms=terms, uncertainty=uncertainty), network)
        model = revised_terms(model, revision)
        if isinstance(draws := model.uncertainty, CoefficientDraws):
            model = replace(
                model, uncertainty=draws.revised(revision, model.link, 1 + len(model.history))
            )
        return Revisable(model, self._with_terms(model, class_counts))

    def _with_terms(self, model: TermModel, class_counts: np.ndarray | None) -> BayesNet:
        network, sizes = self.network, self.network.engine.sizes.tolist()
        factors, expected = (
            network.factors or self._factors_of_tables(),
            self._expected_classes(model),
        )
        old = OldJoint(self.graph, network.variables, model.target, factors, self.rising)
        counts = expected if class_counts is None else class_counts
        factors = old.around(model.factors(), expected, counts)
        pairs = zip(network.nodes, tables_of(factors, self.graph.parents, sizes), strict=True)
        nodes = (replace(node, cpd=TableCPD(table, node.cpd.report)) for node, table in pairs)
        return BayesNet(tuple(nodes), factors=factors)

    def _factors_of_tables(self) -> Factors:
        """Where a file holds only tables: the terms, and what the tables say beside them."""
        target, terms, free = self.model.target, self.model.factors(), Factors()
        for v, node in enumerate(self.network.nodes):
            family, logs = (*node.parents, v), np.log(np.maximum(node.cpd.table(), 1e-300))
            if columns := without(family, target):
                add(free, columns, logs.mean(family.index(target)) if target in family else logs)
        for nodes, factor in terms.items():
            if columns := nodes[:-1]:
                home = next(scope for scope in free if {*columns} <= {*scope})
                add(free, home, -aligned(factor.mean(axis=-1), columns, home))
        return terms | free

    def _expected_classes(self, model: TermModel) -> np.ndarray:
        """Among rows drawn from the old joint. What they miss of its own marginal is put back."""
        engine, target = self.network.engine, model.target
        codes = engine.sample(_SAMPLE_ROWS, np.random.default_rng(0))
        scores = sum(
            factor[tuple(codes[[*nodes[:-1]]])] for nodes, factor in model.factors().items()
        )
        new = softmax(scores + np.zeros((_SAMPLE_ROWS, 1)), axis=1).sum(axis=0)
        old = self.network.posterior(codes, target).sum(axis=0)
        exact = self.network.posterior(np.full((len(codes), 1), -1, np.int16), target)[0]
        counts = new * exact / np.maximum(old, 1e-300)
        return _SAMPLE_ROWS * counts / counts.sum()


def revised_terms(model: TermModel, revision: Revision) -> TermModel:
    """Only the terms change. An interaction keeps its bases, which take less room."""
    tables: TermTables = {(): revision.intercept}
    if revision.column is not None and revision.effects is not None:
        tables[revision.column,] = revision.effects
    terms = []
    for term in model.terms:
        if isinstance(term, BasisTerm) and term.bases:
            terms.append(replace(term, coefficients=revision.slope * term.coefficients))
        else:
            add(tables, term.nodes, revision.slope * term.table())
    plain = (BasisTerm(nodes, table) for nodes, table in tables.items())
    return replace(model, terms=(*plain, *terms), from_tables=False)


def _with_revised_class(network: BayesNet, target: int, revision: Revision) -> BayesNet:
    nodes, node, provenance = [*network.nodes], network.nodes[target], network.provenance
    nodes[target] = replace(node, cpd=revision.applied(node.cpd, node.parents))
    if provenance:
        provenance = replace(provenance, revisions=(*provenance.revisions, revision))
    return BayesNet(tuple(nodes), provenance)
