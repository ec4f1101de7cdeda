"""What is asked of one node's table."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from bnlearn_clr._data.variable import Variable

MODELS = ("auto", "table", "monotone-table", "m1", "m1-ordered", "m2", "m2a", "m2b", "m3")
MARGINS = ("probability", "difference", "ratio")


@dataclass(frozen=True)
class Interaction:
    """Parents that act together. `levels` holds a code for each, or is None for all their levels.

    No parents at all stands for every interaction of every set of the node's parents.
    `sign` is 1 for a synergy, -1 for an anti-synergy and 0 for a term of either sign.
    """

    parents: tuple[str, ...]
    levels: tuple[int, ...] | None
    sign: int


@dataclass(frozen=True)
class Recipe:
    """How to fit a node, whichever parents it has.

    `signs` and the values of `margins` are keyed by parent name; a margin is (steps, curves), with
    steps in the order of the parent's levels. `prior` is a strength, or None for no prior.
    `keeps_ratios` asks for monotone likelihood ratios, which survive further evidence on the child.
    """

    model: str = "table"
    prior: float | None = 1.0
    signs: Mapping[str, int] = field(default_factory=dict)
    margins: Mapping[str, Mapping[str, np.ndarray]] = field(default_factory=dict)
    interactions: tuple[Interaction, ...] = ()
    keeps_ratios: bool = False


@dataclass(frozen=True)
class Family:
    child: Variable
    parents: tuple[Variable, ...]
    recipe: Recipe

    @property
    def shape(self) -> tuple[int, ...]:
        return (*(parent.size for parent in self.parents), self.child.size)

    @property
    def n_cells(self) -> int:
        return math.prod(self.shape)

    @property
    def signs(self) -> tuple[int, ...]:
        return tuple(self.recipe.signs.get(parent.name, 0) for parent in self.parents)

    @property
    def n_levels(self) -> int:
        """The child's states that the model covers. Under signs, a blank is fitted apart."""
        return self.child.n_levels if any(self.signs) else self.child.size

    def ranks(self, position: int) -> np.ndarray:
        """Each state's height in the direction of the parent's sign; -1 if it is in no order."""
        parent = self.parents[position]
        ranks = np.full(parent.size, -1)
        if sign := self.recipe.signs.get(parent.name, 0):
            ranks[: parent.n_levels] = np.arange(parent.n_levels)[::sign]
        return ranks

    def margin(self, kind: str, position: int) -> np.ndarray | None:
        """A parent's margin as (steps, curves), with steps in the direction of its sign."""
        name = self.parents[position].name
        margin = self.recipe.margins.get(kind, {}).get(name)
        return None if margin is None else margin[:: self.recipe.signs[name]]
