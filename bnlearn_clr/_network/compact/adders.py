"""A logistic node as small tables: hidden nodes add up its logits, one term at a time.

A sum lies on a grid of step h. Each term is rounded at random to one of its two neighbours there,
without bias and with a variance of at most h²/4. So if no probability has a second derivative above
C in any term, n roundings move none by more than n C h²/8, which sets h.

A sum is held as two digits, `coarse` and `fine`, with a `carry` between them. Their tables grow
with the number of grid points, where that of a single node would grow with its square.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
from scipy.special import expit

from bnlearn_clr._core.limits import refuse_large_table
from bnlearn_clr._cpd_factory.cpd import ROUNDING, with_outside_states
from bnlearn_clr._cpd_factory.logistic_cpd import LogisticCPD, LogitTerm
from bnlearn_clr._data.variable import Variable
from bnlearn_clr._io.plain import PlainNode
from bnlearn_clr._network.compact.reversal import with_table

MAX_ERROR = 0.002
"""How far any P(state | parents) may move."""

_SIGMOID_CURVATURE = 1 / (6 * math.sqrt(3))
_SPARE = 0.99  # of the error, for a curvature found on a grid and for curves that just touch


@dataclass(frozen=True)
class Quantity:
    """A function of some nodes, with an axis for each."""

    nodes: tuple[str, ...]
    values: np.ndarray

    def map(self, function: Callable[[np.ndarray], np.ndarray]) -> "Quantity":
        return Quantity(self.nodes, function(self.values))


def outer(operation: np.ufunc, *parts: Quantity) -> Quantity:
    """Combine quantities of different nodes."""
    nodes = tuple(name for part in parts for name in part.nodes)
    return Quantity(nodes, reduce(operation.outer, (part.values for part in parts)))


_ZERO = Quantity((), np.zeros(()))


def are_parallel(cpd: LogisticCPD) -> bool:
    return cpd.cumulative and all(np.ptp(t.values, axis=-1).max() < ROUNDING for t in cpd.terms)


def added_up(node: PlainNode, cpd: LogisticCPD, prefix: str) -> list[PlainNode]:
    """The node's new record, then those of the hidden nodes, whose names start with `prefix`."""
    circuit = _Circuit(node, cpd, prefix)
    if are_parallel(cpd):
        table = circuit.parallel_curves()
    elif cpd.tilt is not None:
        raise ValueError(
            f"With class_prior, {node.name!r} has a compact form only if its parents have no "
            "parents and its levels are few. Weight the rows in place of class_prior."
        )
    else:
        table = circuit.free_curves() if cpd.cumulative else circuit.softmax()
        table = table.map(lambda values: with_outside_states(values, cpd.outside_probabilities))
    return [with_table(replace(node, signs={}), table.nodes, table.values), *circuit.hidden]


