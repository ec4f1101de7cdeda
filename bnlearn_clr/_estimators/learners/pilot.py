"""A quick additive fit on fine bins, which tells how straight and how strong each number is.

It takes Newton steps for their exact degrees of freedom. The smooth fitter only estimates those,
which among correlated numbers leaves the scales about half as large as they should be.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.linalg.lapack import dpotrf, dtrtri
from scipy.special import expit, logit

from bnlearn_clr._core.solvers.gram import Gram
from bnlearn_clr._cpd_factory.family import NumberPrior
from bnlearn_clr._data.data import Data, Dataset

# Before any row is seen, in logits: a slope per standard deviation, a walk from the lowest bin to
# the highest, and a state of any other column.
_LINE, _WALK, _STATE = range(3)
_SDS = np.array([0.4, 1.0, 0.6])
_BELIEF = 2.0  # a scale's prior is worth this many well measured coefficients
_ROUNDS = 12  # Newton steps, each followed by new variances
_STALE = 0.03  # once the rows' curvatures have moved by this share, they are summed again
_MOST_ROWS = 1e6  # beside more weight than this, rounding would swallow the prior
_SAMPLE_ROWS = 2**16  # of many blocks; enough to measure a bin's logit to about 0.04
_MOST_SPLITS = 4  # of the classes into two; more would cost time and say the same


@dataclass(frozen=True)
class PilotEffect:
    """What the pilot found of one number, with a row for each of its bins.

    `logits` has a column per split of the classes. The inner products of the rows of `doubt` are
    the logits' posterior covariances. Both are scaled so that half a squared error costs a row as
    many nats.
    """

    prior: NumberPrior
    rows: np.ndarray
    logits: np.ndarray
    doubt: np.ndarray


def pilot_effects(
    everything: Dataset, target: int, means: Mapping[int, np.ndarray], ordered: bool
) -> dict[int, PilotEffect]:
    """Fit logistic regressions in which a number's effect is a line plus a random walk.

    `means` has each bin's mean value, by node. The variances of the line and of the walk are each
    number's own, and maximise the evidence by MacKay's fixed point.
    """
    data = _sample(everything, target)
    columns = [node for node, size in enumerate(data.sizes) if node != target and size > 1]
    tables = everything.count_tables([[v] for v in means])
    shown = {v: table[: len(means[v])] for v, table in zip(means, tables, strict=True)}
    for rows in shown.values():  # an empty bin beyond the data gets about one row in as many again
        rows[rows == 0] = min(1.0, rows[rows > 0].min())
    units = {v: _unit_prior(means[v], shown[v]) for v in means}
    parts = [_parts(data.sizes[v], units.get(v), shown.get(v)) for v in columns]
    bases = [np.hstack(list(by_kind.values())) for by_kind in parts]
    kinds = np.array([kind for by_kind in parts for kind in by_kind])
    owner = np.arange(len(kinds)).repeat(
        [part.shape[1] for by_kind in parts for part in by_kind.values()]
    )
    design = _Design(_indicators(data, columns), [np.ones((1, 1)), *bases])
    weights = data.weights * min(1.0, _MOST_ROWS / data.weights.sum())
    fits = [_NewtonFit(design, hits, weights) for hits in _splits(data, target, ordered)]
    variances = _SDS[kinds] ** 2
    for _ in range(_ROUNDS):
        precision = np.append(0.01, 1 / variances[owner])  # the intercept is nearly free
        squares, measured = np.mean([fit.step(precision) for fit in fits], axis=0)[:, 1:]
        variances = _variances(np.bincount(owner, squares), np.bincount(owner, measured), kinds)
    effects, first, part = {}, 1, 0
    for v, by_kind, block in zip(columns, parts, bases, strict=True):
        at = slice(first, first + block.shape[1])
        if v in means:
            slope, walk = np.sqrt(variances[part : part + 2])
            prior = replace(units[v], line=slope * units[v].line, walk=float(walk))
            found = zip(*(fit.effect(block[: len(means[v])], at) for fit in fits), strict=True)
            scaled = (np.column_stack(by_split) / np.sqrt(len(fits)) for by_split in found)
            effects[v] = PilotEffect(prior, shown[v], *scaled)
        first, part = at.stop, part + len(by_kind)
    return effects


def _sample(data: Dataset, target: int) -> Data:
    """One block as it is. A sample of many has its weights scaled to what it can tell.

    With s each row's score, the factor makes the information, sum w s^2, equal sum (w s)^2.
    """
    if len(data.blocks) == 1:
        return data.gathered()
    sample = data.sample(_SAMPLE_ROWS, strata=target)
    squares = (1 - sample.count_table([target]) / sample.total)[sample.codes[target]] ** 2
    factor = (sample.weights @ squares) / max(sample.weights**2 @ squares, sample.weights @ squares)
    return replace(sample, weights=factor * sample.weights)


class _Design:
    """The states' indicators times a matrix that has these `bases` on its diagonal."""

    def __init__(self, indicators: sparse.csr_array, bases: list[np.ndarray]) -> None:
        self.indicators, self.bases, self._gram = indicators, bases, Gram(indicators)
        self.basis = sparse.block_diag(bases, format="csr")

    def logits(self, point: np.ndarray) -> np.ndarray:
        return self.indicators @ (self.basis @ point)

    def gram(self, weights: np.ndarray) -> np.ndarray:
        gram, ends = self._gram(weights), np.cumsum([len(basis) for basis in self.bases[:-1]])
        for _ in range(2):
            pairs = zip(self.bases, np.split(gram, ends), strict=True)
            gram = np.vstack([basis.T @ lines for basis, lines in pairs]).T
        return gram


