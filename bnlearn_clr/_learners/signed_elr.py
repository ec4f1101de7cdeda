"""Tuned tables that hold signs, on a fixed perfect graph: signed `nb-elr` and `tan-elr`."""

from dataclasses import dataclass

from scipy.special import softmax

from bnlearn_clr._base.running import Runner
from bnlearn_clr._hill_climber import dependence
from bnlearn_clr._knowledge.knowledge import Knowledge
from bnlearn_clr._learners.bins import mdl_bins
from bnlearn_clr._learners.graph_search import GraphSearch
from bnlearn_clr._learners.imputation import completed
from bnlearn_clr._learners.learner import Fit, Problem, refuse
from bnlearn_clr._learners.loglinear import column_signs, finish, obstacles
from bnlearn_clr._learners.rows import LabelledRows
from bnlearn_clr._loglinear.conversion import to_tables
from bnlearn_clr._loglinear.triangulation import FixedTriangulation
from bnlearn_clr._signed_elr.bases import column_bases
from bnlearn_clr._signed_elr.layout import Layout
from bnlearn_clr._signed_elr.selection import log_factors, select
from bnlearn_clr._signed_elr.signed import SignedEffects


@dataclass(frozen=True)
class SignedELRLearner:
    """A signed column is a child of the class, and takes part in no interaction."""

    search: GraphSearch

    def describe(self) -> str:
        return (
            f"{self.search.describe()}, and its tables come from one log-linear model, on MDL bins."
        )

    def prepare(self, rows: LabelledRows, knowledge: Knowledge) -> Problem:
        refuse(obstacles(knowledge, self.search), "tuned")
        data = rows.encode_to_validate(knowledge, mdl_bins, "Tuning tables")
        problem = Problem.of_frequencies(data, knowledge, 1.0, 0.0)
        self.search.check(problem)
        return problem

    def fit(self, rows: LabelledRows, knowledge: Knowledge, runner: Runner) -> Fit:
        prepared = self.prepare(rows, knowledge)
        problem = completed(prepared, runner)
        data, target, signs = problem.data.gathered(), problem.target, column_signs(problem)
        graph = self.search.find(problem, runner)[0]
        data.refuse_large_tables(enumerate(graph.parents))
        families, bases = FixedTriangulation.of(graph, target), column_bases(data, target, signs)
        columns = dependence.features(data, target) if data.sizes[target] > 1 else []
        columns = [v for v in columns if families.including((v,))]
        signed = SignedEffects(data, target, {v: s for v, s in signs.items() if v in columns})
        mains = [(v,) for v in columns if len(bases[v].variances)]
        state = select(data, Layout(data, target, bases, signed, mains), families, runner)
        model, tables = state.model, to_tables(data, target, graph, log_factors(state))[0]
        shares = softmax(model.scores(model.point, model.cells), axis=1)
        network = finish(problem, graph, tables, model.solution, model.data, shares)
        return Fit(network, uncertainty=problem.uncertainty, data=prepared.data)
