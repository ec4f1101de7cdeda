"""The basis expansion: the linear map from the terms' coefficients to their tables."""

from collections.abc import Iterator, Sequence
from functools import cached_property, reduce

import numpy as np

from bnlearn_clr._core.graph import Nodes
from bnlearn_clr._core.kernels.products import transform
from bnlearn_clr._data.stacked import Stack
from bnlearn_clr._terms.fitting.bases import Basis

_RUN_FUNCTIONS = 1024


class Expansion:
    """Coefficients are (functions, width), and tables (cells, width), both term after term.

    A term has no nodes for the intercept, one for a main effect, and more for an interaction. Its
    functions are the products of one leading function of each node's basis.
    """

    def __init__(self, bases: Sequence[Basis], terms: Sequence[Nodes]) -> None:
        self.bases, self.terms = bases, tuple(terms)
        used = {node: bases[node].functions for term in terms for node in term}
        self._flat = np.concatenate([[1.0], *(functions.ravel() for functions in used.values())])
        ends = np.cumsum([1, *(functions.size for functions in used.values())])
        offsets = dict(zip(used, ends, strict=False))
        axes = [
            [(len(used[v]), bases[v].rank(len(term)), offsets[v], used[v].shape[1]) for v in term]
            or [(1, 1, 0, 1)]
            for term in terms
        ]
        self._axes = np.array([axis for of_term in axes for axis in of_term], np.int64)
        self._starts = np.cumsum([0, *map(len, axes)]).astype(np.int64)
        self.stack = Stack(terms, [len(basis.functions) for basis in bases])
        spectra = [self._spectrum(term) for term in terms]
        self.variances = np.concatenate(spectra)
        self.first_functions = np.cumsum([0, *map(len, spectra)])

    @cached_property
    def owners(self) -> np.ndarray:
        """The term of each function."""
        return np.repeat(np.arange(len(self.terms)), np.diff(self.first_functions))

    def span(self, term: Nodes) -> slice:
        """A term's functions."""
        return self._spans[term]

    def functions(self, term: Nodes) -> list[np.ndarray]:
        """For each node of a term, the functions that it uses, as (states, functions)."""
        return [self.bases[v].functions[:, : self.bases[v].rank(len(term))] for v in term]

    def features(self, codes: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        """Some runs of functions, each with its values in these rows, as (functions, rows)."""
        start, run = 0, []
        for term, stop in zip(self.terms, self.first_functions[1:], strict=True):
            pairs = zip(self.functions(term), term, strict=True)
            parts = [functions.T.take(codes[v], axis=1) for functions, v in pairs]
            run.append(products(parts) if term else np.ones((1, codes.shape[1])))
            if stop - start >= _RUN_FUNCTIONS or stop == len(self.variances):
                yield slice(start, stop), np.vstack(run)
                start, run = stop, []

    def tables(self, coefficients: np.ndarray, *, squared: bool = False) -> np.ndarray:
        functions = self._flat**2 if squared else self._flat
        return self._transform(functions, coefficients, self.stack.n_cells, backward=False)

    def by_function(self, by_cell: np.ndarray, *, squared: bool = False) -> np.ndarray:
        """The transpose of `tables`."""
        functions = self._flat**2 if squared else self._flat
        return self._transform(functions, by_cell, len(self.variances), backward=True)

    def _spectrum(self, term: Nodes) -> np.ndarray:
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
        return int(np.diff(self.stack.firsts).max())

    @cached_property
    def _spans(self) -> dict[Nodes, slice]:
        return {term: slice(*self.first_functions[t : t + 2]) for t, term in enumerate(self.terms)}


def products(parts: Sequence[np.ndarray]) -> np.ndarray:
    """Every product of one function from each part. All are (functions, rows)."""
    return reduce(lambda a, b: (a[:, None] * b).reshape(len(a) * len(b), -1), parts)
