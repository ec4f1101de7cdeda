"""Constrained logistic regression: every column is a parent of the class."""

from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax, xlogy

from bnlearn_clr._base.running import Runner
from bnlearn_clr._cpd_factory.factory import Factory
from bnlearn_clr._cpd_factory.specs import node_specs
from bnlearn_clr._data.data import Data
from bnlearn_clr._graph import Graph
from bnlearn_clr._hill_climber import dependence
from bnlearn_clr._knowledge.knowledge import Knowledge
from bnlearn_clr._learners.bins import logistic_bins
from bnlearn_clr._learners.diagnostics import (
    warn_of_local_fits,
)
from bnlearn_clr._learners.learner import (
    Fit,
    Problem,
    with_class_prior,
)
from bnlearn_clr._learners.rows import LabelledRows
from bnlearn_clr._learners.tables import fit_tables
from bnlearn_clr._network.network import Network


@dataclass(frozen=True)
class LogisticLearner:
    model: str
    prior: float | None

    def describe(self) -> str:
        return f"Every column is a parent of the class, whose table model is {self.model!r}."

    def prepare(self, rows: LabelledRows, knowledge: Knowledge) -> Problem:
        return self.pose(rows.encode(knowledge, logistic_bins), knowledge)

    def pose(self, data: Data, knowledge: Knowledge) -> Problem:
        name, columns = str(knowledge.names.target), knowledge.names.columns
        models = {**dict.fromkeys(columns, "auto"), name: self.model}
        specs = node_specs(data, knowledge, models, self.prior, {name: set(columns)}, [name])
        for column, spec in zip(data.numbers, specs, strict=True):
            if column != name and (spec.signs or spec.interactions):
                raise ValueError(
                    f"{column!r} has no parents in a CLRClassifier, so it takes no signs or "
                    "interactions. Use BNCClassifier or CPDFactory."
                )
        return Problem(Factory(data, specs), knowledge)

    def fit(self, rows: LabelledRows, knowledge: Knowledge, runner: Runner) -> Fit:
        problem = self.prepare(rows, knowledge)
        data, target = problem.data, problem.target
        arcs = [arc[::-1] for arc in dependence.naive_arcs(data, target)]
        network = fit_tables(problem.factory, Graph.from_arcs(len(data.sizes), arcs), runner)
        warn_of_local_fits(problem.factory, network)
        likelihood = _log_likelihood(network, data, target)
        network = with_class_prior(network, problem, self.prior)
        return Fit(network, log_likelihood=likelihood, uncertainty=problem.uncertainty)


def _log_likelihood(network: Network, data: Data, target: int) -> float:
    """The CLL of the training rows."""
    if data.complete:
        cpd, counts = network._nodes[target].cpd, network._nodes[target].counts
        return float(xlogy(counts.weights, cpd.probabilities(counts.settings.T)).sum())
    logs = log_softmax(network._engine.log_scores(data.codes, target), axis=1)
    return float(data.weights @ logs[np.arange(data.n_rows), data.codes[target]])
