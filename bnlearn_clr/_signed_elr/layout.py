"""Where the terms of the log-linear model keep their coefficients and their tables."""

import math
from collections.abc import Sequence
from functools import cached_property, reduce

import numpy as np

from bnlearn_clr._data.data import Data, cell_index
from bnlearn_clr._kernels.products import transform
from bnlearn_clr._signed_elr.bases import Basis
from bnlearn_clr._signed_elr.signed import SignedEffects

Term = tuple[int, ...]
"""Some columns, sorted. One column is a main effect, and more are an interaction."""


class Layout:
    """Coefficients and tables go term by term, with a last axis of class contrasts."""

    def __init__(
        self,
        data: Data,
        target: int,
        bases: Sequence[Basis],
        signed: SignedEffects,
        terms: Sequence[Term],
    ) -> None:
        self.target, self.bases, self.signed, self.terms = target, bases, signed, tuple(terms)
        self.contrasts = bases[target].functions
        self.n_contrasts = self.contrasts.shape[1]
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
        self.nonlinear = is_smooth[self.owners] & (np.diff(self.owners, prepend=-1) == 0)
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
        first = self.n_contrasts + self.signed.size
        return point[: self.n_contrasts], point[self.n_contrasts : first], point[first:]

    def tables(self, point: np.ndarray) -> np.ndarray:
        _, signed, coefficients = self.split(point)
        tables = np.empty((self.first_cells[-1], self.n_contrasts))
        self._transform(self.flat, coefficients, tables.ravel(), backward=False)
        if self.signed.size:
            tables[self.first_cells[len(self.terms)] :] = (
                self.signed.tables(signed) @ self.contrast_projection
            )
        return tables

    def by_coefficient(self, by_cell: np.ndarray, *, squared: bool = False) -> np.ndarray:
        result = np.empty(len(self.variances) * self.n_contrasts)
        self._transform(
            self.flat**2 if squared else self.flat, by_cell.ravel(), result, backward=True
        )
        return result

    @cached_property
    def contrast_projection(self) -> np.ndarray:
        """Maps class scores to contrasts, dropping what all classes share."""
        whole = np.column_stack([self.contrasts, np.ones(len(self.contrasts))])
        return np.linalg.inv(whole).T[:, :-1]

    def _transform(
        self, bases: np.ndarray, source: np.ndarray, result: np.ndarray, *, backward: bool
    ) -> None:
        work = np.empty((2, np.diff(self.first_cells).max(initial=0) * self.n_contrasts))
        transform(self.axes, self.starts, bases, self.n_contrasts, source, result, backward, work)
