"""What a fit keeps in order to give intervals, and how a saved one is read back."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, Protocol

import numpy as np

from bnlearn_clr._network.bayes_net import BayesNet
from bnlearn_clr._terms.scores import ClassScores, Tables
from bnlearn_clr._terms.table_draws import LocalUncertainty
from bnlearn_clr._terms.term_draws import TermUncertainty


class Uncertainty(Protocol):
    def bounds(
        self, network: BayesNet, target: int, codes: np.ndarray, shares: np.ndarray, level: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the ends of equal-tailed intervals around the posterior `shares` of these codes.

        `codes` is (nodes, rows). The rest are (rows, states), in the target node's own order.
        A row gets the same answer on every call, and in any batch.
        """

    def departures(self, scores: ClassScores) -> Iterator[Tables]:
        """Yield batches of draws of the logits, less the fitted ones, as sums of tables.

        Each table has an axis of draws before that of the logits.
        """

    def record(self) -> dict[str, Any]:
        """Its fields in a saved model, with its `kind`."""


KINDS: dict[str, Callable[[Mapping[str, Any], BayesNet, int], Uncertainty]] = {
    LocalUncertainty.kind: LocalUncertainty.from_record,
    TermUncertainty.kind: TermUncertainty.from_record,
}
"""By kind, what checks a record against the network and its class node, and rebuilds it."""
