"""Complete rows, for the searches and tuned tables that cannot sum blanks out."""

import zlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import softmax

from bnlearn_clr._core.graph import Arc, Graph, Parents
from bnlearn_clr._core.running import Runner
from bnlearn_clr._cpd_factory.cpd import CPD
from bnlearn_clr._cpd_factory.factory import Factory
from bnlearn_clr._cpd_factory.family import NodeSpec
from bnlearn_clr._data import sharded
from bnlearn_clr._data.data import Data, Dataset
from bnlearn_clr._estimators.learners.learner import Problem
from bnlearn_clr._hill_climber import dependence
from bnlearn_clr._network.inference.engine import Engine, draw
from bnlearn_clr._network.updating import fit_tables

_TOLERANCE = 1e-3  # of EM, in nats per row; one random draw hides anything finer
_MOST_DRAWN_ROWS = 100_000


def completed(problem: Problem, runner: Runner) -> Problem:
    """Draw the blanks from naive Bayes, and again from the TAN that those rows give."""
    data, target = problem.data, problem.target
    if data.complete:
        return problem
    naive, every_arc = dependence.naive_arcs(data, target), np.ones((len(data.sizes),) * 2, bool)
    tree = dependence.tree_arcs(drawn(data, naive, runner), target, every_arc, (), runner)
    return problem.on(drawn(data, naive + tree, runner))


def completed_in_blocks(problem: Problem, runner: Runner) -> Problem:
    """Many rows get the same draws, wherever they lie and in whatever order."""
    if problem.data.complete:
        return problem
    data = sharded.in_blocks(problem.data)
    if max(data.total, data.n_rows) > sharded.BLOCK_ROWS:  # equal rows may have been joined
        data = in_light_rows(data)
    return completed(problem.on(data), runner)


def drawn(data: Dataset, arcs: list[Arc], runner: Runner) -> Dataset:
    """Fill each row's blanks with one draw from their joint posterior under these arcs."""
    n_nodes = len(data.sizes)
    factory, graph = Factory(data, [NodeSpec()] * n_nodes), Graph.from_arcs(n_nodes, arcs)
    cpds = [node.cpd for node in fit_tables(factory, graph, runner, _TOLERANCE).nodes]
    if isinstance(data, Data):
        return _filled(data, graph.parents, cpds, runner.rng)
    seed = int(runner.rng.integers(2**63))

    def fill(block: Data) -> Data:
        # Its own rows seed each block, so one that is lost gets the same draws again.
        rng = np.random.default_rng([seed, zlib.crc32(block.codes.tobytes())])
        return _filled(block, graph.parents, cpds, rng)

    return data.mapped(fill)


def _filled(
    block: Data, parents: Sequence[Parents], cpds: Sequence[CPD], rng: np.random.Generator
) -> Data:
    engine, codes = Engine(parents, cpds), block.codes.copy()
    for node in np.flatnonzero((codes < 0).any(axis=1)).tolist():
        rows = np.flatnonzero(codes[node] < 0)
        scores = engine.log_scores(codes.take(rows, axis=1), node)
        codes[node, rows] = draw(softmax(scores, axis=1), rng)
    return replace(block, codes=codes)


def in_light_rows(data: Dataset) -> Dataset:
    """Split heavy rows that have blanks, or one draw would speak for all their weight."""
    n_drawn = _MOST_DRAWN_ROWS if isinstance(data, Data) else data.n_rows
    return data.mapped(_split, max(1.0, data.total / n_drawn))


def _split(block: Data, unit: float) -> Data:
    copies = np.where((block.codes < 0).any(axis=0), np.ceil(block.weights / unit), 1).astype(int)
    rows = np.repeat(np.arange(block.n_rows), copies)
    return replace(block.take(rows), weights=block.weights[rows] / copies[rows])
