"""The evidence for an interaction: the CLL that it would add, less its Occam factor.

Along the eigenvectors of its information h, with slopes g and a prior of scale s, the log Bayes
factor is the sum of (g^2 s / (1 + s h) - log(1 + s h)) / 2. No scale is picked. How common each is,
0 included, is estimated from all the candidates, and each term is averaged over them. So one that
only stands out among many that do nothing is shrunk away, and many weak ones vouch for each other.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy.special import softmax

from bnlearn_clr._core.cache import Cache
from bnlearn_clr._core.graph import Nodes
from bnlearn_clr._core.running import Runner
from bnlearn_clr._core.shards import Shards
from bnlearn_clr._cpd_factory.losses import SmoothLoss, logits_of
from bnlearn_clr._data.data import Data
from bnlearn_clr._data.stacked import Stack
from bnlearn_clr._terms.fitting.expansion import products
from bnlearn_clr._terms.fitting.regression import Regression

_SCALES = np.append(0, 4.0 ** np.arange(-4, 4))
# Imagined earlier candidates at each scale: two in three did nothing.
_PSEUDO_TERMS = np.array([20, 1.5, 1.5, 1.5, 1.5, 1.5, 1, 0.5, 0.25])
# A close fit has smaller residuals than its curvature implies, as it has used them up. Far below
# this floor the fit interpolates, and its residuals would welcome any term.
_LEAST_DISPERSION = 0.3
_SCATTER = 0.9  # of the slopes' scatter counts; less admits chance terms, and more loses weak ones
_EM_ROUNDS = 60
_BATCH_NUMBERS = 2**23


@dataclass(frozen=True)
class Candidate:
    """`slopes` and `information` are (eigenvectors, contrasts)."""

    slopes: np.ndarray
    information: np.ndarray

    @cached_property
    def _variances(self) -> np.ndarray:
        """Of the posterior, at each scale."""
        return _SCALES[:, None, None] / (1 + _SCALES[:, None, None] * self.information)

    @cached_property
    def log_factors(self) -> np.ndarray:
        occam = np.log1p(_SCALES[:, None, None] * self.information)
        return (self.slopes**2 * self._variances - occam).sum(axis=(1, 2)) / 2

    def mean(self, log_odds: np.ndarray) -> np.ndarray:
        """The posterior mean of its coefficients, under these prior odds of the scales."""
        return -self.slopes * (self._variances.T @ softmax(self.log_factors + log_odds)).T

    def gain(self, log_odds: np.ndarray) -> float:
        """The CLL that the mean is expected to add on as many new rows."""
        return float((self.mean(log_odds) ** 2 * self.information).sum() / 2)

    def scale(self, log_odds: np.ndarray) -> float:
        """The one scale that would shrink it as much."""
        gains = ((self.slopes * self._variances[1:]) ** 2 * self.information).sum(axis=(1, 2)) / 2
        found = np.interp(np.log(self.gain(log_odds)), np.log(gains), np.log(_SCALES[1:]))
        return float(np.exp(found))


def scale_odds(log_factors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """How common each scale is among these candidates, by EM."""
    likelihoods, frequencies = softmax(log_factors, axis=1), _PSEUDO_TERMS / _PSEUDO_TERMS.sum()
    for _ in range(_EM_ROUNDS):
        frequencies = (
            frequencies * ((weights / (likelihoods @ frequencies)) @ likelihoods) + _PSEUDO_TERMS
        )
        frequencies /= frequencies.sum()
    return np.log(frequencies)


@dataclass(frozen=True)
class _Axes:
    """The eigenvectors of a term's information, as a `table` of its `used` cells.

    `shared` is the information that the main effects' prior leaves to each.
    """

    used: np.ndarray
    table: np.ndarray
    shared: np.ndarray

    @classmethod
    def of(cls, model: Regression, term: Nodes, sums: np.ndarray) -> "_Axes":
        expansion, variances = model.expansion, model.prior.variances
        used = np.flatnonzero(sums.any(axis=1))
        parts, mains = [], [np.full((1, len(used)), np.sqrt(variances[0, 0]))]
        for node, codes in zip(term, np.unravel_index(used, model.data.shape(term)), strict=True):
            basis, rank = expansion.bases[node], expansion.bases[node].rank(len(term))
            functions = basis.functions[codes, : basis.rank(2)].T
            parts.append(functions[:rank] * np.sqrt(basis.variances[:rank, None]))
            mains.append(functions * np.sqrt(variances[expansion.span((node,))][: len(functions)]))
        # What the columns' main effects could stand in for is no information about the term.
        features, main, curvatures = products(parts), np.concatenate(mains), sums[used, 0]
        weighted = main * curvatures
        shared = np.linalg.solve(weighted @ main.T + np.eye(len(main)), weighted @ features.T)
        rest = features - shared.T @ main
        axes = np.linalg.eigh((rest * curvatures) @ features.T)[1]
        return cls(used, rest.T @ axes, ((shared @ axes) ** 2).sum(axis=0))


def axes_cache() -> Cache:
    """One serves a whole fit: new terms change the curvatures too little to be worth new axes."""
    return Cache(lambda axes: axes.table.nbytes)


class Residuals:
    """Of a model, and of what has been added to its logits since it was fitted.

    A few odd rows, as of a rare class, must not count as many. So the contrasts are turned to the
    axes of the slopes' scatter, and the information is at least that scatter.
    """

    def __init__(self, model: Regression, axes: Cache, runner: Runner) -> None:
        """`axes` is from `axes_cache`."""
        self.model, self.runner, self._blocks = model, runner, model.data.blocks
        self._turn = np.linalg.eigh((model.slopes.T / model.sample.weights) @ model.slopes)[1]
        curvatures = model.hessian.along(model.contrasts @ self._turn).sum(axis=0)
        self._by_contrast = curvatures / (curvatures.sum() + 1e-300)
        self._axes = axes
        self._fresh: dict[Nodes, tuple[Candidate, _Axes]] = {}
        self._state = self._moved(None, model.expansion.stack, model.tables)

    def candidates(self, terms: Sequence[Nodes]) -> list[Candidate]:
        """In few passes over the rows."""
        found = []
        for batch in self._batches(terms):
            sums = dict(zip(batch, self._sums(batch), strict=True))
            axes = self.runner.map(lambda item: self._axes_of(*item), sums.items())
            for term, of_term in zip(batch, axes, strict=True):
                found.append(self._candidate(self._kept(term, of_term), sums[term]))
        return found

    def candidate(self, term: Nodes) -> Candidate:
        if term not in self._fresh:
            sums = self._sums([term])[0]
            axes = self._kept(term, self._axes_of(term, sums))
            self._fresh[term] = self._candidate(axes, sums), axes
        return self._fresh[term][0]

    def add(self, term: Nodes, coefficients: np.ndarray) -> None:
        """Go as far as a Newton step would towards these coefficients of a fresh `candidate`."""
        (candidate, axes), self._fresh = self._fresh[term], {}
        stack, to_logits = self._stack([term]), self._turn.T @ self.model.to_logits
        change = np.zeros((stack.n_cells, to_logits.shape[1]))
        change[axes.used] = axes.table @ (coefficients @ to_logits)
        curvature = self._blocks.sum(_curvature_along, self._state, self.model.loss, stack, change)
        length = -np.vdot(candidate.slopes, coefficients) / (curvature + 1e-300)
        self._state = self._moved(self._state, stack, min(length, 1) * change)

    def _moved(
        self, state: "Shards[_State] | None", stack: Stack, change: np.ndarray
    ) -> "Shards[_State]":
        contrasts = self.model.contrasts @ self._turn
        return self._blocks.map(_State.after, state, stack, change, self.model.loss, contrasts)

    def _axes_of(self, term: Nodes, sums: np.ndarray) -> _Axes:
        """Threads may share this, as it only reads the cache."""
        return self._axes.find(term) or _Axes.of(self.model, term, sums)

    def _kept(self, term: Nodes, axes: _Axes) -> _Axes:
        return self._axes.get(term, lambda: axes)

    def _stack(self, terms: Sequence[Nodes]) -> Stack:
        return Stack(terms, self.model.data.sizes.tolist())

    def _sums(self, terms: Sequence[Nodes]) -> list[np.ndarray]:
        stack = self._stack(terms)
        sums = self._blocks.sum(_totals, self._state, stack)
        return [sums[start:stop] for start, stop in pairwise(stack.firsts)]

    def _batches(self, terms: Sequence[Nodes]) -> Iterator[list[Nodes]]:
        model, batch, size = self.model, [], 0
        for term in terms:
            n_functions = math.prod(model.expansion.bases[v].rank(len(term)) for v in term)
            size += math.prod(model.data.shape(term)) * (n_functions + 8 * len(self._turn))
            batch.append(term)
            if size > _BATCH_NUMBERS or term == terms[-1]:
                yield batch
                batch, size = [], 0

    def _candidate(self, axes: _Axes, sums: np.ndarray) -> Candidate:
        sums, n = sums[axes.used], len(self._turn)
        curvatures, slopes, squares = sums[:, 0], sums[:, 1 : 1 + n], sums[:, 1 + n : 1 + 2 * n]
        dispersion = min(max(squares.sum() / (curvatures.sum() + 1e-300), _LEAST_DISPERSION), 1)
        squared = axes.table.T**2
        expected = (squared @ curvatures + axes.shared)[:, None] * (self._by_contrast * dispersion)
        return Candidate(axes.table.T @ slopes, np.maximum(expected, _SCATTER * squared @ squares))


@dataclass(frozen=True)
class _State:
    """Of a block. `by_row` is the loss's curvature, its slope in each contrast, and each
    slope's square."""

    logits: np.ndarray
    by_row: np.ndarray

    @staticmethod
    def after(
        block: Data,
        state: "_State | None",
        stack: Stack,
        change: np.ndarray,
        loss: SmoothLoss,
        contrasts: np.ndarray,
    ) -> "_State":
        logits = stack.gather(block, change) + (state.logits if state else 0)
        loss(block, gradient := logits.copy())
        slopes = gradient @ logits_of(contrasts.T).T
        curvature = loss.hessian(block, logits).along(contrasts) @ np.ones(contrasts.shape[1])
        squares = slopes**2 / block.weights[:, None]
        return _State(logits, np.column_stack([curvature, slopes, squares]))


def _totals(block: Data, state: _State, stack: Stack) -> np.ndarray:
    return stack.scatter(block, state.by_row)


def _curvature_along(
    block: Data, state: _State, loss: SmoothLoss, stack: Stack, change: np.ndarray
) -> float:
    moved = stack.gather(block, change)
    curved = moved.copy()
    loss.hessian(block, state.logits).multiply(curved.reshape(len(curved), 1, change.shape[1]))
    return float(np.vdot(moved, curved))
