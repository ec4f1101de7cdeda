"""The columns of a logistic node: an intercept, then a block for each group of parents.

A parent is a group of its own unless it interacts with others.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy import sparse

from bnlearn_clr._core.limits import MAX_COEFFICIENTS, MAX_LATTICE_CELLS, MAX_TABLE_CELLS
from bnlearn_clr._core.messages import listing
from bnlearn_clr._cpd_factory.family import Family
from bnlearn_clr._cpd_factory.logistic_cpd import LogitTerm
from bnlearn_clr._cpd_factory.models.lattice import Lattice
from bnlearn_clr._cpd_factory.sampled import SampledCounts
from bnlearn_clr._data.data import Counts, cell_index

Indicators = tuple[tuple[int, int], ...]
"""A column is a product of indicators, each given as (position of the parent, code)."""

Loss = Callable[[np.ndarray], tuple[float, np.ndarray]]
"""From coefficients to a value and its gradient."""


@dataclass(frozen=True)
class Group:
    """`basis` is (cells, columns). `axes` and `codes` give each main effect's parent and state.

    The columns after the main effects are interactions, with the signs in `product_signs`.
    """

    lattice: Lattice
    basis: np.ndarray
    axes: np.ndarray
    codes: np.ndarray
    product_signs: np.ndarray

    @cached_property
    def steps(self) -> np.ndarray:
        """What each edge of the lattice adds, as (edges, columns)."""
        return self.basis[self.lattice.edges.high] - self.basis[self.lattice.edges.low]

    @cached_property
    def rises(self) -> np.ndarray:
        """What each cell adds to its floor, leaving out the floors themselves."""
        rises = self.basis - self.basis[self.lattice.floors]
        return rises[rises.any(axis=1)]

    @cached_property
    def floors(self) -> np.ndarray:
        return self.basis[np.unique(self.lattice.floors)]

    @cached_property
    def ceilings(self) -> np.ndarray:
        return self.basis[np.unique(self.lattice.ceilings)]


@dataclass(frozen=True)
class Block:
    """A group, the positions of its parents in the family, and its columns in the design."""

    group: Group
    positions: tuple[int, ...]
    columns: slice


class Design:
    def __init__(self, family: Family) -> None:
        self.family = family
        products = _products(family)
        self.blocks: list[Block] = []
        self.n_columns = 1
        for positions in _connected(len(family.parents), list(products)):
            in_group = {key: sign for key, sign in products.items() if key[0][0] in positions}
            group = _group(family, positions, in_group)
            stop = self.n_columns + group.basis.shape[1]
            self.blocks.append(Block(group, positions, slice(self.n_columns, stop)))
            self.n_columns = stop

    @cached_property
    def average(self) -> np.ndarray:
        """The mean row over all parent configurations."""
        return np.concatenate([[1.0], *(block.group.basis.mean(axis=0) for block in self.blocks)])

    @cached_property
    def by_cell(self) -> sparse.csr_array:
        """What each cell of each group adds to a row. The first group's also add the intercept."""
        bases = [block.group.basis for block in self.blocks] or [np.zeros((1, 0))]
        bases[0] = np.column_stack([np.ones(len(bases[0])), bases[0]])
        corners = np.cumsum([(0, 0), *(basis.shape for basis in bases)], axis=0)
        ones = np.vstack([np.argwhere(b) + at for b, at in zip(bases, corners[:-1], strict=True)])
        starts = ones[:, 0].searchsorted(np.arange(corners[-1, 0] + 1))
        return sparse.csr_array((np.ones(len(ones)), ones[:, 1].copy(), starts), tuple(corners[-1]))

    def matrix(self, configurations: np.ndarray) -> sparse.csr_array:
        """The rows for these configurations (rows, parents), and last the average row."""
        cells, first = np.zeros((len(self.blocks) or 1, len(configurations)), np.int32), 0
        for found, block in zip(cells, self.blocks, strict=False):
            codes = configurations.T[list(block.positions)]
            found[:] = first + cell_index(codes, block.group.lattice.shape)
            first += len(block.group.basis)
        parts = self.by_cell[cells.T.ravel()]
        entries = np.append(parts.data, self.average)
        columns = np.append(parts.indices, np.arange(self.n_columns, dtype=parts.indices.dtype))
        starts = np.append(parts.indptr[:: len(cells)], len(entries))
        return sparse.csr_array((entries, columns, starts), (len(starts) - 1, self.n_columns))

    def terms(self, coefficients: np.ndarray) -> tuple[LogitTerm, ...]:
        """Turn coefficients (..., logits, columns) into a term per group."""
        *lead, n_logits, _ = coefficients.shape
        terms = []
        for block in self.blocks:
            values = block.group.basis @ coefficients[..., block.columns].swapaxes(-1, -2)
            shape = *lead, *block.group.lattice.shape, n_logits
            terms.append(LogitTerm(block.positions, values.reshape(shape)))
        return tuple(terms)

    def remainder(self, counts: Counts, *, cumulative: bool) -> Loss | None:
        """What the loss of all the rows adds to that of the counts, if those are only a sample.

        Its coefficients are (logits, columns).
        """
        if not isinstance(counts, SampledCounts):
            return None

        def loss(coefficients: np.ndarray) -> tuple[float, np.ndarray]:
            value, gradient = counts.remainder((self.by_cell @ coefficients.T).T, cumulative)
            return counts.scale * value, counts.scale * (self.by_cell.T @ gradient.T).T

        return loss


