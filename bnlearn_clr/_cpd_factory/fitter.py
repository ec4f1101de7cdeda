"""Fitting any family of one data set, each at most once."""

import math
from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from typing import Any

from bnlearn_clr._base.limits import MAX_LATTICE_CELLS, MAX_SEARCH_CELLS
from bnlearn_clr._cpd_factory.family import Family, Recipe
from bnlearn_clr._cpd_factory.fit import count_parameters, fit_cpd
from bnlearn_clr._cpd_factory.tables import CPD, TableCPD, normalized
from bnlearn_clr._data.data import Counts, Data

Parents = tuple[int, ...]

_CACHE_BYTES = 2**27


class Cache:
    """Keeps the most recently used values, up to a fixed number of bytes."""

    def __init__(self, size_of: Callable[[Any], int]) -> None:
        self._values: OrderedDict[Hashable, Any] = OrderedDict()
        self._size_of, self._bytes = size_of, 0

    def get(self, key: Hashable, make: Callable[[], Any]) -> Any:
        if key in self._values:
            self._values.move_to_end(key)
            return self._values[key]
        value = self._values[key] = make()
        self._bytes += self._size_of(value) + 1000
        while self._bytes > _CACHE_BYTES:
            self._bytes -= self._size_of(self._values.popitem(last=False)[1]) + 1000
        return value


class Fitter:
    """`smoothing` is the weight, in rows, that pulls frequencies towards a smaller family's."""

    def __init__(self, data: Data, recipes: Sequence[Recipe], smoothing: float = 0.0) -> None:
        self.data, self.recipes, self.smoothing = data, recipes, smoothing
        self.total = float(data.weights.sum())
        self._fits = Cache(_size_of)

    def on(self, data: Data) -> "Fitter":
        return Fitter(data, self.recipes, self.smoothing)

    def family(self, child: int, parents: Parents) -> Family:
        variables = self.data.variables
        return Family(variables[child], tuple(variables[p] for p in parents), self.recipes[child])

    def is_frequency(self, child: int) -> bool:
        recipe = self.recipes[child]
        return recipe.model == "table" or self.data.variables[child].size < 2

    def most_cells(self, child: int) -> float:
        """The largest table that a search may give this node."""
        if self.is_frequency(child):
            return MAX_SEARCH_CELLS
        return MAX_LATTICE_CELLS if self.recipes[child].model == "monotone-table" else math.inf

    def smaller(self, parents: Parents) -> Parents:
        """The parents of the family that smoothing leans on: the class alone, or none."""
        return (self.data.target,) if self.data.target in parents else ()

    def fit(self, child: int, parents: Parents) -> CPD:
        return self._fits.get(
            (child, parents),
            lambda: self.from_counts(child, parents, self.data.counts(child, parents)),
        )

    def from_counts(self, child: int, parents: Parents, counts: Counts) -> CPD:
        family = self.family(child, parents)
        cpd = fit_cpd(family, counts)
        smaller = self.smaller(parents)
        if not (self.smoothing and self.is_frequency(child)) or smaller == parents:
            return cpd
        table = counts.table(family.shape)
        dropped = tuple(axis for axis, parent in enumerate(parents) if parent not in smaller)
        centre = normalized(table.sum(axis=dropped, keepdims=True) + (family.recipe.prior or 0))
        return TableCPD(normalized(table + self.smoothing * centre))

    def n_parameters(self, child: int, parents: Parents) -> int:
        if self.is_frequency(child):
            return math.prod(self.data.shape(parents)) * (self.data.variables[child].size - 1)
        return count_parameters(self.family(child, parents), self.total)


def _size_of(cpd: CPD) -> int:
    if isinstance(cpd, TableCPD):
        return cpd.values.nbytes
    return sum(term.values.nbytes + 300 for term in cpd.terms)
