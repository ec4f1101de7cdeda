"""A classifier as an intercept, an effect for each column, and the interactions that it has."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from bnlearn_clr._data.variable import Variable
from bnlearn_clr._explain.purify import Purifier
from bnlearn_clr._explain.tallies import Tallies
from bnlearn_clr._terms.scores import ClassScores, Nodes


@dataclass(frozen=True)
class Term:
    """`rows` has an axis for each of the `nodes`. `table` has one more, for the logits."""

    name: str
    nodes: Nodes
    variables: tuple[Variable, ...]
    table: np.ndarray
    rows: np.ndarray

    def at(self, codes: np.ndarray) -> np.ndarray:
        """Map codes (nodes, rows) to (rows, logits). A row with a blank here gets 0, the mean."""
        own = codes[list(self.nodes)]
        return self.table[tuple(own)] * (own.min(axis=0, initial=0) >= 0)[:, None] + 0.0


@dataclass(frozen=True)
class Terms:
    """On a complete row, the logits of `scores` are the sum of all the terms.

    There is a main effect for every input column, in their order. Interactions are strongest first.
    """

    scores: ClassScores
    intercept: Term
    mains: tuple[Term, ...]
    interactions: tuple[Term, ...]

    @classmethod
    def of(cls, scores: ClassScores, tallies: Tallies, columns: Sequence[str]) -> Self:
        network, raw, purifier = scores.network, scores.tables(), Purifier(scores, tallies)
        pure, n_logits, taken = purifier(raw), next(iter(raw.values())).shape[-1], set(columns)

        def term(name: str, nodes: Nodes, rows: np.ndarray) -> Term:
            table = pure.get(nodes, np.zeros((*rows.shape, n_logits)))
            table.flags.writeable = rows.flags.writeable = False
            return Term(name, nodes, tuple(network.nodes[v].variable for v in nodes), table, rows)

        def interaction(nodes: Nodes) -> Term:
            name = claim(" * ".join(network.names[v] for v in nodes), taken)
            return term(name, nodes, purifier.count(nodes))

        mains = {name: (network.numbers[name],) for name in columns}
        interactions = [interaction(nodes) for nodes in sorted(pure) if len(nodes) > 1]
        return cls(
            scores,
            term(claim("intercept", taken), (), purifier.count(())),
            tuple(term(name, nodes, purifier.count(nodes)) for name, nodes in mains.items()),
            tuple(sorted(interactions, key=lambda own: -_total_size(own))),
        )

    @property
    def all(self) -> tuple[Term, ...]:
        return (self.intercept, *self.mains, *self.interactions)

    @property
    def active(self) -> list[Term]:
        """The main effects and interactions that are not 0 everywhere."""
        return [term for term in (*self.mains, *self.interactions) if term.table.any()]

    def strength(self, term: Term) -> float:
        """The mean size of a term's entry, over the training rows and the logits."""
        return _total_size(term) / (float(self.intercept.rows) or 1.0)

    def importances(self) -> np.ndarray:
        """Each column's share of the terms' strengths. An interaction's is split equally."""
        sizes = np.zeros(len(self.scores.network.names))
        for term in self.active:
            sizes[list(term.nodes)] += self.strength(term) / len(term.nodes)
        return sizes[[term.nodes[0] for term in self.mains]] / (sizes.sum() or 1.0)


def claim(name: str, taken: set[str]) -> str:
    """Return the name, in as many brackets as make it new, and add it to those taken."""
    while name in taken:
        name = f"({name})"
    taken.add(name)
    return name


def _total_size(term: Term) -> float:
    return float(np.vdot(term.rows, np.abs(term.table).mean(axis=-1)))
