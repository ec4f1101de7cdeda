"""A change to the class's logits after the fit, and what it does to the class's table."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bnlearn_clr._core.graph import Parents
from bnlearn_clr._cpd_factory.cpd import CPD, TableCPD, normalized
from bnlearn_clr._cpd_factory.logistic_cpd import LogisticCPD, LogitTerm
from bnlearn_clr._network.factors import aligned
from bnlearn_clr._network.node import Node

SLOPE_SCALE = 0.5
"""The prior's standard deviation of the logarithm of a slope that is fitted to logits."""

_LOGITS, _DRAWS = -1, -2  # these axes, among those of nodes


@dataclass(frozen=True)
class Revision:
    """Logits z become z' = slope z + intercept + the entry of any `column` in `effects`.

    The truth may be (1 + s) z' + a, where (s, *a) is a standard normal vector times `doubt`.
    """

    slope: float
    intercept: np.ndarray
    doubt: np.ndarray
    column: int | None = None
    effects: np.ndarray | None = None

    def applied(self, cpd: CPD, parents: Parents) -> CPD:
        """To the table of a class that has no children."""
        return self._with_effects(_rescaled(cpd, self.slope, self.intercept), parents, 1)

    def undone(self, cpd: CPD, parents: Parents) -> CPD:
        cpd = self._with_effects(cpd, parents, -1)
        return _rescaled(cpd, 1 / self.slope, -self.intercept / self.slope)

    def drawn(self, batch: CPD, parents: Parents, rng: np.random.Generator) -> CPD:
        """Apply it to a batch of draws, each with its own error."""
        errors = rng.standard_normal((batch.shape[0], len(self.doubt))) @ self.doubt
        slopes = 1 + errors[:, 0]
        revised = _rescaled(batch, np.full(len(slopes), self.slope), self.intercept[None])
        revised = self._with_effects(revised, (_DRAWS, *parents), 1)
        return _rescaled(revised, slopes, errors[:, 1:])

    def _with_effects(self, cpd: CPD, parents: Parents, sign: int) -> CPD:
        if self.column is None or self.effects is None:
            return cpd
        effects, own = sign * _for(cpd, self.effects), (parents.index(self.column), _LOGITS)
        if not isinstance(cpd, LogisticCPD):
            return _table(cpd, _logs(cpd) + aligned(effects, own, (*range(len(parents)), _LOGITS)))
        terms = (
            replace(term, values=term.values + aligned(effects, own, (*term.parents, _LOGITS)))
            if own[0] in term.parents
            else term
            for term in cpd.terms
        )
        return replace(cpd, terms=tuple(terms))


def revised_draws(
    revisions: Sequence[Revision], node: Node, draw: Callable[[CPD], Iterator[CPD]]
) -> Iterator[CPD]:
    """`draw` gives batches around the table as it was fitted. Each goes through the revisions."""
    cpd, parents = node.cpd, node.parents
    for revision in reversed(revisions):
        cpd = revision.undone(cpd, parents)
    generators = [np.random.default_rng([step, 0, 1]) for step in range(len(revisions))]
    for batch in draw(cpd):
        for revision, rng in zip(revisions, generators, strict=True):
            batch = revision.drawn(batch, parents, rng)
        yield batch


def _rescaled(cpd: CPD, slope: float | np.ndarray, intercept: np.ndarray) -> CPD:
    """For a batch, the slope and the intercept have a first axis of draws."""
    intercept = _for(cpd, intercept)
    if not isinstance(cpd, LogisticCPD):
        between = tuple(range(intercept.ndim - 1, len(cpd.shape) - 1))
        return _table(cpd, (_logs(cpd).T * slope).T + np.expand_dims(intercept, between))
    if cpd.tilt is not None and not (cpd.cumulative and len(cpd.tilt) > 2):  # it is in the logits
        shift = np.diff(np.log(cpd.tilt)) if cpd.cumulative else np.log(cpd.tilt)
        intercept = intercept + np.multiply.outer(slope - 1, shift)
    terms = [LogitTerm(term.parents, (term.values.T * slope).T) for term in cpd.terms]
    if not np.ndim(slope):
        return replace(cpd, intercept=slope * cpd.intercept + intercept, terms=tuple(terms))
    terms[0] = replace(terms[0], values=terms[0].values + intercept)  # a batch's intercepts
    return replace(cpd, terms=tuple(terms))


def _for(cpd: CPD, logits: np.ndarray) -> np.ndarray:
    """Two classes have one logit, which a table or a softmax splits between them."""
    is_cumulative = isinstance(cpd, LogisticCPD) and cpd.cumulative
    return logits * [-0.5, 0.5] if cpd.shape[-1] == 2 and not is_cumulative else logits


def _logs(cpd: CPD) -> np.ndarray:
    return np.log(np.maximum(cpd.table(), 1e-300))


def _table(like: CPD, logs: np.ndarray) -> TableCPD:
    odds = np.exp(logs - logs.max(axis=-1, keepdims=True))
    return TableCPD(normalized(np.maximum(odds, 1e-300)), like.report)
