"""What a table model is, and what those that need a solver share."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from scipy.linalg import block_diag
from scipy.special import expit

from bnlearn_clr._core.messages import InputError, SignError, listing
from bnlearn_clr._core.solvers.laplace import LocalExpansion
from bnlearn_clr._core.solvers.report import Report
from bnlearn_clr._cpd_factory.batches import logistic_batch
from bnlearn_clr._cpd_factory.counts import reweighted
from bnlearn_clr._cpd_factory.cpd import CPD
from bnlearn_clr._cpd_factory.family import Family, NodeSpec
from bnlearn_clr._cpd_factory.logistic_cpd import LogisticCPD
from bnlearn_clr._cpd_factory.models import splitting
from bnlearn_clr._cpd_factory.models.design import Design
from bnlearn_clr._cpd_factory.withheld import is_whole
from bnlearn_clr._data.data import Counts

_MOST_WEIGHT = 1e6
_MOST_AXES = 48
_NUDGE = 1e-4  # in standard deviations, for a derivative by differences
_MOST_LEVERAGE = 0.9
_FEW_STEPS = 6


@dataclass(frozen=True)
class TableModel(ABC):
    """A way from a family's counts to its CPD. The class attributes say what it can honour."""

    name: str
    takes_signs: ClassVar[bool] = False
    takes_interactions: ClassVar[bool] = False
    takes_margins: ClassVar[tuple[str, ...]] = ()
    takes_likelihood_ratio: ClassVar[bool] = False
    most_cells: ClassVar[float] = math.inf
    """The largest table that a search may propose."""

    @abstractmethod
    def fit(self, family: Family, counts: Counts) -> CPD: ...

    def n_parameters(self, family: Family) -> int:
        return (family.child.size - 1) * math.prod(family.shape[:-1])

    def resolve(self, family: Family, n_rows: float) -> tuple["TableModel", Family]:
        """The model that really serves this family, and the family as that model is to see it."""
        return self, family

    def check(self, node: str, spec: NodeSpec) -> None:
        """Refuse what this model cannot honour, whichever parents the node gets."""
        if spec.signs and not self.takes_signs:
            raise SignError(
                f"A frequency table cannot honour the sign of {listing(spec.signs)} on {node!r}. "
                "Use 'auto', 'monotone-table' or a logistic model such as 'm3' instead of "
                f"{self.name!r}."
            )
        remedy = f"Give {node!r} 'm2', 'm2b' or 'm3'."
        if spec.interactions and not self.takes_interactions:
            raise InputError(f"{self.name!r} takes no interactions. {remedy}", "interactions")
        for kind in spec.margins:
            if kind not in self.takes_margins:
                message = f"{self.name!r} cannot combine with a {kind} margin. {remedy}"
                raise InputError(message, "margin")


class SolvedModel(TableModel):
    """A model whose table an optimiser finds."""

    takes_signs = True

    @abstractmethod
    def solve(self, family: Family, counts: Counts) -> CPD:
        """The `counts` are those of the child's levels alone."""

    def fit(self, family: Family, counts: Counts) -> CPD:
        scaled, levels, _ = _rescaled(family, counts)
        return _with_outside(self.solve(scaled, levels), family, counts)


@dataclass(frozen=True)
class Optimum:
    """Fitted variables, the coefficients that any variables give, and the loss around the fit.

    `coefficients` maps (..., variables) to (..., logits, columns of the `design`). The `expansions`
    cover the variables in order, and are taken to be independent of one another.
    """

    design: Design
    cumulative: bool
    report: Report
    point: np.ndarray
    coefficients: Callable[[np.ndarray], np.ndarray]
    expansions: Callable[[], Iterable[LocalExpansion]]

    def cpd(self) -> LogisticCPD:
        family, by_logit = self.design.family, self.coefficients(self.point)
        shape, terms = (*family.shape[:-1], family.n_levels), self.design.terms(by_logit)
        return LogisticCPD(shape, self.cumulative, by_logit[:, 0].copy(), terms, self.report)


