"""A network as a parser finds it, piece by piece. What every format must obey is checked here."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from bnlearn_clr._core.limits import MAX_STATES, MAX_TABLE_CELLS
from bnlearn_clr._core.messages import listing
from bnlearn_clr._data import ranges, rounding
from bnlearn_clr._data.variable import Variable
from bnlearn_clr._io.plain import PlainNode

_MOST_PARENTS = 48  # NumPy stops at 64 axes, and parents of one state add no cells


class Draft:
    """Declare every node, then give each its table. Tables keep the file's parents and numbers.

    A few lines can describe a huge table, so the tables are limited together.
    """

    def __init__(self) -> None:
        self.states: dict[str, tuple[str, ...]] = {}
        self._intervals: dict[str, dict[str, Any]] = {}
        self._tables: dict[str, tuple[tuple[str, ...], np.ndarray]] = {}
        self._n_cells = 0

    def declare(self, name: str, labels: Sequence[str], bounds: Sequence[float] = ()) -> None:
        """Add a node. With `bounds`, its states are the intervals between them."""
        states = [label.strip() for label in labels]
        if not name:
            raise ValueError("A node has no name.")
        if name in self.states:
            raise ValueError(f"More than one node is named {name!r}.")
        if not 1 <= len(states) <= MAX_STATES:
            raise ValueError(f"Node {name!r} has {len(states):,} states, not 1 to {MAX_STATES:,}.")
        if len(bounds):
            edges = _edges(name, bounds, len(states))
            self._intervals[name] = {
                "edges": edges,
                "plausible_range": ranges.of_intervals((bounds[0], bounds[-1])),
            }
            states = [state or span for state, span in zip(states, _spans(bounds), strict=True)]
        if not all(states):
            raise ValueError(f"A state of {name!r} has no name.")
        if twice := [state for state, count in Counter(states).items() if count > 1]:
            raise ValueError(f"Node {name!r} has more than one state named {listing(twice)}.")
        self.states[name] = tuple(states)

    def shape(self, name: str, parents: Sequence[str]) -> tuple[int, ...]:
        """The shape that this node's table would have, if it may have one."""
        if name not in self.states:
            raise ValueError(f"There is a table for {name!r}, but no such node.")
        if name in self._tables:
            raise ValueError(f"Node {name!r} has more than one table.")
        if absent := [parent for parent in parents if parent not in self.states]:
            raise ValueError(f"Node {name!r} has unknown parents: {listing(absent)}.")
        if len(set(parents)) < len(parents):
            raise ValueError(f"Node {name!r} lists a parent twice: {listing(parents)}.")
        if len(parents) > _MOST_PARENTS:
            raise ValueError(
                f"Node {name!r} has {len(parents):,} parents, and the limit is {_MOST_PARENTS}."
            )
        shape = tuple(len(self.states[member]) for member in (*parents, name))
        if (n_cells := self._n_cells + math.prod(shape)) > MAX_TABLE_CELLS:
            raise ValueError(
                f"With the {math.prod(shape):,} cells of {name!r}, the tables have {n_cells:,} "
                f"in all, and the limit is {MAX_TABLE_CELLS:,}."
            )
        return shape

    def fill(self, name: str, parents: Sequence[str], values: np.ndarray) -> None:
        """Give a node its table, in which the first parent varies slowest and the node fastest."""
        shape = self.shape(name, parents)
        refuse_count(name, values.size, math.prod(shape))
        self._tables[name] = tuple(parents), values.reshape(shape)
        self._n_cells += values.size

    def code(self, name: str, state: str) -> int:
        if state not in self.states[name]:
            raise ValueError(
                f"Node {name!r} has no state {state!r}, only {listing(self.states[name])}."
            )
        return self.states[name].index(state)

    def nodes(self) -> list[PlainNode]:
        if not self.states:
            raise ValueError("It holds no nodes.")
        if bare := [name for name in self.states if name not in self._tables]:
            raise ValueError(f"There is no table for {listing(bare)}.")
        return [
            PlainNode(
                Variable(name, states, ordered=True, **self._intervals.get(name, {})),
                *self._tables[name],
            )
            for name, states in self.states.items()
        ]


def numbers(text: str, node: str) -> np.ndarray:
    """Read numbers that have white space between them."""
    try:
        return np.array(text.split(), np.float64)
    except ValueError as error:
        raise ValueError(f"A number of {node!r} is unreadable: {str(error)[:80]}.") from None


def refuse_spaces(names: Iterable[str]) -> None:
    """For formats in which spaces separate a node's parents."""
    if spaced := [name for name in names if len(name.split()) > 1]:
        raise ValueError(
            f"The format allows no space in a node's name, as in {listing(spaced, 3)}. "
            "Rename such nodes, or save the network as BIF or XMLBIF."
        )


def refuse_count(node: str, found: int, needed: int, what: str = "numbers") -> None:
    if found != needed:
        raise ValueError(f"The table of {node!r} has {found:,} {what} where it needs {needed:,}.")


def not_a_chance_node(name: str, kind: str) -> ValueError:
    """The refusal of a node that is not a discrete random variable with a table."""
    if kind in ("decision", "utility", "mau"):
        return ValueError(
            f"It is an influence diagram: {name!r} is a {kind} node. Only Bayesian networks are "
            "read, so delete the decision and utility nodes or make them chance nodes."
        )
    return ValueError(
        f"Node {name!r} is of the kind {kind!r}, and only discrete chance nodes with tables are "
        "read. Convert it in the program that saved the file."
    )


def _edges(name: str, bounds: Sequence[float], n_states: int) -> tuple[float, ...]:
    """A file's intervals are closed on the left and ours on the right.

    So each cut goes just below all that counts as its bound. An interval of no width is that one
    number, and keeps it from the next.
    """
    rising = all(low <= high for low, high in pairwise(bounds))
    if len(bounds) == n_states + 1 and rising and np.isfinite(bounds[1:-1]).all():
        below = np.nextafter(rounding.spans(bounds[1:-1])[0], -np.inf)
        edges = np.where(np.equal(bounds[:-2], bounds[1:-1]), bounds[1:-1], below)
        if np.isfinite(edges).all() and (edges[:-1] < edges[1:]).all():
            return tuple(edges.tolist())
    raise ValueError(
        f"The {n_states} intervals of {name!r} need {n_states + 1} rising bounds, "
        f"not {listing(bounds)}."
    )


def _spans(bounds: Sequence[float]) -> list[str]:
    spans = []
    for position, (low, high) in enumerate(pairwise(bounds)):
        is_open = low == -np.inf or (position > 0 and bounds[position - 1] == low)
        is_closed = position == len(bounds) - 2 and high < np.inf
        ends = f"{'(' if is_open else '['}{low:.15g}, {high:.15g}{']' if is_closed else ')'}"
        spans.append(f"{low:.15g}" if low == high else ends)
    return spans
