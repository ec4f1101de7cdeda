"""Summing out any number of a logistic node's independent parents, exactly.

For a logit Z, E[expit(Z)] = 1/2 + the integral over t > 0 of Im E[exp(itZ)] / sinh(pi t), and
E[exp(itZ)] is a product over groups of parents that share no term.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from bnlearn_clr._base.limits import MAX_LATTICE_CELLS
from bnlearn_clr._cpd_factory.cpd import CPD, settings_of
from bnlearn_clr._cpd_factory.logistic_cpd import LogisticCPD, Term
from bnlearn_clr._graph import Parents

_LAST_POINT = 12.0  # 1 / sinh(12 pi) is 1e-16
_MARGIN = 38.0  # the midpoint rule is off by exp(|Z| - 2 pi / step), and exp(-38) is 3e-17
_MOST_POINTS = 10_000
_ROUNDING = 1e-16
_BLOCK_NUMBERS = 2**20


@dataclass(frozen=True)
class Quadrature:
    """Each group's `parents` are node numbers, and its last axis is over the curves P(child > j).

    The first group has no parents: it is the intercept. `priors` are the parents' own tables.
    """

    groups: tuple[Term, ...]
    priors: Mapping[int, np.ndarray]
    points: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, parents: Sequence[Parents], cpds: Sequence[CPD], child: int) -> Self | None:
        """None unless the child alone has parents, and each of its curves is one sum of terms."""
        cpd = cpds[child]
        if not isinstance(cpd, LogisticCPD) or sum(map(bool, parents)) != 1:
            return None
        if (terms := _curve_terms(cpd)) is None or (groups := _grouped(terms, cpd.shape)) is None:
            return None
        step = 2 * np.pi / (sum(np.abs(group.values).max() for group in groups) + _MARGIN)
        if step * _MOST_POINTS < _LAST_POINT:
            return None
        points = np.arange(step / 2, _LAST_POINT, step)
        return cls(
            tuple(Term(tuple(parents[child][i] for i in g.parents), g.values) for g in groups),
            {node: cpds[node].table() for node in parents[child]},
            points,
            step / np.sinh(np.pi * points),
        )

    def shares(self, codes: np.ndarray) -> np.ndarray:
        """Map codes (nodes, rows) to the child's probabilities (rows, states)."""
        above = np.empty((codes.shape[1], len(self.groups[0].values)))
        size = 1 + _BLOCK_NUMBERS // (above.shape[1] * len(self.points))
        for first in range(0, len(above), size):
            some = codes[:, first : first + size]
            waves = math.prod(self._characteristic(group, some) for group in self.groups)
            above[first : first + size] = 0.5 + np.imag(waves) @ self.weights
        return np.maximum(-np.diff(above, prepend=1, append=0), _ROUNDING)

    def _characteristic(self, group: Term, codes: np.ndarray) -> np.ndarray:
        """E[exp(it logit)] of one group, as (rows, curves, points)."""
        settings, index = np.unique(codes[list(group.parents)], axis=1, return_inverse=True)
        waves, found = np.exp(1j * group.values[..., None] * self.points), []
        for setting in settings.T:
            own = waves
            for node, code in zip(group.parents, setting, strict=True):
                own = own[code] if code >= 0 else np.tensordot(self.priors[node], own, 1)
            found.append(own)
        return np.array(found)[index.ravel()]


def _curve_terms(cpd: LogisticCPD) -> list[Term] | None:
    """The terms of the logits of P(child > j), the intercept first."""
    terms = [Term((), cpd.intercept), *cpd.terms]
    if cpd.shape[-1] != len(cpd.intercept) + cpd.cumulative:  # some states lie outside the order
        return None
    if cpd.shape[-1] != 2:
        return terms if cpd.cumulative and cpd.tilt is None else None
    if not cpd.cumulative:
        terms = [Term(term.parents, np.diff(term.values)) for term in terms]
    return terms if cpd.tilt is None else [*terms, Term((), np.diff(np.log(cpd.tilt)))]


def _grouped(terms: Sequence[Term], shape: Sequence[int]) -> list[Term] | None:
    """Add up the terms that share parents. None if some sum would be too large."""
    import networkx as nx

    graph = nx.empty_graph(len(shape) - 1)
    for term in terms:
        nx.add_path(graph, term.parents)
    groups = [Term((), np.sum([term.values for term in terms if not term.parents], axis=0))]
    for members in map(sorted, nx.connected_components(graph)):
        sizes = [shape[i] for i in members]
        if math.prod(sizes) > MAX_LATTICE_CELLS:
            return None
        settings = dict(zip(members, settings_of(sizes), strict=True))
        values = np.zeros((math.prod(sizes), len(groups[0].values)))
        for term in (term for term in terms if settings.keys() & term.parents):
            values += term.values[tuple(settings[i] for i in term.parents)]
        groups.append(Term(tuple(members), values.reshape(*sizes, -1)))
    return groups