def count_columns(family: Family) -> int:
    return 1 + sum(parent.size - 1 for parent in family.parents) + len(_products(family))


def count_coefficients(family: Family, n_separate: int, n_shared: int = 0) -> int:
    """Free parameters, when each logit has `n_separate` columns and all share `n_shared` more."""
    n_outside = family.child.size - family.n_levels
    return (family.n_levels - 1) * n_separate + n_shared + n_outside


def refuse_many_coefficients(family: Family, n_logits: int) -> None:
    if (size := count_columns(family) * n_logits) > MAX_COEFFICIENTS:
        raise ValueError(
            f"The logistic table of {family.child.name!r} would have {size:,} coefficients, and "
            f"the limit is {MAX_COEFFICIENTS:,}. Give it fewer parents, or them fewer states."
        )


def _products(family: Family) -> dict[Indicators, int]:
    """The interaction columns and their signs. Given levels override whole parents."""
    places = {parent.name: position for position, parent in enumerate(family.parents)}
    products: dict[Indicators, int] = {}
    for term in sorted(family.spec.interactions, key=lambda term: term.levels is not None):
        if not term.parents:
            _refuse_large(family, range(len(places)), 1)
            subsets: list[Sequence[int]] = [
                subset
                for size in range(2, sum(parent.size > 1 for parent in family.parents) + 1)
                for subset in itertools.combinations(
                    [p for p in places.values() if family.parents[p].size > 1], size
                )
            ]
        elif all(name in places for name in term.parents):
            subsets = [[places[name] for name in term.parents]]
            _refuse_large(family, subsets[0], 1)
        else:
            continue
        for subset in subsets:
            every = itertools.product(*(_other_codes(family.ranks(p)) for p in subset))
            for codes in every if term.levels is None else [term.levels]:
                products[tuple(sorted(zip(subset, codes, strict=True)))] = term.sign
    return products


def _other_codes(ranks: np.ndarray) -> list[int]:
    """All codes but the reference, which is the lowest by the sign, or else the first."""
    reference = np.argmax(ranks == 0)
    return [code for code in range(len(ranks)) if code != reference]


def _connected(n_parents: int, products: list[Indicators]) -> list[tuple[int, ...]]:
    groups = [{position} for position in range(n_parents)]
    for members in {frozenset(position for position, _ in product) for product in products}:
        joined = set().union(*(group for group in groups if group & members))
        groups = [group for group in groups if not group & members] + [joined]
    return sorted(tuple(sorted(group)) for group in groups)


def _refuse_large(family: Family, positions: Sequence[int], n_columns: int) -> None:
    n_cells = math.prod(family.parents[position].size for position in positions)
    if n_cells > (
        limit := min(MAX_LATTICE_CELLS, 2 * MAX_TABLE_CELLS // max(n_columns * len(positions), 1))
    ):
        raise ValueError(
            f"The interacting parents {listing(family.parents[p].name for p in positions)} of "
            f"{family.child.name!r} have {n_cells:,} configurations, and the limit for these "
            f"interactions is {limit:,}. Ask for fewer interactions, or use fewer bins."
        )


def _group(family: Family, positions: tuple[int, ...], products: dict[Indicators, int]) -> Group:
    ranks = tuple(tuple(family.ranks(position).tolist()) for position in positions)
    if not products:
        return _single(ranks[0])
    _refuse_large(family, positions, len(products) + sum(map(len, ranks)))
    main = _main_effects(ranks)
    columns = np.ones((main.lattice.n_cells, len(products)))
    for column, product in zip(columns.T, products, strict=True):
        for position, code in product:
            column *= _indicator(family, position, code)[
                main.lattice.codes[positions.index(position)]
            ]
    signs = np.array(list(products.values()))
    return Group(main.lattice, np.hstack([main.basis, columns]), main.axes, main.codes, signs)


def _indicator(family: Family, position: int, code: int) -> np.ndarray:
    """Which states reach this one: those at least as high if there is an order, else itself."""
    parent, ranks = family.parents[position], family.ranks(position)
    states = np.arange(parent.size)
    if ranks[code] >= 0:
        return ranks >= ranks[code]
    if parent.ordered and code < parent.n_levels:
        return (states >= code) & (states < parent.n_levels)
    return states == code


@lru_cache(maxsize=32)
def _single(ranks: tuple[int, ...]) -> Group:
    return _main_effects((ranks,))


def _main_effects(ranks: tuple[tuple[int, ...], ...]) -> Group:
    lattice = Lattice([np.array(rank) for rank in ranks])
    effects = [(axis, c) for axis, rank in enumerate(lattice.ranks) for c in _other_codes(rank)]
    axes, codes = np.array(effects, np.intp).reshape(-1, 2).T
    basis = (codes == lattice.codes[axes].T).astype(float)
    return Group(lattice, basis, axes, codes, np.zeros(0, int))
