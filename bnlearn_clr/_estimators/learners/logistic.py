"""Constrained logistic regression: every column is a parent of the class."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import log_softmax

from bnlearn_clr._core.graph import Graph, Parents
from bnlearn_clr._core.running import Runner
from bnlearn_clr._cpd_factory.cpd import CPD
from bnlearn_clr._cpd_factory.factory import Factory
from bnlearn_clr._cpd_factory.family import NodeSpec
from bnlearn_clr._cpd_factory.models.cumulative import Cumulative
from bnlearn_clr._cpd_factory.specs import node_specs
from bnlearn_clr._data.binning import with_edges
from bnlearn_clr._data.data import Data, Dataset
from bnlearn_clr._data.knowledge.knowledge import Knowledge
from bnlearn_clr._data.sharded import in_blocks
from bnlearn_clr._estimators.learners.blanks import mean_blanks
from bnlearn_clr._estimators.learners.learner import Fit, Problem
from bnlearn_clr._estimators.learners.logistic_bins import (
    FineBins,
    coarse_bins,
    cut_finely,
    refined,
)
from bnlearn_clr._estimators.learners.rows import LabelledRows
from bnlearn_clr._estimators.learners.spikes import cut_past_spikes
from bnlearn_clr._hill_climber import dependence
from bnlearn_clr._network.bayes_net import BayesNet
from bnlearn_clr._network.diagnostics import warn_of_local_fits
from bnlearn_clr._network.inference.engine import Engine
from bnlearn_clr._network.updating import fit_tables


@dataclass(frozen=True)
class LogisticLearner:
    model: str
    prior: float | None

    def describe(self) -> str:
        return f"Every column is a parent of the class, whose table model is {self.model!r}."

    def prepare(self, rows: LabelledRows, knowledge: Knowledge) -> Problem:
        return self.pose(rows.encode(knowledge, coarse_bins, one_family=True), knowledge)

    def pose(self, data: Dataset, knowledge: Knowledge) -> Problem:
        name, columns = str(knowledge.names.target), knowledge.names.columns
        models = {**dict.fromkeys(columns, "auto"), name: self.model}
        specs = node_specs(data, knowledge, models, self.prior, {name: set(columns)}, [name])
        for column, spec in zip(data.numbers, specs, strict=True):
            if column != name and (spec.signs or spec.interactions):
                raise ValueError(
                    f"{column!r} has no parents in a CLRClassifier, so it takes no signs or "
                    "interactions. Use BNCClassifier or CPDFactory."
                )
        return Problem(Factory(data, specs, backoff=data.numbers[name]), knowledge)

    def fit(self, rows: LabelledRows, knowledge: Knowledge, runner: Runner) -> Fit:
        problem, coarse = self._problems(rows, knowledge)
        network, likelihood = _fitted(problem, runner)
        if coarse is not None:
            # Only a small table gets every interaction, which may be worth more than fine bins.
            rival, reached = _fitted(coarse, runner)
            if reached - _saturated_parameters(coarse) > likelihood:
                problem, network, likelihood = coarse, rival, reached
        warn_of_local_fits(problem.factory, network)
        return replace(Fit.of_tables(network, problem), log_likelihood=likelihood)

    def _problems(self, rows: LabelledRows, knowledge: Knowledge) -> tuple[Problem, Problem | None]:
        """The problem on the finest bins that suit it; and on coarse ones, if they could win."""
        coarse = self.prepare(rows, knowledge)
        outline, bins = _finer(coarse, rows)
        specs, target = list(coarse.factory.specs), coarse.target
        if outline is coarse.data:
            return _on(in_blocks(coarse.data), specs, target, knowledge), None
        n_cells, ordered = math.prod(coarse.data.sizes.tolist()), _is_ordered(coarse)
        rival = None
        if _saturated_parameters(coarse):
            rival = _on(in_blocks(coarse.data), specs, target, knowledge)
        del coarse  # the workers need not hold its rows beside the new ones
        data = in_blocks(rows.rows.encoded_as(outline.variables))
        if bins:
            data, priors = refined(data, target, bins, n_cells, ordered)
            specs[target] = replace(specs[target], numbers=priors)
        return _on(data, specs, target, knowledge), rival


def _on(data: Dataset, specs: Sequence[NodeSpec], target: int, knowledge: Knowledge) -> Problem:
    specs = list(specs)
    if knowledge.declared.missing == "auto":
        specs[target] = replace(specs[target], mean_blanks=mean_blanks(data, target))
    return Problem(Factory(data, specs, backoff=target), knowledge)


def _finer(problem: Problem, rows: LabelledRows) -> tuple[Dataset, dict[int, FineBins]]:
    """The problem's data or, with no rows, finer variables; and the bins that need a pilot fit.

    Fine bins need the prior of an additive model, and margins and interactions name bins.
    """
    data, target = problem.data, problem.target
    numbers = rows.rows.numbers(data, problem.knowledge.declared.bins)
    spec = problem.factory.specs[target]
    if not numbers or spec.margins or spec.interactions:
        return data, {}
    if spec.prior is None or not isinstance(problem.factory.model(target), Cumulative):
        return cut_past_spikes(problem.factory, _graph(problem), numbers), {}
    bins = cut_finely(data, target, numbers, _is_ordered(problem))
    variables = list(data.variables)
    for node, fine in bins.items():
        variables[node] = with_edges(variables[node], fine.edges)
    return Data.without_rows(variables) if bins else data, bins


def _is_ordered(problem: Problem) -> bool:
    target = problem.data.variables[problem.target]
    return bool(problem.factory.specs[problem.target].signs) or target.ordered or target.size == 2


def _graph(problem: Problem) -> Graph:
    arcs = [arc[::-1] for arc in dependence.naive_arcs(problem.data, problem.target)]
    is_certain = problem.data.sizes[problem.target] == 1  # and has a full table, not a logistic one
    return Graph.from_arcs(len(problem.data.sizes), [] if is_certain else arcs)


def _fitted(problem: Problem, runner: Runner) -> tuple[BayesNet, float]:
    network = fit_tables(problem.factory, _graph(problem), runner)
    return network, _log_likelihood(network, problem.data, problem.target)


def _saturated_parameters(problem: Problem) -> int:
    """The class's free parameters if its model would add every interaction, and otherwise 0."""
    factory, target = problem.factory, problem.target
    parents = _graph(problem).parents[target]
    family = factory.model(target).resolve(factory.family(target, parents), factory.total)[1]
    return factory.n_parameters(target, parents) if family.spec.interactions else 0


def _log_likelihood(network: BayesNet, data: Dataset, target: int) -> float:
    """The CLL of the training rows."""
    parents, cpds = zip(*((node.parents, node.cpd) for node in network.nodes), strict=True)
    return data.blocks.sum(_block_likelihood, parents, cpds, target)


def _block_likelihood(
    block: Data, parents: Sequence[Parents], cpds: Sequence[CPD], target: int
) -> float:
    logs = log_softmax(Engine(parents, cpds).log_scores(block.codes, target), axis=1)
    return float(block.weights @ logs[np.arange(block.n_rows), block.codes[target]])
