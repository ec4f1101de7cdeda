"""The linear constraints of the cumulative models, one small function each."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from bnlearn_clr._core.solvers.interior_point import Matrix, Polytope
from bnlearn_clr._cpd_factory.models.design import Block, Design

_DENSE_CELLS = 2**16

Part = tuple[np.ndarray, np.ndarray]
"""A matrix (rows, k) and the variables (copies, k) that it multiplies, once per copy."""


class ConstraintMatrix:
    """Collects the rows of A in A @ variables > bound."""

    def __init__(self) -> None:
        self.n_rows = 0
        self._entries: list[tuple[np.ndarray, ...]] = []
        self._bounds: list[np.ndarray] = [np.zeros(0)]

    def add(self, parts: Sequence[Part], bound: np.ndarray | float = 0.0) -> None:
        """Add the sum of the parts. `bound` is broadcast to (copies, rows)."""
        n_rows, n_copies = len(parts[0][0]), len(parts[0][1])
        if not n_rows * n_copies:
            return
        offsets = self.n_rows + n_rows * np.arange(n_copies)[:, None]
        for matrix, variables in parts:
            rows, columns = matrix.nonzero()
            entries = matrix[rows, columns][None].repeat(n_copies, axis=0)
            self._entries.append((offsets + rows, variables[:, columns], entries))
        self._bounds.append((np.zeros((n_copies, n_rows)) + bound).ravel())
        self.n_rows += n_rows * n_copies

    def matrix(self, n_variables: int) -> Matrix:
        if not self._entries:
            return np.zeros((0, n_variables))
        rows, columns, entries = (
            np.concatenate(arrays, axis=None) for arrays in zip(*self._entries, strict=True)
        )
        shape = (self.n_rows, n_variables)
        if self.n_rows * n_variables > _DENSE_CELLS:
            return sparse.csr_array((entries, (rows, columns)), shape)
        flat = np.bincount(rows * n_variables + columns, entries, self.n_rows * n_variables)
        return flat.astype(float).reshape(shape)

    def polytope(self, n_variables: int) -> Polytope:
        return Polytope(self.matrix(n_variables), np.concatenate(self._bounds))


class CumulativeProblem:
    """The variables of a cumulative model, a starting value for each, and their constraints.

    Curve j gives column c the variable `parameter_index[j, c]`. With `shared`, the curves use the
    same variable for every column that involves a signed level.
    """

    def __init__(self, design: Design, model: str, shared: bool, intercepts: np.ndarray) -> None:
        self.design, self.shared = design, shared
        self.constraints, self.gaps = ConstraintMatrix(), ConstraintMatrix()
        n_curves = len(intercepts)
        separate = np.ones(design.n_columns, bool)
        guess = np.zeros((n_curves, design.n_columns))
        for block in design.blocks:
            separate[block.columns] = ~(shared & block.group.rises.any(axis=0))
            guess[:, block.columns] = self._rising_guess(block)
        guess[:, separate] *= np.linspace(1.1, 1, n_curves)[:, None]
        guess[:, 0] = intercepts - guess[-1] @ design.average
        self.parameter_index = np.tile(np.arange(design.n_columns), (n_curves, 1))
        later = design.n_columns + np.arange((n_curves - 1) * separate.sum())
        self.parameter_index[1:, separate] = later.reshape(n_curves - 1, separate.sum())
        self.start = np.zeros(self.parameter_index.max() + 1)
        self.start[self.parameter_index] = guess
        self._room = 0.1 * min(1.0, -np.diff(intercepts).max(initial=-1.0))
        for block in design.blocks:
            self._steps_rise(block)
            self._ratios_hold(block)
            self._interactions_keep_their_signs(block)
            if not shared and model in ("m2b", "m3"):
                self._curves_are_ordered(block, model)
        self._curves_never_cross(everywhere=model == "m2" and not shared)

    def variables(self, block: Block) -> np.ndarray:
        """The block's variables, as (curves, columns)."""
        return self.parameter_index[:, block.columns]

    def edge_margins(self, block: Block, kind: str) -> np.ndarray | None:
        """A margin as (curves, edges), or None if the block has none of this kind."""
        if kind not in self.design.family.spec.margins:
            return None
        edges = block.group.lattice.edges
        margins = np.zeros((len(self.parameter_index), len(edges.low)))
        for axis, position in enumerate(block.positions):
            if (margin := self.design.family.margin(kind, position)) is not None:
                margins[:, edges.axis == axis] = margin[edges.step[edges.axis == axis]].T
        return margins if margins.any() else None

    def least_of(self, parts: Sequence[Part]) -> np.ndarray:
        """Add a variable per copy that lies below every row of the parts' sum."""
        values = sum(self.start[variables] @ matrix.T for matrix, variables in parts)
        least = np.min(values, axis=1) - self._room / len(self.design.blocks)
        variables = len(self.start) + np.arange(len(least))[:, None]
        self.start = np.concatenate([self.start, least])
        self.constraints.add([*parts, (np.full((len(parts[0][0]), 1), -1.0), variables)])
        return variables

    def _rising_guess(self, block: Block) -> np.ndarray:
        family, group = self.design.family, block.group
        guess = np.zeros(group.basis.shape[1])
        smallest = 1.0
        for axis, position in enumerate(block.positions):
            ranks = group.lattice.ranks[axis]
            n_steps = max(int(ranks.max()), 0)
            step = 2 / max(n_steps, 1) / max(len(family.parents), 2)
            difference, ratio = (family.margin(k, position) for k in ("difference", "ratio"))
            totals = [0.0]
            for r in range(n_steps):
                least = totals[-1] / (1 - (0 if ratio is None else ratio[r].max()))
                totals.append(least + step + (0 if difference is None else difference[r].max()))
            columns = np.flatnonzero(group.axes == axis)
            guess[columns] = np.array([*totals, 0.0])[ranks[group.codes[columns]]]
            smallest = min(smallest, step)
        signs = group.product_signs
        guess[len(group.axes) :] = 0.01 * smallest * signs / max(len(signs), 1)
        return guess

    def _steps_rise(self, block: Block) -> None:
        margins = self.edge_margins(block, "difference")
        steps = [(block.group.steps, self.variables(block))]
        self.constraints.add(steps, 0.0 if margins is None else margins)

    def _ratios_hold(self, block: Block) -> None:
        if (margins := self.edge_margins(block, "ratio")) is None:
            return
        basis, edges = block.group.basis, block.group.lattice.edges
        bottom = basis[edges.low - edges.step * (edges.high - edges.low)]
        for ratio, variables in zip(margins, self.variables(block), strict=True):
            rows = (1 - ratio[:, None]) * (basis[edges.high] - bottom) - (basis[edges.low] - bottom)
            self.constraints.add([(rows[(ratio > 0) & (edges.step > 0)], variables[None])])

    def _interactions_keep_their_signs(self, block: Block) -> None:
        if (signs := block.group.product_signs).any():
            variables = self.variables(block)[:, len(block.group.axes) :]
            self.constraints.add([(np.diag(signs * 1.0)[signs != 0], variables)])

    def _curves_are_ordered(self, block: Block, model: str) -> None:
        rows = block.group.steps if model == "m2b" else block.group.rises
        self.constraints.add(self._gap(block, rows))

    def _curves_never_cross(self, *, everywhere: bool) -> None:
        """A gap is a sum over the groups, so its minimum is the sum of their minima."""
        if len(self.parameter_index) == 1:
            return
        one = np.ones((1, 1))
        gap = [(one, self.parameter_index[:-1, :1]), (-one, self.parameter_index[1:, :1])]
        for block in self.design.blocks:
            cells = block.group.basis if everywhere else block.group.floors
            if len(cells) > 1:
                gap.append((one, self.least_of(self._gap(block, cells))))
        self.constraints.add(gap)
        self.gaps.add(gap)

    def _gap(self, block: Block, rows: np.ndarray) -> list[Part]:
        variables = self.variables(block)
        return [(rows, variables[:-1]), (-rows, variables[1:])]
