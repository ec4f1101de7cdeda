"""The loss of censored follow-up: P(event by the end of interval k) = s(z + a_k).

s is the logistic function, z a row's logit, and the offsets a rise with k. An event in interval k
has the likelihood s(z + a_k) - s(z + a_(k-1)), and a row that came through k has 1 - s(z + a_k).
Since s(u) - s(l) = s(u) s(-l) (1 - exp(l - u)), that is two logistic losses and a term free of z.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import expit

from bnlearn_clr._core.shards import Shards
from bnlearn_clr._cpd_factory.losses import Hessian
from bnlearn_clr._data.data import Data, Dataset
from bnlearn_clr._data.stacked import Stack

_PSEUDO_ROWS = 0.5
_LEAST_EVENTS = 1e-3  # in an interval, which keep its offset above the one before
_LEAST_CURVATURE = 1e-6  # of an offset; it has none if the logits separate the intervals
_SETTLED, _MOST_STEPS = 1e-3, 30  # nats

Derivatives = tuple[float, np.ndarray, np.ndarray]
"""A value, its gradient and its Hessian."""


@dataclass(frozen=True)
class ProportionalOdds:
    """The rows' last node holds their `Intervals.codes`. The average row's logit is `centre`.

    Follow-up past the interval of the last offset counts as censored there.
    """

    offsets: np.ndarray
    centre: float = 0.0

    @classmethod
    def of(cls, data: Dataset, n_intervals: int, centre: float = 0.0) -> Self:
        """Kaplan and Meier's estimate, which is right while all rows have the same logit."""
        counts = data.count_table([len(data.variables) - 1]) + _LEAST_EVENTS
        counts[[1, -1]] += _PSEUDO_ROWS
        hazards = counts[1::2] / counts[::-1].cumsum()[::-1][1::2]
        logs = np.log1p(-hazards[:n_intervals]).cumsum()
        return cls(np.log(-np.expm1(logs)) - logs - centre, centre)

    @property
    def pseudo_rows(self) -> Data:
        """At the `centre`, one ends in the first interval, and one outlasts the last."""
        return Data((), np.array([[1, 2 * len(self.offsets)]]), np.full(2, _PSEUDO_ROWS))

    def __call__(self, block: Data, logits: np.ndarray) -> float:
        """It leaves out the term that is free of z."""
        lower, upper = self._ends(block, logits)
        logits[:, 0] = block.weights * (expit(lower) - expit(-upper))
        return float(block.weights @ (np.logaddexp(0, lower) + np.logaddexp(0, -upper)))

    def hessian(self, block: Data, logits: np.ndarray) -> Hessian:
        curvatures = sum(map(_curvature, self._ends(block, logits)))
        return Hessian(np.full((block.n_rows, 2), 0.5), 4 * block.weights * curvatures)

    def refitted(self, data: Dataset, stack: Stack, tables: np.ndarray) -> Self:
        """The first cell of the tables is the intercept."""
        return self.given(data, data.blocks.map(stack.gather, tables), tables[0, 0])

    def extended(self, data: Dataset, logits: Shards[np.ndarray]) -> Self:
        """With the best offsets for all the later intervals too. These ones stay."""
        n, rough = len(self.offsets), self.of(data, data.sizes[-1] // 2).offsets
        offsets = np.append(self.offsets, self.offsets[-1] + rough[n:] - rough[n - 1])
        return replace(self, offsets=offsets).given(data, logits, self.centre, n_held=n)

    def given(
        self, data: Dataset, logits: Shards[np.ndarray], centre: float, n_held: int = 0
    ) -> Self:
        """The best offsets for these logits, by Newton's method. It is itself if it has them."""
        loss, free = self, slice(n_held, None)
        found = replace(self, centre=centre).in_offsets(data, logits)
        for _ in range(_MOST_STEPS):
            value, gradient, hessian = found
            step = np.append(
                np.zeros(n_held), -np.linalg.solve(hessian[free, free], gradient[free])
            )
            if -gradient @ step / 2 < _SETTLED:
                break
            for length in 0.5 ** np.arange(_MOST_STEPS):
                trial = replace(self, offsets=loss.offsets + length * step, centre=centre)
                is_rising = (np.diff(trial.offsets) > 0).all()
                if is_rising and (found := trial.in_offsets(data, logits))[0] < value:
                    break
            else:
                break
            loss = trial
        return loss

    def in_offsets(self, data: Dataset, logits: Shards[np.ndarray]) -> Derivatives:
        """Minus the whole log-likelihood, with the pseudo-rows."""
        n, pseudo = len(self.offsets), self._sums(self.pseudo_rows, np.full((2, 1), self.centre))
        sums = data.blocks.sum(self._sums, logits) + pseudo
        values, slopes, curvatures, events = sums
        events, gaps = events[1:] + _LEAST_EVENTS, np.diff(self.offsets)
        pulls, to_gaps = np.exp(-gaps) / -np.expm1(-gaps), np.diff(np.eye(n), axis=0)
        curvatures = curvatures + _LEAST_CURVATURE
        return (
            values[0] - events @ np.log(-np.expm1(-gaps)),
            slopes - (events * pulls) @ to_gaps,
            np.diag(curvatures) + (to_gaps.T * (events * pulls * (1 + pulls))) @ to_gaps,
        )

    def mixed_curvatures(self, block: Data, logits: np.ndarray) -> np.ndarray:
        """The second derivatives in a row's logit and an offset, as (rows, offsets)."""
        mixed, rows = np.zeros((block.n_rows, len(self.offsets) + 2)), np.arange(block.n_rows)
        for places, end in zip(self.places(block), self._ends(block, logits), strict=True):
            mixed[rows, places] = block.weights * _curvature(end)
        return mixed[:, 1:-1]

    def completed(self, block: Data, logits: np.ndarray) -> tuple[np.ndarray, ...]:
        """The places, classes and weights of rows whose class is the event by the last offset.

        One that was censored sooner is split between the classes, by the risk that remained.
        """
        lower, upper = self._ends(block, logits)
        later = -np.expm1(np.logaddexp(0, lower) - np.logaddexp(0, logits[:, 0] + self.offsets[-1]))
        risks = np.where(upper < np.inf, 1, later)
        split = block.weights * np.array([1 - risks, risks])
        classes, places = np.nonzero(split)
        return places, classes, split[classes, places]

    def places(self, block: Data) -> tuple[np.ndarray, np.ndarray]:
        """Of a row's two offsets, among the offsets with an infinity at each end."""
        through, ended = np.divmod(np.minimum(block.codes[-1], 2 * len(self.offsets)), 2)
        return through, np.where(ended, through + 1, len(self.offsets) + 1)

    def _ends(self, block: Data, logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        padded, (lower, upper) = np.r_[-np.inf, self.offsets, np.inf], self.places(block)
        return logits[:, 0] + padded[lower], logits[:, 0] + padded[upper]

    def _sums(self, block: Data, logits: np.ndarray) -> np.ndarray:
        """Rows for the loss, and by offset for its slope, its curvature and the events."""
        (below, above), (lower, upper) = self.places(block), self._ends(block, logits)

        def total(places: np.ndarray, values: np.ndarray | float) -> np.ndarray:
            return np.bincount(places, block.weights * values, len(self.offsets) + 2)[1:-1]

        return np.array(
            [
                np.full(len(self.offsets), self(block, logits.copy())),
                total(below, expit(lower)) - total(above, expit(-upper)),
                total(below, _curvature(lower)) + total(above, _curvature(upper)),
                total(above, 1.0),
            ]
        )


def _curvature(logits: np.ndarray) -> np.ndarray:
    return expit(logits) * expit(-logits)
