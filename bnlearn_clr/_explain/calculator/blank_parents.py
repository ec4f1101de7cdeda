"""What the calculator's scripts need to sum out the blank parents of a wide logistic class."""

import math
from typing import Any

import numpy as np

from bnlearn_clr._explain.calculator import packing
from bnlearn_clr._network.bayes_net import BayesNet
from bnlearn_clr._network.draws import wide_in_draws
from bnlearn_clr._network.inference.completions import (
    FULL_BUDGET,
    STRATUM_MIDDLE,
    Budget,
    sobol_strata,
)
from bnlearn_clr._network.inference.engine import Engine
from bnlearn_clr._network.inference.series import ExpitSeries
from bnlearn_clr._terms.table_draws import INTERVAL_BUDGET

Record = dict[str, Any]


def blank_parents_record(network: BayesNet, target: int) -> Record:
    """The `series`, and the `budgets` of the answer and of its interval. Each may be None."""
    engine, cpd = network.engine, network.nodes[target].cpd
    if target not in wide_in_draws(network):
        return {"series": None, "budgets": {}}
    series, budgets = _series(engine, target), {"interval": INTERVAL_BUDGET}
    if not series and math.prod(cpd.shape[:-1]) > FULL_BUDGET.most_listed:
        budgets["answer"] = FULL_BUDGET
    return {
        "series": series,
        "budgets": {use: _budget(engine, target, budget) for use, budget in budgets.items()},
    }


def _series(engine: Engine, target: int) -> Record | None:
    alone = [node for node, parents in enumerate(engine.parents) if parents] == [target]
    family = engine.independent
    if not (alone and family and isinstance(family.method, ExpitSeries)):
        return None
    return {
        "groups": [
            {"nodes": (*group.parents, "logit"), "values": packing.exactly(group.values)}
            for group in family.groups
        ],
        "frequencies": packing.exactly(family.method.frequencies),
        "coefficients": packing.exactly(family.method.coefficients),
    }


def _budget(engine: Engine, target: int, budget: Budget) -> Record:
    """`order` has the nodes that may be drawn, parents first."""
    n_nodes = len(engine.sizes)
    ancestry = engine.packed.ancestry(np.arange(n_nodes) == target)
    order = [node for node in engine.packed.order if ancestry[node] and node != target]
    return {
        "mostListed": budget.most_listed,
        "nDraws": budget.n_draws,
        "order": order,
        "strata": packing.multiples(sobol_strata(n_nodes, budget.n_draws)[: len(order)]),
        "middle": STRATUM_MIDDLE,
    }
