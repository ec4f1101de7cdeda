"""Inference in a whole network, including logistic nodes too wide to write out."""

import copy
import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from bnlearn_clr._core.graph import Parents, topological_order
from bnlearn_clr._core.limits import MAX_EXACT_CONFIGURATIONS
from bnlearn_clr._core.messages import FitWarning, warn
from bnlearn_clr._core.special import logsumexp, softmax
from bnlearn_clr._cpd_factory.cpd import CPD, configurations_of, normalized
from bnlearn_clr._data.data import Counts, Data, group_rows
from bnlearn_clr._network.inference.exact import PackedNetwork
from bnlearn_clr._network.inference.quadrature import Quadrature

_WIDEST_TABLE = 2**16
_MOST_AXES = 32
_DRAWS = 2**13
_LEARNING_DRAWS = 32
BATCH_CELLS = 2**22


class Engine:
    """Wide nodes stay logistic. Their unknown parents go to the `quadrature` if independent.

    Other unknown members are enumerated, or sampled if they are too many.
    """

    def __init__(
        self, parents: Sequence[Parents], cpds: Sequence[CPD], widest: int | None = None
    ) -> None:
        self.parents, self.cpds = parents, cpds
        self.sizes = np.array([cpd.shape[-1] for cpd in cpds])
        self.wide = [
            node for node, cpd in enumerate(cpds) if _is_wide(cpd, widest or _WIDEST_TABLE)
        ]
        self.tables = PackedNetwork(self.sizes.tolist(), parents, self._written(cpds))

    def refilled(self, cpds: Sequence[CPD]) -> "Engine":
        """Other numbers in the same shapes, which keep the orders found so far."""
        other = copy.copy(self)
        other.cpds, other.tables = cpds, self.tables.refilled(self._written(cpds))
        for cached in ("quadrature", "_sampled"):
            vars(other).pop(cached, None)
        return other

    def log_scores(self, codes: np.ndarray, target: int) -> np.ndarray:
        """Map codes (nodes, rows) to log P(target = k | row), up to a constant per row."""
        if not self.wide and self.cpds[target].is_tabular:
            return self.tables.log_scores(codes, target)
        codes = codes.copy()
        codes[target] = 0
        whole = (codes >= 0).all(axis=0)
        scores = np.full((codes.shape[1], self.sizes[target]), np.nan)
        if not whole.all() and self.quadrature and self.quadrature.child == target:
            scores[~whole] = self._summed_out(self.quadrature, codes.compress(~whole, axis=1))
        plain = whole if self.wide else np.isnan(scores[:, 0])
        known = codes.compress(plain, axis=1)
        scores[plain] = self.tables.log_scores(known, target)
        scores[plain] += sum(self.log_factor(node, known, target) for node in self.wide)
        if (left := np.isnan(scores[:, 0])).any():
            scores[left] = self._filled_in(codes[:, left], target)
        return scores

    def _summed_out(self, quadrature: Quadrature, codes: np.ndarray) -> np.ndarray:
        """The scores of a child whose parents are independent, or NaN for `_filled_in` to find."""
        shares = quadrature.shares(codes)
        if (left := np.isnan(shares[:, 0])).any() and quadrature.can_draw:
            shares[left] = quadrature.drawn_shares(codes[:, left], _DRAWS)
            _warn_of_draws(int(left.sum()))
        # A wide child has no table among these, so they give only what its descendants tell.
        rest = self.tables.log_scores(codes, quadrature.child) if self.wide else 0
        return np.log(shares) + rest

    def _filled_in(self, codes: np.ndarray, target: int) -> np.ndarray:
        """Sum over the settings of the wide families' blanks, or over draws of them."""
        scores, n_sampled = np.empty((codes.shape[1], self.sizes[target])), 0
        for rows, wide, unknown in self.patterns(codes, pruned=True):
            configurations, corrections = self._settings(unknown, MAX_EXACT_CONFIGURATIONS, _DRAWS)
            n_sampled += len(rows) * bool(corrections.any())
            n_batches = 1 + len(rows) * len(corrections) * len(codes) // BATCH_CELLS
            for batch in np.array_split(rows, min(n_batches, len(rows))):
                filled = _filled(codes[:, batch], unknown, configurations)
                joint = self.tables.log_joint(filled, target)
                joint += np.tile(corrections, len(batch))[:, None]
                joint += sum(self.log_factor(node, filled, target) for node in wide)
                scores[batch] = logsumexp(joint.reshape(len(batch), len(corrections), -1), axis=1)
        if n_sampled:
            _warn_of_draws(n_sampled)
        return scores

    def log_factor(self, node: int, codes: np.ndarray, target: int) -> np.ndarray:
        """A family's log-probability for each row and each state of the target."""
        return log_factor(self.cpds[node], (*self.parents[node], node), codes, target)

    def expected_counts(self, data: Data) -> tuple[list[Counts], float]:
        """Return each family's expected counts, and the log-likelihood of what the rows show."""
        if not self.wide:
            tables, log_probabilities = self.tables.expected_counts(data.codes, data.weights)
            return list(map(Counts.from_table, tables)), data.weights @ log_probabilities
        parts, weights, likelihood = [], [], 0.0
        for rows, _, unknown in self.patterns(data.codes, pruned=False):
            configurations, corrections = self._settings(
                unknown, 8 * _LEARNING_DRAWS, _LEARNING_DRAWS
            )
            filled = _filled(data.codes[:, rows], unknown, configurations)
            joint = self.tables.expected_counts(filled, np.zeros(filled.shape[1]))[1]
            joint += sum(self.log_factor(node, filled, -1)[:, 0] for node in self.wide)
            joint = joint.reshape(len(rows), -1) + corrections
            likelihood += data.weights[rows] @ logsumexp(joint, axis=1)
            parts.append(filled)
            weights.append((data.weights[rows, None] * softmax(joint, axis=1)).ravel())
        completed = Data(data.variables, np.hstack(parts), np.concatenate(weights))
        tables = self.tables.expected_counts(completed.codes, completed.weights)[0]
        counts = [
            completed.counts(node, self.parents[node]) if t is None else Counts.from_table(t)
            for node, t in enumerate(tables)
        ]
        return counts, likelihood

    def sample(self, n_rows: int, rng: np.random.Generator) -> np.ndarray:
        codes = np.zeros((len(self.sizes), n_rows), np.int16)
        for node in self.order:
            codes[node] = draw(self.cpds[node].probabilities(codes[list(self.parents[node])]), rng)
        return codes

    def n_completions(self, known: Sequence[int]) -> int:
        """In how many ways, at most, a row that shows only these nodes is filled in."""
        blank = {u for node in self.wide for u in (*self.parents[node], node)}.difference(known)
        n_configurations = math.prod(self.sizes[list(blank)].tolist())
        return n_configurations if n_configurations <= MAX_EXACT_CONFIGURATIONS else _DRAWS

    def propose(self, node: int, n_draws: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        """Draw states from about the node's marginal. Return them, and the chance of each."""
        if self.parents[node]:
            shares = normalized(np.bincount(self._sampled[node], minlength=self.sizes[node]) + 1.0)
        else:
            shares = self.cpds[node].table()
        # Stratified draws give each state its share almost exactly.
        spots = (rng.permutation(n_draws) + 0.5) / n_draws
        states = np.cumsum(shares)[:-1].searchsorted(spots)
        return states, shares[states]

    @cached_property
    def order(self) -> list[int]:
        """Parents before their children."""
        return topological_order(self.parents)

    @cached_property
    def quadrature(self) -> Quadrature | None:
        """For the one wide node, or else for the one node that has parents."""
        nodes = self.wide or [node for node, own in enumerate(self.parents) if own]
        return Quadrature.of(self.parents, self.cpds, nodes[0]) if len(nodes) == 1 else None

    @cached_property
    def _sampled(self) -> np.ndarray:
        return self.sample(4096, np.random.default_rng(0))

    def patterns(self, codes: np.ndarray, *, pruned: bool) -> list[tuple]:
        """Group rows by their blanks: the rows, the wide nodes that matter, and what those lack.

        If `pruned`, a node matters only if it or a descendant is known.
        """
        known = codes >= 0
        group, members = group_rows(known, [2] * len(known))
        patterns = []
        for number, member in enumerate(members):
            matters = self.tables.ancestry(known[:, member] | (not pruned))
            wide = [node for node in self.wide if matters[node]]
            needed = {v for node in wide for v in (*self.parents[node], node)}
            unknown = sorted(v for v in needed if not known[v, member])
            patterns.append((np.flatnonzero(group == number), wide, unknown))
        return patterns

    def _written(self, cpds: Sequence[CPD]) -> list[np.ndarray | None]:
        return [None if node in self.wide else cpd.table() for node, cpd in enumerate(cpds)]

    def _settings(self, nodes: list[int], most: int, n_draws: int) -> tuple[np.ndarray, np.ndarray]:
        """Return settings (nodes, settings) of these nodes, and each one's log weight in a sum."""
        shape = self.sizes[nodes].tolist()
        if (n_configurations := math.prod(shape)) <= most:
            return configurations_of(shape), np.zeros(n_configurations)
        rng = np.random.default_rng(0)
        configurations, corrections = [], np.full(n_draws, -np.log(n_draws))
        for node in nodes:
            states, shares = self.propose(node, n_draws, rng)
            configurations.append(states)
            corrections -= np.log(shares)
        return np.array(configurations), corrections


def log_factor(cpd: CPD, family: Sequence[int], codes: np.ndarray, target: int) -> np.ndarray:
    """Return log P(child | parents) as (rows, states of the target), or (rows, 1) without it."""
    configurations, rows = codes[list(family[:-1])], np.arange(codes.shape[1])
    if target == family[-1]:
        shares = cpd.probabilities(configurations)
    elif target not in family:
        shares = cpd.probabilities(configurations)[rows, codes[family[-1]], None]
    elif cpd.is_tabular:
        others = tuple(codes[node] for node in family if node != target)
        shares = np.moveaxis(cpd.table(), family.index(target), -1)[others]
    else:
        shares = np.empty((len(rows), cpd.shape[family.index(target)]))
        for state in range(shares.shape[1]):
            configurations[family.index(target)] = state
            shares[:, state] = cpd.probabilities(configurations)[rows, codes[family[-1]]]
    with np.errstate(divide="ignore"):
        return np.log(shares)


def draw(shares: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw one state from each row of probabilities."""
    return (rng.random((len(shares), 1)) >= np.cumsum(shares, axis=1)[:, :-1]).sum(axis=1)


def _warn_of_draws(n_rows: int) -> None:
    warn(
        f"{n_rows:,} row(s) lack too many parents of a logistic node to sum them out exactly. "
        f"Their probabilities are approximate: means of {_DRAWS:,} seeded draws.",
        FitWarning,
    )


def _is_wide(cpd: CPD, widest: int) -> bool:
    large = math.prod(cpd.shape) > widest or len(cpd.shape) > _MOST_AXES
    return large and not cpd.is_tabular


def _filled(codes: np.ndarray, nodes: list[int], configurations: np.ndarray) -> np.ndarray:
    filled = np.repeat(codes, configurations.shape[1], axis=1)
    filled[nodes] = np.tile(configurations, codes.shape[1])
    return filled
