"""Intervals for a classifier whose tables each rest on their own family's counts."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from bnlearn_clr._cpd_factory.logistic_cpd import LogisticCPD, between_curves
from bnlearn_clr._data.data import cell_index
from bnlearn_clr._network import draws
from bnlearn_clr._network.bayes_net import BayesNet
from bnlearn_clr._network.inference.completions import Budget, Completions
from bnlearn_clr._network.inference.engine import Engine
from bnlearn_clr._terms.families import family_terms, holders, link_of
from bnlearn_clr._terms.model import Link, NoTerms, TermModel, TermTables, summed

INTERVAL_BUDGET = Budget(most_listed=32, n_draws=32)
_FEWEST_DRAWS = 250  # each end of a 90% interval is then good to about 4% of its width
_DRAWN_CELLS, _DRAWN_CLASSES = 2**21, 2**12  # over all the draws
_BATCH_CELLS = 2**23
_KEPT_NUMBERS = 2**24
_CACHED_NUMBERS = 2**16  # what the processor's cache holds a few copies of


@dataclass(frozen=True)
class TableDraws:
    """Draws whole networks from their tables' posteriors, and takes quantiles of their answers.

    Blanks are summed out exactly under each draw, except in a wide logistic family. Those are
    filled in a few ways, once, and the completions keep the weights that the fit gives them.
    """

    network: BayesNet
    target: int

    def __reduce__(self) -> tuple:
        return TableDraws, (self.network, self.target)

    @cached_property
    def n_draws(self) -> int:
        """Fewer with many classes, or with large tables that hold the class."""
        cpds = (self.network.nodes[v].cpd for v in holders(self.network, self.target))
        n_cells = sum(
            sum(term.values.size for term in cpd.terms)
            if isinstance(cpd, LogisticCPD)
            else math.prod(cpd.shape)
            for cpd in cpds
        )
        most = min(_DRAWN_CELLS // max(n_cells, 1), _DRAWN_CLASSES // self._link.n_classes)
        return min(draws.N_DRAWS, max(most, _FEWEST_DRAWS))

    def bounds(
        self,
        network: BayesNet,
        target: int,
        codes: np.ndarray,
        probabilities: np.ndarray,
        level: float,
        hidden: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        n_draws, wide = self.n_draws, draws.wide_in_draws(network)
        filled = [target, *(network.nodes[target].parents if target in wide else ())]
        is_whole = (np.delete(codes, filled, axis=0) >= 0).all(axis=0)
        noise = draws.noise(probabilities.shape[1])[:n_draws].T
        ends, size = np.empty((2, *probabilities.shape)), max(_BATCH_CELLS // noise.size, 1)
        for rows in map(np.flatnonzero, (is_whole, ~is_whole)):
            for at in (rows[first : first + size] for first in range(0, len(rows), size)):
                rough, drawn = self._answers(*_completed(network, target, codes[:, at], wide))
                if hidden[at].any():
                    drawn *= np.exp(np.sqrt(hidden[at, None, None]) * noise)
                ends[:, at] = draws.ends(probabilities[at], rough, drawn, level)
        return ends[0], ends[1]

    def departures(self, model: TermModel | None = None) -> Iterator[TermTables]:
        return iter(self._kept or self._drawn())

    def _answers(self, rows: Completions, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The fit's as (rows, classes), and the draws' as (rows, classes, draws)."""
        network, target, codes = self.network, self.target, rows.codes
        has_blanks = _has_blanks(codes, target)
        if not has_blanks:
            with suppress(NoTerms):
                return self._from_terms(rows, weights)
        wide = draws.wide_in_draws(network)

        def ask(batch: BayesNet) -> np.ndarray:
            size = batch.nodes[-1].variable.size
            which = np.arange(size, dtype=np.int16).repeat(codes.shape[1])
            engine = Engine([v.parents for v in batch.nodes], [v.cpd for v in batch.nodes], wide)
            scores = engine.completed_scores(np.vstack([np.tile(codes, size), which]), target)
            # With no prior, one completion of a possible row may be impossible.
            scores = np.maximum(scores.T, -1e300, order="C").reshape(-1, size, codes.shape[1])
            odds = np.exp(scores - scores.max(axis=0))
            odds *= weights / odds.sum(axis=0)
            return np.moveaxis(np.add.reduceat(odds, rows.starts, axis=2), 0, -1)

        needed = range(len(codes)) if has_blanks else holders(network, target)
        # A code is a quarter of a number.
        work = codes.size // 4 + codes.shape[1] * self._link.n_classes
        return draws.answers(network, needed, ask, work, self.n_draws)

    def _from_terms(self, rows: Completions, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The same for completions with no blank, whose logits are a sum of terms."""
        link, tables = self._link, summed(family_terms(self.network, self.target, self._link))
        cells = _indicators(tables, rows.codes)
        logits = cells @ np.vstack([t.reshape(-1, link.n_logits) for t in tables.values()])

        def mixtures(departures: TermTables) -> np.ndarray:
            stack = _stacked([departures[nodes] for nodes in tables])
            found = np.empty((len(rows.starts), link.n_classes, stack.shape[1] // link.n_logits))
            starts = np.append(rows.starts, len(weights))
            step = 1 + _CACHED_NUMBERS * len(found) // (len(weights) * found[0].size)
            for first in range(0, len(found), step):
                own = starts[first : first + step + 1]
                at = slice(own[0], own[-1])
                moves = (cells[at] @ stack).reshape(-1, link.n_logits, found.shape[2])
                each = _probabilities(logits[at, :, None] + moves, link)
                if len(each) >= len(own):
                    each = np.add.reduceat(each * weights[at, None, None], own[:-1] - own[0])
                found[first : first + step] = each
            return found

        rough = mixtures({nodes: 0 * table[..., None, :] for nodes, table in tables.items()})
        drawn = [mixtures(departures) for departures in self.departures()]
        return rough[..., 0], np.concatenate(drawn, axis=2) if drawn[1:] else drawn[0]

    @cached_property
    def _kept(self) -> list[TermTables]:
        """Most of a call's time goes to drawing, so draws that make one batch serve the next."""
        return list(self._drawn()) if len(self._sizes) == 1 else []

    def _drawn(self) -> Iterator[TermTables]:
        nodes = holders(self.network, self.target)
        for batch in draws.table_draws(self.network, nodes, self._sizes):
            if (drawn := self._by_draw(batch)).keys() != self._fitted.keys():
                raise NoTerms("The model's terms are not those that its file says were asked for.")
            yield {term: table - self._fitted[term] for term, table in drawn.items()}

    @cached_property
    def _sizes(self) -> list[int]:
        n_numbers = sum(table.size for table in self._fitted.values())
        return draws.batch_sizes(self.n_draws, max(n_numbers, 1), _KEPT_NUMBERS)

    @cached_property
    def _fitted(self) -> TermTables:
        return self._by_draw(draws.fit_as_draw(self.network, holders(self.network, self.target)))

    @cached_property
    def _link(self) -> Link:
        return link_of(self.network, self.target)

    def _by_draw(self, batch: BayesNet) -> TermTables:
        """The terms, each with an axis of draws before the logits."""
        draw = len(self.network.nodes)
        return {
            tuple(v for v in nodes if v != draw): np.moveaxis(table, nodes.index(draw), -2)
            for nodes, table in summed(family_terms(batch, self.target, self._link)).items()
            if draw in nodes
        }


def _completed(
    network: BayesNet, target: int, codes: np.ndarray, wide: list[int]
) -> tuple[Completions, np.ndarray]:
    """The ways to fill in the `wide` families, and their weights."""
    if not (wide and _has_blanks(codes, target)):
        n_rows = codes.shape[1]
        return Completions(codes, np.zeros(n_rows), np.arange(n_rows)), np.ones(n_rows)
    engine = Engine(network.engine.parents, network.engine.cpds, wide, INTERVAL_BUDGET)
    completions, terms = engine.completed(codes, target)
    return completions, completions.posteriors(np.logaddexp.reduce(terms, axis=1))


def _has_blanks(codes: np.ndarray, target: int) -> bool:
    return bool((np.delete(codes, target, axis=0) < 0).any())


def _indicators(tables: TermTables, codes: np.ndarray) -> Any:
    """A sparse matrix of the rows by the cells of all the tables."""
    from scipy import sparse  # loading a model needs no SciPy

    cells, n_cells = np.empty((codes.shape[1], len(tables)), np.int32), 0
    for column, (nodes, table) in zip(cells.T, tables.items(), strict=True):
        column[:] = n_cells + cell_index(codes[list(nodes)], table.shape[:-1])
        n_cells += table[..., 0].size
    starts = np.arange(0, cells.size + 1, len(tables))
    entries = np.ones(cells.size, np.float32), cells.ravel(), starts
    return sparse.csr_array(entries, (len(cells), n_cells))


def _stacked(departures: list[np.ndarray]) -> np.ndarray:
    """As (cells, logits by draws). Single precision is ample for them, and halves the time."""
    parts = [np.swapaxes(part.reshape(-1, *part.shape[-2:]), 1, 2) for part in departures]
    stack = np.empty((sum(map(len, parts)), *parts[0].shape[1:]), np.float32)
    return np.concatenate(parts, out=stack).reshape(len(stack), -1)


def _probabilities(logits: np.ndarray, link: Link) -> np.ndarray:
    """From (rows, logits, draws) to (rows, classes, draws)."""
    if not link.cumulative:
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    elif not link.is_ordinal:
        return between_curves(logits)
    else:
        tilt = 1.0 if link.tilt is None else link.tilt[:, None]
        odds = np.maximum(between_curves(logits), 1e-300) * tilt
    return odds / odds.sum(axis=1, keepdims=True)