class LogisticModel(SolvedModel):
    """A model with few enough variables for their posterior to be nearly normal."""

    @abstractmethod
    def optimum(self, family: Family, counts: Counts) -> Optimum: ...

    def solve(self, family: Family, counts: Counts) -> CPD:
        return self.optimum(family, counts).cpd()

    def draws(
        self,
        family: Family,
        counts: Counts,
        fitted: LogisticCPD,
        sizes: Sequence[int],
        rng: np.random.Generator,
        certain: Counts | None = None,
    ) -> Iterator[CPD]:
        """Yield batches from Laplace's approximation to the posterior, within the constraints.

        If only some of the counts are `certain`, the draws spread as widely as those would give.
        """
        design, n_draws = Design(family), sum(sizes)
        if whole := splitting.splittable(family, counts):
            found = (
                self._drawn(part, held(counts), certain and held(certain), n_draws, rng)
                for part, held in splitting.parts(design, whole)
            )
            drawn = whole.mode + splitting.joined([each - mode for mode, each in found], whole)
        else:
            drawn = self._drawn(family, counts, certain, n_draws, rng)[1]
        for by_logit in np.split(drawn, np.cumsum(sizes)[:-1]):
            yield logistic_batch(fitted, by_logit[..., 0], design.terms(by_logit))

    def left_out(self, family: Family, counts: Counts, configurations: np.ndarray) -> np.ndarray:
        """P(state | parents) as (configurations, states), each as if fitted without one such row.

        One Newton step lowers logit p by v / (1 - p) / (1 - h). Here v is the variance of log p
        under the inverse Hessian, and the leverage h is its mean, for each free probability.
        The constraints are left out: they narrow the posterior far more than they hold the optimum.
        """
        optimum, parts = self._posterior(family, counts)

        def probabilities(step: np.ndarray | float) -> np.ndarray:
            moved = replace(optimum, point=optimum.point + step).cpd()
            cpd = _with_outside(moved, family, counts)
            return np.maximum(cpd.probabilities(configurations.T), 1e-300)

        fitted, axes = probabilities(0.0), block_diag(*(part.axes(_MOST_AXES) for part in parts))
        variance = sum(
            (np.log(probabilities(_NUDGE * axis) / fitted) / _NUDGE) ** 2 for axis in axes
        )
        leverage = (fitted * variance).sum(axis=1, keepdims=True) / (family.n_levels - 1)
        rest = np.maximum(1 - fitted, 1e-12)
        fall = variance / rest / (1 - np.minimum(leverage, _MOST_LEVERAGE))
        return expit(np.log(fitted / rest) - fall)

    def _drawn(
        self,
        family: Family,
        counts: Counts,
        certain: Counts | None,
        n: int,
        rng: np.random.Generator,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The optimum's coefficients (logits, columns), and `n` draws of them."""
        optimum, parts = self._posterior(family, counts)
        if certain is not None:
            parts = self._posterior(family, certain)[1]
        steps = np.hstack([part.steps(n, rng) for part in parts])
        if sum((family.whole or family).n_steps) > _FEW_STEPS:
            # A sign pushes each small step's mean up, and over many steps that adds up to a bias.
            steps -= steps.mean(axis=0)
        return optimum.coefficients(optimum.point), optimum.coefficients(optimum.point + steps)

    def _posterior(
        self, family: Family, counts: Counts
    ) -> tuple[Optimum, Iterator[LocalExpansion]]:
        scaled, levels, scale = _rescaled(family, counts)
        optimum = self.optimum(scaled, levels)
        return optimum, (part.times(scale) for part in optimum.expansions())


def _with_outside(cpd: CPD, family: Family, counts: Counts) -> CPD:
    """A signed child is blank or special at the same rates under every configuration, so its
    order is undisturbed."""
    if family.n_levels == family.child.size:
        return cpd
    totals = counts.totals + (family.spec.prior or 0)
    return cpd.with_outside(tuple((totals[family.n_levels :] / totals.sum()).tolist()))


def _rescaled(family: Family, counts: Counts) -> tuple[Family, Counts, float]:
    """Scale the rows and the prior alike, into the range that the ridge and tolerances suit.

    That leaves the optimum where it is. Returns the counts of the levels, and their divisor.
    """
    strength, weights = family.spec.prior or 0, counts.weights
    largest = max((weights if is_whole(counts) else counts.totals).max(initial=0), strength)
    total = counts.totals.sum() + strength
    scale = max(min(largest, 1.0), total / _MOST_WEIGHT)
    levels = np.ascontiguousarray(weights[:, : family.n_levels])
    if scale in (0, 1):
        return family, reweighted(counts, levels, 1.0), 1.0
    spec = replace(family.spec, prior=float(strength / scale) or None)
    return replace(family, spec=spec), reweighted(counts, levels / scale, 1 / scale), scale
