"""Means over a row's logits, which are what is `known` plus a draw from each of some mixtures.

`picks` (rows, groups) names each row's mixtures, with -1 for none. Mixture m has the points from
`starts[m]` to `starts[m + 1]`, each with its `logits` and its chance. A wave is a run of complex
numbers, held as its real parts and then its imaginary ones, which suits the vector units.
"""

import math

import numpy as np

from bnlearn_clr._kernels.compile import helper, kernel, summing_helper


@helper
def _turn(frequency: np.ndarray, logits: np.ndarray) -> complex:
    angle = 0.0
    for j in range(len(logits)):
        angle += frequency[j] * logits[j]
    return complex(math.cos(angle), math.sin(angle))


@helper
def _add_powers(wave: np.ndarray, length: int, first: complex, ratio: complex) -> None:
    for n in range(length):
        wave[0, n] += first.real
        wave[1, n] += first.imag
        first *= ratio


@summing_helper
def _multiply(product: np.ndarray, left: np.ndarray, right: np.ndarray, length: int) -> None:
    for n in range(length):
        a, b, c, d = left[0, n], left[1, n], right[0, n], right[1, n]
        product[0, n], product[1, n] = a * c - b * d, a * d + b * c


@summing_helper
def _dot(left: np.ndarray, right: np.ndarray, length: int) -> complex:
    real = imaginary = 0.0
    for n in range(length):
        real += left[0, n] * right[0, n] - left[1, n] * right[1, n]
        imaginary += left[0, n] * right[1, n] + left[1, n] * right[0, n]
    return complex(real, imaginary)


@helper
def _add_line(
    known: np.ndarray,
    picks: np.ndarray,
    powers: np.ndarray,
    waves: np.ndarray,
    lead: np.ndarray,
    coefficients: np.ndarray,
    length: int,
    spare: np.ndarray,
    means: np.ndarray,
) -> None:
    """Add one line of the series to each row. A row's `picks` come before its -1s."""
    for r in range(len(known)):
        product = powers[r]
        for g in range(picks.shape[1]):
            if picks[r, g] < 0:
                break
            _multiply(spare[g % 2], product, waves[picks[r, g]], length)
            product = spare[g % 2]
        turn = _turn(lead, known[r])
        for k in range(means.shape[1]):
            means[r, k] += (turn * _dot(product, coefficients[k], length)).real


@kernel
def sum_series(
    known: np.ndarray,
    picks: np.ndarray,
    starts: np.ndarray,
    logits: np.ndarray,
    chances: np.ndarray,
    leads: np.ndarray,
    step: np.ndarray,
    lengths: np.ndarray,
    coefficients: np.ndarray,
) -> np.ndarray:
    """Each row's mean of the real part of the sum of c exp(i (lead + n step) . logits).

    The sum is over lines, and over each n below a line's length. `coefficients` is (lines, outputs,
    2, n). The mean of each exponential is a product over the row's mixtures.
    """
    longest, means = coefficients.shape[3], np.zeros((len(known), coefficients.shape[1]))
    powers, waves = np.zeros((len(known), 2, longest)), np.empty((len(starts) - 1, 2, longest))
    spare, used = np.empty((2, 2, longest)), np.zeros(len(starts), np.bool_)
    for r in range(len(known)):
        _add_powers(powers[r], longest, complex(1.0), _turn(step, known[r]))
        for m in picks[r]:
            used[m] = True
    for line, length in enumerate(lengths):
        for m in range(len(waves)):
            if not used[m]:
                continue
            for n in range(length):
                waves[m, 0, n] = waves[m, 1, n] = 0.0
            for at in range(starts[m], starts[m + 1]):
                first = chances[at] * _turn(leads[line], logits[at])
                _add_powers(waves[m], length, first, _turn(step, logits[at]))
        _add_line(
            known, picks, powers, waves, leads[line], coefficients[line], length, spare, means
        )
    return means


@helper
def _scale(source: np.ndarray, factor: float, target: np.ndarray) -> None:
    for n in range(len(target)):
        target[n] = source[n] * factor


@helper
def _expand(values: np.ndarray, count: int, factors: np.ndarray) -> None:
    """Replace the first `count` values by their products with each factor."""
    for place in range(1, len(factors)):
        _scale(values, factors[place], values[place * count : (place + 1) * count])
    for n in range(count):
        values[n] *= factors[0]


@helper
def _between_curves(odds: np.ndarray, count: int) -> None:
    """Turn the odds of Y > j, in all rows but the last, into P(Y = k)."""
    last = len(odds) - 1
    for n in range(count):
        odds[last, n] = odds[last - 1, n] / (1 + odds[last - 1, n])
    for k in range(last - 1, 0, -1):
        for n in range(count):
            below, above = odds[k - 1, n], odds[k, n]
            odds[k, n] = max(below - above, 0.0) / (1 + below) / (1 + above)
    for n in range(count):
        odds[0, n] = 1 / (1 + odds[0, n])


@summing_helper
def _average(
    shares: np.ndarray, tilt: np.ndarray, chances: np.ndarray, totals: np.ndarray, mean: np.ndarray
) -> None:
    """Tilt and normalise each setting's shares, and weigh them by its chance."""
    for n in range(len(totals)):
        totals[n] = 0.0
    for k in range(len(tilt)):
        for n in range(len(totals)):
            totals[n] += tilt[k] * shares[k, n]
    for n in range(len(totals)):
        totals[n] = chances[n] / totals[n]
    for k in range(len(tilt)):
        total = 0.0
        for n in range(len(totals)):
            total += shares[k, n] * totals[n]
        mean[k] = tilt[k] * total


@kernel
def sum_settings(
    known: np.ndarray,
    picks: np.ndarray,
    starts: np.ndarray,
    odds: np.ndarray,
    chances: np.ndarray,
    tilt: np.ndarray,
    most: int,
) -> np.ndarray:
    """Each row's mean probabilities over all its settings, of which it has at `most` so many.

    `known` and `odds` (logits, points) are exponentials, so that a setting takes only products.
    With a logit fewer than `tilt` has states, they are those of cumulative curves.
    """
    means, shares = np.empty((len(known), len(tilt))), np.empty((len(tilt), most))
    weights, totals = np.empty(most), np.empty(most)
    for r in range(len(known)):
        count, weights[0] = 1, 1.0
        for j in range(len(odds)):
            shares[j, 0] = known[r, j]
        for m in picks[r]:
            if m < 0:
                break
            for j in range(len(odds)):
                _expand(shares[j], count, odds[j, starts[m] : starts[m + 1]])
            _expand(weights, count, chances[starts[m] : starts[m + 1]])
            count *= starts[m + 1] - starts[m]
        if len(odds) < len(tilt):
            _between_curves(shares, count)
        _average(shares, tilt, weights, totals[:count], means[r])
    return means
