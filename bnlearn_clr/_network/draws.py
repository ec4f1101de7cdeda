"""Draws of a network's tables from their posterior, and the intervals that draws give.

A batch of draws is itself a network. It has one more node, the last, which is the first parent of
each node that was drawn. So ordinary inference puts a question to all the draws at once.
"""

import math
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from bnlearn_clr._cpd_factory.batches import repeated
from bnlearn_clr._cpd_factory.cpd import CPD, uniform
from bnlearn_clr._cpd_factory.family import NodeSpec
from bnlearn_clr._data.data import Counts, Data
from bnlearn_clr._data.knowledge import checks
from bnlearn_clr._data.variable import Variable
from bnlearn_clr._network.bayes_net import BayesNet
from bnlearn_clr._network.inference.engine import wide_nodes
from bnlearn_clr._network.node import Node
from bnlearn_clr._network.revision import revised_draws

N_DRAWS = 1_000  # each end of a 90% interval is then good to about 2% of its width
_WIDEST_TABLE = 2**11  # a logistic node of this many cells is cheap to write out for each draw
_BATCH_NUMBERS = 2**20
_MOST_CELLS = 2**16  # of a table whose draws are all held at once

Ask = Callable[[BayesNet], np.ndarray]
"""From a batch to some distributions for each draw, or to zeros for a draw that has none."""


def table_draws(
    network: BayesNet, nodes: Collection[int], sizes: Sequence[int]
) -> Iterator[BayesNet]:
    """Yield batches of these `sizes`, in which these `nodes` are drawn.

    Each node has its own seed, so that its draws do not depend on which others are drawn.
    """
    from bnlearn_clr._cpd_factory.factory import Factory  # loading a model needs no solver

    provenance, specs = network.provenance, [NodeSpec()] * len(network.nodes)
    for v in sorted(nodes):
        if provenance is None or (spec := provenance.specs[v]) is None:
            raise no_provenance(network.nodes[v])
        specs[v] = spec
    assert provenance is not None
    no_rows = Data.without_rows(network.variables)
    factory = Factory(no_rows, specs, provenance.smoothing, provenance.target)

    def batches(v: int, cpd: CPD) -> Iterator[CPD]:
        node = network.nodes[v]
        if provenance.has_class_prior and v == provenance.target and not node.parents:
            return (repeated(cpd, size) for size in sizes)  # it is the class prior itself
        seen, total = provenance.observed[v].totals.sum(), node.counts.totals.sum()
        rng, observed = np.random.default_rng(v), seen / total if total > seen else 1.0
        return factory.draws(v, node.parents, node.counts, cpd, sizes, rng, observed)

    revisions = {provenance.target: provenance.revisions}
    streams = {
        v: revised_draws(revisions.get(v, ()), network.nodes[v], partial(batches, v)) for v in nodes
    }
    for size in sizes:
        yield _with_draws(network, {v: next(stream) for v, stream in streams.items()}, size)


def fit_as_draw(network: BayesNet, nodes: Collection[int]) -> BayesNet:
    """A batch whose one draw is the fitted tables."""
    return _with_draws(network, {v: repeated(network.nodes[v].cpd, 1) for v in nodes}, 1)


def _with_draws(network: BayesNet, batches: Mapping[int, CPD], size: int) -> BayesNet:
    nodes, draw = list(network.nodes), len(network.nodes)
    for v, cpd in batches.items():
        nodes[v] = replace(nodes[v], parents=(draw, *nodes[v].parents), cpd=cpd)
    no_rows = Counts.from_table(np.zeros(size))
    return BayesNet(
        (*nodes, Node(Variable("", tuple(range(size))), (), (), uniform(size), no_rows))
    )


