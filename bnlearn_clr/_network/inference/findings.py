"""Evidence, soft evidence and interventions, as plain evidence on a changed network."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import networkx as nx
import numpy as np

from bnlearn_clr._core.graph import Parents
from bnlearn_clr._cpd_factory.cpd import CPD, TableCPD, normalized, uniform


@dataclass(frozen=True)
class Findings:
    """`codes` has an entry per node, and holds the states of those observed and those `forced`.

    A node's `likelihoods` are at most 1.
    """

    codes: np.ndarray
    likelihoods: Mapping[int, np.ndarray]
    forced: frozenset[int]

    @property
    def are_plain(self) -> bool:
        return not (self.likelihoods or self.forced)

    def applied(
        self, parents: Sequence[Parents], cpds: Sequence[CPD]
    ) -> tuple[list[Parents], list[CPD], np.ndarray]:
        """Return the changed network, and the row to condition on.

        A forced node loses its parents. Soft evidence is an observed child that is added last.
        """
        parents, cpds, row = list(parents), list(cpds), self.codes.tolist()
        for node in self.forced:
            parents[node], cpds[node] = (), uniform(cpds[node].shape[-1])
        for node, likelihood in self.likelihoods.items():
            if not parents[node] and (weights := cpds[node].table() * likelihood).any():
                cpds[node] = TableCPD(normalized(weights))  # a child would end its independence
            else:
                parents.append((node,))
                cpds.append(TableCPD(np.column_stack([likelihood, 1 - likelihood])))
                row.append(0)
        return parents, cpds, np.array(row, np.int16)

    def requisite(self, parents: Sequence[Parents], asked: Sequence[int]) -> set[int]:
        """The nodes whose tables can bear on the posterior of those `asked`.

        Among the ancestors of the question, they are the families that unobserved nodes link to it.
        """
        arcs = {v: () if v in self.forced else above for v, above in enumerate(parents)}
        named = [*asked, *self.likelihoods, *np.flatnonzero(self.codes >= 0).tolist()]
        ancestors = [v for layer in nx.bfs_layers(nx.DiGraph(arcs), named) for v in layer]
        hidden = {v: [u for u in (*arcs[v], v) if self.codes[u] < 0] for v in ancestors}
        links = nx.utils.UnionFind()
        for members in hidden.values():
            links.union(*members)
        parts = {links[node] for node in asked}
        return {v for v, members in hidden.items() if members and links[members[0]] in parts}
