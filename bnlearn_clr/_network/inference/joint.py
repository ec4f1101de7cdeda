"""The probability of rows that show only some nodes, with none of its constant dropped."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import logsumexp

from bnlearn_clr._core.limits import MAX_EXACT_CONFIGURATIONS
from bnlearn_clr._core.messages import FitWarning, warn
from bnlearn_clr._cpd_factory.cpd import configurations_of
from bnlearn_clr._network.inference.engine import _DRAWS, BATCH_CELLS, Engine
from bnlearn_clr._network.inference.quadrature import Quadrature


class Joint:
    """The unknown parents of a wide node are integrated out if they are independent.

    Otherwise they are enumerated up to `most_settings`, and `sampled` beyond. A `rough` sum never
    integrates, which spares its set-up.
    """

    def __init__(
        self, engine: Engine, most_settings: int = MAX_EXACT_CONFIGURATIONS, *, rough: bool = False
    ) -> None:
        self.engine, self.sampled = engine, False
        self._most_settings, self._rough = most_settings, rough

    def log_table(self, row: np.ndarray, nodes: Sequence[int]) -> np.ndarray:
        """log P(the row's known codes, and each setting of these nodes), with an axis for each."""
        shape = self.engine.sizes[list(nodes)].tolist()
        listed = list(nodes if self.engine.wide else nodes[:-1])  # the kernel spans one node itself
        configurations, parts = configurations_of(shape[: len(listed)]), []
        for some in np.array_split(
            configurations, 1 + configurations.size * len(row) // BATCH_CELLS, axis=1
        ):
            codes = np.repeat(row[:, None], some.shape[1], axis=1)
            codes[listed] = some
            if self.engine.wide:
                parts.append(self.log_probabilities(codes))
            else:
                parts.append(self.engine.tables.log_joint(codes, nodes[-1]))
        return np.concatenate(parts).reshape(shape)

    def log_probabilities(self, codes: np.ndarray) -> np.ndarray:
        """Map codes (nodes, rows) to the log-probability of what each row shows."""
        if not self.engine.wide:
            return self._of_families(codes, [])
        logs = np.full(codes.shape[1], np.nan)
        if not self._rough and (quadrature := self.engine.quadrature):
            logs = self._integrated(quadrature, codes)
        if (left := np.isnan(logs)).any():
            logs[left] = self._filled_in(codes[:, left])
        return logs

    def _filled_in(self, codes: np.ndarray) -> np.ndarray:
        """Sum over the settings of the wide families' blanks, or over draws of them."""
        engine, logs = self.engine, np.empty(codes.shape[1])
        for rows, wide, unknown in engine.patterns(codes, pruned=True):
            n_configurations = math.prod(engine.sizes[unknown].tolist())
            exact = n_configurations <= self._most_settings
            n_ways = n_configurations if exact else min(_DRAWS, self._most_settings)
            n_batches = 1 + len(rows) * n_ways * len(codes) // BATCH_CELLS
            for batch in np.array_split(rows, min(n_batches, len(rows))):
                filled = np.repeat(codes[:, batch], n_ways, axis=1)
                if exact:
                    filled[unknown] = np.tile(configurations_of(engine.sizes[unknown]), len(batch))
                weights = 0.0 if exact else self._draw(filled, unknown, n_ways)
                ways = self._of_families(filled, wide) + weights
                logs[batch] = logsumexp(ways.reshape(len(batch), n_ways), axis=1)
        return logs

    def warn_if_sampled(self) -> None:
        if self.sampled:
            warn(
                "A logistic node has too many unknown parents to sum them out exactly. The answer "
                f"is approximate: a mean of {_DRAWS:,} seeded draws.",
                FitWarning,
            )

    def _of_families(self, codes: np.ndarray, wide: list[int]) -> np.ndarray:
        """Sum the tables over all blanks. The rows must show the whole of these `wide` families."""
        # Only with a target does the kernel skip the nodes that have no known descendant.
        logs = self._through(self.engine.order[0], codes, 0.0)
        return logs + sum(self.engine.log_factor(node, codes, -1)[:, 0] for node in wide)

    def _integrated(self, quadrature: Quadrature, codes: np.ndarray) -> np.ndarray:
        """NaN where the quadrature has no exact answer.

        A row that shows neither the child nor a descendant needs none: any shares would sum to 1.
        """
        below = {quadrature.child}
        for node in self.engine.order:
            if below.intersection(self.engine.parents[node]):
                below.add(node)
        matters = (codes[list(below)] >= 0).any(axis=0)
        shares = np.full((codes.shape[1], quadrature.n_states), 1 / quadrature.n_states)
        shares[matters] = quadrature.shares(codes[:, matters])
        with np.errstate(invalid="ignore"):
            return self._through(quadrature.child, codes, np.log(shares))

    def _through(self, node: int, codes: np.ndarray, factor: np.ndarray | float) -> np.ndarray:
        """Sum the tables over all blanks, with one more log factor on this node's states."""
        scores = self.engine.tables.log_joint(codes, node)
        agrees = (codes[node, :, None] == np.arange(scores.shape[1])) | (codes[node, :, None] < 0)
        return np.logaddexp.reduce(np.where(agrees, scores + factor, -np.inf), axis=1)

    def _draw(self, codes: np.ndarray, nodes: list[int], n_draws: int) -> np.ndarray:
        """Likelihood weighting: fill in these nodes and their ancestors, each given its parents.

        Each run of `n_draws` columns is one row. Returns each column's log weight in its row's sum.
        """
        engine, rng, self.sampled = self.engine, np.random.default_rng(0), True
        blank = engine.tables.ancestry(np.isin(np.arange(len(codes)), nodes)) & (codes[:, 0] < 0)
        weights, columns = np.full(codes.shape[1], -np.log(n_draws)), np.arange(codes.shape[1])
        for node in (node for node in engine.order if blank[node]):
            shares = engine.cpds[node].probabilities(codes[list(engine.parents[node])])
            # Stratified, and the same for every row, so that their errors largely cancel.
            spots = np.tile((rng.permutation(n_draws) + 0.5) / n_draws, len(columns) // n_draws)
            codes[node] = (spots[:, None] > np.cumsum(shares, axis=1)[:, :-1]).sum(axis=1)
            weights -= np.log(shares[columns, codes[node]])
        return weights
