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
from bnlearn_clr._data.data import Data, Dataset
from bnlearn_clr._data.sharded import in_blocks
from bnlearn_clr._estimators.learners.learner import Problem
from bnlearn_clr._hill_climber import dependence
from bnlearn_clr._network.inference.engine import Engine, draw
from bnlearn_clr._network.updating import fit_tables

_TOLERANCE = 1e-3  # of EM, in nats per row; one random draw hides anything finer
_ENOUGH_DRAWN_ROWS = 100_000


def completed(problem: Problem, runner: Runner) -> Problem:
    """Draw the blanks from naive Bayes, and again from the TAN that those rows give."""
    data, target = problem.data, problem.target
    if data.complete:
        return problem
    naive, every_arc = dependence.naive_arcs(data, target), np.ones((len(data.sizes),) * 2, bool)
    tree = dependence.tree_arcs(drawn(data, naive, runner), target, every_arc, (), runner)
    return problem.on(drawn(data, naive + tree, runner))


def drawn(data: Dataset, arcs: list[Arc], runner: Runner) -> Dataset:
    """Fill each row's blanks with one draw from their joint posterior under these arcs."""
    n_nodes = len(data.sizes)
    factory, graph = Factory(data, [NodeSpec()] * n_nodes), Graph.from_arcs(n_nodes, arcs)
    cpds = [node.cpd for node in fit_tables(factory, graph, runner, _TOLERANCE).nodes]
    return data.mapped(_filled, graph.parents, cpds, int(runner.rng.integers(2**63)))


def _filled(block: Data, parents: Sequence[Parents], cpds: Sequence[CPD], seed: int) -> Data:
    # Its own rows seed each block, so one that is lost gets the same draws again.
    rng = np.random.default_rng([seed, zlib.crc32(block.codes.tobytes())])
    engine, codes = Engine(parents, cpds), block.codes.copy()
    for node in np.flatnonzero((codes < 0).any(axis=1)).tolist():
        rows = np.flatnonzero(codes[node] < 0)
        scores = engine.log_scores(codes.take(rows, axis=1), node)
        codes[node, rows] = draw(softmax(scores, axis=1), rng)
    return replace(block, codes=codes)


def in_light_rows(data: Dataset) -> Dataset:
    """Split heavy rows that have blanks, or one draw would speak for all their weight.

    Many rows go into blocks first, and so get the same draws wherever they lie.
    """
    data = in_blocks(data)
    return data.mapped(_split, max(1.0, data.total / max(data.n_rows, _ENOUGH_DRAWN_ROWS)))


def _split(block: Data, unit: float) -> Data:
    copies = np.where((block.codes < 0).any(axis=0), np.ceil(block.weights / unit), 1).astype(int)
    rows = np.repeat(np.arange(block.n_rows), copies)
    return replace(block.take(rows), weights=block.weights[rows] / copies[rows])