def batch_sizes(n_draws: int, numbers_per_draw: int, most: int | None = None) -> list[int]:
    size = max((most or _BATCH_NUMBERS) // numbers_per_draw, 1)
    return [min(size, n_draws - first) for first in range(0, n_draws, size)]


def wide_in_draws(network: BayesNet) -> list[int]:
    """The logistic nodes that are too large to write out for each draw."""
    return wide_nodes([node.cpd for node in network.nodes], _WIDEST_TABLE)


def answers(
    network: BayesNet, nodes: Collection[int], ask: Ask, work: int, n_draws: int
) -> tuple[np.ndarray, np.ndarray]:
    """What `ask` says of the fit, and of each draw of the `nodes`, with the draws last.

    It takes `work` numbers for a draw.
    """
    written = set(nodes).difference(wide_in_draws(network))
    sizes = batch_sizes(n_draws, work + sum(math.prod(network.nodes[v].cpd.shape) for v in written))
    drawn = np.concatenate([ask(batch) for batch in table_draws(network, nodes, sizes)])
    drawn = drawn[drawn.reshape(n_draws, -1).any(axis=1)]
    return ask(fit_as_draw(network, nodes))[0], np.ascontiguousarray(np.moveaxis(drawn, 0, -1))


def ends(fitted: np.ndarray, rough: np.ndarray, drawn: np.ndarray, level: float) -> np.ndarray:
    """The ends of each entry's equal-tailed interval, widened if need be to hold its fit.

    `drawn` is (..., states, draws), in any scale, and is overwritten. It may be rough: what the
    same method misses of the `fitted` answer is put back as a factor on each draw.
    """
    drawn *= np.divide(fitted, rough, out=np.ones(rough.shape), where=rough > 0)[..., None]
    # The fit's sum is 1 but for rounding, which would otherwise move a table that is certain.
    drawn *= fitted.sum(axis=-1)[..., None, None] / np.maximum(drawn.sum(-2, keepdims=True), 1e-300)
    drawn.sort()  # which is quicker than NumPy's quantiles
    n_draws, tails = drawn.shape[-1], np.array([1 - level, 1 + level]) / 2
    places = np.clip(tails * n_draws - 0.5, 0, n_draws - 1)  # Hazen's: few draws do not narrow it
    below, above = (drawn[..., whole(places).astype(int)] for whole in (np.floor, np.ceil))
    lower, upper = np.moveaxis(below + places % 1 * (above - below), -1, 0)
    return np.array([np.minimum(lower, fitted), np.maximum(np.minimum(upper, 1), fitted)])


def credible_interval(
    network: BayesNet, nodes: Collection[int], ask: Ask, fitted: np.ndarray, level: float, work: int
) -> np.ndarray:
    return ends(fitted, *answers(network, nodes, ask, work, N_DRAWS), level)


def noise(n_states: int) -> np.ndarray:
    """Seeded normal scores as (draws, states). The difference of any two has variance 1."""
    return np.random.default_rng([0, 1]).normal(0, np.sqrt(0.5), (N_DRAWS, n_states))


def no_provenance(node: Node) -> ValueError:
    if node.cpd.report.model == "given":
        return ValueError(
            f"The table of {node.variable.name!r} was given, and nothing says how sure it is. Pass "
            "the network to CPDFactory as `expert`, with a `confidence` or some rows."
        )
    return ValueError(
        f"The table of {node.variable.name!r} does not follow from its own counts. Refit it with "
        "CPDFactory. If it is a classifier's, fit the classifier again to add rows; and for "
        "intervals, call its predict_interval or run the command `predict --interval`."
    )


def table_interval(network: BayesNet, name: str, level: float) -> np.ndarray:
    """As (2, configurations, states)."""
    level, fitted = checks.proportion(level, "level"), network.node(name).cpd
    if (n_cells := math.prod(fitted.shape)) > _MOST_CELLS:
        raise ValueError(
            f"The table of {name!r} has {n_cells:,} cells, and the limit for its intervals is "
            f"{_MOST_CELLS:,}. Give query_interval a configuration of its parents as evidence."
        )
    v, shape = network.numbers[name], (n_cells // fitted.shape[-1], fitted.shape[-1])

    def ask(batch: BayesNet) -> np.ndarray:
        return batch.nodes[v].cpd.table().reshape(-1, *shape)

    return credible_interval(network, {v}, ask, fitted.table().reshape(shape), level, n_cells)
