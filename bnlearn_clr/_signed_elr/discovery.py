"""Finding the interactions that a fitted model lacks, from its residuals."""

from functools import reduce

import numpy as np

from bnlearn_clr._signed_elr.layout import Term
from bnlearn_clr._signed_elr.model import Model

_MOST_FUNCTIONS = 400  # of the columns that are tested, and again of the interactions
_SMOOTH_RANK, _FREE_RANK = 4, 12  # a test looks only at each column's leading functions
_MOST_ORDER = 4
_MOST_TERM_CELLS = 8192
_BLOCK = 4096


def ranked_terms(model: Model) -> dict[Term, float]:
    """Estimate the gain of each term that adds one column to one of the model's.

    Returns the promising ones, best first. On wide data only the strongest terms are extended, and
    only by the strongest columns.
    """
    layout, data = model.layout, model.data
    coefficients = layout.split(model.point)[2].reshape(-1, layout.n_contrasts)
    strength = np.bincount(layout.owners, (coefficients**2).sum(axis=1), len(layout.terms))
    terms = [layout.terms[t] for t in np.argsort(-strength, kind="stable")]
    columns = _leading(model, [term for term in terms if len(term) == 1], _MOST_FUNCTIONS)
    stems = [term for term in terms if 1 < len(term) < _MOST_ORDER]
    stems = columns + _leading(model, stems, _MOST_FUNCTIONS)
    if len(columns) < 2:
        return {}
    gains = _gains(model, stems, columns)
    found: dict[Term, float] = {}
    known = set(layout.terms)
    best = np.argsort(-gains, axis=None, kind="stable")[: 40 * len(columns)]
    for stem, column in zip(*np.unravel_index(best, gains.shape), strict=True):
        term = tuple(sorted({*stems[stem], *columns[column]}))
        is_small = len(term) == 2 or data.sizes[list(term)].prod() <= _MOST_TERM_CELLS
        if is_small and term not in known and len(term) > len(stems[stem]):
            found.setdefault(term, float(gains[stem, column]))
    return found


def _ranks(model: Model, term: Term) -> list[int]:
    bases = [model.layout.bases[v] for v in term]
    return [
        min(len(b.variances), max(2, (_SMOOTH_RANK if b.smooth else _FREE_RANK) // len(term)))
        for b in bases
    ]


def _leading(model: Model, terms: list[Term], most_functions: int) -> list[Term]:
    widths = np.cumsum([np.prod(_ranks(model, term)) for term in terms])
    return terms[: np.searchsorted(widths, most_functions, side="right")]


def _features(model: Model, terms: list[Term], rows: slice) -> np.ndarray:
    """The terms' leading functions, times their prior standard deviations, as (functions, rows)."""
    blocks = []
    for term in terms:
        parts = []
        for node, rank in zip(term, _ranks(model, term), strict=True):
            basis = model.layout.bases[node]
            scaled = basis.functions[:, :rank] * np.sqrt(basis.variances[:rank])
            parts.append(scaled.T.astype(np.float32).take(model.data.codes[node, rows], axis=1))
        blocks.append(reduce(lambda a, b: (a[:, None] * b).reshape(-1, b.shape[1]), parts))
    return np.vstack(blocks)


def _gains(model: Model, stems: list[Term], columns: list[Term]) -> np.ndarray:
    """A quadratic model of the loss in each new coefficient gives its gain, less that of chance."""
    slopes, curvatures = model.residuals()
    widths = [[int(np.prod(_ranks(model, term))) for term in terms] for terms in (stems, columns)]
    shape = tuple(map(sum, widths))
    by_contrast = np.zeros((model.layout.n_contrasts, *shape), np.float32)
    information, total = np.zeros(shape, np.float32), curvatures.sum(axis=1).astype(np.float32)
    for first in range(0, model.data.n_rows, _BLOCK):
        rows = slice(first, first + _BLOCK)
        left = _features(model, stems, rows)
        right = left[: shape[1]]
        information += left**2 @ (right**2 * total[rows]).T
        for sums, slope in zip(by_contrast, slopes[rows].T.astype(np.float32), strict=True):
            sums += left @ (right * slope).T
    orders = np.repeat([len(stem) + 1 for stem in stems], widths[0])
    variance = model.deviation(orders)[:, None] ** 2
    # A model that has fitted its rows closely has smaller residuals than its curvature implies.
    dispersion = (slopes**2 / model.data.weights[:, None]).sum() / (curvatures.sum() + 1e-300)
    gains = np.zeros(shape)
    for sums, share in zip(
        by_contrast, curvatures.sum(axis=0) / (curvatures.sum() + 1e-300), strict=True
    ):
        information_ratio = variance * information * share
        gains += variance * sums**2 / (1 + information_ratio) - dispersion * information_ratio / (
            1 + information_ratio
        )
    for axis, own in enumerate(widths):
        gains = np.add.reduceat(gains, np.cumsum(own) - own, axis=axis)
    return gains / 2
