"""A wide logistic family whose rows stay in their blocks."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bnlearn_clr._core.graph import Nodes
from bnlearn_clr._cpd_factory import sampling
from bnlearn_clr._cpd_factory.counts import as_rows
from bnlearn_clr._cpd_factory.family import Family
from bnlearn_clr._cpd_factory.losses import Ordinal, loss_and_gradient, softmax_loss_and_gradient
from bnlearn_clr._cpd_factory.models.design import Design, refuse_many_coefficients
from bnlearn_clr._cpd_factory.sampled import SampledCounts
from bnlearn_clr._data import sharded
from bnlearn_clr._data.data import Counts, Data, Dataset
from bnlearn_clr._data.stacked import Stack
from bnlearn_clr._data.variable import Variable


def showing(data: Dataset, nodes: Nodes) -> tuple[Dataset, Nodes]:
    """The rows that show all these nodes, and the nodes' numbers there."""
    if not data.n_blanks[list(nodes)].any():
        return data, nodes
    variables = tuple(data.variables[node] for node in nodes)
    rows = sharded.ShardedData(variables, data.blocks.map(_showing, variables, nodes))
    return rows, tuple(range(len(nodes)))


def sampled_counts(rows: Dataset, nodes: Nodes, family: Family) -> Counts:
    """`nodes` are the family's parents and then its child, which every one of the rows shows."""
    if rows.n_rows <= sampling.SAMPLE_ROWS:
        return rows.counts(nodes[-1], nodes[:-1])
    refuse_many_coefficients(family, 1)
    design = Design(family)
    terms = tuple(tuple(nodes[p] for p in block.positions) for block in design.blocks)
    sample = sampling.curvature_sample(rows, nodes, terms, design)
    counts = sample.counts(nodes[-1], nodes[:-1])
    return SampledCounts(
        counts.configurations, counts.weights, _Unsampled(rows, sample, nodes, terms)
    )


@dataclass(frozen=True)
class _Unsampled:
    """The remainder, by one pass over the rows. `terms` are the nodes of each term."""

    rows: Dataset
    sample: Data
    nodes: Nodes
    terms: tuple[Nodes, ...]

    def __call__(self, values: np.ndarray, cumulative: bool) -> tuple[float, np.ndarray]:
        model = self.terms, self.nodes[-1], values, cumulative
        (whole, gradient), part = self.rows.blocks.sum(_loss, *model), _loss(self.sample, *model)
        return whole if whole == math.inf else whole - part[0], gradient - part[1]


def _showing(block: Data, variables: Sequence[Variable], nodes: Nodes) -> Data:
    return as_rows(block.counts(nodes[-1], nodes[:-1]), variables)


def _loss(
    block: Data, terms: Sequence[Nodes], child: int, values: np.ndarray, cumulative: bool
) -> tuple[float, np.ndarray]:
    """`values` is (logits, cells). A row whose state lies beyond the model's counts for nothing."""
    if (beyond := block.codes[child] >= len(values) + cumulative).any():
        block = block.take(np.flatnonzero(~beyond))
    stack = Stack(terms, block.sizes.tolist())
    if cumulative:
        loss, gradient = loss_and_gradient(block, Ordinal(child), stack, values.T)
    else:
        loss, gradient = softmax_loss_and_gradient(block, child, stack, values.T)
    return loss, gradient.T
