"""The posterior of the same rows under many sets of tables."""

import math
from collections.abc import Sequence

import numpy as np

from bnlearn_clr._cpd_factory.cpd import CPD, normalized
from bnlearn_clr._network.bayes_net import BayesNet
from bnlearn_clr._network.inference.engine import log_factor
from bnlearn_clr._network.inference.exact import PackedNetwork

_WIDEST_TABLE = 2**11  # a logistic node of this many cells is cheap to write out for every draw
_MOST_AXES = 32
COMPLETIONS = 32
_SMALLEST = 1e-300


class Rescorer:
    """Blanks are summed out exactly under each set of tables, except in a wide logistic family.

    Those are filled in a few ways, once, and the ways keep the weights that the fitted network
    gives them. What that misses of the fitted `shares` is put back as a factor on every answer.
    """

    def __init__(
        self, network: BayesNet, target: int, codes: np.ndarray, shares: np.ndarray
    ) -> None:
        nodes, self.target = network.nodes, target
        fitted = [node.cpd for node in nodes]
        self.families = [(*node.parents, v) for v, node in enumerate(nodes)]
        self.wide = [v for v, cpd in enumerate(fitted) if is_wide(cpd)]
        sizes, parents = [node.variable.size for node in nodes], [node.parents for node in nodes]
        self.tables = PackedNetwork(sizes, parents, self._written(fitted))
        self.codes, self.starts, self.weights = self._completed(network, codes)
        holders = {v for v, family in enumerate(self.families) if target in family}
        self.wide_holders = sorted(holders.intersection(self.wide))
        self.needed = holders if self.codes.min() >= 0 else set(range(len(nodes)))
        """The nodes whose tables bear on some answer."""
        self.correction = np.maximum(shares, _SMALLEST) / self._mixed(fitted)

    def shares(self, cpds: Sequence[CPD]) -> np.ndarray:
        """Return P(target | row) under these tables, as (rows, states)."""
        return normalized(self._mixed(cpds) * self.correction)

    def _mixed(self, cpds: Sequence[CPD]) -> np.ndarray:
        self.tables = self.tables.refilled(self._written(cpds))
        scores = self.tables.log_scores(self.codes, self.target)
        scores += self._factors(cpds, self.wide_holders, self.codes)
        # With no prior, one completion of a possible row may be impossible.
        scores = np.maximum(scores.T, -1e300, order="C")
        shares = np.exp(scores - scores.max(axis=0))
        shares *= self.weights / shares.sum(axis=0)
        return np.maximum(np.add.reduceat(shares, self.starts, axis=1).T, _SMALLEST)

    def _written(self, cpds: Sequence[CPD]) -> list[np.ndarray | None]:
        return [None if v in self.wide else cpd.table() for v, cpd in enumerate(cpds)]

    def _factors(
        self, cpds: Sequence[CPD], nodes: list[int], codes: np.ndarray
    ) -> np.ndarray | int:
        return sum(log_factor(cpds[v], self.families[v], codes, self.target) for v in nodes)

    def _completed(self, network: BayesNet, codes: np.ndarray) -> tuple[np.ndarray, ...]:
        """Return the filled rows, where each given row's begin, and their importance weights."""
        members = sorted({u for v in self.wide for u in self.families[v]} - {self.target})
        copies = np.where((codes[members] < 0).any(axis=0), COMPLETIONS, 1)
        filled, starts = np.repeat(codes, copies, axis=1), np.cumsum(copies) - copies
        if copies.max() == 1:
            return filled, starts, np.ones(len(copies))
        turn, logs = np.arange(copies.sum()) - starts.repeat(copies), np.zeros(copies.sum())
        for node in members:
            blank = filled[node] < 0
            states, chances = network.engine.propose(node, COMPLETIONS, np.random.default_rng(node))
            filled[node, blank] = states[turn[blank]]
            logs[blank] -= np.log(chances)[turn[blank]]
        joint = self.tables.log_joint(filled, self.target)
        joint += self._factors([node.cpd for node in network.nodes], self.wide, filled)
        logs = np.maximum(logs + np.logaddexp.reduce(joint, axis=1), -1e300)
        weights = np.exp(logs - np.maximum.reduceat(logs, starts).repeat(copies))
        return filled, starts, weights / np.add.reduceat(weights, starts).repeat(copies)


def is_wide(cpd: CPD) -> bool:
    large = math.prod(cpd.shape) > _WIDEST_TABLE or len(cpd.shape) > _MOST_AXES
    return large and not cpd.is_tabular
