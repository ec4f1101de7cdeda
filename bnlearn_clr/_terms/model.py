"""The centre of every classifier: its logits as a sum of terms, with their uncertainty.

Effects, reasons, points, SQL and the calculator all read a `TermModel`. The default classifier fits
one, and derives its tables from it. The others fit tables, whose logarithms are their terms.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Protocol, Self

import numpy as np

from bnlearn_clr._core.graph import Nodes
from bnlearn_clr._data.variable import Variable
from bnlearn_clr._network.bayes_net import BayesNet
from bnlearn_clr._network.factors import Factors
from bnlearn_clr._terms.baseline import Baseline

MAX_TERM_CELLS = 2**20
"""Cells of one interaction."""

MOST_SPLIT_COLUMNS = 6
"""A true interaction of more is not split into its hundreds of smaller ones."""

TermTables = dict[Nodes, np.ndarray]
"""Each has an axis for each of its nodes, and then what it adds to the logits."""


class NoTerms(ValueError):
    """The log-odds is not a sum of finite tables that are small enough to write out."""


class InfiniteLogOdds(NoTerms):
    """A table holds a zero."""


@dataclass(frozen=True)
class Link:
    """From logits to the probabilities of the classes.

    If `cumulative`, logit j is that of P(class > j); two classes are the case of one such curve.
    If not, there is a logit per class, and they sum to 0. A `tilt` multiplies each class's
    probability: no shift of several curves can stand for a class prior.
    """

    n_classes: int
    cumulative: bool
    tilt: np.ndarray | None = None

    @classmethod
    def softmax(cls, n_classes: int) -> Self:
        return cls(n_classes, cumulative=n_classes == 2)

    @property
    def n_logits(self) -> int:
        return self.n_classes - self.cumulative

    @property
    def is_ordinal(self) -> bool:
        return self.cumulative and self.n_classes > 2

    @cached_property
    def from_scores(self) -> np.ndarray:
        """The matrix that takes a softmax's score for each class to the logits."""
        n = self.n_classes
        return np.array([[-1.0], [1.0]]) if n == 2 else np.eye(n) - 1 / n

    @cached_property
    def to_scores(self) -> np.ndarray:
        """Its inverse. The score of the middle class is 0, or the mean of the middle two."""
        return np.linalg.pinv(self.from_scores) @ about_middle(self.n_classes)


def about_middle(n_classes: int) -> np.ndarray:
    """The matrix that takes the middle of the classes' scores off each of them."""
    middle = np.bincount([(n_classes - 1) // 2, n_classes // 2], minlength=n_classes) / 2
    return np.eye(n_classes) - middle[:, None]


class Term(Protocol):
    @property
    def nodes(self) -> Nodes:
        """None for an intercept, one for a main effect, and more for an interaction."""

    def table(self) -> np.ndarray:
        """What it adds to the logits, with an axis for each node and then one for the logits."""


@dataclass(frozen=True)
class BasisTerm:
    """A sum of products of one function of each node.

    `bases` holds each node's functions at its states, as (states, functions). With no bases, the
    functions are the states' indicators. `coefficients` has an axis for each node, then the logits.
    """

    nodes: Nodes
    coefficients: np.ndarray
    bases: tuple[np.ndarray, ...] = ()

    def table(self) -> np.ndarray:
        return expanded(self.coefficients, self.bases)


class TrainingCounts(Protocol):
    def count(self, nodes: Nodes) -> np.ndarray:
        """The training rows that show these nodes of some term, with an axis for each."""


@dataclass(frozen=True)
class Centre:
    """What the training rows said of an effect whose counts are now only estimated.

    `mean` was still to be taken off it, and `total_size` is the sum of its sizes after that. An
    effect that was given by hand has one too, whose `mean` undoes its centring.
    """

    mean: np.ndarray
    total_size: float


class Uncertainty(Protocol):
    def bounds(
        self,
        network: BayesNet,
        target: int,
        codes: np.ndarray,
        probabilities: np.ndarray,
        level: float,
        hidden: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the ends of equal-tailed intervals around the posterior of these codes.

        `codes` is (nodes, rows), and the `network` sums out their blanks. `hidden` is each
        row's variance of the log-odds within its bins. The rest are (rows, classes). A row gets the
        same answer on every call, and in any batch.
        """

    def departures(self, model: "TermModel") -> Iterator[TermTables]:
        """Yield batches of draws of the terms, less the fitted ones.

        Each table has an axis of draws before that of the logits.
        """


@dataclass(frozen=True)
class TermModel:
    """On a complete row, the logits of the node `target` are the sum of the `terms`.

    The `signed` columns' effects are monotone. With no `uncertainty` there are no intervals. If
    the terms are `from_tables`, they are the logarithms of a network's, which can give them again.
    `within_bins` is, by node and state, the variance of the log-odds that a coarse bin hides.
    `history` has the name and the detail of each revision since the fit. A model of the event by
    a horizon has a `baseline`.
    """

    variables: tuple[Variable, ...]
    target: int
    link: Link
    terms: tuple[Term, ...]
    signed: frozenset[int]
    counts: TrainingCounts
    uncertainty: Uncertainty | None
    from_tables: bool = False
    centres: Mapping[Nodes, Centre] = field(default_factory=dict)
    within_bins: Mapping[int, np.ndarray] = field(default_factory=dict)
    history: tuple[tuple[str, str], ...] = ()
    baseline: Baseline | None = None

    def hidden_variances(self, codes: np.ndarray) -> np.ndarray:
        """By row. A blank is in no bin."""
        by_node = (np.append(own, 0)[codes[v]] for v, own in self.within_bins.items())
        return sum(by_node, np.zeros(codes.shape[1]))

    def tables(self) -> TermTables:
        return summed(self.terms)

    def factors(self) -> Factors:
        """What each term adds to the score of each class. The link must be a softmax."""
        tables = self.tables().items()
        return {(*nodes, self.target): table @ self.link.to_scores for nodes, table in tables}

    def tilted(self, factors: np.ndarray) -> Self:
        """Multiply the odds of each class by its factor. The link must be a softmax."""
        shift = BasisTerm((), np.log(factors) @ self.link.from_scores)
        return replace(self, terms=(*self.terms, shift))


def summed(terms: Iterable[Term]) -> TermTables:
    tables: TermTables = {}
    for term in terms:
        add(tables, term.nodes, term.table())
    return tables


def add(tables: TermTables, nodes: Nodes, table: np.ndarray) -> None:
    """Add to the table of these nodes, and change no array in place."""
    tables[nodes] = tables[nodes] + table if nodes in tables else table


def expanded(coefficients: np.ndarray, bases: Sequence[np.ndarray]) -> np.ndarray:
    """Turn each of the leading axes from a node's functions into its states."""
    for axis, basis in enumerate(bases):
        coefficients = np.moveaxis(np.tensordot(basis, coefficients, (1, axis)), 0, axis)
    return coefficients
