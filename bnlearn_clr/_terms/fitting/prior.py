"""The Gaussian prior of the coefficients, and how the evidence tunes its scales.

A main effect's coefficient has the variance of its function, times a scale for the whole model, one
for its kind (lines, bends, ...), and the relevance of that part of that column. An interaction's
has the scale with which the search took it, times its relevance.
"""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from bnlearn_clr._cpd_factory.models.prior import expected_effect
from bnlearn_clr._terms.fitting.bases import BENDS, PARTS, WIGGLES
from bnlearn_clr._terms.fitting.expansion import Expansion

_SIGNED_LINE, _OTHER = len(PARTS), len(PARTS) + 1  # the kinds after a main effect's parts

# The scales of the parts and of signed lines among ten columns, before any row is seen.
_SCALES = np.array([0.8, 0.08, 0.08, 0.3, 0.8])
_BESIDE_SIGNS = 0.3  # what the user has no sign for is expected to matter less
_INTERCEPT_VARIANCE = 100.0
# Degrees of freedom that hold the model to its default, a kind to the model, a part to its kind.
_WEIGHTS = (2.0, 2.0, 6.0)
_SPARSE_WEIGHT = 0.1  # the same in `concentrated`
# The signed effects' mean, over a logistic node's, as the scores are softened later; and its doubt.
_MEAN, _STRETCH_SD = 1.25, 0.55


def column_scale(n_columns: int) -> float:
    """Each of many columns is expected to matter less."""
    return (10 / max(n_columns, 1)) ** 0.8


