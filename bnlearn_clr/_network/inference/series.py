"""A smooth function of the logits as a Fourier series, wherever the parents can put them.

E[exp(i w . Z)] is a product over the independent parts of Z, so the mean of such a series takes
time in proportion to the number of parts, and not to the number of their settings.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Self

import numpy as np

from bnlearn_clr._core.kernels.mixtures import sum_series
from bnlearn_clr._network.inference.mixtures import Mixtures

Function = Callable[[Sequence[np.ndarray]], np.ndarray]
"""Maps a coordinate for each axis, which broadcast together, to an array with the outputs first."""

MOST_CELLS = 2**22  # such a grid takes about a second and 400 MB
_CHUNK_TERMS = 2**16  # of one line, over the rows that are summed together; they fit in the cache


@dataclass(frozen=True)
class Box:
    """The coordinates `logits @ to_axes` lie between `low` and `high`.

    Past each end the function is blended into its periodic copy by a normal curve, whose standard
    deviation is that axis's `softness`. A softer blend needs more room, but lower frequencies.
    """

    to_axes: np.ndarray
    low: np.ndarray
    high: np.ndarray
    softness: np.ndarray

    @classmethod
    def around(
        cls, parts: Sequence[np.ndarray], to_axes: np.ndarray, softness: np.ndarray | float = 1.0
    ) -> Self:
        """The box that holds every sum of one row from each part."""
        points = [part.reshape(-1, len(to_axes)) @ to_axes for part in parts]
        low, high = (np.sum([end(own, axis=0) for own in points], 0) for end in (np.min, np.max))
        return cls(to_axes, low, high, softness * np.ones(len(low)))

    @property
    def tolerance(self) -> float:
        """A line can afford to be good to rounding. More axes multiply the cost of each digit."""
        return 1e-14 if len(self.low) == 1 else 1e-10

    @cached_property
    def margins(self) -> np.ndarray:
        return 2 * self.softness * math.sqrt(-2 * math.log(self.tolerance / 10))

    @cached_property
    def periods(self) -> np.ndarray:
        return self.high - self.low + self.margins

    @cached_property
    def grid(self) -> np.ndarray:
        """About how many points each axis needs. A logistic curve's terms fall as exp(-pi w)."""
        highest = -math.log(self.tolerance / 10) / np.pi + np.pi / 2 / self.softness
        return np.ceil(self.periods * highest / np.pi)

    @property
    def n_cells(self) -> float:
        return math.prod(self.grid.tolist())

    def periodic(self, function: Function, shape: Sequence[int]) -> np.ndarray:
        """The blended function on a grid over one period, which starts a margin below `low`."""
        values = None
        for images in itertools.product(*itertools.starmap(self._images, enumerate(shape))):
            coordinates, weights = zip(*images, strict=True)
            own = function(np.ix_(*coordinates))
            own *= reduce(np.multiply.outer, weights)
            if values is None:
                values = own
            else:
                values[tuple(map(slice, own.shape))] += own
        assert values is not None
        return values

    def _images(self, axis: int, n_points: int) -> list[tuple[np.ndarray, np.ndarray]]:
        """An axis's points and their weights; then those in the margin again, a period higher."""
        period, margin = self.periods[axis], self.margins[axis]
        steps = np.arange(n_points) * period / n_points
        spread = math.sqrt(2) * self.softness[axis]
        fading = np.array([math.erfc((step - margin / 2) / spread) / 2 for step in steps])
        points, near = self.low[axis] - margin + steps, steps < margin
        return [(points, 1 - fading), (points[near] + period, fading[near])]


@dataclass(frozen=True)
class Series:
    """Each output is the real part of the sum of c exp(i (lead + n step) . logits).

    The terms lie in lines: each has a lead, and an n for each number below its length.
    `coefficients` is (lines, outputs, real and imaginary part, n).
    """

    leads: np.ndarray
    step: np.ndarray
    lengths: np.ndarray
    coefficients: np.ndarray
    tolerance: float

    @classmethod
    def of(cls, function: Function, box: Box) -> Self | None:
        """None if the grid would be too large, or the function is not finite on it."""
        grid = box.grid
        while math.prod(grid.tolist()) <= MOST_CELLS:
            shape = [_quick_length(int(n_points)) for n_points in grid]
            values = box.periodic(function, shape)
            if not np.isfinite(values).all():
                break
            terms = np.fft.rfftn(values, shape, range(1, values.ndim), "forward")
            terms[..., 1:] *= 2  # each stands for its conjugate too
            sizes = np.abs(terms).max(axis=0)
            # What a grid misses is about as large as its terms of the highest frequency.
            missed = np.array([sizes.take(n // 2, axis).sum() for axis, n in enumerate(shape)])
            if missed.max() <= box.tolerance:
                return cls._pruned(terms, sizes, box)
            grid = np.where(missed > box.tolerance, 1.3, 1) * shape
        return None

    @classmethod
    def _pruned(cls, terms: np.ndarray, sizes: np.ndarray, box: Box) -> Self:
        """Drop the smallest terms, which add up to no more than the tolerance."""
        rising = np.sort(sizes, axis=None)
        kept = sizes >= rising[rising.cumsum().searchsorted(box.tolerance)]
        lengths = (kept * np.arange(1, sizes.shape[-1] + 1)).max(axis=-1).ravel()
        lines, orders = np.flatnonzero(lengths), np.arange(lengths.max())
        turns = [np.fft.fftfreq(n, 1 / n) for n in sizes.shape[:-1]]
        leads = np.array(list(itertools.product(*turns, [0])))[lines] * 2 * np.pi / box.periods
        step = np.eye(len(box.low))[-1] * 2 * np.pi / box.periods
        origin = box.low - box.margins
        own = terms.reshape(len(terms), len(lengths), -1)[:, lines, : len(orders)]
        own *= np.exp(-1j * np.add.outer(leads @ origin, orders * (step @ origin)))
        coefficients = np.stack([own.real, own.imag]).transpose(2, 1, 0, 3).copy()
        to_logits = box.to_axes.T
        return cls(leads @ to_logits, step @ to_logits, lengths[lines], coefficients, box.tolerance)

    def means(self, rows: Mixtures) -> np.ndarray:
        """Each row's mean of each output."""
        size = 1 + _CHUNK_TERMS // self.coefficients.shape[-1]
        series = (self.leads, self.step, self.lengths, self.coefficients)
        chunks = (rows[first : first + size] for first in range(0, len(rows), size))
        return np.vstack([
            sum_series(own.known, own.picks, own.starts, own.logits, own.chances, *series)
            for own in chunks
        ])  # fmt: skip

    def terms(self) -> tuple[np.ndarray, np.ndarray]:
        """Each term's frequencies (terms, logits) and its coefficients (terms, outputs, 2)."""
        lines, orders = np.nonzero(np.arange(self.lengths.max()) < self.lengths[:, None])
        frequencies = self.leads[lines] + np.outer(orders, self.step)
        return frequencies, self.coefficients[lines, :, :, orders]


def _quick_length(n_points: int) -> int:
    """The next length whose FFT is quick: a number up to 16, times a power of 2."""
    unit = 2 ** max(n_points.bit_length() - 4, 0)
    return unit * math.ceil(n_points / unit)
