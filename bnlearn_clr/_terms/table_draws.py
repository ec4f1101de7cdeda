"""Intervals for a classifier whose tables each rest on their own family's counts."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bnlearn_clr._network import draws
from bnlearn_clr._network.bayes_net import BayesNet
from bnlearn_clr._network.draws import equal_tails, table_draws
from bnlearn_clr._network.inference.rescoring import Rescorer
from bnlearn_clr._terms.families import family_terms, holders
from bnlearn_clr._terms.model import TermModel, TermTables, summed

_SPREAD_DRAWS = 300  # a standard error is then good to about 4%
_BATCH_CELLS = 2**24


@dataclass(frozen=True)
class TableDraws:
    """Draws whole networks from their tables' posteriors, and takes quantiles of their answers."""

    network: BayesNet

    def bounds(
        self,
        network: BayesNet,
        target: int,
        codes: np.ndarray,
        probabilities: np.ndarray,
        level: float,
    ) -> tuple[np.ndarray, np.ndarray]:
        ends = np.empty((2, *probabilities.shape))
        size = max(_BATCH_CELLS // draws.N_DRAWS // probabilities.shape[1], 1)
        for first in range(0, len(probabilities), size):
            at = slice(first, first + size)
            rescorer = Rescorer(network, target, codes[:, at], probabilities[at])
            drawn = map(rescorer.probabilities, table_draws(network, rescorer.needed))
            ends[:, at] = equal_tails(drawn, probabilities[at], level)
        return ends[0], ends[1]

    def departures(self, model: TermModel) -> Iterator[TermTables]:
        network, fitted = self.network, model.tables()
        size = 1 + _BATCH_CELLS // 16 // sum(table.size for table in fitted.values())
        drawn_terms = (
            summed(family_terms(network, model.target, model.link, cpds))
            for cpds in table_draws(network, holders(network, model.target), _SPREAD_DRAWS)
        )
        while batch := list(itertools.islice(drawn_terms, size)):
            yield {
                nodes: np.stack([drawn[nodes] - table for drawn in batch], axis=-2)
                for nodes, table in fitted.items()
            }
