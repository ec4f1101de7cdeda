"""Where the terms of the log-linear model keep their coefficients and their tables."""

from collections.abc import Iterator, Sequence
from functools import cached_property, reduce

import numpy as np

from bnlearn_clr._core.kernels.products import transform
from bnlearn_clr._terms.fitting.bases import Basis
from bnlearn_clr._terms.fitting.rows import Cells, Term

_RUN_FUNCTIONS = 1024


class Layout:
    """Coefficients are (functions, width), and tables (cells, width), both term after term."""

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
        self.cells = Cells(terms, [len(basis.functions) for basis in bases])
        spectra = [self._spectrum(term) for term in terms]
        self.variances = np.concatenate(spectra)
        self.first_functions = np.cumsum([0, *map(len, spectra)])

    @cached_property
    def owners(self) -> np.ndarray:
        """The term of each function."""
        return np.repeat(np.arange(len(self.terms)), np.diff(self.first_functions))

    def span(self, term: Term) -> slice:
        """A term's functions."""
        return self._spans[term]

    def features(self, codes: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        """Some runs of functions, each with its values in these rows, as (functions, rows)."""
        start, run = 0, []
        for term, stop in zip(self.terms, self.first_functions[1:], strict=True):
            bases = [(self.bases[v], codes[v]) for v in term]
            parts = [own.functions.T[: own.rank(len(term))].take(at, axis=1) for own, at in bases]
            run.append(products(parts) if term else np.ones((1, codes.shape[1])))
            if stop - start >= _RUN_FUNCTIONS or stop == len(self.variances):
                yield slice(start, stop), np.vstack(run)
                start, run = stop, []

    def tables(self, coefficients: np.ndarray, *, squared: bool = False) -> np.ndarray:
        functions = self._flat**2 if squared else self._flat
        return self._transform(functions, coefficients, self.cells.firsts[-1], backward=False)

    def by_function(self, by_cell: np.ndarray, *, squared: bool = False) -> np.ndarray:
        """The transpose of `tables`."""
        functions = self._flat**2 if squared else self._flat
        return self._transform(functions, by_cell, len(self.variances), backward=True)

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
        return int(np.diff(self.cells.firsts).max())

    @cached_property
    def _spans(self) -> dict[Term, slice]:
        return {term: slice(*self.first_functions[t : t + 2]) for t, term in enumerate(self.terms)}


def products(parts: Sequence[np.ndarray]) -> np.ndarray:
    """Every product of one function from each part. All are (functions, rows)."""
    return reduce(lambda a, b: (a[:, None] * b).reshape(len(a) * len(b), -1), parts)