class _Circuit:
    """Each public method adds hidden nodes, and returns the logistic node's table given them."""

    def __init__(self, node: PlainNode, cpd: LogisticCPD, prefix: str) -> None:
        self.cpd, self.prefix = cpd, prefix
        self.hidden: list[PlainNode] = []
        self.terms = [
            Quantity(tuple(node.parents[position] for position in term.parents), term.values)
            for term in cpd.terms
        ]

    def parallel_curves(self) -> Quantity:
        """One sum moves every curve."""
        points = np.add.outer(-self.cpd.intercept, np.linspace(-30, 30, 3001))
        curvature = np.abs(np.diff(self._link(points), 2, axis=1)).max() / 0.02**2
        step = _step(len(self.terms), max(curvature, _SIGMOID_CURVATURE))
        return self._sum(self._logit(0), 0, step).map(self._link)

    def free_curves(self) -> Quantity:
        """Climb a level at a time: P(Y > j | Y >= j) = s + (1 - s) r, for s = sigmoid(z[j]).

        Here r = exp(z[j] - z[j-1]) is a product over the terms, which a noisy AND gives exactly.
        """
        intercept = self.cpd.intercept
        step, table = _step(len(self.terms) * len(intercept), _SIGMOID_CURVATURE), None
        for j in range(len(intercept)):
            stops = self._sum(self._logit(j), intercept[j], step).map(lambda z: expit(-z))
            if j:
                passes = self._noisy_and(self._logit(j, j - 1), intercept[j] - intercept[j - 1])
                stops = outer(np.multiply, stops, passes.map(lambda code: 1 - code))
            table = self._advance(table, stops, movers=np.arange(j + 1) == j)
        assert table is not None
        return table

    def softmax(self) -> Quantity:
        """State k displaces the earlier ones, unless they win with the log-odds w[k].

        w[k] = logsumexp(z[:k]) - z[k] = softplus(w[k-1]) + z[k-1] - z[k].
        """
        intercept, earlier, table = self.cpd.intercept, _ZERO, None
        step = _step((len(self.terms) + 1) * (len(intercept) - 1), _SIGMOID_CURVATURE)
        for k in range(1, len(intercept)):
            terms = [earlier] * (k > 1) + self._logit(k - 1, k)
            odds = self._sum(terms, intercept[k - 1] - intercept[k], step)
            table = self._advance(table, odds.map(expit), movers=np.ones(k, bool))
            earlier = odds.map(lambda w: np.logaddexp(0, w))
        return table or Quantity((), np.ones(1))

    def _logit(self, j: int, less: int | None = None) -> list[Quantity]:
        """The terms of logit j, or of its difference from another."""
        return [
            term.map(lambda values: values[..., j] - (0 if less is None else values[..., less]))
            for term in self.terms
        ]

    def _link(self, shifts: np.ndarray) -> np.ndarray:
        """The states' probabilities when every curve moves by a shift."""
        moved = replace(self.cpd, terms=(LogitTerm((0,), shifts.reshape(-1, 1)),))
        return moved.probabilities(np.arange(shifts.size)[None]).reshape(*shifts.shape, -1)

    def _sum(self, terms: Sequence[Quantity], constant: float, step: float) -> Quantity:
        constant += sum(term.values.min() for term in terms)
        amounts = [term.map(lambda values: (values - values.min()) / step) for term in terms]
        tops = np.cumsum([math.ceil(amount.values.max()) for amount in amounts])
        base = max(2, round(math.sqrt(tops[-1] / 3)))  # about where the tables are smallest
        coarse = fine = _ZERO
        for amount, top in zip(amounts, tops, strict=True):
            both = self._count("fine", 2 * base - 1, fine, amount.map(lambda a: a % base))
            carry = self._count("carry", 1, both.map(lambda code: code // base))
            coarse = self._count(
                "coarse", top // base, coarse, carry, amount.map(lambda a: a // base)
            )
            fine = both.map(lambda code: code % base)
        total = outer(np.add, coarse.map(lambda code: code * base), fine)
        return total.map(lambda points: constant + step * points)

    def _count(self, role: str, top: int, *parts: Quantity) -> Quantity:
        """A hidden node for the sum of `parts`, rounded at random. None above `top` can occur."""
        size = max(2, 1 + min(top, math.ceil(sum(part.values.max() for part in parts))))
        refuse_large_table(self.prefix + role, [*(n for p in parts for n in p.values.shape), size])
        total, codes = outer(np.add, *parts), np.arange(size)
        distances = np.abs(np.minimum(total.values, top)[..., None] - codes)
        return self._hide(role, Quantity(total.nodes, np.maximum(1 - distances, 0)))

    def _noisy_and(self, logs: Sequence[Quantity], constant: float) -> Quantity:
        """A hidden node that is 1 with the probability exp(constant + the sum of `logs`)."""
        highest = min(0, constant + sum(term.values.max() for term in logs))
        passes = Quantity((), np.exp(np.array(highest)))
        for term in logs:
            chances = term.map(lambda values: np.exp(values - values.max()))
            passes = self._count("gap", 1, outer(np.multiply, passes, chances))
        return passes

    def _advance(self, table: Quantity | None, stays: Quantity, movers: np.ndarray) -> Quantity:
        """Add a state to the table so far. Its `movers` go there, unless they stay by chance."""
        state = _ZERO if table is None else self._hide("state", table)
        size = len(movers) + 1
        refuse_large_table(self.prefix + "state", [size - 1, *stays.values.shape, size])
        moves = np.multiply.outer(movers, 1 - stays.values)[..., None]
        old = np.eye(size)[:-1].reshape(size - 1, *[1] * stays.values.ndim, size)
        values = old * (1 - moves) + np.eye(size)[-1] * moves
        return Quantity((*state.nodes, *stays.nodes), values[0] if table is None else values)

    def _hide(self, role: str, table: Quantity) -> Quantity:
        """Add a hidden node with this table, and return its code."""
        name, size = f"{self.prefix}{len(self.hidden) + 1}_{role}", table.values.shape[-1]
        record = PlainNode(Variable(name, tuple(range(size))))
        self.hidden.append(with_table(record, table.nodes, table.values))
        return Quantity((name,), np.arange(size))


def _step(n_roundings: int, curvature: float) -> float:
    return math.sqrt(8 * _SPARE * MAX_ERROR / (max(n_roundings, 1) * curvature))
