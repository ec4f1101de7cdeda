"""Intervals for tables that each rest on their own family's counts."""

import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from bnlearn_clr._cpd_factory.cpd import CPD
from bnlearn_clr._cpd_factory.family import NodeSpec
from bnlearn_clr._data.data import Data
from bnlearn_clr._network.bayes_net import BayesNet
from bnlearn_clr._network.inference.rescoring import Rescorer
from bnlearn_clr._network.learning.spec_records import from_record, is_amount, to_record
from bnlearn_clr._network.records import require
from bnlearn_clr._terms.scores import ClassScores, Tables

_DRAWS = 1_000  # each end of a 90% interval is then good to about 2% of its width
_SPREAD_DRAWS = 300  # a standard error is then good to about 4%
_BATCH_CELLS = 2**24


@dataclass(frozen=True)
class LocalUncertainty:
    """Draws whole networks from their tables' posteriors, and takes quantiles of their answers.

    The counts are in the network, so this holds only what the factory was asked.
    """

    specs: tuple[NodeSpec, ...]
    smoothing: float
    class_prior_given: bool
    kind: ClassVar[str] = "local"

    def bounds(
        self, network: BayesNet, target: int, codes: np.ndarray, shares: np.ndarray, level: float
    ) -> tuple[np.ndarray, np.ndarray]:
        ends, size = np.empty((2, *shares.shape)), max(_BATCH_CELLS // _DRAWS // shares.shape[1], 1)
        for first in range(0, len(shares), size):
            at = slice(first, first + size)
            rescorer = Rescorer(network, target, codes[:, at], shares[at])
            answers = np.empty((*shares[at].shape, _DRAWS))
            for number, cpds in enumerate(self.draws(network, target, rescorer.needed, _DRAWS)):
                answers[..., number] = rescorer.shares(cpds)
            tails = [(1 - level) / 2, (1 + level) / 2]
            ends[:, at] = np.quantile(answers, tails, axis=-1, overwrite_input=True)
        return ends[0], ends[1]

    def departures(self, scores: ClassScores) -> Iterator[Tables]:
        fitted = scores.tables()
        size = 1 + _BATCH_CELLS // 16 // sum(table.size for table in fitted.values())
        draws = self.draws(scores.network, scores.target, set(scores.holders), _SPREAD_DRAWS)
        while batch := [scores.tables(cpds) for cpds in itertools.islice(draws, size)]:
            yield {
                nodes: np.stack([own[nodes] - table for own in batch], axis=-2)
                for nodes, table in fitted.items()
            }

    def draws(
        self, network: BayesNet, target: int, needed: set[int], n_draws: int
    ) -> Iterator[tuple[CPD, ...]]:
        """Yield a CPD for every node: a draw for those `needed`, and else the fitted one."""
        from bnlearn_clr._cpd_factory.factory import Factory  # loading a model needs no solver
        from bnlearn_clr._network.learning.draws import factory_draws

        variables = [node.variable for node in network.nodes]
        factory = Factory(Data.without_rows(variables), self.specs, self.smoothing, backoff=target)
        if self.class_prior_given and not network.nodes[target].parents:
            needed = needed - {target}  # its table is the class prior itself
        return factory_draws(factory, network, needed, n_draws)

    def record(self) -> dict[str, Any]:
        return {
            "kind": self.kind,
            "specs": [to_record(spec) for spec in self.specs],
            "smoothing": self.smoothing,
            "class_prior_given": self.class_prior_given,
        }

    @classmethod
    def from_record(cls, record: Mapping[str, Any], network: BayesNet, target: int) -> Self:
        smoothing, given = record["smoothing"], record["class_prior_given"]
        sound = is_amount(smoothing) and isinstance(given, bool)
        require(sound and len(record["specs"]) == len(network.names), "its uncertainty")
        pairs = zip(record["specs"], network.nodes, strict=True)
        return cls(
            tuple(from_record(spec, node, network) for spec, node in pairs), smoothing, given
        )
