"""The CPD factory: it fits any family of one data set, each at most once."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from bnlearn_clr._core.cache import Cache
from bnlearn_clr._core.graph import Parents
from bnlearn_clr._cpd_factory.batches import JEFFREYS, departure, dirichlet_batch
from bnlearn_clr._cpd_factory.combining import combination
from bnlearn_clr._cpd_factory.counting import count_families
from bnlearn_clr._cpd_factory.counts import scaled
from bnlearn_clr._cpd_factory.cpd import CPD, TableCPD, normalized
from bnlearn_clr._cpd_factory.family import Family, NodeSpec
from bnlearn_clr._cpd_factory.logistic_cpd import LogisticCPD
from bnlearn_clr._cpd_factory.models import MODELS, resolve
from bnlearn_clr._cpd_factory.models.base import LogisticModel, TableModel
from bnlearn_clr._cpd_factory.wide import sampled_counts, showing
from bnlearn_clr._data import sharded
from bnlearn_clr._data.data import Counts, Dataset


def _new_cache() -> Cache:
    return Cache(lambda cpd: cpd.nbytes)


@dataclass(frozen=True)
class Factory:
    """`specs` has an entry for each node.

    `smoothing` is the weight, in rows, that pulls frequencies towards those of a smaller family:
    the one with only the parent `backoff`, or else with none.
    """

    data: Dataset
    specs: Sequence[NodeSpec]
    smoothing: float = 0.0
    backoff: int | None = None
    _fits: Cache = field(default_factory=_new_cache)

    @property
    def total(self) -> float:
        return self.data.total

    def on(self, data: Dataset) -> "Factory":
        return replace(self, data=data, _fits=_new_cache())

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

    def is_wide(self, child: int, parents: Parents) -> bool:
        """Whether its counts could grow with the rows, so that its loss is summed over blocks.

        An expert's table is judged configuration by configuration, which takes the whole counts.
        """
        if len(self.data.blocks) == 1 or self.specs[child].expert:
            return False
        if math.prod(self.data.shape(parents)) <= sharded.BLOCK_ROWS:
            return False
        return isinstance(resolve(self.family(child, parents), self.total)[0], LogisticModel)

    def counts(self, families: Sequence[tuple[int, Parents]]) -> list[Counts]:
        """The counts of each (child, parents); for a wide family, a sample that reads the rest."""
        narrow = [family for family in families if not self.is_wide(*family)]
        found = dict(zip(narrow, count_families(self.data, narrow), strict=True))
        return [found.get(family) or self._sampled(*family) for family in families]

    def _sampled(self, child: int, parents: Parents) -> Counts:
        rows, nodes = showing(self.data, (*parents, child))
        return sampled_counts(rows, nodes, self.family(child, parents))

    def fit(self, child: int, parents: Parents, counts: Counts | None = None) -> CPD:
        """`counts` are the family's, where the caller has them already."""
        family = child, parents
        return self._fits.get(
            family, lambda: self.from_counts(*family, counts or self.counts([family])[0])
        )

    def from_counts(self, child: int, parents: Parents, counts: Counts) -> CPD:
        cpd = fit_cpd(self.family(child, parents), counts)
        if not self._smooths(child, parents):
            return cpd
        return TableCPD(normalized(self._with_pseudo_rows(child, parents, counts)))

    def draws(
        self,
        child: int,
        parents: Parents,
        counts: Counts,
        fitted: CPD,
        sizes: Sequence[int],
        rng: np.random.Generator,
        observed: float = 1.0,
    ) -> Iterator[CPD]:
        """Yield batches of these `sizes` from the posterior of a CPD fitted to these counts.

        Only the `observed` fraction of the counts narrows it, where the rest are EM's guesses.
        """
        family, certain = self.family(child, parents), scaled(counts, observed)
        if expert := family.spec.expert:
            return combination(family, expert, counts).draws(fitted, sizes, rng, observed)
        if isinstance(fitted, LogisticCPD):
            model, family = resolve(family, counts.totals.sum())
            if isinstance(model, LogisticModel):
                return model.draws(
                    family, counts, fitted, sizes, rng, certain if observed < 1 else None
                )
        rows = self._with_pseudo_rows(child, parents, certain)
        wider = rows + JEFFREYS * (self.specs[child].prior is None)
        moved = departure(fitted.table(), rows)
        return (dirichlet_batch(wider, moved, size, rng) for size in sizes)

    def _smooths(self, child: int, parents: Parents) -> bool:
        wanted = self.smoothing and self.specs[child].model == "table"
        return bool(wanted) and self.smaller(parents) != parents

    def _with_pseudo_rows(self, child: int, parents: Parents, counts: Counts) -> np.ndarray:
        """The parameters of a frequency table's Dirichlet posterior."""
        table = counts.table(self.data.shape((*parents, child)))
        prior = self.specs[child].prior or 0
        if not self._smooths(child, parents):
            return table + prior
        dropped = tuple(axis for axis, parent in enumerate(parents) if parent != self.backoff)
        return table + self.smoothing * normalized(table.sum(axis=dropped, keepdims=True) + prior)

    def n_parameters(self, child: int, parents: Parents) -> int:
        if self.is_frequency(child):  # a search asks for thousands of these
            return math.prod(self.data.shape(parents)) * (self.data.variables[child].size - 1)
        model, family = resolve(self.family(child, parents), self.total)
        return model.n_parameters(family)


def fit_cpd(family: Family, counts: Counts) -> CPD:
    if expert := family.spec.expert:
        return combination(family, expert, counts).fit()
    model, family = resolve(family, counts.totals.sum())
    return model.fit(family, counts)
