"""Where the terms of the log-linear model keep their coefficients and their tables."""

import math
from collections.abc import Sequence
from functools import cached_property, reduce

import numpy as np

from bnlearn_clr._data.data import cell_index
from bnlearn_clr._kernels.products import transform
from bnlearn_clr._kernels.sums import gather_rows, scatter_rows
from bnlearn_clr._loglinear.bases import Basis

Term = tuple[int, ...]
"""Some columns, sorted: none for the intercept, one for a main effect, more for an interaction."""


class Layout:
    """Coefficients are (functions, width), and tables (cells, width), both term after term.

    The width is the number of contrasts between classes, or a multiple of it.
    """

    def __init__(self, bases: Sequence[Basis], terms: Sequence[Term]) -> None:
        self.bases, self.terms = bases, tuple(terms)
        used = {node: bases[node].functions for term in terms for node in term}
        self._flat = np.concatenate([[1.0], *(functions.ravel() for functions in used.values())])
        offsets = dict(
            zip(used, np.cumsum([1, *(own.size for own in used.values())]), strict=False)
        )
        axes = [
            [(len(used[v]), bases[v].rank(len(term)), offsets[v], used[v].shape[1]) for v in term]
            or [(1, 1, 0, 1)]
            for term in terms
        ]
        self._axes = np.array([axis for own in axes for axis in own], np.int64)
        self._starts = np.cumsum([0, *map(len, axes)]).astype(np.int64)
        self.shapes = [tuple(len(used[v]) for v in term) for term in terms]
        self.first_cells = np.cumsum([0, *map(math.prod, self.shapes)])
        spectra = [self._spectrum(term) for term in terms]
        self.variances = np.concatenate(spectra)
        self.first_functions = np.cumsum([0, *map(len, spectra)])

    @cached_property
    def owners(self) -> np.ndarray:
        """The term of each function."""
        return np.repeat(np.arange(len(self.terms)), np.diff(self.first_functions))

    def span(self, term: Term) -> slice:
        """A term's functions."""
        place = self.terms.index(term)
        return slice(*self.first_functions[place : place + 2])

    def cells(self, codes: np.ndarray) -> np.ndarray:
        """Each row's cell in each term's table, as (rows, terms)."""
        cells = np.empty((codes.shape[1], len(self.terms)), np.uint32)
        for place, (term, shape) in enumerate(zip(self.terms, self.shapes, strict=True)):
            cells[:, place] = cell_index(codes[list(term)], shape) + self.first_cells[place]
        return cells

    def cell_numbers(self, place: int) -> np.ndarray:
        """The cells of one term, with an axis for each of its columns."""
        return np.arange(*self.first_cells[place : place + 2]).reshape(self.shapes[place])

    def tables(self, coefficients: np.ndarray) -> np.ndarray:
        return self._transform(self._flat, coefficients, self.first_cells[-1], backward=False)

    def by_function(self, by_cell: np.ndarray, *, squared: bool = False) -> np.ndarray:
        """The transpose of `tables`; or the same with the functions squared."""
        functions = self._flat**2 if squared else self._flat
        return self._transform(functions, by_cell, len(self.variances), backward=True)

    def sum_tables(self, tables: np.ndarray, cells: np.ndarray) -> np.ndarray:
        sums = np.zeros((len(cells), tables.shape[1]))
        gather_rows(cells, tables, sums)
        return sums

    def by_cell(self, by_row: np.ndarray, cells: np.ndarray) -> np.ndarray:
        """The transpose of `sum_tables`."""
        sums = np.zeros((self.first_cells[-1], by_row.shape[1]))
        scatter_rows(cells, np.ascontiguousarray(by_row), sums)
        return sums

    def _spectrum(self, term: Term) -> np.ndarray:
        parts = (self.bases[v].variances[: self.bases[v].rank(len(term))] for v in term)
        return reduce(np.multiply.outer, parts, np.ones(1)).ravel()

    def _transform(
        self, functions: np.ndarray, source: np.ndarray, length: int, *, backward: bool
    ) -> np.ndarray:
        width = source.shape[1]
        result, work = np.empty(length * width), np.empty((2, self._largest * width))
        transform(
            self._axes, self._starts, functions, width, source.ravel(), result, backward, work
        )
        return result.reshape(length, width)

    @cached_property
    def _largest(self) -> int:
        return int(np.diff(self.first_cells).max())
