"""Tables tuned for conditional log-likelihood, on any graph."""

from dataclasses import replace

import numpy as np

from bnlearn_clr._base.running import Runner
from bnlearn_clr._cpd_factory.descent import converge
from bnlearn_clr._cpd_factory.fitter import Fitter
from bnlearn_clr._cpd_factory.tables import Report, TableCPD
from bnlearn_clr._hill_climber.graph import Graph
from bnlearn_clr._hill_climber.tuning import Stack
from bnlearn_clr._learners.folds import validation_folds
from bnlearn_clr._network.node import Node

_TRUSTS = (1.0, 0.7, 0.5, 0.35, 0.2, 0.1, 0.0)
_PENALTIES = (100.0, 30.0, 10.0, 3.0, 1.0, 0.3, 0.1, 0.03, 0.01)


class _Tuner:
    """Minimises log loss plus a ridge. Its centre is the frequencies, with their dependence on the
    class scaled by `trust`, since they count correlated evidence more than once."""

    def __init__(self, fitter: Fitter, graph: Graph) -> None:
        self.stack = Stack.of(fitter, graph)
        self.rows = self.stack.rows(fitter.data.merged())
        self.neutral = np.concatenate([factor.neutral for factor in self.stack.factors])
        self.point, self.curvature = self.stack.start, self.rows.curvature()

    def centre(self, trust: float) -> np.ndarray:
        return self.neutral + trust * (self.stack.start - self.neutral)

    def fit(self, trust: float, penalty: float, tolerance: float, most: int = 200) -> np.ndarray:
        centre = self.centre(trust)

        def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
            loss, gradient = self.rows.loss_and_gradient(point)
            offset = point - centre
            return loss + penalty * np.vdot(offset, offset) / 2, gradient + penalty * offset

        scaling = 1 / (max(penalty, 0.01) + self.curvature)
        self.point = converge(objective, self.point, scaling, tolerance, most)
        return self.point


def tune(
    fitter: Fitter, graph: Graph, nodes: list[Node], runner: Runner, rng: np.random.Generator
) -> list[Node]:
    """Replace the tables of the families that hold the class."""
    data, tuner = fitter.data, _Tuner(fitter, graph)
    if fitter.recipes[data.target].prior is None:
        parameters = tuner.fit(1.0, 0.0, 1e-11, 20_000)
    else:
        parameters = tuner.fit(*_validate(fitter, graph, runner, rng), 1e-5)
    nodes = list(nodes)
    for child, table in tuner.stack.tables(parameters, data).items():
        nodes[child] = replace(nodes[child], cpd=TableCPD(table, Report("tuned")))
    return nodes


def _validate(
    fitter: Fitter, graph: Graph, runner: Runner, rng: np.random.Generator
) -> tuple[float, float]:
    """Choose the trust, and then lower the penalty for as long as the held-out loss falls."""
    folds = []
    for training, held in validation_folds(fitter.data, rng):
        tuner = _Tuner(fitter.on(training), graph)
        folds.append((tuner, tuner.stack.rows(held)))

    def loss(trust: float, penalty: float) -> float:
        runner.tick("Tuning tables")
        return sum(runner.map(lambda f: f[1].loss(f[0].fit(trust, penalty, 1e-3)), folds))

    trusted = min(_TRUSTS, key=lambda t: sum(held.loss(tuner.centre(t)) for tuner, held in folds))
    best = (np.inf, trusted, _PENALTIES[0])
    for trust in dict.fromkeys((trusted, 0.0)):
        previous = np.inf
        for penalty in _PENALTIES:
            if runner.expired() or (reached := loss(trust, penalty)) > previous:
                break
            previous, best = reached, min(best, (reached, trust, penalty), key=lambda b: b[0])
    return best[1:]
