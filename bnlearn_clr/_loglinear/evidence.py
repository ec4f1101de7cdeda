"""The evidence for an interaction: the CLL that it would add, less its Occam factor.

Along the eigenvectors of its information h, with slopes g and a prior of scale s, the log Bayes
factor is the sum of (g^2 s / (1 + s h) - log(1 + s h)) / 2. No scale is picked. How common each is,
0 included, is estimated from all the candidates, and each term is averaged over them. So one that
only stands out among many that do nothing is shrunk away, and many weak ones vouch for each other.
"""

from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from scipy.special import softmax

from bnlearn_clr._data.data import cell_index
from bnlearn_clr._loglinear.layout import Term
from bnlearn_clr._loglinear.model import Model, derivatives

_SCALES = np.append(0, 4.0 ** np.arange(-4, 4))
# Imagined earlier candidates at each scale: two in three did nothing.
_PSEUDO_TERMS = np.array([20, 1.5, 1.5, 1.5, 1.5, 1.5, 1, 0.5, 0.25])
# A close fit has smaller residuals than its curvature implies, as it has used them up. Far below
# this floor the fit interpolates, and its residuals would welcome any term.
_LEAST_DISPERSION = 0.3
_SCATTER = 0.9  # of the slopes' scatter counts; less admits chance terms, and more loses weak ones


@dataclass(frozen=True)
class Candidate:
    """`slopes` and `information` are (eigenvectors, contrasts), and `table` maps the eigenvectors
    to the `cells` of the rows. `turn` maps its contrasts to the model's."""

    slopes: np.ndarray
    information: np.ndarray
    table: np.ndarray
    cells: np.ndarray
    turn: np.ndarray

    @cached_property
    def _variances(self) -> np.ndarray:
        """Of the posterior, at each scale."""
        return _SCALES[:, None, None] / (1 + _SCALES[:, None, None] * self.information)

    @cached_property
    def log_factors(self) -> np.ndarray:
        occam = np.log1p(_SCALES[:, None, None] * self.information)
        return (self.slopes**2 * self._variances - occam).sum(axis=(1, 2)) / 2

    def summary(self) -> "Candidate":
        """Without the arrays that grow with the rows."""
        return Candidate(self.slopes, self.information, np.zeros(0), np.zeros(0), self.turn)

    def mean(self, log_odds: np.ndarray) -> np.ndarray:
        """The posterior mean of its coefficients, under these prior odds of the scales."""
        return -self.slopes * np.tensordot(softmax(self.log_factors + log_odds), self._variances, 1)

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
    likelihoods, shares = softmax(log_factors, axis=1), _PSEUDO_TERMS / _PSEUDO_TERMS.sum()
    for _ in range(200):
        shares = shares * ((weights / (likelihoods @ shares)) @ likelihoods) + _PSEUDO_TERMS
        shares /= shares.sum()
    return np.log(shares)


class Residuals:
    """Of a model, and of what has been added to its scores since it was fitted."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self._move_to(model.scores)

    def candidate(self, term: Term) -> Candidate:
        data, layout = self.model.data, self.model.layout
        index = cell_index(data.codes[list(term)], data.shape(term))
        shown = np.bincount(index) > 0
        cells, used = (np.cumsum(shown) - 1)[index], np.flatnonzero(shown)
        parts, mains = [], [np.full((1, len(used)), np.sqrt(self.model.prior.variances[0, 0]))]
        for node, codes in zip(term, np.unravel_index(used, data.shape(term)), strict=True):
            basis, rank = layout.bases[node], layout.bases[node].rank(len(term))
            functions = basis.functions[codes, : basis.rank(2)].T
            parts.append(functions[:rank] * np.sqrt(basis.variances[:rank, None]))
            variances = self.model.prior.variances[layout.span((node,))]
            mains.append(functions * np.sqrt(variances[: len(functions)]))
        features = reduce(lambda a, b: (a[:, None] * b).reshape(-1, len(used)), parts)
        # What the columns' main effects could stand in for is no information about the term.
        main, curvatures = np.vstack(mains), np.bincount(cells, self.curvatures)
        weighted = main * curvatures
        shared = np.linalg.solve(weighted @ main.T + np.eye(len(main)), weighted @ features.T)
        rest = features - shared.T @ main
        information, axes = np.linalg.eigh((rest * curvatures) @ features.T)
        table, units = rest.T @ axes, self.slopes / np.sqrt(data.weights)[:, None]
        # A few odd rows, as of a rare class, must not count as many. So the contrasts are turned to
        # the axes of the slopes' scatter, and the information is at least that scatter.
        turn = np.linalg.eigh((units.T * (table**2).sum(axis=1)[cells]) @ units)[1]
        slopes, squares = (
            np.array([np.bincount(cells, own) for own in by_row.T]).T
            for by_row in (self.slopes @ turn, (units @ turn) ** 2)
        )
        expected = np.outer(information.clip(0), self.by_contrast @ turn**2)
        information = np.maximum(expected, _SCATTER * table.T**2 @ squares)
        return Candidate(table.T @ slopes, information, table, cells, turn)

    def add(self, candidate: Candidate, coefficients: np.ndarray) -> None:
        """Go as far towards these coefficients as a Newton step would."""
        change = (candidate.table @ coefficients @ (self.model.contrasts @ candidate.turn).T)[
            candidate.cells
        ]
        spread = (self.shares * change**2).sum(axis=1) - (self.shares * change).sum(axis=1) ** 2
        length = -np.vdot(candidate.slopes, coefficients) / (
            self.model.data.weights @ spread + 1e-300
        )
        self._move_to(self.scores + min(length, 1) * change)

    def _move_to(self, scores: np.ndarray) -> None:
        model, weights = self.model, self.model.data.weights
        self.scores, self.shares = scores, softmax(scores, axis=1)
        self.slopes, curvatures = derivatives(self.shares, model.classes, weights, model.contrasts)
        self.curvatures, total = curvatures.sum(axis=1), curvatures.sum() + 1e-300
        dispersion = np.clip(
            (self.slopes**2 / weights[:, None]).sum() / total, _LEAST_DISPERSION, 1
        )
        self.by_contrast = curvatures.sum(axis=0) / total * dispersion
