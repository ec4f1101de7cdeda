"""A logistic family that shows too many configurations to count them: a sample, and a remainder.

The loss of all the rows is that of the sample plus the remainder. So a solver takes its curvature
from the sample, and yet reaches the optimum of all the rows.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from bnlearn_clr._data.data import Counts

Remainder = Callable[[np.ndarray, bool], tuple[float, np.ndarray]]
"""From `values` (logits, cells of every term) and whether the link is cumulative, to a loss and its
gradient. The first term's values include the intercept."""


@dataclass(frozen=True)
class SampledCounts(Counts):
    """The weights stand for all the rows. `scale` multiplies the remainder, as it has them."""

    remainder: Remainder
    scale: float = 1.0


@dataclass(frozen=True)
class Tangent:
    """The remainder near a fitted optimum, as a file of format 2 may hold it."""

    gradient: np.ndarray

    def __call__(self, values: np.ndarray, cumulative: bool) -> tuple[float, np.ndarray]:
        return float(np.vdot(self.gradient, values)), self.gradient
