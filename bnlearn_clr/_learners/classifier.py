"""Learning a whole classifier: its graph, then its tables."""

from dataclasses import replace

import numpy as np

from bnlearn_clr._base.running import Runner
from bnlearn_clr._cpd_factory.family import Recipe
from bnlearn_clr._cpd_factory.fitter import Fitter
from bnlearn_clr._data.data import Data
from bnlearn_clr._hill_climber import dependence
from bnlearn_clr._hill_climber.climb import Step
from bnlearn_clr._hill_climber.graph import Graph
from bnlearn_clr._learners.local import completed, fit_local, report_fits
from bnlearn_clr._learners.plan import Plan
from bnlearn_clr._learners.search import find_graph
from bnlearn_clr._learners.tuned import tune
from bnlearn_clr._loglinear.fit import fit_smooth
from bnlearn_clr._network.node import Node

_FILLING_TOLERANCE = 1e-3


def learn_classifier(
    fitter: Fitter, plan: Plan, runner: Runner, rng: np.random.Generator
) -> tuple[list[Node], list[Step]]:
    whole = fitter if fitter.data.complete else fitter.on(_filled(fitter.data, runner, rng))
    if plan.tables == "smooth":
        return fit_smooth(whole, plan, runner, rng)
    graph, steps = find_graph(whole, plan, runner, rng)
    nodes = fit_local(fitter, graph, runner)
    if plan.tables == "tuned":
        nodes = tune(whole, graph, nodes, runner, rng)
    report_fits(fitter, nodes)
    return nodes, steps


def _filled(data: Data, runner: Runner, rng: np.random.Generator) -> Data:
    """Searches need complete rows. Draw the blanks from naive Bayes, and again from a TAN."""
    n_nodes = len(data.sizes)
    fitter, naive = Fitter(data, [Recipe()] * n_nodes), dependence.naive_arcs(data)
    nodes = fit_local(fitter, Graph.from_arcs(n_nodes, naive), runner, _FILLING_TOLERANCE)
    tree = dependence.tree_arcs(
        completed(data, nodes, rng), np.ones((n_nodes,) * 2, bool), (), runner
    )
    nodes = fit_local(fitter, Graph.from_arcs(n_nodes, naive + tree), runner, _FILLING_TOLERANCE)
    return completed(data, nodes, rng)


def with_class_prior(nodes: list[Node], fitter: Fitter, shares: np.ndarray) -> list[Node]:
    """Multiply every posterior by the wanted share over the training share of each class."""
    target = fitter.data.target
    seen = fitter.data.count_table([target]) + (fitter.recipes[target].prior or 0)
    factors = np.divide(shares, seen / seen.sum(), out=np.ones(len(seen)), where=seen > 0)
    tilted = replace(nodes[target], cpd=nodes[target].cpd.tilted(factors))
    return [*nodes[:target], tilted, *nodes[target + 1 :]]
