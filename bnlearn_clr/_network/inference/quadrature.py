"""Summing out any number of a logistic node's independent parents, for all rows at once.

A row with few settings lists them. Any other takes the mean of a Fourier series (`series.py`), with
an axis for each free logit. Without a tilt, each cumulative curve has a series of its own. Where
the series would be too large, as with five unordered states, a long list gives way to draws.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from bnlearn_clr._core.graph import Parents
from bnlearn_clr._core.kernels.mixtures import sum_configurations, sum_draws
from bnlearn_clr._core.limits import MAX_EXACT_CONFIGURATIONS, MAX_LATTICE_CELLS
from bnlearn_clr._cpd_factory.cpd import CPD, configurations_of, normalized
from bnlearn_clr._cpd_factory.logistic_cpd import LogisticCPD, LogitTerm
from bnlearn_clr._network.inference.mixtures import Mixtures
from bnlearn_clr._network.inference.series import MOST_CELLS, Box, Series

_BLOCK_CELLS = 2**20
_MOST_RUNS = 2**17  # of one logit's draws, which the kernel holds at 1 KB each
_SETTINGS_PER_CELL = 0.5  # a series takes as long as this many settings for each cell of its grid
_LARGEST_LOGIT = 600.0  # a product of exponentials overflows at 709
_MOST_AXES = 3  # a grid of four would be too large even for tiny effects
_MOST_MEMBERS = 30  # columns of one state can exceed NumPy's axes
_RARE = 1e-6
_SMALLEST = 1e-300


@dataclass(frozen=True)
class Softmax:
    """The mean of the softmax of `logits @ to_scores`, where the logits are a sum of `parts`."""

    parts: Sequence[np.ndarray]
    to_scores: np.ndarray

    @cached_property
    def series(self) -> Series | None:
        return Series.of(partial(_softmax, self._reference), self.box)

    @cached_property
    def box(self) -> Box:
        return self._against(self._reference)

    @cached_property
    def _reference(self) -> int:
        """The state whose differences from the others span the smallest box."""
        n_states = self.to_scores.shape[1]
        return min(range(n_states), key=lambda state: self._against(state).n_cells)

    def _against(self, state: int) -> Box:
        others = np.delete(self.to_scores, state, axis=1)
        return Box.around(self.parts, others - self.to_scores[:, [state]])

    def means(self, rows: Mixtures) -> np.ndarray:
        """The series' error would swamp a rare state's share, so that is found again.

        With m the likeliest state and s the scores, E[p[k]] = E[exp(s[k] - s[m]) p[m]]: a known
        factor, times the mean of p[m] under other chances. The error shrinks by that factor.
        """
        assert self.series is not None
        shares = np.maximum(self.series.means(rows), self.series.tolerance)
        rare_rows, rare = np.nonzero(shares < _RARE)
        likeliest = shares[rare_rows].argmax(axis=1)
        for k, m in set(zip(rare.tolist(), likeliest.tolist(), strict=True)):
            at = rare_rows[(rare == k) & (likeliest == m)]
            others, logs = rows[at].reweighted(self.to_scores[:, k] - self.to_scores[:, m])
            if (better := logs < 0).any():
                means = np.maximum(self.series.means(others[better])[:, m], self.series.tolerance)
                shares[at[better], k] = np.exp(logs[better]) * means
        return shares


@dataclass(frozen=True)
class TiltedCurves:
    """The mean of cumulative curves whose states are then tilted, which ties them together."""

    parts: Sequence[np.ndarray]
    tilt: np.ndarray

    @cached_property
    def box(self) -> Box:
        """Its axes are the gaps between curves, and then the last curve."""
        n_curves = len(self.tilt) - 1
        return Box.around(self.parts, np.eye(n_curves) - np.eye(n_curves, k=-1))

    @cached_property
    def series(self) -> Series | None:
        # In a gap's margin the curves cross, and the tilted total may vanish: then try less room.
        for softness in (1, 1 / 4, 1 / 16, 1 / 64):
            box = replace(self.box, softness=np.append(self.box.softness[1:] * softness, 1))
            if series := Series.of(self._shares, box):
                return series
        return None

    def means(self, rows: Mixtures) -> np.ndarray:
        assert self.series is not None
        return np.maximum(self.series.means(rows), self.series.tolerance / 100)

    def _shares(self, axes: Sequence[np.ndarray]) -> np.ndarray:
        above = [(1 + np.tanh(sum(axes[j:]) / 2)) / 2 for j in range(len(axes))]
        pairs = zip(self.tilt, [1, *above], [*above, 0], strict=True)
        shares = np.array(np.broadcast_arrays(*(tilt * (a - b) for tilt, a, b in pairs)))
        totals = shares.sum(axis=0)
        return shares / np.where(totals > 0, totals, np.nan)


@dataclass(frozen=True)
class Quadrature:
    """Parents that share a term form a group, whose `parents` are node numbers.

    The first group has none: it is the intercept. `priors` are the parents' own tables. Only a
    `cumulative` child keeps its `tilt`; a softmax's is in its intercept.
    """

    child: int
    groups: tuple[LogitTerm, ...]
    priors: Mapping[int, np.ndarray]
    cumulative: bool
    tilt: np.ndarray | None

    @classmethod
    def of(cls, parents: Sequence[Parents], cpds: Sequence[CPD], child: int) -> Self | None:
        """None unless logits govern all the child's states, and its parents have no other arc."""
        cpd, nodes = cpds[child], parents[child]
        linked = {u for v, own in enumerate(parents) if own and v != child for u in (*own, v)}
        if not isinstance(cpd, LogisticCPD) or linked.intersection(nodes):
            return None
        if (
            cpd.shape[-1] < 2
            or cpd.outside_probabilities
            or (cpd.tilt is not None and not cpd.tilt.all())
        ):
            return None
        terms = [LogitTerm((), cpd.intercept), *cpd.terms]
        if cpd.cumulative and cpd.shape[-1] == 2:
            terms = [LogitTerm(term.parents, term.values * [0, 1]) for term in terms]
        cumulative = cpd.cumulative and cpd.shape[-1] > 2
        if cpd.tilt is not None and not cumulative:
            terms.append(LogitTerm((), np.log(cpd.tilt)))
        if (groups := _grouped(terms, cpd.shape)) is None:
            return None
        return cls(
            child,
            tuple(LogitTerm(tuple(nodes[i] for i in own.parents), own.values) for own in groups),
            {node: cpds[node].table() for node in nodes},
            cumulative,
            cpd.tilt if cumulative else None,
        )

    @property
    def n_states(self) -> int:
        return len(self.groups[0].values) + self.cumulative

    @property
    def by_curve(self) -> bool:
        return self.cumulative and self.tilt is None

    @cached_property
    def integrals(self) -> list[Softmax] | list[TiltedCurves]:
        """One for each curve, or one for all the states, or none if it would have too many axes."""
        parts, unit = [group.values for group in self.groups], np.eye(len(self.groups[0].values))
        if self.by_curve:
            return [Softmax(parts, np.outer(curve, [0, 1])) for curve in unit]
        if self.n_states - 1 > _MOST_AXES:
            return []
        return [Softmax(parts, unit)] if self.tilt is None else [TiltedCurves(parts, self.tilt)]

    @property
    def series(self) -> list[Series]:
        """One for each integral, or none if any would be too large."""
        found = [own.series for own in self.integrals if own.series]
        return found if len(found) == len(self.integrals) else []

    def shares(self, codes: np.ndarray) -> np.ndarray:
        """Map codes (nodes, rows) to the child's probabilities (rows, states).

        They are NaN for a row with too many settings to list, if there is no series.
        """
        blocks = np.array_split(codes, 1 + codes.size // _BLOCK_CELLS, axis=1)
        shares = [self._exactly(Mixtures.of(self.groups, self.priors, own)) for own in blocks]
        return np.maximum(np.vstack(shares), _SMALLEST)

    @property
    def can_draw(self) -> bool:
        """Whether each parent is a group of its own, whose draws are then the engine's."""
        return self._odds_fit and [own.parents for own in self.groups[1:]] == [*zip(self.priors)]

    def drawn_shares(self, codes: np.ndarray, n_draws: int) -> np.ndarray:
        """Estimate `shares` from seeded draws, in which each state has almost exactly its share."""
        rows, rng = Mixtures.of(self.groups, self.priors, codes), np.random.default_rng(0)
        orders = np.array([rng.permutation(n_draws) for _ in rows.picks.T], np.uint32)
        spots, mixtures = (np.arange(n_draws) + 0.5) / n_draws, np.split(rows.chances, rows.starts)
        states = np.array([own.cumsum()[:-1].searchsorted(spots) for own in mixtures[1:-1]], "u2")
        size, shares = 1 + _MOST_RUNS // (len(orders) * self.n_states), []
        for first in range(0, len(rows), size):
            some, runs = rows[first : first + size].by_place()
            shares.append(sum_draws(*self._as_odds(some), runs, states, orders))
        return np.maximum(np.vstack(shares), _SMALLEST)

    def _exactly(self, rows: Mixtures) -> np.ndarray:
        shares, n_configurations = (
            np.full((len(rows), self.n_states), np.nan),
            rows.n_configurations,
        )
        many = n_configurations > self._worth_listing
        if many.any() and self.series:
            shares[many] = self._integrated(rows[many])
        else:
            many &= n_configurations > (MAX_EXACT_CONFIGURATIONS if self._odds_fit else 0)
        if not many.all():
            shares[~many] = sum_configurations(*self._as_odds(rows[~many]), rows.chances)
        return shares

    @cached_property
    def _odds_fit(self) -> bool:
        """Whether every product of the groups' exponentials is within a float's range."""
        values = [group.values for group in self.groups]
        reach = sum((np.abs(own) if self.cumulative else np.ptp(own, -1)).max() for own in values)
        return bool(reach < _LARGEST_LOGIT)

    @cached_property
    def _worth_listing(self) -> float:
        """Up to how many settings a list is quicker than the series, if there can be one."""
        n_cells = self.integrals[0].box.n_cells if self.integrals else math.inf
        return n_cells * _SETTINGS_PER_CELL if self._odds_fit and n_cells <= MOST_CELLS else 0

    def _as_odds(self, rows: Mixtures) -> tuple[np.ndarray, ...]:
        """What the kernels that multiply exponentials take first."""
        known, odds = (
            np.exp(own if self.cumulative else own - own.max(axis=1, keepdims=True))
            for own in (rows.known, rows.logits)
        )
        tilt = np.ones(self.n_states) if self.tilt is None else np.array(self.tilt)
        return known, rows.picks, rows.starts, odds.T.copy(), tilt

    def _integrated(self, rows: Mixtures) -> np.ndarray:
        means = [integral.means(rows) for integral in self.integrals]
        if not self.by_curve:
            return normalized(means[0])
        # P(Y > k - 1) - P(Y > k), in a form that never subtracts numbers near 1.
        below, above = np.stack([[[0, 1]] * np.ones_like(means[0]), *means], axis=-1).swapaxes(0, 1)
        shares = above.copy()
        shares[:, :-1] *= below[:, 1:]
        shares[:, :-1] = np.maximum(
            shares[:, :-1] - above[:, 1:] * below[:, :-1], shares[:, :-1] * np.finfo(float).eps
        )
        return normalized(shares)


def _softmax(reference: int, differences: Sequence[np.ndarray]) -> np.ndarray:
    scores = [*differences[:reference], np.zeros(()), *differences[reference:]]
    shares = np.array(np.broadcast_arrays(*scores))
    shares -= shares.max(axis=0)
    np.exp(shares, out=shares)
    shares /= shares.sum(axis=0)
    return shares


def _grouped(terms: Sequence[LogitTerm], shape: Sequence[int]) -> list[LogitTerm] | None:
    """Add up the terms that share parents. None if some sum would be too large."""
    linked: dict[int, frozenset[int]] = {}
    for term in terms:
        members = frozenset(term.parents).union(*(linked.get(i, ()) for i in term.parents))
        linked |= dict.fromkeys(members, members)
    by_group: dict[tuple[int, ...], list[LogitTerm]] = {}
    for term in terms:
        own = linked[term.parents[0]] if term.parents else ()
        by_group.setdefault(tuple(sorted(own)), []).append(term)
    groups = []
    for parents, own_terms in sorted(by_group.items()):
        sizes = [shape[i] for i in parents]
        if math.prod(sizes) > MAX_LATTICE_CELLS or len(sizes) > _MOST_MEMBERS:
            return None
        configurations = dict(zip(parents, configurations_of(sizes), strict=True))
        values = sum(
            term.values[tuple(configurations[i] for i in term.parents)] for term in own_terms
        )
        groups.append(LogitTerm(parents, np.reshape(values, (*sizes, -1))))
    return groups
