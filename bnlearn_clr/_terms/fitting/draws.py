"""Draws from Laplace's approximation, for intervals.

In units of the prior, the precision is I + F'F. Each row of F is a training row's functions times
one direction among the classes. Most say next to nothing, so F is a sample of them, and is solved
directly on its shorter side. Conjugate gradients would be slow, because the intervals of effects
feel the collinear directions, which converge last.
"""

import hashlib
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular

from bnlearn_clr._core.shards import sum_over_slices
from bnlearn_clr._terms.fitting.laplace import deviations, thinned
from bnlearn_clr._terms.fitting.regression import Regression

_FEWEST_DRAWS, _MOST_DRAWS = 32, 256
_DRAWN_NUMBERS = 2**17  # they are saved with the model
_ROWS_PER_DEGREE, _FEWEST_ROWS = 6, 1000  # of F
_CHEAP_WORK = 2**25  # a small model gets more rows, until F'F takes this many products
_MOST_SIDE, _MOST_ROWS = 4000, 12_000
_NEGLIGIBLE = 0.1  # a row of F whose square is less is thinned, even if there is room
_PART_ROWS = 2048


@dataclass(frozen=True)
class _Root:
    """F. Its row i is the functions of `codes[:, i]` times `directions[i]`, among the contrasts."""

    codes: np.ndarray
    directions: np.ndarray


def draws(model: Regression, effective_df: float) -> np.ndarray:
    """Departures of the coefficients from their mode, as (functions, draws, contrasts)."""
    n_functions, n_contrasts = model.point.shape
    n_draws = int(np.clip(_DRAWN_NUMBERS / model.point.size, _FEWEST_DRAWS, _MOST_DRAWS))
    rng, scales = np.random.default_rng(_seed(model)), deviations(model)
    noise = rng.standard_normal((n_functions, n_contrasts, n_draws))
    most = _MOST_ROWS if model.point.size <= _MOST_SIDE else _MOST_SIDE
    wanted = max(_ROWS_PER_DEGREE * effective_df, _CHEAP_WORK / model.point.size**2, _FEWEST_ROWS)
    root = _root(model, int(min(wanted, most)), effective_df)
    if model.point.size <= len(root.directions):
        found = _by_coefficients(model, root, scales, noise)
    else:
        found = _by_rows(model, root, scales, noise, rng)
    return (scales[:, :, None] * found).swapaxes(1, 2)


def _seed(model: Regression) -> int:
    """Whoever knew the noise could solve the saved draws for F'F, whose line for a rare state
    spells out its rows. So the seed comes from counts that no model keeps."""
    pairs = [(*term, model.target) for term in model.expansion.terms if len(term) == 1]
    tables = model.data.count_tables([(model.target,), *pairs])
    counts = np.sort(np.concatenate([table.ravel() for table in tables]))  # names decide nothing
    return int.from_bytes(hashlib.sha256(counts.astype("<f4").tobytes()).digest())


def _root(model: Regression, most_rows: int, effective_df: float) -> _Root:
    """Sort the classes by falling p, and let t_k be the sum of p from k on. A row's Hessian is
    the sum over k of p_k t_(k+1) / t_k times the square of (class k - the mean of those after)."""
    sample, expansion = model.sample, model.expansion
    order = np.argsort(-model.hessian.probabilities.round(12), axis=1, kind="stable")
    probabilities = np.take_along_axis(model.hessian.probabilities, order, axis=1) + 1e-100
    tails = probabilities[:, ::-1].cumsum(axis=1)[:, ::-1]
    curvatures = model.hessian.weights[:, None] * (probabilities / tails)[:, :-1] * tails[:, 1:]
    variances = model.prior.variances * (expansion.owners > 0)[:, None]
    by_row = 1 + expansion.stack.gather(sample, expansion.tables(variances, squared=True))
    by_class = (model.contrasts**2).sum(axis=1)[order]
    sizes = curvatures * by_row * (by_class[:, :-1] + by_class[:, 1:])
    places, chances = thinned(sizes.ravel(), most_rows, _NEGLIGIBLE)
    rows, ranks = np.divmod(places, curvatures.shape[1])
    after = np.arange(probabilities.shape[1]) - ranks[:, None]
    mixes = np.empty(after.shape)
    ordered = (after == 0) - (after > 0) * probabilities[rows] / tails[rows, ranks + 1, None]
    np.put_along_axis(mixes, order[rows], ordered, axis=1)
    # The inverse of a sampled precision is too large, by about the sampled rows' leverage.
    leverages = min(effective_df / most_rows, 0.5) * (1 - chances)
    lengths = np.sqrt(curvatures.ravel()[places] / chances / (1 - leverages))
    return _Root(sample.codes[:, rows], lengths[:, None] * mixes @ model.contrasts)


def _by_coefficients(
    model: Regression, root: _Root, scales: np.ndarray, noise: np.ndarray
) -> np.ndarray:
    """R^-1 z, where R'R = I + F'F."""

    def gram(at: slice) -> np.ndarray:
        functions = scales * np.vstack(
            [run for _, run in model.expansion.features(root.codes[:, at])]
        )
        part = (functions[:, None] * root.directions[at].T).reshape(model.point.size, -1)
        return part @ part.T

    upper = _factored(sum_over_slices(gram, len(root.directions), _PART_ROWS))
    flat = solve_triangular(upper, noise.reshape(len(upper), -1), check_finite=False)
    return flat.reshape(noise.shape)


def _by_rows(
    model: Regression, root: _Root, scales: np.ndarray, noise: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """z - F'(I + F F')^-1 (F z + e): a draw from the prior, corrected by the rows."""
    directions, flat = root.directions, noise.reshape(len(noise), -1)
    if not len(directions):
        return noise
    gram, scores = np.zeros((len(directions),) * 2), np.zeros((len(directions), flat.shape[1]))
    for at, functions in model.expansion.features(root.codes):
        functions *= scales[at]
        gram += functions.T @ functions
        scores += functions.T @ flat[at]
    gram *= directions @ directions.T
    seen = np.einsum("icd,ic->id", scores.reshape(-1, *noise.shape[1:]), directions)
    seen += rng.standard_normal(seen.shape)
    pulls = cho_solve((_factored(gram), False), seen, check_finite=False)
    pulls = (directions[:, :, None] * pulls[:, None]).reshape(len(pulls), -1)
    back = [scales[at] * (run @ pulls) for at, run in model.expansion.features(root.codes)]
    return noise - np.vstack(back).reshape(noise.shape)


def _factored(gram: np.ndarray) -> np.ndarray:
    """The upper Cholesky factor of I + gram. Beside huge weights, rounding would swallow the 1."""
    np.fill_diagonal(gram, 1 + gram.diagonal() * (1 + 1e-11))
    return cholesky(gram.T, overwrite_a=True, check_finite=False)
