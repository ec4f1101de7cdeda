"""Tables as softmax parameters, so that gradient steps can raise their CLL (as in ELR)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from bnlearn_clr._core.graph import Graph, Parents
from bnlearn_clr._core.solvers.lbfgs import iterates
from bnlearn_clr._cpd_factory.factory import Factory
from bnlearn_clr._cpd_factory.losses import Multinomial, logits_of, softmax_loss_and_gradient
from bnlearn_clr._cpd_factory.models.separation import is_separable
from bnlearn_clr._data.data import Data, cell_index
from bnlearn_clr._data.stacked import Stack

_LOWEST_START = 1e-6  # a frequency of zero has no logarithm to start from


@dataclass(frozen=True)
class Factor:
    """A family that holds the class, with arrays as (the others' configurations, classes).

    `others` are the other nodes. `columns` numbers the sets of entries that sum to 1. `start` holds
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


class Factors:
    """Those of a graph, one below another. Parameters are (their configurations, classes)."""

    def __init__(self, members: Sequence[Factor], target: int, sizes: Sequence[int]) -> None:
        self.members, self.target = members, target
        self.stack = Stack([factor.others for factor in members], sizes)
        firsts = np.cumsum([0, *(factor.columns[-1, -1] + 1 for factor in members)])
        self.columns = np.concatenate([factor.columns for factor in members])
        self.columns += np.repeat(firsts[:-1], np.diff(self.stack.firsts))[:, None]
        self.start = np.concatenate([factor.start for factor in members])

    @classmethod
    def of(cls, factory: Factory, target: int, graph: Graph) -> "Factors":
        members = [Factor.of(factory, target, v, graph.parents[v]) for v in graph.holding(target)]
        return cls(members, target, factory.data.sizes.tolist())

    def rows(self, data: Data) -> "ConditionalLoss":
        return ConditionalLoss(self, data)

    def column_sums(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.columns.ravel(), values.ravel())

    def log_tables(self, parameters: np.ndarray) -> np.ndarray:
        parameters = np.clip(parameters, -300, 300)
        return parameters - np.log(self.column_sums(np.exp(parameters)))[self.columns]

    def tables(self, parameters: np.ndarray) -> dict[int, np.ndarray]:
        """Return proper tables in the usual layout, by child."""
        stacked, tables = np.exp(self.log_tables(parameters)), {}
        for place, factor in enumerate(self.members):
            table, axis = stacked[self.stack.cells(place)], factor.family.index(self.target)
            tables[factor.family[-1]] = np.ascontiguousarray(np.moveaxis(table, -1, axis))
        return tables


@dataclass(frozen=True)
class ConditionalLoss:
    """Minus the CLL of some rows, as a function of the factors' parameters."""

    factors: Factors
    data: Data

    def loss(self, parameters: np.ndarray) -> float:
        tables = logits_of(self.factors.log_tables(parameters))
        logits = self.factors.stack.gather(self.data, tables)
        return Multinomial(self.factors.target)(self.data, logits)

    def loss_and_gradient(self, parameters: np.ndarray) -> tuple[float, np.ndarray]:
        factors, log_tables = self.factors, self.factors.log_tables(parameters)
        loss, gradient = softmax_loss_and_gradient(
            self.data, factors.target, factors.stack, log_tables
        )
        gradient -= np.exp(log_tables) * factors.column_sums(gradient)[factors.columns]
        return loss, gradient

    def curvature(self) -> np.ndarray:
        """A rough diagonal of the Hessian, from the number of rows in each configuration."""
        n_classes = self.factors.start.shape[1]
        rows = self.factors.stack.scatter(self.data, self.data.weights[:, None])
        return np.repeat(rows / (2 * n_classes), n_classes, axis=1)

    def separable(self, parameters: np.ndarray) -> bool:
        """Each row wants its class to beat every other, by the sum of its cells' differences."""
        data, stack, classes = self.data, self.factors.stack, self.data.codes[self.factors.target]
        scores = stack.gather(data, self.factors.log_tables(parameters))
        n_classes = parameters.shape[1]
        row, rival = np.nonzero(np.arange(n_classes) != classes[:, None])

        def design() -> sparse.csr_array:
            scopes = [factor.others for factor in self.factors.members]
            cells = np.column_stack([cell_index(data.codes[v], data.shape(v)) for v in scopes])
            cells, shape = (cells + stack.firsts[:-1])[row] * n_classes, (len(row), parameters.size)
            starts = np.arange(0, cells.size + 1, cells.shape[1])
            true, rivals = (
                sparse.csr_array((np.ones(cells.size), (cells + k[:, None]).ravel(), starts), shape)
                for k in (classes[row], rival)
            )
            return true - rivals

        return is_separable(scores[row, classes[row]] - scores[row, rival], design, parameters.size)

    def path(self, n_iterations: int) -> Iterator[np.ndarray]:
        """The parameters after 0, 1, ... `n_iterations` unpenalised steps from the frequencies."""
        point = self.factors.start
        steps = iterates(self.loss_and_gradient, point, 1 / (1 + self.curvature()))
        for _ in range(n_iterations + 1):
            point = next(steps, (point,))[0]
            yield point
