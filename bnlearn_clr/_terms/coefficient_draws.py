"""The default classifier's intervals, from draws of its terms' coefficients."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from bnlearn_clr._core.graph import Nodes
from bnlearn_clr._network.bayes_net import BayesNet
from bnlearn_clr._network.revision import Revision
from bnlearn_clr._terms.model import Link, TermModel, TermTables, add, expanded

_BLOCK_NUMBERS = 2**22


@dataclass(frozen=True)
class TermDraws:
    """Departures of one term from its fit, as `unit` times whole numbers.

    `draws` is (functions, draws, contrasts). A function is a product of one from each node's
    `bases`, which are (states, functions). With no bases, the functions are the one node's states.
    """

    nodes: Nodes
    bases: tuple[np.ndarray, ...]
    draws: np.ndarray
    unit: float

    @classmethod
    def of(cls, nodes: Nodes, bases: Sequence[np.ndarray], draws: np.ndarray) -> "TermDraws":
        if len(nodes) == 1:
            bases, draws = [], np.tensordot(bases[0], draws, 1)
        unit = float(np.abs(draws).max(initial=0)) / 2**11 or 1.0  # far finer than their noise
        return cls(nodes, tuple(bases), np.round(draws / unit).astype(np.int16), unit)

    def at(self, beliefs: Mapping[int, np.ndarray], n_rows: int) -> np.ndarray:
        """As (rows, draws, contrasts), given each node's probabilities as (rows, states)."""
        parts = [beliefs[node] for node in self.nodes]
        if self.bases:
            parts = [belief @ basis for belief, basis in zip(parts, self.bases, strict=True)]
        features = reduce(
            lambda a, b: (a[:, :, None] * b[:, None]).reshape(n_rows, -1),
            parts,
            np.ones((n_rows, 1)),
        )
        return np.tensordot(features, self.unit * self.draws, 1)

    def table(self, chosen: slice) -> np.ndarray:
        """These draws in full: an axis for each node, then the draws and the contrasts."""
        table = self.unit * self.draws[:, chosen]
        if len(self.nodes) != 1 or self.bases:
            table = table.reshape(*(basis.shape[1] for basis in self.bases), *table.shape[1:])
        return expanded(table, self.bases)


@dataclass(frozen=True)
class CoefficientDraws:
    """Each class's log-odds against the rest is taken as normal, with the spread of the draws.

    A blank column's functions are replaced by their means given the rest of the row. Where a
    slope was fitted to the logits, each draw also adds its entry in `slopes` times them.
    """

    contrasts: np.ndarray
    terms: tuple[TermDraws, ...]
    slopes: np.ndarray | None = None

    @property
    def n_draws(self) -> int:
        return self.terms[0].draws.shape[1]

    def shifted(self, departures: np.ndarray, link: Link) -> "CoefficientDraws":
        """Add these (draws, logits) to the intercept's."""
        shifts = departures @ np.linalg.pinv(self.contrasts.T @ link.from_scores)
        terms = (
            t if t.nodes else TermDraws.of((), (), t.unit * t.draws + shifts) for t in self.terms
        )
        return replace(self, terms=tuple(terms))

    def revised(self, revision: Revision, link: Link, seed: int) -> "CoefficientDraws":
        """The revision's errors are drawn with exactly their covariance, where there is room."""
        if not len(revision.doubt):
            return self
        n_draws = self.n_draws
        noise = np.random.default_rng([seed, 0, 1]).standard_normal((n_draws, len(revision.doubt)))
        left, _, right = np.linalg.svd(noise, full_matrices=False)
        errors = np.sqrt(max(noise.shape)) * left @ right @ revision.doubt
        slopes = np.zeros(n_draws) if self.slopes is None else self.slopes
        # The earlier slopes multiplied the logits without the new intercept.
        shifts = errors[:, 1:] - np.outer(slopes, revision.intercept)
        terms = tuple(replace(term, unit=revision.slope * term.unit) for term in self.terms)
        return CoefficientDraws(self.contrasts, terms, slopes + errors[:, 0]).shifted(shifts, link)

    def bounds(
        self,
        network: BayesNet,
        target: int,
        codes: np.ndarray,
        probabilities: np.ndarray,
        level: float,
        hidden: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        from scipy.special import expit, logit, ndtri  # loading a model needs no scipy

        spread, n_draws = np.zeros(probabilities.shape), self.n_draws
        width = max(n_draws * probabilities.shape[1], sum(network.engine.sizes))
        for first in range(0, len(probabilities), step := 1 + _BLOCK_NUMBERS // width):
            at = slice(first, first + step)
            beliefs, fitted = self._beliefs(network, target, codes[:, at]), probabilities[at, None]
            scores = sum(term.at(beliefs, len(fitted)) for term in self.terms) @ self.contrasts.T
            if self.slopes is not None:
                scores += self.slopes[:, None] * np.log(np.maximum(fitted, 1e-300))
            for k in range(probabilities.shape[1]):
                rest = np.maximum(fitted, 1e-300) * (np.arange(probabilities.shape[1]) != k)
                rivals = (scores * rest).sum(axis=2) / np.maximum(rest.sum(axis=2), 1e-300)
                spread[at, k] = np.sqrt(((scores[..., k] - rivals) ** 2).mean(axis=1))
        half = ndtri((1 + level) / 2) * np.hypot(spread, np.sqrt(hidden)[:, None])
        return expit(logit(probabilities) - half), expit(logit(probabilities) + half)

    def departures(self, model: TermModel) -> Iterator[TermTables]:
        to_logits = self.contrasts.T @ model.link.from_scores
        n_cells = sum(math.prod(model.variables[v].size for v in t.nodes) for t in self.terms)
        step = 1 + _BLOCK_NUMBERS // (n_cells * len(self.contrasts))
        fitted = {} if self.slopes is None else model.tables()
        for first in range(0, self.n_draws, step):
            chosen = slice(first, first + step)
            batch = {t.nodes: t.table(chosen) @ to_logits for t in self.terms}
            if self.slopes is not None:
                for nodes, table in fitted.items():
                    add(batch, nodes, table[..., None, :] * self.slopes[chosen, None])
            yield batch

    def _beliefs(self, network: BayesNet, target: int, codes: np.ndarray) -> dict[int, np.ndarray]:
        codes, beliefs = codes.copy(), {}
        codes[target] = -1
        nodes = sorted({node for term in self.terms for node in term.nodes})
        partial = (codes[nodes] < 0).any(axis=0)
        marginals = network.engine.marginals(codes[:, partial]) if partial.any() else None
        for node in nodes:
            beliefs[node] = 1.0 * (codes[node, :, None] == np.arange(network.engine.sizes[node]))
            if marginals:
                beliefs[node][partial] = marginals[node]
        return beliefs
