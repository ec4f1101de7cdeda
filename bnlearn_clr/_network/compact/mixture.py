"""Cumulative curves as a function of one softmax node, which can then be reversed.

With the logits z[j] of P(Y > j), and a denominator that all the levels share,

    P(Y = k) ∝ tilt[k] exp(z[k-1]) (1 - r[k]) Π (1 + exp(z[j])),   over j other than k-1 and k.

Here r[k] = exp(z[k] - z[k-1]) is a product of a factor per term, each at most 1, so 1 - r[k] is a
sum over the first factor that fails. Multiplied out, each summand is a product over the terms: one
state of a softmax, which belongs to one level.
"""

from dataclasses import replace

import numpy as np

from bnlearn_clr._core.limits import MAX_TABLE_CELLS
from bnlearn_clr._cpd_factory.cpd import configurations_of
from bnlearn_clr._cpd_factory.logistic_cpd import LogisticCPD, LogitTerm

_NEVER = 1e-30


def is_small_mixture(cpd: LogisticCPD) -> bool:
    n_curves = len(cpd.intercept)
    n_configurations = sum(term.values[..., 0].size for term in cpd.terms)
    n_states = 2**n_curves + (n_curves - 1) * 2 ** (n_curves - 2) * (len(cpd.terms) + 1)
    return not cpd.outside_probabilities and n_states * n_configurations <= MAX_TABLE_CELLS


def as_mixture(cpd: LogisticCPD) -> tuple[LogisticCPD, np.ndarray]:
    """Return the softmax, and the level that each of its states belongs to."""
    pieces = [cpd.intercept, *(term.values for term in cpd.terms)]
    by_level = [_summands(pieces, level) for level in range(cpd.shape[-1])]
    intercept, *values = (np.concatenate(parts, axis=-1) for parts in zip(*by_level, strict=True))
    levels = np.repeat(np.arange(len(by_level)), [len(logs[0]) for logs in by_level])
    softmax = replace(
        cpd,
        shape=(*cpd.shape[:-1], len(levels)),
        cumulative=False,
        intercept=intercept,
        terms=tuple(LogitTerm(t.parents, part) for t, part in zip(cpd.terms, values, strict=True)),
        tilt=None if cpd.tilt is None else cpd.tilt[levels],
    )
    return softmax, levels


def _summands(pieces: list[np.ndarray], k: int) -> list[np.ndarray]:
    """What the intercept and each term add to the logarithm of each of level k's summands."""
    n_curves = len(pieces[0])
    others = [j for j in range(n_curves) if j not in (k - 1, k)]
    powers = np.zeros((n_curves, 2 ** len(others)))
    powers[others] = configurations_of([2] * len(others))
    if k > 0:
        powers[k - 1] = 1
    logs = [piece @ powers for piece in pieces]
    if k in (0, n_curves):
        return logs
    constant, *gaps = (piece[..., k, None] - piece[..., k - 1, None] for piece in pieces)
    constant = np.minimum(constant + sum(gap.max() for gap in gaps), 0)
    first = np.arange(len(pieces))
    for place, gap in enumerate([constant, *(gap - gap.max() for gap in gaps)]):
        fails = np.log(np.maximum(-np.expm1(gap), _NEVER))
        factors = gap * (place < first) + fails * (place == first)
        logs[place] = (logs[place][..., None] + factors[..., None, :]).reshape(*gap.shape[:-1], -1)
    return logs