@dataclass(frozen=True)
class Prior:
    """`trend` is each class's rank, as contrasts. `relevance` is (terms, parts)."""

    expansion: Expansion
    signs: Mapping[int, int]
    trend: np.ndarray
    by_term: np.ndarray
    relevance: np.ndarray
    overall: float = 1.0
    by_kind: np.ndarray = field(default_factory=lambda: np.ones(_OTHER))

    @classmethod
    def additive(cls, expansion: Expansion, signs: Mapping[int, int], trend: np.ndarray) -> "Prior":
        by_term = np.full(len(expansion.terms), column_scale(len(expansion.terms) - 1))
        by_term[0] = _INTERCEPT_VARIANCE
        return cls(expansion, signs, trend, by_term, np.ones((len(by_term), len(PARTS))))

    def extended(self, expansion: Expansion, scales: Sequence[float]) -> "Prior":
        relevance = np.vstack([self.relevance, np.ones((len(scales), len(PARTS)))])
        by_term = np.append(self.by_term, scales)
        return replace(self, expansion=expansion, by_term=by_term, relevance=relevance)

    def within(self, columns: Set[int]) -> "Prior":
        """For the terms of these columns. Signs would shift it, and favour some sets of columns."""
        terms = self.expansion.terms
        kept = [place for place, term in enumerate(terms) if columns >= set(term)]
        expansion = Expansion(self.expansion.bases, [terms[place] for place in kept])
        by_term, relevance = self.by_term[kept], self.relevance[kept]
        return replace(self, expansion=expansion, signs={}, by_term=by_term, relevance=relevance)

    def widened(self, plain: float, curves: float, interactions: float) -> "Prior":
        """Multiply the variances of lines and states, and of curves, and of interactions."""
        by_kind = self.by_kind * np.where(np.isin(range(_OTHER), (BENDS, WIGGLES)), curves, plain)
        by_term = self.by_term * [
            interactions if len(term) > 1 else 1 for term in self.expansion.terms
        ]
        return replace(self, by_kind=by_kind, by_term=by_term)

    @cached_property
    def variances(self) -> np.ndarray:
        """As (functions, 1): they are the same for every contrast."""
        expansion, (groups, kinds) = self.expansion, self._groups
        by_kind = self.overall * self.by_kind * _SCALES
        by_kind[:_SIGNED_LINE] *= _BESIDE_SIGNS if self.signs else 1.0
        scales = np.append(by_kind, 1)[kinds] * self.by_term[expansion.owners]
        return (expansion.variances * scales * self.relevance.ravel()[groups])[:, None]

    @cached_property
    def mean(self) -> np.ndarray:
        """A signed column is expected to rise along its line."""
        mean = np.zeros((len(self.expansion.variances), len(self.trend)))
        # Several class boundaries share the effect, since evidence adds up across them.
        effect = _MEAN * expected_effect(len(self.signs)) / max(len(self.trend), 1) ** 0.3
        for node, sign in self.signs.items():
            extent = min(np.ptp(self.expansion.bases[node].functions[:, 0]), 3.5)  # less its tails
            mean[self.expansion.span((node,)).start] = sign * effect / extent * self.trend
        return mean

    def offsets(self, coefficients: np.ndarray) -> tuple[np.ndarray, float]:
        """How far the coefficients are from the mean, and the cost of stretching that towards them.

        One factor, N(1, sd^2), lets all the signed effects be larger or smaller together.
        """
        if not self.signs:
            return coefficients, 0.0
        pull, offsets = self.mean / self.variances, coefficients - self.mean
        stretch = np.vdot(pull, offsets) / (np.vdot(pull, self.mean) + _STRETCH_SD**-2)
        return offsets - stretch * self.mean, float((stretch / _STRETCH_SD) ** 2 / 2)

    def updated(self, coefficients: np.ndarray, effective_df: np.ndarray) -> "Prior":
        """One step of MacKay's fixed point: each scale s is multiplied by (u + a / s) / (f + a).

        Over its coefficients, u sums coefficient^2 / variance, and f the effective degrees of
        freedom. The scale has an inverse gamma prior of weight a.
        """
        groups, kinds = self._groups
        used = (self.offsets(coefficients)[0] ** 2 / self.variances).sum(axis=1)
        levels = (
            (1 * (kinds == _OTHER), np.array([self.overall])),
            (kinds, self.by_kind),
            (np.where(groups > 0, groups, self.relevance.size), self.relevance.ravel()),
        )
        found = []
        for (index, scales), weight in zip(levels, _WEIGHTS, strict=True):
            # An index beyond the scales marks a coefficient that this level leaves alone.
            u, f = (np.bincount(index, x, len(scales) + 1)[:-1] for x in (used, effective_df))
            factors = (u + weight / scales) / (np.maximum(f, 0) + weight)
            used = used / np.append(factors, 1)[index]
            found.append(scales * factors)
        return replace(
            self, overall=found[0][0], by_kind=found[1], relevance=found[2].reshape(-1, len(PARTS))
        )

    def concentrated(self, coefficients: np.ndarray, information: np.ndarray) -> "Prior":
        """Move variance to the terms that used theirs.

        It is a step like `updated`, with nothing that draws a scale back, so that a few columns
        among hundreds can stand out.
        """
        ratios = information * self.variances
        used = self.offsets(coefficients)[0] ** 2 / self.variances
        effective_df = ratios / (1 + ratios)
        u, f = (np.bincount(self.expansion.owners, x.sum(axis=1))[1:] for x in (used, effective_df))
        factors = (u * f.sum() / (u.sum() + 1e-300) + _SPARSE_WEIGHT) / (f + _SPARSE_WEIGHT)
        return replace(self, by_term=self.by_term * np.append(1, factors))

    def among(self, priors: Sequence["Prior"], weights: np.ndarray) -> "Prior":
        """The geometric mean of some rescalings of this prior."""
        by_kind = np.exp(weights @ np.log([prior.by_kind for prior in priors]))
        by_term = np.exp(weights @ np.log([prior.by_term for prior in priors]))
        return replace(self, by_kind=by_kind, by_term=by_term)

    @cached_property
    def _groups(self) -> tuple[np.ndarray, np.ndarray]:
        """Each function's place in `relevance`, and its kind."""
        expansion = self.expansion
        parts = np.zeros(len(expansion.variances), int)
        kinds = np.full(len(expansion.variances), _OTHER)
        for term in expansion.terms:
            if len(term) == 1:
                span = expansion.span(term)
                parts[span] = kinds[span] = expansion.bases[term[0]].parts
                if term[0] in self.signs:
                    kinds[span.start] = _SIGNED_LINE
        return len(PARTS) * expansion.owners + parts, kinds
