"""What a classifier keeps in order to explain itself. The work waits until someone asks."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bnlearn_clr._explain.purify import Purifier
from bnlearn_clr._explain.tallies import Tallies
from bnlearn_clr._explain.terms import Terms
from bnlearn_clr._terms.scores import ClassScores, Tables
from bnlearn_clr._terms.uncertainty import Uncertainty


@dataclass(frozen=True)
class Explainer:
    """`columns` are the input columns, in their order. No `uncertainty` means no intervals."""

    scores: ClassScores
    columns: tuple[str, ...]
    tallies: Tallies
    uncertainty: Uncertainty | None

    @cached_property
    def terms(self) -> Terms:
        return Terms.of(self.scores, self.tallies, self.columns)

    @cached_property
    def standard_errors(self) -> Tables | None:
        """For each cell of each term, the root mean square of the draws' departures from it."""
        if self.uncertainty is None:
            return None
        squares = {term.nodes: np.zeros(term.table.shape) for term in self.terms.all}
        purifier, n_draws = Purifier(self.scores, self.tallies), 0
        for batch in self.uncertainty.departures(self.scores):
            size = next(iter(batch.values())).shape[-2]
            pure = purifier({key: own.reshape(*own.shape[:-2], -1) for key, own in batch.items()})
            for nodes in squares.keys() & pure.keys():
                draws = pure[nodes].reshape(*pure[nodes].shape[:-1], size, -1)
                squares[nodes] += (draws**2).sum(axis=-2)
            n_draws += size
        return {nodes: np.sqrt(own / n_draws) for nodes, own in squares.items()}
