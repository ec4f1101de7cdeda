"""Tables as softmax parameters, so that gradient steps can raise their CLL (as in ELR)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from bnlearn_clr._core.graph import Graph, Parents
from bnlearn_clr._core.kernels.sums import gather_rows, scatter_rows, softmax_loss
from bnlearn_clr._core.solvers.lbfgs import iterates
from bnlearn_clr._cpd_factory.factory import Factory
from bnlearn_clr._cpd_factory.models.separation import is_separable
from bnlearn_clr._data.data import Data, cell_index

_LOWEST_START = 1e-6  # a frequency of zero has no logarithm to start from


@dataclass(frozen=True)
class Factor:
    """A family that holds the class, with its arrays as (settings of the other members, classes).

    `others` are those members. `columns` numbers the sets of entries that sum to 1. `start` holds
    log-frequencies, and `neutral` those of the table that ignores the class.
    """

    family: Parents
    others: list[int]
    columns: np.ndarray
    start: np.ndarray
    neutral: np.ndarray

    @classmethod
    def of(cls, factory: Factory, target: int, child: int, parents: Parents) -> "Factor":
        family = (*parents, child)
        table, axis = factory.fit(child, parents).table(), family.index(target)
        neutral = table
        if child != target:
            others = tuple(parent for parent in parents if parent != target)
            neutral = np.expand_dims(factory.fit(child, others).table(), axis)

        def flat(array: np.ndarray) -> np.ndarray:
            moved = np.moveaxis(np.broadcast_to(array, table.shape), axis, -1)
            return moved.reshape(-1, moved.shape[-1])

        columns = np.arange(table.size // table.shape[-1]).reshape(*table.shape[:-1], 1)
        logs = (flat(np.log(np.maximum(array, _LOWEST_START))) for array in (table, neutral))
        return cls(family, [node for node in family if node != target], flat(columns), *logs)

    def cells(self, data: Data) -> np.ndarray:
        return cell_index(data.codes[self.others], data.shape(self.others)).astype(np.uint32)


class Stack:
    """The factors of a graph, one below another. Parameters are (their settings, classes)."""

    def __init__(self, factors: Sequence[Factor], target: int) -> None:
        self.factors, self.target = factors, target
        self.offsets = np.cumsum([0, *(len(factor.start) for factor in factors)], dtype=np.uint32)
        firsts = np.cumsum([0, *(factor.columns[-1, -1] + 1 for factor in factors)])
        self.columns = np.concatenate([factor.columns for factor in factors])
        self.columns += np.repeat(firsts[:-1], np.diff(self.offsets))[:, None]
        self.start = np.concatenate([factor.start for factor in factors])

    @classmethod
    def of(cls, factory: Factory, target: int, graph: Graph) -> "Stack":
        holders = graph.holding(target)
        return cls([Factor.of(factory, target, v, graph.parents[v]) for v in holders], target)

    def rows(self, data: Data, cells: Sequence[np.ndarray] | None = None) -> "Rows":
        cells = [factor.cells(data) for factor in self.factors] if cells is None else cells
        return Rows(self, np.stack(cells, axis=1) + self.offsets[:-1], data)

    def column_sums(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.columns.ravel(), values.ravel())

    def log_tables(self, parameters: np.ndarray) -> np.ndarray:
        parameters = np.clip(parameters, -300, 300)
        return parameters - np.log(self.column_sums(np.exp(parameters)))[self.columns]

    def tables(self, parameters: np.ndarray, data: Data) -> dict[int, np.ndarray]:
        """Return proper tables in the usual layout, by child."""
        tables, parts = {}, np.split(np.exp(self.log_tables(parameters)), self.offsets[1:-1])
        for factor, part in zip(self.factors, parts, strict=True):
            table = part.reshape(*data.shape(factor.others), -1)
            moved = np.moveaxis(table, -1, factor.family.index(self.target))
            tables[factor.family[-1]] = np.ascontiguousarray(moved)
        return tables


@dataclass(frozen=True)
class Rows:
    """Minus the CLL of some rows, as a function of a stack's parameters."""

    stack: Stack
    cells: np.ndarray
    data: Data

    @property
    def classes(self) -> np.ndarray:
        return self.data.codes[self.stack.target]

    def loss(self, parameters: np.ndarray) -> float:
        scores = self._scores(self.stack.log_tables(parameters))
        return softmax_loss(scores, self.classes, self.data.weights)

    def loss_and_gradient(self, parameters: np.ndarray) -> tuple[float, np.ndarray]:
        log_tables = self.stack.log_tables(parameters)
        excess = self._scores(log_tables)
        loss = softmax_loss(excess, self.classes, self.data.weights)
        gradient = np.zeros_like(parameters)
        scatter_rows(self.cells, excess, gradient)
        gradient -= np.exp(log_tables) * self.stack.column_sums(gradient)[self.stack.columns]
        return loss, gradient

    def curvature(self) -> np.ndarray:
        """A rough diagonal of the Hessian, from the number of rows in each setting."""
        n_classes = self.stack.start.shape[1]
        weights = np.repeat(self.data.weights, self.cells.shape[1])
        rows = np.bincount(self.cells.ravel(), weights, len(self.stack.start))
        return np.repeat(rows[:, None] / (2 * n_classes), n_classes, axis=1)

    def separable(self, parameters: np.ndarray) -> bool:
        """Each row wants its class to beat every other, by the sum of its cells' differences."""
        scores = self._scores(self.stack.log_tables(parameters))
        n_classes = scores.shape[1]
        row, rival = np.nonzero(np.arange(n_classes) != self.classes[:, None])

        def design() -> sparse.csr_array:
            cells, shape = self.cells[row].astype(np.intp) * n_classes, (len(row), parameters.size)
            starts = np.arange(0, cells.size + 1, cells.shape[1])
            own, rivals = (
                sparse.csr_array((np.ones(cells.size), (cells + k[:, None]).ravel(), starts), shape)
                for k in (self.classes[row], rival)
            )
            return own - rivals

        logits = scores[row, self.classes[row]] - scores[row, rival]
        return is_separable(logits, design, parameters.size)

    def path(self, n_iterations: int) -> Iterator[np.ndarray]:
        """The parameters after 0, 1, ... `n_iterations` unpenalised steps from the frequencies."""
        point = self.stack.start
        steps = iterates(self.loss_and_gradient, point, 1 / (1 + self.curvature()))
        for _ in range(n_iterations + 1):
            point = next(steps, (point,))[0]
            yield point

    def _scores(self, log_tables: np.ndarray) -> np.ndarray:
        scores = np.zeros((len(self.cells), log_tables.shape[1]))
        gather_rows(self.cells, log_tables, scores)
        return scores
