"""Summing out a logistic node's blank parents where they are independent, as in a CLRClassifier.

The blanks then only add random amounts to the logits, and no row need be filled in. If the node's
probabilities are linear in one expit for each curve, a Fourier series gives their exact means.
Any other node's are means over the completions, which `odds.py` finds from the logits alone.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from bnlearn_clr._core.graph import Parents
from bnlearn_clr._cpd_factory.cpd import CPD
from bnlearn_clr._cpd_factory.logistic_cpd import LogisticCPD, LogitTerm
from bnlearn_clr._network.inference.mixtures import RandomLogits
from bnlearn_clr._network.inference.odds import OddsSum
from bnlearn_clr._network.inference.series import ExpitSeries

_BLOCK_CELLS = 2**20
_SMALLEST = 1e-300


@dataclass(frozen=True)
class IndependentParents:
    """`groups` are the intercept and then the terms, whose `parents` are node numbers here.

    `priors` are the parents' tables.
    """

    child: int
    n_states: int
    groups: Sequence[LogitTerm]
    priors: Mapping[int, np.ndarray]
    method: ExpitSeries | OddsSum

    @classmethod
    def of(cls, parents: Sequence[Parents], cpds: Sequence[CPD], child: int) -> Self | None:
        """None unless logits govern every state, and each parent has one term and no other arc."""
        cpd, nodes = cpds[child], parents[child]
        linked = {u for v, above in enumerate(parents) if above and v != child for u in (*above, v)}
        if not isinstance(cpd, LogisticCPD) or linked.intersection(nodes):
            return None
        n_states, priors = cpd.shape[-1], {node: cpds[node].table() for node in nodes}
        tilt = np.ones(n_states) if cpd.tilt is None else cpd.tilt
        if n_states < 2 or cpd.outside_probabilities or not tilt.all():
            return None
        if sorted(place for term in cpd.terms for place in term.parents) != [*range(len(nodes))]:
            return None
        groups = [LogitTerm((), cpd.intercept)] + [
            LogitTerm(tuple(nodes[place] for place in term.parents), term.values)
            for term in cpd.terms
        ]
        if (curves := _curves(cpd, groups)) and (series := ExpitSeries.over(curves)):
            return cls(child, n_states, curves, priors, series)
        if OddsSum.can_hold(groups, cpd.cumulative):
            odds = OddsSum(cpd.cumulative, tilt, priors, len(parents))
            return cls(child, n_states, groups, priors, odds)
        return None

    def probabilities(self, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Map codes (nodes, rows) to the child's (rows, states), and a mask of the rows sampled."""
        found = np.empty((codes.shape[1], self.n_states))
        sampled, size = np.zeros(len(found), bool), 1 + _BLOCK_CELLS // len(codes)
        for first in range(0, len(found), size):
            at = slice(first, first + size)
            logits = RandomLogits.of(self.groups, self.priors, codes[:, at])
            found[at], sampled[at] = self.method.probabilities(logits)
        return np.maximum(found, _SMALLEST), sampled


def _curves(cpd: LogisticCPD, groups: list[LogitTerm]) -> list[LogitTerm]:
    """The groups' parts of the logit of each P(child > j), or nothing if that is no sum."""
    if cpd.shape[-1] > 2:
        return groups if cpd.cumulative and cpd.tilt is None else []
    if not cpd.cumulative:
        groups = [LogitTerm(group.parents, np.diff(group.values)) for group in groups]
    shift = 0.0 if cpd.tilt is None else np.diff(np.log(cpd.tilt))
    return [LogitTerm((), groups[0].values + shift), *groups[1:]]
