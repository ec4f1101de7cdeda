"""The mean of expit(Z), where Z is a sum of independent parts, by a Fourier series.

    expit(z) = 1/2 + the integral over w > 0 of sin(w z) / sinh(pi w)

The midpoint rule with step h turns that into a series, whose error is about exp(|z| - 2 pi / h).
E[exp(i w Z)] is a product over the parts, so the series' mean takes time in proportion to the
number of parts, and not to the number of their configurations.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from bnlearn_clr._cpd_factory.cpd import normalized
from bnlearn_clr._cpd_factory.logistic_cpd import LogitTerm
from bnlearn_clr._network.inference.mixtures import RandomLogits

_MOST_REACH = 10_000  # a series has about 1.8 terms for each unit
_LOG_ERROR = 36.0  # exp(-36) is a float's rounding
_ROUNDING = 1e-15
_RARE = 1e-6
_CACHED_TERMS = 2**15


@dataclass(frozen=True)
class ExpitSeries:
    """expit(z) = 1/2 + the sum of `coefficients` sin(`frequencies` z), wherever |z| <= `reach`."""

    reach: float

    @classmethod
    def over(cls, groups: Sequence[LogitTerm]) -> Self | None:
        """For every sum of one logit from each group. None if it would be too long."""
        parts = [group.values.reshape(-1, group.values.shape[-1]) for group in groups]
        ends = np.sum([[part.min(axis=0), part.max(axis=0)] for part in parts], axis=0)
        return cls(reach) if (reach := np.abs(ends).max()) <= _MOST_REACH else None

    @cached_property
    def frequencies(self) -> np.ndarray:
        step = 2 * np.pi / (self.reach + _LOG_ERROR)
        return step * np.arange(0.5, _LOG_ERROR / np.pi / step)

    @cached_property
    def coefficients(self) -> np.ndarray:
        return 2 * self.frequencies[0] / np.sinh(np.pi * self.frequencies)

    def probabilities(self, logits: RandomLogits) -> tuple[np.ndarray, np.ndarray]:
        """From the logits of P(Y > j): P(Y = k) as (rows, states), and that no row was sampled."""
        n_rows, n_curves = logits.known.shape
        zeros, ones = np.zeros(n_rows), np.ones(n_rows)
        tails = [self._tails(logits.only(j)) for j in range(n_curves)]
        below, above = np.stack([[zeros, ones], *tails, [ones, zeros]], axis=-1)
        # P(Y > k - 1) - P(Y > k), in a form that never subtracts numbers near 1.
        larger, smaller = above[:, :-1] * below[:, 1:], above[:, 1:] * below[:, :-1]
        between = np.maximum(larger - smaller, larger * np.finfo(float).eps)
        return normalized(between), np.zeros(n_rows, bool)

    def _tails(self, logit: RandomLogits) -> np.ndarray:
        """E[expit(-Z)] and E[expit(Z)], as (2, rows).

        Rounding would swamp a tiny mean, so that is found again as E[exp(Z) expit(-Z)]: a known
        factor, times a mean under other weights. The error shrinks by that factor.
        """
        means = np.maximum(0.5 + np.outer([-1, 1], self._sine_sums(logit)), _ROUNDING)
        for side, sign in enumerate([-1, 1]):
            if len(rare := np.flatnonzero(means[side] < _RARE)):
                tilted, log_factors = logit.take(rare).tilted(sign)
                opposite = np.maximum(0.5 - sign * self._sine_sums(tilted), _ROUNDING)
                better = log_factors < 0
                means[side, rare[better]] = np.exp(log_factors[better]) * opposite[better]
        return means

    def _sine_sums(self, logit: RandomLogits) -> np.ndarray:
        waves = [part.probabilities @ self._waves(part.logits[0]) for part in logit.mixtures]
        table = np.array([*waves, np.ones(len(self.frequencies), complex)])  # the last is padding
        sums, size = np.empty(len(logit.known)), 1 + _CACHED_TERMS // len(self.frequencies)
        # Rows with equally many picks go together, so that little padding is multiplied.
        order = np.argsort((logit.picks >= 0).sum(axis=1))
        for rows in np.split(order, range(size, len(order), size)):
            products, picks = self._waves(logit.known[rows, 0]), logit.picks[rows]
            for column in picks.T[(picks >= 0).any(axis=0)]:
                products *= table[column]
            sums[rows] = (products.imag * self.coefficients).sum(axis=1)
        return sums

    def _waves(self, logits: np.ndarray) -> np.ndarray:
        """exp(i w z) as (logits, frequencies). Powers are far quicker than sines."""
        first = np.exp(1j * self.frequencies[0] * logits)
        waves = np.repeat((first * first)[:, None], len(self.frequencies), axis=1)
        waves[:, 0] = first
        return np.cumprod(waves, axis=1, out=waves)
