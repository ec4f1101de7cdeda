"""Draws of a network's tables from their posterior, and the intervals that they give."""

import itertools
import math
from collections.abc import Collection, Iterator, Sequence

import numpy as np

from bnlearn_clr._cpd_factory.cpd import CPD, configurations_of
from bnlearn_clr._cpd_factory.factory import Factory
from bnlearn_clr._cpd_factory.family import NodeSpec
from bnlearn_clr._data.data import Data
from bnlearn_clr._data.knowledge import checks
from bnlearn_clr._network.bayes_net import BayesNet
from bnlearn_clr._network.learning.recipe import implied_spec
from bnlearn_clr._network.node import Node

_DRAWS = 1_000  # each end of a 90% interval is then good to about 2% of its width
_MOST_CELLS = 2**16  # of a table whose draws are all held at once


def table_draws(
    network: BayesNet, nodes: Collection[int], n_draws: int = _DRAWS
) -> Iterator[tuple[CPD, ...]]:
    """Yield a CPD for every node: a draw for these `nodes`, and the fitted one for the others."""
    recipe, shares = network.recipe, [1.0] * len(network.names)
    if recipe is None:
        numbered = enumerate(network.nodes)
        specs = [_implied(network, node) if v in nodes else NodeSpec() for v, node in numbered]
    else:
        specs = list(recipe.specs)
        for v, (node, observed) in enumerate(zip(network.nodes, recipe.observed, strict=True)):
            if (total := node.counts.weights.sum()) > observed.weights.sum():
                shares[v] = observed.weights.sum() / total
    factory = Factory(Data.without_rows([node.variable for node in network.nodes]), specs)
    return factory_draws(factory, network, nodes, n_draws, shares)


def factory_draws(
    factory: Factory,
    network: BayesNet,
    nodes: Collection[int],
    n_draws: int,
    shares: Sequence[float] | None = None,
) -> Iterator[tuple[CPD, ...]]:
    """Each node has its own seed, so that its draws do not depend on which others are drawn."""

    def stream(v: int, node: Node) -> Iterator[CPD]:
        if v not in nodes:
            return itertools.repeat(node.cpd, n_draws)
        rng, share = np.random.default_rng(v), shares[v] if shares else 1.0
        return factory.draws(v, node.parents, node.counts, node.cpd, n_draws, rng, share)

    return zip(*itertools.starmap(stream, enumerate(network.nodes)), strict=True)


def _implied(network: BayesNet, node: Node) -> NodeSpec:
    if node.cpd.report.model == "given":
        raise ValueError(
            f"The table of {node.variable.name!r} was given, and nothing says how sure it is. Pass "
            "the network to CPDFactory as `expert`, with a `confidence` or some rows."
        )
    return implied_spec(network, node)


def table_interval(network: BayesNet, name: str, level: float) -> tuple[np.ndarray, np.ndarray]:
    level, fitted = checks.share(level, "level"), network.node(name).cpd
    if (n_cells := math.prod(fitted.shape)) > _MOST_CELLS:
        raise ValueError(
            f"The table of {name!r} has {n_cells:,} cells, and the limit for its intervals is "
            f"{_MOST_CELLS:,}. Give query_interval a setting of its parents as evidence."
        )
    number, configurations = network.numbers[name], configurations_of(fitted.shape[:-1])
    drawn = np.empty((_DRAWS, configurations.shape[1], fitted.shape[-1]))
    for own, cpds in zip(drawn, table_draws(network, {number}, _DRAWS), strict=True):
        own[:] = cpds[number].probabilities(configurations)
    tails = [(1 - level) / 2, (1 + level) / 2]
    lower, upper = np.quantile(drawn, tails, axis=0, overwrite_input=True)
    return lower, upper
