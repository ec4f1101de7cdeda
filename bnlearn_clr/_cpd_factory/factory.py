"""The CPD factory: it fits any family of one data set, each at most once."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from bnlearn_clr._base.cache import Cache
from bnlearn_clr._cpd_factory.cpd import CPD, TableCPD, normalized
from bnlearn_clr._cpd_factory.family import Family, NodeSpec
from bnlearn_clr._cpd_factory.models import MODELS
from bnlearn_clr._cpd_factory.models.base import TableModel
from bnlearn_clr._data.data import Counts, Data
from bnlearn_clr._graph import Parents


def _new_cache() -> Cache:
    return Cache(lambda cpd: cpd.nbytes)


@dataclass(frozen=True)
class Factory:
    """`specs` has an entry for each node.

    `smoothing` is the weight, in rows, that pulls frequencies towards those of a smaller family:
    the one with only the parent `backoff`, or else with none.
    """

    data: Data
    specs: Sequence[NodeSpec]
    smoothing: float = 0.0
    backoff: int | None = None
    _fits: Cache = field(default_factory=_new_cache)

    @cached_property
    def total(self) -> float:
        return float(self.data.weights.sum())

    def on(self, data: Data) -> "Factory":
        return replace(self, data=data, _fits=_new_cache())

    def merged(self) -> "Factory":
        """On the distinct rows. They have the same counts, so both factories share their fits."""
        return replace(self, data=self.data.merged())

    def family(self, child: int, parents: Parents) -> Family:
        variables = self.data.variables
        return Family(variables[child], tuple(variables[p] for p in parents), self.specs[child])

    def model(self, child: int) -> TableModel:
        return MODELS[self.specs[child].model if self.data.variables[child].size > 1 else "table"]

    def is_frequency(self, child: int) -> bool:
        return self.model(child).name == "table"

    def smaller(self, parents: Parents) -> Parents:
        """The parents of the family that smoothing leans on."""
        return tuple(parent for parent in parents if parent == self.backoff)

    def fit(self, child: int, parents: Parents, counts: Counts | None = None) -> CPD:
        """`counts` are the family's, where the caller has them already."""
        return self._fits.get(
            (child, parents),
            lambda: self.from_counts(child, parents, counts or self.data.counts(child, parents)),
        )

    def from_counts(self, child: int, parents: Parents, counts: Counts) -> CPD:
        family, smaller = self.family(child, parents), self.smaller(parents)
        cpd = fit_cpd(family, counts)
        if not (self.smoothing and self.is_frequency(child)) or smaller == parents:
            return cpd
        table = counts.table(family.shape)
        dropped = tuple(axis for axis, parent in enumerate(parents) if parent not in smaller)
        centre = normalized(table.sum(axis=dropped, keepdims=True) + (family.spec.prior or 0))
        return TableCPD(normalized(table + self.smoothing * centre))

    def n_parameters(self, child: int, parents: Parents) -> int:
        if self.is_frequency(child):  # a search asks for thousands of these
            return math.prod(self.data.shape(parents)) * (self.data.variables[child].size - 1)
        return count_parameters(self.family(child, parents), self.total)


def fit_cpd(family: Family, counts: Counts) -> CPD:
    model, family = _resolve(family, counts.weights.sum())
    return model.fit(family, counts)


def count_parameters(family: Family, n_rows: float) -> int:
    model, family = _resolve(family, n_rows)
    return model.n_parameters(family)


def _resolve(family: Family, n_rows: float) -> tuple[TableModel, Family]:
    return MODELS[family.spec.model if family.n_levels > 1 else "table"].resolve(family, n_rows)
