"""The fitted network as inner code sees it: nodes by number. `Network` is what users see."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from bnlearn_clr._core.messages import advice, unknown
from bnlearn_clr._cpd_factory.family import Family, NodeSpec
from bnlearn_clr._data.variable import Variable
from bnlearn_clr._network.factors import Factors
from bnlearn_clr._network.inference.engine import Engine
from bnlearn_clr._network.node import Node
from bnlearn_clr._network.provenance import Provenance


@dataclass(frozen=True, eq=False)
class BayesNet:
    """The `nodes` are sorted by name, but that a `hidden` one is last.

    There is a `provenance` if each table was fitted to its own family's counts. There are `factors`
    if the tables were derived from them, which take far less room.
    """

    nodes: tuple[Node, ...]
    provenance: Provenance | None = None
    factors: Factors | None = None

    def __reduce__(self) -> tuple:
        return BayesNet, (self.nodes, self.provenance, self.factors)

    @cached_property
    def variables(self) -> tuple[Variable, ...]:
        return tuple(node.variable for node in self.nodes)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(variable.name for variable in self.variables)

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.names)}

    @property
    def hidden(self) -> int | None:
        return len(self.nodes) - 1 if self.variables[-1].hidden else None

    @property
    def visible(self) -> tuple[Variable, ...]:
        return self.variables[: self.hidden]

    @cached_property
    def engine(self) -> Engine:
        return Engine([node.parents for node in self.nodes], [node.cpd for node in self.nodes])

    def node(self, name: str) -> Node:
        if not isinstance(name, str):
            raise TypeError(f"Give the name of one node, as a string, not {name!r}.")
        if name not in self.numbers:
            raise unknown("node", name, self.numbers)
        return self.nodes[self.numbers[name]]

    def parents(self, node: Node) -> list[Variable]:
        return [self.variables[parent] for parent in node.parents]

    def family(self, node: Node, spec: NodeSpec) -> Family:
        return Family(node.variable, tuple(self.parents(node)), spec)

    def with_hidden(self, codes: np.ndarray) -> np.ndarray:
        """Add any hidden node's codes to the others', for a question about the class.

        A complete row has the same posterior in each of its states, so it need not be summed out.
        """
        if self.hidden is None:
            return codes
        return np.vstack([codes, np.minimum(codes.min(axis=0), 0)])

    def posterior(self, codes: np.ndarray, target: int) -> np.ndarray:
        """Map codes (nodes, rows) to probabilities (rows, states)."""
        scores = self.engine.log_scores(codes, target)
        top = scores.max(axis=1, keepdims=True)
        if not np.isfinite(top).all():
            row = int(np.argmin(np.isfinite(top)))
            raise ValueError(
                f"Row {row} is impossible under every state of "
                f"{self.names[target]!r}, because the tables hold zeros. "
                + advice("If they were fitted with {prior}, fit with a prior.", prior=None)
            )
        weights = np.exp(scores - top)
        return weights / weights.sum(axis=1, keepdims=True)
