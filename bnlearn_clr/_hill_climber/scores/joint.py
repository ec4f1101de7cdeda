"""Scores of the joint distribution: likelihood, MDL and BDeu."""

import math
from dataclasses import dataclass

from scipy.special import gammaln, xlogy

from bnlearn_clr._core.graph import Parents
from bnlearn_clr._cpd_factory.factory import Factory
from bnlearn_clr._hill_climber.scores.criterion import Decomposable


class Likelihood(Decomposable):
    """The maximised likelihood; for a logistic node, that of the table it would really get."""

    def local(self, factory: Factory, child: int, parents: Parents) -> float:
        counts = factory.data.counts(child, parents)
        if factory.is_frequency(child):
            probabilities = counts.weights / counts.weights.sum(axis=1, keepdims=True)
        else:
            probabilities = factory.fit(child, parents, counts).probabilities(
                counts.configurations.T
            )
        return float(xlogy(counts.weights, probabilities).sum())


class MDL(Likelihood):
    def local(self, factory: Factory, child: int, parents: Parents) -> float:
        return super().local(factory, child, parents) + mdl_penalty(factory, child, parents)


def mdl_penalty(factory: Factory, child: int, parents: Parents) -> float:
    """-(m / 2) log n, for m free parameters and n rows."""
    return -mdl_price(factory) * factory.n_parameters(child, parents)


def mdl_price(factory: Factory) -> float:
    return math.log(max(factory.total, 1.0)) / 2


@dataclass(frozen=True)
class BDeu(Decomposable):
    equivalent_sample_size: float

    def local(self, factory: Factory, child: int, parents: Parents) -> float:
        counts = factory.data.counts(child, parents).weights
        per_configuration = self.equivalent_sample_size / math.prod(factory.data.shape(parents))
        per_cell = per_configuration / counts.shape[1]
        return float(
            (gammaln(counts + per_cell) - gammaln(per_cell)).sum()
            - (gammaln(counts.sum(axis=1) + per_configuration) - gammaln(per_configuration)).sum()
        )
