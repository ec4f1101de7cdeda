"""Means over a row's logits, which are what is `known` plus a draw from each of some mixtures.

`picks` (rows, groups) names each row's mixtures, with -1 for none. Mixture m has the points from
`starts[m]` to `starts[m + 1]`, each with its `logits` and its chance. A wave is a run of complex
numbers, held as its real parts and then its imaginary ones, which suits the vector units.
"""

import math

import numpy as np

from bnlearn_clr._core.kernels.compile import helper, inlined, kernel, summing_helper

_BLOCK = 1024  # settings that are worked on together, within the processor's cache
_DRAWS_AT_ONCE = 128  # the odds of every run then stay in the cache too


@inlined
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
def _add_line(
    known: np.ndarray,
    picks: np.ndarray,
    powers: np.ndarray,
    waves: np.ndarray,
    lead: np.ndarray,
    coefficients: np.ndarray,
    length: int,
    product: np.ndarray,
    means: np.ndarray,
) -> None:
    """Add one line of the series to each row. Lines are too short to repay a call for each loop."""
    for r in range(len(known)):
        turn = _turn(lead, known[r])
        for n in range(length):
            a, b, c, d = powers[r, 0, n], powers[r, 1, n], turn.real, turn.imag
            product[0, n], product[1, n] = a * c - b * d, a * d + b * c
        for m in picks[r]:
            if m < 0:
                break
            for n in range(length):
                a, b, c, d = product[0, n], product[1, n], waves[m, 0, n], waves[m, 1, n]
                product[0, n], product[1, n] = a * c - b * d, a * d + b * c
        for k in range(means.shape[1]):
            total = 0.0
            for n in range(length):
                a, b = product[0, n], product[1, n]
                total += a * coefficients[k, 0, n] - b * coefficients[k, 1, n]
            means[r, k] += total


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
    spare, used = np.empty((2, longest)), np.zeros(len(starts), np.bool_)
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
def _add_mean(
    shares: np.ndarray,
    tilt: np.ndarray,
    chances: np.ndarray,
    chance: float,
    totals: np.ndarray,
    mean: np.ndarray,
) -> None:
    """Tilt and normalise each setting's shares. Weigh them by its chance, times a common one."""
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
        mean[k] += chance * tilt[k] * total


@kernel
def sum_configurations(
    known: np.ndarray,
    picks: np.ndarray,
    starts: np.ndarray,
    odds: np.ndarray,
    tilt: np.ndarray,
    chances: np.ndarray,
) -> np.ndarray:
    """Each row's mean probabilities over all its settings.

    `known` and `odds` (logits, points) are exponentials, so that a setting takes only products.
    With a logit fewer than `tilt` has states, they are those of cumulative curves. The mixtures
    that fit in a block are multiplied out, and that block is scaled by each setting of the others.
    """
    means, shares = np.zeros((len(known), len(tilt))), np.empty((len(tilt), _BLOCK))
    block, weights, totals = np.empty((len(odds), _BLOCK)), np.empty(_BLOCK), np.empty(_BLOCK)
    others, factors = np.empty(picks.shape[1], np.int64), np.empty(len(odds))
    for r in range(len(known)):
        count, n_others, n_blocks, weights[0] = 1, 0, 1, 1.0
        for j in range(len(odds)):
            block[j, 0] = known[r, j]
        for m in picks[r]:
            if m < 0:
                break
            size = starts[m + 1] - starts[m]
            if count * size > _BLOCK:
                others[n_others], n_others, n_blocks = m, n_others + 1, n_blocks * size
                continue
            for j in range(len(odds)):
                _expand(block[j], count, odds[j, starts[m] : starts[m + 1]])
            _expand(weights, count, chances[starts[m] : starts[m + 1]])
            count *= size
        for cell in range(n_blocks):
            chance = _setting(cell, others[:n_others], starts, odds, chances, factors)
            for j in range(len(odds)):
                _scale(block[j], factors[j], shares[j, :count])
            if len(odds) < len(tilt):
                _between_curves(shares, count)
            _add_mean(shares, tilt, weights, chance, totals[:count], means[r])
    return means


@helper
def _setting(
    cell: int,
    mixtures: np.ndarray,
    starts: np.ndarray,
    odds: np.ndarray,
    chances: np.ndarray,
    factors: np.ndarray,
) -> float:
    """Write the `factors` of one setting of these mixtures, and return its chance."""
    chance = 1.0
    for j in range(len(factors)):
        factors[j] = 1.0
    for m in mixtures:
        cell, place = divmod(cell, starts[m + 1] - starts[m])
        chance *= chances[starts[m] + place]
        for j in range(len(factors)):
            factors[j] *= odds[j, starts[m] + place]
    return chance


@summing_helper
def _add_draws(
    known: np.ndarray,
    picks: np.ndarray,
    factors: np.ndarray,
    tilt: np.ndarray,
    shares: np.ndarray,
    weights: np.ndarray,
    totals: np.ndarray,
    means: np.ndarray,
) -> None:
    """Add some draws to each row. `factors` (runs, logits, draws) are their odds."""
    for r in range(len(known)):
        for j in range(known.shape[1]):
            for n in range(len(totals)):
                shares[j, n] = known[r, j]
            for run in picks[r]:
                if run < 0:
                    break
                for n in range(len(totals)):
                    shares[j, n] *= factors[run, j, n]
        if known.shape[1] < len(tilt):
            _between_curves(shares, len(totals))
        _add_mean(shares, tilt, weights, 1.0, totals, means[r])


@kernel
def sum_draws(
    known: np.ndarray,
    picks: np.ndarray,
    starts: np.ndarray,
    odds: np.ndarray,
    tilt: np.ndarray,
    runs: np.ndarray,
    states: np.ndarray,
    orders: np.ndarray,
) -> np.ndarray:
    """As `sum_settings`, but over draws, and `picks` name runs of them.

    The run (m, i) takes the `states` of mixture m in order i. Rows share it, so its odds are looked
    up once, and what is left for each row is products of whole vectors.
    """
    n_draws, size = orders.shape[1], _DRAWS_AT_ONCE
    means, shares = np.zeros((len(known), len(tilt))), np.empty((len(tilt), size))
    factors = np.empty((len(runs), len(odds), size))
    weights, totals = np.full(size, 1 / n_draws), np.empty(size)
    for first in range(0, n_draws, size):
        count = min(size, n_draws - first)
        for run in range(len(runs)):
            m, i = runs[run, 0], runs[run, 1]
            for n in range(count):
                point = starts[m] + states[m, orders[i, first + n]]
                for j in range(len(odds)):
                    factors[run, j, n] = odds[j, point]
        _add_draws(known, picks, factors, tilt, shares, weights, totals[:count], means)
    return means
