"""Inference in a whole network, including logistic nodes too wide to write out."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from bnlearn_clr._core.graph import Parents
from bnlearn_clr._core.messages import FitWarning, warn
from bnlearn_clr._cpd_factory.cpd import CPD, configurations_of
from bnlearn_clr._data.data import Counts, Data
from bnlearn_clr._network.inference.completions import (
    FULL_BUDGET,
    Budget,
    Completions,
    complete,
    count_completions,
    state_at,
)
from bnlearn_clr._network.inference.exact import NO_TARGET, PackedNetwork
from bnlearn_clr._network.inference.independent import IndependentParents

_WIDEST_TABLE = 2**16
_MOST_AXES = 32
_LEARNING_BUDGET = Budget(most_listed=256, n_draws=32)
_BATCH_CELLS = 2**22


class Sums(NamedTuple):
    """Log-probabilities by row, and which rows' sums were only estimated from draws."""

    logs: np.ndarray
    sampled: np.ndarray


class Engine:
    """Tables are eliminated exactly. Unless they are listed, the large logistic nodes are `wide`.

    Those are never written out, so the blanks of their families are filled in, within the `budget`.
    All `codes` are (nodes, rows), and a target's code is ignored.
    """

    def __init__(
        self,
        parents: Sequence[Parents],
        cpds: Sequence[CPD],
        wide: list[int] | None = None,
        budget: Budget = FULL_BUDGET,
    ) -> None:
        self.parents, self.cpds, self.budget = parents, cpds, budget
        self.sizes = np.array([cpd.shape[-1] for cpd in cpds])
        self.wide = wide_nodes(cpds, _WIDEST_TABLE) if wide is None else wide
        tables = [None if node in self.wide else cpd.table() for node, cpd in enumerate(cpds)]
        self.packed = PackedNetwork(self.sizes.tolist(), parents, tables)

    @cached_property
    def independent(self) -> IndependentParents | None:
        """The shortcut for a lone wide node. A smaller budget would not repay its set-up."""
        if len(self.wide) != 1 or self.budget != FULL_BUDGET:
            return None
        return IndependentParents.of(self.parents, self.cpds, self.wide[0])

    def log_scores(self, codes: np.ndarray, target: int) -> np.ndarray:
        """log P(target = k | row) as (rows, states), up to a constant per row."""
        if not self.wide:
            return self.packed.log_scores(codes, target)
        whole = (np.delete(codes, target, axis=0) >= 0).all(axis=0)
        scores = np.empty((codes.shape[1], self.sizes[target]))
        scores[whole] = self.completed_scores(codes.compress(whole, axis=1), target)
        if whole.all():
            return scores
        partial = codes.compress(~whole, axis=1)
        if self.independent and self.independent.child == target:
            probabilities, sampled = self.independent.probabilities(partial)
            scores[~whole] = np.log(probabilities) + self.packed.log_scores(partial, target)
        else:
            scores[~whole], sampled = self.log_joint(partial, target)
        warn_of_draws(sampled)
        return scores

    def completed_scores(self, codes: np.ndarray, target: int) -> np.ndarray:
        """`log_scores` of rows whose wide families need no filling in."""
        holders = [node for node in self.wide if target in self.packed.families[node]]
        return self.packed.log_scores(codes, target) + self._wide_factors(holders, codes, target)

    def log_joint(self, codes: np.ndarray, target: int = NO_TARGET) -> Sums:
        """log P(row, target = k) as (rows, states); with no target, log P(row) as (rows, 1)."""
        if not self.wide:
            return Sums(self.packed.log_joint(codes, target), np.zeros(codes.shape[1], bool))
        if self.independent:
            return self._through_child(self.independent, codes, target)
        counts, sampled = count_completions(self.sizes, self._wanted(codes, target), self.budget)
        batches = (counts.cumsum() - counts) * len(codes) // _BATCH_CELLS
        sums = []
        for some in np.split(codes, np.flatnonzero(np.diff(batches)) + 1, axis=1):
            completions, terms = self.completed(some, target)
            sums.append(completions.log_sums(terms))
        return Sums(np.vstack(sums), sampled)

    def marginals(self, codes: np.ndarray) -> list[np.ndarray]:
        """Each node's P(state | row) as (rows, states), or NaN where the row is impossible."""
        assert not self.wide, "one pass needs every table"
        return self.packed.marginals(codes)

    def log_table(self, row: np.ndarray, nodes: Sequence[int]) -> tuple[np.ndarray, bool]:
        """log P(row, each configuration of these nodes), with an axis for each; and if sampled."""
        *listed, last = nodes
        configurations = configurations_of(self.sizes[listed].tolist())
        n_batches, sums = 1 + configurations.size * len(row) // _BATCH_CELLS, []
        for some in np.array_split(configurations, n_batches, axis=1):
            codes = np.repeat(row[:, None], some.shape[1], axis=1)
            codes[listed] = some
            sums.append(self.log_joint(codes, last))
        logs, sampled = map(np.concatenate, zip(*sums, strict=True))
        return logs.reshape(self.sizes[list(nodes)]), bool(sampled.any())

    def completed(self, codes: np.ndarray, target: int) -> tuple[Completions, np.ndarray]:
        """Fill in the wide families. Also returns each completion's term in `log_joint`'s sum."""
        wanted, codes = self._wanted(codes, target), codes.copy()
        if target != NO_TARGET:
            codes[target] = -1
        completions = complete(self.packed, self.cpds, codes, wanted, self.budget)
        filled, log_weights = completions.codes, completions.log_weights.copy()
        joint = self.packed.log_joint(filled, target) + self._wide_factors(
            self.wide, filled, target
        )
        if target != NO_TARGET and len(at := np.flatnonzero(filled[target] >= 0)):
            # The target was drawn on the way to its descendants. The draw is weighted by its
            # posterior, and then speaks for every state.
            totals = np.maximum(np.logaddexp.reduce(joint[at], axis=1), -1e300)
            log_weights[at] += joint[at, filled[target, at]] - totals
        return completions, joint + log_weights[:, None]

    def n_completions(self, known: Sequence[int], target: int) -> int:
        """In how many ways a row that shows only these nodes is filled in."""
        codes = np.where(np.isin(np.arange(len(self.sizes)), known), 0, -1)[:, None]
        return int(count_completions(self.sizes, self._wanted(codes, target), self.budget)[0][0])

    def expected_counts(self, data: Data) -> tuple[list[Counts], float]:
        """Return each family's expected counts, and the log-likelihood of what the rows show."""
        if not self.wide:
            tables, log_probabilities = self.packed.expected_counts(data.codes, data.weights)
            return list(map(Counts.from_table, tables)), data.weights @ log_probabilities
        members = [v for node in self.wide for v in self.packed.families[node]]
        wanted = (data.codes < 0) & np.isin(np.arange(len(self.sizes)), members)[:, None]
        completions = complete(self.packed, self.cpds, data.codes, wanted, _LEARNING_BUDGET)
        filled = completions.codes
        joint = self.packed.log_joint(filled, NO_TARGET) + self._wide_factors(self.wide, filled)
        terms = joint[:, 0] + completions.log_weights
        weights = completions.spread(data.weights) * completions.posteriors(terms)
        rows = Data(data.variables, filled, weights)
        counts = [
            rows.counts(node, self.parents[node]) if table is None else Counts.from_table(table)
            for node, table in enumerate(self.packed.expected_counts(filled, weights)[0])
        ]
        return counts, data.weights @ completions.log_sums(terms)

    def log_factor(self, node: int, codes: np.ndarray, target: int) -> np.ndarray:
        """A family's log-probability for each row and each state of the target."""
        return log_factor(self.cpds[node], self.packed.families[node], codes, target)

    def sample(self, n_rows: int, rng: np.random.Generator) -> np.ndarray:
        codes = np.zeros((len(self.sizes), n_rows), np.int16)
        for node in self.packed.order:
            codes[node] = draw(self.cpds[node].probabilities(codes[list(self.parents[node])]), rng)
        return codes

    def _wanted(self, codes: np.ndarray, target: int) -> np.ndarray:
        """The blanks of wide families. One with nothing shown at or below its child sums to 1."""
        shown = (codes >= 0) | (np.arange(len(codes)) == target)[:, None]
        needed, wanted = self.packed.ancestry(shown), np.zeros(codes.shape, bool)
        for node in self.wide:
            wanted[list(self.packed.families[node])] |= needed[node]
        return wanted & ~shown

    def _wide_factors(
        self, nodes: list[int], codes: np.ndarray, target: int = NO_TARGET
    ) -> np.ndarray | int:
        """A node that is still blank was not needed, and adds nothing."""
        return sum(
            np.where((codes[v, :, None] >= 0) | (v == target), self.log_factor(v, codes, target), 0)
            for v in nodes
        )

    def _through_child(self, family: IndependentParents, codes: np.ndarray, target: int) -> Sums:
        """`log_joint`, with the wide node's parents summed into one factor on its states."""
        child = family.child
        if target not in (child, NO_TARGET):
            size = self.sizes[target]
            each = codes.repeat(size, axis=1)
            each[target] = np.tile(np.arange(size), codes.shape[1])
            logs, sampled = self._through_child(family, each, NO_TARGET)
            return Sums(logs.reshape(-1, size), sampled[::size])
        # With nothing shown at or below the child, any distribution sums to 1.
        needed = self.packed.ancestry(codes >= 0)[child] | (target == child)
        factor = np.full((len(needed), self.sizes[child]), 1 / self.sizes[child])
        sampled = np.zeros(len(needed), bool)
        factor[needed], sampled[needed] = family.probabilities(codes[:, needed])
        logs = self.packed.log_joint(codes, child) + np.log(factor)
        if target == NO_TARGET:
            agrees = (codes[child, :, None] == np.arange(logs.shape[1])) | (
                codes[child, :, None] < 0
            )
            logs = np.logaddexp.reduce(np.where(agrees, logs, -np.inf), axis=1, keepdims=True)
        return Sums(logs, sampled)


