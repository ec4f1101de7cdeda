"""What the calculator's scripts need to sum out the blank parents of a wide logistic class."""

import math
from typing import Any

import numpy as np

from bnlearn_clr._core.limits import MAX_EXACT_CONFIGURATIONS
from bnlearn_clr._cpd_factory.logistic_cpd import LogisticCPD
from bnlearn_clr._explain.calculator import packing
from bnlearn_clr._network.bayes_net import BayesNet
from bnlearn_clr._network.inference.engine import _DRAWS as SAMPLES
from bnlearn_clr._network.inference.rescoring import COMPLETIONS, is_wide

Record = dict[str, Any]

_MOST_TERMS = 20_000  # of a series, which a phone sums for each state of each empty field
_LOGIT = "logit"


def blank_parents_record(network: BayesNet, target: int) -> Record:
    """The payload's entries on how the unknown parents of node `target` are summed out."""
    quadrature = _quadrature(network, target)
    return {
        "quadrature": quadrature,
        "sampling": None if quadrature else _sampling(network, target),
        "completions": _completions(network, target),
    }


def _quadrature(network: BayesNet, target: int) -> Record | None:
    """The engine's Fourier series as one, with a coefficient for each term and class."""
    found, nodes = network.engine.quadrature, network.nodes
    alone = [v for v, node in enumerate(nodes) if node.parents] == [target]
    if not (alone and found and (series := found.series)):
        return None
    if sum(own.lengths.sum() for own in series) > _MOST_TERMS:
        return None
    frequencies, coefficients = zip(*(own.terms() for own in series), strict=True)
    if found.by_curve:  # P(k) = P(class <= k) - P(class <= k - 1), and the last is P(class > j)
        unit = np.eye(found.n_states)
        maps = [np.array([unit[j] - unit[j + 1], 0 * unit[j]]) for j in range(len(series))]
        maps[-1] = unit[-2:]
        coefficients = tuple(own.T @ c for own, c in zip(maps, coefficients, strict=True))
    return {
        "groups": [
            {"nodes": (*own.parents, _LOGIT), "values": packing.exactly(own.values)}
            for own in found.groups
        ],
        "frequencies": packing.exactly(np.vstack(frequencies)),
        "coefficients": packing.exactly(np.vstack(coefficients)),
    }


def _sampling(network: BayesNet, target: int) -> Record | None:
    """The engine's own draws: the i-th unknown parent takes its sorted states in order i."""
    cpd, parents = network.nodes[target].cpd, network.nodes[target].parents
    if not isinstance(cpd, LogisticCPD) or math.prod(cpd.shape[:-1]) <= MAX_EXACT_CONFIGURATIONS:
        return None
    rng, proposals = np.random.default_rng(0), {}
    orders = [packing.multiples(rng.permutation(SAMPLES)) for _ in parents]
    for node in parents:
        states, chances = network.engine.propose(node, SAMPLES, rng)
        shares = np.zeros(states.max() + 1)
        shares[states] = chances
        ends = np.bincount(states).cumsum()
        proposals[node] = {"ends": ends.tolist(), "shares": shares.tolist()}
    return {"above": MAX_EXACT_CONFIGURATIONS, "orders": orders, "proposals": proposals}


def _completions(network: BayesNet, target: int) -> Record | None:
    """The ways in which `Rescorer` fills in each unknown parent."""
    if not is_wide(network.nodes[target].cpd):
        return None
    ways = {}
    for node in network.nodes[target].parents:
        rng = np.random.default_rng(node)
        states, chances = network.engine.propose(node, COMPLETIONS, rng)
        ways[str(node)] = {"states": states.tolist(), "chances": chances.tolist()}
    return ways
