"""Intervals for a classifier whose tables each rest on their own family's counts."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bnlearn_clr._network import draws
from bnlearn_clr._network.bayes_net import BayesNet
from bnlearn_clr._network.inference.completions import Budget
from bnlearn_clr._network.inference.engine import Engine
from bnlearn_clr._terms.families import family_terms, holders
from bnlearn_clr._terms.model import TermModel, TermTables, add, summed

INTERVAL_BUDGET = Budget(most_listed=32, n_draws=32)
_SPREAD_DRAWS = 300  # a standard error is then good to about 4%
_BATCH_CELLS = 2**24


@dataclass(frozen=True)
class TableDraws:
    """Draws whole networks from their tables' posteriors, and takes quantiles of their answers."""

    network: BayesNet

    def bounds(
        self,
        network: BayesNet,
        target: int,
        codes: np.ndarray,
        probabilities: np.ndarray,
        level: float,
        hidden: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        ends = np.empty((2, *probabilities.shape))
        size = max(_BATCH_CELLS // draws.N_DRAWS // probabilities.shape[1], 1)
        for first in range(0, len(probabilities), size):
            at = slice(first, first + size)
            part = codes[:, at], probabilities[at], hidden[at]
            ends[:, at] = _interval(network, target, *part, level)
        return ends[0], ends[1]

    def departures(self, model: TermModel) -> Iterator[TermTables]:
        nodes = holders(self.network, model.target)
        fitted = _by_draw(draws.fit_as_draw(self.network, nodes), model)
        n_cells = model.link.n_classes * sum(table[..., 0].size for table in fitted.values())
        sizes = draws.batch_sizes(_SPREAD_DRAWS, n_cells)
        for batch in draws.table_draws(self.network, nodes, sizes):
            yield {term: table - fitted[term] for term, table in _by_draw(batch, model).items()}


def _by_draw(batch: BayesNet, model: TermModel) -> TermTables:
    """The terms that differ from draw to draw, each with an axis of draws before the logits."""
    draw, tables = len(model.variables), TermTables()
    for nodes, table in summed(family_terms(batch, model.target, model.link)).items():
        if draw in nodes:
            columns = tuple(v for v in nodes if v != draw)
            add(tables, columns, np.moveaxis(table, nodes.index(draw), -2))
    return tables


def _interval(
    network: BayesNet,
    target: int,
    codes: np.ndarray,
    fitted: np.ndarray,
    hidden: np.ndarray,
    level: float,
) -> np.ndarray:
    """Blanks are summed out exactly under each draw, except in a wide logistic family.

    Those are filled in a few ways, once, and the completions keep the weights that the fitted
    network gives them.
    """
    parents, wide = network.engine.parents, draws.wide_in_draws(network)
    starts, weights = np.arange(len(fitted)), np.ones(1)
    if wide and _has_blanks(codes, target):
        engine = Engine(parents, network.engine.cpds, wide, INTERVAL_BUDGET)
        completions, terms = engine.completed(codes, target)
        codes, starts = completions.codes, completions.starts
        weights = completions.posteriors(np.logaddexp.reduce(terms, axis=1))
    has_blanks = _has_blanks(codes, target)
    needed = [v for v, above in enumerate(parents) if has_blanks or target in (*above, v)]

    def ask(batch: BayesNet) -> np.ndarray:
        size = batch.nodes[-1].variable.size
        which = np.arange(size, dtype=np.int16).repeat(codes.shape[1])
        engine = Engine([v.parents for v in batch.nodes], [v.cpd for v in batch.nodes], wide)
        scores = engine.completed_scores(np.vstack([np.tile(codes, size), which]), target)
        # With no prior, one completion of a possible row may be impossible.
        scores = np.maximum(scores.T, -1e300, order="C").reshape(-1, size, codes.shape[1])
        odds = np.exp(scores - scores.max(axis=0))
        odds *= weights / odds.sum(axis=0)
        return np.moveaxis(np.add.reduceat(odds, starts, axis=2), 0, -1)

    work = codes.size // 4 + codes.shape[1] * fitted.shape[1]  # a code is a quarter of a number
    spreads = np.sqrt(hidden)[:, None] if hidden.any() else None
    return draws.credible_interval(network, needed, ask, fitted, level, work, spreads)


def _has_blanks(codes: np.ndarray, target: int) -> bool:
    return bool((np.delete(codes, target, axis=0) < 0).any())