class _NewtonFit:
    """One split of the classes. The covariance of its `point` is `root @ root.T`."""

    def __init__(self, design: _Design, hits: np.ndarray, rows: np.ndarray) -> None:
        self.design, self.hits, self.rows = design, hits, rows
        self.point, self.curvature = np.zeros(design.basis.shape[1]), np.zeros(len(rows))
        self.point[0] = logit((rows @ hits + 0.5) / (rows.sum() + 1))

    def step(self, precision: np.ndarray) -> np.ndarray:
        """Take a Newton step. Return each coefficient's square, and its part due to the rows."""
        design, risks = self.design, expit(self.design.logits(self.point))
        curvature = self.rows * risks * (1 - risks)
        if np.abs(curvature - self.curvature).sum() >= _STALE * curvature.sum():
            self.curvature, self.gram = curvature, design.gram(curvature)
        hessian = self.gram.copy(order="F")
        np.fill_diagonal(hessian, hessian.diagonal() + precision)
        self.root = dtrtri(dpotrf(hessian, overwrite_a=True)[0], overwrite_c=True)[0]
        pull = (self.rows * (self.hits - risks)) @ design.indicators @ design.basis
        step = self.root @ ((pull - precision * self.point) @ self.root)
        loss = self._loss(0, precision)
        for length in 0.5 ** np.arange(20):
            if self._loss(length * step, precision) <= loss:
                self.point += length * step
                break
        return np.array([self.point**2, 1 - precision * np.einsum("ij,ij->i", *[self.root] * 2)])

    def effect(self, block: np.ndarray, at: slice) -> tuple[np.ndarray, np.ndarray]:
        scaled = block * np.sqrt(self.curvature.sum() / self.rows.sum())
        spectrum, directions = np.linalg.eigh(self.root[at] @ self.root[at].T)
        return scaled @ self.point[at], scaled @ directions * np.sqrt(np.maximum(spectrum, 0))

    def _loss(self, step: np.ndarray | float, precision: np.ndarray) -> float:
        point = self.point + step
        logits = self.design.logits(point)
        return self.rows @ (np.logaddexp(0, logits) - self.hits * logits) + precision @ point**2 / 2


def _variances(squares: np.ndarray, measured: np.ndarray, kinds: np.ndarray) -> np.ndarray:
    """Each part's variance leans on that of its kind, and that on `_SDS`."""
    total, count = (np.bincount(kinds, x, len(_SDS)) for x in (squares, measured))
    typical = (total + _BELIEF * _SDS**2) / (count + _BELIEF)
    return (squares + _BELIEF * typical[kinds]) / (measured + _BELIEF)


def _unit_prior(means: np.ndarray, rows: np.ndarray) -> NumberPrior:
    line = means - np.average(means, weights=rows)
    spread = np.sqrt(np.average(line**2, weights=rows))
    return NumberPrior(line / (spread or 1.0), np.linspace(0, 1, len(means)), 1.0)


def _parts(size: int, unit: NumberPrior | None, rows: np.ndarray | None) -> dict[int, np.ndarray]:
    """A column's bases (states, coefficients), by kind. A number's have a mean of zero."""
    if unit is None:
        return {_STATE: np.eye(size)}
    n_bins = len(unit.line)
    walk = np.tri(n_bins, n_bins - 1, -1) * np.sqrt(np.diff(unit.heights))
    levels, blank = np.eye(size, n_bins), np.eye(size)[:, n_bins:]
    walk -= np.average(walk, axis=0, weights=rows)
    return {_LINE: levels @ unit.line[:, None], _WALK: levels @ walk} | (
        {_STATE: blank} if blank.size else {}
    )


def _indicators(data: Data, columns: list[int]) -> sparse.csr_array:
    """An intercept, and a column for each state. A blank that is summed out has no entry."""
    codes, firsts = data.codes[columns], np.cumsum([1, *data.sizes[columns]])
    column, row = np.nonzero(codes >= 0)
    cells = (
        np.concatenate([np.arange(data.n_rows), row]),
        np.concatenate([np.zeros(data.n_rows, int), firsts[column] + codes[column, row]]),
    )
    return sparse.csr_array((np.ones(len(cells[0])), cells), (data.n_rows, firsts[-1]))


def _splits(data: Data, target: int, ordered: bool) -> np.ndarray:
    """The most even of the splits at each level, or else of each class from the rest."""
    states, classes = np.arange(data.sizes[target])[:, None], data.codes[target]
    sides = (states[:-1] < states.T) if ordered else np.eye(len(states), dtype=bool)
    fractions = sides @ data.count_table([target]) / data.weights.sum()
    evenest = np.argsort(np.abs(fractions - 0.5).round(9), kind="stable")[:_MOST_SPLITS]
    return sides[evenest][:, classes].astype(float)
