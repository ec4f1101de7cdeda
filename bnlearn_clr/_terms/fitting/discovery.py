"""Screening the interactions that a fitted model lacks, by a score test on its residuals."""

import math

import numpy as np

from bnlearn_clr._core.graph import Nodes
from bnlearn_clr._core.shards import sum_over_slices
from bnlearn_clr._terms.fitting.expansion import products
from bnlearn_clr._terms.fitting.regression import Regression

MOST_ORDER = 4
_MOST_FUNCTIONS = 400  # of the columns that are tested, and again of the interactions
_SMOOTH_RANK, _FREE_RANK = 4, 12  # a test looks only at each column's leading functions
_MOST_TERM_CELLS = 8192
_SCALES = 0.1 * np.array([1 / 16, 1, 16])[:, None, None]
_BLOCK = 4096


def ranked_terms(model: Regression) -> list[Nodes]:
    """Return the terms that add one column to one of the model's, the most promising first.

    On wide data only the strongest terms are extended, and only by the strongest columns.
    """
    expansion, sizes = model.expansion, model.data.sizes.tolist()
    strength = np.bincount(expansion.owners, (model.point**2).sum(axis=1))
    terms = [expansion.terms[t] for t in np.argsort(-strength, kind="stable")]
    columns = _leading(model, [term for term in terms if len(term) == 1], _MOST_FUNCTIONS)
    stems = [term for term in terms if 1 < len(term) < MOST_ORDER]
    stems = columns + _leading(model, stems, _MOST_FUNCTIONS)
    if len(columns) < 2:
        return []
    order = np.argsort(-_gains(model, stems, columns), axis=None, kind="stable").tolist()
    pairs = (divmod(place, len(columns)) for place in order)
    found = dict.fromkeys(tuple(sorted({*stems[s], *columns[c]})) for s, c in pairs)
    known = set(terms)
    return [
        term
        for term in found
        if term not in known
        and (len(term) == 2 or math.prod(sizes[v] for v in term) <= _MOST_TERM_CELLS)
    ]


def _ranks(model: Regression, term: Nodes) -> list[int]:
    bases = [model.expansion.bases[v] for v in term]
    return [
        min(len(b.variances), max(2, (_SMOOTH_RANK if b.smooth else _FREE_RANK) // len(term)))
        for b in bases
    ]


def _leading(model: Regression, terms: list[Nodes], most_functions: int) -> list[Nodes]:
    widths = np.cumsum([math.prod(_ranks(model, term)) for term in terms])
    return terms[: np.searchsorted(widths, most_functions, side="right")]


def _features(model: Regression, terms: list[Nodes], rows: slice) -> np.ndarray:
    """The terms' leading functions, times their prior standard deviations, as (functions, rows)."""
    blocks = []
    for term in terms:
        parts = []
        for node, rank in zip(term, _ranks(model, term), strict=True):
            basis = model.expansion.bases[node]
            scaled = basis.functions[:, :rank] * np.sqrt(basis.variances[:rank])
            parts.append(scaled.T.astype(np.float32).take(model.sample.codes[node, rows], axis=1))
        blocks.append(products(parts))
    return np.vstack(blocks)


def _gains(model: Regression, stems: list[Nodes], columns: list[Nodes]) -> np.ndarray:
    """A quadratic model of the loss in each new coefficient gives its gain, less that of chance."""
    sample, contrasts = model.sample, model.contrasts
    # A row that stands for many has no more evidence than any other.
    sampled = sample.n_rows / model.data.n_rows
    weights, slopes = sampled * sample.weights[:, None], sampled * model.slopes
    curvatures = sampled * model.hessian.along(contrasts)
    widths = [[math.prod(_ranks(model, term)) for term in terms] for terms in (stems, columns)]
    shape = tuple(map(sum, widths))

    def sums_of(rows: slice) -> np.ndarray:
        left = _features(model, stems, rows)
        right, total = left[: shape[1]], curvatures[rows].sum(axis=1).astype(np.float32)
        by_contrast = [left @ (right * slope).T for slope in slopes[rows].T.astype(np.float32)]
        return np.array([left**2 @ (right**2 * total).T, *by_contrast])

    information, *by_contrast = sum_over_slices(sums_of, sample.n_rows, _BLOCK)
    # A model that has fitted its rows closely has smaller residuals than its curvature implies.
    dispersion = (slopes**2 / weights).sum() / (curvatures.sum() + 1e-300)
    gains = np.zeros((len(_SCALES), *shape))
    fractions = curvatures.sum(axis=0) / (curvatures.sum() + 1e-300)
    for sums, fraction in zip(by_contrast, fractions, strict=True):
        ratio = _SCALES * information * fraction
        gains += (_SCALES * sums**2 - dispersion * ratio) / (1 + ratio)
    for axis, lengths in enumerate(widths):
        gains = np.add.reduceat(gains, np.cumsum(lengths) - lengths, axis=axis + 1)
    return gains.max(axis=0) / 2