def log_factor(cpd: CPD, family: Sequence[int], codes: np.ndarray, target: int) -> np.ndarray:
    """Return log P(child | parents) as (rows, states of the target), or (rows, 1) without it."""
    configurations, rows = codes[list(family[:-1])], np.arange(codes.shape[1])
    if target == family[-1]:
        factor = cpd.probabilities(configurations)
    elif target not in family:
        factor = cpd.probabilities(configurations)[rows, codes[family[-1]], None]
    elif cpd.is_tabular:
        others = tuple(codes[node] for node in family if node != target)
        factor = np.moveaxis(cpd.table(), family.index(target), -1)[others]
    else:
        factor = np.empty((len(rows), cpd.shape[family.index(target)]))
        for state in range(factor.shape[1]):
            configurations[family.index(target)] = state
            factor[:, state] = cpd.probabilities(configurations)[rows, codes[family[-1]]]
    with np.errstate(divide="ignore"):
        return np.log(factor)


def draw(probabilities: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw one state from each row of probabilities."""
    return state_at(probabilities, rng.random(len(probabilities)))


def wide_nodes(cpds: Sequence[CPD], widest: int) -> list[int]:
    """The logistic nodes of more than `widest` cells."""
    shapes = {node: cpd.shape for node, cpd in enumerate(cpds) if not cpd.is_tabular}
    return [
        v for v, shape in shapes.items() if math.prod(shape) > widest or len(shape) > _MOST_AXES
    ]


def warn_of_draws(sampled: np.ndarray) -> None:
    if n_rows := np.count_nonzero(sampled):
        warn(
            f"{n_rows:,} row(s) lack too many parents of a logistic node to sum them out exactly. "
            f"Their probabilities are approximate: means of {FULL_BUDGET.n_draws:,} seeded draws.",
            FitWarning,
        )
