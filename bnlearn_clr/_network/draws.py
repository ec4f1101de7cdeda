"""Draws of a network's tables from their posterior, and the intervals that draws give."""

import itertools
import math
from collections.abc import Collection, Iterable, Iterator

import numpy as np

from bnlearn_clr._cpd_factory.cpd import CPD, configurations_of
from bnlearn_clr._cpd_factory.family import NodeSpec
from bnlearn_clr._data.data import Data
from bnlearn_clr._data.knowledge import checks
from bnlearn_clr._network.bayes_net import BayesNet
from bnlearn_clr._network.node import Node

N_DRAWS = 1_000  # each end of a 90% interval is then good to about 2% of its width
_MOST_CELLS = 2**16  # of a table whose draws are all held at once


def table_draws(
    network: BayesNet, nodes: Collection[int], n_draws: int | None = None
) -> Iterator[tuple[CPD, ...]]:
    """Yield a CPD for every node: a draw for these `nodes`, and the fitted one for the others.

    Each node has its own seed, so that its draws do not depend on which others are drawn.
    """
    from bnlearn_clr._cpd_factory.factory import Factory  # loading a model needs no solver

    provenance, count = network.provenance, n_draws or N_DRAWS
    for v in sorted(nodes):
        if provenance is None or provenance.specs[v] is None:
            raise no_provenance(network.nodes[v])
    assert provenance is not None
    specs = [(v in nodes and provenance.specs[v]) or NodeSpec() for v in range(len(network.nodes))]
    no_rows = Data.without_rows(network.variables)
    factory = Factory(no_rows, specs, provenance.smoothing, provenance.target)

    def stream(v: int, node: Node) -> Iterator[CPD]:
        is_class_prior = provenance.has_class_prior and v == provenance.target and not node.parents
        if v not in nodes or is_class_prior:
            return itertools.repeat(node.cpd, count)
        seen, total = provenance.observed[v].weights.sum(), node.counts.weights.sum()
        rng, observed = np.random.default_rng(v), seen / total if total > seen else 1.0
        return factory.draws(v, node.parents, node.counts, node.cpd, count, rng, observed)

    return zip(*itertools.starmap(stream, enumerate(network.nodes)), strict=True)


def no_provenance(node: Node) -> ValueError:
    if node.cpd.report.model == "given":
        return ValueError(
            f"The table of {node.variable.name!r} was given, and nothing says how sure it is. Pass "
            "the network to CPDFactory as `expert`, with a `confidence` or some rows."
        )
    return ValueError(
        f"The table of {node.variable.name!r} does not follow from its own counts. Refit it with "
        "CPDFactory; or, if it is a classifier's, use the classifier's fit and predict_interval."
    )


def equal_tails(draws: Iterable[np.ndarray], fitted: np.ndarray, level: float) -> np.ndarray:
    """The lower and upper ends of each entry's interval, widened if need be to hold its fit."""
    stacked: np.ndarray = np.fromiter(draws, np.dtype((float, fitted.shape)))
    tails = [(1 - level) / 2, (1 + level) / 2]
    lower, upper = np.quantile(stacked, tails, axis=0, overwrite_input=True)
    return np.array([np.minimum(lower, fitted), np.maximum(upper, fitted)])


def table_interval(network: BayesNet, name: str, level: float) -> np.ndarray:
    """As (2, configurations, states)."""
    level, fitted = checks.proportion(level, "level"), network.node(name).cpd
    if (n_cells := math.prod(fitted.shape)) > _MOST_CELLS:
        raise ValueError(
            f"The table of {name!r} has {n_cells:,} cells, and the limit for its intervals is "
            f"{_MOST_CELLS:,}. Give query_interval a configuration of its parents as evidence."
        )
    v, configurations = network.numbers[name], configurations_of(fitted.shape[:-1])
    drawn = (cpds[v].probabilities(configurations) for cpds in table_draws(network, {v}))
    return equal_tails(drawn, fitted.probabilities(configurations), level)
