"""`monotone-table`: a free table with dominance on every edge of the parents' lattice.

The variables are P(Y > j) for each parent configuration, which makes every constraint linear.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from bnlearn_clr._core.limits import MAX_LATTICE_CELLS, refuse_large_table
from bnlearn_clr._core.solvers.interior_point import Matrix, Polytope, minimize
from bnlearn_clr._cpd_factory.cpd import TableCPD
from bnlearn_clr._cpd_factory.family import Family
from bnlearn_clr._cpd_factory.models.base import SolvedModel, TableModel
from bnlearn_clr._cpd_factory.models.frequencies import Frequencies
from bnlearn_clr._cpd_factory.models.lattice import Lattice
from bnlearn_clr._cpd_factory.models.margins import infeasible
from bnlearn_clr._data.data import Counts

_DENSE_VARIABLES = 200


@dataclass(frozen=True)
class _TableLoss:
    cells: Polytope  # its slacks are the table's cells
    weights: np.ndarray

    def value(self, point: np.ndarray) -> float:
        return float(-self.weights @ np.log(self.cells.slack(point)))

    def expand(self, point: np.ndarray) -> tuple[float, np.ndarray, Matrix]:
        probabilities, matrix = self.cells.slack(point), self.cells.matrix
        hessian = matrix.T @ (matrix * (self.weights / probabilities**2)[:, None])
        return self.value(point), -matrix.T @ (self.weights / probabilities), hessian


class MonotoneTable(SolvedModel):
    takes_margins = ("probability",)
    most_cells = MAX_LATTICE_CELLS

    def resolve(self, family: Family, n_rows: float) -> tuple[TableModel, Family]:
        return self if any(family.signs) else Frequencies("table"), family

    def solve(self, family: Family, counts: Counts) -> TableCPD:
        refuse_large_table(family.child.name, family.shape, MAX_LATTICE_CELLS)
        return _fit(family, counts.configurations, counts.weights)


def _fit(family: Family, configurations: np.ndarray, weights: np.ndarray) -> TableCPD:
    n_levels = weights.shape[1]
    shape = (*family.shape[:-1], n_levels)
    lattice = Lattice([family.ranks(position) for position in range(len(family.parents))])
    margins, heights = _margins_and_heights(family, lattice)
    n_cells, n_edges = lattice.n_cells, len(margins)
    to_cells = np.eye(n_levels, n_levels - 1, -1) - np.eye(n_levels, n_levels - 1)
    cells = sparse.csr_array(sparse.kron(sparse.eye_array(n_cells), to_cells))
    first = np.tile(-np.eye(n_levels)[0], n_cells)
    ends = np.concatenate([lattice.edges.high, lattice.edges.low])
    edges = (np.repeat([1.0, -1.0], n_edges), (np.tile(np.arange(n_edges), 2), ends))
    rises = sparse.kron(sparse.csr_array(edges, (n_edges, n_cells)), sparse.eye_array(n_levels - 1))
    constraints = sparse.csr_array(sparse.vstack([cells, rises]))
    if cells.shape[1] <= _DENSE_VARIABLES:
        cells, constraints = cells.toarray(), constraints.toarray()
    region = Polytope(constraints, np.concatenate([first, np.repeat(margins, n_levels - 1)]))
    counts = Counts(configurations, weights).table(shape).ravel() + (family.spec.prior or 1e-10)
    start = heights[:, None] + (1 - heights.max()) * np.arange(n_levels - 1, 0, -1) / n_levels
    loss = _TableLoss(Polytope(cells, first), counts)
    solution = minimize(loss, region, start.ravel())
    report = solution.report("monotone-table", len(region.bound))
    return TableCPD(loss.cells.slack(solution.point).reshape(shape), report)


def _margins_and_heights(family: Family, lattice: Lattice) -> tuple[np.ndarray, np.ndarray]:
    """Each edge's margin, and a height below 1 for each cell that clears them all."""
    by_step = [np.zeros(max(ranks.max(), 0)) for ranks in lattice.ranks]
    for position, steps in enumerate(by_step):
        if (margin := family.margin("probability", position)) is not None:
            if np.ptp(margin, axis=1).any():
                raise ValueError("'monotone-table' takes margins by step, but not by curve.")
            steps += margin[:, 0]
    chain = np.concatenate([np.zeros(0), *by_step])
    if chain.sum() >= 1 - 1e-9:
        raise infeasible(family, chain[chain > 0], 1 / chain.sum())
    spare = (1 - chain.sum()) / (2 * max(len(chain), 1))
    margins, heights = np.zeros(len(lattice.edges.low)), np.zeros(lattice.n_cells)
    for axis, (steps, ranks) in enumerate(zip(by_step, lattice.ranks, strict=True)):
        along = lattice.edges.axis == axis
        margins[along] = steps[lattice.edges.step[along]]
        heights += np.array([0, *np.cumsum(steps + spare), 0])[ranks[lattice.codes[axis]]]
    return margins, heights
