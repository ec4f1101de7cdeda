"""The published classifiers: a graph from the hill climber, and each table from the CPD factory."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from bnlearn_clr._core.running import Runner
from bnlearn_clr._cpd_factory.factory import Factory
from bnlearn_clr._cpd_factory.specs import node_specs
from bnlearn_clr._data.data import Dataset
from bnlearn_clr._data.knowledge.knowledge import Knowledge
from bnlearn_clr._estimators.learners.bins import mdl_bins
from bnlearn_clr._estimators.learners.graph_search import GraphSearch
from bnlearn_clr._estimators.learners.imputation import completed, in_light_rows
from bnlearn_clr._estimators.learners.learner import Fit, Problem
from bnlearn_clr._estimators.learners.rows import LabelledRows
from bnlearn_clr._estimators.learners.within_bins import hidden_variances
from bnlearn_clr._network.diagnostics import warn_of_local_fits
from bnlearn_clr._network.updating import fit_tables


@dataclass(frozen=True)
class LocalLearner:
    """A signed column becomes a parent of the class, whose table then holds the sign."""

    search: GraphSearch
    models: Mapping[str, str]
    prior: float | None
    smoothing: float

    def describe(self) -> str:
        return f"{self.search.describe()}, and each table is fitted alone, on MDL bins."

    def prepare(self, rows: LabelledRows, knowledge: Knowledge) -> Problem:
        problem = self.pose(rows.encode(knowledge, mdl_bins), knowledge)
        self.search.check(problem)
        return problem

    def pose(self, data: Dataset, knowledge: Knowledge) -> Problem:
        name = str(knowledge.names.target)
        target, columns = data.numbers[name], set(knowledge.names.columns)
        specs = node_specs(data, knowledge, self.models, self.prior, {name: columns})
        # Among three classes or more, evidence from a child could undo mere dominance.
        if (
            knowledge.signs.columns
            and data.sizes[target] > 2
            and self._may_give_children(data, knowledge)
        ):
            specs[target] = replace(specs[target], monotone_likelihood_ratio=True)
        return Problem(Factory(data, specs, self.smoothing, backoff=target), knowledge)

    def fit(self, rows: LabelledRows, knowledge: Knowledge, runner: Runner) -> Fit:
        problem = self.prepare(rows, knowledge)
        searched = problem
        if self.search.reads_rows and not problem.data.complete:
            searched = completed(problem.on(in_light_rows(problem.data)), runner)
        graph, trace = self.search.find(searched, runner)
        network = fit_tables(problem.factory, graph, runner)
        warn_of_local_fits(problem.factory, network)
        within_bins = hidden_variances(rows, problem, network)
        return Fit.of_tables(network, problem, trace).hiding(within_bins)

    def _may_give_children(self, data: Dataset, knowledge: Knowledge) -> bool:
        name = knowledge.names.target
        if self.search.criterion is None and not isinstance(self.search.start, str):
            return any(parent == name for parent, _ in self.search.given_arcs(knowledge))
        taken = {name, *knowledge.signs.columns}
        return any(v.size > 1 and v.name not in taken for v in data.variables)
