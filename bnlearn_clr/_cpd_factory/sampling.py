"""Choosing the few rows of a wide logistic family whose curvature is nearly that of all of them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from bnlearn_clr._core.graph import Nodes
from bnlearn_clr._core.solvers.gram import Gram
from bnlearn_clr._cpd_factory.models.design import Design
from bnlearn_clr._data.data import Data, Dataset, cell_index, systematic_sample

SAMPLE_ROWS = 2**16
"""The curvature of 2,000 coefficients is then good to about a third in every direction."""

_PROJECTIONS = 16  # a leverage is then within a factor of three, for 99 rows in 100
_RAKING_ROUNDS = 10


def curvature_sample(rows: Dataset, nodes: Nodes, terms: Sequence[Nodes], design: Design) -> Data:
    """About `SAMPLE_ROWS` rows, whose weights add up as all the rows' do in each margin.

    A margin is a term's parents and the child. Half the sample is shared equally between the
    margins' cells, so a rare state or class keeps its rows. The other half goes by leverage, which
    finds the few rows that tell two nearly equal columns apart.
    """
    margins = [(*term, nodes[-1]) for term in terms]
    tables = [table.ravel() for table in rows.count_tables(margins)]
    per_margin = SAMPLE_ROWS / 2 / len(tables)
    rates = [per_margin / np.count_nonzero(table) * _over(1, table) for table in tables]
    first = Data.joined(*rows.blocks.gather(_drawn, margins, rates, ()))
    projections = _projections(first, nodes, design)
    sample = Data.joined(*rows.blocks.gather(_drawn, margins, rates, projections))
    totals = tables[0].reshape(-1, rows.sizes[nodes[-1]]).sum(axis=0)
    return _raked(sample, [*margins, nodes[-1:]], [*tables, totals])


def cells_of(block: Data, nodes: Nodes) -> np.ndarray:
    return cell_index(block.codes[list(nodes)], block.shape(nodes))


def _projections(first: Data, nodes: Nodes, design: Design) -> list[np.ndarray]:
    """A table (cells, projections) for each term. A row's sums, squared, give its rate.

    That is proportional to its leverage x' G^-1 x, where G is the Gram matrix of a `first` sample.
    A ridge of a quarter of a sampled row bounds it in the directions which that sample has missed.
    """
    matrix = design.matrix(first.codes[list(nodes[:-1])].T)[:-1]
    gram = Gram(matrix)(first.weights)
    root = cholesky(gram + np.eye(len(gram)) * first.total / first.n_rows / 4)
    noise = np.random.default_rng(0).standard_normal((len(gram), _PROJECTIONS))
    coefficients = solve_triangular(root, noise) * np.sqrt(SAMPLE_ROWS / 2 / noise.size)
    values = (design.by_cell @ coefficients).astype(np.float32)  # which halves the time of a pass
    return np.split(values, np.cumsum([len(block.group.basis) for block in design.blocks[:-1]]))


def _drawn(
    block: Data,
    margins: Sequence[Nodes],
    rates: Sequence[np.ndarray],
    projections: Sequence[np.ndarray],
) -> Data:
    """Systematic sampling, in which a row's chance is its weight times its rate."""
    rate, projected = np.zeros(block.n_rows), np.zeros((block.n_rows, _PROJECTIONS), np.float32)
    for number, nodes in enumerate(margins):
        rate += rates[number][cells_of(block, nodes)]
        if projections:
            projected += projections[number].take(cells_of(block, nodes[:-1]), axis=0)
    chances = np.minimum(block.weights * (rate + (projected**2).sum(axis=1)), 1)
    rows = systematic_sample(chances)
    return replace(block.take(rows), weights=block.weights[rows] / chances[rows])


def _raked(sample: Data, margins: Sequence[Nodes], tables: Sequence[np.ndarray]) -> Data:
    """Iterative proportional fitting. The last margin is met exactly."""
    cells, weights = [cells_of(sample, nodes) for nodes in margins], sample.weights.copy()
    for _ in range(_RAKING_ROUNDS):
        for at, table in zip(cells, tables, strict=True):
            weights *= _over(table, np.bincount(at, weights, len(table)))[at]
    return replace(sample, weights=weights)


def _over(above: np.ndarray | float, below: np.ndarray) -> np.ndarray:
    return np.divide(above, below, out=np.zeros(len(below)), where=below > 0)
