"""An expert's table as pseudo-rows beside the real ones, under each kind of table model."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from bnlearn_clr._core.solvers.report import Report
from bnlearn_clr._cpd_factory.batches import JEFFREYS, departure, dirichlet_batch, repeated
from bnlearn_clr._cpd_factory.counts import added, at_configurations, scaled
from bnlearn_clr._cpd_factory.cpd import CPD, TableCPD, normalized, with_outside_states
from bnlearn_clr._cpd_factory.family import Elicited, Family
from bnlearn_clr._cpd_factory.logistic_cpd import LogisticCPD
from bnlearn_clr._cpd_factory.models import resolve
from bnlearn_clr._cpd_factory.models.base import LogisticModel
from bnlearn_clr._cpd_factory.models.design import count_columns
from bnlearn_clr._data.data import Counts

_MOST_CELLS = 2**16  # of a blend, unless the expert has given more
_MOST_SIGNED_CELLS = 2_000  # a larger monotone table takes seconds to solve
_SMALLEST = 1e-12


def combination(family: Family, expert: Elicited, counts: Counts) -> "Combination":
    if expert.is_fixed:
        return Fixed(family, expert, counts)
    model, seen = resolve(family, counts.totals.sum())
    if not isinstance(model, LogisticModel):
        return CellByCell(family, expert, counts)
    spec, logistic = family.spec, Logistic(seen, expert, counts, model)
    # Interactions and margins in logits are promises about coefficients, which a blend lacks.
    free = spec.model == "auto" and not spec.interactions and set(spec.margins) <= {"probability"}
    even = not any(np.ptp(m, axis=1).any() for m in spec.margins.get("probability", {}).values())
    most = _MOST_SIGNED_CELLS if spec.signs else max(_MOST_CELLS, expert.probabilities.weights.size)
    if not (free and even and family.n_cells <= most):
        return logistic
    # A deterministic table defines its node, and a logistic fit would only soften that.
    if family.is_wholly_elicited and (expert.probabilities.weights.max(axis=1) == 1).all():
        return CellByCell(family, expert, counts)
    return Blend(family, expert, counts, logistic)


@dataclass(frozen=True)
class Combination(ABC):
    """A family's `counts` and its expert's table, and one way to make a CPD of the two."""

    family: Family
    expert: Elicited
    counts: Counts
    takes_sharing: ClassVar[bool] = False

    @abstractmethod
    def fit(self) -> CPD: ...

    @abstractmethod
    def draws(
        self, fitted: CPD, sizes: Sequence[int], rng: np.random.Generator, observed: float
    ) -> Iterator[CPD]:
        """As `Factory.draws`."""

    def left_out(self, sharings: Sequence[float]) -> np.ndarray:
        """P(state | configuration) for each of the counts, as if fitted without one such row.

        The shape is (configurations, states), after an axis of `sharings` if it takes any.
        """
        raise ValueError(f"The table of {self.family.child.name!r} does not depend on its rows.")

    @property
    def n_free(self) -> float:
        """How many separate things the expert has said about each probability of the child."""
        return len(self.expert.probabilities.configurations)

    @cached_property
    def elicited(self) -> Counts:
        """The expert's probabilities. A state that is new to them takes its frequency."""
        known, totals = self.expert.probabilities, self.counts.totals
        others = normalized(totals + 1)[known.weights.shape[1] :]
        return Counts(known.configurations, with_outside_states(known.weights, tuple(others)))

    @cached_property
    def pseudo_rows(self) -> Counts:
        return scaled(self.elicited, self.expert.confidence / len(self.elicited.configurations))

    def _rows(self, observed: float = 1.0) -> Counts:
        return added(scaled(self.counts, observed), self.pseudo_rows)


class Fixed(Combination):
    def fit(self) -> CPD:
        return TableCPD(self.elicited.table(self.family.shape), Report("fixed"))

    def draws(
        self, fitted: CPD, sizes: Sequence[int], rng: np.random.Generator, observed: float
    ) -> Iterator[CPD]:
        return (repeated(fitted, size) for size in sizes)


@dataclass(frozen=True)
class Logistic(Combination):
    """The model's usual fit, in which the pseudo-rows share strength between configurations."""

    model: LogisticModel

    def fit(self) -> CPD:
        return self.model.fit(self.family, self._rows())

    def draws(
        self, fitted: CPD, sizes: Sequence[int], rng: np.random.Generator, observed: float
    ) -> Iterator[CPD]:
        assert isinstance(fitted, LogisticCPD)
        certain = self._rows(observed) if observed < 1 else None
        return self.model.draws(self.family, self._rows(), fitted, sizes, rng, certain)

    def left_out(self, sharings: Sequence[float]) -> np.ndarray:
        return self.model.left_out(self.family, self._rows(), self.counts.configurations)

    @property
    def n_free(self) -> float:
        return min(count_columns(self.family), super().n_free)


