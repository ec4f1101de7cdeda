"""Scores that are a sum over families: joint likelihood, MDL, BDeu, and penalties alone."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np
from scipy.special import gammaln, xlogy

from bnlearn_clr._base.running import Runner
from bnlearn_clr._cpd_factory.fitter import Fitter
from bnlearn_clr._hill_climber.graph import REVERSE, Graph, Move, Parents

Local = Callable[[int, Parents], float]


class FamilySum:
    def __init__(self, local: Local, graph: Graph, runner: Runner) -> None:
        self._local, self._runner = cache(local), runner
        self.value = sum(self._local(v, own) for v, own in enumerate(graph.parents))
        self._toggles = np.full((len(graph.parents),) * 2, np.nan)

    def gains(self, graph: Graph, moves: np.ndarray) -> np.ndarray:
        kind, u, v = moves.T
        back = kind == REVERSE
        gains = self._toggle_gains(graph, u, v)
        gains[back] += self._toggle_gains(graph, v[back], u[back])
        return gains

    def apply(self, graph: Graph, move: Move) -> None:
        for child, parents in graph.changes(move).items():
            self.value += self._local(child, parents) - self._local(child, graph.parents[child])
            self._toggles[:, child] = np.nan

    def _toggle_gains(self, graph: Graph, us: np.ndarray, vs: np.ndarray) -> np.ndarray:
        stale = np.isnan(self._toggles[us, vs])
        for u, v in zip(us[stale].tolist(), vs[stale].tolist(), strict=True):
            self._runner.check()
            before = self._local(v, graph.parents[v])
            self._toggles[u, v] = self._local(v, graph.toggled(u, v)) - before
        return self._toggles[us, vs]


def likelihood(fitter: Fitter) -> Local:
    """The maximised likelihood; for a logistic node, that of the table it would really get."""

    def local(child: int, parents: Parents) -> float:
        counts = fitter.data.counts(child, parents)
        if fitter.is_frequency(child):
            shares = counts.weights / counts.weights.sum(axis=1, keepdims=True)
        else:
            shares = fitter.fit(child, parents).probabilities(counts.settings.T)
        return float(xlogy(counts.weights, shares).sum())

    return local


def mdl_penalty(fitter: Fitter) -> Local:
    cost = math.log(max(fitter.total, 1.0)) / 2
    return lambda child, parents: -cost * fitter.n_parameters(child, parents)


def mdl(fitter: Fitter) -> Local:
    fit, penalty = likelihood(fitter), mdl_penalty(fitter)
    return lambda child, parents: fit(child, parents) + penalty(child, parents)


def coefficient_penalty(fitter: Fitter) -> Local:
    """One nat per coefficient stands in for leaving a row out of a node that has no closed form."""
    return lambda child, parents: (
        0.0 if fitter.is_frequency(child) else -float(fitter.n_parameters(child, parents))
    )


def bdeu(fitter: Fitter, equivalent_sample_size: float) -> Local:
    def local(child: int, parents: Parents) -> float:
        counts = fitter.data.counts(child, parents).weights
        per_setting = equivalent_sample_size / math.prod(fitter.data.shape(parents))
        per_cell = per_setting / counts.shape[1]
        return float(
            (gammaln(counts + per_cell) - gammaln(per_cell)).sum()
            - (gammaln(counts.sum(axis=1) + per_setting) - gammaln(per_setting)).sum()
        )

    return local
