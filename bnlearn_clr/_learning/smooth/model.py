"""The log-linear posterior: class scores are an intercept plus a table for each term."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np

from bnlearn_clr._cpd.descent import converge
from bnlearn_clr._encoding.data import Data, cell_index
from bnlearn_clr._kernels.products import transform
from bnlearn_clr._kernels.sums import gather_rows, scatter_rows, softmax_loss
from bnlearn_clr._learning.smooth.bases import Basis
from bnlearn_clr._learning.smooth.signed import SignedEffects

Term = tuple[int, ...]
"""Some columns, sorted. One column is a main effect, and more are an interaction."""

PSEUDO_ROWS = 2.0
HIGHER = 0.0


@dataclass(frozen=True)
class Scales:
    """Logarithms of prior standard deviations: of main effects, of their departures from a
    straight line relative to that, and of interactions."""

    main: float = 0.0
    bends: float = 0.0
    interaction: float = 0.0
    higher: float = 0.0


class Layout:
    """Where each term's coefficients and cells are. Both have a last axis of class contrasts."""

    def __init__(
        self, data: Data, bases: Sequence[Basis], signed: SignedEffects, terms: Sequence[Term]
    ) -> None:
        self.bases, self.signed, self.terms = bases, signed, tuple(terms)
        self.contrasts = bases[data.target].functions
        self.depth = self.contrasts.shape[1]
        self.flat = np.concatenate([basis.functions.ravel() for basis in bases])
        offsets = np.cumsum([0, *(basis.functions.size for basis in bases)])
        axes = [
            (data.sizes[v], bases[v].rank(len(term)), offsets[v], len(bases[v].variances))
            for term in terms
            for v in term
        ]
        self.axes = np.array(axes, np.int64).reshape(-1, 4)
        self.starts = np.cumsum([0, *map(len, terms)]).astype(np.int64)
        spectra = [self.spectrum(term) for term in terms]
        self.variances = np.concatenate([np.zeros(0), *spectra])
        self.owners = np.repeat(np.arange(len(terms)), [*map(len, spectra)]).astype(int)
        self.orders = np.diff(self.starts)[self.owners]
        is_smooth = np.array([len(term) == 1 and bases[term[0]].smooth for term in terms], bool)
        self.bends = is_smooth[self.owners] & (np.diff(self.owners, prepend=-1) == 0)
        self.tabled = [*terms, *((node,) for node in signed.nodes)]
        self.first_cells = np.cumsum([0, *(math.prod(data.shape(term)) for term in self.tabled)])

    def spectrum(self, term: Term) -> np.ndarray:
        parts = (self.bases[v].variances[: self.bases[v].rank(len(term))] for v in term)
        return reduce(np.multiply.outer, parts).ravel()

    def cells(self, data: Data) -> np.ndarray:
        cells = np.empty((data.n_rows, len(self.tabled)), np.uint32)
        for place, term in enumerate(self.tabled):
            own = cell_index(data.codes[list(term)], data.shape(term))
            cells[:, place] = own + self.first_cells[place]
        return cells

    def split(self, point: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The intercept, the signed effects' parameters, and the terms' coefficients."""
        first = self.depth + self.signed.size
        return point[: self.depth], point[self.depth : first], point[first:]

    def tables(self, point: np.ndarray) -> np.ndarray:
        _, signed, coefficients = self.split(point)
        tables = np.empty((self.first_cells[-1], self.depth))
        self._transform(self.flat, coefficients, tables.ravel(), backward=False)
        if self.signed.size:
            tables[self.first_cells[len(self.terms)] :] = self.signed.tables(signed) @ self.onto
        return tables

    def by_coefficient(self, by_cell: np.ndarray, *, squared: bool = False) -> np.ndarray:
        result = np.empty(len(self.variances) * self.depth)
        self._transform(self.flat**2 if squared else self.flat, by_cell.ravel(), result, backward=True)
        return result

    @cached_property
    def onto(self) -> np.ndarray:
        """Maps class scores to contrasts, dropping what all classes share."""
        whole = np.column_stack([self.contrasts, np.ones(len(self.contrasts))])
        return np.linalg.inv(whole).T[:, :-1]

    def _transform(
        self, bases: np.ndarray, source: np.ndarray, result: np.ndarray, *, backward: bool
    ) -> None:
        work = np.empty((2, np.diff(self.first_cells).max(initial=0) * self.depth))
        transform(self.axes, self.starts, bases, self.depth, source, result, backward, work)


@dataclass(frozen=True)
class Model:
    """A fit to `data`. `relevance` multiplies each term's prior variance."""

    data: Data
    layout: Layout
    cells: np.ndarray
    scales: Scales
    relevance: np.ndarray
    point: np.ndarray

    @classmethod
    def additive(cls, data: Data, layout: Layout, scales: Scales) -> "Model":
        point = np.zeros(layout.depth * (1 + len(layout.variances)) + layout.signed.size)
        point[: layout.depth] = np.log(data.count_table([data.target]) + 0.5) @ layout.onto
        return cls(data, layout, layout.cells(data), scales, np.ones(len(layout.terms)), point)

    def with_terms(self, terms: Sequence[Term]) -> "Model":
        old = self.layout
        layout = Layout(self.data, old.bases, old.signed, [*old.terms, *terms])
        return replace(
            self,
            layout=layout,
            cells=layout.cells(self.data),
            relevance=np.append(self.relevance, np.ones(len(terms))),
            point=np.pad(self.point, (0, (len(layout.variances) - len(old.variances)) * old.depth)),
        )

    def deviation(self, order: np.ndarray | int) -> np.ndarray:
        """The prior standard deviation of a term of so many columns."""
        scales = self.scales
        higher = scales.interaction + (scales.higher + HIGHER) * (np.asarray(order) - 2)
        return np.exp(np.where(order == 1, scales.main, higher))

    @cached_property
    def prior_variances(self) -> np.ndarray:
        layout = self.layout
        deviations = self.deviation(layout.orders) * np.exp(self.scales.bends * layout.bends)
        return np.repeat(layout.variances * deviations**2 * self.relevance[layout.owners], layout.depth)

    @cached_property
    def log_shares(self) -> np.ndarray:
        counts = self.data.count_table([self.data.target]) + 0.5
        return np.log(counts / counts.sum())

    def scores(self, point: np.ndarray, cells: np.ndarray) -> np.ndarray:
        sums = np.tile(point[: self.layout.depth], (len(cells), 1))
        gather_rows(cells, self.layout.tables(point), sums)
        return sums @ self.layout.contrasts.T

    def held_out_scores(self, data: Data) -> np.ndarray:
        return self.scores(self.point, self.layout.cells(data))

    def residuals(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row's gradient and curvature of the loss, as (rows, contrasts)."""
        data, contrasts = self.data, self.layout.contrasts
        excess = self.scores(self.point, self.cells)
        softmax_loss(excess, data.classes, data.weights)
        shares = excess / data.weights[:, None]
        shares[np.arange(data.n_rows), data.classes] += 1
        spread = np.maximum(shares @ contrasts**2 - (shares @ contrasts) ** 2, 0)
        return excess @ contrasts, spread * data.weights[:, None]

    def curvatures(self) -> tuple[np.ndarray, np.ndarray]:
        """The loss's second derivative in each intercept and in each coefficient."""
        by_row, layout = self.residuals()[1], self.layout
        by_cell = np.zeros((layout.first_cells[-1], layout.depth))
        scatter_rows(self.cells, by_row, by_cell)
        return by_row.sum(axis=0), layout.by_coefficient(by_cell, squared=True)

    def objective(self, point: np.ndarray) -> tuple[float, np.ndarray]:
        layout, data = self.layout, self.data
        intercept, signed, coefficients = layout.split(point)
        excess = self.scores(point, self.cells)
        loss = softmax_loss(excess, data.classes, data.weights)
        excess = excess @ layout.contrasts
        by_cell = np.zeros((layout.first_cells[-1], layout.depth))
        scatter_rows(self.cells, excess, by_cell)
        pull = coefficients / self.prior_variances
        # Pseudo-rows of every class, at the average setting, keep the intercept finite.
        centre = layout.contrasts @ intercept
        centre -= np.logaddexp.reduce(centre)
        loss += (pull @ coefficients + signed @ signed) / 2 - PSEUDO_ROWS * centre.mean()
        by_intercept = excess.sum(axis=0) + PSEUDO_ROWS * (np.exp(centre) - 1 / len(centre)) @ layout.contrasts
        if signed.size:
            by_table = by_cell[layout.first_cells[len(layout.terms)] :] @ layout.onto.T
            signed = signed + layout.signed.gradient(signed, by_table)
        return loss, np.concatenate([by_intercept, signed, layout.by_coefficient(by_cell) + pull])

    def fitted(self, tolerance: float) -> "Model":
        of_intercept, of_terms = self.curvatures()
        of_signed = self.layout.signed.curvature(self.data.weights.sum())
        curvature = [of_intercept + 0.1, of_signed + 1, DAMP * of_terms + 1 / self.prior_variances]
        point = converge(self.objective, self.point, 1 / np.concatenate(curvature), tolerance)
        return replace(self, point=point)

    def adapted(self) -> "Model":
        """Give more prior variance to the terms that have used theirs, and less to the rest."""
        layout, variances = self.layout, self.prior_variances
        owners, coefficients = np.repeat(layout.owners, layout.depth), layout.split(self.point)[2]
        seen = self.curvatures()[1] * variances
        freedom = np.bincount(owners, seen / (1 + seen), len(layout.terms))
        used = np.bincount(owners, coefficients**2 / variances, len(layout.terms))
        relevance, is_main = self.relevance.copy(), np.diff(layout.starts) == 1
        for kind in (is_main, ~is_main):
            if used[kind].sum() > 0:
                share = used[kind] * freedom[kind].sum() / used[kind].sum()
                relevance[kind] *= (share + NU) / (freedom[kind] + NU)
        return replace(self, relevance=relevance)


NU = 0.5
DAMP = 1.0
