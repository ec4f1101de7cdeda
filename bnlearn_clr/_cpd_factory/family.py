"""What is asked of one node's table."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from bnlearn_clr._data.data import Counts
from bnlearn_clr._data.knowledge.interactions import Interaction
from bnlearn_clr._data.variable import Variable


@dataclass(frozen=True)
class NumberPrior:
    """A finely binned parent's effect, in logits, is a line plus a random walk.

    The first is `line` (by bin) times a standard normal. The second has the standard deviation
    `walk` over the whole way from 0 to 1, along which the bins lie at these `heights`.
    """

    line: np.ndarray
    heights: np.ndarray
    walk: float


@dataclass(frozen=True)
class Elicited:
    """An expert's probabilities for some parent configurations, and what they are worth.

    `probabilities` has no column for a last state that the expert lacks, such as a blank.
    `confidence` is in rows, and infinite for a fixed table. If it `is_judged`, the rows set it.
    They always set `sharing`: how many rows each configuration of a blend takes from the logistic
    fit. It `was_refuted` if rows that are no longer held clearly disagreed with it.
    """

    probabilities: Counts
    confidence: float
    is_judged: bool = False
    replaces_prior: bool = True
    sharing: float = 0.0
    was_refuted: bool = False

    @property
    def is_fixed(self) -> bool:
        return self.confidence == math.inf


@dataclass(frozen=True)
class NodeSpec:
    """How to fit a node, whichever parents it has.

    `signs` and the values of `margins` are keyed by parent name; a margin is (steps, curves), with
    steps in the order of the parent's levels. `prior` is a strength, or None for no prior.
    A `monotone_likelihood_ratio` makes the signs survive further evidence on the child.
    `numbers` are the priors of finely binned parents, by name. The blank of a parent in
    `mean_blanks` is expected to have the mean effect of its other states, under these shares of
    them. An `expert` ties the spec to the parents that the table was elicited for.
    """

    model: str = "table"
    prior: float | None = 1.0
    signs: Mapping[str, int] = field(default_factory=dict)
    margins: Mapping[str, Mapping[str, np.ndarray]] = field(default_factory=dict)
    interactions: tuple[Interaction, ...] = ()
    monotone_likelihood_ratio: bool = False
    numbers: Mapping[str, NumberPrior] = field(default_factory=dict)
    mean_blanks: Mapping[str, np.ndarray] = field(default_factory=dict)
    expert: Elicited | None = None


@dataclass(frozen=True)
class Family:
    """If it has only some parents of a `whole` family, they keep the prior that they have there."""

    child: Variable
    parents: tuple[Variable, ...]
    spec: NodeSpec
    whole: "Family | None" = None

    @property
    def shape(self) -> tuple[int, ...]:
        return (*(parent.size for parent in self.parents), self.child.size)

    @property
    def n_cells(self) -> int:
        return math.prod(self.shape)

    @property
    def is_wholly_elicited(self) -> bool:
        n_elicited = len(self.spec.expert.probabilities.configurations) if self.spec.expert else 0
        return n_elicited == math.prod(self.shape[:-1])

    @cached_property
    def signs(self) -> tuple[int, ...]:
        return tuple(self.spec.signs.get(parent.name, 0) for parent in self.parents)

    @property
    def n_levels(self) -> int:
        """The child's states that the model covers. Under signs, only those in its order."""
        return self.child.n_levels if any(self.signs) else self.child.size

    @property
    def n_steps(self) -> list[int]:
        """The steps from level to level of each signed parent."""
        pairs = zip(self.parents, self.signs, strict=True)
        return [max(parent.n_levels - 1, 0) for parent, sign in pairs if sign]

    def ranks(self, position: int) -> np.ndarray:
        """Each state's height in the direction of the parent's sign; -1 if it is in no order."""
        parent = self.parents[position]
        ranks = np.full(parent.size, -1)
        if sign := self.spec.signs.get(parent.name, 0):
            ranks[: parent.n_levels] = np.arange(parent.n_levels)[::sign]
        return ranks

    def margin(self, kind: str, position: int) -> np.ndarray | None:
        """A parent's margin as (steps, curves), with steps in the direction of its sign."""
        name = self.parents[position].name
        margin = self.spec.margins.get(kind, {}).get(name)
        return None if margin is None else margin[:: self.spec.signs[name]]
