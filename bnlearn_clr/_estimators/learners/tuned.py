"""Tables tuned together for CLL, on any graph: ELR, and the last step of `bnc-full`."""

from dataclasses import dataclass, replace

import numpy as np

from bnlearn_clr._core.graph import Graph
from bnlearn_clr._core.messages import SignError, listing
from bnlearn_clr._core.running import Runner
from bnlearn_clr._core.solvers import lbfgs
from bnlearn_clr._core.solvers.report import Solution
from bnlearn_clr._cpd_factory.cpd import TableCPD
from bnlearn_clr._cpd_factory.tuning import Factors
from bnlearn_clr._data.data import Data
from bnlearn_clr._data.folds import validation_folds
from bnlearn_clr._data.knowledge.knowledge import Knowledge
from bnlearn_clr._estimators.learners.bins import mdl_bins
from bnlearn_clr._estimators.learners.graph_search import GraphSearch
from bnlearn_clr._estimators.learners.imputation import completed
from bnlearn_clr._estimators.learners.learner import Fit, Problem, only_for_local_tables, refuse
from bnlearn_clr._estimators.learners.rows import LabelledRows
from bnlearn_clr._estimators.learners.within_bins import hidden_variances
from bnlearn_clr._network.diagnostics import warn_of_statuses
from bnlearn_clr._network.updating import fit_tables

_SHRINKAGES = (1.0, 0.7, 0.5, 0.35, 0.2, 0.1, 0.0)
_PENALTIES = (100.0, 30.0, 10.0, 3.0, 1.0, 0.3, 0.1, 0.03, 0.01)


@dataclass(frozen=True)
class TunedLearner:
    search: GraphSearch
    prior: float | None
    smoothing: float

    def describe(self) -> str:
        return f"{self.search.describe()}, and its tables are then tuned for CLL, on MDL bins."

    def prepare(self, rows: LabelledRows, knowledge: Knowledge) -> Problem:
        refuse(only_for_local_tables(knowledge), "tuned")
        if signed := knowledge.signs.columns:
            raise SignError(
                f"Tuned tables can honour the sign of {listing(signed)} only on a perfect "
                "graph, as in 'nb-elr', 'tan-elr' and the default classifier."
            )
        data = rows.encode_to_validate(knowledge, mdl_bins, "Tuning tables")
        problem = self.pose(data, knowledge)
        self.search.check(problem)
        return problem

    def pose(self, data: Data, knowledge: Knowledge) -> Problem:
        return Problem.of_frequencies(data, knowledge, self.prior, self.smoothing)

    def fit(self, rows: LabelledRows, knowledge: Knowledge, runner: Runner) -> Fit:
        problem = self.prepare(rows, knowledge)
        whole = completed(problem, runner)
        graph, trace = self.search.find(whole, runner)
        network = fit_tables(problem.factory, graph, runner)
        nodes = list(network.nodes)
        for child, cpd in self._tuned(whole, graph, runner).items():
            nodes[child] = replace(nodes[child], cpd=cpd)
        network = replace(network, nodes=tuple(nodes))
        warn_of_statuses(network)
        within_bins = hidden_variances(rows, problem, network)
        return Fit.of_tables(network, problem, trace).hiding(within_bins)

    def _tuned(self, problem: Problem, graph: Graph, runner: Runner) -> dict[int, TableCPD]:
        """The tables of the families that hold the class."""
        tuner = _Tuner(problem, graph)
        if self.prior is None:
            found = tuner.fit(1.0, 0.0, 1e-11, 20_000)
        else:
            found = tuner.fit(*_validate(problem, graph, runner), 1e-5)
        separable = self.prior is None and tuner.rows.separable(found.point)
        report = found.report("tuned", separable=separable)
        tables = tuner.factors.tables(found.point)
        return {child: TableCPD(table, report) for child, table in tables.items()}


class _Tuner:
    """Minimises log loss plus a ridge. Its centre is the frequencies, with their dependence on the
    class times a `shrinkage`, since they count correlated evidence more than once."""

    def __init__(self, problem: Problem, graph: Graph) -> None:
        self.factors = Factors.of(problem.factory, problem.target, graph)
        self.rows = self.factors.rows(problem.data.gathered().merged())
        self.neutral = np.concatenate([factor.neutral for factor in self.factors.members])
        self.point, self.curvature = self.factors.start, self.rows.curvature()

    def centre(self, shrinkage: float) -> np.ndarray:
        return self.neutral + shrinkage * (self.factors.start - self.neutral)

    def fit(self, shrinkage: float, penalty: float, tolerance: float, most: int = 200) -> Solution:
        """Go on from the last fit."""
        centre = self.centre(shrinkage)

        def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
            loss, gradient = self.rows.loss_and_gradient(point)
            offset = point - centre
            return loss + penalty * np.vdot(offset, offset) / 2, gradient + penalty * offset

        scaling = 1 / (max(penalty, 0.01) + self.curvature)
        found = lbfgs.minimize(objective, self.point, scaling, tolerance, most)
        self.point = found.point
        return found


def _validate(problem: Problem, graph: Graph, runner: Runner) -> tuple[float, float]:
    """Choose the shrinkage, and then lower the penalty for as long as the held-out loss falls."""
    folds = []
    for training, held in validation_folds(problem.data.gathered(), problem.target, runner.rng):
        tuner = _Tuner(problem.on(training), graph)
        folds.append((tuner, tuner.factors.rows(held)))

    def loss(shrinkage: float, penalty: float) -> float:
        runner.tick("Tuning tables")
        return sum(runner.map(lambda f: f[1].loss(f[0].fit(shrinkage, penalty, 1e-3).point), folds))

    first = min(_SHRINKAGES, key=lambda s: sum(held.loss(tuner.centre(s)) for tuner, held in folds))
    best = (np.inf, first, _PENALTIES[0])
    for shrinkage in dict.fromkeys((first, 0.0)):
        previous = np.inf
        for penalty in _PENALTIES:
            if runner.expired() or (reached := loss(shrinkage, penalty)) > previous:
                break
            previous, best = reached, min(best, (reached, shrinkage, penalty), key=lambda b: b[0])
    return best[1:]
