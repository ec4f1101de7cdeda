"""Judging what an expert's tables are worth, from how well they help to predict the rows.

Each node scores a grid of confidences and sharings by the leave-one-out likelihood of its rows.
A few rows say little about one table, so the nodes' values scatter about a pair that they all
share, and each takes the mean of its posterior, in logarithms.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from bnlearn_clr._cpd_factory.combining import combination
from bnlearn_clr._cpd_factory.cpd import normalized
from bnlearn_clr._cpd_factory.family import Elicited, Family, NodeSpec
from bnlearn_clr._data.data import Counts

_LEAST_PROBABILITY = 1e-9  # a lone row that the expert rules out is ruled out at any confidence
_ODD_FRACTION = 0.03  # of tables; without it, one bad table would discredit the expert's others


@dataclass(frozen=True)
class _Grid:
    """A grid of positive `values`, and a prior on it, in natural logarithms.

    The shared value is normal about `typical`, with the standard deviation `spread`. A node's value
    differs from it by a Laplace variable of scale `scatter`, or is odd, and may be anything.
    """

    values: np.ndarray
    typical: float
    spread: float
    scatter: float

    def shared(self) -> np.ndarray:
        return softmax(-((np.log(self.values / self.typical) / self.spread) ** 2) / 2)

    def given_shared(self, n_scored: int) -> np.ndarray:
        """P(a node's value | the shared one). A node that scored one value is tied to none."""
        if n_scored == 1:
            return np.ones((len(self.values), 1))
        near = softmax(-np.abs(np.log(self.values[:, None] / self.values)) / self.scatter, axis=1)
        return (1 - _ODD_FRACTION) * near + _ODD_FRACTION / len(self.values)


# Rows for each thing that the expert has said, and rows lent to each configuration. The priors were
# chosen on benchmarks/expert.py, whose cases call for nearly every value of both grids.
_WORTH = _Grid(3.0 ** np.arange(-1, 7), typical=20.0, spread=2.0, scatter=0.4)
_SHARING = _Grid(4.0 ** np.arange(-1, 6), typical=64.0, spread=2.0, scatter=0.7)


@dataclass(frozen=True)
class _NodeLikelihood:
    """A node's `likelihood` (confidences, sharings), scaled to a largest entry of 1."""

    confidences: np.ndarray
    sharings: np.ndarray
    likelihood: np.ndarray

    @classmethod
    def of(cls, family: Family, expert: Elicited, counts: Counts) -> "_NodeLikelihood":
        way, has_rows = combination(family, expert, counts), counts.weights.any()
        confidences = way.n_free * _WORTH.values if expert.is_judged else [expert.confidence]
        # With no rows, nothing speaks against the table as the expert gave it.
        sharings = _SHARING.values if way.takes_sharing and has_rows else np.zeros(1)
        logs = np.zeros((len(confidences), len(sharings)))
        for by_sharing, confidence in zip(logs, confidences, strict=True):
            if has_rows and logs.size > 1:
                tried = combination(family, replace(expert, confidence=confidence), counts)
                probabilities = np.maximum(tried.left_out(list(sharings)), _LEAST_PROBABILITY)
                by_sharing[:] = (counts.weights * np.log(probabilities)).sum(axis=(-2, -1))
        return cls(np.array(confidences), sharings, np.exp(logs - logs.max()))

    def priors(self) -> tuple[np.ndarray, np.ndarray]:
        return _WORTH.given_shared(len(self.confidences)), _SHARING.given_shared(len(self.sharings))

    def evidence(self) -> np.ndarray:
        """The likelihood of each shared pair."""
        worth, sharing = self.priors()
        return worth @ self.likelihood @ sharing.T

    def judged(self, expert: Elicited, shared: np.ndarray) -> Elicited:
        """`shared` is the posterior of the shared pair, given every node's rows."""
        worth, sharing = self.priors()
        posterior = self.likelihood * (worth.T @ (shared / self.evidence()) @ sharing)
        return replace(
            expert,
            confidence=_geometric_mean(self.confidences, posterior.sum(axis=1)),
            sharing=_geometric_mean(self.sharings, posterior.sum(axis=0)),
        )


def judged_specs(families: Sequence[Family], observed: Sequence[Counts]) -> list[NodeSpec]:
    """Each family's spec, with its expert's table judged by the rows that show the whole family.

    EM's expected counts would not do: they agree with whichever tables made them.
    """
    specs = [family.spec for family in families]
    experts = {node: spec.expert for node, spec in enumerate(specs) if spec.expert}
    scores = {
        node: _NodeLikelihood.of(families[node], e, observed[node]) for node, e in experts.items()
    }
    logs = np.log(np.outer(_WORTH.shared(), _SHARING.shared()))
    shared = softmax(sum((np.log(score.evidence()) for score in scores.values()), logs))
    for node, score in scores.items():
        specs[node] = replace(specs[node], expert=score.judged(experts[node], shared))
    return specs


def _geometric_mean(values: np.ndarray, weights: np.ndarray) -> float:
    return float(np.prod(values ** normalized(weights)))