class CellByCell(Combination):
    """A Dirichlet prior on each configuration, under the signs if there are any."""

    def fit(self) -> CPD:
        return self._table(self._rows().table(self.family.shape) + self._prior)

    def draws(
        self, fitted: CPD, sizes: Sequence[int], rng: np.random.Generator, observed: float
    ) -> Iterator[CPD]:
        rows = self._rows(observed).table(self.family.shape) + self._prior
        wider = rows + JEFFREYS * (self.family.spec.prior is None) * ~self._is_elicited
        factors = departure(fitted.table(), rows)
        return (dirichlet_batch(wider, factors, size, rng) for size in sizes)

    def left_out(self, sharings: Sequence[float]) -> np.ndarray:
        return self._left_out(self._at_counts(self._prior), 0.0, 0.0)

    @cached_property
    def _is_elicited(self) -> np.ndarray:
        """Shaped like the table, with one state."""
        return self.elicited.table(self.family.shape).sum(axis=-1, keepdims=True) > 0

    @cached_property
    def _prior(self) -> np.ndarray:
        applies = ~(self._is_elicited & self.expert.replaces_prior)
        return (self.family.spec.prior or 0.0) * applies

    def _at_counts(self, by_configuration: np.ndarray) -> np.ndarray:
        """From an array like `_is_elicited` to (configurations of the counts, 1)."""
        return TableCPD(by_configuration).probabilities(self.counts.configurations.T)

    def _left_out(
        self, prior: np.ndarray | float, lent: np.ndarray | float, smooth: np.ndarray | float
    ) -> np.ndarray:
        """With a `prior` in each cell, and `lent` rows from `smooth` at each configuration."""
        one_row, weights = np.minimum(self.counts.weights, 1), self.counts.weights
        rows = weights + at_configurations(self.pseudo_rows, self.counts.configurations) + prior
        total = rows.sum(axis=1, keepdims=True) + lent - one_row
        return (rows + lent * smooth - one_row) / np.maximum(total, _SMALLEST)

    def _table(self, rows: np.ndarray) -> CPD:
        """The likeliest table for these rows that obeys the signs and margins."""
        spec = replace(self.family.spec, model="monotone-table", prior=None, expert=None)
        model, family = resolve(replace(self.family, spec=spec), math.inf)
        plain = TableCPD(normalized(rows), Report(model.name))
        if rows.any(axis=-1).all() and not spec.margins and _obeys(plain, family):
            return plain  # the solver would only approach it, and lose the expert's zeros
        return model.fit(family, Counts.from_table(rows))


@dataclass(frozen=True)
class Blend(CellByCell):
    """Cell by cell, where each configuration also takes `sharing` rows from the logistic fit.

    With many, that is the logistic fit. With none, a table that is not additive stays as it is.
    """

    logistic: Logistic
    takes_sharing: ClassVar[bool] = True

    def fit(self) -> CPD:
        smooth = self.logistic.fit()
        lent = self._lent(self.expert.sharing) * smooth.table()
        cpd = self._table(self._rows().table(self.family.shape) + lent)
        worst = max(cpd.report, smooth.report, key=lambda report: report.residual)
        return cpd.with_report(replace(worst, model="blend"))

    def draws(
        self, fitted: CPD, sizes: Sequence[int], rng: np.random.Generator, observed: float
    ) -> Iterator[CPD]:
        rows, lent = self._rows(observed).table(self.family.shape), self._lent(self.expert.sharing)
        smooth = self.logistic.fit()
        factors = departure(fitted.table(), rows + lent * smooth.table())
        for batch in self.logistic.draws(smooth, sizes, rng, observed):
            yield dirichlet_batch(rows + lent * batch.table(), factors, batch.shape[0], rng)

    def left_out(self, sharings: Sequence[float]) -> np.ndarray:
        lent = np.array([self._at_counts(self._lent(sharing)) for sharing in sharings])
        return self._left_out(0.0, lent, self.logistic.left_out(()))

    @property
    def n_free(self) -> float:
        return math.sqrt(self.logistic.n_free * super().n_free)

    def _lent(self, sharing: float) -> np.ndarray:
        """What was not elicited has no other prior, so it takes a row a cell at least."""
        return np.where(self._is_elicited, sharing, max(sharing, self.family.child.size))


def _obeys(cpd: TableCPD, family: Family) -> bool:
    levels = list(range(family.child.size))
    return family.n_levels == len(levels) and all(
        cpd.proves_rise(position, list(range(parent.n_levels))[::sign], levels, False)
        for position, (parent, sign) in enumerate(zip(family.parents, family.signs, strict=True))
        if sign
    )
